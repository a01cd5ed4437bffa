"""The preprocessing steps, and their registry."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from typing import ClassVar, Self

import numpy as np

from swarmfit.compiled import BoolArray, Float64Array, IndexArray
from swarmfit.learning.data.encoding import compute_medians
from swarmfit.learning.onnx_subgraphs import OnnxGraph

EPSILON = 1e-30
"""Keeps a divisor, or the argument of a logarithm, above zero."""


@dataclass(frozen=True, eq=False)
class Step(ABC):
    """A fitted transformation of some columns of a matrix. It maps each row independently of the other rows."""

    name: ClassVar[str]
    """Its name in the `transform` field."""
    description: ClassVar[str]
    """A noun phrase for the methods paragraph."""
    is_row_wise: ClassVar[bool] = False
    """Whether an output column depends on the row's other columns, so that a model needs them all."""
    min_columns: ClassVar[int] = 0

    columns: IndexArray
    parameters: Float64Array
    """What was fitted: a row for each kind of parameter, and a column for each of `columns`."""

    @classmethod
    def fit(cls, inputs: Float64Array, columns: IndexArray) -> Self:
        return cls(columns, cls.fit_parameters(inputs[:, columns]))

    def apply(self, inputs: Float64Array) -> None:
        """Transform this step's columns of `inputs` in place."""
        inputs[:, self.columns] = self.transform(inputs[:, self.columns])

    def select_inputs(self, is_selected: BoolArray) -> Self:
        """Return this step for the matrix `inputs[:, is_selected]`. A row-wise step must keep all its columns."""
        is_kept = is_selected[self.columns]
        new_indices = is_selected.cumsum() - 1
        return replace(self, columns=new_indices[self.columns[is_kept]], parameters=self.parameters[:, is_kept])

    def format_term(self, term: str) -> str:
        """Return how a model's formula writes `term` after this step."""
        return f"{self.name}({term})"

    @classmethod
    def fit_parameters(cls, values: Float64Array) -> Float64Array:
        """Return `parameters` for these training values of the step's columns."""
        return np.empty((0, values.shape[1]))

    @abstractmethod
    def transform(self, values: Float64Array) -> Float64Array:
        """Return the transformed values of the step's columns."""

    @abstractmethod
    def build_onnx_graph(self) -> OnnxGraph:
        """Return `transform` as ONNX nodes from `signal_0` to `outputs`."""


class MedianImputation(Step):
    """Replaces a missing value with its column's training median."""

    name = "impute"
    description = "median imputation"

    @classmethod
    def fit_parameters(cls, values: Float64Array) -> Float64Array:
        return compute_medians(values)[None]

    def transform(self, values: Float64Array) -> Float64Array:
        return np.where(np.isnan(values), self.parameters[0], values)

    def format_term(self, term: str) -> str:
        return term

    def build_onnx_graph(self) -> OnnxGraph:
        nodes = """
            is_missing = IsNaN (signal_0)
            outputs = Where (is_missing, medians, signal_0)
        """
        return nodes, {"medians": self.parameters[0]}


class Logarithm(Step):
    """The natural logarithm of `max(x + shift, floor)`."""

    name = "log"
    description = "a logarithm"

    @classmethod
    def fit_parameters(cls, values: Float64Array) -> Float64Array:
        """Return the shifts and floors. A minimum of zero or less moves to half its distance from the next value."""
        minima = values.min(axis=0)
        distances = (values - minima).min(axis=0, where=values > minima, initial=np.inf)
        distances = np.nan_to_num(distances, posinf=2)  # a constant column moves to 1
        shifts = np.where(minima > 0, 0, distances / 2 - minima)
        floors = np.maximum(minima + shifts, EPSILON) / 10
        return np.stack([shifts, floors])

    def transform(self, values: Float64Array) -> Float64Array:
        shifts, floors = self.parameters
        return np.log(np.maximum(values + shifts, floors))

    def build_onnx_graph(self) -> OnnxGraph:
        nodes = """
            shifted = Add (signal_0, shifts)
            floored = Max (shifted, floors)
            outputs = Log (floored)
        """
        shifts, floors = self.parameters
        return nodes, {"shifts": shifts, "floors": floors}


class StandardNormalVariate(Step):
    """Standardizes each row, which removes a spectrum's offset and gain."""

    name = "snv"
    description = "the standard normal variate"
    is_row_wise = True
    min_columns = 7

    def transform(self, values: Float64Array) -> Float64Array:
        centered = values - values.mean(axis=1, keepdims=True)
        return centered / (values.std(axis=1, keepdims=True) + EPSILON)

    def build_onnx_graph(self) -> OnnxGraph:
        nodes = """
            mean = ReduceMean <axes = [1]> (signal_0)
            centered = Sub (signal_0, mean)
            squares = Mul (centered, centered)
            variance = ReduceMean <axes = [1]> (squares)
            deviation = Sqrt (variance)
            divisor = Add (deviation, epsilon)
            outputs = Div (centered, divisor)
        """
        return nodes, {"epsilon": np.array(EPSILON)}


class SavitzkyGolayDerivative(Step):
    """The first derivative along each row, from a quadratic fitted to a window of seven columns."""

    name = "derivative"
    description = "a seven-point Savitzky–Golay first derivative"
    is_row_wise = True
    coefficients: ClassVar[Float64Array] = np.arange(-3, 4) / 28
    min_columns = len(coefficients)

    @property
    def window_indices(self) -> IndexArray:
        """The columns in each column's window. Columns near either end share the nearest complete window."""
        column_count = len(self.columns)
        window_length = len(self.coefficients)
        starts = (np.arange(column_count) - window_length // 2).clip(0, column_count - window_length)
        return np.add.outer(starts, np.arange(window_length))

    def transform(self, values: Float64Array) -> Float64Array:
        derivative = np.zeros_like(values)
        for coefficient, columns in zip(self.coefficients, self.window_indices.T, strict=True):
            derivative += coefficient * values[:, columns]
        return derivative

    def build_onnx_graph(self) -> OnnxGraph:
        nodes = """
            windows = Gather <axis = 1> (signal_0, window_indices)
            outputs = MatMul (windows, coefficients)
        """
        return nodes, {"window_indices": self.window_indices, "coefficients": self.coefficients}


STEPS: dict[str, type[Step]] = {
    step.name: step for step in (MedianImputation, Logarithm, StandardNormalVariate, SavitzkyGolayDerivative)
}
