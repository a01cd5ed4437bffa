"""The schemas of a study's options and results."""

from collections.abc import Sequence
from math import comb
from typing import TYPE_CHECKING, Annotated, Literal

from pydantic import Field, StrictInt, create_model, field_validator
from pydantic.json_schema import SkipJsonSchema

from swarmfit.job_kinds import JobKind
from swarmfit.learning.evaluation.statistics import can_friedman_reach_significance, compute_min_pair_count
from swarmfit.learning.families.registry import JobOptions, JobSettings
from swarmfit.learning.results import BaselineName
from swarmfit.optimizers.base import Parameters
from swarmfit.optimizers.registry import OPTIMIZERS, ForeignParameters, build_optimizer_field_type
from swarmfit.schema import Schema

Measure = Literal["fitness", "held_out_accuracy", "held_out_r2"]
MEASURE_TITLES: dict[Measure, str] = {
    "fitness": "Search fitness",
    "held_out_accuracy": "Held-out accuracy",
    "held_out_r2": "Held-out R²",
}


class OptimizerLabelMixin(Schema):
    label: Annotated[str, Field(min_length=1, max_length=100)] | None = None
    """The optimizer's name in the results. Distinct labels let a study include one optimizer twice."""


if TYPE_CHECKING:  # a type checker cannot follow types that are built from a list

    class LabelledOptimizer(OptimizerLabelMixin, Parameters): ...

else:
    LabelledOptimizer = build_optimizer_field_type(
        create_model(f"Labelled{optimizer.parameters.__name__}", __base__=(OptimizerLabelMixin, optimizer.parameters))
        for optimizer in OPTIMIZERS.values()
    )


class ForeignContender(OptimizerLabelMixin, ForeignParameters): ...


class StudyOptions(JobOptions):
    """A job's fields, shared by every run. Here `refine`, `seeding` and `evaluation.baselines` default to false."""

    kind: JobKind
    optimizer: SkipJsonSchema[None] = Field(default=None, exclude=True)
    optimizers: Sequence[Annotated[LabelledOptimizer | ForeignContender, Field(union_mode="left_to_right")]]
    repeats: Annotated[StrictInt, Field(ge=1, le=1000)] = 20
    """The number of runs of each optimizer on each dataset. Their seeds are drawn from `seed`."""

    @field_validator("optimizer", mode="before")
    @classmethod
    def _reject_optimizer(cls, value: object) -> None:
        if value is not None:
            raise ValueError("a study takes a list, named optimizers")


class StudyDefinition(StudyOptions):
    """The options of a new study. Unlike those of a stored study, they can name only installed optimizers."""

    optimizers: Annotated[list[LabelledOptimizer], Field(min_length=1, max_length=20)]
    """The optimizers, each as a name or as an object with `name`, its parameters and an optional `label`."""


class StudiedDataset(Schema):
    id: str
    name: str
    sha256: str
    """The file's checksum, which is stored with the name because a finished study outlives its datasets."""


class EntryKey(Schema):
    """The identity of an entry, which is one optimizer on one dataset."""

    dataset_id: str
    optimizer: str
    """The optimizer's label, or its name if it has no label."""


class Entry(EntryKey):
    settings: JobSettings
    """The first repeat's settings. Posted to `/jobs` with `dataset_id` and a run's `seed`, they reproduce that run."""


