import sqlalchemy as sa

from tests.servers import create_in_process_client, get_success_json

JSON_HEADERS = {"Content-Type": "application/json"}


def get_problem_detail(response, expected_status):
    """Assert that `response` is an RFC 9457 problem with `expected_status`, and return its `detail`."""
    assert (response.status_code, response.headers["content-type"]) == (expected_status, "application/problem+json")
    assert response.json()["status"] == expected_status
    return response.json()["detail"]


def test_malformed_requests_report_their_cause(api):
    assert "not valid JSON" in get_problem_detail(api.post("/jobs", content="{", headers=JSON_HEADERS), 422)
    assert "Content-Type: application/json" in get_problem_detail(api.post("/jobs", data={"kind": "training"}), 422)
    assert "dataset_id: Field required" in get_problem_detail(api.post("/jobs", json={"kind": "training"}), 422)
    assert "cursor" in get_problem_detail(api.get("/jobs", params={"cursor": "\0"}), 422)
    assert "no job" in get_problem_detail(api.get("/jobs/%00"), 404)
    assert get_problem_detail(api.get("/nowhere"), 404)


def test_405_lists_every_allowed_method(api):
    methods_by_path = {"/jobs": "GET, HEAD, POST", "/aliases/x": "DELETE, GET, HEAD, PUT", "/predict": "POST"}
    for path, expected_methods in methods_by_path.items():
        response = api.patch(path)
        assert expected_methods in get_problem_detail(response, 405)
        assert response.headers["allow"] == expected_methods


def test_unpaired_surrogates_and_nan_are_rejected_with_valid_json(api):
    for field in ['"name": "\\ud800"', '"\\ud800": 1', '"optimizer": "\\ud800"', '"weight_bound": NaN']:
        body = f'{{"dataset_id": "x", "kind": "training", {field}}}'
        assert get_problem_detail(api.post("/jobs", content=body, headers=JSON_HEADERS), 422)


def test_full_disk_returns_507_without_corrupting_the_database(tmp_path, iris):
    with create_in_process_client(data_dir=tmp_path) as api:
        engine = api.app.state.database.engine
        # SQLite raises a lower limit to the file's current size. Exceeding it fails in the same way as a full disk.
        max_page_count = 1

        @sa.event.listens_for(engine, "checkout")
        def limit_database_size(connection, *_):
            connection.execute(f"PRAGMA max_page_count = {max_page_count}")

        upload = {"file": ("table.csv", iris.sample(100_000, replace=True, random_state=0).to_csv(index=False))}
        assert "disk is full" in get_problem_detail(api.post("/datasets", files=upload), 507)
        assert get_success_json(api.get("/datasets"))["items"] == []

        max_page_count = 10**9
        assert get_success_json(api.post("/datasets", files=upload))["rows"] == 100_000
        with engine.connect() as connection:
            assert connection.exec_driver_sql("PRAGMA integrity_check").scalar() == "ok"
