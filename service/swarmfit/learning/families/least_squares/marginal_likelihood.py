"""The parts shared by searches that maximize marginal likelihood: row blocks, the Bayes factor and the size penalty."""

import math
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from scipy.special import gammaln

from swarmfit.compiled import Float32Array, Float64Array, IndexArray
from swarmfit.learning.data.samples import Samples
from swarmfit.learning.data.splits import create_rng
from swarmfit.learning.families.least_squares.problem import LeastSquaresProblem

MAX_REPLICATES_PER_SUBJECT = 24
"""The maximum number of one subject's rows that enter the marginal likelihood."""
MAX_COMPETING_INPUTS = 64
"""The number of strongest inputs against which every input is checked for redundancy."""
MIN_DUPLICATE_CORRELATION = 0.99
"""The absolute correlation above which two inputs are near-duplicates."""

SIZE_PENALTY_FACTOR = 0.75
"""The size penalty of a subset before discounts, as a fraction of the log of the number of subsets of its size."""
PENALTY_FLOOR_FEATURE_COUNT = 64
"""The number of candidate features above which a discount no longer reduces a feature's penalty to 0."""
DISCOUNT_THRESHOLD_FACTOR = 0.5
"""The net univariate gain at which a feature's discount starts, as a fraction of log(candidate feature count)."""
STRONG_FEATURE_BONUS_FACTOR = 1.0
"""The bonus for including a strong feature, as a fraction of log(candidate feature count)."""
STRONG_FEATURE_MARGIN_NATS = 1.0
"""The margin by which a strong feature's univariate gain must exceed log(candidate feature count)."""
OCCAM_PENALTY_NATS = 2.0
"""The approximate cost, in log marginal likelihood, of fitting one more coefficient."""
CHANCE_GAIN_NATS_PER_OUTPUT = 1.5
"""The allowance for what a feature gains from noise in each independent target column after the first."""


@dataclass(frozen=True, eq=False)
class RowBlocks:
    """Blocks of rows that the marginal likelihood treats as mutually independent (a block-diagonal covariance).

    No block contains two rows of one subject, or the best model would be one that identifies subjects. The blocks do
    not depend on the job's seed, so neither does the marginal likelihood.
    """

    block_indices: list[IndexArray]
    mean_rows_per_subject: float
    """The divisor of the log likelihood, with which each subject counts as about one observation."""

    @classmethod
    def from_samples(cls, samples: Samples, max_rows: int, max_block_rows: int) -> Self:
        """Return blocks of at most `max_block_rows` rows each, and at most `max_rows` in total.

        Rows are taken in rounds: one replicate of every subject, then a second of those that have one, and so on.
        """
        rng = create_rng(0)
        subjects = samples.design.subjects
        shuffled_rows = rng.permutation(len(samples))
        sorted_rows = shuffled_rows[subjects[shuffled_rows].argsort(kind="stable")]
        sorted_subjects = subjects[sorted_rows]
        replicate_indices = np.arange(len(sorted_rows)) - sorted_subjects.searchsorted(sorted_subjects)
        round_count = min(replicate_indices.max() + 1, MAX_REPLICATES_PER_SUBJECT)

        blocks: list[IndexArray] = []
        remaining_row_count = max_rows
        for replicate_index in range(round_count):
            rows = sorted_rows[replicate_indices == replicate_index]
            if replicate_index > 0:
                is_too_small = 2 * len(rows) < len(blocks[0])
                if is_too_small or len(rows) > remaining_row_count:
                    break
            rows = samples.design.subsample(remaining_row_count, rng, rows)
            block_count = math.ceil(len(rows) / max_block_rows)
            blocks += np.array_split(rng.permutation(rows), block_count)
            remaining_row_count -= len(rows)

        included_subjects = subjects[np.concatenate(blocks)]
        return cls(blocks, len(included_subjects) / len(np.unique(included_subjects)))

    @property
    def row_indices(self) -> IndexArray:
        return np.concatenate(self.block_indices)

    def select_centered_rows(self, matrix: Float64Array) -> Float64Array:
        """Return the rows of `matrix` that are in a block, minus their column means."""
        selected = matrix[self.row_indices]
        return selected - selected.mean(axis=0)


def count_independent_outputs(targets: Float64Array) -> int:
    """Count the independent columns of `targets`. Centered class indicators sum to 0, so one is redundant."""
    return max(targets.shape[1] - 1, 1)


def compute_negative_log_bayes_factor(
    output_count: int, row_count: float, quadratic_form: Float64Array | float, log_determinant: Float64Array | float
) -> Float64Array:
    """Return the negative log marginal likelihood of `y ~ N(0, s² K)`, relative to the null model `K = I`.

    With the amplitude s² profiled out, that is `(n log(yᵀK⁻¹y) + log|K|) / 2` for each of `output_count` independent
    target columns. `quadratic_form` is `yᵀK⁻¹y` for y scaled to unit norm, and `log_determinant` is `log|K|`.
    """
    return np.asarray(output_count / 2 * (row_count * np.log(quadratic_form + 1e-12) + log_determinant))


