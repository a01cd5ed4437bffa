"""Routes for aliases: stable names that point to models, so that a model can be replaced without changing clients."""

from typing import Annotated

from fastapi import APIRouter, Header, Path, Query, Response
from sqlalchemy import select

from swarmfit.server.http.dependencies import DatabaseDependency
from swarmfit.server.http.pagination import Page, PaginatorDependency
from swarmfit.server.http.problem_details import describe_errors
from swarmfit.server.models import store
from swarmfit.server.models.dependencies import PredictorCacheDependency
from swarmfit.server.models.records import AliasRecord
from swarmfit.server.models.schemas import Alias, AliasRequest
from swarmfit.server.storage.database import ID_PATTERN

router = APIRouter(prefix="/aliases", tags=["aliases"])


def _serialize_alias(record: AliasRecord) -> Alias:
    return Alias.model_validate(record, from_attributes=True)


def _serialize_alias_with_etag(record: AliasRecord, response: Response) -> Alias:
    response.headers["ETag"] = f'"{record.model_id}"'
    return _serialize_alias(record)


@router.get("")
def list_aliases(
    database: DatabaseDependency,
    paginator: PaginatorDependency,
    model_id: Annotated[str | None, Query(pattern=ID_PATTERN)] = None,
) -> Page[Alias]:
    """List aliases, optionally only those that point to `model_id`."""
    query = select(AliasRecord)
    if model_id:
        query = query.filter_by(model_id=model_id)
    with database.open_read_session() as session:
        return paginator.fetch_page(session, query, _serialize_alias)


@router.put("/{name}", responses=describe_errors(404, 409, 412))
def set_alias(
    name: Annotated[str, Path(pattern=store.ALIAS_PATTERN)],
    body: AliasRequest,
    database: DatabaseDependency,
    predictors: PredictorCacheDependency,
    response: Response,
    if_match: Annotated[
        str | None, Header(description="The alias's `ETag`, which is its model's id in quotes.")
    ] = None,
) -> Alias:
    """Create the alias, or point it to another model. Its name is then accepted wherever a model id is.

    If the new model would reject existing clients' requests or change their meaning, the response is 409 unless `force`
    is true. If `If-Match` does not match the alias's current `ETag`, the response is 412.
    """
    expected_model_ids = None if if_match is None else [tag.strip(' "') for tag in if_match.split(",")]
    with database.open_write_session() as session:
        record = store.set_alias(session, name, body.model_id, force=body.force, expected_model_ids=expected_model_ids)
    predictors.invalidate(name)
    return _serialize_alias_with_etag(record, response)


@router.get("/{name}", responses=describe_errors(404))
def get_alias(name: str, database: DatabaseDependency, response: Response) -> Alias:
    """Return the alias and its history. The `ETag` header is its model's id in quotes."""
    with database.open_read_session() as session:
        return _serialize_alias_with_etag(store.find_alias(session, name), response)


@router.delete("/{name}", status_code=204, responses=describe_errors(404))
def delete_alias(name: str, database: DatabaseDependency, predictors: PredictorCacheDependency) -> None:
    """Delete the alias. Its model is not deleted."""
    with database.open_write_session() as session:
        store.delete_alias(session, name)
    predictors.invalidate(name)
