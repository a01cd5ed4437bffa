"""Local search over feature subsets. It is deterministic, so different seeds tend to reach the same panel."""

from collections.abc import Callable, Iterable

import numpy as np

from swarmfit.compiled import BoolArray, Float32Array, Float64Array, IndexArray
from swarmfit.learning.selection.position_codec import PositionCodec

PREFIX_SIZES = (1, 2, 3, 4, 5, 6, 8, 10, 13, 16, 20, 26, 34, 48, 64, 100)
"""The lengths of the prefixes of a ranking that are tried as initial subsets."""
SWAP_CANDIDATE_COUNT = 4
"""The number of best additions that are also tried as a replacement for each selected feature."""


class HillClimber:
    """A hill climber that adds, removes or swaps one feature at a time. A subset is a boolean mask of the features."""

    def __init__(self, scorer: Callable[[Float32Array, Float32Array], Float64Array], codec: PositionCodec) -> None:
        assert codec.subset_sizes is not None
        self._scorer = scorer
        self.forced_mask = codec.forced_mask
        self.free_indices = codec.free_indices
        self.min_size = codec.subset_sizes[0]
        self.max_size = codec.subset_sizes[-1]

    def find_initial_subset(self, feature_orders: Iterable[IndexArray]) -> BoolArray:
        """Return the local optimum that is reached from the best prefix of any of `feature_orders`."""
        max_prefix_size = min(self.max_size, len(self.free_indices))
        sizes = np.unique(np.clip(PREFIX_SIZES, self.min_size, max_prefix_size))
        free_orders = [order[~self.forced_mask[order]] for order in feature_orders]
        prefixes = np.array(
            [_toggle_features(self.forced_mask, order[:size]) for order in free_orders for size in sizes]
        )
        best_prefix = prefixes[self._score_subsets(prefixes).argmin()]
        subset, _, _ = self.optimize_subset(best_prefix)
        return subset

    def optimize_subset(self, subset: BoolArray) -> tuple[BoolArray, float, int]:
        """Climb from `subset` until no move improves it. Return the final subset, its fitness and the step count."""
        fitness = self._score_subsets(subset[None])[0]
        step_count = 0
        while len(self.free_indices):
            previous_step_count = step_count
            for move in self._propose_moves(subset, fitness):
                candidate = _toggle_features(subset, move)
                candidate_fitness = self._score_subsets(candidate[None])[0]
                if candidate_fitness < fitness:
                    subset = candidate
                    fitness = candidate_fitness
                    step_count += 1
            if step_count == previous_step_count:
                break
        return subset, float(fitness), step_count

    def _propose_moves(self, subset: BoolArray, fitness: float) -> list[list[int]]:
        """Return the additions and removals that improve on `fitness`, best first, or else the most promising swaps.

        A move is a list of the features to toggle.
        """
        toggled_subsets = np.array([_toggle_features(subset, [feature]) for feature in self.free_indices.tolist()])
        toggled_fitness = self._score_subsets(toggled_subsets)
        ranked_features = self.free_indices[toggled_fitness.argsort(kind="stable")]
        improving_count = np.count_nonzero(toggled_fitness < fitness)
        if improving_count:
            return [[feature] for feature in ranked_features[:improving_count].tolist()]

        is_selected = subset[ranked_features]
        additions = ranked_features[~is_selected]
        if np.isfinite(toggled_fitness).all():  # at a size limit some toggles have no score, so all swaps are tried
            additions = additions[:SWAP_CANDIDATE_COUNT]
        removals = ranked_features[is_selected]
        return [[removal, addition] for removal in removals.tolist() for addition in additions.tolist()]

    def _score_subsets(self, subsets: BoolArray) -> Float64Array:
        """Return each subset's fitness, which is infinite if its size is outside the limits."""
        sizes = subsets[:, self.free_indices].sum(axis=1)
        is_allowed = (self.min_size <= sizes) & (sizes <= self.max_size)
        fitness = np.full(len(subsets), np.inf)
        if is_allowed.any():
            weights = subsets[is_allowed].astype(np.float32)
            no_hyperparameters = np.empty((len(weights), 0), np.float32)
            fitness[is_allowed] = self._scorer(weights, no_hyperparameters)
        return fitness


def _toggle_features(subset: BoolArray, features: IndexArray | list[int]) -> BoolArray:
    toggled_subset = subset.copy()
    toggled_subset[features] ^= True
    return toggled_subset
