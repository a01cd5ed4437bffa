"""Registration of the task types and lifecycle hooks, which every process that can finish a task needs.

Importing the `records` modules registers the job and study subclasses of `TaskRecord`.
"""

import swarmfit.server.jobs.records
import swarmfit.server.studies.records  # noqa: F401
from swarmfit.server.execution import hooks
from swarmfit.server.monitoring import task_totals
from swarmfit.server.webhooks import outbox


def register_hooks() -> None:
    hooks.on_task_finished[:] = [outbox.enqueue_deliveries, task_totals.record_finished_task]
    hooks.on_cleanup[:] = [outbox.delete_expired_deliveries]
