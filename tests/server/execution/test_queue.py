import pytest
import sqlalchemy as sa

from swarmfit.server.execution import queue
from swarmfit.server.execution.lifecycle import request_stop
from swarmfit.server.execution.records import TaskRecord
from swarmfit.server.execution.workers import heartbeats
from swarmfit.server.storage.database import generate_id

pytestmark = pytest.mark.filterwarnings("ignore:Flushing object")


def add_task(database, duration_class=0, compute_seconds=0, fit_seconds=0, is_stopping=False):
    """Enqueue a task of three batches that has already used `compute_seconds`, and return its id."""
    task = TaskRecord(
        id=generate_id(), type="job", fit_count=3, batch_size=1, lane=duration_class, seconds=compute_seconds
    )
    with database.open_write_session() as session:
        session.add(task)
        session.flush()
        queue.enqueue_task(session, task)
        if is_stopping:
            request_stop(task, "cancelled")
        queue.update_task_priority(session, task, fit_seconds)
    return task.id


def claim_next_batch(database, worker_id, duration_class=0):
    return queue.claim_batch(database, worker_id, duration_class, computing=True)


def drain_queue(database, duration_class=0):
    """Claim every batch in `duration_class`, and return their task ids in claim order."""
    task_ids = []
    while claim := claim_next_batch(database, "worker", duration_class):
        task_ids.append(claim.task_id)
    return task_ids


def test_small_tasks_are_claimed_in_fifo_order_before_long_running_tasks(database):
    hour_long_id = add_task(database, compute_seconds=3600)
    ten_second_id = add_task(database, compute_seconds=10)
    small_id = add_task(database, compute_seconds=0.5)
    new_id = add_task(database)
    assert drain_queue(database) == [small_id] * 3 + [new_id] * 3 + [ten_second_id] * 3 + [hour_long_id] * 3


def test_task_is_deferred_by_at_most_the_maximum_delay(database):
    hour_long_id = add_task(database, compute_seconds=3600)
    with database.open_write_session() as session:
        session.execute(sa.update(TaskRecord).values(due_at=TaskRecord.due_at - queue.MAX_DELAY_SECONDS))
    add_task(database)
    assert drain_queue(database)[0] == hour_long_id


def test_long_fit_demotes_a_task_and_a_stop_request_promotes_it(database):
    demoted_id = add_task(database, compute_seconds=100, fit_seconds=100)
    stopping_id = add_task(database, duration_class=3, compute_seconds=1000, fit_seconds=1000, is_stopping=True)
    task_ids_by_class = [set(drain_queue(database, duration_class)) for duration_class in range(4)]
    assert task_ids_by_class == [{stopping_id}, set(), {demoted_id}, set()]


def test_only_orphaned_claims_and_claims_of_dead_workers_are_released(database):
    add_task(database)
    add_task(database)
    active_claim = claim_next_batch(database, "local")
    orphaned_claim = claim_next_batch(database, "local")
    claim_next_batch(database, "alive")
    expired_claim = claim_next_batch(database, "dead")
    with database.open_write_session() as session:
        for worker_id in ("local", "alive"):
            heartbeats.record_heartbeat(session, worker_id)
        queue.release_abandoned_batches(session, heartbeats.select_live_worker_ids(session), "local", [active_claim])
    assert [claim_next_batch(database, "local") for _ in range(2)] == [orphaned_claim, expired_claim]
