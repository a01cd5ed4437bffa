"""Classification metrics."""

from collections.abc import Sequence
from typing import Annotated, Any, Self

import numpy as np
from pydantic import Field

from swarmfit.compiled import Float64Array, IndexArray
from swarmfit.learning.results import ClassificationScores, ClassScore, OperatingPoint
from swarmfit.learning.targets.base import LabelledPredictions, MetricTotals
from swarmfit.learning.targets.confidence_intervals import compute_accuracy_interval, compute_recall_interval
from swarmfit.learning.targets.curves import compute_calibration_scores, compute_roc_scores
from swarmfit.schema import Label

OPERATING_POINT_THRESHOLDS = (0.01, 0.02, 0.05, 0.1, 0.2, 0.3, 0.5, 0.7, 0.9)
"""The probability thresholds at which a binary result reports sensitivity and specificity."""

MIN_PAIR_ROWS = 5
"""The number of rows that each of two classes needs for a test of whether they are confused."""
MIN_PAIR_Z_SCORE = 3.1
"""The z-score from which two classes are distinguished. It is high because overlapping folds add variance."""


class ClassificationTotals(MetricTotals):
    """The per-class counts from which accuracy and balanced accuracy are computed."""

    rows: list[int]
    """The number of rows of each class."""
    correct_counts: Annotated[list[int], Field(alias="right")]
    """The number of correctly predicted rows of each class."""

    @classmethod
    def from_predictions(cls, labels: IndexArray, predicted: IndexArray, class_count: int) -> Self:
        row_counts = np.bincount(labels, minlength=class_count)
        correct_counts = np.bincount(labels[predicted == labels], minlength=class_count)
        return cls(rows=row_counts.tolist(), correct_counts=correct_counts.tolist())

    @property
    def primary_metric(self) -> dict[str, float]:
        return {"accuracy": self.accuracy}

    @property
    def scores(self) -> dict[str, float]:
        return self.primary_metric | {"balanced_accuracy": self.balanced_accuracy}

    @property
    def skill_score(self) -> float:
        return self.balanced_accuracy

    @property
    def accuracy(self) -> float:
        return sum(self.correct_counts) / sum(self.rows)

    @property
    def balanced_accuracy(self) -> float:
        """The mean recall of the classes that have rows."""
        recalls = [
            correct_count / row_count
            for correct_count, row_count in zip(self.correct_counts, self.rows, strict=True)
            if row_count
        ]
        return float(np.mean(recalls))


def compute_classification_scores(
    classes: Sequence[Label], predictions: LabelledPredictions, positive_index: int | None
) -> ClassificationScores:
    """Return all classification metrics for `predictions`. `positive_index` is None unless there are two classes."""
    labels = predictions.labels
    predicted = predictions.predicted
    class_count = len(classes)
    totals = ClassificationTotals.from_predictions(labels, predicted, class_count)
    correctness = (predicted == labels).astype(np.float64)
    cell_indices = labels * class_count + predicted
    confusion = np.bincount(cell_indices, minlength=class_count**2).reshape(class_count, class_count)

    binary_fields = {}
    if positive_index is not None:
        binary_fields = {
            "positive_class": classes[positive_index],
            **_compute_binary_rates(predictions, positive_index),
        }
    return ClassificationScores(
        rows=len(labels),
        accuracy=totals.accuracy,
        interval=compute_accuracy_interval(correctness, predictions.groups, predictions.variance_inflation),
        interval_method=predictions.describe_interval_method("Wilson"),
        balanced_accuracy=totals.balanced_accuracy,
        f1_macro=_compute_macro_f1(confusion),
        mcc=_compute_matthews_correlation(confusion.astype(np.float64)),
        **compute_roc_scores(predictions, positive_index),
        **compute_calibration_scores(predictions, positive_index),
        **binary_fields,
        classes=_compute_class_scores(classes, confusion),
        confusion=confusion.tolist(),
    )


