"""Monotonic per-column transforms of standardized inputs, all of which bound the influence of outliers.

- "straight" is linear within ±CLIP_LIMIT and constant beyond, so that columns can cancel exactly, as a spectral band
  and its baseline must.
- "clipped" is a soft clip that approaches ±CLIP_LIMIT.
- "mixed" averages the soft clip and the standardized rank, which also reduces a column's skew.
"""

from dataclasses import dataclass
from typing import Literal, Self

import numpy as np

from swarmfit.compiled import BoolArray, Float32Array, Float64Array, kernel
from swarmfit.learning.npz_format import NamedArrays, require_shape, require_valid
from swarmfit.learning.onnx_subgraphs import OnnxGraph

InputWarpName = Literal["straight", "clipped", "mixed"]

CLIP_LIMIT = 5.0
"""The bound on the magnitude of a clipped input, before its gain is applied."""
CATEGORY_GAIN = 1.4
"""The gain of a categorical feature's indicator columns, relative to that of a numeric column."""
KNOT_COUNT = 24
"""The number of quantiles between which the rank transform is interpolated."""
MAX_RANKED_ROWS = 5000
"""The maximum number of rows from which those quantiles are estimated."""

INPUT_WARP_TEMPLATE = """
    squared_inputs = Mul (signal_0, signal_0)
    squared_divisors = Add (squared_inputs, squared_clip_limit)
    divisors = Sqrt (squared_divisors)
    scaled_inputs = Mul (signal_0, gains)
    soft_clipped = Div (scaled_inputs, divisors)
    expanded_inputs = Unsqueeze (signal_0, axis_2)
    segment_offsets = Sub (expanded_inputs, segment_starts)
    segment_positions = Div (segment_offsets, segment_lengths)
    segment_fractions = Clip (segment_positions, zero, one)
    segment_terms = Mul (segment_fractions, level_increments)
    total_increments = ReduceSum <keepdims = 0> (segment_terms, axis_2)
    interpolated = Add (total_increments, first_levels)
    warped = Add (soft_clipped, interpolated)
"""


@dataclass(frozen=True, eq=False)
class InputWarp:
    """The transform `gain * z / sqrt(1 + (z / CLIP_LIMIT)²) + interp(z, knots, levels)` of each input z.

    Each array has one entry or row per input. The field names are also the keys of the stored arrays.
    """

    gains: Float64Array
    knots: Float64Array
    levels: Float64Array

    @classmethod
    def fit(cls, name: InputWarpName, inputs: Float64Array, is_category: BoolArray) -> Self:
        """Return the warp called `name`, fitted to `inputs`. Indicator columns are never rank-transformed."""
        gains = np.where(is_category, CATEGORY_GAIN, 1.0)
        input_count = len(gains)
        if name == "straight":
            knots = np.tile([-CLIP_LIMIT, CLIP_LIMIT], (input_count, 1))
            return cls(gains=np.zeros_like(gains), knots=knots, levels=knots * gains[:, None])
        if name == "clipped":
            return cls(gains, knots=np.zeros((input_count, 2)), levels=np.zeros((input_count, 2)))

        row_stride = len(inputs) // MAX_RANKED_ROWS + 1
        sorted_columns = np.sort(inputs[::row_stride].T, axis=1)
        quantile_indices = np.linspace(0, sorted_columns.shape[1] - 1, KNOT_COUNT).round().astype(int)
        knots = np.ascontiguousarray(sorted_columns[:, quantile_indices])
        ranks = _compute_standardized_ranks(np.ascontiguousarray(sorted_columns), knots)
        clip_gains = np.where(is_category, gains, 0.5)
        rank_gains = np.where(is_category, 0.0, 0.5)
        return cls(clip_gains, knots, levels=ranks * rank_gains[:, None])

    def __call__(self, inputs: Float64Array) -> Float32Array:
        return _apply_warp(np.ascontiguousarray(inputs), self.gains, self.knots, self.levels)

    def build_onnx_graph(self) -> OnnxGraph:
        """Return the ONNX nodes from `signal_0` to the float64 tensor `warped`."""
        segment_lengths = np.diff(self.knots)
        return INPUT_WARP_TEMPLATE, {
            "gains": CLIP_LIMIT * self.gains,
            "segment_starts": self.knots[:, :-1],
            "segment_lengths": np.where(segment_lengths == 0, 1, segment_lengths),  # tied knots must not divide by 0
            "level_increments": np.diff(self.levels),
            "first_levels": self.levels[:, 0],
            "axis_2": np.array([2], np.int64),
            "squared_clip_limit": np.array(CLIP_LIMIT**2),
            "zero": np.array(0.0),
            "one": np.array(1.0),
        }

    @classmethod
    def from_arrays(cls, arrays: NamedArrays, input_count: int) -> Self:
        """Return the warp stored in `arrays`, or raise ValueError if it is malformed."""
        gains = np.ascontiguousarray(arrays["gains"], np.float64)
        knots = np.ascontiguousarray(arrays["knots"], np.float64)
        levels = np.ascontiguousarray(arrays["levels"], np.float64)
        knot_count = knots.shape[-1]
        require_shape("gains", gains, (input_count,))
        require_shape("knots", knots, (input_count, knot_count))
        require_shape("levels", levels, (input_count, knot_count))
        require_valid(knot_count > 1, f"`knots` has shape {knots.shape}; expected at least 2 columns")
        require_valid((np.diff(knots) >= 0).all(), "`knots` has a row that is not in ascending order")
        return cls(gains, knots, levels)


@kernel
def _compute_standardized_ranks(sorted_columns: Float64Array, knots: Float64Array) -> Float64Array:
    """Return each knot's rank in its column, standardized to mean 0 and variance 1. Ties get their mean rank."""
    ranks = np.zeros_like(knots)
    row_count = sorted_columns.shape[1]
    knot_count = knots.shape[1]
    for column in range(len(sorted_columns)):
        values = sorted_columns[column]
        tie_start = 0
        knot = 0
        sum_of_squares = 0.0
        for tie_end in range(1, row_count + 1):
            if tie_end == row_count or values[tie_end] != values[tie_start]:
                centered_rank = (tie_start + tie_end - row_count) / 2
                sum_of_squares += (tie_end - tie_start) * centered_rank**2
                while knot < knot_count and knots[column, knot] == values[tie_start]:
                    ranks[column, knot] = centered_rank
                    knot += 1
                tie_start = tie_end
        rank_std = max(np.sqrt(sum_of_squares / row_count), 1e-9)
        for knot in range(knot_count):
            ranks[column, knot] /= rank_std
    return ranks


@kernel
def _apply_warp(inputs: Float64Array, gains: Float64Array, knots: Float64Array, levels: Float64Array) -> Float32Array:
    warped = np.empty(inputs.shape, np.float32)
    last_knot = knots.shape[1] - 1
    for row in range(len(inputs)):
        for column in range(len(gains)):
            z = inputs[row, column]
            segment = 0
            for knot in range(1, last_knot):  # a branch-free count of the interior knots up to z
                segment += knots[column, knot] <= z
            segment_start = knots[column, segment]
            segment_length = knots[column, segment + 1] - segment_start
            fraction = min(max((z - segment_start) / segment_length, 0.0), 1.0) if segment_length else 0.0
            start_level = levels[column, segment]
            interpolated = start_level + fraction * (levels[column, segment + 1] - start_level)
            soft_clipped = gains[column] * z / np.sqrt(1 + (z / CLIP_LIMIT) ** 2)
            warped[row, column] = soft_clipped + interpolated
    return warped
