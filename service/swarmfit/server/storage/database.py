"""Transactions and column types that behave the same on SQLite and PostgreSQL."""

import re
import secrets
import shutil
import sqlite3
import time
import zlib
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, ClassVar

import sqlalchemy as sa
from sqlalchemy.orm import DeclarativeBase, Mapped, Session, mapped_column

from swarmfit.errors import DiskFull, NotFound
from swarmfit.server.storage.outages import OUTAGE_ERRORS as OUTAGE_ERRORS
from swarmfit.server.storage.outages import OutageError, detect_outage
from swarmfit.server.storage.wal import LOCK_TIMEOUT_SECONDS, WriteAheadLog

ID_PATTERN = "^[0-9a-f]{24}$"
RESERVED_DISK_BYTES = 32_000_000
"""Disk space that uploads must leave free under SQLite, because even a deletion writes to the write-ahead log (WAL)."""
BACKGROUND_CHECKPOINT_BYTES = 8_000_000
"""The size from which a write is checkpointed in the background. A smaller one seldom triggers a checkpoint."""


def generate_id() -> str:
    """Return a microsecond timestamp followed by random digits, so that ids sort by age and can serve as cursors."""
    microseconds = time.time_ns() // 1000
    return f"{microseconds:014x}{secrets.token_hex(5)}"


def is_valid_id(text: str) -> bool:
    return re.fullmatch(ID_PATTERN, text) is not None


def get_utc_now() -> datetime:
    return datetime.now(UTC)


class UtcDateTime(sa.TypeDecorator[datetime]):
    """A timestamp column that is always read as UTC. SQLite does not store the time zone."""

    impl = sa.DateTime(timezone=True)
    cache_ok = True

    def process_result_value(self, value: datetime | None, dialect: sa.Dialect) -> datetime | None:
        if value is None:
            return None
        return value.astimezone(UTC) if value.tzinfo else value.replace(tzinfo=UTC)


class Base(DeclarativeBase):
    # SQLite can alter only those constraints that have names.
    metadata = sa.MetaData(
        naming_convention={
            "pk": "pk_%(table_name)s",
            "fk": "fk_%(table_name)s_%(column_0_name)s",
            "uq": "uq_%(table_name)s_%(column_0_N_name)s",
            "ix": "ix_%(table_name)s_%(column_0_N_name)s",
        }
    )
    type_annotation_map: ClassVar = {datetime: UtcDateTime, float: sa.Double}


class ResourceRecord(Base):
    """A resource that the API lists, gets and deletes."""

    __abstract__ = True
    resource_name: ClassVar[str]
    """The noun for this resource in error messages."""

    id: Mapped[str] = mapped_column(primary_key=True, default=generate_id, sort_order=-1)
    created_at: Mapped[datetime] = mapped_column(default=get_utc_now, sort_order=-1)


def get_record[R: ResourceRecord](session: Session, record_type: type[R], id: str, *, lock: bool = False) -> R:
    """Return the record with this `id`, or raise `NotFound`. With `lock`, lock its row until the transaction ends."""
    record = session.get(record_type, id, with_for_update=lock or None) if is_valid_id(id) else None
    if record is None:
        raise NotFound(f"There is no {record_type.resource_name} with the id {id[:100]!r}. It may have been deleted.")
    return record


def acquire_advisory_lock(session: Session, name: str) -> None:
    """Acquire the advisory lock `name` until the write transaction ends.

    This is a no-op on SQLite, which serializes all write transactions.
    """
    if session.get_bind().dialect.name == "postgresql":
        lock_key = zlib.crc32(f"swarmfit {name}".encode())
        session.execute(sa.select(sa.func.pg_advisory_xact_lock(lock_key)))


def get_database_time(session: Session) -> sa.ColumnElement[float]:
    """Return an SQL expression for the database's Unix time in seconds, the only clock that all machines share."""
    if session.get_bind().dialect.name == "postgresql":
        return sa.literal_column("date_part('epoch', clock_timestamp())", sa.Double)
    # 2440587.5 is the Julian day of the Unix epoch.
    return sa.literal_column("((julianday('now') - 2440587.5) * 86400)", sa.Double)


