"""Reservation of memory for requests that load a stored dataset."""

from fastapi.concurrency import run_in_threadpool
from sqlalchemy import func, select

from swarmfit.server.datasets.records import DatasetChunkRecord, DatasetRecord
from swarmfit.server.http.dependencies import DatabaseDependency
from swarmfit.server.http.memory_budget import reserve_memory
from swarmfit.server.storage.database import Database, get_record

MEMORY_PER_STORED_BYTE = 5
"""The bytes of the memory budget that a request reserves for each byte of the dataset's stored cells."""


async def reserve_dataset_memory(id: str, database: DatabaseDependency) -> None:
    stored_bytes = await run_in_threadpool(_count_stored_bytes, database, id)
    await reserve_memory(MEMORY_PER_STORED_BYTE * stored_bytes)


def _count_stored_bytes(database: Database, id: str) -> int:
    with database.open_read_session() as session:
        get_record(session, DatasetRecord, id)  # raises NotFound for an unknown id
        query = select(func.sum(func.length(DatasetChunkRecord.content))).filter_by(dataset_id=id)
        return session.scalar(query) or 0
