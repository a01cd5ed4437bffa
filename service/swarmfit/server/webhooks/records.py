"""Database records of webhooks and their deliveries."""

from typing import Literal

from sqlalchemy import ForeignKey, Index, String
from sqlalchemy.orm import Mapped, mapped_column

from swarmfit.server.storage.database import ResourceRecord
from swarmfit.server.storage.documents import JsonDocument

EventType = Literal[
    "job.succeeded", "job.failed", "job.cancelled", "study.succeeded", "study.failed", "study.cancelled"
]
DeliveryStatus = Literal["pending", "delivered", "failed"]


class WebhookRecord(ResourceRecord):
    __tablename__ = "webhooks"
    resource_name = "webhook"

    url: Mapped[str] = mapped_column(JsonDocument(str))
    address: Mapped[str]
    """The URL's `host:port`."""
    events: Mapped[list[EventType]] = mapped_column(JsonDocument(list[EventType]))
    """The subscribed event types. Cleared when the receiver responds with 410."""
    secret: Mapped[bytes]

    @property
    def disabled(self) -> bool:
        return not self.events


class DeliveryRecord(ResourceRecord):
    __tablename__ = "deliveries"
    __table_args__ = (Index(None, "webhook_id", "id"), Index(None, "created_at"))
    resource_name = "delivery"

    webhook_id: Mapped[str] = mapped_column(ForeignKey("webhooks.id", ondelete="CASCADE"))
    body: Mapped[str]
    """The event as JSON, exactly as it is signed and sent."""
    status: Mapped[DeliveryStatus] = mapped_column(String, default="pending")
    attempts: Mapped[int] = mapped_column(default=0)
    due_at: Mapped[float | None] = mapped_column(index=True)
    """The Unix time of the next attempt, by the database's clock. None unless the delivery is pending."""
    error: Mapped[str | None] = mapped_column(JsonDocument(str))
