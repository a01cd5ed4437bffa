"""The transactional outbox of webhook deliveries: enqueueing, leasing, and recording the result of each attempt."""

import random
from collections.abc import Collection
from dataclasses import dataclass
from datetime import timedelta

import sqlalchemy as sa
from sqlalchemy.orm import Session

from swarmfit.server.execution.records import TaskRecord
from swarmfit.server.storage import notifications
from swarmfit.server.storage.database import get_database_time, get_utc_now
from swarmfit.server.webhooks.records import DeliveryRecord, WebhookRecord
from swarmfit.server.webhooks.schemas import Ending, Event

RETRY_DELAYS_SECONDS = (5, 30, 300, 1800, 2 * 3600, 5 * 3600, 16 * 3600, 24 * 3600, 24 * 3600)
"""The backoff after each failed attempt, about three days in total."""
MAX_JITTER = 0.2
"""The largest fraction by which a backoff is shortened, so that simultaneous failures do not retry in step."""
LEASE_SECONDS = 30
"""The duration of a claim, which exceeds any attempt. If the sender dies, another retries when the lease expires."""
RETENTION_PERIOD = timedelta(days=30)

# The lock blocks deletion of a webhook while its delivery is inserted. The resulting foreign key violation would roll
# back the transaction that finishes the task.
_SELECT_SUBSCRIPTIONS = sa.select(WebhookRecord.id, WebhookRecord.events).with_for_update(read=True, key_share=True)


@dataclass(frozen=True)
class AttemptResult:
    """The result of one delivery attempt. `error` is None on success."""

    error: str | None = None
    is_gone: bool = False
    """Whether the receiver responded with 410 Gone, which disables the webhook."""
    retry_after_seconds: float = 0
    """The delay that the receiver requested in `Retry-After`."""


def enqueue_deliveries(session: Session, task: TaskRecord) -> None:
    """Store a delivery for each subscribed webhook. Call this in the transaction that finishes `task`."""
    event_type = f"{task.type}.{task.status}"
    webhook_ids = [id for id, events in session.execute(_SELECT_SUBSCRIPTIONS) if event_type in events]
    if not webhook_ids:
        return
    payload = Ending(id=task.id, status=task.status, error=task.error)
    event = Event.model_validate({"type": event_type, "timestamp": task.ended_at, "data": payload})
    body = event.model_dump_json()
    session.add_all(DeliveryRecord(webhook_id=id, body=body, due_at=get_database_time(session)) for id in webhook_ids)
    notifications.publish_notification(session, "delivery_queued")


def list_due_webhooks(session: Session, addresses: Collection[str]) -> list[WebhookRecord]:
    """Return the webhooks at any of `addresses` that have a delivery due."""
    due_webhook_ids = sa.select(DeliveryRecord.webhook_id).where(_build_due_filter(session))
    query = sa.select(WebhookRecord).where(WebhookRecord.id.in_(due_webhook_ids), WebhookRecord.address.in_(addresses))
    return list(session.scalars(query))


def claim_delivery(session: Session, webhook_id: str) -> DeliveryRecord | None:
    """Lease the webhook's earliest due delivery for one attempt, or return None if none is due."""
    query = (
        sa.select(DeliveryRecord)
        .where(DeliveryRecord.webhook_id == webhook_id, _build_due_filter(session))
        .order_by(DeliveryRecord.due_at)
        .limit(1)
        .with_for_update(skip_locked=True)
    )
    delivery = session.scalar(query)
    if delivery:
        delivery.attempts += 1
        delivery.due_at = get_database_time(session) + LEASE_SECONDS
    return delivery


def record_attempt(session: Session, webhook_id: str, delivery_id: str, result: AttemptResult) -> None:
    """Mark a delivery as delivered or failed, or schedule its retry.

    A 410 response or a `Retry-After` header also applies to the webhook's other pending deliveries.
    """
    # Lock the webhook first, in the same order as a deletion. The lock also blocks new deliveries while it is disabled.
    webhook = session.get(WebhookRecord, webhook_id, with_for_update=True)
    delivery = session.get(DeliveryRecord, delivery_id, with_for_update=True)
    if webhook is None or delivery is None or delivery.status != "pending":
        return
    delivery.error = result.error
    if result.error and delivery.attempts <= len(RETRY_DELAYS_SECONDS):
        backoff_seconds = RETRY_DELAYS_SECONDS[delivery.attempts - 1] * random.uniform(1 - MAX_JITTER, 1)
        delivery.due_at = get_database_time(session) + backoff_seconds
    else:
        delivery.status = "failed" if result.error else "delivered"
        delivery.due_at = None
    session.flush()

    update_pending = sa.update(DeliveryRecord).filter_by(webhook_id=webhook_id, status="pending")
    if result.is_gone:
        webhook.events = []
        session.execute(update_pending.values(status="failed", due_at=None, error=result.error))
    elif result.retry_after_seconds > 0:
        delay_seconds = min(result.retry_after_seconds, max(RETRY_DELAYS_SECONDS))
        resume_at = get_database_time(session) + delay_seconds
        session.execute(update_pending.where(DeliveryRecord.due_at < resume_at).values(due_at=resume_at))


def delete_expired_deliveries(session: Session) -> None:
    session.execute(sa.delete(DeliveryRecord).where(DeliveryRecord.created_at < get_utc_now() - RETENTION_PERIOD))


def _build_due_filter(session: Session) -> sa.ColumnElement[bool]:
    # A scalar subquery reads the clock once rather than per row, so the index on due_at can be used.
    now = sa.select(get_database_time(session)).scalar_subquery()
    return DeliveryRecord.due_at <= now
