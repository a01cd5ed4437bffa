"""The loss of a whole population of networks in one fused kernel, vectorized across the rows.

Inputs are packed as `[block, input, lane]`, one row per SIMD lane. Targets are `[block, 2, lane]`: the label, and the
row weight divided by the row count. Padding lanes have weight zero. A candidate is one row of the population, in the
flat layout of `Architecture`; its weights are broadcast from there, without repacking.

The kernel takes one block through all layers of one candidate, `TILE_SIZE` neurons at a time. Its only intermediate
storage is one vector per neuron. All candidates process a cache-sized run of blocks before the next run is read. The
loss is accumulated in float32 within a run, and in float64 across runs.
"""

import math
from typing import get_args

import numpy as np

from swarmfit.compiled import Float32Array, Float64Array, IndexArray, inlined, kernel
from swarmfit.compiled.simd_float32 import (
    LANE_COUNT,
    SimdVector,
    absolute,
    allocate_aligned,
    broadcast,
    load,
    maximum,
    minimum,
    multiply_add,
    pack_into_lanes,
    reduce_sum,
    splat,
    store,
    where_equal,
)
from swarmfit.compiled.simd_math import TILE_SIZE, compute_dot_tile, exp, get_tile_offsets, log
from swarmfit.learning.families.network.architecture import Architecture, OutputKind
from swarmfit.learning.families.network.settings import Activation
from swarmfit.learning.fit_context import FitContext
from swarmfit.learning.targets.base import Labels

# The kernel takes an `Activation` or an `OutputKind` as an integer code: its index in the Literal.
SIGMOID = get_args(Activation).index("sigmoid")
TANH = get_args(Activation).index("tanh")
RELU = get_args(Activation).index("relu")
LINEAR = -1
SOFTMAX_OUTPUT = get_args(OutputKind).index("softmax")
SIGMOID_OUTPUT = get_args(OutputKind).index("normalised_sigmoid")

CACHE_BLOCK_VALUES = 2**16
"""The number of input values that all candidates process before the next ones are read."""
MAX_BLOCKS_PER_RUN = 64
"""The cap on the number of blocks whose losses are summed in float32."""
MAX_ACTIVATION = 1e20
"""The clamp on a ReLU output, which keeps a deep network with large weights finite."""
MAX_RESIDUAL = 1e12
"""The clamp on a regression residual, which keeps its square finite in float32."""
MAX_SIGMOID_ARGUMENT = 30
"""The clamp on the magnitude of a sigmoid's argument, which keeps it within the domain of the vector `exp`."""
MIN_SOFTMAX_EXPONENT = -60
"""The lower clamp on a logit minus the row's largest, which keeps it within the domain of the vector `exp`."""


class NetworkObjective:
    """The fitness function of a network: the weighted mean loss over the rows, plus weight decay on the connections."""

    def __init__(
        self, architecture: Architecture, inputs: Float32Array, labels: Labels, row_weights: Float64Array
    ) -> None:
        """Pack the rows. `labels` are class indices, or standardized targets for regression."""
        self.architecture = architecture
        self.row_count = len(labels)
        self.layers = np.array(architecture.layers)
        self.activation_code = get_args(Activation).index(architecture.activation)
        self.inputs = pack_into_lanes(inputs)
        self.targets = pack_into_lanes(np.column_stack([labels, row_weights / len(labels)]))

    def compute_loss(self, weights: Float64Array, decay: float) -> float:
        """Return the fitness of the single network `weights`."""
        population = weights[None].astype(np.float32)
        return float(self(population, decay, FitContext())[0])

    def __call__(self, population: Float32Array, decay: float, context: FitContext) -> Float64Array:
        output_code = get_args(OutputKind).index(self.architecture.output_kind)
        neuron_count = sum(self.architecture.layers[1:])

        def compute_chunk_losses(blocks: slice) -> Float64Array:
            losses = np.zeros(len(population))
            activations = allocate_aligned((neuron_count, LANE_COUNT))
            inputs = self.inputs[blocks]
            targets = self.targets[blocks]
            _accumulate_losses(
                population, self.layers, self.activation_code, output_code, inputs, targets, activations, losses
            )
            return losses

        block_cost = LANE_COUNT * population.size
        first_losses, *remaining_losses = context.map_chunks(compute_chunk_losses, len(self.inputs), block_cost)
        fitness = sum(remaining_losses, first_losses)
        if decay:
            connections = population[:, : self.architecture.connection_count]
            squared_norms = np.einsum("ij,ij->i", connections, connections, dtype=np.float64)
            fitness += decay / (2 * self.row_count) * squared_norms
        return fitness


@inlined
def _compute_sigmoid_of_negated(x: SimdVector) -> SimdVector:
    """Return `sigmoid(-x)`. Callers pass `threshold - sums`, which saves a negation."""
    clamped = maximum(minimum(x, MAX_SIGMOID_ARGUMENT), -MAX_SIGMOID_ARGUMENT)
    return 1 / (1 + exp(clamped))


