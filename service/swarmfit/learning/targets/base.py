"""The interface that every target implements, and the types that it scores."""

from abc import abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import NDArray

from swarmfit.compiled import Float64Array, IndexArray
from swarmfit.learning.onnx_subgraphs import OnnxGraph
from swarmfit.learning.results import AnyHeldOut, AnyScores, Baseline, BaselineName
from swarmfit.learning.settings import Threshold
from swarmfit.learning.targets.confidence_intervals import FOLD_VARIANCE_INFLATION
from swarmfit.schema import Label, Schema

Labels = NDArray[Any]
"""One label per row: a class index in classification, or a value in regression."""


@dataclass(frozen=True, eq=False)
class LabelledPredictions:
    """The true labels of held-out rows, with the outputs and predictions for those rows."""

    labels: Labels
    outputs: Float64Array
    predicted: Labels
    groups: IndexArray | None = None
    folds: IndexArray | None = None
    """The fold whose model predicted each row, or None if one model predicted them all."""

    @property
    def fold_row_indices(self) -> list[IndexArray]:
        """The indices of the rows that each fold's model predicted."""
        folds = np.zeros(len(self.labels)) if self.folds is None else self.folds
        return [np.flatnonzero(folds == fold) for fold in np.unique(folds)]

    @property
    def variance_inflation(self) -> float:
        """The factor by which a score's variance is multiplied to allow for overlapping training sets."""
        return FOLD_VARIANCE_INFLATION if len(self.fold_row_indices) > 1 else 1

    def describe_interval_method(self, method_name: str) -> str:
        description = method_name
        if self.groups is not None:
            description += " over groups"
        if self.variance_inflation > 1:
            description += ", widened for overlapping folds"
        return description


class MetricTotals(Schema):
    """Sufficient statistics for the basic scores, which are additive over folds."""

    @classmethod
    def from_folds(cls, fold_totals: Sequence[Self]) -> Self:
        """Return the field-wise sum of `fold_totals`."""
        sums = {}
        for name in cls.model_fields:
            fold_values = [getattr(totals, name) for totals in fold_totals]
            sums[name] = np.sum(fold_values, axis=0).tolist()
        return cls(**sums)

    @property
    @abstractmethod
    def primary_metric(self) -> dict[str, float]:
        """The task's primary metric, accuracy or RMSE, keyed by its field name in a result."""

    @property
    @abstractmethod
    def scores(self) -> dict[str, float]:
        """The basic scores by name. The first is dimensionless, and higher is better."""

    @property
    @abstractmethod
    def skill_score(self) -> float:
        """The score that best separates a model from chance: balanced accuracy or R²."""


