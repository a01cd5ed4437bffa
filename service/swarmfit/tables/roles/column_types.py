"""Detection and conversion of numeric columns that contain text."""

import math
import re
from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from swarmfit.errors import InvalidInput, quote_names
from swarmfit.tables.cell_parsing import (
    DATE_PATTERN,
    DETECTION_LIMIT_PATTERN,
    MissingValueMarkers,
    is_number_like,
    parse_detection_limit,
    parse_number,
)
from swarmfit.tables.cells import BoolArray, Cells, Float64Array
from swarmfit.tables.column_names import to_lowercase_words
from swarmfit.tables.durations import CLOCK_PATTERN, has_time_of_day_name

MAX_CATEGORICAL_LEVELS = 12
"""More distinct integers than this are measurements rather than the levels of a category."""
MAX_NON_NUMERIC_TOKENS = 20
"""More distinct text values than this indicate codes rather than malformed numbers, unless their rows are rare."""
MAX_SAMPLED_TOKENS = 200
MAX_HEADING_ROWS = 3
"""Text in this many leading rows of a numeric column may be a continuation of the header."""
MAX_MEASUREMENT_LENGTH = 60
_NUMBER = r"[.,]?\d[\d.,' ]*+"
_UNIT = r"""(?x:
    (?![-_]|[A-Z][a-z]{5})[^\d\s]{1,12}(\ (Hg|old|[CFHL]|per\ \w+))?  # one word, unlike a street's name
    | (\^|[x×*]10|[^\W\d]{1,6}/[^\d\s])\S{0,15}(\ \S{1,8})? | [cmkµμ]?m[23]
)"""
MEASUREMENT_PATTERN = re.compile(
    rf"[<>≤≥~±$€£(+\-− ]*+=? ?[$€£]?{_NUMBER}"
    rf"((±|\+/?-|[x×]|h|min|ft) ?{_NUMBER}|[(\[][-±\d][^()]*[)\]] ?)?{_UNIT}?"
    rf"|[1-9]\d{{0,2}}(\.\d+)? ?[/+] ?(0|[1-9]\d{{0,2}})(\.\d+)? ?{_UNIT}?"
    r"|\d+\.\d+ ?[-–] ?\d+\.\d+"
)
"""A number with a bound, a unit or a second number: `<0.01`, `45%`, `230 10^9/L`, `40.1 ± 0.5`, `120/80`."""
SUFFIXED_CODE_PATTERN = re.compile(r"\d+[A-Za-z]")
CODE_NAME_PATTERN = re.compile(r"(.+ )?(code|family|fam|fid|pedigree|household|litter|cage|plot|batch|lot|room)")


def has_fractions(numbers: Float64Array) -> bool:
    """Return whether any of `numbers` is neither an integer nor NaN."""
    return bool((numbers % 1 > 0).any())


def find_text_columns(cells: Cells, missing_markers: MissingValueMarkers) -> BoolArray:
    """Return a mask of the columns with a cell that is neither a number nor a missing value."""
    is_text_string = np.array([not missing_markers.is_missing_number(string) for string in cells.strings])
    has_strings = cells.has_strings
    is_text_cell = is_text_string[cells.codes[has_strings]] & np.isnan(cells.numbers[has_strings])
    has_text = np.zeros_like(has_strings)
    has_text[has_strings] = is_text_cell.any(axis=1)
    return has_text


def is_malformed_numeric(cells: Cells, column: int, missing_markers: MissingValueMarkers) -> bool:
    """Return whether `column`, which contains text, holds measurements rather than categories."""
    strings, string_codes = cells.factorize_strings(column)
    token_codes = [code for code, string in enumerate(strings) if not missing_markers.is_missing_number(string)]
    token_row_counts = np.bincount(string_codes + 1)[1:][token_codes]
    numbers = cells.numbers[column][~np.isnan(cells.numbers[column])]
    levels = np.unique(numbers)

    sample_step = len(token_codes) // MAX_SAMPLED_TOKENS + 1
    sampled_tokens = [strings[code] for code in token_codes[::sample_step]]
    name = cells.metadata.names[column]
    if all(map(SUFFIXED_CODE_PATTERN.fullmatch, sampled_tokens)) and _are_codes(name, numbers, len(levels)):
        return False
    is_time_of_day = has_time_of_day_name(name) or name.lower() == "time"
    if is_time_of_day and not len(numbers) and all(map(CLOCK_PATTERN.fullmatch, sampled_tokens)):
        return False
    measurement_count = sum(map(_is_measurement, sampled_tokens))
    if 2 * measurement_count > len(sampled_tokens):
        has_decimal_commas = any(not math.isnan(parse_number(token, ",")) for token in sampled_tokens)
        has_detection_limits = len(levels) > 2 and any(map(is_number_like, sampled_tokens))
        max_category_count = min(2 * MAX_CATEGORICAL_LEVELS, max(len(cells) / 2, 5))
        if has_decimal_commas or has_detection_limits or len(token_codes) + len(levels) > max_category_count:
            return True
    elif len(token_codes) > MAX_NON_NUMERIC_TOKENS and 10 * token_row_counts.sum() > len(numbers):
        return False  # Codes, some of which consist only of digits.

    is_mostly_numeric = bool(len(numbers) > token_row_counts.sum())
    max_level_count = min(MAX_CATEGORICAL_LEVELS, max(len(numbers) / 3, 2))
    if len(levels) <= max_level_count and not has_fractions(levels):
        has_text_level = token_row_counts.max() > max(1, len(cells) / 50)  # Such as "more" in 2, 4, more.
        return is_mostly_numeric and not has_text_level
    return is_mostly_numeric or len(levels) >= len(token_codes)


