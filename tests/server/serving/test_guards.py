"""Guards over HTTP: flags in every protocol, leakage and shift checks on cohorts, and alias compatibility checks."""

import io

import numpy as np
import pandas as pd
import pytest

from tests.servers import get_success_json

FEATURE_NAMES = ["mass", "=integrity", "noise"]


def generate_table(seed, row_count=150):
    values = np.random.default_rng(seed).normal([50, 8, 0], [10, 1, 1], (row_count, 3))
    table = pd.DataFrame(values, columns=FEATURE_NAMES)
    table["class"] = np.where(table["=integrity"] + table["mass"] / 20 > 10.5, "pass", "fail")
    return table


TRAINING_TABLE = generate_table(seed=0)
COHORT = generate_table(seed=1)


@pytest.fixture(scope="module")
def train_model(api, run_quick_job):
    """A function that trains a model on a table and returns its id."""
    return lambda table, **fields: run_quick_job(dataset_id=api.upload_dataset(table), **fields)["model_id"]


@pytest.fixture(scope="module")
def model_id(train_model):
    return train_model(TRAINING_TABLE, features=["mass", "=integrity"])


def post_cohort(api, model_id, table):
    return api.post(f"/models/{model_id}/evaluate", files={"file": table.to_csv(index=False)})


@pytest.mark.parametrize("withhold", [True, False])
def test_value_in_the_wrong_unit_is_flagged_in_every_protocol(api, model_id, withhold):
    rows = [[50, 8, 0], [50, 8000, 0]]
    options = {"withhold": withhold, "explain": True}
    files = {"file": pd.DataFrame(rows, columns=FEATURE_NAMES).to_csv(index=False)}
    tensor = {"name": "rows", "shape": [2, 3], "datatype": "FP64", "data": rows}
    json_responses = [
        api.post("/predict", json={"model_id": model_id, "rows": rows, **options}),
        api.post(f"/models/{model_id}/invocations", json={"inputs": rows, "params": options}),
        api.post(f"/models/{model_id}/predict", files=files, data=options),
    ]
    csv_response = api.post(f"/models/{model_id}/predict", files=files, data=options, headers={"Accept": "text/csv"})
    tensor_response = api.post(f"/v2/models/{model_id}/infer", json={"inputs": [tensor], "parameters": options})

    for response in (*json_responses, csv_response, tensor_response):
        assert response.headers["X-Model-Id"] == model_id
    for body in map(get_success_json, json_responses):
        assert body["flags"] == [{"row": 1, "type": "out_of_range", "column": "=integrity"}]
        assert (body["predictions"][1] is None) == withhold
        assert (body["explanations"][1] is None) == withhold
    csv_table = pd.read_csv(io.StringIO(csv_response.text), keep_default_na=False)
    tensors = {output["name"]: output["data"] for output in get_success_json(tensor_response)["outputs"]}
    assert csv_table["flags"].tolist() == tensors["flags"] == ["", "out_of_range: =integrity"]
    assert (csv_table["prediction"][1] == "") == withhold
    assert (tensors["label"][1] == "") == withhold
    assert not any(text.startswith("=") for text in csv_table["explanations"])


def test_large_flag_list_is_complete(api, model_id):
    rows = [[50, 8, 0]] + [[None, 8, 0]] * 15_000
    body = get_success_json(api.post("/predict", json={"model_id": model_id, "rows": rows}))
    assert [flag["row"] for flag in body["flags"]] == list(range(1, 15_001))


@pytest.mark.parametrize("dropped_columns", [[], ["noise"]])
def test_training_rows_in_a_cohort_are_counted_and_not_scored(api, model_id, dropped_columns):
    cohort = COHORT.drop(columns=dropped_columns)
    training_table = TRAINING_TABLE.drop(columns=dropped_columns)
    clean_scores = get_success_json(post_cohort(api, model_id, cohort))
    mixed_scores = get_success_json(post_cohort(api, model_id, pd.concat([cohort, training_table[:40]])))
    assert clean_scores["training_rows"] == 0
    assert clean_scores["warnings"] == []
    assert mixed_scores["training_rows"] == 40
    assert mixed_scores["confusion"] == clean_scores["confusion"]
    assert "trained on every row" in post_cohort(api, model_id, training_table).json()["detail"]


def test_shifted_column_is_named_in_the_warning_or_error(api, model_id):
    (warning,) = get_success_json(post_cohort(api, model_id, COHORT.eval("mass = mass + 9")))["warnings"]
    assert "shifted from the training rows: 'mass'." in warning
    assert "'mass'" in post_cohort(api, model_id, COHORT.eval("mass = mass * 1000")).json()["detail"]


def test_cohort_roc_figure_shows_the_auc(api, model_id):
    figure = api.post(f"/models/{model_id}/evaluate/roc.svg", files={"file": COHORT.to_csv(index=False)})
    scores = get_success_json(post_cohort(api, model_id, COHORT))
    assert f"AUC {scores['roc_auc']:.3f}" in figure.text


@pytest.mark.parametrize(
    ("table", "features", "message"),
    [
        (COHORT[["=integrity", "mass", "noise", "class"]], ["mass"], "reads an array as"),
        (COHORT, ["mass", "noise"], "also needs 'noise'"),
        (COHORT.replace("fail", "redo"), ["mass"], "answers 'pass', 'redo'"),
        (COHORT.eval("mass = mass * 1000"), ["mass"], "another unit"),
    ],
)
def test_moving_an_alias_to_an_incompatible_model_requires_force(api, model_id, train_model, table, features, message):
    new_model_id = train_model(table, features=features)
    path = f"/aliases/to-{new_model_id}"
    get_success_json(api.put(path, json={"model_id": model_id}))
    response = api.put(path, json={"model_id": new_model_id})
    assert response.status_code == 409
    assert message in response.json()["detail"]

    get_success_json(api.put(path, json={"model_id": new_model_id, "force": True}))
    history = get_success_json(api.get(path))["history"]
    assert [entry["model_id"] for entry in history] == [model_id, new_model_id]


def test_if_match_prevents_lost_updates_and_metrics_are_labelled_by_alias(api, model_id, train_model):
    path = "/aliases/guarded"
    compatible_model_id = train_model(generate_table(seed=2), features=["mass"])
    assert api.put(path, json={"model_id": model_id}, headers={"If-Match": "*"}).status_code == 412
    headers = {"If-Match": api.put(path, json={"model_id": model_id}).headers["ETag"]}
    assert api.put(path, json={"model_id": compatible_model_id}, headers=headers).status_code == 200
    assert api.put(path, json={"model_id": compatible_model_id}, headers=headers).status_code == 412

    get_success_json(api.post("/predict", json={"model_id": "guarded", "rows": [[50, 8, 0], [120, 8, 0], [5e4, 8, 0]]}))
    metrics = api.get("/metrics").text
    assert 'swarmfit_predictions_total{alias="guarded"} 3.0' in metrics
    for flag_type, row_count in {"out_of_range": 2, "withheld": 1, "missing": 0}.items():
        assert f'swarmfit_prediction_flags_total{{alias="guarded",type="{flag_type}"}} {row_count}.0' in metrics
