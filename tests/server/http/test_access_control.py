import re

import pytest

from swarmfit.server.http.access_control import UPLOAD_PATHS
from tests.servers import create_in_process_client

FULL_KEY = "full-key"
PREDICT_KEY = "predict-key"


def build_auth_headers(key):
    return {"Authorization": f"Bearer {key}"}


@pytest.fixture(scope="module")
def api_without_keys(tmp_path_factory):
    with create_in_process_client(
        data_dir=tmp_path_factory.mktemp("without_keys"), max_body_bytes=1000, limits={"upload_bytes": 1000}
    ) as client:
        yield client


@pytest.fixture(scope="module")
def api_with_keys(tmp_path_factory):
    with create_in_process_client(
        data_dir=tmp_path_factory.mktemp("with_keys"), api_keys=f"other, {FULL_KEY}", predict_keys=PREDICT_KEY
    ) as client:
        yield client


def list_operations(client):
    """Return the method and path of every API operation, with "x" for each path parameter."""
    paths = client.get("/openapi.json").json()["paths"]
    return [(method, re.sub(r"\{\w+\}", "x", path)) for path, methods in paths.items() for method in methods]


@pytest.mark.parametrize(
    "headers",
    [
        {},
        build_auth_headers("wrong"),
        build_auth_headers(""),
        {"Authorization": FULL_KEY},
        {"Authorization": b"Bearer \xe9"},
    ],
)
def test_only_health_checks_are_served_without_a_valid_key(api_with_keys, headers):
    responses = {
        (method, path): api_with_keys.request(method, path, headers=headers)
        for method, path in list_operations(api_with_keys)
    }
    assert [path for (_, path), response in responses.items() if response.status_code != 401] == ["/health", "/ready"]
    assert responses["get", "/jobs"].headers["www-authenticate"] == "Bearer"


def test_predict_key_is_limited_to_prediction_routes(api_with_keys):
    allowed_paths = {
        path
        for method, path in list_operations(api_with_keys)
        if api_with_keys.request(method, path, headers=build_auth_headers(PREDICT_KEY)).status_code != 403
    }
    inference_paths = {path for _, path in list_operations(api_with_keys) if path.startswith("/v2")}
    model_paths = {f"/models/x/{route}" for route in ("predict", "invocations", "ping", "version")}
    assert allowed_paths == {"/health", "/ready", "/predict", *model_paths, *inference_paths}
    assert all(
        method == "get" or path.endswith("/infer")
        for method, path in list_operations(api_with_keys)
        if path in inference_paths
    )


def test_authentication_error_under_v2_uses_the_open_inference_format(api_with_keys):
    assert "Bearer KEY" in api_with_keys.post("/v2/models/x/infer").json()["error"]
    assert "error" not in api_with_keys.post("/predict").json()


def test_full_key_is_accepted_with_any_host_and_origin(api_with_keys):
    headers = build_auth_headers(FULL_KEY) | {"Host": "lab.example", "Origin": "https://notebook.example"}
    assert api_with_keys.get("/jobs", headers=headers).status_code == 200
    assert api_with_keys.post("/jobs/x/cancel", headers=headers).status_code == 404


@pytest.mark.parametrize(
    ("host", "expected_status"),
    [
        ("localhost", 200),
        ("LOCALHOST:8000", 200),
        ("[::1]:8000", 200),
        ("lab.example", 400),
        ("127.0.0.1.example", 400),
        ("[", 400),
        ("", 400),
    ],
)
def test_without_keys_the_host_must_be_loopback(api_without_keys, host, expected_status):
    assert api_without_keys.get("/jobs", headers={"Host": host}).status_code == expected_status


@pytest.mark.parametrize(
    ("origin", "expected_status"),
    [("http://127.0.0.1:8000", 404), ("http://127.0.0.1:9000", 403), ("https://lab.example", 403), ("null", 403)],
)
def test_without_keys_cross_origin_writes_are_rejected(api_without_keys, origin, expected_status):
    assert api_without_keys.delete("/jobs/x", headers={"Origin": origin}).status_code == expected_status


def test_every_route_limits_its_body(api_without_keys):
    for method, path in list_operations(api_without_keys):
        body_bytes = 1_001_001 if UPLOAD_PATHS.fullmatch(path) else 1001
        response = api_without_keys.request(method, path, content=b" " * body_bytes)
        media_type = "application/json" if path.startswith("/v2") else "application/problem+json"
        assert (response.status_code, response.headers["content-type"]) == (413, media_type), path


@pytest.mark.parametrize("media_type", ["application/json", "multipart/form-data"])
def test_only_prediction_and_upload_routes_accept_large_bodies(api_with_keys, media_type):
    headers = build_auth_headers(FULL_KEY) | {"Content-Type": media_type, "Content-Length": "10000000"}
    post_paths = [
        path for method, path in list_operations(api_with_keys) if method == "post" and not path.endswith("/infer")
    ]
    accepting_paths = {path for path in post_paths if api_with_keys.post(path, headers=headers).status_code != 413}
    model_paths = {f"/models/x/{route}" for route in ("predict", "evaluate", "evaluate/x.x", "invocations")}
    assert accepting_paths == {"/datasets", "/models/import", "/predict", *model_paths}


def test_body_limit_fits_every_column_name_of_the_widest_table(api_with_keys):
    body = {"dataset_id": "x", "kind": "training", "features": [f"{index:060}" for index in range(100_000)]}
    assert "no dataset" in api_with_keys.post("/jobs", json=body, headers=build_auth_headers(FULL_KEY)).json()["detail"]


@pytest.mark.parametrize("route", ["ping", "version"])
def test_predict_key_is_accepted_on_mlflow_status_routes(api_with_keys, route):
    assert api_with_keys.get(f"/models/x/{route}", headers=build_auth_headers(PREDICT_KEY)).status_code not in (
        401,
        403,
    )


@pytest.mark.parametrize("path", ["/jobs", "/predict"])
def test_body_without_content_length_is_limited(api_without_keys, path):
    response = api_without_keys.post(path, content=iter([b" " * 600] * 2), headers={"Content-Type": "application/json"})
    assert response.status_code == 413
    assert "SWARMFIT_MAX_BODY_BYTES" in response.json()["detail"]


def test_upload_has_a_separate_size_limit(api_without_keys):
    response = api_without_keys.post("/datasets", files={"file": ("table.csv", b"0" * 2_000_000)})
    assert response.status_code == 413
    assert "SWARMFIT_LIMITS__UPLOAD_BYTES" in response.json()["detail"]
