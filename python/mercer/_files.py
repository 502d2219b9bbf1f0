"""Model files, which Go programs and the `mercer` command read and write too."""

import math
import os
import warnings
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import MaxAbsScaler, MinMaxScaler, RobustScaler, StandardScaler
from sklearn.utils import check_array

from . import _arrays, _parameters
from ._arrays import Floats, squeezed
from ._estimator import Estimator
from ._library import Model, Reply, call


def save(estimator: Any, path: str | os.PathLike[str]) -> None:
    """Write a fitted estimator to a file that Go programs, `mercer predict` and `load` open.

    It may be one of Mercer's, a `Pipeline` of scalers that ends in one, or a search whose best is either.
    The file then takes raw rows. It holds training points, so only its owner can read a new one.
    """
    *scalers, last = _steps(estimator)
    if not isinstance(last, Estimator):
        raise ValueError(f"only Mercer's estimators can be saved, and this ends in {type(last).__name__}")
    origin = last._origin()
    if scalers:
        centers, scales = np.zeros(last.n_features_in_), np.ones(last.n_features_in_)
        for scaler in scalers:
            center, scale = _affine(scaler)
            centers, scales = centers + center * scales, scales * scale
        names, fills = getattr(scalers[0], "feature_names_in_", None), origin["Fills"]
        origin |= {
            "Centers": centers.tolist(),
            "Scales": scales.tolist(),
            "Features": None if names is None else list(names),
            "Fills": fills and (fills * scales + centers).tolist(),
        }
    last._save(path, origin)


def _steps(estimator: Any) -> list[Any]:
    if hasattr(estimator, "best_estimator_"):
        return _steps(estimator.best_estimator_)
    if isinstance(estimator, Pipeline):
        return [part for _, step in estimator.steps if step not in (None, "passthrough") for part in _steps(step)]
    return [estimator]


def _affine(scaler: Any) -> tuple[Any, Any]:
    """Return the centre and scale with which a step turns x into (x - centre) / scale."""
    if type(scaler) is StandardScaler:
        return scaler.mean_ if scaler.with_mean else 0, scaler.scale_ if scaler.with_std else 1
    if type(scaler) is RobustScaler:
        return scaler.center_ if scaler.with_centering else 0, scaler.scale_ if scaler.with_scaling else 1
    if type(scaler) is MinMaxScaler and not scaler.clip:
        return -scaler.min_ / scaler.scale_, 1 / scaler.scale_
    if type(scaler) is MaxAbsScaler and not getattr(scaler, "clip", False):
        return 0, scaler.scale_
    raise ValueError(
        f"a model file cannot hold the step {scaler!r}, but only StandardScaler, RobustScaler, MinMaxScaler and MaxAbsScaler, "
        "without clip: save the last step alone and give it transformed rows, or fit the table with the mercer command"
    )


