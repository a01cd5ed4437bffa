"""A check of how CPU time grows with the size of an input, for code that has no steps to count."""

import time

GROWTH_FACTOR = 16
MAX_TIME_RATIO = 4 * GROWTH_FACTOR
"""Linear time gives a ratio of 16, and quadratic time one of 256."""
MIN_MEASURABLE_SECONDS = 0.001
MAX_ATTEMPTS = 3


def measure_cpu_seconds(run, size):
    start_time = time.thread_time()
    run(size)
    return time.thread_time() - start_time


def grows_linearly(run, size):
    """Return whether `run(size)` takes time in proportion to `size`. Noise must spoil every attempt to give False."""
    for _ in range(MAX_ATTEMPTS):
        seconds = measure_cpu_seconds(run, size)
        if seconds < MIN_MEASURABLE_SECONDS or seconds < MAX_TIME_RATIO * measure_cpu_seconds(
            run, size // GROWTH_FACTOR
        ):
            return True
    return False
