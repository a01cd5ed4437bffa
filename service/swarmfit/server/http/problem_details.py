"""Conversion of every error to an RFC 9457 problem details response."""

import json
import logging
from collections.abc import Mapping, Sequence
from errno import EDQUOT, ENOSPC
from functools import partial
from http import HTTPStatus
from typing import Any

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.routing import iter_route_contexts
from pydantic import Field
from sqlalchemy.orm.exc import ObjectDeletedError
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect
from starlette.routing import Match

from swarmfit.errors import (
    CategoryMismatch,
    Conflict,
    DiskFull,
    InvalidInput,
    LimitExceeded,
    NotFound,
    PreconditionFailed,
    ServerBusy,
    SwarmfitError,
)
from swarmfit.schema import Schema
from swarmfit.server import logs
from swarmfit.server.storage.database import OUTAGE_ERRORS
from swarmfit.server.storage.outages import OutageError

log = logging.getLogger(__name__)

PROBLEM_MEDIA_TYPE = "application/problem+json"
RETRY_AFTER_HEADERS = {"Retry-After": "5"}
PREDICT_KEY_FLAG = "swarmfit.has_predict_key"
"""The ASGI scope key that marks a request whose key may only predict."""
MAX_REPORTED_ERRORS = 5
"""The maximum number of validation errors that one response describes."""
STATUS_BY_ERROR_TYPE = {
    NotFound: 404,
    Conflict: 409,
    PreconditionFailed: 412,
    LimitExceeded: 413,
    InvalidInput: 422,
    ServerBusy: 429,
    DiskFull: 507,
}
STATUS_DESCRIPTIONS = {
    400: "The request is malformed, or has a non-loopback `Host` on a service without API keys.",
    401: "The API key is missing or invalid.",
    403: "The key may only predict, or the write came from another `Origin`.",
    404: "No resource has this id.",
    409: "The request conflicts with the resource's current state.",
    412: "The resource has changed since the `If-Match` tag was read.",
    413: "The request exceeds a size limit.",
    422: "A value is invalid; `detail` says which.",
    429: "The queue is full, or the request memory budget is in use. Try again after `Retry-After` seconds.",
    503: "The database is unavailable. Try again after `Retry-After` seconds.",
    507: "The disk is full. Nothing was stored.",
}


class Problem(Schema):
    """The body of an error response (RFC 9457)."""

    type: str = "about:blank"
    title: str = Field(examples=["Unprocessable Entity"])
    status: int = Field(examples=[422])
    detail: str = Field(examples=["optimiser: there is no such field"])
    """The cause of the error and its remedy."""
    error: str | None = None
    """A copy of `detail` for clients of the Open Inference Protocol. Present only under `/v2`."""


def describe_errors(*statuses: int) -> dict[int | str, dict[str, Any]]:
    """Return a route's OpenAPI `responses` for the error `statuses`, as in `responses=describe_errors(404, 409)`."""
    content = {PROBLEM_MEDIA_TYPE: {"schema": {"$ref": "#/components/schemas/Problem"}}}
    return {
        status: {"description": STATUS_DESCRIPTIONS.get(status, HTTPStatus(status).phrase), "content": content}
        for status in statuses
    }


def get_error_media_type(path: str) -> str:
    """Return the media type of errors at `path`. KServe's client discards any error that is not `application/json`."""
    return "application/json" if _is_open_inference_path(path) else PROBLEM_MEDIA_TYPE


def _is_open_inference_path(path: str) -> bool:
    return f"{path}/".startswith("/v2/")


def build_problem_response(path: str, status: int, detail: str, headers: Mapping[str, str] | None = None) -> Response:
    error = detail if _is_open_inference_path(path) else None
    body = Problem(title=HTTPStatus(status).phrase, status=status, detail=detail, error=error)
    # json.dumps escapes to ASCII, so it can encode any user input, including an unpaired surrogate.
    content = json.dumps(body.model_dump(exclude_none=True))
    return Response(content, status, headers, get_error_media_type(path))