class SavedModel:
    """A model from a file, with the encoding and scaling that it was saved with. It takes raw rows.

    Those are a data frame, whose columns go by name; a list of dicts; a matrix, with the features in the order
    of training; or strings. A missing value in a named column is filled as in training.
    """

    def __init__(self, reply: Reply, options: dict[str, Any]) -> None:
        self._model, self._options = Model(reply["model"], is_pipeline=True), options
        self._is_numeric, self._takes_strings, self._has_header = reply["numeric"], reply["strings"], reply["header"]
        self.solver: str = reply["solver"]
        self.kernel: str | None = reply.get("kernel")
        self.feature_names: list[str] | None = reply["features"]
        self.classes_: NDArray[Any] | None = None if reply["classes"] is None else _typed(reply["classes"])

    def __repr__(self) -> str:
        return f"<mercer.SavedModel: {self.solver}, {self.kernel}>"

    def predict(self, X: Any, return_std: bool = False) -> Any:
        """Return each row's class or value and, if asked, a Gaussian process's deviation of an observation there."""
        if self.solver == "pca" or return_std and self.solver != "gp":
            raise ValueError(f"a {self.solver} model gives no " + ("deviations" if return_std else "predictions: use transform"))
        reply = self._answer(X, "std" if return_std else "")
        if self.classes_ is not None:
            return self.classes_[reply["result"]]
        return (squeezed(reply["result"]), squeezed(reply["std"])) if return_std else squeezed(reply["result"])

    def predict_proba(self, X: Any) -> Floats:
        """Return the probability of each of `classes_`."""
        probabilities: Floats = self._answer(X, "probabilities")["result"]
        return probabilities

    def decision_function(self, X: Any) -> Floats:
        """Return one value for two classes, which is positive for the second, and otherwise one for each class."""
        return squeezed(self._answer(X, "decision")["result"])

    def transform(self, X: Any) -> Floats:
        """Return the coordinates that kernel PCA gives."""
        if self.solver != "pca":
            raise ValueError(f"a {self.solver} model gives no coordinates: use predict")
        coordinates: Floats = self._answer(X, "")["result"]
        return coordinates

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model to a file."""
        call("save", self._model.under(self._options), x=_arrays.strings([os.fsencode(path)]))

    def _answer(self, X: Any, detail: str) -> Reply:
        question: dict[str, Any] = {"Detail": detail}
        x, columns = None, self._columns(X)
        if isinstance(X, list) and X and isinstance(X[0], Mapping):
            question["Records"] = [{str(name): _cell(value) for name, value in row.items()} for row in X]
        elif not self._is_numeric:
            question["Records"] = self._records(columns or list(check_array(X, dtype=object, ensure_all_finite=False).T))
        elif self._takes_strings or self.feature_names is None and _arrays.as_strings(X):
            if (texts := _arrays.as_strings(columns[0] if columns else X)) is None:
                raise ValueError("the model was fitted to strings, and X has none")
            x = _arrays.strings([text.encode() for text in texts])
        else:
            X = np.column_stack([np.asarray(column, np.float64) for column in columns]) if columns else X
            x = _arrays.vectors(check_array(X, accept_sparse="csr", dtype=np.float64, ensure_all_finite="allow-nan"))
        reply = call("answer", self._model.under(self._options), question, x=x)
        if reply["unseen"]:
            warnings.warn(f"training never saw some categories of {reply['unseen']}, which count as none", stacklevel=3)
        return reply

    def _columns(self, X: Any) -> list[Any] | None:
        """Return a data frame's column for each feature, or None if features go by place."""
        given = list(X.column_names if hasattr(X, "column_names") else getattr(X, "columns", ()))  # the first is Arrow's
        if not self.feature_names or not any(isinstance(name, str) for name in given):
            return None
        stems = {name.rpartition("[")[0] for name in self.feature_names}  # of lists, such as embeddings
        used = stems.union(self.feature_names).intersection(given)
        columns = {name: X[name].to_pylist() if hasattr(X, "column_names") else X[name] for name in used}
        for stem in stems & used:
            columns |= {f"{stem}[{k}]": items for k, items in enumerate(np.stack(list(columns[stem])).T)}
        absent = [name for name in self.feature_names if name not in columns]
        if absent and not self._has_header:
            return None
        if absent:
            raise ValueError(f"the model needs the columns {absent[:12]}, and X has {given[:12]}")
        return [columns[name] for name in self.feature_names]

    def _records(self, columns: list[Any]) -> list[dict[str, Any]]:
        names = self.feature_names or []
        if len(columns) != len(names) or not len(columns[0]):
            raise ValueError(f"X has {len(columns[0])} rows of {len(columns)} columns, and the model takes rows of {names}")
        return [dict(zip(names, map(_cell, row), strict=True)) for row in zip(*columns, strict=True)]


def load(
    path: str | os.PathLike[str], *, backend: str | None = None, n_jobs: int | None = None, memory: float | None = None
) -> SavedModel:
    """Open a model that Python, Go, the `mercer` command or LIBSVM wrote."""
    return SavedModel(call("load", x=_arrays.strings([os.fsencode(path)])), _parameters.options(backend, n_jobs, memory))


def _cell(value: Any) -> Any:
    """Return a value as JSON can hold it, with None for a missing one."""
    if isinstance(value, list | np.ndarray):
        return [_cell(item) for item in value]
    if isinstance(value, np.number | np.bool_):
        value = value.item()
    if isinstance(value, float):
        return None if math.isnan(value) else value
    if value is None or isinstance(value, bool | str):
        return value
    return None if str(value) in ("NaT", "<NA>") else str(value)


def _typed(classes: list[str]) -> NDArray[Any]:
    """Return a file's classes, which are text, as the values that they spell."""
    if classes == ["False", "True"]:
        return np.array([False, True])
    for kind in int, float:
        try:
            if all(str(kind(name)) == name.removeprefix("+") and math.isfinite(kind(name)) for name in classes):
                return np.array([kind(name) for name in classes])
        except ValueError:
            continue
    return np.array(classes)
