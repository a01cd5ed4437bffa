"""The samples of one fit, prepared for least squares."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from swarmfit.compiled import BoolArray, Float32Array, Float64Array, IndexArray
from swarmfit.learning.data.encoding import Encoder
from swarmfit.learning.data.samples import DatasetMetadata, Samples
from swarmfit.learning.data.study_design import Split, StudyDesign
from swarmfit.learning.families.base import LeaveOneOutOutputs
from swarmfit.learning.families.least_squares.input_warping import InputWarp, InputWarpName
from swarmfit.learning.families.least_squares.link import SoftmaxLink
from swarmfit.learning.fit_context import FitContext

MAX_EXACT_ROWS = 4500
"""The largest row count that is solved exactly, which for a kernel takes cubic time and quadratic memory.

Up to this count, every row has a dual coefficient and validation is by leave-one-group-out. Beyond it, validation is on
a holdout set.
"""
MAX_LEAVE_ONE_OUT_ROWS = 1000
"""The approximate maximum number of rows that are validated by leave-one-group-out."""
MAX_HOLDOUT_ROWS = 4000
MAX_HOLDOUT_FRACTION = 0.2


@dataclass(frozen=True, eq=False)
class LeastSquaresProblem:
    """Standardized inputs and centered targets, with the rows on which every solution is validated."""

    samples: Samples
    encoder: Encoder
    inputs: Float64Array
    holdout_split: Split | None
    """The training and holdout rows, or None if there are at most MAX_EXACT_ROWS rows."""
    validation_indices: IndexArray
    """The rows for which a solver returns out-of-sample residuals."""
    context: FitContext

    @classmethod
    def from_samples(cls, samples: Samples, rng: np.random.Generator, context: FitContext) -> LeastSquaresProblem:
        encoder = Encoder.fit(samples, "standard")
        row_count = len(samples)
        holdout_split = None
        if row_count > MAX_EXACT_ROWS:
            holdout_fraction = min(MAX_HOLDOUT_FRACTION, MAX_HOLDOUT_ROWS / row_count)
            holdout_split = samples.design.split_holdout(holdout_fraction, rng)
            _, holdout_rows = holdout_split
            validation_indices = samples.design.subsample(MAX_HOLDOUT_ROWS, rng, holdout_rows)
        elif row_count > MAX_LEAVE_ONE_OUT_ROWS:
            validation_indices = _select_leave_one_out_rows(samples.design, rng)
        else:
            validation_indices = np.arange(row_count)
        return cls(samples, encoder, encoder.encode(samples.values), holdout_split, validation_indices, context)

    def select_features(self, feature_mask: BoolArray) -> LeastSquaresProblem:
        """Return the problem restricted to the features in `feature_mask`, with the same validation rows."""
        if feature_mask.all():
            return self
        input_mask = feature_mask[self.encoder.feature_indices]
        return LeastSquaresProblem(
            self.samples.select_columns(np.flatnonzero(feature_mask)),
            self.encoder.select_features(feature_mask),
            self.inputs[:, input_mask],
            self.holdout_split,
            self.validation_indices,
            self.context,
        )

    @cached_property
    def target_mean(self) -> Float64Array:
        return np.asarray(self.samples.encoded_targets.mean(axis=0))

    @cached_property
    def centered_targets(self) -> Float64Array:
        return self.samples.encoded_targets - self.target_mean

    @property
    def validation_targets(self) -> Float64Array:
        """The encoded targets of the validation rows, not centered."""
        return self.samples.encoded_targets[self.validation_indices]

    def get_warped_inputs(self, name: InputWarpName) -> tuple[InputWarp, Float32Array]:
        """Return the warp called `name` and the inputs transformed by it. Both are computed once."""
        if name not in self._warp_cache:
            warp = InputWarp.fit(name, self.inputs, self.encoder.is_category)
            self._warp_cache[name] = warp, warp(self.inputs)
        return self._warp_cache[name]

    @cached_property
    def _warp_cache(self) -> dict[InputWarpName, tuple[InputWarp, Float32Array]]:
        return {}

    def fit_link(self, residuals: Float64Array) -> tuple[SoftmaxLink | None, LeaveOneOutOutputs]:
        """Return the link calibrated on a solution's validation `residuals`, and the validation rows' outputs.

        The link is None in regression.
        """
        targets = self.validation_targets
        scores = targets - residuals
        if not self.samples.target.outputs_are_probabilities:
            return None, (self.validation_indices, scores)
        link = SoftmaxLink.fit(scores, targets)
        return link, (self.validation_indices, link(scores))


def _select_leave_one_out_rows(design: StudyDesign, rng: np.random.Generator) -> IndexArray:
    """Return about MAX_LEAVE_ONE_OUT_ROWS rows, in whole exclusion groups.

    A group with most of the rows is omitted: leaving it out of a kernel fit costs several times as much as the fit.
    """
    group_sizes = np.bincount(design.exclusion_groups)[design.exclusion_groups]
    rows = np.flatnonzero(group_sizes <= max(len(design) / 2, MAX_LEAVE_ONE_OUT_ROWS, int(group_sizes.min())))
    if len(rows) <= MAX_LEAVE_ONE_OUT_ROWS:
        return rows
    _, selected = design.select_rows(rows).split_holdout(MAX_LEAVE_ONE_OUT_ROWS / len(rows), rng)
    return rows[selected]


def estimate_solver_bytes(metadata: DatasetMetadata) -> int:
    """Return an upper estimate of the memory that any one least-squares solver needs."""
    exact_row_count = min(metadata.row_count, MAX_EXACT_ROWS)
    kernel_matrix_bytes = 24 * exact_row_count**2
    gram_matrix_bytes = 40 * min(exact_row_count, metadata.input_count) ** 2
    row_bytes = metadata.row_count * (32 * metadata.input_count + 96 * metadata.output_count)
    input_bytes = 2000 * metadata.input_count
    overhead_bytes = 2**22
    return kernel_matrix_bytes + gram_matrix_bytes + row_bytes + input_bytes + overhead_bytes
