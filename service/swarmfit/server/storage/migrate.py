"""Database schema migration with Alembic."""

from pathlib import Path

from alembic import command
from alembic.config import Config
from alembic.migration import MigrationContext
from alembic.script import ScriptDirectory
from sqlalchemy import text
from sqlalchemy.orm import Session

from swarmfit import __version__
from swarmfit.errors import Conflict
from swarmfit.server.storage.database import Database, acquire_advisory_lock

_PACKAGE_DIRECTORY = Path(__file__).parents[2]
_WHEEL_MIGRATIONS = _PACKAGE_DIRECTORY / "migrations"
MIGRATIONS_DIRECTORY = _WHEEL_MIGRATIONS if _WHEEL_MIGRATIONS.is_dir() else _PACKAGE_DIRECTORY.parents[1] / "migrations"
"""The Alembic scripts, which are inside the package in a wheel and at the repository root in a checkout."""


def migrate_database(database: Database) -> None:
    """Upgrade `database` to the latest schema revision. Several processes may call this concurrently."""
    if database.sqlite_path:
        _initialize_sqlite(database, database.sqlite_path.parent)
    config = Config()
    config.set_main_option("script_location", str(MIGRATIONS_DIRECTORY).replace("%", "%%"))
    known_revisions = {script.revision for script in ScriptDirectory.from_config(config).walk_revisions()}
    with database.open_write_session() as session:
        if not database.sqlite_path:
            _check_postgresql_encoding(session)
        acquire_advisory_lock(session, "migration")
        config.attributes["connection"] = session.connection()
        revision = MigrationContext.configure(session.connection()).get_current_revision()
        if revision is not None and revision not in known_revisions:
            raise Conflict(
                f"The database (schema {revision}) was written by a newer swarmfit than this one ({__version__}). "
                "Upgrade swarmfit, or restore a backup from before the upgrade."
            )
        command.upgrade(config, "head")


def _check_postgresql_encoding(session: Session) -> None:
    encoding = session.scalar(text("SHOW server_encoding"))
    if encoding != "UTF8":
        raise Conflict(
            f"The database's encoding is {encoding}, which cannot represent every name and label. "
            "Create one with ENCODING 'UTF8' TEMPLATE template0."
        )


def _initialize_sqlite(database: Database, directory: Path) -> None:
    """Create the SQLite file in `directory` if it does not exist, and switch it to write-ahead logging."""
    directory.mkdir(mode=0o700, parents=True, exist_ok=True)
    # SQLite fails instead of waiting when two processes change the journal mode at the same time.
    with database.acquire_write_lock(), database.engine.connect() as connection:
        # Large pages suit datasets and models, which are large blobs. This affects only a new file.
        connection.exec_driver_sql("PRAGMA page_size = 16384")
        connection.exec_driver_sql("PRAGMA journal_mode = WAL")
