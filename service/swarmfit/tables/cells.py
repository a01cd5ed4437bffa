"""A table's cells as numbers or strings, before column types and roles are inferred.

Two arrays hold all cells, so operations are vectorized over the whole table instead of looping over up to 100,000
columns. Strings are dictionary-encoded, so Python code visits only the distinct ones.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from swarmfit.errors import quote_names
from swarmfit.schema import Schema
from swarmfit.tables import cell_parsing
from swarmfit.tables.column_names import deduplicate_names, group_duplicate_names, make_placeholder_name
from swarmfit.tables.options import Reading

# swarmfit.compiled defines these aliases too, but importing it loads Numba.
Float64Array = NDArray[np.float64]
IndexArray = NDArray[np.intp]
BoolArray = NDArray[np.bool_]
UInt32Array = NDArray[np.uint32]

HEADER_LENGTH_BYTES = 8
"""The size of the length prefix of serialized cells."""
ARRAY_ALIGNMENT_BYTES = 8
"""The alignment of the first serialized array: the largest item size."""


class FileMetadata(Schema):
    """A file's column names, layout, declared column roles and parser warnings."""

    names: list[str]
    reading: Reading
    declared_target: str | None = None
    declared_categorical: list[str] = Field(default_factory=list)
    declared_notes: list[str] = Field(default_factory=list)
    """The columns that the file declares as sample annotations rather than features."""
    warnings: list[str] = Field(default_factory=list)
    namesakes: list[list[str]] = Field(default_factory=list)
    """For each name that the header repeats, the deduplicated `names` of its columns."""

    @staticmethod
    def from_header(
        header: Sequence[str], reading: Reading, warnings: Sequence[str] = (), **declared: Any
    ) -> FileMetadata:
        """Build the metadata from a raw `header`, with a warning if duplicate names had to be renamed."""
        duplicate_groups = group_duplicate_names(header)
        renamed = [name for group in duplicate_groups for name in group[1:]]
        if renamed:
            warnings = [*warnings, f"Columns that repeat an earlier one's name were read as {quote_names(renamed)}."]
        return FileMetadata(
            names=deduplicate_names(header),
            reading=reading,
            warnings=list(warnings),
            namesakes=duplicate_groups,
            **declared,
        )

    @property
    def layout_hint(self) -> str:
        """A sentence for error messages that names the options that correct a misdetected layout, if there are any."""
        if self.reading.sheet:
            format_option = "sheet"
        elif self.reading.delimiter:
            format_option = "delimiter"
        else:
            return ""
        return f" If that is not the table, set `{format_option}` or `header` or `header_row` or `transpose`."


class _SerializedHeader(Schema):
    """The JSON header of serialized cells. Its field names are part of the storage format."""

    format: Literal[1] = 1
    heading: FileMetadata
    rows: int
    words: list[str]
    """`Cells.strings`."""
    worded_columns: list[int]
    """The indices of the columns that contain strings. Only their codes are stored."""
    blank_lines: Sequence[int] = ()


