"""Filter ranking of the features, which seeds the search and limits its number of dimensions."""

from dataclasses import dataclass

import numpy as np

from swarmfit.compiled import BoolArray, Float32Array, Float64Array, IndexArray
from swarmfit.compiled.distances import PointSet
from swarmfit.learning.data.encoding import Encoder
from swarmfit.learning.data.samples import Samples
from swarmfit.learning.fit_context import FitContext
from swarmfit.learning.selection.forward_selection import rank_by_forward_selection
from swarmfit.learning.settings import SearchSettings

MAX_ROWS = 2000
"""The size of the subsample on which features are ranked. ReliefF's cost is quadratic in it."""
RELIEF_NEIGHBOUR_COUNT = 10


@dataclass(frozen=True, eq=False)
class ScreeningResult:
    """The features that pass screening, and their ranks."""

    samples: Samples
    """The samples, restricted to the features to search."""
    forced_mask: BoolArray
    """A mask of the features that every subset must include."""
    ranks: IndexArray
    """The ranks as `[ranking, feature]`, in the layout of `rank_features`."""
    is_constant: bool
    """Whether every column is constant. A model needs a column, so the first is retained as a placeholder."""


def screen_features(
    samples: Samples,
    search_indices: IndexArray,
    settings: SearchSettings,
    rng: np.random.Generator,
    context: FitContext,
    use_forward_selection: bool = False,
) -> ScreeningResult:
    """Return the forced features and the top-ranked others, up to the number that `settings` allows.

    A column that is constant in the rows `search_indices` is dropped unless it is forced, because the search would give
    it an arbitrary weight.
    """
    forced_names = set(settings.forced_features)
    forced_mask = np.array([feature.name in forced_names for feature in samples.features])
    values = samples.values[search_indices]
    is_varying = np.fmax.reduce(values) > np.fmin.reduce(values)
    usable_columns = np.flatnonzero(is_varying | forced_mask)
    is_constant = len(usable_columns) == 0
    if is_constant:
        usable_columns = np.array([0])
    samples = samples.select_columns(usable_columns)
    forced_mask = forced_mask[usable_columns]

    usable_count = len(usable_columns)
    searched_count = settings.count_searched_features(usable_count)
    if settings.seeding or searched_count < usable_count:
        ranks = rank_features(samples, rng, context, use_forward_selection)
    else:
        ranks = np.arange(usable_count)[None]
    priority_order = np.lexsort((ranks[0], ~forced_mask))  # forced features first, then by combined rank
    columns = np.sort(priority_order[:searched_count])
    return ScreeningResult(samples.select_columns(columns), forced_mask[columns], ranks[:, columns], is_constant)


def rank_features(
    samples: Samples, rng: np.random.Generator, context: FitContext, use_forward_selection: bool = False
) -> IndexArray:
    """Return the features' ranks as `[ranking, feature]`, where rank 0 is the best.

    The first ranking combines the others by each feature's best rank. The others are ReliefF, which detects
    interactions, the F-score and, if `use_forward_selection`, the order of forward selection.
    """
    samples = samples.subsample(MAX_ROWS, rng)
    encoder = Encoder.fit(samples, "standard")
    inputs = encoder.encode(samples.values).astype(np.float32)
    between_class_sums, total_sums = map(encoder.sum_per_feature, _compute_sums_of_squares(inputs, samples))
    between_class_fractions = between_class_sums / np.maximum(total_sums, 1e-30)  # monotonic in the F-score
    relieff_scores = encoder.sum_per_feature(compute_relieff_scores(inputs, samples, context))
    scores = np.stack([relieff_scores, between_class_fractions])
    scores[:, total_sums == 0] = -np.inf
    ranks = (-scores).argsort(axis=1, kind="stable").argsort(axis=1)

    if use_forward_selection:
        f_score_ranks = ranks[1]
        input_order = f_score_ranks[encoder.feature_indices].argsort(kind="stable")
        targets = samples.encoded_targets.astype(np.float32)
        added_features = encoder.feature_indices[rank_by_forward_selection(inputs, targets, input_order, context)]
        # The features that forward selection did not add follow in order of F-score.
        feature_order = list(dict.fromkeys([*added_features.tolist(), *f_score_ranks.argsort().tolist()]))
        ranks = np.vstack([ranks, np.argsort(feature_order)])

    combined_order = np.lexsort((ranks.max(axis=0), ranks.min(axis=0)))  # by best rank; the worst breaks ties
    return np.vstack([combined_order.argsort(), ranks])


