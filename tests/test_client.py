import json
import subprocess
import sys

import pandas as pd
import polars as pl
import pytest

from openapi import generate
from swarmfit import client as client_module
from swarmfit.client import Client, ServiceError
from tests.servers import ServerProcess, get_success_json

LONG_JOB_SETTINGS = {"budget": {"seconds": 600}, "evaluation": {"method": "none"}}


@pytest.fixture
def client(api):
    with Client(str(api.base_url)) as client:
        yield client


def test_import_loads_no_server_modules():
    code = "import sys, swarmfit.client; print(*sys.modules)"
    module_names = set(subprocess.check_output([sys.executable, "-c", code], text=True).split())
    assert {name for name in module_names if name.startswith("swarmfit")} == {
        "swarmfit",
        "swarmfit.client",
        "swarmfit.job_kinds",
    }
    assert not module_names & {"numba", "numpy", "fastapi", "sqlalchemy", "polars", "pandas"}


@pytest.mark.parametrize(
    "response_type", [client_module.Dataset, client_module.Job, client_module.Study, client_module.Predictions]
)
def test_required_typed_dict_keys_exist_in_the_openapi_schema(response_type):
    schemas = json.loads(generate.DOCUMENT.read_text())["components"]["schemas"]
    assert response_type.__required_keys__ <= set(schemas[response_type.__name__]["properties"])


def test_all_input_types_give_identical_features_and_predictions(client, iris, tmp_path, capsys):
    frame = iris.assign(site=pd.Categorical(["Zürich", "Oslo", None] * 50), flag=[True, False] * 75)
    frame = frame.convert_dtypes().rename_axis("sample_id")
    frame.iloc[3, 0] = pd.NA
    path = tmp_path / "flowers.csv"
    frame.to_csv(path)
    tables = [path, str(path), frame, pl.read_csv(path)]
    datasets = [client.upload(table, target="class", group=None) for table in tables]
    assert [dataset["name"] for dataset in datasets[:2]] == ["flowers.csv"] * 2
    assert all(dataset["features"] == datasets[0]["features"] for dataset in datasets)

    job = client.run(datasets[0]["id"], "training", budget={"evaluations": 200}, evaluation={"method": "none"})
    assert "succeeded 100%" in capsys.readouterr().err
    features = pd.read_csv(path).drop(columns=["sample_id", "class"])
    tables += [features.to_numpy(), features.to_dict("records"), frame[frame.columns[::-1]]]
    probabilities = [client.predict(job["model_id"], table)["probabilities"] for table in tables]
    assert len(probabilities[0]) == 150
    assert all(matrix == probabilities[0] for matrix in probabilities)


def test_study_runs_every_optimizer_and_repeat(client, iris):
    dataset_ids = [client.upload(iris)["id"]]
    study = client.study(dataset_ids, "feature_scaling", ["gwo", "pso"], repeats=2, budget={"evaluations": 100})
    assert [row["runs"] for row in study["result"]["summary"]] == [2, 2]


def test_keyboard_interrupt_cancels_the_job_and_wait_then_raises(client, api, iris, monkeypatch):
    def raise_interrupt(_path):
        raise KeyboardInterrupt

    dataset_id = client.upload(iris)["id"]
    with monkeypatch.context() as patch:
        patch.setattr(client, "wait", raise_interrupt)
        with pytest.raises(KeyboardInterrupt):
            client.run(dataset_id, "training", **LONG_JOB_SETTINGS)
    [job] = get_success_json(api.get("/jobs", params={"dataset_id": dataset_id}))["items"]
    with pytest.raises(ServiceError, match="finished with status cancelled"):
        client.wait(f"/jobs/{job['id']}")


def test_service_errors_state_their_cause(tmp_path, iris):
    with ServerProcess(data_dir=tmp_path, workers=0, api_keys="open-sesame") as server:
        address = server.api.base_url.netloc.decode()
        with pytest.raises(ServiceError, match="key is missing") as exception_info:
            Client(address).request("GET", "/jobs")
        assert exception_info.value.status == 401
        client = Client(address, "open-sesame\n")
        with pytest.raises(ServiceError, match="optimiser: there is no such field"):
            client.run(client.upload(iris)["id"], "training", optimiser="gwo")
    with pytest.raises(ServiceError, match=f"No response to /health from swarmfit at http://{address}"):
        client.request("GET", "/health")


def test_predict_returns_ids_and_evaluate_and_send_accept_uploads(client, clinical_table, clinical_model_id, tmp_path):
    predictions = client.predict(clinical_model_id, clinical_table.set_index("id"))
    assert predictions["ids"] == {"id": clinical_table["id"].tolist()}

    cohort = clinical_table.assign(marker=clinical_table["marker"] + 0.01)
    assert client.evaluate(clinical_model_id, cohort)["rows"] == len(clinical_table)

    export_path = tmp_path / "model"
    export_path.write_bytes(client.request("GET", f"/models/{clinical_model_id}/export"))
    assert client.send("/models/import", export_path)["kind"] == "training"
