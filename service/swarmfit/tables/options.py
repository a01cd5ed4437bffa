"""The user's options for parsing a file, and the layout that the parser reports."""

from typing import Annotated, Literal

from pydantic import Field, PositiveInt, field_validator

from swarmfit.schema import Schema

DecimalSeparator = Literal[".", ","]
Task = Literal["classification", "regression"]
LetterCase = Literal["keep", "merge"]
FileFormat = Literal["csv", "xlsx", "xls", "parquet", "arff", "keel", "json", "stata", "spss", "sas"]
MissingValues = tuple[Annotated[str, Field(max_length=200)], ...]

MAX_MISSING_VALUES = 200
"""The number of markers that a request may have. Stored roles and schemas may have more."""
NO_GROUP = "none"
NO_PIVOT = "none"
DELIMITER_NAMES = {"comma": ",", "semicolon": ";", "tab": "\t", "\\t": "\t", "space": " "}


class CellParsingOptions(Schema):
    """Options for parsing individual cells."""

    missing_values: MissingValues = ()
    """Additional missing-value markers, such as `-999` or `<0.01`."""
    letter_case: LetterCase | None = None
    """Whether labels or categories that differ only by letter case are different (`keep`) or the same (`merge`)."""
    limits_as_numbers: bool = False
    """Whether to read a detection limit, such as `<0.01` or `>100`, as its number."""


class ReadingOptions(CellParsingOptions):
    """Options for parsing a file. Each layout field overrides automatic detection."""

    missing_values: MissingValues = Field((), max_length=MAX_MISSING_VALUES)
    """Additional missing-value markers, such as `-999` or `<0.01`."""
    header: bool | None = None
    """Whether the file has a header row of column names."""
    header_row: PositiveInt | None = None
    """The number of the header row, counting every row of the file from 1."""
    data_row: PositiveInt | None = None
    """The number of the first data row."""
    delimiter: str | None = Field(None, pattern=r"^([\t -!#-~]|comma|semicolon|tab|\\t|space)$")
    """One character, or `comma`, `semicolon`, `tab` or `space`. A space matches any run of spaces and tabs."""
    decimal: DecimalSeparator | None = None
    encoding: str | None = None
    """A Python codec, such as `cp850`. By default, it is detected."""
    sheet: str | None = None
    """The name of a workbook's sheet, or its 1-based index."""
    transpose: bool = False
    """Whether samples are in columns."""

    @field_validator("delimiter")
    @classmethod
    def _resolve_delimiter_name(cls, delimiter: str | None) -> str | None:
        if delimiter is None:
            return None
        return DELIMITER_NAMES.get(delimiter, delimiter)


class Roles(CellParsingOptions):
    """The column roles and types that the user sets. Each field overrides inference."""

    target: str | None = None
    """The column to predict."""
    task: Task | None = None
    """Whether the target holds classes or numbers. By default, a target that looks continuous means regression."""
    group: str | None = None
    """The column that identifies each row's subject, or `none` if all rows are independent.
    By default, subjects and replicates are detected from the values."""
    ignore: tuple[str, ...] = ()
    """Columns to exclude from the features."""
    include: tuple[str, ...] = ()
    """Columns to use unchanged: as features even if they look like ids, and with `NA` as a category or class."""
    categorical: tuple[str, ...] = ()
    numeric: tuple[str, ...] = ()
    pivot_names: str | None = None
    """For a long table, with a row for each sample and analyte, the column that names the analytes.
    Each becomes a column, also in files to predict. `none` uses the rows of a long table as they stand."""
    pivot_values: str | None = None
    """For a long table, the column that holds the analytes' values."""

    @field_validator("ignore", "include", "categorical", "numeric")
    @classmethod
    def _drop_blank_names(cls, names: tuple[str, ...]) -> tuple[str, ...]:
        """Drop the empty strings that an HTML form submits for blank inputs."""
        return tuple(filter(None, names))

    @property
    def verbatim_columns(self) -> list[str]:
        """The columns whose original text must be kept, because they may be returned as ids or hold category codes."""
        names = (self.target, self.group, self.pivot_names, *self.ignore, *self.categorical)
        return [name for name in names if name and name != NO_GROUP]


class Reading(Schema):
    """The format and layout with which the file was parsed. Fields that do not apply to its format are null."""

    format: FileFormat
    """The file format. `csv` covers all delimited text."""
    gzip: bool = False
    encoding: str | None = None
    sheet: str | None = None
    delimiter: str | None = None
    decimal: DecimalSeparator | None = None
    """The decimal separator. Null if no number in the file determines it."""
    header: bool = True
    header_row: int | None = None
    data_row: int | None = None
    transpose: bool = False
    labelled_columns: list[str] | None = None
    """The Stata or SPSS variables that were read as their value labels."""
