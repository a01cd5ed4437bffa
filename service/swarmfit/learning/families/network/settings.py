"""The request options and resolved settings of the network family."""

from typing import Annotated, Literal

from pydantic import Field

from swarmfit.learning.settings import Auto, CommonOptions, CommonSettings, PositiveCount

Activation = Literal["sigmoid", "tanh", "relu"]
Loss = Literal["mse", "cross_entropy"]


class NetworkOptions(CommonOptions):
    hidden: Annotated[list[PositiveCount], Field(min_length=1, max_length=16)] | None = None
    """Training: the size of each hidden layer."""
    activation: Activation | None = None
    """Training: the hidden layers' activation."""
    loss: Loss | None = None
    """Training: `mse` has sigmoid outputs and `cross_entropy` softmax outputs. In regression the output is linear."""
    weight_bound: Annotated[float, Field(ge=1e-3, le=1e3)] | None = None
    """Training: the limit on the absolute value of every weight during the swarm search."""
    weight_decay: Annotated[float, Field(ge=0, le=1e6)] | Auto | None = None
    """Training: the L2 penalty. Half of it times the sum of squared weights is added to the loss summed over rows."""


class TrainingSettings(CommonSettings):
    kind: Literal["training"]
    model: Literal["network"]
    hidden: list[int]
    activation: Activation
    loss: Loss
    weight_bound: float
    weight_decay: float | Auto
    refine: bool
