"""Classification of database errors as transient outages or permanent failures."""

from sqlalchemy import exc
from sqlalchemy.engine import ExceptionContext

READ_ONLY_SQLSTATE = "25006"
TRANSIENT_ERROR_CODES = (
    # SQLSTATE classes: connection errors, deadlocks, insufficient resources, shutdowns and system errors.
    *("08", "40", "53", "57", "58"),
    # SQLSTATE codes: a failover, and the idle-transaction, transaction and lock timeouts.
    *(READ_ONLY_SQLSTATE, "25P03", "25P04", "55P03"),
    *(f"SQLITE_{name}" for name in ("BUSY", "LOCKED", "PROTOCOL", "FULL", "IOERR", "CANTOPEN", "READONLY", "NOMEM")),
)
DISK_FULL_ERROR_CODES = ("53100", "SQLITE_FULL", "SQLITE_IOERR_SHMSIZE")


class OutageError(exc.OperationalError):
    """A transient error: the database is unreachable, read-only, overloaded or out of space."""

    @property
    def is_disk_full(self) -> bool:
        return _get_error_code(self.orig) in DISK_FULL_ERROR_CODES


OUTAGE_ERRORS = (OutageError, exc.TimeoutError)
"""The errors that a retry may resolve. `exc.TimeoutError` means a timeout on the connection pool or the write lock."""


def detect_outage(context: ExceptionContext) -> OutageError | None:
    """Return an `OutageError` to raise in place of a transient error. This is the engine's `handle_error` listener."""
    code = _get_error_code(context.original_exception)
    if code == READ_ONLY_SQLSTATE:
        # Discard the connection: its session stays read-only, and after a failover it points to the wrong server.
        context.is_disconnect = True
    if code:
        is_transient = code.startswith(TRANSIENT_ERROR_CODES)
    else:
        is_transient = isinstance(context.sqlalchemy_exception, exc.OperationalError | exc.InterfaceError)
    if context.is_pre_ping or not is_transient:
        return None
    return OutageError(None, None, context.original_exception, connection_invalidated=context.is_disconnect)


def _get_error_code(error: BaseException | None) -> str | None:
    """Return PostgreSQL's SQLSTATE or SQLite's error name, or None for a connection failure, which has neither."""
    return getattr(error, "sqlstate", None) or getattr(error, "sqlite_errorname", None)
