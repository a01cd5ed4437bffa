import gzip
import json

import numpy as np
import pandas as pd
import pytest
import tritonclient.http as triton
from numpy.testing import assert_array_equal
from tritonclient.utils import InferenceServerException, np_to_triton_dtype

from tests.servers import get_success_json

ROW_TENSOR = {"name": "rows", "shape": [1, 4], "datatype": "FP64"}
ROW_DATA = {"data": [5, 3, 1, 0]}


@pytest.fixture
def client(api):
    with triton.InferenceServerClient(f"127.0.0.1:{api.base_url.port}") as client:
        yield client


def build_input(name, array, binary=True):
    array = np.asarray(array)
    tensor = triton.InferInput(name, list(array.shape), np_to_triton_dtype(array.dtype))
    return tensor.set_data_from_numpy(array, binary)


def predict_frame(api, model_id, frame):
    rows = frame.astype(object).where(frame.notna(), None).to_dict("records")
    return get_success_json(api.post("/predict", json={"model_id": model_id, "rows": rows}))


@pytest.mark.parametrize("binary", [True, False])
def test_withheld_row_gets_a_sentinel_label(client, model_id, clinical_model_id, binary):
    outputs = [triton.InferRequestedOutput(name, binary) for name in ("probabilities", "label")]
    response = client.infer(model_id, [build_input("rows", [[np.nan] * 4, [5.1, 3.5, 1.4, 0.2]])], outputs=outputs)
    assert response.as_numpy("label").astype(str).tolist() == ["", "setosa"]
    assert np.isnan(response.as_numpy("probabilities")).tolist() == [[True] * 3, [False] * 3]
    columns = [build_input("marker", [np.nan, 10]), build_input("site", np.array(["", "north"], object))]
    assert client.infer(clinical_model_id, columns, outputs=outputs).as_numpy("label").tolist() == [-(2**63), 40]


def test_health_and_metadata(client, model_id, clinical_model_id):
    assert [client.is_server_live(), client.is_server_ready()] == [True, True]
    assert client.get_server_metadata()["extensions"] == ["binary_tensor_data"]
    assert client.is_model_ready(model_id)
    assert client.is_model_ready(model_id, "1")
    assert not client.is_model_ready(model_id, "2")
    assert not client.is_model_ready("unknown")
    assert client.get_model_metadata(model_id, "1")["inputs"] == [{**ROW_TENSOR, "shape": [-1, 4]}]
    metadata = client.get_model_metadata(clinical_model_id)
    assert [tuple(tensor.values()) for tensor in metadata["inputs"] + metadata["outputs"]] == [
        ("marker", "FP64", [-1]),
        ("site", "BYTES", [-1]),
        ("label", "INT64", [-1]),
        ("probabilities", "FP64", [-1, 2]),
        ("flags", "BYTES", [-1]),
    ]


@pytest.mark.parametrize("binary", [True, False])
@pytest.mark.parametrize("dtype", ["float32", "float64", "int32"])
def test_tensor_of_rows_matches_predict_route(api, client, model_id, iris, dtype, binary):
    rows = iris.drop(columns="class").astype(dtype)
    if dtype != "int32":
        rows.iloc[3, 2] = np.nan
    expected = predict_frame(api, model_id, rows)
    outputs = [triton.InferRequestedOutput(name, binary) for name in ("probabilities", "label")]
    response = client.infer(model_id, [build_input("anything", rows, binary)], outputs=outputs)
    assert_array_equal(response.as_numpy("probabilities"), expected["probabilities"])
    assert response.as_numpy("label").astype(str).tolist() == expected["predictions"]
    assert ("data" in response.get_output("label")) != binary


@pytest.mark.parametrize(("binary", "repeat_count"), [(True, 1), (False, 1), (True, 100)])
def test_column_tensors_are_matched_by_name(api, client, clinical_model_id, clinical_table, binary, repeat_count):
    rows = pd.concat([clinical_table] * repeat_count, ignore_index=True)
    rows.loc[:3, "site"] = ["", "é" * 200, " north", "NA"]
    expected = predict_frame(api, clinical_model_id, rows)
    inputs = [
        build_input("site", rows[["site"]].to_numpy(object), binary),
        build_input("marker", rows["marker"], binary),
    ]
    response = client.infer(clinical_model_id, [build_input("class", rows["class"]), *inputs])
    assert_array_equal(response.as_numpy("probabilities"), expected["probabilities"])
    assert response.as_numpy("label").tolist() == expected["predictions"]


def test_float32_input_matches_numeric_categories_and_missing_value_markers(api, client, run_quick_job):
    table = pd.DataFrame({"dose": [0.1, 0.7] * 15, "age": [-99.9, *range(29)], "class": ["a", "b"] * 15})
    dataset_id = api.upload_dataset(table, categorical="dose", missing_values="-99.9")
    model_id = run_quick_job(dataset_id=dataset_id)["model_id"]
    response = client.infer(model_id, [build_input("rows", table[["dose", "age"]].astype("float32"))])
    assert_array_equal(response.as_numpy("probabilities"), predict_frame(api, model_id, table)["probabilities"])


@pytest.mark.parametrize("compression", ["gzip", "deflate"])
def test_infer_supports_alias_version_request_id_output_selection_and_compression(api, client, model_id, compression):
    get_success_json(api.put("/aliases/inferred", json={"model_id": model_id}))
    response = client.infer(
        "inferred",
        [build_input("rows", np.ones((2, 4)))],
        model_version="1",
        request_id="é7",
        outputs=[triton.InferRequestedOutput("probabilities")],
        request_compression_algorithm=compression,
        response_compression_algorithm=compression,
    ).get_response()
    assert (response["model_name"], response["id"], response["parameters"]) == (
        "inferred",
        "é7",
        {"model_id": model_id},
    )
    assert [(output["name"], output["shape"]) for output in response["outputs"]] == [("probabilities", [2, 3])]


