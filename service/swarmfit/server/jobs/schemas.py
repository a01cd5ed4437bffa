"""The request and response schemas of the job routes."""

from typing import Annotated

from pydantic import Field

from swarmfit.job_kinds import JobKind
from swarmfit.learning.families.registry import JobOptions, JobSettings
from swarmfit.learning.results import FeatureResult, Result
from swarmfit.schema import Label, Schema
from swarmfit.server.execution.http import TaskState


class JobRequest(JobOptions):
    """A request for a job. Only `dataset_id` is required. A field that is null or omitted takes the preset's value."""

    dataset_id: str
    name: Annotated[str, Field(max_length=500)] | None = None
    """A free-text name for the job and its model."""


class JobProgress(Schema):
    fraction: float
    """The completed fraction of the job, from 0 to 1. It covers the served model and every fold."""
    best_fitness: float | None
    """The best fitness so far in the search for the served model."""


class JobSummary(TaskState):
    name: str | None
    kind: JobKind
    dataset_id: str
    progress: JobProgress
    model_id: str | None
    """The id of the job's model, which a cancelled job may also have. Null before it exists and after it is deleted."""
    held_out_accuracy: float | None
    held_out_rmse: float | None


class Job(JobSummary):
    dataset_sha256: str
    """The SHA-256 checksum of the file that the dataset was read from."""
    settings: JobSettings
    """The effective value of every option. Posted to `/jobs` with `dataset_id`, these settings reproduce the job."""
    result: Result | None


class FeatureTable(Schema):
    items: list[FeatureResult]


class HeldOutRow(Schema):
    row: int
    """The row's number among the file's data rows, from 1. Unlabelled rows are counted too."""
    ids: dict[str, Label | None]
    """The row's values in the dataset's id columns."""
    fold: int
    label: Label | float
    prediction: Label | float
    probabilities: list[float]
    """The probability of each class, in the order of `classes`. Both lists are empty in regression."""


class HeldOutTable(Schema):
    classes: list[Label]
    items: list[HeldOutRow]
