"""Liveness of compute processes, detected by heartbeats on the database's clock."""

import os
import socket

import sqlalchemy as sa
from sqlalchemy.orm import Mapped, Session, mapped_column

from swarmfit import __version__
from swarmfit.server.storage.database import ResourceRecord, get_database_time

HEARTBEAT_INTERVAL_SECONDS = 2
HEARTBEAT_TIMEOUT_SECONDS = 10
"""The time without a heartbeat after which a worker counts as dead, and its claims are released."""


class WorkerRecord(ResourceRecord):
    """The registration of one compute process. A restarted process gets a new id."""

    __tablename__ = "workers"
    resource_name = "worker"

    host: Mapped[str] = mapped_column(default=socket.gethostname)
    pid: Mapped[int] = mapped_column(default=os.getpid)
    version: Mapped[str] = mapped_column(default=__version__)
    seen_at: Mapped[float]
    """The time of the last heartbeat, on the database's clock."""


def record_heartbeat(session: Session, worker_id: str) -> None:
    session.merge(WorkerRecord(id=worker_id, seen_at=get_database_time(session)))


def select_live_workers(session: Session) -> sa.Select[WorkerRecord]:
    return sa.select(WorkerRecord).where(_build_liveness_filter(session))


def select_live_worker_ids(session: Session) -> sa.Select[str]:
    return sa.select(WorkerRecord.id).where(_build_liveness_filter(session))


def delete_worker(session: Session, worker_id: str) -> None:
    """Unregister a worker that is known to be dead, without waiting for its heartbeat to time out."""
    session.execute(sa.delete(WorkerRecord).where(WorkerRecord.id == worker_id))


def delete_dead_workers(session: Session) -> None:
    session.execute(sa.delete(WorkerRecord).where(~_build_liveness_filter(session)))


def _build_liveness_filter(session: Session) -> sa.ColumnElement[bool]:
    return WorkerRecord.seen_at > get_database_time(session) - HEARTBEAT_TIMEOUT_SECONDS
