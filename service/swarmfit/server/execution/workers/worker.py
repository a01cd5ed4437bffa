"""The main loop of a compute process: it claims and runs batches, sends heartbeats and releases expired claims."""

import gc
import logging
import math
import mmap
import time

from sqlalchemy import make_url

from swarmfit import __version__
from swarmfit.learning.runner import warm_up_kernels
from swarmfit.server.execution import hooks, queue
from swarmfit.server.execution.batch import retry_on_outage
from swarmfit.server.execution.workers import heartbeats
from swarmfit.server.execution.workers.scheduler import BatchScheduler
from swarmfit.server.storage import notifications
from swarmfit.server.storage.database import OUTAGE_ERRORS, Database

log = logging.getLogger(__name__)

CLEANUP_INTERVAL_SECONDS = 30
MAX_HEARTBEAT_GAP_SECONDS = heartbeats.HEARTBEAT_TIMEOUT_SECONDS - heartbeats.HEARTBEAT_INTERVAL_SECONDS
"""The time between a worker's heartbeats beyond which others that stalled with it would appear dead."""


class ComputeProcess:
    """One worker. `idle_flags_fd` is a file shared with its siblings, in which byte `slot` is its idle flag."""

    def __init__(self, database_url: str, worker_id: str, idle_flags_fd: int, slot: int) -> None:
        self.database = Database(make_url(database_url))
        self.worker_id = worker_id
        self._idle_flags = mmap.mmap(idle_flags_fd, 0)
        self._slot = slot
        self._idle_flags[slot] = False
        self._scheduler = BatchScheduler(self.database, self.worker_id, self._get_idle_core_count)
        self._next_heartbeat_time = 0.0
        self._last_heartbeat_unix_time = math.inf
        self._next_cleanup_time = 0.0
        self._grace_period_end = 0.0
        """The time before which no claims are released, since an outage or stall also blocks others' heartbeats."""

    def run(self) -> None:
        """Warm up the kernels, then run batches until the process is killed."""
        warm_up_kernels()
        retry_on_outage(self._wait_for_other_versions)
        gc.freeze()  # Otherwise each full collection during a fit would traverse every imported object.
        with notifications.listen_on_channel(self.database, "work_queued", self._scheduler.notify_work_queued):
            while True:
                retry_on_outage(self._run_iteration)

    def _run_iteration(self) -> None:
        """Send a heartbeat if one is due, then run one time slice or wait for work.

        A time slice is much shorter than the heartbeat interval, so heartbeats need no thread of their own.
        """
        try:
            if time.monotonic() >= self._next_heartbeat_time:
                self._send_heartbeat_and_clean_up()
            is_busy = self._scheduler.select_next_batch()
        except OUTAGE_ERRORS:
            self._grace_period_end = time.monotonic() + heartbeats.HEARTBEAT_TIMEOUT_SECONDS
            raise
        self._idle_flags[self._slot] = not is_busy
        if is_busy:
            self._scheduler.run_time_slice()
        else:
            self._scheduler.wait_for_work(self._next_heartbeat_time - time.monotonic())

    def _get_idle_core_count(self) -> int:
        """Return how many extra cores this process may use. The busy processes divide the idle ones' cores equally."""
        idle_count = self._idle_flags[:].count(True)
        busy_count = len(self._idle_flags) - idle_count
        return idle_count // max(busy_count, 1)

    def _wait_for_other_versions(self) -> None:
        """Block while any worker of another version is alive. Two versions would restart each other's tasks forever."""
        has_other_version = heartbeats.WorkerRecord.version != __version__
        while True:
            with self.database.open_read_session() as session:
                other_worker = session.scalar(heartbeats.select_live_workers(session).where(has_other_version))
            if other_worker is None:
                return
            log.warning(
                "Waiting for the workers of swarmfit %s on %s to stop.", other_worker.version, other_worker.host
            )
            time.sleep(heartbeats.HEARTBEAT_INTERVAL_SECONDS)

    def _send_heartbeat_and_clean_up(self) -> None:
        """Record a heartbeat, release abandoned batches, and run the periodic cleanup if it is due."""
        with self.database.open_write_session(durable=False) as session:
            heartbeats.record_heartbeat(session, self.worker_id)
        now = time.monotonic()
        # The monotonic clock stops while the machine is suspended, so this needs Unix time.
        if time.time() - self._last_heartbeat_unix_time > MAX_HEARTBEAT_GAP_SECONDS:
            self._grace_period_end = now + heartbeats.HEARTBEAT_TIMEOUT_SECONDS
        self._last_heartbeat_unix_time = time.time()
        if now >= self._grace_period_end:
            with self.database.open_write_session(durable=False) as session:
                live_worker_ids = heartbeats.select_live_worker_ids(session)
                queue.release_abandoned_batches(session, live_worker_ids, self.worker_id, self._scheduler.claims)
        if now >= self._next_cleanup_time:
            with self.database.open_write_session(durable=False) as session:
                heartbeats.delete_dead_workers(session)
                for hook in hooks.on_cleanup:
                    hook(session)
            self._next_cleanup_time = now + CLEANUP_INTERVAL_SECONDS
        self._next_heartbeat_time = now + heartbeats.HEARTBEAT_INTERVAL_SECONDS
        self._scheduler.notify_work_queued()  # Poll the queue in case a notification was lost.
