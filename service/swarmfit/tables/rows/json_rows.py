"""Parsing of rows from JSON values or NumPy arrays. Every /predict call runs it, so numbers have a fast path."""

import math
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from itertools import chain
from operator import itemgetter
from typing import Any

import numpy as np
from numpy.typing import NDArray

from swarmfit.errors import InvalidInput, quote_names
from swarmfit.tables.cell_parsing import (
    ZERO_PADDED_PATTERN,
    MissingValueMarkers,
    clean_text,
    format_number,
    parse_detection_limit,
    parse_number,
)
from swarmfit.tables.cells import Float64Array
from swarmfit.tables.durations import parse_duration
from swarmfit.tables.roles.categories import CategoryMatcher
from swarmfit.tables.roles.column_types import replace_missing_with_nan
from swarmfit.tables.rows.column_matching import ColumnMatcher

NUMERIC_TYPES = frozenset([float, int, type(None)])
SCALAR_TYPES = NUMERIC_TYPES | {str, bool}
MAX_QUOTED_CHARACTERS = 100
"""The maximum length of a cell's text in an error message."""

CellGetter = Callable[[Any], Sequence[Any]]
"""A function that returns the cells of one row that the model needs, in feature order."""


class JsonRowReader:
    """A converter from in-memory rows to a matrix of shape (rows, features).

    `category_matchers` is keyed by index into `feature_names`; all other features are numeric.
    """

    def __init__(
        self,
        column_matcher: ColumnMatcher,
        feature_names: list[str],
        category_matchers: Mapping[int, CategoryMatcher],
        missing_markers: MissingValueMarkers,
    ) -> None:
        self.column_matcher = column_matcher
        self.schema = column_matcher.schema
        self.feature_names = feature_names
        self.category_matchers = category_matchers
        self.missing_markers = missing_markers
        self._default_column_indices = self._locate_features(self.schema.features)
        self._object_getter = _make_cell_getter(feature_names)
        self._default_array_getter = _make_cell_getter(self._default_column_indices)
        self._numeric_indices = [index for index in range(len(feature_names)) if index not in category_matchers]

    def read(self, rows: Sequence[Any] | NDArray[Any], columns: Sequence[str] | None) -> Float64Array:
        """Return the feature matrix of `rows`. An array is either 2-D or structured, with one field per column."""
        if isinstance(rows, np.ndarray):
            return self._convert_array(rows, columns)
        values = self._convert_cells(self._gather_cells(rows, columns))
        if self.missing_markers.numbers:
            numeric_values = values[:, self._numeric_indices]
            values[:, self._numeric_indices] = replace_missing_with_nan(numeric_values, self.missing_markers)
        return values

    def _convert_array(self, rows: NDArray[Any], columns: Sequence[str] | None) -> Float64Array:
        column_indices = self._locate_features(columns)
        field_names = rows.dtype.names
        if not field_names and not self.category_matchers:
            feature_values = rows.take(column_indices, axis=1)
            if _is_numeric_without_infinity(feature_values):
                return self._replace_markers_with_nan(feature_values)
        values = np.empty((len(rows), len(column_indices)))
        for feature_index, column_index in enumerate(column_indices):
            column = rows[field_names[column_index]] if field_names else rows[:, column_index]
            values[:, feature_index] = self._convert_column(column, feature_index)
        return values

    def _convert_column(self, column: NDArray[Any], feature_index: int) -> Float64Array | list[float]:
        matcher = self.category_matchers.get(feature_index)
        if matcher is None:
            if column.dtype.kind == "m":
                column = column / np.timedelta64(1, "s")
            if not _is_numeric_without_infinity(column):
                cells = column.tolist()
                self._check_scalars(cells, feature_index)
                column = np.array([self._parse_number(cell, row, feature_index) for row, cell in enumerate(cells)])
            return self._replace_markers_with_nan(column)

        if column.dtype == object:
            cells = column.tolist()
            self._check_scalars(cells, feature_index)
            return self._encode_categories(cells, matcher)
        distinct_values, indices = np.unique(column, return_inverse=True)
        if column.dtype.kind == "f":
            # Converting through text makes the float32 0.1 match the category 0.1.
            distinct_values = distinct_values.astype(str).astype(float)
        return np.array(self._encode_categories(distinct_values.tolist(), matcher))[indices]

    def _replace_markers_with_nan(self, numbers: NDArray[Any]) -> Float64Array:
        """Return `numbers` as float64, with NaN for numeric missing-value markers."""
        values = numbers.astype(np.float64, copy=False)
        if not self.missing_markers.numbers:
            return values
        # Markers are compared at the input's precision, because -99.9 differs between float32 and float64.
        marker_dtype = numbers.dtype if numbers.dtype.kind == "f" else np.float64
        with np.errstate(over="ignore"):
            markers = np.array(self.missing_markers.numbers, marker_dtype)
        return np.where(np.isin(numbers, markers), np.nan, values)

    def _check_scalars(self, cells: list[Any], feature_index: int) -> None:
        """Raise `InvalidInput` if one feature's `cells` include a value that is not a JSON scalar."""
        if not SCALAR_TYPES.issuperset(map(type, cells)):
            row = next(row for row, cell in enumerate(cells) if type(cell) not in SCALAR_TYPES)
            raise InvalidInput(
                f"The column {self.feature_names[feature_index]!r} at row {row + 1} must be a number, text or null."
            )

    def _convert_cells(self, cells: list[Any]) -> Float64Array:
        """Convert a row-major list of `cells` to a feature matrix. Categories are encoded in place."""
        feature_count = len(self.feature_names)
        cell_types = set(map(type, cells))
        if not cell_types <= SCALAR_TYPES:
            for feature_index in range(feature_count):
                self._check_scalars(cells[feature_index::feature_count], feature_index)
        for feature_index, matcher in self.category_matchers.items():
            column = slice(feature_index, None, feature_count)
            cells[column] = self._encode_categories(cells[column], matcher)

        # The second test covers input whose only strings were categories, which are numbers at this point.
        if cell_types <= NUMERIC_TYPES or NUMERIC_TYPES.issuperset(map(type, cells)):
            try:
                values = np.array(cells, np.float64)
            except OverflowError:  # an integer beyond the float64 range, which `_parse_number` reports below
                pass
            else:
                if not np.count_nonzero(np.isinf(values)):
                    return values.reshape(-1, feature_count)
        numbers = [self._parse_number(cell, *divmod(index, feature_count)) for index, cell in enumerate(cells)]
        return np.array(numbers).reshape(-1, feature_count)

    def _locate_features(self, columns: Sequence[str] | None) -> list[int]:
        """Return each feature's index in `columns`, which defaults to all the schema's features."""
        if columns is None:
            return self._default_column_indices
        index_by_name = {name: index for index, name in enumerate(columns)}
        if len(index_by_name) == len(columns):
            with suppress(KeyError):  # the fast path: unique names that match exactly
                return [index_by_name[name] for name in self.feature_names]
        index_by_name = self.column_matcher.match_raw_header(self.feature_names, columns)
        if absent_names := [name for name in self.feature_names if name not in index_by_name]:
            raise InvalidInput(f"`columns` lacks {quote_names(absent_names)}, which the model needs.")
        return [index_by_name[name] for name in self.feature_names]

    def _gather_cells(self, rows: Sequence[Any], columns: Sequence[str] | None) -> list[Any]:
        """Return the feature cells of `rows` as one row-major list.

        There are fast paths for objects with exactly matching keys, and for arrays of the expected length.
        """
        row_types = set(map(type, rows))
        if row_types == {dict}:
            with suppress(KeyError):
                return list(chain.from_iterable(map(self._object_getter, rows)))
        if columns is None:
            columns = self.schema.features
            array_getter = self._default_array_getter
        else:
            array_getter = _make_cell_getter(self._locate_features(columns))
        if row_types in ({list}, {tuple}) and set(map(len, rows)) == {len(columns)}:
            return list(chain.from_iterable(map(array_getter, rows)))

        cells: list[Any] = []
        getters_by_keys: dict[tuple[str, ...], CellGetter] = {}
        for row_number, row in enumerate(rows, 1):
            if isinstance(row, dict):
                keys = tuple(row)
                if keys not in getters_by_keys:
                    getters_by_keys[keys] = self._make_object_getter(keys, row_number)
                cells += getters_by_keys[keys](row)
            elif isinstance(row, list | tuple) and len(row) == len(columns):
                cells += array_getter(row)
            else:
                raise InvalidInput(
                    f"Row {row_number} must be an object keyed by column name, or an array of {len(columns)} values: "
                    f"{quote_names(columns)}."
                )
        return cells

    def _make_object_getter(self, keys: Sequence[str], row_number: int) -> CellGetter:
        """Return a getter for objects with these `keys`, which need not match the feature names exactly."""
        index_by_name = self.column_matcher.match_raw_header(self.feature_names, keys)
        if absent_names := [name for name in self.feature_names if name not in index_by_name]:
            raise InvalidInput(f"Row {row_number} lacks {quote_names(absent_names)}. Send null for a missing value.")
        return _make_cell_getter([keys[index_by_name[name]] for name in self.feature_names])

    def _encode_categories(self, values: list[Any], matcher: CategoryMatcher) -> list[float]:
        if bool in set(map(type, values)):  # True and 1 would be the same dict key
            values = [str(value) if isinstance(value, bool) else value for value in values]
        code_by_value = {value: matcher(self._format_category(value, matcher.column_name)) for value in set(values)}
        return list(map(code_by_value.__getitem__, values))

    def _format_category(self, value: Any, column_name: str) -> str:
        """Return the category text that `value` would have as a cell of a file."""
        if value is None:
            return ""
        if isinstance(value, float) and math.isinf(value):
            raise InvalidInput(f"The column {column_name!r} holds an infinity, which is not a category.")
        text = clean_text(str(value))
        decimal = self.schema.reading.decimal if isinstance(value, str) else None
        number = parse_number(text, decimal)
        if math.isnan(number) or ZERO_PADDED_PATTERN.search(text):
            return text
        return format_number(number)

    def _parse_number(self, value: Any, row: int, feature_index: int) -> float:
        """Return `value` as a float, or NaN if it is missing. `row` and `feature_index` locate it in an error."""
        if value is None:
            return math.nan
        if type(value) is float and not math.isinf(value):
            return value
        text = clean_text(str(value))
        number = parse_number(text)
        if math.isnan(number) and self.schema.reading.decimal == ",":
            number = parse_number(text, ",")
        if math.isnan(number):
            number = parse_duration(text)
        if math.isnan(number) and self.schema.limits_as_numbers:
            number = parse_detection_limit(text)
        if math.isnan(number) and not self.missing_markers.is_missing_number(text):
            raise InvalidInput(
                f"The column {self.feature_names[feature_index]!r} at row {row + 1} holds "
                f"{text[:MAX_QUOTED_CHARACTERS]!r}, which is not a finite number. "
                "Send a number, or null for a missing value."
            )
        return number


def _is_numeric_without_infinity(array: NDArray[Any]) -> bool:
    return array.dtype.kind in "iuf" and not np.isinf(array).any()


def _make_cell_getter(keys: Sequence[str] | Sequence[int]) -> CellGetter:
    if len(keys) > 1:
        return itemgetter(*keys)
    return lambda row: [row[key] for key in keys]  # with a single key, `itemgetter` would return a scalar
