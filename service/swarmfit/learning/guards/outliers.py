"""Detection of multivariate outliers: rows whose values are each in range, but unusual in combination."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.linalg import solve_triangular

from swarmfit.compiled import Float64Array, IndexArray
from swarmfit.learning.data.encoding import Encoder
from swarmfit.learning.data.samples import Samples
from swarmfit.learning.data.splits import create_rng
from swarmfit.learning.npz_format import require_shape, require_valid

MAX_COLUMNS = 48
MAX_ROWS = 5000
MIN_SUBJECTS = 20
MAX_MISSING_FRACTION = 0.2
"""A column is used only if a smaller fraction of its values is missing."""
MAX_Z_SCORE = 5.0
"""Standardized values are clipped to this magnitude, so that a heavy tail does not inflate the covariance."""
CALIBRATION_FOLD_COUNT = 5
CALIBRATION_QUANTILE = 0.995
"""The quantile of the out-of-fold squared distances that sets the threshold, before a safety margin is added."""


@dataclass(frozen=True, eq=False)
class MahalanobisDetector:
    """An outlier detector that thresholds the Mahalanobis distance from the mean of the training rows."""

    columns: IndexArray
    """The indices of the features that it reads."""
    scaling: Float64Array
    """Two rows: each column's center and scale."""
    whitening: Float64Array
    """The whitening matrix divided by the distance threshold, so that an outlier's whitened norm exceeds 1."""

    @classmethod
    def fit(cls, samples: Samples, feature_weights: Float64Array) -> Self | None:
        """Fit a detector to the numeric features with the largest `feature_weights` and few missing values.

        The threshold comes from out-of-fold distances. Return None if there are too few such features or subjects.
        """
        rng = create_rng(0)
        samples = samples.subsample(MAX_ROWS, rng)
        encoder = Encoder.fit(samples, "standard")
        is_usable = np.isnan(samples.values).mean(axis=0) < MAX_MISSING_FRACTION
        is_usable[encoder.feature_indices[encoder.is_category]] = False
        weight_order = (-feature_weights[is_usable]).argsort(kind="stable")
        columns = np.sort(np.flatnonzero(is_usable)[weight_order[:MAX_COLUMNS]])

        is_complete = ~np.isnan(samples.values[:, columns]).any(axis=1)
        samples = samples.select_rows(np.flatnonzero(is_complete))
        if len(columns) < 2 or samples.design.subject_count < MIN_SUBJECTS:
            return None
        input_indices = encoder.feature_indices.searchsorted(columns)
        z_scores = encoder.encode(samples.values)[:, input_indices].clip(-MAX_Z_SCORE, MAX_Z_SCORE)

        squared_distances = []
        for train_rows, test_rows in samples.design.split(CALIBRATION_FOLD_COUNT, rng):
            whitened = z_scores[test_rows] @ _compute_whitening_matrix(z_scores[train_rows])
            squared_distances.append(np.square(whitened).sum(axis=1))
        quantile = np.quantile(np.concatenate(squared_distances), CALIBRATION_QUANTILE, method="higher")
        threshold = (1.5 * quantile + 1) ** 0.5

        scaling = np.array([encoder.center[input_indices], encoder.scale[input_indices]])
        return cls(columns, scaling, _compute_whitening_matrix(z_scores) / threshold)

    def validate(self, encoder: Encoder) -> Self:
        """Check deserialized arrays against `encoder`, and return them in the layout that the kernels need."""
        columns = self.columns.astype(np.intp)
        column_count = len(columns)
        require_valid(columns.ndim == 1, "`cloud:columns` is not one-dimensional")
        is_in_range = 0 <= columns.min() <= columns.max() < len(encoder.features)
        require_valid(is_in_range, "an index in `cloud:columns` is out of range")
        require_shape("cloud:scaling", self.scaling, (2, column_count))
        require_valid((self.scaling[1] > 0).all(), "a scale in `cloud:scaling` is not positive")
        require_shape("cloud:whitening", self.whitening, (column_count, column_count))
        scaling = np.ascontiguousarray(self.scaling, np.float64)
        whitening = np.ascontiguousarray(self.whitening, np.float64)
        return type(self)(columns, scaling, whitening)


def _compute_whitening_matrix(z_scores: Float64Array) -> Float64Array:
    """Return the transposed inverse Cholesky factor of the ridge-regularized covariance of `z_scores`."""
    row_count, column_count = z_scores.shape
    identity = np.eye(column_count)
    ridge = column_count / row_count / 2 + 1e-4
    covariance = z_scores.T @ z_scores / row_count + ridge * identity
    inverse_factor = solve_triangular(np.linalg.cholesky(covariance), identity, lower=True)
    return np.ascontiguousarray(inverse_factor.T)
