"""State transitions of a task: submission, early stop, aggregation, completion and deletion."""

import logging
from collections.abc import Callable
from dataclasses import dataclass

import sqlalchemy as sa
from sqlalchemy.orm import Session

from swarmfit.errors import Conflict, InvalidInput, NotFound, ServerBusy
from swarmfit.server.execution import hooks, queue
from swarmfit.server.execution.records import (
    UNFINISHED_STATUSES,
    BatchRecord,
    DatasetHoldRecord,
    FitRecord,
    TaskRecord,
    TaskStatus,
)
from swarmfit.server.settings import ServiceSettings
from swarmfit.server.storage import notifications
from swarmfit.server.storage.database import Database, acquire_advisory_lock, get_database_time, get_record, get_utc_now

log = logging.getLogger(__name__)

FIT_REPORT_TIMEOUT_SECONDS = 10
"""The time since a fit's last progress report after which a stopping task no longer waits for that fit.

A running fit reports several times a second.
"""


@dataclass(frozen=True)
class IdempotencyToken:
    """A request's `Idempotency-Key` and the digest of its body, which together identify a retry."""

    key: str
    request_digest: str


def submit_task[Task: TaskRecord](
    database: Database,
    settings: ServiceSettings,
    record_class: type[Task],
    build_record: Callable[[Session], Task],
    token: IdempotencyToken | None,
) -> str:
    """Store and enqueue the task that `build_record` returns, in one transaction, and return its id.

    If `token` identifies a retry, store nothing and return the id of the original task.
    """
    # `build_record` may read a lot of data, so it runs outside the write transaction, which blocks other writers.
    with database.open_read_session() as session:
        if original_task := _find_original_task(session, record_class, token):
            return original_task.id
        task = build_record(session)
    with database.open_write_session() as session:
        acquire_advisory_lock(session, "submission")
        # A concurrent request with the same key may have committed since the first check.
        if original_task := _find_original_task(session, record_class, token):
            return original_task.id
        _check_queue_capacity(session, settings.max_queued)
        task.max_seconds = settings.max_job_seconds
        if token:
            task.idempotency_key = token.key
            task.request_digest = token.request_digest
        session.add(task)
        session.flush()
        hold_rows = [{"task_id": task.id, "dataset_id": dataset_id} for dataset_id in task.get_dataset_ids()]
        try:
            session.execute(sa.insert(DatasetHoldRecord), hold_rows)
        except sa.exc.IntegrityError:
            raise NotFound("The dataset has just been deleted. Upload it again.") from None
        queue.enqueue_task(session, task)
    log.info("Accepted a %s.", task.resource_name, extra={"task_id": task.id})
    return task.id


def _find_original_task[Task: TaskRecord](
    session: Session, record_class: type[Task], token: IdempotencyToken | None
) -> Task | None:
    """Return the task that was submitted with `token.key`, if any. Raise `InvalidInput` if its request differed."""
    if token is None:
        return None
    has_same_type = record_class.type == record_class.__mapper__.polymorphic_identity
    has_same_key = record_class.idempotency_key == token.key
    task = session.scalar(sa.select(record_class).where(has_same_type & has_same_key))
    if task and task.request_digest != token.request_digest:
        raise InvalidInput(
            f"This Idempotency-Key was used for a different {record_class.resource_name}, {task.id}. Send a new key."
        )
    return task


def _check_queue_capacity(session: Session, max_queued: int) -> None:
    is_unfinished = TaskRecord.__table__.c.status.in_(UNFINISHED_STATUSES)
    unfinished_count = session.execute(sa.select(sa.func.count()).where(is_unfinished)).scalar_one()
    if unfinished_count >= max_queued:
        raise ServerBusy(
            f"The queue is full: the limit is {max_queued:,} unfinished jobs and studies (SWARMFIT_MAX_QUEUED). "
            "Try again when some have finished."
        )


