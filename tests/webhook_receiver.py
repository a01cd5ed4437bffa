"""A webhook receiver on loopback."""

import contextlib
import queue
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


class WebhookReceiver(ThreadingHTTPServer):
    """An HTTP server that puts each request's body and headers in the `messages` queue.

    It responds with `status` and `headers`. If `status` is None, it sends an endless header one byte at a time.
    """

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.host = f"127.0.0.1:{self.server_port}"
        self.url = f"http://{self.host}/hook?token=hunter2"
        self.status = 204
        self.headers = {"Location": "/elsewhere"}
        self.messages = queue.Queue()

    def __enter__(self):
        threading.Thread(target=self.serve_forever, kwargs={"poll_interval": 0.02}, daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def wait_for_message(self):
        return self.messages.get(timeout=120)


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        status = self.server.status
        body = self.rfile.read(int(self.headers["content-length"]))
        self.server.messages.put((body, dict(self.headers)))
        with contextlib.suppress(OSError):  # the sender disconnected
            if status is None:
                self._send_endless_header()
            else:
                self.send_response(status)
                for name, value in self.server.headers.items():
                    self.send_header(name, value)
                self.end_headers()

    def _send_endless_header(self):
        self.wfile.write(b"HTTP/1.1 200 OK\r\nSlow: ")
        while True:
            self.wfile.write(b".")
            time.sleep(0.02)

    def log_message(self, *_):
        pass
