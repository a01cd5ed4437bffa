from types import SimpleNamespace

import pytest
import sqlalchemy as sa

from swarmfit.server.storage.database import RESERVED_DISK_BYTES
from swarmfit.server.storage.outages import OUTAGE_ERRORS
from tests.servers import create_in_process_client, get_success_json

SQLITE_SYNCHRONOUS_FULL = 2


def test_commit_is_synchronous_only_when_durable(database):
    def is_commit_synchronous(session):
        if database.sqlite_path:
            return session.scalar(sa.text("PRAGMA synchronous")) == SQLITE_SYNCHRONOUS_FULL
        return session.scalar(sa.text("SHOW synchronous_commit")) == "on"

    for durable in (True, False, True):
        with database.open_write_session(durable=durable) as session:
            assert is_commit_synchronous(session) == durable


def test_only_transient_errors_are_outages(database):
    read_only_statement = "PRAGMA query_only = ON" if database.sqlite_path else "SET TRANSACTION READ ONLY"
    with database.engine.connect() as connection:
        connection.exec_driver_sql(read_only_statement)
        with pytest.raises(OUTAGE_ERRORS):
            connection.exec_driver_sql("DELETE FROM workers")
    with database.engine.connect() as connection, pytest.raises(sa.exc.DBAPIError) as permanent_error:
        connection.exec_driver_sql("SELECT 1 FROM missing_table")
    assert not isinstance(permanent_error.value, OUTAGE_ERRORS)


def test_an_upload_that_would_fill_the_disk_is_rejected_before_writing(tmp_path, iris, monkeypatch):
    upload = {"file": ("table.csv", iris.sample(20_000, replace=True, random_state=0).to_csv(index=False))}
    with create_in_process_client(data_dir=tmp_path) as api:
        dataset = get_success_json(api.post("/datasets", files=upload))
        wal_bytes = (tmp_path / "swarmfit.db-wal").stat().st_size
        monkeypatch.setattr("shutil.disk_usage", lambda _: SimpleNamespace(free=RESERVED_DISK_BYTES + 1000))
        assert api.post("/datasets", files=upload).status_code == 507
        assert (tmp_path / "swarmfit.db-wal").stat().st_size == wal_bytes
        assert api.delete(f"/datasets/{dataset['id']}").status_code == 204
