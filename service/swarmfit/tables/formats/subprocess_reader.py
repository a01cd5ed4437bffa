"""Crash isolation for the readers of binary formats.

One corrupt byte can make a native library request all available memory and abort, which no `except` clause catches. So
each read has a subprocess to itself, with limited memory and time. Requests and results are pickled over its stdin and
stdout.
"""

import gc
import os
import pickle
import signal
import sys
import traceback
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from subprocess import DEVNULL, PIPE, Popen
from threading import Semaphore, Timer

from swarmfit.errors import InvalidInput, LimitExceeded, ServerBusy, SwarmfitError
from swarmfit.tables.cells import Cells
from swarmfit.tables.formats.grid_reader import ReadRequest

type Reader = Callable[[bytes, ReadRequest], Cells]

MAX_PROCESS_COUNT = 2
QUEUE_TIMEOUT_SECONDS = 60.0
BASE_TIMEOUT_SECONDS = 60.0
TIMEOUT_SECONDS_PER_FILE_BYTE = 1e-5
BASE_MEMORY_BYTES = 500_000_000
MEMORY_PER_FILE_BYTE = 2000
MEMORY_PER_CELL = 130
THREAD_LIMITS = {"POLARS_MAX_THREADS": str(min(4, os.process_cpu_count() or 1)), "OPENBLAS_NUM_THREADS": "1"}
"""The subprocess's thread counts. Each thread's stack and arena count against its memory limit."""
MAX_REUSE_RESULT_BYTES = 20_000_000
"""The result size from which a subprocess is not reused.

Reuse avoids a slow start, but a process that has read a large table keeps holding much memory.
"""

_process_slots = Semaphore(MAX_PROCESS_COUNT)
_idle_processes: list[Popen[bytes]] = []


def read_in_subprocess(reader: Reader, data: bytes, request: ReadRequest) -> Cells:
    """Return `reader(data, request)`, computed in one of at most `MAX_PROCESS_COUNT` subprocesses."""
    if not _process_slots.acquire(timeout=QUEUE_TIMEOUT_SECONDS):
        raise ServerBusy(f"The limit of {MAX_PROCESS_COUNT} binary files are being read. Try again, or send CSV.")
    try:
        result = _call_subprocess(reader, data, request)
    finally:
        _process_slots.release()
    if isinstance(result, Exception):
        raise result
    return result


def _call_subprocess(reader: Reader, data: bytes, request: ReadRequest) -> Cells | Exception:
    timeout_seconds = BASE_TIMEOUT_SECONDS + TIMEOUT_SECONDS_PER_FILE_BYTE * len(data)
    memory_bytes = BASE_MEMORY_BYTES + min(MEMORY_PER_FILE_BYTE * len(data), MEMORY_PER_CELL * request.limits.cells)
    process = _acquire_process()
    assert process.stdin
    assert process.stdout
    timer = Timer(timeout_seconds, process.terminate)
    timer.daemon = True
    timer.start()
    result: Cells | Exception | None = None
    with suppress(BrokenPipeError, EOFError, pickle.UnpicklingError):
        process.stdin.write(pickle.dumps((reader, data, request, memory_bytes)))
        process.stdin.flush()
        result = pickle.load(process.stdout)
    timer.cancel()

    is_reusable = isinstance(result, Cells) and result.nbytes < MAX_REUSE_RESULT_BYTES
    if is_reusable and not _idle_processes:
        _idle_processes.append(process)
    else:
        process.communicate()  # closes stdin, which makes the process exit
    return _build_crash_error(process.returncode, timeout_seconds, memory_bytes) if result is None else result


def _build_crash_error(exit_code: int, timeout_seconds: float, memory_bytes: int) -> SwarmfitError:
    """Return the error for a subprocess that exited without a result. It aborts when an allocation fails."""
    limits = {
        -signal.SIGTERM: f"{timeout_seconds:,.0f} seconds",
        -signal.SIGABRT: f"{memory_bytes:,} bytes of memory",
    }
    if exit_code not in limits:
        return InvalidInput("The file is damaged. Save it again, or as CSV.")
    return LimitExceeded(
        f"The file is damaged, or unpacking it takes more than {limits[exit_code]}, the limit for a file of its size. "
        "Save it again, or as CSV."
    )


def _acquire_process() -> Popen[bytes]:
    """Return the idle subprocess if there is a live one, and start a new one otherwise."""
    with suppress(IndexError):  # pop is atomic, whereas testing for emptiness first would race with other threads
        process = _idle_processes.pop()
        if process.poll() is None:
            return process
    command = [sys.executable, "-P", "-c", f"from {__name__} import serve_read_requests; serve_read_requests()"]
    return Popen(command, stdin=PIPE, stdout=PIPE, stderr=DEVNULL, env=os.environ | THREAD_LIMITS)


def serve_read_requests() -> None:
    """Run the subprocess's request loop until the parent closes stdin or exits."""
    gc.freeze()
    while sys.stdin.buffer.peek():  # type: ignore[union-attr]
        result = _run_reader(*pickle.load(sys.stdin.buffer))
        pickle.dump(result, sys.stdout.buffer, pickle.HIGHEST_PROTOCOL)
        sys.stdout.buffer.flush()
        del result  # an idle process must not retain the table


def _run_reader(reader: Reader, data: bytes, request: ReadRequest, memory_bytes: int) -> Cells | Exception:
    """Return the cells, or the exception for the parent to raise. Abort if `reader` needs over `memory_bytes`."""
    _set_resource_limits(memory_bytes)
    try:
        return reader(data, request)
    except SwarmfitError as error:
        return error
    except MemoryError:
        os.abort()
    except Exception:
        return RuntimeError(traceback.format_exc())  # a bug in the reader; pickling would drop the traceback


def _set_resource_limits(memory_bytes: int) -> None:
    """On Linux, let this process allocate at most `memory_bytes` more, and disable core dumps."""
    if sys.platform == "linux":
        import resource

        data_page_count = int(Path("/proc/self/statm").read_text().split()[5])
        soft_limit = data_page_count * resource.getpagesize() + memory_bytes
        _, hard_limit = resource.getrlimit(resource.RLIMIT_DATA)
        if hard_limit >= 0:  # a negative value means unlimited
            soft_limit = min(soft_limit, hard_limit)
        resource.setrlimit(resource.RLIMIT_DATA, (soft_limit, hard_limit))
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
