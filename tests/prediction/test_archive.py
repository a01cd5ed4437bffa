import io
import json
from zipfile import ZIP_DEFLATED, ZIP_STORED, ZipFile

import numpy as np
import pytest

from swarmfit.errors import InvalidInput
from swarmfit.learning.serialization import serialize_model
from swarmfit.prediction.archive import read_archive
from tests.servers import create_in_process_client, get_success_json


def read_zip(data):
    with ZipFile(io.BytesIO(data)) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def build_zip(members, compression=ZIP_STORED):
    file = io.BytesIO()
    with ZipFile(file, "w", compression) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return file.getvalue()


def build_npy(array, **header_overrides):
    file = io.BytesIO()
    header = np.lib.format.header_data_from_array_1_0(array) | header_overrides
    np.lib.format.write_array_header_1_0(file, header)
    return file.getvalue() + array.tobytes()


@pytest.fixture(scope="module")
def archive_members(api, run_quick_job):
    """The members of an exported k-NN model, by file name."""
    job = run_quick_job(kind="feature_scaling", k=3, evaluation={"method": "holdout", "baselines": False})
    return read_zip(api.get(f"/models/{job['model_id']}/export").content)


@pytest.mark.parametrize(
    "options",
    [
        {"kind": "training", "features": ["marker", "site"], "evaluation": {"method": "holdout", "baselines": False}},
        {"kind": "feature_selection", "k": "auto"},
        {"kind": "feature_scaling", "objective": "soft"},
    ],
)
def test_imported_model_equals_the_exported_one(api, run_quick_job, clinical_table, tmp_path, options):
    model_id = run_quick_job(dataset_id=api.upload_dataset(clinical_table), name='Größe\r\n"1"', **options)["model_id"]
    export_response = api.get(f"/models/{model_id}/export")
    assert 'filename="Gr__e___1_.swarmfit"' in export_response.headers["content-disposition"]

    files = {"file": ("new.csv", clinical_table.to_csv(index=False))}
    with create_in_process_client(data_dir=tmp_path) as other_api:
        import_response = other_api.post("/models/import", files={"file": export_response.content})
        assert import_response.status_code == 201, import_response.text
        imported = get_success_json(other_api.get(import_response.headers["location"]))
        original = get_success_json(api.get(f"/models/{model_id}"))
        changed_fields = {field for field in original if original[field] != imported[field]}
        assert changed_fields == {"id", "created_at", "job_id", "dataset_id"}
        predictions = get_success_json(other_api.post(f"/models/{imported['id']}/predict", files=files))

    expected = get_success_json(api.post(f"/models/{model_id}/predict", files=files))
    assert predictions | {"model_id": model_id} == expected


@pytest.mark.parametrize(
    ("corrupt_manifest", "message"),
    [
        (lambda manifest: manifest.update(format_version=99, settings="new"), "format 99.*Upgrade"),
        (lambda manifest: manifest.pop("settings"), "settings: Field required"),
        (lambda manifest: manifest["settings"].update(k=5), "`settings` does not match"),
        (lambda manifest: manifest["settings"].update(features=["other"]), "`settings` does not match"),
        (lambda manifest: manifest["held_out"]["classes"].pop(), "`held_out` does not match"),
        (lambda manifest: manifest["table_schema"].update(features=[]), "features do not match"),
        (lambda manifest: manifest["table_schema"]["columns"].pop(), "lacks a feature, id or target column"),
        (lambda manifest: manifest["table_schema"]["columns"].append("class"), "duplicate column name"),
    ],
)
def test_manifest_that_does_not_match_the_model_is_rejected(archive_members, corrupt_manifest, message):
    manifest = json.loads(archive_members["manifest.json"])
    corrupt_manifest(manifest)
    with pytest.raises(InvalidInput, match=message):
        read_archive(build_zip(archive_members | {"manifest.json": json.dumps(manifest)}))


@pytest.mark.parametrize(
    ("name", "npy_bytes", "message"),
    [
        pytest.param("rows", build_npy(np.ones(4), shape=(10**12,)), "size of its data", id="oversized-shape"),
        pytest.param("encoding", build_npy(np.ones(0), shape=(10**12, 0)), "shape is empty", id="empty-shape"),
        pytest.param("rows", build_npy(np.ones(4), descr="|O"), "dtype is neither", id="object-dtype"),
        pytest.param("rows", b"text", "not an intact", id="not-npy"),
        pytest.param("labels", build_npy(np.full(150, 3)), "class index outside", id="label-out-of-range"),
        pytest.param("weights", None, "not finite", id="float32-overflow"),
    ],
)
def test_invalid_array_is_rejected(archive_members, name, npy_bytes, message):
    arrays = read_zip(archive_members["model.npz"])
    if npy_bytes is None:
        weights = np.load(io.BytesIO(arrays["weights.npy"]))
        npy_bytes = build_npy(np.full(weights.shape, 1e300))
    npz_bytes = build_zip(arrays | {f"{name}.npy": npy_bytes})
    with pytest.raises(InvalidInput, match=message):
        read_archive(build_zip(archive_members | {"model.npz": npz_bytes}))


def test_compressed_outer_or_inner_zip_is_rejected(archive_members):
    compressed_npz = build_zip(read_zip(archive_members["model.npz"]), ZIP_DEFLATED)
    for data in build_zip(archive_members, ZIP_DEFLATED), build_zip(archive_members | {"model.npz": compressed_npz}):
        with pytest.raises(InvalidInput, match="compressed"):
            read_archive(data)


def test_corrupt_byte_is_rejected_or_has_no_effect(archive_members):
    data = build_zip(archive_members)
    expected_manifest, expected_model = read_archive(data)
    # Every byte of the zip's first header and its central directory, and a sample of the bytes between them.
    offsets = [*range(60), *range(60, len(data), 97), *range(len(data) - 140, len(data))]
    for offset in offsets:
        corrupted = bytearray(data)
        corrupted[offset] ^= 0xFF
        try:
            manifest, model = read_archive(bytes(corrupted))
        except InvalidInput:
            continue
        assert manifest == expected_manifest
        assert serialize_model(model) == serialize_model(expected_model)


@pytest.mark.parametrize("data", [b"", b"a,b\n1,2\n", build_zip({"other": "x"})], ids=["empty", "csv", "zip"])
def test_importing_a_file_that_is_not_a_model_returns_422(api, data):
    response = api.post("/models/import", files={"file": ("model", data)})
    assert response.status_code == 422
    assert "not an intact swarmfit model" in response.json()["detail"]
