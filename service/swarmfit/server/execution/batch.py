"""Execution of one batch of a task's fits in a compute process."""

import logging
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import sqlalchemy as sa
from sqlalchemy.orm import Session

from swarmfit import __version__
from swarmfit.errors import LimitExceeded, SwarmfitError
from swarmfit.server.execution import queue
from swarmfit.server.execution.lifecycle import aggregate_if_ready, finish_task, lock_unfinished_task, request_stop
from swarmfit.server.execution.preemption import PreemptionGate
from swarmfit.server.execution.progress import FitProgressTracker
from swarmfit.server.execution.records import BatchRecord, FitRecord, TaskRecord
from swarmfit.server.storage.database import OUTAGE_ERRORS, Database, get_database_time, get_utc_now
from swarmfit.workflows.executors import InlineExecutor

log = logging.getLogger(__name__)

REPORT_INTERVAL_SECONDS = 0.25
"""The interval at which a running fit stores its progress and checks whether its task is stopping."""
OUTAGE_RETRY_SECONDS = 1
MAX_CRASHES = 3
"""The number of worker crashes, during one fit or during the aggregation, at which a task fails."""
MAX_LOST_WORKERS = 5
"""The number of machines lost during one batch at which a task fails. It exceeds `MAX_CRASHES`, since a machine is
often lost for reasons other than its fits."""
MAX_FIT_OUTPUT_BYTES = 500_000_000  # PostgreSQL cannot return a larger value.
CRASH_LIMIT_MESSAGE = (
    f"The worker crashed {MAX_CRASHES} times, probably out of memory. Reduce `features` or `optimizer.population`."
)
LOST_WORKER_LIMIT_MESSAGE = (
    f"The worker's machine or container died {MAX_LOST_WORKERS} times during the same fit, probably out of memory. "
    "Reduce `features` or `optimizer.population`, or give the workers more memory."
)


