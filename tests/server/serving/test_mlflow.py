import json

import numpy as np
import pytest

from swarmfit import __version__
from tests.servers import get_success_json

BODY_BUILDERS = {
    "split": lambda frame: {"dataframe_split": frame[frame.columns[::-1]].to_dict("split")},
    "split without names": lambda frame: {"dataframe_split": {"data": frame.values.tolist()}},
    "split with numbered columns": lambda frame: {"dataframe_split": frame.set_axis(range(3), axis=1).to_dict("split")},
    "records": lambda frame: {"dataframe_records": frame.to_dict("records"), "params": {"unknown": 1}},
    "instances as arrays": lambda frame: {"instances": frame.values.tolist()},
    "instances as objects": lambda frame: {"instances": frame.to_dict("records")},
    "inputs as rows": lambda frame: {"inputs": frame.values.tolist()},
    "inputs as columns": lambda frame: {"inputs": frame[["site", "marker"]].to_dict("list")},
    "instances as named tensors": lambda frame: {"instances": [{"x": row} for row in frame.values.tolist()]},
    "with unknown keys": lambda frame: {"dataframe_records": frame.to_dict("records"), "client_request_id": 7},
}
CLIENT_INPUT_BUILDERS = {
    "a frame": lambda frame: frame[frame.columns[::-1]],
    "an array": lambda frame: frame.to_numpy(),
    "a named tensor of rows": lambda frame: {"x": frame.to_numpy()},
    "a tensor for each column": lambda frame: {"site": frame[["site"]].to_numpy(), "marker": frame.marker.to_numpy()},
}


@pytest.fixture(scope="module")
def rows(clinical_table):
    rows = clinical_table[["noise", "marker", "site"]].round(3)
    rows.loc[1, ["marker", "site"]] = np.nan
    return rows


@pytest.fixture(scope="module")
def expected(api, clinical_model_id, rows):
    """The body that `/predict` returns for `rows`. This fixture also creates the alias `invoked`."""
    get_success_json(api.put("/aliases/invoked", json={"model_id": clinical_model_id}))
    json_rows = json.loads(rows.to_json(orient="values"))
    return get_success_json(api.post("/predict", json={"model_id": "invoked", "rows": json_rows}))


@pytest.fixture
def client(api, monkeypatch):
    monkeypatch.setenv("MLFLOW_DISABLE_TELEMETRY", "true")  # read on import
    monkeypatch.setenv("no_proxy", "*")
    from mlflow.pyfunc.scoring_server.client import ScoringServerClient

    client = ScoringServerClient("127.0.0.1", api.base_url.port)
    client.url_prefix += "/models/invoked"
    return client


@pytest.mark.parametrize("input_format", CLIENT_INPUT_BUILDERS)
def test_mlflow_client_matches_predict_route(client, rows, expected, input_format):
    response = client.invoke(CLIENT_INPUT_BUILDERS[input_format](rows), params={"unknown": 1})
    assert response == expected
    assert response.get_predictions("ndarray").tolist() == expected["predictions"]


@pytest.mark.usefixtures("expected")
def test_mlflow_client_ping_and_version_require_an_existing_model(client):
    client.ping()
    assert client.get_version() == __version__
    client.url_prefix += "-unknown"
    for send_request in (client.ping, client.get_version):
        with pytest.raises(Exception, match="error code 404"):
            send_request()


@pytest.mark.parametrize("input_format", BODY_BUILDERS)
def test_every_json_format_matches_predict_route(api, rows, expected, input_format):
    body = json.dumps(BODY_BUILDERS[input_format](rows))  # contains NaN, as MLflow users' requests do
    assert get_success_json(api.post("/models/invoked/invocations", content=body)) == expected


def test_csv_body_matches_predict_route(api, rows, expected):
    response = api.post("/models/invoked/invocations", content=rows.to_csv(), headers={"Content-Type": "text/csv"})
    assert get_success_json(response).items() >= expected.items()


def test_object_of_scalars_is_one_row(api, rows, expected):
    response = api.post("/models/invoked/invocations", json={"inputs": rows.iloc[0].to_dict()})
    assert get_success_json(response)["predictions"] == expected["predictions"][:1]


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ({}, "exactly one of"),
        ({"inputs": [], "instances": []}, "exactly one of"),
        ([[1, 2, "north"]], "Its fields are dataframe_split"),
        ({"inputs": "text"}, "array of rows"),
        ({"dataframe_split": {"data": 3}}, "array of rows"),
        ({"inputs": {"marker": [1, 2], "site": ["north"]}}, "differ in length"),
        ({"inputs": {"marker": [[1], [2, 3]], "site": ["north", "south"]}}, "must be a number, text or null"),
        ({"inputs": {"marker": [[1], [2]]}}, "lacks 'site'"),
        ({"instances": [{"x": [1, 2, "north"]}, {"y": [1, 2, "north"]}]}, "same tensors"),
        ({"inputs": [[1, 2, "north"]], "columns": ["marker", "noise", "site"]}, "belongs inside"),
        ({"dataframe_split": {"columns": ["marker"], "data": [[1]]}}, "lacks 'site'"),
    ],
)
def test_invalid_body_returns_422_with_the_cause(api, clinical_model_id, body, message):
    response = api.post(f"/models/{clinical_model_id}/invocations", json=body)
    assert response.status_code == 422
    assert message in response.json()["detail"]
