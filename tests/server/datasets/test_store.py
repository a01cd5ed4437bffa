import time

import numpy as np
import pandas as pd
import pytest

from swarmfit.server.datasets import cache, creation, store
from swarmfit.tables import ReadingOptions, Roles, TableLimits
from tests.servers import create_in_process_client, get_success_json
from tests.tables.helpers import FEATURE_VALUES, make_csv_with_column


def save_grouped_dataset(database):
    """Save 12 rows in 4 groups, with the first row unlabelled, and return the dataset's id."""
    content = make_csv_with_column("nest", [f"n{index // 3}" for index in range(12)]).replace("Adélie", "", 1)
    record, cells = creation.create_dataset_from_file(
        content.encode(), "birds", Roles(group="nest"), ReadingOptions(), TableLimits()
    )
    with database.open_write_session() as session:
        store.save_dataset(session, record, cells)
    return record.id


def test_samples_identifiers_and_metadata_are_consistent(database):
    dataset_id = save_grouped_dataset(database)
    expected_groups = [index // 3 for index in range(1, 12)]
    with database.open_read_session() as session:
        samples = store.load_samples(session, dataset_id)
        assert store.load_metadata(session, dataset_id) == samples.metadata
        identifiers = store.load_row_identifiers(session, dataset_id)
    assert identifiers.ids == {"nest": [f"n{group}" for group in expected_groups]}
    assert samples.values.tolist() == FEATURE_VALUES[1:]
    assert samples.target.classes == ("Adélie", "Gentoo")
    assert samples.labels.tolist() == [0] * 5 + [1] * 6
    assert samples.groups.tolist() == expected_groups
    with pytest.raises(ValueError, match="read-only"):
        samples.values[0, 0] = 1


def test_cached_samples_expire_after_the_ttl(database):
    dataset_id = save_grouped_dataset(database)
    with database.open_read_session() as session:
        samples = store.load_samples(session, dataset_id)
        assert store.load_samples(session, dataset_id) is samples
        cache._samples_cache.expire(time.monotonic() + cache.CACHE_TTL_SECONDS + 1)
        assert store.load_samples(session, dataset_id) is not samples


def test_deleted_dataset_leaves_no_content_in_the_data_directory(tmp_path, iris, monkeypatch):
    monkeypatch.setattr(store, "CHUNK_BYTES", 500)
    content = iris.assign(patient=[f"SECRET{index}" for index in range(150)]).to_csv(index=False)

    def count_markers_on_disk():
        return sum(path.read_bytes().count(b"SECRET") for path in tmp_path.rglob("*") if path.is_file())

    with create_in_process_client(data_dir=tmp_path) as api:
        dataset = get_success_json(api.post("/datasets", files={"file": ("iris.csv", content)}))
        assert count_markers_on_disk() > 0
        assert api.delete(f"/datasets/{dataset['id']}").status_code == 204
        assert count_markers_on_disk() == 0


def test_subjects_are_inferred_from_duplicate_rows_if_none_were_stored(database):
    values = np.random.default_rng(0).normal(size=(30, 6)).round(3).repeat(3, axis=0)
    table = pd.DataFrame(values).add_prefix("p").assign(label=np.arange(90) // 45)
    record, cells = creation.create_dataset_from_file(
        table.to_csv(index=False).encode(), "duplicates", Roles(group="none"), ReadingOptions(), TableLimits()
    )
    record.subjects = None
    with database.open_write_session() as session:
        store.save_dataset(session, record, cells)
        assert store.load_samples(session, record.id).groups.tolist() == [index // 3 for index in range(90)]
