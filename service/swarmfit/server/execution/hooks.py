"""Callbacks that other parts of the server register. Each is called inside a transaction."""

from collections.abc import Callable

from sqlalchemy.orm import Session

from swarmfit.server.execution.records import TaskRecord

on_task_finished: list[Callable[[Session, TaskRecord], None]] = []
"""Callbacks that run in the transaction that finishes a task."""

on_cleanup: list[Callable[[Session], None]] = []
"""Callbacks that every worker runs periodically."""
