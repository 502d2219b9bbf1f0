"""scikit-learn on OpenBLAS, without its checks of the input."""

import numpy as np
import sklearn
from sklearn.decomposition import KernelPCA
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import RBF, WhiteKernel
from sklearn.kernel_ridge import KernelRidge
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.model_selection import GridSearchCV
from sklearn.svm import SVC

from job import THREADS, Array, Job, Metrics, Trial

VERSION = sklearn.__version__

sklearn.set_config(assume_finite=True, skip_parameter_validation=True)


def gram(job: Job) -> Trial:
    return Trial(lambda: rbf_kernel(job.x, gamma=job.gamma), lambda k: job.last_row_error(k[-1]))


def apply(job: Job) -> Trial:
    model = KernelRidge(kernel="rbf", gamma=job.gamma)
    model.X_fit_, model.dual_coef_ = job.x, np.random.default_rng(1).normal(size=len(job.x))

    def check(product: Array) -> Metrics:
        terms = job.row(job.z[-1]) * model.dual_coef_
        return {"relerr": abs(product[-1] - terms.sum()) / np.abs(terms).sum()}

    return Trial(lambda: model.predict(job.z), check)


def krr(job: Job) -> Trial:
    return Trial(
        lambda: KernelRidge(alpha=job.ridge, kernel="rbf", gamma=job.gamma).fit(job.x, job.y),
        lambda model: job.ridge_metrics(model.dual_coef_, model.predict(job.z)),
    )


def gp(job: Job) -> Trial:
    kernel = RBF(np.full(job.x.shape[1], (2 * job.gamma) ** -0.5)) + WhiteKernel(job.ridge)
    model = GaussianProcessRegressor(kernel, alpha=0, optimizer=None).fit(job.x, job.y)
    return Trial(
        lambda: model.log_marginal_likelihood(kernel.theta, eval_gradient=True, clone_kernel=False),
        lambda result: {"loglik": result[0]},
    )


def pca(job: Job) -> Trial:
    model = KernelPCA(job.components, kernel="rbf", gamma=job.gamma, eigen_solver="arpack", random_state=1)
    return Trial(lambda: model.fit(job.x), lambda _: {"eigenvalue": model.eigenvalues_[-1]})


def search(job: Job) -> Trial:
    model = GridSearchCV(
        SVC(tol=job.tolerance, cache_size=1000),
        {"C": job.grid["c"], "gamma": job.grid["gamma"]},
        cv=[(np.array(fold["Train"]), np.array(fold["Test"])) for fold in job.folds],
        n_jobs=THREADS,
    )
    return Trial(lambda: model.fit(job.x, job.y), lambda _: job.accuracy(model.predict(job.z)))
