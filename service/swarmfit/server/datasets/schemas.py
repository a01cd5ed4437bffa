"""The request and response schemas of the dataset routes."""

from datetime import datetime
from typing import Any

from pydantic import Field

from swarmfit.schema import Schema
from swarmfit.tables import ReadingOptions, Roles, TableDescription
from swarmfit.tables.description import Group
from swarmfit.tables.options import MAX_MISSING_VALUES, MissingValues

MAX_NAME_LENGTH = 500


class DatasetRequest(Roles):
    missing_values: MissingValues = Field((), max_length=MAX_MISSING_VALUES)
    """Additional missing-value markers, such as `-999` or `<0.01`."""
    name: str | None = Field(None, max_length=MAX_NAME_LENGTH)
    """The dataset's name. It defaults to the file's name, or for a derived dataset to the source's name."""


class DatasetOrigin(Schema):
    id: str
    name: str
    created_at: datetime
    sha256: str
    """The SHA-256 checksum of the file as it was uploaded."""
    derived_from: str | None
    """The id of the dataset that this one was derived from."""


class Dataset(TableDescription, DatasetOrigin):
    roles: Roles
    """The column roles that the request specified. `/derive` uses them as its defaults."""

    @property
    def upload_fields(self) -> dict[str, Any]:
        """The form fields that reproduce this dataset when they are uploaded with the same file."""
        reading_options = self.reading.model_dump(include=set(ReadingOptions.model_fields), exclude_none=True)
        roles = self.roles.model_dump(exclude_defaults=True)
        return reading_options | roles | {"target": self.target.name}


class DatasetSummary(Schema):
    rows: int
    feature_count: int
    class_count: int
    """The number of classes, which is 0 in regression."""
    target_name: str
    group: Group | None


class DatasetItem(DatasetSummary, DatasetOrigin):
    """A dataset in a list, without its per-column details."""


class Preview(Schema):
    columns: list[str]
    """The names of the id columns, the features and the target."""
    rows: list[list[int | float | str | None]]
    """Each row's values, in the order of `columns`. A missing value is null."""
