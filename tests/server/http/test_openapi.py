import subprocess
import sys

from openapi import generate
from tests.servers import CliProcess, ServerProcess, get_success_json

CHECKS = "not_a_server_error,status_code_conformance,content_type_conformance,response_schema_conformance"


def test_the_committed_document_is_current():
    assert generate.DOCUMENT.read_text() == generate.render_document(), "run: python openapi/generate.py"


def test_generated_requests_get_only_documented_responses(make_database_url, iris, tmp_path):
    url = make_database_url()
    with ServerProcess(database_url=url, workers=0) as server:
        dataset_id = server.api.upload_dataset(iris)
        # The worker runs only this job, because generated jobs could run for days.
        with CliProcess("worker", database_url=url, workers=1):
            job = server.api.run_job(dataset_id=dataset_id, kind="feature_selection", preset="paper", seed=0)
        upload_operation_ids = [
            operation["operationId"]
            for methods in get_success_json(server.api.get("/openapi.json"))["paths"].values()
            for operation in methods.values()
            if "multipart/form-data" in operation.get("requestBody", {}).get("content", {})
        ]
        (tmp_path / "schemathesis.toml").write_text(f"""
            # Existing ids let requests get past the 404 check.
            dictionaries.ids.values = {[dataset_id, job["id"], job["model_id"]]}
            dictionaries.datasets.values = ["{dataset_id}"]
            dictionaries.models.values = ["{job["model_id"]}"]
            [parameters]
            "path.id" = {{ dictionary = "ids", probability = 0.8 }}
            "body.dataset_id" = {{ dictionary = "datasets", probability = 0.9 }}
            "body.model_id" = {{ dictionary = "models", probability = 0.9 }}

            [[operations]]  # Schemathesis itself crashes on mutating a file field.
            include-operation-id = {upload_operation_ids}
            generation.mode = "positive"

            [[operations]]  # The event stream of a queued job never closes without a worker.
            include-path-regex = "/events$"
            parameters = {{ id = "{job["id"]}" }}

            [[operations]]  # A 503 is correct here, because no worker is running.
            include-path = "/ready"
            checks.not_a_server_error.expected-statuses = ["200", "503"]
        """)
        options = f"--checks {CHECKS} --phases fuzzing --max-examples 10 --seed 1 --exclude-method DELETE"
        command = [sys.executable, "-m", "schemathesis.cli", "run", f"{server.api.base_url}/openapi.json"]
        process = subprocess.run(command + options.split(), cwd=tmp_path, capture_output=True, text=True, timeout=300)
    assert process.returncode == 0, process.stdout + process.stderr
