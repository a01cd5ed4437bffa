"""Weighted distances from query rows to a fixed set of points, vectorized across the points.

A distance is `sum(coefficients[column] * term[column])`, where a term is `|query - point|` or its square. Terms are
accumulated in column order with multiply-adds.

The points are packed as `[block, column, lane]`, one point per SIMD lane. The kernel loads each column of a block once
for a tile of `QUERY_TILE_SIZE` queries, whose values it broadcasts, and keeps one accumulator per query in registers.
Subject indices are stored as float32, so that a vector comparison can set the distance to infinity for padding lanes
and for points of the query's subject.
"""

import math

import numpy as np

from swarmfit.compiled import Float32Array, IndexArray, inlined, kernel
from swarmfit.compiled.simd_float32 import (
    LANE_COUNT,
    SimdVector,
    absolute,
    allocate_aligned,
    broadcast,
    load,
    multiply_add,
    pack_into_lanes,
    splat,
    store,
    where_equal,
)

NO_SUBJECT = -1
"""The subject index of a query that belongs to no known subject. It matches no point."""
PADDING_SUBJECT = -2
"""The subject index of a lane that holds no point."""
QUERY_TILE_SIZE = 4
"""The number of queries that reuse each load of points. `compute_distance_tile` is unrolled for this value."""

DistanceQuery = tuple[Float32Array, Float32Array, bool, Float32Array, Float32Array, Float32Array]
"""The kernels' arguments: `(point_blocks, point_subjects, squared, coefficients, queries, query_subjects)`."""


class PointSet:
    """Rows packed into SIMD lanes, as the points to which distances are computed."""

    def __init__(
        self,
        rows: Float32Array,
        squared: bool,
        subjects: IndexArray | None = None,
        row_of_lane: IndexArray | None = None,
    ) -> None:
        """Pack `rows` in order, or as `row_of_lane` specifies: a row index per lane, or -1 for a padding lane."""
        if row_of_lane is None:
            row_of_lane = np.arange(len(rows))
        self.blocks = pack_into_lanes(rows[row_of_lane])
        self.squared = squared
        self.point_count = len(row_of_lane)
        lane_subjects = 0 if subjects is None else subjects[row_of_lane]
        self.subjects = allocate_aligned((len(self.blocks) * LANE_COUNT,), PADDING_SUBJECT)
        self.subjects[: self.point_count] = np.where(row_of_lane < 0, PADDING_SUBJECT, lane_subjects)

    def build_query(
        self, queries: Float32Array, coefficients: Float32Array, subjects: IndexArray | None
    ) -> DistanceQuery:
        """Return the arguments of `compute_distance_tile`. `subjects` has the subject index of each query."""
        if subjects is None:
            query_subjects = np.full(len(queries), NO_SUBJECT, np.float32)
        else:
            query_subjects = subjects.astype(np.float32)
        return self.blocks, self.subjects, self.squared, coefficients, queries, query_subjects

    def compute_distances(
        self, queries: Float32Array, coefficients: Float32Array, subjects: IndexArray | None = None
    ) -> Float32Array:
        """Return the distances as `[query, point]`. A query and a point of the same subject have infinite distance."""
        tile_count = math.ceil(len(queries) / QUERY_TILE_SIZE)
        distances = np.empty((tile_count * QUERY_TILE_SIZE, len(self.subjects)), np.float32)
        _compute_distance_matrix(self.build_query(queries, coefficients, subjects), distances)
        return distances[: len(queries), : self.point_count]


@inlined
def compute_distance_term(a: SimdVector, b: SimdVector, squared: bool) -> SimdVector:
    difference = a - b
    return difference * difference if squared else absolute(difference)


@kernel
def compute_distance_tile(distance_query: DistanceQuery, first_query: int, distances: Float32Array) -> None:
    """Write the distances from `QUERY_TILE_SIZE` queries, starting at `first_query`, to the first rows of `distances`.

    A tile that extends past the last query repeats that query.
    """
    point_blocks, point_subjects, squared, coefficients, queries, query_subjects = distance_query
    last_query = len(queries) - 1
    query_indices = (
        first_query,
        min(first_query + 1, last_query),
        min(first_query + 2, last_query),
        min(first_query + 3, last_query),
    )
    for block in range(len(point_blocks)):
        sum_0 = sum_1 = sum_2 = sum_3 = splat(0)
        for column in range(len(coefficients)):
            points = load(point_blocks, (block, column, 0))
            coefficient = broadcast(coefficients, (column,))
            term = compute_distance_term(broadcast(queries, (query_indices[0], column)), points, squared)
            sum_0 = multiply_add(term, coefficient, sum_0)
            term = compute_distance_term(broadcast(queries, (query_indices[1], column)), points, squared)
            sum_1 = multiply_add(term, coefficient, sum_1)
            term = compute_distance_term(broadcast(queries, (query_indices[2], column)), points, squared)
            sum_2 = multiply_add(term, coefficient, sum_2)
            term = compute_distance_term(broadcast(queries, (query_indices[3], column)), points, squared)
            sum_3 = multiply_add(term, coefficient, sum_3)
        block_subjects = load(point_subjects, (block * LANE_COUNT,))
        padding_penalty = where_equal(block_subjects, PADDING_SUBJECT, math.inf, 0)
        for tile_index, distance in enumerate((sum_0, sum_1, sum_2, sum_3)):
            query_subject = broadcast(query_subjects, (query_indices[tile_index],))
            masked_distance = where_equal(block_subjects, query_subject, math.inf, distance + padding_penalty)
            store(distances, (tile_index, block * LANE_COUNT), masked_distance)


@kernel
def _compute_distance_matrix(distance_query: DistanceQuery, distances: Float32Array) -> None:
    for first_query in range(0, len(distances), QUERY_TILE_SIZE):
        compute_distance_tile(distance_query, first_query, distances[first_query:])
