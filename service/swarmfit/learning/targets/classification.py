"""The classification target, whose model outputs are class probabilities."""

from collections.abc import Callable, Iterator, Mapping
from typing import Annotated, Any, ClassVar, Literal, Self

import numpy as np
from pydantic import Field, NonNegativeFloat, PositiveFloat, model_validator

from swarmfit.compiled import Float64Array, IndexArray
from swarmfit.errors import quote_names
from swarmfit.learning.npz_format import require_valid
from swarmfit.learning.onnx_subgraphs import OnnxGraph
from swarmfit.learning.results import AnyScores, Baseline, BaselineName, ClassificationScores, HeldOut
from swarmfit.learning.settings import Sensitivity, Specificity, Threshold
from swarmfit.learning.targets.base import LabelledPredictions, Labels, Target, build_class_array
from swarmfit.learning.targets.classification_metrics import (
    ClassificationTotals,
    compute_classification_scores,
    find_confused_pairs,
)
from swarmfit.learning.targets.confidence_intervals import compute_gain_interval
from swarmfit.learning.targets.positive_class import get_default_positive_class
from swarmfit.schema import Label

MIN_SUBJECTS_PER_CLASS = 10
"""The number of subjects below which a class gets a warning, since its recall is then very uncertain."""
MAX_RARE_RECALL_DEFICIT = 0.25
"""The margin by which a rare class's recall may fall below the accuracy without a warning."""
MAX_LISTED_PAIRS = 5
THRESHOLD_TOLERANCE = 1e-12
"""The relative amount by which a threshold is lowered, so that a probability equal to it is positive."""
MIN_THRESHOLD = 1e-300
MAX_THRESHOLD = 1 - 1e-12
LOG_ODDS_EPSILON = 1e-30
"""The offset that keeps the log-odds finite at a probability of 0 or 1."""
ONNX_OUTPUT_NODES = """
    unweighted = Div (rule_outputs, training_class_weights)
    normalized = LpNormalization <p = 1, axis = 1> (unweighted)
    probabilities = Cast <to = 1> (normalized)
    decision_scores = Mul (unweighted, decision_weights)
    class_indices = ArgMax <axis = 1, keepdims = 0> (decision_scores)
    label = Gather (classes, class_indices)
"""


