"""Soft votes for a whole population in one pass over the pairs of rows, vectorized across the candidates.

The distances of all pairs under all candidates are a matrix product, `terms[pair, column] @ coefficients[column,
candidate]`. The kernel buffers the terms of a cache-sized run of pairs, multiplies them by the coefficients in tiles of
`TILE_SIZE` pairs, and adds `exp(-distance)`, scaled by a constant, to the vote totals of both rows of each pair.

The lower triangle of the pair matrix is divided into square chunks, which may run in parallel. Each chunk has a private
accumulator, and the accumulators are added in a fixed order, so the result does not depend on the number of threads.

Layouts, which `pruning` and `bounding_box_tree` also use:

- Rows are `[row, padded column]`, zero-padded to whole vectors by `pad_columns`.
- Coefficients are `[block, column, lane]`, one candidate per SIMD lane.
- The first axis of a result is the class side: 0 for neighbours of the row's class, and 1 for all other classes.
"""

import math

import numpy as np

from swarmfit.compiled import Float32Array, IndexArray, inlined, kernel
from swarmfit.compiled.distances import compute_distance_term
from swarmfit.compiled.simd_float32 import (
    LANE_COUNT,
    SimdVector,
    allocate_aligned,
    allocate_scratch,
    broadcast,
    load,
    maximum,
    multiply_add,
    pack_into_lanes,
    store,
)
from swarmfit.compiled.simd_math import TILE_SIZE, compute_dot_tile, exp, get_tile_offsets
from swarmfit.learning.fit_context import MULTIPLY_ADDS_PER_CHUNK, FitContext

VOTE_EXPONENT_OFFSET = 60
"""A soft vote is `exp(VOTE_EXPONENT_OFFSET - distance)`, which uses float32's positive and negative exponents."""
MIN_VOTE_EXPONENT = -80
"""The lower clamp on the exponent of a vote, which keeps it within the domain of the vector `exp`."""
MIN_VOTE_TOTAL = math.exp(-55)
"""The smallest reliable vote total. A row with less is so far from all others that clamped votes may distort it."""
CACHE_BLOCK_TERMS = 4096
"""The number of distance terms that are buffered for one matrix product."""
CACHE_BLOCK_ROWS = 32
"""The number of voters that stay in the cache while the rows of a chunk are paired with them."""
PAIR_OVERHEAD_MULTIPLY_ADDS = 16
"""The estimated cost per pair and candidate, in addition to one multiply-add per column."""
MAX_USED_COLUMN_FRACTION = 0.9
"""The fraction of columns in use from which dropping the others is not worth a copy of the rows."""

RowRange = tuple[int, int]
"""A half-open range of row indices."""
RowArrays = tuple[Float32Array, IndexArray, IndexArray, Float32Array]
"""`(padded_values, labels, subjects, vote_weights)`, all indexed by row."""


def pad_columns(values: Float32Array) -> Float32Array:
    """Return an aligned copy of `values` whose rows are zero-padded to a multiple of `LANE_COUNT` columns."""
    row_count, column_count = values.shape
    row_stride = math.ceil(column_count / LANE_COUNT) * LANE_COUNT
    padded_values = allocate_aligned((row_count, row_stride))
    padded_values[:, :column_count] = values
    return padded_values


def drop_unused_columns(padded_values: Float32Array, coefficients: Float32Array) -> tuple[Float32Array, Float32Array]:
    """Return both arrays without the columns that are zero for every candidate, or unchanged if those are few."""
    used_columns = np.flatnonzero(coefficients.any(axis=0))
    if len(used_columns) >= MAX_USED_COLUMN_FRACTION * coefficients.shape[1]:
        return padded_values, coefficients
    return pad_columns(padded_values[:, used_columns]), coefficients[:, used_columns]


