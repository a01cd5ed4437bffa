"""Per-feature range checks and mean-shift detection against a model's training rows."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import ndtri

from swarmfit.compiled import BoolArray, Float64Array, IndexArray
from swarmfit.learning.data.encoding import Encoder
from swarmfit.learning.data.samples import Samples
from swarmfit.learning.npz_format import require_shape

MIN_WARNING_MARGIN = 0.3
"""The minimum distance from the training range to a warning limit, in widths of that range."""
MIN_IMPLAUSIBLE_MARGIN = 8.0
"""The minimum distance from the training range to an implausibility limit, in widths of that range."""
MAX_EXCESS = 1e3
"""The cap on a subject's excess, which keeps the margins finite."""
MAX_MAGNITUDE = 1e300
MIN_STANDARDIZED_SHIFT = 0.5
"""The smallest mean shift that is reported, in training standard deviations, however significant a smaller one is."""
SHIFT_SIGNIFICANCE_LEVEL = 0.01
"""The two-sided significance level of the mean-shift test, which is Bonferroni-corrected over the features."""


@dataclass(frozen=True, eq=False)
class FeatureBounds:
    """Each feature's expected range and training moments. A categorical feature is unbounded, and has zero moments."""

    limits: Float64Array
    """A row per feature: the lower implausibility, lower warning, upper warning and upper implausibility limits."""
    moments: Float64Array
    """A row per feature: the mean, the standard deviation, and the number of subjects that they are estimated from."""

    @classmethod
    def fit(cls, samples: Samples) -> Self:
        """Fit limits that almost every training subject would satisfy if it were left out.

        The margins therefore grow with the number of columns, and with the heaviness of their tails.
        """
        is_numeric = np.array([not feature.categories for feature in samples.features])
        values = samples.values.clip(-MAX_MAGNITUDE, MAX_MAGNITUDE)
        subjects = samples.design.subjects
        minima = np.nan_to_num(np.fmin.reduce(values))
        maxima = np.nan_to_num(np.fmax.reduce(values))

        # A subject's excess is the furthest that it lies outside the other subjects' range, in widths of that range.
        subject_excesses = np.zeros(samples.design.subject_count)
        for extremum, extremes, opposite_extremes in (np.fmax, maxima, minima), (np.fmin, minima, maxima):
            extreme_subjects = subjects[(values == extremes).argmax(axis=0)]
            remaining_values = np.where(subjects[:, None] == extreme_subjects, np.nan, values)
            remaining_extremes = extremum.reduce(remaining_values)
            remaining_widths = _compute_range_widths(remaining_extremes, opposite_extremes)
            column_excesses = np.nan_to_num(np.abs(extremes - remaining_extremes) / remaining_widths)
            np.maximum.at(subject_excesses, extreme_subjects[is_numeric], column_excesses[is_numeric])
        subject_excesses = subject_excesses.clip(max=MAX_EXCESS)

        high_excess = np.quantile(subject_excesses, 0.99, method="higher")
        extreme_excess = np.quantile(subject_excesses, 0.999, method="higher")
        warning_margin = max(MIN_WARNING_MARGIN, 1.5 * high_excess)
        implausible_margin = max(MIN_IMPLAUSIBLE_MARGIN, 4 * warning_margin, 4 * extreme_excess)
        margins = [-implausible_margin, -warning_margin, warning_margin, implausible_margin]
        offsets = np.outer(_compute_range_widths(minima, maxima), margins)
        numeric_limits = np.column_stack([minima, minima, maxima, maxima]) + offsets
        categorical_limits = [-MAX_MAGNITUDE, -MAX_MAGNITUDE, MAX_MAGNITUDE, MAX_MAGNITUDE]
        limits = np.where(is_numeric[:, None], numeric_limits, categorical_limits)
        moments = np.where(is_numeric[:, None], _compute_moments(values, subjects), 0)
        return cls(limits, moments)

    def detect_mean_shift(self, values: Float64Array, subjects: IndexArray) -> BoolArray:
        """Return a mask of the features whose mean in `values` differs significantly and substantially from training.

        The test is a two-sample z-test on values that are clipped to the warning limits.
        """
        _, lower_limits, upper_limits, _ = self.limits.T
        means, deviations, counts = _compute_moments(values.clip(lower_limits, upper_limits), subjects).T
        training_means, training_deviations, training_counts = self.moments.T

        training_standard_errors = training_deviations / np.sqrt(training_counts.clip(min=1))
        new_standard_errors = np.maximum(deviations, training_deviations) / np.sqrt(counts.clip(min=1))
        standard_errors = np.hypot(training_standard_errors, new_standard_errors)
        critical_value = -ndtri(SHIFT_SIGNIFICANCE_LEVEL / 2 / len(means))
        min_shifts = np.maximum(MIN_STANDARDIZED_SHIFT * training_deviations, critical_value * standard_errors)
        is_testable = (counts > 0) & (training_deviations > 0)
        return is_testable & (np.abs(means - training_means) > min_shifts)

    def validate(self, encoder: Encoder) -> Self:
        """Check deserialized arrays against `encoder`, and return them in the layout that the kernels need."""
        feature_count = len(encoder.features)
        require_shape("bounds:limits", self.limits, (feature_count, 4))
        require_shape("bounds:moments", self.moments, (feature_count, 3))
        return type(self)(np.ascontiguousarray(self.limits, np.float64), self.moments.astype(np.float64))


def _compute_range_widths(starts: Float64Array, ends: Float64Array) -> Float64Array:
    """Return each range's width. A constant column's width is taken as its magnitude, and at least 1."""
    return np.where(starts != ends, np.abs(starts - ends), np.maximum(np.abs(starts), 1))


def _compute_moments(values: Float64Array, subjects: IndexArray) -> Float64Array:
    """Return each column's mean, standard deviation and subject count, which is prorated for missing values."""
    observed_counts = (~np.isnan(values)).sum(axis=0)
    with np.errstate(all="ignore"):
        means = np.nansum(values, axis=0) / observed_counts
        deviations = np.sqrt(np.nansum(np.square(values - means), axis=0) / observed_counts)
    subject_counts = observed_counts * len(np.unique(subjects)) / len(values)
    return np.nan_to_num(np.column_stack([means, deviations, subject_counts]), posinf=0, neginf=0)
