"""Compares the optimum that a default GP fit finds, and its time, with scikit-learn's.

usage: optimum.py PROGRAM FOLDER, for the program built from this folder and the data that export.R has written
"""

import statistics
import subprocess
import sys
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
        model = GaussianProcessRegressor(
            peer_start(len(spreads) - 1, 1 / spreads[0] if seasonal else None, random if start else None)
        )
        began = time.perf_counter()
        model.fit(rows[:, :-1], rows[:, -1])
        fits.append(Fit(model.log_marginal_likelihood_value_ - len(rows) * np.log(spreads[-1]), time.perf_counter() - began))
    return fits


def mercer_fits(program: str, path: Path, seasonal: bool) -> tuple[Fit, list[Fit]]:
    """Returns the first fit of a new process, which pays for its start, and the later ones."""
    time.sleep(0.3)  # until OpenBLAS's threads stop spinning
    out = subprocess.run([program, str(path), str(1 + STARTS)] + [SEASONAL] * seasonal, stdout=subprocess.PIPE, check=True).stdout
    first, *later = (Fit(*map(float, line.split())) for line in out.splitlines())
    return first, later


def speed(ratios: list[float]) -> str:
    mean, slower = statistics.geometric_mean(ratios), sum(ratio < 1 for ratio in ratios)
    return f"{mean:.2f}× in the mean, {min(ratios):.2f}× at worst, slower on {slower}"


def compare(program: str, group: Path) -> None:
    leads, warm, cold = [], [], []
    for path in sorted(group.glob("*.csv")):
        for seasonal in [False, True][: 1 + path.read_text().startswith('"year"')]:
            (first, ours), theirs = mercer_fits(program, path, seasonal), peer_fits(path, seasonal)
            seconds, peer_seconds = (statistics.median(fit.seconds for fit in fits) for fits in (ours, theirs))
            leads.append(first.likelihood - max(fit.likelihood for fit in theirs))
            warm.append(peer_seconds / seconds)
            cold.append(peer_seconds / first.seconds)
            times = " ".join(f"{1e3 * t:10.1f}" for t in (first.seconds, seconds, peer_seconds))
            print(f"{group.name + '/' + path.stem + ' seasonal' * seasonal:32} {leads[-1]:+8.2f} {times}", flush=True)
    lower, higher = sum(lead < -ALLOWED for lead in leads), sum(lead > ALLOWED for lead in leads)
    print(f"{group.name}: of {len(leads)} fits, {lower} are more than {ALLOWED} lower and {higher} more than that higher")
    print(f"  speed beside one start: {speed(warm)}\n  as a first fit: {speed(cold)}\n")


if __name__ == "__main__":
    warnings.simplefilter("ignore", ConvergenceWarning)
    print(f"{'':32} {'lead':>8} {'first, ms':>10} {'later':>10} {'one start':>10}")
    for group in sorted(Path(sys.argv[2]).iterdir()):
        compare(sys.argv[1], group)
