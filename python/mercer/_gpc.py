"""Gaussian process classification."""

from dataclasses import dataclass
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import clone
from sklearn.gaussian_process.kernels import RBF, CompoundKernel, ConstantKernel, Kernel
from sklearn.utils.validation import check_is_fitted

from . import _arrays
from ._arrays import Floats
from ._estimator import Classifier
from ._gp import GaussianProcess
from ._library import call
from ._parameters import only


@dataclass(repr=False, eq=False, kw_only=True)
class GaussianProcessClassifier(GaussianProcess, Classifier):
    """Gaussian process classification by Laplace's method, as scikit-learn's. It adds `backend`, `memory` and `report_`.

    `optimizer="search"` looks for the highest peak of the likelihood, where the default climbs from the values given.
    """

    max_iter_predict: int = 100
    warm_start: bool = False
    multi_class: str = "one_vs_rest"

    _solver: ClassVar[str] = "gpc"

    def _settings(self) -> dict[str, Any]:
        only("max_iter_predict", self.max_iter_predict, 100, "its Newton iteration sets its own limit")
        only("warm_start", self.warm_start, False, "a fit keeps nothing of the last")
        only("multi_class", self.multi_class, "one_vs_rest", "it has no pairs, unless wrapped in OneVsOneClassifier")
        return super()._settings() | {"PerClass": True}

    def fit(self, X: Any, y: ArrayLike) -> Self:
        """Condition the process on the points X and their classes y."""
        X = self._begin(X, y)
        self._places, translation, problem = self._targets(X, y), None, self._problem()
        if not isinstance(self.kernel, str):
            prior = ConstantKernel(1.0, "fixed") * RBF(1.0, "fixed") if self.kernel is None else clone(self.kernel)
            translation, problem = self._translated(prior, optimize=True)
            if translation.has_noise:
                raise ValueError("Mercer's classifier has no noise in its latent function: leave out the WhiteKernel")
        reply = self._condition(X, self._places, None, problem)
        self.n_classes_ = len(self.classes_)
        self._kernels: list[Any] = reply["kernels"]
        if translation:
            self._kernels = [translation.with_values(np.append(values, 0)) for values in reply["hyperparameters"]]
        self.kernel_: Any = (
            self._kernels[0] if self.n_classes_ == 2 else CompoundKernel(self._kernels) if translation else self._kernels
        )
        self.log_marginal_likelihood_value_: float = reply["likelihood"].item() / len(self._kernels)
        return self

    def predict(self, X: Any) -> NDArray[Any]:
        """Return the most probable class at each point."""
        places = self._apply("predict", X, may_factor=getattr(self, "n_classes_", 2) > 2)
        labels: NDArray[Any] = self.classes_[places]
        return labels

    def predict_proba(self, X: Any) -> Floats:
        """Return the probability of each class."""
        return self._apply("probabilities", X, may_factor=True)

    def latent_mean_and_variance(self, X: Any) -> tuple[Floats, Floats]:
        """Return the posterior of the function whose logistic is the probability of the second of two classes."""
        model = self._handle()
        if self.n_classes_ > 2:
            raise ValueError(f"only two classes have a single latent function, and there are {self.n_classes_}")
        reply = call("latent", model, x=self._query(X))
        return reply["mean"], reply["std"] ** 2

    def log_marginal_likelihood(
        self, theta: ArrayLike | None = None, eval_gradient: bool = False, clone_kernel: bool = True
    ) -> float:
        """Return the mean of the classes' likelihoods, at the fitted kernels or at theta: one for all, or theirs end to end."""
        check_is_fitted(self)
        only("eval_gradient", eval_gradient, False, "the classifier keeps its gradient to itself")
        if theta is None:
            return self.log_marginal_likelihood_value_
        kernel, positives = self._kernels[0], range(self.n_classes_)[-len(self._kernels) :]
        is_shared = np.size(theta) == getattr(kernel, "n_dims", np.size(theta))
        thetas = [theta] * len(positives) if is_shared else np.split(np.ravel(theta), len(positives))
        return float(np.mean([self._likelihood(self._with_theta(t, kernel), c) for t, c in zip(thetas, positives, strict=True)]))

    def _likelihood(self, kernel: Kernel, positive: int) -> float:
        """Return the likelihood of one class against the rest."""
        _, problem = self._translated(kernel, optimize=False)
        x, y = self._points(self.X_train_), _arrays.dense(self._places == positive)
        value: float = call("fit", None, problem | {"Classes": ["0", "1"]}, x=x, y=y)["likelihood"].item()
        return value
