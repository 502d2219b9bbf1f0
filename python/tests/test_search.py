"""The shared search against scikit-learn's, over the same estimators and over its own."""

import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn import model_selection, svm
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.exceptions import ConvergenceWarning, FitFailedWarning
from sklearn.feature_selection import SelectKBest
from sklearn.impute import SimpleImputer
from sklearn.metrics import fbeta_score, make_scorer
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.model_selection import GroupKFold, ShuffleSplit, TimeSeriesSplit
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder, StandardScaler

import mercer

GRID = {"C": [10, 0.1, 1], "gamma": ["scale", 0.05]}
TIGHT = {"tol": 1e-7}


def compare(estimator, grid, X, y, shared=True, fit=None, **arguments):
    ours, theirs = (m.GridSearchCV(estimator, grid, **arguments).fit(X, y, **fit or {}) for m in (mercer, model_selection))
    assert_array_equal(ours.shared_, np.broadcast_to(shared, len(theirs.cv_results_["params"])))
    assert list(ours.cv_results_) == list(theirs.cv_results_)
    for name, expected in theirs.cv_results_.items():
        if name.startswith("param"):
            assert repr(ours.cv_results_[name]) == repr(expected) or ours.cv_results_[name].tolist() == expected.tolist()
        elif name.endswith("_time"):
            assert np.all(ours.cv_results_[name] >= 0)
        else:
            assert_allclose(ours.cv_results_[name], expected, atol=1e-4, err_msg=name)
    fitted = [{name for name in vars(search) if name.endswith("_") and name[0] != "_"} for search in (ours, theirs)]
    assert fitted[0] == fitted[1] | {"shared_"}
    assert getattr(ours, "best_params_", None) == getattr(theirs, "best_params_", None)
    if ours.refit:
        assert pickle.loads(pickle.dumps(ours)).score(X, y) == pytest.approx(theirs.score(X, y))
    return ours


@pytest.mark.parametrize("count", [2, 3])
@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array, lambda X: pd.DataFrame(X).add_prefix("x")])
def test_svc(classes, count, form):
    X, y, _ = classes(count)
    ours = compare(mercer.SVC(class_weight="balanced", **TIGHT), GRID, form(X), y)
    libsvm = model_selection.GridSearchCV(svm.SVC(class_weight="balanced", **TIGHT), GRID).fit(X, y)
    assert_allclose(ours.cv_results_["mean_test_score"], libsvm.cv_results_["mean_test_score"])


def test_several_grids_and_scorers(classes):
    X, y, _ = classes(2)
    grids = [{"kernel": ["linear"], "C": [1, 1, 3]}, GRID | {"class_weight": [None, {"oak": 3}]}, {"kernel": ["rbf+linear"]}]
    scoring = {"auc": "roc_auc", "f2": make_scorer(fbeta_score, beta=2, pos_label="elm")}
    compare(mercer.SVC(**TIGHT), grids, X, y, scoring=scoring, refit="auc")
    compare(mercer.SVC(**TIGHT), GRID, X, y, scoring=["accuracy", "f1_macro"], refit=False)
    compare(mercer.SVC(**TIGHT), GRID, X, y, refit=second)


def second(_):
    return 1


def test_decision_values_and_probabilities_of_three_classes(classes):
    X, y, _ = classes(3)
    compare(mercer.NuSVC(**TIGHT), {"nu": [0.3, 0.5]}, X, y, scoring="top_k_accuracy")
    compare(mercer.KernelLogisticRegression(), GRID, X, y, scoring="neg_log_loss")
    compare(mercer.SVC(probability=True, **TIGHT), GRID, X, y)
    compare(mercer.SVC(probability=True), GRID, X, y, scoring="neg_log_loss", shared=False)


@pytest.mark.parametrize("cv", [3, TimeSeriesSplit(3), ShuffleSplit(3, train_size=0.5, test_size=0.3, random_state=0)])
def test_regressors(values, cv):
    X, y, _ = values
    compare(mercer.SVR(**TIGHT), GRID | {"epsilon": [0.1, 0.3]}, X, y, cv=cv)
    compare(mercer.NuSVR(**TIGHT), {"C": [1, 3], "nu": [0.2, 0.6]}, X, y, cv=cv)
    compare(mercer.KernelRidge(kernel="rbf"), {"alpha": [1, 0.01], "gamma": [None, 1]}, X, y, cv=cv, scoring="neg_max_error")


