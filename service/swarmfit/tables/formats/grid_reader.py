"""Conversion of rows of text to `Cells`, shared by all formats without typed columns."""

import math
import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import timedelta
from itertools import chain, islice, pairwise, zip_longest
from operator import eq
from typing import Any

import numpy as np
import polars as pl

from swarmfit.errors import InvalidInput, format_numbered_items
from swarmfit.tables.cell_parsing import (
    NUMERIC_MISSING_TOKENS,
    ZERO_PADDED_PATTERN,
    NativeNumberText,
    clean_text,
    format_number,
    is_number_like,
)
from swarmfit.tables.cells import Cells, FileMetadata
from swarmfit.tables.column_names import (
    deduplicate_names,
    is_id_name,
    is_target_name,
    locate_columns,
    make_placeholder_name,
    normalize_name,
)
from swarmfit.tables.durations import parse_duration
from swarmfit.tables.formats.column_parsing import parse_columns
from swarmfit.tables.formats.decimal_separators import DecimalParser
from swarmfit.tables.formats.layout import MAX_HEAD_ROWS, Layout, Row, detect_layout, take_edge_columns, take_head
from swarmfit.tables.limits import TableLimits
from swarmfit.tables.options import DecimalSeparator, Reading, ReadingOptions

CELLS_PER_CHUNK = 200_000
"""The number of cells buffered as Python strings before they move to polars and the limits are checked."""
FORMATS_WITH_NATIVE_NUMBERS = ("xlsx", "xls", "json")
MIN_LABEL_ROW_COLUMNS = 4
MAX_GROUP_NAME_LENGTH = 1000
"""The length to which a heading is truncated before it is copied into the name of each column below it."""
MAX_ID_LENGTH = 1000
SENTINEL_ROW = Row(0, ())
"""An empty row that marks the end of the input."""
FRACTIONAL_PART_PATTERN = re.compile(r"[.,](.+)")
WORD_PATTERN = re.compile(r"[^\W_]+")


@dataclass(frozen=True)
class ReadRequest:
    """The options, limits and hints for reading one file."""

    options: ReadingOptions
    limits: TableLimits
    reading: Reading
    """The properties of the file that have been detected so far."""
    expected_names: Collection[str]
    """Column names that the header probably has."""
    verbatim_names: Collection[str]
    """The names of columns that keep their original text, besides those that are named like ids."""
    training_reading: Reading | None
    """The properties of the training file if this file holds new rows for a model, and None for a dataset upload."""

    def copy_reading(self, **updates: object) -> Reading:
        return self.reading.model_copy(update=updates)

    def find_verbatim_columns(self, metadata: FileMetadata, head: Sequence[Row]) -> set[int]:
        """Return the indices of the columns that must keep their original text, because they may hold ids or codes."""
        names = metadata.names
        has_header = metadata.reading.header
        indices = {index for index, name in enumerate(names) if is_id_name(name)}
        indices.update(locate_columns(self.verbatim_names, names).values())
        if has_header:  # an unnamed first column holds row names
            placeholder_name = make_placeholder_name(0)
            indices.update(index for index, name in enumerate(names) if name == placeholder_name)

        if self.training_reading is None:  # only an uploaded dataset's columns can be assigned other roles later
            for index in take_edge_columns(range(len(names))):
                cells = [row.cells[index].strip() for row in head if index < len(row.cells)]
                if _is_possible_code_column(cells):
                    indices.add(index)
        elif has_header and normalize_name(names[0]) not in map(normalize_name, self.expected_names):
            indices.add(0)  # new rows may have an id column under any name
        return indices

    def infer_decimal_separator(self, rows: Iterable[Row]) -> DecimalSeparator | None:
        """Return the decimal separator from the options, or else from `rows`, or else from the training file."""
        if self.options.decimal:
            return self.options.decimal
        # The exact type check excludes NativeNumberText, whose decimal point says nothing about the file's locale.
        texts = ([cell.strip() if type(cell) is str else "" for cell in take_edge_columns(row.cells)] for row in rows)
        columns = zip_longest(*texts, fillvalue="")
        return DecimalParser.infer_file_separator(columns) or self._get_training_decimal_separator()

    def make_decimal_parser(self, reading: Reading) -> DecimalParser:
        training_separator = self.training_reading.decimal if self.training_reading else None
        is_confirmed = reading.decimal is not None and reading.decimal in (self.options.decimal, training_separator)
        return DecimalParser(reading.decimal, is_confirmed, reading.delimiter)

    def _get_training_decimal_separator(self) -> DecimalSeparator | None:
        """Return the training file's decimal separator if both files have the same delimiter."""
        delimiter = self.reading.delimiter
        if self.training_reading is None or not delimiter or delimiter != self.training_reading.delimiter:
            return None
        return self.training_reading.decimal


