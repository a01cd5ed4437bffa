"""The class labels in the target column, and the rows that have none."""

import math
import re
from collections import Counter
from functools import partial
from itertools import dropwhile, filterfalse

import numpy as np

from swarmfit.errors import InvalidInput, quote_names
from swarmfit.schema import Label
from swarmfit.tables.cell_parsing import AMBIGUOUS_MISSING_TOKENS, MissingValueMarkers, normalize_category, parse_number
from swarmfit.tables.cells import Cells, IndexArray
from swarmfit.tables.formats.summary_rows import is_summary_row
from swarmfit.tables.limits import TableLimits
from swarmfit.tables.options import LetterCase
from swarmfit.tables.roles.categories import FactorizedColumn

MAX_EDGE_ROWS = 8
"""The maximum number of heading or summary rows at either end of a table."""
MAX_COMPARED_ROWS = 20
TWO_LETTER_CODE_PATTERN = re.compile(r"[A-Z]{2}")
INTEGER_LABEL_PATTERN = re.compile(r"-?(0|[1-9][0-9]{0,14})")


def read_labels(
    cells: Cells,
    column: int,
    missing_markers: MissingValueMarkers,
    letter_case: LetterCase | None,
    limits: TableLimits,
    *,
    literal: bool,
) -> tuple[FactorizedColumn, IndexArray]:
    """Return the class labels in `column`, and the indices of the rows that are not samples.

    With `literal`, every value is a class, including `NA` and a label that occurs only at the table's edge.
    """
    name = cells.metadata.names[column]
    labels = FactorizedColumn.from_cells(cells, column, missing_markers.is_always_missing)
    non_sample_rows = np.zeros(0, np.intp)
    if not literal:
        non_sample_rows = _find_non_sample_rows(cells, labels.drop_values(missing_markers.is_missing_category))
        non_sample_labels, _ = cells.extract_column(column, non_sample_rows).factorize_column(0)
        labels = labels.drop_values(lambda label: label in non_sample_labels)
        labels = _drop_missing_labels(name, labels, missing_markers)
    if len(labels.values) > limits.categories:
        raise InvalidInput(
            f"The target {name!r} has {len(labels.values):,} classes, and the limit is {limits.categories:,}. "
            "Name another column in `target`."
        )
    labels = labels.normalize_categories(name, letter_case)
    if len(labels.values) < 2:
        contents = f"only one class, {labels.values[0]!r}" if labels.values else "no labels"
        raise InvalidInput(f"The target {name!r} has {contents}. It needs two or more: add rows, or change `target`.")
    return labels, non_sample_rows


def _find_non_sample_rows(cells: Cells, labels: FactorizedColumn) -> IndexArray:
    """Return the headings, footers and summary rows: edge rows that have a unique label, and are unlike samples."""
    labelled_rows = np.flatnonzero(labels.codes >= 0)
    no_rows = labelled_rows[:0]
    if np.count_nonzero(labels.counts > 1) < 2:
        return no_rows
    spelling_counts = Counter(map(normalize_category, labels.values))
    has_one_spelling = [spelling_counts[normalize_category(value)] == 1 for value in labels.values]
    is_singleton_label = (labels.counts == 1) & has_one_spelling
    is_singleton_row = is_singleton_label[labels.codes[labelled_rows]]
    leading_count = is_singleton_row.argmin()
    trailing_count = is_singleton_row[::-1].argmin()
    interior_count = is_singleton_row.sum() - leading_count - trailing_count
    if max(leading_count, trailing_count) > MAX_EDGE_ROWS or interior_count > 1:
        return no_rows  # Singleton classes are common in this table.
    sample_rows = labelled_rows[leading_count : len(labelled_rows) - trailing_count]
    is_sample = partial(_is_like_samples, cells, sample_rows)
    headings = filterfalse(is_sample, labelled_rows[:leading_count])
    footers = dropwhile(is_sample, labelled_rows[len(labelled_rows) - trailing_count :])  # No sample follows a footer.
    return np.array([*headings, *footers], np.intp)


def _is_like_samples(cells: Cells, sample_rows: IndexArray, row: int) -> bool:
    """Return whether `row` is no summary, and has at least half as many usual cells as a row of `sample_rows` has.

    A usual cell is a number in a column of numbers, or text that its column repeats.
    """
    rows = [row, *sample_rows[:: len(sample_rows) // MAX_COMPARED_ROWS + 1][:MAX_COMPARED_ROWS]]
    is_number = ~np.isnan(cells.numbers[:, rows])
    is_usual = is_number & (is_number.mean(axis=1, keepdims=True) > 0.5)
    codes = cells.codes[cells.has_strings][:, rows]
    is_repeated_text = (codes > 0) & ((codes[:, :, None] == codes[:, None]).sum(axis=2) > 1)
    is_usual[cells.has_strings] |= is_repeated_text
    usual_counts = is_usual.sum(axis=0)
    return 2 * usual_counts[0] >= np.median(usual_counts) and not is_summary_row(cells, row, sample_rows)


def _drop_missing_labels(name: str, labels: FactorizedColumn, missing_markers: MissingValueMarkers) -> FactorizedColumn:
    """Drop tokens such as `NA` from numeric labels, or if they are rare and unlike the other labels.

    Raise `InvalidInput` otherwise, because they may be a class.
    """
    numeric_labels = labels.drop_values(missing_markers.is_missing_number)
    if len(numeric_labels.values) > 1 and not any(math.isnan(parse_number(value)) for value in numeric_labels.values):
        return numeric_labels
    unambiguous_labels = labels.drop_values(lambda label: label in AMBIGUOUS_MISSING_TOKENS)
    ambiguous_row_count = labels.non_missing_count - unambiguous_labels.non_missing_count
    is_frequent = 5 * ambiguous_row_count > labels.non_missing_count
    has_two_letter_codes = any(map(TWO_LETTER_CODE_PATTERN.fullmatch, unambiguous_labels.values))
    if ambiguous_row_count and (is_frequent or has_two_letter_codes):
        tokens = quote_names(value for value in labels.values if value in AMBIGUOUS_MISSING_TOKENS)
        raise InvalidInput(
            f"In the target {name!r}, {tokens} may be a class or a missing label. "
            f"Put {name!r} in `include` to keep it as a class, or {tokens} in `missing_values` to drop those rows."
        )
    return unambiguous_labels


def coerce_labels(labels: list[str]) -> list[Label]:
    """Return `labels` as integers if all of them are integers, and otherwise as strings."""
    are_integers = all(map(INTEGER_LABEL_PATTERN.fullmatch, labels))
    return [int(label) if are_integers else label for label in labels]