def format_validation_errors(errors: Sequence[Mapping[str, Any]]) -> str:
    """Format Pydantic errors as one line, such as `budget.iterations: Input should be greater than 0`."""
    messages = [_format_validation_error(error) for error in errors[:MAX_REPORTED_ERRORS]]
    if len(errors) > MAX_REPORTED_ERRORS:
        messages.append("and more")
    return "; ".join(messages)


def _format_validation_error(error: Mapping[str, Any]) -> str:
    if error["type"] == "json_invalid":
        return f"The body is not valid JSON: {error['ctx']['error']}"
    if error["loc"] == ("body",) and isinstance(error.get("input"), bytes):
        return "Send the body as JSON, with the header 'Content-Type: application/json'"
    # The first part of a location is its source, such as "body" or "query". It is shown only if nothing follows it.
    location = error["loc"][1:] or error["loc"]
    field_path = ".".join(str(part)[:100] for part in location)
    cause = "there is no such field" if error["type"] == "extra_forbidden" else error["msg"]
    return f"{field_path}: {cause.removeprefix('Value error, ')}"


def _format_allowed_methods(request: Request) -> str:
    """Return the `Allow` header for the path of `request`.

    Each method is a separate route, and the router's own header lists only the first matching one.
    """
    methods: set[str] = set()
    for route in iter_route_contexts(request.app.routes):
        match, _ = route.matches(request.scope)
        if match is not Match.NONE:
            methods.update(route.methods or ["GET"])  # A mount of static files declares no methods.
    if "GET" in methods:
        methods.add("HEAD")
    return ", ".join(sorted(methods))


def _is_disk_full(error: BaseException | None) -> bool:
    if isinstance(error, OutageError):
        return error.is_disk_full
    return isinstance(error, OSError) and error.errno in (ENOSPC, EDQUOT)


async def _handle_error(request: Request, error: Exception) -> Response:
    build_response = partial(build_problem_response, request.scope["path"])
    # FastAPI wraps an OSError from spooling an upload in another exception.
    if _is_disk_full(error) or _is_disk_full(error.__cause__):
        log.error("The disk is full.")
        error = DiskFull()
    match error:
        case CategoryMismatch() if PREDICT_KEY_FLAG in request.scope:
            return build_response(422, error.redacted_message)
        case SwarmfitError():
            status = next(code for error_type, code in STATUS_BY_ERROR_TYPE.items() if isinstance(error, error_type))
            return build_response(status, str(error), RETRY_AFTER_HEADERS if status == 429 else None)
        case RequestValidationError():
            return build_response(422, format_validation_errors(error.errors()))
        case HTTPException(status_code=405):
            allowed_methods = _format_allowed_methods(request)
            return build_response(405, f"This path accepts only {allowed_methods}.", {"Allow": allowed_methods})
        case HTTPException():
            return build_response(error.status_code, error.detail, error.headers)
        case ObjectDeletedError():  # A record's deferred column was read after a concurrent deletion.
            return build_response(404, "The resource has just been deleted.")
        case ClientDisconnect():
            return build_response(400, "The client closed the connection.")
        case _ if isinstance(error, OUTAGE_ERRORS):
            log.error("The database is unavailable: %s", getattr(error, "orig", error))
            return build_response(503, "The database is unavailable. Try again shortly.", RETRY_AFTER_HEADERS)
    # The response to an unhandled exception bypasses MonitoringMiddleware, which normally adds this header.
    headers = {"X-Request-Id": logs.request_id.get() or ""}
    return build_response(500, "An internal error occurred. The service's log has the details.", headers)


def register_error_handlers(app: FastAPI) -> None:
    error_types = (
        SwarmfitError,
        RequestValidationError,
        HTTPException,
        ClientDisconnect,
        ObjectDeletedError,
        *OUTAGE_ERRORS,
        Exception,
    )
    for error_type in error_types:
        app.add_exception_handler(error_type, _handle_error)
