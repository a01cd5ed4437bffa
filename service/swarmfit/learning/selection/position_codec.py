"""The mapping between an optimizer's positions and feature weights."""

import numpy as np

from swarmfit.compiled import BoolArray, Float32Array, IndexArray
from swarmfit.learning.settings import SearchSettings, SelectionSettings
from swarmfit.optimizers.base import SearchSpace

SELECTION_THRESHOLD = 0.5
"""The coordinate above which a feature is selected."""
SELECTED_COORDINATE = np.float32(0.9)
UNSELECTED_COORDINATE = np.float32(0.1)


class PositionCodec:
    """The layout of a position: a coordinate in [0, 1] per free feature, then one per hyperparameter of the scorer.

    A feature is free unless `forced_mask` includes it in every subset. Decoding is deterministic and repairs invalid
    positions, so the returned solution is exactly the one that was scored.
    """

    def __init__(self, settings: SearchSettings, forced_mask: BoolArray, hyperparameter_count: int) -> None:
        self.forced_mask = forced_mask
        self.free_indices = np.flatnonzero(~forced_mask)
        self.hyperparameter_count = hyperparameter_count
        # Dropping constant columns may leave no free feature, or fewer features than `min_features`.
        self.dimension_count = max(len(self.free_indices) + hyperparameter_count, 1)
        self.subset_sizes: range | None = None
        """The allowed numbers of free features in a subset, or None for feature scaling."""
        if isinstance(settings, SelectionSettings):
            sizes = settings.get_subset_sizes(len(forced_mask))
            self.subset_sizes = range(min(sizes.start, len(self.free_indices)), sizes.stop)

    def build_search_space(self, initial_positions: Float32Array | None) -> SearchSpace:
        return SearchSpace(self.dimension_count, 0, 1, initial_positions, self.subset_sizes, self.hyperparameter_count)

    def decode_weights(self, positions: Float32Array) -> Float32Array:
        """Return the weights as `[candidate, feature]`. For feature scaling, an all-zero candidate becomes all ones."""
        coordinates = positions[:, : len(self.free_indices)]
        if self.subset_sizes is not None:
            return self._decode_subsets(coordinates, self.subset_sizes)
        has_nonzero_weight = coordinates.any(axis=1, keepdims=True)
        if has_nonzero_weight.all():
            return coordinates
        return np.where(has_nonzero_weight, coordinates, 1)

    def encode_subset(self, subset: BoolArray) -> Float32Array:
        """Return a position that decodes to `subset`."""
        coordinates = np.where(subset[self.free_indices], SELECTED_COORDINATE, UNSELECTED_COORDINATE)
        return np.resize(coordinates, self.dimension_count)

    def decode_hyperparameters(self, positions: Float32Array) -> Float32Array:
        return positions[:, self.dimension_count - self.hyperparameter_count :]

    def _decode_subsets(self, coordinates: Float32Array, sizes: range) -> Float32Array:
        """Return 0/1 weights. A subset of invalid size takes the nearest valid number of its highest coordinates."""
        is_selected = coordinates > SELECTION_THRESHOLD
        counts = is_selected.sum(axis=1)
        allowed_counts = counts.clip(sizes[0], sizes[-1])
        needs_repair = allowed_counts != counts
        if needs_repair.any():
            ranks = (-coordinates[needs_repair]).argsort(axis=1, kind="stable").argsort(axis=1)
            is_selected[needs_repair] = ranks < allowed_counts[needs_repair, None]
        weights = np.ones((len(is_selected), len(self.forced_mask)), np.float32)
        weights[:, self.free_indices] = is_selected
        return weights

    def generate_initial_positions(self, rankings: IndexArray, count: int, rng: np.random.Generator) -> Float32Array:
        """Return `count` random positions, each of which favours the top n features of one ranking.

        `rankings` holds ranks as `[ranking, feature]`, and is used round-robin. The values of n are log-spaced.
        """
        free_count = len(self.free_indices)
        if self.subset_sizes:
            min_size = max(self.subset_sizes[0], 1)
            max_size = max(self.subset_sizes[-1], 1)
            max_unfavoured_coordinate = 0.4  # below SELECTION_THRESHOLD
        else:
            min_size = 1
            max_size = free_count
            max_unfavoured_coordinate = 0.1
        free_ranks = rankings[:, self.free_indices].argsort(axis=1).argsort(axis=1)
        ranking_indices = np.arange(count) % len(rankings)
        favoured_counts = np.geomspace(max_size, min_size, count).round()
        is_favoured = free_ranks[ranking_indices] < favoured_counts[:, None]

        positions = rng.random((count, self.dimension_count), np.float32)
        coordinates = positions[:, :free_count]
        favoured_coordinates = 0.6 + 0.4 * coordinates  # uniform in [0.6, 1]
        coordinates[:] = np.where(is_favoured, favoured_coordinates, max_unfavoured_coordinate * coordinates)
        hyperparameters = positions[:, free_count:]
        hyperparameters[:] = 0.3 + 0.2 * hyperparameters  # uniform in [0.3, 0.5], as `Scorer` specifies
        return positions
