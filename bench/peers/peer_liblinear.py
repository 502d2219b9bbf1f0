"""LIBLINEAR's dual coordinate descent for the hinge loss, as scikit-learn has it. It uses one core."""

import sklearn
from sklearn.svm import LinearSVC

from job import Job, Metrics, Trial

VERSION = f"in scikit-learn {sklearn.__version__}"

PASSES = 10**7  # far more than it needs: the default of 1,000 stops it short

sklearn.set_config(assume_finite=True, skip_parameter_validation=True)


def svm(job: Job) -> Trial:
    def converged(model: LinearSVC) -> Metrics:
        if model.n_iter_ >= PASSES:
            raise RuntimeError("LIBLINEAR did not converge")
        return {}

    return Trial(
        lambda: LinearSVC(C=job.c, loss="hinge", tol=job.tolerance, max_iter=PASSES, random_state=1).fit(job.x, job.y), converged
    )
