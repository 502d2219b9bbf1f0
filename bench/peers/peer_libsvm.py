"""LIBSVM's shared library, so that no file is read in the timed region. It uses one core."""

import ctypes
import re
import sys
import weakref
from ctypes import byref, c_char_p, c_double, c_int, c_void_p

import numpy as np

from job import Array, Job, LastModel, Trial

library = ctypes.CDLL(f"{sys.prefix}/lib/libsvm.so")
library.svm_train.restype = c_void_p
library.svm_predict.restype = c_double
library.svm_predict.argtypes = [c_void_p, c_void_p]

VERSION = str(c_int.in_dll(library, "libsvm_version").value / 100)

# The library gives its objectives only in what it prints.
printed: list[bytes] = []
printer = ctypes.CFUNCTYPE(None, c_char_p)(printed.append)
library.svm_set_print_string_function(printer)

last = LastModel()

# The structures and constants of svm.h.
C_SVC, EPSILON_SVR, RBF = 0, 3, 2
NODE = np.dtype([("index", c_int), ("value", c_double)], align=True)


class Problem(ctypes.Structure):
    _fields_ = [("l", c_int), ("y", c_void_p), ("x", c_void_p)]


class Parameter(ctypes.Structure):
    _fields_ = [
        *[(name, c_int) for name in ("svm_type", "kernel_type", "degree")],
        *[(name, c_double) for name in ("gamma", "coef0", "cache_size", "eps", "C")],
        ("nr_weight", c_int),
        *[(name, c_void_p) for name in ("weight_label", "weight")],
        *[(name, c_double) for name in ("nu", "p")],
        *[(name, c_int) for name in ("shrinking", "probability")],
    ]


class Rows:
    """A sparse matrix as runs of nodes, each ended by index -1."""

    def __init__(self, x: Array) -> None:
        ends = x.indptr[1:]
        self.nodes = np.zeros(x.nnz + len(ends), NODE)
        self.nodes["index"] = np.insert(x.indices + 1, ends, -1)
        self.nodes["value"] = np.insert(x.data, ends, 0)
        starts = x.indptr[:-1].astype(np.int64) + np.arange(len(ends))
        self.addresses = self.nodes.ctypes.data + NODE.itemsize * starts


class Model:
    def __init__(self, job: Job, rows: Rows) -> None:
        self.rows = rows  # the model points into them
        # A tied vote goes to the class that LIBSVM met first. Sorted, that is the lowest, as in Mercer and scikit-learn.
        order = np.arange(len(job.y)) if job.regresses else np.argsort(job.y, kind="stable")
        labels, addresses = job.y[order].astype(np.float64), rows.addresses[order]
        problem = Problem(len(labels), labels.ctypes.data, addresses.ctypes.data)
        kind, megabytes = EPSILON_SVR if job.regresses else C_SVC, job.memory / 2**20
        settings = Parameter(
            kind, RBF, gamma=job.gamma, C=job.c, p=job.epsilon, eps=job.tolerance, cache_size=megabytes, shrinking=1
        )
        printed.clear()
        self.handle = c_void_p(library.svm_train(byref(problem), byref(settings)))
        weakref.finalize(self, library.svm_free_and_destroy_model, byref(self.handle))
        self.objective = sum(map(float, re.findall(rb"obj = (\S+),", b"".join(printed))))

    def predict(self, rows: Rows) -> Array:
        return np.array([library.svm_predict(self.handle, row) for row in rows.addresses.tolist()])


def svm(job: Job) -> Trial:
    rows = Rows(job.x)
    return Trial(last.fitter(job, lambda: Model(job, rows)), lambda model: {"dual": -model.objective})


def predict(job: Job) -> Trial:
    model, rows = last.get(job, lambda: Model(job, Rows(job.x))), Rows(job.z)
    return Trial(lambda: model.predict(rows), job.score)


svr, regress = svm, predict
