"""Go's runtime inside the interpreter: threads, signals, panics and fork."""

import copy
import multiprocessing
import os
import signal
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import mercer
from mercer import _arrays, _library


def test_ctrl_c_stops_a_fit_while_other_threads_run():
    random = np.random.default_rng(0)
    X, y = random.normal(size=(60_000, 20)), random.integers(2, size=60_000)  # hours of work
    model = mercer.SVC(C=1e9, gamma=1e-3, tol=1e-9)

    def interrupt():  # which could not run if the fit held the GIL
        while "mercer" not in [thread.name for thread in threading.enumerate()]:
            time.sleep(0.01)
        time.sleep(0.2)
        os.kill(os.getpid(), signal.SIGINT)

    for thread in threading.enumerate():
        if thread.name == "mercer":
            thread.join()
    threading.Thread(target=interrupt, daemon=True).start()
    with pytest.raises(KeyboardInterrupt):
        model.fit(X, y)
    for thread in threading.enumerate():
        if thread.name == "mercer":
            thread.join(60)
            assert not thread.is_alive(), "the fit goes on unseen"
    assert mercer.SVC().fit(X[:50], y[:50]).report_.converged


def test_a_panic_is_an_exception(classes):
    X, y, Z = classes()
    model = mercer.SVC().fit(X, y)
    for brief in False, True:
        with pytest.raises(RuntimeError, match="a fault in Mercer's transform: interface conversion"):
            _library.call("transform", model._handle(), x=_arrays.dense(Z), brief=brief)
    assert len(model.predict(Z)) == len(Z)


def test_threads_share_a_model(classes):
    X, y, Z = classes()
    model = copy.deepcopy(mercer.SVC().fit(X, y))
    with ThreadPoolExecutor(4) as pool:
        assert_array_equal(np.concatenate(list(pool.map(model.predict, Z[:, np.newaxis]))), model.predict(Z))


needs_fork = pytest.mark.skipif(not hasattr(os, "fork"), reason="there is no fork")


@needs_fork
@pytest.mark.filterwarnings("ignore:.*multi-threaded")
def test_a_forked_child_gets_an_error(classes):
    X, y, Z = classes()
    model = mercer.SVC().fit(X, y)
    with multiprocessing.get_context("fork").Pool(1) as pool:
        for task in (model.predict, [Z]), (mercer.SVC().fit, [X, y]):
            with pytest.raises(RuntimeError, match="forked.*spawn"):
                pool.apply_async(*task).get(60)


@needs_fork
def test_a_fork_before_the_first_use_works():
    script = """
import multiprocessing, mercer
with multiprocessing.get_context("fork").Pool(1) as pool:
    model = pool.apply(mercer.SVC().fit, ([[0], [1]], ["no", "yes"]))
print(*model.predict([[0.9]]))
"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True, timeout=120) == "yes\n"


def test_gpu(classes):
    if "cuda" not in mercer.backends() and "cuda" not in os.environ.get("MERCER_REQUIRE", ""):
        pytest.skip("there is no GPU")
    X, y, Z = classes(n=60)
    on_gpu, on_cpu = (mercer.SVC(backend=backend, tol=1e-6).fit(X, y) for backend in ("cuda", "generic"))
    assert on_gpu.report_.backend == "cuda"
    assert_allclose(on_gpu.decision_function(Z), on_cpu.decision_function(Z), atol=1e-4)
