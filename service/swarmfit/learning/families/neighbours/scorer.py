"""The k-NN fitness of a population of feature subsets or feature weights."""

from collections.abc import Sequence

import numpy as np

from swarmfit.compiled import Float32Array, Float64Array, IndexArray
from swarmfit.learning.families.neighbours.settings import NeighbourSettings
from swarmfit.learning.families.neighbours.tuning import K_GRID
from swarmfit.learning.families.neighbours.validation import NeighbourValidator
from swarmfit.learning.families.neighbours.voting import compute_distance_coefficients
from swarmfit.learning.selection.search import Scorer

L2_PENALTY_BY_KIND = {"feature_selection": 0.3, "feature_scaling": 0.6}
"""The soft vote's penalty on the squared weights, by job kind. A larger one smooths the vote, which fits less noise."""
MIN_SCALE, MAX_SCALE = 1.0, 300.0
"""The range of the soft vote's scale. A seeded search starts between 5 and 17, which suits most data."""


class NeighbourScorer(Scorer):
    """The validation loss of each candidate.

    The soft vote has one hyperparameter, its scale, and an L2 penalty. Under `k: auto`, a candidate gets its best k.
    """

    def __init__(
        self,
        settings: NeighbourSettings,
        validator: NeighbourValidator,
        feature_indices: IndexArray,
        variances: Float64Array,
    ) -> None:
        """`feature_indices` has each encoded input's feature, and `variances` has each feature's variance."""
        self.settings = settings
        self.validator = validator
        self.variances = variances
        # None if every feature has exactly one input, so that the weights need no expansion.
        self.feature_indices = feature_indices if len(feature_indices) > len(variances) else None
        self.hyperparameter_count = 1 if settings.objective == "soft" else 0
        self.is_squared = settings.distance == "euclidean"
        # Normalizing by the dispersions makes the scale independent of the scaler.
        self.dispersions = variances if self.is_squared else np.sqrt(variances)
        self.l2_penalty = L2_PENALTY_BY_KIND[settings.kind] / len(validator.scored_indices)
        self.k_values: Sequence[int] | None = None
        if settings.k == "auto":
            self.k_values = K_GRID
        elif settings.k:
            self.k_values = [settings.k]

    def __call__(self, weights: Float32Array, hyperparameters: Float32Array) -> Float64Array:
        weights = self.scale_weights(weights, hyperparameters)
        input_weights = weights if self.feature_indices is None else weights.take(self.feature_indices, axis=-1)
        coefficients = np.ascontiguousarray(compute_distance_coefficients(input_weights, self.settings.distance))
        fitness = self.validator.score_candidates(coefficients, self.k_values)
        if not self.hyperparameter_count:
            return fitness
        return fitness + self.l2_penalty * self.compute_squared_norm(weights)

    def scale_weights(self, weights: Float32Array, hyperparameters: Float32Array) -> Float32Array:
        """Return `weights` rescaled so that each candidate's typical distance equals its soft vote's scale.

        A top-k vote does not depend on the scale, so its weights are returned unchanged.
        """
        if not self.hyperparameter_count:
            return weights
        coefficients = np.square(weights, dtype=np.float64) if self.is_squared else weights.astype(np.float64)
        typical_distances = np.einsum("ij,j->i", coefficients, self.dispersions)
        factors = decode_scale(hyperparameters) / np.where(typical_distances > 1e-12, typical_distances, 1)
        coefficients *= factors[:, None]
        scaled_weights = np.sqrt(coefficients) if self.is_squared else coefficients
        return scaled_weights.astype(np.float32)

    def compute_squared_norm(self, weights: Float32Array) -> Float64Array:
        """Return the sum of the squared weights, as they would be on standardized features."""
        return np.asarray(np.einsum("...j,j->...", np.square(weights, dtype=np.float64), self.variances))


def decode_scale(hyperparameters: Float32Array) -> Float64Array:
    """Return each candidate's scale, mapping its coordinate in [0, 1] log-uniformly to [MIN_SCALE, MAX_SCALE]."""
    return MIN_SCALE * (MAX_SCALE / MIN_SCALE) ** hyperparameters[:, 0].astype(np.float64)
