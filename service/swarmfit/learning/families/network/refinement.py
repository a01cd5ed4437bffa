"""L-BFGS minimization of the swarm's objective, and selection of the weight decay by cross-validation."""

import math
from dataclasses import replace
from functools import partial

import numpy as np
from scipy.optimize import minimize

from swarmfit.compiled import Float32Array, Float64Array
from swarmfit.learning.data.samples import Samples
from swarmfit.learning.families.network.architecture import Architecture
from swarmfit.learning.fit_context import MULTIPLY_ADDS_PER_CHUNK, FitContext

MAX_ITERATIONS = 200
LBFGS_HISTORY_SIZE = 20
GRADIENT_TOLERANCE = 1e-6

WEIGHT_DECAY_GRID = (20.0, 10.0, 3.0, 1.0, 0.3, 0.1)
"""The candidate decays, strongest first."""
MAX_TUNING_ITERATIONS = 35
MAX_TUNING_ROWS = 4000
TUNING_FOLD_COUNT = 5
MIN_VALIDATION_ROWS = 1500
"""The number of validation rows that suffices to select a decay. Folds beyond that number of rows are skipped."""
REINITIALIZATION_FRACTION = 0.6
"""The fraction of the random initial weights that is added to each warm start, to reactivate dead neurons."""
MIN_PARALLEL_MULTIPLY_ADDS = 10**6
"""The product of rows and parameters above which folds run in parallel. Below it, threads only contend for the GIL."""


def initialize_weights(architecture: Architecture, rng: np.random.Generator) -> Float64Array:
    """Return random weights and thresholds from Glorot's uniform initialization."""
    weights = rng.uniform(-1, 1, architecture.parameter_count)
    for matrix, thresholds in architecture.split_weights(weights):
        limit = np.sqrt(6 / sum(matrix.shape))
        matrix *= limit
        thresholds *= limit
    return weights


class LbfgsSolver:
    """An L-BFGS minimizer of one network's penalized loss on one set of rows."""

    def __init__(
        self, architecture: Architecture, inputs: Float32Array, samples: Samples, is_balanced: bool, context: FitContext
    ) -> None:
        self.context = context
        self.full_architecture = architecture
        self.architecture = architecture
        # With more inputs than rows, only the first layer's component in the span of the rows affects the loss, and
        # decay removes the rest. Minimizing within that span finds the same network with far fewer parameters.
        self.basis: Float32Array | None = None
        row_count, input_count = inputs.shape
        if input_count > row_count:
            self.basis, upper_triangular = np.linalg.qr(inputs.T)
            inputs = upper_triangular.T
            self.architecture = replace(architecture, layers=(inputs.shape[1], *architecture.layers[1:]))
        self.inputs = np.ascontiguousarray(inputs.T)
        self.encoded_targets = np.ascontiguousarray(samples.target.encode_labels(samples.labels).T, np.float32)
        self.row_weights = (samples.design.compute_row_weights(is_balanced) / len(samples)).astype(np.float32)

    def minimize_loss(
        self, initial_weights: Float64Array, decay: float, max_iterations: int = MAX_ITERATIONS
    ) -> tuple[Float64Array, int]:
        """Return the optimized weights and the number of iterations."""
        if self.basis is not None:
            initial_weights = _transform_first_layer(self.full_architecture, initial_weights, self.basis.T)
        decay_per_row = decay / len(self.row_weights)
        result = minimize(
            self._compute_loss_and_gradient,
            initial_weights,
            args=(decay_per_row,),
            method="L-BFGS-B",
            jac=True,
            options={
                "maxiter": max_iterations,
                "maxcor": LBFGS_HISTORY_SIZE,
                "ftol": GRADIENT_TOLERANCE * 1e-2,
                "gtol": GRADIENT_TOLERANCE,
            },
        )
        weights = result.x
        if self.basis is not None:
            weights = _transform_first_layer(self.architecture, weights, self.basis)
        return weights, result.nit

    def _compute_loss_and_gradient(self, weights: Float64Array, decay_per_row: float) -> tuple[float, Float64Array]:
        self.context.raise_if_cancelled()
        float32_weights = weights.astype(np.float32)

        def evaluate_chunk(chunk: slice) -> tuple[float, Float32Array]:
            return self.architecture.compute_loss_and_gradient(
                float32_weights, self.inputs[:, chunk], self.encoded_targets[:, chunk], self.row_weights[chunk]
            )

        # Start from the decay term, which does not apply to the thresholds.
        gradient = decay_per_row * weights
        gradient[self.architecture.connection_count :] = 0
        loss = float(gradient @ weights) / 2
        # The cost per neuron keeps a chunk's activations within the cache.
        row_cost = 3 * len(weights) + 512 * sum(self.architecture.layers[1:])
        for chunk_loss, chunk_gradient in self.context.map_chunks(evaluate_chunk, len(self.row_weights), row_cost):
            loss += chunk_loss
            gradient += chunk_gradient
        return loss, gradient


