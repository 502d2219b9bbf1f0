"""Kernel ridge regression."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import MultiOutputMixin, RegressorMixin

from ._arrays import Floats
from ._estimator import Estimator
from ._parameters import only, real


@dataclass(repr=False, eq=False, kw_only=True)
class PairwiseEstimator(Estimator):
    """An estimator whose kernel is stated as for scikit-learn's `pairwise_kernels`."""

    kernel: str | Callable[..., float] = "linear"
    gamma: float | str | None = None
    degree: float = 3
    coef0: float = 1
    kernel_params: dict[str, Any] | None = None

    def _expression(self) -> str:
        if not self._function():
            only("kernel_params", self.kernel_params or None, None, "only a kernel that is a function takes them")
        return super()._expression()


@dataclass(repr=False, eq=False)
class KernelRidge(MultiOutputMixin, RegressorMixin, PairwiseEstimator):
    """Kernel ridge regression, as `sklearn.kernel_ridge.KernelRidge`. It adds `backend`, `n_jobs`, `memory` and `report_`."""

    alpha: ArrayLike = 1

    _solver: ClassVar[str] = "krr"
    _several_targets: ClassVar[bool] = True
    _path: ClassVar[str] = "Lambda"

    def _settings(self) -> dict[str, Any]:
        alphas = set(np.ravel(self.alpha).tolist())
        if len(alphas) != 1:
            raise ValueError("Mercer's targets share one factor, and so one alpha: for one each, fit the targets separately")
        return {"Lambda": real("alpha", alphas.pop(), 0)}

    def fit(self, X: Any, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Fit the points X to y, which has one target or a column for each."""
        X = self._begin(X, y)
        targets = self._targets(X, y)
        reply = self._fit(X, targets, sample_weight)
        self.X_fit_ = X
        self.dual_coef_: Floats = np.zeros(targets.shape)
        self.dual_coef_.reshape(len(targets), -1)[reply["support"]] = reply["coefficients"]
        return self

    def predict(self, X: Any) -> Floats:
        """Return the fitted function at each point."""
        return self._apply("predict", X).reshape(-1, *self.dual_coef_.shape[1:])
