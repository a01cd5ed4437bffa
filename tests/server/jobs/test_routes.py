import json
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.servers import create_in_process_client, get_success_json, wait_until

LONG_BUDGET = {"budget": {"seconds": 3600}}
WAIT_HEADERS = {"Prefer": "wait=100"}


def list_worker_task_ids(api):
    return [worker["task_id"] for worker in get_success_json(api.get("/workers"))["items"]]


def wait_for_first_fitness(api, job):
    wait_until(lambda: api.get_job(job)["progress"]["best_fitness"])


@pytest.mark.parametrize("kind", ["training", "feature_selection", "feature_scaling"])
def test_job_produces_a_model_and_its_settings_reproduce_the_result(api, fast_job_request, iris, kind):
    job = api.run_job(dataset_id=fast_job_request["dataset_id"], kind=kind, preset="paper", evaluation={"folds": 3})
    assert job["progress"] == {"fraction": 1, "best_fitness": job["result"]["search"]["fitness"]}
    assert job["held_out_accuracy"] == job["result"]["held_out"]["accuracy"]
    assert len(job["result"]["held_out"]["folds"]) == 3

    rows = iris.head(2).to_dict("records")
    response = api.post("/predict", json={"model_id": job["model_id"], "rows": rows})
    assert get_success_json(response)["predictions"] == ["setosa"] * 2

    repeated_job = api.run_job(dataset_id=job["dataset_id"], **job["settings"])
    assert api.get_reproducible_result(repeated_job) == api.get_reproducible_result(job)


def test_submission_blocks_only_with_a_valid_wait_preference(api, fast_job_request):
    immediate_response = api.post("/jobs", json=fast_job_request, headers={"Prefer": "wait=soon"})
    assert immediate_response.status_code == 202
    job = get_success_json(api.get(immediate_response.headers["location"]))
    assert job["id"] == immediate_response.json()["id"]

    blocking_response = api.post("/jobs", json=fast_job_request, headers={"Prefer": "respond-async, wait=100"})
    assert blocking_response.status_code == 200
    assert blocking_response.json()["status"] == "succeeded"


def test_running_job_reports_progress_and_keeps_its_best_model_when_cancelled(api, fast_job_request, iris):
    dataset_id = api.upload_dataset(iris)
    request = fast_job_request | LONG_BUDGET | {"dataset_id": dataset_id}
    response = api.post("/jobs", json=request, headers={"Prefer": "wait=0.1"})
    assert response.status_code == 202
    job = response.json()
    job_path = response.headers["location"]
    dataset_path = f"/datasets/{dataset_id}"

    wait_for_first_fitness(api, job)
    history = get_success_json(api.get(f"{job_path}/history"))
    assert history["iterations"]
    assert history["evaluations"] == [150 * iteration for iteration in history["iterations"]]
    assert job["id"] in list_worker_task_ids(api)
    assert api.delete(job_path).status_code == 409
    assert api.delete(dataset_path).status_code == 409

    job = get_success_json(api.post(f"{job_path}/cancel", headers=WAIT_HEADERS))
    assert job["status"] == "cancelled"
    assert job["result"]["search"]["stopped_by"] == "cancelled"
    assert job["result"]["search"]["fitness"] <= history["best_fitness"][-1]
    assert job["progress"]["fraction"] < 1

    archive = api.get(f"/models/{job['model_id']}/export").content
    imported_model = get_success_json(api.post("/models/import", files={"file": archive}))
    for model_id in (job["model_id"], imported_model["id"]):
        model = get_success_json(api.get(f"/models/{model_id}"))
        assert model["cut_short"] is True
        assert model["warnings"] == job["result"]["warnings"]
        assert b"cut short" in api.get(f"/models/{model_id}/onnx").content

    assert api.delete(dataset_path).status_code == 204
    assert api.delete(job_path).status_code == 204
    assert api.get(job_path).status_code == 404
    assert api.get(f"/models/{job['model_id']}").status_code == 200


def test_folds_run_concurrently_and_all_stop_on_cancellation(api, fast_job_request):
    job = api.submit_job(**fast_job_request | LONG_BUDGET, evaluation={"folds": 3})
    wait_until(lambda: list_worker_task_ids(api) == [job["id"]] * 2)
    wait_for_first_fitness(api, job)
    get_success_json(api.post(f"/jobs/{job['id']}/cancel"))
    job = api.wait_for_job(job)
    assert job["status"] == "cancelled"
    assert job["result"]["held_out"] is None
    assert job["model_id"]


