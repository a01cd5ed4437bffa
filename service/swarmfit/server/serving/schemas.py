"""Request and response schemas of the prediction routes."""

from typing import Annotated

from pydantic import Field, SkipValidation

from swarmfit.prediction.flags import FlagType
from swarmfit.prediction.predictor import PredictionOptions
from swarmfit.schema import Label, Schema

Cell = float | str | bool | None
Rows = list[dict[str, Cell] | list[Cell]]  # generated clients cannot discriminate a union of two list types


class PredictionRequest(PredictionOptions):
    """The rows to predict, and the model to use."""

    model_id: str
    """A model id or an alias."""
    rows: Annotated[Rows, SkipValidation]  # the model's row reader validates every cell, much faster than pydantic
    """The rows, as objects keyed by column name or as arrays in the order of `columns`. Null is a missing value."""
    columns: list[str] | None = None
    """The column names of rows sent as arrays. Default: every feature of the dataset, in order."""


class Flag(Schema):
    """A reason why the prediction for a row may be unreliable."""

    row: int
    """The zero-based index of the row."""
    type: FlagType
    column: str | None
    """The flagged column. Null for `unfamiliar`, which applies to the whole row."""


class Effect(Schema):
    """One feature's contribution to a prediction."""

    feature: str
    effect: float
    """What the feature's value adds, relative to a typical value, to the predicted number or the class's log-odds."""


class Predictions(Schema):
    """The predictions for the rows of a request, in the same order."""

    model_id: str
    """The id of the model that made the predictions, even if the request named an alias."""
    classes: list[Label]
    """The model's class labels. Empty in regression."""
    predictions: list[Label | float | None]
    """The predicted label or number for each row. Null for a withheld row; `flags` gives the reason."""
    probabilities: list[list[float] | None] = Field(default_factory=list)
    """Each row's class probabilities, in the order of `classes`. Null for a withheld row. Absent in regression."""
    intervals: list[list[float] | None] = Field(default_factory=list)
    """In regression, the lower and upper bound of each row's prediction interval at `coverage`."""
    flags: list[Flag]
    """Reasons why predictions may be unreliable: up to ten per row, the most severe first."""
    explanations: list[list[Effect] | None] = Field(default_factory=list)
    """If `explain` is true, up to ten feature contributions per row, the largest effect first."""


class FilePredictions(Predictions):
    """The predictions for the rows of a file."""

    ids: dict[str, list[Cell]]
    """The file's id columns by name, with one value per prediction."""
    warnings: list[str]
    """Warnings from reading the file."""
