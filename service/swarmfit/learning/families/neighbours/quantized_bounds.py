"""Lower bounds on pair distances in 8-bit arithmetic, which prove that most pairs cannot affect a vote.

A distance is `sum(coefficient * term)` over the columns. Both operands are quantized:

- A coefficient becomes a factor, `floor(coefficient / column_unit)`. The largest of each column maps to `MAX_FACTOR`.
- A term becomes a byte, `min(floor(term * column_unit * scale), 255)`. Each band of `ROWS_PER_BAND` rows has one
  `scale`, which maps the band's mean upper bound to a target sum.

The integer dot product is then at most `scale * distance`. Upper bounds are scaled alike and rounded up, into uint16
limits. A pair is pruned only if its sum reaches the limits of both of its rows under every candidate, so no pair within
an upper bound is ever pruned.

Each uint16 lane belongs to one candidate, and a group is the `UINT16_LANE_COUNT` candidates of one vector. Factors are
`[group, column pair, lane]`, with the even column in the low byte. Byte terms are broadcast one column pair at a time.
The integer arrays are stored as float32, which is the element type of `load` and `broadcast`. Bounds, limits and the
pair mask are indexed by a row's position in `row_order`.
"""

import math

import numpy as np
from numpy.typing import NDArray

from swarmfit.compiled import Float32Array, IndexArray, inlined, kernel
from swarmfit.compiled.distances import compute_distance_term
from swarmfit.compiled.simd_float32 import LANE_COUNT, SimdVector, allocate_scratch, broadcast, load, minimum, splat
from swarmfit.compiled.simd_math import TILE_SIZE
from swarmfit.compiled.simd_uint16 import (
    MAX_FACTOR,
    MAX_UINT8,
    MAX_UINT16,
    UINT16_LANE_COUNT,
    add_products,
    add_shifted,
    is_any_below,
    store_byte_pairs,
)

ROWS_PER_BAND = 32
"""The number of consecutive rows that have the same quantization scale."""
COLUMN_PAIRS_PER_CHUNK = 32
"""The number of column pairs in one saturating uint16 sum, which is then shifted right and added to the total."""
BITS_PER_WORD = 10 * TILE_SIZE
"""The number of voters per int64 of the pair mask. It is a multiple of `TILE_SIZE`, so that no tile spans two words."""
ROUNDING_SAFETY_FACTOR = 1.01
"""The margin on the upper bounds. It exceeds the float32 rounding error of the longest sum."""
MIN_TARGET_TERM = 3
MAX_TARGET_TERM = 12
"""The range of a typical byte term of a pair at its bound. Larger terms are more precise, but saturate sooner."""
MAX_TARGET_SUM_PER_COLUMN = 500.0
"""The cap on the target sum, per column, which keeps a chunk's sum from saturating near a typical bound."""
BOUND_SAMPLING_STRIDE = 7
"""The stride of the sample from which a band's mean bound is estimated. The estimate affects only speed."""

QuantizedBatch = tuple[Float32Array, Float32Array, Float32Array, float]
"""`(factors, column_units, bounds, target_sum)`.

`bounds` has the upper bounds as `[position, candidate]`, and is negative for unscored rows and padding lanes.
`target_sum` is the integer sum to which a typical bound is scaled.
"""


