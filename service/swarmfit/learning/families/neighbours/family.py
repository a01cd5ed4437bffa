"""The k-NN family: its defaults, settings validation and cost estimates."""

import numpy as np

from swarmfit.errors import InvalidInput
from swarmfit.learning import cost_estimation
from swarmfit.learning.data.samples import DatasetMetadata, Samples
from swarmfit.learning.families.base import Family, SettingValues, TrainingResult
from swarmfit.learning.families.neighbours.decision_function import NeighbourDecisionFunction
from swarmfit.learning.families.neighbours.fitting import fit_all_features, fit_neighbours
from swarmfit.learning.families.neighbours.settings import (
    NeighbourOptions,
    NeighbourScaling,
    NeighbourSelection,
    NeighbourSettings,
    Voting,
)
from swarmfit.learning.families.neighbours.tuning import K_GRID
from swarmfit.learning.families.neighbours.validation import (
    MAX_CANDIDATES_PER_BATCH,
    MAX_RANK_DECISION_K,
    can_decide_by_rank,
)
from swarmfit.learning.fit_context import FitContext
from swarmfit.learning.model import Model
from swarmfit.learning.selection.validation import SELECTION_DEFAULTS, validate_search_settings
from swarmfit.learning.settings import CommonOptions
from swarmfit.optimizers.registry import OPTIMIZERS, estimate_search_bytes
from swarmfit.schema import Schema

MAX_UNSCREENED_FEATURES = 100
"""The largest number of features that the recommended preset searches without screening any out."""


class NeighbourDescription(Schema):
    voting: Voting | None = None