def _is_possible_code_column(cells: list[str]) -> bool:
    """Return whether `cells` may be codes, for which `1.10` differs from `1.1`, and `042` from `42`."""
    fraction_lengths = set(map(len, FRACTIONAL_PART_PATTERN.findall("\n".join(cells))))
    adjacent_repeat_count = sum(map(eq, cells, cells[1:], strict=False))
    has_runs = 2 * adjacent_repeat_count >= len(cells) - 1
    if fraction_lengths and has_runs:  # in a sorted column, `1.10` may first appear after the head
        return True
    has_fixed_precision = len(fraction_lengths) == 1
    return not has_fixed_precision and any(map(ZERO_PADDED_PATTERN.search, cells))


@dataclass(frozen=True)
class GridPlan:
    """The layout detected from a file's head, and the rows that are still to be read."""

    metadata: FileMetadata
    header: Row | None
    min_cell_count: int
    """The minimum number of cells in a row. Trailing unnamed columns may be omitted."""
    first_rows: list[Row]
    """The data rows in the head."""
    remaining_rows: Iterator[Row]
    data_start_line: int
    """The line on which the data starts, which may be blank."""
    blank_lines: list[int]
    """The line numbers of blank and skipped rows. The list grows as `remaining_rows` is consumed."""

    def attach_blank_lines(self, cells: Cells) -> Cells:
        """Return `cells` with the blank lines between the start of the data and its last row."""
        last_line = int(cells.line_numbers[-1])
        blank_lines = sorted(line for line in self.blank_lines if self.data_start_line <= line < last_line)
        return replace(cells, blank_lines=blank_lines)


def read_grid(rows: Iterator[Row], request: ReadRequest) -> Cells:
    """Detect the layout of `rows`, and convert the table in them to cells."""
    if request.options.transpose:
        rows = _transpose_rows(rows, request.limits)
    plan = plan_grid(rows, request)
    data_rows = _iter_data_rows(plan, is_prediction_input=request.training_reading is not None)
    cells = read_rows(plan.metadata, data_rows, request)
    return plan.attach_blank_lines(cells)


def plan_grid(rows: Iterator[Row], request: ReadRequest) -> GridPlan:
    """Consume the head of `rows`, and detect the column names, the decimal separator and the first data row."""
    blank_lines: list[int] = []
    rows = _skip_blank_rows(rows, blank_lines)
    head = take_head(rows)
    if not head:
        raise InvalidInput("The file is empty.")
    layout = detect_layout(head, request.options, request.expected_names)
    raw_names = _build_column_names(layout, request.expected_names)
    request.limits.check_shape(1, len(raw_names))
    reading = request.copy_reading(
        decimal=request.infer_decimal_separator(layout.data_rows),
        header=layout.header is not None,
        header_row=layout.header.line_number if layout.header else None,
        data_row=layout.data_rows[0].line_number,
        transpose=request.options.transpose,
    )

    warnings = []
    skipped_lines = [row.line_number for row in layout.skipped_rows if not row.is_comment]
    if skipped_lines:
        warnings.append(
            f"Skipped as titles, units or further headings: {format_numbered_items('row', skipped_lines)}. "
            "If that is wrong, set `header_row` and `data_row`."
        )
    declared_roles = _parse_declared_roles(layout, deduplicate_names(raw_names))
    metadata = FileMetadata.from_header(raw_names, reading, warnings, **declared_roles)

    if layout.header:
        min_cell_count = _get_trimmed_length(raw_names)
    else:
        max_data_length = max(_get_trimmed_length(row.cells) for row in layout.data_rows)
        min_cell_count = min(len(raw_names), max_data_length)
    data_start_line = request.options.data_row or _find_data_start_line(layout)
    return GridPlan(metadata, layout.header, min_cell_count, layout.data_rows, rows, data_start_line, blank_lines)


