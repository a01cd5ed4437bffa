"""Threshold-independent metrics of predicted probabilities: the ROC curve and calibration."""

from typing import Any

import numpy as np

from swarmfit.compiled import Float64Array
from swarmfit.learning.results import CalibrationBin
from swarmfit.learning.targets.base import LabelledPredictions
from swarmfit.learning.targets.confidence_intervals import compute_wilson_interval

FALSE_POSITIVE_RATES = np.linspace(0, 1, 101)
CALIBRATION_BIN_EDGES = np.linspace(0, 1, 11)[1:-1]
EFFECTIVE_ROWS_PER_RARE_SUBJECT = 3
"""The limit on the AUC's effective sample size, per subject of the rarest class and per other class.

It keeps the interval from collapsing when a small sample happens to be ranked perfectly.
"""


def compute_roc_scores(predictions: LabelledPredictions, positive_index: int | None) -> dict[str, Any]:
    """Return the ROC curve, its area (AUC) and the area's interval, as fields of `ClassificationScores`.

    One-vs-rest curves are averaged over classes and then over folds, so probabilities from different models are
    never pooled. Folds with only one class are skipped. The AUC's variance comes from the rows' placement values:
    the fraction of each row's pairs that are ordered correctly (DeLong, DeLong and Clarke-Pearson, 1988).
    """
    labels = predictions.labels
    scorable_folds = [rows for rows in predictions.fold_row_indices if len(np.unique(labels[rows])) > 1]
    if not scorable_folds:
        return {"roc_auc": None}

    row_count = len(labels)
    curve = np.zeros(len(FALSE_POSITIVE_RATES) - 1)
    weighted_placements = np.zeros(row_count)
    row_weights = np.zeros(row_count)
    for fold_rows in scorable_folds:
        fold_labels = labels[fold_rows]
        class_indices = np.unique(fold_labels) if positive_index is None else [positive_index]
        curve_weight = 1 / len(scorable_folds) / len(class_indices)
        for class_index in class_indices:
            positive_rows = fold_rows[fold_labels == class_index]
            negative_rows = fold_rows[fold_labels != class_index]
            positive_scores = predictions.outputs[positive_rows, class_index]
            negative_scores = predictions.outputs[negative_rows, class_index]
            curve += curve_weight * _compute_binned_roc_curve(positive_scores, negative_scores)

            positive_placements = _compute_fraction_below(positive_scores, negative_scores)
            negative_placements = 1 - _compute_fraction_below(negative_scores, positive_scores)
            for rows, placements in ((positive_rows, positive_placements), (negative_rows, negative_placements)):
                row_weight = curve_weight / len(rows)
                weighted_placements[rows] += row_weight * placements
                row_weights[rows] += row_weight

    auc = float(curve.mean().clip(0, 1))
    influence_values = row_count * (weighted_placements - auc * row_weights)
    max_effective_size = _compute_max_effective_size(predictions)
    interval = compute_wilson_interval(
        auc, influence_values, predictions.groups, predictions.variance_inflation, max_effective_size
    )
    return {"roc_auc": auc, "roc_auc_interval": interval, "roc": curve.round(6).tolist()}


def _compute_max_effective_size(predictions: LabelledPredictions) -> int:
    labels = predictions.labels
    subjects = np.arange(len(labels)) if predictions.groups is None else predictions.groups
    subject_counts = [len(np.unique(subjects[labels == class_index])) for class_index in np.unique(labels)]
    return EFFECTIVE_ROWS_PER_RARE_SUBJECT * min(subject_counts) * (len(subject_counts) - 1)


def _compute_fraction_below(scores: Float64Array, reference_scores: Float64Array) -> Float64Array:
    """Return the fraction of `reference_scores` below each of `scores`, counting a tie as one half."""
    sorted_reference = np.sort(reference_scores)
    below_counts = sorted_reference.searchsorted(scores, "left")
    below_or_tied_counts = sorted_reference.searchsorted(scores, "right")
    return (below_counts + below_or_tied_counts) / 2 / len(sorted_reference)


def _compute_binned_roc_curve(positive_scores: Float64Array, negative_scores: Float64Array) -> Float64Array:
    """Return the exact mean sensitivity between each two consecutive `FALSE_POSITIVE_RATES`.

    Each positive row adds a ramp to the curve, which rises linearly over the false positive rates of the negative
    rows that it ties with. Without ties, the ramp is a step.
    """
    sorted_negatives = np.sort(negative_scores)
    start_rates = 1 - sorted_negatives.searchsorted(positive_scores, "right") / len(sorted_negatives)
    end_rates = 1 - sorted_negatives.searchsorted(positive_scores, "left") / len(sorted_negatives)
    ramps, ramp_counts = np.unique(np.column_stack([start_rates, end_rates]), axis=0, return_counts=True)
    ramp_starts = ramps[:, :1]
    ramp_ends = ramps[:, 1:]
    ramp_widths = np.maximum(ramp_ends - ramp_starts, 1e-300)  # avoids 0 / 0 for a step

    # Integrate each ramp from 0 to every false positive rate: a triangle, and then a rectangle of height 1.
    triangle_areas = np.square(FALSE_POSITIVE_RATES.clip(ramp_starts, ramp_ends) - ramp_starts) / 2 / ramp_widths
    rectangle_areas = (FALSE_POSITIVE_RATES - ramp_ends).clip(min=0)
    cumulative_areas = ramp_counts @ (triangle_areas + rectangle_areas)
    return np.diff(cumulative_areas) / np.diff(FALSE_POSITIVE_RATES) / len(positive_scores)


def compute_calibration_scores(predictions: LabelledPredictions, positive_index: int | None) -> dict[str, Any]:
    """Return the Brier score and the bins of a reliability diagram, as fields of `ClassificationScores`.

    The bins are of the positive class's probability, or of each row's highest probability if `positive_index` is None.
    """
    labels = predictions.labels
    outputs = predictions.outputs
    rows = np.arange(len(labels))
    # The squared distance from each row's outputs to its one-hot label.
    squared_errors = np.einsum("ij,ij->i", outputs, outputs) - 2 * outputs[rows, labels] + 1
    brier_score = squared_errors.mean()
    if positive_index is None:
        event_classes = outputs.argmax(axis=1)
    else:
        event_classes = np.full(len(rows), positive_index)
        brier_score /= 2  # the binary score counts only one of the two equal terms

    probabilities = outputs[rows, event_classes]
    outcomes = labels == event_classes
    bin_indices = CALIBRATION_BIN_EDGES.searchsorted(probabilities)
    bins = []
    for bin_index in np.unique(bin_indices):
        is_in_bin = bin_indices == bin_index
        bins.append(
            CalibrationBin(
                rows=is_in_bin.sum(), predicted=probabilities[is_in_bin].mean(), observed=outcomes[is_in_bin].mean()
            )
        )
    return {"brier": brier_score, "calibration": bins}
