"""k-NN classification errors from each row's sorted nearest distances, without counting votes.

A row's class has at least m of the k votes if its m-th nearest row is nearer than the (k - m + 1)-th nearest row of the
other classes. One comparison therefore proves a correct prediction, and another proves an error. Neither holds if the
distances tie, or if the outcome depends on how the other votes are distributed among classes. Such a row is undecided,
and needs a full vote.
"""

from functools import lru_cache

import numpy as np

from swarmfit.compiled import BoolArray, Float32Array, Float64Array, IndexArray, kernel

TIE_TOLERANCE = 1e-9
"""The relative margin within which two weighted vote totals count as tied."""


@lru_cache(16)
def compute_deciding_ranks(class_weights: tuple[float, ...], ks: tuple[int, ...]) -> IndexArray:
    """Return the zero-based ranks that `compute_errors_by_rank` compares, as `[k index, class, 4]`.

    The last axis has the same-class and other-class ranks that prove a win, then the two that prove a loss.
    """
    weights = np.array(class_weights)
    ranks = np.zeros((len(ks), len(weights), 4), np.intp)
    # With uniform weights a tie is exact, and goes to the lowest class index. Otherwise it is left undecided.
    is_uniform = weights.min() == weights.max()
    for label, weight in enumerate(weights):
        other_weights = np.delete(weights, label) if len(weights) > 1 else weights
        wins_ties = is_uniform and label == 0
        loses_ties = is_uniform and label == len(weights) - 1
        win_margin = 1 - TIE_TOLERANCE if wins_ties else 1 + TIE_TOLERANCE
        loss_margin = 1 + TIE_TOLERANCE if loses_ties else 1 - TIE_TOLERANCE
        for k_index, k in enumerate(ks):
            # These arrays are indexed by the number of votes for `label`.
            class_totals = np.arange(k + 1) * weight
            other_vote_counts = np.arange(k, -1, -1)
            # The best other class has the highest total if the class with the largest weight gets all other votes,
            # and the lowest if they are distributed so that the other classes have equal totals.
            highest_other_totals = other_vote_counts * other_weights.max()
            lowest_other_totals = other_vote_counts / (1 / other_weights).sum()
            min_winning_votes = np.flatnonzero(class_totals > highest_other_totals * win_margin)[0]
            max_losing_votes = np.flatnonzero(class_totals < lowest_other_totals * loss_margin)[-1]
            win_ranks = (min_winning_votes - 1, k - min_winning_votes)
            loss_ranks = (max_losing_votes, k - max_losing_votes - 1)
            ranks[k_index, label] = (*win_ranks, *loss_ranks)
    return ranks


@kernel
def compute_errors_by_rank(
    nearest_distances: Float32Array, labels: IndexArray, deciding_ranks: IndexArray
) -> tuple[Float64Array, BoolArray]:
    """Return the 0/1 errors as `[k index, row, candidate]`, and a mask `[row, candidate]` of those undecided at any k.

    `nearest_distances` is `[class side, row, rank, candidate]`, from `PairPruner` or `BoundingBoxTree`.
    """
    _, row_count, _, candidate_count = nearest_distances.shape
    errors = np.empty((len(deciding_ranks), row_count, candidate_count))
    is_undecided = np.zeros((row_count, candidate_count), np.bool_)
    for k_index in range(len(deciding_ranks)):
        for row in range(row_count):
            win_same_rank, win_other_rank, loss_same_rank, loss_other_rank = deciding_ranks[k_index, labels[row]]
            same_class = nearest_distances[0, row]
            other_class = nearest_distances[1, row]
            for candidate in range(candidate_count):
                is_win = same_class[win_same_rank, candidate] < other_class[win_other_rank, candidate]
                is_loss = other_class[loss_other_rank, candidate] < same_class[loss_same_rank, candidate]
                errors[k_index, row, candidate] = is_loss
                is_undecided[row, candidate] |= is_win == is_loss
    return errors, is_undecided
