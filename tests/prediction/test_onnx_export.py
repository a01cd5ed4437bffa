import json

import numpy as np
import onnx
import onnxruntime
import pytest
from numpy.testing import assert_allclose

from swarmfit.learning.data.encoding import Encoder
from swarmfit.learning.families.neighbours.decision_function import NeighbourDecisionFunction
from swarmfit.learning.families.neighbours.settings import Voting
from swarmfit.learning.families.network.architecture import Architecture
from swarmfit.learning.families.network.decision_function import NetworkDecisionFunction
from swarmfit.learning.model import Model
from swarmfit.learning.targets.classification import ClassificationTarget
from swarmfit.prediction.onnx_export import to_onnx
from swarmfit.prediction.predictor import Predictor
from swarmfit.tables import Reading, TableLimits, TableSchema
from tests.learning.helpers import make_samples
from tests.servers import get_success_json

SITES = ("bay", "hill", "moor")
NAMES = ["f0", "f1", "f2", "f3"]
SCHEMA = TableSchema(
    columns=[*NAMES, "class"],
    features=NAMES,
    target="class",
    group=None,
    ids=[],
    reading=Reading(format="csv"),
    missing_values=("-999", "1"),
)


def generate_values(row_count, seed):
    """Return rows with few distinct values, so that distances tie. f2 has a large offset, and f3 is categorical."""
    rng = np.random.default_rng(seed)
    values = rng.integers(0, 3, (row_count, 4)) + np.array([2.0, 5, 16_000_000, 0])
    values[rng.random(values.shape) < 0.05] = np.nan
    return values


SAMPLES = make_samples(generate_values(200, 0), np.arange(200) % 3, categories={3: SITES})
ENCODER = Encoder.fit(SAMPLES, "standard")


def build_network(activation, loss, weight_scale=1.0):
    architecture = Architecture((len(ENCODER), 5, 4, 3), activation, loss)
    parameters = weight_scale * np.random.default_rng(1).normal(size=architecture.parameter_count)
    return NetworkDecisionFunction(architecture, parameters)


def build_knn(distance, k):
    voting = Voting(distance=distance, k=k, class_weights=[1, 1, 2.5])
    weights = np.array([1, 0.3, 1, 0.7, 0.7, 0.7], np.float32)
    return NeighbourDecisionFunction(voting, weights, ENCODER.encode(SAMPLES.values).astype(np.float32), SAMPLES.labels)


def run_onnx(onnx_bytes, inputs):
    onnx.checker.check_model(onnx_bytes, full_check=True)
    return onnxruntime.InferenceSession(onnx_bytes).run(None, {"inputs": inputs})


def to_onnx_inputs(values, dtype):
    one_hot = np.where(np.isnan(values[:, 3:]), np.nan, values[:, 3:] == np.arange(3))
    return np.hstack([values[:, :3], one_hot]).astype(dtype)


def assert_onnx_matches_predictor(decision_function, values, classes=(7, -1, 40), dtype="float32"):
    model = Model(ClassificationTarget(classes=classes), ENCODER, decision_function)
    predictor = Predictor("id", model, SCHEMA, TableLimits())
    probabilities, labels = run_onnx(to_onnx(predictor, dtype), to_onnx_inputs(values, dtype))
    expected = predictor.predict(np.where(values == -999, np.nan, values))
    assert_allclose(probabilities, expected.outputs, atol=1e-5)
    assert labels.tolist() == expected.get_labels()


def generate_queries():
    """Return rows that include a missing-value marker, out-of-range values and an unseen category."""
    values = generate_values(300, 2)
    values[:3, 0] = -999, 1e30, -40
    values[3, 3] = -1
    return values


@pytest.mark.parametrize("weight_scale", [1, 300])
@pytest.mark.parametrize("loss", ["mse", "cross_entropy"])
@pytest.mark.parametrize("activation", ["sigmoid", "tanh", "relu"])
def test_network_graph_matches_the_predictor(activation, loss, weight_scale):
    assert_onnx_matches_predictor(build_network(activation, loss, weight_scale), generate_queries())


@pytest.mark.parametrize("k", [None, 1, 4, 25, 1000])
@pytest.mark.parametrize("distance", ["euclidean", "manhattan"])
def test_knn_graph_matches_the_predictor(distance, k):
    assert_onnx_matches_predictor(build_knn(distance, k), generate_queries())


@pytest.mark.parametrize("row_count", [0, 1, 81])
@pytest.mark.parametrize("decision_function", [build_network("relu", "mse"), build_knn("euclidean", 3)])
def test_graph_supports_any_row_count_and_string_labels(decision_function, row_count):
    assert_onnx_matches_predictor(decision_function, generate_values(row_count, 3), classes=("é", '"}\n', "=1"))


def test_float64_inputs_keep_precision_that_float32_loses():
    assert_onnx_matches_predictor(
        build_network("tanh", "mse"), generate_values(20, 3) + np.array([0, 0, 0.25, 0]), dtype="float64"
    )


def test_metadata_describes_the_inputs_and_classes(api, clinical_model_id):
    onnx_bytes = api.get(f"/models/{clinical_model_id}/onnx").content
    properties = {entry.key: entry.value for entry in onnx.load_from_string(onnx_bytes).metadata_props}
    inputs = [tuple(entry.values()) for entry in json.loads(properties["inputs"])]
    assert inputs == [("marker", None), ("site", "north"), ("site", "south")]

    request = {"model_id": clinical_model_id, "rows": [{"marker": 4, "site": "south"}]}
    expected = get_success_json(api.post("/predict", json=request))
    probabilities, _ = run_onnx(onnx_bytes, np.array([[4, 0, 1]], np.float32))
    assert_allclose(probabilities, expected["probabilities"], atol=1e-6)
    assert json.loads(properties["classes"]) == expected["classes"]
