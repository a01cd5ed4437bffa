"""Consistent backups of a database that is in use."""

import os
import sqlite3
import subprocess
import tempfile
from contextlib import closing
from pathlib import Path
from typing import Any

import sqlalchemy as sa

from swarmfit.errors import Conflict, NotFound


def write_backup(url: sa.URL, path: Path) -> None:
    """Write a snapshot of the database at `url` to the new file `path`, which appears only once it is complete."""
    if path.exists():
        raise Conflict(f"{path} already exists. Name a new file.")
    dump_database = _dump_sqlite if url.drivername == "sqlite" else _dump_postgresql
    with tempfile.NamedTemporaryFile(dir=path.parent, prefix=f"{path.name}.partial-", delete_on_close=False) as file:
        dump_database(url, file.name)
        os.fsync(file.fileno())
        Path(file.name).rename(path)
    directory_descriptor = os.open(path.parent, os.O_RDONLY)
    os.fsync(directory_descriptor)  # The rename, too, must survive a power failure.
    os.close(directory_descriptor)


def _dump_sqlite(url: sa.URL, output_path: str) -> None:
    """Copy the database in one read transaction. SQLite's `.backup` would restart at each concurrent write."""
    database_path = Path(url.database or "").absolute()
    if not database_path.is_file():
        raise NotFound(f"There is no database at {database_path}. Set --data-dir or --database-url.")
    with closing(sqlite3.connect(f"{database_path.as_uri()}?mode=ro", uri=True)) as connection:
        connection.execute("VACUUM INTO ?", [output_path])


def _dump_postgresql(url: sa.URL, output_path: str) -> None:
    from psycopg.conninfo import make_conninfo

    parameters: dict[str, Any] = {**url.translate_connect_args(username="user", database="dbname"), **url.query}
    environment = dict(os.environ)
    if "password" in parameters:  # Any user can read a process's command line.
        environment["PGPASSWORD"] = parameters.pop("password")
    command = ["pg_dump", "--format=custom", f"--file={output_path}", f"--dbname={make_conninfo(**parameters)}"]
    if exit_status := subprocess.run(command, env=environment, check=False).returncode:
        raise OSError(f"pg_dump exited with status {exit_status}.")
