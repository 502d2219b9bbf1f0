"""What all the estimators share: their input, the call that fits them, and their model."""

import os
from dataclasses import dataclass, field, fields
from itertools import compress
from typing import Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import sparse
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.metrics import pairwise_kernels
from sklearn.utils import check_array, check_consistent_length, column_or_1d
from sklearn.utils.class_weight import compute_class_weight
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from . import _arrays, _parameters
from ._arrays import Array, Floats
from ._library import Handle, Model, Reply, call

# A prediction of this many operations ends long before Ctrl-C would be missed.
_BRIEF_WORK = 10**8


@dataclass(frozen=True)
class Report:
    """How a model was fitted. A number that does not apply is 0."""

    backend: str
    precision: str
    method: str
    iterations: int
    converged: bool
    gap: float
    residual: float
    jitter: float
    seconds: float
    warning: str
    """Empty, unless the settings gave a model that is of no use. It then says what to try."""
    reason: str
    """Why the fit had its backend, method, precision and threads."""
    text: str = field(repr=False)

    def __str__(self) -> str:
        return self.text


@dataclass(repr=False, eq=False, kw_only=True)
class Estimator(BaseEstimator):
    """The base of Mercer's estimators, whose parameters are their fields."""

    kernel: Any
    backend: str | None = None
    n_jobs: int | None = None
    memory: float | None = None

    _solver: ClassVar[str]
    _several_targets: ClassVar[bool] = False
    # The setting along which the fits of a search share their work, if there is one.
    _path: ClassVar[str | None] = None

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_model")

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.pairwise = self._is_precomputed()
        tags.input_tags.sparse = not self._is_precomputed()
        return tags

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model to a file that Go programs, `mercer predict` and `mercer.load` open."""
        self._save(path, self._origin())

    # Settings

    def _settings(self) -> dict[str, Any]:
        """Check the parameters, and return them as the fields of the solver's struct in Go."""
        raise NotImplementedError

    def _options(self) -> dict[str, Any]:
        return _parameters.options(self.backend, self.n_jobs, self.memory)

    def _expression(self) -> str:
        return _parameters.kernel_expression(self)

    def _problem(self) -> dict[str, Any]:
        """Return all that the parameters say about a fit."""
        for flag in fields(self):
            if flag.type is bool:
                _parameters.choice(flag.name, getattr(self, flag.name), False, True)
        settings = self._settings()
        settings["Options"] = self._options() | settings.get("Options", {})
        return {"Solver": self._solver, "Kernel": self._expression(), "Settings": settings}

    def _is_precomputed(self) -> bool:
        return isinstance(self.kernel, str) and self.kernel == "precomputed"

    def _function(self) -> Any:
        """Return the kernel if it is a Python function, whose values Go then takes as precomputed, or else None."""
        return self.kernel if callable(self.kernel) else None

    def _gram(self, X: Any, Y: Any) -> Any:
        return pairwise_kernels(X, Y, metric=self._function(), **(getattr(self, "kernel_params", None) or {}))

    # Input

    def _validate(self, X: Any, reset: bool) -> Any:
        """Return X as a matrix of float64 or a list of strings."""
        if reset:
            self._takes_strings = _parameters.is_expression(self.kernel) and _arrays.as_strings(X) is not None
        if not self._takes_strings:
            accepted = not self._is_precomputed() and "csr"
            return validate_data(self, X, reset=reset, accept_sparse=accepted, dtype=np.float64, order="C")
        if (texts := _arrays.as_strings(X)) is None:
            raise ValueError(f"this {type(self).__name__} was fitted to strings, and X has none")
        return texts

    def _points(self, X: Any) -> Array:
        """Return what `_validate` gave as the library takes it."""
        if self._reference is not None:
            values = self._gram(X, self._reference)
            X = check_array(values.toarray() if sparse.issparse(values) else values, input_name="kernel")
        elif self._takes_strings:
            return _arrays.strings([text.encode() for text in X])
        elif not self._is_precomputed():
            return _arrays.vectors(X)
        return _arrays.dense(X, _arrays.PRECOMPUTED)

    def _begin(self, X: Any, y: Any = None) -> Any:
        """Forget any earlier fit, and return the validated training points."""
        for name in "_model", "n_features_in_", "feature_names_in_":
            self.__dict__.pop(name, None)
        if y is None and self.__sklearn_tags__().target_tags.required:
            raise ValueError(f"This {type(self).__name__} estimator requires y to be passed, but the target y is None.")
        names = getattr(y, "columns", [getattr(y, "name", None)])
        self._target_names = list(names) if all(isinstance(name, str) and name for name in names) else None
        X = self._validate(X, reset=True)
        self._reference = X if self._function() else None
        self._means = X.mean(axis=0) if isinstance(X, np.ndarray) and not (self._function() or self._is_precomputed()) else None
        return X

    def _targets(self, X: Any, y: ArrayLike) -> NDArray[Any]:
        """Return the validated targets, as numbers."""
        values = check_array(y, ensure_2d=False, dtype=np.float64, input_name="y", estimator=self)
        check_consistent_length(X, values)
        result: Floats = values if self._several_targets else column_or_1d(values, warn=True)
        return result

    # Fitting and predicting

    def _fit(self, X: Any, y: Any = None, weights: Any = None, problem: dict[str, Any] | None = None) -> Reply:
        """Fit validated points and targets, and return the library's reply."""
        problem, x = problem or self._problem(), self._points(X)
        targets = None if y is None else _arrays.dense(y)
        reply = call(
            "fit", None, problem, x=x, y=targets, weights=None if weights is None else _arrays.dense(per_point(weights, x.rows))
        )
        measures = dict(zip(("gap", "residual", "jitter", "seconds"), reply["measures"].tolist(), strict=True))
        self.report_ = Report(**reply["report"], **measures)
        self.expression_: str = reply["kernels"][0]
        self._rows, self._size = x.rows, x.rows + x.size
        self._numbers = {name.lower(): v for name, v in problem["Settings"].items() if name in ("C", "Nu", "Epsilon", "Lambda")}
        self._model = Model(reply["model"], options=self._options())
        return reply

    def _handle(self) -> Handle:
        if not hasattr(self, "_model"):
            check_is_fitted(self)
        return self._model.under(self._options())

    def _query(self, X: Any) -> Array:
        plain = self._plain(X)
        return self._points(self._validate(X, reset=False) if plain is None else plain)

    def _plain(self, X: Any) -> Any:
        """Return X as a matrix if it is sure to pass `_validate`, which would take most of the time of predicting a row."""
        names = getattr(self, "feature_names_in_", None)
        if self._takes_strings or self._reference is not None:
            return None
        if names is not None:
            if list(getattr(X, "columns", ())) != names.tolist():
                return None
            X = values = X.to_numpy() if hasattr(X, "to_numpy") else np.asarray(X)
        elif type(X) in (np.ndarray, list):
            X = values = np.asarray(X)
        elif type(X) in (sparse.csr_matrix, sparse.csr_array) and not self._is_precomputed():
            values = X.data
        else:
            return None
        fits = X.shape[1:] == (self.n_features_in_,) and X.shape[0] and values.dtype.kind in "fiub"
        return X if fits and np.isfinite(values).all() else None

    def _apply(self, name: str, X: Any, may_factor: bool = False) -> NDArray[Any]:
        """Return the result of one of the library's calls on new points. One that may factor a matrix is never brief."""
        model, x = self._handle(), self._query(X)
        work = self._size * (x.size if self._takes_strings else x.rows)
        result: NDArray[Any] = call(name, model, x=x, brief=work <= _BRIEF_WORK and not may_factor)["result"]
        return result

    # Saving

    def _origin(self) -> dict[str, Any]:
        """Return the fields of a `pipeline.Origin`."""
        check_is_fitted(self)
        if self._reference is not None:
            raise ValueError("a model file cannot hold a Python function: write the kernel as an expression, or use pickle")
        names = getattr(self, "feature_names_in_", None)
        return {
            "Solver": self._solver,
            "Rows": self._rows,
            "Settings": self._numbers,
            "Features": None if names is None else list(names),
            "Fills": None if self._means is None else self._means.tolist(),
            "Targets": self._target_names,
        }

    def _save(self, path: str | os.PathLike[str], origin: dict[str, Any]) -> None:
        call("save", self._handle(), origin, x=_arrays.strings([os.fsencode(path)]))


