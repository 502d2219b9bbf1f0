"""Kernel ridge regression, PCA and logistic regression against scikit-learn."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.decomposition import KernelPCA
from sklearn.kernel_ridge import KernelRidge
from sklearn.linear_model import LogisticRegression

import mercer

KERNELS = [
    {},
    {"kernel": "rbf"},
    {"kernel": "poly"},
    {"kernel": "cosine"},
    {"kernel": lambda a, b, power: (a @ b + 1) ** power, "kernel_params": {"power": 2}},
]


@pytest.mark.parametrize(
    "kernel",
    [*KERNELS, {"kernel": "laplacian", "gamma": 0.4}, {"kernel": "chi2", "gamma": 0.5}, {"kernel": "polynomial", "degree": 2.0}],
)
@pytest.mark.parametrize("targets", [(), (1,), (3,)])
def test_ridge(values, kernel, targets):
    X, y, Z = values
    y = y[:, np.newaxis] ** np.arange(1, targets[0] + 1) if targets else y
    weights = np.linspace(0.5, 3, len(y))
    ours, theirs = (c(0.3, **kernel).fit(X, y, weights) for c in (mercer.KernelRidge, KernelRidge))
    assert_allclose(ours.predict(Z), theirs.predict(Z), rtol=1e-7, strict=True)
    assert_allclose(ours.dual_coef_, theirs.dual_coef_, atol=1e-6, strict=True)


def test_ridge_gives_no_coefficient_to_a_point_without_weight(values):
    X, y, _ = values
    weights = np.arange(len(y)) % 3
    ours, theirs = (c(kernel="rbf").fit(sparse.csr_array(X), y, weights) for c in (mercer.KernelRidge, KernelRidge))
    assert_allclose(ours.dual_coef_, theirs.dual_coef_, atol=1e-9)


@pytest.mark.parametrize("kernel", KERNELS)
def test_pca(values, kernel):
    X, _, Z = values
    ours, theirs = (c(3, fit_inverse_transform=True, alpha=0.1, **kernel) for c in (mercer.KernelPCA, KernelPCA))
    assert_allclose(ours.fit_transform(X), theirs.fit_transform(X), atol=1e-6)
    assert_allclose(ours.transform(Z), theirs.transform(Z), atol=1e-6)
    assert_allclose(ours.eigenvalues_, theirs.eigenvalues_)
    assert_allclose(ours.eigenvectors_, theirs.eigenvectors_, atol=1e-6)
    assert_allclose(ours.inverse_transform(ours.transform(Z)), theirs.inverse_transform(theirs.transform(Z)), atol=1e-6)
    assert_array_equal(ours.get_feature_names_out(), theirs.get_feature_names_out())


@pytest.mark.parametrize("settings", [{}, {"kernel": "rbf"}, {"n_components": 8}, {"n_components": 8, "remove_zero_eig": True}])
def test_pca_past_the_rank(values, settings):
    X, _, Z = values
    ours, theirs = (c(**settings).fit(X).transform(Z) for c in (mercer.KernelPCA, KernelPCA))
    assert_allclose(np.abs(ours), np.abs(theirs), atol=1e-6, strict=True)


@pytest.mark.parametrize("count", [2, 3])
@pytest.mark.parametrize("class_weight", [None, "balanced", {"elm": 3}])
def test_linear_logistic_regression_is_scikit_learns(classes, count, class_weight):
    X, y, Z = classes(count)
    ours = mercer.KernelLogisticRegression(kernel="linear", C=0.5, class_weight=class_weight, tol=1e-13).fit(X, y)
    theirs = LogisticRegression(C=0.5, class_weight=class_weight, solver="newton-cg", tol=1e-10).fit(X, y)
    assert_allclose(ours.predict_proba(Z), theirs.predict_proba(Z), atol=1e-5)
    assert_allclose(ours.dual_coef_ @ X[ours.support_], theirs.coef_, atol=1e-5)
    assert_array_equal(ours.predict(Z), theirs.predict(Z))


def test_logistic_regression_on_centres(classes):
    X, y, _ = classes()
    model = mercer.KernelLogisticRegression(n_centers=40, C=10).fit(X, y)
    assert (len(model.support_), model.report_.method) == (40, "nystrom")
    assert model.score(X, y) > 0.8
