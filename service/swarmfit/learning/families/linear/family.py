"""The linear family: its settings and its search objective."""

from typing import Literal

import numpy as np

from swarmfit.compiled import Float32Array, Float64Array, IndexArray
from swarmfit.learning import cost_estimation
from swarmfit.learning.data.samples import DatasetMetadata
from swarmfit.learning.families.least_squares.family import LeastSquaresFamily, LeastSquaresSettings, Solution
from swarmfit.learning.families.least_squares.marginal_likelihood import RowBlocks, SubsetPenalty
from swarmfit.learning.families.least_squares.problem import LeastSquaresProblem
from swarmfit.learning.families.linear.decision_function import LinearDecisionFunction
from swarmfit.learning.families.linear.fitting import LinearMarginalLikelihood, apply_discriminant_analysis, fit_ridge
from swarmfit.learning.selection.search import FeatureSearchResult, Scorer
from swarmfit.learning.settings import ScalingSettings, SelectionSettings
from swarmfit.schema import Schema


class LinearScaling(LeastSquaresSettings, ScalingSettings):
    kind: Literal["feature_scaling"]
    model: Literal["linear"]


class LinearSelection(LeastSquaresSettings, SelectionSettings):
    kind: Literal["feature_selection"]
    model: Literal["linear"]


class LinearDescription(Schema):
    offsets: list[float] | None = None
    """The intercept of each output of a linear model, whose `weights` have one row per input."""


class LinearScorer(Scorer):
    """The negative log marginal likelihood of a Bayesian linear model, plus the size penalty in feature selection."""

    is_marginal_likelihood = True

    def __init__(self, likelihood: LinearMarginalLikelihood, subset_penalty: SubsetPenalty | None) -> None:
        self.likelihood = likelihood
        self.subset_penalty = subset_penalty

    def __call__(self, weights: Float32Array, hyperparameters: Float32Array) -> Float64Array:
        losses = np.array([self.likelihood.compute_loss(candidate_weights) for candidate_weights in weights])
        if self.subset_penalty is None:
            return losses
        return losses + self.subset_penalty(weights)


class LinearFamily(LeastSquaresFamily):
    """Ridge regression on selected or weighted features."""

    decision_function_class = LinearDecisionFunction
    description_schema = LinearDescription
    settings_schemas = {"feature_selection": LinearSelection, "feature_scaling": LinearScaling}
    model_summary = "ridge regression on standardised features"
    weight_caption = "The size of each standardised feature's coefficients"

    def estimate_seconds(self, settings: LeastSquaresSettings, metadata: DatasetMetadata) -> float:
        input_count = settings.count_searched_features(metadata.input_count)
        evaluation_count = cost_estimation.estimate_evaluation_count(settings, input_count)
        cost_per_evaluation = 1e7 + 100 * input_count**2 * min(input_count, metadata.row_count)
        scoring_cost = evaluation_count * cost_per_evaluation
        search_seconds = cost_estimation.estimate_search_seconds(settings, input_count, scoring_cost)
        return search_seconds + 0.05 + 2e-8 * metadata.row_count * metadata.input_count

    def create_scorer(
        self,
        problem: LeastSquaresProblem,
        settings: LeastSquaresSettings,
        candidate_feature_count: int,
        ranks: IndexArray,
    ) -> Scorer:
        row_count = settings.count_searched_rows(len(problem.samples))
        blocks = RowBlocks.from_samples(problem.samples, max_rows=row_count, max_block_rows=row_count)
        subset_penalty = None
        if isinstance(settings, LinearSelection):
            subset_penalty = SubsetPenalty(problem, blocks, candidate_feature_count)
        return LinearScorer(LinearMarginalLikelihood(problem, blocks), subset_penalty)

    def solve(
        self, problem: LeastSquaresProblem, settings: LeastSquaresSettings, search_result: FeatureSearchResult
    ) -> Solution:
        feature_weights = search_result.weights[search_result.weights > 0]
        input_scales = feature_weights[problem.encoder.feature_indices].astype(np.float64)
        decision_function, residuals = fit_ridge(problem, warp_name=None, input_scales=input_scales)
        return apply_discriminant_analysis(problem, decision_function, residuals)

    def solve_without_search(self, problem: LeastSquaresProblem) -> Solution:
        decision_function, residuals = fit_ridge(problem, warp_name=None)
        return apply_discriminant_analysis(problem, decision_function, residuals)
