"""The predictor cache of an API process: its lifespan, and the dependencies that give routes access to it."""

import threading
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from typing import Annotated, cast

from fastapi import Depends, FastAPI, Request
from fastapi.concurrency import run_in_threadpool
from sqlalchemy.exc import SQLAlchemyError

from swarmfit.learning.families.registry import FAMILIES
from swarmfit.prediction.flags import warm_up_flag_detection
from swarmfit.prediction.predictor import Predictor
from swarmfit.server.models.cache import PredictorCache

REFRESH_INTERVAL_SECONDS = 0.5


@asynccontextmanager
async def run_predictor_cache(app: FastAPI) -> AsyncIterator[None]:
    """Create the predictor cache of `app`, and refresh it in a background thread until shutdown."""
    app.state.predictors = PredictorCache(app.state.database, app.state.settings.limits)
    stop_event = threading.Event()
    threading.Thread(target=_warm_up_kernels, daemon=True).start()
    threading.Thread(target=_refresh_periodically, args=(app.state.predictors, stop_event), daemon=True).start()
    try:
        yield
    finally:
        stop_event.set()


def _warm_up_kernels() -> None:
    for family in FAMILIES.values():
        family.warm_up_prediction()
    warm_up_flag_detection()


def _refresh_periodically(predictors: PredictorCache, stop_event: threading.Event) -> None:
    while not stop_event.wait(REFRESH_INTERVAL_SECONDS):
        with suppress(SQLAlchemyError):  # cached models keep serving during a database outage
            predictors.refresh()


async def get_predictor_cache(request: Request) -> PredictorCache:
    return cast(PredictorCache, request.app.state.predictors)


async def get_predictor(request: Request, reference: str) -> Predictor:
    """Return the predictor for a model id or an alias. On a cache miss it is loaded in the thread pool."""
    predictors = await get_predictor_cache(request)
    return predictors.get_cached(reference) or await run_in_threadpool(predictors.get, reference)


PredictorCacheDependency = Annotated[PredictorCache, Depends(get_predictor_cache)]
