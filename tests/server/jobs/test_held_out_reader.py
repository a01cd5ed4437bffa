import numpy as np
import pytest

from swarmfit.errors import NotFound
from swarmfit.learning.evaluation.aggregation import HeldOutPredictions
from swarmfit.server.execution.batch import BatchRunner
from swarmfit.server.jobs import held_out_reader
from swarmfit.server.jobs.held_out_reader import HeldOutReader
from swarmfit.server.jobs.records import JobRecord
from swarmfit.tables.rows import csv_writer
from tests.servers import create_in_process_client, get_success_json

ROW_COUNT = 100_000
ROWS = np.arange(ROW_COUNT)
LARGE_PREDICTIONS = HeldOutPredictions(ROWS, ROWS + 1, ROWS + 2, ROWS[:, None] / [1, 2, 3], ROWS + 3)


@pytest.fixture(scope="module")
def api(make_database_url):
    with create_in_process_client(database_url=make_database_url()) as api:
        yield api


@pytest.fixture
def job_id(api, iris):
    dataset = get_success_json(api.post("/datasets", files={"file": ("iris.csv", iris.to_csv(index=False))}))
    options = {"kind": "feature_scaling", "budget": {"iterations": 1}, "evaluation": {"folds": 2, "baselines": False}}
    job = get_success_json(api.post("/jobs", json=options | {"dataset_id": dataset["id"]}))
    BatchRunner(api.app.state.database, job["id"], range(3), lambda: 0).run()
    return job["id"]


@pytest.fixture
def large_reader(api, job_id, monkeypatch):
    """A reader of 5.6 MB of predictions, with small buffers."""
    monkeypatch.setattr(held_out_reader, "READ_AHEAD_BYTES", 200_000)
    monkeypatch.setattr(csv_writer, "CELLS_PER_CHUNK", 5000)
    with api.app.state.database.open_write_session() as session:
        session.get(JobRecord, job_id).predictions = LARGE_PREDICTIONS.to_bytes()
    return HeldOutReader(api.app.state.database, job_id)


def test_subsample_is_evenly_spaced_and_read_in_bounded_parts(large_reader, monkeypatch):
    read_bytes = held_out_reader._PredictionsFile._read_bytes
    byte_counts = []

    def record_read(file, byte_count):
        byte_counts.append(byte_count)
        return read_bytes(file, byte_count)

    monkeypatch.setattr(held_out_reader._PredictionsFile, "_read_bytes", record_read)
    subsample = large_reader.read_subsample(max_row_count=300)
    assert max(byte_counts) <= 200_000
    assert sum(byte_counts) < 2 * len(LARGE_PREDICTIONS.to_bytes())
    for name, array in vars(LARGE_PREDICTIONS).items():
        np.testing.assert_array_equal(getattr(subsample, name), array[::334])


def test_reading_a_deleted_job_raises_not_found(api, job_id, large_reader):
    api.delete(f"/jobs/{job_id}")
    with pytest.raises(NotFound):
        large_reader.read_rows(slice(None))


@pytest.mark.parametrize("media_type", ["application/json", "text/csv"])
def test_response_is_independent_of_the_chunk_size(api, job_id, monkeypatch, media_type):
    path = f"/jobs/{job_id}/held-out-predictions"
    expected = api.get(path, headers={"Accept": media_type})
    monkeypatch.setattr(csv_writer, "CELLS_PER_CHUNK", 100)
    monkeypatch.setattr("swarmfit.server.http.streaming.CELLS_PER_CHUNK", 100)
    actual = api.get(path, headers={"Accept": media_type})
    assert "content-length" not in actual.headers
    assert (actual.status_code, actual.content) == (200, expected.content)


def test_convergence_figure_reads_no_predictions(api, job_id):
    with api.app.state.database.open_write_session() as session:
        session.get(JobRecord, job_id).predictions = b"unreadable"
    assert api.get(f"/jobs/{job_id}/figures/convergence.svg").status_code == 200
