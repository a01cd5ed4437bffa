"""Exact nearest distances for a whole population by branch and bound, for many rows and few columns.

The distance from a query to the closest point of an axis-aligned box is a lower bound for every row in the box, under
any coefficients. Floating-point rounding is monotonic and preserves that bound. A box is therefore skipped, with no
loss of exactness, once every candidate has found enough nearer rows. One depth-first traversal serves `LANE_COUNT`
candidates, one per SIMD lane.

A node has up to `TILE_SIZE` children, so that one `compute_dot_tile` call bounds all of them. Nodes are stored level
by level in flat arrays, with the leaves first and the root last. A leaf is one voter row, whose box is a point.
"""

import math

import numpy as np

from swarmfit.compiled import Float32Array, IndexArray, kernel
from swarmfit.compiled.distances import compute_distance_term
from swarmfit.compiled.simd_float32 import (
    LANE_COUNT,
    allocate_aligned,
    allocate_scratch,
    load,
    mask_less_equal,
    maximum,
    minimum,
    pack_into_lanes,
    reduce_sum,
    splat,
    store,
)
from swarmfit.compiled.simd_math import TILE_SIZE, compute_dot_tile, get_tile_offsets
from swarmfit.learning.families.neighbours.pairwise_votes import PAIR_OVERHEAD_MULTIPLY_ADDS, pad_columns
from swarmfit.learning.families.neighbours.pruning import REFRESH_INTERVAL_BATCHES, insert_sorted
from swarmfit.learning.fit_context import FitContext

PROBE_QUERY_COUNT = 24
"""The approximate number of queries from which the cost of a batch is estimated."""
NODE_VISIT_COST_PAIRS = 3 * TILE_SIZE
"""The cost of expanding one node, as the number of pairs that `PairPruner` processes in the same time."""
MAX_DEPTH = 16
"""The tree depth for which the traversal stack is sized."""

TreeNodes = tuple[Float32Array, Float32Array, IndexArray, int]
"""`(lower_corners, upper_corners, node_records, leaf_count)`. The corners are `[node, padded column]`.

The record of an internal node is `(first_child, child_count)`, and that of a leaf is `(label, subject)`.
"""


