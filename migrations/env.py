"""Alembic's entry point, for `swarmfit migrate` and for generating a new migration:

alembic --config migrations/alembic.ini revision --autogenerate --rev-id 0002 --message "What changes"
"""

from importlib import import_module

from alembic import context
from sqlalchemy import TypeDecorator

from swarmfit.server.settings import ServiceSettings
from swarmfit.server.storage.database import Base, Database


def render_plain_type(object_type, item, _context):
    """Render a `TypeDecorator` as its underlying SQLAlchemy type, so that migrations do not depend on custom types."""
    if object_type == "type" and isinstance(item, TypeDecorator):
        return f"sa.{item.impl!r}"
    return False  # selects Alembic's default rendering


def should_include_name(name, object_type, _parent_names):
    """Exclude the tables that `Base` does not declare, such as the queue's, from autogeneration."""
    return object_type != "table" or name in Base.metadata.tables


def run_migrations(connection):
    context.configure(
        connection,
        target_metadata=Base.metadata,
        render_as_batch=True,
        render_item=render_plain_type,
        include_name=should_include_name,
    )
    context.run_migrations()


if "connection" in context.config.attributes:
    run_migrations(context.config.attributes["connection"])
else:
    import_module("swarmfit.server.app")  # registers every table in Base.metadata
    with Database(ServiceSettings().sqlalchemy_url).open_write_session() as session:
        run_migrations(session.connection())
