"""Ridge regression at its best validated penalty, and the marginal likelihood of a Bayesian linear model."""

import numpy as np
from scipy.linalg import lapack

from swarmfit.compiled import Float32Array, Float64Array, IndexArray
from swarmfit.learning.families.least_squares.input_warping import InputWarpName
from swarmfit.learning.families.least_squares.marginal_likelihood import (
    RowBlocks,
    compute_negative_log_bayes_factor,
    count_independent_outputs,
)
from swarmfit.learning.families.least_squares.problem import LeastSquaresProblem
from swarmfit.learning.families.least_squares.solvers import (
    RIDGE_PENALTY_FRACTIONS,
    solve_normal_equations,
    solve_ridge,
)
from swarmfit.learning.families.linear.decision_function import LinearDecisionFunction

SIGNAL_TO_NOISE_RATIOS = 10.0 ** np.arange(-2, 5.5, 0.5)
"""The ratios of a coefficient's prior variance to the noise variance over which the marginal likelihood is averaged."""
MAX_NORMAL_EQUATION_INPUTS = 1000
"""The maximum number of inputs in the normal equations, whose cost per row is quadratic in that number."""
COVARIANCE_SHRINKAGE = 0.05
"""The ridge on the within-class covariance in discriminant analysis, as a fraction of the mean variance."""


def fit_ridge(
    problem: LeastSquaresProblem, warp_name: InputWarpName | None, input_scales: Float64Array | float = 1.0
) -> tuple[LinearDecisionFunction, Float64Array]:
    """Return the fitted decision function, and its residuals on the validation rows.

    Inputs are multiplied by `input_scales` for the fit, so an input with a larger scale is penalized less.
    """
    input_warp, inputs = (None, problem.inputs) if warp_name is None else problem.get_warped_inputs(warp_name)
    input_count = inputs.shape[1]
    scales = np.broadcast_to(input_scales, input_count)
    input_means = inputs.mean(axis=0, dtype=np.float64)
    problem.context.raise_if_cancelled()

    if problem.holdout_split is None:
        scaled_inputs = (inputs - input_means) * scales
        groups = problem.samples.design.exclusion_groups
        coefficient_matrix, all_residuals = solve_ridge(scaled_inputs, problem.centered_targets, groups)
        residuals = all_residuals[problem.validation_indices]
        intercept = problem.target_mean
    else:
        columns = _select_strongest_inputs(inputs, problem.centered_targets)
        column_count = len(columns)
        # Each penalty costs a factorization, so the grid gets coarser as the matrix gets larger.
        grid_stride = 2 + column_count // 500
        penalty_fractions = RIDGE_PENALTY_FRACTIONS[::grid_stride]
        penalty_matrices = [np.eye(column_count) * fraction * column_count for fraction in penalty_fractions]
        solution, residuals = solve_normal_equations(
            lambda rows: ((inputs[rows] - input_means) * scales)[:, columns],
            penalty_matrices,
            problem.centered_targets,
            problem.holdout_split,
            problem.validation_indices,
            problem.context,
        )
        coefficient_matrix = np.zeros((input_count, solution.shape[1]))
        coefficient_matrix[columns] = solution[:-1]
        intercept = problem.target_mean + solution[-1]

    coefficient_matrix *= scales[:, None]
    offsets = intercept - input_means @ coefficient_matrix
    return LinearDecisionFunction(input_warp, coefficient_matrix, offsets), residuals


