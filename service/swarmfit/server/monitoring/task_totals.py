"""Running totals of finished tasks, stored in the database so that they cover all processes and survive deletions."""

from math import inf

import sqlalchemy as sa
from sqlalchemy.orm import Mapped, Session, mapped_column

from swarmfit.server.execution.records import TaskRecord
from swarmfit.server.storage.database import Base

DURATION_BUCKETS_SECONDS = (0.1, 0.5, 2.5, 10, 60, 300, 1800, 10800, inf)


class TaskTotalsRecord(Base):
    """The totals of the finished tasks of one type, status and duration bucket."""

    __tablename__ = "task_totals"

    type: Mapped[str] = mapped_column(primary_key=True)
    status: Mapped[str] = mapped_column(primary_key=True)
    within_seconds: Mapped[float] = mapped_column(primary_key=True)
    """The smallest bound in `DURATION_BUCKETS_SECONDS` that these tasks' durations did not exceed."""
    tasks: Mapped[int] = mapped_column(sa.BigInteger)
    seconds: Mapped[float]
    """The total time from submission to completion."""
    compute_seconds: Mapped[float]
    evaluations: Mapped[int] = mapped_column(sa.BigInteger)


# This SQL is valid on both databases, whereas SQLAlchemy's upsert constructs are dialect-specific.
_UPSERT_TOTALS = sa.text("""
    INSERT INTO task_totals (type, status, within_seconds, tasks, seconds, compute_seconds, evaluations)
    VALUES (:type, :status, :within_seconds, 1, :seconds, :compute_seconds, :evaluations)
    ON CONFLICT (type, status, within_seconds) DO UPDATE SET
        tasks = task_totals.tasks + 1,
        seconds = task_totals.seconds + excluded.seconds,
        compute_seconds = task_totals.compute_seconds + excluded.compute_seconds,
        evaluations = task_totals.evaluations + excluded.evaluations
""")


def record_finished_task(session: Session, task: TaskRecord) -> None:
    """Add `task` to the totals. Call this in the transaction that finishes it."""
    assert task.ended_at
    # The timestamps may come from different machines, so clock skew can make the difference negative.
    duration_seconds = max((task.ended_at - task.created_at).total_seconds(), 0)
    bucket_bound = next(float(bound) for bound in DURATION_BUCKETS_SECONDS if duration_seconds <= bound)
    parameters = {
        "type": task.type,
        "status": task.status,
        "within_seconds": bucket_bound,
        "seconds": duration_seconds,
        "compute_seconds": task.seconds,
        "evaluations": task.evaluations,
    }
    session.execute(_UPSERT_TOTALS, parameters)