def test_long_polls_hold_no_threads_and_the_event_stream_ends_with_the_final_status(api, fast_job_request):
    client_count = 60  # exceeds the server's thread count
    job = api.submit_job(**fast_job_request | LONG_BUDGET)
    job_path = f"/jobs/{job['id']}"
    events = []
    with ThreadPoolExecutor(client_count) as executor:
        long_polls = [executor.submit(api.get, job_path, headers=WAIT_HEADERS) for _ in range(client_count)]
        with api.stream("GET", f"{job_path}/events") as stream:
            for line in stream.iter_lines():
                if line.startswith("data:"):
                    events.append(json.loads(line.removeprefix("data:")))
                    if len(events) == 4:
                        get_success_json(api.post(f"{job_path}/cancel"))
    assert events[2]["status"] == "running"
    assert events[-1]["status"] == "cancelled"
    assert {future.result().json()["status"] for future in long_polls} == {"cancelled"}
    assert api.get("/jobs/unknown/events").status_code == 404


def test_another_api_process_can_cancel_a_job_and_wait_for_it(server, api, fast_job_request):
    job = api.submit_job(**fast_job_request | LONG_BUDGET)
    wait_for_first_fitness(api, job)
    with create_in_process_client(database_url=server.environment["SWARMFIT_DATABASE_URL"]) as second_api:
        cancelled_job = get_success_json(second_api.post(f"/jobs/{job['id']}/cancel", headers=WAIT_HEADERS))
    assert cancelled_job["status"] == "cancelled"
    assert api.get_job(job) == cancelled_job


def test_cancelling_a_finished_job_has_no_effect(api, fast_job_request):
    job = api.run_job(**fast_job_request)
    assert get_success_json(api.post(f"/jobs/{job['id']}/cancel")) == job


def test_deleting_a_model_keeps_its_job_and_clears_model_id(api, fast_job_request):
    job = api.run_job(**fast_job_request)
    assert api.delete(f"/models/{job['model_id']}").status_code == 204
    assert api.get_job(job) == job | {"model_id": None}


def test_concurrent_requests_with_one_idempotency_key_create_one_job(api, fast_job_request):
    def post_job(optimizer):
        request = fast_job_request | {"optimizer": optimizer}
        return api.post("/jobs", json=request, headers={"Idempotency-Key": "once"})

    with ThreadPoolExecutor(8) as executor:
        responses = list(executor.map(post_job, ["de"] * 8))
    job_ids = {get_success_json(response)["id"] for response in responses}
    assert len(job_ids) == 1

    conflicting_response = post_job("ga")
    assert conflicting_response.status_code == 422
    assert "Idempotency-Key" in conflicting_response.json()["detail"]


def test_job_list_is_paginated_newest_first_and_filtered(api, fast_job_request, iris):
    dataset_id = api.upload_dataset(iris)
    name = "a \0 b'; -- 🐺"
    request = fast_job_request | {"dataset_id": dataset_id, "name": name}
    kinds = ["training", "feature_scaling", "training"]
    job_ids = [api.run_job(**request | {"kind": kind})["id"] for kind in kinds]

    def fetch_page(**params):
        page = get_success_json(api.get("/jobs", params={"dataset_id": dataset_id, **params}))
        assert all(job["name"] == name and "result" not in job for job in page["items"])
        return [job["id"] for job in page["items"]], page["next"]

    first_page_ids, cursor = fetch_page(limit=2)
    assert first_page_ids == [job_ids[2], job_ids[1]]
    assert fetch_page(limit=2, cursor=cursor) == ([job_ids[0]], None)
    assert fetch_page(kind="training", status="succeeded", limit=2) == ([job_ids[2], job_ids[0]], None)
    assert fetch_page(status="failed") == ([], None)


@pytest.mark.parametrize(
    ("overrides", "expected_status", "expected_message"),
    [
        ({"dataset_id": "\0"}, 404, "no dataset"),
        ({"optimiser": "gwo"}, 422, "optimiser: there is no such field"),
        ({"k": 3}, 422, "'k'"),
        ({"budget": {"iterations": 0}}, 422, "budget.iterations"),
        ({"hidden": [10**6, 10**6]}, 422, "memory"),
    ],
)
def test_invalid_request_is_rejected_with_the_cause(
    api, fast_job_request, overrides, expected_status, expected_message
):
    response = api.post("/jobs", json=fast_job_request | overrides)
    assert response.status_code == expected_status
    assert expected_message in response.json()["detail"]


def test_optimizer_list_includes_the_built_in_optimizers(api):
    names = {optimizer["name"] for optimizer in get_success_json(api.get("/optimizers"))["items"]}
    assert names >= {"gwo", "firefly", "pso", "epso", "ga", "de"}


def test_job_responses_vary_by_prefer(api, run_quick_job):
    assert api.get(f"/jobs/{run_quick_job()['id']}").headers["vary"] == "Prefer"