class BatchRunner:
    """One attempt to compute and store the fits `fit_numbers` of a task. Fits that are already stored are skipped."""

    def __init__(
        self, database: Database, task_id: str, fit_numbers: range, get_idle_core_count: Callable[[], int]
    ) -> None:
        self.database = database
        self.task_id = task_id
        self.fit_numbers = fit_numbers
        self.get_idle_core_count = get_idle_core_count
        self.preemption_gate = PreemptionGate()
        self._fit_filter = queue.build_fit_filter(task_id, fit_numbers)
        self._tracker: FitProgressTracker | None = None

    @property
    def fit_seconds(self) -> float:
        """The compute time of the current fit so far."""
        return self._tracker.elapsed_seconds if self._tracker else 0.0

    def run(self) -> None:
        """Compute the batch, then aggregate the task's results if no other fit is outstanding.

        A step that hits a database outage is retried. Any other exception fails the task with an error message.
        """
        try:
            task = self._run_pending_fits()
        except Exception as error:
            task = retry_on_outage(self._abort_batch, self._describe_error(error))
        try:
            if task:
                retry_on_outage(aggregate_if_ready, self.database, task)
        except Exception as error:
            retry_on_outage(self._fail_task, self._describe_error(error))

    def _run_pending_fits(self) -> TaskRecord | None:
        """Compute and store the pending fits, and return the task as last committed, or None if no work remains."""
        task, pending_numbers = retry_on_outage(self._start_batch)
        while task and pending_numbers and not task.stopping_as:
            number = pending_numbers.pop(0)
            tracker, output = retry_on_outage(self._run_fit, task, number)
            if output and len(output) > MAX_FIT_OUTPUT_BYTES:
                raise LimitExceeded(f"The model is over {MAX_FIT_OUTPUT_BYTES:,} bytes. Use fewer rows or features.")
            with self.preemption_gate.compute_clock.pause_temporarily():  # Database waits do not count as compute time.
                task = retry_on_outage(self._store_fit, number, tracker, output)
        return task

    def _run_fit(self, task: TaskRecord, number: int) -> tuple[FitProgressTracker, bytes | None]:
        """Compute the fit `number`, and return its tracker and its output, which is None if it has to be discarded."""
        tracker = FitProgressTracker(self.preemption_gate)
        self._tracker = tracker
        executor = InlineExecutor(self.get_idle_core_count)
        with self._report_in_background(number, tracker), self.preemption_gate.compute_clock.set_as_current():
            spec = task.load_fit_spec(self.database, number)
            data_by_key = {spec.dataset_key: task.load_fit_data(self.database, spec)}
            outputs = dict(executor.run_fits([spec], data_by_key, lambda _, progress: tracker(progress)))
            if spec.is_condensed and tracker.should_stop:  # A study keeps only the fits that preceded the stop.
                return tracker, None
            return tracker, outputs.get(0)

    def _start_batch(self) -> tuple[TaskRecord | None, list[int]]:
        """Mark the task as running, and return it with the numbers of the batch's fits that are not stored yet.

        The task is None if it is finished, deleted or restarted. The list is also empty if the task is stopping.
        """
        with self.database.open_write_session(durable=False) as session:
            task = lock_unfinished_task(session, self.task_id)
            if task is None:
                return None, []
            if task.crashes >= MAX_CRASHES:
                finish_task(session, task, "failed", CRASH_LIMIT_MESSAGE)
                return None, []
            lost_worker_count = self._get_lost_worker_count(session)
            if lost_worker_count > MAX_LOST_WORKERS:  # Aggregating the stopped task's fits also killed a machine.
                finish_task(session, task, "failed", LOST_WORKER_LIMIT_MESSAGE)
                return None, []
            if task.version not in (None, __version__):
                _restart_task(session, task)
                return None, []

            started_fits = {fit.number: fit for fit in session.scalars(sa.select(FitRecord).where(self._fit_filter))}
            if any(fit.crashes >= MAX_CRASHES for fit in started_fits.values()):
                request_stop(task, "failed", CRASH_LIMIT_MESSAGE)
            if lost_worker_count == MAX_LOST_WORKERS:
                request_stop(task, "failed", LOST_WORKER_LIMIT_MESSAGE)
            if task.stopping_as:
                self._delete_pending_fits(session)
                return task, []

            task.status = "running"
            task.started_at = task.started_at or get_utc_now()
            task.version = __version__
            fits = [
                started_fits.get(number) or FitRecord(task_id=task.id, number=number) for number in self.fit_numbers
            ]
            pending_fits = [fit for fit in fits if not fit.stored]
            for fit in pending_fits:
                fit.seen_at = get_database_time(session)
            session.add_all(pending_fits)
            return task, [fit.number for fit in pending_fits]

    def _get_lost_worker_count(self, session: Session) -> int:
        is_this_batch = (BatchRecord.task_id == self.task_id) & (BatchRecord.first == self.fit_numbers.start)
        return session.scalar(sa.select(BatchRecord.lost_worker_count).where(is_this_batch)) or 0

    @contextmanager
    def _report_in_background(self, number: int, tracker: FitProgressTracker) -> Iterator[None]:
        """Run a thread that stores the fit's progress and refreshes `tracker.should_stop` until the block exits."""
        block_exited = threading.Event()

        def report_periodically() -> None:
            while not block_exited.wait(REPORT_INTERVAL_SECONDS):
                try:
                    tracker.should_stop = self._report_progress(number, tracker)
                except OUTAGE_ERRORS:
                    continue
                except Exception as error:  # Without working reports, the fit could never be cancelled.
                    retry_on_outage(self._abort_batch, self._describe_error(error))
                    tracker.should_stop = True

        threading.Thread(target=report_periodically, name="report", daemon=True).start()
        try:
            yield
        finally:
            block_exited.set()

    def _report_progress(self, number: int, tracker: FitProgressTracker) -> bool:
        """Store the progress of the fit `number`, and return whether it should stop."""
        with self.database.open_write_session(durable=False) as session:
            task, fit = self._lock_task_and_get_fit(session, number)
            if task and fit:
                _record_progress(session, task, fit, tracker.fraction, tracker.elapsed_seconds)
                task.update_progress(number, tracker)
            return task is None or task.stopping_as is not None

    def _store_fit(self, number: int, tracker: FitProgressTracker, output: bytes | None) -> TaskRecord | None:
        """Store `output`, unless it is None or the fit `number` is already stored, and return the updated task."""
        with self.database.open_write_session(durable=False) as session:
            task, fit = self._lock_task_and_get_fit(session, number)
            if task and fit and output is not None:
                fit.stored = True
                fit.outcome = output
                task.fits_stored += 1
                task.evaluations += tracker.evaluation_count
                fraction = tracker.fraction if tracker.should_stop else 1.0
                _record_progress(session, task, fit, fraction, tracker.elapsed_seconds)
            if task and task.stopping_as:
                self._delete_pending_fits(session)
            return task

    def _lock_task_and_get_fit(self, session: Session, number: int) -> tuple[TaskRecord | None, FitRecord | None]:
        """Lock the task, and return it with its fit `number`, which is None unless that fit is pending.

        Both are None if the task is finished, deleted, or restarted by another swarmfit version.
        """
        task = lock_unfinished_task(session, self.task_id)
        if task is None or task.version != __version__:
            return None, None
        fit = session.get(FitRecord, (self.task_id, number))
        if fit is None or fit.stored:
            return task, None
        return task, fit

    def _delete_pending_fits(self, session: Session) -> None:
        """Delete the records of this batch's unstored fits, so that a stopping task does not wait for them."""
        session.execute(sa.delete(FitRecord).where(self._fit_filter, ~FitRecord.stored))

    def _describe_error(self, error: Exception) -> str:
        """Return the task's error message for `error`, and log the traceback if `error` is unexpected."""
        if isinstance(error, SwarmfitError):
            return str(error)
        if isinstance(error, MemoryError):
            return (
                "The worker ran out of memory. Reduce `features` or `optimizer.population`, "
                "or give the workers more memory."
            )
        log.error("Task %s failed.", self.task_id, exc_info=error)
        return f"Internal error in swarmfit: {error!r:.300}. The worker's log has the traceback."

    def _abort_batch(self, error_message: str) -> TaskRecord | None:
        """Drop the rest of the batch, and request that the task stop as failed. Its stored fits are kept."""
        with self.database.open_write_session() as session:
            if task := lock_unfinished_task(session, self.task_id):
                request_stop(task, "failed", error_message)
                self._delete_pending_fits(session)
            return task

    def _fail_task(self, error_message: str) -> None:
        """Finish the task as failed, without a result."""
        with self.database.open_write_session() as session:
            if task := lock_unfinished_task(session, self.task_id):
                finish_task(session, task, "failed", error_message)


