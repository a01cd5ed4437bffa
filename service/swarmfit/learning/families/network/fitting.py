"""Bhandare and Kaur's training method, a swarm search over the weights, with optional refinement by L-BFGS."""

from contextlib import suppress

import numpy as np

from swarmfit.compiled import Float32Array, Float64Array
from swarmfit.compiled.clock import read_clock
from swarmfit.learning.data.encoding import Encoder
from swarmfit.learning.data.samples import Samples
from swarmfit.learning.families.base import TrainingResult
from swarmfit.learning.families.network.architecture import Architecture
from swarmfit.learning.families.network.decision_function import NetworkDecisionFunction
from swarmfit.learning.families.network.objective import NetworkObjective
from swarmfit.learning.families.network.refinement import LbfgsSolver, initialize_weights, select_weight_decay
from swarmfit.learning.families.network.settings import TrainingSettings
from swarmfit.learning.fit_context import FitContext
from swarmfit.learning.model import Model
from swarmfit.learning.results import Chosen, Refinement, TrainingScore
from swarmfit.optimizers.base import SearchSpace
from swarmfit.optimizers.loop import Cancelled, run_search

INITIAL_WEIGHT_DECAY = 1.0
"""The decay that the swarm uses under `weight_decay: auto`, before refinement selects one."""
JITTER_STD = 0.05
"""The standard deviation of the noise that is added to the weights before refinement.

A swarm leaves many weights at zero or on a bound, where neurons are dead or identical. Noise reactivates them and
breaks the symmetry.
"""


class NetworkTrainer:
    """A trainer of one network on one set of samples, by swarm search or by gradient descent."""

    def __init__(self, samples: Samples, settings: TrainingSettings, context: FitContext) -> None:
        self.samples = samples
        self.settings = settings
        self.context = context
        self.encoder = Encoder.fit(samples, settings.scaler, skip_centering=True)
        self.inputs = self.encoder.encode(samples.values).astype(np.float32)
        self.architecture = Architecture.from_settings(settings, len(self.encoder), samples.target.output_count)

    def fit(self, rng: np.random.Generator) -> TrainingResult:
        """Search for the weights, and refine them if `settings.refine` is set."""
        settings = self.settings
        decay = INITIAL_WEIGHT_DECAY if settings.weight_decay == "auto" else settings.weight_decay
        row_weights = self.samples.design.compute_row_weights(settings.is_balanced)
        labels = self.samples.target.encode_scalar_labels(self.samples.labels)
        objective = NetworkObjective(self.architecture, self.inputs, labels, row_weights)

        def score_population(population: Float32Array) -> Float64Array:
            return objective(population, decay, self.context)

        space = SearchSpace(self.architecture.parameter_count, -settings.weight_bound, settings.weight_bound)
        search = run_search(
            score_population, space, settings.optimizer, settings.budget, rng, self.context.report_progress
        )
        weights = search.best.astype(np.float64)
        refinement = None
        if settings.refine:
            with suppress(Cancelled):
                weights, decay, refinement = self._refine_weights(objective, weights, rng)

        primary_metric = self._compute_primary_metric(weights)
        training_score = TrainingScore(**primary_metric, loss=objective.compute_loss(weights, decay=0))
        model = self._build_model(weights)
        return TrainingResult(model, search, Chosen(weight_decay=decay), refinement, training_score)

    def fit_by_gradient(self, decay: float, rng: np.random.Generator) -> Model:
        """Return the baseline: the same architecture and `decay`, trained by L-BFGS from random weights."""
        weights, _ = self._run_lbfgs(initialize_weights(self.architecture, rng), decay)
        return self._build_model(weights)

    def _refine_weights(
        self, objective: NetworkObjective, swarm_weights: Float64Array, rng: np.random.Generator
    ) -> tuple[Float64Array, float, Refinement]:
        """Return the refined weights, the decay and a report. `swarm_weights` is kept unless the loss decreases."""
        start_time = read_clock()
        decay = self.settings.weight_decay
        if decay == "auto":
            decay = select_weight_decay(
                self.architecture, self.inputs, self.samples, self.settings.is_balanced, rng, self.context
            )
        initial_weights = swarm_weights + rng.normal(0, JITTER_STD, len(swarm_weights))
        refined_weights, iteration_count = self._run_lbfgs(initial_weights, decay)
        fitness_before = objective.compute_loss(swarm_weights, decay)
        fitness_after = objective.compute_loss(refined_weights, decay)
        has_improved = fitness_after < fitness_before  # False for NaN
        if not has_improved:
            refined_weights = swarm_weights
            fitness_after = fitness_before
        refinement = Refinement(
            fitness_before=fitness_before,
            fitness_after=fitness_after,
            accuracy_before=self._compute_primary_metric(swarm_weights).get("accuracy"),
            iterations=iteration_count,
            seconds=read_clock() - start_time,
        )
        return refined_weights, decay, refinement

    def _run_lbfgs(self, initial_weights: Float64Array, decay: float) -> tuple[Float64Array, int]:
        solver = LbfgsSolver(self.architecture, self.inputs, self.samples, self.settings.is_balanced, self.context)
        return solver.minimize_loss(initial_weights, decay)

    def _build_model(self, weights: Float64Array) -> Model:
        return Model(self.samples.target, self.encoder, NetworkDecisionFunction(self.architecture, weights))

    def _compute_primary_metric(self, weights: Float64Array) -> dict[str, float]:
        """Return the target's primary metric on the training rows, keyed by its name."""
        target = self.samples.target
        outputs = self._build_model(weights).compute_outputs(self.samples.values)
        return target.compute_totals(self.samples.labels, target.decode_outputs(outputs)).primary_metric
