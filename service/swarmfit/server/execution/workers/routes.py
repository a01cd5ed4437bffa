"""Routes that list the live workers and report the service's readiness."""

from datetime import datetime
from typing import Literal

from fastapi import APIRouter, HTTPException

from swarmfit.schema import Schema
from swarmfit.server.execution import queue
from swarmfit.server.execution.workers import heartbeats
from swarmfit.server.http.dependencies import DatabaseDependency
from swarmfit.server.http.pagination import Page, PaginatorDependency
from swarmfit.server.http.problem_details import RETRY_AFTER_HEADERS, describe_errors

router = APIRouter(tags=["service"])


class Worker(Schema):
    """One compute process."""

    id: str
    host: str
    pid: int
    version: str
    started_at: datetime
    status: Literal["idle", "busy"]
    task_id: str | None
    """The id of the job or study that the worker is computing, or null if it is idle."""


@router.get("/workers")
def list_workers(database: DatabaseDependency, paginator: PaginatorDependency) -> Page[Worker]:
    """List the live compute processes on all machines."""
    task_ids_by_worker = queue.get_task_ids_by_worker(database)

    def describe_worker(worker: heartbeats.WorkerRecord) -> Worker:
        return Worker(
            id=worker.id,
            host=worker.host,
            pid=worker.pid,
            version=worker.version,
            started_at=worker.created_at,
            status="busy" if worker.id in task_ids_by_worker else "idle",
            task_id=task_ids_by_worker.get(worker.id),
        )

    with database.open_read_session() as session:
        return paginator.fetch_page(session, heartbeats.select_live_workers(session), describe_worker)


class Readiness(Schema):
    workers: int
    """The number of live compute processes."""


@router.get("/ready", responses=describe_errors(503))
def get_readiness(database: DatabaseDependency) -> Readiness:
    """Return 503 unless the database is reachable and at least one worker is alive. No API key is required."""
    with database.open_read_session() as session:
        live_workers = session.scalars(heartbeats.select_live_workers(session)).all()
    if live_workers:
        return Readiness(workers=len(live_workers))
    raise HTTPException(
        503, "No compute process is alive, so jobs would stay queued. See the workers' log.", RETRY_AFTER_HEADERS
    )
