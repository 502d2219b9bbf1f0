"""What Gaussian process regression and classification share."""

import warnings
from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass
from typing import Any

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.gaussian_process.kernels import Kernel

from ._estimator import Estimator
from ._gp_kernels import Translation
from ._library import Reply
from ._parameters import count, only, seed


@dataclass(repr=False, eq=False)
class GaussianProcess(Estimator):
    kernel: Kernel | str | None = None
    _: KW_ONLY
    optimizer: str | Callable[..., Any] | None = "fmin_l_bfgs_b"
    n_restarts_optimizer: int = 0
    copy_X_train: bool = True
    random_state: int | np.random.RandomState | None = None

    def _function(self) -> None:
        """A kernel object can be called, but it is translated instead."""

    def _expression(self) -> str:
        return self.kernel if isinstance(self.kernel, str) else ""

    def _settings(self) -> dict[str, Any]:
        if not (self.kernel is None or isinstance(self.kernel, Kernel | str)):
            raise ValueError(f"kernel is {self.kernel!r}: give one of scikit-learn's kernel objects, or an expression")
        if self.optimizer not in ("search", None):
            only("optimizer", self.optimizer, "fmin_l_bfgs_b", "its optimisers are that, 'search' and None")
        return {
            "Optimize": self.optimizer is not None,
            "Local": self.optimizer != "search",
            "Restarts": count("n_restarts_optimizer", self.n_restarts_optimizer, least=0),
            "Options": {"Seed": seed(self.random_state)},
        }

    def _translated(self, kernel: Kernel, optimize: bool) -> tuple[Translation, dict[str, Any]]:
        """Return a kernel object's translation, and the problem of a fit with it."""
        problem = self._problem()
        translation = Translation(kernel, self.n_features_in_)
        problem["Settings"]["Optimize"] &= optimize and kernel.n_dims > 0
        return translation, problem | {"Kernel": translation.expression, "Bounds": translation.bounds()[:-1]}

    def _condition(self, X: Any, y: Any, noise: Any, problem: dict[str, Any]) -> Reply:
        reply = self._fit(X, y, noise, problem)
        self.X_train_ = X.copy() if self.copy_X_train else X
        if problem["Settings"]["Optimize"] and self.report_.warning:
            warnings.warn(self.report_.warning, ConvergenceWarning, stacklevel=3)
        return reply

    def _with_theta(self, theta: Any, kernel: Any) -> Kernel:
        if isinstance(kernel, str):
            raise ValueError("theta belongs to scikit-learn's kernel objects, and this kernel is an expression")
        return kernel.clone_with_theta(np.asarray(theta, np.float64))