class Run(EntryKey):
    """The metrics of one job. Those without `held_out` in their name describe the fit on all rows."""

    repeat: int
    """The number of the repeat, from 1."""
    seed: int
    fitness: float
    evaluations: int
    iterations: int
    seconds: float
    """The duration of the search, excluding compilation."""
    stopped_by: str
    training_accuracy: float | None
    """The accuracy on the training rows. Null unless the model is a network that predicts classes."""
    selected_features: int
    held_out_accuracy: float | None = None
    held_out_balanced_accuracy: float | None = None
    held_out_r2: float | None = None
    held_out_rmse: float | None = None
    held_out_features: float | None
    """The mean number of features that the folds' models used."""
    fold_accuracies: list[float] = Field(default_factory=list)
    fold_r2: list[float] = Field(default_factory=list)
    """Each fold's R², relative to the variance of the whole dataset."""
    baselines: dict[BaselineName, float]
    """Each baseline's held-out accuracy or R², if `evaluation.baselines` is set."""

    @property
    def fold_scores(self) -> list[float]:
        return self.fold_accuracies or self.fold_r2

    @property
    def score_name(self) -> str:
        return "r2" if self.fold_r2 else "accuracy"


class Spread(Schema):
    """Summary statistics of one metric over an entry's runs."""

    mean: float
    std: float | None
    """The sample standard deviation. Null for a single run."""
    median: float
    min: float
    max: float


class EntrySummary(EntryKey):
    """The summary statistics of an entry's runs. A metric is null if the runs do not have it."""

    runs: int
    fitness: Spread | None
    held_out_accuracy: Spread | None
    held_out_balanced_accuracy: Spread | None
    held_out_r2: Spread | None = None
    held_out_rmse: Spread | None = None
    training_accuracy: Spread | None
    selected_features: Spread | None
    held_out_features: Spread | None
    evaluations: Spread | None
    seconds: Spread | None
    baselines: dict[BaselineName, Spread]


SUMMARY_METRICS = [name for name, field in EntrySummary.model_fields.items() if field.annotation == Spread | None]
"""The fields of a run that a summary describes."""


class Comparison(Schema):
    """A two-sided test between two optimizers on one dataset."""

    dataset_id: str
    a: str
    b: str
    measure: Measure
    test: Literal["wilcoxon", "nadeau_bengio"]
    repeats: int
    """The number of repeats that both optimizers finished."""
    p_value: float | None
    p_adjusted: float | None
    """The p-value adjusted by Holm's method, over all pairs on this dataset and measure."""
    effect: float | None
    """The rank-biserial correlation, or the mean difference in score. It is positive if `a` has the higher value."""
    better: str | None
    """The better optimizer, if `p_adjusted` is under 0.05."""
    reason: str | None
    """The reason why `p_value` is null."""

    def is_untested(self, pair_count: int) -> bool:
        """Return whether the test had too little data to reach significance as one of `pair_count` comparisons."""
        if self.measure == "fitness":
            return not self.better and self.repeats < compute_min_pair_count(pair_count)
        return self.p_value is None and (self.repeats < 2 or self.effect != 0)


class Ranking(Schema):
    """The optimizers ranked on each dataset by their mean, and Friedman's test of those ranks."""

    measure: Measure
    datasets: int
    """The number of datasets with at least one repeat that every optimizer finished."""
    mean_ranks: dict[str, float]
    """Each optimizer's mean rank, best first. The best possible rank is 1."""
    p_value: float | None
    reason: str | None
    """The reason why `p_value` is null."""

    @property
    def is_tested(self) -> bool:
        """Whether there are enough datasets for `p_value` to reach significance."""
        return self.p_value is not None and can_friedman_reach_significance(len(self.mean_ranks), self.datasets)


class StudyResult(Schema):
    summary: list[EntrySummary]
    """One row for each entry, by dataset and then optimizer, in the request's order."""
    comparisons: list[Comparison]
    rankings: list[Ranking]
    """One ranking for each measure."""
    warnings: list[str]

    @property
    def pair_count(self) -> int:
        """The number of pairs of optimizers."""
        return comb(len({row.optimizer for row in self.summary}), 2)


class Curve(EntryKey):
    """The quartiles of the best fitness at each of `evaluations`. A run that stopped early keeps its last value."""

    evaluations: list[int]
    lower_quartile: list[float]
    median: list[float]
    upper_quartile: list[float]


class Curves(Schema):
    items: list[Curve]
    """One curve for each entry that has a run."""
