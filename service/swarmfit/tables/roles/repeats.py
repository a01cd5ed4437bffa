"""Statistical tests of whether the rows that share a value are more alike than other rows."""

import math

import numpy as np

from swarmfit.tables.cells import Float64Array, IndexArray

MIN_SIMILAR_PAIRS = 10
MAX_SIMILAR_DISTANCE_RATIO = 0.6
"""Similar rows have at most this fraction of the mean squared distance between other rows."""
MAX_MISMATCH_RATIO = 0.35
"""Rows that share a label differ in it at most this often, relative to random pairs of rows."""


class Repeats:
    """The `rows` of a table, sorted into levels of equal `values`, which has one element for each of `rows`.

    Comparing equal values with adjacent ones, instead of random ones, cancels any smooth effect of a measurement.
    """

    def __init__(self, values: IndexArray | Float64Array, rows: IndexArray) -> None:
        order = values.argsort(kind="stable")
        self.rows = rows[order]
        is_level_start = np.diff(values[order] / 2, prepend=np.nan) != 0  # Halving prevents overflow.
        self.is_same_value = ~is_level_start[1:]
        self.level_starts = np.flatnonzero(is_level_start)
        self.level_sizes = np.diff(self.level_starts, append=len(rows))

    @property
    def level_count(self) -> int:
        return len(self.level_sizes)

    def has_consistent_labels(self, labels: IndexArray, significance: float) -> bool:
        """Return whether equal values mostly imply equal `labels`, at `significance` (Chernoff bound)."""
        labels = labels[self.rows]
        is_mismatch = (np.diff(labels) != 0)[self.is_same_value]
        if not len(is_mismatch):
            return False
        class_sizes = np.bincount(labels)
        same_label_rate = float(class_sizes @ (class_sizes - 1)) / (len(labels) * (len(labels) - 1))
        base_rate = min(1 - same_label_rate, 0.99)
        rate = is_mismatch.mean()
        if rate >= MAX_MISMATCH_RATIO * base_rate:
            return False
        kl_divergence = (1 - rate) * math.log((1 - rate) / (1 - base_rate))
        if rate:
            kl_divergence += rate * math.log(rate / base_rate)
        return bool(len(is_mismatch) * kl_divergence > -math.log(significance))

    def has_similar_rows(self, coordinates: Float64Array) -> bool:
        """Return whether equal values imply close `coordinates` (columns by rows), by 5 standard errors."""
        points = coordinates[:, self.rows]
        within = np.square(np.diff(points)).sum(axis=0)[self.is_same_value]
        # Each row is compared with the one at the same offset in the next level.
        partners = np.arange(len(self.rows)) + np.repeat(self.level_sizes, self.level_sizes)
        partners = partners[: self.level_starts[-1]].clip(max=len(self.rows) - 1)
        between = np.square(points[:, partners] - points[:, : len(partners)]).sum(axis=0)
        if min(len(within), len(between)) < MIN_SIMILAR_PAIRS:
            return False
        standard_error = math.sqrt(within.var() / len(within) + between.var() / len(between))
        threshold = min(MAX_SIMILAR_DISTANCE_RATIO * between.mean(), between.mean() - 5 * standard_error)
        return bool(within.mean() < threshold)

    def compute_roughness(self, coordinates: Float64Array | IndexArray) -> float:
        """Return von Neumann's ratio of each value's mean `coordinates` (columns by rows), in order of value.

        It is about 1 if the order is arbitrary, as that of codes is, and near 0 for a response to a measurement.
        """
        means = np.add.reduceat(coordinates[:, self.rows], self.level_starts, axis=1) / self.level_sizes
        variance = means.var(axis=1, ddof=1).sum()
        return float(np.square(np.diff(means)).mean(axis=1).sum() / (2 * variance)) if variance else 0
