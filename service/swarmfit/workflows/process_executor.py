"""An executor that runs fits in parallel, in local processes."""

import time
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import Future
from dataclasses import dataclass
from multiprocessing.queues import SimpleQueue
from multiprocessing.synchronize import Event
from queue import Empty, Queue

from joblib import cpu_count
from joblib.externals.loky import ProcessPoolExecutor
from joblib.externals.loky.backend import get_context

from swarmfit.optimizers.loop import SearchProgress
from swarmfit.workflows.executors import Executor, FitProgressCallback, limit_blas_threads
from swarmfit.workflows.fits import FitData, FitSpec, compute_fit

REPORT_INTERVAL_SECONDS = 0.1
"""The interval between a fit's progress reports, which trades communication overhead against cancellation latency."""


@dataclass(frozen=True)
class WorkerState:
    """The objects that a worker process receives once, when it starts."""

    data_by_key: dict[str, FitData]
    progress_queue: SimpleQueue[tuple[int, SearchProgress]]
    cancel_event: Event


_worker_state: WorkerState
"""The state of this process, if it is a worker."""


class ProcessExecutor(Executor):
    """An executor with up to `process_count` worker processes, by default one for each core.

    Each call of `run_fits` starts new processes, and each process receives one copy of the data.
    """

    def __init__(self, process_count: int | None = None) -> None:
        self.process_count: int = cpu_count() if process_count is None else process_count

    def run_fits(
        self, specs: Sequence[FitSpec], data_by_key: Mapping[str, FitData], progress_callback: FitProgressCallback
    ) -> Iterator[tuple[int, bytes]]:
        if not specs:
            return
        context = get_context("loky")
        state = WorkerState(dict(data_by_key), context.SimpleQueue(), context.Event())
        pool = ProcessPoolExecutor(
            min(self.process_count, len(specs)), context=context, initializer=_initialize_worker, initargs=(state,)
        )
        index_by_pending_future: dict[Future[bytes | None], int] = {}
        finished_futures: Queue[Future[bytes | None]] = Queue()
        try:
            for index, spec in enumerate(specs):
                future = pool.submit(_compute_fit_in_worker, index, spec.model_dump_json())
                index_by_pending_future[future] = index
                future.add_done_callback(finished_futures.put)
            while index_by_pending_future:
                try:
                    future = finished_futures.get(timeout=REPORT_INTERVAL_SECONDS)
                except Empty:
                    continue
                finally:  # also before an output is yielded, so that no report follows its fit's output
                    _dispatch_progress(state, progress_callback)
                output = future.result()
                index = index_by_pending_future.pop(future)
                if output is not None:
                    yield index, output
        finally:
            pool.shutdown(kill_workers=bool(index_by_pending_future))


def _dispatch_progress(state: WorkerState, progress_callback: FitProgressCallback) -> None:
    """Pass the queued reports to `progress_callback`, and signal the workers if it cancels the fits."""
    while not state.progress_queue.empty():
        index, progress = state.progress_queue.get()
        if progress_callback(index, progress):
            state.cancel_event.set()


def _initialize_worker(state: WorkerState) -> None:
    global _worker_state
    _worker_state = state


def _compute_fit_in_worker(index: int, spec_json: str) -> bytes | None:
    state = _worker_state
    if state.cancel_event.is_set():
        return None
    next_report_time = time.monotonic()
    is_cancelled = False

    def report_progress(progress: SearchProgress) -> bool:
        nonlocal next_report_time, is_cancelled
        if time.monotonic() >= next_report_time:
            state.progress_queue.put((index, progress))
            is_cancelled = state.cancel_event.is_set()
            next_report_time = time.monotonic() + REPORT_INTERVAL_SECONDS
        return is_cancelled

    spec = FitSpec.model_validate_json(spec_json)
    with limit_blas_threads():
        return compute_fit(spec, state.data_by_key[spec.dataset_key], report_progress)