class NeighbourFamily(Family[NeighbourOptions, NeighbourSettings]):
    """Nearest-neighbour models whose features a swarm selects or weights."""

    decision_function_class = NeighbourDecisionFunction
    options_schema = NeighbourOptions
    description_schema = NeighbourDescription
    settings_schemas = {"feature_selection": NeighbourSelection, "feature_scaling": NeighbourScaling}
    uses_class_weights = True
    default_for_kind = "feature_scaling"
    weight_caption = "How much each feature counts in the distance between rows"
    warm_up_requests = [{"kind": "feature_selection"}] + [
        {"kind": "feature_scaling", "optimizer": name} for name in ("cmaes", "firefly", "epso", "ga", "de")
    ]

    def is_implied_by(self, options: NeighbourOptions) -> bool:
        knn_fields = NeighbourOptions.model_fields.keys() - CommonOptions.model_fields.keys()
        has_knn_field = any(getattr(options, field) is not None for field in knn_fields)
        has_knn_scaler = options.scaler not in (None, "standard")  # the other families only standardize
        is_exhaustive = _uses_exhaustive_optimizer(options)
        has_target = options.budget is not None and options.budget.target_fitness is not None
        return options.preset == "paper" or has_knn_field or has_knn_scaler or is_exhaustive or has_target

    def get_defaults(self, options: NeighbourOptions, metadata: DatasetMetadata) -> SettingValues:
        is_paper_preset = options.preset == "paper"
        is_exhaustive = _uses_exhaustive_optimizer(options)
        default_objective = "error" if is_paper_preset or is_exhaustive or options.k else "soft"
        objective = options.objective or default_objective
        common_defaults: SettingValues = {"objective": objective, **SELECTION_DEFAULTS}
        if is_paper_preset:
            return common_defaults | {
                "optimizer": {"name": "epso"},
                "budget": {"iterations": 100, "target_fitness": 0},
                "scaler": "none",
                "evaluation": "holdout",
                "k": 1 if objective == "error" else None,
                "distance": "euclidean",
                "validation": "holdout",
                "screening": False,
                "seeding": False,
                "search_rows": "all",
                "size_penalty": 0,
            }
        is_selection = options.kind == "feature_selection"
        # Screening uses the same rows as the search, so every feature that passes it appears useful. A larger size
        # penalty offsets that selection bias.
        is_wide_selection = is_selection and len(metadata.features) > MAX_UNSCREENED_FEATURES
        return common_defaults | {
            "optimizer": {"name": "pso" if is_selection else "cmaes", "population": 32},
            "budget": {"evaluations": 1600},
            "scaler": "standard",
            "evaluation": "auto",
            "k": "auto" if objective == "error" else None,
            "distance": "manhattan",
            "validation": "leave_one_out",
            "screening": 64 if is_wide_selection else MAX_UNSCREENED_FEATURES,
            "seeding": not is_exhaustive,
            "search_rows": 2000,
            "size_penalty": 0.03 if is_wide_selection else 0.005,
        }

    def validate_settings(self, settings: NeighbourSettings, metadata: DatasetMetadata) -> None:
        if settings.objective == "soft" and settings.k is not None:
            raise InvalidInput(
                "Under objective 'soft' every row votes, so k does not apply. Omit k, or set objective to 'error'."
            )
        if settings.objective == "soft" and OPTIMIZERS[settings.optimizer.name].is_exhaustive:
            raise InvalidInput("The exhaustive optimizer cannot tune the soft vote's scale. Set objective to 'error'.")
        if isinstance(settings.k, int) and settings.k >= metadata.row_count:
            raise InvalidInput(
                f"k is {settings.k}, but the dataset has only {metadata.row_count} rows. Choose a smaller k."
            )
        validate_search_settings(settings, metadata)

    def estimate_memory_bytes(self, settings: NeighbourSettings, metadata: DatasetMetadata) -> int:
        padding_bytes = 32 * metadata.output_count * 8 * metadata.input_count
        rank_count = min(_get_max_k(settings), MAX_RANK_DECISION_K)
        row_count = settings.count_searched_rows(metadata.row_count)
        batch_bytes = row_count * MAX_CANDIDATES_PER_BATCH * (32 + 16 * rank_count)
        return padding_bytes + batch_bytes + estimate_search_bytes(settings.optimizer, metadata.input_count + 1)

    def estimate_seconds(self, settings: NeighbourSettings, metadata: DatasetMetadata) -> float:
        row_count = settings.count_searched_rows(metadata.row_count)
        input_count = settings.count_searched_features(metadata.input_count)
        evaluation_count = cost_estimation.estimate_evaluation_count(settings, metadata.input_count)
        pair_count = row_count**2 / (4 if settings.validation == "holdout" else 2)
        if settings.objective == "error":
            # With few inputs, the bounding-box tree skips most pairs.
            pair_count = min(pair_count, row_count * cost_estimation.compute_capped_power_of_two(input_count + 2))
            if settings.kind == "feature_selection":
                # No subset is scored twice, but batches are padded.
                subset_count = cost_estimation.compute_capped_power_of_two(input_count)
                evaluation_count = min(evaluation_count, 200 + subset_count)

        is_batched = not settings.k or can_decide_by_rank(_get_max_k(settings), metadata.target)
        slowdown_factor = 1 if is_batched else 8
        multiply_adds = evaluation_count * pair_count * (input_count + 20) * slowdown_factor
        search_seconds = cost_estimation.estimate_search_seconds(settings, metadata.input_count, multiply_adds)
        tuning_seconds = 4000 * metadata.row_count * metadata.input_count / cost_estimation.MULTIPLY_ADDS_PER_SECOND
        return search_seconds + tuning_seconds

    def train(
        self, samples: Samples, settings: NeighbourSettings, rng: np.random.Generator, context: FitContext
    ) -> TrainingResult:
        return fit_neighbours(samples, settings, rng, context)

    def fit_without_search(
        self, samples: Samples, settings: NeighbourSettings, rng: np.random.Generator, context: FitContext
    ) -> Model:
        return fit_all_features(samples, settings, rng, context)

    def describe_method(self, settings: NeighbourSettings) -> str:
        if not settings.k:
            vote = "a weighted vote of all rows"
        elif settings.k == "auto":
            vote = "k tuned"
        else:
            vote = f"k = {settings.k}"
        action = "selected" if settings.kind == "feature_selection" else "weighted"
        validation = settings.validation.replace("_", "-")
        return (
            f"The model was nearest neighbours ({settings.distance.capitalize()} distance, {vote}). Its features were "
            f"{action} by {{search}}, to minimise the {validation} error."
        )

    def is_compatible_with(self, settings: NeighbourSettings, model: Model) -> bool:
        assert isinstance(model.decision_function, NeighbourDecisionFunction)
        voting = model.decision_function.voting
        if voting.distance != settings.distance:
            return False
        if settings.k == "auto":
            return voting.k is not None
        return voting.k == settings.k

    def warm_up_prediction(self) -> None:
        decision_function = NeighbourDecisionFunction(
            voting=Voting(distance="manhattan", k=None, class_weights=[1]),
            weights=np.ones(1, np.float32),
            training_inputs=np.ones((1, 1), np.float32),
            labels=np.zeros(1, np.intp),
        )
        decision_function.compute_outputs(np.ones((1, 1)), FitContext())


def _uses_exhaustive_optimizer(options: NeighbourOptions) -> bool:
    return options.optimizer is not None and OPTIMIZERS[options.optimizer.name].is_exhaustive


def _get_max_k(settings: NeighbourSettings) -> int:
    """Return the largest k that the search scores, or 1 for the soft vote."""
    if settings.k == "auto":
        return K_GRID[-1]
    return settings.k or 1
