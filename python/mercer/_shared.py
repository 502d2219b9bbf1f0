"""The held-out predictions of many candidates, from fits that share their kernel rows."""

import json
import time
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import product
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from sklearn.base import BaseEstimator, clone
from sklearn.pipeline import Pipeline
from sklearn.utils import _safe_indexing  # public and documented, despite its name

from . import _arrays, _parameters
from ._arrays import Array
from ._estimator import Classifier, Estimator
from ._library import call
from ._logistic import KernelLogisticRegression
from ._ridge import KernelRidge
from ._svm import SVC, SVR, NuSVC, NuSVR

Point = dict[str, Any]  # of a grid
Split = tuple[NDArray[np.intp], NDArray[np.intp]]

# A subclass may fit or predict in its own way, so only these themselves count.
_SHARING = (SVC, NuSVC, SVR, NuSVR, KernelRidge, KernelLogisticRegression)


class NotKept(Exception):
    """A scorer asked for more than the shared fits kept."""


class HeldOut(BaseEstimator):
    """Stands for a model fitted to one fold, before a scorer. Whatever it is asked, it answers for that fold's test rows."""

    def __init__(self, estimator: Estimator, classes_: Any, answers: dict[str, NDArray[Any]], seconds: float) -> None:
        self.estimator, self.classes_, self.answers, self.seconds = estimator, classes_, answers, seconds

    def __sklearn_tags__(self) -> Any:
        return self.estimator.__sklearn_tags__()

    def _kept(self, method: str) -> NDArray[Any]:
        if method not in self.answers:
            raise NotKept
        return self.answers[method]

    def predict(self, X: None) -> NDArray[Any]:
        return self._kept("predict") if self.classes_ is None else self.classes_[self._kept("predict")]

    def decision_function(self, X: None) -> NDArray[Any]:
        values = self._kept("decision_function")
        if values.shape[1] > 1 and getattr(self.estimator, "decision_function_shape", None) == "ovo":
            raise NotKept
        return _arrays.squeezed(values)

    def predict_proba(self, X: None) -> NDArray[Any]:
        return self._kept("predict_proba")

    def score(self, X: None, y: Any) -> Any:
        return type(self.estimator).score(self, X, y)


def last_step(estimator: Any) -> Estimator | None:
    """Return the estimator, or the end of its pipeline, if its fits can share their work."""
    last = estimator[-1] if type(estimator) is Pipeline else estimator
    if type(last) not in _SHARING or last._function() or getattr(last, "break_ties", False) or getattr(last, "verbose", False):
        return None
    return None if last is not estimator and last._is_precomputed() else last


def held_out(
    grid: list[Point], candidates: list[Any], X: Any, y: Any, splits: list[Split], n_jobs: int | None
) -> Iterator[tuple[int, int, HeldOut]]:
    """Yield a candidate's number, a split's, and the model of that pair. Candidates have the grid's parameters.

    Any pair that cannot share, fails or stops short is left out. A plain fit of it raises or warns as scikit-learn expects.
    """
    groups: dict[Any, dict[int, Estimator]] = defaultdict(dict)  # by what is done to the points first
    for c, candidate in enumerate(candidates):
        if (last := last_step(candidate)) is not None:
            is_bare = last is candidate or len(candidate) == 1
            groups[None if is_bare else _preparation(grid[c], candidate.steps[-1][0])][c] = last
    for steps, estimators in groups.items():
        if steps is None:
            yield from _search(estimators, X, y, splits, n_jobs)
            continue
        for s, (train, test) in enumerate(splits):
            try:
                points = _prepare(clone(candidates[next(iter(estimators))][:-1]), X, y, train, test)
            except Exception:
                continue
            rows = np.concatenate([train, test])
            split = np.arange(len(train)), np.arange(len(train), len(rows))
            for c, _, model in _search(estimators, points, _safe_indexing(y, rows), [split], n_jobs):
                yield c, s, model


def _preparation(point: Point, last: str) -> tuple[Any, ...]:
    """Return what tells apart the settings of the steps before the last. Objects go by identity, since few can be compared."""
    earlier = {name: value for name, value in point.items() if name.partition("__")[0] != last}
    return tuple((name, repr(value) if np.isscalar(value) else id(value)) for name, value in earlier.items())