class ClassificationTarget(Target):
    """A categorical target with two or more classes. Its labels are indices into `classes`."""

    dummy_baseline: ClassVar[BaselineName] = "majority_class"
    linear_baselines = ("logistic_regression",)
    held_out_schema = HeldOut
    network_losses = ("cross_entropy", "mse")
    outputs_are_probabilities = True

    task: Literal["classification"] = "classification"
    positive: Literal[0, 1] | None = None
    """The index of the positive class, in binary classification."""
    decision_weights: Annotated[tuple[NonNegativeFloat, ...] | None, Field(alias="stakes")] = None
    """The decision weights, or None if all are equal. The class with the largest weighted probability is predicted."""
    training_class_weights: Annotated[tuple[PositiveFloat, ...] | None, Field(alias="tilts")] = None
    """The class weights used in training. Dividing the outputs by them restores the unweighted probabilities."""

    @model_validator(mode="after")
    def _validate_classes(self) -> Self:
        class_count = self.output_count
        require_valid(class_count >= 2, f"`classes` has length {class_count}; expected at least 2")
        require_valid(len(set(self.classes)) == class_count, "`classes` has duplicate labels")
        for name, weights in (("stakes", self.decision_weights), ("tilts", self.training_class_weights)):
            if weights:
                require_valid(
                    len(weights) == class_count, f"`{name}` has length {len(weights)}; expected {class_count}"
                )
        return self

    def with_positive_class(self, positive_class: Label | None) -> Self:
        positive_index = None if positive_class is None else self.classes.index(positive_class)
        return self.model_copy(update={"positive": positive_index})

    def with_threshold(self, threshold: float) -> Self:
        """Return the target that predicts the positive class when its probability is at least `threshold`.

        The positive class gets the decision weight 1 - t and the other gets t, since p(1 - t) > (1 - p)t exactly
        when p > t.
        """
        lowered_threshold = threshold * (1 - THRESHOLD_TOLERANCE)
        negative_weight = min(max(lowered_threshold, MIN_THRESHOLD), MAX_THRESHOLD)
        positive_weight = 1 - negative_weight
        weights = (negative_weight, positive_weight) if self.positive == 1 else (positive_weight, negative_weight)
        return self.model_copy(update={"decision_weights": weights})

    def fit_threshold(
        self,
        threshold: Threshold,
        labels: IndexArray,
        predict_out_of_fold: Callable[[], LabelledPredictions] | None = None,
    ) -> Self:
        if isinstance(threshold, float):
            return self.with_threshold(threshold)
        if threshold == "balanced":
            prevalence = float(np.mean(labels == self.positive))
            return self.with_threshold(prevalence)
        assert predict_out_of_fold is not None
        return self.with_threshold(_find_threshold(threshold, predict_out_of_fold(), self.positive or 0))

    @property
    def threshold(self) -> float | None:
        if self.positive is None:
            return None
        if not self.decision_weights:
            return 0.5
        threshold = 1 - self.decision_weights[self.positive] / sum(self.decision_weights)
        return float(f"{threshold:.10g}")  # rounds off THRESHOLD_TOLERANCE

    def with_balanced_classes(self, labels: IndexArray, is_class_weighted: bool) -> Self:
        weights = tuple(compute_class_weights(labels, self.output_count, is_balanced=True).tolist())
        return self.model_copy(
            update={"decision_weights": weights, "training_class_weights": weights if is_class_weighted else None}
        )

    def with_decision_weights(self, weight_by_label: Mapping[str, float]) -> Self:
        weights = tuple(weight_by_label.get(str(label), 1.0) for label in self.classes)
        return self.model_copy(update={"decision_weights": weights})

    def remove_class_weighting(self, outputs: Float64Array) -> Float64Array:
        if self.training_class_weights is None:
            return outputs
        unweighted = outputs / self.training_class_weights
        return np.asarray(unweighted / unweighted.sum(axis=1, keepdims=True))

    @property
    def output_count(self) -> int:
        return len(self.classes)

    def assign_strata(self, labels: IndexArray) -> IndexArray:
        return labels

    def compute_row_weights(self, labels: IndexArray, is_balanced: bool) -> Float64Array:
        return compute_class_weights(labels, self.output_count, is_balanced)[labels]

    def encode_labels(self, labels: IndexArray) -> Float64Array:
        return np.asarray(np.equal.outer(labels, np.arange(self.output_count)), np.float64)

    def encode_scalar_labels(self, labels: IndexArray) -> IndexArray:
        return labels

    def validate_scalar_labels(self, scalar_labels: Labels) -> IndexArray:
        indices = scalar_labels.astype(np.intp)
        is_in_range = indices.min() >= 0 and indices.max() < self.output_count
        require_valid(is_in_range, f"`labels` has a class index outside 0 to {self.output_count - 1}")
        return indices

    def compute_output_weights(self, labels: IndexArray, is_balanced: bool) -> Float64Array:
        return compute_class_weights(labels, self.output_count, is_balanced)

    def decode_outputs(self, outputs: Float64Array) -> IndexArray:
        decision_scores = outputs * self.decision_weights if self.decision_weights else outputs
        return np.asarray(decision_scores.argmax(axis=1))

    def to_additive_scale(self, outputs: Float64Array) -> Float64Array:
        predicted_class = self.decode_outputs(outputs[:1])[0]
        probabilities = outputs[:, predicted_class]
        complements = np.delete(outputs, predicted_class, axis=1).sum(axis=1)
        return np.log(probabilities + LOG_ODDS_EPSILON) - np.log(complements + LOG_ODDS_EPSILON)

    def predict_constant(self, labels: IndexArray) -> int:
        return int(np.bincount(labels).argmax())

    def compute_totals(self, labels: IndexArray, predicted: IndexArray) -> ClassificationTotals:
        return ClassificationTotals.from_predictions(labels, predicted, self.output_count)

    def score(self, predictions: LabelledPredictions) -> ClassificationScores:
        positive_index: int | None = self.positive
        if positive_index is None and self.output_count == 2:
            positive_index = self.classes.index(get_default_positive_class(self.classes))
        return compute_classification_scores(self.classes, predictions, positive_index)

    def is_compatible_with(self, scores: AnyScores) -> bool:
        if not isinstance(scores, ClassificationScores):
            return False
        return tuple(class_score.label for class_score in scores.classes) == self.classes

    def compare_with_baseline(
        self, predictions: LabelledPredictions, baseline_predicted: IndexArray, is_balanced: bool
    ) -> Baseline:
        labels = predictions.labels
        row_weights = self.compute_row_weights(labels, is_balanced)
        model_scores = np.where(predictions.predicted == labels, row_weights, 0)
        baseline_scores = np.where(baseline_predicted == labels, row_weights, 0)
        differences = model_scores - baseline_scores
        interval = compute_gain_interval(differences, predictions.groups, predictions.variance_inflation, step=1)
        return Baseline(
            **self.compute_totals(labels, baseline_predicted).scores,
            gain=differences.mean(),
            gain_interval=np.clip(interval, -1, 1).tolist(),
        )

    def get_gain_metric_name(self, is_balanced: bool) -> str:
        return "balanced accuracy" if is_balanced else "accuracy"

    def iter_label_warnings(self, labels: IndexArray, groups: IndexArray | None) -> Iterator[str]:
        subject_labels = labels if groups is None else np.unique([groups, labels], axis=1)[1]
        subject_counts = np.bincount(subject_labels, minlength=self.output_count)
        small_classes = self.to_original_labels(np.flatnonzero(subject_counts < MIN_SUBJECTS_PER_CLASS))
        if small_classes:
            unit = "rows" if groups is None else "groups"
            yield (
                f"Too small to judge: {quote_names(small_classes)}. "
                f"A class needs {MIN_SUBJECTS_PER_CLASS} {unit} to be scored reliably."
            )

    def iter_score_warnings(self, scores: AnyScores) -> Iterator[str]:
        assert isinstance(scores, ClassificationScores)
        yield from self._iter_rare_class_warnings(scores)
        if self.output_count > 2 and (pairs := find_confused_pairs(scores)):
            descriptions = [f"{self.classes[first]!r} from {self.classes[second]!r}" for first, second in pairs]
            remainder = f", or {len(pairs) - MAX_LISTED_PAIRS} more pairs" if len(pairs) > MAX_LISTED_PAIRS else ""
            yield (
                f"The model does not clearly distinguish {', or '.join(descriptions[:MAX_LISTED_PAIRS])}{remainder}. "
                "Its overall scores do not apply to those pairs."
            )

    def _iter_rare_class_warnings(self, scores: ClassificationScores) -> Iterator[str]:
        rare_class = scores.worst_rare_class
        min_recall = scores.accuracy - MAX_RARE_RECALL_DEFICIT
        if rare_class is None or (rare_class.recall or 0) >= min_recall:
            return
        remedy = "Set `class_weight` to 'balanced'."
        if rare_class.label == scores.positive_class and scores.thresholds:
            # The operating point that maximizes Youden's index.
            best = max(scores.thresholds, key=lambda point: point.sensitivity + point.specificity)
            remedy = (
                f"A threshold of {best.threshold} would have found {best.sensitivity:.0%}, at a specificity of "
                f"{best.specificity:.0%}; set `threshold`, with {rare_class.label!r} as `positive_class`."
            )
        yield (
            f"The model finds only {rare_class.recall:.0%} of the rare class {rare_class.label!r}, "
            f"which its accuracy hides. {remedy}"
        )

    def describe(self) -> dict[str, Any]:
        description = super().describe()
        if self.positive is not None:
            description |= {"positive_class": self.classes[self.positive], "threshold": self.threshold}
        return description

    def build_onnx_outputs(self) -> tuple[str, OnnxGraph]:
        classes = build_class_array(self.classes)
        label_type = "int64" if classes.dtype == np.int64 else "string"
        arrays = {
            "classes": classes,
            "decision_weights": np.array(self.decision_weights or 1.0),
            "training_class_weights": np.array(self.training_class_weights or 1.0),
        }
        return f"float[N, {len(classes)}] probabilities, {label_type}[N] label", (ONNX_OUTPUT_NODES, arrays)

    def build_equations(self, coefficients: Float64Array) -> dict[str, Float64Array]:
        """Return the log-odds of each class against a reference: the negative class, or else the first class."""
        reference_index = 1 if self.positive == 0 else 0
        reference_label = self.classes[reference_index]
        return {
            f"ln(P({label}) / P({reference_label}))": coefficients[:, index] - coefficients[:, reference_index]
            for index, label in enumerate(self.classes)
            if index != reference_index
        }

    def to_original_labels(self, labels: IndexArray) -> list[Label]:
        return list(map(self.classes.__getitem__, labels.tolist()))

    def build_output_columns(self, outputs: Float64Array) -> dict[str, Float64Array]:
        return {f"probability_{label}": column for label, column in zip(self.classes, outputs.T, strict=True)}


def compute_class_weights(labels: IndexArray, class_count: int, is_balanced: bool) -> Float64Array:
    """Return the weight of one row of each class: inverse to the class's frequency if `is_balanced`, and otherwise 1.

    The mean weight over `labels` is 1.
    """
    if not is_balanced:
        return np.ones(class_count)
    row_counts = np.bincount(labels, minlength=class_count)
    return len(labels) / (np.count_nonzero(row_counts) * np.maximum(row_counts, 1))


def _find_threshold(
    requirement: Sensitivity | Specificity, predictions: LabelledPredictions, positive_index: int
) -> float:
    """Return the threshold at which new rows are expected to meet `requirement`, from out-of-fold predictions."""
    probabilities = predictions.outputs[:, positive_index]
    is_positive = predictions.labels == positive_index
    if isinstance(requirement, Sensitivity):
        if not is_positive.any():
            return 0
        return float(np.quantile(probabilities[is_positive], 1 - requirement.sensitivity, method="weibull"))
    if is_positive.all():
        return 1
    quantile = float(np.quantile(probabilities[~is_positive], requirement.specificity, method="weibull"))
    return quantile * (1 + 1e-9)  # a row exactly at the quantile must be negative
