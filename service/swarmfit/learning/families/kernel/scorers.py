"""The kernel family's search objectives: the marginal likelihood of feature weights, or of feature subsets."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from swarmfit.compiled import BoolArray, Float32Array, Float64Array, IndexArray
from swarmfit.learning.families.kernel.kernel_functions import LAPLACE, MATERN
from swarmfit.learning.families.kernel.marginal_likelihood import KernelMarginalLikelihood, LogHyperparameters
from swarmfit.learning.families.least_squares.marginal_likelihood import RowBlocks, SubsetPenalty
from swarmfit.learning.families.least_squares.problem import LeastSquaresProblem
from swarmfit.learning.families.linear.fitting import LinearMarginalLikelihood
from swarmfit.learning.selection.search import Scorer

MAX_LOG_RELEVANCE = 3.0
"""The log relevance, before centering, that a weight of 1 encodes. A weight of 0 encodes its negative."""
PILOT_SUBSET_SIZE = 4
"""The number of top-ranked features on which the hyperparameters for small subsets are tuned."""


def decode_log_hyperparameters(
    weights: Float32Array, hyperparameters: Float32Array, feature_indices: IndexArray
) -> LogHyperparameters:
    """Return the kernel hyperparameters that a search position, with coordinates in [0, 1], encodes.

    `weights` has one value per feature, and `feature_indices` gives each input's feature. The two `hyperparameters` map
    linearly to a log noise in [-5.5, 4.5] and a log scale in [-4, 4].
    """
    log_relevances = MAX_LOG_RELEVANCE * (2 * weights[feature_indices].astype(np.float64) - 1)
    return LogHyperparameters(
        log_noise=10 * float(hyperparameters[0]) - 5.5,
        log_scale=8 * float(hyperparameters[1]) - 4,
        log_relevances=log_relevances - log_relevances.mean(),
    )


class KernelWeightScorer(Scorer):
    """The negative log posterior of feature weights, noise and scale, in a Gaussian process with a Laplace kernel."""

    hyperparameter_count = 2

    def __init__(self, problem: LeastSquaresProblem, blocks: RowBlocks) -> None:
        _, warped_inputs = problem.get_warped_inputs("mixed")
        self.likelihood = KernelMarginalLikelihood(LAPLACE, warped_inputs, problem.centered_targets, blocks)
        self.feature_indices = problem.encoder.feature_indices
        self.context = problem.context

    def __call__(self, weights: Float32Array, hyperparameters: Float32Array) -> Float64Array:
        candidates = self.context.iter_cancellable(zip(weights, hyperparameters, strict=True))
        return np.array([self._compute_loss(*candidate) for candidate in candidates])

    def _compute_loss(self, weights: Float32Array, hyperparameters: Float32Array) -> float:
        decoded = decode_log_hyperparameters(weights, hyperparameters, self.feature_indices)
        coefficients = decoded.compute_distance_coefficients(len(self.feature_indices))
        loss = self.likelihood.compute_loss(coefficients, decoded.log_noise)
        return loss + self.likelihood.compute_prior_penalty(decoded)


class _PilotFit(NamedTuple):
    """An isotropic kernel tuned on one subset. Instances are ordered by loss."""

    loss: float
    log_noise: float
    log_scale: float


class KernelSubsetScorer(Scorer):
    """The negative log marginal likelihood of a feature subset, plus its size penalty.

    The likelihood is that of a linear model or of a Gaussian process with an isotropic Matérn kernel, whichever is
    greater. The kernel's best noise and scale depend on the subset's size, so they are interpolated between two pilot
    fits: one on a few top-ranked features, and one on all features.
    """

    is_marginal_likelihood = True

    def __init__(
        self, problem: LeastSquaresProblem, blocks: RowBlocks, candidate_feature_count: int, ranks: IndexArray
    ) -> None:
        self.problem = problem
        self.blocks = blocks
        self.feature_indices = problem.encoder.feature_indices
        self.linear_likelihood = LinearMarginalLikelihood(problem, blocks)
        self.subset_penalty = SubsetPenalty(problem, blocks, candidate_feature_count)
        self.feature_ranking = self._rank_by_relevance()

        # The small pilot is the best of the top features by relevance and by screening's first and last rankings.
        screening_rankings = ranks[[0, -1]].argsort(axis=1)
        rankings = [self.feature_ranking, *screening_rankings]
        small_subsets = {frozenset(ranking[:PILOT_SUBSET_SIZE]) for ranking in rankings}
        small_pilot = min(self._fit_pilot(subset) for subset in small_subsets)
        full_pilot = self._fit_pilot(self.feature_ranking)
        feature_count = len(self.feature_ranking)
        self.pilot_sizes = [min(PILOT_SUBSET_SIZE, feature_count), feature_count]
        self.pilot_log_noises = np.array([small_pilot.log_noise, full_pilot.log_noise])
        self.pilot_log_scales = np.array([small_pilot.log_scale, full_pilot.log_scale])

    def __call__(self, weights: Float32Array, hyperparameters: Float32Array) -> Float64Array:
        losses = np.array([self._compute_loss(subset) for subset in self.problem.context.iter_cancellable(weights)])
        return losses + self.subset_penalty(weights)

    def _rank_by_relevance(self) -> IndexArray:
        """Return the feature indices, most relevant first, by automatic relevance determination on all inputs."""
        input_count = len(self.feature_indices)
        likelihood = self._build_kernel_likelihood(np.ones(input_count, bool))
        initial = LogHyperparameters(log_relevances=np.zeros(input_count))
        tuned = likelihood.optimize_hyperparameters(initial, self.problem.context)
        assert tuned.log_relevances is not None
        feature_relevances = self.problem.encoder.sum_per_feature(np.exp(tuned.log_relevances))
        return (-feature_relevances).argsort(kind="stable")

    def _fit_pilot(self, features: Iterable[int]) -> _PilotFit:
        likelihood = self._build_kernel_likelihood(np.isin(self.feature_indices, list(features)))
        tuned = likelihood.optimize_hyperparameters(LogHyperparameters(), self.problem.context)
        coefficients = tuned.compute_distance_coefficients(likelihood.input_count)
        loss = likelihood.compute_loss(coefficients, tuned.log_noise)
        return _PilotFit(loss, tuned.log_noise, tuned.log_scale)

    def _compute_loss(self, subset: Float32Array) -> float:
        input_mask = subset[self.feature_indices] > 0
        subset_size = float(subset.sum())
        log_noise = float(np.interp(subset_size, self.pilot_sizes, self.pilot_log_noises))
        log_scale = float(np.interp(subset_size, self.pilot_sizes, self.pilot_log_scales))
        coefficients = np.full(input_mask.sum(), np.exp(log_scale) / subset_size, np.float32)
        linear_loss = self.linear_likelihood.compute_loss(subset)
        kernel_loss = self._build_kernel_likelihood(input_mask).compute_loss(coefficients, log_noise)
        return min(linear_loss, kernel_loss)

    def _build_kernel_likelihood(self, input_mask: BoolArray) -> KernelMarginalLikelihood:
        _, warped_inputs = self.problem.get_warped_inputs("clipped")
        return KernelMarginalLikelihood(
            MATERN, warped_inputs[:, input_mask], self.problem.centered_targets, self.blocks
        )
