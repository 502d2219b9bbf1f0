"""Support vector machines, with the parameters and attributes of `sklearn.svm`."""

import math
import multiprocessing
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations
from typing import Any, ClassVar, Literal, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import sparse
from sklearn.base import OutlierMixin, RegressorMixin
from sklearn.utils.class_weight import compute_class_weight
from sklearn.utils.metaestimators import available_if

from ._arrays import Floats
from ._estimator import Classifier, Estimator
from ._library import call
from ._parameters import choice, count, finite, only, positive, real, seed


@dataclass(repr=False, eq=False, kw_only=True)
class _SVM(Estimator):
    kernel: str | Callable[[Any, Any], Any] = "rbf"
    degree: int = 3
    gamma: float | Literal["scale", "auto"] = "scale"
    coef0: float = 0.0
    shrinking: bool = True
    tol: float = 1e-3
    cache_size: float = 200
    verbose: bool | int = False
    max_iter: int = -1

    def _settings(self) -> dict[str, Any]:
        only("shrinking", self.shrinking, True, "its solver always shrinks, which does not change the answer")
        # At scikit-learn's default, the cache takes what the memory budget leaves, unless sibling processes would each do so.
        is_unbounded = self.cache_size == _SVM.cache_size and (
            self.memory is not None or multiprocessing.parent_process() is None
        )
        cache = 0 if is_unbounded else math.ceil(positive("cache_size", self.cache_size) * 2**20)
        return {
            "Tolerance": positive("tol", self.tol),
            "MaxIterations": 0 if self.max_iter == -1 else count("max_iter", self.max_iter),
            "Options": {"Cache": cache, "Seed": seed(getattr(self, "random_state", None))},
        }

    def _validate(self, X: Any, reset: bool) -> Any:
        if self._function():  # it may take any kind of point
            self._takes_strings = False
            return X
        return super()._validate(X, reset)

    def _gram(self, X: Any, Y: Any) -> Any:
        return self._function()(X, Y)

    def _train(self, X: Any, y: Any, sample_weight: Any, problem: dict[str, Any] | None = None) -> None:
        reply = self._fit(X, y, sample_weight, problem)
        self.support_: NDArray[np.int32] = reply["support"].astype(np.int32)
        self.n_support_: NDArray[np.int32] = reply["sizes"].astype(np.int32)
        self.dual_coef_: Any = sparse.csr_matrix(reply["coefficients"]) if sparse.issparse(X) else reply["coefficients"]
        self.intercept_: Floats = reply["intercepts"]
        self.n_iter_: Any = reply["iterations"].astype(np.int32) if isinstance(self, Classifier) else reply["iterations"].item()
        self.fit_status_ = int(not self.report_.converged)
        self.shape_fit_: tuple[int, ...] = getattr(X, "shape", (self._rows,))
        self.__dict__.pop("support_vectors_", None)
        if self._function() or self._is_precomputed():
            self.support_vectors_ = np.empty((0, 0))
        elif not isinstance(X, np.ndarray):
            self.support_vectors_ = [X[i] for i in self.support_] if self._takes_strings else X[self.support_]
        if self.verbose:
            print(self.report_)

    @cached_property
    def support_vectors_(self) -> Any:
        """The rows that `support_` lists. Dense ones are large, so they are copied out of the model only when asked for."""
        reply = call("vectors", self._handle(), brief=True)
        order = np.argsort(reply["support"])
        return reply["result"].reshape(-1, self.shape_fit_[1])[
            order[np.searchsorted(reply["support"], self.support_, sorter=order)]
        ]

    @property
    def coef_(self) -> Any:
        """The weight of each feature in each machine, if the kernel is linear."""
        if self.expression_ != "linear()":
            raise AttributeError("coef_ is only available when using a linear kernel")
        if len(self.n_support_) <= 2:
            return self.dual_coef_ @ self.support_vectors_
        starts = np.cumsum([0, *self.n_support_])

        def part(own: int, row: int) -> Any:
            vectors = slice(starts[own], starts[own + 1])
            return self.dual_coef_[row : row + 1, vectors] @ self.support_vectors_[vectors]

        rows = [part(i, j - 1) + part(j, i) for i, j in combinations(range(len(self.n_support_)), 2)]
        return sparse.vstack(rows, format="csr") if sparse.issparse(rows[0]) else np.vstack(rows)


def _has_probabilities(estimator: "_SVC") -> bool:
    if not estimator.probability or estimator.probability == "deprecated":  # as scikit-learn spells its default
        raise AttributeError("predict_proba is not available when probability=False")
    return True


