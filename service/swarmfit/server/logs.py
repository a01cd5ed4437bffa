"""Structured logging: one JSON object per line on standard error.

The output is ASCII-escaped, so user input cannot inject a log line.
"""

import json
import logging
from contextvars import ContextVar
from datetime import UTC, datetime

request_id: ContextVar[str | None] = ContextVar("request_id", default=None)
task_id: ContextVar[str | None] = ContextVar("task_id", default=None)

_STANDARD_ATTRIBUTES = {*vars(logging.makeLogRecord({})), "message", "asctime", "color_message"}
"""Attributes that `logging` or uvicorn sets on a record. Any other attribute came from `extra`."""


class JsonFormatter(logging.Formatter):
    """A formatter that writes a record as JSON, with the current request id, task id and any `extra` fields."""

    def format(self, record: logging.LogRecord) -> str:
        fields = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname.lower(),
            "message": record.getMessage().strip(),
            "request_id": request_id.get(),
            "task_id": task_id.get(),
            **{name: value for name, value in vars(record).items() if name not in _STANDARD_ATTRIBUTES},
            "traceback": self.formatException(record.exc_info) if record.exc_info else None,
        }
        return json.dumps({name: value for name, value in fields.items() if value is not None}, default=str)


def configure_logging() -> None:
    """Write JSON logs to standard error, from level INFO for swarmfit and WARNING for libraries.

    Below WARNING, libraries log URLs and SQL statements.
    """
    handler = logging.StreamHandler()
    handler.setFormatter(JsonFormatter())
    logging.basicConfig(handlers=[handler])
    logging.captureWarnings(True)
    logging.getLogger("swarmfit").setLevel(logging.INFO)
