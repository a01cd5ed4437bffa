import sqlite3
from contextlib import closing

import pytest
import sqlalchemy as sa

from swarmfit.server.storage import wal
from swarmfit.server.storage.database import BACKGROUND_CHECKPOINT_BYTES, Database
from swarmfit.server.storage.migrate import migrate_database
from swarmfit.server.storage.outages import OUTAGE_ERRORS
from tests.servers import wait_until


@pytest.fixture
def database(tmp_path):
    with closing(Database(sa.make_url(f"sqlite:///{tmp_path}/swarmfit.db"))) as database:
        migrate_database(database)
        yield database


def is_write_locked(database):
    """Return whether a second `Database`, as another process has, cannot acquire the write lock."""
    with closing(Database(database.url)) as other_database:
        try:
            with other_database.acquire_write_lock():
                return False
        except OUTAGE_ERRORS:
            return True


def test_no_write_overlaps_a_checkpoint_on_sqlite_with_the_wal_reset_bug(database, monkeypatch):
    monkeypatch.setattr(wal, "HAS_WAL_RESET_BUG", True)
    monkeypatch.setattr(wal, "LOCK_TIMEOUT_SECONDS", 0)
    lock_states = []

    def record_lock_state(*_):
        lock_states.append(is_write_locked(database))

    @sa.event.listens_for(database.engine, "after_cursor_execute")
    def record_explicit_checkpoint(_connection, _cursor, statement, *_):
        if "wal_checkpoint" in statement:
            record_lock_state()

    database.truncate_wal()
    assert not is_write_locked(database)
    with database.open_bulk_write_session(BACKGROUND_CHECKPOINT_BYTES) as session:
        sa.event.listen(session, "after_commit", record_lock_state)  # An automatic checkpoint is part of the commit.
    wait_until(lambda: len(lock_states) == 3)
    assert lock_states == [True, True, True]


def test_truncation_is_deferred_until_an_open_reader_closes(database, tmp_path, monkeypatch):
    monkeypatch.setattr(wal, "TRUNCATION_RETRY_SECONDS", 0.01)
    wal_path = tmp_path / "swarmfit.db-wal"
    with closing(sqlite3.connect(database.sqlite_path, autocommit=False)) as reader:
        reader.execute("SELECT count(*) FROM datasets").fetchall()
        database.truncate_wal()
        with database.open_write_session() as session:
            assert session.scalar(sa.text("PRAGMA busy_timeout")) == 1000 * wal.LOCK_TIMEOUT_SECONDS
            session.execute(sa.text("CREATE TABLE written_beside_a_reader (id)"))
        assert wal_path.stat().st_size > 0
    wait_until(lambda: wal_path.stat().st_size == 0)
