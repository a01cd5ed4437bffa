"""Detection of exact and near-duplicate rows from their feature values."""

import math
from collections.abc import Iterator, Sequence

import numpy as np
import polars as pl

from swarmfit.tables.cells import Float64Array, IndexArray

FeatureColumns = Sequence[Float64Array]
"""Each feature's values, with a category encoded as its index and a missing value as NaN."""

MAX_COMPARED_COLUMNS = 256
"""More columns would cost time without identifying near rows more accurately."""
MAX_HASHED_COLUMNS = 12
"""The columns hashed to preselect the rows that are compared in full."""
MAX_PROBED_PATTERNS = 32
MAX_LEAF_ROWS = 1024
"""The largest set of rows in which all pairwise distances are computed."""
PROBE_COUNT = 3
"""The leaves tested for replicates before the full search."""
PROBE_ROW_COUNT = 256
TREE_COUNT = 3
"""The random trees of the full search. Each further tree can link replicates that the others separated."""
MAX_SPLIT_ATTEMPTS = 8
MAX_REPLICATES = 25
MAX_NEIGHBOURS = 64
MIN_NEAR_DUPLICATE_ROWS = 12
DISTANCE_GAP_THRESHOLD = 2.5
"""The mean normalized distance gap that indicates replicates. Independent rows give about 1, real tables up to 2."""
MAX_AVERAGED_GAP = 30
"""Normalized gaps are clipped to this before averaging, so that a few rows cannot dominate the mean."""
RETAINED_LINK_QUANTILE = 0.85
"""In an oversized cluster, each iteration removes the links from this quantile of length upwards."""


