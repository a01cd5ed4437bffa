"""Tests of time slicing, with a scheduler that runs in the test process."""

import time

import pytest
import sqlalchemy as sa

from swarmfit.compiled import clock
from swarmfit.server.execution import queue
from swarmfit.server.execution.records import BatchRecord, FitRecord, TaskRecord
from swarmfit.server.execution.workers import scheduler
from tests.servers import ApiClient, create_in_process_client, get_success_json, wait_until

HOUR_LONG_BUDGET = {"budget": {"seconds": 3600}}


class SchedulerHarness:
    """An API without workers, and a `BatchScheduler` that the test advances one time slice at a time."""

    def __init__(self, api, dataset_id):
        self.api = api
        self.database = api.app.state.database
        self.job_ids = []
        self.scheduler = scheduler.BatchScheduler(self.database, "worker", lambda: 0)
        self.request = {
            "dataset_id": dataset_id,
            "kind": "training",
            "preset": "paper",
            "seed": 0,
            "budget": {"iterations": 50},
            "evaluation": {"method": "none"},
        }

    def submit_job(self, **overrides):
        job_id = get_success_json(self.api.post("/jobs", json=self.request | overrides))["id"]
        self.job_ids.append(job_id)
        self.scheduler.notify_work_queued()
        return job_id

    def get_job(self, job_id):
        return get_success_json(self.api.get(f"/jobs/{job_id}"))

    def run_time_slice(self):
        """Run one time slice if there is a batch to run, and return whether there was."""
        is_busy = self.scheduler.select_next_batch()
        if is_busy:
            self.scheduler.run_time_slice()
        return is_busy

    def run_until_status(self, job_id, status):
        """Run time slices until the job has `status`, and return the job."""

        def check_status_or_run_slice():
            if self.get_job(job_id)["status"] == status:
                return True
            self.run_time_slice()
            return False

        wait_until(check_status_or_run_slice)
        return self.get_job(job_id)

    def run_until_scheduled(self, job_id):
        """Run time slices until the job has had one, and leave it computing."""
        wait_until(lambda: self.run_time_slice() and queue.get_task_ids_by_worker(self.database) == {"worker": job_id})

    def read_column(self, column, *conditions):
        with self.database.open_read_session() as session:
            return session.scalars(sa.select(column).where(*conditions)).all()


@pytest.fixture
def harness(make_database_url, iris, monkeypatch):
    monkeypatch.setattr(scheduler, "TIME_SLICE_SECONDS", [0.01] * 4)
    monkeypatch.setattr(scheduler, "PAUSE_TIMEOUT_SECONDS", 180)
    with create_in_process_client(database_url=make_database_url(), max_job_seconds=5000) as api:
        dataset = get_success_json(api.post("/datasets", files={"file": ("iris.csv", iris.to_csv(index=False))}))
        harness = SchedulerHarness(api, dataset["id"])
        yield harness
        for job_id in harness.job_ids:
            api.post(f"/jobs/{job_id}/cancel")
        wait_until(lambda: not harness.run_time_slice())
        assert harness.read_column(BatchRecord.task_id) == []


def test_short_job_preempts_long_jobs_and_one_batch_is_claimed_per_duration_class(harness):
    long_job_ids = [harness.submit_job(budget={"seconds": seconds}) for seconds in (3600, 3600, 500, 500, 29, 29)]
    for job_id in long_job_ids[::2]:
        harness.run_until_status(job_id, "running")
    harness.run_until_status(harness.submit_job(), "succeeded")
    assert [harness.get_job(job_id)["status"] for job_id in long_job_ids] == ["running", "queued"] * 3


def test_preemption_does_not_change_the_result(harness):
    def compute_result():
        job_id = harness.submit_job(budget={"iterations": 1000})
        job = harness.run_until_status(job_id, "succeeded")
        return ApiClient.get_reproducible_result(harness.api, job)

    uninterrupted_result = compute_result()
    harness.run_until_status(harness.submit_job(**HOUR_LONG_BUDGET), "running")
    assert compute_result() == uninterrupted_result


def test_backlog_of_short_jobs_does_not_starve_a_long_job(harness):
    long_job_id = harness.submit_job(**HOUR_LONG_BUDGET)
    short_job_ids = [harness.submit_job(budget={"iterations": 1000}) for _ in range(5)]
    for _ in range(2):
        harness.run_until_scheduled(short_job_ids[0])
        harness.run_until_scheduled(long_job_id)
    assert harness.get_job(short_job_ids[-1])["status"] == "queued"


def test_paused_fit_keeps_reporting_accrues_no_time_or_crashes_and_can_be_cancelled(harness, monkeypatch):
    paused_id = harness.submit_job(**HOUR_LONG_BUDGET)
    running_id = harness.submit_job(budget={"seconds": 500})
    wait_until(lambda: harness.run_time_slice() and harness.get_job(paused_id)["progress"]["best_fitness"])
    harness.run_until_status(running_id, "running")
    harness.run_until_scheduled(running_id)
    monkeypatch.setattr(clock, "perf_counter", lambda: time.perf_counter() + 10_000)

    def read_report_times():
        return harness.read_column(FitRecord.seen_at, FitRecord.task_id == paused_id)

    with harness.database.open_write_session() as session:
        queue.record_crash(session, "worker")
    assert paused_id not in harness.read_column(FitRecord.task_id, FitRecord.crashes > 0)

    previous_report_times = read_report_times()
    wait_until(lambda: read_report_times() > previous_report_times)
    wait_until(lambda: harness.get_job(running_id)["status"] != "running")  # The clock jump counts for this job.

    harness.run_until_scheduled(paused_id)
    harness.api.post(f"/jobs/{paused_id}/cancel")
    search = harness.run_until_status(paused_id, "cancelled")["result"]["search"]
    assert search["stopped_by"] == "cancelled"
    assert search["seconds"] < 3600
    [task_seconds] = harness.read_column(TaskRecord.seconds, TaskRecord.id == paused_id)
    assert task_seconds < 3600


def test_demoted_batches_free_their_duration_class_up_to_the_claim_limit(harness, monkeypatch):
    monkeypatch.setattr(scheduler, "get_duration_class", lambda seconds: 1 if seconds else 0)
    job_ids = [harness.submit_job(**HOUR_LONG_BUDGET) for _ in range(scheduler.MAX_CLAIMED_BATCHES + 1)]
    with harness.database.open_write_session() as session:
        session.execute(sa.update(TaskRecord).values(lane=0))
    for job_id in job_ids[:-1]:
        harness.run_until_status(job_id, "running")
    for _ in range(10):
        harness.run_time_slice()
    assert [claim.task_id for claim in sorted(harness.scheduler.claims)] == job_ids[:-1]
