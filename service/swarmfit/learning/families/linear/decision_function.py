"""The decision function of a linear model."""

from dataclasses import asdict, dataclass
from typing import Any, Self

import numpy as np

from swarmfit.compiled import Float64Array
from swarmfit.learning.data.encoding import Encoder
from swarmfit.learning.families.least_squares.input_warping import InputWarp
from swarmfit.learning.families.least_squares.link import LinkedDecisionFunction
from swarmfit.learning.fit_context import FitContext
from swarmfit.learning.npz_format import NamedArrays, require_shape
from swarmfit.learning.onnx_subgraphs import OnnxGraph
from swarmfit.learning.targets.base import Target

LINEAR_SCORES_TEMPLATE = """
    product = MatMul (warped, matrix)
    scores = Add (product, offsets)
"""


@dataclass(frozen=True, eq=False)
class LinearDecisionFunction(LinkedDecisionFunction):
    """The scores `input_warp(x) @ coefficient_matrix + offsets`, followed by the link."""

    family_name = "linear"

    input_warp: InputWarp | None
    """None except in a member of a blend, so that a standalone linear model is a plain formula."""
    coefficient_matrix: Float64Array
    """A matrix with one row per input and one column per output."""
    offsets: Float64Array

    @property
    def multiply_adds_per_row(self) -> int:
        return self.coefficient_matrix.size + 64 * len(self.coefficient_matrix)

    def compute_scores(self, inputs: Float64Array, context: FitContext) -> Float64Array:
        warped_inputs = inputs if self.input_warp is None else self.input_warp(inputs)
        return np.asarray(warped_inputs @ self.coefficient_matrix + self.offsets)

    def compute_feature_weights(self, encoder: Encoder) -> Float64Array:
        """Return the Euclidean norm of each feature's coefficients, over its inputs and all outputs."""
        squared_input_norms = np.square(self.coefficient_matrix).sum(axis=1)
        return np.sqrt(encoder.sum_per_feature(squared_input_norms))

    def get_linear_coefficients(self) -> tuple[Float64Array, Float64Array]:
        """Return the coefficient matrix and the intercepts: of the logits if there is a link, or else of the scores."""
        if self.link is None:
            return self.coefficient_matrix.copy(order="K"), self.offsets.copy()
        inverse_temperature = self.link.inverse_temperature
        return inverse_temperature * self.coefficient_matrix, inverse_temperature * self.offsets + self.link.offsets

    def describe(self) -> dict[str, Any]:
        coefficients, intercepts = self.get_linear_coefficients()
        return self.build_description(coefficients, offsets=intercepts.tolist())

    def build_onnx_graph(self) -> OnnxGraph:
        arrays: NamedArrays = {"matrix": self.coefficient_matrix, "offsets": self.offsets}
        if self.input_warp is None:
            return self.append_link_graph("warped = Identity (signal_0)" + LINEAR_SCORES_TEMPLATE, arrays)
        warp_nodes, warp_arrays = self.input_warp.build_onnx_graph()
        return self.append_link_graph(warp_nodes + LINEAR_SCORES_TEMPLATE, warp_arrays | arrays)

    def serialize(self) -> tuple[None, NamedArrays]:
        arrays: NamedArrays = {"matrix": self.coefficient_matrix, "offsets": self.offsets}
        if self.input_warp is not None:
            arrays |= asdict(self.input_warp)
        return None, self.append_link_arrays(arrays)

    @classmethod
    def deserialize(cls, header: Any, arrays: NamedArrays, input_count: int, target: Target) -> Self:
        coefficient_matrix = arrays["matrix"].astype(np.float64)
        offsets = arrays["offsets"].astype(np.float64)
        require_shape("matrix", coefficient_matrix, (input_count, target.output_count))
        require_shape("offsets", offsets, (target.output_count,))
        input_warp = InputWarp.from_arrays(arrays, input_count) if "knots" in arrays else None
        return cls(input_warp, coefficient_matrix, offsets, link=cls.deserialize_link(arrays, target))
