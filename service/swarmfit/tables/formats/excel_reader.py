"""Reader for Excel workbooks, xlsx and xls."""

import io
import re
import zipfile
import zlib
from dataclasses import replace
from typing import Any

from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from swarmfit.errors import InvalidInput, quote_names
from swarmfit.tables.cells import Cells
from swarmfit.tables.formats.grid_reader import ReadRequest, format_cell_value, read_grid
from swarmfit.tables.formats.layout import Row
from swarmfit.tables.limits import TableLimits

XLSX_SIGNATURE = b"PK\x03\x04"
XLS_SIGNATURE = b"\xd0\xcf\x11\xe0"
NONEMPTY_CELL_PATTERN = re.compile(rb"""[<:]c\s[^<>]*?\br=["']([A-Za-z]{1,8})(\d{1,12})["'][^<>/]*>""")
"""The opening XML tag of a cell with content. The groups are its column letters and its row number."""
SHEET_SAMPLE_ROWS = 50
MIN_NUMERIC_CELLS = 20
"""The number of numeric cells in a sheet's sample rows from which it counts as data rather than notes."""
INVALID_WORKBOOK_MESSAGE = "The file is not an Excel workbook, or is damaged or locked. Send xlsx or CSV, not zipped."


def read_workbook(data: bytes, request: ReadRequest) -> Cells:
    is_xlsx = data.startswith(XLSX_SIGNATURE)
    requested_sheet = request.options.sheet
    try:
        if is_xlsx:
            _check_xlsx_size(data, request.limits)
        workbook = CalamineWorkbook.from_filelike(io.BytesIO(data))
        visible_names = _list_visible_sheets(workbook)
        if requested_sheet is None:
            sheet = _load_default_sheet(workbook, visible_names)
        else:
            sheet = _load_requested_sheet(workbook, requested_sheet)
        values = _read_sheet_values(sheet, request.limits)
    except CalamineError, zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, ValueError, OSError:
        raise InvalidInput(INVALID_WORKBOOK_MESSAGE) from None

    reading = request.copy_reading(format="xlsx" if is_xlsx else "xls", sheet=sheet.name)
    rows = (Row(line_number, [format_cell_value(value) for value in row]) for line_number, row in enumerate(values, 1))
    cells = read_grid(rows, replace(request, reading=reading))
    other_names = [name for name in visible_names if name != sheet.name]
    if requested_sheet is None and other_names:
        warning = f"The sheet {sheet.name!r} was read. To read {quote_names(other_names)}, set `sheet`."
        return cells.with_warning(warning)
    return cells


def _check_xlsx_size(data: bytes, limits: TableLimits) -> None:
    """Enforce `limits` on the uncompressed size and on each sheet's bounding box.

    calamine allocates the whole bounding box, so a tiny file with one distant cell could exhaust memory.
    """
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        if "xl/workbook.xml" not in archive.namelist():
            raise InvalidInput(INVALID_WORKBOOK_MESSAGE)
        uncompressed_size = sum(member.file_size for member in archive.infolist())
        limits.check_bytes(uncompressed_size, "Save it as CSV, which is far smaller.")
        for member in archive.infolist():
            column_letters = set()
            last_row = 0
            for match in NONEMPTY_CELL_PATTERN.finditer(archive.read(member)):
                column_letters.add(match[1])
                last_row = max(last_row, int(match[2]))
            last_column = max(map(_parse_column_letters, column_letters), default=0)
            limits.check_shape(last_row - 1, last_column)


def _parse_column_letters(letters: bytes) -> int:
    """Return the column number for `letters`: 1 for A, and 27 for AA."""
    number = 0
    for letter in letters.upper():
        number = 26 * number + letter - ord("A") + 1
    return number


def _list_visible_sheets(workbook: CalamineWorkbook) -> list[str]:
    return [
        sheet.name
        for sheet in workbook.sheets_metadata
        if sheet.typ == SheetTypeEnum.WorkSheet and sheet.visible == SheetVisibleEnum.Visible
    ]


def _load_requested_sheet(workbook: CalamineWorkbook, name_or_position: str) -> CalamineSheet:
    """Return the sheet with that name or, if there is none, at that 1-based position."""
    names = workbook.sheet_names
    names_by_position = {str(position): name for position, name in enumerate(names, 1)}
    name = name_or_position if name_or_position in names else names_by_position.get(name_or_position)
    if name is None:
        raise InvalidInput(f"There is no `sheet` {name_or_position[:100]!r}. The workbook has {quote_names(names)}.")
    return workbook.get_sheet_by_name(name, load_merged_cells=True)


def _load_default_sheet(workbook: CalamineWorkbook, visible_names: list[str]) -> CalamineSheet:
    """Return the first visible sheet with at least `MIN_NUMERIC_CELLS` numbers, or else the largest one."""
    if not visible_names:
        raise InvalidInput("The workbook has no visible sheet of cells. Name one in `sheet`.")
    cell_counts = {}
    for name in visible_names:
        sheet = workbook.get_sheet_by_name(name, load_merged_cells=True)
        sample_rows = sheet.to_python(nrows=SHEET_SAMPLE_ROWS)
        numeric_count = sum(isinstance(value, int | float) for row in sample_rows for value in row)
        if numeric_count >= MIN_NUMERIC_CELLS:
            return sheet
        cell_counts[name] = sheet.height * sheet.width
    largest_name = max(cell_counts, key=cell_counts.__getitem__)
    return workbook.get_sheet_by_name(largest_name, load_merged_cells=True)


def _read_sheet_values(sheet: CalamineSheet, limits: TableLimits) -> list[list[Any]]:
    """Return the rows of `sheet`. A vertically merged cell, as labels often are, is copied to each of its rows."""
    limits.check_shape(sheet.height - 1, sheet.width)
    values = sheet.to_python(skip_empty_area=False)
    for (top, left), (bottom, _) in sheet.merged_cell_ranges or []:
        for row in values[top + 1 : bottom + 1]:
            if left < len(row):
                row[left] = values[top][left]
    return values
