"""Solvers for ridge and kernel ridge regression that also return out-of-sample residuals."""

from collections.abc import Callable

import numpy as np
from scipy.linalg import get_lapack_funcs, lapack

from swarmfit.compiled import BoolArray, Float64Array, IndexArray
from swarmfit.learning.data.study_design import Split
from swarmfit.learning.fit_context import MULTIPLY_ADDS_PER_CHUNK, FitContext

RIDGE_PENALTY_FRACTIONS = 10.0 ** np.arange(-7, 3.1, 0.5)
"""The grid of ridge penalties, as fractions of the total variance of the inputs."""
MIN_RELATIVE_EIGENVALUE = 1e-10
"""The fraction of a Gram matrix's largest eigenvalue below which an eigenvalue is treated as 0."""
ROWS_PER_CHUNK = 2048
MIN_REFITTED_GROUP_ROWS = 64
"""The size below which a group's block is always cheap enough to solve at every ridge penalty."""


def compute_leave_group_out_residuals(
    residuals: Float64Array,
    groups: IndexArray,
    diagonal: Float64Array,
    compute_blocks: Callable[[IndexArray], Float64Array],
) -> Float64Array:
    """Return the residuals that refitting without each row's group would give: `A[g, g]⁻¹ residuals[g]` for group g.

    In ridge regression, A is `I - H` for the hat matrix H, and `residuals` are the training residuals. In kernel ridge
    regression, A is the inverse of the noisy kernel matrix, and `residuals` are the dual coefficients.

    `diagonal` is the diagonal of A. `compute_blocks` takes a matrix of row indices, with one row for each of several
    groups of equal size, and returns their stacked diagonal blocks of A.
    """
    held_out_residuals = residuals / diagonal[:, None]  # already final for groups of one row
    group_sizes = np.bincount(groups)[groups]
    for group_size in np.unique(group_sizes[group_sizes > 1]):
        rows = np.flatnonzero(group_sizes == group_size)
        rows_by_group = rows[groups[rows].argsort(kind="stable")].reshape(-1, group_size)
        held_out_residuals[rows_by_group] = np.linalg.solve(compute_blocks(rows_by_group), residuals[rows_by_group])
    return held_out_residuals


def solve_kernel_ridge(
    kernel_matrix: Float64Array, noise_variances: Float64Array, targets: Float64Array, validation_groups: IndexArray
) -> tuple[Float64Array, Float64Array]:
    """Return the dual coefficients `(K + 1 + diag(noise_variances))⁻¹ targets`, and leave-one-group-out residuals.

    The residuals are those of the last `len(validation_groups)` rows, whose groups `validation_groups` gives. Only the
    lower triangle of `kernel_matrix` (K) is read, and it is overwritten.
    """
    factorize, solve_factorized, invert_triangular = get_lapack_funcs(("potrf", "potrs", "trtri"), (kernel_matrix,))
    # The constant kernel gives the model an intercept. Without one, centering would leak a held-out row's target.
    kernel_matrix += 1
    kernel_matrix.flat[:: len(kernel_matrix) + 1] += noise_variances
    cholesky_factor, status = factorize(kernel_matrix.T, overwrite_a=True)
    assert status == 0
    dual_coefficients = solve_factorized(cholesky_factor, targets)[0].astype(np.float64)

    if np.bincount(validation_groups).max() == len(targets):  # leaving out the only group would leave no training rows
        return dual_coefficients, dual_coefficients

    # The trailing block of the inverse is `inverse_factor @ inverse_factor.T`, so the rest need not be inverted.
    validation_rows = slice(-len(validation_groups), None)
    inverse_factor, _ = invert_triangular(cholesky_factor[validation_rows, validation_rows], overwrite_c=True)
    inverse_diagonal = np.einsum("ij,ij->i", inverse_factor, inverse_factor)

    def compute_inverse_blocks(rows: IndexArray) -> Float64Array:
        return inverse_factor[rows] @ inverse_factor[rows].mT

    residuals = compute_leave_group_out_residuals(
        dual_coefficients[validation_rows], validation_groups, inverse_diagonal, compute_inverse_blocks
    )
    return dual_coefficients, residuals