def _transform_first_layer(architecture: Architecture, weights: Float64Array, transform: Float32Array) -> Float64Array:
    """Return `weights` with the first layer's matrix left-multiplied by `transform`."""
    matrix, _ = architecture.split_weights(weights)[0]
    return np.concatenate([(transform @ matrix).ravel(), weights[matrix.size :]])


def select_weight_decay(
    architecture: Architecture,
    inputs: Float32Array,
    samples: Samples,
    is_balanced: bool,
    rng: np.random.Generator,
    context: FitContext,
) -> float:
    """Return the decay in `WEIGHT_DECAY_GRID` with the best Brier score on inner folds.

    The folds start from random weights, because the swarm's weights were fitted on their validation rows. Each decay
    is then warm-started from the solution for the next stronger one.
    """
    row_indices = samples.design.subsample(MAX_TUNING_ROWS, rng)
    inputs = inputs[row_indices]
    samples = samples.select_rows(row_indices)
    max_fold_count = math.ceil(TUNING_FOLD_COUNT * MIN_VALIDATION_ROWS / len(row_indices))
    splits = samples.design.split(TUNING_FOLD_COUNT, rng)[:max_fold_count]
    random_weights = initialize_weights(architecture, rng)
    if not splits:  # all rows are of one subject
        return WEIGHT_DECAY_GRID[0]

    row_weights = samples.design.compute_row_weights(is_balanced)
    solvers = []
    for training_indices, _ in splits:
        fold_samples = samples.select_rows(training_indices)
        fold_context = context.with_single_thread()
        solvers.append(LbfgsSolver(architecture, inputs[training_indices], fold_samples, is_balanced, fold_context))
    # `score_fold` adds the remaining fraction, so the first decay starts from `random_weights`.
    fold_weights = [(1 - REINITIALIZATION_FRACTION) * random_weights] * len(splits)

    def score_fold(decay: float, chunk: slice) -> float:
        fold = chunk.start
        _, validation_indices = splits[fold]
        initial_weights = fold_weights[fold] + REINITIALIZATION_FRACTION * random_weights
        fold_weights[fold], _ = solvers[fold].minimize_loss(initial_weights, decay, MAX_TUNING_ITERATIONS)
        residuals = architecture.compute_outputs(fold_weights[fold], inputs[validation_indices])
        residuals -= samples.target.encode_labels(samples.labels[validation_indices])
        return float(row_weights[validation_indices] @ np.square(residuals).sum(axis=1))

    is_parallel = len(row_indices) * architecture.parameter_count > MIN_PARALLEL_MULTIPLY_ADDS
    tuning_context = context if is_parallel else context.with_single_thread()
    scores: list[float] = []
    for decay in WEIGHT_DECAY_GRID:
        # This item cost makes each fold a chunk.
        fold_scores = tuning_context.map_chunks(partial(score_fold, decay), len(splits), MULTIPLY_ADDS_PER_CHUNK)
        scores.append(sum(fold_scores))
        if len(scores) > 2 and scores[-1] > scores[-2] > scores[-3]:  # weaker decay would only overfit more
            break
    return WEIGHT_DECAY_GRID[np.argmin(scores)]
