"""The request and response schemas of the study routes."""

from typing import Annotated

from pydantic import Field, computed_field

from swarmfit.job_kinds import JobKind
from swarmfit.schema import Schema
from swarmfit.server.execution.http import TaskState
from swarmfit.workflows.studies.schemas import (
    Entry,
    EntrySummary,
    StudiedDataset,
    StudyDefinition,
    StudyOptions,
    StudyResult,
)


class StudyRequest(StudyDefinition):
    """A request for a study. `dataset_ids`, `kind` and `optimizers` are required. A `budget` must set `evaluations`."""

    dataset_ids: Annotated[list[str], Field(min_length=1, max_length=50)]
    name: Annotated[str, Field(max_length=500)] | None = None
    """A free-text name for the study."""


class SummaryTable(Schema):
    items: list[EntrySummary]


class StudyProgress(Schema):
    fraction: float
    """The completed fraction of all fits of all runs, from 0 to 1."""


class StudySummary(TaskState):
    name: str | None
    kind: JobKind
    datasets: list[StudiedDataset]
    optimizers: list[str]
    """Each optimizer's label, or its name if it has no label."""
    repeats: int
    progress: StudyProgress

    @computed_field  # type: ignore[prop-decorator]
    @property
    def dataset_ids(self) -> list[str]:
        return [dataset.id for dataset in self.datasets]


class StudyPlan(Schema):
    settings: StudyOptions
    """Options that repeat the study if posted with `dataset_ids`. `entries` has the preset's value for each null."""
    entries: list[Entry]
    """One entry for each dataset and optimizer, by dataset and then optimizer, in the request's order."""


class Study(StudyPlan, StudySummary):
    result: StudyResult | None
    """The result of the finished runs. A study that was cancelled or failed has one too, if any run had finished."""
