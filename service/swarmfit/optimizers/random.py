"""Random search, the baseline that every other optimizer must outperform."""

from typing import Literal

from pydantic import Field

from swarmfit.compiled import Float32Array
from swarmfit.optimizers.base import MOST_MEMBERS, Optimizer, Parameters


class RandomParameters(Parameters):
    name: Literal["random"] = "random"
    population: int = Field(default=64, ge=1, le=MOST_MEMBERS)
    """The number of points sampled per iteration."""


class RandomSearch(Optimizer[RandomParameters]):
    """An optimizer that samples every batch uniformly and ignores the fitness."""

    title = "Random search"
    source = "Independent uniform draws, as a control"
    parameters = RandomParameters

    def ask(self, progress: float) -> Float32Array:
        return self.sample_uniform(self.settings.population)
