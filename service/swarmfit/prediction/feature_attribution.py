"""Feature attribution by occlusion, which needs only a model's outputs and so works for every family."""

from collections.abc import Callable
from typing import Any

import numpy as np

from swarmfit.compiled import Float64Array
from swarmfit.learning.model import Model

MAX_OCCLUDED_FEATURES = 50
"""The number of features that are occluded in one row. Each costs a prediction, and the rest go unreported."""
MAX_REPORTED_EFFECTS = 10
MAX_EXPLAINED_ROWS = 1000

Explanation = list[dict[str, Any]]
"""One row's nonzero effects, as records of `feature` and `effect`, in order of decreasing magnitude."""


def explain_predictions(
    model: Model, values: Float64Array, check_cancelled: Callable[[], None] | None = None
) -> list[Explanation]:
    """Return an explanation for each row of `values`.

    A feature's effect is the prediction minus the prediction with that feature imputed. It is in the target's unit, or
    in the log-odds of the predicted class. `check_cancelled` is called before each row.
    """
    encoder = model.encoder
    feature_weights = model.compute_required_feature_weights()
    feature_names = model.feature_names
    imputed_inputs = encoder.encode(np.full((1, len(feature_names)), np.nan))[0]

    explanations = []
    for row in values:
        if check_cancelled:
            check_cancelled()
        # In a wide table, occlude the features that have a large weight and are far from their imputed value.
        inputs = encoder.encode(row[None])[0]
        deviations = encoder.sum_per_feature(np.abs(inputs - imputed_inputs))
        occluded_features = (-feature_weights * deviations).argsort(kind="stable")[:MAX_OCCLUDED_FEATURES]

        # The first variant is the row itself. Each other one has a feature missing, which the model imputes.
        variants = np.tile(row, (len(occluded_features) + 1, 1))
        variants[np.arange(len(occluded_features)) + 1, occluded_features] = np.nan
        scores = model.target.to_additive_scale(model.compute_outputs(variants))
        effects = scores[0] - scores[1:]

        reported_indices = (-np.abs(effects)).argsort(kind="stable")[:MAX_REPORTED_EFFECTS]
        explanation = [
            {"feature": feature_names[occluded_features[index]], "effect": float(effects[index])}
            for index in reported_indices
            if effects[index] != 0
        ]
        explanations.append(explanation)
    return explanations
