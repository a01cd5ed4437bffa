import json

from tests.servers import create_in_process_client, get_success_json, wait_until


def find_log_entries(server, **fields):
    """Return the server's log entries that contain all of `fields`."""
    complete_lines = server.log.split("\n")[:-1]
    entries = [json.loads(line) for line in complete_lines]
    return [entry for entry in entries if fields.items() <= entry.items()]


def test_logs_correlate_a_request_with_its_job_until_it_finishes(server, api, iris):
    body = {"dataset_id": api.upload_dataset(iris), "kind": "feature_selection", "preset": "paper"}
    response = api.post("/jobs", json=body, headers={"X-Request-Id": "from-the-proxy"})
    job = api.wait_for_job(get_success_json(response))
    assert response.headers["X-Request-Id"] == "from-the-proxy"
    assert find_log_entries(server, request_id="from-the-proxy", task_id=job["id"], message="Accepted a job.")
    wait_until(lambda: find_log_entries(server, request_id="from-the-proxy", method="POST", path="/jobs", status=202))
    wait_until(lambda: find_log_entries(server, task_id=job["id"], status="succeeded"))


def test_logs_escape_client_input_and_omit_keys(server, api):
    headers = {"Authorization": "Bearer hunter2", "X-Request-Id": 'not "an" id'}
    response = api.get("/jobs/a%0A%1B%22b?key=hunter2", headers=headers)
    request_id = response.headers["X-Request-Id"]
    [entry] = wait_until(lambda: find_log_entries(server, request_id=request_id))
    assert request_id.isalnum()
    assert entry["path"] == '/jobs/a\n\x1b"b'
    assert "hunter2" not in server.log
    assert "\x1b" not in server.log


def test_internal_error_response_has_the_request_id(tmp_path):
    with create_in_process_client(data_dir=tmp_path) as api:
        api.app.add_api_route("/error", lambda: 1 / 0)
        non_raising_client = type(api)(api.app, base_url=str(api.base_url), raise_server_exceptions=False)
        response = non_raising_client.get("/error", headers={"X-Request-Id": "client-id"})
    assert (response.status_code, response.headers["X-Request-Id"]) == (500, "client-id")
