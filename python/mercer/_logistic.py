"""Kernel logistic regression."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, ClassVar, Literal, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ._arrays import Floats
from ._estimator import Classifier
from ._parameters import count, positive, seed


@dataclass(repr=False, eq=False, kw_only=True)
class KernelLogisticRegression(Classifier):
    """Kernel logistic regression, which minimises C·Σ log(1 + exp(−y·f(x))) + ½‖f‖². More than two classes share a softmax.

    Parameters
    ----------
    C : float, default=1.0
        The price of the losses, as for `SVC`.
    kernel, degree, gamma, coef0
        As for `SVC`. The kernel must be positive semi-definite.
    tol : float or None, default=None
        How far the objective may end above its minimum, as a share of it. None is 1e-9, or 1e-5 with `n_centers`.
    max_iter : int, default=10000
        The limit on conjugate-gradient iterations, over all Newton steps.
    class_weight : dict, "balanced" or None, default=None
        As for `SVC`, but that "balanced" counts samples by their weights.
    n_centers : int or None, default=None
        If given, f rests on that many random points, by Nyström's method, and time is linear in the samples.
    random_state : int, RandomState or None, default=None
        Picks the centres.
    backend, n_jobs, memory
        Where to compute, on how many threads, and within how many bytes.

    Attributes
    ----------
    classes_, n_features_in_, feature_names_in_, n_iter_, report_
    support_ : the training rows that f rests on, or -1 for a unit vector that stands for a feature of a linear kernel.
    dual_coef_, intercept_ : their coefficients and the constant, with a row for each column of `decision_function`.
    """

    C: float = 1.0
    kernel: str | Callable[[Any, Any], Any] = "rbf"
    degree: int = 3
    gamma: float | Literal["scale", "auto"] = "scale"
    coef0: float = 0.0
    tol: float | None = None
    max_iter: int = 10_000
    class_weight: dict[Any, float] | Literal["balanced"] | None = None
    n_centers: int | None = None
    random_state: int | np.random.RandomState | None = None

    _solver: ClassVar[str] = "logistic"
    _path: ClassVar[str] = "Lambda"

    def _settings(self) -> dict[str, Any]:
        settings = {
            "Lambda": 1 / positive("C", self.C),
            "Tolerance": 0 if self.tol is None else positive("tol", self.tol),
            "MaxIterations": count("max_iter", self.max_iter),
            "Options": {"Seed": seed(self.random_state)},
        }
        return (
            settings
            if self.n_centers is None
            else settings | {"Method": "nystrom", "Centers": count("n_centers", self.n_centers)}
        )

    def _gram(self, X: Any, Y: Any) -> Any:
        return self._function()(X, Y)

    def fit(self, X: Any, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Fit the points X to their classes y. A sample of weight 2 counts as two."""
        X = self._begin(X, y)
        places = self._targets(X, y)
        reply = self._fit(X, places, sample_weight, self._weighed(self._problem()))
        self.support_: NDArray[np.intp] = reply["support"]
        self.dual_coef_: Floats = reply["coefficients"].T
        self.intercept_: Floats = reply["intercepts"]
        self.n_iter_ = self.report_.iterations
        return self

    def predict(self, X: Any) -> NDArray[Any]:
        """Return the most probable class at each point."""
        places = self._apply("predict", X)
        labels: NDArray[Any] = self.classes_[places]
        return labels

    def decision_function(self, X: Any) -> Floats:
        """Return the log odds of the second of two classes, and otherwise f for each class."""
        return self._decision(X)

    def predict_proba(self, X: Any) -> Floats:
        """Return the probability of each class."""
        return self._apply("probabilities", X)

    def predict_log_proba(self, X: Any) -> Floats:
        """Return the logarithm of the probability of each class."""
        return np.log(self.predict_proba(X))