def test_empty_input_gives_empty_output(client, model_id):
    assert client.infer(model_id, [build_input("rows", np.ones((0, 4)))]).as_numpy("probabilities").shape == (0, 3)


def test_json_data_may_be_nested(api, model_id):
    flat, nested = (
        get_success_json(api.post(f"/v2/models/{model_id}/infer", json={"inputs": [{**ROW_TENSOR, "data": data}]}))
        for data in ([5, None, 1, 0], [[5, None, 1, 0]])
    )
    assert flat == nested


def test_triton_client_parses_error_response(client):
    with pytest.raises(InferenceServerException, match=r"^\[404\] There is no model"):
        client.infer("unknown", [build_input("rows", np.ones((1, 4)))])


def build_column_tensor(name, *data):
    return {"name": name, "shape": [len(data)], "datatype": "FP64", "data": data}


def build_binary_tensor(size, **fields):
    return ROW_TENSOR | {"parameters": {"binary_data_size": size}} | fields


@pytest.mark.parametrize(
    ("inputs", "binary_data", "message"),
    [
        ([ROW_TENSOR], b"", "neither a `data` array"),
        ([ROW_TENSOR | {"data": [1, 2, 3]}], b"", "it has 3 elements"),
        ([ROW_TENSOR | {"data": [[1, 2], [3, 4]]}], b"", "nested `data` has shape [2, 2]"),
        ([ROW_TENSOR | {"data": [1, "tall", 3, 4]}], b"", "'tall'"),
        ([ROW_TENSOR | {"data": [1, {}, 3, 4]}], b"", "must be a number, text or null"),
        ([ROW_TENSOR | {"data": [1, 1e300, 3, 4], "datatype": "FP32"}], b"", "not a finite number"),
        ([ROW_TENSOR | ROW_DATA | {"shape": [2, 2]}], b"", "one tensor of shape [rows, 4]"),
        ([ROW_TENSOR | ROW_DATA | {"shape": [4]}], b"", "one tensor of shape [rows, 4]"),
        ([ROW_TENSOR | ROW_DATA | {"datatype": "BF16"}], b"", "inputs.0.datatype"),
        (
            [build_column_tensor("a", 1), build_column_tensor("b", 1, 2)],
            b"",
            "a tensor of shape [rows] for each column",
        ),
        ([build_column_tensor("a", 1), build_column_tensor("b", 1)], b"", "lacks"),
        ([build_binary_tensor(32)], bytes(24), "it has 3 elements"),
        ([build_binary_tensor(32)], bytes(33), "1 bytes that no tensor"),
        ([build_binary_tensor(5, datatype="BYTES")], b"\xff\xff\xff\xffa", "four-byte length"),
        ([build_binary_tensor(5, datatype="BYTES")], b"\x01\0\0\0\xe9", "utf-8"),
    ],
)
def test_invalid_tensor_returns_422_with_the_cause(api, model_id, inputs, binary_data, message):
    json_bytes = json.dumps({"inputs": inputs}).encode()
    headers = {"Inference-Header-Content-Length": str(len(json_bytes))}
    response = api.post(f"/v2/models/{model_id}/infer", content=json_bytes + binary_data, headers=headers)
    assert response.status_code == 422
    assert message in response.json()["error"]


@pytest.mark.parametrize(
    ("build_body", "headers", "status", "message"),
    [
        (lambda: gzip.compress(bytes(50_000_001), 1), {"Content-Encoding": "gzip"}, 413, "decompressed body exceeds"),
        (lambda: gzip.compress(b"{}")[:-3], {"Content-Encoding": "gzip"}, 422, "truncated"),
        (lambda: b"{}", {"Content-Encoding": "br"}, 422, "neither gzip nor deflate"),
        (lambda: b"{}", {"Inference-Header-Content-Length": "-1"}, 422, "length in bytes"),
        (
            lambda: json.dumps({"inputs": [ROW_TENSOR | ROW_DATA], "outputs": [{"name": "y"}]}),
            {},
            422,
            "'probabilities'",
        ),
    ],
)
def test_invalid_body_is_rejected_with_the_cause(api, model_id, build_body, headers, status, message):
    response = api.post(f"/v2/models/{model_id}/infer", content=build_body(), headers=headers)
    assert response.status_code == status
    assert message in response.json()["error"]


def test_large_response_is_streamed_with_the_same_predictions(api, model_id):
    def post_repeated_rows(repeat_count):
        tensor = ROW_TENSOR | {"shape": [2 * repeat_count, 4], "data": [5, 3, 1, 0, 7, 3, 6, 2] * repeat_count}
        return api.post(f"/v2/models/{model_id}/infer", json={"inputs": [tensor]})

    def get_output_data(response):
        return {output["name"]: output["data"] for output in get_success_json(response)["outputs"]}

    small_response = post_repeated_rows(1)
    large_response = post_repeated_rows(40_000)
    assert "content-length" not in large_response.headers
    small_outputs = get_output_data(small_response)
    large_outputs = get_output_data(large_response)
    assert large_outputs["label"] == small_outputs["label"] * 40_000
    np.testing.assert_allclose(large_outputs["probabilities"], small_outputs["probabilities"] * 40_000)