def _record_progress(session: Session, task: TaskRecord, fit: FitRecord, fraction: float, seconds: float) -> None:
    """Record the fit's completed `fraction` and compute `seconds`, reprioritize the task and enforce its time limit.

    The task's totals change by deltas, so a fit that restarts after a crash subtracts its earlier contribution.
    """
    task.fits_done += fraction - fit.fraction
    task.seconds += seconds - fit.seconds
    fit.fraction = fraction
    fit.seconds = seconds
    fit.seen_at = get_database_time(session)
    queue.update_task_priority(session, task, seconds)
    is_over_time_limit = task.max_seconds is not None and task.seconds > task.max_seconds
    if is_over_time_limit and task.fits_stored < task.fit_count:
        error_message = (
            f"The {task.resource_name} exceeded the compute time limit of {task.max_seconds:g} seconds "
            "(SWARMFIT_MAX_JOB_SECONDS). Reduce `budget`."
        )
        request_stop(task, "failed", error_message)


def _restart_task(session: Session, task: TaskRecord) -> None:
    """Discard the fits that another swarmfit version computed, and enqueue the whole task again.

    Fits from two versions would aggregate to a result that neither version can reproduce.
    """
    for record_class in (BatchRecord, FitRecord):
        session.execute(sa.delete(record_class).where(record_class.task_id == task.id))
    task.version = __version__
    task.fits_stored = 0
    task.fits_done = 0.0
    task.seconds = 0.0
    queue.enqueue_task(session, task)


def retry_on_outage[**P, T](operation: Callable[P, T], *args: P.args, **kwargs: P.kwargs) -> T:
    """Call `operation`, and retry it for as long as the database is unavailable."""
    while True:
        try:
            return operation(*args, **kwargs)
        except OUTAGE_ERRORS as outage:
            log.warning("Waiting for the database: %s", getattr(outage, "orig", outage))
            time.sleep(OUTAGE_RETRY_SECONDS)
