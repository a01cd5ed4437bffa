"""The kernel family: its settings, its search objectives and its choice of kernel."""

from typing import Literal

import numpy as np

from swarmfit.compiled import IndexArray
from swarmfit.learning import cost_estimation
from swarmfit.learning.data.samples import DatasetMetadata
from swarmfit.learning.families.kernel.decision_function import KernelDecisionFunction
from swarmfit.learning.families.kernel.fitting import (
    MAX_BLOCK_ROWS,
    estimate_kernel_seconds,
    fit_kernel_ridge,
    tune_hyperparameters,
)
from swarmfit.learning.families.kernel.kernel_functions import LAPLACE, MATERN, KernelFunction, KernelName
from swarmfit.learning.families.kernel.marginal_likelihood import LogHyperparameters
from swarmfit.learning.families.kernel.scorers import KernelSubsetScorer, KernelWeightScorer, decode_log_hyperparameters
from swarmfit.learning.families.least_squares.family import LeastSquaresFamily, LeastSquaresSettings, Solution
from swarmfit.learning.families.least_squares.input_warping import InputWarp, InputWarpName
from swarmfit.learning.families.least_squares.marginal_likelihood import RowBlocks
from swarmfit.learning.families.least_squares.problem import LeastSquaresProblem
from swarmfit.learning.fit_context import FitContext
from swarmfit.learning.selection.search import FeatureSearchResult, Scorer
from swarmfit.learning.settings import ScalingSettings, SelectionSettings
from swarmfit.schema import Schema

CANDIDATE_KERNELS: list[tuple[KernelFunction, InputWarpName]] = [(LAPLACE, "mixed"), (MATERN, "clipped")]
"""The kernels that the final fit compares, with their input warps. The first is used when tuning is skipped."""
PANEL_PRIOR_STD = 0.5
"""The prior standard deviation of a selected panel's log relevances.

It is below the kernels' defaults because the panel was selected on the same rows, which therefore overstate what they
say about its weights.
"""


class KernelScaling(LeastSquaresSettings, ScalingSettings):
    kind: Literal["feature_scaling"]
    model: Literal["kernel"]


class KernelSelection(LeastSquaresSettings, SelectionSettings):
    kind: Literal["feature_selection"]
    model: Literal["kernel"]


class KernelDescription(Schema):
    kernel: KernelName | None = None
    """The kernel function of a kernel model, which sets how a training row's influence decays with distance."""


class KernelFamily(LeastSquaresFamily):
    """Kernel ridge regression with automatic relevance determination, on selected or weighted features."""

    decision_function_class = KernelDecisionFunction
    description_schema = KernelDescription
    settings_schemas = {"feature_selection": KernelSelection, "feature_scaling": KernelScaling}
    model_summary = "kernel ridge regression, with a Laplace or Matérn 3/2 kernel chosen by its out-of-sample error"
    default_for_kind = "feature_selection"
    weight_caption = "How much each feature counts in the distance between rows"
    warm_up_requests = [{"kind": "feature_selection"}]

    def estimate_seconds(self, settings: LeastSquaresSettings, metadata: DatasetMetadata) -> float:
        row_count = settings.count_searched_rows(metadata.row_count)
        input_count = settings.count_searched_features(metadata.input_count)
        evaluation_count = cost_estimation.estimate_evaluation_count(settings, input_count) + 5 * input_count
        cost_per_evaluation = 2e7 + row_count * min(row_count, MAX_BLOCK_ROWS) * (1000 + input_count)
        scoring_cost = evaluation_count * cost_per_evaluation
        search_seconds = cost_estimation.estimate_search_seconds(settings, input_count, scoring_cost)
        return search_seconds + len(CANDIDATE_KERNELS) * estimate_kernel_seconds(metadata.row_count, input_count)

    def create_scorer(
        self,
        problem: LeastSquaresProblem,
        settings: LeastSquaresSettings,
        candidate_feature_count: int,
        ranks: IndexArray,
    ) -> Scorer:
        row_count = settings.count_searched_rows(len(problem.samples))
        blocks = RowBlocks.from_samples(problem.samples, row_count, MAX_BLOCK_ROWS)
        if isinstance(settings, KernelSelection):
            return KernelSubsetScorer(problem, blocks, candidate_feature_count, ranks)
        return KernelWeightScorer(problem, blocks)

    def solve(
        self, problem: LeastSquaresProblem, settings: LeastSquaresSettings, search_result: FeatureSearchResult
    ) -> Solution:
        """Tune and fit each of CANDIDATE_KERNELS, and return the one with the least squared validation error."""
        is_scaling = isinstance(settings, KernelScaling)
        if is_scaling:
            weights = search_result.weights[search_result.weights > 0]
            initial = decode_log_hyperparameters(
                weights, search_result.hyperparameters, problem.encoder.feature_indices
            )
        else:
            initial = LogHyperparameters(log_relevances=np.zeros(len(problem.encoder)), prior_std=PANEL_PRIOR_STD)

        is_cancelled = search_result.search.stopped_by == "cancelled"
        if is_cancelled or (is_scaling and not settings.refine):
            kernel_function, warp_name = CANDIDATE_KERNELS[0]
            return fit_kernel_ridge(problem, kernel_function, warp_name, initial)

        solutions = []
        for kernel_function, warp_name in CANDIDATE_KERNELS:
            tuned = tune_hyperparameters(problem, kernel_function, warp_name, initial)
            solutions.append(fit_kernel_ridge(problem, kernel_function, warp_name, tuned))
        return min(solutions, key=_compute_squared_error)

    def solve_without_search(self, problem: LeastSquaresProblem) -> Solution:
        tuned = tune_hyperparameters(problem, MATERN, "clipped", LogHyperparameters())
        return fit_kernel_ridge(problem, MATERN, "clipped", tuned)

    def warm_up_prediction(self) -> None:
        inputs = np.ones((1, 1))
        decision_function = KernelDecisionFunction(
            LAPLACE,
            InputWarp.fit("clipped", inputs, is_category=np.zeros(1, bool)),
            distance_coefficients=np.ones(1, np.float32),
            basis_rows=np.ones((1, 1), np.float32),
            dual_coefficients=np.ones((1, 1)),
            offsets=np.ones(1),
        )
        decision_function.compute_outputs(inputs, FitContext())


def _compute_squared_error(solution: Solution) -> float:
    _, residuals = solution
    return float(np.square(residuals).sum())
