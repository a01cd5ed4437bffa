import asyncio
from contextlib import asynccontextmanager

import pytest
import uvicorn
from fastapi import FastAPI, Request, Response
from starlette.requests import ClientDisconnect

from swarmfit.server.http import connection
from swarmfit.server.http.disconnects import monitor_connection

GET_TEMPLATE = b"GET /?response_bytes=%d&delay_seconds=%f HTTP/1.1\r\nHost: localhost\r\n\r\n"
OK_STATUS_LINE = b"HTTP/1.1 200 OK\r\n"


def build_get_request(response_bytes=0, delay_seconds=0):
    return GET_TEMPLATE % (response_bytes, delay_seconds)


@asynccontextmanager
async def run_server(**options):
    """Run a server on loopback. Yield its set of open connections, and a function that connects and sends bytes."""
    app = FastAPI()
    writers = []

    @app.api_route("/", methods=["GET", "POST"])
    async def handle_request(request: Request, response_bytes: int = 0, delay_seconds: float = 0):
        await asyncio.sleep(delay_seconds)
        return Response(await request.body() + bytes(response_bytes))

    async def connect_and_send(data):
        address = server.servers[0].sockets[0].getsockname()
        reader, writer = await asyncio.open_connection(*address)
        writers.append(writer)
        writer.write(data)
        await asyncio.sleep(0.02)
        return reader

    config = uvicorn.Config(app, port=0, http=connection.TimeoutHttpProtocol, log_config=None, **options)
    server = uvicorn.Server(config)
    server_task = asyncio.create_task(server.serve())
    async with asyncio.timeout(60):
        await wait_until(lambda: server.started)
        yield server.server_state.connections, connect_and_send
    for writer in writers:
        writer.close()
    server.should_exit = server.force_exit = True
    await server_task


async def wait_until(condition):
    while not condition():
        await asyncio.sleep(0.01)


@pytest.mark.parametrize(
    "stalled_request",
    [
        pytest.param(b"", id="no data"),
        pytest.param(b"GET / HT", id="partial request line"),
        pytest.param(b"POST / HTTP/1.1\r\nHost: localhost\r\nContent-Length: 9\r\n\r\nhalf", id="partial body"),
        pytest.param(build_get_request(response_bytes=30_000_000), id="unread response"),
    ],
)
def test_stalled_client_is_disconnected_but_a_slow_response_completes(monkeypatch, stalled_request):
    monkeypatch.setattr(connection, "STALL_CHECK_SECONDS", 0.05)

    async def run_scenario():
        async with run_server(timeout_keep_alive=600) as (connections, connect_and_send):
            await connect_and_send(stalled_request)
            waiting_reader = await connect_and_send(build_get_request(delay_seconds=0.2))
            assert await waiting_reader.readline() == OK_STATUS_LINE
            await wait_until(lambda: not connections)

    asyncio.run(run_scenario())


def test_idle_connections_are_evicted_at_the_connection_limit(monkeypatch):
    monkeypatch.setattr(connection, "MAX_CONNECTIONS", 3)

    async def run_scenario():
        async with run_server(timeout_keep_alive=600) as (connections, connect_and_send):
            busy_reader = await connect_and_send(build_get_request(delay_seconds=0.3))
            for _ in range(5):
                await connect_and_send(b"")
            new_reader = await connect_and_send(build_get_request())
            assert await new_reader.readline() == OK_STATUS_LINE
            assert await busy_reader.readline() == OK_STATUS_LINE
            assert len(connections) == 3

    asyncio.run(run_scenario())


def test_oversized_headers_are_rejected(monkeypatch):
    monkeypatch.setattr(connection, "MAX_HEADER_BYTES", 1000)

    async def run_scenario():
        async with run_server() as (_, connect_and_send):
            reader = await connect_and_send(b"GET / HTTP/1.1\r\nHost: localhost\r\nLong: " + b"a" * 2000)
            return await reader.read()

    assert asyncio.run(run_scenario()).endswith(b"headers are too long.")


@pytest.mark.parametrize(
    "framed_body", [b"Content-Length: 4\r\n\r\nrows", b"Transfer-Encoding: chunked\r\n\r\n4\r\nrows\r\n0\r\n\r\n"]
)
def test_requests_that_offer_http2_keep_their_bodies_and_their_connection(framed_body):
    request = b"POST / HTTP/1.1\r\nHost: localhost\r\nConnection: Upgrade\r\nUpgrade: h2c\r\n" + framed_body

    async def run_scenario():
        async with run_server() as (_, connect_and_send):
            reader = await connect_and_send(request * 2)
            return [await reader.readuntil(b"\r\n\r\nrows") for _ in range(2)]

    assert all(response.startswith(OK_STATUS_LINE) for response in asyncio.run(run_scenario()))


def test_monitor_raises_only_after_the_client_disconnects():
    async def run_scenario():
        messages = asyncio.Queue()
        with monitor_connection(messages.get) as check_connection:
            await asyncio.sleep(0)
            check_connection()
            messages.put_nowait({"type": "http.disconnect"})
            await asyncio.sleep(0)
            with pytest.raises(ClientDisconnect):
                check_connection()

    asyncio.run(run_scenario())
