"""Checkpoints of SQLite's write-ahead log (WAL), and the lock that keeps them from overlapping a commit.

Before SQLite 3.51.3, a checkpoint that starts while another connection's commit resets the WAL can corrupt the database
(https://sqlite.org/wal.html#walresetbug). SQLite's own write lock does not prevent that, since an automatic checkpoint
runs after its commit has released the lock. Writes and checkpoints therefore hold `acquire_write_lock`.
"""

import fcntl
import os
import sqlite3
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext, suppress
from pathlib import Path

import sqlalchemy as sa

from swarmfit.server.storage.outages import OUTAGE_ERRORS

HAS_WAL_RESET_BUG = sqlite3.sqlite_version_info < (3, 51, 3)
LOCK_TIMEOUT_SECONDS = 60
LOCK_POLL_SECONDS = 0.001
READER_TIMEOUT_SECONDS = 0.2
"""The maximum wait of a truncation for open readers. It outlasts an ordinary query, and delays all writers."""
TRUNCATION_RETRY_SECONDS = 1


class WriteAheadLog:
    """The WAL of the SQLite database that `engine` connects to, which is in `directory`."""

    def __init__(self, engine: sa.Engine, directory: Path) -> None:
        self._engine = engine
        self._directory = directory
        self._thread_lock = threading.Lock()  # With it, only one thread of a process polls the file lock.
        self._retry_timer = threading.Timer(TRUNCATION_RETRY_SECONDS, self.truncate)

    @contextmanager
    def acquire_write_lock(self) -> Iterator[None]:
        """Exclude the writes and checkpoints of all other threads and processes until the block exits."""
        deadline = time.monotonic() + LOCK_TIMEOUT_SECONDS
        with self._thread_lock:
            descriptor = os.open(self._directory, os.O_RDONLY)
            try:
                _lock_file(descriptor, deadline)
                yield
            finally:
                os.close(descriptor)

    def start_checkpoint(self) -> None:
        """Copy the WAL to the main file on another thread. If that fails, a later commit does it."""
        threading.Thread(target=self._try_checkpoint, args=["PASSIVE", 0], name="checkpoint", daemon=True).start()

    def truncate(self) -> None:
        """Empty the WAL. If a reader, such as a backup, still needs it, return and retry in the background."""
        reader_timeout_seconds = 0 if self._retry_timer.is_alive() else READER_TIMEOUT_SECONDS
        if self._try_checkpoint("TRUNCATE", reader_timeout_seconds):
            return
        timer = threading.Timer(TRUNCATION_RETRY_SECONDS, self.truncate)
        timer.daemon = True
        with self._thread_lock:
            self.cancel_retry()
            self._retry_timer = timer
            timer.start()

    def cancel_retry(self) -> None:
        self._retry_timer.cancel()

    def _try_checkpoint(self, mode: str, reader_timeout_seconds: float) -> bool:
        """Run `PRAGMA wal_checkpoint(mode)`, and return whether it completed."""
        can_overlap_writes = mode == "PASSIVE" and not HAS_WAL_RESET_BUG
        lock = nullcontext() if can_overlap_writes else self.acquire_write_lock()
        with suppress(OSError, *OUTAGE_ERRORS), lock, self._engine.connect() as connection:
            connection.exec_driver_sql(f"PRAGMA busy_timeout = {1000 * reader_timeout_seconds:.0f}")
            try:
                is_blocked = connection.exec_driver_sql(f"PRAGMA wal_checkpoint({mode})").scalar()
                return not is_blocked
            finally:
                connection.exec_driver_sql(f"PRAGMA busy_timeout = {1000 * LOCK_TIMEOUT_SECONDS:.0f}")
        return False


def _lock_file(descriptor: int, deadline: float) -> None:
    """Lock `descriptor` exclusively, or raise a timeout at `deadline`. A blocking `flock` would have no timeout."""
    while True:
        with suppress(BlockingIOError):
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
            return
        if time.monotonic() >= deadline:
            raise sa.exc.TimeoutError(f"The database's write lock was not free within {LOCK_TIMEOUT_SECONDS} seconds.")
        time.sleep(LOCK_POLL_SECONDS)
