import io
from threading import Semaphore

import polars as pl
import pytest

from swarmfit.errors import LimitExceeded, ServerBusy
from swarmfit.tables import TableLimits
from swarmfit.tables.formats import subprocess_reader
from tests.tables.helpers import COLUMN_NAMES, FEATURE_VALUES, ROWS, load_table, make_workbook


def test_subprocess_returns_cells_and_propagates_errors():
    data = make_workbook(data=[COLUMN_NAMES, *ROWS])
    assert load_table(data).values.tolist() == FEATURE_VALUES
    with pytest.raises(LimitExceeded, match="rows"):
        load_table(data, TableLimits(rows=5))


def test_file_that_aborts_the_subprocess_is_rejected():
    file = io.BytesIO()
    pl.DataFrame({"x": [index + 0.5 for index in range(12)]}).write_parquet(file, compression="uncompressed")
    # Change the value count in the page header from 12 to -1.
    corrupted = file.getvalue().replace(b",\x15\x18", b",\x15\x01", 1)
    with pytest.raises(LimitExceeded, match=r"damaged.* 50\d,\d{3},\d{3} bytes of memory"):
        load_table(corrupted)


def test_idle_subprocess_is_reused_and_replaced_if_killed():
    data = make_workbook(data=[COLUMN_NAMES, *ROWS])
    load_table(data)
    [process] = subprocess_reader._idle_processes
    load_table(data)
    assert subprocess_reader._idle_processes == [process]
    process.kill()
    process.wait()
    assert load_table(data).values.tolist() == FEATURE_VALUES


def test_subprocess_is_terminated_on_timeout(monkeypatch):
    monkeypatch.setattr(subprocess_reader, "_idle_processes", [])  # a new process takes far longer to start
    monkeypatch.setattr(subprocess_reader, "BASE_TIMEOUT_SECONDS", 0)
    monkeypatch.setattr(subprocess_reader, "TIMEOUT_SECONDS_PER_FILE_BYTE", 0)
    with pytest.raises(LimitExceeded, match="more than 0 seconds"):
        load_table(make_workbook(data=[COLUMN_NAMES, *ROWS]))


def test_read_is_refused_if_no_subprocess_becomes_free(monkeypatch):
    monkeypatch.setattr(subprocess_reader, "_process_slots", Semaphore(0))
    monkeypatch.setattr(subprocess_reader, "QUEUE_TIMEOUT_SECONDS", 0)
    with pytest.raises(ServerBusy, match="limit of 2"):
        load_table(make_workbook(data=[COLUMN_NAMES, *ROWS]))
