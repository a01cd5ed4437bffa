"""The decision function of a blend, whose kernel and k-NN members store training rows."""

from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np
from pydantic import TypeAdapter

from swarmfit.compiled import Float64Array, IndexArray
from swarmfit.learning.data.encoding import Encoder
from swarmfit.learning.families.kernel.decision_function import KernelDecisionFunction
from swarmfit.learning.families.least_squares.link import LinkedDecisionFunction
from swarmfit.learning.families.linear.decision_function import LinearDecisionFunction
from swarmfit.learning.families.neighbours.decision_function import NeighbourDecisionFunction
from swarmfit.learning.fit_context import FitContext
from swarmfit.learning.model import DecisionFunction
from swarmfit.learning.npz_format import NamedArrays, require_valid
from swarmfit.learning.onnx_subgraphs import OnnxGraph, prefix_graph_names
from swarmfit.learning.targets.base import Target

MEMBER_DECISION_FUNCTIONS: dict[str, type[DecisionFunction]] = {
    function_class.family_name: function_class
    for function_class in (KernelDecisionFunction, LinearDecisionFunction, NeighbourDecisionFunction)
}
MEMBER_TEMPLATE = """
    member_{index}_signal_0 = Gather <axis = 1> (signal_0, input_indices_{index})
    {nodes}
    weighted_outputs_{index} = Mul (member_{index}_{output_name}, weight_{index})
"""
INVERSE_LOG_TEMPLATE = """
    capped = Min (outputs, cap)
    exponent = Mul (capped, rate)
    exponential = Exp (exponent)
    scaled_exponential = Mul (exponential, factor)
    back_transformed = Add (scaled_exponential, shift)
"""


class InverseLogTransform(NamedTuple):
    """The back-transform from the outputs of a member fitted to the log of the target, to the blend's scale."""

    cap: float
    """The upper bound on the member's outputs, which limits exponential extrapolation."""
    rate: float
    factor: float
    shift: float

    def __call__(self, outputs: Float64Array) -> Float64Array:
        return self.factor * np.exp(self.rate * np.minimum(outputs, self.cap)) + self.shift


HEADER_ADAPTER = TypeAdapter(list[tuple[str, float, InverseLogTransform | None, str, Any]])
"""The validator of a stored header: each member's name, weight, inverse transform, family name and nested header."""


@dataclass(frozen=True, eq=False)
class BlendMember:
    """One model in a blend, with its stacking weight."""

    name: str
    weight: float
    input_indices: IndexArray
    """The blend's inputs that this member reads. They include either all or none of a feature's inputs."""
    decision_function: DecisionFunction
    inverse_transform: InverseLogTransform | None = None

    def compute_outputs(self, inputs: Float64Array, context: FitContext) -> Float64Array:
        """Return the member's unweighted outputs for the blend's `inputs`."""
        uses_all_inputs = len(self.input_indices) == inputs.shape[1]
        member_inputs = inputs if uses_all_inputs else inputs.take(self.input_indices, axis=1)
        outputs = self.decision_function.compute_outputs(member_inputs, context)
        return outputs if self.inverse_transform is None else self.inverse_transform(outputs)

    def build_onnx_graph(self) -> OnnxGraph:
        """Return the ONNX nodes from `signal_0` to `outputs`, and on to `back_transformed` for a log member."""
        nodes, arrays = self.decision_function.build_onnx_graph()
        if self.inverse_transform is None:
            return nodes, arrays
        transform_arrays = {name: np.array(value) for name, value in self.inverse_transform._asdict().items()}
        return nodes + INVERSE_LOG_TEMPLATE, arrays | transform_arrays

    def restrict_encoder(self, blend_encoder: Encoder) -> Encoder:
        """Return `blend_encoder` restricted to the features that this member reads."""
        member_features = blend_encoder.feature_indices[self.input_indices]
        feature_mask = np.isin(np.arange(len(blend_encoder.features)), member_features)
        return blend_encoder.select_features(feature_mask)


@dataclass(frozen=True, eq=False)
class BlendDecisionFunction(LinkedDecisionFunction):
    """The weighted average of the members' outputs, followed by the link."""

    family_name = "blend"

    members: tuple[BlendMember, ...]

    @property
    def multiply_adds_per_row(self) -> int:
        return sum(member.decision_function.multiply_adds_per_row for member in self.members)

    def compute_scores(self, inputs: Float64Array, context: FitContext) -> Float64Array:
        return np.asarray(sum(member.weight * member.compute_outputs(inputs, context) for member in self.members))

    def compute_feature_weights(self, encoder: Encoder) -> Float64Array:
        """Return the weighted average of the members' feature weights, each normalized to sum to 1."""
        weights = np.zeros(len(encoder.features))
        for member in self.members:
            member_features = np.unique(encoder.feature_indices[member.input_indices])
            feature_weights = member.decision_function.compute_feature_weights(member.restrict_encoder(encoder))
            weights[member_features] += member.weight * feature_weights / (feature_weights.sum() or 1)
        return weights

    def describe(self) -> dict[str, Any]:
        member_weights = np.array([member.weight for member in self.members])
        return self.build_description(member_weights, members=[member.name for member in self.members])

    def build_onnx_graph(self) -> OnnxGraph:
        nodes = ""
        arrays = NamedArrays()
        for index, member in enumerate(self.members):
            member_nodes, member_arrays = prefix_graph_names(member.build_onnx_graph(), f"member_{index}_")
            output_name = "outputs" if member.inverse_transform is None else "back_transformed"
            nodes += MEMBER_TEMPLATE.format(index=index, nodes=member_nodes, output_name=output_name)
            arrays |= member_arrays
            arrays[f"input_indices_{index}"] = member.input_indices
            arrays[f"weight_{index}"] = np.array(member.weight)
        summands = ", ".join(f"weighted_outputs_{index}" for index in range(len(self.members)))
        return self.append_link_graph(f"{nodes}scores = Sum ({summands})", arrays)

    def serialize(self) -> tuple[Any, NamedArrays]:
        """Return a header entry for each member, and the members' arrays under the keys `{index}.{name}`."""
        header = []
        arrays = NamedArrays()
        for index, member in enumerate(self.members):
            member_header, member_arrays = member.decision_function.serialize()
            family_name = member.decision_function.family_name
            header.append((member.name, member.weight, member.inverse_transform, family_name, member_header))
            arrays |= {f"{index}.{name}": array for name, array in member_arrays.items()}
            arrays[f"{index}.inputs"] = member.input_indices
        return header, self.append_link_arrays(arrays)

    @classmethod
    def deserialize(cls, header: Any, arrays: NamedArrays, input_count: int, target: Target) -> Self:
        members = []
        for index, entry in enumerate(HEADER_ADAPTER.validate_python(header)):
            name, weight, inverse_transform, family_name, member_header = entry
            prefix = f"{index}."
            member_arrays = {key.removeprefix(prefix): array for key, array in arrays.items() if key.startswith(prefix)}
            input_indices = member_arrays["inputs"].astype(np.intp)
            valid_indices = np.intersect1d(input_indices, np.arange(input_count))
            require_valid(
                np.array_equal(input_indices, valid_indices),
                f"`{prefix}inputs` is invalid; expected a vector of increasing indices from 0 to {input_count - 1}",
            )
            function_class = MEMBER_DECISION_FUNCTIONS[family_name]
            decision_function = function_class.deserialize(member_header, member_arrays, len(input_indices), target)
            members.append(BlendMember(name, weight, input_indices, decision_function, inverse_transform))
        require_valid(members, "the blend has no members")
        return cls(tuple(members), link=cls.deserialize_link(arrays, target))
