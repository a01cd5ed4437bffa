"""Database records of models and aliases. A model is immutable, and outlives its job and its dataset."""

from datetime import datetime

from sqlalchemy import ForeignKey, Index, false
from sqlalchemy.orm import Mapped, mapped_column

from swarmfit.learning.families.registry import JobSettings
from swarmfit.learning.results import AnyHeldOut
from swarmfit.learning.upgrades import upgrade_settings_v1
from swarmfit.server.models.schemas import Tenure
from swarmfit.server.storage.database import ResourceRecord
from swarmfit.server.storage.documents import JsonDocument, VersionedJsonDocument
from swarmfit.tables import TableSchema


class ModelRecord(ResourceRecord):
    __tablename__ = "models"
    __table_args__ = (Index(None, "kind", "id"), Index(None, "dataset_id", "id"))
    resource_name = "model"

    format_version: Mapped[int]
    name: Mapped[str | None] = mapped_column(JsonDocument(str))
    kind: Mapped[str]
    job_id: Mapped[str | None]
    dataset_id: Mapped[str | None]
    held_out_accuracy: Mapped[float | None]
    held_out_rmse: Mapped[float | None]
    cut_short: Mapped[bool] = mapped_column(server_default=false())

    # Deferred, because listings do not need them and they can be decoded only if `format_version` is supported.
    settings: Mapped[JobSettings] = mapped_column(
        VersionedJsonDocument("settings", JobSettings, upgrade_settings_v1), deferred_group="body"
    )
    held_out: Mapped[AnyHeldOut | None] = mapped_column(
        VersionedJsonDocument("held_out", AnyHeldOut), deferred_group="body"
    )
    warnings: Mapped[list[str]] = mapped_column(JsonDocument(list[str]), deferred_group="body", server_default="[]")
    table_schema: Mapped[TableSchema] = mapped_column(
        VersionedJsonDocument("schema", TableSchema), deferred_group="body"
    )
    content: Mapped[bytes] = mapped_column(deferred_group="body")


class AliasRecord(ResourceRecord):
    __tablename__ = "aliases"
    resource_name = "alias"

    name: Mapped[str] = mapped_column(unique=True)
    model_id: Mapped[str] = mapped_column(ForeignKey("models.id"), index=True)
    updated_at: Mapped[datetime]
    earlier: Mapped[list[Tenure]] = mapped_column(VersionedJsonDocument("tenures", list[Tenure]), server_default="[]")
    """The models that the alias pointed to before the current one, oldest first."""

    @property
    def history(self) -> list[Tenure]:
        """Every model that the alias has pointed to, the current one last."""
        return [*self.earlier, Tenure(model_id=self.model_id, since=self.updated_at)]
