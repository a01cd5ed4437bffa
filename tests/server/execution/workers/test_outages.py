"""Tests of outages in which PostgreSQL is reachable but unusable, and of missing or failing workers."""

import signal
import sys
from subprocess import PIPE, Popen

import psycopg
import pytest

from swarmfit.server.execution.workers.supervisor import Supervisor
from swarmfit.server.settings import ServiceSettings
from swarmfit.server.storage.database import Database
from tests.servers import ServerProcess, create_in_process_client, get_success_json, wait_until

pytestmark = pytest.mark.xdist_group("postgresql")

SUSPENDED_WORKER_SCRIPT = """
import os, signal, sys
from swarmfit.server import hook_registration
from swarmfit.server.execution import batch
from swarmfit.server.settings import ServiceSettings
from swarmfit.server.storage.database import Database

database_url, job_id = sys.argv[1:]
database = Database(ServiceSettings(database_url=database_url).sqlalchemy_url)
lock_unfinished_task = batch.lock_unfinished_task

def lock_task_and_suspend(*arguments):
    task = lock_unfinished_task(*arguments)
    batch.lock_unfinished_task = lock_unfinished_task  # Suspend only once.
    print(flush=True)  # Tell the test that the lock is held.
    os.kill(os.getpid(), signal.SIGSTOP)
    return task

batch.lock_unfinished_task = lock_task_and_suspend
batch.BatchRunner(database, job_id, range(1), lambda: 0).run()
"""


@pytest.fixture(scope="module")
def service(postgres):
    url = postgres.create_database()
    with ServerProcess(database_url=url, workers=1) as server:
        wait_until(lambda: server.api.get("/ready").is_success)
        yield server.api, url


def set_read_only(url, value):
    """Set the database's read-only mode to `value`. Turning it on also terminates every session, as a failover does."""
    server_url, _, database_name = url.rpartition("/")
    with psycopg.connect(f"{server_url}/postgres", autocommit=True) as connection:
        connection.execute(f"ALTER DATABASE {database_name} SET default_transaction_read_only = {value}")
        if value == "on":
            connection.execute(
                "SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE datname = %s", [database_name]
            )


def test_jobs_and_workers_survive_a_read_only_database(service, iris):
    api, url = service
    request = {
        "dataset_id": api.upload_dataset(iris),
        "kind": "training",
        "preset": "paper",
        "budget": {"iterations": 1000},
    }
    original_pid = get_success_json(api.get("/workers"))["items"][0]["pid"]
    job = api.submit_job(**request)
    set_read_only(url, "on")
    response = api.post("/jobs", json=request)
    assert response.status_code == 503
    assert "retry-after" in response.headers
    wait_until(lambda: api.get("/ready").status_code == 503)
    set_read_only(url, "off")
    assert api.wait_for_job(job)["status"] == "succeeded"
    wait_until(lambda: api.post("/jobs", json=request).is_success and api.get("/ready").is_success)
    assert [worker["pid"] for worker in get_success_json(api.get("/workers"))["items"]] == [original_pid]


def test_worker_suspended_inside_a_transaction_neither_blocks_nor_fails_the_job(service, iris):
    api, url = service
    job = api.submit_job(dataset_id=api.upload_dataset(iris), kind="training", preset="paper", budget={"seconds": 3600})
    command = [sys.executable, "-c", SUSPENDED_WORKER_SCRIPT, url, job["id"]]
    with Popen(command, stdout=PIPE, stderr=PIPE) as suspended_worker:
        suspended_worker.stdout.readline()
        get_success_json(api.post(f"/jobs/{job['id']}/cancel"))  # This needs the suspended worker's lock.
        assert api.wait_for_job(job)["status"] == "cancelled"
        suspended_worker.send_signal(signal.SIGCONT)
        _, stderr = suspended_worker.communicate()
    assert b"Waiting for the database" in stderr
    assert b"Traceback" not in stderr
    assert suspended_worker.returncode == 0


def test_service_is_healthy_but_not_ready_without_a_worker(tmp_path):
    with create_in_process_client(data_dir=tmp_path) as api:
        assert [api.get(path).status_code for path in ("/health", "/ready")] == [200, 503]


def test_supervisor_retries_after_any_exception(tmp_path, monkeypatch):
    start_count = 0

    def fail_to_start(*_):
        nonlocal start_count
        start_count += 1
        raise RuntimeError("Simulated failure to start.")

    def fail_to_unregister(*_, **__):
        raise RuntimeError("Simulated failure to unregister.")

    monkeypatch.setattr(Supervisor, "_run_process", fail_to_start)
    monkeypatch.setattr(Supervisor, "_unregister_worker", fail_to_unregister)
    database = Database(ServiceSettings(data_dir=tmp_path).sqlalchemy_url)
    with Supervisor(database, process_count=1):
        wait_until(lambda: start_count > 1)
