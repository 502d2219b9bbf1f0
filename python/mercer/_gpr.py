"""Gaussian process regression."""

from dataclasses import dataclass
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import MultiOutputMixin, RegressorMixin, clone
from sklearn.gaussian_process.kernels import RBF, ConstantKernel, Kernel
from sklearn.utils import check_array, check_random_state
from sklearn.utils.validation import check_is_fitted

from . import _arrays
from ._arrays import Floats, squeezed
from ._estimator import per_point
from ._gp import GaussianProcess
from ._gp_kernels import Translation
from ._library import call


@dataclass(repr=False, eq=False, kw_only=True)
class GaussianProcessRegressor(MultiOutputMixin, RegressorMixin, GaussianProcess):
    """Gaussian process regression, as scikit-learn's. It adds `backend`, `n_jobs`, `memory` and `report_`.

    `optimizer="search"` looks for the highest peak of the likelihood, where the default climbs from the values given.
    A kernel that is an expression has its noise fitted too, as if a `WhiteKernel` were added: see `noise_`.
    """

    alpha: ArrayLike = 1e-10
    normalize_y: bool = False
    n_targets: int | None = None

    _solver: ClassVar[str] = "gp"
    _several_targets: ClassVar[bool] = True

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.requires_fit = isinstance(self.kernel, str)  # a kernel object gives the prior
        return tags

    def _prior(self) -> Kernel:
        return ConstantKernel() * RBF() if self.kernel is None else clone(self.kernel)

    def _translated(self, kernel: Kernel, optimize: bool) -> tuple[Translation, dict[str, Any]]:
        translation, problem = super()._translated(kernel, optimize)
        bounds = translation.bounds()[-1]
        problem["Settings"] |= {"Noise": translation.noise} | ({"Bounds": {"noise": bounds}} if bounds else {"Fixed": ["noise"]})
        return translation, problem

    def fit(self, X: Any, y: ArrayLike) -> Self:
        """Condition the process on the points X and y, which has one target or a column for each."""
        X, problem = self._begin(X, y), self._problem()
        targets = self._targets(X, y)
        if self.n_targets not in (None, targets[0].size):
            raise ValueError(f"y has {targets[0].size} targets, and n_targets is {self.n_targets}")
        self._own_noise = per_point(np.array(self.alpha).squeeze()[()], len(targets), "alpha")

        columns = targets.reshape(len(targets), -1)
        self._y_centers, self._y_scales = np.zeros(columns.shape[1]), np.ones(columns.shape[1])
        if self.normalize_y:
            varies = np.ptp(columns, axis=0) > 0
            self._y_centers, self._y_scales = columns.mean(axis=0), np.where(varies, columns.std(axis=0), 1)
        self.y_train_: Floats = ((columns - self._y_centers) / self._y_scales).reshape(targets.shape)

        translation = None
        if not isinstance(self.kernel, str):
            translation, problem = self._translated(self._prior(), optimize=True)
        reply = self._condition(X, self.y_train_, self._own_noise, problem)
        self.noise_: float = reply["noise"]
        self.kernel_: Any = self.expression_
        if translation:
            self.kernel_ = translation.with_values(np.append(reply["hyperparameters"], self.noise_))
        self.alpha_: Floats = reply["coefficients"].reshape(targets.shape)
        self.log_marginal_likelihood_value_ = float(reply.get("likelihood", [np.nan])[0])
        return self

    @property
    def L_(self) -> Floats:
        """The lower Cholesky factor of the training covariance. The model's own stays on its backend, so each use computes it."""
        if not hasattr(self, "_model"):
            raise AttributeError("L_ is only available after fit")
        x, noise = self._points(self.X_train_), _arrays.dense(self._own_noise)
        factor: Floats = call("factor", self._handle(), self._options(), x=x, weights=noise)["result"]
        return factor

    def predict(self, X: Any, return_std: bool = False, return_cov: bool = False) -> Any:
        """Return the mean at each point and, if asked, the deviations or covariance. Before a fit, those of the prior."""
        if return_std and return_cov:
            raise RuntimeError("At most one of return_std or return_cov can be requested.")
        if hasattr(self, "_model") or isinstance(self.kernel, str):
            mean, scales = self._apply("predict", X) * self._y_scales + self._y_centers, self._y_scales
            spread = self._apply("std" if return_std else "covariance", X, may_factor=True) if return_std or return_cov else None
        else:
            X, scales = check_array(X), np.ones(self.n_targets or 1)
            mean = np.zeros((len(X), len(scales)))
            spread = np.sqrt(self._prior().diag(X)) if return_std else self._prior()(X) if return_cov else None
        if spread is None:
            return squeezed(mean)
        return squeezed(mean), squeezed(spread[..., np.newaxis] * (scales**2 if return_cov else scales))

    def sample_y(self, X: Any, n_samples: int = 1, random_state: int | np.random.RandomState | None = 0) -> Floats:
        """Draw functions at the points X. The last axis counts the draws."""
        random = check_random_state(random_state)
        mean, covariance = self.predict(X, return_cov=True)
        if mean.ndim == 1:
            return np.transpose(random.multivariate_normal(mean, covariance, n_samples))
        return np.stack([random.multivariate_normal(m, covariance[..., t], n_samples).T for t, m in enumerate(mean.T)], axis=1)

    def log_marginal_likelihood(
        self, theta: ArrayLike | None = None, eval_gradient: bool = False, clone_kernel: bool = True
    ) -> Any:
        """Return the likelihood of the training targets, at the fitted kernel or at theta. `kernel_` never changes."""
        check_is_fitted(self, "_model")
        if theta is None:
            if eval_gradient:
                raise ValueError("the gradient is only evaluated at a given theta")
            return self.log_marginal_likelihood_value_
        translation, problem = self._translated(self._with_theta(theta, self.kernel_), optimize=False)
        x = self._points(self.X_train_)
        reply = call("likelihood", None, problem, x=x, y=_arrays.dense(self.y_train_), weights=_arrays.dense(self._own_noise))
        value = reply["likelihood"].item()
        return (value, translation.by_theta(reply["gradient"])) if eval_gradient else value

    def _origin(self) -> dict[str, Any]:
        check_is_fitted(self, "_model")
        return super()._origin() | {"TargetCenters": self._y_centers.tolist(), "TargetScales": self._y_scales.tolist()}
