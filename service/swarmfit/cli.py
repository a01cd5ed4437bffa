"""The `swarmfit` command. Each subcommand imports its dependencies lazily, so that `--help` is fast."""

import gc
import logging
import signal
import sys
import threading
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from swarmfit.server.logs import configure_logging

if TYPE_CHECKING:
    from swarmfit.server.execution.workers.supervisor import Supervisor
    from swarmfit.server.settings import ServiceSettings
    from swarmfit.server.storage.database import Database

log = logging.getLogger(__name__)

# Typer's formatted tracebacks are disabled because they can print local variables, which hold keys and passwords.
main = typer.Typer(add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False)

HostOption = Annotated[
    str | None,
    typer.Option(help="The listen address. A non-loopback address requires API keys.", show_default="127.0.0.1"),
]
PortOption = Annotated[int | None, typer.Option(show_default="8000")]
WorkersOption = Annotated[
    int | None, typer.Option(help="The number of worker processes.", show_default="one per usable core")
]
DataDirOption = Annotated[Path | None, typer.Option(help="The directory of the SQLite database.", show_default="data")]
DatabaseUrlOption = Annotated[str | None, typer.Option(help="postgresql://USER:PASSWORD@HOST/NAME, instead of SQLite.")]


@main.callback()
def _initialize_logging() -> None:
    """Models and marker panels for a lab's table. Each option is also a SWARMFIT_* environment variable."""
    configure_logging()


@main.command()
def serve(
    host: HostOption = None,
    port: PortOption = None,
    workers: WorkersOption = None,
    data_dir: DataDirOption = None,
    database_url: DatabaseUrlOption = None,
) -> None:
    """Migrate the database, then run the API and the worker processes."""
    from swarmfit.server.settings import is_loopback

    settings = _load_settings(host=host, port=port, workers=workers, data_dir=data_dir, database_url=database_url)
    if not settings.has_keys and not is_loopback(settings.host):
        sys.exit(f"Anyone who can reach {settings.host} could read your data. Set SWARMFIT_API_KEYS to listen there.")
    gc.disable()  # Collections would take a fifth of the import time. `HttpServer` enables them again.
    with _create_supervisor(settings):  # first, so that the workers warm up while the API is imported
        from swarmfit.server.app import create_app
        from swarmfit.server.http.server import HttpServer

        HttpServer(create_app(settings), settings.host, settings.port).run()


@main.command()
def worker(
    workers: WorkersOption = None, data_dir: DataDirOption = None, database_url: DatabaseUrlOption = None
) -> None:
    """Migrate the database, then run only the worker processes."""
    settings = _load_settings(workers=workers, data_dir=data_dir, database_url=database_url)
    with _create_supervisor(settings):
        log.info("Compute processes: %d. Press Ctrl-C to stop.", settings.workers)
        threading.Event().wait()


@main.command()
def migrate(data_dir: DataDirOption = None, database_url: DatabaseUrlOption = None) -> None:
    """Create the database schema, or upgrade it to this version."""
    _open_migrated_database(_load_settings(data_dir=data_dir, database_url=database_url))


@main.command()
def backup(
    path: Annotated[Path, typer.Argument(help="The file to create.")],
    data_dir: DataDirOption = None,
    database_url: DatabaseUrlOption = None,
) -> None:
    """Write a consistent copy of the database, even while the service runs. PostgreSQL needs pg_dump."""
    import sqlite3

    from swarmfit.errors import SwarmfitError
    from swarmfit.server.storage.backup import write_backup

    settings = _load_settings(data_dir=data_dir, database_url=database_url)
    try:
        write_backup(settings.sqlalchemy_url, path)
    except (SwarmfitError, sqlite3.Error, OSError) as error:
        sys.exit(f"The backup failed: {error}")


def _load_settings(**options: object) -> ServiceSettings:
    """Return the settings from the environment, overridden by the `options` that are not None. Exit if invalid."""
    from pydantic import ValidationError

    from swarmfit.server.settings import ServiceSettings

    overrides = {name: value for name, value in options.items() if value is not None}
    try:
        return ServiceSettings(**overrides)  # type: ignore[arg-type]
    except ValidationError as validation_error:
        messages = []
        for error in validation_error.errors():
            setting_name = ".".join(map(str, error["loc"]))
            messages.append(f"{setting_name}: {error['msg']}")
        sys.exit("\n".join(messages))


def _create_supervisor(settings: ServiceSettings) -> Supervisor:
    """Migrate the database, start the webhook sender if configured, and return the workers' supervisor."""
    from swarmfit.server.execution.workers.supervisor import Supervisor

    # SIGTERM unwinds the stack as Ctrl-C does, so that the supervisor's `__exit__` runs.
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))
    database = _open_migrated_database(settings)
    if settings.webhook_hosts:
        from swarmfit.server.webhooks.sender import WebhookSender

        WebhookSender(database, settings.webhook_hosts).start()
    return Supervisor(database, settings.workers)


def _open_migrated_database(settings: ServiceSettings) -> Database:
    """Open and migrate the database. Exit with a message if that fails."""
    from sqlalchemy.exc import DBAPIError

    from swarmfit.errors import SwarmfitError
    from swarmfit.server.datasets.store import delete_orphaned_chunks
    from swarmfit.server.storage.database import OUTAGE_ERRORS, Database
    from swarmfit.server.storage.migrate import migrate_database

    database = Database(settings.sqlalchemy_url)
    try:
        migrate_database(database)
        delete_orphaned_chunks(database)  # left by an interrupted deletion
    except SwarmfitError as error:
        sys.exit(str(error))
    except (DBAPIError, *OUTAGE_ERRORS, OSError) as error:
        sys.exit(f"The database cannot be opened: {getattr(error, 'orig', error)}")
    return database
