"""Regression (a numeric target) through every interface of the service."""

import io

import numpy as np
import onnxruntime
import pandas as pd
import pytest

from tests.servers import get_success_json


def make_dose_table(seed, row_count=80):
    rng = np.random.default_rng(seed)
    table = pd.DataFrame(
        {
            "id": [f"S{seed}-{index}" for index in range(row_count)],
            "a": rng.normal(size=row_count),
            "b": rng.normal(size=row_count),
        }
    )
    return table.assign(dose=np.exp(table["a"] / 2) + rng.uniform(0, 0.1, row_count))


@pytest.fixture(scope="module")
def job(api):
    return api.run_job(dataset_id=api.upload_dataset(make_dose_table(seed=0), target="dose"), seed=0)


def test_default_job_trains_and_evaluates_a_regression_blend(api, job):
    held_out = job["result"]["held_out"]
    assert (job["kind"], job["held_out_accuracy"], job["held_out_rmse"]) == ("auto", None, held_out["rmse"])
    assert held_out["r2"] > 0.9
    rows = pd.DataFrame(get_success_json(api.get(f"/jobs/{job['id']}/held-out-predictions"))["items"])
    np.testing.assert_allclose(rows["label"], make_dose_table(seed=0)["dose"])
    assert (rows["label"] - rows["prediction"]).abs().mean() == pytest.approx(held_out["mae"])
    assert "Held-out RMSE" in api.get(f"/jobs/{job['id']}/report").text
    assert "Measured" in api.get(f"/jobs/{job['id']}/figures/predicted.svg").text
    assert api.get(f"/jobs/{job['id']}/figures/confusion.svg").status_code == 409


def test_every_protocol_returns_the_same_predictions(api, job):
    model_id = job["model_id"]
    new_table = make_dose_table(seed=1)
    inputs = new_table[["a", "b"]].to_numpy()
    rows = inputs.tolist()
    upload = {"file": new_table.to_csv(index=False)}
    tensor = {"name": "rows", "shape": inputs.shape, "datatype": "FP64", "data": rows}
    archive = api.get(f"/models/{model_id}/export").content
    imported_model_id = get_success_json(api.post("/models/import", files={"file": archive}))["id"]
    onnx_session = onnxruntime.InferenceSession(api.get(f"/models/{model_id}/onnx?input_type=float64").content)

    native_result = get_success_json(api.post("/predict", json={"model_id": imported_model_id, "rows": rows}))
    mlflow_result = get_success_json(api.post(f"/models/{model_id}/invocations", json={"inputs": rows}))
    inference_result = get_success_json(api.post(f"/v2/models/{model_id}/infer", json={"inputs": [tensor]}))
    csv_text = api.post(f"/models/{model_id}/predict", files=upload, headers={"Accept": "text/csv"}).text
    expected = native_result["predictions"]
    other_predictions = [
        mlflow_result["predictions"],
        inference_result["outputs"][0]["data"],
        pd.read_csv(io.StringIO(csv_text))["prediction"],
        onnx_session.run(["prediction"], {"inputs": inputs})[0],
    ]
    np.testing.assert_allclose(other_predictions, [expected] * len(other_predictions), atol=1e-4)

    scores = get_success_json(api.post(f"/models/{model_id}/evaluate", files=upload))
    assert scores["mae"] == pytest.approx((expected - new_table["dose"]).abs().mean())


@pytest.mark.parametrize("kind", ["training", "feature_selection"])
def test_study_ranks_by_r2_and_a_job_reproduces_its_run(api, job, iris, kind):
    settings = {"kind": kind, "preset": "paper", "budget": {"evaluations": 100}, "evaluation": {"folds": 2}}
    request = {"dataset_ids": [job["dataset_id"]], "optimizers": ["gwo", "de"], "repeats": 2, **settings}
    study = get_success_json(api.post("/studies", json=request, headers={"Prefer": "wait=60"}))
    assert [ranking["measure"] for ranking in study["result"]["rankings"]] == ["fitness", "held_out_r2"]
    run = get_success_json(api.get(f"/studies/{study['id']}/runs"))["items"][0]
    repeated_job = api.run_job(dataset_id=job["dataset_id"], **study["entries"][0]["settings"])
    held_out = repeated_job["result"]["held_out"]
    assert (run["held_out_rmse"], run["held_out_r2"]) == pytest.approx((held_out["rmse"], held_out["r2"]))
    assert "Held-out R²" in api.get(f"/studies/{study['id']}/report").text
    mixed_targets_response = api.post(
        "/studies", json=request | {"dataset_ids": [job["dataset_id"], api.upload_dataset(iris)]}
    )
    assert "separate study for each task" in mixed_targets_response.json()["detail"]
