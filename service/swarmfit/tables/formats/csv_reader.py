"""Reader for delimited text.

polars is the fast path, for rectangular tables. The csv module reads all other files, and locates malformed rows.
"""

import csv
import io
import math
import re
from collections import Counter
from collections.abc import Collection, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import polars as pl
from polars.exceptions import PanicException, PolarsError

from swarmfit.errors import InvalidInput, LimitExceeded
from swarmfit.tables.cell_parsing import PLAIN_NUMBER_PATTERN
from swarmfit.tables.cells import Cells
from swarmfit.tables.formats.column_parsing import parse_columns
from swarmfit.tables.formats.grid_reader import GridPlan, ReadRequest, plan_grid, read_grid
from swarmfit.tables.formats.layout import Row, take_edge_columns, take_head
from swarmfit.tables.limits import TableLimits

DELIMITERS = "\t;|,"
"""The candidate delimiters, in order of preference. Runs of whitespace are tried last."""
DELIMITER_SAMPLE_ROWS = 20
SCHEMA_SAMPLE_ROWS = 3
EXCEL_SEPARATOR_PATTERN = re.compile(rb'"?sep=([\t -~])"?\n')
UNSPLIT_CELL_PATTERN = re.compile(r"[\t;]|\d[ |]+[-+]?[.\d][\d.eE+-]*+(?![\^*/⁰-⁹])|,$|,.*,")
"""Text that suggests that a cell is several cells, joined by another delimiter."""
WEKA_QUOTES_PATTERN = re.compile(rb"'(?<![^,\n]')(?:\\.|[^'\\\n ,]++)*+[ ,](?:\\.|[^'\\\n]++)*+'(?![^,\n])")
"""A single-quoted value that contains a space or a comma, as Weka writes it."""
ZLIB_SIGNATURES = (b"x\x01", b"x^", b"x\xda")
"""The prefixes of UTF-8 text that polars mistakes for compressed data, and would decompress without a limit."""


def read_delimited(data: bytes, request: ReadRequest) -> Cells:
    delimiter = request.options.delimiter
    if directive := EXCEL_SEPARATOR_PATTERN.match(data):
        delimiter = delimiter or directive[1].decode()
        data = data[directive.end() - 1 :]  # keeping the newline preserves line numbers
    delimiter = delimiter or _detect_delimiter(data, request.limits)
    request = replace(request, reading=request.copy_reading(delimiter=delimiter))

    if delimiter != " " and not request.options.transpose and not _uses_weka_quoting(data, delimiter):
        plan = plan_grid(_iter_rows(data, delimiter, request.limits), request)
        with suppress(PolarsError, PanicException):
            if cells := _read_with_polars(data, delimiter, plan, request):
                return plan.attach_blank_lines(cells)
    return read_grid(_iter_rows(data, delimiter, request.limits), request)


def _iter_rows(data: bytes, delimiter: str, limits: TableLimits) -> Iterator[Row]:
    quoting: dict[str, Any] = {"quotechar": "'", "escapechar": "\\"} if _uses_weka_quoting(data, delimiter) else {}
    reader = csv.reader(_iter_lines(data, delimiter, limits), delimiter=delimiter, skipinitialspace=True, **quoting)
    line_number = 1
    try:
        for cells in reader:
            is_multiline = reader.line_num > line_number
            if is_multiline and _has_unclosed_quote(cells, delimiter):
                raise InvalidInput(f"Row {line_number} opens a quote that it does not close. Close it, or remove it.")
            yield Row(line_number, cells)
            line_number = reader.line_num + 1
    except csv.Error:
        raise InvalidInput(f"Row {line_number} has a cell too long to be a value. Check its quotes.") from None


def _uses_weka_quoting(data: bytes, delimiter: str) -> bool:
    return delimiter == "," and b"'" in data and b',"' not in data and WEKA_QUOTES_PATTERN.search(data) is not None


def _iter_lines(data: bytes, delimiter: str, limits: TableLimits) -> Iterator[str]:
    """Yield the decoded lines of `data`, enforcing `limits` before the csv module splits them."""
    max_line_count = 2 * limits.rows + 1000  # blank lines do not count as rows, but they take time to read
    for line_index, line in enumerate(map(bytes.decode, io.BytesIO(data))):
        if delimiter == " ":
            line = " ".join(line.split(maxsplit=limits.columns + 1))
        if len(line) > limits.columns:
            limits.check_shape(1, line.count(delimiter))
        if line_index > max_line_count:
            limits.check_shape(line_index, 1)
        yield line


