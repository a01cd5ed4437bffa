"""Chunked execution of long computations, so that they can be cancelled and spread over idle cores."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from functools import cached_property

from swarmfit.optimizers.loop import Cancelled, ProgressCallback, SearchProgress

MULTIPLY_ADDS_PER_CHUNK = 2**27
"""A few milliseconds of work. Smaller chunks are cancelled sooner; larger ones have less overhead."""
PENDING_CHUNKS_PER_IDLE_CORE = 2
"""More than one, so that no core waits for the slowest chunk."""
NO_PROGRESS = SearchProgress(0.0, float("inf"), 0)


class FitContext:
    """Progress callback, cancellation flag and thread pool for one fit."""

    def __init__(
        self, progress_callback: ProgressCallback | None = None, get_idle_core_count: Callable[[], int] | None = None
    ) -> None:
        self._progress_callback = progress_callback
        self._get_idle_core_count = get_idle_core_count
        self._progress: SearchProgress | None = None
        self.is_cancelled = False

    @cached_property
    def _thread_pool(self) -> ThreadPoolExecutor:
        """A pool for this fit alone, since the chunks of a paused fit block their threads."""
        return ThreadPoolExecutor(thread_name_prefix="chunk")

    def report_progress(self, progress: SearchProgress) -> bool:
        """Pass `progress` to the callback, and return whether the fit is cancelled. Cancellation is permanent."""
        self._progress = progress
        if not self.is_cancelled and self._progress_callback and self._progress_callback(progress):
            self.is_cancelled = True
        return self.is_cancelled

    def raise_if_cancelled(self) -> None:
        if self.report_progress(self._progress or NO_PROGRESS):
            raise Cancelled

    def iter_cancellable[T](self, items: Iterable[T]) -> Iterator[T]:
        """Yield `items`, checking for cancellation before each one."""
        for item in items:
            self.raise_if_cancelled()
            yield item

    def map_chunks[T](self, process_chunk: Callable[[slice], T], item_count: int, item_cost: float) -> Iterator[T]:
        """Yield the results of `process_chunk` on consecutive slices of `range(item_count)`.

        `item_cost` is the approximate number of multiply-adds per item. The slices and their order never depend on the
        number of cores, so neither does the result.
        """
        chunk_size = max(1, int(MULTIPLY_ADDS_PER_CHUNK / max(item_cost, 1)))
        if item_count <= chunk_size:
            yield process_chunk(slice(0, item_count))
            return
        pending: deque[Future[T]] = deque()
        for start in range(0, item_count, chunk_size):
            self.raise_if_cancelled()
            chunk = slice(start, min(start + chunk_size, item_count))
            idle_core_count = self._get_idle_core_count() if self._get_idle_core_count else 0
            if not idle_core_count and not pending:
                yield process_chunk(chunk)
                continue
            pending.append(self._thread_pool.submit(process_chunk, chunk))
            while len(pending) > PENDING_CHUNKS_PER_IDLE_CORE * idle_core_count:
                yield pending.popleft().result()
        yield from (future.result() for future in pending)

    def with_single_thread(self) -> FitContext:
        """Return a context for work that already runs inside a chunk. It is cancellable, and uses no further cores."""
        child_context = FitContext(self.report_progress)
        child_context._progress = self._progress
        return child_context

    def with_progress_range(self, start: float, end: float, is_cancellable: bool = True) -> FitContext:
        """Return a context for one stage of the fit, whose progress maps to the fractions from `start` to `end`."""

        def report_stage_progress(progress: SearchProgress) -> bool:
            fraction = start + (end - start) * progress.fraction
            if not progress.evaluations and self._progress:
                progress = self._progress  # keep the last search's fitness and evaluation count
            is_cancelled = self.report_progress(progress._replace(fraction=fraction))
            return is_cancelled and is_cancellable

        return FitContext(report_stage_progress, self._get_idle_core_count)

    def with_hidden_progress(self) -> FitContext:
        """Return a context for an auxiliary search. It is cancellable, and leaves the reported progress unchanged."""
        return FitContext(lambda _: self.report_progress(self._progress or NO_PROGRESS), self._get_idle_core_count)