def solve_ridge(
    centered_inputs: Float64Array, targets: Float64Array, groups: IndexArray
) -> tuple[Float64Array, Float64Array]:
    """Return the ridge coefficients and each row's leave-one-group-out residual, at the penalty that minimizes those.

    One eigendecomposition serves the whole grid of penalties. With the inputs' left singular vectors U and squared
    singular values λ, the hat matrix is `1 / n + U diag(λ / (λ + penalty)) Uᵀ`, where `1 / n` is due to the intercept.
    """
    row_count = len(centered_inputs)
    eigenvalues, left_vectors = _decompose(centered_inputs)
    projected_targets = left_vectors.T @ targets
    squared_left_vectors = np.square(left_vectors)

    refitted_masks = [groups == group for group in _select_refitted_groups(groups, rank=len(eigenvalues))]
    refits = [
        (mask, _refit_without_rows(left_vectors * np.sqrt(eigenvalues), targets, mask)) for mask in refitted_masks
    ]
    # As groups of one, the refitted rows need no blocks.
    block_groups = np.where(np.any(refitted_masks, axis=0), groups.max() + 1 + np.arange(row_count), groups)

    def compute_held_out_residuals(penalty: float) -> Float64Array:
        shrinkage = eigenvalues / (eigenvalues + penalty)

        def compute_blocks(rows: IndexArray) -> Float64Array:
            hat_blocks = (left_vectors[rows] * shrinkage) @ left_vectors[rows].mT
            return np.asarray(np.eye(rows.shape[1]) - 1 / row_count - hat_blocks)

        training_residuals = targets - left_vectors @ (shrinkage[:, None] * projected_targets)
        if groups.max() == 0:  # leaving out the only group would leave no training rows
            return training_residuals
        diagonal = 1 - 1 / row_count - squared_left_vectors @ shrinkage
        residuals = compute_leave_group_out_residuals(training_residuals, block_groups, diagonal, compute_blocks)
        for mask, compute_refit_residuals in refits:
            residuals[mask] = compute_refit_residuals(penalty)
        return residuals

    total_variance = max(eigenvalues.sum() / row_count, 1e-9)
    penalties = RIDGE_PENALTY_FRACTIONS * total_variance
    best_penalty = min(penalties, key=lambda penalty: np.square(compute_held_out_residuals(penalty)).sum())
    dual_coefficients = left_vectors @ (projected_targets / (eigenvalues + best_penalty)[:, None])
    return centered_inputs.T @ dual_coefficients, compute_held_out_residuals(best_penalty)


def _decompose(matrix: Float64Array) -> tuple[Float64Array, Float64Array]:
    """Return the nonzero squared singular values of `matrix` and their left singular vectors."""
    row_count, column_count = matrix.shape
    is_wide = column_count > row_count
    eigenvalues, eigenvectors = np.linalg.eigh(matrix @ matrix.T if is_wide else matrix.T @ matrix)
    is_nonzero = eigenvalues > MIN_RELATIVE_EIGENVALUE * eigenvalues.max(initial=1e-10)
    eigenvalues = eigenvalues[is_nonzero]
    eigenvectors = eigenvectors[:, is_nonzero]
    return eigenvalues, eigenvectors if is_wide else matrix @ (eigenvectors / np.sqrt(eigenvalues))


def _select_refitted_groups(groups: IndexArray, rank: int) -> IndexArray:
    """Return the groups for which one refit takes fewer multiply-adds than solving their block at every penalty."""
    sizes = np.bincount(groups).astype(np.float64)
    remaining_row_counts = len(groups) - sizes
    refit_ranks = np.minimum(remaining_row_counts, rank)
    refit_costs = 2 * len(groups) * rank * refit_ranks + 10 * refit_ranks**3
    block_costs = len(RIDGE_PENALTY_FRACTIONS) * sizes**2 * (rank + sizes)
    return np.flatnonzero((sizes >= MIN_REFITTED_GROUP_ROWS) & (remaining_row_counts > 0) & (refit_costs < block_costs))


