"""Kernel principal component analysis."""

from dataclasses import KW_ONLY, dataclass
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.exceptions import NotFittedError
from sklearn.utils.validation import check_is_fitted

from ._arrays import Floats
from ._parameters import count, only, real, seed
from ._ridge import KernelRidge, PairwiseEstimator


@dataclass(repr=False, eq=False)
class KernelPCA(ClassNamePrefixFeaturesOutMixin, TransformerMixin, PairwiseEstimator):
    """Kernel PCA, as `sklearn.decomposition.KernelPCA`. It adds `backend`, `memory` and `report_`."""

    n_components: int | None = None
    _: KW_ONLY
    alpha: float = 1.0
    fit_inverse_transform: bool = False
    eigen_solver: str = "auto"
    tol: float = 0
    max_iter: int | None = None
    iterated_power: int | str = "auto"
    remove_zero_eig: bool = False
    random_state: int | np.random.RandomState | None = None
    copy_X: bool = True

    _solver: ClassVar[str] = "pca"

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags

    def _settings(self) -> dict[str, Any]:
        if self.eigen_solver != "arpack":  # which is Lanczos's method too
            only("eigen_solver", self.eigen_solver, "auto", "its one method is Lanczos's")
        only("max_iter", self.max_iter, None, "its iteration sets its own limit")
        only("iterated_power", self.iterated_power, "auto", "it has no randomised method")
        return {"Tolerance": real("tol", self.tol, 0), "Options": {"Seed": seed(self.random_state)}}

    def fit(self, X: Any, y: Any = None) -> Self:
        """Find the components of the points X. y is not used."""
        X, problem = self._begin(X), self._problem()
        n = len(X) if self._takes_strings else X.shape[0]
        if n == 1:
            raise ValueError("X has 1 sample, and so no variance: kernel PCA needs two or more")
        if self.fit_inverse_transform and (self._is_precomputed() or not isinstance(X, np.ndarray)):
            raise ValueError("fit_inverse_transform needs dense vectors to return to, and a kernel that is not precomputed")
        wanted = n if self.n_components is None else min(n, count("n_components", self.n_components))
        rank = X.shape[1] if self.kernel in ("linear", "cosine") else n  # at most
        problem["Settings"]["Components"] = min(wanted, rank)
        reply = self._fit(X, problem=problem)

        # The library leaves out the components that have no variance.
        self._missing = 0 if self.n_components is None or self.remove_zero_eig else wanted - len(reply["eigenvalues"])
        self.eigenvalues_: Floats = np.pad(reply["eigenvalues"], (0, self._missing))
        self.eigenvectors_: Floats = self._padded(reply["coefficients"] * np.sqrt(reply["eigenvalues"]))
        self.X_fit_ = X.copy() if self.copy_X else X
        if not self._takes_strings:
            self.gamma_ = 1 / X.shape[1] if self.gamma is None else self.gamma
        self._inverse = self._fit_inverse(X) if self.fit_inverse_transform else None
        return self

    def _padded(self, components: Floats) -> Floats:
        return np.pad(components, ((0, 0), (0, self._missing))) if self._missing else components

    def _fit_inverse(self, X: Floats) -> KernelRidge:
        """Learn the way back as a ridge regression from the coordinates to the points, under the same kernel."""
        shared = {name: getattr(self, name) for name in KernelRidge().get_params()}
        if self._function() is None:
            shared |= {"kernel": self.expression_} | {name: getattr(KernelRidge, name) for name in ("gamma", "degree", "coef0")}
        self.X_transformed_fit_: Floats = self.eigenvectors_ * np.sqrt(self.eigenvalues_)
        inverse = KernelRidge(**shared).fit(self.X_transformed_fit_, X)
        self.dual_coef_ = inverse.dual_coef_
        return inverse

    def fit_transform(self, X: Any, y: Any = None) -> NDArray[np.floating[Any]]:
        """Find the components of the points X, and return their coordinates."""
        self.fit(X)
        return _like(X, self.eigenvectors_ * np.sqrt(self.eigenvalues_))

    def transform(self, X: Any) -> NDArray[np.floating[Any]]:
        """Return the coordinates of each point."""
        return _like(X, self._padded(self._apply("transform", X)))

    def inverse_transform(self, X: Any) -> Floats:
        """Return points that have about the coordinates X."""
        check_is_fitted(self)
        if self._inverse is None:
            raise NotFittedError("the inverse transform is only learned with fit_inverse_transform=True")
        return self._inverse.predict(np.asarray(X))

    @property
    def _n_features_out(self) -> int:
        return len(self.eigenvalues_)


def _like(X: Any, coordinates: Floats) -> NDArray[np.floating[Any]]:
    """Return coordinates in single precision if the points are."""
    is_single = all(dtype == np.float32 for dtype in np.ravel(getattr(X, "dtypes", getattr(X, "dtype", ""))))
    return coordinates.astype(np.float32) if is_single else coordinates
