import re

import numpy as np
import pytest
from sklearn import metrics
from sklearn.cross_decomposition import PLSRegression
from sklearn.neighbors import KNeighborsRegressor

from swarmfit.learning.evaluation.baselines import _compute_pls_path
from swarmfit.learning.families.neighbours.validation import NeighbourRegressionValidator
from swarmfit.learning.fit_context import FitContext
from swarmfit.learning.targets.base import LabelledPredictions
from swarmfit.learning.targets.regression import RegressionTarget
from tests.learning.helpers import make_samples, run_final_fit, run_full_job

RNG = np.random.default_rng(0)
X = RNG.normal(size=(80, 5))
Y = np.exp(X[:, 0]) + RNG.uniform(size=80)


def test_small_r2_difference_between_accurate_models_is_significant():
    rng = np.random.default_rng(0)
    labels = rng.normal(size=100)
    model_predicted = labels + 0.1 * rng.normal(size=100)
    baseline_predicted = labels + 0.03 * rng.normal(size=100)
    predictions = LabelledPredictions(labels, model_predicted[:, None], model_predicted)
    baseline = RegressionTarget().compare_with_baseline(predictions, baseline_predicted, is_balanced=False)
    assert baseline.gain_interval[1] < 0


def test_scores_match_scikit_learn():
    predicted = X[:, 0]
    scores = RegressionTarget().score(LabelledPredictions(Y, predicted[:, None], predicted))
    assert scores.rmse == pytest.approx(metrics.root_mean_squared_error(Y, predicted))
    assert scores.mae == pytest.approx(metrics.mean_absolute_error(Y, predicted))
    assert scores.r2 == pytest.approx(metrics.r2_score(Y, predicted))
    assert scores.interval[0] < scores.rmse < scores.interval[1]


def test_partial_least_squares_matches_scikit_learn():
    expected = PLSRegression(3, scale=False).fit(X, Y).coef_[0]
    np.testing.assert_allclose(_compute_pls_path(X, Y, FitContext())[:, 3], expected, atol=1e-9)


def test_knn_regression_matches_scikit_learn():
    model = run_final_fit(
        make_samples(X, Y), "feature_selection", preset="paper", k=4, min_features=5, budget={"iterations": 1}
    ).model
    queries = X + 0.1
    expected = KNeighborsRegressor(4).fit(X, Y).predict(queries)
    np.testing.assert_allclose(model.target.decode_outputs(model.compute_outputs(queries)), expected, atol=1e-5)


@pytest.mark.parametrize("coefficient_scale", [1, 300])
def test_soft_neighbour_fitness_matches_float64_oracle(coefficient_scale):
    samples = make_samples(X, Y, np.arange(80) // 2)
    coefficients = (coefficient_scale * RNG.random((3, 5))).astype(np.float32)
    validator = NeighbourRegressionValidator(X.astype(np.float32), samples, False, "manhattan", FitContext())
    actual = validator.score_candidates(coefficients, None)

    distances = np.abs(X[:, None] - X) @ coefficients.T
    distances[np.equal.outer(samples.groups, samples.groups)] = np.inf
    weights = np.exp(distances.min(axis=1, keepdims=True) - distances)
    predicted = (weights * samples.encoded_targets).sum(axis=1) / weights.sum(axis=1)
    expected = np.square(predicted - samples.encoded_targets).mean(axis=0) / 4
    np.testing.assert_allclose(actual, expected, rtol=1e-4)


def test_predictions_of_non_negative_target_are_clipped_at_zero():
    model = run_final_fit(make_samples(X, Y), "feature_scaling", model="linear").model
    outputs = model.compute_outputs(np.array([[-9.0, 0, 0, 0, 0]]))
    assert model.target.decode_outputs(outputs) == 0


def test_folds_are_stratified_by_quantile_and_noise_does_not_beat_the_mean():
    output = run_full_job(make_samples(X, RNG.normal(size=80)), "auto")
    labels = output.predictions.labels
    top_quartile_folds = output.predictions.folds[labels > np.quantile(labels, 0.75)]
    assert np.bincount(top_quartile_folds)[1:].tolist() == [4] * 5
    assert -0.3 < output.result.held_out.r2 < 0.1
    pattern = "does not clearly beat .*always predicting the mean"
    assert any(re.search(pattern, warning) for warning in output.result.warnings)