class Classifier(ClassifierMixin, Estimator):
    """An estimator whose targets are classes. The library gets each as its place in `classes_`."""

    def _targets(self, X: Any, y: ArrayLike) -> NDArray[Any]:
        labels = column_or_1d(check_array(y, ensure_2d=False, dtype=None, input_name="y", estimator=self), warn=True)
        check_consistent_length(X, labels)
        check_classification_targets(labels)
        self.classes_, places = np.unique(labels, return_inverse=True)
        if len(self.classes_) < 2:
            raise ValueError(f"y has only one class, {self.classes_[0]}: a classifier needs two or more")
        return places

    def _problem(self) -> dict[str, Any]:
        return super()._problem() | {"Classes": self._class_names()}

    def _fit(self, X: Any, y: Any = None, weights: Any = None, problem: dict[str, Any] | None = None) -> Reply:
        """A class whose weights are all zero, as in some of a bagging's samples, is left out of `classes_`."""
        problem = problem or self._problem()
        present = np.bincount(y, None if weights is None else per_point(weights, len(y))) > 0
        if not present.all():
            if np.count_nonzero(present) < 2:
                raise ValueError("sample_weight is zero for all the classes, or all but one: a classifier needs two or more")
            self.classes_, y = self.classes_[present], np.maximum(np.cumsum(present) - 1, 0)[y]
            problem |= {name: list(compress(problem[name], present)) for name in ("Classes", "ClassWeights") if name in problem}
        return super()._fit(X, y, weights, problem)

    def _class_names(self) -> list[str]:
        return [str(label) for label in self.classes_.tolist()]

    def _origin(self) -> dict[str, Any]:
        return super()._origin() | {"Classes": self._class_names()}

    def _weighed(self, problem: dict[str, Any]) -> dict[str, Any]:
        """Add `class_weight` to a problem. The library balances the classes itself, so that it can do so fold by fold."""
        if isinstance(self.class_weight, str) and self.class_weight == "balanced":
            return problem | {"Settings": problem["Settings"] | {"Balanced": True}}
        return problem | {
            "ClassWeights": compute_class_weight(self.class_weight, classes=self.classes_, y=self.classes_).tolist()
        }

    def _decision(self, X: Any) -> Floats:
        return _arrays.squeezed(self._apply("decision", X))


def per_point(values: Any, n: int, name: str = "sample_weight") -> Floats:
    """Return a weight or variance for each of n points, given those or one for all."""
    array: Floats = check_array(
        np.full(n, values) if np.isscalar(values) else values, dtype=np.float64, ensure_2d=False, input_name=name
    )
    if array.shape != (n,) or array.min() < 0:
        raise ValueError(f"{name} must be one number, or one for each of the {n} samples, and none may be negative")
    return array
