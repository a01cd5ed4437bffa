"""Durable execution of tasks. A task, such as a job or a study, is a numbered list of fits and their aggregation.

Each type of task subclasses `records.TaskRecord`, which maps a fit number to a `FitSpec`, loads its data and aggregates
the outputs. The other modules are shared by all types:

- `lifecycle`: submitting, stopping and finishing a task.
- `queue`: batches of fits, by duration class. They are enqueued in the transaction that accepts the task.
- `batch`: running one batch in a compute process. A stored fit is never recomputed, so a batch may run any number of
  times. The process that stores the last fit aggregates the results, so no process waits for another.
- `progress`: a running fit's progress and cancellation flag.
- `preemption`: pausing a batch while its process computes another.
- `http`, `waiters` and `routes`: `Idempotency-Key`, `Prefer: wait`, events, and the routes common to all tasks.
- `hooks`: callbacks for a finished task and for periodic cleanup.
- `workers`: the compute processes.

Except for the crash counts, every change to a task or its fits is made under a lock on the task's row.
"""
