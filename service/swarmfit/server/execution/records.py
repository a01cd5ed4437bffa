"""Database records of tasks, batches and fits, and the interface that each type of task implements."""

from bisect import bisect_left
from collections.abc import Callable, Mapping
from datetime import datetime
from math import ceil
from typing import TYPE_CHECKING, Any, ClassVar, Literal

from sqlalchemy import BigInteger, ForeignKey, Index, Select, String, UniqueConstraint
from sqlalchemy.orm import Mapped, Session, mapped_column

from swarmfit.errors import Conflict
from swarmfit.server.storage.database import Base, Database, ResourceRecord
from swarmfit.server.storage.documents import JsonDocument

if TYPE_CHECKING:
    from swarmfit.server.execution.progress import FitProgressTracker
    from swarmfit.workflows.fits import FitData, FitSpec

TaskStatus = Literal["queued", "running", "succeeded", "failed", "cancelled"]
UNFINISHED_STATUSES = ("queued", "running")

SaveResultCallback = Callable[[Session], None]
"""A function that writes a task's aggregated result, in the transaction that finishes the task."""

MAX_FIT_SECONDS_BY_CLASS = (2, 30, 600)
"""The upper bound on a fit's compute time in each duration class. The last class is unbounded."""
DURATION_CLASSES = range(len(MAX_FIT_SECONDS_BY_CLASS) + 1)


def get_duration_class(fit_seconds: float) -> int:
    return bisect_left(MAX_FIT_SECONDS_BY_CLASS, fit_seconds)


class TaskStatusMixin:
    """The properties that a task's record and its response schema both derive from `status`."""

    if TYPE_CHECKING:  # at run time, Pydantic and SQLAlchemy would treat the annotation as a field
        status: Any

    @property
    def is_finished(self) -> bool:
        return self.status not in UNFINISHED_STATUSES


class TaskRecord(TaskStatusMixin, ResourceRecord):
    """The base record of jobs and studies: status, queue position and progress."""

    __tablename__ = "tasks"
    __table_args__: Any = (
        Index(None, "status", "id"),
        Index(None, "lane", "due_at", "id"),
        UniqueConstraint("type", "idempotency_key"),
    )
    __mapper_args__: Any = {"polymorphic_on": "type", "with_polymorphic": "*"}
    resource_name = "task"

    target_batch_seconds: ClassVar[float]
    """The target compute time of a batch of short fits. Batching amortizes the milliseconds that each claim costs."""

    type: Mapped[str]
    status: Mapped[TaskStatus] = mapped_column(String, default="queued")
    stopping_as: Mapped[TaskStatus | None] = mapped_column(String)
    """The final status that an early stop requested. The task takes it once its running fits have stopped."""
    error: Mapped[str | None] = mapped_column(JsonDocument(str))
    started_at: Mapped[datetime | None]
    ended_at: Mapped[datetime | None]

    fit_count: Mapped[int]
    batch_size: Mapped[int]
    lane: Mapped[int | None]
    """The task's duration class, or None once it has finished."""
    due_at: Mapped[float | None]
    """The task's sort key within its duration class, as a time on the database's clock."""
    fits_stored: Mapped[int] = mapped_column(default=0)
    fits_done: Mapped[float] = mapped_column(default=0.0)
    """The number of completed fits, including the completed fraction of each running fit."""
    seconds: Mapped[float] = mapped_column(default=0.0)
    """The total compute time of the task's fits."""
    evaluations: Mapped[int] = mapped_column(BigInteger, default=0)
    """The total number of fitness evaluations in the stored fits."""
    max_seconds: Mapped[float | None]
    crashes: Mapped[int] = mapped_column(default=0)
    """The number of workers that crashed while aggregating the results."""
    version: Mapped[str | None]
    """The swarmfit version that computes the task."""

    idempotency_key: Mapped[str | None]
    request_digest: Mapped[str | None]

    @property
    def progress_fraction(self) -> float:
        if self.status == "succeeded":
            return 1.0
        return min(max(self.fits_done / self.fit_count, 0.0), 1.0)

    def require_output[T](self, output: T | None) -> T:
        """Return `output`, a part of the task's result. If it is None, raise a `Conflict` that gives the status."""
        if output is None:
            remedy = "Submit it again." if self.is_finished else "Wait for it with 'Prefer: wait'."
            raise Conflict(f"This {self.resource_name} has no result: its status is {self.status}. {remedy}")
        return output

    def plan_batches(self, fit_count: int, fit_seconds: float) -> None:
        """Set the batch size and duration class for `fit_count` fits, each estimated to take `fit_seconds`."""
        target_batch_count = ceil(fit_count * fit_seconds / self.target_batch_seconds)
        batch_count = min(max(target_batch_count, 1), fit_count)
        self.fit_count = fit_count
        self.batch_size = ceil(fit_count / batch_count)
        self.lane = get_duration_class(fit_seconds)

    # Each type of task overrides the following methods.

    @classmethod
    def filter_list_query(cls, query: Select[Any], dataset_id: str | None) -> Select[Any]:
        """Restrict `query` to the columns of a list response, and to the tasks on `dataset_id` unless it is None."""
        raise NotImplementedError

    def get_dataset_ids(self) -> set[str]:
        """Return the ids of the datasets that must not be deleted until the task finishes."""
        raise NotImplementedError

    def load_fit_spec(self, database: Database, number: int) -> FitSpec:
        """Return the spec of the task's fit with this `number`."""
        raise NotImplementedError

    def load_fit_data(self, database: Database, spec: FitSpec) -> FitData:
        raise NotImplementedError

    def update_progress(self, number: int, tracker: FitProgressTracker) -> None:
        """Copy to this record any further state of the running fit `number` that clients can read."""

    def aggregate_results(self, database: Database, fits: Mapping[int, bytes]) -> SaveResultCallback | None:
        """Aggregate `fits`, the stored outputs by fit number, and return the callback that saves the result, if any.

        Slow computation belongs here, since the callback runs under the task's lock. After an early stop, any fit may
        be missing or incomplete.
        """
        raise NotImplementedError


