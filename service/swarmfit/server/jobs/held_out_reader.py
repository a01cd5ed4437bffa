"""Incremental reading of a job's stored held-out predictions, which can be far larger than its dataset."""

import io
from collections.abc import Buffer
from math import ceil

import numpy as np
import sqlalchemy as sa

from swarmfit.errors import NotFound
from swarmfit.learning.evaluation.aggregation import HeldOutPredictions
from swarmfit.learning.npz_format import open_npz_arrays
from swarmfit.server.jobs.records import JobRecord
from swarmfit.server.storage.database import Database
from swarmfit.tables.rows.csv_writer import iter_row_slices

READ_AHEAD_BYTES = 4_000_000
"""The size of one read. A database takes longer to seek the further into a value it goes, so reads must be few."""
MAX_READER_BYTES = 16 * READ_AHEAD_BYTES
"""The memory for a buffer for each of the five arrays, the copies of a read in progress, and one serialized chunk."""

_jobs = JobRecord.__table__


class HeldOutReader:
    """The held-out predictions of the job `job_id`, which must have some. No connection is held between reads."""

    def __init__(self, database: Database, job_id: str) -> None:
        self._arrays = open_npz_arrays(io.BufferedReader(_PredictionsFile(database, job_id)), READ_AHEAD_BYTES)
        self.row_count = self._arrays["rows"].row_count

    def read_rows(self, row_slice: slice) -> HeldOutPredictions:
        return HeldOutPredictions.from_arrays(
            {name: array.read_rows(row_slice) for name, array in self._arrays.items()}
        )

    def read_subsample(self, max_row_count: int) -> HeldOutPredictions:
        """Return at most `max_row_count` evenly spaced rows."""
        stride = ceil(self.row_count / max_row_count)
        chunks = []
        for row_slice in iter_row_slices(self.row_count, len(self._arrays)):
            selected = slice(-row_slice.start % stride, None, stride)
            chunks.append({name: array.read_rows(row_slice)[selected].copy() for name, array in self._arrays.items()})
        arrays = {name: np.concatenate([chunk[name] for chunk in chunks]) for name in self._arrays}
        return HeldOutPredictions.from_arrays(arrays)


def count_prediction_bytes(database: Database, job_id: str) -> int:
    with database.open_read_session() as session:
        return session.scalar(sa.select(sa.func.length(_jobs.c.predictions)).where(_jobs.c.id == job_id)) or 0


class _PredictionsFile(io.RawIOBase):
    """A job's `predictions` column as a read-only file."""

    def __init__(self, database: Database, job_id: str) -> None:
        self._database = database
        self._job_id = job_id
        self._size = self._require_job(count_prediction_bytes(database, job_id) or None)
        self._position = 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        origins = {io.SEEK_SET: 0, io.SEEK_CUR: self._position, io.SEEK_END: self._size}
        self._position = origins[whence] + offset
        return self._position

    def readinto(self, buffer: Buffer) -> int:
        view = memoryview(buffer)
        data = self._read_bytes(len(view))
        view[: len(data)] = data
        self._position += len(data)
        return len(data)

    def _read_bytes(self, byte_count: int) -> bytes:
        is_job = _jobs.c.id == self._job_id
        with self._database.open_read_session() as session:
            if not self._database.sqlite_path:
                substring = sa.func.substr(_jobs.c.predictions, self._position + 1, byte_count, type_=sa.LargeBinary)
                return self._require_job(session.scalar(sa.select(substring).where(is_job)))
            # SQLite's substr() would load the whole value. The transaction keeps the rowid from being reused.
            session.execute(sa.text("BEGIN"))
            rowid = self._require_job(session.scalar(sa.select(sa.column("rowid", sa.Integer)).where(is_job)))
            with session.connection().connection.blobopen("jobs", "predictions", rowid, readonly=True) as blob:
                return bytes(blob[self._position : self._position + byte_count])

    def _require_job[T](self, value: T | None) -> T:
        if value is None:
            raise NotFound(f"The job {self._job_id!r} has just been deleted.")
        return value