def accumulate_soft_votes(
    rows: RowArrays, voter_count: int, coefficients: Float32Array, squared: bool, context: FitContext
) -> Float32Array:
    """Return the soft votes that each row receives from other subjects, as `[class side, row, candidate]`.

    The first `voter_count` rows vote. If there are further rows (holdout validation), only their totals are complete.
    """
    row_count = len(rows[0])
    candidate_count, column_count = coefficients.shape
    coefficient_blocks = pack_into_lanes(coefficients)
    padded_candidate_count = len(coefficient_blocks) * LANE_COUNT
    pair_cost = padded_candidate_count * (column_count + PAIR_OVERHEAD_MULTIPLY_ADDS)
    chunk_length = max(CACHE_BLOCK_ROWS, math.isqrt(MULTIPLY_ADDS_PER_CHUNK // pair_cost))
    first_scored_index = voter_count if voter_count < row_count else 0
    chunk_origins = [
        (row_start, voter_start)
        for row_start in range(first_scored_index, row_count, chunk_length)
        for voter_start in range(0, min(row_start + 1, voter_count), chunk_length)
    ]

    def accumulate_chunk(chunk: slice) -> tuple[list[RowRange], Float32Array]:
        row_start, voter_start = chunk_origins[chunk.start]
        row_range = (row_start, min(row_start + chunk_length, row_count))
        voter_range = (voter_start, min(voter_start + chunk_length, voter_count))
        ranges = [row_range] if row_start == voter_start else [row_range, voter_range]
        chunk_row_count = sum(stop - start for start, stop in ranges)
        chunk_totals = allocate_aligned((2, chunk_row_count + 1, padded_candidate_count))
        _accumulate_chunk_votes(rows, row_range, voter_range, coefficient_blocks, squared, chunk_totals)
        return ranges, chunk_totals

    if len(chunk_origins) == 1 and voter_count == row_count:
        _, totals = accumulate_chunk(slice(0, 1))
    else:
        totals = allocate_aligned((2, row_count, padded_candidate_count))
        for ranges, chunk_totals in context.map_chunks(accumulate_chunk, len(chunk_origins), MULTIPLY_ADDS_PER_CHUNK):
            offset = 0
            for start, stop in ranges:
                range_length = stop - start
                totals[:, start:stop] += chunk_totals[:, offset : offset + range_length]
                offset += range_length
    return totals[:, :row_count, :candidate_count]


@inlined
def _add_pair_vote(
    distance: SimdVector, pair: int, arguments: tuple[IndexArray, int, Float32Array, Float32Array]
) -> None:
    """Add the vote at `distance` to the totals of both rows of `pair`, weighted by the opposite row's vote weight."""
    pairs, first_candidate, vote_weights, totals = arguments
    pair_index = np.uintp(pair)  # unsigned, so that Numba omits its check for a negative index
    row_offset = pairs[pair_index, 0] + first_candidate
    voter_offset = pairs[pair_index, 1] + first_candidate
    vote = exp(maximum(VOTE_EXPONENT_OFFSET - distance, MIN_VOTE_EXPONENT))
    voter_weight = broadcast(vote_weights, (pairs[pair_index, 3],))
    store(totals, (row_offset,), multiply_add(vote, voter_weight, load(totals, (row_offset,))))
    row_weight = broadcast(vote_weights, (pairs[pair_index, 2],))
    store(totals, (voter_offset,), multiply_add(vote, row_weight, load(totals, (voter_offset,))))


@kernel
def _flush_pairs(
    pairs: IndexArray,
    terms: Float32Array,
    coefficient_blocks: Float32Array,
    vote_weights: Float32Array,
    totals: Float32Array,
) -> None:
    """Add the votes of the buffered `pairs`, a whole number of tiles, to `totals` for every candidate."""
    column_count = coefficient_blocks.shape[1]
    row_stride = terms.shape[1]
    flat_terms = terms.reshape(-1)
    coefficients = coefficient_blocks.reshape(-1, LANE_COUNT)
    for block in range(len(coefficient_blocks)):
        arguments = (pairs, block * LANE_COUNT, vote_weights, totals.reshape(-1))
        for pair in range(0, len(pairs), TILE_SIZE):
            offsets = get_tile_offsets(pair * row_stride, row_stride, TILE_SIZE)
            distances = compute_dot_tile(flat_terms, offsets, 1, coefficients, block * column_count, column_count)
            _add_pair_vote(distances[0], pair, arguments)
            _add_pair_vote(distances[1], pair + 1, arguments)
            _add_pair_vote(distances[2], pair + 2, arguments)
            _add_pair_vote(distances[3], pair + 3, arguments)
            _add_pair_vote(distances[4], pair + 4, arguments)
            _add_pair_vote(distances[5], pair + 5, arguments)


@kernel
def _accumulate_chunk_votes(
    rows: RowArrays,
    row_range: RowRange,
    voter_range: RowRange,
    coefficient_blocks: Float32Array,
    squared: bool,
    totals: Float32Array,
) -> None:
    """Add the votes between each row of `row_range` and each earlier row of `voter_range` from another subject.

    `totals` is `[class side, chunk row, candidate]`. Its rows are those of `row_range`, then those of `voter_range`
    unless the ranges start at the same row, then a dummy row for the pairs that pad the last tile.

    A buffered pair is `(row_offset, voter_offset, row, voter)`, with offsets into the flattened `totals`.
    """
    values, labels, subjects, vote_weights = rows
    row_start, row_stop = row_range
    voter_start, voter_stop = voter_range
    row_stride = values.shape[1]
    totals_stride = totals.shape[2]
    first_voter_position = 0 if row_start == voter_start else row_stop - row_start
    voter_shift = first_voter_position - voter_start
    buffer_capacity = TILE_SIZE * max(1, CACHE_BLOCK_TERMS // (TILE_SIZE * row_stride))
    pairs = np.zeros((buffer_capacity, 4), np.intp)
    terms = allocate_scratch(buffer_capacity, row_stride)
    pair_count = 0
    for cache_block_start in range(voter_start, voter_stop, CACHE_BLOCK_ROWS):
        for row in range(row_start, row_stop):
            label = labels[row]
            subject = subjects[row]
            for voter in range(cache_block_start, min(cache_block_start + CACHE_BLOCK_ROWS, voter_stop, row)):
                if subjects[np.uintp(voter)] == subject:
                    continue
                class_side = int(labels[np.uintp(voter)] != label)
                side_start = class_side * totals.shape[1]
                pair_index = np.uintp(pair_count)
                pairs[pair_index, 0] = (side_start + row - row_start) * totals_stride
                pairs[pair_index, 1] = (side_start + voter + voter_shift) * totals_stride
                pairs[pair_index, 2] = row
                pairs[pair_index, 3] = voter
                for column in range(0, row_stride, LANE_COUNT):
                    term = compute_distance_term(load(values, (row, column)), load(values, (voter, column)), squared)
                    store(terms, (pair_count, column), term)
                pair_count += 1
                if pair_count == buffer_capacity:
                    _flush_pairs(pairs, terms, coefficient_blocks, vote_weights, totals)
                    pair_count = 0
    while pair_count % TILE_SIZE:
        dummy_offset = totals.size - totals_stride
        pairs[pair_count, 0] = pairs[pair_count, 1] = dummy_offset
        pair_count += 1
    _flush_pairs(pairs[:pair_count], terms, coefficient_blocks, vote_weights, totals)
