"""Task submission and long polling over HTTP: the `Idempotency-Key` and `Prefer: wait` headers."""

import re
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from dataclasses import dataclass
from datetime import datetime
from functools import partial
from hashlib import sha256
from typing import Annotated

from fastapi import Depends, FastAPI, Header, Request, Response
from fastapi.concurrency import run_in_threadpool
from pydantic import ConfigDict
from sqlalchemy.orm import Session

from swarmfit.schema import Schema
from swarmfit.server.execution.lifecycle import IdempotencyToken, submit_task
from swarmfit.server.execution.records import TaskRecord, TaskStatus, TaskStatusMixin
from swarmfit.server.execution.waiters import TaskPollerRegistry, TaskWaiter
from swarmfit.server.http.dependencies import DatabaseDependency, SettingsDependency
from swarmfit.server.storage import notifications
from swarmfit.server.storage.database import Database

MAX_WAIT_SECONDS = 600
_WAIT_PREFERENCE_PATTERN = re.compile(r'(?:^|,)\s*wait\s*=\s*"?([0-9]+(?:\.[0-9]+)?)', re.IGNORECASE)


class TaskState(TaskStatusMixin, Schema):
    """The response fields common to jobs and studies."""

    model_config = ConfigDict(from_attributes=True)

    id: str
    status: TaskStatus
    error: str | None
    """The error message, if the status is `failed`."""
    created_at: datetime
    started_at: datetime | None
    ended_at: datetime | None
    version: str | None
    """The swarmfit version that computed the task."""


@asynccontextmanager
async def listen_for_finished_tasks(app: FastAPI) -> AsyncIterator[None]:
    """Create the app's poller registry, and notify it of finished tasks until the block exits."""
    app.state.task_pollers = TaskPollerRegistry()
    with notifications.listen_on_channel(app.state.database, "task_ended", app.state.task_pollers.on_task_finished):
        yield


async def _create_waiter(request: Request) -> TaskWaiter:
    return TaskWaiter(request.app.state.task_pollers, request.receive)


async def _parse_wait_seconds(
    request: Request,
    response: Response,
    prefer: Annotated[
        str | None,
        Header(
            description="`wait=SECONDS` delays the response until the job or study finishes (long polling), "
            f"for at most {MAX_WAIT_SECONDS} seconds."
        ),
    ] = None,
) -> float | None:
    """Return the timeout that `Prefer: wait` requests, or None. A malformed preference is ignored, as RFC 7240 says."""
    response.headers.add_vary_header("Prefer")
    if prefer is None:
        return None
    preferences = ",".join(request.headers.getlist("prefer"))  # `prefer` holds only the first such header.
    match = _WAIT_PREFERENCE_PATTERN.search(preferences)
    if match is None:
        return None
    return min(float(match[1]), MAX_WAIT_SECONDS)


WaiterDependency = Annotated[TaskWaiter, Depends(_create_waiter)]
WaitSeconds = Annotated[float | None, Depends(_parse_wait_seconds)]
IdempotencyKey = Annotated[
    str | None,
    Header(
        max_length=255, description="Any text. A retry with the same key and body returns the original job or study."
    ),
]


@dataclass
class Submission:
    """The dependencies and headers of a request that submits a task."""

    response: Response
    database: DatabaseDependency
    settings: SettingsDependency
    waiter: WaiterDependency
    wait_seconds: WaitSeconds
    idempotency_key: IdempotencyKey = None

    async def submit_and_wait[Task: TaskRecord, State: TaskState](
        self,
        record_class: type[Task],
        body: Schema,
        build_record: Callable[[Session], Task],
        load_state: Callable[[Database, str], State],
    ) -> State:
        """Submit the task that `build_record` returns, and return its state after any `Prefer: wait`."""
        token = self._build_idempotency_token(body)
        task_id = await run_in_threadpool(submit_task, self.database, self.settings, record_class, build_record, token)
        load_task_state = partial(load_state, self.database, task_id)
        state = await self.waiter.wait_until_finished(task_id, load_task_state, self.wait_seconds)
        self.response.headers["Location"] = f"/{record_class.__tablename__}/{task_id}"
        if state.is_finished and self.wait_seconds is not None:
            self.response.status_code = 200
        return state

    def _build_idempotency_token(self, body: Schema) -> IdempotencyToken | None:
        if not self.idempotency_key:
            return None
        serialized_body = ascii(body.model_dump(exclude_unset=True)).encode()
        digest = sha256(serialized_body).hexdigest()
        return IdempotencyToken(self.idempotency_key, digest)


SubmissionDependency = Annotated[Submission, Depends()]
