"""CSV responses and `Content-Disposition` headers for downloads."""

import re
from collections.abc import Iterable
from itertools import chain
from typing import Any
from urllib.parse import quote

from fastapi import Request, Response

from swarmfit.server.http.streaming import build_chunked_response
from swarmfit.tables import write_csv

CSV_RESPONSES: dict[int | str, dict[str, Any]] = {200: {"content": {"text/csv": {"schema": {"type": "string"}}}}}
"""The OpenAPI `responses` of a route that can also return CSV."""

MAX_FILENAME_BYTES = 200


def is_csv_requested(request: Request) -> bool:
    return "text/csv" in request.headers.get("accept", "")


def build_csv_response(columns: Iterable[tuple[str, Any]]) -> Response:
    return build_partitioned_csv_response([columns])


def build_partitioned_csv_response(partitions: Iterable[Iterable[tuple[str, Any]]]) -> Response:
    """Return one CSV table for `partitions`, which have the same columns and are consumed as the response is sent."""
    chunks = chain.from_iterable(write_csv(columns, has_header=index == 0) for index, columns in enumerate(partitions))
    response = build_chunked_response(chunks, "text/csv")
    response.headers["Vary"] = "Accept"
    return response


def build_download_headers(name: str, extension: str, *, inline: bool = False) -> dict[str, str]:
    """Return a `Content-Disposition` header (RFC 6266) for the file `name`.`extension`.

    `name` may be untrusted. It is sanitized, so it can neither traverse directories nor inject a header.
    """
    printable_name = "".join(character if character.isprintable() else "_" for character in name)
    safe_name = re.sub(r'[/\\:*?"<>|]', "_", printable_name)
    truncated_name = safe_name.encode()[:MAX_FILENAME_BYTES].decode(errors="ignore")
    stem = truncated_name.strip(". ") or "download"
    filename = f"{stem}.{extension}"
    ascii_filename = re.sub(r"^-|[^\w. -]", "_", filename, flags=re.ASCII)
    disposition = "inline" if inline else "attachment"
    return {"Content-Disposition": f"{disposition}; filename=\"{ascii_filename}\"; filename*=UTF-8''{quote(filename)}"}
