"""Tests that run batches in the test process, so that each fault is injected at a deterministic point."""

import pytest
import sqlalchemy as sa

from swarmfit.errors import InvalidInput
from swarmfit.server.execution import batch, queue
from swarmfit.server.execution.records import BatchRecord, FitRecord
from swarmfit.server.execution.workers import heartbeats
from swarmfit.server.execution.workers.supervisor import Supervisor
from swarmfit.server.jobs.records import JobRecord
from swarmfit.server.storage.outages import OutageError
from tests.servers import create_in_process_client, get_success_json


class SimulatedKill(BaseException):
    """An exception that `BatchRunner` does not catch, so that it interrupts a batch as a killed process would."""


class BatchHarness:
    """An API without workers, whose batches the test runs directly."""

    def __init__(self, api, dataset_id):
        self.api = api
        self.database = api.app.state.database
        self.started_fits = []
        """The number of each fit that was started, in order."""
        self.faults = {}
        """Exceptions to inject, by fit number. Each is raised once."""
        self.request = {
            "dataset_id": dataset_id,
            "kind": "training",
            "preset": "paper",
            "seed": 0,
            "budget": {"iterations": 5},
            "evaluation": {"folds": 2, "baselines": False},
        }

    def submit_job(self, **overrides):
        return get_success_json(self.api.post("/jobs", json=self.request | overrides))["id"]

    def run_batch(self, job_id, fit_numbers=range(3)):
        """Run the fits `fit_numbers` of the job, and return the job's state."""
        batch.BatchRunner(self.database, job_id, fit_numbers, lambda: 0).run()
        return get_success_json(self.api.get(f"/jobs/{job_id}"))

    def cancel_job(self, job_id):
        return get_success_json(self.api.post(f"/jobs/{job_id}/cancel"))


@pytest.fixture
def harness(make_database_url, iris, monkeypatch):
    load_fit_spec = JobRecord.load_fit_spec

    def record_fit_and_inject_fault(job, database, number):
        harness.started_fits.append(number)
        if number in harness.faults:
            raise harness.faults.pop(number)
        return load_fit_spec(job, database, number)

    monkeypatch.setattr(JobRecord, "load_fit_spec", record_fit_and_inject_fault)
    with create_in_process_client(database_url=make_database_url(), max_queued=2, max_job_seconds=600) as api:
        dataset = get_success_json(api.post("/datasets", files={"file": ("iris.csv", iris.to_csv(index=False))}))
        harness = BatchHarness(api, dataset["id"])
        yield harness


def test_rerun_batch_skips_stored_fits_and_stores_one_model(harness):
    job_id = harness.submit_job()
    harness.faults = {1: SimulatedKill()}
    with pytest.raises(SimulatedKill):
        harness.run_batch(job_id)
    for _ in range(2):
        assert harness.run_batch(job_id)["status"] == "succeeded"
    assert harness.started_fits == [0, 1, 1, 2]
    assert len(get_success_json(harness.api.get("/models"))["items"]) == 1
    with harness.database.open_read_session() as session:
        assert session.scalars(sa.select(FitRecord)).all() == []


def test_result_is_independent_of_batch_order(harness):
    job_id = harness.submit_job()
    assert harness.run_batch(job_id, range(1, 3))["progress"]["fraction"] == pytest.approx(2 / 3)
    out_of_order_job = harness.run_batch(job_id, range(1))
    in_order_job = harness.run_batch(harness.submit_job())
    assert out_of_order_job["result"]["held_out"] == in_order_job["result"]["held_out"]


def test_upgrade_restarts_all_fits_of_an_unfinished_job(harness, monkeypatch):
    job_id = harness.submit_job()
    harness.run_batch(job_id, range(2))
    monkeypatch.setattr(batch, "__version__", "99.0")
    assert harness.run_batch(job_id, range(2, 3))["progress"]["fraction"] == 0
    assert harness.run_batch(job_id)["version"] == "99.0"
    assert harness.started_fits == [0, 1, 0, 1, 2]


