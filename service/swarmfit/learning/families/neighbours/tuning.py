"""Tuning of the voting rule after the weight search. All rows vote, and a subsample of them is scored."""

import numpy as np

from swarmfit.compiled import Float32Array, Float64Array
from swarmfit.learning.data.splits import MAX_SCORED_ROWS
from swarmfit.learning.families.neighbours.validation import NeighbourValidator

K_GRID = (1, 3, 5, 7, 11, 15, 21)
DISTANCE_SCALE_GRID = 2.0 ** (np.arange(-2, 9) / 4)
"""The factors on the soft vote's distances that calibration tries."""
CLASS_WEIGHT_EXPONENTS = (0.0, 0.25, 0.5, 0.75, 1.0)
"""The powers of the balanced class weights that calibration tries, from unweighted to fully balanced."""
CALIBRATION_L2_PENALTY = 0.1
"""The L2 penalty during calibration, which is weaker than the search's."""


def select_k(validator: NeighbourValidator, coefficients: Float32Array, rng: np.random.Generator) -> int:
    """Return the k in `K_GRID` with the lowest validation loss."""
    row_indices = validator.samples.design.subsample(MAX_SCORED_ROWS, rng)
    losses = validator.score_levels(coefficients, False, np.array(K_GRID, float), row_indices)
    return K_GRID[losses.argmin()]


def calibrate_soft_vote(
    validator: NeighbourValidator,
    coefficients: Float32Array,
    squared_norm: float,
    is_balanced: bool,
    rng: np.random.Generator,
) -> tuple[float, Float64Array]:
    """Return the factor on the soft vote's distances and the class weights that minimize the penalized Brier score.

    The search prefers a smooth vote, which limits overfitting but lets large classes outvote small ones. It may also
    have used only a subsample, in which neighbours are further apart. Two parameters can be fitted afterwards with far
    less regularization. `squared_norm` is the quantity that the search's L2 penalty applies to, at a factor of 1.
    """
    samples = validator.samples
    target = samples.target
    row_indices = samples.design.subsample(MAX_SCORED_ROWS, rng)
    penalties = CALIBRATION_L2_PENALTY * squared_norm / len(row_indices) * DISTANCE_SCALE_GRID**2
    if not target.outputs_are_probabilities:
        # The loss is doubled to match the Brier score, which counts an error in two classes.
        losses = 2 * validator.score_levels(coefficients, True, DISTANCE_SCALE_GRID, row_indices)
        return float(DISTANCE_SCALE_GRID[np.argmin(losses + penalties)]), np.ones(1)

    vote_fractions = validator.compute_vote_fractions(coefficients, True, DISTANCE_SCALE_GRID, row_indices)
    one_hot_labels = target.encode_labels(samples.labels[row_indices])[:, None]
    balanced_weights = target.compute_output_weights(samples.labels, True)
    exponents = (0.0,) if is_balanced else CLASS_WEIGHT_EXPONENTS  # balanced votes need no further weighting
    class_factor_grid = [balanced_weights**exponent for exponent in exponents]

    def compute_brier_scores(class_factors: Float64Array) -> Float64Array:
        probabilities = vote_fractions * class_factors
        probabilities /= probabilities.sum(axis=2, keepdims=True)
        squared_errors = np.square(probabilities - one_hot_labels).sum(axis=2)
        return validator.average_losses(squared_errors, row_indices)

    scores = [compute_brier_scores(class_factors) + penalties for class_factors in class_factor_grid]
    exponent_index, scale_index = divmod(int(np.argmin(scores)), len(DISTANCE_SCALE_GRID))
    class_weights = target.compute_output_weights(samples.labels, is_balanced) * class_factor_grid[exponent_index]
    return float(DISTANCE_SCALE_GRID[scale_index]), class_weights
