"""Extraction and validation of a regression target."""

import numpy as np

from swarmfit.errors import InvalidInput
from swarmfit.tables.cell_parsing import MissingValueMarkers
from swarmfit.tables.cells import Cells, Float64Array, IndexArray
from swarmfit.tables.formats.summary_rows import find_first_summary_row
from swarmfit.tables.roles.column_types import (
    find_text_columns,
    make_non_numeric_error,
    replace_detection_limits,
    replace_missing_with_nan,
)
from swarmfit.tables.roles.target import MAX_EDGE_ROWS

MAX_TARGET_MAGNITUDE = 1e100
"""The largest absolute target value. It keeps squared sums of the target finite."""


def read_numeric_target(
    cells: Cells, column: int, missing: MissingValueMarkers, limits_as_numbers: bool
) -> tuple[Float64Array, IndexArray]:
    """Return each row's value in `column`, and the indices of the summary rows that have a number there.

    The value is NaN where it is missing, and in summary rows.
    """
    if limits_as_numbers:
        cells = replace_detection_limits(cells, [column], missing)
    values = replace_missing_with_nan(cells.numbers[column], missing).copy()

    sample_count = find_first_summary_row(cells, column, max_summary_rows=MAX_EDGE_ROWS)
    sample_cells = cells.take_rows(slice(sample_count))
    if find_text_columns(sample_cells, missing)[column]:
        raise make_non_numeric_error(sample_cells, [column], missing)
    summary_rows = sample_count + np.flatnonzero(~np.isnan(values[sample_count:]))
    values[sample_count:] = np.nan

    if np.isnan(values).all() or np.nanmax(np.abs(values)) > MAX_TARGET_MAGNITUDE:
        name = cells.metadata.names[column]
        raise InvalidInput(f"The target {name!r} needs numbers, with a magnitude of at most {MAX_TARGET_MAGNITUDE:g}.")
    return values, summary_rows


def assign_quartiles(numbers: Float64Array) -> IndexArray:
    """Return each number's quartile from 0 to 3, or -1 for NaN. Subject detection uses quartiles as class labels."""
    boundaries = np.nanquantile(numbers, [0.25, 0.5, 0.75])
    return np.where(np.isnan(numbers), -1, boundaries.searchsorted(numbers))
