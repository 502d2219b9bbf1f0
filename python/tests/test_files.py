"""Models that pass between Python and the mercer command."""

import io
import pickle
import stat

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.datasets import dump_svmlight_file
from sklearn.gaussian_process.kernels import RBF, WhiteKernel
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MaxAbsScaler, MinMaxScaler, Normalizer, RobustScaler, StandardScaler

import mercer


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def named(X):
    return pd.DataFrame(X).add_prefix("size ")


def predicted(command, *arguments, **options):
    return pd.read_csv(io.StringIO(command("predict", "model", *arguments)), **options)


CLASSIFIERS = [
    mercer.SVC(probability=True),
    mercer.NuSVC(probability=True),
    mercer.KernelLogisticRegression(),
    mercer.GaussianProcessClassifier(1.0 * RBF(2.0)),
    make_pipeline(
        MinMaxScaler((-1, 2)), RobustScaler(), StandardScaler(with_mean=False), MaxAbsScaler(), mercer.SVC(probability=True)
    ),
    mercer.GridSearchCV(make_pipeline(StandardScaler(), mercer.SVC(probability=True)), {"svc__C": [1, 10]}),
]


@pytest.mark.parametrize("model", CLASSIFIERS, ids=lambda model: type(model).__name__)
@pytest.mark.parametrize("form", [np.asarray, named])
def test_classifiers(command, classes, model, form):
    X, y, Z = classes(n=80)
    mercer.save(model.fit(form(X), y), "model")
    expected = model.predict(form(Z)), model.predict_proba(form(Z))
    (named(Z).iloc[:, ::-1] if form is named else named(Z)).to_csv("new.csv", index=False)
    assert_array_equal(predicted(command, "new.csv").iloc[:, 0], expected[0])
    assert_allclose(predicted(command, "new.csv", "--proba").iloc[:, 1:], expected[1], atol=1e-5)
    for again in mercer.load("model"), pickle.loads(pickle.dumps(mercer.load("model"))), pickle.loads(pickle.dumps(model)):
        assert_array_equal(again.predict(form(Z)), expected[0])
        assert_allclose(again.predict_proba(form(Z)), expected[1], atol=1e-9)
        if hasattr(model, "decision_function"):
            assert_allclose(again.decision_function(form(Z)), model.decision_function(form(Z)), atol=1e-9)


@pytest.mark.parametrize(
    "labels", [[-1, 1, 7], [1.0, 2.0, 10.0], ["1", "10", "2"], [2**40, 5, 3], [False, True, True], ["a", "A", "NA"]]
)
def test_labels(command, classes, labels):
    X, y, Z = classes()
    model = mercer.SVC().fit(sparse.csr_array(X), np.array(labels)[np.unique(y, return_inverse=True)[1]])
    model.save("model")
    dump_svmlight_file(Z, np.zeros(len(Z)), "new.txt", zero_based=False)
    expected = model.predict(Z).astype(str)
    assert_array_equal(predicted(command, "new.txt", dtype=str, keep_default_na=False).iloc[:, 0], expected)
    assert_array_equal(mercer.load("model").predict(sparse.csr_array(Z)).astype(str), expected)


@pytest.mark.parametrize("model", [mercer.SVR(), mercer.NuSVR(), mercer.KernelRidge(), mercer.OneClassSVM(), mercer.KernelPCA(2)])
def test_other_models(command, values, model):
    X, y, Z = values
    model.fit(named(X), y).save("model")
    named(Z).to_csv("new.csv", index=False)
    method = "predict" if hasattr(model, "predict") else "transform"
    expected = getattr(model, method)(named(Z))
    assert_allclose(predicted(command, "new.csv").squeeze(), expected, atol=1e-5)
    assert_allclose(getattr(mercer.load("model"), method)(named(Z)), expected, strict=True)


@pytest.mark.parametrize("targets", ["yield", ["yield", "cost"]])
@pytest.mark.parametrize("form", [np.asarray, named])
def test_normalised_targets(command, values, targets, form):
    X, y, Z = values
    y = pd.DataFrame({"yield": 1000 + 40 * y, "cost": np.sin(y)})[targets]
    model = mercer.GaussianProcessRegressor(1.0 * RBF() + WhiteKernel(), normalize_y=True).fit(form(X), y)
    model.save("model")
    named(Z).to_csv("new.csv", index=False)
    mean, std = model.predict(form(Z), return_std=True)
    assert_allclose(predicted(command, "new.csv").squeeze(), mean, rtol=1e-5)
    assert_allclose(mercer.load("model").predict(form(Z), return_std=True), (mean, std), strict=True)


