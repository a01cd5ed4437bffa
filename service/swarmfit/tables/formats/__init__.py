"""Format detection and dispatch to the readers. A file's format is detected from its content, never from its name."""

import re
from collections.abc import Collection
from dataclasses import replace

from swarmfit.errors import InvalidInput
from swarmfit.tables.cells import Cells
from swarmfit.tables.formats.arff_reader import is_arff, read_arff
from swarmfit.tables.formats.compression import GZIP_SIGNATURE, decompress_gzip
from swarmfit.tables.formats.csv_reader import read_delimited
from swarmfit.tables.formats.dataframe_reader import STATISTICAL_SIGNATURE_PATTERN, read_parquet, read_statistical_file
from swarmfit.tables.formats.excel_reader import XLS_SIGNATURE, XLSX_SIGNATURE, read_workbook
from swarmfit.tables.formats.grid_reader import ReadRequest
from swarmfit.tables.formats.json_reader import JSON_SIGNATURE_PATTERN, read_json
from swarmfit.tables.formats.subprocess_reader import read_in_subprocess
from swarmfit.tables.formats.summary_rows import drop_labelled_summary_row
from swarmfit.tables.formats.text_decoding import (
    SUPPORTED_FORMATS_HINT,
    convert_to_utf8,
    normalize_line_endings,
    strip_code_fence,
)
from swarmfit.tables.limits import TableLimits
from swarmfit.tables.options import Reading, ReadingOptions

CONTROL_BYTE_PATTERN = re.compile(rb"[\x00-\x08\x0e-\x19]")
BINARY_DETECTION_BYTES = 1000


def read_cells(
    data: bytes,
    options: ReadingOptions,
    limits: TableLimits,
    *,
    expected_names: Collection[str] = (),
    verbatim_names: Collection[str] = (),
    training_reading: Reading | None = None,
) -> Cells:
    """Parse `data`, a file in any supported format, into cells. `ReadRequest` documents the keyword parameters."""
    limits.check_bytes(len(data))
    is_gzipped = data.startswith(GZIP_SIGNATURE)
    if is_gzipped:
        data = decompress_gzip(data, limits)
    reading = Reading(format="csv", gzip=is_gzipped)
    request = ReadRequest(options, limits, reading, frozenset(expected_names), verbatim_names, training_reading)
    cells = _dispatch_to_reader(data, request)
    if options.transpose and not cells.metadata.reading.transpose:
        raise InvalidInput("`transpose` applies to delimited text and workbooks only. Leave it out.")
    return drop_labelled_summary_row(cells)


def _dispatch_to_reader(data: bytes, request: ReadRequest) -> Cells:
    if data.startswith((XLSX_SIGNATURE, XLS_SIGNATURE)):
        return read_in_subprocess(read_workbook, data, request)
    if data.startswith(b"PAR1") and b"\0" in data:
        return read_in_subprocess(read_parquet, data, request)
    if STATISTICAL_SIGNATURE_PATTERN.match(data):
        return read_in_subprocess(read_statistical_file, data, request)

    data, encoding = convert_to_utf8(data, request.options.encoding, request.training_reading)
    request = replace(request, reading=request.copy_reading(encoding=encoding))
    data = normalize_line_endings(data)
    data = strip_code_fence(data)
    if not data or data.isspace():
        raise InvalidInput("The file is empty.")
    if _is_binary(data):
        raise InvalidInput(f"The file is not a table, or is text that needs an `encoding`. {SUPPORTED_FORMATS_HINT}")
    if is_arff(data):
        return read_arff(data.decode(), request)
    if JSON_SIGNATURE_PATTERN.match(data):
        return read_json(data.decode(), request)
    return read_delimited(data, request)


def _is_binary(data: bytes) -> bool:
    """Return whether control bytes make up more than about 5% of the start of `data`."""
    prefix = data[:BINARY_DETECTION_BYTES]
    control_byte_count = len(CONTROL_BYTE_PATTERN.findall(prefix))
    return control_byte_count > len(prefix) / 20 + 2
