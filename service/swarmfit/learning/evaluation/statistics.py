"""Hypothesis tests that compare optimizers on paired runs, and a stability index for feature selection.

`scipy.stats` is slow to import, so each function that needs it imports it.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from swarmfit.compiled import Float64Array, IndexArray

SIGNIFICANCE_LEVEL = 0.05
TIE_TOLERANCE = 1e-5
"""The difference within which two scores tie: absolute up to a magnitude of 1, and relative above it.

The float32 kernels match exact arithmetic no more closely than this.
"""
MAX_EXACT_PAIRS = 50
"""The number of nonzero differences above which the signed-rank test uses the normal approximation."""
ROUNDING_DECIMALS = 12
"""The number of decimals to which differences are rounded, so that floating-point error breaks no ties."""


@dataclass(frozen=True)
class HypothesisTestResult:
    """A two-sided p-value and an effect size, or the reason why the test could not be run."""

    p_value: float | None = None
    effect: float | None = None
    reason: str | None = None


def subtract_with_tolerance(a: Float64Array, b: Float64Array) -> Float64Array:
    """Return `a - b`, with zero wherever the two are within `TIE_TOLERANCE`."""
    differences = a - b
    magnitudes = np.maximum(np.abs(a), np.abs(b)).clip(min=1)
    return np.where(np.abs(differences) > TIE_TOLERANCE * magnitudes, differences, 0)


def run_wilcoxon_test(differences: Float64Array) -> HypothesisTestResult:
    """Run the Wilcoxon signed-rank test on paired `differences`, discarding those that are zero.

    The effect size is the matched-pairs rank-biserial correlation.
    """
    from scipy import stats

    if len(differences) < 2:
        return HypothesisTestResult(reason="The test needs at least two repeats that both optimizers finished.")
    if not differences.any():
        return HypothesisTestResult(effect=0, reason="The two were equal in every repeat.")
    nonzero_differences = differences[differences != 0].round(ROUNDING_DECIMALS)
    ranks = stats.rankdata(np.abs(nonzero_differences))
    signed_rank_sum = ranks @ np.sign(nonzero_differences)
    if len(nonzero_differences) > MAX_EXACT_PAIRS:
        p_value = stats.wilcoxon(nonzero_differences).pvalue
    else:
        p_value = _compute_exact_signed_rank_p_value(ranks, signed_rank_sum)
    return HypothesisTestResult(float(p_value), float(signed_rank_sum / ranks.sum()))


def _compute_exact_signed_rank_p_value(ranks: Float64Array, signed_rank_sum: float) -> float:
    """Return the fraction of all sign assignments to `ranks` whose sum is at least as extreme as `signed_rank_sum`.

    The null distribution is counted by dynamic programming. SciPy's exact test does not allow tied ranks, and its
    permutation test is slow.
    """
    doubled_ranks = (2 * ranks).astype(int)  # midranks are multiples of 1/2
    assignment_counts = np.zeros(doubled_ranks.sum() + 1)  # indexed by twice the sum of the positive ranks
    assignment_counts[0] = 1
    for doubled_rank in doubled_ranks:
        assignment_counts[doubled_rank:] += assignment_counts[:-doubled_rank].copy()
    possible_sums = np.arange(len(assignment_counts)) - ranks.sum()
    is_as_extreme = np.abs(possible_sums) >= abs(signed_rank_sum)
    return float(assignment_counts[is_as_extreme].sum() / assignment_counts.sum())


def compute_min_pair_count(test_count: int) -> int:
    """Return the fewest pairs with which a signed-rank test can pass the first of `test_count` Holm thresholds."""
    return int(np.log2(2 * test_count / SIGNIFICANCE_LEVEL)) + 1  # n pairs give a p-value of at least 2 / 2**n


def run_nadeau_bengio_test(differences: Float64Array, test_train_ratio: float) -> HypothesisTestResult:
    """Run Nadeau and Bengio's corrected resampled t-test (Machine Learning 52, 2003).

    `differences` has one entry per split, and their mean is the effect size. The splits have rows in common, so more
    splits cannot reduce the variance to zero: the correction adds `test_train_ratio`, the number of test rows per
    training row, to the usual factor of 1 / n.
    """
    from scipy import stats

    split_count = len(differences)
    mean = round(float(differences.mean()), ROUNDING_DECIMALS) if split_count else None
    if mean is None or split_count < 2:
        return HypothesisTestResult(
            effect=mean, reason="The test needs at least two splits that both optimizers finished."
        )
    if np.ptp(differences).round(ROUNDING_DECIMALS) == 0:
        return HypothesisTestResult(
            effect=mean, reason="The difference was the same on every split, so it has no variance."
        )
    standard_error = np.sqrt((1 / split_count + test_train_ratio) * differences.var(ddof=1))
    t_statistic = abs(mean) / standard_error
    p_value = 2 * stats.t.sf(t_statistic, split_count - 1)
    return HypothesisTestResult(float(p_value), mean)


def apply_holm_correction(p_values: Sequence[float | None]) -> list[float | None]:
    """Return `p_values` adjusted by Holm's step-down method.

    None, for a test that could not be run, stays None and still counts toward the number of hypotheses.
    """
    unadjusted = np.array([1 if p_value is None else p_value for p_value in p_values], np.float64)
    order = unadjusted.argsort(kind="stable")
    multipliers = np.arange(len(unadjusted), 0, -1)
    adjusted = np.empty_like(unadjusted)
    adjusted[order] = np.maximum.accumulate(unadjusted[order] * multipliers).clip(max=1)
    return [
        None if p_value is None else adjusted_p_value
        for p_value, adjusted_p_value in zip(p_values, adjusted.tolist(), strict=True)
    ]


def run_friedman_test(losses: Float64Array) -> tuple[Float64Array, HypothesisTestResult]:
    """Return each optimizer's mean rank, and the result of Friedman's test that the mean ranks are equal.

    `losses` has a row per dataset and a column per optimizer. The lowest loss in a row has rank 1.
    """
    from scipy import stats

    ranks = stats.rankdata([_compute_dense_ranks(row) for row in losses], axis=1)
    dataset_count, optimizer_count = ranks.shape
    if dataset_count < 2 or optimizer_count < 3:
        result = HypothesisTestResult(reason="Friedman's test needs at least two datasets and three optimizers.")
    elif np.ptp(ranks) == 0:
        result = HypothesisTestResult(reason="All optimizers were equal on every dataset.")
    else:
        result = HypothesisTestResult(float(stats.friedmanchisquare(*ranks.T).pvalue))
    return ranks.mean(axis=0), result


def _compute_dense_ranks(losses: Float64Array) -> IndexArray:
    """Return the dense rank of each loss, from 0. Consecutive sorted losses within `TIE_TOLERANCE` tie."""
    sorted_losses = np.sort(losses)
    starts_new_rank = subtract_with_tolerance(sorted_losses[1:], sorted_losses[:-1]) > 0
    rank_boundaries = sorted_losses[1:][starts_new_rank]
    return rank_boundaries.searchsorted(losses, "right")


def can_friedman_reach_significance(optimizer_count: int, dataset_count: int) -> bool:
    """Return whether Friedman's test would be significant if every dataset ranked the optimizers identically."""
    from scipy import stats

    degrees_of_freedom = optimizer_count - 1
    max_statistic = dataset_count * degrees_of_freedom
    return bool(stats.chi2.sf(max_statistic, degrees_of_freedom) < SIGNIFICANCE_LEVEL)


def compute_critical_difference(optimizer_count: int, dataset_count: int) -> float:
    """Return the smallest difference in mean rank that is significant by Nemenyi's test (Demšar, JMLR 7, 2006)."""
    from scipy import stats

    critical_value = stats.studentized_range.ppf(1 - SIGNIFICANCE_LEVEL, optimizer_count, np.inf) / np.sqrt(2)
    standard_error = np.sqrt(optimizer_count * (optimizer_count + 1) / (6 * dataset_count))
    return float(critical_value * standard_error)


def compute_nogueira_stability(selection_matrix: Float64Array) -> float | None:
    """Return the feature selection stability of Nogueira, Sechidis and Brown (JMLR 18, definition 4).

    `selection_matrix` has a row per fold, with 1 for each selected feature and 0 for the others. The index is None
    with fewer than two folds, or if all entries are equal.
    """
    selected_fraction = selection_matrix.mean()
    if len(selection_matrix) < 2 or selected_fraction in (0, 1):
        return None
    observed_variance = selection_matrix.var(axis=0, ddof=1).mean()
    null_variance = selected_fraction * (1 - selected_fraction)
    return float(1 - observed_variance / null_variance)
