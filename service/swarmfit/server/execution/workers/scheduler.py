"""Round-robin time slicing between duration classes. Each batch has a thread, and one batch computes at a time."""

import threading
from collections.abc import Callable
from dataclasses import dataclass
from time import monotonic

from swarmfit.server import logs
from swarmfit.server.execution import queue
from swarmfit.server.execution.batch import BatchRunner, retry_on_outage
from swarmfit.server.execution.records import DURATION_CLASSES, get_duration_class
from swarmfit.server.storage.database import Database

TIME_SLICE_SECONDS = (0.6, 0.1, 0.1, 0.1)
"""The time slice of each duration class.

The shortest class gets the most, since a client is probably waiting for its result. A full round stays short, since a
cancelled fit can stop only during its slice.
"""
PAUSE_TIMEOUT_SECONDS = 1
"""The maximum wait for a batch to reach a preemption point before the next batch runs anyway."""
MAX_CLAIMED_BATCHES = len(DURATION_CLASSES)
"""The maximum number of batches in one process. It bounds memory use, since each batch holds one fit in memory."""


@dataclass(eq=False)
class _ClaimedBatch:
    claim: queue.BatchClaim
    runner: BatchRunner
    initial_duration_class: int
    is_started: bool = False

    @property
    def duration_class(self) -> int:
        """The current class. A fit that exceeds its initial class is demoted, so shorter fits can use that class."""
        return max(self.initial_duration_class, get_duration_class(self.runner.fit_seconds))

    @property
    def is_running(self) -> bool:
        return self.is_started and not self.runner.preemption_gate.is_paused_or_finished


class BatchScheduler:
    """One worker's scheduler. Its main loop alternates between `select_next_batch` and `run_time_slice`."""

    def __init__(self, database: Database, worker_id: str, get_idle_core_count: Callable[[], int]) -> None:
        self._database = database
        self._worker_id = worker_id
        self._get_idle_core_count = get_idle_core_count
        self._batches: list[_ClaimedBatch] = []
        self._current_batch: _ClaimedBatch | None = None
        self._current_class = 0
        self._slice_deadline = 0.0
        self._classes_to_poll = set(DURATION_CLASSES)
        """The duration classes that may have unclaimed batches. The queue is not queried for the others."""
        self._work_queued = threading.Event()

    @property
    def claims(self) -> list[queue.BatchClaim]:
        return [batch.claim for batch in self._batches]

    def notify_work_queued(self, _payload: str = "") -> None:
        """Wake the scheduler, and make it poll every duration class again. Any thread may call this."""
        self._classes_to_poll.update(DURATION_CLASSES)
        self._work_queued.set()

    def wait_for_work(self, timeout_seconds: float) -> None:
        self._work_queued.wait(timeout_seconds)

    def select_next_batch(self) -> bool:
        """Select the batch to run next, claiming one if necessary, and return whether there is one.

        The current duration class goes first until its time slice expires. The others follow in round-robin order.
        """
        self._work_queued.clear()
        self._batches = [batch for batch in self._batches if not batch.runner.preemption_gate.is_finished]
        first_class = self._current_class + 1 if self._is_slice_expired() else self._current_class
        for offset in DURATION_CLASSES:
            duration_class = (first_class + offset) % len(DURATION_CLASSES)
            batch = self._find_claimed_batch(duration_class) or self._try_claim_batch(duration_class)
            if batch is None:
                continue
            self._set_current_batch(batch)
            if duration_class != self._current_class or self._is_slice_expired():
                self._current_class = duration_class
                self._slice_deadline = monotonic() + TIME_SLICE_SECONDS[duration_class]
            return True
        return False

    def run_time_slice(self) -> None:
        """Run the selected batch until it finishes or the time slice of its duration class expires."""
        batch = self._current_batch
        assert batch
        if not batch.is_started:
            batch.is_started = True
            threading.Thread(target=self._run_batch, args=(batch,), name="batch", daemon=True).start()
        batch.runner.preemption_gate.run_time_slice(self._slice_deadline - monotonic())
        # Demotion can put several batches in one class. Moving this one to the end makes them alternate.
        self._batches.remove(batch)
        self._batches.append(batch)

    def _is_slice_expired(self) -> bool:
        return monotonic() >= self._slice_deadline

    def _find_claimed_batch(self, duration_class: int) -> _ClaimedBatch | None:
        return next((batch for batch in self._batches if batch.duration_class == duration_class), None)

    def _has_slot_for(self, duration_class: int) -> bool:
        """Return whether `duration_class` gets a free slot. The slots go to the shortest classes without a batch."""
        empty_classes = [candidate for candidate in DURATION_CLASSES if self._find_claimed_batch(candidate) is None]
        free_slot_count = MAX_CLAIMED_BATCHES - len(self._batches)
        return duration_class in empty_classes[:free_slot_count]

    def _try_claim_batch(self, duration_class: int) -> _ClaimedBatch | None:
        if duration_class not in self._classes_to_poll or not self._has_slot_for(duration_class):
            return None
        # Discard before the query, or a notification that arrives during the query would be lost.
        self._classes_to_poll.discard(duration_class)
        is_only_batch = not self._batches
        claim = queue.claim_batch(self._database, self._worker_id, duration_class, computing=is_only_batch)
        if claim is None:
            return None
        self._classes_to_poll.add(duration_class)
        runner = BatchRunner(self._database, claim.task_id, claim.fit_numbers, self._get_idle_core_count)
        batch = _ClaimedBatch(claim, runner, duration_class)
        if is_only_batch:  # The claim has already marked it as computing, so no switch is needed.
            self._current_batch = batch
        self._batches.append(batch)
        return batch

    def _set_current_batch(self, next_batch: _ClaimedBatch) -> None:
        """Preempt the current batch, and record which batches are computing, so that a crash is attributed to them."""
        if next_batch is self._current_batch:
            return
        if self._current_batch:
            self._current_batch.runner.preemption_gate.pause(PAUSE_TIMEOUT_SECONDS)
            self._current_batch = None
        running_claims = [batch.claim for batch in self._batches if batch.is_running]
        queue.mark_computing_batches(self._database, self._worker_id, [next_batch.claim, *running_claims])
        self._current_batch = next_batch

    def _run_batch(self, batch: _ClaimedBatch) -> None:
        logs.task_id.set(batch.claim.task_id)
        try:
            batch.runner.run()
            retry_on_outage(queue.complete_batch, self._database, self._worker_id, batch.claim)
        finally:
            batch.runner.preemption_gate.mark_finished()
