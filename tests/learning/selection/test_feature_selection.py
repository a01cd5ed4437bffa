"""Tests of the default feature selection on synthetic tables whose informative features are known."""

import numpy as np
import pytest

from swarmfit.learning.evaluation.result_warnings import NO_SIGNAL_WARNING
from tests.learning.helpers import load_wine_samples, make_samples, make_settings, run_final_fit, run_full_job


def generate_noise(row_count, column_count):
    return np.random.default_rng(column_count).normal(size=(row_count, column_count))


def run_selection_without_evaluation(values, labels):
    return run_full_job(make_samples(values, labels), "feature_selection", evaluation={"method": "none"}).result


def get_selected_features(result):
    return {feature.name: feature for feature in result.features if feature.selected}


@pytest.mark.parametrize(
    ("compute_signal", "informative_columns"),
    [
        (lambda x: x[3] - x[40] + x[77], {3, 40, 77}),
        (lambda x: x[5] * x[60], {5, 60}),
        (lambda x: np.abs(x[9]) + x[20] / 2, {9, 20}),
    ],
    ids=["sum", "product", "absolute_value"],
)
def test_exactly_the_informative_features_are_selected(compute_signal, informative_columns):
    values = generate_noise(200, 150)
    signal = compute_signal(values.T)
    labels = (signal > np.median(signal)).astype(int)
    result = run_selection_without_evaluation(values, labels)
    assert set(get_selected_features(result)) == {f"f{column}" for column in informative_columns}
    assert all(feature.support > 0.9 for feature in result.features if feature.selected)
    assert all(feature.support < 0.5 for feature in result.features if not feature.selected)
    assert NO_SIGNAL_WARNING not in result.warnings


def test_pure_noise_gives_the_no_signal_warning():
    result = run_selection_without_evaluation(generate_noise(80, 500), np.arange(80) % 2)
    assert len(get_selected_features(result)) <= 2
    assert NO_SIGNAL_WARNING in result.warnings


def test_a_suppressor_variable_passes_screening():
    labels = np.arange(90) % 2
    values = generate_noise(90, 300)
    values[:, 7] = 0.3 * labels + values[:, 200] + values[:, 8] / 20
    values[:, 8] = 0
    fit = run_final_fit(make_samples(values, labels), "feature_selection")
    assert fit.model.feature_names == ["f7", "f200"]


def test_the_panel_does_not_depend_on_the_seed():
    fits = [run_final_fit(load_wine_samples(), "feature_selection", seed=seed) for seed in range(3)]
    panels = {tuple(fit.model.feature_names) for fit in fits}
    assert len(panels) == 1


def test_a_near_duplicate_is_reported_as_an_equivalent_and_not_selected():
    values = generate_noise(150, 20)
    labels = (values[:, 0] + values[:, 1] > 0).astype(int)
    values[:, 5] = values[:, 0] + values[:, 5] / 100
    result = run_selection_without_evaluation(values, labels)
    selected_features = get_selected_features(result)
    unique_feature = selected_features.pop("f1")
    [duplicated_feature] = selected_features.values()
    assert {duplicated_feature.name, *duplicated_feature.equivalents} == {"f0", "f5"}
    assert unique_feature.equivalents == []
    assert unique_feature.support > 0.9
    noise_support = [feature.support for feature in result.features if feature.name not in ("f0", "f1", "f5")]
    assert max(noise_support) < 0.5


@pytest.mark.parametrize("model", ["kernel", "knn"])
def test_scores_by_size_are_held_out(model):
    values = generate_noise(100, 40)

    def compute_accuracy_by_size(labels):
        result = run_full_job(make_samples(values, labels), "feature_selection", model=model).result
        return {point.size: point.accuracy for point in result.sizes}

    signal_accuracies = compute_accuracy_by_size((values[:, :2].sum(axis=1) > 0).astype(int))
    noise_accuracies = compute_accuracy_by_size(np.arange(100) % 2)
    assert list(signal_accuracies) == [1, 2, 3, 4, 5, 6, 8, 10, 13, 16, 20]
    assert signal_accuracies[2] > signal_accuracies[1] + 0.1
    assert np.mean(list(noise_accuracies.values())) < 0.6


@pytest.mark.parametrize("options", [{"preset": "paper"}, {"k": 3}, {"scaler": "none"}, {"optimizer": "exhaustive"}])
def test_options_specific_to_knn_imply_the_knn_model(options):
    assert make_settings(load_wine_samples(), "feature_selection", **options).model == "knn"
