import json
import re
from base64 import b64decode

import numpy as np
import pytest

from swarmfit import __version__
from tests.servers import ServerProcess, get_success_json
from tests.upgrade import freeze

VERSIONS = sorted(path.stem for path in freeze.FROZEN_DIRECTORY.glob("*[0-9].sql"))


def test_release_has_frozen_databases():
    assert ".dev" in __version__ or __version__ in VERSIONS


def drop_added_fields(actual, expected):
    """Return `actual` without the fields that `expected` lacks, which later versions added."""
    if isinstance(expected, dict):
        return {name: drop_added_fields(actual[name], value) for name, value in expected.items()}
    if isinstance(expected, list):
        return [drop_added_fields(*pair) for pair in zip(actual, expected, strict=True)]
    return actual


def assert_predictions_match(api, model_id, rows, expected):
    actual = get_success_json(api.post("/predict", json={"model_id": model_id, "rows": rows}))
    # The tolerance allows for floating-point differences between CPUs.
    np.testing.assert_allclose(actual["probabilities"], expected["probabilities"], atol=1e-5)
    assert actual["classes"] == expected["classes"]
    assert actual["predictions"] == expected["predictions"]


@pytest.mark.parametrize("version", VERSIONS)
def test_released_export_imports_and_reproduces_its_predictions(api, version):
    for export in json.loads((freeze.FROZEN_DIRECTORY / f"{version}.exports.json").read_text()):
        model = get_success_json(api.post("/models/import", files={"file": b64decode(export["file"])}))
        assert_predictions_match(api, model["id"], export["rows"], export["reply"])


@pytest.mark.parametrize("version", VERSIONS)
def test_released_database_reproduces_its_responses_and_finishes_its_pending_job(version, make_database_url):
    url = make_database_url()
    snapshot = json.loads(freeze.get_frozen_path(version, url, "json").read_text())
    freeze.restore_database(freeze.get_frozen_path(version, url, "sql").read_text("utf-8"), url)

    with ServerProcess(database_url=url, workers=1) as server:
        api = server.api
        for path, expected in snapshot["replies"].items():
            actual = get_success_json(api.get(path))
            assert drop_added_fields(actual, expected) == expected, path
        for model_id, expected in snapshot["predictions"].items():
            assert_predictions_match(api, model_id, snapshot["rows"], expected)

        jobs_by_path = {path: body for path, body in snapshot["replies"].items() if re.fullmatch(r"/jobs/\w+", path)}
        for path, job in jobs_by_path.items():
            held_out_predictions = get_success_json(api.get(f"{path}/held-out-predictions"))["items"]
            assert len(held_out_predictions) == job["result"]["held_out"]["rows"]
            assert api.get(f"{path}/report").is_success
            model = get_success_json(api.get(f"/models/{job['model_id']}"))
            assert model["warnings"] == job["result"]["warnings"]

        resumed_job = api.wait_for_job({"id": snapshot["pending_job"]})
        assert resumed_job["status"] == "succeeded", resumed_job["error"]
        get_success_json(api.post("/predict", json={"model_id": resumed_job["model_id"], "rows": snapshot["rows"]}))
