"""Long polling and event streams on the event loop. All clients that wait for one task share one database poller."""

import asyncio
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import contextmanager, suppress
from itertools import count
from typing import TYPE_CHECKING, Any

from fastapi.concurrency import run_in_threadpool
from starlette.types import Receive

from swarmfit.errors import NotFound
from swarmfit.server.http.disconnects import wait_for_disconnect
from swarmfit.server.storage.database import OUTAGE_ERRORS

if TYPE_CHECKING:
    from swarmfit.server.execution.http import TaskState

POLL_INTERVAL_SECONDS = 0.25
FALLBACK_POLL_TICKS = 8
"""The number of poll intervals between reads of a task that has no event stream.

Such reads only guard against a lost `task_ended` notification.
"""


class TaskPoller:
    """A loop that polls one task for all its subscribers, until the task finishes or cannot be read.

    Each subscriber then reads the task once more, with its own response schema.
    """

    def __init__(self, load_state: Callable[[], TaskState]) -> None:
        self.client_count = 0
        self.stream_count = 0
        self.changed = asyncio.Event()
        """An event that is set when `state` changes or polling stops. Each change replaces it with a new event."""
        self.set_loader(load_state)
        self.polling_task = asyncio.create_task(self._poll_until_finished())
        self.polling_task.add_done_callback(lambda _: self.changed.set())

    def set_loader(self, load_state: Callable[[], TaskState]) -> None:
        """Poll with `load_state`, and reset `state` so that it never holds a value that was read before this call."""
        self._load_state = load_state
        self.state: Any = None

    async def _poll_until_finished(self) -> None:
        for tick in count(1):
            await asyncio.sleep(POLL_INTERVAL_SECONDS)
            is_fallback_tick = tick % FALLBACK_POLL_TICKS == 0
            if not self.stream_count and not is_fallback_tick:
                continue
            load_state = self._load_state
            try:
                state = await run_in_threadpool(load_state)
            except OUTAGE_ERRORS:
                continue
            except Exception:  # Each subscriber's own read raises the error in its request.
                return
            if state.is_finished:
                return
            # If `set_loader` ran during the read, the state is stale or has another schema.
            if load_state is self._load_state and state != self.state:
                self.changed.set()
                self.state = state
                self.changed = asyncio.Event()


class TaskPollerRegistry:
    """The pollers of one API process, with one for each task that has subscribers."""

    def __init__(self) -> None:
        self.is_closing = False
        self._pollers: dict[str, TaskPoller] = {}
        self._loop = asyncio.get_running_loop()

    @contextmanager
    def subscribe(
        self, task_id: str, load_state: Callable[[], TaskState], *, is_stream: bool = False
    ) -> Iterator[TaskPoller]:
        """Yield the poller of `task_id`, which starts with its first subscriber and stops with its last.

        If `is_stream` is true, the poller reads the task at every tick, with this `load_state`.
        """
        poller = self._pollers.get(task_id)
        if poller is None or poller.polling_task.done():
            poller = TaskPoller(load_state)
            self._pollers[task_id] = poller
        elif is_stream:
            poller.set_loader(load_state)
        poller.client_count += 1
        if is_stream:
            poller.stream_count += 1
        try:
            yield poller
        finally:
            poller.client_count -= 1
            if is_stream:
                poller.stream_count -= 1
            if not poller.client_count and self._pollers.get(task_id) is poller:
                self._stop_poller(task_id)

    def on_task_finished(self, task_id: str) -> None:
        """Wake the subscribers of `task_id`. Any thread may call this."""
        if task_id in self._pollers:  # Most tasks have no subscriber in this process.
            self._loop.call_soon_threadsafe(self._stop_poller, task_id)

    def close(self) -> None:
        """Make every subscriber respond immediately, so that the server can shut down."""
        self.is_closing = True
        for task_id in list(self._pollers):
            self._stop_poller(task_id)

    def _stop_poller(self, task_id: str) -> None:
        if poller := self._pollers.pop(task_id, None):
            poller.polling_task.cancel()


class TaskWaiter:
    """Long polling and state streaming for one request. `receive` is its ASGI channel, which reports a disconnect."""

    def __init__(self, registry: TaskPollerRegistry, receive: Receive) -> None:
        self._registry = registry
        self._receive = receive

    async def wait_until_finished[State: TaskState](
        self, task_id: str, load_state: Callable[[], State], timeout_seconds: float | None
    ) -> State:
        """Return the task's final state, or its latest state on a timeout, a disconnect or a server shutdown.

        If `timeout_seconds` is None or 0, return the current state immediately.
        """
        if not timeout_seconds:
            return await run_in_threadpool(load_state)
        state: State | None = None
        timeout_task = asyncio.create_task(self._wait_for_disconnect(timeout_seconds))
        try:
            while True:
                # Subscribe before reading, or a notification between the two would be lost.
                with self._registry.subscribe(task_id, load_state) as poller:
                    state = await _refresh_state(load_state, state)
                    if state.is_finished or self._registry.is_closing or timeout_task.done():
                        return state
                    await asyncio.wait([poller.polling_task, timeout_task], return_when=asyncio.FIRST_COMPLETED)
        finally:
            timeout_task.cancel()

    async def stream_states[State: TaskState](
        self, state: State, load_state: Callable[[], State]
    ) -> AsyncIterator[State]:
        """Yield `state`, then each changed state until the task finishes or the server shuts down."""
        yield state
        with suppress(NotFound):  # The task finished and was deleted between two reads.
            while not state.is_finished and not self._registry.is_closing:
                with self._registry.subscribe(state.id, load_state, is_stream=True) as poller:
                    while not poller.polling_task.done():
                        if poller.state in (None, state):
                            await poller.changed.wait()
                        else:
                            state = poller.state
                            yield state
                previous_state = state
                state = await _refresh_state(load_state, previous_state)
                if state != previous_state:
                    yield state

    async def _wait_for_disconnect(self, timeout_seconds: float) -> None:
        """Return when the client disconnects or `timeout_seconds` elapse."""
        with suppress(TimeoutError):
            async with asyncio.timeout(timeout_seconds):
                await wait_for_disconnect(self._receive)


async def _refresh_state[State: TaskState](load_state: Callable[[], State], previous_state: State | None) -> State:
    """Return the task's current state. During a database outage, fall back to `previous_state` unless it is None."""
    try:
        return await run_in_threadpool(load_state)
    except OUTAGE_ERRORS:
        if previous_state is None:
            raise
        return previous_state
