"""Times the Python package beside Go and scikit-learn.

Usage: overhead.py GO_PROGRAM DATA_FOLDER
"""

import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path
from typing import Any

import mercer
import numpy as np
from sklearn import model_selection, svm
from sklearn.datasets import load_svmlight_file

FIT_ROUNDS, ROUNDS = 31, 11


def seconds(work: Callable[[], Any], repeats: int = 1) -> float:
    started = time.perf_counter()
    for _ in range(repeats):
        work()
    return (time.perf_counter() - started) / repeats


def in_go(*command: str | Path) -> float:
    return float(subprocess.check_output(command))


def compare(job: str, rounds: int, timers: Mapping[str, Callable[[], float]]) -> None:
    """Print the median and range of each timer, which take turns, and each one's time over the first's."""
    samples = list(zip(*([timer() for timer in timers.values()] for _ in range(rounds)), strict=True))
    print(job)
    for name, times in zip(timers, samples, strict=True):
        median, ratio = statistics.median(times), statistics.median(times) / statistics.median(samples[0])
        print(
            f"  {name:32}{1e3 * median:11.3f} ms  ({1e3 * min(times):.3f} to {1e3 * max(times):.3f})  {ratio:7.2f}x", flush=True
        )


def read(path: Path) -> tuple[Any, Any]:
    X, y = load_svmlight_file(path)
    X.indices, X.indptr = X.indices.astype(np.int32), X.indptr.astype(np.int32)  # as scikit-learn's SVC needs
    return X, y


def main(program: str, data: str) -> None:
    a9a = Path(data, "libsvm/a9a.gz")
    X, y = read(a9a)
    dense = X.toarray()
    print(mercer.SVC().fit(X, y).report_)
    for form, points in ("sparse", X), ("dense", dense):
        fits = {"Go": partial(in_go, program, a9a, form), "mercer.SVC": partial(seconds, partial(mercer.SVC().fit, points, y))}
        compare(f"fit a9a, {form}", FIT_ROUNDS, fits)

    heart, heart_y = read(Path(data, "libsvm/heart_scale"))
    for name, points, labels in (
        ("a9a", X, y),
        ("a9a", dense, y),
        ("heart_scale", heart, heart_y),
        ("heart_scale", heart.toarray(), heart_y),
    ):
        models = {"mercer.SVC": mercer.SVC().fit(points, labels), "sklearn.svm.SVC": svm.SVC().fit(points, labels)}
        assert np.mean(np.equal(*(model.predict(points[:1000]) for model in models.values()))) > 0.995
        form = "dense" if isinstance(points, np.ndarray) else "sparse"
        compare(
            f"predict one row of {name}, {form}",
            ROUNDS,
            {k: partial(seconds, partial(m.predict, points[:1]), 200) for k, m in models.items()},
        )

    grid = {"C": [0.1, 1, 10, 100], "gamma": [0.003, 0.01, 0.03, 0.1]}
    searches = {
        "mercer.GridSearchCV": mercer.GridSearchCV(mercer.SVC(), grid),
        "scikit-learn's over mercer.SVC": model_selection.GridSearchCV(mercer.SVC(), grid),
        "scikit-learn's, n_jobs=-1": model_selection.GridSearchCV(svm.SVC(), grid, n_jobs=-1),
    }
    compare(
        "search 16 settings on 5,000 rows of a9a",
        3,
        {k: partial(seconds, partial(s.fit, dense[:5000], y[:5000])) for k, s in searches.items()},
    )
    assert searches["mercer.GridSearchCV"].shared_.all()
    print("  best scores:", *(f"{search.best_score_:.4f}" for search in searches.values()))


if __name__ == "__main__":
    main(*sys.argv[1:])
