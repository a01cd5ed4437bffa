"""The feature search, which passes whole populations to a scorer and records the best subset of each size."""

from abc import ABC, abstractmethod
from contextlib import suppress
from dataclasses import dataclass

import numpy as np
from scipy.special import softmax

from swarmfit.compiled import Float32Array, Float64Array, IndexArray
from swarmfit.compiled.clock import read_clock
from swarmfit.learning.fit_context import FitContext
from swarmfit.learning.results import FrontPoint, Refinement
from swarmfit.learning.selection.hill_climbing import PREFIX_SIZES, HillClimber
from swarmfit.learning.selection.position_codec import PositionCodec
from swarmfit.learning.selection.screening import ScreeningResult
from swarmfit.learning.settings import SearchSettings, SelectionSettings
from swarmfit.optimizers.loop import Cancelled, SearchOutcome, run_search

MAX_CACHE_BYTES = 2**24
CACHE_ENTRY_OVERHEAD_BYTES = 100
MAX_REPORTED_PANEL_SIZE = 20
"""The largest number of free features for which `PanelSummary.by_size` has a panel."""
MIN_LOG_BAYES_FACTOR = 3.0
"""The log Bayes factor against the empty subset above which a subset beats chance. 3 nats are odds of 20 to 1."""


class Scorer(ABC):
    """The fitness function of a feature search."""

    hyperparameter_count = 0
    """The number of values in [0, 1] that the search tunes besides the weights. Seeding starts them in [0.3, 0.5]."""
    feature_ranking: IndexArray | None = None
    """The feature indices, best first, if the scorer has a ranking of its own."""
    is_marginal_likelihood = False
    """Whether the fitness is a negative log marginal likelihood, offset so that the empty subset scores 0."""

    @abstractmethod
    def __call__(self, weights: Float32Array, hyperparameters: Float32Array) -> Float64Array:
        """Return each candidate's fitness, where lower is better.

        `weights` is `[candidate, feature]`, and holds only 0 and 1 in a selection.
        """


@dataclass(frozen=True, eq=False)
class PanelSummary:
    """The results of a feature selection other than the selected subset."""

    by_size: dict[int, list[str]]
    """The best panel of each reported size."""
    support: dict[str, float] | None
    """Each feature's posterior inclusion probability, if the fitness is a marginal likelihood."""
    beats_chance: bool
    """Whether some subset exceeds `MIN_LOG_BAYES_FACTOR`. It is True if the fitness is not a marginal likelihood."""


@dataclass(frozen=True, eq=False)
class FeatureSearchResult:
    """The best candidate of a feature search. The optional fields apply only to feature selection."""

    weights: Float32Array
    hyperparameters: Float32Array
    search: SearchOutcome
    pareto_front: list[FrontPoint] | None = None
    refinement: Refinement | None = None
    panel_summary: PanelSummary | None = None


def search_features(
    screening: ScreeningResult, scorer: Scorer, settings: SearchSettings, rng: np.random.Generator, context: FitContext
) -> FeatureSearchResult:
    """Search the screened features for the weights or the subset that minimizes `scorer`.

    If a selection has `refine` set, hill climbing supplies one initial position and refines the optimizer's result.
    """
    codec = PositionCodec(settings, screening.forced_mask, scorer.hyperparameter_count)
    subset_scorer = None
    climber = None
    if isinstance(settings, SelectionSettings):
        subset_scorer = _SubsetScorer(scorer, settings.size_penalty, len(codec.forced_mask))
        if getattr(settings, "refine", False):
            climber = HillClimber(subset_scorer, codec)
    search_scorer = scorer if subset_scorer is None else subset_scorer

    def objective(positions: Float32Array) -> Float64Array:
        return search_scorer(codec.decode_weights(positions), codec.decode_hyperparameters(positions))

    initial_positions = None
    if settings.seeding:
        initial_positions = codec.generate_initial_positions(screening.ranks, settings.optimizer.population, rng)
        if climber is not None:
            feature_orders = list(screening.ranks.argsort(axis=1))
            if scorer.feature_ranking is not None:
                feature_orders.append(scorer.feature_ranking)
            initial_positions[0] = codec.encode_subset(climber.find_initial_subset(feature_orders))

    space = codec.build_search_space(initial_positions)
    search = run_search(objective, space, settings.optimizer, settings.budget, rng, context.report_progress)
    weights = codec.decode_weights(search.best[None])[0]
    hyperparameters = codec.decode_hyperparameters(search.best[None])[0]
    if subset_scorer is None:
        return FeatureSearchResult(weights, hyperparameters, search)

    refinement = None
    if climber is not None and search.stopped_by != "cancelled":
        with suppress(Cancelled):
            start_time = read_clock()
            subset, fitness, step_count = climber.optimize_subset(weights > 0)
            seconds = read_clock() - start_time
            weights = subset.astype(np.float32)
            refinement = Refinement(
                fitness_before=search.fitness, fitness_after=fitness, iterations=step_count, seconds=seconds
            )

    feature_names = [feature.name for feature in screening.samples.features]
    panel_summary = subset_scorer.summarize_panels(feature_names, _list_reported_sizes(codec), screening)
    pareto_front = subset_scorer.build_pareto_front(feature_names)
    return FeatureSearchResult(weights, hyperparameters, search, pareto_front, refinement, panel_summary)


