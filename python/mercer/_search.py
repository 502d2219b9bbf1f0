"""A grid search whose fits share their kernel rows."""

import time
import warnings
from collections import defaultdict
from contextlib import suppress
from dataclasses import dataclass
from numbers import Real
from typing import Any, Self

import numpy as np
from scipy.stats import rankdata
from sklearn import model_selection
from sklearn.base import clone, is_classifier
from sklearn.exceptions import FitFailedWarning
from sklearn.metrics import check_scoring, get_scorer
from sklearn.utils import _safe_indexing, indexable  # the first is public and documented, despite its name

from ._shared import NotKept, Point, Split, held_out, last_step


@dataclass
class _Result:
    """How one candidate did on one split."""

    scores: dict[str, float]
    fit_time: float
    score_time: float


class GridSearchCV(model_selection.GridSearchCV):
    """scikit-learn's `GridSearchCV`, with its arguments and results, that shares work between the fits of Mercer's estimators.

    SVMs share kernel rows between folds and values of C, kernel ridge regression one factor between folds, and
    logistic regression its starts. The estimator may end a `Pipeline`, whose other steps are fitted once for each fold.
    `n_jobs` then counts threads. Any search that cannot share runs as scikit-learn's does.

    Attributes
    ----------
    shared_ : ndarray of bool
        For each candidate, whether all its scores came from shared fits. Those have equal parts of the time.
    """

    def fit(self, X: Any, y: Any = None, **params: Any) -> Self:
        """Score every candidate on every split and, with `refit`, fit the best to all of X."""
        self._validate_params()
        grid, scorers = list(model_selection.ParameterGrid(self.param_grid)), self._named_scorers()
        candidates = [clone(self.estimator).set_params(**clone(point, safe=False)) for point in grid] if scorers else []
        is_plain = y is None or params.keys() - {"groups"} or self.return_train_score or getattr(self, "_skl_callbacks", None)
        if is_plain or not scorers or all(last_step(candidate) is None for candidate in candidates):
            super().fit(X, y, **params)
            self.shared_ = np.zeros(len(grid), bool)
            return self

        X, y, groups = indexable(X, y, params.get("groups"))
        rows = np.arange(np.shape(y)[0])  # a splitter may give masks
        splitter = model_selection.check_cv(self.cv, y, classifier=is_classifier(self.estimator))
        splits = [(rows[train], rows[test]) for train, test in splitter.split(X, y, groups)]
        if not splits or not grid:
            raise ValueError("there is nothing to fit: cv gave no splits, or param_grid no candidates")
        if self.verbose:
            print(f"Fitting {len(splits)} folds for each of {len(grid)} candidates, sharing their work")
        results = self._share(grid, candidates, X, y, splits, scorers)
        self.shared_ = np.isin(range(len(grid)), list(results))
        if rest := np.flatnonzero(~self.shared_).tolist():
            results |= zip(rest, self._fit_plainly([grid[c] for c in rest], X, y, splits, list(scorers)), strict=True)

        self.n_splits_, self.multimetric_ = len(splits), not self._has_one_scorer()
        self.scorer_ = scorers if self.multimetric_ else scorers["score"]
        self.cv_results_ = _tabulate(grid, [results[c] for c in range(len(grid))])
        self._choose(candidates, X, y)
        return self

    def _has_one_scorer(self) -> bool:
        return not isinstance(self.scoring, list | tuple | set | dict)

    def _named_scorers(self) -> dict[str, Any] | None:
        """Return the scorers by name, or None unless they all ask a model only for its predictions of the test rows."""
        if self.scoring is None:
            return {"score": check_scoring(self.estimator)}
        named = self.scoring if isinstance(self.scoring, dict) else {"score": self.scoring}
        if isinstance(self.scoring, list | tuple | set):
            named = {name: name for name in self.scoring if isinstance(name, str)}
        if not self._has_one_scorer():
            can_refit = self.refit is False or callable(self.refit) or isinstance(self.refit, str) and self.refit in named
            if len(named) != len(self.scoring) or not can_refit:
                return None  # scikit-learn says what is wrong
        scorers = {name: get_scorer(scoring) for name, scoring in named.items()}
        return scorers if all(type(scorer) is type(get_scorer("accuracy")) for scorer in scorers.values()) else None

    def _share(
        self, grid: list[Point], candidates: list[Any], X: Any, y: Any, splits: list[Split], scorers: dict[str, Any]
    ) -> dict[int, list[_Result]]:
        """Return the results of the candidates that shared fits can score on every split."""
        truths, found = [_safe_indexing(y, test) for _, test in splits], defaultdict[int, dict[int, _Result]](dict)
        for c, s, model in held_out(grid, candidates, X, y, splits, self.n_jobs):
            started = time.perf_counter()
            # A scorer that needs a real model gets one later, and one that fails is reported then.
            with suppress(NotKept, ValueError, TypeError, AttributeError):
                if self.scoring is None:
                    scores = {"score": model.score(None, truths[s])}
                else:
                    scores = {name: scorer(model, None, truths[s]) for name, scorer in scorers.items()}
                found[c][s] = _Result(scores, model.seconds, time.perf_counter() - started)
        return {c: [row[s] for s in range(len(splits))] for c, row in found.items() if len(row) == len(splits)}

    def _fit_plainly(self, points: list[Point], X: Any, y: Any, splits: list[Split], names: list[str]) -> list[list[_Result]]:
        """Return the results of scikit-learn's search over some points of the grid."""
        grids = [{name: [value] for name, value in point.items()} for point in points]
        arguments = self.get_params(deep=False) | {"param_grid": grids, "cv": splits, "refit": False}
        try:
            table = model_selection.GridSearchCV(**arguments).fit(X, y).cv_results_
        except ValueError as error:  # every one of these fits failed, which is fatal only if there are no others
            if self.error_score == "raise" or not self.shared_.any():
                raise
            warnings.warn(f"Of the fits that could not be shared: {error}", FitFailedWarning, stacklevel=3)
            return [[_Result(dict.fromkeys(names, float(self.error_score)), 0, 0)] * len(splits)] * len(points)
        return [
            [
                _Result({name: table[f"split{s}_test_{name}"][c] for name in names}, fit_time, table["mean_score_time"][c])
                for s in range(len(splits))
            ]
            for c, fit_time in enumerate(table["mean_fit_time"])
        ]

    def _choose(self, candidates: list[Any], X: Any, y: Any) -> None:
        table = self.cv_results_
        if callable(self.refit):
            self.best_index_ = self.refit(table)
            if self.best_index_ not in range(len(candidates)):
                raise IndexError(f"refit returned {self.best_index_!r}, which is not the place of a candidate")
        elif self.refit or not self.multimetric_:
            name = self.refit if self.multimetric_ else "score"
            self.best_index_ = table[f"rank_test_{name}"].argmin()
            self.best_score_ = table[f"mean_test_{name}"][self.best_index_]
        else:
            return
        self.best_params_ = table["params"][self.best_index_]
        if self.refit:
            started = time.perf_counter()
            self.best_estimator_ = candidates[self.best_index_].fit(X, y)
            self.refit_time_ = time.perf_counter() - started
            if hasattr(self.best_estimator_, "feature_names_in_"):
                self.feature_names_in_ = self.best_estimator_.feature_names_in_


