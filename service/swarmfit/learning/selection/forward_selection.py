"""Ranking of inputs by least-squares forward selection, with products of two inputs as additional terms."""

import numpy as np

from swarmfit.compiled import Float32Array, IndexArray
from swarmfit.learning.fit_context import FitContext

MAX_STEPS = 16
MIN_ROWS_PER_STEP = 4
MAX_PAIR_MULTIPLY_ADDS = 2e8
"""The budget for scoring all pairs once. In a wider table, only the top-ranked inputs are paired."""
MAX_OUTPUTS = 4
"""The number of outputs on which pairs are scored: those with the largest residuals."""


def rank_by_forward_selection(
    inputs: Float32Array, targets: Float32Array, input_order: IndexArray, context: FitContext
) -> list[int]:
    """Return indices of `inputs` in the order in which forward selection adds them. An index may repeat.

    A step adds one input or the product of two, which captures curvature and interactions. The two options are compared
    by their margins: the log-likelihood gain, minus what the best of that many candidates would gain by chance.
    `input_order` lists the inputs best first, and determines which are paired.
    """
    row_count, input_count = inputs.shape
    scored_output_count = min(targets.shape[1], MAX_OUTPUTS)
    max_paired_count = int(np.sqrt(MAX_PAIR_MULTIPLY_ADDS / row_count / scored_output_count))
    paired_indices = input_order[:max_paired_count]
    factors = np.tanh(inputs[:, paired_indices] / 2)  # bounded, so that a few rows cannot dominate a product
    product_squared_norms = np.square(factors).T @ np.square(factors) + 1e-9

    # `input_residuals` and `residuals` stay orthogonal to `basis`, which spans the intercept and the added terms.
    basis = [np.full(row_count, row_count**-0.5, np.float32)]
    input_residuals = inputs.copy()
    residuals = targets - targets.mean(axis=0)
    pending_indices = paired_indices[_find_suppressor_pair(inputs[:, paired_indices], residuals)].tolist()
    should_score_pairs = True
    selection_order: list[int] = []
    for _ in range(min(MAX_STEPS, row_count // MIN_ROWS_PER_STEP)):
        context.raise_if_cancelled()
        squared_norms = np.einsum("ij,ij->j", input_residuals, input_residuals) + 1e-5 * row_count
        gains = np.square(residuals.T @ input_residuals).sum(axis=0) / squared_norms
        best_index = int(gains.argmax())
        next_index = pending_indices.pop() if pending_indices else best_index
        added_indices = [next_index]
        term = inputs[:, next_index]

        if should_score_pairs and next_index == best_index:
            gain_per_nat = 2 * np.square(residuals).sum() / row_count + 1e-12  # twice the residual variance
            single_margin = gains.max() / gain_per_nat - np.log(input_count)
            scored_outputs = np.square(residuals).sum(axis=0).argsort()[-MAX_OUTPUTS:]
            squared_projections = (np.square((factors.T * output) @ factors) for output in residuals.T[scored_outputs])
            pair_gains = sum(squared_projections) / product_squared_norms
            pair_margin = pair_gains.max() / gain_per_nat - 2 * np.log(len(paired_indices))
            if pair_margin > max(single_margin, 0):
                best_pair = list(np.unravel_index(pair_gains.argmax(), pair_gains.shape))
                added_indices = paired_indices[best_pair].tolist()
                term = factors[:, best_pair].prod(axis=1)
            should_score_pairs = max(single_margin, pair_margin) > 0

        # One step of Gram-Schmidt orthogonalization.
        basis_matrix = np.array(basis)
        term = term - basis_matrix.T @ (basis_matrix @ term)
        direction = term / (np.linalg.norm(term) + 1e-9)
        basis.append(direction)
        input_residuals -= np.outer(direction, direction @ input_residuals)
        residuals = residuals - np.outer(direction, direction @ residuals)
        selection_order += added_indices
    return selection_order


def _find_suppressor_pair(inputs: Float32Array, targets: Float32Array) -> list[int]:
    """Return the two inputs that jointly explain far more of `targets` than any single input, or an empty list.

    A spectral band and its baseline are such a pair. Greedy selection would miss it.
    """
    row_count, input_count = inputs.shape
    unit_inputs = inputs / (np.linalg.norm(inputs, axis=0) + 1e-9)
    correlations = unit_inputs.T @ unit_inputs
    target_correlations = targets.T @ unit_inputs / (np.linalg.norm(targets) + 1e-12)
    single_r2 = np.square(target_correlations).sum(axis=0)
    cross_terms = 2 * correlations * (target_correlations.T @ target_correlations)
    pair_r2 = (np.add.outer(single_r2, single_r2) - cross_terms) / (1 - np.square(correlations) + 1e-4)

    unexplained_ratio = (1 - single_r2.max() + 1e-6) / max(1 - pair_r2.max(), 1e-6)
    log_likelihood_gain = row_count / 2 * np.log(unexplained_ratio)
    chance_gain = 2 * np.log(input_count)
    if log_likelihood_gain > chance_gain:
        return list(divmod(int(pair_r2.argmax()), input_count))
    return []
