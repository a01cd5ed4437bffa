"""Conversion of polars columns to `Cells`. polars parses plain numbers, and Python handles only distinct strings."""

import math
from collections.abc import Collection, Sequence

import numpy as np
import polars as pl

from swarmfit.tables import cell_parsing
from swarmfit.tables.cells import BoolArray, Cells, FileMetadata, Float64Array, IndexArray
from swarmfit.tables.durations import is_duration_column, replace_durations
from swarmfit.tables.formats.decimal_separators import DecimalParser

EXACT_INTEGER_REGEX = r"^(0|[1-9][0-9]{0,14})$"
"""An integer whose text survives a round trip through float64."""
NUMBER_CANDIDATE_REGEX = r"^[^\p{L}]+([eE][^\p{L}]+)?$"
"""Text that has no letters except an exponent marker, and so may be a formatted number."""
DURATION_CANDIDATE_REGEX = r"^-?(\d+:\d\d|\d+ day|P(\d+D)?T\d)"
"""The start of a duration. `P1D` is excluded, because it may be a sample's code."""


def parse_columns(
    metadata: FileMetadata,
    columns: Sequence[pl.Series],
    line_numbers: IndexArray,
    verbatim_columns: Collection[int],
    decimal_parser: DecimalParser,
    native_numbers: Float64Array | None = None,
) -> Cells:
    """Convert `columns`, each of them finite Float64 or String, to cells.

    The columns indexed by `verbatim_columns` also keep their original text, because the id 007 is not the id 7.
    `native_numbers` has the value of each cell that the file stores as a number, and NaN for the other cells.
    """
    row_count = len(line_numbers)
    numbers = np.empty((len(columns), row_count))
    codes = np.zeros(numbers.shape, np.uint32)
    text_indices = [index for index, column in enumerate(columns) if column.dtype == pl.String]
    for index in set(range(len(columns))).difference(text_indices):
        numbers[index] = columns[index].to_numpy()
    if not text_indices:
        return Cells(metadata, numbers, codes, [""], line_numbers)

    # The text columns are concatenated, so that each step below runs once for the table, not once per column.
    text_shape = (len(text_indices), row_count)
    texts = pl.concat([columns[index] for index in text_indices]).str.strip_chars()
    values = _parse_plain_numbers(texts, decimal_parser)
    if native_numbers is None:
        is_stored_as_text = np.ones(len(texts), bool)
    else:
        native_values = native_numbers[text_indices].ravel()
        is_stored_as_text = np.isnan(native_values)
        values = np.where(is_stored_as_text, values, native_values)
    values[np.isinf(values)] = math.nan

    keeps_text = np.isnan(values)
    if native_numbers is not None:  # a workbook's durations
        keeps_text |= texts.str.contains(":", literal=True).fill_null(False).to_numpy()
    is_verbatim = np.repeat([index in verbatim_columns for index in text_indices], row_count)
    is_exact_integer = texts.filter(is_verbatim).str.contains(EXACT_INTEGER_REGEX).fill_null(True).to_numpy()
    keeps_text[is_verbatim] |= ~is_exact_integer
    kept_texts = _clean_series(texts.filter(keeps_text).fill_null(""))
    strings = pl.concat([pl.Series([""]), kept_texts]).unique(maintain_order=True)
    text_codes = np.zeros(len(texts), np.uint32)
    text_codes[keeps_text] = kept_texts.cast(pl.Enum(strings)).to_physical().to_numpy()

    is_candidate_string = strings.str.contains(NUMBER_CANDIDATE_REGEX).to_numpy()
    may_be_formatted_number = np.isnan(values) & is_candidate_string[text_codes]
    has_formatted_numbers = may_be_formatted_number.reshape(text_shape).any(axis=1)
    for index in np.flatnonzero(has_formatted_numbers).tolist():
        span = slice(index * row_count, (index + 1) * row_count)
        _parse_formatted_numbers(texts[span], is_stored_as_text[span], decimal_parser, out=values[span])

    numbers[text_indices] = values.reshape(text_shape)
    codes[text_indices] = text_codes.reshape(text_shape)
    cells = Cells(metadata, numbers, codes, strings.to_list(), line_numbers)

    may_be_duration = strings.str.contains(DURATION_CANDIDATE_REGEX).to_numpy()
    if not may_be_duration.any():
        return cells
    candidates = np.compress(may_be_duration[text_codes].reshape(text_shape).any(axis=1), text_indices).tolist()
    return replace_durations(cells, [column for column in candidates if is_duration_column(cells, column)])


def _parse_plain_numbers(texts: pl.Series, decimal_parser: DecimalParser) -> Float64Array:
    """Return the value of each text that needs no per-column inference of the decimal separator, and NaN otherwise."""
    if decimal_parser.file_separator == ",":
        texts = texts.str.replace_many([".", ","], ["_", "."])  # the underscore makes the cast fail
    values = texts.cast(pl.Float64, strict=False).to_numpy(writable=True)
    if decimal_parser.file_separator is None and decimal_parser.delimiter == ";":
        # Semicolon-delimited files come from locales in which a point separates thousands.
        has_point = texts.str.contains(".", literal=True).fill_null(False).to_numpy()
        values[has_point] = math.nan
    return values


def _clean_series(texts: pl.Series) -> pl.Series:
    """Apply `clean_text` to the texts that contain anything but printable ASCII."""
    unclean_texts = texts.filter(texts.str.contains("[^ -~]")).unique()
    if unclean_texts.is_empty():
        return texts
    return texts.replace(unclean_texts, [cell_parsing.clean_text(text) for text in unclean_texts])


def _parse_formatted_numbers(
    column: pl.Series, is_stored_as_text: BoolArray, decimal_parser: DecimalParser, out: Float64Array
) -> None:
    """Parse a column with thousands separators, another decimal separator or non-ASCII characters into `out`."""
    texts = _clean_series(column.filter(is_stored_as_text).fill_null(""))
    distinct_texts = texts.unique()
    distinct_values = decimal_parser.parse_column(distinct_texts.to_list())
    out[is_stored_as_text] = texts.replace_strict(distinct_texts, distinct_values, return_dtype=pl.Float64)