def _prepare(steps: Pipeline, X: Any, y: Any, train: NDArray[np.intp], test: NDArray[np.intp]) -> Any:
    """Return the training rows and then the test rows, through steps that learn from the first alone."""
    parts = [steps.fit_transform(_safe_indexing(X, train), _safe_indexing(y, train)), steps.transform(_safe_indexing(X, test))]
    return sparse.vstack(parts) if sparse.issparse(parts[0]) else np.concatenate(parts)


@dataclass
class _Family:
    """Candidates that differ only in their kernels and along their path."""

    problem: dict[str, Any]
    path: str
    members: dict[str, dict[float, list[int]]] = field(default_factory=lambda: defaultdict(lambda: defaultdict(list)))

    def grids(self) -> dict[tuple[float, ...], list[str]]:
        """Return the kernels that go with each set of values, since the library tries every kernel with every value."""
        kernels = defaultdict(list)
        for kernel, by_value in self.members.items():
            kernels[tuple(sorted(by_value))].append(kernel)
        return kernels

    def trials(self, x: Array, y: Array, folds: Array) -> Iterator[tuple[list[int], dict[str, NDArray[Any]], float]]:
        """Yield each converged trial's candidates, its answers for all the folds' test rows, and its part of the seconds."""
        for values, kernels in self.grids().items():
            started, grid = time.perf_counter(), {"Kernels": kernels, "Name": self.path.lower(), "Values": values}
            try:
                reply = call("search", None, self.problem | grid, x=x, y=y, folds=folds)
            except (ValueError, MemoryError):
                continue
            done = reply.pop("done")
            seconds = (time.perf_counter() - started) / len(done)
            for t, (kernel, value) in enumerate(product(kernels, values)):
                if done[t]:
                    yield self.members[kernel][value], {method: rows[t] for method, rows in reply.items()}, seconds


def _search(
    estimators: dict[int, Estimator], X: Any, y: Any, splits: list[Split], n_jobs: int | None
) -> Iterator[tuple[int, int, HeldOut]]:
    """Do for bare estimators what `held_out` does."""
    kinds: dict[Any, dict[int, Estimator]] = defaultdict(dict)  # that read X and y alike
    for c, e in estimators.items():
        kinds[type(e), e._is_precomputed(), _parameters.is_expression(e.kernel)][c] = e
    folds = _arrays.lists([rows for split in splits for rows in split])
    ends = np.cumsum([0, *(len(test) for _, test in splits)])
    for alike in kinds.values():
        reader = clone(next(iter(alike.values())))
        try:
            points = reader._begin(X, y)
            x, targets, classes = reader._points(points), reader._targets(points, y), getattr(reader, "classes_", None)
        except (ValueError, TypeError):
            continue
        if targets.ndim != 1:
            continue
        for family in _families(alike, classes, n_jobs):
            for members, answers, seconds in family.trials(x, _arrays.dense(targets), folds):
                for s, c in product(range(len(splits)), members):
                    tested = {method: rows[ends[s] : ends[s + 1]] for method, rows in answers.items()}
                    yield c, s, HeldOut(alike[c], classes, tested, seconds / len(splits))


def _families(estimators: dict[int, Estimator], classes: Any, n_jobs: int | None) -> list[_Family]:
    families: dict[str, _Family] = {}
    for c, estimator in estimators.items():
        e = clone(estimator).set_params(n_jobs=estimator.n_jobs if n_jobs is None else n_jobs)
        try:
            if isinstance(e, Classifier):
                e.classes_ = classes
            problem = e._weighed(e._problem()) if isinstance(e, Classifier) else e._problem()
        except (ValueError, TypeError):
            continue
        # Calibration changes neither labels nor decision values. A scorer that needs it gets a plain fit.
        problem["Settings"].pop("Probability", None)
        kernel, value = problem.pop("Kernel"), problem["Settings"].pop(e._path)
        families.setdefault(json.dumps(problem), _Family(problem, e._path)).members[kernel][value].append(c)
    return list(families.values())
