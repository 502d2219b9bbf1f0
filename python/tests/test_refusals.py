"""Bad input, and parameters that cannot be honoured."""

import numpy as np
import pytest
from scipy import sparse
from sklearn.exceptions import NotFittedError
from sklearn.gaussian_process.kernels import RBF, ExpSineSquared, Matern, PairwiseKernel, WhiteKernel

import mercer
from mercer import GaussianProcessClassifier as GPC
from mercer import GaussianProcessRegressor as GPR

REFUSED = [
    *[(mercer.SVC, {name: 0}, name) for name in ("C", "gamma", "tol", "max_iter", "cache_size", "n_jobs", "memory")],
    (mercer.SVC, {"C": "1"}, "C"),
    (mercer.SVC, {"C": np.nan}, "C"),
    (mercer.SVC, {"gamma": "wide"}, "gamma"),
    (mercer.SVC, {"kernel": "poly", "degree": 0}, "degree"),
    (mercer.SVC, {"kernel": "rbff"}, "rbff"),
    (mercer.SVC, {"kernel": 3}, "kernel"),
    (mercer.SVC, {"kernel": "rbf+linear", "gamma": 2}, "gamma"),
    (mercer.SVC, {"kernel": "spectrum"}, "strings"),
    (mercer.SVC, {"kernel": "precomputed"}, "square"),
    (mercer.SVC, {"shrinking": False}, "shrinking"),
    (mercer.SVC, {"class_weight": {7: 2}}, "class"),
    (mercer.SVC, {"decision_function_shape": "all"}, "decision_function_shape"),
    (mercer.SVC, {"backend": "abacus"}, "abacus"),
    (mercer.NuSVC, {"nu": 0}, "nu"),
    (mercer.NuSVR, {"nu": 2}, "Nu"),
    (mercer.SVR, {"epsilon": -1}, "epsilon"),
    (mercer.KernelRidge, {"alpha": [1, 2]}, "alpha"),
    (mercer.KernelRidge, {"kernel": "poly", "degree": 2.5}, "degree"),
    (mercer.KernelRidge, {"kernel": "additive_chi2"}, "additive_chi2"),
    (mercer.KernelRidge, {"kernel_params": {"gamma": 2}}, "kernel_params"),
    (mercer.KernelPCA, {"n_components": 0}, "n_components"),
    (mercer.KernelPCA, {"eigen_solver": "randomized"}, "eigen_solver"),
    (mercer.KernelPCA, {"max_iter": 5}, "max_iter"),
    (mercer.KernelLogisticRegression, {"n_centers": 0}, "n_centers"),
    (GPR, {"optimizer": print}, "optimizer"),
    (GPR, {"normalize_y": "False"}, "normalize_y"),
    (GPR, {"alpha": -1}, "alpha"),
    (GPR, {"alpha": np.ones(3)}, "alpha"),
    (GPR, {"n_targets": 2}, "n_targets"),
    (GPR, {"kernel": Matern(nu=0.7)}, "Matern"),
    (GPR, {"kernel": ExpSineSquared()}, "ExpSineSquared"),
    (GPR, {"kernel": RBF([1, 2])}, "length"),
    (GPR, {"kernel": RBF() * WhiteKernel()}, "WhiteKernel"),
    (GPR, {"kernel": PairwiseKernel()}, "PairwiseKernel"),
    (GPC, {"kernel": RBF() + WhiteKernel()}, "WhiteKernel"),
    (GPC, {"multi_class": "one_vs_one"}, "multi_class"),
    (GPC, {"warm_start": True}, "warm_start"),
]


@pytest.mark.parametrize(("kind", "parameters", "named"), REFUSED)
def test_parameters(classes, kind, parameters, named):
    X, y, _ = classes(2)
    with pytest.raises(ValueError, match=named):
        kind(**parameters).fit(X, y == "oak")


def test_data(classes):
    X, y, Z = classes()
    model = mercer.SVC().fit(X, y)
    for bad in Z[:, :3], Z[0], Z[:0], Z * np.inf, np.where(Z > 1, np.nan, Z), ["a", "b"]:
        with pytest.raises(ValueError):
            model.predict(bad)
    broken = sparse.csr_array(Z)
    broken.indices[-1] = 99
    with pytest.raises(ValueError, match="ind"):
        model.predict(broken)
    for weights in -np.ones(len(y)), np.zeros(len(y)), np.ones(3), np.full(len(y), np.nan):
        with pytest.raises(ValueError, match="weight"):
            mercer.SVC().fit(X, y, weights)
    with pytest.raises(ValueError, match="item 1 is None"):
        mercer.SVC(kernel="spectrum").fit(["abc", None], [0, 1])
    with pytest.raises(ValueError, match="infeasible.*oak"):
        mercer.NuSVC(nu=1).fit(X[:31], y[:31])


def test_a_failed_fit_leaves_no_earlier_model_under_new_classes(classes):
    X, y, Z = classes()
    model = mercer.SVC().fit(X, y)
    with pytest.raises(ValueError):
        model.set_params(C=-1).fit(X, y == "oak")
    with pytest.raises(NotFittedError):
        model.predict(Z)