@pytest.mark.parametrize(
    ("fault", "expected_message"),
    [(InvalidInput("Too few rows."), "Too few rows."), (MemoryError(), "out of memory"), (KeyError("\0"), "KeyError")],
)
def test_exception_in_a_fit_fails_the_job_and_keeps_the_stored_model(harness, fault, expected_message):
    harness.faults = {1: fault}
    job = harness.run_batch(harness.submit_job())
    assert job["status"] == "failed"
    assert harness.started_fits == [0, 1]
    assert expected_message in job["error"]
    assert job["model_id"]


def test_fit_is_retried_after_a_database_outage(harness):
    harness.faults = {0: OutageError("", (), OSError("connection lost"))}
    assert harness.run_batch(harness.submit_job())["status"] == "succeeded"


@pytest.mark.parametrize("method_name", ["_start_batch", "_store_fit"])
def test_fit_lost_in_a_database_crash_is_recomputed(harness, monkeypatch, method_name):
    original_method = getattr(batch.BatchRunner, method_name)
    job_id = harness.submit_job(evaluation={"method": "none"})

    def call_and_lose_commit(*arguments):
        result = original_method(*arguments)
        with harness.database.open_write_session() as session:
            session.execute(sa.delete(FitRecord))
            session.get(JobRecord, job_id).fits_stored = 0
        return result

    claim = queue.claim_batch(harness.database, "worker", 0, computing=True)
    with monkeypatch.context() as patch:
        patch.setattr(batch.BatchRunner, method_name, call_and_lose_commit)
        assert harness.run_batch(*claim)["status"] == "running"
    queue.complete_batch(harness.database, "worker", claim)
    with harness.database.open_write_session() as session:
        queue.release_abandoned_batches(session, heartbeats.select_live_worker_ids(session), "worker", [])
    second_claim = queue.claim_batch(harness.database, "worker", 0, computing=True)
    assert harness.run_batch(*second_claim)["model_id"]


def test_cancel_finishes_a_queued_job_and_leaves_aggregation_to_a_worker(harness):
    queued_id = harness.submit_job()
    started_id = harness.submit_job()
    harness.run_batch(started_id, range(2))
    queued_job = harness.cancel_job(queued_id)
    assert harness.cancel_job(started_id)["result"] is None
    started_job = harness.run_batch(*queue.claim_batch(harness.database, "worker", 0, computing=True))
    assert (queued_job["status"], queued_job["model_id"]) == ("cancelled", None)
    assert (started_job["status"], started_job["result"]["held_out"]) == ("cancelled", None)
    assert started_job["model_id"]
    assert harness.run_batch(queued_id) == queued_job
    assert harness.started_fits == [0, 1]


def test_job_cancelled_after_a_worker_crash_finishes_when_its_batch_is_rerun(harness):
    job_id = harness.submit_job()
    harness.faults = {1: SimulatedKill()}
    with pytest.raises(SimulatedKill):
        harness.run_batch(job_id)
    harness.cancel_job(job_id)
    assert harness.run_batch(job_id)["status"] == "cancelled"
    assert harness.started_fits == [0, 1]


@pytest.mark.parametrize("evaluation", [{"method": "none"}, {"folds": 2}])
def test_job_over_the_time_limit_fails_and_keeps_its_best_model(harness, evaluation):
    app_state = harness.api.app.state
    app_state.settings = app_state.settings.model_copy(update={"max_job_seconds": 0.1})
    job_id = harness.submit_job(budget={"seconds": 3600}, evaluation=evaluation)
    job = harness.run_batch(job_id, range(1))
    assert job["status"] == "failed"
    assert "SWARMFIT_MAX_JOB_SECONDS" in job["error"]
    assert job["model_id"]


