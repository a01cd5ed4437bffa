"""Readers for formats with typed columns: Parquet, Stata, SPSS and SAS."""

import codecs
import io
import re
from collections.abc import Iterable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import polars as pl
from polars.exceptions import PanicException, PolarsError

from swarmfit.errors import InvalidInput
from swarmfit.tables.cells import Cells, FileMetadata
from swarmfit.tables.column_names import deduplicate_names, locate_columns
from swarmfit.tables.durations import replace_durations
from swarmfit.tables.formats.column_parsing import parse_columns
from swarmfit.tables.formats.grid_reader import ReadRequest
from swarmfit.tables.formats.statistical_variables import apply_value_labels, are_labels_categories, convert_temporal

STATISTICAL_SIGNATURE_PATTERN = re.compile(
    rb"(?P<dta><stata_dta>|[\x68-\x73][\x01\x02]\x01)|(?P<sav>\$FL[23])"
    rb"|(?P<sas7bdat>\0{12}\xc2\xea\x81\x60)|(?P<xport>HEADER RECORD\*{7}LIB)"
)
"""The signatures of Stata, SPSS and SAS files. Each group's name is pyreadstat's name for the format."""
XPORT_ROWS_HEADER_PATTERN = re.compile(rb"HEADER RECORD\*{7}OBS.{5}HEADER RECORD!{7} *+(?P<row_count>\d{1,15})?")
XPORT_RECORD_BYTES = 80
PYREADSTAT_FORMATS = {"dta": "stata", "sav": "spss", "sas7bdat": "sas", "xport": "sas"}
ICONV_NAMES = {"mac-roman": "macintosh", "mac-latin2": "mac-centraleurope", "utf-8-sig": "utf-8"}
"""The names in iconv, which pyreadstat uses, that differ from Python's by more than punctuation."""
EXACT_INTEGER_LIMIT = 2**53
"""The magnitude from which distinct integers can round to the same float64."""


def read_parquet(data: bytes, request: ReadRequest) -> Cells:
    try:
        lazy_frame = pl.scan_parquet(io.BytesIO(data))
        row_count = lazy_frame.select(pl.len()).collect().item()
        request.limits.check_shape(row_count, len(lazy_frame.collect_schema()))
        frame = lazy_frame.collect()
        request.limits.check_bytes(_count_text_bytes(frame))
        return read_dataframe(frame, request, "parquet")
    except PolarsError, PanicException, OSError:
        raise InvalidInput("The Parquet file is damaged or truncated. Write it and send it again.") from None


def read_statistical_file(data: bytes, request: ReadRequest) -> Cells:
    """Read a Stata, SPSS or SAS file. `data` must match `STATISTICAL_SIGNATURE_PATTERN`."""
    import pyreadstat

    signature = STATISTICAL_SIGNATURE_PATTERN.match(data)
    assert signature
    pyreadstat_format = str(signature.lastgroup)
    read_file = partial(
        getattr(pyreadstat, f"read_{pyreadstat_format}"),
        encoding=request.options.encoding and _to_iconv_name(request.options.encoding),
        disable_datetime_conversion=True,  # pyreadstat knows few display formats, and wraps durations at 24 hours
    )
    try:
        _, metadata = read_file(io.BytesIO(data), metadataonly=True, output_format="dict")
        request.limits.check_shape(metadata.number_rows or 1, metadata.number_columns)
        frame, metadata = read_file(io.BytesIO(data), output_format="polars")
    except (pyreadstat.ReadstatError, pyreadstat.PyreadstatError, ValueError) as error:
        raise InvalidInput(f"The file is damaged, or needs an `encoding`: {str(error)[:200]}.") from None
    request.limits.check_shape(*frame.shape)
    if pyreadstat_format == "xport" and _is_truncated_xport(data, len(frame), metadata):
        raise InvalidInput("The SAS transport file is damaged or truncated. Write it and send it again.")
    return _decode_variables(frame, metadata, request, PYREADSTAT_FORMATS[pyreadstat_format])


def _count_text_bytes(columns: Iterable[pl.Series]) -> int:
    """Return the size of the text in `columns`, in which a dictionary value counts once for each of its rows."""
    lengths = (
        column.str.len_bytes() if column.dtype == pl.String else column.cat.len_bytes()
        for column in columns
        if column.dtype in (pl.String, pl.Categorical, pl.Enum)
    )
    return sum(int(length.cast(pl.Int64).sum()) for length in lengths)


