"""Notifications between processes on commit: LISTEN/NOTIFY on PostgreSQL, and named pipes next to an SQLite file.

Delivery is best-effort, so a notification only reduces latency. Every listener also polls the database.
"""

import atexit
import errno
import os
import secrets
import selectors
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Literal

import sqlalchemy as sa
from sqlalchemy.orm import Session

from swarmfit.server.storage.database import Database

Channel = Literal["work_queued", "task_ended", "delivery_queued"]
Listener = Callable[[str], object]

POLL_INTERVAL_SECONDS = 1
"""The interval at which a listener thread checks its stop flag, and its delay before reconnecting."""


def publish_notification(session: Session, channel: Channel, message: str = "") -> None:
    """Send `message` to the listeners of `channel` when the transaction of `session` commits."""
    url = session.get_bind().engine.url
    if url.drivername == "sqlite":
        directory = _get_pipe_directory(url, channel)
        sa.event.listen(session, "after_commit", lambda _: _write_to_pipes(directory, message))
    else:
        session.execute(sa.select(sa.func.pg_notify(channel, message)))


@contextmanager
def listen_on_channel(database: Database, channel: Channel, listener: Listener) -> Iterator[None]:
    """Call `listener` with each message on another thread, which releases its connection after the block exits."""
    stopped = threading.Event()
    receive = _receive_from_pipe if database.sqlite_path else _receive_from_postgresql
    threading.Thread(target=receive, args=(database, channel, listener, stopped), name=channel, daemon=True).start()
    try:
        yield
    finally:
        stopped.set()


def _get_pipe_directory(url: sa.URL, channel: Channel) -> Path:
    return Path(f"{url.database}-notices", channel)


def _write_to_pipes(directory: Path, message: str) -> None:
    for path in directory.glob("*.pipe"):
        try:
            descriptor = os.open(path, os.O_WRONLY | os.O_NONBLOCK)
            with os.fdopen(descriptor, "wb", buffering=0) as pipe:
                pipe.write(f"{message}\n".encode())
        except OSError as error:
            if error.errno == errno.ENXIO:  # The pipe has no reader, so its listener has exited.
                path.unlink(missing_ok=True)


def _receive_from_pipe(database: Database, channel: Channel, listener: Listener, stopped: threading.Event) -> None:
    path = _get_pipe_directory(database.url, channel) / secrets.token_hex(8)
    path.parent.mkdir(parents=True, exist_ok=True)
    os.mkfifo(path)
    # Opening it for writing too prevents an end-of-file whenever a sender closes the pipe.
    descriptor = os.open(path, os.O_RDWR | os.O_NONBLOCK)
    with os.fdopen(descriptor, "rb", buffering=0) as pipe, selectors.DefaultSelector() as selector:
        # Senders delete a *.pipe file that has no reader, so the suffix is added only after the pipe is open.
        path = path.rename(path.with_suffix(".pipe"))
        atexit.register(path.unlink, missing_ok=True)
        selector.register(pipe, selectors.EVENT_READ)
        while not stopped.is_set():
            if selector.select(POLL_INTERVAL_SECONDS):
                for message in pipe.readall().decode().splitlines():
                    listener(message)


def _receive_from_postgresql(
    database: Database, channel: Channel, listener: Listener, stopped: threading.Event
) -> None:
    import psycopg

    while not stopped.is_set():
        with suppress(psycopg.OperationalError, sa.exc.DBAPIError), database.engine.connect() as connection:
            connection.execution_options(isolation_level="AUTOCOMMIT")
            driver_connection = connection.connection.driver_connection
            assert isinstance(driver_connection, psycopg.Connection)
            connection.detach()
            connection.exec_driver_sql(f"LISTEN {channel}")
            while not stopped.is_set():
                for notification in driver_connection.notifies(timeout=POLL_INTERVAL_SECONDS):
                    listener(notification.payload)
        stopped.wait(POLL_INTERVAL_SECONDS)
