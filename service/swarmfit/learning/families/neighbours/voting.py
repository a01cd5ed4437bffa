"""Top-k and soft votes under one coefficient vector, vectorized across the voters.

Voters are sorted by class, and each class is padded to whole blocks of SIMD lanes, so that a block has one label.
Padding lanes and voters of the query's subject have infinite distance. The kernel holds the distances of only one tile
of queries at a time.

A soft vote weights each voter by `exp(nearest_distance - distance)`, and reduces the lanes once per class.

A top-k vote avoids sorting all distances. The minimum of each lane over all blocks is the distance of a distinct voter,
so the k-th smallest of these minima is an upper bound on the k-th nearest distance. A vector comparison shortlists the
voters within that bound, and an insertion sort of the shortlist gives the k nearest distances.
"""

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from swarmfit.compiled import Float32Array, Float64Array, IndexArray, inlined, kernel
from swarmfit.compiled.distances import QUERY_TILE_SIZE, DistanceQuery, PointSet, compute_distance_tile
from swarmfit.compiled.simd_float32 import (
    LANE_COUNT,
    SimdVector,
    allocate_scratch,
    broadcast,
    load,
    mask_less_equal,
    maximum,
    minimum,
    multiply_add,
    reduce_min,
    reduce_sum,
    splat,
    store,
    where_less,
)
from swarmfit.compiled.simd_math import exp
from swarmfit.learning.families.neighbours.settings import DistanceMetric
from swarmfit.learning.fit_context import FitContext
from swarmfit.learning.targets.base import Labels

MAX_DISTANCE = 3e38
"""A finite bound near float32's maximum. It admits real distances, but not the infinite ones of excluded voters."""
MIN_LOG_WEIGHT = -80
"""The exponent below which a soft vote is zero. It is within the domain of the vector `exp`."""
VOTER_OVERHEAD_MULTIPLY_ADDS = 16
"""The estimated cost per query and voter, in addition to that of the distance."""


def compute_distance_coefficients(weights: Float32Array, distance: DistanceMetric) -> Float32Array:
    return np.square(weights) if distance == "euclidean" else weights


