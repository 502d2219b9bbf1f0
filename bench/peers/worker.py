"""Times one library for the driver in this folder: python worker.py PEER.

Each message is a line of JSON. The worker first writes the library's version. It then
answers a job, as job.py reads it, with null, and null with a sample of the last job.
"""

import importlib
import json
import os
import sys
import time
from typing import Any

from job import Job, Trial

WARM_UP = 1.0  # seconds under which a first run is discarded, as it is for Mercer
MODULES = {"scikit-learn": "scikit_learn", "openblas": "lapack", "mkl": "lapack"}


def sample(trial: Trial, min_time: float, warm: bool) -> dict[str, Any]:
    """Repeats the trial for min_time, and then checks its last result."""
    iterations, total = 0, 0.0
    while iterations == 0 or total < min_time:
        result = None  # freed outside the timed region
        trial.reset()
        start = time.perf_counter()
        result = trial.run()
        elapsed = time.perf_counter() - start
        if warm or elapsed > WARM_UP:
            iterations, total = iterations + 1, total + elapsed
        warm = True
    metrics = {unit: float(value) for unit, value in trial.check(result).items()}
    return {"iterations": iterations, "seconds": total / iterations, "metrics": metrics}


def main(name: str) -> None:
    # Whatever a library prints must not reach the driver.
    replies = os.fdopen(os.dup(1), "w", buffering=1)
    os.dup2(2, 1)

    os.environ["PEER_DEVICE"] = "cpu" if name.endswith("-cpu") else "cuda"
    peer = importlib.import_module("peer_" + MODULES.get(name, name.removesuffix("-cpu")))
    print(json.dumps(peer.VERSION), file=replies)
    warm = False
    for line in sys.stdin:
        reply = None
        if (request := json.loads(line)) is not None:
            job = Job.decode(request)
            trial, warm = getattr(peer, job.op)(job), False
        else:
            reply, warm = sample(trial, job.min_time, warm), True
        print(json.dumps(reply), file=replies)


if __name__ == "__main__":
    main(sys.argv[1])
