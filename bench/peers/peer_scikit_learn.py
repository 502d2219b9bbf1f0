"""scikit-learn on OpenBLAS, without its checks of the input."""

import numpy as np
import sklearn
from sklearn.decomposition import KernelPCA
from sklearn.kernel_approximation import Nystroem
from sklearn.kernel_ridge import KernelRidge
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss
from sklearn.model_selection import GridSearchCV
from sklearn.svm import SVC

from job import THREADS, Array, Job, Metrics, Trial, dense

VERSION = sklearn.__version__

MANY_COMPONENTS = 20

sklearn.set_config(assume_finite=True, skip_parameter_validation=True)


def krr(job: Job) -> Trial:
    return Trial(
        lambda: KernelRidge(alpha=job.ridge, kernel="rbf", gamma=job.gamma).fit(job.x, job.y),
        lambda model: job.ridge_metrics(model.dual_coef_, model.predict(job.z)),
    )


def pca(job: Job) -> Trial:
    """For many components the randomised method is the fastest. Its last eigenvalue is too rough to compare."""
    x, many = dense(job.x), job.components > MANY_COMPONENTS
    model = KernelPCA(
        job.components, kernel="rbf", gamma=job.gamma, eigen_solver="randomized" if many else "arpack", random_state=1
    )
    return Trial(lambda: model.fit(x), lambda _: {} if many else {"eigenvalue": model.eigenvalues_[-1]})


def logistic(job: Job) -> Trial:
    x = dense(job.x)

    def fit() -> tuple[LogisticRegression, Array]:
        features = Nystroem(gamma=job.gamma, n_components=len(job.centers)).fit(x[job.centers]).transform(x)
        return LogisticRegression(C=1 / job.ridge, tol=1e-6, max_iter=10_000).fit(features, job.y), features

    def objective(result: tuple[LogisticRegression, Array]) -> Metrics:
        model, features = result
        return {
            "objective": log_loss(job.y, model.predict_proba(features), normalize=False) + job.ridge / 2 * np.sum(model.coef_**2)
        }

    return Trial(fit, objective)


def search(job: Job) -> Trial:
    model = GridSearchCV(
        SVC(tol=job.tolerance, cache_size=1000),
        {"C": job.grid["c"], "gamma": job.grid["gamma"]},
        cv=[(np.array(fold["Train"]), np.array(fold["Test"])) for fold in job.folds],
        n_jobs=THREADS,
    )
    return Trial(lambda: model.fit(job.x, job.y), lambda _: job.score(model.predict(job.z)))
