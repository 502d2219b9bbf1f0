"""OpenBLAS's potrf, in place, on whichever triangle is faster."""

import time

import numpy as np
from scipy.linalg import get_lapack_funcs
from sklearn.metrics.pairwise import rbf_kernel
from threadpoolctl import threadpool_info

from job import Array, Job, Metrics, Trial

VERSION = next(f"{i['version']} {i['architecture']}" for i in threadpool_info() if i["internal_api"] == "openblas")


def cholesky(job: Job) -> Trial:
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
