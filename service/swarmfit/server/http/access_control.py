"""Authentication, authorization and request body limits.

They are enforced by middleware because a request must be rejected before its body is read.
"""

import hmac
import re
from collections.abc import Iterable
from functools import lru_cache
from typing import NamedTuple
from urllib.parse import urlsplit

from pydantic import SecretStr
from starlette.datastructures import Headers
from starlette.exceptions import HTTPException
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from swarmfit.server.http.memory_budget import MEMORY_PER_BODY_BYTE, MemoryBudget, MemoryReservation, reserve_memory
from swarmfit.server.http.problem_details import PREDICT_KEY_FLAG, build_problem_response
from swarmfit.server.settings import ServiceSettings, is_loopback

# Any path that these two patterns do not match requires a full API key, so a new route is protected by default.
PUBLIC_PATHS = re.compile(r"/|/static/[^/]+|/health|/ready|/docs|/openapi\.json|/static-offline-docs/[^/]+")
PREDICTION_PATHS = re.compile(r"/predict|/models/[^/]+/(predict|invocations|ping|version)|/v2(/.*)?")
# Only upload and prediction paths accept a large body.
UPLOAD_PATHS = re.compile(r"/datasets/?|/models/(import|[^/]+/(predict|evaluate(/[^/]+)?))/?")

BODY_OVERHEAD_BYTES = 1_000_000
"""The allowance for the rest of a body, besides an uploaded file or a list of column names."""
COLUMN_NAME_BYTES = 64
"""The allowance per column, so that a request can name every column of the widest permitted table."""


class _BodyLimit(NamedTuple):
    max_bytes: int
    environment_variable: str
    """The setting that determines `max_bytes`."""
    overhead_bytes: int = 0
    """Bytes that are accepted beyond `max_bytes`."""


class AccessMiddleware:
    """ASGI middleware that checks a request's credentials, limits its body and tracks its memory reservation."""

    def __init__(self, app: ASGIApp, settings: ServiceSettings) -> None:
        self.app = app
        self.settings = settings
        self.memory_budget = MemoryBudget(settings.max_request_memory_bytes)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "http":
            headers = Headers(scope=scope)
            try:
                if self.settings.has_keys:
                    self._check_api_key(scope, headers)
                else:
                    _check_local_request(scope["method"], headers)
                receive = self._limit_body(scope["path"], receive, headers)
            except HTTPException as error:
                response = build_problem_response(scope["path"], error.status_code, error.detail, error.headers)
                return await response(scope, receive, send)
        with MemoryReservation(self.memory_budget):
            return await self.app(scope, receive, send)

    def _check_api_key(self, scope: Scope, headers: Headers) -> None:
        path = scope["path"]
        scheme, _, credentials = headers.get("authorization", "").partition(" ")
        key = credentials.strip() if scheme.lower() == "bearer" else ""
        if PUBLIC_PATHS.fullmatch(path) or _is_valid_key(key, self.settings.api_keys):
            return
        if not _is_valid_key(key, self.settings.predict_keys):
            detail = "The API key is missing or invalid. Send one as 'Authorization: Bearer KEY'."
            raise HTTPException(401, detail, {"WWW-Authenticate": "Bearer"})
        if not PREDICTION_PATHS.fullmatch(path):
            raise HTTPException(403, "This key may only predict. Use one of SWARMFIT_API_KEYS.")
        scope[PREDICT_KEY_FLAG] = True

    def _get_body_limit(self, path: str) -> _BodyLimit:
        table_limits = self.settings.limits
        if UPLOAD_PATHS.fullmatch(path):
            return _BodyLimit(table_limits.upload_bytes, "SWARMFIT_LIMITS__UPLOAD_BYTES", BODY_OVERHEAD_BYTES)
        column_list_bytes = BODY_OVERHEAD_BYTES + COLUMN_NAME_BYTES * table_limits.columns
        if PREDICTION_PATHS.fullmatch(path) or self.settings.max_body_bytes <= column_list_bytes:
            return _BodyLimit(self.settings.max_body_bytes, "SWARMFIT_MAX_BODY_BYTES")
        return _BodyLimit(column_list_bytes, "SWARMFIT_LIMITS__COLUMNS")

    def _limit_body(self, path: str, receive: Receive, headers: Headers) -> Receive:
        """Check `Content-Length`, and wrap `receive` to enforce the size limit of `path` as the body arrives."""
        limit = self._get_body_limit(path)
        received_bytes = 0

        def check_size(body_bytes: int) -> None:
            if body_bytes > limit.max_bytes + limit.overhead_bytes:
                detail = (
                    f"The request body exceeds {limit.max_bytes:,} bytes. "
                    f"Send a smaller one, or raise {limit.environment_variable}."
                )
                raise HTTPException(413, detail)

        async def receive_within_limit() -> Message:
            nonlocal received_bytes
            message = await receive()
            chunk_bytes = len(message.get("body", b""))
            received_bytes += chunk_bytes
            check_size(received_bytes)
            # Reserve per chunk, so that a client cannot hold memory just by declaring a Content-Length.
            await reserve_memory(MEMORY_PER_BODY_BYTE * chunk_bytes)
            return message

        check_size(int(headers.get("content-length", 0)))
        return receive_within_limit


def _is_valid_key(key: str, valid_keys: Iterable[SecretStr]) -> bool:
    """Return whether `key` is one of `valid_keys`, comparing in constant time."""
    key_bytes = key.encode("latin-1")
    return any(hmac.compare_digest(key_bytes, valid_key.get_secret_value().encode()) for valid_key in valid_keys)


def _check_local_request(method: str, headers: Headers) -> None:
    """Reject a non-loopback `Host` (DNS rebinding) and a cross-origin write (cross-site request forgery).

    Without these checks, any site open in the user's browser could reach a service that has no API keys.
    """
    host = headers.get("host", "")
    if not _is_loopback_host(host):
        detail = "Without API keys, only localhost is served. Set SWARMFIT_API_KEYS to use another Host."
        raise HTTPException(400, detail)
    if method not in ("GET", "HEAD") and headers.get("origin") not in (None, f"http://{host}", f"https://{host}"):
        raise HTTPException(403, "Without API keys, a page from another Origin may not write. Set SWARMFIT_API_KEYS.")


@lru_cache(maxsize=16)
def _is_loopback_host(host_header: str) -> bool:
    try:
        return is_loopback(urlsplit(f"//{host_header}").hostname or "")
    except ValueError:
        return False
