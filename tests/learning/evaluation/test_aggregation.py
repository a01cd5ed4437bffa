import numpy as np
import pytest

from swarmfit.learning.evaluation.aggregation import HeldOutPredictions
from swarmfit.learning.presets import estimate_memory_bytes
from swarmfit.workflows.fits import FitData, compute_fit
from swarmfit.workflows.jobs import JobPlan, aggregate_job
from tests.learning.helpers import load_iris_samples, load_wine_samples, make_samples, make_settings, run_full_job

SMALL_BUDGET = {"budget": {"iterations": 5}}


def collect_selection_warnings(samples):
    return " ".join(run_full_job(samples, "feature_selection", **SMALL_BUDGET).result.warnings)


def test_result_fields_are_consistent_with_held_out_predictions():
    samples = load_wine_samples()
    output = run_full_job(samples, "feature_selection")
    result = output.result
    held_out = result.held_out
    predictions = HeldOutPredictions.from_bytes(output.predictions.to_bytes())

    assert held_out.accuracy == np.mean(predictions.predicted == samples.labels)
    assert held_out.accuracy == np.trace(held_out.confusion) / 178
    assert held_out.accuracy == pytest.approx(sum(fold.accuracy * fold.rows for fold in held_out.folds) / 178)
    for feature in result.features:
        assert feature.frequency == sum(feature.name in fold.features for fold in held_out.folds) / 5

    assert set(result.baselines) == {"majority_class", "logistic_regression", "all_features"}
    assert result.baselines["majority_class"].accuracy == pytest.approx(71 / 178)
    for baseline in result.baselines.values():
        assert baseline.gain == pytest.approx(held_out.accuracy - baseline.accuracy)

    selected_names = [feature.name for feature in result.features if feature.selected]
    assert selected_names in [point.features for point in result.front]


def make_many_class_job(**evaluation):
    """Return samples with 50 classes, and the plan of a cheap job with two folds."""
    samples = make_samples(np.random.default_rng(0).normal(size=(400, 2)), np.arange(400) % 50)
    evaluation |= {"folds": 2, "baselines": False}
    settings = make_settings(
        samples, "feature_scaling", preset="paper", budget={"iterations": 1}, evaluation=evaluation
    )
    return samples, JobPlan(settings)


def test_permutation_outputs_have_no_predictions_and_a_p_value_needs_them_all():
    samples, plan = make_many_class_job(permutations=2)
    outputs = {index: compute_fit(plan.build_fit_spec("key", index), FitData(samples)) for index in range(7)}
    assert max(len(outputs[index]) for index in range(3, 7)) < 500
    assert aggregate_job(samples, plan.settings, outputs).result.held_out.p_value > 0
    del outputs[6]
    assert aggregate_job(samples, plan.settings, outputs).result.held_out.p_value is None


def test_memory_estimate_covers_several_copies_of_every_repeat():
    samples, plan = make_many_class_job(repeats=100)
    fold_outputs = [compute_fit(plan.build_fit_spec("key", index), FitData(samples)) for index in (1, 2)]
    _, single_plan = make_many_class_job()
    growth_bytes = estimate_memory_bytes(plan.settings, samples.metadata) - estimate_memory_bytes(
        single_plan.settings, samples.metadata
    )
    assert growth_bytes > 4 * 100 * sum(map(len, fold_outputs))


def test_network_is_compared_with_gradient_trained_baseline():
    output = run_full_job(
        load_iris_samples(), "training", preset="paper", evaluation={"method": "holdout"}, **SMALL_BUDGET
    )
    baselines = output.result.baselines
    assert set(baselines) == {"majority_class", "gradient_network"}
    assert baselines["gradient_network"].accuracy > 0.85


def test_held_out_fields_are_none_without_evaluation():
    result = run_full_job(load_iris_samples(), "feature_selection", evaluation={"method": "none"}).result
    assert result.held_out is None
    assert result.baselines is None
    assert result.stability is None
    assert result.features[0].frequency is None


def test_listed_features_restrict_the_model_and_warn_of_selection_bias():
    result = run_full_job(load_wine_samples(), "training", features=["f6", "f0"], weight_decay=1, **SMALL_BUDGET).result
    assert [feature.selected for feature in result.features] == [index in (0, 6) for index in range(13)]
    assert any("same rows" in warning for warning in result.warnings)


@pytest.mark.parametrize("categories", [None, {13: ("a", "b", "c")}], ids=["numeric", "categorical"])
def test_leakage_warning_names_the_leaking_column(categories):
    samples = load_wine_samples()
    leaking_column = (samples.labels + 1) % 3
    values = np.column_stack([samples.values, leaking_column])
    warnings = collect_selection_warnings(make_samples(values, samples.labels, categories=categories))
    assert "predicts the target almost perfectly: 'f13'." in warnings
    assert "target leakage" in warnings


def test_rows_sorted_by_label_cause_no_leakage_warning():
    samples = load_iris_samples()
    constant_column = np.ones(150)
    values = np.column_stack([samples.values, constant_column])
    assert "target leakage" not in collect_selection_warnings(make_samples(values, samples.labels))