def _compute_sums_of_squares(inputs: Float32Array, samples: Samples) -> tuple[Float64Array, Float64Array]:
    """Return the between-class and the total sum of squares of each column of the centered `inputs`."""
    between_class_sums = np.zeros(inputs.shape[1])
    for label in np.unique(samples.design.strata):
        class_inputs = inputs[samples.design.strata == label]
        between_class_sums += len(class_inputs) * np.square(class_inputs.mean(axis=0, dtype=np.float64))
    total_sums = np.einsum("ij,ij->j", inputs, inputs, dtype=np.float64)
    return between_class_sums, total_sums


def compute_relieff_scores(inputs: Float32Array, samples: Samples, context: FitContext) -> Float64Array:
    """Return each input's ReliefF score: the sum over rows of its difference to the nearest misses minus that to hits.

    Hits are neighbours of the row's class, and misses are those of another class. Both come from other subjects. As in
    Kononenko's ReliefF, every other class supplies its nearest misses, weighted by its fraction of the rows.
    """
    row_count, input_count = inputs.shape
    strata = samples.design.strata
    subjects = samples.design.exclusion_groups
    points = PointSet(inputs, squared=False, subjects=subjects)
    coefficients = np.ones(input_count, np.float32)
    indices_by_class = {label: np.flatnonzero(strata == label) for label in np.unique(strata)}

    def sum_margins(chunk: slice) -> Float64Array:
        distances = points.compute_distances(inputs[chunk], coefficients, subjects[chunk])
        hit_differences = np.zeros(inputs[chunk].shape)
        has_hits = np.zeros(len(distances), bool)
        miss_difference_sums = np.zeros(inputs[chunk].shape)
        miss_weight_sums = np.zeros(len(distances))
        for label, class_indices in indices_by_class.items():
            class_distances = distances[:, class_indices]
            differences, has_neighbours = _average_neighbour_differences(inputs, chunk, class_indices, class_distances)
            is_same_class = strata[chunk] == label
            hit_differences[is_same_class] = differences[is_same_class]
            has_hits[is_same_class] = has_neighbours[is_same_class]
            miss_weights = np.where(has_neighbours & ~is_same_class, len(class_indices), 0)
            miss_difference_sums += miss_weights[:, None] * differences
            miss_weight_sums += miss_weights
        has_margin = has_hits & (miss_weight_sums > 0)
        miss_differences = miss_difference_sums[has_margin] / miss_weight_sums[has_margin, None]
        return np.asarray((miss_differences - hit_differences[has_margin]).sum(axis=0))

    neighbours_per_row = int(np.bincount(strata).clip(max=RELIEF_NEIGHBOUR_COUNT).sum())
    row_cost = (input_count + 64) * (row_count + 32 * neighbours_per_row)
    return sum(context.map_chunks(sum_margins, row_count, row_cost), np.zeros(input_count))


def _average_neighbour_differences(
    inputs: Float32Array, chunk: slice, class_indices: IndexArray, distances: Float32Array
) -> tuple[Float32Array, BoolArray]:
    """Return the mean absolute differences, as `[row, input]`, between `chunk` and its neighbours in `class_indices`.

    Also return a mask of the rows that have such a neighbour. `distances` is infinite within a subject.
    """
    neighbour_count = min(RELIEF_NEIGHBOUR_COUNT, len(class_indices))
    nearest = distances.argpartition(neighbour_count - 1, axis=1)[:, :neighbour_count]
    is_other_subject = np.isfinite(np.take_along_axis(distances, nearest, axis=1))
    valid_counts = is_other_subject.sum(axis=1, keepdims=True)
    neighbour_weights = (is_other_subject / np.maximum(valid_counts, 1)).astype(np.float32)
    differences = np.abs(inputs[class_indices[nearest]] - inputs[chunk, None])
    return np.einsum("rk,rkc->rc", neighbour_weights, differences), np.asarray(is_other_subject.any(axis=1))
