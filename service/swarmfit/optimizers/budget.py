"""The stopping criteria of a search."""

from typing import Literal, Self

from pydantic import Field, model_validator

from swarmfit.schema import Schema

StopReason = Literal["iterations", "evaluations", "seconds", "patience", "target_fitness", "exhausted", "cancelled"]


class Budget(Schema):
    """The limits on each search. A search stops at the first limit that it reaches."""

    iterations: int | None = Field(default=None, ge=1, le=10**7)
    """The maximum number of batches evaluated. The initial population counts as the first."""
    evaluations: int | None = Field(default=None, ge=1, le=10**9)
    """The maximum number of candidates evaluated. The last batch is truncated to meet it exactly."""
    seconds: float | None = Field(default=None, gt=0, le=7 * 24 * 3600)
    """The maximum wall-clock time, checked after each batch. Compilation time is excluded."""
    patience: int | None = Field(default=None, ge=1, le=10**7)
    """The number of consecutive iterations without improvement after which the search stops."""
    target_fitness: float | None = None
    """The fitness at or below which the search stops."""

    @model_validator(mode="after")
    def _require_hard_limit(self) -> Self:
        if self.iterations is None and self.evaluations is None and self.seconds is None:
            raise ValueError("a budget needs at least one of iterations, evaluations and seconds")
        return self