def _refit_without_rows(
    inputs: Float64Array, targets: Float64Array, is_held_out: BoolArray
) -> Callable[[float], Float64Array]:
    """Return a function from a penalty to the held-out rows' residuals, under a ridge fit to the other rows."""
    inputs = inputs - inputs[~is_held_out].mean(axis=0)
    targets = targets - targets[~is_held_out].mean(axis=0)
    training_inputs = inputs[~is_held_out]
    eigenvalues, left_vectors = _decompose(training_inputs)
    projected_targets = left_vectors.T @ targets[~is_held_out]
    projected_inputs = inputs[is_held_out] @ (training_inputs.T @ left_vectors)
    held_out_targets = targets[is_held_out]
    return lambda penalty: held_out_targets - projected_inputs @ (projected_targets / (eigenvalues + penalty)[:, None])


def solve_normal_equations(
    compute_basis: Callable[[IndexArray], Float64Array],
    penalty_matrices: list[Float64Array],
    targets: Float64Array,
    holdout_split: Split,
    validation_indices: IndexArray,
    context: FitContext,
) -> tuple[Float64Array, Float64Array]:
    """Solve `(XᵀX + P) β = Xᵀ targets` in one pass over the rows, and return β and the validation residuals.

    X consists of the columns that `compute_basis` returns for given row indices, then an unpenalized intercept. P is
    the one of `penalty_matrices` whose fit to the training rows of `holdout_split` has the least squared error on
    `validation_indices`, which are among the holdout rows. The residuals come from that fit, and β from a refit to all
    rows. Only the lower triangle of a penalty matrix is read.
    """
    column_count = len(penalty_matrices[0]) + 1

    def build_design_matrix(rows: IndexArray) -> Float64Array:
        return np.column_stack([compute_basis(rows), np.ones(len(rows))])

    def accumulate_cross_products(rows: IndexArray) -> Float64Array:
        """Return the augmented matrix `[XᵀX, Xᵀ targets]` of `rows`."""

        def compute_cross_products(chunk: slice) -> Float64Array:
            design_matrix = build_design_matrix(rows[chunk])
            return np.column_stack([design_matrix.T @ design_matrix, design_matrix.T @ targets[rows[chunk]]])

        total = np.zeros((column_count, column_count + targets.shape[1]))
        cost_per_row = MULTIPLY_ADDS_PER_CHUNK / ROWS_PER_CHUNK
        for chunk_products in context.map_chunks(compute_cross_products, len(rows), cost_per_row):
            total += chunk_products
        return total

    def solve_penalized(cross_products: Float64Array, penalty_matrix: Float64Array) -> Float64Array:
        context.raise_if_cancelled()
        matrix = cross_products[:, :column_count] + np.pad(penalty_matrix, (0, 1))
        matrix.flat[:: column_count + 1] += 1e-12 * matrix.trace()  # jitter keeps it positive definite
        _, solution, _ = lapack.dposv(matrix.T, cross_products[:, column_count:], overwrite_a=True)
        return np.asarray(solution)

    training_rows, holdout_rows = holdout_split
    training_products = accumulate_cross_products(training_rows)
    validation_design = build_design_matrix(validation_indices)
    residuals_by_penalty = [
        targets[validation_indices] - validation_design @ solve_penalized(training_products, penalty_matrix)
        for penalty_matrix in penalty_matrices
    ]
    best_index = int(np.argmin([np.square(residuals).sum() for residuals in residuals_by_penalty]))
    all_products = training_products + accumulate_cross_products(holdout_rows)
    return solve_penalized(all_products, penalty_matrices[best_index]), residuals_by_penalty[best_index]