def _list_reported_sizes(codec: PositionCodec) -> list[int]:
    """Return the panel sizes to report, including the forced features."""
    assert codec.subset_sizes is not None
    forced_count = int(codec.forced_mask.sum())
    max_free_count = min(MAX_REPORTED_PANEL_SIZE, len(codec.free_indices), codec.subset_sizes[-1])
    return [forced_count + size for size in PREFIX_SIZES if size <= max_free_count]


class _SubsetScorer(Scorer):
    """A wrapper that adds the size penalty to a scorer, caches its results, and records the best subset per size."""

    def __init__(self, scorer: Scorer, size_penalty: float, feature_count: int) -> None:
        self.scorer = scorer
        self.size_penalty = size_penalty
        self.feature_count = feature_count
        self.fitness_cache: dict[bytes, float] = {}
        """The unpenalized fitness of the scored subsets, keyed by their packed bit masks."""
        self.best_fitness_by_size = np.full(feature_count + 1, np.inf)
        self.best_subset_by_size: dict[int, IndexArray] = {}

    def __call__(self, weights: Float32Array, hyperparameters: Float32Array) -> Float64Array:
        if self.scorer.hyperparameter_count:
            fitness = self.scorer(weights, hyperparameters)
        else:
            fitness = self._score_with_cache(weights, hyperparameters)
        sizes = np.count_nonzero(weights, axis=1)
        for candidate in np.flatnonzero(fitness < self.best_fitness_by_size[sizes]):
            size = int(sizes[candidate])
            if fitness[candidate] < self.best_fitness_by_size[size]:  # an earlier candidate may have lowered it
                self.best_fitness_by_size[size] = fitness[candidate]
                self.best_subset_by_size[size] = np.flatnonzero(weights[candidate])
        return np.asarray(fitness + self.size_penalty * sizes / self.feature_count)

    def _score_with_cache(self, weights: Float32Array, hyperparameters: Float32Array) -> Float64Array:
        """Return the fitness, scoring only uncached subsets. A swarm proposes the same subsets repeatedly."""
        keys = [packed_mask.tobytes() for packed_mask in np.packbits(weights > 0, axis=1)]
        entry_bytes = len(keys[0]) + CACHE_ENTRY_OVERHEAD_BYTES
        if len(self.fitness_cache) * entry_bytes > MAX_CACHE_BYTES:
            self.fitness_cache.clear()
        uncached_candidates = {key: index for index, key in enumerate(keys) if key not in self.fitness_cache}
        if uncached_candidates:
            indices = list(uncached_candidates.values())
            fitness = self.scorer(weights[indices], hyperparameters[indices])
            self.fitness_cache.update(zip(uncached_candidates, fitness.tolist(), strict=True))
        return np.array([self.fitness_cache[key] for key in keys])

    def build_pareto_front(self, feature_names: list[str]) -> list[FrontPoint]:
        """Return the best subset of each size that was scored, with its unpenalized fitness."""
        points = []
        for size, subset in sorted(self.best_subset_by_size.items()):
            names = [feature_names[column] for column in subset]
            points.append(FrontPoint(size=size, fitness=self.best_fitness_by_size[size], features=names))
        return points

    def summarize_panels(self, feature_names: list[str], sizes: list[int], screening: ScreeningResult) -> PanelSummary:
        panels_by_size = {
            size: [feature_names[column] for column in self._find_subset(size, screening)] for size in sizes
        }
        if not self.scorer.is_marginal_likelihood:
            return PanelSummary(panels_by_size, support=None, beats_chance=True)
        support = dict(zip(feature_names, self._compute_support().tolist(), strict=True))
        beats_chance = self.best_fitness_by_size.min() < -MIN_LOG_BAYES_FACTOR
        return PanelSummary(panels_by_size, support, beats_chance)

    def _find_subset(self, size: int, screening: ScreeningResult) -> IndexArray:
        """Return the feature indices of the best scored subset of `size`.

        If none was scored, the best of the nearest size is trimmed or extended according to the screening ranks.
        """
        nearest_size = min(self.best_subset_by_size, key=lambda scored_size: (abs(scored_size - size), scored_size))
        is_unselected = ~np.isin(np.arange(self.feature_count), self.best_subset_by_size[nearest_size])
        # Forced features come first, then the subset's, then the others, each in order of combined rank.
        priority_order = np.lexsort((screening.ranks[0], is_unselected, ~screening.forced_mask))
        return np.sort(priority_order[:size])

    def _compute_support(self) -> Float64Array:
        """Return each feature's posterior inclusion probability over the cached subsets and the empty subset."""
        packed_masks = np.frombuffer(b"".join(self.fitness_cache), np.uint8).reshape(len(self.fitness_cache), -1)
        subsets = np.unpackbits(packed_masks, axis=1, count=self.feature_count)
        fitness = np.array([0, *self.fitness_cache.values()])  # the empty subset scores 0
        posterior = softmax(-fitness)[1:]
        return (posterior @ subsets).round(4)