class BatchRecord(Base):
    """A queue entry for a task's fits in `range(first, stop)`. It is deleted once they are all stored."""

    __tablename__ = "batches"
    __table_args__ = (Index(None, "worker_id", "task_id", "first"),)

    task_id: Mapped[str] = mapped_column(ForeignKey("tasks.id", ondelete="CASCADE"), primary_key=True)
    first: Mapped[int] = mapped_column(primary_key=True)
    stop: Mapped[int]
    worker_id: Mapped[str | None]
    """The worker that has claimed the batch, if any."""
    computing: Mapped[bool] = mapped_column(default=False)
    """Whether the batch is claimed and not paused."""
    lost_worker_count: Mapped[int] = mapped_column(server_default="0")
    """The number of workers that disappeared with their supervisor while computing the batch."""


class FitRecord(Base):
    """The progress and output of a fit whose batch has started. It is deleted when its task finishes."""

    __tablename__ = "fits"

    task_id: Mapped[str] = mapped_column(ForeignKey("tasks.id", ondelete="CASCADE"), primary_key=True)
    number: Mapped[int] = mapped_column(primary_key=True)
    stored: Mapped[bool] = mapped_column(default=False)
    fraction: Mapped[float] = mapped_column(default=0.0)
    seconds: Mapped[float] = mapped_column(default=0.0)
    crashes: Mapped[int] = mapped_column(server_default="0")
    seen_at: Mapped[float]
    """The time of the last progress report, on the database's clock."""
    outcome: Mapped[bytes | None] = mapped_column(deferred=True)
    """The fit's serialized output, once it is stored."""


class DatasetHoldRecord(Base):
    """A reference from an unfinished task to a dataset. Its foreign key prevents the dataset's deletion."""

    __tablename__ = "dataset_holds"

    task_id: Mapped[str] = mapped_column(ForeignKey("tasks.id", ondelete="CASCADE"), primary_key=True)
    dataset_id: Mapped[str] = mapped_column(ForeignKey("datasets.id"), primary_key=True)
