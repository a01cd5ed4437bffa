"""The schemas of a finished job's result. Their docstrings are the API reference."""

from typing import Literal

from pydantic import Field

from swarmfit.schema import Label, Schema

RARE_CLASS_FRACTION = 0.4
"""A class is rare if it has less than this fraction of the mean class size."""

Interval = tuple[float, float]
BaselineName = Literal[
    "all_features",
    "gradient_network",
    "logistic_regression",
    "ridge",
    "pls",
    "random_forest",
    "lasso",
    "majority_class",
    "mean",
]
BASELINE_DESCRIPTIONS: dict[BaselineName, str] = {
    "all_features": "a plain model of its family on all features",
    "gradient_network": "the same network by gradient descent alone",
    "logistic_regression": "logistic regression",
    "ridge": "ridge regression",
    "pls": "partial least squares",
    "random_forest": "a random forest",
    "lasso": "the LASSO",
    "majority_class": "always predicting the majority class",
    "mean": "always predicting the mean",
}


class PrimaryMetric(Schema):
    """The primary metric: accuracy in classification, and RMSE in regression."""

    accuracy: float | None = None
    """The fraction of rows classified correctly. Null in regression."""
    rmse: float | None = None
    """The root mean squared error, in the target's unit. Null in classification."""


class SearchResult(Schema):
    """The swarm search behind the served model, before any refinement."""

    fitness: float
    """The best objective value; lower is better. The search minimized it, so it does not estimate accuracy."""
    evaluations: int
    """The number of candidate solutions evaluated."""
    iterations: int
    """The number of batches of candidates evaluated, including the initial population."""
    seconds: float
    """The wall-clock time of this search alone."""
    stopped_by: str
    """The `budget` field whose limit stopped the search, or `exhausted` or `cancelled`."""


class Refinement(Schema):
    """The local refinement of the swarm's best solution by L-BFGS. All values are measured on the training rows."""

    fitness_before: float
    """The fitness of the swarm's best solution, under the final regularization penalty."""
    fitness_after: float
    accuracy_before: float | None = None
    """The training accuracy before refinement. Only a classification network has one."""
    iterations: int
    seconds: float


class TrainingScore(PrimaryMetric):
    """The served network's scores on its training rows, which are optimistically biased."""

    loss: float
    """The mean loss, without weight decay."""


class Chosen(Schema):
    """The hyperparameter values of the served model. A field is null where it does not apply."""

    k: int | None = None
    """The number of neighbours that vote in k-NN."""
    scale: float | None = None
    """The distance scale (inverse temperature) of soft k-NN voting: about the distance between two random rows."""
    weight_decay: float | None = None
    """The strength of the L2 regularization."""
    search_rows: int | None = None
    """The number of rows on which the search evaluated its candidates."""
    screened_features: int | None = None
    """The number of features that passed screening and entered the search."""
    threshold: float | None = None
    """The decision threshold on the positive class's probability."""


class ClassScore(Schema):
    """The recall and precision of one class."""

    label: Label
    rows: int
    recall: float | None
    """The fraction of this class's rows that were predicted as this class. Null if no scored row has this class."""
    precision: float | None
    """The fraction of predictions of this class that were correct. Null if the class was never predicted."""


class CalibrationBin(Schema):
    """One bin of a calibration curve (reliability diagram)."""

    rows: int
    predicted: float
    """The mean predicted probability of the positive class or, with more than two classes, of the most probable one."""
    observed: float
    """The observed frequency of that class."""


class OperatingPoint(Schema):
    """The sensitivity and specificity at one decision threshold."""

    threshold: float
    sensitivity: float
    specificity: float


class ClassificationScores(Schema):
    """Classification metrics of a model's predictions against the true labels."""

    rows: int
    accuracy: float
    """The fraction of rows classified correctly, from 0 to 1."""
    interval: Interval
    """The 95% confidence interval of `accuracy`."""
    interval_method: str
    """How `interval` was computed."""
    balanced_accuracy: float
    """The unweighted mean of the per-class recalls, from 0 to 1."""
    f1_macro: float
    """The unweighted mean of the per-class F1 scores, from 0 to 1."""
    mcc: float
    """The Matthews correlation coefficient, from -1 to 1."""
    roc_auc: float | None
    """The one-vs-rest area under the ROC curve, averaged over classes, then folds. Null if no fold has two classes."""
    roc_auc_interval: Interval | None = None
    roc: list[float] | None = None
    """The ROC curve: the mean sensitivity in 100 equal bins of the false-positive rate. Their mean is `roc_auc`."""
    brier: float | None = None
    """The Brier score: the mean squared error of the positive class's probability. With more than two classes, the
    squared errors are summed over the classes."""
    calibration: list[CalibrationBin] | None = None
    positive_class: Label | None = None
    """The class that `sensitivity` refers to. This field and the next five are null unless there are two classes."""
    sensitivity: float | None = None
    sensitivity_interval: Interval | None = None
    specificity: float | None = None
    specificity_interval: Interval | None = None
    thresholds: list[OperatingPoint] | None = None
    classes: list[ClassScore]
    confusion: list[list[int]]
    """The confusion matrix: a row per true class and a column per predicted class, in the order of `classes`."""

    @property
    def worst_rare_class(self) -> ClassScore | None:
        """The class with the lowest recall among the rare classes, which have little effect on accuracy."""
        mean_class_size = sum(score.rows for score in self.classes) / len(self.classes)
        rare_classes = [score for score in self.classes if 0 < score.rows < mean_class_size * RARE_CLASS_FRACTION]
        return min(rare_classes, key=lambda score: score.recall or 0, default=None)