class Target(Schema):
    """The variable that a model predicts, with the operations that depend on its task."""

    dummy_baseline: ClassVar[BaselineName]
    """The name of the baseline that always predicts the result of `predict_constant`."""
    linear_baselines: ClassVar[tuple[BaselineName, ...]]
    """The linear models that a job with the `recommended` preset is compared with."""
    held_out_schema: ClassVar[type[AnyHeldOut]]
    network_losses: ClassVar[tuple[str, ...]]
    """The losses that a network can be trained with. The first is the default."""
    outputs_are_probabilities: ClassVar[bool]
    """Whether a model's outputs sum to 1. Otherwise they are point estimates, which get prediction intervals."""

    task: str
    classes: tuple[Label, ...]
    """The class labels in index order, or an empty tuple in regression."""

    def fit(self, labels: Labels) -> Self:
        """Return the target with its parameters estimated from `labels`, which are a fit's training labels."""
        return self

    def with_positive_class(self, positive_class: Label | None) -> Self:
        return self

    def with_balanced_classes(self, labels: Labels, is_class_weighted: bool) -> Self:
        """Return the target that decodes outputs as if all classes were equally frequent in `labels`.

        `is_class_weighted` says that the decision function was trained with balanced class weights.
        """
        return self

    def with_decision_weights(self, weight_by_label: Mapping[str, float]) -> Self:
        """Return the target that multiplies each class's probability by its weight, 1 by default, when it decodes."""
        return self

    def fit_threshold(
        self,
        threshold: Threshold,
        labels: Labels,
        predict_out_of_fold: Callable[[], LabelledPredictions] | None = None,
    ) -> Self:
        """Return the target that predicts the positive class at or above the probability that `threshold` specifies.

        `labels` are the training labels. `predict_out_of_fold` is called only if `threshold` is a required
        sensitivity or specificity.
        """
        return self

    @property
    def threshold(self) -> float | None:
        """The probability from which the positive class is predicted, or None unless there are two classes."""
        return None

    def describe(self) -> dict[str, Any]:
        """Return the target's fields of a model's description."""
        return {"classes": self.classes}

    def clip_predictions(self, predicted: Labels) -> Labels:
        """Return the predictions, or the bounds of their intervals, limited to the values that are possible."""
        return predicted

    def is_log_skewed(self, labels: Labels) -> bool:
        """Return whether `labels` are so skewed that their logarithm is worth modelling too."""
        return False

    def iter_label_warnings(self, labels: Labels, groups: IndexArray | None) -> Iterator[str]:
        """Yield warnings about a dataset with these labels and subject codes."""
        yield from ()

    def iter_score_warnings(self, scores: AnyScores) -> Iterator[str]:
        """Yield warnings about what the primary metric of `scores` hides."""
        yield from ()

    def remove_class_weighting(self, outputs: Float64Array) -> Float64Array:
        """Return a decision function's `outputs`, corrected for any class weights that it was trained with."""
        return outputs

    @property
    @abstractmethod
    def output_count(self) -> int:
        """The number of outputs that a model has."""

    @abstractmethod
    def assign_strata(self, labels: Labels) -> IndexArray:
        """Return each row's stratum for stratified splitting: its class, or the quantile bin of its value."""

    @abstractmethod
    def compute_row_weights(self, labels: Labels, is_balanced: bool) -> Float64Array:
        """Return row weights with a mean of 1, which give every class the same total if `is_balanced`."""

    @abstractmethod
    def encode_labels(self, labels: Labels) -> Float64Array:
        """Return the outputs of a perfect model: one-hot classes or standardized values."""

    @abstractmethod
    def encode_scalar_labels(self, labels: Labels) -> Labels:
        """Return one number for each row, as compiled kernels take it: a class index or a standardized value."""

    @abstractmethod
    def validate_scalar_labels(self, scalar_labels: Labels) -> Labels:
        """Return stored results of `encode_scalar_labels` in their dtype, or raise ValueError if one is invalid."""

    @abstractmethod
    def compute_output_weights(self, labels: Labels, is_balanced: bool) -> Float64Array:
        """Return the weight of each output, which is inverse to its class's frequency if `is_balanced`."""

    @abstractmethod
    def get_gain_metric_name(self, is_balanced: bool) -> str:
        """Return the name of the metric in which `compare_with_baseline` measures a gain."""

    @abstractmethod
    def build_onnx_outputs(self) -> tuple[str, OnnxGraph]:
        """Return the declaration of an exported model's outputs, and the nodes from `rule_outputs` to them."""

    @abstractmethod
    def decode_outputs(self, outputs: Float64Array) -> Labels:
        """Return the label that each row of `outputs` predicts."""

    @abstractmethod
    def to_additive_scale(self, outputs: Float64Array) -> Float64Array:
        """Return one value per row, on a scale where feature effects are additive.

        It is the log-odds of the class predicted for the first row, or the predicted value in regression.
        """

    @abstractmethod
    def predict_constant(self, labels: Labels) -> float:
        """Return the best prediction that ignores the features: the majority class or the mean."""

    @abstractmethod
    def compute_totals(self, labels: Labels, predicted: Labels) -> MetricTotals: ...

    @abstractmethod
    def score(self, predictions: LabelledPredictions) -> AnyScores:
        """Return all of the task's metrics for `predictions`, with 95% confidence intervals."""

    @abstractmethod
    def is_compatible_with(self, scores: AnyScores) -> bool:
        """Return whether `scores` have this target's task and classes."""

    @abstractmethod
    def compare_with_baseline(
        self, predictions: LabelledPredictions, baseline_predicted: Labels, is_balanced: bool
    ) -> Baseline:
        """Return the scores of `baseline_predicted`, and the paired gain of `predictions` on the same rows."""

    @abstractmethod
    def build_equations(self, coefficients: Float64Array) -> dict[str, Float64Array]:
        """Return the intercept and coefficients of each equation of a linear model, keyed by its left-hand side.

        `coefficients` has a column per output, with the intercepts in its first row.
        """

    @abstractmethod
    def to_original_labels(self, labels: Labels) -> list[Any]:
        """Return `labels` as they appear in the user's file."""

    @abstractmethod
    def build_output_columns(self, outputs: Float64Array) -> dict[str, Float64Array]:
        """Return the columns that a prediction table shows next to the predicted labels, by name."""


def build_class_array(classes: Sequence[Label]) -> NDArray[Any]:
    """Return `classes` with one element type, as a tensor needs: int64 if they all fit it, and otherwise text."""
    if all(isinstance(label, int) and abs(label) < 2**63 for label in classes):
        return np.array(classes, np.int64)
    return np.array([str(label) for label in classes], object)
