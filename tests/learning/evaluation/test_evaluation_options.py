"""Tests of thresholds, ROC curves, permutation tests, repeats, optional baselines and formulas."""

import re

import numpy as np
import pytest
from sklearn import metrics

from swarmfit.errors import InvalidInput
from swarmfit.learning.data.splits import create_rng
from swarmfit.learning.serialization import deserialize_model, serialize_model
from swarmfit.learning.targets.base import LabelledPredictions
from swarmfit.learning.targets.classification import ClassificationTarget
from swarmfit.reports.methods_paragraph import build_methods_paragraph
from tests.learning.helpers import (
    assert_onnx_matches_model,
    load_iris_samples,
    make_samples,
    make_settings,
    run_final_fit,
    run_full_job,
)

LINEAR_JOB = {"kind": "feature_scaling", "model": "linear", "budget": {"evaluations": 16}}


def make_imbalanced_samples(row_count, seed=0):
    """Return binary samples in which one row in ten has class 0."""
    labels = (np.arange(row_count) % 10 > 0).astype(int)
    noise = np.random.default_rng(seed).normal(size=(row_count, 3))
    return make_samples(noise + 0.8 * labels[:, None], labels)


def make_iris_regression_samples():
    values = load_iris_samples().values
    return make_samples(values[:, :3], values[:, 3])


@pytest.mark.parametrize("class_count", [2, 3])
def test_roc_curve_auc_and_brier_score_match_scikit_learn(class_count):
    rng = np.random.default_rng(0)
    labels = rng.integers(class_count, size=90)
    votes = rng.integers(1, 4, (90, class_count)) + np.eye(class_count)[labels]  # with many ties
    probabilities = votes / votes.sum(axis=1, keepdims=True)
    target = ClassificationTarget(classes=range(class_count))
    predicted = target.decode_outputs(probabilities)
    scores = target.score(LabelledPredictions(labels, probabilities, predicted, folds=np.arange(90) % 3))

    sklearn_scores = probabilities[:, 1] if class_count == 2 else probabilities
    fold_aucs = [
        metrics.roc_auc_score(labels[fold::3], sklearn_scores[fold::3], multi_class="ovr") for fold in range(3)
    ]
    expected_auc = pytest.approx(np.mean(fold_aucs), abs=1e-6)
    assert scores.roc_auc == expected_auc
    assert np.mean(scores.roc) == expected_auc
    assert scores.roc_auc_interval[0] < scores.roc_auc < scores.roc_auc_interval[1]
    assert scores.brier == pytest.approx(metrics.brier_score_loss(labels, sklearn_scores))
    assert sum(calibration_bin.rows for calibration_bin in scores.calibration) == 90


@pytest.mark.parametrize(("rate_name", "label"), [("sensitivity", 0), ("specificity", 1)])
def test_required_rate_is_met_on_new_rows_after_serialization_and_onnx_export(rate_name, label):
    fit = run_final_fit(make_imbalanced_samples(2000), positive_class=0, threshold={rate_name: 0.8}, **LINEAR_JOB)
    model = deserialize_model(serialize_model(fit.model))
    test_samples = make_imbalanced_samples(5000, seed=1)
    outputs = model.compute_sample_outputs(test_samples)
    predicted = model.target.decode_outputs(outputs)
    assert np.mean(predicted[test_samples.labels == label] == label) == pytest.approx(0.8, abs=0.06)
    assert ((predicted == 0) == (outputs[:, 0] >= model.target.threshold)).all()
    assert_onnx_matches_model(model, test_samples)


@pytest.mark.parametrize("positive_class", ["a", "b"])
def test_probability_equal_to_the_threshold_is_positive(positive_class):
    target = ClassificationTarget(classes=("a", "b")).with_positive_class(positive_class).with_threshold(0.5)
    predicted = target.decode_outputs(np.array([[0.5, 0.5]]))
    assert target.to_original_labels(predicted) == [positive_class]


@pytest.mark.parametrize("options", [{"kind": "training"}, {"kind": "feature_scaling", "model": "knn"}])
def test_balanced_class_weights_do_not_inflate_minority_probability(options):
    model = run_final_fit(make_imbalanced_samples(600), class_weight="balanced", **options).model
    test_samples = make_imbalanced_samples(3000, seed=1)
    outputs = model.compute_sample_outputs(test_samples)
    predicted = model.target.decode_outputs(outputs)
    assert outputs[:, 0].mean() == pytest.approx(0.1, abs=0.03)
    assert np.mean(predicted[test_samples.labels == 0] == 0) > 0.6
    assert_onnx_matches_model(model, test_samples)


