"""The statistics from which the column rules infer a role."""

from functools import cached_property

import numpy as np

from swarmfit.tables.cell_parsing import MissingValueMarkers
from swarmfit.tables.cells import Cells, Float64Array
from swarmfit.tables.column_names import (
    ID_NAME_PATTERN,
    SUBJECT_NAME_PATTERN,
    make_placeholder_name,
    to_lowercase_words,
)
from swarmfit.tables.roles.categories import FactorizedColumn
from swarmfit.tables.roles.column_types import (
    find_text_columns,
    has_fractions,
    is_malformed_numeric,
    replace_missing_with_nan,
)

LARGE_NUMBER_THRESHOLD = 10_000
"""Numbers above this have the magnitude of a serial date."""


class TableStatistics:
    """Statistics of the labelled rows, vectorized over all columns.

    A table can have 100,000 numeric columns, so a rule tests these or the column's name before it scans the values.
    They are lists because Python scalars are faster to index and compare than NumPy's.
    """

    def __init__(self, cells: Cells, missing_markers: MissingValueMarkers, target_column: int) -> None:
        self.cells = cells
        self.missing_markers = missing_markers
        self.declared_categorical = frozenset(cells.metadata.declared_categorical)
        self.declared_notes = frozenset(cells.metadata.declared_notes)
        self.has_text: list[bool] = find_text_columns(cells, missing_markers).tolist()
        self.first_row_numbers: list[float] = cells.numbers[:, 0].tolist()
        self.feature_numbers = replace_missing_with_nan(cells.numbers, missing_markers)
        """`cells.numbers`, with NaN for the user's `missing_values`."""
        self.number_counts, self.means = _compute_counts_and_means(self.feature_numbers)

        self.first_column = next(column for column in range(len(cells.numbers)) if not cells.is_blank(column))
        self.sample_name_column: int | None = None
        """The column that was the header row of a transposed file."""
        if cells.metadata.reading.transpose:
            is_target_first = self.first_column == target_column
            self.sample_name_column = self.first_column + 1 if is_target_first else self.first_column

    @cached_property
    def large_number_column_count(self) -> int:
        """The number of columns with a number above `LARGE_NUMBER_THRESHOLD` in their first rows."""
        return int((self.cells.numbers[:, :20] > LARGE_NUMBER_THRESHOLD).any(axis=1).sum())


def _compute_counts_and_means(numbers: Float64Array) -> tuple[list[int], list[float]]:
    """Return the count and the mean of each column's non-missing numbers."""
    counts = np.full(len(numbers), numbers.shape[1])
    with np.errstate(over="ignore", invalid="ignore"):
        means = numbers.mean(axis=1)
    for column in np.flatnonzero(~np.isfinite(means)):
        non_missing = numbers[column][~np.isnan(numbers[column])]
        counts[column] = len(non_missing)
        means[column] = (non_missing / max(len(non_missing), 1)).sum()  # Dividing first prevents overflow.
    return counts.tolist(), means.tolist()


class ColumnEvidence:
    """The name and values of one column. Statistics that scan the values are computed on first use."""

    def __init__(self, table: TableStatistics, index: int) -> None:
        self.table = table
        self.index = index
        self.metadata = table.cells.metadata
        self.name = self.metadata.names[index]
        self.normalized_name = to_lowercase_words(self.name)
        self.is_unnamed = self.name == make_placeholder_name(index)
        self.has_id_name = ID_NAME_PATTERN.fullmatch(self.normalized_name) is not None
        self.has_text = table.has_text[index]

    @property
    def numbers(self) -> Float64Array:
        return self.table.cells.numbers[self.index]

    @property
    def has_subject_name(self) -> bool:
        return SUBJECT_NAME_PATTERN.fullmatch(self.normalized_name) is not None

    @cached_property
    def is_numeric(self) -> bool:
        """Whether the column holds numbers, possibly with malformed cells among them."""
        if self.name in self.table.declared_categorical:
            return False
        if not self.has_text:
            return self.table.number_counts[self.index] > 0
        return not self.has_id_name and is_malformed_numeric(self.table.cells, self.index, self.table.missing_markers)

    @cached_property
    def may_hold_codes(self) -> bool:
        """Whether the values can be codes or text rather than measurements.

        Numbers need an id name. Fractions need an unambiguous one: `ID` alone also abbreviates inner diameter.
        """
        if not self.is_numeric:
            return True
        if not self.has_id_name:
            return False
        return not has_fractions(self.numbers) or (" " in self.normalized_name and self.has_subject_name)

    @cached_property
    def factorized(self) -> FactorizedColumn:
        """The distinct non-missing values, spelled as in the file."""
        is_missing = self.table.missing_markers.is_missing_category
        return FactorizedColumn.from_cells(self.table.cells, self.index, is_missing, verbatim=True)

    def encode_values(self) -> Float64Array:
        """Return the column's numbers or, if it has text, the index of each value. A missing value is NaN."""
        if not self.has_text:
            return self.table.feature_numbers[self.index]
        return np.where(self.factorized.codes < 0, np.nan, self.factorized.codes)

    @property
    def is_mostly_distinct(self) -> bool:
        return 2 * len(self.factorized.values) > self.factorized.non_missing_count

    @property
    def is_identifier_like(self) -> bool:
        """Whether the column has an id name, or mostly distinct values without fractions.

        This weak test is sufficient for a column in `ignore`, which cannot be a feature in any case.
        """
        if self.has_id_name:
            return True
        if has_fractions(self.numbers):
            return False
        distinct_values, _ = self.table.cells.factorize_column(self.index)
        return 2 * len(distinct_values) > len(self.table.cells)
