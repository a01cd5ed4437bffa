"""Export of a model as an ONNX graph, from raw feature values to predictions."""

import json
from collections.abc import Sequence
from typing import Literal

import numpy as np
import onnx

from swarmfit import __version__
from swarmfit.errors import Conflict
from swarmfit.learning.data.encoding import MAX_INPUT_MAGNITUDE
from swarmfit.learning.npz_format import NamedArrays
from swarmfit.learning.onnx_subgraphs import OnnxGraph, prefix_graph_names
from swarmfit.learning.preprocessing.pipeline import Pipeline
from swarmfit.prediction.predictor import Predictor

MAX_ONNX_BYTES = 2_000_000_000  # a Protocol Buffers message is limited to 2 GiB

GRAPH_TEMPLATE = """
<ir_version: 8, opset_import: ["": 17]>
swarmfit ({input_type}[N, {input_count}] inputs) => ({output_declaration}) {{
    {nodes}
}}
"""
ENCODING_TEMPLATE = """
    raw = Cast <to = 11> (inputs)
    missing_0 = IsNaN (inputs)
    {marker_nodes}
    filled = Where (missing_{marker_count}, fill, raw)
    centred = Sub (filled, center)
    scaled = Div (centred, scale)
    encoded = Clip (scaled, lowest, highest)
"""
PIPELINE_TEMPLATE = """
    is_unfilled = IsNaN (scaled)
    pipeline_signal_0 = Where (is_unfilled, scaled, encoded)
    {nodes}
    rule_signal_0 = Identity (pipeline_outputs)
"""
"""Missing values bypass `Clip`, whose result for NaN differs between runtimes."""
MISSING_MARKER_TEMPLATE = """
    marked_{index} = Equal (raw, marker_{index})
    missing_{index} = Or (missing_{previous_index}, marked_{index})
"""


def to_onnx(predictor: Predictor, input_type: Literal["float32", "float64"], warnings: Sequence[str] = ()) -> bytes:
    """Return a serialized ONNX model whose metadata has the model's id, classes, input columns and `warnings`."""
    model = predictor.model
    output_declaration, output_graph = model.target.build_onnx_outputs()
    subgraphs = [
        _build_encoding_graph(predictor, input_type),
        _build_pipeline_graph(model.pipeline),
        prefix_graph_names(model.decision_function.build_onnx_graph(), "rule_"),
        output_graph,
    ]
    initializers = {name: array for _, arrays in subgraphs for name, array in arrays.items()}
    if sum(array.nbytes for array in initializers.values()) > MAX_ONNX_BYTES:
        raise Conflict("The model is over 2 GB, which is more than an ONNX file can hold.")

    graph_text = GRAPH_TEMPLATE.format(
        input_type="float" if input_type == "float32" else "double",
        input_count=len(model.encoder),
        output_declaration=output_declaration,
        nodes="\n".join(nodes for nodes, _ in subgraphs),
    )
    onnx_model = onnx.parser.parse_model(graph_text)
    onnx_model.graph.initializer.extend(
        onnx.numpy_helper.from_array(array, name) for name, array in initializers.items()
    )
    onnx_model.producer_name = "swarmfit"
    onnx_model.producer_version = __version__

    inputs = [{"column": entry.column, "category": entry.category} for entry in model.encoder.describe()]
    properties = {
        "model_id": predictor.id,
        "classes": json.dumps(predictor.classes),
        "inputs": json.dumps(inputs),
        "warnings": json.dumps(warnings),
    }
    onnx.helper.set_model_props(onnx_model, properties)
    return bytes(onnx_model.SerializeToString())


def _build_encoding_graph(predictor: Predictor, input_type: str) -> OnnxGraph:
    """Return the nodes that impute, scale and clip the raw inputs.

    NaN is a missing value, and so is a marker: a number among the dataset's `missing_values`, such as -999.
    """
    model = predictor.model
    encoder = model.pipeline.input_encoder if model.pipeline else model.encoder
    arrays: NamedArrays = {
        "center": encoder.center,
        "scale": encoder.scale,
        "fill": encoder.fill_values,
        "lowest": np.array(-MAX_INPUT_MAGNITUDE),
        "highest": np.array(MAX_INPUT_MAGNITUDE),
    }
    is_numeric_feature = np.array([not feature.categories for feature in encoder.features])
    is_numeric_input = is_numeric_feature[encoder.feature_indices]

    # A marker equals an input only once it is rounded to the input's precision.
    markers = np.array(sorted(predictor.reader.missing_markers.numbers), input_type).tolist()
    marker_nodes = ""
    for index, marker in enumerate(markers, start=1):
        arrays[f"marker_{index}"] = np.where(is_numeric_input, marker, np.nan)  # NaN equals no one-hot input
        marker_nodes += MISSING_MARKER_TEMPLATE.format(index=index, previous_index=index - 1)
    return ENCODING_TEMPLATE.format(marker_nodes=marker_nodes, marker_count=len(markers)), arrays


def _build_pipeline_graph(pipeline: Pipeline | None) -> OnnxGraph:
    """Return the nodes from the encoded inputs to those of the decision function."""
    if pipeline is None:
        return "rule_signal_0 = Identity (encoded)", {}
    nodes, arrays = prefix_graph_names(pipeline.build_onnx_graph(), "pipeline_")
    return PIPELINE_TEMPLATE.format(nodes=nodes), arrays
