import asyncio
from dataclasses import dataclass

import pytest

from swarmfit.server.execution import waiters
from swarmfit.server.execution.waiters import TaskPollerRegistry, TaskWaiter


@dataclass(frozen=True)
class State:
    progress: int = 0
    is_finished: bool = False
    id: str = "task"


@pytest.fixture(autouse=True)
def short_poll_interval(monkeypatch):
    monkeypatch.setattr(waiters, "POLL_INTERVAL_SECONDS", 0.001)


def test_one_poller_serves_all_clients_when_the_notification_is_lost():
    reads = []  # `load_state` runs in several threads, and appending is atomic.

    def load_state():
        reads.append(1)
        return State(progress=min(len(reads) // 100, 2), is_finished=len(reads) >= 300)

    async def collect_stream(waiter):
        return [state async for state in waiter.stream_states(State(), load_state)]

    async def run_clients():
        waiter = TaskWaiter(TaskPollerRegistry(), asyncio.Event().wait)
        streams = [collect_stream(waiter) for _ in range(50)]
        long_polls = [waiter.wait_until_finished("task", load_state, 60) for _ in range(50)]
        return await asyncio.gather(*streams, *long_polls)

    results = asyncio.run(run_clients())
    final_state = State(2, is_finished=True)
    assert results[:50] == [[State(0), State(1), State(2), final_state]] * 50
    assert results[50:] == [final_state] * 50
    assert len(reads) == 300 + 100  # Each client reads the final state itself.


def test_polling_stops_when_all_clients_disconnect():
    async def receive_disconnect():
        return {"type": "http.disconnect"}

    async def count_tasks_after_disconnect():
        waiter = TaskWaiter(TaskPollerRegistry(), receive_disconnect)
        stream = waiter.stream_states(State(), lambda: State(1))
        assert [await anext(stream), await anext(stream)] == [State(0), State(1)]
        await stream.aclose()
        assert await asyncio.wait_for(waiter.wait_until_finished("task", State, 600), 60) == State()
        await asyncio.sleep(0.01)
        return len(asyncio.all_tasks())

    assert asyncio.run(count_tasks_after_disconnect()) == 1


def test_wait_preference_is_read_from_a_second_prefer_header(api, iris):
    body = {"dataset_id": api.upload_dataset(iris), "kind": "training", "budget": {"iterations": 1}}
    response = api.post("/jobs", json=body, headers=[("Prefer", "respond-async"), ("Prefer", "wait=100")])
    assert (response.status_code, response.json()["status"]) == (200, "succeeded")
