import itertools
import tempfile
from contextlib import nullcontext
from types import SimpleNamespace

import pytest
import sqlalchemy as sa

from swarmfit.server.execution import batch
from swarmfit.server.execution.workers import heartbeats, worker
from swarmfit.server.storage.database import generate_id, get_database_time

SLOT_COUNT = 4


class StopMainLoop(BaseException):
    pass


@pytest.fixture
def compute_process(database):
    """A `ComputeProcess` in the first of `SLOT_COUNT` slots."""
    database_url = database.url.render_as_string(hide_password=False)
    with tempfile.TemporaryFile() as idle_flags_file:
        idle_flags_file.truncate(SLOT_COUNT)
        process = worker.ComputeProcess(database_url, generate_id(), idle_flags_file.fileno(), slot=0)
        yield process
    process.database.close()


def test_idle_cores_are_divided_among_busy_processes(compute_process):
    core_counts = []
    for idle_count in range(SLOT_COUNT):
        busy_count = SLOT_COUNT - idle_count
        compute_process._idle_flags[:] = bytes([False] * busy_count + [True] * idle_count)
        core_counts.append(compute_process._get_idle_core_count())
    assert core_counts == [0, 0, 1, 3]


def test_process_survives_an_outage_at_each_startup_step(compute_process, monkeypatch):
    database = compute_process.database
    transaction_indices = itertools.count()
    failing_indices = (0, 2, 4, 7)  # The version check, the heartbeat, the release of claims and the queue poll.

    def wrap_with_outages(open_session):
        def open_session_or_fail(**options):
            if next(transaction_indices) in failing_indices:
                raise sa.exc.TimeoutError
            return open_session(**options)

        return open_session_or_fail

    def stop_main_loop(_):
        raise StopMainLoop

    monkeypatch.setattr(database, "open_read_session", wrap_with_outages(database.open_read_session))
    monkeypatch.setattr(database, "open_write_session", wrap_with_outages(database.open_write_session))
    monkeypatch.setattr(batch, "time", SimpleNamespace(sleep=lambda _: None))
    monkeypatch.setattr(worker, "warm_up_kernels", lambda: None)
    monkeypatch.setattr(worker.gc, "freeze", lambda: None)
    monkeypatch.setattr(worker.notifications, "listen_on_channel", lambda *_: nullcontext())
    monkeypatch.setattr(compute_process._scheduler, "wait_for_work", stop_main_loop)
    with pytest.raises(StopMainLoop):
        compute_process.run()
    with database.open_read_session() as session:
        assert session.scalars(heartbeats.select_live_worker_ids(session)).all() == [compute_process.worker_id]


def test_process_waits_until_workers_of_other_versions_stop(compute_process, database, monkeypatch):
    with database.open_write_session() as session:
        session.add(heartbeats.WorkerRecord(version="0.0.1", seen_at=get_database_time(session) + 3600))
    sleep_durations = []

    def expire_heartbeat(seconds):
        sleep_durations.append(seconds)
        with database.open_write_session() as session:
            expired_time = get_database_time(session) - heartbeats.HEARTBEAT_TIMEOUT_SECONDS - 1
            session.execute(sa.update(heartbeats.WorkerRecord).values(seen_at=expired_time))

    monkeypatch.setattr(worker, "time", SimpleNamespace(sleep=expire_heartbeat))
    compute_process._wait_for_other_versions()
    assert sleep_durations == [heartbeats.HEARTBEAT_INTERVAL_SECONDS]


def test_process_releases_no_claims_just_after_its_machine_was_suspended(compute_process, monkeypatch):
    releases = []
    monkeypatch.setattr(worker.queue, "release_abandoned_batches", lambda *_: releases.append(unix_time))
    monkeypatch.setattr(worker, "time", SimpleNamespace(time=lambda: unix_time, monotonic=lambda: monotonic_time))
    for unix_time, monotonic_time in [(0, 0), (2, 2), (100, 4), (105, 9), (110, 14)]:  # noqa: B007
        compute_process._send_heartbeat_and_clean_up()
    assert releases == [0, 2, 110]
