"""The base of the linear and kernel families, whose searches score candidates by marginal likelihood."""

from abc import abstractmethod
from dataclasses import replace
from typing import ClassVar, Literal

import numpy as np

from swarmfit.compiled import Float64Array, IndexArray
from swarmfit.errors import InvalidInput
from swarmfit.learning.data.samples import DatasetMetadata, Samples
from swarmfit.learning.data.splits import create_rng
from swarmfit.learning.families.base import Family, SettingValues, TrainingResult
from swarmfit.learning.families.least_squares.link import LinkedDecisionFunction
from swarmfit.learning.families.least_squares.problem import LeastSquaresProblem, estimate_solver_bytes
from swarmfit.learning.fit_context import FitContext
from swarmfit.learning.model import Model
from swarmfit.learning.results import Chosen
from swarmfit.learning.selection.screening import screen_features
from swarmfit.learning.selection.search import FeatureSearchResult, Scorer, search_features
from swarmfit.learning.selection.validation import SELECTION_DEFAULTS, validate_search_settings
from swarmfit.learning.settings import CommonOptions, SearchSettings
from swarmfit.optimizers.registry import OPTIMIZERS, estimate_search_bytes

Solution = tuple[LinkedDecisionFunction, Float64Array]
"""A decision function without its link, and its residuals on the validation rows."""

SEARCH_PROGRESS_FRACTION = 0.7
"""The fraction of a fit's reported progress that screening and the search account for."""
SCORER_BYTES_PER_ROW = 16_000


class LeastSquaresSettings(SearchSettings):
    scaler: Literal["standard"]
    refine: bool


class LeastSquaresFamily(Family[CommonOptions, LeastSquaresSettings]):
    """A family that screens the features, searches for their subset or weights, and then solves least squares."""

    model_summary: ClassVar[str]
    """A noun phrase that describes the model in a methods section."""

    @abstractmethod
    def create_scorer(
        self,
        problem: LeastSquaresProblem,
        settings: LeastSquaresSettings,
        candidate_feature_count: int,
        ranks: IndexArray,
    ) -> Scorer:
        """Return the search's objective.

        `candidate_feature_count` is the number of features before screening, and `ranks` holds screening's rankings.
        """

    @abstractmethod
    def solve(
        self, problem: LeastSquaresProblem, settings: LeastSquaresSettings, search_result: FeatureSearchResult
    ) -> Solution:
        """Fit the final model to `problem`, which has only the selected features.

        This stage is not cancellable, so that a cancelled search still yields a model.
        """

    @abstractmethod
    def solve_without_search(self, problem: LeastSquaresProblem) -> Solution:
        """Fit a model to `problem` with all features equally weighted."""

    def get_defaults(self, options: CommonOptions, metadata: DatasetMetadata) -> SettingValues:
        is_selection = options.kind == "feature_selection"
        is_exhaustive = options.optimizer is not None and OPTIMIZERS[options.optimizer.name].is_exhaustive
        return {
            **SELECTION_DEFAULTS,
            "optimizer": {"name": "pso" if is_selection else "cmaes", "population": 16},
            "budget": {"evaluations": 192},
            "scaler": "standard",
            "evaluation": "auto",
            "screening": 48 if is_selection else 100,
            "seeding": not is_exhaustive,
            "search_rows": 1200,
            "size_penalty": 0,
            "refine": True,
        }

    def validate_settings(self, settings: LeastSquaresSettings, metadata: DatasetMetadata) -> None:
        if settings.preset == "paper":
            raise InvalidInput(
                f"Preset 'paper' selects and scales features for k-NN only, but `model` is '{settings.model}'. "
                "Omit `model` or `preset`."
            )
        validate_search_settings(settings, metadata)

    def estimate_memory_bytes(self, settings: LeastSquaresSettings, metadata: DatasetMetadata) -> int:
        scorer_bytes = SCORER_BYTES_PER_ROW * settings.count_searched_rows(metadata.row_count)
        dimension_count = metadata.input_count + 2  # a kernel's search also tunes the noise and the scale
        optimizer_bytes = estimate_search_bytes(settings.optimizer, dimension_count)
        return estimate_solver_bytes(metadata) + scorer_bytes + optimizer_bytes

    def train(
        self, samples: Samples, settings: LeastSquaresSettings, rng: np.random.Generator, context: FitContext
    ) -> TrainingResult:
        search_context = context.with_progress_range(0, SEARCH_PROGRESS_FRACTION)
        all_rows = np.arange(len(samples))
        screening = screen_features(
            samples, all_rows, settings, create_rng(0), search_context, use_forward_selection=True
        )
        problem = LeastSquaresProblem.from_samples(screening.samples, rng, search_context)
        scorer = self.create_scorer(problem, settings, len(samples.features), screening.ranks)
        search_result = search_features(screening, scorer, settings, rng, search_context)
        del scorer  # frees its copies of the inputs before the solver allocates

        solver_context = context.with_progress_range(SEARCH_PROGRESS_FRACTION, 1, is_cancellable=False)
        problem = replace(problem, context=solver_context).select_features(search_result.weights > 0)
        decision_function, residuals = self.solve(problem, settings, search_result)
        link, leave_one_out = problem.fit_link(residuals)
        model = Model(samples.target, problem.encoder, replace(decision_function, link=link))
        chosen = Chosen(
            search_rows=settings.count_searched_rows(len(samples)), screened_features=len(screening.forced_mask)
        )
        return TrainingResult(
            model,
            search_result.search,
            chosen,
            search_result.refinement,
            pareto_front=search_result.pareto_front,
            panel_summary=search_result.panel_summary,
            leave_one_out=leave_one_out,
        )

    def fit_without_search(
        self, samples: Samples, settings: LeastSquaresSettings, rng: np.random.Generator, context: FitContext
    ) -> Model:
        problem = LeastSquaresProblem.from_samples(samples, rng, context)
        decision_function, residuals = self.solve_without_search(problem)
        link, _ = problem.fit_link(residuals)
        return Model(samples.target, problem.encoder, replace(decision_function, link=link))

    def describe_method(self, settings: LeastSquaresSettings) -> str:
        if settings.kind == "feature_selection":
            local_search = " and by single additions, removals and swaps" if settings.refine else ""
            procedure = (
                f"selected by {{search}}{local_search}, to maximise the marginal likelihood with a size penalty that "
                "accounts for the number of candidate features"
            )
        else:
            procedure = "weighted by {search}, to maximise the marginal likelihood"
        return f"The model was {self.model_summary}. Its features were {procedure}."
