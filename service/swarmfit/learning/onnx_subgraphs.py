"""ONNX subgraphs that several model families use, in ONNX's text syntax."""

import re

import numpy as np

from swarmfit.compiled import Float32Array
from swarmfit.learning.npz_format import NamedArrays

OnnxGraph = tuple[str, NamedArrays]
"""Nodes in ONNX's text syntax, and the initializers that they name."""

DISTANCES_PER_BLOCK = 2**14
"""The approximate size of one block of the distance matrix, so that memory does not grow with queries times rows."""

# The outer scan iterates over blocks of queries, and the inner scan adds one input's term at a time. It multiplies and
# adds in float64 (`to = 11`) and rounds once to float32 (`to = 1`), to match the service's fused multiply-add.
DISTANCE_SCAN_TEMPLATE = """
    queries = Cast <to = 1> ({source})
    count = Shape <end = 1> (queries)
    remainder = Mod (count, block_size)
    pad_row_count = Sub (block_size, remainder)
    pads = Concat <axis = 0> (axis_0, axis_0, pad_row_count, axis_0)
    padded = Pad (queries, pads)
    blocks = Reshape (padded, blocks_shape)
    zero_distances = ConstantOfShape (distances_shape)
    stacked_outputs = Scan (blocks) <num_scan_inputs = 1, body = process_block (block) => (block_outputs) {{
        distances_float32 = Scan (zero_distances, block, columns, coefficients) <
            num_scan_inputs = 3, scan_input_axes = [1, 0, 0],
            body = add_input_term (partial_sums, query_values, row_values, coefficient) => (next_sums) {{
                difference = Sub (query_values, row_values)
                input_distance = {input_distance}
                input_distance_float64 = Cast <to = 11> (input_distance)
                partial_sums_float64 = Cast <to = 11> (partial_sums)
                term = Mul (input_distance_float64, coefficient)
                next_sums_float64 = Add (partial_sums_float64, term)
                next_sums = Cast <to = 1> (next_sums_float64)
            }}>
        {block_nodes}
    }}>
    padded_outputs = Reshape (stacked_outputs, outputs_shape)
    scan_outputs = Slice (padded_outputs, axis_0, count)
"""
OUTPUT_NAMES_PATTERN = re.compile(r"^ *+([\w, ]+) = [A-Z]", re.MULTILINE)


def compute_block_size(row_count: int) -> int:
    """Return the number of queries per block, for distances to `row_count` training rows."""
    return max(1, DISTANCES_PER_BLOCK // row_count)


def build_distance_scan(
    source: str, rows: Float32Array, coefficients: Float32Array, squared: bool, block_nodes: str, output_count: int
) -> OnnxGraph:
    """Return a graph that computes `scan_outputs` from the distances between the queries in `source` and `rows`.

    A distance is the sum of squared or absolute differences, weighted by `coefficients`. `block_nodes` must map one
    block's `distances_float32` to `block_outputs`, which has `output_count` columns.
    """
    row_count, input_count = rows.shape
    block_size = compute_block_size(row_count)
    integer_constants = {
        "axis_0": [0],
        "block_size": [block_size],
        "blocks_shape": [-1, block_size, input_count, 1],
        "distances_shape": [block_size, row_count],
        "outputs_shape": [-1, output_count],
    }
    initializers: NamedArrays = {name: np.array(value, np.int64) for name, value in integer_constants.items()}
    initializers |= {"columns": rows.T, "coefficients": coefficients.astype(np.float64)}
    input_distance = "Mul (difference, difference)" if squared else "Abs (difference)"
    nodes = DISTANCE_SCAN_TEMPLATE.format(source=source, input_distance=input_distance, block_nodes=block_nodes)
    return nodes, initializers


def prefix_graph_names(graph: OnnxGraph, prefix: str) -> OnnxGraph:
    """Return `graph` with `prefix` on its tensor names, `signal_0` and `outputs` included, to avoid name collisions."""
    nodes, initializers = graph
    tensor_names = {"signal_0", *initializers}
    for output_names in OUTPUT_NAMES_PATTERN.findall(nodes):
        tensor_names.update(output_names.split(", "))

    def add_prefix(match: re.Match[str]) -> str:
        name = match[0]
        return prefix + name if name in tensor_names else name

    return re.sub(r"\w+", add_prefix, nodes), {prefix + name: array for name, array in initializers.items()}
