"""The validation loss of weighted nearest neighbours. No row votes on itself or on another row of its subject."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from swarmfit.compiled import BoolArray, Float32Array, Float64Array, IndexArray
from swarmfit.learning.data.samples import Samples
from swarmfit.learning.families.neighbours.bounding_box_tree import BoundingBoxTree
from swarmfit.learning.families.neighbours.pairwise_votes import (
    MIN_VOTE_TOTAL,
    accumulate_soft_votes,
    drop_unused_columns,
    pad_columns,
)
from swarmfit.learning.families.neighbours.pruning import PairPruner
from swarmfit.learning.families.neighbours.rank_decisions import compute_deciding_ranks, compute_errors_by_rank
from swarmfit.learning.families.neighbours.settings import DistanceMetric
from swarmfit.learning.families.neighbours.voting import VoterSet
from swarmfit.learning.fit_context import FitContext
from swarmfit.learning.targets.base import Target

MAX_CANDIDATES_PER_BATCH = 64
"""The number of candidates that are scored together, which bounds the memory for their votes and distances."""
MIN_TREE_ROWS = 600
"""The number of voters from which `BoundingBoxTree` is tried before `PairPruner`."""
MAX_RANK_DECISION_K = 21
REGRESSION_LOSS_DIVISOR = 4
"""The divisor of the squared error, with which predicting the mean scores as an even vote between two classes does."""


def can_decide_by_rank(max_k: int, target: Target) -> bool:
    """Return whether sorted nearest distances can decide a batch's votes. If not, each candidate needs a full vote."""
    return target.outputs_are_probabilities and max_k <= MAX_RANK_DECISION_K