@kernel
def quantize_batch(
    coefficient_blocks: Float32Array,
    max_coefficients: Float32Array,
    candidate_count: int,
    nearest_distances: Float32Array,
    row_order: IndexArray,
    first_scored_index: int,
) -> QuantizedBatch:
    """Quantize the coefficients, and take each row's upper bounds from the last rank of `nearest_distances`.

    `max_coefficients` has each column's maximum over the candidates. Rows before `first_scored_index` only vote.
    """
    column_count = len(max_coefficients)
    group_count = -(-candidate_count // UINT16_LANE_COUNT)
    column_pair_count = -(-column_count // 4) * 2  # even, because `add_products` takes two column pairs
    row_stride = -(-column_count // LANE_COUNT) * LANE_COUNT
    column_units = allocate_scratch(1, row_stride)[0]
    column_units[:column_count] = max_coefficients / MAX_FACTOR

    # Two consecutive blocks of float32 lanes make one group of uint16 lanes.
    factors = allocate_scratch(group_count * column_pair_count, LANE_COUNT)
    factor_pairs = factors.view(np.uint16).reshape(group_count, column_pair_count, 2, LANE_COUNT)
    factor_sum = 0
    for block in range(len(coefficient_blocks)):
        for column in range(column_count):
            inverse_unit = np.float32(1 / max(column_units[column], 1e-30))
            for lane in range(LANE_COUNT):
                factor = np.int32(coefficient_blocks[block, column, lane] * inverse_unit)
                bit_offset = 8 * (column % 2)
                factor_pairs[block // 2, column // 2, block % 2, lane] |= factor << bit_offset
                factor_sum += int(factor)

    bounds = np.full((len(row_order), group_count * UINT16_LANE_COUNT), -1, np.float32)
    for position in range(first_scored_index, len(row_order)):
        same_class_bounds = nearest_distances[0, row_order[position], -1]
        other_class_bounds = nearest_distances[1, row_order[position], -1]
        for candidate in range(candidate_count):
            bounds[position, candidate] = min(same_class_bounds[candidate], other_class_bounds[candidate])

    # Distances concentrate as the column count grows, so the terms need a finer resolution to separate them.
    target_term = min(max(0.5 * math.sqrt(column_count), MIN_TARGET_TERM), MAX_TARGET_TERM)
    target_sum = min(target_term * factor_sum / candidate_count, MAX_TARGET_SUM_PER_COLUMN * column_count)
    return factors, column_units, bounds, target_sum


@kernel
def prune_pairs(
    values: Float32Array,
    row_order: IndexArray,
    position_range: tuple[int, int],
    voter_count: int,
    squared: bool,
    quantized_batch: QuantizedBatch,
    pair_mask: IndexArray,
) -> None:
    """Clear the bits of `pair_mask` for the pairs that exceed both rows' upper bounds under every candidate.

    `pair_mask` has a row for each position in `position_range`, with a bit for each voter at an earlier position.
    """
    factors, column_units, bounds, target_sum = quantized_batch
    range_start, range_stop = position_range
    row_stride = len(column_units)
    group_count = bounds.shape[1] // UINT16_LANE_COUNT
    column_pair_count = len(factors) // group_count
    flat_values = values.reshape(-1)

    # Shifting each chunk's sum keeps the total below MAX_UINT16, so that a saturated limit never prunes a pair.
    fractional_chunk_count = max(column_pair_count / COLUMN_PAIRS_PER_CHUNK, 1)
    shift_bits = 1 + math.ceil(math.log2(fractional_chunk_count))
    shift = load(np.full(UINT16_LANE_COUNT, shift_bits, np.uint16).view(np.float32), (0,))

    byte_terms = allocate_scratch(1, TILE_SIZE * row_stride // 2)[0]  # [tile index, column pair], flattened
    limits = allocate_scratch(range_stop + TILE_SIZE, group_count * LANE_COUNT)
    flat_limits = limits.view(np.uint16).reshape(-1)
    voter_offsets = np.empty(TILE_SIZE, np.intp)
    for band_start in range(range_start, range_stop, ROWS_PER_BAND):
        band_stop = min(band_start + ROWS_PER_BAND, range_stop)
        mean_bound = _estimate_mean_bound(bounds[band_start:band_stop])
        scale = target_sum / max(mean_bound, 1e-20)
        column_scales = column_units * np.float32(scale)
        limit_scale = np.float32(scale * ROUNDING_SAFETY_FACTOR / 2**shift_bits)
        _quantize_bounds(bounds[:band_stop].reshape(-1), limit_scale, flat_limits)
        for tile_start in range(0, min(band_stop, voter_count), TILE_SIZE):
            for tile_index in range(TILE_SIZE):
                voter_offsets[tile_index] = row_order[min(tile_start + tile_index, band_stop - 1)] * row_stride
            for position in range(max(band_start, tile_start + 1), band_stop):
                # Quantize the terms between this row and the tile's voters.
                for column in range(0, row_stride, LANE_COUNT):
                    row_values = load(values, (row_order[position], column))
                    term_scales = load(column_scales, (column,))
                    for tile_index in range(TILE_SIZE):
                        voter_values = load(flat_values, (voter_offsets[tile_index] + column,))
                        scaled_terms = compute_distance_term(row_values, voter_values, squared) * term_scales
                        term_offset = (tile_index * row_stride + column) >> 1
                        store_byte_pairs(byte_terms, (term_offset,), minimum(scaled_terms, MAX_UINT8))

                # A voter stays in `pruned_bits` unless a candidate's sum is below a limit.
                pruned_bits = (1 << TILE_SIZE) - 1
                for group in range(group_count):
                    row_limits = load(limits, (position, group * LANE_COUNT))
                    for half_start in (0, 3):
                        term_offset = half_start * row_stride // 2
                        sums = _compute_quantized_sums(
                            byte_terms, term_offset, factors, group * column_pair_count, column_pair_count, shift
                        )
                        for index in range(3):
                            voter_limits = load(limits, (tile_start + half_start + index, group * LANE_COUNT))
                            is_within_limit = is_any_below(sums[index], row_limits, voter_limits)
                            pruned_bits &= ~(is_within_limit << (half_start + index))
                word_index = tile_start // BITS_PER_WORD
                bit_offset = tile_start % BITS_PER_WORD
                pair_mask[position - range_start, word_index] &= ~(pruned_bits << bit_offset)


@inlined
def _estimate_mean_bound(bounds: Float32Array) -> float:
    """Return the mean of a strided sample of the non-negative `bounds`."""
    total = count = 0.0
    for bound in bounds.reshape(-1)[::BOUND_SAMPLING_STRIDE]:
        total += max(bound, 0)
        count += bound >= 0
    return total / count


@inlined
def _quantize_bounds(bounds: Float32Array, scale: np.float32, limits: NDArray[np.uint16]) -> None:
    """Write to `limits` the exclusive upper limit on the quantized sum of a distance that is within each bound."""
    for index in range(len(bounds)):
        scaled_bound = bounds[index] * scale
        limit = np.int32(scaled_bound) + 1 if scaled_bound < MAX_UINT16 - 1 else MAX_UINT16
        limits[index] = limit if bounds[index] >= 0 else 0


@inlined
def _compute_quantized_sums(
    byte_terms: Float32Array,
    term_offset: int,
    factors: Float32Array,
    first_factor: int,
    column_pair_count: int,
    shift: SimdVector,
) -> tuple[SimdVector, ...]:
    """Return the quantized distances of three consecutive voters, which is as many as fit in the registers."""
    total_0 = total_1 = total_2 = splat(0)
    voter_stride = len(byte_terms) // TILE_SIZE
    for chunk_start in range(0, column_pair_count, COLUMN_PAIRS_PER_CHUNK):
        sum_0 = sum_1 = sum_2 = splat(0)
        chunk_stop = min(chunk_start + COLUMN_PAIRS_PER_CHUNK, column_pair_count)
        for step in range(chunk_start >> 1, chunk_stop >> 1):  # two column pairs per step
            column_pair = 2 * step
            factor_row = first_factor + column_pair
            step_factors = (load(factors, (factor_row, 0)), load(factors, (factor_row + 1, 0)))
            offset = term_offset + column_pair
            sum_0 = _add_four_columns(sum_0, byte_terms, offset, step_factors)
            sum_1 = _add_four_columns(sum_1, byte_terms, offset + voter_stride, step_factors)
            sum_2 = _add_four_columns(sum_2, byte_terms, offset + 2 * voter_stride, step_factors)
        total_0 = add_shifted(total_0, sum_0, shift)
        total_1 = add_shifted(total_1, sum_1, shift)
        total_2 = add_shifted(total_2, sum_2, shift)
    return total_0, total_1, total_2


@inlined
def _add_four_columns(
    sums: SimdVector, byte_terms: Float32Array, offset: int, factors: tuple[SimdVector, SimdVector]
) -> SimdVector:
    first_terms = broadcast(byte_terms, (offset,))
    second_terms = broadcast(byte_terms, (offset + 1,))
    return add_products(sums, first_terms, factors[0], second_terms, factors[1])
