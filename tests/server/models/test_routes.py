import numpy as np
import pytest
from scipy.special import expit

from swarmfit.server.models import store
from tests.servers import get_success_json, wait_until

ROWS = [[5.1, 3.5, 1.4, 0.2]]


def predict_row(api, reference):
    return api.post("/predict", json={"model_id": reference, "rows": ROWS})


def put_alias(api, name, model_id):
    return api.put(f"/aliases/{name}", json={"model_id": model_id})


def test_network_predictions_are_reproducible_from_its_description(api, run_quick_job, iris):
    model_id = run_quick_job(preset="paper")["model_id"]
    model = get_success_json(api.get(f"/models/{model_id}"))
    assert (model["layers"], model["output"]) == ([4, 9, 3], "normalised_sigmoid")

    inputs = np.column_stack([(iris[spec["column"]] - spec["center"]) / spec["scale"] for spec in model["inputs"]])
    hidden_weights, output_weights, hidden_thresholds, output_thresholds = np.split(model["weights"], [36, 63, 72])
    activations = expit(inputs @ hidden_weights.reshape(4, 9) - hidden_thresholds)
    outputs = expit(activations @ output_weights.reshape(9, 3) - output_thresholds)
    expected = outputs / outputs.sum(axis=1, keepdims=True)

    rows = iris[model["features"]].values.tolist()
    body = get_success_json(api.post("/predict", json={"model_id": model["id"], "rows": rows}))
    np.testing.assert_allclose(body["probabilities"], expected, atol=1e-6)


def test_model_outlives_its_job_and_dataset(api, run_quick_job, iris):
    job = run_quick_job(
        dataset_id=api.upload_dataset(iris), kind="feature_selection", name="a\0b", evaluation={"method": "holdout"}
    )
    assert api.delete(f"/jobs/{job['id']}").status_code == 204
    assert api.delete(f"/datasets/{job['dataset_id']}").status_code == 204
    model = get_success_json(api.get(f"/models/{job['model_id']}"))
    assert (model["name"], model["target"], model["features"]) == ("a\0b", "class", list(iris)[:4])
    assert (model["settings"], model["held_out"]) == (job["settings"], job["result"]["held_out"])
    assert model["held_out_accuracy"] == model["held_out"]["accuracy"]
    assert get_success_json(predict_row(api, model["id"]))["predictions"] == ["setosa"]


def test_model_list_is_filtered_paginated_and_omits_weights(api, run_quick_job, iris):
    dataset_id = api.upload_dataset(iris)
    model_ids = [
        run_quick_job(dataset_id=dataset_id, kind=kind)["model_id"] for kind in ("training", "feature_scaling")
    ]
    first_page = get_success_json(api.get("/models", params={"dataset_id": dataset_id, "limit": 1}))
    second_page = get_success_json(api.get("/models", params={"dataset_id": dataset_id, "cursor": first_page["next"]}))
    assert [item["id"] for item in first_page["items"] + second_page["items"]] == model_ids[::-1]
    assert "weights" not in first_page["items"][0]
    assert get_success_json(api.get("/models", params={"dataset_id": dataset_id, "kind": "training"})) == second_page


def test_deleted_model_returns_404_immediately(api, run_quick_job):
    job = run_quick_job()
    get_success_json(predict_row(api, job["model_id"]))
    assert api.delete(f"/models/{job['model_id']}").status_code == 204
    assert predict_row(api, job["model_id"]).status_code == 404
    assert get_success_json(api.get(f"/jobs/{job['id']}"))["model_id"] is None


def test_creating_moving_and_deleting_an_alias_take_effect_immediately(api, run_quick_job):
    old_id = run_quick_job()["model_id"]
    new_id = run_quick_job()["model_id"]
    for model_id in old_id, new_id:
        alias = get_success_json(put_alias(api, "iris.v-1", model_id))
        assert get_success_json(predict_row(api, "iris.v-1"))["model_id"] == alias["model_id"] == model_id
    assert get_success_json(api.get("/aliases/iris.v-1")) == alias
    assert get_success_json(api.get("/aliases", params={"model_id": new_id}))["items"] == [alias]
    assert get_success_json(api.get("/models/iris.v-1"))["aliases"] == ["iris.v-1"]

    for reference in new_id, "iris.v-1":
        response = api.delete(f"/models/{reference}")
        assert response.status_code == 409
        assert "iris.v-1" in response.json()["detail"]
    assert api.delete(f"/models/{old_id}").status_code == 204
    assert api.delete("/aliases/iris.v-1").status_code == 204
    assert predict_row(api, "iris.v-1").status_code == 404
    assert api.delete(f"/models/{new_id}").status_code == 204


def test_cache_refresh_detects_changes_by_another_process(api, run_quick_job, server_database):
    old_id = run_quick_job()["model_id"]
    new_id = run_quick_job()["model_id"]
    get_success_json(put_alias(api, "shared", old_id))
    assert get_success_json(predict_row(api, "shared")) == get_success_json(predict_row(api, old_id))
    with server_database.open_write_session() as session:
        store.set_alias(session, "shared", new_id)
        store.delete_model(session, old_id)
    wait_until(lambda: get_success_json(predict_row(api, "shared"))["model_id"] == new_id)
    wait_until(lambda: predict_row(api, old_id).status_code == 404)


@pytest.mark.parametrize("name", ["0123456789abcdef01234567", "two words", "nul%00", "x" * 101, "line%0A"])
def test_invalid_alias_name_is_rejected(api, clinical_model_id, name):
    assert put_alias(api, name, clinical_model_id).status_code == 422


@pytest.mark.parametrize("reference", ["0123456789abcdef01234567", "unknown", "nul\0"])
def test_unknown_reference_returns_404(api, reference):
    path = reference.replace("\0", "%00")
    responses = [predict_row(api, reference), put_alias(api, "dangling", reference)]
    for method in "GET", "DELETE":
        responses += [api.request(method, f"/{collection}/{path}") for collection in ("models", "aliases")]
    assert [response.status_code for response in responses] == [404] * 6


def test_model_in_a_newer_format_returns_409_but_can_be_listed_and_deleted(api, run_quick_job, server_database):
    model_id = run_quick_job()["model_id"]
    with server_database.open_write_session() as session:
        store.find_model(session, model_id).format_version = 99
    for response in predict_row(api, model_id), api.get(f"/models/{model_id}"):
        assert response.status_code == 409
        assert "Upgrade" in response.json()["detail"]
    assert model_id in [item["id"] for item in get_success_json(api.get("/models"))["items"]]
    assert api.delete(f"/models/{model_id}").status_code == 204