@dataclass(frozen=True, eq=False)
class Cells:
    """A table in column-major order, in which a cell has a numeric value, a string code, both or neither."""

    metadata: FileMetadata
    numbers: Float64Array
    """The numeric values, of shape (columns, rows). NaN where a cell is not a number."""
    codes: UInt32Array
    """Indices into `strings`, of shape (columns, rows). 0 where a cell is blank or a number whose text is not kept."""
    strings: list[str]
    line_numbers: IndexArray
    """Each row's line number in the file."""
    blank_lines: Sequence[int] = ()
    """The sorted line numbers of the table's blank rows, which the arrays omit."""

    def __len__(self) -> int:
        return len(self.line_numbers)

    @property
    def nbytes(self) -> int:
        """The approximate length of `to_bytes()`."""
        string_column_count = int(self.has_strings.sum())
        bytes_per_row = 8 + 4 * string_column_count  # an int64 line number and the uint32 codes
        return self.numbers.nbytes + len(self) * bytes_per_row + sum(map(len, self.strings))

    def compute_row_numbers(self) -> IndexArray:
        """Return each row's 1-based number among the data rows, counting blank rows. Call it before `take_rows`."""
        preceding_blank_counts = np.searchsorted(self.blank_lines, self.line_numbers)
        return np.arange(1, len(self) + 1) + preceding_blank_counts

    @cached_property
    def has_strings(self) -> BoolArray:
        """A mask of the columns that have at least one string code."""
        return np.asarray(self.codes.any(axis=1))

    def is_blank(self, column: int) -> bool:
        return not self.has_strings[column] and bool(np.isnan(self.numbers[column]).all())

    def is_margin(self, column: int) -> bool:
        """Return whether `column` is outside the table: unnamed and mostly blank (all blank, without a header)."""
        if not self._is_unnamed(column):
            return False
        is_blank_cell = np.isnan(self.numbers[column]) & (self.codes[column] == 0)
        if self.metadata.reading.header:
            return bool(is_blank_cell.mean() > 0.5)
        return bool(is_blank_cell.all())

    def _is_unnamed(self, column: int) -> bool:
        return self.metadata.names[column] == make_placeholder_name(column)

    @property
    def trimmed_column_count(self) -> int:
        """The number of columns, excluding the blank, unnamed ones that trailing delimiters create."""
        column_count = len(self.metadata.names)
        while column_count and self._is_unnamed(column_count - 1) and self.is_blank(column_count - 1):
            column_count -= 1
        return column_count

    def take_rows(self, rows: BoolArray | slice) -> Cells:
        if isinstance(rows, np.ndarray) and rows.all():
            return self
        return replace(
            self, numbers=self.numbers[:, rows], codes=self.codes[:, rows], line_numbers=self.line_numbers[rows]
        )

    def extract_column(self, column: int, rows: IndexArray) -> Cells:
        """Return `rows` of `column` as a single-column table, with `rows` as its line numbers."""
        return replace(
            self, numbers=self.numbers[column, rows][None], codes=self.codes[column, rows][None], line_numbers=rows
        )

    def with_warning(self, text: str) -> Cells:
        warnings = [*self.metadata.warnings, text]
        return replace(self, metadata=self.metadata.model_copy(update={"warnings": warnings}))

    def format_location(self, column: int, row: int) -> str:
        """Return a cell's location in the file for an error message, such as `'mass' at row 3`."""
        axis_name = "column" if self.metadata.reading.transpose else "row"
        return f"{self.metadata.names[column]!r} at {axis_name} {self.line_numbers[row]}"

    def factorize_strings(self, column: int) -> tuple[list[str], IndexArray]:
        """Return the distinct non-numeric strings of `column`, and each row's index into them (-1 for other cells)."""
        is_string = np.isnan(self.numbers[column]) & (self.codes[column] > 0)
        distinct_codes, string_indices = np.unique(self.codes[column, is_string], return_inverse=True)
        indices = np.full(len(self), -1)
        indices[is_string] = string_indices
        return [self.strings[code] for code in distinct_codes.tolist()], indices

    def factorize_column(self, column: int, *, verbatim: bool = False) -> tuple[list[str], IndexArray]:
        """Return the distinct values of `column` as text, and each row's index into them (-1 for a blank cell).

        `1`, `1.0` and `+1` are the same value unless `verbatim` is set. Zero-padded numbers such as `01` and `1.10`
        are identifiers, and always keep their original text. So do durations.
        """
        numbers = self.numbers[column]
        codes = self.codes[column]
        has_code = codes > 0
        has_number = ~np.isnan(numbers)
        number_codes = np.unique(codes[has_code & has_number]).tolist()
        verbatim_codes = [
            code for code in number_codes if verbatim or cell_parsing.VERBATIM_NUMBER_PATTERN.search(self.strings[code])
        ]
        is_string = has_code & (~has_number | np.isin(codes, verbatim_codes))
        is_number = has_number & ~is_string

        distinct_codes, string_indices = np.unique(codes[is_string], return_inverse=True)
        distinct_numbers, number_indices = np.unique(numbers[is_number], return_inverse=True)
        indices = np.full(len(self), -1)
        indices[is_string] = string_indices
        indices[is_number] = len(distinct_codes) + number_indices

        strings = [self.strings[code] for code in distinct_codes.tolist()]
        formatted_numbers = [cell_parsing.format_number(number) for number in distinct_numbers.tolist()]
        return strings + formatted_numbers, indices

    def get_verbatim_values(self, column: int) -> list[int | str | None]:
        """Return the cells of an id column as written: integers if all are integers, else strings. Blanks are None."""
        texts, indices = self.factorize_column(column, verbatim=True)
        are_integers = not self.has_strings[column] and all(text.isdecimal() for text in texts)
        values: list[int | str | None] = list(map(int, texts)) if are_integers else list(texts)
        values.append(None)  # selected by a blank cell's index, -1
        return [values[index] for index in indices.tolist()]

    def to_bytes(self) -> bytes:
        return b"".join(self.to_buffers())

    def to_buffers(self) -> list[memoryview]:
        """Serialize the table as a length-prefixed JSON header and three little-endian arrays.

        Each array is aligned to its item size. No large array is copied or converted, whatever the table's shape;
        Parquet, in contrast, is slow for wide tables.
        """
        string_columns = np.flatnonzero(self.has_strings).tolist()
        header = _SerializedHeader(
            heading=self.metadata,
            rows=len(self),
            words=self.strings,
            worded_columns=string_columns,
            blank_lines=self.blank_lines,
        )
        header_json = header.model_dump_json().encode()
        header_json += b" " * (-len(header_json) % ARRAY_ALIGNMENT_BYTES)
        length_prefix = len(header_json).to_bytes(HEADER_LENGTH_BYTES, "little")
        return [
            memoryview(length_prefix + header_json),
            _as_byte_view(self.line_numbers, "<i8"),
            _as_byte_view(self.numbers, "<f8"),
            _as_byte_view(self.codes[string_columns], "<u4"),
        ]

    @staticmethod
    def from_bytes(data: bytes) -> Cells:
        """Deserialize the output of `to_bytes`."""
        offset = HEADER_LENGTH_BYTES + int.from_bytes(data[:HEADER_LENGTH_BYTES], "little")
        header = _SerializedHeader.model_validate_json(data[HEADER_LENGTH_BYTES:offset])
        column_count = len(header.heading.names)
        row_count = header.rows

        line_numbers = np.frombuffer(data, "<i8", row_count, offset)
        offset += line_numbers.nbytes
        numbers = np.frombuffer(data, "<f8", column_count * row_count, offset).reshape(column_count, row_count)
        offset += numbers.nbytes
        codes = np.zeros(numbers.shape, np.uint32)
        codes[header.worded_columns] = np.frombuffer(data, "<u4", offset=offset).reshape(-1, row_count)
        return Cells(header.heading, numbers, codes, header.words, line_numbers, header.blank_lines)


def _as_byte_view(array: NDArray[Any], dtype: str) -> memoryview:
    return np.ascontiguousarray(array, dtype).reshape(-1).view(np.uint8).data
