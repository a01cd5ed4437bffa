"""Detection of a client that has closed its connection, so that no work is done for it."""

import asyncio
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from starlette.requests import ClientDisconnect
from starlette.types import Receive


async def wait_for_disconnect(receive: Receive) -> None:
    """Return when the client of the ASGI channel `receive` disconnects. This discards any unread request body."""
    while (await receive())["type"] != "http.disconnect":
        pass


@contextmanager
def monitor_connection(receive: Receive) -> Iterator[Callable[[], None]]:
    """Yield a function that raises `ClientDisconnect` once the client has disconnected. Any thread may call it."""
    disconnect_task = asyncio.create_task(wait_for_disconnect(receive))

    def check_connection() -> None:
        if disconnect_task.done():
            raise ClientDisconnect

    try:
        yield check_connection
    finally:
        disconnect_task.cancel()
