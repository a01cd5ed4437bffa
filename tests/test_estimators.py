import pickle
import pickletools
import subprocess
import sys

import matplotlib
import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.datasets import load_diabetes, load_wine
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.dummy import DummyClassifier
from sklearn.linear_model import Ridge
from sklearn.model_selection import GridSearchCV, LeaveOneGroupOut, TimeSeriesSplit
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import parametrize_with_checks
from threadpoolctl import threadpool_info, threadpool_limits

from swarmfit import SwarmClassifier, SwarmRegressor, SwarmSelector
from swarmfit.job_kinds import JOB_KINDS
from tests.servers import get_success_json

QUICK_PARAMETERS = {"budget": {"evaluations": 64}, "random_state": 0}
WINE = load_wine(return_X_y=True, as_frame=True)


@parametrize_with_checks(
    [
        SwarmClassifier(**QUICK_PARAMETERS),
        SwarmRegressor(**QUICK_PARAMETERS),
        SwarmSelector(**QUICK_PARAMETERS),
        SwarmSelector(estimator=DummyClassifier(), budget={"evaluations": 2}, cv=2),
    ]
)
def test_scikit_learn_estimator_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("kind", JOB_KINDS)
def test_fit_matches_server_job_and_archives_are_interchangeable(api, clinical_table, tmp_path, kind):
    table = clinical_table.assign(
        noise=clinical_table["noise"].mask(clinical_table.index % 7 == 0),
        **{"class": clinical_table["class"].astype(str)},
    )
    x = table.drop(columns="class")
    y = table["class"]
    estimator = SwarmClassifier(kind=kind, **QUICK_PARAMETERS).fit(x, y)
    job = api.run_job(
        dataset_id=api.upload_dataset(table),
        kind=kind,
        budget=QUICK_PARAMETERS["budget"],
        seed=0,
        evaluation={"method": "none"},
    )
    saved_path = tmp_path / "saved"
    estimator.save(saved_path)
    imported = get_success_json(api.post("/models/import", files={"file": saved_path.read_bytes()}))
    exported_path = tmp_path / "exported"
    exported_path.write_bytes(api.get(f"/models/{job['model_id']}/export").content)
    loaded = SwarmClassifier.load(exported_path)

    # The estimator sorts the labels as text ("40", "7"), and the server sorts them as numbers (7, 40).
    expected = estimator.predict_proba(x)[:, ::-1]
    for model_id in job["model_id"], imported["id"]:
        body = get_success_json(api.post(f"/models/{model_id}/predict", files={"file": table.to_csv(index=False)}))
        np.testing.assert_allclose(body["probabilities"], expected, atol=1e-9)
    assert (loaded.predict_proba(x[x.columns[::-1]]) == expected).all()
    assert (estimator.predict(x) == y).all()
    assert (loaded.predict(x) == clinical_table["class"]).all()


def test_pandas_and_polars_frames_give_the_same_model(clinical_table):
    x = clinical_table.drop(columns=["id", "class"])
    x.loc[::5, "site"] = None
    y = clinical_table["class"]
    polars_frame = pl.DataFrame(x.astype(object).where(x.notna(), None).to_dict("list"))
    expected = SwarmClassifier(**QUICK_PARAMETERS).fit(x, y).predict_proba(x)
    for frame in x.convert_dtypes(), x.astype({"site": "category"}), polars_frame:
        probabilities = SwarmClassifier(**QUICK_PARAMETERS).fit(frame, y).predict_proba(frame)
        assert (probabilities == expected).all()


def test_explicit_and_inferred_groups_prevent_subject_leakage():
    rng = np.random.default_rng(0)
    subjects = np.arange(120) // 4
    y = subjects % 2
    x = rng.normal(size=(30, 6)).repeat(4, axis=0)
    x += rng.normal(scale=0.01, size=x.shape)
    explicit, inferred, ungrouped = (
        SwarmClassifier(**QUICK_PARAMETERS).evaluate(x, y, groups).result.held_out
        for groups in (subjects, None, "none")
    )
    assert (explicit.subjects, inferred.subjects, ungrouped.subjects) == (30, 30, None)
    assert explicit.accuracy < 0.8 < ungrouped.accuracy


def test_evaluate_returns_a_report_and_preserves_global_settings(capsys):
    def get_global_settings():
        return threadpool_info(), dict(matplotlib.rcParams.find_all("axes|font|svg"))

    with threadpool_limits(2):
        initial_settings = get_global_settings()
        report = SwarmSelector(verbose=True, **QUICK_PARAMETERS).evaluate(*WINE)
        assert get_global_settings() == initial_settings
    assert report.result.held_out.accuracy > 0.85
    assert f"{report.result.held_out.accuracy:.1%}" in report.html
    assert "100%" in capsys.readouterr().err


