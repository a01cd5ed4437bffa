"""`GET /metrics`: the request metrics of this process, and deployment-wide metrics read from the database."""

from collections.abc import Iterator
from itertools import product

import sqlalchemy as sa
from fastapi import APIRouter
from fastapi.responses import PlainTextResponse
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, REGISTRY, disable_created_metrics, generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, HistogramMetricFamily, Metric
from prometheus_client.registry import Collector
from sqlalchemy.orm import Session

from swarmfit.server.execution.records import UNFINISHED_STATUSES, TaskRecord
from swarmfit.server.execution.workers import heartbeats
from swarmfit.server.http.dependencies import DatabaseDependency
from swarmfit.server.monitoring.task_totals import DURATION_BUCKETS_SECONDS, TaskTotalsRecord
from swarmfit.server.storage.database import OUTAGE_ERRORS, Database
from swarmfit.server.webhooks.records import DeliveryRecord

# Every label combination is exported even at zero, or Prometheus would miss its first increase.
TASK_TYPES = ("job", "study")
TERMINAL_STATUSES = ("succeeded", "failed", "cancelled")
BUCKET_BOUNDS_BY_LABEL = {f"{bound:.1f}".replace("inf", "+Inf"): bound for bound in DURATION_BUCKETS_SECONDS}

router = APIRouter(tags=["service"])
disable_created_metrics()  # type: ignore[no-untyped-call]


@router.get("/metrics", response_class=PlainTextResponse)
def get_metrics(database: DatabaseDependency) -> PlainTextResponse:
    """Return the service's metrics in the Prometheus text format."""
    text = generate_latest(REGISTRY) + generate_latest(_DatabaseCollector(database))
    return PlainTextResponse(text, media_type=CONTENT_TYPE_PLAIN_0_0_4)


class _DatabaseCollector(Collector):
    """A collector of task, worker and delivery metrics. During an outage it reports only `swarmfit_database_up`."""

    def __init__(self, database: Database) -> None:
        self._database = database

    def collect(self) -> list[Metric]:
        try:
            with self._database.open_read_session() as session:
                metrics = [*_collect_gauges(session), *_collect_task_totals(session)]
            is_database_up = True
        except OUTAGE_ERRORS:
            metrics = []
            is_database_up = False
        database_up = GaugeMetricFamily("swarmfit_database_up", "1 if the database is available.", int(is_database_up))
        return [*metrics, database_up]


def _collect_gauges(session: Session) -> Iterator[Metric]:
    """Yield the current numbers of unfinished tasks, live workers and pending deliveries."""

    def count_rows(query: sa.Select[*tuple[object, ...]]) -> int:
        return session.execute(sa.select(sa.func.count()).select_from(query.subquery())).scalar_one()

    tasks = GaugeMetricFamily("swarmfit_tasks", "Unfinished jobs and studies.", labels=["type", "status"])
    for task_type, status in product(TASK_TYPES, UNFINISHED_STATUSES):
        task_count = count_rows(sa.select(TaskRecord.__table__).filter_by(type=task_type, status=status))
        tasks.add_metric([task_type, status], task_count)
    yield tasks

    worker_count = count_rows(heartbeats.select_live_workers(session))
    yield GaugeMetricFamily("swarmfit_workers", "Live compute processes.", worker_count)

    pending_count = count_rows(sa.select(DeliveryRecord).where(DeliveryRecord.due_at.is_not(None)))
    yield GaugeMetricFamily("swarmfit_deliveries_pending", "Pending webhook deliveries.", pending_count)


def _collect_task_totals(session: Session) -> list[Metric]:
    """Return the cumulative duration, compute time and evaluation count of finished tasks."""
    labels = ["type", "status"]
    durations = HistogramMetricFamily("swarmfit_task_seconds", "Time from submission to completion.", labels=labels)
    compute_time = CounterMetricFamily("swarmfit_compute_seconds", "Compute time of finished tasks.", labels=labels)
    evaluations = CounterMetricFamily("swarmfit_evaluations", "Fitness evaluations of finished tasks.", labels=labels)
    all_rows = session.scalars(sa.select(TaskTotalsRecord)).all()
    for label_values in product(TASK_TYPES, TERMINAL_STATUSES):
        rows = [row for row in all_rows if (row.type, row.status) == label_values]
        cumulative_buckets = [
            (bucket_label, sum(row.tasks for row in rows if row.within_seconds <= upper_bound))
            for bucket_label, upper_bound in BUCKET_BOUNDS_BY_LABEL.items()
        ]
        durations.add_metric(label_values, cumulative_buckets, sum(row.seconds for row in rows))
        compute_time.add_metric(label_values, sum(row.compute_seconds for row in rows))
        evaluations.add_metric(label_values, sum(row.evaluations for row in rows))
    return [durations, compute_time, evaluations]