def test_indistinguishable_classes_are_named_in_a_warning():
    labels = np.repeat(["blank", "case", "control"], 40)
    values = np.random.default_rng(1).normal(size=(120, 3)) + 8 * (labels == "blank")[:, None]
    warnings = run_full_job(make_samples(values, labels), **LINEAR_JOB).result.warnings
    assert any("distinguish 'case' from 'control'. " in warning for warning in warnings)
    assert not any(
        "distinguish" in warning for warning in run_full_job(load_iris_samples(), **LINEAR_JOB).result.warnings
    )


def test_low_recall_of_rare_class_is_the_first_warning():
    result = run_full_job(make_imbalanced_samples(300), positive_class=0, **LINEAR_JOB).result
    assert result.held_out.positive_class == 0
    assert result.held_out.sensitivity == result.held_out.classes[0].recall
    assert re.match(r"The model finds only \d+% of the rare class 0.*A threshold of 0\.\d+ would", result.warnings[0])


@pytest.mark.parametrize(
    ("samples", "options"),
    [(load_iris_samples(), {"threshold": 0.2}), (make_imbalanced_samples(50), {"positive_class": "x"})],
    ids=["three classes", "unknown class"],
)
def test_positive_class_must_be_one_of_two_classes(samples, options):
    with pytest.raises(InvalidInput, match="positive_class"):
        make_settings(samples, "auto", **options)


def test_permutation_p_value_is_minimal_for_signal_and_larger_for_noise():
    values = np.random.default_rng(0).normal(size=(60, 3))

    def compute_p_value(labels):
        output = run_full_job(make_samples(values, labels), evaluation={"permutations": 9, "folds": 2}, **LINEAR_JOB)
        return output.result.held_out.p_value

    assert compute_p_value(values[:, 0] * 2) == 0.1
    assert compute_p_value(np.arange(60) // 30) > 0.1


def test_permutation_preserves_subject_structure():
    subjects = np.arange(20).repeat([2, 3] * 10)
    single_label_samples = make_samples(np.zeros((50, 1)), subjects % 4, subjects)
    permuted_labels = single_label_samples.labels[single_label_samples.design.permute(create_rng(0))]
    assert len(set(zip(subjects, permuted_labels, strict=True))) == 20
    assert (permuted_labels != single_label_samples.labels).any()

    mixed_label_samples = make_samples(np.zeros((50, 1)), np.arange(50) % 2, subjects)
    permutation = mixed_label_samples.design.permute(create_rng(0))
    assert sorted(permutation) == list(range(50))
    assert list(permutation) != list(range(50))
    assert len(set(zip(subjects, subjects[permutation], strict=True))) == 20


def test_repeats_use_new_splits_and_do_not_increase_the_sample_size():
    single = run_full_job(make_imbalanced_samples(200), evaluation={"repeats": 1}, **LINEAR_JOB)
    repeated = run_full_job(make_imbalanced_samples(200), evaluation={"repeats": 3}, **LINEAR_JOB)
    assert repeated.result.held_out.rows == 200
    assert len(repeated.result.held_out.folds) == 15
    folds = repeated.predictions.folds.reshape(200, 3)
    assert (folds[:, 0] == single.predictions.folds).all()
    assert np.mean(folds[:, 1] - 5 == folds[:, 0]) < 0.4
    assert np.ptp(repeated.result.held_out.interval) > 0.9 * np.ptp(single.result.held_out.interval)


@pytest.mark.parametrize(
    "samples", [load_iris_samples(), make_iris_regression_samples()], ids=["classification", "regression"]
)
def test_requested_baselines_are_scored_and_named_in_the_methods_paragraph(samples):
    options = LINEAR_JOB | {"evaluation": {"baselines": ["random_forest", "lasso"], "folds": 2}, "transform": "log"}
    result = run_full_job(samples, **options).result
    for name in ("random_forest", "lasso"):
        baseline = result.baselines[name]
        assert (baseline.accuracy or baseline.r2) > 0.85

    paragraph = build_methods_paragraph(make_settings(samples, **options), result)
    for phrase in ("a logarithm", "(population 16, ", "16 evaluations", "2-fold", "forest and the LASSO"):
        assert phrase in paragraph


@pytest.mark.parametrize("is_regression", [False, True])
def test_formula_reproduces_the_model_outputs(is_regression):
    samples = make_imbalanced_samples(100)
    values = 100 + 5 * samples.values
    labels = values[:, 0] - values[:, 1] if is_regression else samples.labels
    model = run_final_fit(make_samples(values, labels), **LINEAR_JOB).model
    columns = {f"f{index}": values[:, index] for index in range(3)}

    (formula,) = model.format_formula()
    expression = formula.split(" = ")[1].replace("−", "-").replace("×", "*")
    actual = eval(expression, {}, columns)

    outputs = model.compute_outputs(np.column_stack([columns[name] for name in model.feature_names]))
    expected = model.target.decode_outputs(outputs) if is_regression else np.log(outputs[:, 1] / outputs[:, 0])
    np.testing.assert_allclose(actual, expected, atol=2e-3)
