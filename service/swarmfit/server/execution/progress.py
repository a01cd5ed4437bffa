"""In-memory progress and cancellation state of a running fit."""

from threading import Lock

from swarmfit.optimizers.history import History, HistoryPoint, HistoryRecorder
from swarmfit.optimizers.loop import SearchProgress
from swarmfit.server.execution.preemption import PreemptionGate


class FitProgressTracker:
    """A fit's progress callback, which is also its preemption point and returns whether the fit should stop.

    The fit calls it very often, so it does no I/O. A reporting thread copies its state to the database.
    """

    def __init__(self, preemption_gate: PreemptionGate) -> None:
        self.should_stop = False
        self.fraction = 0.0
        self._preemption_gate = preemption_gate
        self._start_seconds = preemption_gate.compute_clock()
        self._lock = Lock()
        self._history_recorder = HistoryRecorder()
        self._latest_point: HistoryPoint | None = None

    def __call__(self, progress: SearchProgress) -> bool:
        self.fraction = progress.fraction
        evaluations, _, iterations, _ = self._latest_point or (0, 0, 0, 0)
        # Calls within an iteration or during refinement report no new evaluations, and add no history point.
        if progress.evaluations > evaluations:
            with self._lock:
                if self._latest_point:
                    self._history_recorder.add(self._latest_point)
                self._latest_point = (progress.evaluations, progress.best_fitness, iterations + 1, self.elapsed_seconds)
        self._preemption_gate.wait_if_paused()
        return self.should_stop

    @property
    def elapsed_seconds(self) -> float:
        return self._preemption_gate.compute_clock() - self._start_seconds

    @property
    def evaluation_count(self) -> int:
        return self._latest_point[0] if self._latest_point else 0

    def get_history(self) -> History | None:
        """Return the convergence history so far, or None before the first iteration. Any thread may call this."""
        with self._lock:
            if self._latest_point is None:
                return None
            return self._history_recorder.build_history(self._latest_point)
