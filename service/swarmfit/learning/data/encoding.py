"""Encoding of raw values as model inputs: one-hot encoding, imputation and scaling."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from swarmfit.compiled import BoolArray, Float64Array, IndexArray
from swarmfit.learning.data.samples import Feature, Samples
from swarmfit.learning.settings import Scaler
from swarmfit.schema import Schema

MAX_INPUT_MAGNITUDE = 1e12  # so that sums of weighted squares stay within float32


class Input(Schema):
    """One model input, whose value is `(x - center) / scale`. A missing x is replaced by `fill`."""

    column: str
    category: str | None
    """If set, x is 1 for this category and 0 for any other."""
    center: float
    scale: float
    fill: float


@dataclass(frozen=True, eq=False)
class Encoder:
    """A fitted encoding with one input per numeric feature and one per category. Each array has an entry per input."""

    features: tuple[Feature, ...]
    center: Float64Array
    scale: Float64Array
    fill_values: Float64Array

    @classmethod
    def fit(cls, samples: Samples, scaler: Scaler, skip_centering: bool = False) -> Encoder:
        """Fit the encoding to `samples`. Numeric features are imputed by median, and categories by their frequencies.

        With the scaler "none", numeric features are still centered unless `skip_centering` is set, since float32 would
        lose the low digits of large values such as timestamps.
        """
        input_counts = np.array([feature.input_count for feature in samples.features])
        statistics = _compute_column_statistics(samples.values, scaler, skip_centering)
        center, scale, fill_values = (statistic.repeat(input_counts) for statistic in statistics)
        for feature, end, codes in zip(samples.features, input_counts.cumsum(), samples.values.T, strict=True):
            if not feature.categories:
                continue
            inputs = slice(end - feature.input_count, end)
            counts = np.bincount(codes[codes >= 0].astype(np.intp), minlength=feature.input_count)
            frequencies = counts / max(int(counts.sum()), 1)
            fill_values[inputs] = frequencies
            if scaler == "minmax":
                center[inputs] = 0.5
                scale[inputs] = 0.5
            else:
                center[inputs] = frequencies if scaler == "standard" else 0
                scale[inputs] = 1
        return cls(samples.features, center, scale, fill_values)

    def __len__(self) -> int:
        return len(self.feature_indices)

    @cached_property
    def feature_indices(self) -> IndexArray:
        """Each input's index in `features`."""
        return np.arange(len(self.features)).repeat([feature.input_count for feature in self.features])

    @cached_property
    def category_indices(self) -> IndexArray:
        """Each input's index in its feature's categories; 0 for a numeric feature."""
        return np.arange(len(self)) - self.feature_indices.searchsorted(self.feature_indices)

    @cached_property
    def is_category(self) -> BoolArray:
        """Whether each input is a one-hot indicator."""
        is_categorical = np.array([bool(feature.categories) for feature in self.features])
        return np.asarray(is_categorical[self.feature_indices])

    @cached_property
    def numeric_indices(self) -> IndexArray:
        return np.flatnonzero(~self.is_category)

    @cached_property
    def _one_hot_indices(self) -> IndexArray:
        return np.flatnonzero(self.is_category)

    def encode(self, values: Float64Array) -> Float64Array:
        """Return the model inputs for `values`, which has a column for each of `features`."""
        inputs = values.take(self.feature_indices, axis=1)
        is_missing = np.isnan(inputs)
        one_hot_indices = self._one_hot_indices
        if len(one_hot_indices):
            inputs[:, one_hot_indices] = inputs[:, one_hot_indices] == self.category_indices[one_hot_indices]
        np.copyto(inputs, self.fill_values, where=is_missing)
        with np.errstate(over="ignore"):
            inputs -= self.center
            inputs /= self.scale
        return inputs.clip(-MAX_INPUT_MAGNITUDE, MAX_INPUT_MAGNITUDE, out=inputs)

    def select_features(self, feature_mask: BoolArray) -> Encoder:
        """Return this encoding restricted to the features where `feature_mask` is true."""
        input_mask = feature_mask[self.feature_indices]
        features = tuple(self.features[index] for index in np.flatnonzero(feature_mask))
        return Encoder(features, self.center[input_mask], self.scale[input_mask], self.fill_values[input_mask])

    def sum_per_feature(self, input_values: NDArray[np.floating]) -> Float64Array:
        """Return the sum of `input_values`, which has an entry per input, over each feature's inputs."""
        return np.bincount(self.feature_indices, input_values, len(self.features)).astype(np.float64)

    def describe(self) -> list[Input]:
        inputs = []
        for feature_index, category_index, center, scale, fill_value in zip(
            self.feature_indices, self.category_indices, self.center, self.scale, self.fill_values, strict=True
        ):
            feature = self.features[feature_index]
            category = feature.categories[category_index] if feature.categories else None
            inputs.append(Input(column=feature.name, category=category, center=center, scale=scale, fill=fill_value))
        return inputs


def compute_medians(values: Float64Array) -> Float64Array:
    """Return each column's median, ignoring NaN. A column of only NaN gets 0."""
    _, _, medians = _compute_column_statistics(values, "none", skip_centering=True)
    return medians


def _compute_column_statistics(
    values: Float64Array, scaler: Scaler, skip_centering: bool
) -> tuple[Float64Array, Float64Array, Float64Array]:
    """Return each column's center, scale and median. Sorting first makes them independent of the order of the rows."""
    columns = np.array(values.T, order="C")
    columns.sort(axis=1)  # NaN sorts last
    is_missing = np.isnan(columns)
    last_indices = np.maximum(len(values) - is_missing.sum(axis=1) - 1, 0)
    ranks = np.column_stack([np.zeros_like(last_indices), last_indices // 2, (last_indices + 1) // 2, last_indices])
    minimum, lower_median, upper_median, maximum = np.nan_to_num(np.take_along_axis(columns, ranks, axis=1)).T

    # Halving each term first avoids overflow.
    median = lower_median / 2 + upper_median / 2
    midrange = minimum / 2 + maximum / 2
    half_range = maximum / 2 - minimum / 2
    if scaler == "none":
        center = np.zeros_like(median) if skip_centering else median
        return center, np.ones_like(median), median
    half_range[half_range == 0] = 1
    if scaler == "minmax":
        return midrange, half_range, median

    np.copyto(columns, median[:, None], where=is_missing)
    columns -= midrange[:, None]
    columns /= half_range[:, None]  # within [-1, 1], squares neither overflow nor underflow
    scaled_mean = columns.mean(axis=1)
    columns -= scaled_mean[:, None]
    scaled_variance = np.einsum("ij,ij->i", columns, columns) / len(values)
    mean = midrange + half_range * scaled_mean
    deviation = half_range * np.sqrt(scaled_variance)
    return mean, np.where(deviation > 0, deviation, 1), median