@dataclass(repr=False, eq=False, kw_only=True)
class _SVC(_SVM, Classifier):
    probability: bool | Literal["deprecated"] = False
    class_weight: dict[Any, float] | Literal["balanced"] | None = None
    decision_function_shape: Literal["ovr", "ovo"] = "ovr"
    break_ties: bool = False
    random_state: int | np.random.RandomState | None = None

    def _settings(self) -> dict[str, Any]:
        choice("probability", self.probability, False, True, "deprecated")
        choice("decision_function_shape", self.decision_function_shape, "ovr", "ovo")
        return super()._settings() | {"Probability": hasattr(self, "predict_proba")}

    def fit(self, X: Any, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Fit the points X to their classes y. A sample of weight 2 counts as two."""
        X = self._begin(X, y)
        places = self._targets(X, y)
        weights = compute_class_weight(self.class_weight, classes=self.classes_, y=self.classes_[places])
        problem = self._problem() | {"ClassWeights": weights.tolist()}
        self._train(X, places, sample_weight, problem)
        self.class_weight_: Floats = np.array(problem["ClassWeights"])  # of the classes that the fit kept
        return self

    def _origin(self) -> dict[str, Any]:
        origin = super()._origin()
        if len(self.classes_) > 2:
            only("break_ties", self.break_ties, False, "a saved model gives a tied vote to the first class")
        return origin

    def predict(self, X: Any) -> NDArray[Any]:
        """Return the class that wins the most pairs at each point."""
        if self.break_ties and self.decision_function_shape == "ovo":
            raise ValueError("break_ties must be False when decision_function_shape is 'ovo'")
        if self.break_ties and (values := self._decision(X)).ndim == 2:
            places = values.argmax(axis=1)
        else:
            places = self._apply("predict", X)
        labels: NDArray[Any] = self.classes_[places]
        return labels

    def decision_function(self, X: Any) -> Floats:
        """Return one value for two classes, and otherwise one for each class ("ovr") or pair of classes ("ovo")."""
        if self.decision_function_shape == "ovo" and len(getattr(self, "classes_", ())) > 2:
            return self._apply("machines", X)
        return self._decision(X)

    @available_if(_has_probabilities)
    def predict_proba(self, X: Any) -> Floats:
        """Return the probability of each class."""
        return self._apply("probabilities", X)

    @available_if(_has_probabilities)
    def predict_log_proba(self, X: Any) -> Floats:
        """Return the logarithm of the probability of each class."""
        logs: Floats = np.log(self.predict_proba(X))
        return logs


@dataclass(repr=False, eq=False, kw_only=True)
class SVC(_SVC):
    """The support vector classifier, as `sklearn.svm.SVC`. It adds `backend`, `n_jobs`, `memory` and `report_`."""

    C: float = 1.0

    _solver: ClassVar[str] = "svc"
    _path: ClassVar[str] = "C"

    def _settings(self) -> dict[str, Any]:
        return super()._settings() | {"C": finite(self.C) if math.inf == self.C else positive("C", self.C)}


@dataclass(repr=False, eq=False, kw_only=True)
class NuSVC(_SVC):
    """The ν-support vector classifier, as `sklearn.svm.NuSVC`. It adds `backend`, `n_jobs`, `memory` and `report_`."""

    nu: float = 0.5

    _solver: ClassVar[str] = "nu-svc"
    _path: ClassVar[str] = "Nu"

    def _settings(self) -> dict[str, Any]:
        return super()._settings() | {"Nu": positive("nu", self.nu)}


@dataclass(repr=False, eq=False, kw_only=True)
class _SVR(RegressorMixin, _SVM):
    C: float = 1.0

    _path: ClassVar[str] = "C"

    def _settings(self) -> dict[str, Any]:
        return super()._settings() | {"C": positive("C", self.C)}

    def fit(self, X: Any, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Fit the points X to their targets y. A sample of weight 2 counts as two."""
        X = self._begin(X, y)
        self._train(X, self._targets(X, y), sample_weight)
        return self

    def predict(self, X: Any) -> Floats:
        """Return the fitted function at each point."""
        return self._apply("predict", X)


@dataclass(repr=False, eq=False, kw_only=True)
class SVR(_SVR):
    """Support vector regression, as `sklearn.svm.SVR`. It adds `backend`, `n_jobs`, `memory` and `report_`."""

    epsilon: float = 0.1

    _solver: ClassVar[str] = "svr"

    def _settings(self) -> dict[str, Any]:
        return super()._settings() | {"Epsilon": real("epsilon", self.epsilon, 0)}


@dataclass(repr=False, eq=False, kw_only=True)
class NuSVR(_SVR):
    """ν-support vector regression, as `sklearn.svm.NuSVR`. It adds `backend`, `n_jobs`, `memory` and `report_`."""

    nu: float = 0.5

    _solver: ClassVar[str] = "nu-svr"

    def _settings(self) -> dict[str, Any]:
        return super()._settings() | {"Nu": positive("nu", self.nu)}


@dataclass(repr=False, eq=False, kw_only=True)
class OneClassSVM(OutlierMixin, _SVM):
    """The one-class SVM, as `sklearn.svm.OneClassSVM`. It adds `backend`, `n_jobs`, `memory` and `report_`."""

    nu: float = 0.5

    _solver: ClassVar[str] = "one-class"

    def _settings(self) -> dict[str, Any]:
        return super()._settings() | {"Nu": positive("nu", self.nu)}

    def fit(self, X: Any, y: Any = None, sample_weight: ArrayLike | None = None) -> Self:
        """Find a region that holds most of the points X. y is not used."""
        self._train(self._begin(X), None, sample_weight)
        self.offset_: Floats = -self.intercept_
        return self

    def predict(self, X: Any) -> NDArray[np.intp]:
        """Return 1 for each point inside the region, and -1 for each outlier."""
        return self._apply("predict", X)

    def decision_function(self, X: Any) -> Floats:
        """Return a value that is positive inside the region."""
        return self._apply("decision", X)[:, 0]

    def score_samples(self, X: Any) -> Floats:
        """Return `decision_function` without its offset."""
        return self.decision_function(X) + self.offset_
