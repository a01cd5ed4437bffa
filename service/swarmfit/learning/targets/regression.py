"""The regression target, whose single model output is the standardized value."""

from typing import Annotated, ClassVar, Literal, Self

import numpy as np
from pydantic import Field, PositiveFloat

from swarmfit.compiled import Float64Array, IndexArray
from swarmfit.learning.onnx_subgraphs import OnnxGraph
from swarmfit.learning.results import AnyScores, Baseline, BaselineName, NumberHeldOut, RegressionScores
from swarmfit.learning.targets.base import LabelledPredictions, Labels, MetricTotals, Target
from swarmfit.learning.targets.confidence_intervals import compute_gain_interval, compute_rmse_interval

MAX_STRATA = 8
ROWS_PER_STRATUM = 20
MIN_LOG_SKEWNESS = 1.0
"""The skewness above which the logarithm of a non-negative target is modelled too."""
ONNX_OUTPUT_NODES = """
    standardized = ReduceMax <axes = [1], keepdims = 0> (rule_outputs)
    rescaled = Mul (standardized, target_scale)
    unbounded = Add (rescaled, target_center)
    prediction = Max (unbounded, target_floor)
"""


class RegressionTotals(MetricTotals):
    """The sums of squares from which RMSE and R² are computed."""

    rows: int
    squared_error: float
    total_sum_of_squares: Annotated[float, Field(alias="variation")]
    """The expected total sum of squares: `rows` times the variance of the whole dataset's target."""

    @property
    def primary_metric(self) -> dict[str, float]:
        return {"rmse": (self.squared_error / self.rows) ** 0.5}

    @property
    def scores(self) -> dict[str, float]:
        return {"r2": self.skill_score} | self.primary_metric

    @property
    def skill_score(self) -> float:
        return 1 - self.squared_error / self.total_sum_of_squares


class RegressionTarget(Target):
    """A numeric target, standardized by the mean (`center`) and standard deviation (`scale`) of its labels."""

    dummy_baseline: ClassVar[BaselineName] = "mean"
    linear_baselines = ("ridge", "pls")
    held_out_schema = NumberHeldOut
    network_losses = ("mse",)
    outputs_are_probabilities = False

    task: Literal["regression"] = "regression"
    classes: tuple[()] = ()
    center: float = 0
    scale: PositiveFloat = 1
    can_be_negative: bool = True
    """Whether any training label is negative. If none is, as with a concentration, predictions are clipped at 0."""

    def fit(self, labels: Float64Array) -> Self:
        return type(self)(center=labels.mean(), scale=labels.std() or 1, can_be_negative=labels.min() < 0)

    @property
    def output_count(self) -> int:
        return 1

    def assign_strata(self, labels: Float64Array) -> IndexArray:
        """Return the quantile bin of each label's midrank, so that tied labels are in the same stratum."""
        stratum_count = np.clip(len(labels) // ROWS_PER_STRATUM, 2, MAX_STRATA)
        sorted_labels = np.sort(labels)
        doubled_midranks = sorted_labels.searchsorted(labels, "left") + sorted_labels.searchsorted(labels, "right")
        return doubled_midranks * stratum_count // (2 * len(labels))

    def compute_row_weights(self, labels: Float64Array, is_balanced: bool) -> Float64Array:
        return np.ones(len(labels))

    def encode_labels(self, labels: Float64Array) -> Float64Array:
        return (labels[:, None] - self.center) / self.scale

    def encode_scalar_labels(self, labels: Float64Array) -> Float64Array:
        return self.encode_labels(labels)[:, 0]

    def validate_scalar_labels(self, scalar_labels: Labels) -> Float64Array:
        return scalar_labels.astype(np.float64)

    def compute_output_weights(self, labels: Float64Array, is_balanced: bool) -> Float64Array:
        return np.ones(1)

    def is_log_skewed(self, labels: Float64Array) -> bool:
        skewness = np.mean(self.encode_labels(labels) ** 3)
        return bool(labels.min() >= 0 and skewness > MIN_LOG_SKEWNESS)

    def decode_outputs(self, outputs: Float64Array) -> Float64Array:
        return self.clip_predictions(self.center + self.scale * outputs[:, 0])

    def clip_predictions(self, predicted: Float64Array) -> Float64Array:
        return predicted if self.can_be_negative else predicted.clip(min=0)

    def to_additive_scale(self, outputs: Float64Array) -> Float64Array:
        return self.decode_outputs(outputs)

    def predict_constant(self, labels: Float64Array) -> float:
        return float(labels.mean())

    def compute_totals(self, labels: Float64Array, predicted: Float64Array) -> RegressionTotals:
        squared_error = np.square(predicted - labels).sum()
        return RegressionTotals(
            rows=len(labels), squared_error=squared_error, total_sum_of_squares=len(labels) * self.scale**2
        )

    def score(self, predictions: LabelledPredictions) -> RegressionScores:
        errors = predictions.predicted - predictions.labels
        label_variance = predictions.labels.var()
        return RegressionScores(
            rows=len(errors),
            **self.compute_totals(predictions.labels, predictions.predicted).primary_metric,
            interval=compute_rmse_interval(errors, predictions.groups, predictions.variance_inflation),
            interval_method=predictions.describe_interval_method("Student's on the log scale"),
            mae=np.abs(errors).mean(),
            r2=1 - np.square(errors).mean() / label_variance if label_variance else None,
        )

    def is_compatible_with(self, scores: AnyScores) -> bool:
        return isinstance(scores, RegressionScores)

    def compare_with_baseline(
        self, predictions: LabelledPredictions, baseline_predicted: Float64Array, is_balanced: bool
    ) -> Baseline:
        labels = predictions.labels
        held_out_target = self.fit(labels)  # R² is relative to the variance of the scored rows
        baseline_squared_errors = np.square(baseline_predicted - labels)
        model_squared_errors = np.square(predictions.predicted - labels)
        differences = (baseline_squared_errors - model_squared_errors) / held_out_target.scale**2
        return Baseline(
            **held_out_target.compute_totals(labels, baseline_predicted).scores,
            gain=differences.mean(),
            gain_interval=compute_gain_interval(differences, predictions.groups, predictions.variance_inflation),
        )

    def get_gain_metric_name(self, is_balanced: bool) -> str:
        return "R²"

    def build_onnx_outputs(self) -> tuple[str, OnnxGraph]:
        arrays = {
            "target_scale": np.array(float(self.scale)),
            "target_center": np.array(float(self.center)),
            "target_floor": np.array(-np.inf if self.can_be_negative else 0.0),
        }
        return "double[N] prediction", (ONNX_OUTPUT_NODES, arrays)

    def build_equations(self, coefficients: Float64Array) -> dict[str, Float64Array]:
        offsets = np.zeros(len(coefficients))
        offsets[0] = self.center  # only the intercept is shifted
        return {"prediction": self.scale * coefficients[:, 0] + offsets}

    def to_original_labels(self, labels: Float64Array) -> list[float]:
        return list(labels.tolist())

    def build_output_columns(self, outputs: Float64Array) -> dict[str, Float64Array]:
        return {}
