"""Routes that manage webhooks and list their deliveries."""

import secrets
from base64 import b64encode
from datetime import UTC, datetime

from fastapi import APIRouter, Response
from sqlalchemy import func, select

from swarmfit.errors import Conflict, InvalidInput
from swarmfit.server.http.dependencies import DatabaseDependency, SettingsDependency
from swarmfit.server.http.pagination import Page, PaginatorDependency
from swarmfit.server.http.problem_details import describe_errors
from swarmfit.server.storage.database import get_record
from swarmfit.server.webhooks.allowed_hosts import parse_address, parse_allowed_addresses
from swarmfit.server.webhooks.records import DeliveryRecord, WebhookRecord
from swarmfit.server.webhooks.schemas import Delivery, Event, NewWebhook, Webhook, WebhookRequest

MAX_WEBHOOKS = 100
SECRET_BYTES = 32

router = APIRouter(prefix="/webhooks", tags=["webhooks"])


@router.post("", status_code=201, responses=describe_errors(409))
def create_webhook(
    request: WebhookRequest, response: Response, database: DatabaseDependency, settings: SettingsDependency
) -> NewWebhook:
    """Register `url` to receive an `Event` whenever a job or study finishes, signed as Standard Webhooks specifies."""
    address = parse_address(request.url)
    if address not in parse_allowed_addresses(settings.webhook_hosts):
        raise InvalidInput(
            f"url: {address!r} is not an allowed host. The operator can add it to SWARMFIT_WEBHOOK_HOSTS."
        )
    secret = secrets.token_bytes(SECRET_BYTES)
    webhook = WebhookRecord(url=request.url, address=address, events=request.events, secret=secret)
    with database.open_write_session() as session:
        webhook_count = session.execute(select(func.count(WebhookRecord.id))).scalar_one()
        if webhook_count >= MAX_WEBHOOKS:
            raise Conflict(f"There are {MAX_WEBHOOKS} webhooks already. Delete one first.")
        session.add(webhook)
    response.headers["Location"] = f"/webhooks/{webhook.id}"
    public_fields = dict(Webhook.model_validate(webhook))
    return NewWebhook(**public_fields, secret=f"whsec_{b64encode(secret).decode()}")


@router.get("")
def list_webhooks(database: DatabaseDependency, paginator: PaginatorDependency) -> Page[Webhook]:
    with database.open_read_session() as session:
        return paginator.fetch_page(session, select(WebhookRecord), Webhook.model_validate)


@router.get("/{id}", responses=describe_errors(404))
def get_webhook(id: str, database: DatabaseDependency) -> Webhook:
    with database.open_read_session() as session:
        return Webhook.model_validate(get_record(session, WebhookRecord, id))


@router.get("/{id}/deliveries", responses=describe_errors(404))
def list_deliveries(id: str, database: DatabaseDependency, paginator: PaginatorDependency) -> Page[Delivery]:
    """List the webhook's deliveries of the last 30 days, with their status."""
    with database.open_read_session() as session:
        webhook = get_record(session, WebhookRecord, id)
        return paginator.fetch_page(session, select(DeliveryRecord).filter_by(webhook_id=webhook.id), _build_delivery)


@router.delete("/{id}", status_code=204, responses=describe_errors(404))
def delete_webhook(id: str, database: DatabaseDependency) -> None:
    """Delete a webhook and discard its pending deliveries."""
    with database.open_write_session() as session:
        session.delete(get_record(session, WebhookRecord, id, lock=True))


def _build_delivery(delivery: DeliveryRecord) -> Delivery:
    return Delivery(
        id=delivery.id,
        event=Event.model_validate_json(delivery.body),
        status=delivery.status,
        attempts=delivery.attempts,
        next_attempt_at=None if delivery.due_at is None else datetime.fromtimestamp(delivery.due_at, UTC),
        error=delivery.error,
    )
