"""The softmax link from least-squares scores to class probabilities, and the decision functions that end in it."""

from abc import abstractmethod
from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_softmax

from swarmfit.compiled import Float32Array, Float64Array
from swarmfit.learning.fit_context import FitContext
from swarmfit.learning.model import DecisionFunction
from swarmfit.learning.npz_format import NamedArrays, require_shape, require_valid
from swarmfit.learning.onnx_subgraphs import OnnxGraph
from swarmfit.learning.targets.base import Target

INVERSE_TEMPERATURE_PENALTY = 0.02
"""The L2 penalty on the inverse temperature, which keeps it finite when the classes are separable."""
OFFSET_PENALTY = 1.0
"""The L2 penalty on each class offset."""
INITIAL_INVERSE_TEMPERATURE = 4.0
MIN_INVERSE_TEMPERATURE = 0.01
"""A positive lower bound, so that the link never reverses the ranking of the scores."""

SOFTMAX_LINK_TEMPLATE = """
    scaled_scores = Mul (scores, inverse_temperature)
    logits = Add (scaled_scores, class_offsets)
    outputs = Softmax (logits)
"""


@dataclass(frozen=True, eq=False)
class SoftmaxLink:
    """Temperature scaling with an offset per class: `softmax(inverse_temperature * scores + offsets)`."""

    inverse_temperature: float
    offsets: Float64Array

    @classmethod
    def fit(cls, scores: Float64Array, targets: Float64Array) -> Self:
        """Return the link that minimizes the L2-penalized cross-entropy of the one-hot `targets`.

        Each row of `scores` must come from a model that was fitted without that row.
        """
        class_count = targets.shape[1]
        # The parameter vector is the inverse temperature, followed by the offsets.
        penalties = np.array([INVERSE_TEMPERATURE_PENALTY] + [OFFSET_PENALTY] * class_count)
        initial = np.array([INITIAL_INVERSE_TEMPERATURE] + [0.0] * class_count)
        bounds = [(MIN_INVERSE_TEMPERATURE, None), *[(None, None)] * class_count]

        def compute_loss_and_gradient(parameters: Float64Array) -> tuple[float, Float64Array]:
            log_probabilities = log_softmax(parameters[0] * scores + parameters[1:], axis=1)
            loss = penalties @ parameters**2 / 2 - np.vdot(log_probabilities, targets)
            logit_gradient = np.exp(log_probabilities) - targets
            gradient = np.concatenate([[np.vdot(logit_gradient, scores)], logit_gradient.sum(axis=0)])
            return loss, gradient + penalties * parameters

        result = minimize(
            compute_loss_and_gradient, initial, jac=True, method="L-BFGS-B", bounds=bounds, options={"ftol": 1e-7}
        )
        return cls(float(result.x[0]), result.x[1:])

    def __call__(self, scores: Float64Array) -> Float64Array:
        logits = self.inverse_temperature * scores + self.offsets
        exponentials = np.exp(logits - logits.max(axis=1, keepdims=True))
        return np.asarray(exponentials / exponentials.sum(axis=1, keepdims=True))


@dataclass(frozen=True, eq=False)
class LinkedDecisionFunction(DecisionFunction):
    """A decision function that computes least-squares scores and passes them through an optional link."""

    link: SoftmaxLink | None = field(default=None, kw_only=True)
    """None if the outputs are the scores themselves: in regression, and in a member of a blend."""

    @abstractmethod
    def compute_scores(self, inputs: Float64Array, context: FitContext) -> Float64Array:
        """Return the outputs before the link."""

    def compute_outputs(self, inputs: Float64Array, context: FitContext) -> Float64Array:
        scores = self.compute_scores(inputs, context)
        return scores if self.link is None else self.link(scores)

    def build_description(self, weights: Float64Array | Float32Array, **family_fields: Any) -> dict[str, Any]:
        output = "number" if self.link is None else "softmax"
        return {"weights": weights.ravel().tolist(), "output": output, **family_fields}

    def append_link_graph(self, nodes: str, arrays: NamedArrays) -> OnnxGraph:
        """Return the ONNX graph of `nodes` and `arrays`, extended from its tensor `scores` to `outputs`."""
        if self.link is None:
            return f"{nodes}\noutputs = Identity (scores)\n", arrays
        link_arrays = {
            "inverse_temperature": np.array(self.link.inverse_temperature),
            "class_offsets": self.link.offsets,
        }
        return nodes + SOFTMAX_LINK_TEMPLATE, arrays | link_arrays

    def append_link_arrays(self, arrays: NamedArrays) -> NamedArrays:
        """Return `arrays` with the link, if there is one, stored as its inverse temperature followed by its offsets."""
        if self.link is None:
            return arrays
        return arrays | {"link": np.append(self.link.inverse_temperature, self.link.offsets)}

    @staticmethod
    def deserialize_link(arrays: NamedArrays, target: Target) -> SoftmaxLink | None:
        parameters = arrays.get("link")
        if parameters is None:
            return None
        require_shape("link", parameters, (target.output_count + 1,))
        require_valid(target.outputs_are_probabilities, "`link` is present, but the outputs are not probabilities")
        return SoftmaxLink(float(parameters[0]), parameters[1:].astype(np.float64))
