"""The database records of a dataset and its cells."""

from sqlalchemy import ForeignKey
from sqlalchemy.orm import Mapped, mapped_column

from swarmfit.server.datasets.schemas import DatasetSummary
from swarmfit.server.storage.database import Base, ResourceRecord
from swarmfit.server.storage.documents import JsonDocument, VersionedJsonDocument
from swarmfit.tables import Roles, TableDescription, TableSchema

SUBJECT_DTYPE = "<i4"
"""The NumPy dtype of the stored subject indices."""


class DatasetRecord(ResourceRecord):
    """A dataset's origin, roles, description and schema. Its cells are in `DatasetChunkRecord`."""

    __tablename__ = "datasets"
    resource_name = "dataset"

    name: Mapped[str] = mapped_column(JsonDocument(str))
    sha256: Mapped[str]
    derived_from: Mapped[str | None]
    """The source's id. It is not a foreign key, because a derived dataset copies the cells and outlives its source."""
    summary: Mapped[DatasetSummary] = mapped_column(VersionedJsonDocument("summary", DatasetSummary))
    roles: Mapped[Roles] = mapped_column(VersionedJsonDocument("roles", Roles), deferred=True)
    description: Mapped[TableDescription] = mapped_column(
        VersionedJsonDocument("description", TableDescription), deferred=True
    )
    table_schema: Mapped[TableSchema] = mapped_column(VersionedJsonDocument("schema", TableSchema), deferred=True)
    subjects: Mapped[bytes | None] = mapped_column(deferred=True)
    """The subject index of each labelled row, as `SUBJECT_DTYPE`.

    It is empty if the rows are independent. It is None if the dataset was stored without subject detection, in which
    case the subjects are inferred on loading.
    """


class DatasetChunkRecord(Base):
    """A chunk of `Cells.to_bytes` for the whole table, stored so that roles can change without another upload.

    As a single value, a table could exceed PostgreSQL's size limit, and each driver would copy it several times.
    """

    __tablename__ = "dataset_parts"

    dataset_id: Mapped[str] = mapped_column(ForeignKey("datasets.id", ondelete="CASCADE"), primary_key=True)
    number: Mapped[int] = mapped_column(primary_key=True)
    content: Mapped[bytes]
