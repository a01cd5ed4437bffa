"""The network family: its defaults, settings validation and cost estimates."""

import numpy as np

from swarmfit.errors import InvalidInput, quote_names
from swarmfit.learning import cost_estimation
from swarmfit.learning.data.samples import DatasetMetadata, Samples
from swarmfit.learning.families.base import Family, SettingValues, TrainingResult
from swarmfit.learning.families.network.architecture import Architecture
from swarmfit.learning.families.network.decision_function import NetworkDecisionFunction
from swarmfit.learning.families.network.fitting import NetworkTrainer
from swarmfit.learning.families.network.settings import Activation, NetworkOptions, TrainingSettings
from swarmfit.learning.fit_context import FitContext
from swarmfit.learning.model import Model
from swarmfit.learning.results import BaselineName, Chosen
from swarmfit.optimizers.registry import estimate_search_bytes
from swarmfit.schema import Schema

ESTIMATED_REFINEMENT_PASSES = 8000
"""The passes over the rows in refinement, including decay selection. One costs about as much as one candidate."""
PAPER_OPTIMIZER_PARAMETERS: dict[str, SettingValues] = {  # Bhandare and Kaur, table 2
    "gwo": {"population": 150},
    "firefly": {"population": 30},
    "pso": {"population": 40, "inertia": 0.3, "c1": 1.0, "c2": 1.0},
}
MIN_DEFAULT_HIDDEN_SIZE = 8
MAX_DEFAULT_FIRST_LAYER_WEIGHTS = 100_000
"""The number of first-layer weights that limits the default hidden size on wide tables."""


class NetworkDescription(Schema):
    layers: list[int] | None = None
    """A network's layer sizes, from inputs to outputs."""
    activation: Activation | None = None
    """A network's hidden activation."""


class NetworkFamily(Family[NetworkOptions, TrainingSettings]):
    """Multilayer perceptrons that a swarm trains and L-BFGS optionally refines."""

    decision_function_class = NetworkDecisionFunction
    options_schema = NetworkOptions
    description_schema = NetworkDescription
    settings_schemas = {"training": TrainingSettings}
    uses_class_weights = True
    default_for_kind = "training"
    weight_caption = "The size of each feature's first-layer weights"
    warm_up_requests = [{"kind": "training", "weight_decay": 1}]

    def get_defaults(self, options: NetworkOptions, metadata: DatasetMetadata) -> SettingValues:
        if options.preset == "paper":
            optimizer_name = options.optimizer.name if options.optimizer else "gwo"
            return {
                "optimizer": {"name": optimizer_name} | PAPER_OPTIMIZER_PARAMETERS.get(optimizer_name, {}),
                "budget": {"iterations": 100},
                "scaler": "minmax",
                "evaluation": "none",
                "hidden": [2 * metadata.input_count + 1],
                "activation": "sigmoid",
                "loss": "mse",
                "weight_bound": 20,
                "weight_decay": 0,
                "refine": False,
            }
        return {
            "optimizer": {"name": "gwo", "population": 32},
            "budget": {"evaluations": 1600},
            "scaler": "standard",
            "evaluation": "auto",
            "hidden": [_choose_hidden_size(metadata.row_count, metadata.input_count)],
            "activation": "relu",
            "loss": metadata.target.network_losses[0],
            "weight_bound": 1,
            "weight_decay": 1 if options.refine is False else "auto",
            "refine": True,
        }

    def validate_settings(self, settings: TrainingSettings, metadata: DatasetMetadata) -> None:
        target = metadata.target
        if settings.loss not in target.network_losses:
            raise InvalidInput(
                f"loss is {settings.loss!r}, but the task is {target.task}. "
                f"Omit loss, or set it to {quote_names(target.network_losses)}."
            )
        if settings.weight_decay == "auto" and not settings.refine:
            raise InvalidInput("weight_decay 'auto' is chosen during refinement. Give a number, or set refine to true.")

    def estimate_memory_bytes(self, settings: TrainingSettings, metadata: DatasetMetadata) -> int:
        parameter_count = _count_parameters(settings, metadata)
        uses_lbfgs = settings.refine or settings.evaluation.method != "none"  # an evaluation fits a gradient baseline
        bytes_per_parameter = 600 if uses_lbfgs else 100
        return estimate_search_bytes(settings.optimizer, parameter_count) + parameter_count * bytes_per_parameter

    def estimate_seconds(self, settings: TrainingSettings, metadata: DatasetMetadata) -> float:
        parameter_count = _count_parameters(settings, metadata)
        multiply_adds_per_pass = (metadata.row_count + 50) * (parameter_count + 10 * sum(settings.hidden))
        evaluation_count = cost_estimation.estimate_evaluation_count(settings, parameter_count)
        search_multiply_adds = evaluation_count * multiply_adds_per_pass
        search_seconds = cost_estimation.estimate_search_seconds(settings, parameter_count, search_multiply_adds)
        if not settings.refine:
            return search_seconds
        refinement_multiply_adds = ESTIMATED_REFINEMENT_PASSES * multiply_adds_per_pass
        refinement_seconds = 0.2 + refinement_multiply_adds / cost_estimation.MULTIPLY_ADDS_PER_SECOND
        return search_seconds + refinement_seconds

    def train(
        self, samples: Samples, settings: TrainingSettings, rng: np.random.Generator, context: FitContext
    ) -> TrainingResult:
        return NetworkTrainer(samples, settings, context).fit(rng)

    def fit_baselines(
        self,
        samples: Samples,
        settings: TrainingSettings,
        chosen: Chosen,
        rng: np.random.Generator,
        context: FitContext,
    ) -> dict[BaselineName, Model]:
        trainer = NetworkTrainer(samples, settings, context)
        return {"gradient_network": trainer.fit_by_gradient(chosen.weight_decay or 0, rng)}

    def describe_method(self, settings: TrainingSettings) -> str:
        hidden_sizes = ", ".join(map(str, settings.hidden))
        optimizers = "{search} and then L-BFGS" if settings.refine else "{search}"
        loss = "squared error" if settings.loss == "mse" else "cross-entropy"
        return (
            f"The model was a neural network with hidden layers of {hidden_sizes} {settings.activation} units. "
            f"Its weights were found by {optimizers}, to minimise the {loss}."
        )

    def is_compatible_with(self, settings: TrainingSettings, model: Model) -> bool:
        assert isinstance(model.decision_function, NetworkDecisionFunction)
        expected_architecture = Architecture.from_settings(settings, len(model.encoder), model.target.output_count)
        return model.decision_function.architecture == expected_architecture


def _count_parameters(settings: TrainingSettings, metadata: DatasetMetadata) -> int:
    return Architecture.from_settings(settings, metadata.input_count, metadata.output_count).parameter_count


def _choose_hidden_size(row_count: int, input_count: int) -> int:
    """Return the default hidden size, which grows with `row_count` and shrinks if `input_count` is in the thousands."""
    if row_count < 1000:
        preferred_size = 32
    elif row_count < 3000:
        preferred_size = 64
    else:
        preferred_size = 96
    max_size = MAX_DEFAULT_FIRST_LAYER_WEIGHTS // input_count
    return max(MIN_DEFAULT_HIDDEN_SIZE, min(preferred_size, max_size))
