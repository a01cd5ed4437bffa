"""Rules for each column other than the target.

Identifiers, dates and notes distinguish rows but measure nothing. As features they would leak the label or add noise.
"""

import re

import numpy as np

from swarmfit.tables.cell_parsing import DATE_PATTERN
from swarmfit.tables.cells import Float64Array, IndexArray
from swarmfit.tables.column_names import ANNOTATION_NAME_PATTERN, ROW_INDEX_NAME_PATTERN
from swarmfit.tables.roles.column_evidence import LARGE_NUMBER_THRESHOLD, ColumnEvidence
from swarmfit.tables.roles.column_types import has_fractions, make_non_numeric_error
from swarmfit.tables.roles.proposals import Confidence, Proposal, Role

DATE_NAME_PATTERN = re.compile(r"(.+ )?(date|datetime|timestamp)|date of .+")
EVENT_DATE_NAME_PATTERN = re.compile(r"dat(e|um)|fecha|\b(day|dob|dt|visit|when|on|at|\w+ed)$")
"""A name such as `collected` or `visit_day`, which indicates dates if the values are in their range."""
MIN_SERIAL_DATE = 36_526
"""1 January 2000 as a spreadsheet serial date."""
MAX_SERIAL_DATE = 51_136
"""1 January 2040 as a spreadsheet serial date."""
MAX_STUDY_DAYS = 5 * 365
MAX_LARGE_NUMBER_COLUMNS = 3
"""With more columns of large numbers than this, values in the serial date range are probably counts."""
TYPE_OR_SUBJECT_NAMES = ("sample", "specimen", "case", "record", "animal")
WORD_PATTERN = re.compile(r"\D{3,}")
R_ROW_INDEX_NAMES = ("X", "...1")
"""The names that R assigns to its row names when it reads them back from a file."""
MIN_DETECTION_ROWS = 10
"""With fewer rows, distinct or consecutive values can occur by chance."""
MIN_OFFSET_COUNTER_ROWS = 50
"""The rows required to detect a row counter that starts at neither 0 nor 1."""
NON_NUMERIC_HINT = ", or put the column in `categorical` or `ignore`"


def propose_declared_note(column: ColumnEvidence) -> Proposal | None:
    """Propose a note if the file format or a prefix of the name marks the column as one."""
    has_comment_prefix = column.metadata.reading.transpose and column.name[0] in "#!"
    if (
        has_comment_prefix
        or column.name in column.table.declared_notes
        or ANNOTATION_NAME_PATTERN.fullmatch(column.name)
    ):
        return Proposal(column.index, Role.NOTE, "The file marks it as a note on the samples.")
    return None


def propose_unnamed_row_index(column: ColumnEvidence) -> Proposal | None:
    """Propose an identifier for a first column whose header cell is blank."""
    if column.is_unnamed and column.index == column.table.first_column and column.metadata.reading.header:
        return Proposal(column.index, Role.IDENTIFIER, "It numbers or names the rows.")
    return None


def propose_sample_names(column: ColumnEvidence) -> Proposal | None:
    """Propose an identifier for the header row of a transposed file, if it holds distinct integers."""
    if column.index != column.table.sample_name_column:
        return None
    if has_fractions(column.numbers) or len(np.unique(column.numbers)) < len(column.numbers):
        return None
    return Proposal(column.index, Role.IDENTIFIER, "It names the samples.")


def propose_row_counter(column: ColumnEvidence) -> Proposal | None:
    """Propose an identifier for consecutive integers, or for row names that R wrote."""
    is_first = column.index == column.table.first_column
    if not is_first and column.table.first_row_numbers[column.index] not in (0, 1):
        return None
    if not column.is_numeric or len(column.numbers) < MIN_DETECTION_ROWS:
        return None
    is_r_row_index = is_first and column.name in R_ROW_INDEX_NAMES and _are_increasing_integers(column.numbers)
    if is_r_row_index or _is_row_counter(column.numbers, column.table.cells.line_numbers, is_first=is_first):
        return Proposal(column.index, Role.IDENTIFIER, "It numbers the rows.")
    return None