def test_selector_works_in_grid_search_and_keeps_feature_names():
    pipeline = make_pipeline(SwarmSelector(**QUICK_PARAMETERS), LinearDiscriminantAnalysis())
    search = GridSearchCV(pipeline, {"swarmselector__max_features": [1, 4]}, cv=2).fit(*WINE)
    assert search.best_params_ == {"swarmselector__max_features": 4}
    assert 1 < len(set(search.best_estimator_[0].get_feature_names_out()) & set(WINE[0])) <= 4


def test_selector_wrapping_an_estimator_scores_each_subset_once():
    scored_subsets = []

    def score_subset(model, x, y):
        scored_subsets.append(tuple(x.columns))
        return float("proline" in x and "hue" in x)

    selector = SwarmSelector(estimator=DummyClassifier(), scoring=score_subset, cv=2, optimizer="bpso", random_state=0)
    selector.set_params(features=["ash", "hue", "magnesium", "proline"]).fit(*WINE)
    assert selector.get_feature_names_out().tolist() == ["hue", "proline"]
    assert len(scored_subsets) == 2 * len(set(scored_subsets)) <= 2 * 15


def test_pickled_selector_refers_only_to_the_classes_of_version_0_2():
    selector = SwarmSelector(estimator=DummyClassifier(), cv=2, **QUICK_PARAMETERS).fit(*WINE)
    operations = pickletools.genops(pickle.dumps(selector, protocol=2))
    class_paths = {path for opcode, path, _ in operations if opcode.name == "GLOBAL" and path.startswith("swarmfit")}
    assert class_paths == {
        "swarmfit.estimators.selector SwarmSelector",
        "swarmfit.learning.families.neighbours.settings NeighbourSelection",
        "swarmfit.learning.results FrontPoint",
        "swarmfit.learning.settings Evaluation",
        "swarmfit.optimizers.budget Budget",
        "swarmfit.optimizers.history History",
        "swarmfit.optimizers.loop SearchOutcome",
        "swarmfit.optimizers.pso PsoParameters",
    }


def test_question_about_the_table_is_a_warning():
    x = WINE[0].assign(hue=WINE[0]["hue"].mask(WINE[0].index % 20 == 0, -999))
    with pytest.warns(UserWarning, match="'hue' has -999 in 9 rows"):
        assert SwarmClassifier(**QUICK_PARAMETERS).fit(x, WINE[1]).score(x, WINE[1]) > 0.9


def test_errors_name_the_invalid_parameter_or_missing_column():
    with pytest.raises(ValueError, match="no use for 'hidden'"):
        SwarmSelector(hidden=[3]).fit(*WINE)
    with pytest.raises(ValueError, match="lacks the columns 'hue'"):
        SwarmClassifier(kind="training", **QUICK_PARAMETERS).fit(*WINE).predict(
            pd.DataFrame(WINE[0]).drop(columns="hue")
        )


def test_fit_is_interruptible_and_imports_no_server_modules():
    code = """if True:
        import signal, sys, numpy as np, swarmfit
        x, y = np.random.default_rng(0).random((40, 3)), np.arange(40) % 2
        swarmfit.SwarmClassifier(budget={"evaluations": 64}).fit(x, y)
        signal.signal(signal.SIGALRM, signal.default_int_handler)
        signal.setitimer(signal.ITIMER_REAL, 0.2)
        try:
            swarmfit.SwarmClassifier(budget={"seconds": 600}).fit(x, y)
        except KeyboardInterrupt:
            print(*sys.modules)
    """
    imported_modules = set(subprocess.check_output([sys.executable, "-c", code], text=True).split())
    assert "swarmfit.estimators" in imported_modules
    assert not imported_modules & {"swarmfit.server", "fastapi", "sqlalchemy"}


@pytest.mark.filterwarnings("ignore:Rows with no usable value")
def test_regressor_withholds_extreme_rows_on_request_and_intervals_contain_predictions():
    x = WINE[0].drop(columns="alcohol")
    y = WINE[0]["alcohol"]
    regressor = SwarmRegressor(withhold=True, **QUICK_PARAMETERS).fit(x, y)
    new_rows = x.head(2).assign(hue=[1, 1000])
    with pytest.warns(UserWarning, match="predictions are withheld"):
        assert np.isnan(regressor.predict(new_rows)).tolist() == [False, True]

    regressor.set_params(withhold=False)
    assert regressor.flags(new_rows) == [{"row": 1, "type": "out_of_range", "column": "hue"}]
    predictions = regressor.predict(new_rows)
    lower_bounds, upper_bounds = regressor.predict_interval(new_rows).T
    assert (lower_bounds < predictions).all()
    assert (predictions < upper_bounds).all()


