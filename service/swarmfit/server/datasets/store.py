"""Saving, loading and deletion of stored datasets."""

from math import isnan
from typing import Any

import numpy as np
from sqlalchemy import column, delete, exists, insert, select, table, tuple_
from sqlalchemy.orm import InstrumentedAttribute, Session

from swarmfit.errors import Conflict, NotFound
from swarmfit.learning.data.samples import DatasetMetadata, Feature, Samples
from swarmfit.sample_conversion import (
    build_samples,
    extract_features,
    extract_metadata,
    extract_target,
    read_labelled_rows,
)
from swarmfit.server.datasets.cache import get_or_load_samples
from swarmfit.server.datasets.records import SUBJECT_DTYPE, DatasetChunkRecord, DatasetRecord
from swarmfit.server.datasets.schemas import Dataset, DatasetItem, DatasetOrigin, Preview
from swarmfit.server.storage.database import Database, get_record
from swarmfit.tables import Cells, ParsedRows, TableDescription, TableSchema
from swarmfit.tables.pivot.reshaping import restore_pivot
from swarmfit.workflows.datasets import find_restored_columns, read_candidate_samples
from swarmfit.workflows.fits import FitData, FitSpec

CHUNK_BYTES = 2**20
CHUNKS_PER_DELETE = 8
"""The number of chunks deleted per transaction. Fewer keep SQLite's write-ahead log smaller but need more commits."""
MAX_PREVIEW_CELLS = 200_000


def save_dataset(session: Session, record: DatasetRecord, cells: Cells) -> None:
    session.add(record)
    session.flush()
    chunks = (
        buffer[offset : offset + CHUNK_BYTES]
        for buffer in cells.to_buffers()
        for offset in range(0, len(buffer), CHUNK_BYTES)
    )
    chunk_rows = [{"dataset_id": record.id, "number": number, "content": chunk} for number, chunk in enumerate(chunks)]
    session.execute(insert(DatasetChunkRecord), chunk_rows)


def delete_dataset(database: Database, id: str) -> None:
    """Delete the dataset, or raise `Conflict` if an unfinished task uses it.

    SQLite overwrites deleted content through its write-ahead log, so a cascading delete would need as much free disk
    space as the dataset. The chunks are therefore deleted afterwards, in small transactions.
    """
    holds = table("dataset_holds", column("dataset_id"))
    with database.open_write_session(enforce_foreign_keys=False) as session:
        dataset = get_record(session, DatasetRecord, id, lock=True)
        if session.scalar(select(exists().where(holds.c.dataset_id == id))):
            raise Conflict("An unfinished job or study uses this dataset. Cancel it, or wait until it finishes.")
        session.delete(dataset)
    delete_orphaned_chunks(database)


def delete_orphaned_chunks(database: Database) -> None:
    """Delete the chunks whose dataset no longer exists, `CHUNKS_PER_DELETE` per transaction."""
    key_columns = (DatasetChunkRecord.dataset_id, DatasetChunkRecord.number)
    is_orphaned = DatasetChunkRecord.dataset_id.not_in(select(DatasetRecord.id))
    orphan_keys = select(*key_columns).where(is_orphaned).limit(CHUNKS_PER_DELETE)
    statement = delete(DatasetChunkRecord).where(tuple_(*key_columns).in_(orphan_keys))
    while True:
        with database.open_write_session(durable=False) as session:
            deleted_count = session.connection().execute(statement).rowcount
        database.truncate_wal()
        if deleted_count != CHUNKS_PER_DELETE:
            return


def build_dataset_item(record: DatasetRecord) -> DatasetItem:
    return DatasetItem(**_get_origin_fields(record), **dict(record.summary))


def build_dataset_response(record: DatasetRecord) -> Dataset:
    return Dataset(**_get_origin_fields(record), **dict(record.description), roles=record.roles)


def _get_origin_fields(record: DatasetRecord) -> dict[str, Any]:
    return {name: getattr(record, name) for name in DatasetOrigin.model_fields}


def get_dataset(session: Session, id: str) -> Dataset:
    description = _load_column(session, id, DatasetRecord.description)
    roles = _load_column(session, id, DatasetRecord.roles)
    record = get_record(session, DatasetRecord, id)
    return Dataset(**_get_origin_fields(record), **dict(description), roles=roles)


