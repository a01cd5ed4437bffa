"""The architecture of a multilayer perceptron, with its forward pass and backpropagation in NumPy.

A neuron computes `activation(weighted_sum - threshold)`, so a threshold is a negated bias. All parameters form one flat
vector (Bhandare and Kaur, equation 18): every layer's row-major `[source, target]` matrix, then every layer's
thresholds. The other equation numbers in this module refer to the same paper.

Activations are `[neuron, row]`, so that NumPy's inner loops run along the long axis.
"""

from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import NDArray

from swarmfit.learning.families.network.settings import Activation, Loss, TrainingSettings

OutputKind = Literal["softmax", "normalised_sigmoid", "number"]
FloatArray = NDArray[Any]
"""An array that is float64 when serving and float32 when training."""

MIN_SHIFTED_LOGIT = -40
"""The lower clamp on a logit minus the row's largest. Lower values lead to denormal gradients, which are slow."""


def _compute_sigmoid(preactivations: FloatArray) -> FloatArray:
    return np.asarray(0.5 + 0.5 * np.tanh(0.5 * preactivations))


def _apply_activation(activation: Activation, preactivations: FloatArray) -> FloatArray:
    """Return the activations. `preactivations` may be overwritten."""
    if activation == "sigmoid":
        return _compute_sigmoid(preactivations)
    if activation == "tanh":
        return np.tanh(preactivations, out=preactivations)
    return np.maximum(preactivations, 0, out=preactivations)


def _compute_activation_derivative(activation: Activation, outputs: FloatArray) -> FloatArray:
    """Return the derivative of `activation`, as a function of its `outputs`."""
    if activation == "sigmoid":
        return outputs * (1 - outputs)
    if activation == "tanh":
        return 1 - outputs * outputs
    return outputs > 0


@dataclass(frozen=True)
class Architecture:
    """The layer sizes from input to output, the hidden layers' activation function, and the loss function."""

    layers: tuple[int, ...]
    activation: Activation
    loss: Loss

    @classmethod
    def from_settings(cls, settings: TrainingSettings, input_count: int, output_count: int) -> Self:
        return cls((input_count, *settings.hidden, output_count), settings.activation, settings.loss)

    @cached_property
    def connection_count(self) -> int:
        return sum(source_count * target_count for source_count, target_count in pairwise(self.layers))

    @property
    def output_kind(self) -> OutputKind:
        """The output layer's function. A network with a single output is a regressor."""
        if self.layers[-1] == 1:
            return "number"
        return "softmax" if self.loss == "cross_entropy" else "normalised_sigmoid"

    @property
    def parameter_count(self) -> int:
        return self.connection_count + sum(self.layers[1:])

    def split_weights(self, weights: FloatArray) -> list[tuple[FloatArray, FloatArray]]:
        """Return each layer's `[source, target]` matrix and its thresholds, as views of `weights`."""
        layer_weights = []
        matrix_start = 0
        threshold_start = self.connection_count
        for source_count, target_count in pairwise(self.layers):
            matrix_stop = matrix_start + source_count * target_count
            threshold_stop = threshold_start + target_count
            matrix = weights[matrix_start:matrix_stop].reshape(source_count, target_count)
            layer_weights.append((matrix, weights[threshold_start:threshold_stop]))
            matrix_start = matrix_stop
            threshold_start = threshold_stop
        return layer_weights

    def compute_activations(self, weights: FloatArray, inputs: FloatArray) -> list[FloatArray]:
        """Return `inputs`, each hidden layer's activations and the logits, as `[neuron, row]` (equations 1 to 3)."""
        activations = [inputs]
        output_layer = len(self.layers) - 1
        for layer, (matrix, thresholds) in enumerate(self.split_weights(weights), start=1):
            preactivations = matrix.T @ activations[-1]
            preactivations -= thresholds[:, None]
            if layer == output_layer:
                activations.append(preactivations)
            else:
                activations.append(_apply_activation(self.activation, preactivations))
        return activations

    def compute_outputs(self, weights: FloatArray, rows: FloatArray) -> FloatArray:
        """Return the class probabilities or the regression output, as `[row, output]`.

        Under cross-entropy the probabilities are a softmax. Sigmoid outputs (equation 4) are divided by their sum.
        """
        logits = self.compute_activations(weights, rows.T)[-1]
        if self.output_kind == "number":
            return logits.T
        if self.output_kind == "normalised_sigmoid":
            logits = -np.logaddexp(0, -logits)  # log-sigmoid, so that outputs that would underflow keep their order
        probabilities = np.exp(logits - logits.max(axis=0))
        probabilities /= probabilities.sum(axis=0)
        return np.ascontiguousarray(probabilities.T)

    def compute_loss_and_gradient(
        self, weights: FloatArray, inputs: FloatArray, targets: FloatArray, row_weights: FloatArray
    ) -> tuple[float, FloatArray]:
        """Return the weighted sum of the rows' losses, and its gradient with respect to `weights` by backpropagation.

        `inputs` and `targets` are `[neuron, row]`. Class targets are one-hot.
        """
        *layer_inputs, logits = self.compute_activations(weights, inputs)
        # `deltas` is the gradient of the loss with respect to the current layer's preactivations.
        if self.output_kind == "number":
            residuals = logits - targets
            losses = np.square(residuals)[0]
            deltas = 2 * residuals
        elif self.output_kind == "normalised_sigmoid":
            outputs = _compute_sigmoid(logits)
            residuals = outputs - targets
            losses = np.square(residuals).sum(axis=0)
            deltas = 2 * residuals * outputs * (1 - outputs)
        else:
            logits -= logits.max(axis=0)
            deltas = np.exp(np.maximum(logits, MIN_SHIFTED_LOGIT))
            normalizers = deltas.sum(axis=0)
            losses = np.log(normalizers) - np.einsum("ij,ij->j", logits, targets)
            deltas /= normalizers
            deltas -= targets
        deltas *= row_weights

        gradient = np.empty_like(weights)
        layers = list(zip(layer_inputs, self.split_weights(weights), self.split_weights(gradient), strict=True))
        for layer_input, (matrix, _), (matrix_gradient, threshold_gradient) in reversed(layers):
            np.matmul(layer_input, deltas.T, out=matrix_gradient)
            np.negative(deltas.sum(axis=1), out=threshold_gradient)
            if layer_input is not inputs:
                deltas = matrix @ deltas
                deltas *= _compute_activation_derivative(self.activation, layer_input)
        total_loss = (losses * row_weights).sum(dtype=np.float64)
        return float(total_loss), gradient
