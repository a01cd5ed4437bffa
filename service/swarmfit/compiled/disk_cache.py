"""Numba's on-disk cache, made tolerant of truncated files and of a full disk.

Numba does not flush the files that it writes, so a power failure can truncate them.
"""

import logging
from contextlib import suppress
from typing import Any

from numba.core.caching import FunctionCache

log = logging.getLogger(__name__)


class KernelCache(FunctionCache):  # type: ignore[misc]
    """One kernel's cache, in which an unreadable entry is a miss: it is recompiled and replaced."""

    def load_overload(self, signature: Any, target_context: Any) -> Any:
        try:
            return super().load_overload(signature, target_context)
        except Exception as error:  # Unpickling a corrupt file can raise any exception.
            log.warning("Recompiling a kernel, since its cache in %s is unreadable: %r", self.cache_path, error)
            return None

    def save_overload(self, signature: Any, compile_result: Any) -> None:
        try:
            super().save_overload(signature, compile_result)
        except Exception:  # Saving reads the index file, which may be the corrupt one.
            with suppress(OSError):  # On a full disk, the kernel runs without being cached.
                self.flush()
                super().save_overload(signature, compile_result)
