"""Request and response schemas of the model and alias routes."""

from datetime import datetime

from swarmfit.job_kinds import JobKind
from swarmfit.learning.families.registry import JobSettings, ModelDescription
from swarmfit.learning.results import AnyHeldOut
from swarmfit.schema import Schema


class ModelSummary(Schema):
    """A model as it appears in a listing."""

    id: str
    created_at: datetime
    name: str | None
    """The name of the job that trained the model."""
    kind: JobKind
    job_id: str | None
    """The job that trained the model. The job and the dataset may have been deleted since."""
    dataset_id: str | None
    format_version: int
    held_out_accuracy: float | None
    held_out_rmse: float | None
    cut_short: bool
    """Whether the job was stopped before training finished."""


class ModelDetails(ModelDescription, ModelSummary):
    """The full description of a model."""

    aliases: list[str]
    target: str
    features: list[str]
    """Every feature of the dataset, in the column order of rows sent as arrays. `inputs` lists those that are used."""
    settings: JobSettings
    held_out: AnyHeldOut | None
    warnings: list[str]
    """The warnings of the job that trained the model."""


class AliasRequest(Schema):
    model_id: str
    """The model to point to: its id, or another alias, which is resolved to its current model."""
    force: bool = False
    """Whether to move the alias even if the new model would reject clients' requests or change their meaning."""


class Tenure(Schema):
    """An entry in an alias's history: a model, and the time from which the alias pointed to it."""

    model_id: str
    """The id of the model, which may have been deleted since."""
    since: datetime


class Alias(Schema):
    """A stable name that points to a model."""

    name: str
    model_id: str
    created_at: datetime
    updated_at: datetime
    """When the alias was pointed to its current model."""
    history: list[Tenure]
    """Every model that the alias has pointed to, the current one last."""
