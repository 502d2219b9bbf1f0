import os
import subprocess
from pathlib import Path

import numpy as np
import pytest
from sklearn.datasets import make_classification, make_friedman1


@pytest.fixture(scope="session")
def data():
    if "MERCER_DATA" not in os.environ:
        pytest.skip("MERCER_DATA is not set")
    return Path(os.environ["MERCER_DATA"])


@pytest.fixture(scope="session")
def command(tmp_path_factory):
    """Runs the mercer command, built from this checkout, and returns what it prints."""
    binary = tmp_path_factory.mktemp("bin") / "mercer"
    subprocess.run(["go", "build", "-o", binary, "./cmd/mercer"], cwd=Path(__file__).parents[2], check=True)

    def run(*arguments):
        done = subprocess.run([binary, *map(str, arguments)], capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return done.stdout

    return run


@pytest.fixture
def classes():
    """Returns training points, their named classes, and new points."""

    def make(count=3, n=150):
        X, y = make_classification(n + 40, 6, n_informative=4, n_classes=count, class_sep=1.5, flip_y=0.05, random_state=count)
        return X[:n], np.array(["oak", "elm", "ash", "yew"])[y[:n]], X[n:]

    return make


@pytest.fixture
def values():
    """Training points, their targets, and new points."""
    X, y = make_friedman1(140, 5, noise=0.5, random_state=0)
    return X[:100], y[:100] / 5, X[100:]
