"""JSON schemas of the webhook routes and of the events sent to receivers."""

from datetime import datetime
from typing import get_args

from pydantic import ConfigDict, Field

from swarmfit.schema import Schema
from swarmfit.server.execution.records import TaskStatus
from swarmfit.server.webhooks.records import DeliveryStatus, EventType


class WebhookRequest(Schema):
    url: str = Field(max_length=2000, examples=["https://lims.example/swarmfit"])
    """The receiver's URL. Its host must be listed in `SWARMFIT_WEBHOOK_HOSTS`."""
    events: list[EventType] = Field(default_factory=lambda: list(get_args(EventType)), min_length=1, max_length=100)
    """The event types to subscribe to. The default is all of them."""


class Webhook(Schema):
    model_config = ConfigDict(from_attributes=True)

    id: str
    created_at: datetime
    url: str
    events: list[EventType]
    disabled: bool
    """Whether the receiver responded with 410, which clears `events`. To resume, register the URL again."""


class NewWebhook(Webhook):
    secret: str
    """The secret for verifying signatures. It is returned only when the webhook is created."""


class Ending(Schema):
    """The final state of a job or study."""

    id: str
    """The id of the job or study."""
    status: TaskStatus
    error: str | None
    """The error message, if the job or study failed."""


class Event(Schema):
    """The body of a webhook request."""

    type: EventType
    timestamp: datetime
    """The time at which the job or study finished."""
    data: Ending


class Delivery(Schema):
    """The delivery state of one event to one webhook."""

    id: str
    """The value of the `webhook-id` header, which is the same in every attempt."""
    event: Event
    status: DeliveryStatus
    attempts: int
    next_attempt_at: datetime | None
    error: str | None
    """The error message, if the latest attempt failed."""
