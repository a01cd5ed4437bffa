"""A multilevel feedback queue in the database, with one row for each unfinished batch of fits.

A task is queued in the duration class of its fits, and a worker time-slices between one batch of each class. A fit
therefore queues only behind fits of similar duration.
"""

from collections.abc import Collection
from typing import NamedTuple

import sqlalchemy as sa
from sqlalchemy.orm import Session

from swarmfit.server.execution.records import BatchRecord, FitRecord, TaskRecord, get_duration_class
from swarmfit.server.storage import notifications
from swarmfit.server.storage.database import Database, get_database_time

INITIAL_QUANTUM_SECONDS = 1
"""The compute time for which a task keeps its queue position, so that small jobs finish in FIFO order."""
MAX_DELAY_SECONDS = 20
"""The cap on how far a task is deferred, which prevents starvation.

After its initial quantum, a task yields to those submitted within as many seconds as it has computed, up to this cap.
"""

_tasks = TaskRecord.__table__
_IS_CLAIMED = BatchRecord.worker_id > ""  # SQLite uses the index for this comparison, but not for IS NOT NULL.


class BatchClaim(NamedTuple):
    """A batch that a worker has claimed. The claim is a lease, which the worker's heartbeats renew."""

    task_id: str
    fit_numbers: range


def enqueue_task(session: Session, task: TaskRecord) -> None:
    """Enqueue all fits of `task` in batches. Workers see them when `session` commits."""
    batch_rows = [
        {"task_id": task.id, "first": first, "stop": min(first + task.batch_size, task.fit_count)}
        for first in range(0, task.fit_count, task.batch_size)
    ]
    session.execute(sa.insert(BatchRecord), batch_rows)
    task.due_at = get_database_time(session)
    notifications.publish_notification(session, "work_queued")


def update_task_priority(session: Session, task: TaskRecord, fit_seconds: float) -> None:
    """Defer `task` by its compute time, and demote it to a longer duration class if `fit_seconds` exceeds its class."""
    if task.seconds > INITIAL_QUANTUM_SECONDS and not task.stopping_as:
        task.lane = max(task.lane or 0, get_duration_class(fit_seconds))
        task.due_at = get_database_time(session) + min(task.seconds, MAX_DELAY_SECONDS)


def prioritize_task(task: TaskRecord) -> None:
    """Move `task` to the head of the shortest duration class. A stopping task may need a worker to aggregate it."""
    task.lane = 0
    task.due_at = 0


def claim_batch(database: Database, worker_id: str, duration_class: int, computing: bool) -> BatchClaim | None:
    """Claim the next batch of the task that is due first in `duration_class`, or return None if there is none.

    `computing` says whether the worker runs the batch immediately.
    """
    is_unclaimed = BatchRecord.worker_id.is_(None)
    has_unclaimed_batch = sa.exists().where(BatchRecord.task_id == _tasks.c.id, is_unclaimed)
    next_task_query = (
        sa.select(_tasks.c.id)
        .where(_tasks.c.lane == duration_class, has_unclaimed_batch)
        .order_by(_tasks.c.due_at, _tasks.c.id)
        .limit(1)
    )
    while True:  # Retry if another worker claims the task's last batch between the two transactions.
        with database.open_read_session() as session:  # An idle worker thus takes no lock.
            task_id = session.scalar(next_task_query)
        if task_id is None:
            return None
        next_batch_query = (
            sa.select(BatchRecord)
            .where(BatchRecord.task_id == task_id, is_unclaimed)
            .order_by(BatchRecord.first)
            .limit(1)
            .with_for_update()
        )
        with database.open_write_session(durable=False) as session:
            if batch := session.scalar(next_batch_query):
                batch.worker_id = worker_id
                batch.computing = computing
                return BatchClaim(task_id, range(batch.first, batch.stop))


def mark_computing_batches(database: Database, worker_id: str, claims: Collection[BatchClaim]) -> None:
    """Mark the batches in `claims` as computing, and the worker's other batches as paused."""
    worker_batch_update = sa.update(BatchRecord).where(BatchRecord.worker_id == worker_id)
    with database.open_write_session(durable=False) as session:
        session.execute(worker_batch_update.values(computing=_build_claim_filter(claims)))