def _parse_declared_roles(layout: Layout, names: list[str]) -> dict[str, Any]:
    """Return the `FileMetadata` fields for the target and note columns that a subheader declares, as in Orange files.

    Raise `InvalidInput` if a subheader holds class labels, which means that the samples are in columns.
    """
    subheaders = [row for row in layout.skipped_rows if layout.header and row.line_number > layout.header.line_number]
    for row in subheaders:
        starts_with_target_name = is_target_name(row.cells[0]) and row.cells[0] != names[0]
        is_mostly_filled = 2 * row.nonblank_count > len(names)
        if starts_with_target_name and is_mostly_filled and len(names) >= MIN_LABEL_ROW_COLUMNS:
            raise InvalidInput(
                f"Row {row.line_number} is a row of labels, so the samples seem to be in columns. "
                "Set `transpose` to true."
            )
    roles = [(name, cell.strip()) for row in subheaders for name, cell in zip(names, row.cells, strict=False)]
    return {
        "declared_target": next((name for name, role in roles if is_target_name(role)), None),
        "declared_notes": [name for name, role in roles if role in ("meta", "ignore")],
    }


def _skip_blank_rows(rows: Iterator[Row], blank_lines: list[int]) -> Iterator[Row]:
    """Yield the non-blank `rows`, and append the line numbers of the others to `blank_lines`."""
    for row in rows:
        if any(map(str.strip, row.cells)):
            yield row
        else:
            blank_lines.append(row.line_number)


def _find_data_start_line(layout: Layout) -> int:
    """Return the first line of the data. Blank rows count as data below a header or units, but not below a title."""
    if layout.header:
        return max(row.line_number for row in [layout.header, *layout.skipped_rows]) + 1
    return layout.data_rows[0].line_number if layout.skipped_rows else 1


def _get_trimmed_length(cells: Sequence[str]) -> int:
    """Return the length of `cells` without trailing blank cells."""
    return next((length for length in range(len(cells), 0, -1) if cells[length - 1].strip()), 0)