def _are_codes(name: str, numbers: Float64Array, level_count: int) -> bool:
    """Return whether `numbers` are integers with a code's `name`, or many levels that each fill one block of rows."""
    block_count = np.count_nonzero(np.diff(numbers)) + 1
    are_blocks = MAX_CATEGORICAL_LEVELS < level_count == block_count <= len(numbers) / 2
    return not has_fractions(numbers) and bool(are_blocks or CODE_NAME_PATTERN.fullmatch(to_lowercase_words(name)))


def _is_measurement(token: str) -> bool:
    if len(token) > MAX_MEASUREMENT_LENGTH or DATE_PATTERN.fullmatch(token):
        return False
    return bool(MEASUREMENT_PATTERN.fullmatch(token) or CLOCK_PATTERN.fullmatch(token))


def make_non_numeric_error(
    cells: Cells, columns: list[int], missing_markers: MissingValueMarkers, extra_hint: str = ""
) -> InvalidInput:
    """Return an error that locates the first non-numeric cell of `columns`.

    It lists the other non-numeric values too, so that the user can correct all of them in one request.
    """
    factorized_columns = [cells.factorize_strings(column) for column in columns]
    all_strings = dict.fromkeys(string for strings, _ in factorized_columns for string in strings)
    invalid_tokens = [string for string in all_strings if not missing_markers.is_missing_number(string)]

    strings, codes = factorized_columns[0]
    is_invalid = np.array([*(not missing_markers.is_missing_number(string) for string in strings), False])
    row = int(is_invalid[codes].argmax())
    first_token = strings[codes[row]]

    if not math.isnan(parse_number(first_token, ",")):
        cause = "whose value depends on the decimal mark. Use one mark throughout and set `decimal` to '.' or ','"
    elif all(CLOCK_PATTERN.fullmatch(token) for token in invalid_tokens) and np.isnan(cells.numbers[columns[0]]).all():
        cause = "which may be a duration or a time of day. Put the column in `numeric` to read it as seconds"
    else:
        cause = "which is not a finite number"
        if other_tokens := [token[:30] for token in invalid_tokens if token != first_token]:
            cause += f", and nor are {quote_names(other_tokens, 20)}"
        cause += ". Correct that, or list it in `missing_values`"
        if any(DETECTION_LIMIT_PATTERN.fullmatch(token) and is_number_like(token) for token in invalid_tokens):
            cause += ", or set `limits_as_numbers` to read each limit as its number"
        elif row < MAX_HEADING_ROWS and cells.metadata.reading.data_row:
            cause += ", or set `data_row` if the row is a heading"
    location = cells.format_location(columns[0], row)
    return InvalidInput(f"The column {location} holds {first_token[:100]!r}, {cause}{extra_hint}.")


def replace_detection_limits(cells: Cells, columns: Iterable[int], missing_markers: MissingValueMarkers) -> Cells:
    """Return `cells` with detection limits as numbers (`<0.01` as 0.01), in those `columns` that have no other text."""
    decimal = cells.metadata.reading.decimal
    detection_limits = np.array([parse_detection_limit(string, decimal) for string in cells.strings])
    numbers = np.where(np.isnan(cells.numbers), detection_limits[cells.codes], cells.numbers)
    has_other_text = find_text_columns(replace(cells, numbers=numbers), missing_markers)
    column_indices = list(columns)
    is_unchanged = np.ones(len(numbers), bool)
    is_unchanged[column_indices] = has_other_text[column_indices]
    numbers[is_unchanged] = cells.numbers[is_unchanged]
    return replace(cells, numbers=numbers)


def replace_missing_with_nan(numbers: Float64Array, missing_markers: MissingValueMarkers) -> Float64Array:
    """Return `numbers` with NaN for the user's numeric missing values. It is not copied if there are none."""
    if not missing_markers.numbers:
        return numbers
    return np.where(np.isin(numbers, missing_markers.numbers), np.nan, numbers)