def _load_column[T](session: Session, id: str, attribute: InstrumentedAttribute[T]) -> T:
    """Load one large column of a dataset's record, without caching it in `session`."""
    get_record(session, DatasetRecord, id)  # raises NotFound for an unknown id
    value = session.scalar(select(attribute).where(DatasetRecord.id == id))
    if value is None:
        raise _build_deleted_error(id)
    return value


def _build_deleted_error(id: str) -> NotFound:
    return NotFound(f"The dataset {id!r} has just been deleted.")


def load_schema(session: Session, id: str) -> TableSchema:
    return _load_column(session, id, DatasetRecord.table_schema)


def load_cells(session: Session, id: str) -> Cells:
    get_record(session, DatasetRecord, id)  # raises NotFound for an unknown id
    # Without the join, a dataset that is being deleted would return only its remaining chunks.
    chunk_query = (
        select(DatasetChunkRecord.content)
        .join(DatasetRecord)
        .where(DatasetRecord.id == id)
        .order_by(DatasetChunkRecord.number)
    )
    content = b"".join(session.scalars(chunk_query))
    if not content:
        raise _build_deleted_error(id)
    return Cells.from_bytes(content)


def load_metadata(session: Session, id: str) -> DatasetMetadata:
    return extract_metadata(_load_column(session, id, DatasetRecord.description))


def _load_labelled_rows(
    session: Session, id: str, features: tuple[Feature, ...], description: TableDescription
) -> ParsedRows:
    cells = load_cells(session, id)
    schema = load_schema(session, id)
    return read_labelled_rows(restore_pivot(cells, schema), schema, features, extract_target(description))


def load_samples(session: Session, id: str) -> Samples:
    """Return the dataset's samples, from the cache if possible. Their arrays are read-only."""
    return get_or_load_samples(id, lambda: _load_uncached_samples(session, id))


def _load_uncached_samples(session: Session, id: str) -> Samples:
    description = _load_column(session, id, DatasetRecord.description)
    rows = _load_labelled_rows(session, id, extract_features(description), description)
    stored_subjects = session.scalar(select(DatasetRecord.subjects).where(DatasetRecord.id == id))
    if stored_subjects is None:
        subjects = rows.infer_subjects()
    elif stored_subjects:
        subjects = np.frombuffer(stored_subjects, SUBJECT_DTYPE).astype(np.intp)
    else:
        subjects = None
    return build_samples(rows, description, subjects)


def load_fit_data(session: Session, spec: FitSpec) -> FitData:
    """Return the data for `spec`, whose `dataset_key` is a dataset's id, from the cache if possible."""
    id = spec.dataset_key
    samples = load_samples(session, id)
    if not spec.selections:
        return FitData(samples)
    roles = _load_column(session, id, DatasetRecord.roles)
    restored_names = find_restored_columns(roles, spec.selections)
    if not restored_names:
        return FitData(samples)

    def load_candidate_samples() -> Samples:
        return read_candidate_samples(load_cells(session, id), roles, restored_names, load_schema(session, id), samples)

    candidate_samples = get_or_load_samples((id, restored_names), load_candidate_samples)
    return FitData(samples, candidate_samples)


def load_row_identifiers(session: Session, id: str) -> ParsedRows:
    """Return each labelled row's ids and its row number in the file, without parsing any feature."""
    description = _load_column(session, id, DatasetRecord.description)
    return _load_labelled_rows(session, id, features=(), description=description)


def load_preview(session: Session, id: str, max_row_count: int) -> Preview:
    """Return the first labelled rows: at most `max_row_count`, and fewer if they exceed `MAX_PREVIEW_CELLS`."""
    description = _load_column(session, id, DatasetRecord.description)
    features = extract_features(description)
    rows = _load_labelled_rows(session, id, features, description)
    assert rows.labels is not None
    row_limit = max(1, MAX_PREVIEW_CELLS // len(features))
    row_count = min(max_row_count, row_limit)

    columns: list[list[Any]] = [values[:row_count] for values in rows.ids.values()]
    for feature, values in zip(features, rows.values[:row_count].T.tolist(), strict=True):
        columns.append([_decode_value(value, feature) for value in values])
    columns.append(extract_target(description).to_original_labels(rows.labels[:row_count]))
    return Preview(
        columns=[*rows.ids, *(feature.name for feature in features), description.target.name],
        rows=[list(row) for row in zip(*columns, strict=True)],
    )


def _decode_value(value: float, feature: Feature) -> float | str | None:
    """Return None for a missing value, the category for a category index, and otherwise `value`."""
    if isnan(value):
        return None
    if feature.categories:
        return feature.categories[int(value)]
    return value