def merge_duplicate_subjects(columns: FeatureColumns, labels: IndexArray, subjects: IndexArray) -> IndexArray:
    """Return `subjects`, which are numbered from 0, with duplicates merged. Each is represented by its first row."""
    has_repeated_measures = subjects.max() + 1 < len(subjects)
    for find_duplicates in (_find_exact_duplicates, _find_near_duplicates):
        _, first_rows = np.unique(subjects, return_index=True)
        clusters = find_duplicates(columns, labels, first_rows)
        if clusters is None:
            continue
        if has_repeated_measures:
            # Many subjects with the same features were measured on one schedule, and are not copies.
            is_schedule = np.bincount(clusters)[clusters] > max(len(clusters) // 6, 2)
            clusters = np.where(is_schedule, -1 - np.arange(len(clusters)), clusters)
        _, merged_subjects = np.unique(clusters, return_inverse=True)
        subjects = merged_subjects[subjects]
    return subjects


def find_first_occurrences(columns: FeatureColumns, rows: IndexArray) -> IndexArray:
    """Return, for each of `rows`, the index in `rows` of the first identical row."""
    first_occurrences = np.arange(len(rows))
    hashes = pl.DataFrame(sample_columns(columns, MAX_HASHED_COLUMNS)).hash_rows().gather(rows)
    candidates = np.flatnonzero(hashes.is_duplicated().to_numpy())
    if len(candidates):
        values = np.ascontiguousarray(_normalize_values(columns, rows[candidates]).T)
        row_bytes = values.view(f"V{values[0].nbytes}")[:, 0]
        _, first_indices, inverse = np.unique(row_bytes, return_index=True, return_inverse=True)
        first_occurrences[candidates] = candidates[first_indices][inverse]
    return first_occurrences


def compute_scaled_coordinates(columns: FeatureColumns, rows: IndexArray) -> Float64Array:
    """Return the coordinates of `rows` on a common scale, with shape (columns, rows).

    They are integers, so that distances are identical on every CPU. Each value is jittered within its column's
    resolution; otherwise rows that have a few categories in common would be detected as replicates.
    """
    sampled_columns = sample_columns(columns, MAX_COMPARED_COLUMNS)
    values = np.array([column[rows] for column in sampled_columns], np.float64) / 4  # Differences cannot overflow.
    sorted_values = np.sort(values, axis=1)
    non_missing_counts = np.count_nonzero(~np.isnan(sorted_values), axis=1)
    medians = sorted_values[np.arange(len(values)), non_missing_counts // 2]

    steps = np.diff(sorted_values, axis=1)
    min_steps = steps.min(axis=1, where=steps > 0, initial=np.inf, keepdims=True)
    resolutions = np.nan_to_num(min_steps, posinf=0)
    jitter = resolutions * (np.random.default_rng(0).random(values.shape) - 0.5)
    centered = np.nan_to_num(values - medians[:, None]) + jitter

    mean_deviations = np.abs(centered / len(rows)).sum(axis=1, keepdims=True)
    scales = np.where(mean_deviations > 0, mean_deviations, 1)
    return np.asarray(np.round(2**14 * np.arcsinh(centered / scales / 2)))


def sample_columns(columns: FeatureColumns, max_count: int) -> FeatureColumns:
    """Return at most `max_count` evenly spaced columns."""
    return columns[:: math.ceil(len(columns) / max_count)]


def _normalize_values(columns: FeatureColumns, rows: IndexArray) -> Float64Array:
    """Return the values of `rows` such that equal values have equal bytes, including NaN and signed zeros."""
    values = np.array([column[rows] for column in columns], np.float64)
    return np.nan_to_num(values + 0, nan=np.inf)  # Adding 0 converts -0.0 to 0.0.


def _find_exact_duplicates(columns: FeatureColumns, _labels: IndexArray, rows: IndexArray) -> IndexArray | None:
    """Return a cluster index for each of `rows`, or None if identical rows are absent or expected by chance."""
    first_occurrences = find_first_occurrences(columns, rows)
    pattern_counts = np.bincount(first_occurrences, minlength=len(rows))
    if pattern_counts.max() == 1 or _are_repeats_expected(columns, rows, pattern_counts):
        return None
    return first_occurrences


def _are_repeats_expected(columns: FeatureColumns, rows: IndexArray, pattern_counts: IndexArray) -> bool:
    """Return whether low-cardinality columns, rather than duplication, explain the identical rows.

    `pattern_counts` holds the count of each distinct row at its first occurrence in `rows`, and 0 elsewhere.
    """
    patterns = np.flatnonzero(pattern_counts)
    repeated_patterns = np.flatnonzero(pattern_counts > 1)
    probed_patterns = repeated_patterns[:: math.ceil(len(repeated_patterns) / MAX_PROBED_PATTERNS)]
    counts = pattern_counts[patterns]
    # The expected number of other rows that match each pattern, if the columns are independent.
    expected_matches = np.full(len(patterns), len(rows) - 1.0)
    hamming_distances = np.zeros((len(probed_patterns), len(patterns)), np.uint16)
    for column in sample_columns(columns, MAX_COMPARED_COLUMNS):
        values = _normalize_values([column], rows)[0]
        _, levels = np.unique(values[patterns], return_inverse=True)
        same_level_counts = np.bincount(levels, counts)[levels] - counts
        expected_matches *= same_level_counts / (len(rows) - 1)
        hamming_distances += values[probed_patterns, None] != values[patterns]
    expected_repeats = counts @ -np.expm1(-expected_matches)
    observed_repeats = pattern_counts[repeated_patterns].sum()
    is_within_chance = observed_repeats <= 3 * expected_repeats + 5 * math.sqrt(expected_repeats)
    # Correlated columns repeat more often than that, but then most patterns have a neighbour that differs in one cell.
    has_adjacent_pattern = (hamming_distances == 1).any(axis=1)
    return bool(is_within_chance or has_adjacent_pattern.mean() > 0.5)


def _find_near_duplicates(columns: FeatureColumns, labels: IndexArray, rows: IndexArray) -> IndexArray | None:
    """Return a cluster index for each of `rows`, or None if there are no replicates.

    Replicates produce a distance gap: after a row's first few neighbours, the next one is much further away.
    Neighbours are searched only within the leaves of random trees, so the cost is about linear in the row count.
    """
    if len(rows) < MIN_NEAR_DUPLICATE_ROWS:
        return None
    rng = np.random.default_rng(0)
    is_single_leaf = len(rows) <= MAX_LEAF_ROWS
    class_sizes = np.bincount(labels[rows], minlength=labels.max() + 1)[labels]
    # A larger cluster is a class rather than a subject.
    max_cluster_sizes = np.minimum(np.minimum(class_sizes // 2, len(rows) // 6), MAX_REPLICATES)

    def iter_neighbourhoods(query_count: int) -> Iterator[_Neighbourhood]:
        """Yield the neighbourhood of each leaf of a new random tree."""
        for leaf_rows in _iter_leaves(columns, rng.permutation(rows), rng):
            yield _Neighbourhood(columns, leaf_rows, max_cluster_sizes, query_count)

    probe_count = 1 if is_single_leaf else PROBE_COUNT
    probes = (next(iter_neighbourhoods(PROBE_ROW_COUNT)) for _ in range(probe_count))
    if not any(probe.has_replicates for probe in probes):
        return None

    tree_count = 1 if is_single_leaf else TREE_COUNT
    links = [
        neighbourhood.find_links()
        for _ in range(tree_count)
        for neighbourhood in iter_neighbourhoods(MAX_LEAF_ROWS)
        if neighbourhood.has_replicates
    ]
    if not links:
        return None
    return _cluster_linked_rows(np.concatenate(links, axis=1), max_cluster_sizes)[rows]


def _iter_leaves(columns: FeatureColumns, rows: IndexArray, rng: np.random.Generator) -> Iterator[IndexArray]:
    """Yield the leaves of a tree that splits `rows` at random columns' medians, which rarely separates replicates."""
    if len(rows) <= MAX_LEAF_ROWS:
        yield rows
        return
    for _ in range(MAX_SPLIT_ATTEMPTS):  # A column that is mostly one value gives an unbalanced split.
        values = columns[int(rng.integers(len(columns)))][rows]
        sample_median = np.sort(values[:255])[127]
        is_above = values > sample_median
        if 0.3 < np.mean(is_above) < 0.7:
            break
    else:
        row_sums = sum(column[rows] for column in sample_columns(columns, 16))
        ranks = np.argsort(row_sums).argsort()
        is_above = ranks > len(rows) // 2
    for side in rng.permutation([False, True]):
        yield from _iter_leaves(columns, rows[is_above == side], rng)


class _Neighbourhood:
    """The gaps between successive nearest-neighbour distances, for the first `query_count` rows of a leaf.

    Among independent rows, `j log(d[j + 1] / d[j])` is exponentially distributed with the same mean for every j,
    whatever the density and the dimension (Levina and Bickel, 2004). Each gap is therefore normalized by the mean of
    the row's gaps, excluding the largest.
    """

    def __init__(
        self, columns: FeatureColumns, leaf_rows: IndexArray, max_cluster_sizes: IndexArray, query_count: int
    ) -> None:
        self.leaf_rows = leaf_rows
        coordinates = compute_scaled_coordinates(columns, leaf_rows)
        squared_norms = np.square(coordinates).sum(axis=0)
        cross_terms = coordinates[:, :query_count].T @ (-2 * coordinates)
        self.distances = cross_terms + (squared_norms + 1) + squared_norms[:query_count, None]
        """Squared distances, plus 1 so that their logarithms are finite."""
        np.fill_diagonal(self.distances, np.inf)

        gap_count = min(len(leaf_rows) // 2, MAX_NEIGHBOURS)
        nearest_distances = np.partition(self.distances, gap_count, axis=1)[:, : gap_count + 1]
        self.nearest_distances = np.sort(nearest_distances, axis=1)
        ranks = np.arange(1, gap_count + 1)
        gaps = np.diff(np.log(self.nearest_distances), axis=1) * ranks
        baseline_gaps = (gaps.sum(axis=1) - gaps.max(axis=1)) / (gap_count - 1)
        is_allowed_rank = ranks < max_cluster_sizes[leaf_rows[:query_count], None]
        self.normalized_gaps = np.where(is_allowed_rank, gaps / np.maximum(baseline_gaps, 1e-3)[:, None], 0)

        self.mean_gaps = np.minimum(self.normalized_gaps, MAX_AVERAGED_GAP).mean(axis=0)
        """The mean normalized gap at each neighbour rank."""
        sampling_margin = 4 / math.sqrt(len(gaps))
        self.has_replicates = self.mean_gaps.max() > DISTANCE_GAP_THRESHOLD + sampling_margin

    def find_links(self) -> Float64Array:
        """Return the pairs of replicates as an array of shape (3, pairs): first row, second row and distance.

        Each row's radius ends at its most significant gap, or at the leaf's typical gap if that is further. Two rows
        are linked if each is within the other's radius.
        """
        means = np.maximum(self.mean_gaps, 1)
        log_likelihood_ratios = self.normalized_gaps * (1 - 1 / means) - np.log(means)
        best_ranks = log_likelihood_ratios.argmax(axis=1)
        best_distances = self.nearest_distances[np.arange(len(best_ranks)), best_ranks]
        individual_radii = np.where(log_likelihood_ratios.max(axis=1) > 1, best_distances, 0)

        typical_rank = self.mean_gaps.argmax()
        typical_gaps = self.normalized_gaps[:, typical_rank]
        has_typical_gap = (typical_gaps > 0) & (np.median(typical_gaps) > DISTANCE_GAP_THRESHOLD / 2)
        typical_radii = np.where(has_typical_gap, self.nearest_distances[:, typical_rank], 0)

        radii = np.maximum(individual_radii, typical_radii)
        first, second = np.nonzero(np.triu(self.distances <= np.minimum.outer(radii, radii)))
        return np.array([self.leaf_rows[first], self.leaf_rows[second], self.distances[first, second]], np.float64)


def _cluster_linked_rows(links: Float64Array, max_cluster_sizes: IndexArray) -> IndexArray:
    """Return each row's connected component, after removing the longest `links` of oversized components."""
    # SciPy is slow to import, and most tables have no replicates.
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    row_count = len(max_cluster_sizes)
    endpoints = links[:2].astype(np.intp)
    lengths = links[2]
    while True:
        graph = coo_array((lengths, endpoints), shape=(row_count, row_count))
        clusters: IndexArray = connected_components(graph, directed=False)[1]
        link_cluster_sizes = np.bincount(clusters)[clusters[endpoints[0]]]
        is_oversized = link_cluster_sizes > max_cluster_sizes[endpoints].max(axis=0)
        if not is_oversized.any():
            return clusters
        is_retained = ~is_oversized | (lengths < np.quantile(lengths[is_oversized], RETAINED_LINK_QUANTILE))
        endpoints = endpoints[:, is_retained]
        lengths = lengths[is_retained]
