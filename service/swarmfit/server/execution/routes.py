"""Routes common to every type of task."""

from collections.abc import AsyncIterable, Callable
from functools import partial
from typing import Annotated, Any

from fastapi import APIRouter, Depends, Query
from fastapi.concurrency import run_in_threadpool
from fastapi.sse import EventSourceResponse
from sqlalchemy import select
from sqlalchemy.orm import Session

from swarmfit.job_kinds import JobKind
from swarmfit.schema import Schema
from swarmfit.server.execution import lifecycle
from swarmfit.server.execution.http import SubmissionDependency, TaskState, WaiterDependency, WaitSeconds
from swarmfit.server.execution.records import TaskRecord, TaskStatus
from swarmfit.server.http.dependencies import DatabaseDependency, SettingsDependency
from swarmfit.server.http.pagination import NameQuery, Page, PaginatorDependency, build_name_filter
from swarmfit.server.http.problem_details import describe_errors
from swarmfit.server.storage.database import ID_PATTERN, Database, get_record

TaskPlanner = Callable[[Any, int, Session], TaskRecord]
"""A function from a request and a fit's memory limit in bytes to the record of a new task."""


def create_task_router(
    record_class: type[TaskRecord],
    *,
    request_schema: type[Schema],
    detail_schema: type[TaskState],
    summary_schema: type[TaskState],
    preview_schema: Any,
    build_record: TaskPlanner,
    build_preview: Callable[[Any], Schema],
) -> APIRouter:
    """Return the routes that create, preview, list, read, follow, cancel and delete the tasks of `record_class`.

    `build_preview` converts a record that is not stored to an instance of `preview_schema`, which may be a union.
    """
    noun = record_class.resource_name
    plural_noun = record_class.__tablename__
    router = APIRouter(prefix=f"/{plural_noun}", tags=[plural_noun])

    def load_state(database: Database, id: str, schema: type[TaskState] = detail_schema) -> TaskState:
        with database.open_read_session() as session:
            return schema.model_validate(get_record(session, record_class, id))

    def load_summary(database: DatabaseDependency, id: str) -> TaskState:
        return load_state(database, id, summary_schema)

    @router.post(
        "",
        name=f"create_{noun}",
        status_code=202,
        response_model=detail_schema,
        response_description=f"The {noun} is durably queued, and will finish even if the service restarts.",
        responses={
            200: {"model": detail_schema, "description": f"The {noun} finished within the `Prefer: wait` timeout."},
            **describe_errors(404, 429),
        },
    )
    async def create_task(
        body: request_schema,  # type: ignore[valid-type]
        settings: SettingsDependency,
        submission: SubmissionDependency,
    ) -> TaskState:
        build_requested_record = partial(build_record, body, settings.max_fit_memory_bytes)
        return await submission.submit_and_wait(record_class, body, build_requested_record, load_state)

    @router.post("/settings", name=f"preview_{noun}", response_model=preview_schema, responses=describe_errors(404))
    def preview_task(
        body: request_schema,  # type: ignore[valid-type]
        settings: SettingsDependency,
        database: DatabaseDependency,
    ) -> Schema:
        """Return the resolved settings for this request, with every default filled in. Nothing is queued."""
        with database.open_read_session() as session:
            record = build_record(body, settings.max_fit_memory_bytes, session)
            return build_preview(record)

    @router.get("", name=f"list_{plural_noun}", response_model=Page[summary_schema])  # type: ignore[valid-type]
    def list_tasks(
        database: DatabaseDependency,
        paginator: PaginatorDependency,
        status: TaskStatus | None = None,
        kind: JobKind | None = None,
        dataset_id: Annotated[str | None, Query(pattern=ID_PATTERN)] = None,
        name: NameQuery = None,
    ) -> Page[TaskState]:
        filters = {column: value for column, value in {"status": status, "kind": kind}.items() if value}
        query = select(record_class).filter_by(**filters).where(build_name_filter(record_class, name))
        query = record_class.filter_list_query(query, dataset_id)
        # Sorting by the base table's id lets a status filter use the (status, id) index.
        id_column = TaskRecord.__table__.c.id if status else None
        with database.open_read_session() as session:
            return paginator.fetch_page(session, query, summary_schema.model_validate, id_column)

    @router.get("/{id}", name=f"get_{noun}", response_model=detail_schema, responses=describe_errors(404))
    async def get_task(
        id: str, database: DatabaseDependency, waiter: WaiterDependency, wait_seconds: WaitSeconds
    ) -> TaskState:
        return await waiter.wait_until_finished(id, partial(load_state, database, id), wait_seconds)

    @router.get(
        "/{id}/events", name=f"get_{noun}_events", response_class=EventSourceResponse, responses=describe_errors(404)
    )
    async def stream_events(
        initial_state: Annotated[TaskState, Depends(load_summary)],
        database: DatabaseDependency,
        waiter: WaiterDependency,
    ) -> AsyncIterable[summary_schema]:  # type: ignore[valid-type]
        """Stream the current state and each change as server-sent events, until the job or study finishes."""
        async for state in waiter.stream_states(initial_state, partial(load_summary, database, initial_state.id)):
            yield state

    @router.post("/{id}/cancel", name=f"cancel_{noun}", response_model=detail_schema, responses=describe_errors(404))
    async def cancel_task(
        id: str, database: DatabaseDependency, waiter: WaiterDependency, wait_seconds: WaitSeconds
    ) -> TaskState:
        """Cancel the job or study within a second, keeping its completed work. A finished one is unchanged."""
        await run_in_threadpool(lifecycle.cancel_task, database, record_class, id)
        return await waiter.wait_until_finished(id, partial(load_state, database, id), wait_seconds)

    @router.delete("/{id}", name=f"delete_{noun}", status_code=204, responses=describe_errors(404, 409))
    def delete_task(id: str, database: DatabaseDependency) -> None:
        """Delete a finished job or study. An unfinished one gets a 409. A job's model is kept."""
        lifecycle.delete_task(database, record_class, id)

    return router
