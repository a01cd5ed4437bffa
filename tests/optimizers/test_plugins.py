"""Tests of the example plug-in in docs/optimizers.md, installed as a third-party distribution."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from tests.servers import ServerProcess, get_success_json

PROJECT_ROOT = Path(__file__).parents[2]


@pytest.fixture
def installed_plugin(tmp_path, monkeypatch):
    """The example's module and distribution metadata, in a directory that is prepended to `PYTHONPATH`."""
    documentation = (PROJECT_ROOT / "docs/optimizers.md").read_text()
    source_code = re.search(r"```text\n([^`]*class Climber[^`]*)```", documentation)[1]
    (tmp_path / "climber.py").write_text(source_code)
    metadata_directory = tmp_path / "climber-1.dist-info"
    metadata_directory.mkdir()
    (metadata_directory / "METADATA").write_text("Name: climber\nVersion: 1\n")
    (metadata_directory / "entry_points.txt").write_text("[swarmfit.optimizers]\nclimber = climber:Climber\n")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path), prepend=os.pathsep)


def test_plugin_passes_contract_tests(installed_plugin):
    command = [sys.executable, "-m", "pytest", "--noconftest", "-p", "climber", "tests/optimizers/test_contract.py"]
    process = subprocess.run([*command, "-qk", "climber"], cwd=PROJECT_ROOT, capture_output=True, text=True)
    assert process.returncode == 0, process.stdout  # pytest exits with 5 if no test was selected


def test_plugin_jobs_and_studies_run_and_still_load_after_uninstall(installed_plugin, monkeypatch, tmp_path, iris):
    common_fields = {"kind": "feature_scaling", "budget": {"evaluations": 100}}
    database_url = f"sqlite:///{tmp_path}/swarmfit.db"
    with ServerProcess(database_url=database_url, workers=1) as server:
        api = server.api
        dataset_id = api.upload_dataset(iris)
        assert get_success_json(api.get("/optimizers"))["items"][-1]["title"] == "Hill climber"
        job = api.run_job(dataset_id=dataset_id, optimizer={"name": "climber", "step": 0.2}, **common_fields)
        study_request = {"dataset_ids": [dataset_id], "optimizers": ["climber", "pso"], "repeats": 1, **common_fields}
        study = get_success_json(api.post("/studies", json=study_request, headers={"Prefer": "wait=60"}))
        assert [row["runs"] for row in study["result"]["summary"]] == [1, 1]

    _, _, path_without_plugin = os.environ["PYTHONPATH"].partition(os.pathsep)
    monkeypatch.setenv("PYTHONPATH", path_without_plugin)
    with ServerProcess(database_url=database_url, workers=0) as server:
        api = server.api
        assert get_success_json(api.get(f"/jobs/{job['id']}")) == job
        assert get_success_json(api.get(f"/studies/{study['id']}")) == study
        get_success_json(api.post("/predict", json={"model_id": job["model_id"], "rows": [[1, 2, 3, 1]]}))
        assert api.post("/studies", json=study_request).status_code == 422
