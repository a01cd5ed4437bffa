"""Tests of flags, withholding, intervals and explanations, without a server."""

import numpy as np
import pytest

from swarmfit.learning.serialization import deserialize_model, serialize_model
from swarmfit.prediction.predictor import PredictionOptions, Predictor
from swarmfit.tables import TableLimits
from tests.learning.helpers import make_samples, make_table_schema, run_final_fit

LINEAR_OPTIONS = {"kind": "feature_scaling", "model": "linear", "budget": {"evaluations": 16}}
TYPICAL_ROW = [50, 100, 8, 0]


def train_predictor(samples, **options):
    trained_model = run_final_fit(samples, **options).model
    model = deserialize_model(serialize_model(trained_model))
    return Predictor("id", model, make_table_schema(model), TableLimits())


@pytest.fixture(scope="module")
def predictor():
    """A classifier for which f1 is about twice f0, f2 determines the class, and f3 is categorical."""
    rng = np.random.default_rng(0)
    f0 = rng.normal(50, 10, 300)
    f2 = rng.normal(8, 1, 300)
    f1 = 2 * f0 + rng.normal(size=300)
    f3 = rng.integers(2, size=300)
    samples = make_samples(np.column_stack([f0, f1, f2, f3]), f2 > 8, categories={3: ("a", "b")})
    return train_predictor(samples, kind="training", weight_decay=1)


@pytest.mark.parametrize(
    ("row", "expected_flags", "is_predicted"),
    [
        (TYPICAL_ROW, [], True),
        ([50, 100, 16, 0], [("out_of_range", "f2")], True),
        ([np.nan, 100, 8000, 0], [("out_of_range", "f2"), ("missing", "f0")], False),
        ([35, 130, 8, 0], [("unfamiliar", None)], True),
        ([50, np.nan, 8, -1], [("unseen_category", "f3"), ("missing", "f1")], True),
        ([np.nan] * 3 + [-1], [("unseen_category", "f3"), *(("missing", f"f{index}") for index in range(3))], False),
    ],
)
def test_flags_are_reported_and_unusable_rows_are_withheld_by_default(predictor, row, expected_flags, is_predicted):
    values = np.array([TYPICAL_ROW, row], float)
    prediction = predictor.predict(values)
    expected_records = [{"row": 1, "type": flag_type, "column": column} for flag_type, column in expected_flags]
    assert prediction.flags.to_records() == expected_records
    assert [label is not None for label in prediction.get_labels()] == [True, is_predicted]
    assert None not in predictor.predict(values, PredictionOptions(withhold=False)).get_labels()


@pytest.mark.parametrize(("row_count", "column_count", "skew"), [(400, 10, 2), (60, 1000, 1), (200, 30, 0)])
def test_in_distribution_rows_are_rarely_flagged(row_count, column_count, skew):
    values = np.random.default_rng(0).normal(size=(row_count + 1000, column_count))
    values = np.exp(skew * values) if skew else values
    predictor = train_predictor(
        make_samples(values[:row_count], np.arange(row_count) % 2),
        kind="training",
        preset="paper",
        hidden=[1],
        budget={"iterations": 1},
    )
    prediction = predictor.predict(values[row_count:])
    assert len(prediction.flags.flagged_rows) <= 30
    assert len(prediction.withheld_rows) <= 5


@pytest.mark.parametrize("coverage", [0.5, 0.9])
def test_intervals_reach_their_coverage_and_widen_with_the_noise(coverage):
    rng = np.random.default_rng(0)
    values = rng.random((5000, 2))
    labels = 3 * values.sum(axis=1) + rng.normal(size=5000) * (0.1 + values[:, 1])
    predictor = train_predictor(make_samples(values[:2000], labels[:2000]), **LINEAR_OPTIONS)
    low, high = predictor.predict(values, PredictionOptions(coverage=coverage)).intervals[2000:].T
    is_covered = (low <= labels[2000:]) & (labels[2000:] <= high)
    is_noisy = values[2000:, 1] > 0.5
    assert is_covered[is_noisy].mean() == pytest.approx(coverage, abs=0.07)
    assert is_covered[~is_noisy].mean() == pytest.approx(coverage, abs=0.07)
    widths = high - low
    assert widths[is_noisy].mean() > 1.7 * widths[~is_noisy].mean()


def test_effects_of_a_linear_model_equal_its_terms():
    values = np.random.default_rng(0).normal(size=(101, 3))
    predictor = train_predictor(make_samples(values, values @ [1.0, -5, 2]), **LINEAR_OPTIONS)
    row = np.median(values, axis=0) + 1
    (explanation,) = predictor.predict(row[None], PredictionOptions(explain=True)).explanations
    effects = [(record["feature"], round(record["effect"], 2)) for record in explanation]
    assert effects == [("f1", -5), ("f2", 2), ("f0", 1)]


def test_informative_feature_has_the_largest_effect_and_withheld_row_has_no_explanation(predictor):
    values = np.array([[55, 110, 6, 1], [np.nan] * 4])
    explanation, withheld_explanation = predictor.predict(values, PredictionOptions(explain=True)).explanations
    assert explanation[0]["feature"] == "f2"
    assert explanation[0]["effect"] > 0
    assert withheld_explanation is None
