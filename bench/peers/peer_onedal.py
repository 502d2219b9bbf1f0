"""oneDAL's SVMs in their fastest form: float32, and dense unless the data is very sparse."""

from importlib.metadata import version
from typing import Any

import daal4py
import numpy as np
from sklearnex import set_config
from sklearnex.svm import SVC, SVR

from job import THREADS, Array, Job, LastModel, Trial

VERSION = version("scikit-learn-intelex")

SPARSE_BELOW = 0.01  # share of non-zeros: reuters is under it, and w8a is over

daal4py.daalinit(THREADS)
set_config(assume_finite=True)
last = LastModel()


def fastest_form(job: Job, points: Array) -> Array:
    points = points.astype(np.float32)
    return points if job.x.nnz < SPARSE_BELOW * np.prod(job.x.shape) else points.toarray()


def fit(job: Job, x: Array) -> Any:
    settings = {"C": job.c, "gamma": job.gamma, "tol": job.tolerance, "cache_size": job.memory / 2**20}
    return SVR(epsilon=job.epsilon, **settings).fit(x, job.y.astype(x.dtype)) if job.regresses else SVC(**settings).fit(x, job.y)


def require_onedal(model: Any) -> dict[str, float]:
    if not hasattr(model, "_onedal_estimator"):
        raise RuntimeError("scikit-learn-intelex fell back to scikit-learn")
    return {}


def svm(job: Job) -> Trial:
    x = fastest_form(job, job.x)
    return Trial(last.fitter(job, lambda: fit(job, x)), require_onedal)


def predict(job: Job) -> Trial:
    model, z = last.get(job, lambda: fit(job, fastest_form(job, job.x))), fastest_form(job, job.z)
    require_onedal(model)
    return Trial(lambda: model.predict(z), job.score)


svr, regress = svm, predict
