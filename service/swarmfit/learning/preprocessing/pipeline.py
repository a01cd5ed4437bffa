"""A sequence of fitted preprocessing steps, between a row's raw values and a model's inputs."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from swarmfit.compiled import BoolArray, Float64Array, IndexArray
from swarmfit.errors import InvalidInput
from swarmfit.learning.data.encoding import MAX_INPUT_MAGNITUDE, Encoder
from swarmfit.learning.data.samples import DatasetMetadata, Samples
from swarmfit.learning.onnx_subgraphs import OnnxGraph, prefix_graph_names
from swarmfit.learning.preprocessing.steps import STEPS, MedianImputation, Step

STEP_TEMPLATE = """
    step_{index}_signal_0 = Gather <axis = 1> (signal_{index}, columns_{index})
    {nodes}
    joined_{index} = Concat <axis = 1> (signal_{index}, step_{index}_outputs)
    signal_{next_index} = Gather <axis = 1> (joined_{index}, order_{index})
"""
SCALING_TEMPLATE = """
    selected = Gather <axis = 1> (signal_{index}, selected_indices)
    centered = Sub (selected, center)
    scaled = Div (centered, scale)
    outputs = Clip (scaled, lowest, highest)
"""


def plan_steps(transform: Sequence[str]) -> list[type[Step]]:
    """Return the steps that a job's `transform` stands for. Those that it can name need complete rows."""
    return [MedianImputation, *(STEPS[name] for name in transform)]


def validate_transform(transform: Sequence[str], metadata: DatasetMetadata) -> None:
    numeric_count = sum(not feature.categories for feature in metadata.features)
    for step in plan_steps(transform):
        if numeric_count < step.min_columns:
            raise InvalidInput(
                f"The transform {step.name!r} is for spectra, and needs at least {step.min_columns} numeric features. "
                f"This job has {numeric_count}."
            )
    if transform.count("log") > 1:
        raise InvalidInput("transform has log twice. Give it once.")


@dataclass(frozen=True, eq=False)
class Pipeline:
    """One-hot encoding, then each step in turn, then a model's own selection and scaling of the inputs."""

    raw_encoder: Encoder
    """The one-hot encoding of every feature that the steps need, without scaling."""
    steps: tuple[Step, ...]
    """Their `columns` are inputs of `raw_encoder`."""
    model_encoder: Encoder
    """The scaling of the features that the model reads."""

    @classmethod
    def fit_transform(cls, transform: Sequence[str], samples: Samples) -> tuple[Pipeline, Samples]:
        """Return the fitted pipeline and the transformed samples. Call `restrict_to_encoder` once a model is fitted."""
        raw_encoder = Encoder.fit(samples, "none", skip_centering=True)
        pipeline = cls(raw_encoder, (), raw_encoder)
        inputs = pipeline.input_encoder.encode(samples.values)
        numeric_inputs = raw_encoder.numeric_indices
        steps = []
        for step_class in plan_steps(transform):
            step = step_class.fit(inputs, numeric_inputs)
            step.apply(inputs)
            steps.append(step)
        values = samples.values.copy()
        values[:, raw_encoder.feature_indices[numeric_inputs]] = inputs[:, numeric_inputs]
        return replace(pipeline, steps=tuple(steps)), replace(samples, values=values)

    def restrict_to_encoder(self, model_encoder: Encoder) -> Pipeline:
        """Return the pipeline for a model with this encoder. It keeps that model's features and all row-wise ones."""
        is_required = self._match_features(model_encoder)
        for step in self.steps:
            if step.is_row_wise:
                is_required[self.raw_encoder.feature_indices[step.columns]] = True
        is_required_input = is_required[self.raw_encoder.feature_indices]
        steps = tuple(step.select_inputs(is_required_input) for step in self.steps)
        return Pipeline(self.raw_encoder.select_features(is_required), steps, model_encoder)

    @property
    def transform_names(self) -> list[str]:
        """The `transform` that gives these steps: the inverse of `plan_steps`."""
        return [step.name for step in self.steps[1:]]

    @cached_property
    def input_encoder(self) -> Encoder:
        """`raw_encoder`, except that it leaves missing numbers as NaN for the steps to impute."""
        encoder = self.raw_encoder
        return replace(encoder, fill_values=np.where(encoder.is_category, encoder.fill_values, np.nan))

    @cached_property
    def selected_indices(self) -> IndexArray:
        """The input of `raw_encoder` behind each input of `model_encoder`."""
        is_selected = self._match_features(self.model_encoder)
        return np.flatnonzero(is_selected[self.raw_encoder.feature_indices])

    def encode(self, values: Float64Array) -> Float64Array:
        """Return the model's inputs for `values`, which has a column for each feature of `raw_encoder`."""
        inputs = self.input_encoder.encode(values)
        for step in self.steps:
            step.apply(inputs)
        scaled = (inputs[:, self.selected_indices] - self.model_encoder.center) / self.model_encoder.scale
        return scaled.clip(-MAX_INPUT_MAGNITUDE, MAX_INPUT_MAGNITUDE)

    def format_term(self, feature_name: str) -> str:
        """Return how a model's formula writes a numeric feature after all steps, such as `snv(log(x))`."""
        term = feature_name
        for step in self.steps:
            term = step.format_term(term)
        return term

    def build_onnx_graph(self) -> OnnxGraph:
        """Return ONNX nodes from `signal_0`, the output of `input_encoder`, to the model's inputs in `outputs`."""
        nodes = ""
        arrays = {
            "selected_indices": self.selected_indices,
            "center": self.model_encoder.center,
            "scale": self.model_encoder.scale,
            "lowest": np.array(-MAX_INPUT_MAGNITUDE),
            "highest": np.array(MAX_INPUT_MAGNITUDE),
        }
        for index, step in enumerate(self.steps):
            step_nodes, step_arrays = prefix_graph_names(step.build_onnx_graph(), f"step_{index}_")
            nodes += STEP_TEMPLATE.format(index=index, next_index=index + 1, nodes=step_nodes)
            # The step's outputs are appended to the inputs, and then gathered in place of its columns.
            order = np.arange(len(self.raw_encoder))
            order[step.columns] = len(order) + np.arange(len(step.columns))
            arrays |= step_arrays | {f"columns_{index}": step.columns, f"order_{index}": order}
        return nodes + SCALING_TEMPLATE.format(index=len(self.steps)), arrays

    def _match_features(self, encoder: Encoder) -> BoolArray:
        """Return, for each feature of `raw_encoder`, whether `encoder` has it too."""
        names = {feature.name for feature in encoder.features}
        return np.array([feature.name in names for feature in self.raw_encoder.features])