def test_full_queue_rejects_new_jobs_but_accepts_retries(harness):
    def post_job(idempotency_key):
        return harness.api.post("/jobs", json=harness.request, headers={"Idempotency-Key": idempotency_key})

    responses = [post_job(key) for key in ("a", "b", "c", "a")]
    assert [response.status_code for response in responses] == [202, 202, 429, 202]
    assert int(responses[2].headers["retry-after"]) > 0
    harness.cancel_job(responses[0].json()["id"])
    assert post_job("c").status_code == 202


def test_exception_in_aggregation_fails_the_job(harness, monkeypatch):
    monkeypatch.setattr(JobRecord, "aggregate_results", lambda *_: 1 / 0)
    assert "ZeroDivisionError" in harness.run_batch(harness.submit_job())["error"]


def simulate_worker_death(harness, job_id, fit_number, cause):
    """Claim the job's only batch, kill the worker at `fit_number`, then recover as the service does from `cause`.

    `cause` is "crash", "shutdown" or "lost_machine". If `fit_number` is None, no fit is killed, and the caller must
    make the aggregation raise `SimulatedKill`.
    """
    harness.faults = {fit_number: SimulatedKill()}
    assert queue.claim_batch(harness.database, "dying", 0, computing=True) == (job_id, range(3))
    with pytest.raises(SimulatedKill):
        harness.run_batch(job_id)
    if cause != "lost_machine":
        Supervisor(harness.database, 0)._unregister_worker("dying", crashed=cause == "crash")
    with harness.database.open_write_session() as session:
        queue.release_abandoned_batches(session, heartbeats.select_live_worker_ids(session), "other", [])


@pytest.mark.parametrize(
    ("cause", "killed_fits", "expected_status", "expected_error"),
    [
        pytest.param("crash", [0, 0, 1, 1, 2, 2], "succeeded", None, id="two_crashes_per_fit"),
        pytest.param("crash", [1, 1, 1], "failed", batch.CRASH_LIMIT_MESSAGE, id="three_crashes_in_one_fit"),
        pytest.param("lost_machine", [1] * 4, "succeeded", None, id="four_lost_machines"),
        pytest.param("lost_machine", [1] * 5, "failed", batch.LOST_WORKER_LIMIT_MESSAGE, id="five_lost_machines"),
        pytest.param("shutdown", [1] * 7, "succeeded", None, id="seven_shutdowns"),
    ],
)
def test_job_fails_at_the_limit_of_worker_deaths_and_keeps_stored_fits(
    harness, cause, killed_fits, expected_status, expected_error
):
    job_id = harness.submit_job()
    for fit_number in killed_fits:
        simulate_worker_death(harness, job_id, fit_number, cause)
    job = harness.run_batch(job_id)
    assert (job["status"], job["error"]) == (expected_status, expected_error)
    assert job["model_id"]


@pytest.mark.parametrize(
    ("cause", "death_count", "expected_error"),
    [("crash", 3, batch.CRASH_LIMIT_MESSAGE), ("lost_machine", 6, batch.LOST_WORKER_LIMIT_MESSAGE)],
    ids=["crash", "lost_machine"],
)
def test_repeated_deaths_in_aggregation_fail_the_job(harness, monkeypatch, cause, death_count, expected_error):
    def simulate_kill(*_):
        raise SimulatedKill

    monkeypatch.setattr(JobRecord, "aggregate_results", simulate_kill)
    job_id = harness.submit_job()
    for _ in range(death_count):
        simulate_worker_death(harness, job_id, None, cause)
    assert harness.run_batch(job_id)["error"] == expected_error


def test_lost_machine_is_not_counted_against_a_paused_batch(harness):
    computing_id, paused_id = harness.submit_job(), harness.submit_job()
    for is_computing in (True, False):
        queue.claim_batch(harness.database, "dying", 0, computing=is_computing)
    with harness.database.open_write_session() as session:
        queue.release_abandoned_batches(session, heartbeats.select_live_worker_ids(session), "other", [])
        counts = session.execute(sa.select(BatchRecord.task_id, BatchRecord.lost_worker_count)).all()
    assert dict(counts) == {computing_id: 1, paused_id: 0}
