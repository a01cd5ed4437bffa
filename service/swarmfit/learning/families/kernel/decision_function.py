"""The decision function of a kernel model, which stores training rows."""

from dataclasses import asdict, dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np

from swarmfit.compiled import Float32Array, Float64Array
from swarmfit.compiled.distances import PointSet
from swarmfit.learning.data.encoding import Encoder
from swarmfit.learning.families.kernel.kernel_functions import KERNEL_FUNCTIONS, KernelFunction
from swarmfit.learning.families.least_squares.input_warping import InputWarp
from swarmfit.learning.families.least_squares.link import LinkedDecisionFunction
from swarmfit.learning.fit_context import FitContext
from swarmfit.learning.npz_format import NamedArrays, require_shape, require_valid
from swarmfit.learning.onnx_subgraphs import OnnxGraph, build_distance_scan
from swarmfit.learning.targets.base import Target

KERNEL_SCORES_TEMPLATE = """
    distances = Cast <to = 11> (distances_float32)
    {kernel_nodes}
    block_outputs = MatMul (kernel_values, dual_coefficients)
"""


@dataclass(frozen=True, eq=False)
class KernelDecisionFunction(LinkedDecisionFunction):
    """The scores `k(input_warp(x), basis_rows) @ dual_coefficients + offsets`, followed by the link."""

    family_name = "kernel"

    kernel_function: KernelFunction
    input_warp: InputWarp
    distance_coefficients: Float32Array
    """Each input's coefficient in the distance: its inverse length scale, squared if the distance is."""
    basis_rows: Float32Array
    """The warped training rows on which the kernel is centered."""
    dual_coefficients: Float64Array
    """A matrix with one row per basis row and one column per output."""
    offsets: Float64Array

    @cached_property
    def _basis_points(self) -> PointSet:
        return PointSet(self.basis_rows, self.kernel_function.is_squared)

    @property
    def multiply_adds_per_row(self) -> int:
        return self.basis_rows.size + self.dual_coefficients.size + 32 * len(self.basis_rows)

    def compute_scores(self, inputs: Float64Array, context: FitContext) -> Float64Array:
        def score_chunk(chunk: slice) -> Float64Array:
            queries = self.input_warp(inputs[chunk])
            kernel_matrix = self.kernel_function.compute_matrix(queries, self._basis_points, self.distance_coefficients)
            return kernel_matrix @ self.dual_coefficients

        # The cost is overstated so that a chunk's distances fit in the CPU cache.
        cost_per_row = self.multiply_adds_per_row + 2048 * len(self.basis_rows)
        chunk_scores = list(context.map_chunks(score_chunk, len(inputs), cost_per_row))
        return np.concatenate(chunk_scores) + self.offsets

    def compute_feature_weights(self, encoder: Encoder) -> Float64Array:
        """Return each feature's contribution to the distance for a difference of one standard deviation."""
        input_stds = self.basis_rows.std(axis=0)
        if self.kernel_function.is_squared:
            return np.asarray(encoder.sum_per_feature(self.distance_coefficients * input_stds**2) ** 0.5)
        return np.asarray(encoder.sum_per_feature(self.distance_coefficients * input_stds))

    def describe(self) -> dict[str, Any]:
        return self.build_description(self.distance_coefficients, kernel=self.kernel_function.name)

    def build_onnx_graph(self) -> OnnxGraph:
        warp_nodes, warp_arrays = self.input_warp.build_onnx_graph()
        score_nodes = KERNEL_SCORES_TEMPLATE.format(kernel_nodes=self.kernel_function.onnx_template)
        scan_nodes, scan_arrays = build_distance_scan(
            "warped",
            self.basis_rows,
            self.distance_coefficients,
            self.kernel_function.is_squared,
            score_nodes,
            len(self.offsets),
        )
        nodes = f"{warp_nodes}{scan_nodes}scores = Add (scan_outputs, offsets)"
        arrays = warp_arrays | scan_arrays | {"dual_coefficients": self.dual_coefficients, "offsets": self.offsets}
        return self.append_link_graph(nodes, arrays)

    def serialize(self) -> tuple[str, NamedArrays]:
        arrays: NamedArrays = {
            "coefficients": self.distance_coefficients,
            "rows": self.basis_rows,
            "votes": self.dual_coefficients,
            "offsets": self.offsets,
            **asdict(self.input_warp),
        }
        return self.kernel_function.name, self.append_link_arrays(arrays)

    @classmethod
    def deserialize(cls, header: Any, arrays: NamedArrays, input_count: int, target: Target) -> Self:
        distance_coefficients = np.ascontiguousarray(arrays["coefficients"], np.float32)
        basis_rows = np.ascontiguousarray(arrays["rows"], np.float32)
        dual_coefficients = arrays["votes"].astype(np.float64)
        offsets = arrays["offsets"].astype(np.float64)
        require_shape("coefficients", distance_coefficients, (input_count,))
        require_valid(distance_coefficients.min() >= 0, "`coefficients` has a negative value")
        require_shape("rows", basis_rows, (len(basis_rows), input_count))
        require_shape("votes", dual_coefficients, (len(basis_rows), target.output_count))
        require_shape("offsets", offsets, (target.output_count,))
        input_warp = InputWarp.from_arrays(arrays, input_count)
        link = cls.deserialize_link(arrays, target)
        kernel_function = KERNEL_FUNCTIONS[header]
        return cls(
            kernel_function, input_warp, distance_coefficients, basis_rows, dual_coefficients, offsets, link=link
        )
