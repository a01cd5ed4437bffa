"""Prediction intervals for regression, by normalized conformal prediction (Papadopoulos and others, 2008)."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from swarmfit.compiled import Float64Array, IndexArray
from swarmfit.learning.data.encoding import Encoder
from swarmfit.learning.npz_format import require_shape, require_valid

MAX_CONFORMAL_Z_SCORE = 4.0
"""Standardized covariates are clipped to this magnitude, which limits the extrapolation of the error scale."""
MIN_ERROR_SCALE = 0.25
"""The lower bound on a row's error scale, which keeps every interval's width positive."""


@dataclass(frozen=True, eq=False)
class ConformalCalibrator:
    """A linear model of each row's error scale, and the nonconformity scores that calibrate it.

    The error scale is a row's expected absolute error, as a multiple of the mean absolute error. Its covariates are
    some of the model's inputs, followed by the prediction.
    """

    inputs: IndexArray
    """The indices of the model inputs that are covariates."""
    scaling: Float64Array
    """Two rows: each covariate's center and scale."""
    slopes: Float64Array
    """The coefficient of each standardized covariate."""
    errors: Float64Array
    """The nonconformity scores in ascending order: out-of-fold absolute errors, each divided by its error scale."""

    def build_design_matrix(self, inputs: Float64Array, predicted: Float64Array) -> Float64Array:
        """Return the standardized, clipped covariates of the rows with these model `inputs` and predictions."""
        covariates = np.column_stack([inputs[:, self.inputs], predicted])
        centers, scales = self.scaling
        return ((covariates - centers) / scales).clip(-MAX_CONFORMAL_Z_SCORE, MAX_CONFORMAL_Z_SCORE)

    def compute_half_widths(self, inputs: Float64Array, predicted: Float64Array, coverage: float) -> Float64Array:
        """Return the half-width of each row's prediction interval, for the coverage probability `coverage`."""
        score_count = len(self.errors)
        rank = min(int(np.ceil(coverage * (score_count + 1))), score_count)
        error_scales = 1 + self.build_design_matrix(inputs, predicted) @ self.slopes
        return self.errors[rank - 1] * np.maximum(error_scales, MIN_ERROR_SCALE)

    def validate(self, encoder: Encoder) -> Self:
        """Check deserialized arrays against `encoder`, and return them with the expected dtypes."""
        inputs = self.inputs.astype(np.intp)
        covariate_count = len(inputs) + 1
        require_valid(inputs.ndim == 1, "`spread:inputs` is not one-dimensional")
        require_valid(0 <= inputs.min() <= inputs.max() < len(encoder), "an index in `spread:inputs` is out of range")
        require_shape("spread:scaling", self.scaling, (2, covariate_count))
        require_valid(self.scaling[1].min() > 0, "a scale in `spread:scaling` is not positive")
        require_shape("spread:slopes", self.slopes, (covariate_count,))
        require_valid(self.errors.ndim == 1, "`spread:errors` is not one-dimensional")
        return type(self)(inputs, *(array.astype(np.float64) for array in (self.scaling, self.slopes, self.errors)))
