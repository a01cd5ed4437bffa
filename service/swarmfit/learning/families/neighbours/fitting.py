"""Elragal's two-stage method: search for the feature weights, then build a k-NN with them on all rows."""

from contextlib import suppress

import numpy as np

from swarmfit.compiled import Float32Array, IndexArray
from swarmfit.learning.data.encoding import Encoder
from swarmfit.learning.data.samples import Samples
from swarmfit.learning.families.base import TrainingResult
from swarmfit.learning.families.neighbours.decision_function import NeighbourDecisionFunction
from swarmfit.learning.families.neighbours.scorer import NeighbourScorer, decode_scale
from swarmfit.learning.families.neighbours.settings import NeighbourSettings, Voting
from swarmfit.learning.families.neighbours.tuning import calibrate_soft_vote, select_k
from swarmfit.learning.families.neighbours.validation import get_validator_class
from swarmfit.learning.families.neighbours.voting import compute_distance_coefficients
from swarmfit.learning.fit_context import FitContext
from swarmfit.learning.model import Model
from swarmfit.learning.results import Chosen
from swarmfit.learning.selection.screening import screen_features
from swarmfit.learning.selection.search import search_features
from swarmfit.optimizers.loop import Cancelled


def fit_neighbours(
    samples: Samples, settings: NeighbourSettings, rng: np.random.Generator, context: FitContext
) -> TrainingResult:
    """Screen the features, search for their weights, and tune the voting rule."""
    # The rows are drawn first, so that a seed gives every optimizer the same rows.
    search_indices, voter_count = _draw_search_rows(samples, settings, rng)
    screening = screen_features(samples, search_indices, settings, rng, context)
    samples = screening.samples
    encoder = Encoder.fit(samples, settings.scaler)
    inputs = encoder.encode(samples.values).astype(np.float32)

    search_inputs = inputs[search_indices]
    search_samples = samples.select_rows(search_indices)
    variances = encoder.sum_per_feature(search_inputs.var(axis=0, dtype=np.float64))
    validator_class = get_validator_class(samples)
    validator = validator_class(
        search_inputs, search_samples, settings.is_balanced, settings.distance, context, voter_count
    )
    scorer = NeighbourScorer(settings, validator, encoder.feature_indices, variances)
    result = search_features(screening, scorer, settings, rng, context)

    feature_weights = scorer.scale_weights(result.weights[None], result.hyperparameters[None])[0]
    input_weights = feature_weights[encoder.feature_indices]
    is_used = input_weights > 0
    used_inputs = np.ascontiguousarray(inputs[:, is_used])
    used_weights = input_weights[is_used]
    if screening.is_constant:  # zero weights give every row an equal vote
        used_weights = np.zeros_like(used_weights)
    is_soft = settings.objective == "soft"
    squared_norm = float(scorer.compute_squared_norm(feature_weights)) if is_soft else None
    decision_function, distance_scale = _fit_decision_function(
        used_inputs, samples, used_weights, squared_norm, settings, rng, context
    )

    chosen = Chosen(
        k=decision_function.voting.k,
        scale=distance_scale * decode_scale(result.hyperparameters[None])[0] if is_soft else None,
        search_rows=len(search_indices),
        screened_features=len(samples.features),
    )
    model = Model(samples.target, encoder.select_features(feature_weights > 0), decision_function)
    return TrainingResult(
        model, result.search, chosen, pareto_front=result.pareto_front, panel_summary=result.panel_summary
    )


def fit_all_features(
    samples: Samples, settings: NeighbourSettings, rng: np.random.Generator, context: FitContext
) -> Model:
    """Return the baseline: a k-NN with equal weights on all features. Its k is tuned unless `settings.k` fixes it."""
    encoder = Encoder.fit(samples, settings.scaler)
    inputs = encoder.encode(samples.values).astype(np.float32)
    weights = np.ones(len(encoder), np.float32)
    decision_function, _ = _fit_decision_function(inputs, samples, weights, None, settings, rng, context)
    return Model(samples.target, encoder, decision_function)


def _draw_search_rows(
    samples: Samples, settings: NeighbourSettings, rng: np.random.Generator
) -> tuple[IndexArray, int | None]:
    """Return the indices of the rows to search on and, for holdout validation, the number of leading rows that vote."""
    row_indices = samples.design.subsample(settings.count_searched_rows(len(samples)), rng)
    if settings.validation == "leave_one_out":
        return row_indices, None
    voter_indices, scored_indices = samples.design.select_rows(row_indices).split_holdout(0.5, rng)
    return row_indices[np.concatenate([voter_indices, scored_indices])], len(voter_indices)


def _fit_decision_function(
    inputs: Float32Array,
    samples: Samples,
    weights: Float32Array,
    squared_norm: float | None,
    settings: NeighbourSettings,
    rng: np.random.Generator,
    context: FitContext,
) -> tuple[NeighbourDecisionFunction, float]:
    """Tune the voting rule, and return the decision function and the factor by which calibration scaled its distances.

    `squared_norm` is the penalized norm of `weights` for a soft vote, and None for a top-k vote.
    """
    labels = samples.target.encode_scalar_labels(samples.labels)
    class_weights = samples.target.compute_output_weights(samples.labels, settings.is_balanced)
    distance_scale = 1.0
    k: int | None
    if isinstance(settings.k, int):
        k = settings.k
    else:
        k = 1 if squared_norm is None else None
        validator_class = get_validator_class(samples)
        validator = validator_class(inputs, samples, settings.is_balanced, settings.distance, context)
        coefficients = compute_distance_coefficients(weights, settings.distance)
        with suppress(Cancelled):  # the search's result is still usable with an untuned voting rule
            if squared_norm is None:
                k = select_k(validator, coefficients, rng)
            else:
                distance_scale, class_weights = calibrate_soft_vote(
                    validator, coefficients, squared_norm, settings.is_balanced, rng
                )
    weight_scale = distance_scale**0.5 if settings.distance == "euclidean" else distance_scale
    scaled_weights = weights * np.float32(weight_scale)
    voting = Voting(distance=settings.distance, k=k, class_weights=class_weights.tolist())
    return NeighbourDecisionFunction(voting, scaled_weights, inputs, labels), distance_scale
