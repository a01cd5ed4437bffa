import itertools
from concurrent.futures import ThreadPoolExecutor

import numba
import numpy as np
import pytest
from numba.core.caching import FunctionCache

from swarmfit.compiled import clock, kernel
from tests.optimizers.helpers import evaluate_sphere, run_optimizer


def get_first_element(batch):
    return batch[0, 0]


@pytest.mark.parametrize("on_other_thread", [False, True])
def test_search_time_and_budget_exclude_compilation_and_cache_loading(monkeypatch, tmp_path, on_other_thread):
    current_time = 0
    load_overload = FunctionCache.load_overload

    def load_overload_slowly(*arguments):
        nonlocal current_time
        current_time += 1000
        return load_overload(*arguments)

    monkeypatch.setattr(numba.config, "CACHE_DIR", str(tmp_path))
    monkeypatch.setattr(FunctionCache, "load_overload", load_overload_slowly)
    monkeypatch.setattr(clock, "perf_counter", lambda: current_time)
    compiled_kernel = kernel(get_first_element)
    cached_kernel = numba.njit(cache=True, nogil=True)(get_first_element)  # loads the cache entry of `compiled_kernel`
    kernels = itertools.cycle([compiled_kernel, cached_kernel])

    def objective(batch):
        nonlocal current_time
        current_time += 1
        next_kernel = next(kernels)
        if on_other_thread:
            pool.submit(next_kernel, batch).result()
        else:
            next_kernel(batch)
        return evaluate_sphere(batch)

    with ThreadPoolExecutor(1) as pool:
        result = run_optimizer(objective, "gwo", seconds=4.5)
    assert compiled_kernel.stats.cache_misses.total() == 1
    assert cached_kernel.stats.cache_hits.total() == 1
    assert current_time > 2000
    np.testing.assert_allclose(result.history.seconds, [1, 2, 3, 4, 5])