def complete_batch(database: Database, worker_id: str, claim: BatchClaim) -> None:
    """Delete the claimed batch from the queue if all its fits are stored.

    A database crash can lose stored fits. The batch then remains, until `release_abandoned_batches` requeues it.
    """
    fit_filter = build_fit_filter(claim.task_id, claim.fit_numbers)
    stored_count = sa.select(sa.func.count()).where(fit_filter, FitRecord.stored).scalar_subquery()
    is_claimed_batch = (BatchRecord.worker_id == worker_id) & _build_claim_filter([claim])
    is_complete = stored_count == len(claim.fit_numbers)
    with database.open_write_session(durable=False) as session:
        session.execute(sa.delete(BatchRecord).where(is_claimed_batch & is_complete))


def release_abandoned_batches(
    session: Session, live_worker_ids: sa.Select[str], worker_id: str, active_claims: Collection[BatchClaim]
) -> None:
    """Requeue the batches of dead workers, and those claimed by `worker_id` that are not in its `active_claims`.

    An outage can leave a worker with such an orphaned claim. A supervisor releases the claims of a worker that crashes
    or is stopped, so a dead worker that still has claims was lost with its machine, and that is counted. Mistaking a
    live worker for dead changes no result, since a fit is stored once however often it runs.
    """
    is_orphaned = (BatchRecord.worker_id == worker_id) & ~_build_claim_filter(active_claims)
    has_dead_worker = BatchRecord.worker_id.not_in(live_worker_ids)
    lost_worker_count = BatchRecord.lost_worker_count + sa.case((has_dead_worker & BatchRecord.computing, 1), else_=0)
    abandoned_update = sa.update(BatchRecord).where(_IS_CLAIMED, has_dead_worker | is_orphaned)
    _release_batches(session, abandoned_update.values(lost_worker_count=lost_worker_count))


def release_worker_batches(session: Session, worker_id: str) -> None:
    """Requeue the batches of `worker_id`, whose supervisor has seen it exit."""
    _release_batches(session, sa.update(BatchRecord).where(BatchRecord.worker_id == worker_id))


def _release_batches(session: Session, batch_update: sa.Update) -> None:
    release_statement = batch_update.values(worker_id=None, computing=False)
    released_task_ids = session.scalars(release_statement.returning(BatchRecord.task_id)).all()
    if released_task_ids:
        notifications.publish_notification(session, "work_queued")


def get_task_ids_by_worker(database: Database) -> dict[str, str]:
    """Return the id of the task that each busy worker is computing, by worker id.

    A dead worker is included until its batches are released.
    """
    with database.open_read_session() as session:
        # Computing batches sort last, so they overwrite the same worker's paused batches in the dictionary.
        claimed_batches = session.scalars(sa.select(BatchRecord).where(_IS_CLAIMED).order_by(BatchRecord.computing))
        return {batch.worker_id or "": batch.task_id for batch in claimed_batches}


def record_crash(session: Session, worker_id: str) -> None:
    """Increment the crash count of the fit that `worker_id` was computing, or of the task that it was aggregating."""
    computing_query = sa.select(BatchRecord).where(BatchRecord.worker_id == worker_id, BatchRecord.computing)
    for batch in session.scalars(computing_query).all():
        fit_filter = build_fit_filter(batch.task_id, range(batch.first, batch.stop))
        # A batch runs its fits in order, so the first unstored fit is the one that was running.
        fit_number = session.scalar(sa.select(sa.func.min(FitRecord.number)).where(fit_filter, ~FitRecord.stored))
        if fit_number is not None:
            fit_update = sa.update(FitRecord).where(fit_filter, FitRecord.number == fit_number)
            session.execute(fit_update.values(crashes=FitRecord.crashes + 1))
        else:
            is_aggregating = (TaskRecord.fits_stored == TaskRecord.fit_count) | TaskRecord.stopping_as.is_not(None)
            task_update = sa.update(TaskRecord).where(TaskRecord.id == batch.task_id, is_aggregating)
            session.execute(task_update.values(crashes=TaskRecord.crashes + 1))


def build_fit_filter(task_id: str, fit_numbers: range) -> sa.ColumnElement[bool]:
    return (FitRecord.task_id == task_id) & FitRecord.number.between(fit_numbers[0], fit_numbers[-1])


def _build_claim_filter(claims: Collection[BatchClaim]) -> sa.ColumnElement[bool]:
    """Return the SQL condition that a batch is one of `claims`, which may be empty."""
    conditions = [
        (BatchRecord.task_id == claim.task_id) & (BatchRecord.first == claim.fit_numbers.start) for claim in claims
    ]
    return sa.or_(sa.false(), *conditions)
