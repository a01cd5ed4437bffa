"""The blend family. A job's optimizer and budget apply to the search of its k-NN member."""

from typing import Literal

import numpy as np

from swarmfit.errors import InvalidInput
from swarmfit.job_kinds import JobKind
from swarmfit.learning.data.samples import DatasetMetadata, Samples
from swarmfit.learning.families.base import Family, SettingValues, TrainingResult
from swarmfit.learning.families.blend.decision_function import BlendDecisionFunction
from swarmfit.learning.families.blend.fitting import MAX_WEIGHTED_FEATURES, fit_blend
from swarmfit.learning.families.kernel.fitting import estimate_kernel_seconds
from swarmfit.learning.families.least_squares.problem import MAX_EXACT_ROWS, estimate_solver_bytes
from swarmfit.learning.families.neighbours.family import NeighbourFamily
from swarmfit.learning.families.neighbours.settings import (
    NeighbourOptions,
    NeighbourScaling,
    NeighbourSelection,
    NeighbourSettings,
)
from swarmfit.learning.fit_context import FitContext
from swarmfit.learning.settings import CommonOptions, CommonSettings
from swarmfit.optimizers.registry import OPTIMIZERS
from swarmfit.schema import Schema

KNN_SEARCH_ROWS = 300
"""The `search_rows` setting of the k-NN member's feature selection."""
MAX_UNSEEDED_FEATURES = 24
"""The feature count up to which that search is not seeded, since ranking would take longer than the search itself."""
NEIGHBOUR_FAMILY = NeighbourFamily()


class AutoSettings(CommonSettings):
    kind: Literal["auto"]
    model: Literal["blend"]
    scaler: Literal["standard"]

    def build_neighbour_settings(self, metadata: DatasetMetadata) -> NeighbourSettings:
        """Return the settings of the k-NN member's search.

        Beyond MAX_EXACT_ROWS it weights features rather than selecting them, if the optimizer can: k-NN is then the
        only member that keeps every row, and there are enough rows to fit a weight for each feature.
        """
        is_scaling = metadata.row_count > MAX_EXACT_ROWS and not OPTIMIZERS[self.optimizer.name].subsets_only
        kind: JobKind = "feature_scaling" if is_scaling else "feature_selection"
        values = NEIGHBOUR_FAMILY.get_defaults(NeighbourOptions(kind=kind), metadata) | dict(self)
        values |= {"kind": kind, "model": "knn", "class_weight": "none"}
        if not is_scaling:
            values |= {"search_rows": KNN_SEARCH_ROWS, "seeding": len(metadata.features) > MAX_UNSEEDED_FEATURES}
        schema = NeighbourScaling if is_scaling else NeighbourSelection
        return schema.model_validate({name: values[name] for name in schema.model_fields})


class BlendDescription(Schema):
    members: list[str] | None = None
    """The names of a blend's members, in the order of its `weights`."""


class BlendFamily(Family[CommonOptions, AutoSettings]):
    """A stacked ensemble of a k-NN model and the least-squares models in `members.MEMBERS`."""

    decision_function_class = BlendDecisionFunction
    description_schema = BlendDescription
    settings_schemas = {"auto": AutoSettings}
    default_for_kind = "auto"
    weight_caption = "How much each feature counts, averaged over the blend's members"

    def get_defaults(self, options: CommonOptions, metadata: DatasetMetadata) -> SettingValues:
        return {
            "optimizer": {"name": "pso", "population": 32},
            "budget": {"evaluations": 640 if metadata.row_count > MAX_EXACT_ROWS else 320},
            "scaler": "standard",
            "evaluation": "auto",
        }

    def validate_settings(self, settings: AutoSettings, metadata: DatasetMetadata) -> None:
        if settings.preset == "paper":
            raise InvalidInput(
                "Preset 'paper' does not apply to kind 'auto', because the papers have no blend. Set `kind` to "
                "'training', 'feature_selection' or 'feature_scaling', or omit `preset`."
            )
        NEIGHBOUR_FAMILY.validate_settings(settings.build_neighbour_settings(metadata), metadata)

    def estimate_memory_bytes(self, settings: AutoSettings, metadata: DatasetMetadata) -> int:
        neighbour_settings = settings.build_neighbour_settings(metadata)
        return estimate_solver_bytes(metadata) + NEIGHBOUR_FAMILY.estimate_memory_bytes(neighbour_settings, metadata)

    def estimate_seconds(self, settings: AutoSettings, metadata: DatasetMetadata) -> float:
        search_seconds = NEIGHBOUR_FAMILY.estimate_seconds(settings.build_neighbour_settings(metadata), metadata)
        weighted_input_count = min(metadata.input_count, MAX_WEIGHTED_FEATURES)
        weighted_kernel_seconds = estimate_kernel_seconds(metadata.row_count, weighted_input_count)
        isotropic_kernel_seconds = estimate_kernel_seconds(metadata.row_count, metadata.input_count)
        return search_seconds + 3 * weighted_kernel_seconds + isotropic_kernel_seconds

    def train(
        self, samples: Samples, settings: AutoSettings, rng: np.random.Generator, context: FitContext
    ) -> TrainingResult:
        return fit_blend(samples, settings.build_neighbour_settings(samples.metadata), rng, context)

    def describe_method(self, settings: AutoSettings) -> str:
        return (
            "The model was a blend, weighted by out-of-sample error, of ridge regressions, kernel ridge regressions "
            "(Laplace and Matérn 3/2, tuned by marginal likelihood) and nearest neighbours whose features were found "
            "by {search}."
        )
