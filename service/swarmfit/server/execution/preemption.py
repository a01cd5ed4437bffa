"""Cooperative preemption of a batch, so that another batch can compute in the same process."""

from threading import Condition

from swarmfit.compiled.clock import PausableClock, clock_excluding_compilation


class PreemptionGate:
    """The synchronization point at which a scheduler pauses and resumes one batch.

    The batch's threads call `wait_if_paused` and `mark_finished`. The scheduler calls `run_time_slice` and `pause`.
    """

    def __init__(self) -> None:
        self.compute_clock = PausableClock(clock_excluding_compilation)
        """The batch's compute clock, which does not advance while the batch is paused."""
        self.is_finished = False
        self._may_run = True
        self._blocked_thread_count = 0
        self._state_changed = Condition()

    def wait_if_paused(self) -> None:
        """Block while the batch is paused. Any of its threads may call this, and it takes no lock unless it blocks."""
        if not self._may_run:
            with self.compute_clock.pause_temporarily(), self._state_changed:
                self._blocked_thread_count += 1
                self._state_changed.notify_all()
                self._state_changed.wait_for(lambda: self._may_run)
                self._blocked_thread_count -= 1

    def mark_finished(self) -> None:
        with self._state_changed:
            self.is_finished = True
            self._state_changed.notify_all()

    @property
    def is_paused_or_finished(self) -> bool:
        return self.is_finished or self._blocked_thread_count > 0

    def run_time_slice(self, seconds: float) -> None:
        """Resume the batch, and wait until it finishes or `seconds` elapse. It keeps running until `pause`."""
        with self._state_changed:
            self._may_run = True
            self._state_changed.notify_all()
            self._state_changed.wait_for(lambda: self.is_finished, seconds)

    def pause(self, timeout_seconds: float) -> None:
        """Request a pause, and wait up to `timeout_seconds` for the batch to block or finish.

        A batch that is loading data or aggregating results cannot be preempted. It pauses at its next `wait_if_paused`.
        """
        with self._state_changed:
            self._may_run = False
            self._state_changed.wait_for(lambda: self.is_paused_or_finished, timeout_seconds)