def lock_unfinished_task(session: Session, task_id: str) -> TaskRecord | None:
    """Lock the task's row and return the task, or None if it is finished or deleted."""
    task = session.get(TaskRecord, task_id, with_for_update={"of": TaskRecord.__table__})
    return None if task is None or task.is_finished else task


def cancel_task(database: Database, record_class: type[TaskRecord], task_id: str) -> None:
    """Request that the task stop as cancelled, and finish it in this call if it has no stored or running fit.

    Otherwise its running fits stop after their next progress report, and a worker aggregates the results. An unfinished
    task always has a batch, which a worker is running or will claim.
    """
    with database.open_write_session() as session:
        task = get_record(session, record_class, task_id, lock=True)
        if task.is_finished:
            return
        request_stop(task, "cancelled")
        if task.fits_stored or _has_running_fit(session, task.id):
            notifications.publish_notification(session, "work_queued")
        else:
            finish_task(session, task, task.stopping_as or "cancelled")


def request_stop(task: TaskRecord, status: TaskStatus, error: str | None = None) -> None:
    """Mark `task` to finish early as `status`, with the fits that it has stored. Only the first request takes effect.

    The caller must hold the task's lock.
    """
    if not task.stopping_as:
        task.stopping_as = status
        task.error = error
        queue.prioritize_task(task)


def aggregate_if_ready(database: Database, task: TaskRecord) -> None:
    """Aggregate the results and finish `task` if all its fits are stored, or if it is stopping and none is running.

    Call this after a commit, with `task` as of that commit. Several processes may aggregate concurrently; only the
    first to lock the task saves its result.
    """
    if task.fits_stored < task.fit_count and not task.stopping_as:
        return
    with database.open_read_session() as session:
        if task.stopping_as and _has_running_fit(session, task.id):
            return
        output_query = sa.select(FitRecord.number, FitRecord.outcome).where(FitRecord.task_id == task.id)
        outputs = {number: output for number, output in session.execute(output_query) if output is not None}
    if len(outputs) < task.fit_count and not task.stopping_as:  # A database crash lost a non-durable commit.
        return
    save_result = task.aggregate_results(database, outputs)
    with database.open_write_session() as session:
        if locked_task := lock_unfinished_task(session, task.id):
            if save_result:
                save_result(session)
            finish_task(session, locked_task, task.stopping_as or "succeeded")


def _has_running_fit(session: Session, task_id: str) -> bool:
    has_recent_report = FitRecord.seen_at > get_database_time(session) - FIT_REPORT_TIMEOUT_SECONDS
    running_fit_exists = sa.exists().where(FitRecord.task_id == task_id, ~FitRecord.stored, has_recent_report)
    return bool(session.scalar(sa.select(running_fit_exists)))


def finish_task(session: Session, task: TaskRecord, status: TaskStatus, error: str | None = None) -> None:
    """Set the task's final `status`, delete its batches, fits and dataset holds, and notify hooks and waiters.

    Every task finishes through this function. The caller must hold the task's lock.
    """
    task.status = status
    task.ended_at = get_utc_now()
    task.lane = None
    task.error = (task.error or error) if status == "failed" else None
    for record_class in (BatchRecord, FitRecord, DatasetHoldRecord):
        session.execute(sa.delete(record_class).where(record_class.task_id == task.id))
    for hook in hooks.on_task_finished:
        hook(session, task)
    notifications.publish_notification(session, "task_ended", task.id)
    log_fields = {"task_id": task.id, "status": status, "error": task.error, "compute_seconds": round(task.seconds, 3)}
    sa.event.listen(session, "after_commit", lambda _: log.info("A %s finished.", task.resource_name, extra=log_fields))


def delete_task(database: Database, record_class: type[TaskRecord], task_id: str) -> None:
    """Delete a finished task. Raise `Conflict` if it is queued or running."""
    with database.open_write_session() as session:
        task = get_record(session, record_class, task_id, lock=True)
        if not task.is_finished:
            raise Conflict(
                f"This {record_class.resource_name} is {task.status}. Cancel it, and delete it once it has finished."
            )
        session.delete(task)
