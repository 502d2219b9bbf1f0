"""Compares the optimum that `mercer fit gp` finds unaided, and its time, with scikit-learn's.

usage: optimum.py MERCER FOLDER, for a folder that export.R has written
"""

import json
import statistics
import subprocess
import sys
import tempfile
import time
import warnings
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import RBF, ConstantKernel, ExpSineSquared, Kernel, WhiteKernel

STARTS = 5
ALLOWED = 0.5  # in the log likelihood
SEASONAL = "rbf()+rbf()*periodic(period=fixed(1))"


@dataclass
class Fit:
    likelihood: float
    seconds: float


def peer_start(width: int, year: float | None, random: np.random.Generator | None) -> Kernel:
    """Returns a start for standardised data: the middle of the plausible ranges, or a draw from them.

    Those ranges serve scikit-learn better than its own restarts, which span ten powers of ten.
    """

    def between(low: float, high: float) -> float:
        return float(low * (high / low) ** (random.uniform() if random else 0.5))

    def smooth() -> Kernel:
        lengths = [between(0.02, 5) if width == 1 else between(0.3, 10) for _ in range(width)]
        return ConstantKernel(between(0.1, 10)) * RBF(lengths)

    signal = smooth()
    if year:
        signal += smooth() * ExpSineSquared(between(0.3, 3), year, periodicity_bounds="fixed")
    return signal + WhiteKernel(between(0.01, 1))


def peer_fits(path: Path, seasonal: bool) -> list[Fit]:
    rows = np.loadtxt(path, delimiter=",", skiprows=1)
    spreads = rows.std(axis=0)
    rows = (rows - rows.mean(axis=0)) / spreads
    random, fits = np.random.default_rng(0), []
    for start in range(STARTS):
        model = GaussianProcessRegressor(peer_start(len(spreads) - 1, 1 / spreads[0] if seasonal else None, random if start else None))
        began = time.perf_counter()
        model.fit(rows[:, :-1], rows[:, -1])
        fits.append(Fit(model.log_marginal_likelihood_value_ - len(rows) * np.log(spreads[-1]), time.perf_counter() - began))
    return fits


def mercer_fit(mercer: str, path: Path, seasonal: bool) -> Fit:
    with path.open() as file:
        features = file.readline().replace('"', "").split(",")[:-1]  # named, so that none is taken for a row's number
    with tempfile.TemporaryDirectory() as folder:
        command = [mercer, "fit", "gp", str(path), "--json", "-o", f"{folder}/model", "--features", ",".join(features)]
        report = json.loads(subprocess.run(command + ["--kernel", SEASONAL] * seasonal, capture_output=True, check=True).stdout)
    return Fit(report["log_marginal_likelihood"], report["fit_seconds"])


def compare(mercer: str, group: Path) -> None:
    leads, ratios = [], []
    for path in sorted(group.glob("*.csv")):
        for seasonal in [False, True][: 1 + path.read_text().startswith('"year"')]:
            ours, theirs = [mercer_fit(mercer, path, seasonal) for _ in range(STARTS)], peer_fits(path, seasonal)
            seconds, peer_seconds = (statistics.median(fit.seconds for fit in fits) for fits in (ours, theirs))
            leads.append(ours[0].likelihood - max(fit.likelihood for fit in theirs))
            ratios.append(peer_seconds / seconds)
            name = f"{group.name}/{path.stem}{' seasonal' * seasonal}"
            print(f"{name:32} {leads[-1]:+8.2f} {1e3 * seconds:8.1f} ms {1e3 * peer_seconds:8.1f} ms {ratios[-1]:5.1f}×", flush=True)
    print(
        f"{group.name}: of {len(leads)} fits, {sum(lead < -ALLOWED for lead in leads)} are more than {ALLOWED} lower",
        f"and {sum(lead > ALLOWED for lead in leads)} more than that higher;",
        f"{statistics.geometric_mean(ratios):.1f}× as fast as one start, and {min(ratios):.2f}× at worst\n",
    )


if __name__ == "__main__":
    warnings.simplefilter("ignore", ConvergenceWarning)
    print(f"{'':32} {'lead':>8} {'Mercer':>11} {'one start':>11}")
    for group in sorted(Path(sys.argv[2]).iterdir()):
        compare(sys.argv[1], group)
