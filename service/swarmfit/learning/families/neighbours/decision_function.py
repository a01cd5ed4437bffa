"""The k-NN decision function: input weights, training rows and a voting rule."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np

from swarmfit.compiled import Float32Array, Float64Array, IndexArray
from swarmfit.learning.data.encoding import Encoder
from swarmfit.learning.families.neighbours.onnx_graph import build_neighbour_graph
from swarmfit.learning.families.neighbours.settings import Voting
from swarmfit.learning.families.neighbours.voting import VoterSet, compute_distance_coefficients
from swarmfit.learning.fit_context import FitContext
from swarmfit.learning.model import DecisionFunction
from swarmfit.learning.npz_format import NamedArrays, require_shape, require_valid
from swarmfit.learning.onnx_subgraphs import OnnxGraph
from swarmfit.learning.targets.base import Labels, Target


@dataclass(frozen=True, eq=False)
class NeighbourDecisionFunction(DecisionFunction):
    """A top-k or soft vote of the training rows, under a weighted distance."""

    family_name = "knn"

    voting: Voting
    weights: Float32Array
    training_inputs: Float32Array
    """The encoded training rows, before `weights` is applied."""
    labels: Labels
    """The class indices, or the standardized targets for regression."""

    @cached_property
    def _voters(self) -> VoterSet:
        return self._build_voters(subjects=None)

    @property
    def multiply_adds_per_row(self) -> int:
        return self.training_inputs.size + 8 * len(self.training_inputs)

    def compute_outputs(self, inputs: Float64Array, context: FitContext) -> Float64Array:
        queries = np.ascontiguousarray(inputs, np.float32)
        return self._vote(self._voters, queries, None, context)

    def predict_leave_subject_out(
        self, row_indices: IndexArray, subjects: IndexArray, context: FitContext
    ) -> Float64Array:
        """Return the outputs for the training rows `row_indices`, each without the votes of its subject.

        `subjects` has an entry for every training row.
        """
        voters = self._build_voters(subjects)
        return self._vote(voters, self.training_inputs[row_indices], subjects[row_indices], context)

    def _build_voters(self, subjects: IndexArray | None) -> VoterSet:
        class_weights = np.array(self.voting.class_weights)
        return VoterSet(self.training_inputs, self.labels, class_weights, self.voting.distance, subjects)

    def _vote(
        self, voters: VoterSet, queries: Float32Array, subjects: IndexArray | None, context: FitContext
    ) -> Float64Array:
        coefficients = compute_distance_coefficients(self.weights, self.voting.distance)
        is_soft = self.voting.k is None
        levels = np.array([1.0 if is_soft else self.voting.k], float)  # a soft vote's scale is part of `weights`
        return voters.compute_vote_fractions(queries, subjects, coefficients, is_soft, levels, context)[:, 0]

    def compute_feature_weights(self, encoder: Encoder) -> Float64Array:
        weights = np.zeros(len(encoder.features))
        weights[encoder.feature_indices] = self.weights
        return weights

    def describe(self) -> dict[str, Any]:
        return {
            "weights": self.weights.tolist(),
            "output": "number" if self.labels.dtype.kind == "f" else "vote_shares",
            "voting": self.voting,
        }

    def build_onnx_graph(self) -> OnnxGraph:
        return build_neighbour_graph(self.voting, self.weights, self.training_inputs, self.labels)

    def serialize(self) -> tuple[Voting, NamedArrays]:
        return self.voting, {"weights": self.weights, "rows": self.training_inputs, "labels": self.labels}

    @classmethod
    def deserialize(cls, header: Any, arrays: NamedArrays, input_count: int, target: Target) -> Self:
        voting = Voting.model_validate(header)
        labels = target.validate_scalar_labels(arrays["labels"])
        weights = np.ascontiguousarray(arrays["weights"], np.float32)
        training_inputs = np.ascontiguousarray(arrays["rows"], np.float32)
        require_shape("weights", weights, (input_count,))
        require_valid(weights.min() >= 0, "`weights` has a value that is negative or NaN")
        require_shape("labels", labels, (labels.size,))
        require_shape("rows", training_inputs, (len(labels), input_count))
        require_shape("class_weights", np.array(voting.class_weights), (target.output_count,))
        return cls(voting, weights, training_inputs, labels)