class Database:
    """A connection pool for an SQLite or PostgreSQL database, and the factory of its sessions."""

    def __init__(self, url: sa.URL) -> None:
        self.url = url
        self.sqlite_path = Path(url.database or "") if url.drivername == "sqlite" else None
        self._wal: WriteAheadLog | None = None
        connect_args: dict[str, object]
        if self.sqlite_path:
            connect_args = {"timeout": LOCK_TIMEOUT_SECONDS}
            self.engine = sa.create_engine(url, hide_parameters=True, max_overflow=-1, connect_args=connect_args)
            sa.event.listen(self.engine, "connect", _configure_sqlite)
            sa.event.listen(self.engine, "checkout", _reset_sqlite_pragmas)
            self._read_engine = self.engine
            self._wal = WriteAheadLog(self.engine, self.sqlite_path.parent)
        else:
            connect_args = {
                "connect_timeout": 5,
                "keepalives_idle": 10,
                "tcp_user_timeout": 30_000,
                "client_encoding": "utf8",
            }
            self.engine = sa.create_engine(url, hide_parameters=True, pool_pre_ping=True, connect_args=connect_args)
            sa.event.listen(self.engine, "connect", _configure_postgresql)
            self._read_engine = self.engine.execution_options(isolation_level="AUTOCOMMIT")
        sa.event.listen(self.engine, "handle_error", detect_outage)

    def close(self) -> None:
        """Close the pooled connections."""
        if self._wal:
            self._wal.cancel_retry()
        self.engine.dispose()

    def acquire_write_lock(self) -> AbstractContextManager[None]:
        """Exclude all other writers to SQLite for a `with` block. This is a no-op on PostgreSQL."""
        return self._wal.acquire_write_lock() if self._wal else nullcontext()

    def open_read_session(self) -> Session:
        """Return a session for a `with` block, in which each statement sees all previously committed data."""
        return Session(self._read_engine)

    @contextmanager
    def open_write_session(self, *, durable: bool = True, enforce_foreign_keys: bool = True) -> Iterator[Session]:
        """Open a transaction that commits when the block exits.

        On SQLite it blocks all other writers, so do any computation before opening it.
        If `durable` is False, the commit is not flushed to disk, and a power failure may undo it.
        If `enforce_foreign_keys` is False, SQLite neither cascades nor checks foreign keys.
        """
        try:
            with self.acquire_write_lock(), Session(self.engine, expire_on_commit=False) as session, session.begin():
                execute_sql = session.connection().exec_driver_sql
                if self.sqlite_path:
                    if durable:
                        execute_sql("PRAGMA synchronous = FULL")
                    if not enforce_foreign_keys:
                        execute_sql("PRAGMA foreign_keys = OFF")
                    execute_sql("BEGIN IMMEDIATE")
                elif not durable:
                    execute_sql("SET LOCAL synchronous_commit = off")
                yield session
        except OutageError as outage:
            if outage.is_disk_full:
                self.truncate_wal()  # The WAL still holds the pages of the failed transaction.
            raise

    @contextmanager
    def open_bulk_write_session(self, nbytes: int) -> Iterator[Session]:
        """Open a transaction that writes about `nbytes`. On SQLite, raise `DiskFull` if they would not fit.

        SQLite normally checkpoints its WAL during the commit of a large write. A background thread does so instead.
        """
        deferred_wal = self._wal if nbytes >= BACKGROUND_CHECKPOINT_BYTES else None
        with self.open_write_session() as session:
            connection = session.connection()
            if self.sqlite_path:
                _check_disk_space(connection, self.sqlite_path.parent, nbytes)
            if deferred_wal:
                connection.exec_driver_sql("PRAGMA wal_autocheckpoint = 0")
                connection.detach()  # A connection with this setting must not return to the pool.
            yield session
        if deferred_wal:
            deferred_wal.start_checkpoint()

    def truncate_wal(self) -> None:
        """Truncate SQLite's WAL, which occupies disk space and retains copies of deleted data.

        While a reader needs the WAL, this returns without waiting, and the truncation follows when the reader closes.
        """
        if self._wal:
            self._wal.truncate()


def _check_disk_space(connection: sa.Connection, directory: Path, nbytes: int) -> None:
    """Raise `DiskFull` unless `directory` can hold `nbytes` twice: in SQLite's WAL, and then in its main file."""
    free_pages_query = "SELECT freelist_count * page_size FROM pragma_freelist_count, pragma_page_size"
    reusable_bytes = connection.exec_driver_sql(free_pages_query).scalar() or 0
    main_file_growth_bytes = max(nbytes - reusable_bytes, 0)
    required_bytes = nbytes + main_file_growth_bytes + RESERVED_DISK_BYTES
    if shutil.disk_usage(directory).free < required_bytes:
        raise DiskFull


def _configure_postgresql(connection: Any, _: object) -> None:
    # Otherwise a process that hangs inside a transaction would hold its locks for hours.
    connection.execute("SET idle_in_transaction_session_timeout = '10s'")
    connection.commit()


def _configure_sqlite(connection: sqlite3.Connection, _: object) -> None:
    connection.isolation_level = "IMMEDIATE"
    connection.execute("PRAGMA secure_delete = ON")
    connection.execute("PRAGMA journal_size_limit = 64000000")


def _reset_sqlite_pragmas(connection: sqlite3.Connection, *_: object) -> None:
    """Restore the pragmas that `Database.open_write_session` may have changed."""
    connection.execute("PRAGMA synchronous = NORMAL")
    connection.execute("PRAGMA foreign_keys = ON")
