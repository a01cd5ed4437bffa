"""A trained model, which maps raw values to outputs through an encoder, a family's decision function and a target."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from typing import Any, ClassVar, Self

import numpy as np

from swarmfit.compiled import Float64Array
from swarmfit.learning.data.encoding import Encoder, Input
from swarmfit.learning.data.samples import Feature, Samples, get_column_indices
from swarmfit.learning.fit_context import FitContext
from swarmfit.learning.guards import Guards
from swarmfit.learning.npz_format import NamedArrays
from swarmfit.learning.onnx_subgraphs import OnnxGraph
from swarmfit.learning.preprocessing.pipeline import Pipeline
from swarmfit.learning.targets.base import Target


class DecisionFunction(ABC):
    """The family-specific part of a model, which maps encoded inputs to outputs."""

    family_name: ClassVar[str]

    @property
    @abstractmethod
    def multiply_adds_per_row(self) -> int:
        """The approximate cost of predicting one row."""

    @abstractmethod
    def compute_outputs(self, inputs: Float64Array, context: FitContext) -> Float64Array: ...

    @abstractmethod
    def compute_feature_weights(self, encoder: Encoder) -> Float64Array:
        """Return the importance of each of the features of `encoder`, in arbitrary units."""

    @abstractmethod
    def describe(self) -> dict[str, Any]:
        """Return `weights`, `output` and the fields of the family's `description_schema`."""

    def get_linear_coefficients(self) -> tuple[Float64Array, Float64Array] | None:
        """Return the coefficients and the intercepts, or None if the function is not linear.

        It counts as linear if its outputs, or their logarithms up to a constant, are weighted sums of the inputs.
        """
        return None

    @abstractmethod
    def build_onnx_graph(self) -> OnnxGraph:
        """Return ONNX nodes that compute the float64 tensor `outputs` from the float64 tensor `signal_0`."""

    @abstractmethod
    def serialize(self) -> tuple[Any, NamedArrays]:
        """Return a JSON-serializable header, and numeric arrays by name."""

    @classmethod
    @abstractmethod
    def deserialize(cls, header: Any, arrays: NamedArrays, input_count: int, target: Target) -> Self:
        """Return the decision function that `serialize` stored.

        The data is untrusted, so check every precondition of the kernels with `require_valid` or `require_shape`.
        """


@dataclass(frozen=True, eq=False)
class Model:
    """Everything needed to predict from raw feature values."""

    target: Target
    encoder: Encoder
    decision_function: DecisionFunction
    pipeline: Pipeline | None = None
    """If set, it computes the decision function's inputs, and `encoder` is its `raw_encoder`."""
    guards: Guards = field(default_factory=Guards)

    def with_pipeline(self, pipeline: Pipeline) -> Model:
        """Return this model, which was trained on the output of `pipeline`, as a model of raw rows."""
        pipeline = pipeline.restrict_to_encoder(self.encoder)
        return Model(self.target, pipeline.raw_encoder, self.decision_function, pipeline)

    @property
    def without_pipeline(self) -> Model:
        """The model of preprocessed rows, which has only the selected features."""
        return Model(self.target, self.pipeline.model_encoder, self.decision_function) if self.pipeline else self

    @property
    def features(self) -> tuple[Feature, ...]:
        """The columns that the model needs, in the dataset's order."""
        return self.encoder.features

    @property
    def feature_names(self) -> list[str]:
        return [feature.name for feature in self.features]

    @property
    def nbytes(self) -> int:
        """The approximate size in memory."""
        function_bytes = 8 * self.decision_function.multiply_adds_per_row  # one float64 parameter per multiply-add
        encoder_bytes = 256 * len(self.encoder)
        guard_bytes = sum(array.nbytes for array in self.guards.to_arrays().values())
        return function_bytes + encoder_bytes + guard_bytes

    def compute_outputs(self, values: Float64Array, context: FitContext | None = None) -> Float64Array:
        """Return a row of outputs for each row of `values`, which has a column for each of `features`."""
        inputs = (self.pipeline or self.encoder).encode(values)
        outputs = self.decision_function.compute_outputs(inputs, context or FitContext())
        return self.target.remove_class_weighting(outputs)

    def compute_sample_outputs(self, samples: Samples, context: FitContext | None = None) -> Float64Array:
        """Return the outputs for `samples`, which may have more columns than the model needs."""
        columns = get_column_indices(samples.features, self.feature_names)
        return self.compute_outputs(samples.values[:, columns], context)

    def compute_feature_weights(self) -> Float64Array:
        """Return the weight of each selected feature, relative to the largest."""
        weights = self.decision_function.compute_feature_weights(self.without_pipeline.encoder)
        return np.divide(weights, weights.max() or 1)

    def compute_required_feature_weights(self) -> Float64Array:
        """Return the relative weight of each of `features`. A column that only preprocessing needs has weight 0."""
        selected_columns = get_column_indices(self.features, self.without_pipeline.feature_names)
        weights = np.zeros(len(self.features))
        weights[selected_columns] = self.compute_feature_weights()
        return weights

    def format_formula(self) -> list[str] | None:
        """Return a linear model's equations in the columns' original units, or None if the model is not linear."""
        linear_coefficients = self.decision_function.get_linear_coefficients()
        if linear_coefficients is None:
            return None
        scaled_slopes, scaled_intercepts = linear_coefficients
        encoder = self.without_pipeline.encoder
        slopes = scaled_slopes / encoder.scale[:, None]
        intercepts = scaled_intercepts - encoder.center @ slopes
        terms = [self._format_term(model_input) for model_input in encoder.describe()]

        equations = self.target.build_equations(np.vstack([intercepts, slopes]))
        lines = []
        for left_side, (intercept, *coefficients) in equations.items():
            parts = [f"{left_side} = {intercept:.6g}"]
            for coefficient, term in zip(coefficients, terms, strict=True):
                sign = "+" if coefficient >= 0 else "−"
                parts.append(f"{sign} {abs(coefficient):.6g} × {term}")
            lines.append(" ".join(parts))
        return lines

    def _format_term(self, model_input: Input) -> str:
        if model_input.category is not None:
            return f"[{model_input.column} = {model_input.category}]"
        return self.pipeline.format_term(model_input.column) if self.pipeline else model_input.column
