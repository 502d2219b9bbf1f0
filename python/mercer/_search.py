"""A grid search whose fits share their kernel rows."""

import time
import warnings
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

from ._shared import HeldOut, NotKept, Split, held_out, last_step


@dataclass
class _Result:
    """How one candidate did on one split."""

    scores: dict[str, float]
    fit_time: float
    score_time: float
    error: Exception | None = None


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
        results = self._evaluate(candidates, X, y, splits, scorers)

        self.n_splits_, self.multimetric_ = len(splits), not self._has_one_scorer()
        self.scorer_ = scorers if self.multimetric_ else scorers["score"]
        self.cv_results_ = _tabulate(grid, results)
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

    def _evaluate(
        self, candidates: list[Any], X: Any, y: Any, splits: list[Split], scorers: dict[str, Any]
    ) -> list[list[_Result]]:
        truths, shared = [_safe_indexing(y, test) for _, test in splits], {}
        for c, s, model in held_out(candidates, X, y, splits, self.n_jobs):
            if result := self._score_shared(model, truths[s], scorers):
                shared[c, s] = result
        self.shared_ = np.array([all((c, s) in shared for s in range(len(splits))) for c in range(len(candidates))])
        results = [
            [shared.get((c, s)) or self._fit_alone(candidate, X, y, split, scorers) for s, split in enumerate(splits)]
            for c, candidate in enumerate(candidates)
        ]
        errors = [result.error for row in results for result in row if result.error]
        causes = "\n".join(dict.fromkeys(f"{type(error).__name__}: {error}" for error in errors))
        if len(errors) == len(candidates) * len(splits):
            raise ValueError(f"All the {len(errors)} fits failed:\n{causes}") from errors[0]
        if errors:
            warnings.warn(f"{len(errors)} fits failed, and score {self.error_score}:\n{causes}", FitFailedWarning, stacklevel=3)
        return results

    def _score_shared(self, model: HeldOut, truth: Any, scorers: dict[str, Any]) -> _Result | None:
        """Return None where a scorer needs a real model, or fails, which a plain fit then reports."""
        started = time.perf_counter()
        try:
            scores = {
                name: model.score(None, truth) if self.scoring is None else s(model, None, truth) for name, s in scorers.items()
            }
        except (NotKept, ValueError, TypeError, AttributeError):
            return None
        return _Result(scores, model.seconds, time.perf_counter() - started)

    def _fit_alone(self, candidate: Any, X: Any, y: Any, split: Split, scorers: dict[str, Any]) -> _Result:
        started = time.perf_counter()
        try:
            table = model_selection.cross_validate(candidate, X, y, cv=[split], scoring=scorers, error_score="raise")
        except Exception as error:
            if not isinstance(self.error_score, Real):
                raise
            return _Result(dict.fromkeys(scorers, float(self.error_score)), time.perf_counter() - started, 0, error)
        return _Result({name: table[f"test_{name}"][0] for name in scorers}, table["fit_time"][0], table["score_time"][0])

    def _choose(self, candidates: list[Any], X: Any, y: Any) -> None:
        table = self.cv_results_
        if callable(self.refit):
            self.best_index_ = range(len(candidates))[self.refit(table)]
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


def _tabulate(grid: list[dict[str, Any]], results: list[list[_Result]]) -> dict[str, Any]:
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
