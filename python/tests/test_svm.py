"""The SVMs against scikit-learn's, which are LIBSVM."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn import svm
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics.pairwise import laplacian_kernel, rbf_kernel

import mercer

TIGHT = {"tol": 1e-7}
KERNELS = [{}, {"kernel": "linear"}, {"kernel": "poly", "degree": 2, "coef0": 1, "gamma": "auto"}, {"gamma": 0.3}]


def dense(a):
    return a.toarray() if sparse.issparse(a) else a


def assert_same_machines(ours, theirs):
    assert_array_equal(ours.support_, theirs.support_)
    assert_array_equal(ours.n_support_, theirs.n_support_)
    assert_array_equal(dense(ours.support_vectors_), dense(theirs.support_vectors_))
    assert sparse.issparse(ours.dual_coef_) == sparse.issparse(theirs.dual_coef_)
    assert_allclose(dense(ours.dual_coef_), dense(theirs.dual_coef_), atol=2e-3)
    assert_allclose(ours.intercept_, theirs.intercept_, atol=1e-4)
    assert (ours.shape_fit_, ours.fit_status_, np.shape(ours.n_iter_)) == (theirs.shape_fit_, 0, np.shape(theirs.n_iter_))
    assert hasattr(ours, "coef_") == hasattr(theirs, "coef_")
    if hasattr(theirs, "coef_"):
        assert_allclose(dense(ours.coef_), dense(theirs.coef_), atol=1e-4)


@pytest.mark.parametrize(("name", "price"), [("SVC", {}), ("NuSVC", {"nu": 0.65})])
@pytest.mark.parametrize("count", [2, 4])
@pytest.mark.parametrize("kernel", KERNELS)
@pytest.mark.parametrize("form", [np.asarray, sparse.csr_matrix])
def test_classifiers(classes, name, price, count, kernel, form):
    X, y, Z = classes(count)
    ours, theirs = (getattr(m, name)(**kernel, **price, **TIGHT).fit(form(X), y) for m in (mercer, svm))
    assert_same_machines(ours, theirs)
    assert_array_equal(ours.classes_, theirs.classes_)
    for settings in {}, {"break_ties": True}, {"break_ties": False, "decision_function_shape": "ovo"}:
        a, b = ours.set_params(**settings), theirs.set_params(**settings)
        assert_array_equal(a.predict(form(Z)), b.predict(form(Z)))
        assert_allclose(a.decision_function(form(Z)), b.decision_function(form(Z)), atol=2e-4)


@pytest.mark.parametrize("name", ["SVR", "NuSVR"])
@pytest.mark.parametrize("kernel", KERNELS)
def test_regressors(values, name, kernel):
    X, y, Z = values
    ours, theirs = (getattr(m, name)(**kernel, **TIGHT).fit(X, y) for m in (mercer, svm))
    assert_same_machines(ours, theirs)
    assert_allclose(ours.predict(Z), theirs.predict(Z), atol=1e-4)


def test_no_support_vectors(values):
    X, y, Z = values
    model = mercer.SVR().fit(X, y)
    assert len(model.support_vectors_) > 0
    model.set_params(epsilon=100).fit(X, y)
    assert model.support_vectors_.shape == (0, X.shape[1])
    assert_allclose(model.predict(Z), svm.SVR(epsilon=100).fit(X, y).predict(Z))


def test_one_class(classes):
    X, _, Z = classes()
    ours, theirs = (m.OneClassSVM(nu=0.2, **TIGHT).fit(X) for m in (mercer, svm))
    assert_same_machines(ours, theirs)
    assert_array_equal(ours.predict(Z), theirs.predict(Z))
    assert_allclose(ours.decision_function(Z), theirs.decision_function(Z), atol=1e-4)
    assert_allclose(ours.score_samples(Z), theirs.score_samples(Z), atol=1e-4)


@pytest.mark.parametrize("class_weight", [None, "balanced", {"oak": 5}])
def test_weights(classes, class_weight):
    X, y, Z = classes()
    weights = np.random.default_rng(0).integers(0, 4, len(y)) * (1 + 3 * (X[:, 0] > 1))
    ours, theirs = (m.SVC(class_weight=class_weight, **TIGHT).fit(X, y, weights) for m in (mercer, svm))
    assert_allclose(ours.class_weight_, theirs.class_weight_)
    assert_allclose(ours.decision_function(Z), theirs.decision_function(Z), atol=1e-4)


@pytest.mark.filterwarnings("ignore::FutureWarning")
def test_probabilities(classes):
    X, y, Z = classes(n=600)
    ours, theirs = (m.SVC(probability=True, random_state=0).fit(X, y) for m in (mercer, svm))
    assert np.abs(ours.predict_proba(Z) - theirs.predict_proba(Z)).mean() < 0.01  # each draws its own folds
    assert not hasattr(mercer.SVC(), "predict_proba")
    assert not hasattr(mercer.SVC(**svm.SVC().get_params()).fit(X, y), "predict_proba")


def test_every_form_of_input_gives_one_answer(classes):
    X, y, Z = classes()
    X, Z = X.astype(np.float32).astype(float), Z.astype(np.float32).astype(float)
    expected = svm.SVC(gamma=0.2, **TIGHT).fit(X, y).decision_function(Z)

    def unordered(A):
        """Each entry is given twice, in halves, and from the last column to the first."""
        n, d = A.shape
        return sparse.csr_matrix(
            (np.repeat(A[:, ::-1] / 2, 2), np.tile(np.repeat(range(d)[::-1], 2), n), np.arange(n + 1) * 2 * d)
        )

    def unaligned(A):
        return np.frombuffer(b"." + A.tobytes(), offset=1).reshape(A.shape)

    forms = [np.float32, np.asfortranarray, np.ndarray.tolist, pd.DataFrame, sparse.csc_array, sparse.coo_matrix, unordered]
    for form in [*forms, unaligned, lambda A: A.astype(">f8"), lambda A: np.repeat(A, 2, axis=1)[:, ::2]]:
        model = mercer.SVC(gamma=0.2, **TIGHT).fit(form(X), y)
        assert_allclose(model.decision_function(form(Z)), expected, atol=1e-4)
        assert_allclose(model.decision_function(Z), expected, atol=1e-4)

    model = mercer.SVC(kernel="precomputed", **TIGHT).fit(rbf_kernel(X, gamma=0.2), y)
    assert_allclose(model.decision_function(rbf_kernel(Z, X, gamma=0.2)), expected, atol=1e-4)
    model = mercer.SVC(kernel=lambda A, B: rbf_kernel(A, B, gamma=0.2), **TIGHT).fit(X, y)
    assert_allclose(model.decision_function(Z), expected, atol=1e-4)


def test_a_model_keeps_nothing_of_its_caller(classes):
    X, y, Z = classes()
    model = mercer.SVC().fit(X, y)
    before = model.decision_function(Z)
    X[:] = 0
    assert_array_equal(model.set_params(n_jobs=1).decision_function(Z), before)


def test_expression(classes):
    X, y, Z = classes()
    ours = mercer.SVC(kernel="2*rbf(gamma=0.1) + laplacian(gamma=0.3)", **TIGHT).fit(X, y)
    theirs = svm.SVC(kernel=lambda A, B: 2 * rbf_kernel(A, B, 0.1) + laplacian_kernel(A, B, 0.3), **TIGHT).fit(X, y)
    assert_allclose(ours.decision_function(Z), theirs.decision_function(Z), atol=1e-4)


@pytest.mark.parametrize("form", [list, np.array, pd.Series, lambda s: pd.DataFrame({"text": s})])
def test_strings(form):
    random = np.random.default_rng(0)
    texts = ["".join(random.choice(list("abé語"), random.integers(0, 12))) for _ in range(80)]
    y = ["ab" in text for text in texts]

    def shared_pairs(A, B):
        pairs = [[[s[i : i + 2] for i in range(len(s) - 1)] for s in side] for side in (A, B)]
        return np.array([[sum(map(t.count, s)) for t in pairs[1]] for s in pairs[0]], float)

    ours = mercer.SVC(kernel="spectrum(length=2)", **TIGHT).fit(form(texts[:60]), y[:60])
    theirs = svm.SVC(kernel=shared_pairs, **TIGHT).fit(texts[:60], y[:60])
    assert_allclose(ours.decision_function(form(texts[60:])), theirs.decision_function(texts[60:]), atol=1e-4)


def test_hard_margin():
    model = mercer.SVC(kernel="linear", C=np.inf).fit([[0.0], [0.01]], [0, 1])
    assert_allclose(model.coef_, [[200]], rtol=1e-3)


def test_a_short_fit_warns(classes):
    X, y, Z = classes()
    with pytest.warns(ConvergenceWarning, match="gap"):
        model = mercer.SVC(max_iter=3).fit(X, y)
    assert (model.fit_status_, model.report_.converged, len(model.predict(Z))) == (1, False, len(Z))


def test_options_reach_the_library(classes, capsys):
    X, y, Z = classes()
    model = mercer.SVC(backend="generic", n_jobs=1, memory=1e8, cache_size=0.01, verbose=True).fit(X, y)
    assert (model.report_.backend, model.report_.method) == ("generic", "smo")
    assert capsys.readouterr().out == f"{model.report_}\n"
    assert "generic" in mercer.backends()
    with pytest.raises(ValueError, match="abacus"):
        model.set_params(backend="abacus").predict(Z)
    with pytest.raises(MemoryError, match="needs"):
        mercer.SVC(memory=1000).fit(X, y)


def test_a_class_without_weight_is_left_out(classes):
    X, y, Z = classes(4)
    kept, settings = y != "elm", {"gamma": 0.2, "class_weight": {"oak": 3}, **TIGHT}
    ours, theirs = mercer.SVC(**settings).fit(X, y, kept), svm.SVC(**settings).fit(X[kept], y[kept])
    assert_array_equal(ours.class_weight_, theirs.class_weight_)
    assert_array_equal(ours.predict(Z), theirs.predict(Z))
    assert_allclose(ours.decision_function(Z), theirs.decision_function(Z), atol=1e-4)


def test_a_subclass_keeps_its_own_attributes(classes):
    class Centred(mercer.SVC):
        def fit(self, X, y):
            self.center_ = X.mean(axis=0)
            return super().fit(X - self.center_, y)

    X, y, _ = classes()
    assert_allclose(Centred().fit(X, y).center_, X.mean(axis=0))