class VoterSet:
    """Training rows packed for voting, with each class starting a new block. Regression rows form a single class."""

    def __init__(
        self,
        rows: Float32Array,
        labels: Labels,
        class_weights: Float64Array,
        distance: DistanceMetric,
        subjects: IndexArray | None = None,
    ) -> None:
        is_regression = labels.dtype.kind == "f"
        class_indices = np.zeros(len(labels), np.intp) if is_regression else labels
        class_sizes = np.bincount(class_indices, minlength=len(class_weights))
        block_counts = -(-class_sizes // LANE_COUNT)

        # In class order, a row's lane is its position plus the padding of all earlier classes.
        class_order = class_indices.argsort(kind="stable")
        first_lanes = (block_counts.cumsum() - block_counts) * LANE_COUNT
        first_positions = class_sizes.cumsum() - class_sizes
        preceding_padding = (first_lanes - first_positions).repeat(class_sizes)
        lane_indices = np.arange(len(class_order)) + preceding_padding
        row_of_lane = np.full(block_counts.sum() * LANE_COUNT, -1)
        row_of_lane[lane_indices] = class_order

        self.points = PointSet(rows, distance == "euclidean", subjects, row_of_lane)
        self.block_labels = np.arange(len(class_sizes)).repeat(block_counts)
        self.class_weights = class_weights
        self.regression_targets = labels[row_of_lane].astype(np.float32) if is_regression else np.zeros(0, np.float32)

    def compute_vote_fractions(
        self,
        queries: Float32Array,
        subjects: IndexArray | None,
        coefficients: Float32Array,
        soft: bool,
        levels: Float64Array,
        context: FitContext,
    ) -> Float64Array:
        """Return each class's fraction of the vote, as `[query, level, class]`. A query's subject does not vote.

        For regression, the single output is the vote-weighted mean of the targets.

        `levels` are values of k in ascending order: the k nearest rows vote, and rows that tie at the k-th distance
        split the remaining votes equally. If `soft`, they are scales, and every row votes `exp(-level * distance)`.
        """
        outputs = np.zeros((len(queries), len(levels), len(self.class_weights)))

        def vote_on_chunk(chunk: slice) -> None:
            chunk_subjects = None if subjects is None else subjects[chunk]
            distance_query = self.points.build_query(queries[chunk], coefficients, chunk_subjects)
            _compute_votes(
                distance_query,
                self.block_labels,
                self.regression_targets,
                self.class_weights,
                soft,
                levels,
                outputs[chunk],
            )

        query_cost = self.points.point_count * (2 * len(coefficients) + VOTER_OVERHEAD_MULTIPLY_ADDS)
        for _ in context.map_chunks(vote_on_chunk, len(queries), query_cost):
            pass
        return outputs


@inlined
def _compute_soft_weights(log_weights: SimdVector) -> SimdVector:
    weights = exp(maximum(log_weights, MIN_LOG_WEIGHT))
    return where_less(log_weights, MIN_LOG_WEIGHT, 0, weights)


@inlined
def _sum_soft_votes(
    distances: Float32Array,
    nearest_distance: float,
    block_labels: IndexArray,
    scales: Float64Array,
    votes: Float64Array,
) -> None:
    """Write each class's sum of soft votes to `votes[level, class]`."""
    for level in range(len(scales)):
        weight_sums = splat(0)
        for block in range(len(block_labels)):
            log_weights = (nearest_distance - load(distances, (block * LANE_COUNT,))) * scales[level]
            weight_sums = weight_sums + _compute_soft_weights(log_weights)
            if block + 1 == len(block_labels) or block_labels[block + 1] != block_labels[block]:
                votes[level, block_labels[block]] = reduce_sum(weight_sums)
                weight_sums = splat(0)


@inlined
def _compute_soft_means(
    distances: Float32Array, nearest_distance: float, targets: Float32Array, scales: Float64Array, means: Float64Array
) -> None:
    """Write the mean of `targets`, weighted by the soft votes, to `means[level, 0]`."""
    for level in range(len(scales)):
        weight_sums = target_sums = splat(0)
        for start in range(0, len(distances), LANE_COUNT):
            log_weights = (nearest_distance - load(distances, (start,))) * scales[level]
            weights = _compute_soft_weights(log_weights)
            weight_sums = weight_sums + weights
            target_sums = multiply_add(weights, load(targets, (start,)), target_sums)
        # The nearest voter has weight 1, so the clamp applies only if there is no voter.
        means[level, 0] = reduce_sum(target_sums) / max(reduce_sum(weight_sums), 1)


@inlined
def _compute_search_radius(lane_minima: SimdVector, k: int, scratch: Float32Array) -> float:
    """Return an upper bound on the k-th nearest distance: the k-th smallest of `lane_minima`, or `MAX_DISTANCE`."""
    if k == 1:
        return float(reduce_min(lane_minima))
    store(scratch, (0,), lane_minima)
    ranks = splat(0)  # per lane, the number of minima that do not exceed the lane's
    for lane in range(LANE_COUNT):
        ranks = ranks + where_less(lane_minima, broadcast(scratch, (lane,)), 0, 1)
    radii = where_less(ranks, k, MAX_DISTANCE, minimum(lane_minima, MAX_DISTANCE))
    return float(reduce_min(radii))


@inlined
def _build_shortlist(
    distances: Float32Array, radius: float, shortlist: IndexArray, nearest: Float32Array
) -> tuple[int, int]:
    """Write the voters within `radius` to `shortlist`, and their smallest distances to `nearest` in ascending order.

    Return the number of entries in each. Once `nearest` is full, the radius shrinks to its last entry.
    """
    shortlist_size = nearest_count = 0
    for start in range(0, len(distances), LANE_COUNT):
        mask = mask_less_equal(load(distances, (start,)), radius)
        while mask:
            voter = start + trailing_zeros(mask)
            mask &= mask - 1  # clear the lowest set bit
            shortlist[shortlist_size] = voter
            shortlist_size += 1
            if nearest_count < len(nearest) or distances[voter] < nearest[nearest_count - 1]:
                nearest_count = min(nearest_count + 1, len(nearest))
                rank = nearest_count - 1
                while rank > 0 and nearest[rank - 1] > distances[voter]:
                    nearest[rank] = nearest[rank - 1]
                    rank -= 1
                nearest[rank] = distances[voter]
                if nearest_count == len(nearest):
                    radius = nearest[nearest_count - 1]
    return shortlist_size, nearest_count


@inlined
def _add_top_k_votes(
    distances: Float32Array,
    shortlist: IndexArray,
    nearest: Float32Array,
    block_labels: IndexArray,
    targets: Float32Array,
    votes: Float64Array,
) -> None:
    """Add the votes of the `len(nearest)` nearest voters to `votes[class]`, or their mean target for regression."""
    kth_distance = nearest[-1]
    nearer_count = tied_count = 0
    for voter in shortlist:
        nearer_count += distances[voter] < kth_distance
        tied_count += distances[voter] == kth_distance
    for voter in shortlist:
        # Tied voters split the remaining votes. Multiplying every weight by `tied_count` makes it an integer, so that
        # equal class totals compare exactly equal. The 0/1 masks avoid a branch.
        nearer_mask = distances[voter] < kth_distance
        tied_mask = distances[voter] == kth_distance
        weight = nearer_mask * tied_count + tied_mask * (len(nearest) - nearer_count)
        label = block_labels[voter // LANE_COUNT]
        votes[label] += weight * targets[voter] / (tied_count * len(nearest)) if len(targets) else weight


@kernel
def _compute_votes(
    distance_query: DistanceQuery,
    block_labels: IndexArray,
    targets: Float32Array,
    class_weights: Float64Array,
    soft: bool,
    levels: Float64Array,
    outputs: Float64Array,
) -> None:
    """Fill the zeroed `outputs` as `VoterSet.compute_vote_fractions` specifies. `targets` is empty for classes."""
    padded_voter_count = len(block_labels) * LANE_COUNT
    max_k = 1 if soft else int(levels[-1])  # a soft vote needs only the nearest distance
    distance_tile = allocate_scratch(QUERY_TILE_SIZE, padded_voter_count)
    shortlist = np.empty(padded_voter_count, np.intp)
    nearest = np.empty(max_k, np.float32)
    scratch = np.empty(LANE_COUNT, np.float32)
    for query in range(len(outputs)):
        if query % QUERY_TILE_SIZE == 0:
            compute_distance_tile(distance_query, query, distance_tile)
        distances = distance_tile[query % QUERY_TILE_SIZE]
        votes = outputs[query]

        lane_minima = splat(MAX_DISTANCE)
        for start in range(0, padded_voter_count, LANE_COUNT):
            lane_minima = minimum(lane_minima, load(distances, (start,)))
        radius = _compute_search_radius(lane_minima, max_k, scratch)

        if soft and len(targets):
            _compute_soft_means(distances, radius, targets, levels, votes)
        elif soft:
            _sum_soft_votes(distances, radius, block_labels, levels, votes)
        else:
            shortlist_size, nearest_count = _build_shortlist(distances, radius, shortlist, nearest)
            for level in range(len(levels) if nearest_count else 0):
                k = min(int(levels[level]), nearest_count)
                _add_top_k_votes(
                    distances, shortlist[:shortlist_size], nearest[:k], block_labels, targets, votes[level]
                )

        # Apply the class weights and normalize. A query with no voters gets a uniform distribution.
        for level in range(0 if len(targets) else len(levels)):
            vote_total = 0.0
            for label in range(len(class_weights)):
                votes[level, label] *= class_weights[label]
                vote_total += votes[level, label]
            for label in range(len(class_weights)):
                votes[level, label] = votes[level, label] / vote_total if vote_total else 1 / len(class_weights)
