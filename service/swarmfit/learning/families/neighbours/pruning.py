"""Exact nearest distances for a whole population, with most pairs of rows pruned by 8-bit lower bounds.

Each batch of candidates takes three steps:

1. Compute the float32 distances of the seed pairs: each row with its nearest voters under the mean coefficients. They
   give an upper bound, per row and candidate, on the distances that can affect the vote.
2. Compute a lower bound on the distance of every pair in 8-bit arithmetic (see `quantized_bounds`). A pair is pruned if
   this exceeds the upper bounds of both of its rows under every candidate.
3. Compute the float32 distances of the remaining pairs.

Every distance that affects a vote is therefore the same as in an exhaustive search. Step 2 runs in parallel over bands
of rows; steps 1 and 3 run on the calling thread.

Rows and coefficients have the layouts of `pairwise_votes`. The nearest distances are `[class side, row, rank,
candidate]`, ascending by rank, so a branch-free insertion updates the sorted lists of `LANE_COUNT` candidates at once.
"""

import math

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from swarmfit.compiled import Float32Array, IndexArray, inlined, kernel
from swarmfit.compiled.distances import PointSet, compute_distance_term
from swarmfit.compiled.simd_float32 import (
    LANE_COUNT,
    SimdVector,
    allocate_aligned,
    allocate_scratch,
    load,
    maximum,
    minimum,
    pack_into_lanes,
    store,
)
from swarmfit.compiled.simd_math import TILE_SIZE, compute_dot_tile, get_tile_offsets
from swarmfit.learning.families.neighbours.pairwise_votes import (
    PAIR_OVERHEAD_MULTIPLY_ADDS,
    drop_unused_columns,
    pad_columns,
)
from swarmfit.learning.families.neighbours.quantized_bounds import (
    BITS_PER_WORD,
    ROWS_PER_BAND,
    prune_pairs,
    quantize_batch,
)
from swarmfit.learning.fit_context import FitContext

REFRESH_INTERVAL_BATCHES = 50
"""The number of batches between selections of the seed pairs, which become stale as the population moves."""
MAX_UNPRUNED_FRACTION = 0.6
"""The fraction of unpruned pairs from which pruning costs more than it saves. It then stops until the next refresh."""
VOTERS_PER_EXTRA_SEED = 150
"""The number of voters that justifies one more seed per row. Seeds tighten the bounds, but are never pruned."""
MAX_EXTRA_SEEDS = 8
SEED_SELECTION_MULTIPLY_ADDS = 256
"""The estimated cost per pair of selecting the seeds, in addition to one multiply-add per column."""


