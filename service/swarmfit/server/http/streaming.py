"""Responses that are streamed in chunks when they are large, so that the full body is never in memory."""

from collections.abc import Callable, Iterator
from itertools import chain, islice

import orjson
from fastapi import Response
from fastapi.responses import StreamingResponse

from swarmfit.tables.rows.csv_writer import CELLS_PER_CHUNK, iter_row_slices

JSON_MEDIA_TYPE = "application/json"
ARRAY_PLACEHOLDER = b"\0"
"""The marker for a lazy array in serialized JSON, where a NUL byte cannot otherwise occur."""


def build_chunked_response(chunks: Iterator[bytes], media_type: str) -> Response:
    """Return a response that streams `chunks`, or a plain response if there is only one chunk."""
    first_chunks = list(islice(chunks, 2))
    if len(first_chunks) == 1:
        return Response(first_chunks[0], media_type=media_type)
    return StreamingResponse(chain(first_chunks, chunks), media_type=media_type)


def build_lazy_array(get_rows: Callable[[slice], object], row_count: int, cells_per_row: int = 1) -> object:
    """Return an array for `build_json_response`, given a function that returns any slice of its rows.

    An array that fits in one chunk is materialized. A larger one is an iterator over its chunks.
    """
    if row_count * cells_per_row <= CELLS_PER_CHUNK:
        return get_rows(slice(None))
    return map(get_rows, iter_row_slices(row_count, cells_per_row))


def build_json_response(document: object) -> Response:
    """Serialize `document`, which may contain NumPy arrays and results of `build_lazy_array` at any depth."""
    lazy_arrays: list[Iterator[object]] = []

    def insert_placeholder(array: Iterator[object]) -> orjson.Fragment:
        lazy_arrays.append(array)
        return orjson.Fragment(ARRAY_PLACEHOLDER)

    body = orjson.dumps(document, default=insert_placeholder, option=orjson.OPT_SERIALIZE_NUMPY)
    if not lazy_arrays:
        return Response(body, media_type=JSON_MEDIA_TYPE)
    return StreamingResponse(_expand_placeholders(body, lazy_arrays), media_type=JSON_MEDIA_TYPE)


def _expand_placeholders(template: bytes, lazy_arrays: list[Iterator[object]]) -> Iterator[bytes]:
    """Yield `template` in chunks, with each placeholder replaced by the JSON of the corresponding lazy array."""
    prefix, *suffixes = template.split(ARRAY_PLACEHOLDER)
    yield prefix
    for array, suffix in zip(lazy_arrays, suffixes, strict=True):
        for chunk_index, rows in enumerate(array):
            delimiter = b"[" if chunk_index == 0 else b","
            yield delimiter + orjson.dumps(rows, option=orjson.OPT_SERIALIZE_NUMPY)[1:-1]  # Strip the chunk's brackets.
        yield b"]" + suffix
