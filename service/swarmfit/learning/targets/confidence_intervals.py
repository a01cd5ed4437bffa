"""95% confidence intervals for held-out scores.

Throughout, `groups` holds each row's subject, for a cluster-robust variance, or is None if the rows are independent.
`variance_inflation` multiplies the variance.
"""

import numpy as np
from scipy.special import stdtrit

from swarmfit.compiled import Float64Array, IndexArray
from swarmfit.learning.results import Interval

FOLD_VARIANCE_INFLATION = 1.8
"""The factor by which overlapping training sets inflate a cross-validated score's variance.

A larger factor gives wider intervals with higher coverage, which benchmarks/coverage.py measures.
"""
MIN_VARIANCE = 1e-15
"""The variance at or below which a proportion gives no estimate of its effective sample size."""


def compute_accuracy_interval(
    correctness: Float64Array, groups: IndexArray | None, variance_inflation: float
) -> Interval:
    """Return the Wilson interval for accuracy. `correctness` is 1 for a correctly predicted row, and otherwise 0."""
    accuracy = float(correctness.mean())
    return compute_wilson_interval(accuracy, correctness, groups, variance_inflation, len(correctness))


def compute_recall_interval(
    correctness: Float64Array, groups: IndexArray | None, folds: IndexArray | None, variance_inflation: float
) -> Interval:
    """Return the Wilson interval for recall, from the `correctness` of one class's rows.

    Equally accurate models can trade one class's recall against another's quite differently, so the final model may
    differ from the folds' models as much as they differ from each other. The variance therefore includes the
    between-fold variance of the recall in excess of binomial sampling variance.
    """
    recall = float(correctness.mean())
    between_fold_variance = 0.0
    fold_correctness = [] if folds is None else [correctness[folds == fold] for fold in np.unique(folds)]
    if len(fold_correctness) > 1:
        observed_variance = np.var([values.mean() for values in fold_correctness], ddof=1)
        sampling_variance = np.mean([recall * (1 - recall) / len(values) for values in fold_correctness])
        between_fold_variance = max(observed_variance - sampling_variance, 0)
    return compute_wilson_interval(
        recall, correctness, groups, variance_inflation, len(correctness), between_fold_variance
    )


def compute_wilson_interval(
    proportion: float,
    influence_values: Float64Array,
    groups: IndexArray | None,
    variance_inflation: float,
    max_effective_size: float,
    extra_variance: float = 0,
) -> Interval:
    """Return the Wilson score interval for `proportion` at its effective sample size (Korn and Graubard).

    The variance of `proportion` is that of the mean of the rows' `influence_values`, plus `extra_variance`. The
    effective sample size is the size of a binomial sample with that variance, up to `max_effective_size`.
    """
    variance, cluster_count = _estimate_variance_of_mean(influence_values, groups)
    variance += extra_variance
    effective_size = proportion * (1 - proportion) / variance if variance > MIN_VARIANCE else cluster_count
    effective_size = min(effective_size, max_effective_size)

    # This is z² / n in Wilson's formula. Dividing by 1 + shrinkage moves the center toward 1/2.
    shrinkage = _compute_t_critical_value(cluster_count) ** 2 * variance_inflation / effective_size
    center = proportion + shrinkage / 2
    half_width = np.sqrt(shrinkage * proportion * (1 - proportion) + shrinkage**2 / 4)
    lower = (center - half_width) / (1 + shrinkage)
    upper = (center + half_width) / (1 + shrinkage)
    return float(np.clip(lower, 0, proportion)), float(np.clip(upper, proportion, 1))


def compute_gain_interval(
    differences: Float64Array, groups: IndexArray | None, variance_inflation: float, step: float = 0
) -> Interval:
    """Return Student's t interval for the mean of paired `differences`, or (-1, 1) if there is only one cluster.

    `step` is the spacing of discrete differences, or 0 for continuous ones. Discrete differences get the variance of
    Agresti and Min's adjustment, which adds half a discordant pair in each direction, so that two models that agree
    on every row do not get an interval of zero width.
    """
    variance, cluster_count = _estimate_variance_of_mean(differences, groups)
    if cluster_count < 2:
        return -1, 1
    variance += (step / cluster_count) ** 2
    mean = float(differences.mean())
    standard_error = float(np.sqrt(variance * variance_inflation))
    half_width = _compute_t_critical_value(cluster_count) * standard_error
    return mean - half_width, mean + half_width


def compute_rmse_interval(errors: Float64Array, groups: IndexArray | None, variance_inflation: float) -> Interval:
    """Return an interval for the RMSE, from Student's t interval for the logarithm of the mean squared error.

    The logarithm is far less skewed than the squared errors. Its standard error comes from the delta method.
    """
    max_error = float(np.abs(errors).max())
    if max_error == 0:
        return 0, 0
    scaled_squares = np.square(errors / max_error)
    scaled_mse = scaled_squares.mean()
    variance, cluster_count = _estimate_variance_of_mean(scaled_squares, groups)
    min_standard_error = np.sqrt(2 / cluster_count)  # the value for normally distributed errors
    standard_error = max(np.sqrt(variance) / scaled_mse, min_standard_error)
    log_mse_half_width = _compute_t_critical_value(cluster_count) * standard_error * variance_inflation**0.5
    rmse = max_error * np.sqrt(scaled_mse)
    factor = np.exp(log_mse_half_width / 2)
    return float(rmse / factor), float(rmse * factor)


def _estimate_variance_of_mean(values: Float64Array, groups: IndexArray | None) -> tuple[float, int]:
    """Return the cluster-robust variance of the mean of `values`, and the number of clusters."""
    residuals = values - values.mean()
    if groups is not None:
        _, cluster_indices = np.unique(groups, return_inverse=True)
        residuals = np.bincount(cluster_indices, weights=residuals).astype(np.float64)
    cluster_count = len(residuals)
    uncorrected_variance = float(np.square(residuals).sum()) / len(values) ** 2
    return uncorrected_variance * cluster_count / max(cluster_count - 1, 1), cluster_count


def _compute_t_critical_value(cluster_count: int) -> float:
    """Return the two-sided 95% critical value of Student's t distribution for `cluster_count` clusters."""
    degrees_of_freedom = max(cluster_count - 1, 1)
    return float(stdtrit(degrees_of_freedom, 0.975))
