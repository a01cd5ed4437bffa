"""Supervision of one machine's compute processes. As their parent, the supervisor restarts them and counts crashes."""

import json
import logging
import os
import signal
import subprocess
import sys
import tempfile
import threading
import time

from swarmfit.server.execution import queue
from swarmfit.server.execution.workers import heartbeats
from swarmfit.server.storage.database import Database, generate_id

log = logging.getLogger(__name__)

NICE_INCREMENT = 10
"""A compute process's nice value relative to the supervisor's, so that requests take priority over fits.

With a much smaller increment, 1% of predictions wait for a core.
"""
SINGLE_THREAD_ENVIRONMENT = {
    "OMP_NUM_THREADS": "1",
    "OPENBLAS_NUM_THREADS": "1",
    "MKL_NUM_THREADS": "1",
    "VECLIB_MAXIMUM_THREADS": "1",
}
COMPUTE_COMMAND = [sys.executable, "-P", "-m", "swarmfit.server.compute"]
RESTART_DELAY_SECONDS = 1
SHUTDOWN_TIMEOUT_SECONDS = 2
"""The maximum wait for workers to be unregistered at shutdown. If the database is down, their heartbeats time out."""


class Supervisor:
    """A context manager that keeps `process_count` compute processes running, with one monitoring thread for each."""

    def __init__(self, database: Database, process_count: int) -> None:
        self._database = database
        self._stopping = threading.Event()
        self._spawn_lock = threading.Lock()
        self._processes: dict[int, subprocess.Popen[bytes]] = {}
        self._threads = [
            threading.Thread(target=self._supervise_slot, args=(slot,), daemon=True) for slot in range(process_count)
        ]

    def __enter__(self) -> None:
        # Every process memory-maps this file, which has one idle flag byte for each slot.
        self._idle_flags_file = tempfile.TemporaryFile(buffering=0)
        self._idle_flags_file.write(bytes(len(self._threads)))
        for thread in self._threads:
            thread.start()

    def __exit__(self, *_: object) -> None:
        """Kill the compute processes. They are crash-safe at any point, so they need no graceful shutdown."""
        with self._spawn_lock:
            self._stopping.set()
            for process in self._processes.values():
                process.kill()
        deadline = time.monotonic() + SHUTDOWN_TIMEOUT_SECONDS
        for thread in self._threads:
            thread.join(max(deadline - time.monotonic(), 0))
        self._idle_flags_file.close()

    def _supervise_slot(self, slot: int) -> None:
        """Run a compute process in `slot`, and restart it whenever it exits, until the supervisor stops."""
        # Children inherit the mask, so a signal to the process group reaches only the supervisor and is not a crash.
        signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT, signal.SIGTERM})
        while not self._stopping.is_set():
            worker_id = generate_id()
            try:
                self._run_process(slot, worker_id)
            except Exception:
                log.exception("A compute process could not start.")
            try:
                self._unregister_worker(worker_id, crashed=not self._stopping.is_set())
            except Exception as error:  # Its heartbeat will time out instead.
                log.warning("A compute process could not be unregistered: %s", getattr(error, "orig", error))
            self._stopping.wait(RESTART_DELAY_SECONDS)

    def _run_process(self, slot: int, worker_id: str) -> None:
        """Start a compute process and wait for it to exit."""
        idle_flags_fd = self._idle_flags_file.fileno()
        with self._spawn_lock:
            if self._stopping.is_set():
                return
            process = subprocess.Popen(
                COMPUTE_COMMAND,
                stdin=subprocess.PIPE,
                pass_fds=[idle_flags_fd],
                env=os.environ | SINGLE_THREAD_ENVIRONMENT,
            )
            self._processes[slot] = process
        with process:
            supervisor_nice_value = os.getpriority(os.PRIO_PROCESS, 0)
            os.setpriority(os.PRIO_PROCESS, process.pid, supervisor_nice_value + NICE_INCREMENT)
            arguments = {
                "database_url": self._database.url.render_as_string(hide_password=False),
                "worker_id": worker_id,
                "idle_flags_fd": idle_flags_fd,
                "slot": slot,
            }
            # The URL may contain a password, and any user can read a process's command line.
            assert process.stdin
            process.stdin.write(f"{json.dumps(arguments)}\n".encode())
            process.stdin.flush()
            exit_status = process.wait()
        if not self._stopping.is_set():
            log.warning("Compute process %d exited with status %d. Restarting it.", process.pid, exit_status)

    def _unregister_worker(self, worker_id: str, crashed: bool) -> None:
        with self._database.open_write_session() as session:
            if crashed:
                queue.record_crash(session, worker_id)
            queue.release_worker_batches(session, worker_id)
            heartbeats.delete_worker(session, worker_id)