class RegressionScores(Schema):
    """Regression metrics of a model's predictions against the measured values."""

    rows: int
    rmse: float
    """The root mean squared error, in the target's unit."""
    interval: Interval
    """The 95% confidence interval of `rmse`."""
    interval_method: str
    """How `interval` was computed."""
    mae: float
    """The mean absolute error."""
    r2: float | None
    """The coefficient of determination (R²) on these rows: at most 1, and about 0 on noise. Null if their measured
    values are all equal."""


class FoldScore(PrimaryMetric):
    """The score of one fold's model on that fold's test rows."""

    rows: int
    features: list[str]
    """The features that this fold's model used."""


class HeldOutDetails(Schema):
    """The design of a held-out evaluation, its per-fold scores and its permutation test."""

    method: Literal["cross_validation", "holdout"]
    folds: list[FoldScore]
    subjects: int | None = None
    """The number of subjects that the scored rows come from. Null unless rows are grouped."""
    repeats: int = 1
    """The number of repeats. `rows` counts a row once, but `classes` and `confusion` count it in each repeat."""
    p_value: float | None = None
    """The permutation test's p-value: the fraction of label permutations, counting the true labels as one, whose
    balanced accuracy or R² was at least as high as with the true labels."""


class HeldOut(HeldOutDetails, ClassificationScores):
    """Classification metrics of the whole training procedure, on rows that were held out from it."""


class NumberHeldOut(HeldOutDetails, RegressionScores):
    """Regression metrics of the whole training procedure, on rows that were held out from it."""


AnyScores = ClassificationScores | RegressionScores
AnyHeldOut = HeldOut | NumberHeldOut


class Baseline(PrimaryMetric):
    """A reference method, trained and scored on the same folds as the job's model."""

    balanced_accuracy: float | None = None
    r2: float | None = None
    gain: float
    """The job's accuracy minus this baseline's; balanced accuracy if the job has `class_weight: balanced` or a
    `threshold`. In regression, the difference in R²."""
    gain_interval: Interval
    """The 95% confidence interval of `gain`, from paired differences."""


class Member(PrimaryMetric):
    """One model of a blend (a weighted ensemble). Its score is held-out, and null without an evaluation."""

    name: str
    weight: float
    """The member's fraction of the served blend."""


class PanelSize(PrimaryMetric):
    """The held-out score at one panel size. Each fold uses the best subset of that size that its search evaluated."""

    size: int
    interval: Interval


class FeatureResult(Schema):
    """The importance and the selection frequency of one feature."""

    name: str
    selected: bool
    """Whether the served model uses this feature."""
    weight: float
    """The importance, relative to the largest. For a network, the magnitude of the feature's first-layer weights."""
    frequency: float | None
    """The selection frequency: the fraction of folds whose model used this feature. Null without an evaluation."""
    support: float | None = None
    """The fraction of the marginal likelihood, summed over all evaluated subsets, that comes from subsets with this
    feature. Null unless subsets were scored by marginal likelihood."""
    equivalents: list[str] = Field(default_factory=list)
    """For a selected feature, the features that could replace it with about the same performance."""


class FrontPoint(Schema):
    """A point on the Pareto front of fitness against size: the best subset of one size that the search evaluated."""

    size: int
    fitness: float
    """The search's fitness without the size penalty. It is not a held-out score."""
    features: list[str]


def get_primary_metric_fields(held_out: AnyHeldOut | None) -> dict[str, float | None]:
    """Return `held_out_accuracy` and `held_out_rmse`, the fields that summarize `held_out` in list responses."""
    return {f"held_out_{name}": getattr(held_out, name, None) for name in PrimaryMetric.model_fields}


class Result(Schema):
    """The result of a finished job."""

    search: SearchResult
    refinement: Refinement | None
    training: TrainingScore | None
    chosen: Chosen
    held_out: AnyHeldOut | None
    baselines: dict[BaselineName, Baseline] | None
    members: list[Member] | None = None
    features: list[FeatureResult]
    """Every feature of the dataset, in column order."""
    stability: float | None
    """Nogueira's stability index of the folds' subsets: 1 if identical, about 0 if random. Null where undefined."""
    front: list[FrontPoint] | None
    sizes: list[PanelSize] | None = None
    formula: list[str] | None = None
    """The equations of a linear model, in the columns' original units. Null for other models."""
    cut_short: bool = False
    """Whether the served model's training was interrupted. `held_out` is then null."""
    warnings: list[str]
