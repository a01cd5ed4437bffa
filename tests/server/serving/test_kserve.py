"""Requests as `InferenceRESTClient` of kserve 0.21.0 sends them. It cannot be installed beside our pinned versions."""

import json
import struct

import pytest

from tests.servers import get_success_json

JSON_REQUEST = (
    b'{"id":"7","model_name":"kserve","inputs":[{"name":"marker","shape":[2],"datatype":"FP64","data":[0.0,10.0]},'
    b'{"name":"site","shape":[2],"datatype":"BYTES","data":["north","south"]}],'
    b'"outputs":[{"name":"label","parameters":{"binary_data":false}}]}'
)
BINARY_REQUEST_JSON = (
    b'{"id":"7","model_name":"kserve","inputs":['
    b'{"name":"marker","shape":[2],"datatype":"FP64","parameters":{"binary_data_size":16}},'
    b'{"name":"site","shape":[2],"datatype":"BYTES","parameters":{"binary_data_size":18}}],'
    b'"outputs":[{"name":"label","parameters":{"binary_data":true}}]}'
)
BINARY_TENSORS = struct.pack("<2d", 0, 10) + b"\x05\0\0\0north\x05\0\0\0south"
LABEL_METADATA = {"name": "label", "datatype": "INT64", "shape": [2]}


@pytest.fixture(scope="module")
def expected_labels(api, clinical_model_id):
    get_success_json(api.put("/aliases/kserve", json={"model_id": clinical_model_id}))
    rows = [{"marker": 0, "site": "north"}, {"marker": 10, "site": "south"}]
    return get_success_json(api.post("/predict", json={"model_id": "kserve", "rows": rows}))["predictions"]


def test_health_responses_have_the_fields_that_kserve_reads(api):
    assert get_success_json(api.get("/v2/health/live"))["live"] is True
    assert get_success_json(api.get("/v2/health/ready"))["ready"] is True


def test_json_tensors_match_predict_route(api, expected_labels):
    response = api.post("/v2/models/kserve/infer", content=JSON_REQUEST, headers={"content-type": "application/json"})
    body = get_success_json(response)
    assert (body["id"], body["model_name"]) == ("7", "kserve")
    assert body["outputs"] == [LABEL_METADATA | {"data": expected_labels}]


def test_binary_tensors_match_predict_route(api, expected_labels):
    headers = {
        "content-type": "application/octet-stream",
        "inference-header-content-length": str(len(BINARY_REQUEST_JSON)),
    }
    response = api.post("/v2/models/kserve/infer", content=BINARY_REQUEST_JSON + BINARY_TENSORS, headers=headers)
    json_length = int(response.headers["inference-header-content-length"])
    body = json.loads(response.content[:json_length])
    assert body["outputs"] == [LABEL_METADATA | {"parameters": {"binary_data_size": 16}}]
    assert response.content[json_length:] == struct.pack("<2q", *expected_labels)
