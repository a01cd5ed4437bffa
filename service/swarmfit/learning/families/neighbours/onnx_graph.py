"""The ONNX graph of a k-NN model.

A top-k vote depends on exact ties, so the graph computes distances with the same precision and operation order as the
service. `build_distance_scan` provides the distances of a block of queries as `distances_float32[query, voter]`. A
weighting template maps them to `vote_weights[query, voter]`, and an output template reduces those to `block_outputs`.
`Cast <to = 11>` converts to float64.
"""

import re

import numpy as np

from swarmfit.compiled import Float32Array
from swarmfit.learning.families.neighbours.settings import Voting
from swarmfit.learning.families.neighbours.voting import compute_distance_coefficients
from swarmfit.learning.npz_format import NamedArrays
from swarmfit.learning.onnx_subgraphs import OnnxGraph, build_distance_scan, compute_block_size
from swarmfit.learning.targets.base import Labels

SOFT_VOTE_TEMPLATE = """
    nearest_distance = ReduceMin <axes = [1]> (distances_float32)
    log_weights = Sub (nearest_distance, distances_float32)
    log_weights_float64 = Cast <to = 11> (log_weights)
    vote_weights = Exp (log_weights_float64)
"""
# Voters that tie at the k-th distance split the remaining votes equally. Multiplying every weight by `tied_count` makes
# it an integer, so that equal class totals compare exactly equal.
TOP_K_VOTE_TEMPLATE = """
    nearest_distances, nearest_indices = TopK <largest = 0> (distances_float32, k)
    kth_distance = ReduceMax <axes = [1]> (nearest_distances)
    is_nearer = Less (distances_float32, kth_distance)
    is_tied = Equal (distances_float32, kth_distance)
    nearer_mask = Cast <to = 11> (is_nearer)
    tied_mask = Cast <to = 11> (is_tied)
    nearer_count = ReduceSum (nearer_mask, axis_1)
    tied_count = ReduceSum (tied_mask, axis_1)
    remaining_vote_count = Sub (k_float64, nearer_count)
    nearer_weights = Mul (nearer_mask, tied_count)
    tied_weights = Mul (tied_mask, remaining_vote_count)
    vote_weights = Add (nearer_weights, tied_weights)
"""
VOTE_FRACTIONS_TEMPLATE = """
    zero_votes = ConstantOfShape <value = double[1] {0}> (votes_shape)
    voter_classes = Expand (row_labels, distances_shape)
    class_votes = ScatterElements <axis = 1, reduction = "add"> (zero_votes, voter_classes, vote_weights)
    weighted_votes = Mul (class_votes, class_weights)
    vote_total = ReduceSum (weighted_votes, axis_1)
    block_outputs = Div (weighted_votes, vote_total)
"""
WEIGHTED_MEAN_TEMPLATE = """
    weighted_targets = Mul (vote_weights, row_labels)
    weighted_target_sum = ReduceSum (weighted_targets, axis_1)
    vote_total = ReduceSum (vote_weights, axis_1)
    block_outputs = Div (weighted_target_sum, vote_total)
"""


def build_neighbour_graph(voting: Voting, weights: Float32Array, voters: Float32Array, labels: Labels) -> OnnxGraph:
    """Return the graph from `signal_0` to `outputs`: vote fractions per class, or the mean of numeric `labels`."""
    is_regression = labels.dtype.kind == "f"
    weighting_template = TOP_K_VOTE_TEMPLATE if voting.k else SOFT_VOTE_TEMPLATE
    output_template = WEIGHTED_MEAN_TEMPLATE if is_regression else VOTE_FRACTIONS_TEMPLATE
    vote_text = weighting_template + output_template

    output_count = len(voting.class_weights)
    coefficients = compute_distance_coefficients(weights, voting.distance)
    squared = voting.distance == "euclidean"
    text, arrays = build_distance_scan("signal_0", voters, coefficients, squared, vote_text, output_count)

    k = min(voting.k or 1, len(voters))
    vote_arrays: NamedArrays = {
        "axis_1": np.array([1], np.int64),
        "votes_shape": np.array([compute_block_size(len(voters)), output_count], np.int64),
        "k": np.array([k], np.int64),
        "row_labels": labels,
        "class_weights": np.array(voting.class_weights),
        "k_float64": np.array(float(k)),
    }
    referenced_names = set(re.findall(r"\w+", vote_text))
    referenced_arrays = {name: array for name, array in vote_arrays.items() if name in referenced_names}
    return f"{text}outputs = Identity (scan_outputs)", arrays | referenced_arrays
