"""Latency of start-up, the first result, an estimator's first fit, reports, and lists of 100,000 jobs.

python -m benchmarks.service
"""

import subprocess
import sys
import tempfile
import time
from functools import partial

import sqlalchemy as sa

from benchmarks.helpers import generate_table, measure_min_seconds, measure_seconds, print_table_header, print_table_row
from swarmfit.server.execution.records import TaskRecord
from swarmfit.server.jobs.records import JobRecord
from swarmfit.server.settings import ServiceSettings
from swarmfit.server.storage.database import Database, generate_id
from tests.servers import ServerProcess, get_success_json, load_sklearn_table

STORED_JOB_COUNT = 100_000
DEFAULT_PAGE_SIZE = 50
STUDY_DATASET_COUNT = 50
REPORT_CASES = [(200, 12, 3), (80, 7000, 2), (3000, 16, 26)]
"""The counts of rows, columns and classes."""


def benchmark_startup():
    print_table_header("seconds from the command", "to /health", "to a default job's result")
    with tempfile.TemporaryDirectory() as cache_directory:
        for label in ("empty kernel cache", "populated kernel cache"):
            with tempfile.TemporaryDirectory() as data_directory:
                server = ServerProcess(data_dir=data_directory)
                server.environment["NUMBA_CACHE_DIR"] = cache_directory
                start_time = time.perf_counter()
                with server:
                    health_seconds = time.perf_counter() - start_time
                    dataset_id = server.api.upload_dataset(load_sklearn_table("wine"))
                    server.api.run_job(dataset_id=dataset_id)
                    result_seconds = time.perf_counter() - start_time
                    print_table_row(label, f"{health_seconds:.1f}", f"{result_seconds:.1f}")


def time_script(*lines):
    """Return the seconds that a new Python process takes to run `lines`."""
    run_script = partial(subprocess.run, [sys.executable, "-c", "\n".join(lines)], check=True)
    return measure_min_seconds(run_script, repeats=2)


def benchmark_first_fit():
    print_table_header("seconds in a new Python process", "to import", "and to fit on wine")
    for module_name, class_name in ("swarmfit", "SwarmClassifier"), ("sklearn.ensemble", "RandomForestClassifier"):
        imports = f"from {module_name} import {class_name}", "from sklearn.datasets import load_wine"
        import_seconds = time_script(*imports)
        fit_seconds = time_script(*imports, f"{class_name}().fit(*load_wine(return_X_y=True))")
        print_table_row(class_name, f"{import_seconds:.2f}", f"{fit_seconds:.2f}")


def copy_job(data_directory, job_id, copy_count):
    """Insert `copy_count` copies of a job directly into the database, and return their ids."""
    database = Database(ServiceSettings(data_dir=data_directory).sqlalchemy_url)
    with database.open_write_session() as session:
        copy_ids = [generate_id() for _ in range(copy_count)]
        id_parameter = sa.bindparam("copy_id", type_=sa.String)
        for table in (TaskRecord.__table__, JobRecord.__table__):
            columns = [id_parameter if column.name == "id" else column for column in table.c]
            source_row = sa.select(*columns).where(table.c.id == job_id)
            statement = sa.insert(table).from_select(table.c.keys(), source_row)
            session.connection().execute(statement, [{"copy_id": copy_id} for copy_id in copy_ids])
    return copy_ids


def benchmark_request(api, label, path):
    """Print the latencies of a first and a second GET of `path`."""

    def send_request():
        api.get(path).raise_for_status()

    first_seconds = measure_seconds(send_request)
    second_seconds = measure_seconds(send_request)
    print_table_row(label, f"{1000 * first_seconds:,.0f}", f"{1000 * second_seconds:,.0f}")


def benchmark_job_reports(api):
    for row_count, column_count, class_count in REPORT_CASES:
        dataset_id = api.upload_dataset(generate_table(row_count, column_count, class_count))
        job = api.run_job(dataset_id=dataset_id, kind="feature_selection")
        label = f"report, {column_count:,} features and {class_count} classes"
        benchmark_request(api, label, f"/jobs/{job['id']}/report")


def benchmark_study_report(api):
    body = {
        "kind": "feature_scaling",
        "optimizers": ["gwo", "pso", "de"],
        "repeats": 2,
        "budget": {"evaluations": 80},
        "dataset_ids": [api.upload_dataset(generate_table(40 + index, 5)) for index in range(STUDY_DATASET_COUNT)],
    }
    study = get_success_json(api.post("/studies", json=body, headers={"Prefer": "wait=100"}))
    benchmark_request(api, f"report, a study of {STUDY_DATASET_COUNT} datasets", f"/studies/{study['id']}/report")


def benchmark_job_lists(api, data_directory):
    dataset_id = api.upload_dataset(load_sklearn_table("iris"))
    job = api.run_job(dataset_id=dataset_id, kind="feature_selection")
    copy_ids = copy_job(data_directory, job["id"], STORED_JOB_COUNT)
    middle_id = copy_ids[STORED_JOB_COUNT // 2]
    middle_page = get_success_json(api.get("/jobs", params={"cursor": middle_id}))
    assert len(middle_page["items"]) == DEFAULT_PAGE_SIZE

    paths = {
        "first page": "/jobs",
        "middle page": f"/jobs?cursor={middle_id}",
        "by dataset": f"/jobs?dataset_id={dataset_id}",
        "by status, no match": "/jobs?status=failed",
        "by status and kind, no match": "/jobs?status=succeeded&kind=training",
        "/metrics": "/metrics",
    }
    for label, path in paths.items():
        benchmark_request(api, f"{STORED_JOB_COUNT:,} jobs, {label}", path)


def benchmark_requests():
    print_table_header("request", "first, ms", "second, ms")
    with tempfile.TemporaryDirectory() as data_directory, ServerProcess(data_dir=data_directory) as server:
        benchmark_job_reports(server.api)
        benchmark_study_report(server.api)
        benchmark_job_lists(server.api, data_directory)


if __name__ == "__main__":
    benchmark_startup()
    benchmark_first_fit()
    benchmark_requests()
