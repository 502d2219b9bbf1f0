"""A workload as the driver sends it, and what a peer makes of it.

The module peer_NAME has the library's VERSION, and for each operation that it runs a
function of that name from a Job to a Trial.
"""

import base64
import hashlib
import os
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from scipy import sparse
from scipy.spatial.distance import cdist

Array = Any  # of NumPy, of scipy.sparse or of PyTorch
Metrics = dict[str, float]

THREADS = int(os.environ["OMP_NUM_THREADS"])


@dataclass
class Trial:
    """Work to time. check takes what run returned. Only run is timed."""

    run: Callable[[], Any]
    check: Callable[[Any], Metrics]
    reset: Callable[[], object] = lambda: None


@dataclass
class Job:
    """Points and settings. The kernel is exp(-gamma·‖x − y‖²), except for LIBLINEAR."""

    op: str
    precision: str
    x: Array
    y: Array
    z: Array  # queries, or None
    zy: Array
    gamma: float
    c: float
    ridge: float
    epsilon: float
    tolerance: float
    memory: int
    components: int
    centers: list[int]  # rows of x
    lambdas: list[float]
    grid: dict[str, list[float]]
    folds: list[dict[str, list[int]]]
    min_time: float

    @classmethod
    def decode(cls, fields: dict[str, Any]) -> Self:
        # A sparse file is only as wide as its last feature.
        width = max(fields[key]["cols"] for key in ("x", "z") if fields[key])
        arrays = {key: fields[key] and decode_matrix(fields[key], width) for key in ("x", "z")}
        return cls(**fields | arrays | {key: np.array(fields[key]) for key in ("y", "zy")})

    def row(self, point: Array) -> Array:
        """Returns k(point, X), from differences."""
        return np.exp(-self.gamma * cdist([point], self.x, "sqeuclidean")[0])

    def last_row_error(self, got: Array, shift: float = 0) -> Metrics:
        """Returns the error of the last row of K + shift·I."""
        want = self.row(self.x[-1])
        want[-1] += shift
        return {"relerr": np.abs(got - want).max() / want[-1]}

    def ridge_metrics(self, alpha: Array, predicted: Array) -> Metrics:
        """Returns the residual of some rows of (K + ridge·I)·alpha = y, and the test error."""
        rows = np.linspace(0, len(alpha) - 1, 32, dtype=int)
        fitted = [self.row(self.x[i]) @ alpha + self.ridge * alpha[i] for i in rows]
        return {"relerr": rms(fitted - self.y[rows]) / rms(self.y), "rmse": rms(predicted - self.zy)}

    def score(self, predicted: Array) -> Metrics:
        return {"rmse": rms(predicted - self.zy)} if self.regresses else {"accuracy": np.mean(predicted == self.zy)}

    @property
    def regresses(self) -> bool:
        return self.op in ("svr", "regress")


def decode_matrix(fields: dict[str, Any], width: int) -> Array:
    values = np.frombuffer(base64.b64decode(fields["value"]), "<f8").copy()
    if fields["start"] is None:
        return values.reshape(-1, width)
    shape = len(fields["start"]) - 1, width
    return sparse.csr_matrix((values, fields["index"], fields["start"]), shape)


def dense(points: Array) -> Array:
    return points.toarray() if sparse.issparse(points) else points


def rms(values: Array) -> float:
    return float(np.sqrt(np.mean(values**2)))


class LastModel:
    """Keeps an SVM from its timed fit for the prediction that follows."""

    def __init__(self) -> None:
        self.key: object = None
        self.model: Any = None

    def fitter(self, job: Job, fit: Callable[[], Any]) -> Callable[[], Any]:
        """Returns fit, made to keep its model."""
        key = self.key_of(job)

        def fit_and_keep() -> Any:
            self.key, self.model = key, fit()
            return self.model

        return fit_and_keep

    def get(self, job: Job, fit: Callable[[], Any]) -> Any:
        return self.model if self.key == self.key_of(job) else fit()

    @staticmethod
    def key_of(job: Job) -> object:
        return hashlib.sha256(job.x.data).digest(), job.x.shape, job.c, job.gamma
