"""Request ids, latency metrics, and logging of the requests that write or fail.

This module is on the hot path of `/predict`.
"""

import logging
import re
from collections.abc import Awaitable
from functools import cache
from http import HTTPMethod
from random import getrandbits
from time import perf_counter

from prometheus_client import Histogram
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from swarmfit.server import logs
from swarmfit.server.http.access_control import PREDICTION_PATHS

log = logging.getLogger(__name__)

REQUEST_SECONDS = Histogram(
    "swarmfit_request_seconds",
    "Request duration in this process, including waiting and streaming.",
    ["method", "route", "status"],
    buckets=(0.001, 0.005, 0.025, 0.1, 0.5, 2.5, 10, 60),
)
REQUEST_ID_PATTERN = re.compile(rb"[\w.:-]{1,100}")
HTTP_METHODS = frozenset(HTTPMethod)


class MonitoringMiddleware:
    """ASGI middleware that adds `X-Request-Id` to each response and records the request's duration and status."""

    def __init__(self, app: ASGIApp) -> None:
        self.app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self.app(scope, receive, send)
        start_time = perf_counter()
        request_id = _get_or_generate_request_id(scope)
        status = 500  # This is recorded if the application raises before it starts a response.
        # The variable is not reset: each request has its own context, and an unhandled exception is logged later.
        logs.request_id.set(request_id.decode())

        def send_with_request_id(message: Message) -> Awaitable[None]:
            nonlocal status
            if message["type"] == "http.response.start":
                status = message["status"]
                message["headers"] = [*message.get("headers", ()), (b"x-request-id", request_id)]
            return send(message)

        try:
            return await self.app(scope, receive, send_with_request_id)
        finally:
            _record_request(scope, status, perf_counter() - start_time)


def _get_or_generate_request_id(scope: Scope) -> bytes:
    """Return the client's `X-Request-Id` if it is well-formed, and otherwise a random id."""
    for name, value in scope["headers"]:
        if name == b"x-request-id" and REQUEST_ID_PATTERN.fullmatch(value):
            return bytes(value)
    return b"%016x" % getrandbits(64)


def _record_request(scope: Scope, status: int, seconds: float) -> None:
    method = scope["method"]
    path = scope["path"]
    # Label values come from fixed sets, so that clients cannot increase the metric's cardinality.
    method_label = method if method in HTTP_METHODS else "other"
    route_label = getattr(scope.get("route"), "path", "other")
    _get_duration_histogram(method_label, route_label, status).observe(seconds)

    is_read_only = method in ("GET", "HEAD") or PREDICTION_PATHS.fullmatch(path) is not None
    if status >= 400 or not is_read_only:
        level = logging.ERROR if status >= 500 else logging.INFO
        fields = {"method": method, "path": path[:500], "status": status, "seconds": round(seconds, 4)}
        log.log(level, "Answered a request.", extra=fields)


@cache
def _get_duration_histogram(method: str, route: str, status: int) -> Histogram:
    return REQUEST_SECONDS.labels(method, route, status)