class PairPruner:
    """A nearest-distance search that reuses its seed pairs across batches of candidates.

    The first `voter_count` rows vote. If there are further rows (holdout validation), only those are scored.
    """

    def __init__(
        self, values: Float32Array, labels: IndexArray, subjects: IndexArray, voter_count: int, squared: bool
    ) -> None:
        self.values = values
        self.padded_values = pad_columns(values)
        self.labels = labels
        self.subjects = subjects
        self.voter_count = voter_count
        self.is_squared = squared
        is_leave_one_out = voter_count == len(values)
        self.first_scored_index = 0 if is_leave_one_out else voter_count
        self.scored_count = len(values) - self.first_scored_index
        ordered_pair_count = self.scored_count * voter_count
        self.pair_count = ordered_pair_count / 2 if is_leave_one_out else ordered_pair_count
        self.batch_count = 0
        self.is_pruning_enabled = True

    def find_nearest_distances(self, coefficients: Float32Array, rank_count: int, context: FitContext) -> Float32Array:
        """Return each scored row's `rank_count` nearest distances, as `[class side, row, rank, candidate]`.

        Class side 0 is the row's class, and 1 is all other classes. Distances are exact up to the smaller of the two
        sides' last ranks. Larger ones may be overestimates.
        """
        if self.batch_count % REFRESH_INTERVAL_BATCHES == 0:
            self._refresh_seed_pairs(coefficients.mean(axis=0), rank_count, context)
        self.batch_count += 1

        values, coefficients = drop_unused_columns(self.padded_values, coefficients)
        candidate_count, column_count = coefficients.shape
        coefficient_blocks = pack_into_lanes(coefficients)
        padded_candidate_count = len(coefficient_blocks) * LANE_COUNT
        nearest = allocate_aligned((2, len(values), rank_count, padded_candidate_count), math.inf)
        _insert_pair_distances(values, self.labels, self.seed_pairs, coefficient_blocks, self.is_squared, nearest)

        quantized_batch = None
        if self.is_pruning_enabled:
            max_coefficients = coefficients.max(axis=0)
            quantized_batch = quantize_batch(
                coefficient_blocks, max_coefficients, candidate_count, nearest, self.row_order, self.first_scored_index
            )

        def find_unpruned_pairs(bands: slice) -> IndexArray:
            start = self.first_scored_index + ROWS_PER_BAND * bands.start
            stop = min(self.first_scored_index + ROWS_PER_BAND * bands.stop, len(values))
            word_count = math.ceil(self.voter_count / BITS_PER_WORD)
            pair_mask = np.full((stop - start, word_count), -1)  # all bits set
            if quantized_batch is not None:
                prune_pairs(
                    values, self.row_order, (start, stop), self.voter_count, self.is_squared, quantized_batch, pair_mask
                )
            return _collect_pairs(
                pair_mask, start, self.voter_count, self.row_order, self.subjects, self.seed_neighbours
            )

        band_count = math.ceil(self.scored_count / ROWS_PER_BAND)
        quantized_pair_cost = padded_candidate_count * (column_count + PAIR_OVERHEAD_MULTIPLY_ADDS) / 8
        band_cost = ROWS_PER_BAND * self.voter_count * quantized_pair_cost
        unpruned_count = 0
        for pairs in context.map_chunks(find_unpruned_pairs, band_count, band_cost):
            _insert_pair_distances(values, self.labels, pairs, coefficient_blocks, self.is_squared, nearest)
            unpruned_count += len(pairs)
        if unpruned_count >= MAX_UNPRUNED_FRACTION * self.pair_count:
            self.is_pruning_enabled = False
        return nearest[:, self.first_scored_index :, :, :candidate_count]

    def _refresh_seed_pairs(self, coefficients: Float32Array, rank_count: int, context: FitContext) -> None:
        """Select each scored row's nearest voters under `coefficients` as its seeds, and enable pruning.

        Also sort the scored rows by their distance at rank `rank_count`, into `row_order`. The rows of a band then have
        similar bounds, which suits their common quantization scale.
        """
        scored_indices = np.arange(self.first_scored_index, len(self.values))
        voters = PointSet(self.values[: self.voter_count], self.is_squared, self.subjects[: self.voter_count])
        # 2 * rank_count - 1 neighbours fill every rank of at least one class side, which makes the bound finite.
        extra_seed_count = min(self.voter_count // VOTERS_PER_EXTRA_SEED, MAX_EXTRA_SEEDS)
        seed_count = min(2 * rank_count - 1 + extra_seed_count, self.voter_count)
        radius_rank = min(rank_count, seed_count) - 1

        def find_seeds(chunk: slice) -> tuple[IndexArray, Float32Array]:
            rows = scored_indices[chunk]
            distances = voters.compute_distances(self.values[rows], coefficients, self.subjects[rows])
            partition = distances.argpartition(seed_count - 1, axis=1)
            seeds = partition[:, :seed_count].copy()  # a view would keep the whole partition in memory
            seed_distances = np.sort(np.take_along_axis(distances, seeds, axis=1))
            return seeds, seed_distances[:, radius_rank]

        row_cost = self.voter_count * (len(coefficients) + SEED_SELECTION_MULTIPLY_ADDS)
        seed_chunks, radius_chunks = zip(*context.map_chunks(find_seeds, len(scored_indices), row_cost), strict=True)
        seeds = np.concatenate(seed_chunks)
        radii = np.concatenate(radius_chunks)

        unscored_seeds = np.full((self.first_scored_index, seed_count), -1)
        self.seed_neighbours = np.concatenate([unscored_seeds, seeds])
        self.row_order = np.append(np.arange(self.first_scored_index), scored_indices[radii.argsort(kind="stable")])

        pair_rows = scored_indices.repeat(seed_count)
        pair_voters = seeds.ravel()
        is_mutual = (self.seed_neighbours[pair_voters] == pair_rows[:, None]).any(axis=1)
        is_duplicate = is_mutual & (pair_voters < pair_rows)
        is_other_subject = self.subjects[pair_rows] != self.subjects[pair_voters]
        self.seed_pairs = np.column_stack([pair_rows, pair_voters])[is_other_subject & ~is_duplicate]
        self.is_pruning_enabled = True


@inlined
def insert_sorted(distance: SimdVector, nearest: Float32Array, offset: int, layout: tuple[int, int]) -> None:
    """Insert `distance` into each lane's ascending list at `nearest[offset]`, and drop the largest entry.

    `layout` is `(rank_count, rank_stride)`: the length of the list, and the number of elements between its entries.
    """
    rank_count, rank_stride = layout
    for _ in range(rank_count - 1):
        entry = load(nearest, (offset,))
        store(nearest, (offset,), minimum(distance, entry))
        distance = maximum(distance, entry)
        offset += rank_stride
    store(nearest, (offset,), minimum(distance, load(nearest, (offset,))))


@kernel
def _insert_pair_distances(
    values: Float32Array,
    labels: IndexArray,
    pairs: IndexArray,
    coefficient_blocks: Float32Array,
    squared: bool,
    nearest: Float32Array,
) -> None:
    """Insert the distance of each pair, under every candidate, into the `nearest` lists of both of its rows."""
    _, row_count, rank_count, rank_stride = nearest.shape
    row_stride = values.shape[1]
    column_count = coefficient_blocks.shape[1]
    terms = allocate_scratch(1, TILE_SIZE * row_stride)[0]  # [tile index, padded column], flattened
    coefficients = coefficient_blocks.reshape(-1, LANE_COUNT)
    flat_nearest = nearest.reshape(-1)
    for first_pair in range(0, len(pairs), TILE_SIZE):
        pair_count = min(TILE_SIZE, len(pairs) - first_pair)
        for tile_index in range(pair_count):
            row = pairs[first_pair + tile_index, 0]
            voter = pairs[first_pair + tile_index, 1]
            for column in range(0, row_stride, LANE_COUNT):
                term = compute_distance_term(load(values, (row, column)), load(values, (voter, column)), squared)
                store(terms, (tile_index * row_stride + column,), term)
        for block in range(len(coefficient_blocks)):
            offsets = get_tile_offsets(0, row_stride, pair_count)
            distances = compute_dot_tile(terms, offsets, 1, coefficients, block * column_count, column_count)
            for tile_index in range(TILE_SIZE):
                if tile_index < pair_count:
                    row = pairs[first_pair + tile_index, 0]
                    voter = pairs[first_pair + tile_index, 1]
                    class_side = int(labels[row] != labels[voter])
                    side_start = row_count * class_side
                    for updated_row in (row, voter):
                        list_offset = (side_start + updated_row) * rank_count * rank_stride + block * LANE_COUNT
                        insert_sorted(distances[tile_index], flat_nearest, list_offset, (rank_count, rank_stride))


@kernel
def _collect_pairs(
    pair_mask: IndexArray,
    first_position: int,
    voter_count: int,
    row_order: IndexArray,
    subjects: IndexArray,
    seed_neighbours: IndexArray,
) -> IndexArray:
    """Return the `(row, voter)` pairs whose bit is set in `pair_mask`, except seed pairs and pairs within a subject.

    `pair_mask` is indexed by position in `row_order`, and its first row is at `first_position`. A row is paired only
    with voters at earlier positions.
    """
    max_pairs_per_row = min(first_position + len(pair_mask), voter_count)
    pairs = np.empty((len(pair_mask) * max_pairs_per_row, 2), np.intp)
    pair_count = 0
    for position in range(first_position, first_position + len(pair_mask)):
        row = row_order[position]
        voter_stop = min(position, voter_count)
        for word_start in range(0, voter_stop, BITS_PER_WORD):
            word = pair_mask[position - first_position, word_start // BITS_PER_WORD]
            while word and trailing_zeros(word) < min(BITS_PER_WORD, voter_stop - word_start):
                voter = row_order[word_start + trailing_zeros(word)]
                word &= word - 1  # clear the lowest set bit
                is_excluded = subjects[row] == subjects[voter]
                for seed in range(seed_neighbours.shape[1]):
                    is_excluded |= (seed_neighbours[row, seed] == voter) | (seed_neighbours[voter, seed] == row)
                # Branch-free append: an excluded pair is overwritten by the next one.
                pairs[pair_count, 0] = row
                pairs[pair_count, 1] = voter
                pair_count += not is_excluded
    return pairs[:pair_count].copy()
