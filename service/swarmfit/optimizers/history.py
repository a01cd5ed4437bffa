"""A search's convergence curve, downsampled to a bounded number of points."""

from swarmfit.schema import Schema

MAX_HISTORY_POINTS = 1000

HistoryPoint = tuple[int, float, int, float]
"""The state after one iteration: (evaluations, best fitness, iterations, seconds)."""


class History(Schema):
    """The best fitness so far, at evenly spaced iterations and at the last one, as parallel lists."""

    evaluations: list[int]
    best_fitness: list[float]
    iterations: list[int]
    seconds: list[float]


class HistoryRecorder:
    """A recorder of evenly spaced points, which doubles its stride whenever it reaches `MAX_HISTORY_POINTS`."""

    def __init__(self) -> None:
        self._points: list[HistoryPoint] = []
        self._stride = 1
        self._added_count = 0

    def add(self, point: HistoryPoint) -> None:
        if self._added_count % self._stride == 0:
            self._points.append(point)
            if len(self._points) == MAX_HISTORY_POINTS:
                del self._points[1::2]
                self._stride *= 2
        self._added_count += 1

    def build_history(self, last_point: HistoryPoint) -> History:
        """Return the recorded points followed by `last_point`, which appears once even if it was already added."""
        earlier_points = [point for point in self._points if point is not last_point]
        columns = zip(*earlier_points, last_point, strict=True)
        evaluations, best_fitness, iterations, seconds = map(list, columns)
        return History(evaluations=evaluations, best_fitness=best_fitness, iterations=iterations, seconds=seconds)
