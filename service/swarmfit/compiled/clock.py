"""The clock for search durations and time budgets.

It excludes the time in which Numba compiles a kernel or loads one from its cache, and the time in which a fit is
paused.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from threading import Lock
from time import perf_counter

from numba.core import event


class PausableClock:
    """A thread-safe clock that advances with `source` except while it is paused. Pauses may nest or overlap."""

    def __init__(self, source: Callable[[], float]) -> None:
        self._source = source
        self._lock = Lock()
        self._pause_count = 0
        self._paused_at = 0.0
        self._paused_seconds = 0.0

    def __call__(self) -> float:
        with self._lock:
            source_time = self._paused_at if self._pause_count else self._source()
            return source_time - self._paused_seconds

    def pause(self) -> None:
        with self._lock:
            if not self._pause_count:
                self._paused_at = self._source()
            self._pause_count += 1

    def resume(self) -> None:
        with self._lock:
            self._pause_count -= 1
            if not self._pause_count:
                self._paused_seconds += self._source() - self._paused_at

    @contextmanager
    def pause_temporarily(self) -> Iterator[None]:
        self.pause()
        try:
            yield
        finally:
            self.resume()

    @contextmanager
    def set_as_current(self) -> Iterator[None]:
        """Make `read_clock` read this clock on the calling thread, for the duration of the block."""
        token = _current_clock.set(self)
        try:
            yield
        finally:
            _current_clock.reset(token)


class _CompilerLockListener(event.Listener):  # type: ignore[misc]
    """A listener that pauses the clock while any thread holds or awaits Numba's lock for compiling and loading."""

    def on_start(self, event: event.Event) -> None:
        clock_excluding_compilation.pause()

    def on_end(self, event: event.Event) -> None:
        clock_excluding_compilation.resume()


# The lambda looks up `perf_counter` on every call, so that tests can replace it.
clock_excluding_compilation = PausableClock(lambda: perf_counter())
_current_clock = ContextVar("clock", default=clock_excluding_compilation)
event.register("numba:compiler_lock", _CompilerLockListener())


def read_clock() -> float:
    """Return the time in seconds on the calling thread's current clock. Only differences are meaningful."""
    clock = _current_clock.get()
    return clock()
