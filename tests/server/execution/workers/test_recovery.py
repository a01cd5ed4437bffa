"""Tests of recovery after real worker, API and database processes are killed."""

import os
import signal
import sqlite3
from contextlib import closing

import psutil
import pytest

from tests.servers import CliProcess, PostgresServer, ServerProcess, get_success_json, wait_until

HOUR_LONG_BUDGET = {"budget": {"seconds": 3600}}


def build_training_request(api, iris):
    """Return a request for a job of three fits, which together run long enough to be interrupted."""
    return {
        "dataset_id": api.upload_dataset(iris),
        "kind": "training",
        "preset": "paper",
        "seed": 0,
        "budget": {"iterations": 1000},
        "evaluation": {"folds": 2, "baselines": False},
    }


def list_workers(api):
    return get_success_json(api.get("/workers"))["items"]


def wait_for_worker_pid(api, job, excluded_pids=()):
    """Wait until a worker that is not in `excluded_pids` is computing `job`, and return its pid."""

    def find_worker_pid():
        for worker in list_workers(api):
            if worker["task_id"] == job["id"] and worker["pid"] not in excluded_pids:
                return worker["pid"]
        return None

    return wait_until(find_worker_pid)


def has_exited(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def test_jobs_survive_the_loss_of_a_worker_and_of_the_api_process(make_database_url, iris):
    url = make_database_url()
    with (
        ServerProcess(database_url=url, workers=0) as server,
        CliProcess("worker", database_url=url, workers=1) as supervisor,
    ):
        request = build_training_request(server.api, iris)
        uninterrupted_result = server.api.get_reproducible_result(server.api.run_job(**request))
        jobs = [server.api.submit_job(**request) for _ in range(3)]
        worker_process = psutil.Process(wait_for_worker_pid(server.api, jobs[0]))
        supervisor.process.kill()  # Its child must exit by itself.
        server.kill()
        wait_until(lambda: has_exited(worker_process))

        with ServerProcess(database_url=url, workers=1) as new_server:
            api = new_server.api
            results = [api.get_reproducible_result(api.wait_for_job(job)) for job in jobs]
            assert results == [uninterrupted_result] * 3
            assert len(get_success_json(api.get("/models"))["items"]) == 4
            wait_until(lambda: worker_process.pid not in [worker["pid"] for worker in list_workers(api)])


def test_two_workers_compute_one_study_and_both_stop_when_it_is_cancelled(api, iris):
    request = {
        "dataset_ids": [api.upload_dataset(iris)],
        "kind": "training",
        "preset": "paper",
        "optimizers": ["gwo", "pso"],
        "seed": 0,
        "repeats": 1000,
        "budget": {"evaluations": 20_000},
    }
    study_id = get_success_json(api.post("/studies", json=request))["id"]
    path = f"/studies/{study_id}"
    wait_until(lambda: [worker["task_id"] for worker in list_workers(api)] == [study_id, study_id])
    wait_until(lambda: get_success_json(api.get(path))["progress"]["fraction"] > 0.002)
    study = get_success_json(api.post(f"{path}/cancel", headers={"Prefer": "wait=100"}))
    wait_until(lambda: study_id not in [worker["task_id"] for worker in list_workers(api)])
    assert study["status"] == "cancelled"
    assert "This study was cancelled." in api.get(f"{path}/report").text

    # The last stored run is complete, so a standalone job reproduces it.
    run = get_success_json(api.get(f"{path}/runs"))["items"][-1]
    [settings] = [entry["settings"] for entry in study["entries"] if entry["optimizer"] == run["optimizer"]]
    standalone_job = api.run_job(dataset_id=run["dataset_id"], **settings | {"seed": run["seed"]})
    assert standalone_job["result"]["search"]["fitness"] == run["fitness"]


def test_job_that_crashes_its_worker_three_times_fails_without_affecting_another_job(tmp_path, iris):
    with ServerProcess(data_dir=tmp_path, workers=1) as server:
        request = build_training_request(server.api, iris)
        crashing_job = server.api.submit_job(**request | HOUR_LONG_BUDGET | {"evaluation": {"method": "none"}})
        # This job is in the same duration class, but reaches its target fitness immediately.
        other_job = server.api.submit_job(**request | {"budget": {"seconds": 3600, "target_fitness": 2}})
        killed_pids = []
        wait_until(lambda: server.api.get_job(crashing_job)["status"] == "running")
        for _ in range(3):
            pid = wait_for_worker_pid(server.api, crashing_job, excluded_pids=killed_pids)
            os.kill(pid, signal.SIGKILL)
            killed_pids.append(pid)
        assert "crashed 3 times" in server.api.wait_for_job(crashing_job)["error"]
        assert server.api.wait_for_job(other_job)["status"] == "succeeded"


@pytest.mark.parametrize("stop_signal", [signal.SIGINT, signal.SIGTERM])
def test_shutdown_signal_stops_workers_closes_event_streams_and_records_no_crash(tmp_path, iris, stop_signal):
    with ServerProcess(data_dir=tmp_path, workers=1) as server:
        job = server.api.submit_job(**build_training_request(server.api, iris) | HOUR_LONG_BUDGET)
        worker_process = psutil.Process(wait_for_worker_pid(server.api, job))
        with server.api.stream("GET", f"/jobs/{job['id']}/events") as events:
            os.killpg(server.process.pid, stop_signal)  # A terminal or systemd also signals the whole group.
            assert b"data:" in events.read()
        server.process.wait()
        assert not worker_process.is_running()
        assert "Traceback" not in server.log
    with closing(sqlite3.connect(tmp_path / "swarmfit.db")) as connection:
        assert connection.execute("SELECT crashes FROM tasks").fetchall() == [(0,)]
        assert set(connection.execute("SELECT worker_id, lost_worker_count FROM batches")) == {(None, 0)}
        assert connection.execute("SELECT id FROM workers").fetchall() == []


@pytest.mark.usefixtures("postgres")  # Only for the fixture's skip: this test restarts a separate server.
@pytest.mark.xdist_group("postgresql")
def test_jobs_survive_a_database_restart(iris):
    with PostgresServer() as postgres:
        url = postgres.create_database().replace("@", ":hunter2@")
        with ServerProcess(database_url=url, workers=1) as server:
            request = build_training_request(server.api, iris)
            uninterrupted_result = server.api.get_reproducible_result(server.api.run_job(**request))
            jobs = [server.api.submit_job(**request) for _ in range(3)]
            wait_for_worker_pid(server.api, jobs[0])
            postgres.stop()
            response = server.api.get("/jobs")
            assert response.status_code == 503
            assert "retry-after" in response.headers
            postgres.start()
            results = [server.api.get_reproducible_result(server.api.wait_for_job(job)) for job in jobs]
            assert results == [uninterrupted_result] * 3
            assert "hunter2" not in server.log + response.text