def _tabulate(grid: list[Point], results: list[list[_Result]]) -> dict[str, Any]:
    """Return `cv_results_`, given a row of results for each point of the grid."""
    table: dict[str, Any] = {}
    for name in "fit_time", "score_time":
        times = np.array([[getattr(result, name) for result in row] for row in results])
        table[f"mean_{name}"], table[f"std_{name}"] = times.mean(axis=1), times.std(axis=1)
    for name in dict.fromkeys(name for point in grid for name in point):
        values = {c: point[name] for c, point in enumerate(grid) if name in point}
        are_numbers = all(isinstance(value, Real) for value in values.values())
        dtype = np.array([*values.values()]).dtype if are_numbers else object
        column = table[f"param_{name}"] = np.ma.MaskedArray(np.empty(len(grid), dtype), mask=True)
        for c, value in values.items():
            column[c] = value
    table["params"] = grid
    for name in results[0][0].scores:
        scores = np.array([[result.scores[name] for result in row] for row in results], np.float64)
        table |= {f"split{s}_test_{name}": column for s, column in enumerate(scores.T)}
        means = table[f"mean_test_{name}"] = scores.mean(axis=1)
        table[f"std_test_{name}"] = scores.std(axis=1)
        table[f"rank_test_{name}"] = rankdata(np.where(np.isnan(means), np.inf, -means), method="min").astype(np.int32)
    return table
