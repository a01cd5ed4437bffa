"""The streaming CSV writer that every download uses."""

import re
from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from typing import Any

import numpy as np
import orjson
from numpy.typing import NDArray

from swarmfit.tables.cell_parsing import PLAIN_NUMBER_PATTERN

CELLS_PER_CHUNK = 200_000
CONTROL_CHARACTER_PATTERN = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f]")
"""Control characters, which are escaped because terminals interpret them and many parsers stop at a NUL."""
NEEDS_QUOTES_PATTERN = re.compile(r'[",\t\r\n]')
FORMULA_PREFIX_PATTERN = re.compile(r"[\t\r\n]|\s*[=+\-@＝＋－＠]")
EMBEDDED_FORMULA_PATTERN = re.compile(r'(?<=[;\t\r\n])(?=[ "]*[=+\-@])')
"""A position within a field where a spreadsheet that splits on semicolons or tabs would start a formula cell."""

ColumnValues = Sequence[Any] | NDArray[Any]


def iter_row_slices(row_count: int, column_count: int) -> Iterator[slice]:
    """Return row slices of about `CELLS_PER_CHUNK` cells. There is at least one, even if `row_count` is 0."""
    rows_per_chunk = max(1, CELLS_PER_CHUNK // column_count)
    return (slice(start, start + rows_per_chunk) for start in range(0, max(row_count, 1), rows_per_chunk))


def write_csv(columns: Iterable[tuple[str, ColumnValues]], has_header: bool = True) -> Iterator[bytes]:
    """Yield chunks of UTF-8 CSV for `columns`, which are (name, values) pairs.

    None and NaN become empty fields, and text is escaped so that a spreadsheet cannot evaluate it as a formula.
    """
    names, column_values = zip(*columns, strict=True)
    row_count = max(map(len, column_values))
    for row_slice in iter_row_slices(row_count, len(names)):
        # The csv module inspects every character, which takes longer than the predictions that it would write.
        column_fields = [_format_fields(values[row_slice]) for values in column_values]
        lines = list(map(",".join, zip(*column_fields, strict=True)))
        if has_header and row_slice.start == 0:
            lines.insert(0, ",".join(map(_escape_field, names)))
        lines.append("")  # terminates the last line
        yield "\r\n".join(lines).encode(errors="replace")


def _format_fields(values: ColumnValues) -> list[str]:
    if isinstance(values, np.ndarray):
        if values.dtype.kind in "iuf" and len(values) and not np.isinf(values).any():
            # orjson formats a whole array at once, and writes NaN as null.
            json_array = orjson.dumps(np.ascontiguousarray(values), option=orjson.OPT_SERIALIZE_NUMPY)
            return json_array[1:-1].decode().replace("null", "").split(",")
        values = values.tolist()
    escape_field = cache(_escape_field)  # labels repeat
    # `value != value` detects NaN in a value of any type.
    return ["" if value is None or value != value else escape_field(str(value)) for value in values]


def _escape_field(text: str) -> str:
    """Escape control characters, prefix formulas with `'`, and quote the field if necessary."""
    text = CONTROL_CHARACTER_PATTERN.sub(lambda match: f"\\u{ord(match[0]):04x}", text)
    text = EMBEDDED_FORMULA_PATTERN.sub("'", text)
    if FORMULA_PREFIX_PATTERN.match(text) and not PLAIN_NUMBER_PATTERN.fullmatch(text):
        text = f"'{text}"
    if NEEDS_QUOTES_PATTERN.search(text):
        return '"' + text.replace('"', '""') + '"'
    return text