def test_groups_and_precomputed_kernels(classes):
    X, y, _ = classes()
    compare(mercer.SVC(**TIGHT), GRID, X, y, cv=GroupKFold(3), fit={"groups": np.arange(len(y)) // 10})
    compare(mercer.SVC(kernel="precomputed", **TIGHT), {"C": [1, 10]}, rbf_kernel(X), y)


def test_a_pipeline_learns_from_each_folds_training_rows(classes):
    X, y, _ = classes()
    pipeline = Pipeline([("scale", StandardScaler()), ("select", SelectKBest()), ("svc", mercer.SVC(**TIGHT))])
    compare(pipeline, {"scale": [StandardScaler(), "passthrough"], "select__k": [2, 5], "svc__C": [1, 10]}, X, y)
    compare(pipeline.set_params(select__k=3), {"svc": [mercer.SVC(**TIGHT), svm.SVC()]}, X, y, shared=[True, False])


def test_steps_need_not_pickle(classes):
    X, y, _ = classes()
    pipeline = make_pipeline(FunctionTransformer(lambda X: X), mercer.SVC(**TIGHT))
    compare(pipeline, {"functiontransformer__func": [lambda X: X, lambda X: X**2], "svc__C": [1, 10]}, X, y, refit=False)


@pytest.mark.filterwarnings("ignore:Scoring failed", "ignore:One or more of the test scores")
def test_a_scorer_that_fails_leaves_the_others(classes):
    X, y, _ = classes()
    compare(mercer.SVC(), GRID, X, y, scoring=["accuracy", "f1"], refit="accuracy", shared=False)


def test_what_cannot_share_is_still_searched(classes):
    X, y, _ = classes()
    compare(svm.SVC(), GRID, X, y, shared=False)
    compare(mercer.SVC(), GRID, X, y, shared=False, return_train_score=True)
    compare(mercer.SVC(), GRID, X, y, shared=False, fit={"sample_weight": np.arange(len(y)) % 3})
    compare(mercer.SVC(), GRID, X, y, shared=False, scoring=fewest_vectors)


def fewest_vectors(model, X, y):
    return -len(model.support_)


@pytest.mark.filterwarnings("ignore:One or more of the test scores")
def test_failures(classes):
    X, y, _ = classes()
    y[:110] = "oak"
    with pytest.warns(FitFailedWarning):
        compare(mercer.NuSVC(**TIGHT), {"nu": [0.1, 0.99, -1]}, X, y, shared=[True, False, False])
    with pytest.raises(ValueError, match="infeasible"):
        mercer.GridSearchCV(mercer.NuSVC(), {"nu": [0.1, 0.99]}, error_score="raise").fit(X, y)
    with pytest.raises(ValueError, match="(?s)All the 5 fits failed.*C is 0"):
        mercer.GridSearchCV(mercer.SVC(), {"C": [0]}).fit(X, y)
    with pytest.warns(ConvergenceWarning):
        mercer.GridSearchCV(mercer.SVC(max_iter=2), GRID, refit=False).fit(X, y)


def test_penguins(data):
    table = pd.read_csv(data / "tables/penguins.csv")
    X, y = table.drop(columns="species"), table["species"]
    encode = make_column_transformer(
        (make_pipeline(SimpleImputer(), StandardScaler()), make_column_selector(dtype_include="number")),
        (OneHotEncoder(), make_column_selector(dtype_exclude="number")),
    )
    grid = {"svc__C": [0.1, 1, 10], "svc__gamma": [0.01, 0.1, 1]}
    ours = compare(make_pipeline(encode, mercer.SVC(**TIGHT)), grid, X, y)
    in_processes = model_selection.GridSearchCV(make_pipeline(encode, mercer.SVC(**TIGHT)), grid, n_jobs=2).fit(X, y)
    libsvm = model_selection.GridSearchCV(make_pipeline(encode, svm.SVC(**TIGHT)), grid).fit(X, y)
    for other in in_processes, libsvm:
        assert_allclose(ours.cv_results_["mean_test_score"], other.cv_results_["mean_test_score"])
    assert ours.best_score_ > 0.98
