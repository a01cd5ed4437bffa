"""The interface that every model family implements."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar

import numpy as np

from swarmfit.compiled import Float64Array, IndexArray
from swarmfit.job_kinds import JobKind
from swarmfit.learning.data.samples import DatasetMetadata, Samples
from swarmfit.learning.fit_context import FitContext
from swarmfit.learning.model import DecisionFunction, Model
from swarmfit.learning.results import BaselineName, Chosen, FrontPoint, Member, Refinement, TrainingScore
from swarmfit.learning.selection.search import PanelSummary
from swarmfit.learning.settings import CommonOptions, CommonSettings, SearchSettings
from swarmfit.optimizers.loop import SearchOutcome
from swarmfit.schema import Schema

SettingValues = dict[str, Any]
LeaveOneOutOutputs = tuple[IndexArray, Float64Array]
"""Row indices, and the leave-one-subject-out outputs for those rows.

A row's subject is excluded from the fit, but not from hyperparameter tuning.
"""


@dataclass(frozen=True, eq=False)
class TrainingResult:
    """A trained model, with the record of the search that produced it."""

    model: Model
    search: SearchOutcome
    chosen: Chosen
    refinement: Refinement | None = None
    training: TrainingScore | None = None
    pareto_front: list[FrontPoint] | None = None
    panel_summary: PanelSummary | None = None
    members: Mapping[Member, Model] = field(default_factory=dict)
    """For a blend, each member as a standalone model."""
    leave_one_out: LeaveOneOutOutputs | None = None


class Family[OptionsT: CommonOptions, SettingsT: CommonSettings](ABC):
    """A model family: its settings, resource estimates, training procedure and descriptions.

    The `metadata` passed to any method covers only the columns that the job may use.
    """

    decision_function_class: ClassVar[type[DecisionFunction]]
    options_schema: ClassVar[type[CommonOptions]] = CommonOptions
    """The schema of a job request, including the fields that this family adds."""
    settings_schemas: ClassVar[Mapping[JobKind, type[CommonSettings]]]
    """The settings schema for each job kind that this family supports."""
    default_for_kind: ClassVar[JobKind | None] = None
    """The job kind that uses this family when the request neither names nor implies a model."""
    description_schema: ClassVar[type[Schema] | None] = None
    """The fields that this family adds to a model's description."""
    weight_caption: ClassVar[str]
    """The figure caption that explains the feature weights."""
    uses_class_weights: ClassVar[bool] = False
    """Whether training uses the class weights. They affect the predicted class in either case."""
    warm_up_requests: ClassVar[Sequence[SettingValues]] = ()
    """Job requests that together run every compiled kernel that this family's typical jobs need."""

    def is_implied_by(self, options: OptionsT) -> bool:
        """Return whether `options`, which name no model, can only refer to this family."""
        return False

    @abstractmethod
    def get_defaults(self, options: OptionsT, metadata: DatasetMetadata) -> SettingValues:
        """Return the default settings for a request with `options`."""

    def validate_settings(self, settings: SettingsT, metadata: DatasetMetadata) -> None:
        """Raise InvalidInput if this family cannot run `settings` on the dataset."""

    @abstractmethod
    def estimate_memory_bytes(self, settings: SettingsT, metadata: DatasetMetadata) -> int:
        """Return an upper estimate of the memory for one fit, excluding the samples and their encoding."""

    @abstractmethod
    def estimate_seconds(self, settings: SettingsT, metadata: DatasetMetadata) -> float:
        """Return the approximate duration of one fit."""

    @abstractmethod
    def train(
        self, samples: Samples, settings: SettingsT, rng: np.random.Generator, context: FitContext
    ) -> TrainingResult:
        """Train one model on `samples`."""

    def fit_baselines(
        self, samples: Samples, settings: SettingsT, chosen: Chosen, rng: np.random.Generator, context: FitContext
    ) -> dict[BaselineName, Model]:
        """Return baseline models of this family, fitted without the search."""
        if not isinstance(settings, SearchSettings):
            return {}
        return {"all_features": self.fit_without_search(samples, settings, rng, context)}

    def fit_without_search(
        self, samples: Samples, settings: SettingsT, rng: np.random.Generator, context: FitContext
    ) -> Model:
        """Return a quickly fitted model on all features of `samples`, equally weighted.

        Only families that search over features implement this.
        """
        raise NotImplementedError

    @abstractmethod
    def describe_method(self, settings: SettingsT) -> str:
        """Return the model's sentences for a paper's methods section.

        The caller replaces the placeholder `{search}` with the optimizer and its budget.
        """

    def is_compatible_with(self, settings: SettingsT, model: Model) -> bool:
        """Return whether an imported `model` of this family is consistent with the `settings` imported with it."""
        return True

    def warm_up_prediction(self) -> None:
        """Compile, or load from the cache, the compiled kernels that this family's decision function needs."""
