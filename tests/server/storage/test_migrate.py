from contextlib import closing

import pytest
import sqlalchemy as sa
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

from swarmfit.errors import Conflict
from swarmfit.server.settings import ServiceSettings
from swarmfit.server.storage.database import Base, Database
from swarmfit.server.storage.migrate import migrate_database
from tests.servers import CliProcess
from tests.upgrade import freeze


def test_migrated_schema_matches_the_orm_metadata(database):
    def should_compare(name, object_type, _parent_names):
        return object_type != "table" or name in Base.metadata.tables

    assert "jobs" in Base.metadata.tables
    with database.engine.connect() as connection:
        migration_context = MigrationContext.configure(connection, opts={"include_name": should_compare})
        assert compare_metadata(migration_context, Base.metadata) == []


def test_batches_queued_under_schema_0002_start_with_no_lost_workers(make_database_url):
    url = make_database_url()
    freeze.restore_database(freeze.get_frozen_path("0.2.0", url, "sql").read_text("utf-8"), url)
    with closing(Database(ServiceSettings(database_url=url).sqlalchemy_url)) as database:
        migrate_database(database)
        with database.open_read_session() as session:
            assert set(session.scalars(sa.text("SELECT lost_worker_count FROM batches"))) == {0}


def test_a_newer_database_is_rejected(database):
    with database.open_write_session() as session:
        session.execute(sa.text("UPDATE alembic_version SET version_num = '9999'"))
    with pytest.raises(Conflict, match="newer swarmfit"):
        migrate_database(database)


def test_concurrent_migrations_of_an_empty_database_succeed(make_database_url):
    url = make_database_url()
    with CliProcess("migrate", database_url=url) as first, CliProcess("migrate", database_url=url) as second:
        assert [first.process.wait(), second.process.wait()] == [0, 0]


@pytest.mark.xdist_group("postgresql")
def test_a_database_that_is_not_utf8_is_rejected(postgres):
    url = postgres.create_database("ENCODING 'LATIN1' TEMPLATE template0")
    with pytest.raises(Conflict, match="LATIN1"):
        migrate_database(Database(ServiceSettings(database_url=url).sqlalchemy_url))