def test_strings_keep_their_case(command):
    texts, y = ["abab", "abba", "baba", "ABAB", "ABBA", "BABA"], ["small"] * 3 + ["large"] * 3
    mercer.SVC(kernel="spectrum(length=2)").fit(texts, y).save("model")
    pd.DataFrame({"sequence": texts}).to_csv("new.csv", index=False)
    assert predicted(command, "new.csv").iloc[:, 0].tolist() == mercer.load("model").predict(texts).tolist() == y


def test_precomputed(classes):
    X, y, Z = classes()
    model = mercer.SVC(kernel="precomputed").fit(rbf_kernel(X), y)
    model.save("model")
    assert_array_equal(mercer.load("model").predict(rbf_kernel(Z, X)), model.predict(rbf_kernel(Z, X)))


def test_a_table_fitted_by_the_command(command, classes):
    X, y, _ = classes()
    table = named(X).assign(
        soil=np.where(X[:, 0] > 0, "clay", "sand"), day=pd.date_range("2020-01-01", periods=len(y), freq="36h")
    )
    table.loc[3, "size 1"], table.loc[4, "soil"], table.loc[5, "day"] = np.nan, None, pd.NaT
    table.assign(tree=y).to_csv("trees.csv", index=False)
    command("fit", "svc", "trees.csv", "--target", "tree", "-o", "model")
    expected, model = predicted(command, "trees.csv", "--decision"), mercer.load("model")
    for rows in table, table.iloc[:, ::-1].convert_dtypes(), table.to_dict("records"), table.to_numpy():
        assert_array_equal(model.predict(rows), expected.iloc[:, 0])
    with pytest.warns(UserWarning, match="soil"):
        model.predict(table.assign(soil="peat"))
    with pytest.raises(ValueError, match="needs the columns.*soil"):
        model.predict(table.drop(columns="soil"))


def test_a_scaled_regression_fitted_by_the_command(command, values):
    X, y, Z = values
    named(X).assign(y=y).to_csv("train.csv", index=False)
    Z[0, 0] = np.nan
    named(Z).to_csv("new.csv", index=False)
    command("fit", "gp", "train.csv", "--log-target", "-o", "model")
    expected = predicted(command, "new.csv", "--std")
    for rows in Z, named(Z).iloc[:, ::-1]:
        assert_allclose(mercer.load("model").predict(rows, return_std=True), (expected.iloc[:, 0], expected["std_y"]), rtol=1e-5)


def test_truth_values_and_names_that_are_numbers(command, classes):
    X, y, _ = classes()
    table = pd.DataFrame(X, columns=list("234567")).assign(**{"8": X[:, 0] > 0})  # the target would be called 8 too
    model = mercer.SVC().fit(table, y)
    model.save("model")
    table.to_csv("new.csv", index=False)
    assert_array_equal(predicted(command, "new.csv").iloc[:, 0], model.predict(table))
    assert_allclose(mercer.load("model").decision_function(table.to_dict("records")), model.decision_function(table))
    with pytest.raises(ValueError, match="needs the columns"):
        mercer.load("model").predict(table.set_axis(list("3456789"), axis=1))


def test_a_column_of_lists(classes):
    X, y, Z = classes()
    model = mercer.SVC().fit(pd.DataFrame(X).rename(columns="v[{}]".format), y)
    model.save("model")
    for rows in pd.DataFrame({"v": list(Z)}), [{"v": z} for z in Z]:
        assert_array_equal(mercer.load("model").predict(rows), mercer.load("model").predict(Z))


def test_files_are_safe(classes, tmp_path):
    X, y, _ = classes()
    model = mercer.SVC().fit(X, y)
    model.save(tmp_path / "model")
    assert stat.S_IMODE((tmp_path / "model").stat().st_mode) == 0o600
    (tmp_path / "notes").write_text("mine")
    with pytest.raises(ValueError, match="notes"):
        model.save("notes")
    assert (tmp_path / "notes").read_text() == "mine"
    (tmp_path / "cut").write_bytes((tmp_path / "model").read_bytes()[:-9])
    with pytest.raises(ValueError, match="cut"):
        mercer.load("cut")
    with pytest.raises(FileNotFoundError):
        mercer.load("absent")
    with pytest.raises(ValueError, match="Normalizer"):
        mercer.save(make_pipeline(Normalizer(), mercer.SVC()).fit(X, y), "other")
    with pytest.raises(ValueError, match="break_ties"):
        model.set_params(break_ties=True).save("other")
    with pytest.raises(ValueError, match="Python function"):
        mercer.SVC(kernel=rbf_kernel).fit(X, y).save("other")