class SubsetPenalty:
    """The size penalty of a feature subset, in nats: a multiplicity correction, as in the extended BIC.

    A subset of k out of p candidate features has the penalty `SIZE_PENALTY_FACTOR * log C(p, k)`, divided equally among
    its features. Three adjustments keep a marker from being dropped merely because the other features jointly carry
    much of its information:

    - A feature's penalty is discounted by its univariate gain in log likelihood.
    - A strong feature, one that is significant among all p candidates and that no stronger feature explains away, has a
      negative penalty.
    - Near-duplicates get the penalty of the strongest among them, but only once per subset. Each further one gets the
      full penalty plus OCCAM_PENALTY_NATS.
    """

    def __init__(self, problem: LeastSquaresProblem, blocks: RowBlocks, candidate_feature_count: int) -> None:
        gains = _compute_feature_gains(problem, blocks)
        self.candidate_feature_count = candidate_feature_count
        self.representative_indices = gains.representative_indices
        log_candidate_count = np.log(candidate_feature_count)

        is_significant = gains.univariate > log_candidate_count + STRONG_FEATURE_MARGIN_NATS
        is_strong = is_significant & (gains.conditional > OCCAM_PENALTY_NATS)
        bonus = STRONG_FEATURE_BONUS_FACTOR * log_candidate_count
        penalty_floor = max(np.log(candidate_feature_count / PENALTY_FLOOR_FEATURE_COUNT), 0) / 3
        self.min_penalties = np.where(is_strong, -bonus, penalty_floor)

        net_gains = gains.univariate - OCCAM_PENALTY_NATS
        self.discounts = (net_gains - DISCOUNT_THRESHOLD_FACTOR * log_candidate_count).clip(min=0)
        self.discounts[self.min_penalties < 0] = np.inf  # a strong feature always gets its whole bonus

    def __call__(self, subsets: Float32Array) -> Float64Array:
        """Return the penalty of each row of `subsets`, a 0/1 matrix with a column per feature."""
        sizes = np.maximum(subsets.sum(axis=1, dtype=np.float64), 1)
        candidate_count = self.candidate_feature_count
        # C(p, k) decreases beyond k = p / 2, which would favour nearly complete subsets.
        capped_sizes = np.minimum(sizes, candidate_count / 2)
        log_subset_counts = (
            gammaln(candidate_count + 1) - gammaln(capped_sizes + 1) - gammaln(candidate_count - capped_sizes + 1)
        )
        full_penalties = SIZE_PENALTY_FACTOR * log_subset_counts / sizes
        discounted_penalties = np.maximum(full_penalties[:, None] - self.discounts, self.min_penalties)

        subset_indices, feature_indices = subsets.nonzero()
        deduplicated_subsets = np.zeros_like(subsets)
        deduplicated_subsets[subset_indices, self.representative_indices[feature_indices]] = 1
        duplicate_counts = np.count_nonzero(subsets, axis=1) - deduplicated_subsets.sum(axis=1)
        duplicate_penalties = duplicate_counts * (full_penalties + OCCAM_PENALTY_NATS)
        return (deduplicated_subsets * discounted_penalties).sum(axis=1) + duplicate_penalties


class _FeatureGains(NamedTuple):
    """Each feature's gain in log likelihood, in nats, from a linear fit on its strongest input."""

    univariate: Float64Array
    """The gain over the null model."""
    conditional: Float64Array
    """The smallest gain over a model that has any one stronger input."""
    representative_indices: IndexArray
    """The strongest feature of which each feature is a near-duplicate, which may be itself."""


def _compute_feature_gains(problem: LeastSquaresProblem, blocks: RowBlocks) -> _FeatureGains:
    inputs = blocks.select_centered_rows(problem.inputs)
    targets = blocks.select_centered_rows(problem.centered_targets)
    feature_indices = problem.encoder.feature_indices
    unit_inputs = inputs / (np.linalg.norm(inputs, axis=0) + 1e-12)
    target_correlations = targets.T @ unit_inputs / (np.linalg.norm(targets) + 1e-12)
    r_squared = np.square(target_correlations).sum(axis=0)

    # The partial R² of input i given competitor j is |rᵢ - cᵢⱼ rⱼ|² / ((1 - cᵢⱼ²) (1 - |rⱼ|²)), where r is an input's
    # correlation with the targets and c is the correlation between inputs.
    competitors = (-r_squared).argsort(kind="stable")[:MAX_COMPETING_INPUTS]
    competitor_r_squared = r_squared[competitors]
    input_correlations = unit_inputs.T @ unit_inputs[:, competitors]
    cross_terms = target_correlations.T @ target_correlations[:, competitors]
    partial_r_squared = (
        r_squared[:, None] - 2 * input_correlations * cross_terms + input_correlations**2 * competitor_r_squared
    )
    partial_r_squared /= (1 - input_correlations**2 + 1e-6) * (1 - competitor_r_squared + 1e-6)
    is_stronger = competitor_r_squared > r_squared[:, None]
    min_partial_r_squared = partial_r_squared.min(axis=1, where=is_stronger, initial=1)

    # Sorted by feature and then by R², each feature's strongest input is its last.
    input_order = np.lexsort((r_squared, feature_indices))
    last_positions = np.bincount(feature_indices).cumsum() - 1
    best_inputs = input_order[last_positions]

    is_duplicate = np.abs(input_correlations[best_inputs]) > MIN_DUPLICATE_CORRELATION
    strongest_duplicates = competitors[is_duplicate.argmax(axis=1)]
    representative_inputs = np.where(is_duplicate.any(axis=1), strongest_duplicates, best_inputs)

    output_count = count_independent_outputs(targets)
    effective_row_count = len(inputs) / blocks.mean_rows_per_subject
    chance_gain = (output_count - 1) * CHANCE_GAIN_NATS_PER_OUTPUT

    def compute_gains(explained_fractions: Float64Array) -> Float64Array:
        unexplained_fractions = (1 - explained_fractions).clip(0, 1)
        losses = compute_negative_log_bayes_factor(output_count, effective_row_count, unexplained_fractions, 0)
        return -losses - chance_gain

    return _FeatureGains(
        univariate=compute_gains(r_squared[best_inputs]),
        conditional=compute_gains(min_partial_r_squared[best_inputs]),
        representative_indices=feature_indices[representative_inputs],
    )
