"""Routes that list, describe and delete models. `router` also includes the alias and export routes."""

from typing import Annotated

from fastapi import APIRouter, Query
from sqlalchemy import select

from swarmfit.job_kinds import JobKind
from swarmfit.learning.families.registry import describe_model
from swarmfit.server.http.dependencies import DatabaseDependency
from swarmfit.server.http.pagination import NameQuery, Page, PaginatorDependency, build_name_filter
from swarmfit.server.http.problem_details import describe_errors
from swarmfit.server.models import alias_routes, export_routes, store
from swarmfit.server.models.dependencies import PredictorCacheDependency, run_predictor_cache
from swarmfit.server.models.records import ModelRecord
from swarmfit.server.models.schemas import ModelDetails, ModelSummary
from swarmfit.server.storage.database import ID_PATTERN

router = APIRouter(lifespan=run_predictor_cache)
router.include_router(alias_routes.router)
router.include_router(export_routes.router)


def _summarize_model(record: ModelRecord) -> ModelSummary:
    return ModelSummary.model_validate(record, from_attributes=True)


@router.get("/models", tags=["models"])
def list_models(
    database: DatabaseDependency,
    paginator: PaginatorDependency,
    kind: JobKind | None = None,
    dataset_id: Annotated[str | None, Query(pattern=ID_PATTERN)] = None,
    name: NameQuery = None,
) -> Page[ModelSummary]:
    """List models, optionally filtered by job kind, dataset and name."""
    query = select(ModelRecord)
    if kind:
        query = query.filter_by(kind=kind)
    if dataset_id:
        query = query.filter_by(dataset_id=dataset_id)
    query = query.where(build_name_filter(ModelRecord, name))
    with database.open_read_session() as session:
        return paginator.fetch_page(session, query, _summarize_model)


@router.get("/models/{id}", tags=["models"], responses=describe_errors(404, 409))
def get_model(id: str, database: DatabaseDependency) -> ModelDetails:
    """Describe a model in full, except for the training rows that it contains. `id` is a model id or an alias."""
    with database.open_read_session() as session:
        record = store.find_model(session, id)
        description = describe_model(store.read_model(record))
        return ModelDetails(
            **dict(description),
            **dict(_summarize_model(record)),
            aliases=store.list_alias_names(session, record.id),
            target=record.table_schema.target,
            features=record.table_schema.features,
            settings=record.settings,
            held_out=record.held_out,
            warnings=record.warnings,
        )


@router.delete("/models/{id}", tags=["models"], status_code=204, responses=describe_errors(404, 409))
def delete_model(id: str, database: DatabaseDependency, predictors: PredictorCacheDependency) -> None:
    """Delete the model. Its job is not deleted. The response is 409 while an alias points to the model."""
    with database.open_write_session() as session:
        store.delete_model(session, id)
    predictors.invalidate(id)
    database.truncate_wal()  # most models contain training rows, which must not remain in the write-ahead log
