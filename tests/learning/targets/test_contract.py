"""Contract tests that every `Target` implementation must pass."""

import numpy as np
import onnx
import onnxruntime
import pytest

from swarmfit.learning.results import BASELINE_DESCRIPTIONS
from swarmfit.learning.targets.base import LabelledPredictions
from tests.learning.helpers import make_samples

LABELS = {
    "two classes": np.array(["ill", "well"]).repeat([15, 45]),
    "three classes": np.array([7, 40, 41]).repeat([10, 20, 30]),
    "regression": np.random.default_rng(0).normal(50, 10, 60),
}


@pytest.fixture(params=LABELS)
def original_labels(request):
    return LABELS[request.param]


@pytest.fixture
def samples(original_labels):
    return make_samples(np.zeros((60, 1)), original_labels)


@pytest.fixture
def target(samples):
    return samples.target


def test_encoded_labels_decode_to_the_originals(target, samples, original_labels):
    outputs = target.encode_labels(samples.labels)
    assert outputs.shape == (60, target.output_count)
    assert np.allclose(outputs.sum(axis=1), 1) == target.outputs_are_probabilities
    assert target.to_original_labels(target.decode_outputs(outputs)) == pytest.approx(original_labels.tolist())


def test_scalar_labels_round_trip_through_validation(target, samples):
    scalar_labels = target.encode_scalar_labels(samples.labels)
    restored = target.validate_scalar_labels(scalar_labels.astype(np.float64))
    np.testing.assert_array_equal(restored, scalar_labels, strict=True)


def test_output_weights_have_one_entry_per_output(target, samples):
    assert target.compute_output_weights(samples.labels, is_balanced=False).tolist() == [1] * target.output_count
    assert target.compute_output_weights(samples.labels, is_balanced=True).shape == (target.output_count,)


def test_perfect_predictions_beat_the_constant_baseline_without_warnings(target, samples):
    labels = samples.labels
    perfect = LabelledPredictions(labels, target.encode_labels(labels), labels)
    constant = np.full(60, target.predict_constant(labels))
    assert target.compute_totals(labels, labels).skill_score == 1
    assert target.compare_with_baseline(perfect, constant, is_balanced=False).gain_interval[0] > 0
    scores = target.score(perfect)
    assert target.is_compatible_with(scores)
    assert list(target.iter_score_warnings(scores)) == []
    assert list(target.iter_label_warnings(labels, None)) == []


def test_totals_are_additive_over_folds(target, samples):
    predicted = np.roll(samples.labels, 5)
    fold_totals = [target.compute_totals(samples.labels[start::3], predicted[start::3]) for start in range(3)]
    expected = target.compute_totals(samples.labels, predicted)
    assert type(expected).from_folds(fold_totals).scores == pytest.approx(expected.scores)


def test_baselines_have_descriptions(target):
    assert {target.dummy_baseline, *target.linear_baselines} <= set(BASELINE_DESCRIPTIONS)


def test_onnx_output_nodes_match_decode_outputs(target, samples):
    target = target.with_balanced_classes(samples.labels, is_class_weighted=False)
    outputs = np.random.default_rng(0).random((40, target.output_count))
    declaration, (nodes, arrays) = target.build_onnx_outputs()
    model = onnx.parser.parse_model(
        f'<ir_version: 8, opset_import: ["": 17]> target (double[N, M] rule_outputs) => ({declaration}) {{{nodes}}}'
    )
    model.graph.initializer.extend(onnx.numpy_helper.from_array(array, name) for name, array in arrays.items())
    session = onnxruntime.InferenceSession(model.SerializeToString())
    predicted = session.run(None, {"rule_outputs": outputs})[-1]
    assert predicted.tolist() == pytest.approx(target.to_original_labels(target.decode_outputs(outputs)))
