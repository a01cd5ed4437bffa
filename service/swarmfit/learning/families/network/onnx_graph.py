"""The ONNX graph of a network, equivalent to `Architecture.compute_outputs`.

Layer n maps `signal_{n - 1}` to `signal_{n}`, both `[row, neuron]`. The last layer has no activation, and an output
template maps its logits to `outputs`.
"""

import numpy as np

from swarmfit.compiled import Float64Array
from swarmfit.learning.families.network.architecture import Architecture
from swarmfit.learning.npz_format import NamedArrays
from swarmfit.learning.onnx_subgraphs import OnnxGraph

LAYER_TEMPLATE = """
    product_{layer} = MatMul (signal_{previous_layer}, matrix_{layer})
    preactivations_{layer} = Sub (product_{layer}, thresholds_{layer})
    signal_{layer} = {activation} (preactivations_{layer})
"""
REGRESSION_TEMPLATE = "outputs = Identity ({logits})"
SOFTMAX_TEMPLATE = "outputs = Softmax ({logits})"
# The softmax of log(sigmoid(x)) = min(x, 0) - log(1 + exp(-|x|)), so that outputs which underflow keep their order.
NORMALIZED_SIGMOID_TEMPLATE = """
    magnitude = Abs ({logits})
    negated_magnitude = Neg (magnitude)
    exponential = Exp (negated_magnitude)
    denominator = Add (exponential, one)
    log_denominator = Log (denominator)
    negative_part = Min ({logits}, zero)
    log_sigmoid = Sub (negative_part, log_denominator)
    outputs = Softmax (log_sigmoid)
"""


def build_network_graph(architecture: Architecture, weights: Float64Array) -> OnnxGraph:
    """Return the graph from `signal_0` to `outputs`."""
    layer_weights = architecture.split_weights(weights)
    output_layer = len(layer_weights)
    text = ""
    arrays: NamedArrays = {}
    for layer, (matrix, thresholds) in enumerate(layer_weights, start=1):
        activation = "Identity" if layer == output_layer else architecture.activation.capitalize()
        text += LAYER_TEMPLATE.format(layer=layer, previous_layer=layer - 1, activation=activation)
        arrays |= {f"matrix_{layer}": matrix, f"thresholds_{layer}": thresholds}

    if architecture.output_kind == "number":
        output_template = REGRESSION_TEMPLATE
    elif architecture.output_kind == "softmax":
        output_template = SOFTMAX_TEMPLATE
    else:
        output_template = NORMALIZED_SIGMOID_TEMPLATE
        arrays |= {"zero": np.array(0.0), "one": np.array(1.0)}
    return text + output_template.format(logits=f"signal_{output_layer}"), arrays
