"""Stationary kernels, as functions of a weighted distance between rows."""

from abc import ABC, abstractmethod
from typing import ClassVar, Literal

import numpy as np
from numpy.typing import DTypeLike

from swarmfit.compiled import Float32Array, Float64Array
from swarmfit.compiled.distances import PointSet

KernelName = Literal["laplace", "matern"]

MAX_DISTANCE = 25.0
"""The cap on distances. Smaller kernel values would lead to subnormal numbers, on which arithmetic is slow."""
MIN_FLOAT32_NOISE_PER_ROW = 3e-6
"""The noise variance, per row of a kernel matrix, above which float32 rounding errors are small in comparison."""


def select_dtype(noise_variance: float, row_count: int) -> DTypeLike:
    """Return the dtype for factorizing a kernel matrix: float32, which is twice as fast, if it is accurate enough."""
    return np.float32 if noise_variance > MIN_FLOAT32_NOISE_PER_ROW * row_count else np.float64


class KernelFunction(ABC):
    """A kernel k(d) of the distance `d = Σ coefficientᵢ |xᵢ - x'ᵢ|ᵖ`, where p is 1 or 2."""

    name: ClassVar[KernelName]
    is_squared: ClassVar[bool]
    """Whether the distance sums squared differences (p = 2) rather than absolute differences (p = 1)."""
    prior_std: ClassVar[float]
    """The default standard deviation of the zero-mean normal prior on each input's log relevance."""
    onnx_template: ClassVar[str]
    """The ONNX nodes from `distances` to `kernel_values`."""

    @abstractmethod
    def evaluate(self, distances: Float32Array, dtype: DTypeLike) -> Float64Array:
        """Return k(d) for each of `distances`."""

    @abstractmethod
    def evaluate_with_negative_derivative(
        self, distances: Float32Array, dtype: DTypeLike
    ) -> tuple[Float64Array, Float64Array]:
        """Return k(d) and -k'(d) for each of `distances`, as separate arrays."""

    def compute_matrix(
        self, queries: Float32Array, points: PointSet, coefficients: Float32Array, dtype: DTypeLike = np.float64
    ) -> Float64Array:
        """Return the kernel matrix, with a row for each of `queries` and a column for each of `points`."""
        return self.evaluate(points.compute_distances(queries, coefficients), dtype)


class LaplaceKernel(KernelFunction):
    """The Laplace kernel `exp(-d)` of the weighted L1 distance, as in soft k-NN voting. It suits steps and corners."""

    name = "laplace"
    is_squared = False
    prior_std = 1.3
    onnx_template = """
        negated_distances = Neg (distances)
        kernel_values = Exp (negated_distances)
    """

    def evaluate(self, distances: Float32Array, dtype: DTypeLike) -> Float64Array:
        values = np.minimum(distances, MAX_DISTANCE, dtype=dtype)
        np.negative(values, out=values)
        return np.exp(values, out=values)

    def evaluate_with_negative_derivative(
        self, distances: Float32Array, dtype: DTypeLike
    ) -> tuple[Float64Array, Float64Array]:
        values = self.evaluate(distances, dtype)
        return values, values.copy()


class MaternKernel(KernelFunction):
    """The Matérn 3/2 kernel `(1 + r) exp(-r)`, where `r = sqrt(d)`. It suits smooth functions."""

    name = "matern"
    is_squared = True
    prior_std = 1.5
    onnx_template = """
        r = Sqrt (distances)
        negated_r = Neg (r)
        decay = Exp (negated_r)
        r_plus_one = Add (r, one)
        kernel_values = Mul (r_plus_one, decay)
    """

    def evaluate(self, distances: Float32Array, dtype: DTypeLike) -> Float64Array:
        values, _ = self._evaluate_with_decay(distances, dtype)
        return values

    def evaluate_with_negative_derivative(
        self, distances: Float32Array, dtype: DTypeLike
    ) -> tuple[Float64Array, Float64Array]:
        values, decay = self._evaluate_with_decay(distances, dtype)
        return values, np.multiply(decay, 0.5, out=decay)  # -k'(d) = exp(-r) / 2

    def _evaluate_with_decay(self, distances: Float32Array, dtype: DTypeLike) -> tuple[Float64Array, Float64Array]:
        """Return `(1 + r) exp(-r)` and `exp(-r)`, allocating only those two arrays."""
        r = np.minimum(distances, MAX_DISTANCE**2, dtype=dtype)
        np.sqrt(r, out=r)
        decay = np.negative(r)
        np.exp(decay, out=decay)
        r += 1
        return np.multiply(r, decay, out=r), decay


LAPLACE = LaplaceKernel()
MATERN = MaternKernel()
KERNEL_FUNCTIONS = {kernel_function.name: kernel_function for kernel_function in (LAPLACE, MATERN)}