def _has_unclosed_quote(cells: list[str], delimiter: str) -> bool:
    """Return whether a multi-line record has absorbed a whole row, which indicates an unclosed quote."""
    if delimiter == " ":
        return True
    delimiters_per_row = max(len(cells) - 1, 1)
    continuation_lines = (line for cell in cells for line in cell.split("\n")[1:])
    return any(line.count(delimiter) >= delimiters_per_row for line in continuation_lines)


def _detect_delimiter(data: bytes, limits: TableLimits) -> str:
    """Return the delimiter that gives the most rows of equal length and the fewest cells that look unsplit."""
    candidates = [delimiter for delimiter in DELIMITERS if delimiter.encode() in data]
    if b" " in data or b"\t" in data:
        candidates.append(" ")
    if candidates == [","]:
        return ","

    heads: dict[str, list[Row]] = {}
    first_error = None
    for delimiter in candidates:
        try:
            head = take_head(_iter_rows(data, delimiter, limits))
        except (InvalidInput, LimitExceeded) as error:
            if first_error is None and delimiter != " ":
                first_error = error
            continue
        head = [row for row in head if not row.is_comment] or head
        split_row_count = sum(len(row.cells) > 1 for row in head)
        if head and 2 * split_row_count >= len(head):
            heads[delimiter] = head
    if first_error and set(heads) <= {" "}:
        raise first_error

    # A title splits on spaces too, perhaps into as many cells as the data. So score only the lines that another
    # delimiter splits, if there are any.
    scored_lines = {
        row.line_number for delimiter, head in heads.items() if delimiter != " " for row in head if len(row.cells) > 1
    }
    if scored_lines:
        for delimiter, head in heads.items():
            heads[delimiter] = [row for row in head if row.line_number in scored_lines]
    return max(heads, key=lambda delimiter: _score_split(heads[delimiter]), default=",")


def _score_split(rows: list[Row]) -> float:
    """Return the fraction of `rows` that have the modal length, minus the fraction of cells that look unsplit."""
    if not rows:
        return 0
    modal_row_count = max(Counter(len(row.cells) for row in rows).values())
    cells = [cell for row in rows[-DELIMITER_SAMPLE_ROWS:] for cell in take_edge_columns(row.cells)]
    unsplit_count = sum(UNSPLIT_CELL_PATTERN.search(cell) is not None for cell in cells)
    return modal_row_count / len(rows) - unsplit_count / len(cells)


def _read_with_polars(data: bytes, delimiter: str, plan: GridPlan, request: ReadRequest) -> Cells | None:
    """Return the cells, or None unless every line from the first data row on is exactly one complete row.

    The checks are needed because polars silently pads short rows.
    """
    column_count = len(plan.metadata.names)
    if data.startswith(ZLIB_SIGNATURES):
        return None
    if column_count < 2 or any(len(row.cells) != column_count for row in plan.first_rows):
        return None
    if data.endswith(b"\n\n"):
        data = data.rstrip(b"\n")
    first_line_number = plan.first_rows[0].line_number
    body_offset = _find_line_offset(data, first_line_number)
    row_count = data.count(b"\n", body_offset)
    if not data.endswith(b"\n"):
        row_count += 1
    request.limits.check_shape(row_count, column_count)
    if _has_irregular_quote(data, body_offset, delimiter) or _has_repeated_header(data, body_offset, plan.header):
        return None

    verbatim_columns = request.find_verbatim_columns(plan.metadata, plan.first_rows)
    decimal_parser = request.make_decimal_parser(plan.metadata.reading)
    may_have_thousands_points = decimal_parser.expects_decimal_commas and data.find(b".", body_offset) >= 0
    text_columns = range(column_count) if may_have_thousands_points else verbatim_columns
    columns = _read_columns(data, delimiter, plan, text_columns)
    if len(columns[0]) != row_count:
        return None
    if columns[-1].has_nulls() and _has_short_rows(data, body_offset, delimiter, columns):
        return None

    line_numbers = np.arange(first_line_number, first_line_number + row_count)
    cells = parse_columns(plan.metadata, columns, line_numbers, verbatim_columns, decimal_parser)
    return None if _has_blank_or_note_rows(cells) else cells


