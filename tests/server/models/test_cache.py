"""In-process tests of the predictor cache, using models in the shared server's database."""

import numpy as np
import pytest

from swarmfit.errors import LimitExceeded, NotFound
from swarmfit.prediction import predictor
from swarmfit.server.models import store
from swarmfit.server.models.cache import PredictorCache
from swarmfit.tables import TableLimits


@pytest.fixture(scope="module")
def model_ids(run_quick_job):
    return [run_quick_job()["model_id"] for _ in range(3)]


def test_cache_hit_does_not_query_the_database(server_database, model_ids, monkeypatch):
    cache = PredictorCache(server_database, TableLimits())
    assert cache.get_cached(model_ids[0]) is None
    loaded = cache.get(model_ids[0])
    cache.refresh()
    monkeypatch.setattr(server_database, "open_read_session", None)
    assert cache.get_cached(model_ids[0]) is cache.get(model_ids[0]) is loaded


def test_least_recently_used_model_is_evicted(server_database, model_ids):
    model_bytes = PredictorCache(server_database, TableLimits()).get(model_ids[0]).nbytes
    cache = PredictorCache(server_database, TableLimits(), max_bytes=2 * model_bytes)
    for index in 0, 1, 0, 2:
        cache.get(model_ids[index])
    assert [cache.get_cached(model_id) is not None for model_id in model_ids] == [True, False, True]


def test_oversized_model_is_cached_once_for_its_id_and_alias(server_database, model_ids):
    with server_database.open_write_session() as session:
        store.set_alias(session, "large", model_ids[0])
    cache = PredictorCache(server_database, TableLimits(), max_bytes=1)
    assert cache.get(model_ids[0]) is cache.get("large") is cache.get_cached(model_ids[0])


def test_model_invalidated_during_loading_is_not_cached(server_database, run_quick_job, monkeypatch):
    cache = PredictorCache(server_database, TableLimits())
    model_id = run_quick_job()["model_id"]
    read_model = store.read_model

    def read_then_delete(record):
        model = read_model(record)
        with server_database.open_write_session() as session:
            store.delete_model(session, model_id)
        cache.invalidate(model_id)
        return model

    monkeypatch.setattr(store, "read_model", read_then_delete)
    cache.get(model_id)
    with pytest.raises(NotFound):
        cache.get(model_id)


def test_model_deleted_between_find_and_read_raises_not_found(server_database, run_quick_job):
    with server_database.open_read_session() as session:
        record = store.find_model(session, run_quick_job()["model_id"])
        with server_database.open_write_session() as write_session:
            store.delete_model(write_session, record.id)
        with pytest.raises(NotFound):
            store.read_model(record)


def test_rows_are_predicted_in_blocks_up_to_the_row_limit(server_database, model_ids, iris, monkeypatch):
    monkeypatch.setattr(predictor, "MAX_INPUTS_PER_BLOCK", 4 * 7)
    cached_predictor = PredictorCache(server_database, TableLimits(cells=3 * 150)).get(model_ids[0])
    values = iris.drop(columns="class").to_numpy()
    expected = cached_predictor.model.compute_outputs(values)
    np.testing.assert_allclose(cached_predictor.predict(values).outputs, expected, atol=1e-12)
    with pytest.raises(LimitExceeded, match="150 rows"):
        cached_predictor.predict(np.zeros((151, 4)))
