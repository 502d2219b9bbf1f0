"""The environment's LAPACK, which is OpenBLAS or MKL."""

import time

import numpy as np
from scipy.linalg import get_lapack_funcs
from sklearn.metrics.pairwise import rbf_kernel
from threadpoolctl import threadpool_info

from job import Array, Job, Metrics, Trial, dense

VERSION = next(f"{i['internal_api']} {i['version']}" for i in threadpool_info() if i["user_api"] == "blas")


def path(job: Job) -> Trial:
    """Finds every leave-one-out error, and the best fit, from one eigendecomposition."""
    x = dense(job.x)

    def fit() -> tuple[float, Array]:
        values, vectors = np.linalg.eigh(rbf_kernel(x, gamma=job.gamma))
        inverses = 1 / np.add.outer(values, job.lambdas)
        alphas = vectors @ (inverses * (job.y @ vectors)[:, None])
        errors = np.mean((alphas / (vectors**2 @ inverses)) ** 2, axis=0)
        return errors.min(), alphas[:, errors.argmin()]

    return Trial(fit, lambda result: {"rmse": result[0] ** 0.5})


def cholesky(job: Job) -> Trial:
    """Times potrf in place, on whichever triangle is faster."""
    k = rbf_kernel(job.x, gamma=job.gamma) + job.ridge * np.eye(len(job.x))
    matrix = np.asfortranarray(k, {"f64": np.float64, "f32": np.float32}[job.precision])
    work = matrix.copy(order="F")
    potrf = get_lapack_funcs("potrf", [work])

    def trial(lower: bool) -> Trial:
        def check(result: tuple[Array, int]) -> Metrics:
            factor = np.tril(result[0] if lower else result[0].T).astype(np.float64)
            return job.last_row_error(factor @ factor[-1], job.ridge)

        return Trial(lambda: potrf(work, lower=lower, clean=False, overwrite_a=True), check, lambda: np.copyto(work, matrix))

    return min(trial(lower=True), trial(lower=False), key=best_time)


def best_time(trial: Trial) -> float:
    times = []
    for _ in range(4):
        trial.reset()
        start = time.perf_counter()
        trial.run()
        times.append(time.perf_counter() - start)
    return min(times)
