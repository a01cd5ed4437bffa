"""Consumers of the OpenAPI document: a generated client, the request examples and Swagger UI."""

import importlib
import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
from playwright.sync_api import expect, sync_playwright

from openapi import generate
from swarmfit.server.http.openapi import EXAMPLE_BODIES, EXAMPLE_ID
from tests import external_programs
from tests.servers import ServerProcess, get_success_json

IRIS_PATH = Path(__file__).parents[3] / "examples/iris.csv"
GENERATOR_DIRECTORY = Path(sys.prefix, "generator")  # `make test` installs openapi-python-client here.
OPERATIONS = {
    operation["operationId"]: (method, path, operation)
    for path, methods in json.loads(generate.DOCUMENT.read_text())["paths"].items()
    for method, operation in methods.items()
}


@pytest.fixture(scope="module")
def import_generated(tmp_path_factory):
    """A function that imports a module of a generated client. Any generator warning is an error."""
    output_directory = tmp_path_factory.mktemp("generated")
    config = output_directory / "config.yaml"
    config.write_text(generate.DOCUMENT.with_name("generator.yaml").read_text() + "post_hooks: []\n")
    command = [sys.executable, "-m", "openapi_python_client", "generate", "--fail-on-warning", "--meta", "none"]
    command += ["--path", generate.DOCUMENT, "--config", config, "--output-path", output_directory / "lab"]
    subprocess.run(command, env=os.environ | {"PYTHONPATH": str(GENERATOR_DIRECTORY)}, check=True)
    assert {path.stem for path in output_directory.glob("lab/api/*/[!_]*.py")} == set(OPERATIONS)
    with pytest.MonkeyPatch.context() as patch:
        # The generator's directory comes last, so that it supplies only the client's missing dependencies.
        patch.setattr(sys, "path", [str(output_directory), *sys.path, str(GENERATOR_DIRECTORY)])
        yield lambda name: importlib.import_module(f"lab.{name}")


@pytest.mark.parametrize("kind", ["training", "feature_selection", "feature_scaling"])
def test_generated_client_uploads_trains_and_predicts(import_generated, api, kind):
    models = import_generated("models")
    with import_generated("client").Client(str(api.base_url), raise_on_unexpected_status=True) as client:

        def call_operation(operation, *arguments, **options):
            return import_generated(f"api.{operation}").sync(*arguments, client=client, **options)

        with IRIS_PATH.open("rb") as content:
            file = import_generated("types").File(content, "iris.csv")
            dataset = call_operation("datasets.upload_dataset", body=models.Upload(file, target="class", header=True))
        request = models.JobRequest.from_dict({"dataset_id": dataset.id, "kind": kind, "optimizer": "gwo", "seed": 0})
        job = call_operation("jobs.create_job", body=request, prefer="wait=300")
        assert job.result.held_out.accuracy > 0.85
        assert job.to_dict()["settings"] == get_success_json(api.get(f"/jobs/{job.id}"))["settings"]
        assert call_operation("models.get_model", job.model_id).classes == ["setosa", "versicolor", "virginica"]
        request = models.PredictPredictionRequest(job.model_id, [[5.1, 3.5, 1.4, 0.2]])
        assert call_operation("predictions.predict", body=request).predictions == ["setosa"]
        fields = {"dataset_ids": [dataset.id], "kind": kind, "optimizers": ["gwo", {"name": "pso", "label": "b"}]}
        request = models.StudyRequest.from_dict(fields | {"repeats": 2, "budget": {"evaluations": 100}})
        study = call_operation("studies.create_study", body=request, prefer="wait=300")
        assert [entry.optimizer for entry in study.result.summary] == ["gwo", "b"]
        assert "no job" in call_operation("jobs.get_job", "absent").detail


def test_the_examples_are_accepted(api):
    dataset_id = get_success_json(api.post("/datasets", files={"file": IRIS_PATH.read_bytes()}))["id"]
    model_id = api.run_job(dataset_id=dataset_id, kind="feature_selection", preset="paper")["model_id"]
    for name in EXAMPLE_BODIES:
        method, path, operation = OPERATIONS[name]
        example = operation["requestBody"]["content"]["application/json"]["example"]
        resource_id = dataset_id if path.startswith(("/datasets", "/jobs", "/studies")) else model_id
        body = json.loads(json.dumps(example).replace(EXAMPLE_ID, resource_id))
        url = path.format(id=resource_id, name="example")
        get_success_json(api.request(method, url, json=body, headers={"Prefer": "wait=100"}))


def test_swagger_ui_works_with_a_key_and_makes_no_external_requests(tmp_path):
    chromium = external_programs.require_chromium()
    with ServerProcess(data_dir=tmp_path, workers=0, api_keys="test-key") as server, sync_playwright() as playwright:
        base_url = f"{server.api.base_url}/"
        external_urls = []

        def abort_external_request(route):
            external_urls.append(route.request.url)
            route.abort()

        page = playwright.chromium.launch(executable_path=chromium).new_page()
        page.route(lambda url: not url.startswith(base_url), abort_external_request)
        page.goto(f"{base_url}docs")
        page.locator(".auth-wrapper .authorize").click()
        page.locator(".auth-container input").fill("test-key")
        page.locator(".modal-btn.authorize").click()
        page.locator(".btn-done").click()
        page.locator("#operations-jobs-list_jobs .opblock-summary-control").click()
        page.get_by_role("button", name="Try it out").click()
        page.get_by_role("button", name="Execute").click()
        expect(page.locator(".live-responses-table tbody .response-col_status")).to_have_text("200", timeout=60_000)
    assert external_urls == []