def _is_truncated_xport(data: bytes, row_count: int, metadata: Any) -> bool:
    """Return whether a SAS transport file ends inside a record or a row, or before its declared row count.

    pyreadstat returns the complete rows without an error. Version 5 declares no row count.
    """
    header = XPORT_ROWS_HEADER_PATTERN.search(data)
    if header is None or len(data) % XPORT_RECORD_BYTES:
        return True
    row_bytes = sum(metadata.variable_storage_width.values())
    body = data[header.start() + XPORT_RECORD_BYTES :]
    padding = body[row_count * row_bytes :]
    return bool(padding.strip(b" \0")) or int(header["row_count"] or 0) * row_bytes > len(body)


def _to_iconv_name(encoding: str) -> str:
    try:
        name = codecs.lookup(encoding).name.replace("_", "-")
    except LookupError, ValueError:
        return encoding
    return ICONV_NAMES.get(name, name)


def _decode_variables(frame: pl.DataFrame, metadata: Any, request: ReadRequest, file_format: str) -> Cells:
    """Convert `frame` to cells, with the dates and value labels that pyreadstat's `metadata` declares.

    In new rows the training file decides which variables are decoded, so that no row depends on the other rows.
    """
    names = frame.columns
    training = request.training_reading
    value_labels = metadata.variable_value_labels
    numeric_names = set()
    if training:
        requested_names = set(request.expected_names).difference(request.verbatim_names)
        numeric_names = {names[index] for index in locate_columns(requested_names, names).values()}
    if training and training.labelled_columns is not None:
        labelled_names = {names[index] for index in locate_columns(training.labelled_columns, names).values()}
    else:
        candidates = value_labels.keys() - numeric_names
        labelled_names = {name for name in candidates if are_labels_categories(frame[name], value_labels[name])}

    columns = []
    for column in frame:
        if column.name in labelled_names:
            columns.append(apply_value_labels(column, value_labels.get(column.name, {})))
        else:
            display_format = metadata.original_variable_types[column.name] or ""
            columns.append(
                convert_temporal(column, display_format, file_format, times_only=column.name in numeric_names)
            )
    request.limits.check_bytes(_count_text_bytes(columns))
    reading = request.copy_reading(labelled_columns=[name for name in names if name in labelled_names])
    return read_dataframe(pl.DataFrame(columns), replace(request, reading=reading), file_format)


def read_dataframe(frame: pl.DataFrame, request: ReadRequest, format: str) -> Cells:
    """Convert `frame` to cells, recording `format` as the file format. String columns keep their original text."""
    if frame.is_empty():
        raise InvalidInput("The file has no rows of data.")
    for name, dtype in frame.schema.items():
        if dtype.is_nested() or dtype == pl.Binary:
            raise InvalidInput(f"The column {name!r} holds {dtype.base_type()} values. Write the file without it.")
    named_dtypes = zip(deduplicate_names(frame.columns), frame.dtypes, strict=True)
    metadata = FileMetadata.from_header(
        frame.columns,
        request.copy_reading(format=format, decimal=request.options.decimal),
        declared_categorical=[name for name, dtype in named_dtypes if dtype in (pl.Categorical, pl.Enum)],
    )
    columns = [_cast_to_float_or_string(column) for column in frame]
    line_numbers = np.arange(1, len(frame) + 1)
    verbatim_columns = {index for index, column in enumerate(columns) if column.dtype == pl.String}
    decimal_parser = request.make_decimal_parser(metadata.reading)
    cells = parse_columns(metadata, columns, line_numbers, verbatim_columns, decimal_parser)
    return replace_durations(cells, [index for index, dtype in enumerate(frame.dtypes) if dtype == pl.Duration])


def _cast_to_float_or_string(column: pl.Series) -> pl.Series:
    """Cast `column` to Float64 if it is numeric with no infinity or inexact integer, and to String otherwise."""
    if column.dtype.is_numeric():
        numbers = column.cast(pl.Float64)
        needs_text = numbers.is_infinite() if column.dtype.is_float() else numbers.abs() >= EXACT_INTEGER_LIMIT
        if not needs_text.any():
            return numbers
    if column.dtype == pl.Duration:
        return column.dt.to_string()
    return column.cast(pl.String)
