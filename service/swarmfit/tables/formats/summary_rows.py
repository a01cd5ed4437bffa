"""Detection of summary rows: trailing rows that hold statistics of the rows above them, and so are not samples.

There are two criteria. A label such as `Total` is strong evidence, so a labelled row is dropped from any file when most
of its numbers match. Without a label, the numbers alone must decide, so the target and more of the columns must match.
"""

import re

import numpy as np

from swarmfit.tables.cells import BoolArray, Cells, Float64Array, IndexArray

SUMMARY_LABEL_PATTERN = re.compile(r"(grand )?totals?:?|sum:?|mean:?|average:?", re.IGNORECASE)
STATISTIC_LABEL_PATTERN = re.compile(
    rf"{SUMMARY_LABEL_PATTERN.pattern}|(avg|median|min(imum)?|max(imum)?|count|sd|sem|%?cv|var(iance)?"
    r"|st(d|andard)?\.? ?(dev(iation)?|err(or)?)|std)[.:]?",
    re.IGNORECASE,
)
MIN_SUMMARIZED_ROWS = 3
"""The minimum number of rows above a labelled summary row."""
SUM_RELATIVE_TOLERANCE = 1e-3
MEAN_RELATIVE_TOLERANCE = 1e-2

MAX_COMPARED_COLUMNS = 32
"""The number of rightmost columns that are compared, besides the target, when a row has no label."""
MIN_COMPARED_VALUES = 3
MATCHING_FRACTION_THRESHOLD = 0.75
TOLERANCE_STANDARD_DEVIATIONS = 0.03


def drop_labelled_summary_row(cells: Cells) -> Cells:
    """Drop the last row, with a warning, if it has a label such as `Total` or `Mean` and its numbers confirm that."""
    last_row = cells.numbers[:, -1]
    has_number = ~np.isnan(last_row)
    labels = [cells.strings[code] for code in cells.codes[~has_number, -1] if code]
    if len(cells) <= MIN_SUMMARIZED_ROWS or len(labels) != 1 or not SUMMARY_LABEL_PATTERN.fullmatch(labels[0]):
        return cells

    values = last_row[has_number]
    sums, counts = _compute_sums_and_counts(cells.numbers[has_number, :-1])
    is_sum = np.isclose(values, sums, rtol=SUM_RELATIVE_TOLERANCE)
    is_mean = np.isclose(values * counts, sums, rtol=MEAN_RELATIVE_TOLERANCE)
    match_count = (is_sum | is_mean).sum()
    if 2 * match_count <= len(values):
        return cells
    warning = f"Row {cells.line_numbers[-1]} ({labels[0]!r}) is a summary of the other rows, and was left out."
    return cells.with_warning(warning).take_rows(slice(-1))


def find_first_summary_row(cells: Cells, target_column: int, max_summary_rows: int) -> int:
    """Return the index of the first summary row, labelled or not, or `len(cells)` if there is none.

    The row must hold the mean, sum or standard deviation of the rows above it, in `target_column` and in most other
    columns. Only the last `max_summary_rows` rows are candidates, and at least that many rows must precede one.
    """
    rightmost_columns = range(len(cells.numbers))[-MAX_COMPARED_COLUMNS:]
    other_columns = [column for column in rightmost_columns if column != target_column]
    numbers = cells.numbers[[target_column, *other_columns]]
    first_candidate = max(len(cells) - max_summary_rows, max_summary_rows)
    for row in range(first_candidate, len(cells)):
        is_target_matched = _match_statistics(numbers[:1, :row], numbers[:1, row]).any()
        if is_target_matched and _has_statistics(numbers[:, :row], numbers[:, row], _has_statistic_label(cells, row)):
            return row
    return len(cells)


def is_summary_row(cells: Cells, row: int, sample_rows: IndexArray) -> bool:
    """Return whether `row`, whose label is unique, is labelled like `Mean` or holds statistics of `sample_rows`."""
    numbers = cells.numbers[-MAX_COMPARED_COLUMNS:]
    if _has_statistic_label(cells, row):
        return True
    return _has_statistics(numbers[:, sample_rows], numbers[:, row], is_labelled=True)


def _has_statistic_label(cells: Cells, row: int) -> bool:
    codes = cells.codes[cells.has_strings, row]
    return any(STATISTIC_LABEL_PATTERN.fullmatch(cells.strings[code]) for code in codes)


def _has_statistics(columns: Float64Array, values: Float64Array, is_labelled: bool) -> bool:
    """Return whether most of `values` are the same statistic of their `columns`.

    The centre point of a designed experiment has the mean of every factor too. So unless the row `is_labelled`, a
    value at the midpoint of its column's range is no evidence.
    """
    is_compared = ~np.isnan(values)
    if not is_labelled:
        midpoints = np.fmin.reduce(columns, axis=1) / 2 + np.fmax.reduce(columns, axis=1) / 2
        is_compared &= ~np.isclose(values, midpoints)
    if is_compared.sum() < MIN_COMPARED_VALUES:
        return False
    matches = _match_statistics(columns[is_compared], values[is_compared])
    return bool(matches.mean(axis=1).max() > MATCHING_FRACTION_THRESHOLD)


def _match_statistics(columns: Float64Array, values: Float64Array) -> BoolArray:
    """Return whether each of `values` is its column's mean, sum or standard deviation, with shape (3, columns)."""
    with np.errstate(all="ignore"):
        sums, counts = _compute_sums_and_counts(columns)
        means = sums / counts
        sums_of_squares = np.nansum(np.square(columns - means[:, None]), axis=1)
        standard_deviations = np.sqrt(sums_of_squares / (counts - 1))
        statistics = np.array([means, sums, standard_deviations])
        return np.abs(statistics - values) < TOLERANCE_STANDARD_DEVIATIONS * standard_deviations


def _compute_sums_and_counts(columns: Float64Array) -> tuple[Float64Array, IndexArray]:
    """Return the sum and the count of each column's non-NaN values. `columns` has shape (columns, rows)."""
    sums = np.nansum(columns, axis=1)
    counts = (~np.isnan(columns)).sum(axis=1)
    return sums, counts