def test_extreme_and_blank_rows_are_scored_by_default():
    classifier = SwarmClassifier(**QUICK_PARAMETERS).fit(*WINE)
    x = WINE[0].copy()
    x.loc[0, "alcohol"] = 1423
    x.loc[1] = np.nan
    with pytest.warns(UserWarning, match="an extreme one: 2"):
        assert classifier.score(x, WINE[1]) > 0.95


@pytest.mark.parametrize("names", [range(13), range(400, 413)])
def test_numeric_column_names_are_not_matched_by_position(names):
    x = WINE[0].set_axis(names, axis=1)
    reversed_x = x.iloc[:, ::-1]
    classifier = SwarmClassifier(**QUICK_PARAMETERS).fit(x, WINE[1])
    assert (classifier.predict_proba(reversed_x) == classifier.predict_proba(x.to_numpy())).all()

    selector = SwarmSelector(estimator=DummyClassifier(), cv=2, **QUICK_PARAMETERS).fit(x, WINE[1])
    assert (selector.transform(x) == x.to_numpy()[:, selector.support_]).all()
    with pytest.raises(ValueError, match="same order"):
        selector.transform(reversed_x)


def test_class_weights_and_boolean_labels_apply_to_evaluation_and_loaded_model(tmp_path):
    rng = np.random.default_rng(0)
    y = np.arange(300) % 10 == 0
    x = rng.normal(size=(300, 2)) + y[:, None]
    classifier = SwarmClassifier(class_weight={True: 20}, positive_class=True, **QUICK_PARAMETERS)
    assert classifier.evaluate(x, y).result.held_out.sensitivity > 0.7
    expected = classifier.predict_proba(x)[:, 1] > 1 / 21
    assert (classifier.predict(x) == expected).all()

    classifier.save(tmp_path / "model")
    loaded = SwarmClassifier.load(tmp_path / "model")
    assert loaded.classes_.dtype == bool
    assert (loaded.predict(x) == expected).all()
    assert (loaded.fit(x, y).predict(x) == expected).all()


@pytest.mark.parametrize(
    ("parameters", "message"),
    [
        ({"class_weight": {7: 2}}, "key of class_weight is '7'"),
        ({"class_weight": {0: 0, 1: 0}}, "0 for every class"),
        ({"class_weight": {1: 2}, "threshold": 0.2}, "both set the decision rule"),
    ],
)
def test_invalid_class_weights_are_rejected(parameters, message):
    with pytest.raises(ValueError, match=message):
        SwarmClassifier(**parameters).fit(WINE[0], WINE[1] % 2)


def test_reader_warnings_are_emitted():
    x = WINE[0].assign(grade=np.resize(["1", "2", "high", "low", "high"], 178))
    with pytest.warns(UserWarning, match="both numbers and words"):
        SwarmClassifier(**QUICK_PARAMETERS).fit(x, WINE[1])


def test_selector_infers_regression_for_an_integer_quantity():
    selector = SwarmSelector(**QUICK_PARAMETERS)
    assert selector.fit(*load_diabetes(return_X_y=True)).fitted_.model.target.task == "regression"
    assert selector.fit(WINE[0], [*WINE[1][:-1], 7]).fitted_.model.target.classes == (0, 1, 2, 7)


@pytest.mark.parametrize("scoring", ["neg_mean_squared_error", "neg_mean_absolute_error", None])
def test_selected_features_do_not_depend_on_the_target_unit(scoring):
    x, y = load_diabetes(return_X_y=True)
    selector = SwarmSelector(estimator=Ridge(0.01), scoring=scoring, cv=2, **QUICK_PARAMETERS)
    supports = [selector.fit(x, y * factor).get_support().tolist() for factor in (1, 2**-14)]
    assert supports[0] == supports[1]


@pytest.mark.parametrize(
    ("splitter", "groups"),
    [(TimeSeriesSplit(2), None), (LeaveOneGroupOut(), np.arange(178) % 3)],
    ids=["time", "group"],
)
@pytest.mark.parametrize("search_rows", ["all", 60])
def test_selector_scores_on_the_folds_of_a_splitter(splitter, groups, search_rows):
    scored_folds = []

    def record_fold(model, x, y):
        scored_folds.append(set(x.index))
        return 0

    selector = SwarmSelector(estimator=DummyClassifier(), scoring=record_fold, cv=splitter, search_rows=search_rows)
    selector.set_params(features=["hue"], **QUICK_PARAMETERS).fit(*WINE, groups)
    for scored_rows, (_, test_rows) in zip(scored_folds, splitter.split(*WINE, groups), strict=True):
        assert scored_rows == set(test_rows) if search_rows == "all" else set() < scored_rows < set(test_rows)
