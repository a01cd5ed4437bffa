"""FastAPI dependencies that give a route the database and the settings.

They are `async` only because FastAPI would run a synchronous dependency in its thread pool.
"""

from typing import Annotated, cast

from fastapi import Depends, Request

from swarmfit.server.settings import ServiceSettings
from swarmfit.server.storage.database import Database


async def _get_database(request: Request) -> Database:
    return cast(Database, request.app.state.database)


async def _get_settings(request: Request) -> ServiceSettings:
    return cast(ServiceSettings, request.app.state.settings)


DatabaseDependency = Annotated[Database, Depends(_get_database)]
SettingsDependency = Annotated[ServiceSettings, Depends(_get_settings)]
