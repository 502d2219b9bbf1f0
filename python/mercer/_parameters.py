"""Checks of parameters. To the Go library, zero means the default, so a zero that is no valid value must stop here."""

import math
import os
import sys
from collections.abc import Callable
from numbers import Integral, Real
from typing import Any

from sklearn.utils import check_random_state


def real(name: str, value: Any, least: float = -math.inf) -> float:
    """Return a finite number that is at least `least`."""
    if not isinstance(value, Real) or not math.isfinite(value) or float(value) < least:
        raise ValueError(f"{name} is {value!r}: it must be a finite number" + f", at least {least:g}" * math.isfinite(least))
    return float(value)


def positive(name: str, value: Any) -> float:
    """Return a finite number above zero."""
    if not isinstance(value, Real) or not 0 < float(value) < math.inf:
        raise ValueError(f"{name} is {value!r}: it must be a finite number above 0")
    return float(value)


def count(name: str, value: Any, least: int = 1) -> int:
    """Return a whole number that is at least `least`."""
    if not isinstance(value, Real) or not least <= float(value) < 2**63 or float(value) % 1:
        raise ValueError(f"{name} is {value!r}: it must be a whole number, at least {least}")
    return int(math.floor(value))


def choice(name: str, value: Any, *choices: Any) -> None:
    """Require one of some values."""
    if value not in choices:
        raise ValueError(f"{name} is {value!r}: use {' or '.join(map(repr, choices))}")


def only(name: str, value: Any, honoured: Any, reason: str) -> None:
    """Refuse any value of one of scikit-learn's parameters but the one that Mercer honours."""
    if value != honoured:
        raise ValueError(f"Mercer cannot honour {name}={value!r}, since {reason}: leave it at {honoured!r}")


def finite(value: float) -> float:
    """Return the nearest number that JSON can hold."""
    return min(value, sys.float_info.max)


def seed(random_state: Any) -> int:
    """Return the library's seed. None gives a fixed one, so that fits repeat."""
    return 0 if random_state is None else int(check_random_state(random_state).randint(2**31 - 1))


def options(backend: str | None, n_jobs: int | None, memory: float | None) -> dict[str, Any]:
    """Return the `solvers.Options` that say where and how to compute."""
    if backend is not None and not isinstance(backend, str):
        raise ValueError(f"backend is {backend!r}: give a name, such as one of mercer.backends()")
    return {"Backend": backend, "Threads": _threads(n_jobs), "Memory": 0 if memory is None else int(real("memory", memory, 1))}


def _threads(n_jobs: Any) -> int:
    if n_jobs is None:
        # joblib gives each of its worker processes a share of the cores in this variable.
        share = os.environ.get("OMP_NUM_THREADS", "")
        return int(share) if share.isdecimal() else 0
    if not isinstance(n_jobs, Integral) or n_jobs == 0:
        raise ValueError(f"n_jobs is {n_jobs!r}: give a number of threads, -1 for every core, or None")
    jobs = int(n_jobs)
    return jobs if jobs > 0 else 0 if jobs == -1 else max((os.cpu_count() or 1) + 1 + jobs, 1)


# The parameters that each named kernel takes, and its name in Mercer's notation.
_NAMED_KERNELS = {
    "linear": ("linear", ()),
    "rbf": ("rbf", ("gamma",)),
    "laplacian": ("laplacian", ("gamma",)),
    "chi2": ("chi2", ("gamma",)),
    "sigmoid": ("sigmoid", ("gamma", "coef0")),
    "poly": ("poly", ("degree", "gamma", "coef0")),
    "polynomial": ("poly", ("degree", "gamma", "coef0")),
    "precomputed": ("precomputed", ()),
}


def is_expression(kernel: Any) -> bool:
    """Report whether a kernel is written in Mercer's notation, and is not just one of scikit-learn's names."""
    return isinstance(kernel, str) and kernel not in _NAMED_KERNELS and kernel != "cosine"


def kernel_expression(estimator: Any) -> str:
    """Return the kernel that an estimator's `kernel`, `gamma`, `degree` and `coef0` state."""
    kernel, gamma = estimator.kernel, estimator.gamma
    if callable(kernel):
        return "precomputed"
    if not isinstance(kernel, str):
        raise ValueError(f"kernel is {kernel!r}: give a name, an expression or a function")
    if kernel == "cosine":
        return "normalize(linear)"
    if kernel == "additive_chi2":
        raise ValueError("scikit-learn's additive_chi2 is not positive definite: write 'additive_chi2()' for Mercer's, which is")
    if is_expression(kernel):
        for name in "gamma", "degree", "coef0":
            only(name, getattr(estimator, name), getattr(type(estimator), name), f"the kernel {kernel!r} has its own settings")
        return kernel
    name, parameters = _NAMED_KERNELS[kernel]
    values: dict[str, Callable[[], Any]] = {
        "gamma": lambda: "auto" if gamma is None else gamma if gamma in ("scale", "auto") else positive("gamma", gamma),
        "degree": lambda: count("degree", estimator.degree),
        "coef0": lambda: real("coef0", estimator.coef0),
    }
    return f"{name}({','.join(f'{p}={values[p]()}' for p in parameters)})"
