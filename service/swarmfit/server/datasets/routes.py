"""The routes of datasets.

The handlers are synchronous, so FastAPI runs them in threads and a large file does not block other requests.
"""

from typing import Annotated

from fastapi import APIRouter, Depends, Form, Query, Response, UploadFile
from sqlalchemy import select

from swarmfit.server.datasets import creation, store
from swarmfit.server.datasets.memory import reserve_dataset_memory
from swarmfit.server.datasets.records import DatasetRecord
from swarmfit.server.datasets.schemas import MAX_NAME_LENGTH, Dataset, DatasetItem, DatasetRequest, Preview
from swarmfit.server.http.dependencies import DatabaseDependency, SettingsDependency
from swarmfit.server.http.memory_budget import reserve_upload_memory
from swarmfit.server.http.pagination import NameQuery, Page, PaginatorDependency, build_name_filter
from swarmfit.server.http.problem_details import describe_errors
from swarmfit.server.storage.database import Database
from swarmfit.tables import ReadingOptions, Roles

router = APIRouter(prefix="/datasets", tags=["datasets"])


class Upload(ReadingOptions, DatasetRequest):
    file: UploadFile
    """The table: delimited text, xlsx, Parquet, Stata, SPSS, SAS, ARFF, KEEL, JSON records or JSON Lines.

    The file may be gzipped.
    """


@router.post("", status_code=201, dependencies=[Depends(reserve_upload_memory)])
def upload_dataset(
    upload: Annotated[Upload, Form(media_type="multipart/form-data")],
    response: Response,
    database: DatabaseDependency,
    settings: SettingsDependency,
) -> Dataset:
    """Create a dataset from a file.

    Only `file` is required. The response describes how the file was parsed, and each other field overrides a value
    that is otherwise inferred.
    """
    roles = Roles(**upload.model_dump(include=set(Roles.model_fields)))
    name = upload.name or (upload.file.filename or "table")[:MAX_NAME_LENGTH]
    new_dataset = creation.create_dataset_from_file(upload.file.file.read(), name, roles, upload, settings.limits)
    return _save_new_dataset(new_dataset, database, response)


@router.post(
    "/{id}/derive", status_code=201, responses=describe_errors(404), dependencies=[Depends(reserve_dataset_memory)]
)
def derive_dataset(
    id: str, request: DatasetRequest, response: Response, database: DatabaseDependency, settings: SettingsDependency
) -> Dataset:
    """Create a dataset from the same file with different column roles. Omitted fields keep the source's values."""
    with database.open_read_session() as session:
        source = store.get_dataset(session, id)
        cells = store.load_cells(session, id)
    new_dataset = creation.create_derived_dataset(source, cells, request, settings.limits)
    return _save_new_dataset(new_dataset, database, response)


def _save_new_dataset(new_dataset: creation.NewDataset, database: Database, response: Response) -> Dataset:
    """Store `new_dataset`, set the `Location` header of `response`, and return the response body."""
    record, cells = new_dataset
    with database.open_bulk_write_session(cells.nbytes) as session:
        store.save_dataset(session, record, cells)
    response.headers["Location"] = f"/datasets/{record.id}"
    return store.build_dataset_response(record)


@router.get("")
def list_datasets(
    paginator: PaginatorDependency, database: DatabaseDependency, name: NameQuery = None
) -> Page[DatasetItem]:
    """List the datasets, newest first, without their per-column details."""
    query = select(DatasetRecord).where(build_name_filter(DatasetRecord, name))
    with database.open_read_session() as session:
        return paginator.fetch_page(session, query, store.build_dataset_item)


@router.get("/{id}", responses=describe_errors(404))
def get_dataset(id: str, database: DatabaseDependency) -> Dataset:
    """Return the dataset's features and target, and how its file was parsed."""
    with database.open_read_session() as session:
        return store.get_dataset(session, id)


@router.get("/{id}/preview", responses=describe_errors(404), dependencies=[Depends(reserve_dataset_memory)])
def preview_dataset(id: str, database: DatabaseDependency, rows: Annotated[int, Query(ge=1, le=100)] = 10) -> Preview:
    """Return the first rows, parsed as they are for a job. A very wide table may return fewer than `rows`."""
    with database.open_read_session() as session:
        return store.load_preview(session, id, rows)


@router.delete("/{id}", status_code=204, responses=describe_errors(404, 409))
def delete_dataset(id: str, database: DatabaseDependency) -> None:
    """Delete the dataset. Its finished jobs, their models and the datasets derived from it are kept.

    The status is 409 while an unfinished job or study uses the dataset.
    """
    store.delete_dataset(database, id)