@inlined
def _apply_activation(activation_code: int, sums: SimdVector, threshold: SimdVector) -> SimdVector:
    if activation_code == SIGMOID:
        return _compute_sigmoid_of_negated(threshold - sums)
    if activation_code == TANH:  # tanh(x) = 2 * sigmoid(2 * x) - 1
        return multiply_add(_compute_sigmoid_of_negated((threshold - sums) * 2), 2, -1)
    if activation_code == RELU:
        return minimum(maximum(sums - threshold, 0), MAX_ACTIVATION)
    return sums - threshold


@inlined
def _compute_squared_error(activations: Float32Array, first_output: int, labels: SimdVector) -> SimdVector:
    """Return the squared error of the outputs against one-hot `labels` (Bhandare and Kaur, equation 19)."""
    squared_error = splat(0)
    for label in range(len(activations) - first_output):
        output = load(activations, (first_output + label, 0))
        residual = where_equal(labels, label, output - 1, output)
        squared_error = multiply_add(residual, residual, squared_error)
    return squared_error


@inlined
def _compute_cross_entropy(activations: Float32Array, first_output: int, labels: SimdVector) -> SimdVector:
    """Return the log-sum-exp of the logits minus the logit of the true class."""
    max_logit = splat(-math.inf)
    true_logit = splat(0)
    normalizer = splat(0)
    for label in range(len(activations) - first_output):
        logit = load(activations, (first_output + label, 0))
        max_logit = maximum(max_logit, logit)
        true_logit = where_equal(labels, label, logit, true_logit)
    for neuron in range(first_output, len(activations)):
        shifted_logit = load(activations, (neuron, 0)) - max_logit
        normalizer = normalizer + exp(maximum(shifted_logit, MIN_SOFTMAX_EXPONENT))
    return max_logit - true_logit + log(normalizer)


@kernel
def _accumulate_losses(
    population: Float32Array,
    layers: IndexArray,
    activation_code: int,
    output_code: int,
    input_blocks: Float32Array,
    target_blocks: Float32Array,
    activations: Float32Array,
    losses: Float64Array,
) -> None:
    """Add each candidate's weighted loss over `input_blocks` to `losses`.

    `activations` is scratch space with one vector per hidden or output neuron, in layer order.
    """
    weights = population.reshape(-1)
    inputs = input_blocks.reshape(-1, LANE_COUNT)
    layer_count = len(layers) - 1
    parameter_count = population.shape[1]
    first_output = len(activations) - layers[-1]
    blocks_per_run = max(1, min(MAX_BLOCKS_PER_RUN, CACHE_BLOCK_VALUES // (LANE_COUNT * layers[0])))
    for run_start in range(0, len(input_blocks), blocks_per_run):
        for candidate in range(len(population)):
            run_loss = splat(0)
            for block in range(run_start, min(run_start + blocks_per_run, len(input_blocks))):
                matrix_start = candidate * parameter_count
                threshold_start = (candidate + 1) * parameter_count - len(activations)
                source_start = block * layers[0]  # in `inputs` for the first layer, then in `activations`
                layer_start = 0
                for layer in range(layer_count):
                    source_count = layers[layer]
                    neuron_count = layers[layer + 1]
                    if layer < layer_count - 1:
                        layer_activation = activation_code
                    else:
                        layer_activation = SIGMOID if output_code == SIGMOID_OUTPUT else LINEAR
                    for tile_start in range(0, neuron_count, TILE_SIZE):
                        tile_size = min(TILE_SIZE, neuron_count - tile_start)
                        offsets = get_tile_offsets(matrix_start + tile_start, 1, tile_size)
                        if layer == 0:
                            sums = compute_dot_tile(weights, offsets, neuron_count, inputs, source_start, source_count)
                        else:
                            sums = compute_dot_tile(
                                weights, offsets, neuron_count, activations, source_start, source_count
                            )
                        for tile_index in range(TILE_SIZE):
                            if tile_index < tile_size:
                                store(activations, (layer_start + tile_start + tile_index, 0), sums[tile_index])
                    for neuron in range(layer_start, layer_start + neuron_count):
                        threshold = broadcast(weights, (threshold_start + neuron,))
                        output = _apply_activation(layer_activation, load(activations, (neuron, 0)), threshold)
                        store(activations, (neuron, 0), output)
                    matrix_start += source_count * neuron_count
                    source_start = layer_start
                    layer_start += neuron_count

                labels = load(target_blocks, (block, 0, 0))
                if output_code == SOFTMAX_OUTPUT:
                    row_losses = _compute_cross_entropy(activations, first_output, labels)
                elif output_code == SIGMOID_OUTPUT:
                    row_losses = _compute_squared_error(activations, first_output, labels)
                else:  # regression
                    residuals = load(activations, (first_output, 0)) - labels
                    absolute_residuals = minimum(absolute(residuals), MAX_RESIDUAL)
                    row_losses = absolute_residuals * absolute_residuals
                row_weights = load(target_blocks, (block, 1, 0))
                run_loss = multiply_add(row_losses, row_weights, run_loss)
            losses[candidate] += reduce_sum(run_loss)
