"""The decision function of a trained network."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from pydantic import TypeAdapter

from swarmfit.compiled import Float64Array
from swarmfit.learning.data.encoding import Encoder
from swarmfit.learning.families.network.architecture import Architecture
from swarmfit.learning.families.network.onnx_graph import build_network_graph
from swarmfit.learning.fit_context import FitContext
from swarmfit.learning.model import DecisionFunction
from swarmfit.learning.npz_format import NamedArrays, require_shape, require_valid
from swarmfit.learning.onnx_subgraphs import OnnxGraph
from swarmfit.learning.targets.base import Target


@dataclass(frozen=True, eq=False)
class NetworkDecisionFunction(DecisionFunction):
    """A network's architecture and its flat parameter vector."""

    family_name = "network"

    architecture: Architecture
    weights: Float64Array

    @property
    def multiply_adds_per_row(self) -> int:
        return self.architecture.parameter_count

    def compute_outputs(self, inputs: Float64Array, context: FitContext) -> Float64Array:
        def predict_chunk(chunk: slice) -> Float64Array:
            return self.architecture.compute_outputs(self.weights, inputs[chunk])

        # The cost per neuron keeps a chunk's activations within the cache.
        row_cost = self.multiply_adds_per_row + 1024 * sum(self.architecture.layers)
        return np.concatenate(list(context.map_chunks(predict_chunk, len(inputs), row_cost)))

    def compute_feature_weights(self, encoder: Encoder) -> Float64Array:
        """Return the L2 norm of each feature's first-layer weights."""
        first_matrix, _ = self.architecture.split_weights(self.weights)[0]
        return np.sqrt(encoder.sum_per_feature(np.square(first_matrix).sum(axis=1)))

    def describe(self) -> dict[str, Any]:
        return {
            "weights": self.weights.tolist(),
            "output": self.architecture.output_kind,
            "layers": self.architecture.layers,
            "activation": self.architecture.activation,
        }

    def build_onnx_graph(self) -> OnnxGraph:
        return build_network_graph(self.architecture, self.weights)

    def serialize(self) -> tuple[Architecture, NamedArrays]:
        return self.architecture, {"weights": self.weights}

    @classmethod
    def deserialize(cls, header: Any, arrays: NamedArrays, input_count: int, target: Target) -> Self:
        architecture = TypeAdapter(Architecture).validate_python(header)
        layers = architecture.layers
        require_valid(layers[0] == input_count, f"`layers` has {layers[0]} inputs; expected {input_count}")
        require_valid(
            layers[-1] == target.output_count, f"`layers` has {layers[-1]} outputs; expected {target.output_count}"
        )
        require_valid(min(layers) > 0, f"`layers` has a size of {min(layers)}; expected at least 1")
        require_shape("weights", arrays["weights"], (architecture.parameter_count,))
        return cls(architecture, arrays["weights"].astype(np.float64))
