"""Tests of how a feature search handles constant columns."""

import numpy as np
import pytest

from swarmfit.learning.serialization import deserialize_model, serialize_model
from swarmfit.optimizers.registry import OPTIMIZERS
from tests.learning.helpers import (
    SINGLE_MODEL_KINDS,
    load_iris_samples,
    make_samples,
    predict_probabilities,
    run_final_fit,
)

SMALL_BUDGET = {"budget": {"iterations": 3}}
CONSTANT_COLUMNS = np.tile([[0.1, np.nan, 7, 1], [0.1, np.nan, np.nan, np.nan]], (75, 1))


def make_samples_with_constants(iris_columns=slice(None)):
    """Return samples in which f0 to f3 are constant, and `iris_columns` follow."""
    iris = load_iris_samples()
    values = np.column_stack([CONSTANT_COLUMNS, iris.values[:, iris_columns]])
    return make_samples(values, iris.labels, categories={3: ("a", "b")})


def get_feature_names(model):
    return [feature.name for feature in model.features]


@pytest.mark.parametrize("preset", ["paper", "recommended"])
@pytest.mark.parametrize("kind", SINGLE_MODEL_KINDS[1:])
def test_constant_columns_do_not_change_the_fit(kind, preset):
    original = run_final_fit(load_iris_samples(), kind, preset=preset, **SMALL_BUDGET)
    padded = run_final_fit(make_samples_with_constants(), kind, preset=preset, **SMALL_BUDGET)
    shifted_names = [f"f{int(name[1:]) + 4}" for name in get_feature_names(original.model)]
    assert get_feature_names(padded.model) == shifted_names
    assert padded.model.compute_feature_weights().tolist() == original.model.compute_feature_weights().tolist()
    assert padded.report.chosen == original.report.chosen


def test_a_column_that_is_constant_in_the_search_rows_is_dropped():
    iris = load_iris_samples()
    single_row_indicator = np.arange(150) == 70
    samples = make_samples(np.column_stack([iris.values, single_row_indicator]), iris.labels)
    fit = run_final_fit(samples, "feature_scaling", search_rows=10, **SMALL_BUDGET)
    assert fit.report.chosen.screened_features == 4


@pytest.mark.parametrize("objective", ["soft", "error"])
def test_keep_forces_a_constant_column_and_min_features_does_not(objective):
    options = {"keep": ["f2"], "min_features": 7, "objective": objective}
    fit = run_final_fit(make_samples_with_constants(), "feature_selection", **options, **SMALL_BUDGET)
    assert get_feature_names(fit.model) == ["f2", "f4", "f5", "f6", "f7"]


@pytest.mark.parametrize("optimizer", OPTIMIZERS)
def test_selection_succeeds_if_keep_leaves_no_free_feature(optimizer):
    options = {"keep": ["f4"], "objective": "error", "optimizer": optimizer}
    fit = run_final_fit(make_samples_with_constants([2]), "feature_selection", **options, **SMALL_BUDGET)
    assert get_feature_names(fit.model) == ["f4"]


@pytest.mark.parametrize("preset", ["paper", "recommended"])
@pytest.mark.parametrize("kind", SINGLE_MODEL_KINDS[1:])
def test_only_constant_columns_give_zero_weight_and_uniform_probabilities(kind, preset):
    fit = run_final_fit(make_samples_with_constants([]), kind, preset=preset, **SMALL_BUDGET)
    model = deserialize_model(serialize_model(fit.model))
    assert model.compute_feature_weights().tolist() == [0]
    np.testing.assert_allclose(predict_probabilities(model, load_iris_samples()), 1 / 3, rtol=1e-5)