def _are_increasing_integers(numbers: Float64Array) -> bool:
    return bool((np.diff(numbers) >= 1).all()) and not (numbers % 1).any()


def _is_row_counter(numbers: Float64Array, line_numbers: IndexArray, *, is_first: bool) -> bool:
    """Return whether `numbers` count up from 0 or 1. A first column may also be shuffled, or start at any value."""
    if is_first and np.ptp(numbers) == len(numbers) - 1 and (np.diff(np.sort(numbers)) == 1).all():
        if numbers.min() in (0, 1):
            return True
        return len(numbers) >= MIN_OFFSET_COUNTER_ROWS and bool((np.diff(numbers) == 1).all())
    if numbers[0] not in (0, 1):
        return False
    increments = np.diff(numbers)
    # The counter skips the unlabelled rows that were dropped, as the line numbers do.
    return bool(((increments == 1) | (increments == np.diff(line_numbers))).all())


def propose_replicate_numbers(column: ColumnEvidence) -> Proposal | None:
    """Propose an identifier for distinct numbers such as 12.1, 12.2, 13.1, whose decimals count from 1."""
    if not (column.has_id_name or column.index == column.table.first_column) or column.has_text:
        return None
    first_tenths = column.table.first_row_numbers[column.index] * 10
    if len(column.numbers) < MIN_DETECTION_ROWS or not 10 < first_tenths < 1e15 or first_tenths % 1 > 1e-6:
        return None
    tenths = np.unique(np.round(column.numbers.clip(0, 1e14) * 10, 6))
    replicates = tenths % 10
    if len(tenths) < len(column.numbers) or has_fractions(tenths) or not replicates.all():
        return None
    has_predecessor = np.isin(tenths[replicates > 1] - 1, tenths)
    if 3 * len(has_predecessor) < len(tenths) or has_predecessor.mean() < 0.9:
        return None
    return Proposal(column.index, Role.IDENTIFIER, "It numbers subjects and their replicates.")


def propose_named_date(column: ColumnEvidence) -> Proposal | None:
    """Propose a date for large numbers in a column with a date name."""
    if not (DATE_NAME_PATTERN.fullmatch(column.normalized_name) and column.is_numeric):
        return None
    minimum = np.fmin.reduce(column.numbers)  # Unlike `nanmin`, this does not warn if all values are NaN.
    if minimum > LARGE_NUMBER_THRESHOLD:
        return Proposal(column.index, Role.DATE, "It holds dates.")
    return None


def propose_serial_date(column: ColumnEvidence) -> Proposal | None:
    """Propose a date for integers in the range of spreadsheet serial dates, if the name says so too.

    Counts can be in that range as well. Ask if only their narrow span suggests dates.
    """
    if column.table.first_row_numbers[column.index] < MIN_SERIAL_DATE or not column.is_numeric:
        return None
    numbers = column.numbers[~np.isnan(column.numbers)]
    if len(numbers) < MIN_DETECTION_ROWS or has_fractions(numbers):
        return None
    if numbers.min() < MIN_SERIAL_DATE or numbers.max() > MAX_SERIAL_DATE:
        return None
    if EVENT_DATE_NAME_PATTERN.search(column.normalized_name):
        return Proposal(column.index, Role.DATE, "It holds dates.")
    if np.ptp(numbers) > MAX_STUDY_DAYS or column.table.large_number_column_count > MAX_LARGE_NUMBER_COLUMNS:
        return None
    question = (
        f"The column {column.name!r} holds integers from {numbers.min():.0f} to {numbers.max():.0f}, which may be "
        "spreadsheet dates. Put it in `ignore` if they are, or in `include` if they are measurements."
    )
    return Proposal(column.index, Role.DATE, question, Confidence.AMBIGUOUS)


