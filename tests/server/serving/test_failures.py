"""Serving through a predict key, a database outage, a concurrent deletion and a client that disconnects."""

import numpy as np
import pytest
from sqlalchemy.exc import TimeoutError as PoolTimeoutError

from swarmfit import SwarmClassifier
from swarmfit.prediction.predictor import PredictionOptions
from swarmfit.server.models import store
from tests.servers import create_in_process_client, get_success_json

PREDICT_HEADERS = {"Authorization": "Bearer predict-key"}


@pytest.fixture(scope="module")
def classifier(clinical_table):
    estimator = SwarmClassifier(kind="training", budget={"iterations": 2}, random_state=0)
    return estimator.fit(clinical_table[["marker", "site"]], clinical_table["class"])


@pytest.fixture(scope="module")
def client(tmp_path_factory):
    keys = {"api_keys": "full-key", "predict_keys": "predict-key"}
    with create_in_process_client(data_dir=tmp_path_factory.mktemp("data"), **keys) as client:
        client.headers["Authorization"] = "Bearer full-key"
        yield client


@pytest.fixture
def imported_id(client, classifier, tmp_path):
    classifier.save(tmp_path / "model")
    return get_success_json(client.post("/models/import", files={"file": (tmp_path / "model").read_bytes()}))["id"]


def test_training_categories_are_hidden_from_a_predict_key(client, imported_id):
    files = {"file": "marker,site\n" + "1,elsewhere\n" * 20}
    full, redacted = (
        client.post(f"/models/{imported_id}/predict", headers=headers, files=files) for headers in ({}, PREDICT_HEADERS)
    )
    assert full.status_code == redacted.status_code == 422
    assert "'north'" in full.text
    assert "'site'" in redacted.text
    assert "north" not in redacted.text


def test_export_that_races_a_deletion_gets_404(client, imported_id, monkeypatch):
    assert client.get(f"/v2/models/{imported_id}").is_success  # caches the predictor
    find_model = store.find_model

    def find_and_delete_model(session, reference):
        record = find_model(session, reference)
        with client.app.state.database.open_write_session() as other_session:
            other_session.delete(find_model(other_session, reference))
        return record

    monkeypatch.setattr(store, "find_model", find_and_delete_model)
    assert client.get(f"/models/{imported_id}/onnx").status_code == 404


def test_v2_is_live_but_not_ready_during_a_database_outage(client, monkeypatch):
    def raise_outage():
        raise PoolTimeoutError

    assert client.get("/v2/health/ready").status_code == 200
    monkeypatch.setattr(client.app.state.database, "open_read_session", raise_outage)
    assert [client.get(f"/v2/health/{probe}").status_code for probe in ("live", "ready")] == [200, 503]


def test_explanations_stop_at_the_first_check_that_raises(classifier):
    remaining_checks = [None] * 5
    with pytest.raises(IndexError, match="pop from empty"):
        classifier.fitted_.predictor.predict(np.ones((50, 2)), PredictionOptions(explain=True), remaining_checks.pop)
