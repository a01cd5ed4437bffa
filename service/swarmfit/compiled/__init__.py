"""Numba decorators for the project's kernels, and type aliases for the arrays that they take.

A kernel is a compiled function that Python can call. An inlined function is compiled into the kernels that call it.
The `simd_*` modules provide the explicit vector type and arithmetic in which the hottest loops are written.
"""

from collections.abc import Callable
from functools import cache
from hashlib import sha256
from pathlib import Path
from typing import cast

import numba
import numpy as np
from numpy.typing import NDArray

from swarmfit import __version__
from swarmfit.compiled.disk_cache import KernelCache

Float32Array = NDArray[np.float32]
Float64Array = NDArray[np.float64]
IndexArray = NDArray[np.intp]
BoolArray = NDArray[np.bool_]


@cache
def _hash_kernel_sources() -> str:
    """Return a short hash of the version, this package and every module that defines a kernel or inlined function."""
    compiled_directory = Path(__file__).parent
    digest = sha256(__version__.encode())
    for path in sorted(compiled_directory.parent.rglob("*.py")):
        source = path.read_bytes()
        if path.parent == compiled_directory or b"@kernel" in source or b"@inlined" in source:
            digest.update(source)
    return digest.hexdigest()[:12]


def kernel[Function: Callable[..., object]](function: Function) -> Function:
    """Compile `function` on first use and cache it on disk. It releases the GIL while it runs.

    Fast-math is off: sums keep their written order, so a result never depends on how the work was split.
    """
    # Numba keys its cache by qualified name, and invalidates an entry only when the kernel's source file changes.
    # The hash in the name also invalidates it when a callee in another file changes.
    function.__qualname__ += f"_{_hash_kernel_sources()}"
    dispatcher = numba.njit(nogil=True, error_model="numpy")(function)
    dispatcher._cache = KernelCache(function)  # `cache=True` sets this attribute, but accepts no cache class.
    return cast(Function, dispatcher)


def inlined[Function: Callable[..., object]](function: Function) -> Function:
    """Compile `function` into each calling kernel, so that vectors stay in registers. Python must not call it."""
    return cast(Function, numba.njit(forceinline=True, no_cpython_wrapper=True, error_model="numpy")(function))
