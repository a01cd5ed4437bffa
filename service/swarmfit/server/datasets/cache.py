"""A per-process cache of recently used samples. Entries expire quickly, so a deleted dataset leaves memory too."""

import threading
import time
from collections.abc import Callable, Hashable
from functools import cache

from cachetools import TTLCache

from swarmfit.learning.data.samples import Samples

MAX_CACHE_BYTES = 500_000_000
"""The cache's capacity. A larger entry is counted as this size, so the newest entry is always cached."""
CACHE_TTL_SECONDS = 10

_samples_cache: TTLCache[Hashable, Samples] = TTLCache(
    MAX_CACHE_BYTES, CACHE_TTL_SECONDS, getsizeof=lambda samples: min(samples.values.nbytes, MAX_CACHE_BYTES)
)
_lock = threading.Lock()


def get_or_load_samples(key: Hashable, load: Callable[[], Samples]) -> Samples:
    """Return the samples cached under `key`, calling `load` on a miss. Every call resets the entry's time to live.

    The arrays are read-only, because callers share them.
    """
    with _lock:
        samples = _samples_cache.get(key)
    if samples is None:
        samples = load()
        for array in (samples.values, samples.labels, samples.groups):
            if array is not None:
                array.flags.writeable = False
    with _lock:
        _samples_cache[key] = samples
        _start_expiry_thread()
    return samples


@cache
def _start_expiry_thread() -> None:
    """Start the thread that evicts expired entries, once per process. `TTLCache` evicts only when it is used."""

    def evict_periodically() -> None:
        while True:
            time.sleep(CACHE_TTL_SECONDS / 2)
            with _lock:
                _samples_cache.expire()

    threading.Thread(target=evict_periodically, name="samples-cache-expiry", daemon=True).start()