def compute_spatial_order(values: Float32Array) -> IndexArray:
    """Return a row order in which every aligned run of 6, 36, 216, ... rows is spatially compact.

    As in a k-d tree, each run is sorted by its widest column and split: first in three, then each third in two.
    """
    order = np.arange(len(values))
    positions = np.arange(len(values))
    depth = math.ceil(math.log(max(len(values), 1), TILE_SIZE))
    subtree_size = TILE_SIZE**depth
    while subtree_size > TILE_SIZE:
        for run_length in (subtree_size, subtree_size // 3):
            ordered_values = values[order]
            run_starts = positions[::run_length]
            run_indices = positions // run_length
            extents = np.maximum.reduceat(ordered_values, run_starts) - np.minimum.reduceat(ordered_values, run_starts)
            widest_columns = extents.argmax(axis=1)
            sort_keys = ordered_values[positions, widest_columns[run_indices]]
            order = order[np.lexsort((sort_keys, run_indices))]
        subtree_size //= TILE_SIZE
    return order


def _build_nodes(values: Float32Array, labels: IndexArray, subjects: IndexArray) -> TreeNodes:
    """Build the tree bottom-up from rows in spatial order. The root is an internal node even if there is one row."""
    lower_levels = [values]
    upper_levels = [values]
    record_levels = [np.column_stack([labels, subjects])]
    while len(lower_levels) == 1 or len(lower_levels[-1]) > 1:
        child_level_size = len(lower_levels[-1])
        child_level_start = sum(map(len, lower_levels)) - child_level_size
        child_offsets = np.arange(0, child_level_size, TILE_SIZE)
        child_counts = np.minimum(child_level_size - child_offsets, TILE_SIZE)
        record_levels.append(np.column_stack([child_level_start + child_offsets, child_counts]))
        lower_levels.append(np.minimum.reduceat(lower_levels[-1], child_offsets))
        upper_levels.append(np.maximum.reduceat(upper_levels[-1], child_offsets))
    lower_corners = pad_columns(np.concatenate(lower_levels))
    upper_corners = pad_columns(np.concatenate(upper_levels))
    return lower_corners, upper_corners, np.concatenate(record_levels), len(values)


class BoundingBoxTree:
    """A bounding volume hierarchy over the first `voter_count` rows, queried by the rows at `scored_indices`."""

    def __init__(
        self,
        values: Float32Array,
        labels: IndexArray,
        subjects: IndexArray,
        voter_count: int,
        scored_indices: IndexArray,
    ) -> None:
        voter_order = compute_spatial_order(values[:voter_count])
        self.nodes = _build_nodes(values[voter_order], labels[voter_order], subjects[voter_order])

        # Queries run in spatial order, so that consecutive ones find the same nodes in the cache.
        is_leave_one_out = len(scored_indices) == len(values)
        self.query_order = voter_order if is_leave_one_out else compute_spatial_order(values[scored_indices])
        query_rows = scored_indices[self.query_order]
        self.queries = pad_columns(values[query_rows])
        self.query_records = np.column_stack([labels[query_rows], subjects[query_rows]])

        # The cost of `PairPruner`. Under leave-one-out, one pair serves both of its rows.
        self.pairs_per_row = voter_count / 2 if is_leave_one_out else voter_count
        self.batches_until_retry = 0

    def find_nearest_distances(
        self, coefficients: Float32Array, squared: bool, rank_count: int, context: FitContext
    ) -> Float32Array | None:
        """Return the nearest distances in the layout of `PairPruner.find_nearest_distances`, equally exact.

        Return None if a sample of the queries shows that `PairPruner` would be faster. The next
        `REFRESH_INTERVAL_BATCHES` calls then return None without sampling.
        """
        if self.batches_until_retry:
            self.batches_until_retry -= 1
            return None
        query_count = len(self.query_order)
        candidate_count, column_count = coefficients.shape

        # Pad with copies of a candidate: a lane of zero coefficients would never let a box be skipped.
        padding = coefficients[:1].repeat(-candidate_count % LANE_COUNT, axis=0)
        coefficient_blocks = pack_into_lanes(np.concatenate([coefficients, padding]))
        block_count = len(coefficient_blocks)
        nearest_distances = allocate_aligned((2, query_count, rank_count, block_count * LANE_COUNT))

        def search_chunk(chunk: slice) -> int:
            query_indices = np.arange(*chunk.indices(query_count))
            return _search_tree(
                self.nodes,
                self.queries,
                self.query_records,
                query_indices,
                self.query_order,
                coefficient_blocks,
                squared,
                rank_count,
                nearest_distances,
            )

        probe_stride = max(1, query_count // PROBE_QUERY_COUNT)
        visit_count = search_chunk(slice(0, query_count, probe_stride))
        pairs_per_query = visit_count * NODE_VISIT_COST_PAIRS * probe_stride / query_count / block_count
        if pairs_per_query > self.pairs_per_row:
            self.batches_until_retry = REFRESH_INTERVAL_BATCHES
            return None
        query_cost = pairs_per_query * block_count * LANE_COUNT * (column_count + PAIR_OVERHEAD_MULTIPLY_ADDS) / 2
        for _ in context.map_chunks(search_chunk, query_count, query_cost):
            pass
        return nearest_distances[..., :candidate_count]


@kernel
def _search_tree(
    nodes: TreeNodes,
    queries: Float32Array,
    query_records: IndexArray,
    query_indices: IndexArray,
    output_rows: IndexArray,
    coefficient_blocks: Float32Array,
    squared: bool,
    rank_count: int,
    nearest_distances: Float32Array,
) -> int:
    """Traverse the tree for the queries at `query_indices`, and return the number of nodes expanded.

    `query_records` has a `(label, subject)` per query. The distances of a query are written to
    `nearest_distances[:, output_rows[query]]`.
    """
    lower_corners, upper_corners, node_records, leaf_count = nodes
    row_stride = queries.shape[1]
    column_count = coefficient_blocks.shape[1]
    coefficients = coefficient_blocks.reshape(-1, LANE_COUNT)
    terms = allocate_scratch(1, TILE_SIZE * row_stride)[0]  # [child, padded column], flattened
    stack_nodes = np.empty(MAX_DEPTH * TILE_SIZE, np.intp)
    stack_bounds = allocate_scratch(MAX_DEPTH * TILE_SIZE, LANE_COUNT)  # each node's lower bound, per candidate
    nearest = allocate_scratch(1, 2 * rank_count * LANE_COUNT)[0]  # [same or other class, rank, lane], flattened
    visit_count = 0
    for query in query_indices:
        for block in range(len(coefficient_blocks)):
            same_class_bound = other_class_bound = splat(math.inf)
            for offset in range(0, len(nearest), LANE_COUNT):
                store(nearest, (offset,), same_class_bound)
            stack_nodes[0] = len(node_records) - 1  # the root
            store(stack_bounds, (0, 0), splat(0))
            stack_size = 1
            while stack_size:
                # Pop a node. The upper bounds may have tightened since it was pushed.
                stack_size -= 1
                lower_bound = load(stack_bounds, (stack_size, 0))
                if not mask_less_equal(lower_bound, minimum(same_class_bound, other_class_bound)):
                    continue
                visit_count += 1

                # Compute the distance to the closest point of each child's box.
                first_child = node_records[stack_nodes[stack_size], 0]
                child_count = node_records[stack_nodes[stack_size], 1]
                for child in range(child_count):
                    for column in range(0, row_stride, LANE_COUNT):
                        point = load(queries, (query, column))
                        corner_index = (first_child + child, column)
                        closest_point = maximum(point, load(lower_corners, corner_index))
                        closest_point = minimum(closest_point, load(upper_corners, corner_index))
                        term = compute_distance_term(point, closest_point, squared)
                        store(terms, (child * row_stride + column,), term)
                offsets = get_tile_offsets(0, row_stride, child_count)
                distances = compute_dot_tile(terms, offsets, 1, coefficients, block * column_count, column_count)

                # The distances to leaves are exact: record those of other subjects.
                if first_child < leaf_count:
                    for child in range(TILE_SIZE):
                        if child < child_count and node_records[first_child + child, 1] != query_records[query, 1]:
                            class_side = int(node_records[first_child + child, 0] != query_records[query, 0])
                            list_offset = class_side * rank_count * LANE_COUNT
                            insert_sorted(distances[child], nearest, list_offset, (rank_count, LANE_COUNT))
                    same_class_bound = load(nearest, ((rank_count - 1) * LANE_COUNT,))
                    other_class_bound = load(nearest, ((2 * rank_count - 1) * LANE_COUNT,))
                    continue

                # Push the children that are within the upper bound of any candidate.
                closest_index = stack_size
                closest_sum = math.inf
                for child in range(TILE_SIZE):
                    if child < child_count and mask_less_equal(
                        distances[child], minimum(same_class_bound, other_class_bound)
                    ):
                        stack_nodes[stack_size] = first_child + child
                        store(stack_bounds, (stack_size, 0), distances[child])
                        if reduce_sum(distances[child]) < closest_sum:
                            closest_index = stack_size
                            closest_sum = reduce_sum(distances[child])
                        stack_size += 1

                # Swap the closest child to the top: expanding it first tightens the bounds for its siblings.
                top_index = stack_size - 1
                if closest_index < top_index:
                    top_node = stack_nodes[top_index]
                    stack_nodes[top_index] = stack_nodes[closest_index]
                    stack_nodes[closest_index] = top_node
                    top_bound = load(stack_bounds, (top_index, 0))
                    store(stack_bounds, (top_index, 0), load(stack_bounds, (closest_index, 0)))
                    store(stack_bounds, (closest_index, 0), top_bound)
            for entry in range(2 * rank_count):
                output_index = (entry // rank_count, output_rows[query], entry % rank_count, block * LANE_COUNT)
                store(nearest_distances, output_index, load(nearest, (entry * LANE_COUNT,)))
    return visit_count
