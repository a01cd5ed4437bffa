"""The interface for running fits, and its implementation in the calling thread."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager
from functools import cache, partial
from typing import Any

from swarmfit.optimizers.loop import ProgressCallback, SearchProgress
from swarmfit.workflows.fits import FitData, FitSpec, compute_fit

FitProgressCallback = Callable[[int, SearchProgress], bool]
"""A function of a spec's index and its fit's progress. Returning True cancels all unfinished fits."""


class Executor(ABC):
    """A backend that runs fits. It may copy the specs and the data, and need not share memory with its caller."""

    @abstractmethod
    def run_fits(
        self, specs: Sequence[FitSpec], data_by_key: Mapping[str, FitData], progress_callback: FitProgressCallback
    ) -> Iterator[tuple[int, bytes]]:
        """Yield each spec's index and its output from `compute_fit`, in order of completion.

        `progress_callback` is called at least once for each fit that starts. After it returns True, no further fit
        starts, and the running ones stop early and are yielded only if they have a usable output. An exception in a fit
        stops the other fits and propagates to the caller.
        """


class InlineExecutor(Executor):
    """An executor that runs fits sequentially in the calling thread, and passes on every progress report.

    A fit uses as many additional threads as `get_idle_core_count` returns, which does not change its output.
    """

    def __init__(self, get_idle_core_count: Callable[[], int] | None = None) -> None:
        self.get_idle_core_count = get_idle_core_count

    def run_fits(
        self, specs: Sequence[FitSpec], data_by_key: Mapping[str, FitData], progress_callback: FitProgressCallback
    ) -> Iterator[tuple[int, bytes]]:
        is_cancelled = False

        def report_progress(index: int, progress: SearchProgress) -> bool:
            nonlocal is_cancelled
            if progress_callback(index, progress):
                is_cancelled = True
            return is_cancelled

        for index, spec in enumerate(specs):
            data = data_by_key[spec.dataset_key]
            output = compute_fit(spec, data, partial(report_progress, index), self.get_idle_core_count)
            if output is not None:
                yield index, output
            if is_cancelled:
                return


def collect_outputs(
    specs: Sequence[FitSpec],
    data_by_key: Mapping[str, FitData],
    executor: Executor | None = None,
    progress_callback: ProgressCallback | None = None,
) -> dict[int, bytes]:
    """Run `specs` on `executor`, inline by default, and return their outputs by index.

    `progress_callback` receives the completed fraction of all the fits together, and cancels them by returning True.
    """
    executor = executor or InlineExecutor()
    running_fractions: dict[int, float] = {}
    outputs: dict[int, bytes] = {}

    def report_progress(index: int, progress: SearchProgress) -> bool:
        if progress_callback is None:
            return False
        running_fractions[index] = progress.fraction
        completed_fits = len(outputs) + sum(running_fractions.values())
        return progress_callback(progress._replace(fraction=completed_fits / len(specs)))

    for index, output in executor.run_fits(specs, data_by_key, report_progress):
        running_fractions.pop(index, None)
        outputs[index] = output
    return outputs


def limit_blas_threads() -> AbstractContextManager[Any]:
    """Limit BLAS to one thread, as in a server's compute process, so that sums are rounded identically."""
    return _get_threadpool_controller().limit(limits=1)


@cache
def _get_threadpool_controller() -> Any:
    # The imports are deferred because the API process needs neither. SciPy bundles a second BLAS, and the controller
    # detects only the libraries that are already loaded.
    import scipy.linalg  # noqa: F401
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController()