def propose_text_date(column: ColumnEvidence) -> Proposal | None:
    """Propose a date if most of the first 100 distinct values are formatted as dates or times."""
    if not column.may_hold_codes:
        return None
    sampled_values = column.factorized.values[:100]
    date_count = sum(DATE_PATTERN.fullmatch(value) is not None for value in sampled_values)
    if 2 * date_count > len(sampled_values):
        return Proposal(column.index, Role.DATE, "It holds dates or times.")
    return None


def propose_named_row_index(column: ColumnEvidence) -> Proposal | None:
    """Propose an identifier for mostly distinct values under a name such as `index` or `row`."""
    if column.may_hold_codes and ROW_INDEX_NAME_PATTERN.fullmatch(column.normalized_name) and column.is_mostly_distinct:
        return Proposal(column.index, Role.IDENTIFIER, "It numbers or names the rows.")
    return None


def propose_named_subject_identifier(column: ColumnEvidence) -> Proposal | None:
    """Propose an identifier for more than two repeated values under a name such as `patient`.

    A few words under a name such as `specimen` are categories: serum, plasma and urine.
    """
    if not (column.may_hold_codes and column.has_subject_name):
        return None
    values = column.factorized.values
    if column.is_mostly_distinct or len(values) <= 2:
        return None
    are_few_words = len(values) < MIN_DETECTION_ROWS and all(map(WORD_PATTERN.fullmatch, values))
    if are_few_words and column.normalized_name in TYPE_OR_SUBJECT_NAMES:
        return None
    return Proposal(column.index, Role.IDENTIFIER, "It names subjects.")


def propose_named_identifier(column: ColumnEvidence) -> Proposal | None:
    """Propose an identifier for an id name, with low confidence unless the values are mostly distinct codes."""
    if not column.has_id_name:
        return None
    confidence = Confidence.HIGH if column.may_hold_codes and column.is_mostly_distinct else Confidence.LOW
    return Proposal(column.index, Role.IDENTIFIER, "It holds ids or names.", confidence)


def propose_high_cardinality_identifier(column: ColumnEvidence) -> Proposal | None:
    """Propose an identifier for text with too many distinct values to be categories."""
    if not (column.may_hold_codes and column.is_mostly_distinct):
        return None
    distinct_count = len(column.factorized.values)
    are_all_distinct = distinct_count == column.factorized.non_missing_count
    if distinct_count > 2 * MIN_DETECTION_ROWS or (are_all_distinct and distinct_count >= MIN_DETECTION_ROWS):
        return Proposal(column.index, Role.IDENTIFIER, "Most of its values differ, as ids, names and free text do.")
    return None


def propose_margin(column: ColumnEvidence) -> Proposal | None:
    """Propose ignoring an unnamed column that holds only a few notes beside the table."""
    if column.is_unnamed and column.table.cells.is_margin(column.index):
        return Proposal(column.index, Role.IGNORED, "It has no name and is mostly blank.")
    return None


def propose_numeric_feature(column: ColumnEvidence) -> Proposal | None:
    if column.is_numeric and not column.has_text:
        return Proposal(column.index, Role.NUMERIC_FEATURE, "It holds only numbers.")
    return None


def propose_malformed_numeric_feature(column: ColumnEvidence) -> Proposal | None:
    """Ask about measurements with text among them, which must not be read as categories without confirmation."""
    if not (column.is_numeric and column.has_text):
        return None
    error = make_non_numeric_error(column.table.cells, [column.index], column.table.missing_markers, NON_NUMERIC_HINT)
    return Proposal(column.index, Role.NUMERIC_FEATURE, str(error), Confidence.AMBIGUOUS)


def propose_categorical_feature(column: ColumnEvidence) -> Proposal:
    """Propose a categorical feature, as the fallback."""
    return Proposal(column.index, Role.CATEGORICAL_FEATURE, "It holds categories.")
