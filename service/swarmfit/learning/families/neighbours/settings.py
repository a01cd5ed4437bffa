"""The request options, resolved settings and voting rule of the k-NN family."""

from typing import Annotated, Literal

from pydantic import Field, PositiveFloat, StrictInt

from swarmfit.learning.settings import Auto, CommonOptions, ScalingSettings, SearchSettings, SelectionSettings
from swarmfit.schema import Schema

ObjectiveName = Literal["error", "soft"]
DistanceMetric = Literal["euclidean", "manhattan"]
ValidationMethod = Literal["leave_one_out", "holdout"]

MAX_NEIGHBOURS = 1000


class NeighbourOptions(CommonOptions):
    objective: ObjectiveName | None = None
    """k-NN: with `error`, the k nearest rows vote; with `soft`, all rows vote, with weight `exp(-distance)`."""
    k: Annotated[StrictInt, Field(ge=1, le=MAX_NEIGHBOURS)] | Auto | None = None
    """k-NN: the number of neighbours that vote. Setting it implies `objective: error`."""
    distance: DistanceMetric | None = None
    """k-NN: the distance metric between rows."""
    validation: ValidationMethod | None = None
    """k-NN: the method by which the search validates a candidate within the training rows."""


class NeighbourSettings(SearchSettings):
    model: Literal["knn"]
    objective: ObjectiveName
    k: int | Auto | None
    """The number of neighbours that vote, or null under the soft objective."""
    distance: DistanceMetric
    validation: ValidationMethod


class NeighbourScaling(NeighbourSettings, ScalingSettings):
    kind: Literal["feature_scaling"]


class NeighbourSelection(NeighbourSettings, SelectionSettings):
    kind: Literal["feature_selection"]


class Voting(Schema):
    """A k-NN voting rule. A class's probability is its fraction of the votes, and the first class wins a tie."""

    distance: DistanceMetric
    """The sum of the weighted inputs' absolute differences (`manhattan`) or squared differences (`euclidean`)."""
    k: Annotated[int, Field(ge=1, le=MAX_NEIGHBOURS)] | None
    """The number of nearest rows that vote; tied rows split the last votes. If null, all vote `exp(-distance)`."""
    class_weights: list[PositiveFloat]
    """The weight of a vote for each class."""
