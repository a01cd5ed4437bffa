import io
import json

import numpy as np
import pytest

from swarmfit.errors import InvalidInput
from swarmfit.learning.runner import run_fit
from swarmfit.learning.serialization import deserialize_model, serialize_model
from tests.learning.helpers import load_iris_samples, make_settings, run_final_fit


def train_model(kind):
    return run_final_fit(load_iris_samples(), kind, preset="paper", budget={"iterations": 2}).model


@pytest.mark.parametrize(
    ("kind", "array_name", "corrupt"),
    [
        ("training", "weights", lambda weights: weights[:-1]),
        ("training", "weights", lambda weights: weights * np.nan),
        ("training", "encoding", lambda encoding: encoding[:, :-1]),
        ("training", "encoding", np.zeros_like),
        ("training", "header", lambda header: header[:-1]),
        ("feature_scaling", "labels", lambda labels: labels + 1),
        ("feature_scaling", "rows", lambda rows: rows[:-1]),
        ("feature_scaling", "rows", lambda rows: rows.astype(object)),
        ("feature_scaling", "weights", lambda weights: -weights),
    ],
)
def test_corrupted_model_is_rejected(kind, array_name, corrupt):
    data = serialize_model(train_model(kind))
    arrays = dict(np.load(io.BytesIO(data)))
    arrays[array_name] = corrupt(arrays[array_name])
    file = io.BytesIO()
    np.savez(file, **arrays)
    with pytest.raises(InvalidInput, match="not a swarmfit model"):
        deserialize_model(file.getvalue())


def read_stored_keys(data):
    """Return the JSON header of the `.npz` file `data`, and the prefixes of its array keys."""
    arrays = np.load(io.BytesIO(data))
    return json.loads(arrays["header"].tobytes()), {key.partition(":")[0] for key in arrays}


def test_models_and_fits_are_stored_under_the_keys_of_format_2():
    samples = load_iris_samples().select_rows(np.arange(120))
    settings = make_settings(samples, "training", class_weight="balanced", budget={"iterations": 2})

    header, prefixes = read_stored_keys(serialize_model(run_fit(samples, settings, 0).model))
    assert header["target"]["stakes"] == header["target"]["tilts"] == pytest.approx([0.8, 0.8, 2])
    assert {"bounds", "cloud", "needed_prints"} <= prefixes

    header, prefixes = read_stored_keys(run_fit(samples, settings, 1).to_bytes())
    assert ["baseline", "majority_class"] in header["rivals"]
    assert prefixes == {"header", "rows", "labels", "outputs", "predicted", "rivals"}


@pytest.mark.parametrize("data", [b"", b"a,b\n1,2\n", b"PK\x03\x04 truncated"])
def test_file_in_another_format_is_rejected(data):
    with pytest.raises(InvalidInput, match="not a swarmfit model"):
        deserialize_model(data)
