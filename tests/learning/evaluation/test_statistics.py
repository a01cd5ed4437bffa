import itertools
import math
from functools import partial

import numpy as np
import pytest
from scipy import stats

from swarmfit.learning.evaluation.statistics import (
    apply_holm_correction,
    run_friedman_test,
    run_nadeau_bengio_test,
    run_wilcoxon_test,
    subtract_with_tolerance,
)

run_corrected_t_test = partial(run_nadeau_bengio_test, test_train_ratio=0.25)


def compute_midranks(values):
    return [sum(other < value for other in values) + (values.count(value) + 1) / 2 for value in values]


@pytest.mark.parametrize(
    "differences",
    [[1, 2], [1, -1], [0, 0, 3], [1, 1, -2, 0, 3, 3, 5], [n / 2 if n % 5 else -n / 2 for n in range(1, 15)]],
)
def test_wilcoxon_matches_enumeration_of_sign_assignments(differences):
    nonzero_differences = [difference for difference in differences if difference]
    ranks = compute_midranks([abs(difference) for difference in nonzero_differences])
    signed_rank_sum = sum(map(math.copysign, ranks, nonzero_differences, strict=True))
    sign_assignments = itertools.product(*((rank, -rank) for rank in ranks))
    null_distribution = [sum(signed_ranks) for signed_ranks in sign_assignments]

    result = run_wilcoxon_test(np.array(differences, float))
    assert result.p_value == pytest.approx(np.mean(np.abs(null_distribution) >= abs(signed_rank_sum)))
    assert result.effect == pytest.approx(signed_rank_sum / sum(ranks))


def test_wilcoxon_is_exact_when_few_differences_are_nonzero():
    assert run_wilcoxon_test(np.array([1.0, 2, 3, 4] + [0] * 16)).p_value == 0.125
    assert run_wilcoxon_test(np.array([0.3 - 0.2, 0.8 - 0.9, 0.1] + [0] * 99)).effect == pytest.approx(1 / 3)


@pytest.mark.parametrize(("pair_count", "decimals"), [(4, 0), (8, 0), (20, 9), (50, 9), (51, 9), (120, 0)])
def test_wilcoxon_matches_scipy_on_nonzero_differences(pair_count, decimals):
    differences = np.random.default_rng(pair_count).normal(0.5, 2, pair_count).round(decimals)
    expected = stats.wilcoxon(differences[differences != 0]).pvalue
    assert run_wilcoxon_test(differences).p_value == pytest.approx(expected)


@pytest.mark.parametrize(
    ("a", "b", "is_tie"),
    [(0.03 + 1e-8, 0.03, True), (9e-6, 0, True), (0.03002, 0.03, False), (100.0005, 100, True), (100.002, 100, False)],
)
def test_wilcoxon_and_friedman_use_the_same_tie_tolerance(a, b, is_tie):
    differences = subtract_with_tolerance(np.full(20, a), np.full(20, b))
    assert run_wilcoxon_test(differences).effect == (0 if is_tie else 1)
    mean_ranks, _ = run_friedman_test(np.array([[a, 999, b]]))
    assert mean_ranks.tolist() == ([1.5, 3, 1.5] if is_tie else [2, 3, 1])


def test_nadeau_bengio_matches_closed_form_example():
    # The mean is 0.02 and the variance 0.0004, so t = 0.02 / sqrt((1/3 + 1/2) * 0.0004), with two degrees of freedom.
    t = math.sqrt(6 / 5)
    result = run_nadeau_bengio_test(np.array([0, 0.02, 0.04]), 1 / 2)
    assert (result.p_value, result.effect) == pytest.approx((1 - t / math.sqrt(2 + t**2), 0.02))


def test_nadeau_bengio_without_correction_equals_one_sample_t_test():
    differences = np.random.default_rng(0).normal(-0.01, 0.03, 50)
    assert run_nadeau_bengio_test(differences, 0).p_value == pytest.approx(stats.ttest_1samp(differences, 0).pvalue)


@pytest.mark.parametrize(
    ("run_test", "differences", "effect", "reason"),
    [
        (run_wilcoxon_test, [], None, "at least two"),
        (run_wilcoxon_test, [1], None, "at least two"),
        (run_wilcoxon_test, [0] * 20, 0, "equal"),
        (run_corrected_t_test, [], None, "at least two"),
        (run_corrected_t_test, [0.1], 0.1, "at least two"),
        (run_corrected_t_test, [0] * 20, 0, "no variance"),
        (run_corrected_t_test, [0.3 - 0.2, 0.9 - 0.8, 0.1], 0.1, "no variance"),
    ],
)
def test_degenerate_differences_give_a_reason_and_no_p_value(run_test, differences, effect, reason):
    result = run_test(np.array(differences, float))
    assert (result.p_value, result.effect) == (None, effect)
    assert reason in result.reason


def test_holm_correction_is_monotonic_and_counts_missing_p_values():
    assert apply_holm_correction([0.04, 0.01, None, 0.011, 0.6]) == pytest.approx([0.12, 0.05, None, 0.05, 1])
    assert apply_holm_correction([]) == []


def test_friedman_matches_closed_form_example():
    ranks, result = run_friedman_test(np.array([[1, 2, 3], [0.1, 0.5, 0.9], [5, 4, 6], [1, 7, 8]]))
    assert ranks.tolist() == [1.25, 1.75, 3]
    chi_squared = 12 * 4 / (3 * 4) * (0.75**2 + 0.25**2 + 1)
    assert result.p_value == pytest.approx(math.exp(-chi_squared / 2))


@pytest.mark.parametrize(
    ("losses", "expected"),
    [([[2, 1, 3]], [2, 1, 3]), ([[1, 2], [1, 2]], [1, 2]), ([[0.1 + 0.2, 0.3, 0.3], [1, 1, 1]], [2, 2, 2])],
)
def test_friedman_returns_mean_ranks_when_the_test_is_undefined(losses, expected):
    ranks, result = run_friedman_test(np.array(losses, float))
    assert (ranks.tolist(), result.p_value) == (expected, None)
    assert result.reason
