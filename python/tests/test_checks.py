"""scikit-learn's own checks of an estimator, and its parameters."""

import inspect

import pytest
from sklearn import decomposition, gaussian_process, kernel_ridge, model_selection, svm
from sklearn.utils.estimator_checks import check_estimator

import mercer

# scikit-learn lists each of these for its own class of the same name.
UNEQUAL = dict.fromkeys(
    ["check_sample_weight_equivalence_on_dense_data", "check_sample_weight_equivalence_on_sparse_data"],
    "gamma='scale' does not count weights, as in scikit-learn, and the check's 1e-7 is far inside tol",
)
INFEASIBLE = dict.fromkeys([*UNEQUAL, "check_class_weight_classifiers"], "nu is infeasible under the check's weights")
CASES = [
    (mercer.SVC(), UNEQUAL),
    (mercer.SVC(probability=True), UNEQUAL),
    (mercer.SVC(kernel="precomputed"), {}),
    (mercer.NuSVC(), INFEASIBLE),
    (mercer.SVR(), UNEQUAL),
    (mercer.NuSVR(), UNEQUAL),
    (mercer.OneClassSVM(), UNEQUAL),
    (mercer.KernelRidge(), {}),
    (mercer.KernelPCA(), {}),
    (mercer.GaussianProcessRegressor(), {}),
    (mercer.GaussianProcessClassifier(), {}),
    (mercer.KernelLogisticRegression(), {}),
    (mercer.GridSearchCV(mercer.SVC(), {"C": [1, 2]}, cv=2, error_score="raise"), {}),
    (
        mercer.GridSearchCV(mercer.KernelRidge(), {"alpha": [0.1, 1]}, cv=2, error_score="raise"),
        {"check_supervised_y_2d": "a search does not say that its estimator takes several targets"},
    ),
]


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(("estimator", "expected"), CASES, ids=[str(estimator) for estimator, _ in CASES])
def test_check_estimator(estimator, expected):
    results = check_estimator(estimator, expected_failed_checks=expected)
    assert {r["check_name"] for r in results if r["status"] == "xfail"} == expected.keys()


@pytest.mark.parametrize(
    "theirs",
    [
        *(svm.SVC, svm.NuSVC, svm.SVR, svm.NuSVR, svm.OneClassSVM, kernel_ridge.KernelRidge, decomposition.KernelPCA),
        *(gaussian_process.GaussianProcessRegressor, gaussian_process.GaussianProcessClassifier, model_selection.GridSearchCV),
    ],
)
def test_parameters_are_scikit_learns(theirs):
    ours, expected = (dict(inspect.signature(c).parameters) for c in (getattr(mercer, theirs.__name__), theirs))
    assert ours.keys() - expected.keys() <= {"backend", "n_jobs", "memory"}
    for name, parameter in expected.items():
        assert ours[name].kind == parameter.kind
        assert repr(ours[name].default) == repr(False if parameter.default == "deprecated" else parameter.default)