def apply_discriminant_analysis(
    problem: LeastSquaresProblem, decision_function: LinearDecisionFunction, residuals: Float64Array
) -> tuple[LinearDecisionFunction, Float64Array]:
    """Return `decision_function` composed with linear discriminant analysis of its scores, and the new residuals.

    Least squares on class indicators suffers from masking: it never predicts a class that lies between two others.
    Fisher's discriminant, fitted to the validation scores, does. With fewer than three classes nothing changes.
    """
    class_count = problem.samples.target.output_count
    if class_count < 3:
        return decision_function, residuals
    targets = problem.validation_targets
    scores = targets - residuals
    class_sizes = targets.sum(axis=0).clip(min=0.5)
    class_means = scores.T @ targets / class_sizes  # one column per class
    deviations = scores - targets @ class_means.T
    covariance = deviations.T @ deviations / len(scores)
    ridge = COVARIANCE_SHRINKAGE * covariance.trace() / class_count + 1e-6

    # The discriminant of a class with mean m is `scores @ covariance⁻¹ m - mᵀ covariance⁻¹ m / 2 + log(size)`.
    directions = np.linalg.solve(covariance + ridge * np.eye(class_count), class_means)
    intercepts = np.log(class_sizes) - (class_means * directions).sum(axis=0) / 2
    composed = LinearDecisionFunction(
        input_warp=None,
        coefficient_matrix=decision_function.coefficient_matrix @ directions,
        offsets=decision_function.offsets @ directions + intercepts,
    )
    discriminants = scores @ directions + intercepts
    return composed, targets - discriminants


def _select_strongest_inputs(inputs: Float32Array | Float64Array, targets: Float64Array) -> IndexArray:
    """Return the sorted indices of at most MAX_NORMAL_EQUATION_INPUTS inputs that covary most with `targets`."""
    covariances = np.dot(targets.T.astype(inputs.dtype), inputs)
    strengths = np.square(covariances).sum(axis=0)
    strongest = (-strengths).argsort()[:MAX_NORMAL_EQUATION_INPUTS]
    return np.sort(strongest)


class LinearMarginalLikelihood:
    """The marginal likelihood of Bayesian linear regression, averaged over SIGNAL_TO_NOISE_RATIOS.

    At ratio g, the covariance of the targets is proportional to `I + g X Xᵀ` for the weighted inputs X. One QR
    decomposition of the inputs reduces each evaluation to an SVD of columns of R, which has no more rows than inputs.
    """

    def __init__(self, problem: LeastSquaresProblem, blocks: RowBlocks) -> None:
        inputs = blocks.select_centered_rows(problem.inputs)
        targets = blocks.select_centered_rows(problem.centered_targets)
        self.feature_indices = problem.encoder.feature_indices
        self.output_count = count_independent_outputs(targets)
        self.effective_row_count = len(inputs) / blocks.mean_rows_per_subject
        q_factor, self.r_factor = np.linalg.qr(inputs / np.sqrt(blocks.mean_rows_per_subject))
        self.projected_targets = q_factor.T @ targets / (np.linalg.norm(targets) or 1)

    def compute_loss(self, weights: Float32Array) -> float:
        """Return the negative log Bayes factor, in nats, with each feature's inputs scaled by `weights`."""
        scales = weights[self.feature_indices]
        is_active = scales > 0
        scaled_r_factor = self.r_factor[:, is_active] * scales[is_active]
        left_vectors, singular_values, _, _ = lapack.dgesdd(scaled_r_factor, full_matrices=False)
        squared_projections = np.square(left_vectors.T @ self.projected_targets).sum(axis=1)

        # The eigenvalues of `g X Xᵀ`, with one row for each ratio g.
        eigenvalues = SIGNAL_TO_NOISE_RATIOS[:, None] * singular_values**2
        shrinkage = eigenvalues / (1 + eigenvalues)
        quadratic_forms = (1 - shrinkage @ squared_projections).clip(min=0)
        log_determinants = np.log1p(eigenvalues).sum(axis=1)
        losses = compute_negative_log_bayes_factor(
            self.output_count, self.effective_row_count, quadratic_forms, log_determinants
        )

        # This is `-log(mean(exp(-losses)))`, shifted to avoid overflow.
        min_loss = losses.min()
        return float(min_loss - np.log(np.exp(min_loss - losses).mean()))
