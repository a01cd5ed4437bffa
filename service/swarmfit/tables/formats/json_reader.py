"""Reader for JSON and JSON Lines, with one object or array per row."""

import json
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from itertools import chain, islice
from typing import Any

from swarmfit.errors import InvalidInput, LimitExceeded
from swarmfit.tables.cell_parsing import NativeNumberText
from swarmfit.tables.cells import Cells, FileMetadata
from swarmfit.tables.formats.grid_reader import ReadRequest, format_cell_value, read_grid, read_rows
from swarmfit.tables.formats.layout import MAX_HEAD_ROWS, Row
from swarmfit.tables.limits import TableLimits

JSON_SIGNATURE_PATTERN = re.compile(rb'\s*+(?://[^\n]*+\s*+)*+(\[\s*[\[\]{]|\{\s*["}])')
DOCUMENT_SEPARATOR_PATTERN = re.compile(r"\s*+(?://[^\n]*+\s*+)*+")
"""The whitespace and `//` comments around a document. It can match the empty string."""
MAX_NON_ROW_CONTAINERS = 10
"""The allowance for wrapper objects and a header array when the row count is estimated."""


def read_json(text: str, request: ReadRequest) -> Cells:
    request = replace(request, reading=request.copy_reading(format="json"))
    _check_estimated_size(text, request.limits)
    records = _extract_records(list(_iter_documents(text)))
    try:
        if all(isinstance(record, list) for record in records):
            rows = (_make_row(row_number, record) for row_number, record in enumerate(records, 1))
            return read_grid(rows, request)
        return _read_objects(records, request)
    except UnicodeEncodeError:
        raise InvalidInput("The JSON holds an unpaired surrogate, which is not valid Unicode. Remove it.") from None


def _check_estimated_size(text: str, limits: TableLimits) -> None:
    """Enforce `limits` before decoding, by estimating the row and cell counts from punctuation."""
    container_count = text.count("{") + text.count("],")
    if container_count > limits.rows + MAX_NON_ROW_CONTAINERS or text.count(",") > limits.cells + limits.columns:
        raise LimitExceeded(f"The JSON exceeds the limit of {limits.rows:,} rows or {limits.cells:,} cells.")


def _iter_documents(text: str) -> Iterator[Any]:
    """Yield each top-level JSON document in `text`. Numbers keep their original text, because they may be ids."""
    decoder = json.JSONDecoder(
        parse_float=NativeNumberText,
        parse_int=NativeNumberText,
        parse_constant=str,
        object_pairs_hook=_build_object,
        strict=False,
    )
    offset = _skip_separator(text, 0)
    try:
        while offset < len(text):
            document, document_end = decoder.raw_decode(text, offset)
            yield document
            offset = _skip_separator(text, document_end)
    except json.JSONDecodeError as error:
        raise InvalidInput(
            f"The JSON is not valid at line {error.lineno}, column {error.colno}: {error.msg}."
        ) from None
    except RecursionError:
        raise InvalidInput("The JSON is nested too deeply to be a table.") from None


def _skip_separator(text: str, offset: int) -> int:
    separator = DOCUMENT_SEPARATOR_PATTERN.match(text, offset)
    assert separator
    return separator.end()


def _build_object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """Return `pairs` as a dict, rejecting duplicate keys.

    As a Python callback, this also lets other threads take the GIL while the C decoder parses a large file.
    """
    record = dict(pairs)
    if len(record) < len(pairs):
        [(duplicate_key, _)] = Counter(key for key, _ in pairs).most_common(1)
        raise InvalidInput(f"An object in the JSON has the key {duplicate_key[:100]!r} twice. Rename one of them.")
    return record


def _extract_records(documents: list[Any]) -> list[Any]:
    """Return the records: `documents` themselves, a top-level array, or a wrapper object's only array of objects."""
    if len(documents) > 1:
        return documents
    document = documents[0]
    if isinstance(document, list):
        return document
    arrays = [value for value in document.values() if isinstance(value, list) and value]
    object_arrays = [array for array in arrays if isinstance(array[0], dict)]
    return object_arrays[0] if len(object_arrays) == 1 else documents


def _read_objects(records: list[Any], request: ReadRequest) -> Cells:
    for row_number, record in enumerate(records, 1):
        if not isinstance(record, dict):
            raise InvalidInput(f"Row {row_number} of the JSON is not an object. Send one object for each row.")
    keys = list(dict.fromkeys(chain.from_iterable(records)))
    request.limits.check_shape(len(records), len(keys))
    "".join(keys).encode()  # raises UnicodeEncodeError if a key has an unpaired surrogate

    def iter_rows() -> Iterator[Row]:
        for row_number, record in enumerate(records, 1):
            yield _make_row(row_number, [record.get(key) for key in keys])

    decimal_separator = request.infer_decimal_separator(islice(iter_rows(), MAX_HEAD_ROWS))
    metadata = FileMetadata.from_header(keys, request.copy_reading(decimal=decimal_separator))
    return read_rows(metadata, iter_rows(), request)


def _make_row(row_number: int, values: list[Any]) -> Row:
    if not {list, dict}.isdisjoint(map(type, values)):
        raise InvalidInput(
            f"Row {row_number} of the JSON holds an array or object where a value belongs. "
            'Send one flat object for each row, as pandas does with orient="records".'
        )
    return Row(row_number, [format_cell_value(value) for value in values])
