"""The inferred types and roles of a table's columns, with summary statistics."""

from typing import Annotated, Literal

from pydantic import Field

from swarmfit.schema import Label, Schema
from swarmfit.tables.options import CellParsingOptions, Reading, Task

TokenSlice = tuple[int, int | None]
"""The start and stop of the tokens (runs of letters or digits) of an id that identify its subject."""


class NumericFeature(Schema):
    name: str
    type: Literal["numeric"] = "numeric"
    missing: int
    mean: float

    @property
    def categories(self) -> None:
        return None


class CategoricalFeature(Schema):
    name: str
    type: Literal["categorical"] = "categorical"
    missing: int
    categories: tuple[str, ...]


FeatureSummary = Annotated[NumericFeature | CategoricalFeature, Field(discriminator="type")]


class ClassCount(Schema):
    label: Label
    count: int


class TargetBase(Schema):
    name: str
    guessed: bool = False
    """Whether the target column was inferred, because the upload did not set `target`."""
    alternatives: list[str] = Field(default_factory=list)
    """The other candidate columns, if the target was inferred."""


class ClassTarget(TargetBase):
    type: Literal["categorical"] = "categorical"
    classes: list[ClassCount]
    """The classes and their row counts, sorted by label."""


class NumericTarget(TargetBase):
    type: Literal["numeric"] = "numeric"
    mean: float
    std: float
    min: float
    max: float

    @property
    def classes(self) -> list[ClassCount]:
        return []


class Group(Schema):
    """The grouping of dependent rows into subjects. No split separates the rows of a subject."""

    name: str | None
    """The column that identifies the subjects. Null if rows are grouped only because they are duplicates."""
    count: int
    """The number of subjects."""
    found: str | None = None
    """How the subjects were detected. Null if they come only from the column that `group` named."""


class Ignored(Schema):
    """A column that is excluded from the features."""

    name: str
    reason: str


class TableDescription(Schema):
    """The summary of an uploaded table that is shown to the user."""

    rows: int
    unlabelled_rows: int
    """The number of rows that were dropped because they have no label."""
    features: list[FeatureSummary]
    target: ClassTarget | NumericTarget
    group: Group | None
    ignored: list[Ignored]
    reading: Reading
    warnings: list[str]


class Pivot(Schema):
    """The layout of a long table, which has a row for each sample and analyte."""

    names: str
    """The column that names the analytes."""
    values: str
    """The column that holds their values."""
    key: list[str] = Field(default_factory=list)
    """The columns that together identify a sample."""
    columns: list[str]
    """Every column of the long table, in order."""


class TableSchema(CellParsingOptions):
    """The column roles and parsing options with which new rows are parsed exactly as the training rows were."""

    columns: list[str]
    """Every column of the training file, in order, after any pivot."""
    features: list[str]
    target: str
    task: Task = "classification"
    group: str | None
    group_stem: TokenSlice | None = None
    independent: bool = False
    """Whether the user declared all rows independent, including duplicates."""
    ids: list[str]
    """The columns that identify rows. Their values are returned with predictions."""
    sparse: tuple[str, ...] = ()
    """The features that are missing in at least half of the training rows. New rows may lack them entirely."""
    annotations: tuple[str, ...] = ()
    """For a transposed file, the file's columns that hold annotations rather than samples."""
    pivot: Pivot | None = None
    reading: Reading