def _find_line_offset(data: bytes, line_number: int) -> int:
    offset = 0
    for _ in range(line_number - 1):
        offset = data.index(b"\n", offset) + 1
    return offset


def _has_irregular_quote(data: bytes, body_offset: int, delimiter: str) -> bool:
    """Return whether any quote after `body_offset` is not part of a whole quoted cell on one line, as in `5" pipe`.

    Such a quote makes polars warn or panic, and both write to standard error.
    """
    if data.find(b'"', body_offset) < 0:
        return False
    cell_character = f"[^{re.escape(delimiter)}\n]"
    quoted_cell = f'(?<!{cell_character})(?:"[^"\n]*+")++(?!{cell_character})'
    pattern = re.compile(f'[^"]*+(?:{quoted_cell}[^"]*+)*+'.encode())
    return pattern.fullmatch(data, body_offset) is None


def _has_repeated_header(data: bytes, body_offset: int, header: Row | None) -> bool:
    """Return whether the header line recurs after `body_offset`, as it does in concatenated files."""
    if header is None:
        return False
    header_line = data[:body_offset].split(b"\n")[header.line_number - 1]
    return data.find(header_line, body_offset) >= 0


def _read_columns(data: bytes, delimiter: str, plan: GridPlan, text_columns: Collection[int]) -> list[pl.Series]:
    """Read each column as Float64, or as String if it is in `text_columns` or has a cell that is not a plain number."""
    decimal_comma = plan.metadata.reading.decimal == ","
    sample_columns = zip(*(row.cells for row in plan.first_rows[:SCHEMA_SAMPLE_ROWS]), strict=True)
    schema = {
        str(index): pl.Float64 if index not in text_columns and _are_plain_numbers(sample, decimal_comma) else pl.String
        for index, sample in enumerate(sample_columns)
    }
    skipped_line_count = plan.first_rows[0].line_number - 1
    read_csv = partial(pl.read_csv, data, has_header=False, separator=delimiter, skip_lines=skipped_line_count)
    frame = read_csv(schema=schema, decimal_comma=decimal_comma, ignore_errors=True, truncate_ragged_lines=False)
    columns = frame.get_columns()
    failed_indices = [index for index, column in enumerate(columns) if not _is_fully_parsed(column)]
    if failed_indices:
        text_frame = read_csv(schema=dict.fromkeys(schema, pl.String), columns=failed_indices)
        for index, column in zip(failed_indices, text_frame, strict=True):
            columns[index] = column
    return columns


def _are_plain_numbers(cells: tuple[str, ...], decimal_comma: bool) -> bool:
    return all(PLAIN_NUMBER_PATTERN.fullmatch(cell.replace(",", ".") if decimal_comma else cell) for cell in cells)


def _is_fully_parsed(column: pl.Series) -> bool:
    """Return whether `column` is text, or has only finite numbers. polars gives null for a number it cannot parse."""
    return column.dtype == pl.String or (not column.has_nulls() and math.isfinite(column.sum()))


def _has_short_rows(data: bytes, body_offset: int, delimiter: str, columns: list[pl.Series]) -> bool:
    """Return whether polars padded any row, by counting the delimiters outside quotes."""
    texts = pl.concat([column for column in columns if column.dtype == pl.String])
    quoted_count = texts.str.count_matches(delimiter, literal=True).sum()
    total_count = data.count(delimiter.encode(), body_offset)
    expected_count = len(columns[0]) * (len(columns) - 1)
    return total_count - quoted_count != expected_count


def _has_blank_or_note_rows(cells: Cells) -> bool:
    """Return whether any row is blank after its first cell. Only `read_grid` can classify such a row."""
    candidate_rows = np.flatnonzero(np.isnan(cells.numbers[-1]) & (cells.codes[-1] == 0))
    is_blank = np.isnan(cells.numbers[1:, candidate_rows]) & (cells.codes[1:, candidate_rows] == 0)
    return bool(is_blank.all(axis=0).any())
