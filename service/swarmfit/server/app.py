"""The FastAPI application, which mounts every resource's routes behind the shared middleware."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, closing
from typing import Literal

from fastapi import APIRouter, FastAPI
from fastapi_offline import FastAPIOffline
from starlette.formparsers import MultiPartParser

from swarmfit import __version__
from swarmfit.schema import Schema
from swarmfit.server.datasets import routes as datasets
from swarmfit.server.execution.http import listen_for_finished_tasks
from swarmfit.server.execution.workers import routes as workers
from swarmfit.server.hook_registration import register_hooks
from swarmfit.server.http.access_control import AccessMiddleware
from swarmfit.server.http.openapi import extend_openapi_schema
from swarmfit.server.http.problem_details import register_error_handlers
from swarmfit.server.http.query_validation import QueryValidationMiddleware
from swarmfit.server.http.repeated_fields import register_repeated_field_checks
from swarmfit.server.jobs import output_routes as job_outputs
from swarmfit.server.jobs import routes as jobs
from swarmfit.server.models import routes as models
from swarmfit.server.monitoring import routes as monitoring
from swarmfit.server.monitoring.middleware import MonitoringMiddleware
from swarmfit.server.serving import mlflow, open_inference
from swarmfit.server.serving import prediction_routes as predictions
from swarmfit.server.settings import ServiceSettings
from swarmfit.server.storage.database import Database
from swarmfit.server.studies import routes as studies
from swarmfit.server.web import pages
from swarmfit.server.web import routes as reports
from swarmfit.server.webhooks import routes as webhooks

MAX_OTHER_FORM_FIELDS = 1000
"""The number of fields that a form may have besides one for each column."""

router = APIRouter(tags=["service"])


class Health(Schema):
    status: Literal["ok"]
    version: str


@router.get("/health")
async def get_health() -> Health:
    """Report that the service accepts requests. No API key is required."""
    return Health(status="ok", version=__version__)


ROUTERS = [
    router,
    predictions.router,  # Routes are matched in order, and /predict is the most latency-sensitive.
    models.router,
    open_inference.router,
    mlflow.router,
    workers.router,
    datasets.router,
    jobs.router,
    job_outputs.router,
    studies.router,
    webhooks.router,
    monitoring.router,
    reports.router,
    pages.router,
]


@asynccontextmanager
async def lifespan(app: FastAPI) -> AsyncIterator[None]:
    with closing(app.state.database):
        async with listen_for_finished_tasks(app):
            yield


def create_app(settings: ServiceSettings) -> FastAPI:
    register_hooks()
    # An upload is read into memory in full, so spooling it to disk first would only add I/O.
    MultiPartParser.spool_max_size = settings.limits.upload_bytes
    app = FastAPIOffline(
        title="swarmfit",
        summary="Models and marker panels for a lab's table, with honest scores.",
        version=__version__,
        redoc_url=None,
        lifespan=lifespan,
        form_limits={"max_fields": settings.limits.columns + MAX_OTHER_FORM_FIELDS},
        generate_unique_id_function=lambda route: route.name,
    )
    app.state.settings = settings
    app.state.database = Database(settings.sqlalchemy_url)
    for resource_router in ROUTERS:
        app.include_router(resource_router)
    register_repeated_field_checks(app.routes)
    # The middleware that is added last runs first.
    app.add_middleware(QueryValidationMiddleware, app.routes)
    app.add_middleware(AccessMiddleware, settings)
    app.add_middleware(MonitoringMiddleware)
    register_error_handlers(app)
    extend_openapi_schema(app)
    return app
