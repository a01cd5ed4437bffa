"""Detection of rows that an oversampler such as SMOTE has interpolated between two rows of their class."""

import math

import numpy as np

from swarmfit.tables.cells import BoolArray, Float64Array, IndexArray
from swarmfit.tables.roles.duplicates import FeatureColumns, sample_columns

MAX_CLASS_COUNT = 20
MIN_CLASS_ROWS = 12
MIN_COLUMN_COUNT = 3
"""In fewer continuous columns, many real rows are collinear by chance."""
MAX_COLUMN_COUNT = 24
QUERY_COUNT = 60
"""The number of rows of each class that are tested."""
POOL_SIZE = 400
"""The number of rows, around the center of a class, among which neighbours are searched."""
NEIGHBOUR_COUNT = 24
MAX_COSINE = -math.cos(0.02)
"""A row may be between two others if the directions to them are opposite within 0.02 radians."""
MAX_ROUNDING_STEPS = 2
"""The distance from the segment that rounding explains, in units of a column's last digit."""
MAX_DECIMALS = 8
MAX_SIGNIFICANT_DIGITS = 5
MIN_INTERPOLATED_FRACTION = 0.2
MIN_CLASS_CONTRAST = 10
"""The factor by which collinear rows must be rarer in some other class. An oversampler leaves the largest class as it
is, whereas a smooth trajectory or a dilution series makes the rows of every class collinear."""


def find_interpolated_rows(columns: FeatureColumns, classes: IndexArray) -> IndexArray:
    """Return some of the interpolated rows of the class that has the most, or no rows if no class was oversampled."""
    no_rows = np.zeros(0, np.intp)
    class_sizes = np.bincount(classes)
    if not columns or len(class_sizes) > MAX_CLASS_COUNT:
        return no_rows
    columns = sample_columns(columns, MAX_COLUMN_COUNT)
    fractions = []
    examples = []
    # Oversampling makes classes similar in size. Chance collinearity depends on the size, so others are not comparable.
    for class_index in np.flatnonzero(class_sizes >= max(MIN_CLASS_ROWS, 0.4 * class_sizes.max())):
        rows, points, resolutions = _sample_points(columns, np.flatnonzero(classes == class_index))
        if points.shape[1] >= MIN_COLUMN_COUNT:
            is_between = _find_collinear_points(points, resolutions)
            fractions.append(is_between.mean())
            examples.append(rows[np.flatnonzero(is_between)])
    if not fractions or max(fractions) < max(MIN_INTERPOLATED_FRACTION, MIN_CLASS_CONTRAST * min(fractions)):
        return no_rows
    return np.sort(examples[np.argmax(fractions)])


def _sample_points(columns: FeatureColumns, rows: IndexArray) -> tuple[IndexArray, Float64Array, Float64Array]:
    """Return the `POOL_SIZE` most central of `rows`, in that order, with their standardized continuous values.

    The third array has the unit of each column's last digit, on the same scale.
    """
    probes = np.array([column[rows[:: len(rows) // QUERY_COUNT + 1]] for column in columns])
    continuous = [index for index, probe in enumerate(probes) if _is_continuous(probe)]
    with np.errstate(all="ignore"):
        means = np.nanmean(probes[continuous], axis=1)
        scales = np.nanstd(probes[continuous], axis=1)
        squared_distances = np.zeros(len(rows))
        for index, mean, scale in zip(continuous, means, scales, strict=True):
            squared_distances += np.square((columns[index][rows] - mean) / scale)
        pool = squared_distances.argpartition(min(POOL_SIZE, len(rows)) - 1)[:POOL_SIZE]
        rows = rows[pool[squared_distances[pool].argsort()]]
        values = np.array([column[rows] for column in columns])[continuous]
        points = np.nan_to_num((values.T - means) / scales, posinf=0, neginf=0)
        return rows, points, _find_resolutions(np.nan_to_num(probes[continuous])) / scales


def _is_continuous(values: Float64Array) -> bool:
    """Return whether most `values` are distinct and none is frequent. Rows at a limit, such as 0, form exact lines."""
    _, counts = np.unique(values, return_counts=True)
    return bool(2 * len(counts) > len(values) and counts.max() <= 1 + len(values) / 8)


def _find_resolutions(columns: Float64Array) -> Float64Array:
    """Return the unit of the last digit in each of `columns`, or of the last of `MAX_SIGNIFICANT_DIGITS`."""
    resolutions: Float64Array = np.abs(columns).max(axis=1, initial=0) * 10.0**-MAX_SIGNIFICANT_DIGITS
    for decimals in range(MAX_DECIMALS + 1):
        is_rounded = (columns.round(decimals) == columns).all(axis=1)
        resolutions = np.maximum(resolutions, np.where(is_rounded, 10.0**-decimals, 0))
    return resolutions


def _find_collinear_points(points: Float64Array, resolutions: Float64Array) -> BoolArray:
    """Return whether each of the first `QUERY_COUNT` points is on the segment between two of its neighbours."""
    queries = points[:QUERY_COUNT]
    with np.errstate(all="ignore"):
        # The query's own squared norm does not affect the order of its neighbours.
        neighbours = (np.square(points).sum(axis=1) - 2 * queries @ points.T).argsort(axis=1)[:, : NEIGHBOUR_COUNT + 1]
        offsets = points[neighbours] - queries[:, None]
        directions = offsets / np.linalg.norm(offsets, axis=2, keepdims=True)  # NaN for the query and its copies
        cosines = directions @ directions.transpose(0, 2, 1)
    query_indices, first, second = np.nonzero(cosines < MAX_COSINE)

    # Smooth real data can be nearly collinear too, but only an interpolated row is so to the last digit.
    starts = offsets[query_indices, first]
    segments = offsets[query_indices, second] - starts
    positions = -(starts * segments).sum(axis=1, keepdims=True) / np.square(segments).sum(axis=1, keepdims=True)
    is_exact = (np.abs(starts + positions * segments) <= MAX_ROUNDING_STEPS * resolutions).all(axis=1)
    return np.isin(np.arange(len(queries)), query_indices[is_exact])