def _build_column_names(layout: Layout, expected_names: Collection[str]) -> list[str]:
    """Return one name per column, not yet deduplicated. An unnamed column gets an empty string."""
    row_lengths = sorted(len(row.cells) for row in layout.data_rows)
    median_length = row_lengths[len(row_lengths) // 2]
    if layout.header is None:
        return [""] * median_length

    names = list(layout.header.cells)
    if names[0] == "#" and len(names) == median_length + 1:
        del names[0]
    elif names[0].startswith("#") and len(names[0]) > 1 and not names[0].startswith("# of"):
        names[0] = names[0].lstrip("#")

    max_data_length = max(_get_trimmed_length(row.cells) for row in layout.data_rows)
    lacks_one_name = len(names) > 1 and len(names) + 1 == median_length == max_data_length
    first_cells = {row.cells[0] for row in layout.data_rows}
    if lacks_one_name and len(first_cells) == len(layout.data_rows):
        return ["", *names]  # R's write.table writes no header cell for the row names

    for row in layout.skipped_rows:
        if row.line_number == layout.header.line_number - 1 and len(row.cells) == len(names):
            names = _merge_header_rows(row.cells, names, expected_names)
    column_count = max(_get_trimmed_length(names), median_length)
    return names[:column_count]


def _merge_header_rows(upper_row: Sequence[str], lower_row: list[str], expected_names: Collection[str]) -> list[str]:
    """Return the names of a two-row header.

    A blank name takes the cell above it, except in the first column. A duplicate name is prefixed with its group name,
    which is the nearest non-blank cell of `upper_row` at or before its index.
    """
    name_counts = Counter(lower_row)
    names = []
    group_name = ""
    for index, (upper_cell, name) in enumerate(zip(upper_row, lower_row, strict=True)):
        group_name = upper_cell.strip()[:MAX_GROUP_NAME_LENGTH] or group_name
        if index > 0 and not name.strip():
            names.append(upper_cell)
        elif name_counts[name] > 1 and name.strip() not in expected_names:
            names.append(f"{group_name} {name}")
        else:
            names.append(name)
    return names


def _iter_data_rows(plan: GridPlan, *, is_prediction_input: bool) -> Iterator[Row]:
    """Yield the data rows at the table's width, skipping comments, repeated headers and footer notes."""
    column_count = len(plan.metadata.names)
    header_cells = list(map(clean_text, plan.header.cells)) if plan.header else None
    is_space_delimited = plan.metadata.reading.delimiter == " "
    pending_notes: list[Row] = []  # a footer, unless more data follows
    previous_row = last_data_row = plan.first_rows[0]

    def is_comment_line(row: Row) -> bool:
        if not row.is_comment:
            return False
        return len(row.cells) < plan.min_cell_count or (row.nonblank_count == 1 and column_count > 1)

    def is_id_only_sample(row: Row) -> bool:
        has_all_cells = len(row.cells) >= column_count
        return is_prediction_input and has_all_cells and _has_same_id_format(row.cells[0], last_data_row.cells[0])

    for row, next_row in pairwise(chain(plan.first_rows, plan.remaining_rows, [SENTINEL_ROW])):
        cells = row.cells
        # Comparing the last cell first avoids cleaning every row.
        if header_cells and cells[-1].strip() == header_cells[-1] and list(map(clean_text, cells)) == header_cells:
            plan.blank_lines.append(row.line_number)
            _warn_once(plan, "Rows that repeat the header were skipped.")
        elif len(cells) == column_count and cells[-1].strip() and not pending_notes:
            yield row
            last_data_row = row
        elif is_comment_line(row):
            if len(cells) >= column_count:  # it occupies a spreadsheet row, and may be an id such as #12
                plan.blank_lines.append(row.line_number)
        elif _is_note(row, column_count) and not is_id_only_sample(row):
            pending_notes.append(row)
        else:
            # Excel omits trailing delimiters, but only for whole blocks of rows. An isolated short row is an error.
            is_in_block = any(other is not row and len(other.cells) == len(cells) for other in (previous_row, next_row))
            needs_padding = is_in_block and len(cells) < plan.min_cell_count and not is_space_delimited
            if needs_padding:
                _warn_once(plan, "Blocks of short rows were padded with blank cells.")
            for note in pending_notes:
                yield _normalize_row_length(note, column_count, plan.min_cell_count)
            pending_notes.clear()
            yield _normalize_row_length(row, column_count, 0 if needs_padding else plan.min_cell_count)
            last_data_row = row
        previous_row = row
    if pending_notes:
        plan.metadata.warnings.append(
            f"The rows from {pending_notes[0].line_number} on hold only a note each, and were skipped."
        )


def _warn_once(plan: GridPlan, warning: str) -> None:
    if warning not in plan.metadata.warnings:
        plan.metadata.warnings.append(warning)


def _is_note(row: Row, column_count: int) -> bool:
    """Return whether `row` holds only one text or one key-value pair, and is much emptier than a data row."""
    first_cell = row.cells[0].strip()
    may_be_key_value = first_cell.endswith(":") or 2 * len(row.cells) <= column_count
    max_note_cells = 2 if may_be_key_value else 1
    is_sparse = row.nonblank_count <= max_note_cells < column_count - 1
    return is_sparse and bool(first_cell) and not is_number_like(first_cell)


def _has_same_id_format(text: str, previous_id: str) -> bool:
    """Return whether `text` and `previous_id` could belong to one series of ids, as `S-10` and `S-9` do."""
    if len(previous_id) > MAX_ID_LENGTH:
        return False
    previous_id = previous_id.strip()
    if is_number_like(previous_id) or previous_id.lower() in NUMERIC_MISSING_TOKENS:
        return False
    return WORD_PATTERN.sub("a", text.strip()) == WORD_PATTERN.sub("a", previous_id)


def _normalize_row_length(row: Row, column_count: int, min_cell_count: int) -> Row:
    """Return `row` with `column_count` cells, by adding or removing trailing blank cells."""
    if len(row.cells) < min_cell_count or _get_trimmed_length(row.cells) > column_count:
        raise InvalidInput(
            f"Row {row.line_number} has {len(row.cells)} cells, but the table has {column_count} columns. "
            "Correct the row, quoting any cell that holds the delimiter, or set `delimiter` or `header_row`."
        )
    padding = [""] * (column_count - len(row.cells))
    return Row(row.line_number, [*row.cells[:column_count], *padding])


def _transpose_rows(rows: Iterator[Row], limits: TableLimits) -> Iterator[Row]:
    """Return the table's columns as rows numbered from 1, without titles, comments and export metadata."""
    table_rows: list[Row] = []
    column_count = 0
    for row in rows:
        nonblank_count = row.nonblank_count
        is_sparse_row = nonblank_count == 1 and len(row.cells) > 1 and not row.is_comment
        if nonblank_count > 1 or (table_rows and is_sparse_row):
            table_rows.append(row)
            column_count = max(column_count, _get_trimmed_length(row.cells))
            limits.check_shape(column_count - 1, len(table_rows))
    while table_rows and 2 * _get_trimmed_length(table_rows[0].cells) < column_count:  # export metadata
        del table_rows[0]
    if table_rows and len(table_rows[0].cells) == column_count - 1:  # no header cell above the row names
        header = table_rows[0]
        table_rows[0] = Row(header.line_number, ["", *header.cells])
    grid = [_normalize_row_length(row, column_count, column_count).cells for row in table_rows]
    columns = zip_longest(*grid, fillvalue="")
    return (Row(column_number, cells) for column_number, cells in enumerate(columns, 1))


def read_rows(metadata: FileMetadata, rows: Iterable[Row], request: ReadRequest) -> Cells:
    """Convert `rows` to cells. Every row must have one cell for each of `metadata.names`."""
    column_count = len(metadata.names)
    has_native_numbers = metadata.reading.format in FORMATS_WITH_NATIVE_NUMBERS
    rows = iter(rows)
    head = list(islice(rows, MAX_HEAD_ROWS))

    line_numbers: list[int] = []
    buffer: list[str] = []
    chunks: list[pl.Series] = []
    native_values: list[float] = []
    text_length = 0
    for line_number, cells in chain(head, rows, [SENTINEL_ROW]):
        buffer += cells
        if cells:
            line_numbers.append(line_number)
        if len(buffer) >= CELLS_PER_CHUNK or not cells:
            request.limits.check_shape(len(line_numbers), column_count)
            text_length += sum(map(len, buffer))  # sparse rows and workbooks can repeat a text that is stored once
            request.limits.check_bytes(text_length)
            chunks.append(pl.Series(buffer, dtype=pl.String))
            if has_native_numbers:
                native_values += [
                    (parse_duration(cell) if ":" in cell else float(cell))
                    if type(cell) is NativeNumberText
                    else math.nan
                    for cell in buffer
                ]
            buffer = []
    row_count = len(line_numbers)
    if not row_count:
        raise InvalidInput("The file has no rows of data.")

    shape = (row_count, column_count)
    column_major_order = np.arange(row_count * column_count, dtype=np.uint32).reshape(shape).T.ravel()
    texts = pl.concat(chunks, rechunk=True).gather(column_major_order)
    columns = [texts.slice(index * row_count, row_count) for index in range(column_count)]
    verbatim_columns = request.find_verbatim_columns(metadata, head)
    decimal_parser = request.make_decimal_parser(metadata.reading)
    native_numbers = np.reshape(native_values, shape).T if has_native_numbers else None
    return parse_columns(metadata, columns, np.array(line_numbers), verbatim_columns, decimal_parser, native_numbers)


def format_cell_value(value: object) -> str:
    """Return a typed value from a workbook or JSON as the text that a delimited file would hold."""
    if isinstance(value, str):
        return value
    if isinstance(value, float):
        return NativeNumberText(format_number(value))
    if isinstance(value, timedelta):
        return NativeNumberText(value)
    if value is None:
        return ""
    if isinstance(value, bool):
        return str(value).lower()
    return str(value)