class NeighbourValidator:
    """A scorer of distance coefficients by their classification loss.

    Validation is leave-one-out or, if `voter_count` is set, holdout: the first `voter_count` rows vote on the rest.
    A row's loss is its 0/1 error under a top-k vote, and the squared fraction of wrong votes under a soft vote.
    """

    def __init__(
        self,
        inputs: Float32Array,
        samples: Samples,
        balanced: bool,
        distance: DistanceMetric,
        context: FitContext,
        voter_count: int | None = None,
    ) -> None:
        self.inputs = inputs
        self.samples = samples
        self.context = context
        self.subjects = samples.design.exclusion_groups
        self.row_weights = samples.design.compute_row_weights(balanced)
        self.labels = samples.target.encode_scalar_labels(samples.labels)
        self.voter_count = voter_count or len(inputs)
        self.scored_indices = np.arange(voter_count or 0, len(inputs))
        class_weights = samples.target.compute_output_weights(samples.labels, balanced)
        voter_rows = slice(self.voter_count)
        self.voters = VoterSet(
            inputs[voter_rows], self.labels[voter_rows], class_weights, distance, self.subjects[voter_rows]
        )

    @cached_property
    def _pruner(self) -> PairPruner:
        return PairPruner(self.inputs, self.labels, self.subjects, self.voter_count, self.voters.points.squared)

    @cached_property
    def _tree(self) -> BoundingBoxTree:
        return BoundingBoxTree(self.inputs, self.labels, self.subjects, self.voter_count, self.scored_indices)

    @cached_property
    def _padded_inputs(self) -> Float32Array:
        return pad_columns(self.inputs)

    def score_levels(
        self, coefficients: Float32Array, soft: bool, levels: Float64Array, row_indices: IndexArray | None = None
    ) -> Float64Array:
        """Return one candidate's mean loss at each of `levels`, on `row_indices` or by default on all scored rows.

        `VoterSet.compute_vote_fractions` defines `soft` and `levels`.
        """
        if row_indices is None:
            row_indices = self.scored_indices
        losses = self._compute_row_losses(coefficients, soft, levels, row_indices)
        return self.average_losses(losses, row_indices)

    def score_candidates(self, coefficients: Float32Array, k_values: Sequence[int] | None) -> Float64Array:
        """Return each candidate's lowest mean loss over the ascending `k_values`, or its soft vote's loss if None."""
        batch_losses = []
        for start in range(0, len(coefficients), MAX_CANDIDATES_PER_BATCH):
            batch = coefficients[start : start + MAX_CANDIDATES_PER_BATCH]
            batch_losses.append(self._score_top_k(batch, k_values) if k_values else self._score_soft_vote(batch))
        return np.concatenate(batch_losses)

    def compute_vote_fractions(
        self, coefficients: Float32Array, soft: bool, levels: Float64Array, row_indices: IndexArray
    ) -> Float64Array:
        """Return one candidate's vote fractions for `row_indices`, as `[row, level, class]`."""
        return self.voters.compute_vote_fractions(
            self.inputs[row_indices], self.subjects[row_indices], coefficients, soft, levels, self.context
        )

    def average_losses(self, losses: Float64Array, row_indices: IndexArray) -> Float64Array:
        """Return the weighted mean of each column of `losses`, whose rows correspond to `row_indices`."""
        weights = self.row_weights[row_indices]
        return np.asarray(np.einsum("i,ij->j", weights, losses) / weights.sum())

    def _score_soft_vote(self, coefficients: Float32Array) -> Float64Array:
        same_class_votes, other_class_votes = self._sum_soft_votes(coefficients, self.labels, self.row_weights)
        vote_totals = same_class_votes + other_class_votes
        losses = np.square(other_class_votes / np.maximum(vote_totals, MIN_VOTE_TOTAL), dtype=np.float64)
        return self._finalize_losses(losses[None], vote_totals < MIN_VOTE_TOTAL, coefficients, None)

    def _sum_soft_votes(
        self, coefficients: Float32Array, labels: IndexArray, vote_weights: Float64Array
    ) -> Float32Array:
        """Return the scored rows' same-class and other-class votes, as `[class side, row, candidate]`."""
        values, coefficients = drop_unused_columns(self._padded_inputs, coefficients)
        rows = (values, labels, self.subjects, vote_weights.astype(np.float32))
        votes = accumulate_soft_votes(rows, self.voter_count, coefficients, self.voters.points.squared, self.context)
        return votes[:, self.scored_indices[0] :]

    def _score_top_k(self, coefficients: Float32Array, k_values: Sequence[int]) -> Float64Array:
        if not can_decide_by_rank(k_values[-1], self.samples.target):
            levels = np.array(k_values, float)
            candidates = self.context.iter_cancellable(coefficients)
            return np.array([self.score_levels(candidate, False, levels).min() for candidate in candidates])

        deciding_ranks = compute_deciding_ranks(tuple(self.voters.class_weights), tuple(k_values))
        rank_count = int(deciding_ranks.max()) + 1
        nearest_distances = None
        if self.voter_count >= MIN_TREE_ROWS:
            is_squared = self.voters.points.squared
            nearest_distances = self._tree.find_nearest_distances(coefficients, is_squared, rank_count, self.context)
        if nearest_distances is None:
            nearest_distances = self._pruner.find_nearest_distances(coefficients, rank_count, self.context)
        scored_labels = self.labels[self.scored_indices]
        errors, is_undecided = compute_errors_by_rank(nearest_distances, scored_labels, deciding_ranks)
        return self._finalize_losses(errors, is_undecided, coefficients, k_values)

    def _finalize_losses(
        self, losses: Float64Array, is_undecided: BoolArray, coefficients: Float32Array, k_values: Sequence[int] | None
    ) -> Float64Array:
        """Return each candidate's mean loss at its best level, after a full vote on the undecided rows.

        `losses` is `[level, row, candidate]`, and is updated in place. `is_undecided` is `[row, candidate]`.
        """
        if is_undecided.any():
            is_soft = not k_values
            levels = np.array(k_values or [1], float)
            for candidate in np.flatnonzero(is_undecided.any(axis=0)):
                undecided_rows = np.flatnonzero(is_undecided[:, candidate])
                row_indices = self.scored_indices[undecided_rows]
                row_losses = self._compute_row_losses(coefficients[candidate], is_soft, levels, row_indices)
                losses[:, undecided_rows, candidate] = row_losses.T
        mean_losses = [self.average_losses(level_losses, self.scored_indices) for level_losses in losses]
        return np.array(mean_losses, np.float64).min(axis=0)

    def _compute_row_losses(
        self, coefficients: Float32Array, soft: bool, levels: Float64Array, row_indices: IndexArray
    ) -> Float64Array:
        """Return one candidate's losses from a full vote, as `[row, level]`."""
        vote_fractions = self.compute_vote_fractions(coefficients, soft, levels, row_indices)
        if soft:
            true_class_fractions = vote_fractions[np.arange(len(row_indices)), :, self.labels[row_indices]]
            return np.square(1 - true_class_fractions)
        return np.asarray(vote_fractions.argmax(axis=2) != self.labels[row_indices, None], np.float64)


class NeighbourRegressionValidator(NeighbourValidator):
    """A validator for regression, in which a row's loss is a quarter of its squared standardized error."""

    def _score_soft_vote(self, coefficients: Float32Array) -> Float64Array:
        # With a single class, the same-class votes are the totals. A second pass weights each vote by its target,
        # shifted to be positive, and the ratio of the two sums is the shifted prediction.
        single_class = np.zeros(len(self.labels), np.intp)
        offset = self.labels.min() - 1
        vote_totals = self._sum_soft_votes(coefficients, single_class, self.row_weights)[0]
        target_sums = self._sum_soft_votes(coefficients, single_class, self.labels - offset)[0]
        targets = self.labels[self.scored_indices, None]
        residuals = target_sums / np.maximum(vote_totals, MIN_VOTE_TOTAL) + offset - targets
        losses = np.square(residuals) / REGRESSION_LOSS_DIVISOR
        return self._finalize_losses(losses[None], vote_totals < MIN_VOTE_TOTAL, coefficients, None)

    def _compute_row_losses(
        self, coefficients: Float32Array, soft: bool, levels: Float64Array, row_indices: IndexArray
    ) -> Float64Array:
        predictions = self.compute_vote_fractions(coefficients, soft, levels, row_indices)[:, :, 0]
        return np.square(predictions - self.labels[row_indices, None]) / REGRESSION_LOSS_DIVISOR


def get_validator_class(samples: Samples) -> type[NeighbourValidator]:
    return NeighbourValidator if samples.target.outputs_are_probabilities else NeighbourRegressionValidator
