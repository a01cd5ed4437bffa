"""An HTTP protocol for uvicorn that closes idle and stalled connections, and declines protocol upgrades.

uvicorn's keep-alive timeout runs only from the end of a response to the next byte received. Its `limit_concurrency`
never closes an idle connection, and would count idle connections as a reason to reject other clients.
"""

import asyncio
import resource
import sys
from typing import cast

from httptools import HttpRequestParser
from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

STALL_CHECK_SECONDS = 30.0
MIN_BYTES_PER_CHECK = 30_000
"""The minimum that a client must send or receive between two stall checks that both find the server waiting for it."""
MAX_HEADER_BYTES = 100_000
MAX_CONNECTIONS = resource.getrlimit(resource.RLIMIT_NOFILE)[0] * 3 // 4
"""The connection limit, which leaves a quarter of the file descriptors for the database and for files."""


class TimeoutHttpProtocol(HttpToolsProtocol):
    """uvicorn's HTTP protocol with a minimum transfer rate, a header size limit and eviction of idle connections.

    The inherited `cycle` is the current request-response cycle, or None before the first request's headers arrive.
    """

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        # Apply the keep-alive timeout before the first request too.
        self.timeout_keep_alive_task = self.loop.call_later(self.timeout_keep_alive, self.timeout_keep_alive_handler)
        self._opened_at = self.loop.time()
        self._header_bytes = 0
        self._upgrade_body_offset: int | None = None
        self._start_check_interval()
        if len(self.connections) > MAX_CONNECTIONS:
            self._evict_oldest_idle_connection()

    def connection_lost(self, exc: Exception | None) -> None:
        self._stall_check_timer.cancel()
        super().connection_lost(exc)

    def data_received(self, data: bytes | memoryview) -> None:
        previous_cycle = self.cycle
        was_reading_body = previous_cycle is not None and previous_cycle.more_body
        self._parse_without_upgrades(memoryview(data))
        self._transferred_bytes += len(data)
        has_completed_headers = self.cycle is not previous_cycle
        if was_reading_body or has_completed_headers:
            self._header_bytes = 0
        else:
            self._header_bytes += len(data)
        if self._header_bytes > MAX_HEADER_BYTES and not self.transport.is_closing():
            self.send_400_response("The request's headers are too long.")

    def _parse_without_upgrades(self, data: memoryview) -> None:
        """Parse `data`, treating a request that offers an upgrade, such as `h2c`, as if it did not.

        The parser would discard the body of such a request, so its headers are parsed again without `Upgrade`.
        """
        super().data_received(data)
        while self._upgrade_body_offset is not None:
            data = data[self._upgrade_body_offset :]
            self._upgrade_body_offset = None
            request_line = b"%s %s HTTP/%s" % (
                self.parser.get_method(),
                self.url,
                self.parser.get_http_version().encode(),
            )
            header_lines = [b"%s: %s" % header for header in self.headers if header[0] != b"upgrade"]
            self.parser = HttpRequestParser(self)
            super().data_received(b"\r\n".join([request_line, *header_lines, b"", b""]))
            if not self.transport.is_closing():
                super().data_received(data)

    def _should_upgrade(self) -> bool:
        return self.parser.get_method() != b"CONNECT"

    def handle_websocket_upgrade(self) -> None:
        """Record where the headers end. uvicorn calls this while it handles the parser's `HttpParserUpgrade`."""
        self._upgrade_body_offset = cast(Exception, sys.exception()).args[0]

    def resume_writing(self) -> None:
        # The client has drained the write buffer, which counts as enough progress for this interval.
        self._transferred_bytes += MIN_BYTES_PER_CHECK
        super().resume_writing()

    def _evict_oldest_idle_connection(self) -> None:
        """Abort the oldest idle connection, which is this new one if all others are busy."""
        connections = cast(set[TimeoutHttpProtocol], self.connections)
        idle_connections = (connection for connection in connections if connection._is_idle())
        oldest = min(idle_connections, key=lambda connection: connection._opened_at)
        connections.discard(oldest)
        oldest.transport.abort()

    def _is_idle(self) -> bool:
        is_between_requests = not self.cycle or self.cycle.response_complete
        return is_between_requests and not self.transport.get_write_buffer_size()

    def _is_waiting_for_client(self) -> bool:
        """Return whether progress depends on the client sending a request, sending its body or reading a response."""
        if self._is_idle() or self.transport.get_write_buffer_size():
            return True
        return self.cycle.more_body and not (self.flow.read_paused or self.cycle.waiting_for_100_continue)

    def _start_check_interval(self) -> None:
        self._transferred_bytes = 0
        self._buffered_bytes_at_start = self.transport.get_write_buffer_size()
        self._cycle_at_start = self.cycle
        self._was_waiting_at_start = self._is_waiting_for_client()
        self._stall_check_timer = self.loop.call_later(STALL_CHECK_SECONDS, self._abort_if_stalled)

    def _abort_if_stalled(self) -> None:
        buffer_change_bytes = abs(self._buffered_bytes_at_start - self.transport.get_write_buffer_size())
        is_too_slow = self._transferred_bytes + buffer_change_bytes < MIN_BYTES_PER_CHECK
        was_already_waiting = self._was_waiting_at_start and self._cycle_at_start is self.cycle
        if is_too_slow and was_already_waiting and self._is_waiting_for_client():
            self.transport.abort()
        else:
            self._start_check_interval()