def _compute_binary_rates(predictions: LabelledPredictions, positive_index: int) -> dict[str, Any]:
    """Return sensitivity, specificity, their intervals and the operating points, omitting what is undefined."""
    is_positive = predictions.labels == positive_index
    is_negative = ~is_positive
    correctness = (predictions.predicted == predictions.labels).astype(np.float64)
    fields: dict[str, Any] = {}
    for name, is_in_class in (("sensitivity", is_positive), ("specificity", is_negative)):
        if not is_in_class.any():
            continue
        class_correctness = correctness[is_in_class]
        groups = None if predictions.groups is None else predictions.groups[is_in_class]
        folds = None if predictions.folds is None else predictions.folds[is_in_class]
        fields[name] = class_correctness.mean()
        fields[f"{name}_interval"] = compute_recall_interval(
            class_correctness, groups, folds, predictions.variance_inflation
        )

    if is_positive.any() and is_negative.any():
        probabilities = predictions.outputs[:, positive_index]
        positive_scores = probabilities[is_positive]
        negative_scores = probabilities[is_negative]
        fields["thresholds"] = [
            OperatingPoint(
                threshold=threshold,
                sensitivity=np.mean(positive_scores >= threshold),
                specificity=np.mean(negative_scores < threshold),
            )
            for threshold in OPERATING_POINT_THRESHOLDS
        ]
    return fields


def _compute_class_scores(classes: Sequence[Label], confusion: IndexArray) -> list[ClassScore]:
    """Return each class's recall and precision. `confusion` has a row per true class."""
    correct_counts = confusion.diagonal().tolist()
    actual_counts = confusion.sum(axis=1).tolist()
    predicted_counts = confusion.sum(axis=0).tolist()
    return [
        ClassScore(
            label=label,
            rows=actual_count,
            recall=correct_count / actual_count if actual_count else None,
            precision=correct_count / predicted_count if predicted_count else None,
        )
        for label, correct_count, actual_count, predicted_count in zip(
            classes, correct_counts, actual_counts, predicted_counts, strict=True
        )
    ]


def _compute_macro_f1(confusion: IndexArray) -> float:
    """Return the mean F1 score of the classes that occur among the labels or the predictions."""
    denominators = confusion.sum(axis=1) + confusion.sum(axis=0)
    is_present = denominators > 0
    return float(np.mean(2 * confusion.diagonal()[is_present] / denominators[is_present]))


def _compute_matthews_correlation(confusion: Float64Array) -> float:
    """Return the multiclass Matthews correlation coefficient, or 0 if the labels or predictions are constant."""
    row_count = confusion.sum()
    actual_counts = confusion.sum(axis=1)
    predicted_counts = confusion.sum(axis=0)
    # All three are scaled by the square of the row count, which cancels.
    covariance = row_count * confusion.trace() - actual_counts @ predicted_counts
    actual_variance = row_count**2 - actual_counts @ actual_counts
    predicted_variance = row_count**2 - predicted_counts @ predicted_counts
    denominator = np.sqrt(actual_variance * predicted_variance)
    return float(covariance / denominator) if denominator else 0.0


def find_confused_pairs(scores: ClassificationScores) -> list[tuple[int, int]]:
    """Return the index pairs of classes whose rows are predicted as either one, no better than by chance.

    Each pair's 2 by 2 part of the confusion matrix gets a one-sided chi-squared test.
    """
    confusion = np.array(scores.confusion, np.float64)
    confusion *= scores.rows / confusion.sum()  # Repeats count a row several times.
    correct = confusion.diagonal()[:, None]
    row_sums = correct + confusion
    column_sums = correct + confusion.T
    margin_products = row_sums * row_sums.T * column_sums * column_sums.T
    determinants = correct * correct.T - confusion * confusion.T
    is_distinguished = determinants * np.sqrt(row_sums + row_sums.T) > MIN_PAIR_Z_SCORE * np.sqrt(margin_products)
    is_testable = row_sums >= np.maximum(MIN_PAIR_ROWS, confusion.sum(axis=1, keepdims=True) / 2)
    first_classes, second_classes = np.nonzero(np.triu(is_testable & is_testable.T & ~is_distinguished, k=1))
    return list(zip(first_classes.tolist(), second_classes.tolist(), strict=True))
