"""The uvicorn server that runs the application."""

import gc
import logging
import socket

import uvicorn
from fastapi import FastAPI

from swarmfit.server.http.connection import TimeoutHttpProtocol

log = logging.getLogger(__name__)


class HttpServer(uvicorn.Server):
    def __init__(self, app: FastAPI, host: str, port: int) -> None:
        super().__init__(
            uvicorn.Config(
                app,
                host,
                port,
                http=TimeoutHttpProtocol,
                ws="none",
                log_config=None,
                access_log=False,
                timeout_graceful_shutdown=3,
            )
        )
        self._app = app

    async def startup(self, sockets: list[socket.socket] | None = None) -> None:
        # Otherwise every full garbage collection would traverse all imported objects, stalling a request.
        gc.freeze()
        gc.enable()
        await super().startup(sockets)
        host = f"[{self.config.host}]" if ":" in self.config.host else self.config.host
        log.info("Serving on http://%s:%d. Press Ctrl-C to stop.", host, self.config.port)

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        # uvicorn waits for open requests, so first release those that are waiting for a task to finish.
        self._app.state.task_pollers.close()
        await super().shutdown(sockets)
