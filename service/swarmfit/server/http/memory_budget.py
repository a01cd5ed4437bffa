"""A memory budget shared by all large requests. A request reserves memory before allocating it, and may have to wait.

The largest reservation is not counted against the budget. As a result, no request is too large to run, and requests
that extend their reservations midway cannot deadlock.
"""

import asyncio
from contextvars import ContextVar
from functools import partial

from fastapi import Request
from starlette.datastructures import UploadFile
from starlette.exceptions import HTTPException

from swarmfit.server.http.problem_details import RETRY_AFTER_HEADERS
from swarmfit.tables.formats import CONTROL_BYTE_PATTERN
from swarmfit.tables.limits import cell_count_listener

MAX_UNBUDGETED_BYTES = 8_000_000
"""The size up to which a reservation bypasses the budget and never waits."""
RESERVATION_TIMEOUT_SECONDS = 60.0
MEMORY_PER_BODY_BYTE = 25
"""The estimated memory needed to parse one byte of JSON or CSV that consists of short numbers."""
MEMORY_PER_COMPRESSED_BYTE = 1000 * MEMORY_PER_BODY_BYTE
"""The same estimate at Deflate's maximum compression ratio, since a file's declared size cannot be trusted."""
MEMORY_PER_CELL = 2 * MEMORY_PER_BODY_BYTE
"""The same estimate for one cell, which takes at least two bytes unless a sparse or long table omits it."""
FILE_PREFIX_BYTES = 1000
"""The length of the prefix that is inspected to distinguish a binary file from plain text."""


class MemoryBudget:
    """The memory granted to concurrent requests, whose total excluding the largest is at most `capacity_bytes`."""

    def __init__(self, capacity_bytes: int) -> None:
        self._capacity_bytes = capacity_bytes
        self._granted_bytes: dict[MemoryReservation, int] = {}
        self._released = asyncio.Event()

    async def acquire(self, reservation: MemoryReservation) -> None:
        """Wait until `reservation.required_bytes` can be granted. Raise a 429 error on timeout."""
        try:
            async with asyncio.timeout(RESERVATION_TIMEOUT_SECONDS):
                while not self._has_capacity(reservation):
                    await self._released.wait()
        except TimeoutError:
            detail = (
                "Other large requests are using the memory budget (SWARMFIT_MAX_REQUEST_MEMORY_BYTES). "
                "Try again, or send a smaller request."
            )
            # While it reads a body, FastAPI converts every exception except HTTPException to a 400.
            raise HTTPException(429, detail, RETRY_AFTER_HEADERS) from None
        self._granted_bytes[reservation] = reservation.required_bytes

    def release(self, reservation: MemoryReservation) -> None:
        """Release the memory granted to `reservation`, if any, and wake all waiting requests."""
        if reservation in self._granted_bytes:
            del self._granted_bytes[reservation]
            self._released.set()
            self._released = asyncio.Event()

    def _has_capacity(self, reservation: MemoryReservation) -> bool:
        proposed_grants = self._granted_bytes | {reservation: reservation.required_bytes}
        sizes = proposed_grants.values()
        return sum(sizes) - max(sizes) <= self._capacity_bytes


class MemoryReservation:
    """The memory that one request requires. `reserve_memory` extends it inside its `with` block."""

    def __init__(self, budget: MemoryBudget) -> None:
        self.budget = budget
        self.required_bytes = 0

    def __enter__(self) -> None:
        _current_reservation.set(self)  # No reset is needed, because each request runs in its own context.
        cell_count_listener.set(partial(self._reserve_cells, asyncio.get_running_loop()))

    def __exit__(self, *_: object) -> None:
        self.budget.release(self)

    def _reserve_cells(self, loop: asyncio.AbstractEventLoop, cell_count: int) -> None:
        """From a worker thread, extend the reservation if a table has more cells than the size of its file implies."""
        required_bytes = MEMORY_PER_CELL * cell_count
        if required_bytes > max(self.required_bytes, MAX_UNBUDGETED_BYTES):
            self.required_bytes = required_bytes
            asyncio.run_coroutine_threadsafe(self.budget.acquire(self), loop).result()


_current_reservation: ContextVar[MemoryReservation] = ContextVar("current_reservation")


async def reserve_memory(nbytes: int) -> None:
    """Add `nbytes` to the current request's reservation. Any wait is on the event loop, so it blocks no thread."""
    reservation = _current_reservation.get()
    reservation.required_bytes += nbytes
    if reservation.required_bytes > MAX_UNBUDGETED_BYTES:
        await reservation.budget.acquire(reservation)


async def reserve_decompression_memory(prefix: bytes, file_bytes: int) -> None:
    """Reserve memory to decompress a file of size `file_bytes`, unless its `prefix` shows that it is plain text.

    `AccessMiddleware` has already reserved memory for the bytes as sent, which suffices only for plain text.
    """
    if CONTROL_BYTE_PATTERN.search(prefix, 0, FILE_PREFIX_BYTES):
        await reserve_memory(MEMORY_PER_COMPRESSED_BYTE * file_bytes)


async def reserve_upload_memory(request: Request) -> None:
    """Reserve decompression memory for the form field `file`, if the request has one."""
    form = await request.form()
    file = form.get("file")
    if isinstance(file, UploadFile):
        prefix = await file.read(FILE_PREFIX_BYTES)
        await file.seek(0)
        await reserve_decompression_memory(prefix, file.size or 0)
