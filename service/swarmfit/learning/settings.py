"""A job's options, as requested, and its settings, with every default resolved. Model families extend both."""

from typing import Annotated, Literal

from pydantic import Field, StrictInt

from swarmfit.job_kinds import JobKind
from swarmfit.optimizers.budget import Budget
from swarmfit.optimizers.registry import OptimizerSettings, StoredOptimizerSettings
from swarmfit.schema import Label, Schema

Preset = Literal["recommended", "paper"]
Scaler = Literal["standard", "minmax", "none"]
TransformStep = Literal["log", "snv", "derivative"]
ClassWeight = (
    Literal["none", "balanced"] | Annotated[dict[str, Annotated[float, Field(ge=0, le=1e100)]], Field(min_length=1)]
)
Auto = Literal["auto"]

MAX_SEED = 2**53 - 1  # the largest integer that every JSON parser represents exactly
PositiveCount = Annotated[StrictInt, Field(ge=1, le=10_000_000)]


class Evaluation(Schema):
    """How the whole training procedure is scored on held-out rows."""

    method: Literal["auto", "cross_validation", "holdout", "none"] = "auto"
    """The resampling method. `auto` is stratified k-fold cross-validation that scores at most 2,000 rows per fold."""
    folds: Annotated[StrictInt, Field(ge=2, le=1000)] | None = None
    """The number of folds, for `auto` and `cross_validation`. Default: 5."""
    test_fraction: Annotated[float, Field(gt=0, lt=1)] | None = None
    """The fraction of the data that is held out, for `holdout`. Default: 1/3."""
    baselines: bool | Annotated[list[Literal["random_forest", "lasso"]], Field(max_length=2)] = True
    """Whether to score baseline methods on the same folds. A list adds the named methods to the default baselines."""
    repeats: Annotated[StrictInt, Field(ge=1, le=100)] = 1
    """The number of repeats of the evaluation, each with a new random split. The scores pool all repeats."""
    permutations: Annotated[StrictInt, Field(ge=0, le=1999)] = 0
    """The number of label permutations in a permutation test, which gives a p-value. Each reruns the evaluation."""

    @property
    def split_count(self) -> int:
        """The number of train-test splits in one repeat or permutation."""
        if self.folds:
            return self.folds
        return 1 if self.method == "holdout" else 0


OpenUnitFraction = Annotated[float, Field(gt=0, lt=1)]


class Sensitivity(Schema):
    """A decision threshold, specified by the sensitivity (true-positive rate) that it should reach."""

    sensitivity: OpenUnitFraction


class Specificity(Schema):
    """A decision threshold, specified by the specificity (true-negative rate) that it should reach."""

    specificity: OpenUnitFraction


Threshold = OpenUnitFraction | Literal["balanced"] | Sensitivity | Specificity


class Panel(Schema):
    """The columns that an earlier job selected.

    To avoid selection bias, every fold repeats that selection on its training rows, for the same number of columns.
    """

    job_id: str | None = None
    """The ID of a `feature_selection` job."""
    chosen: list[str] | None = None
    """The columns to take from that job's selection. Default: all that it selected."""
    given: list[str] = Field(default_factory=list)
    """Additional, prespecified columns: chosen independently of these rows."""


ColumnSelection = list[str] | Panel


def get_column_names(columns: ColumnSelection) -> list[str]:
    if isinstance(columns, Panel):
        return [*(columns.chosen or []), *columns.given]
    return columns


class CommonOptions(Schema):
    """The options that all model families accept. A null or omitted field takes its value from the preset."""

    kind: JobKind = "auto"
    """The job type. `auto` trains the most accurate model, and `training` a neural network. `feature_selection` selects
    a subset of the features, and `feature_scaling` weights them."""
    preset: Preset = "recommended"
    """The set of defaults for all omitted options."""
    optimizer: OptimizerSettings | None = None
    """An optimizer's name, or an object with `name` and that optimizer's parameters."""
    budget: Budget | None = None
    """The limits on each search, which stops at the first one reached. Replaces the preset's whole budget."""
    seed: Annotated[StrictInt, Field(ge=0, le=MAX_SEED)] | None = None
    """The random seed. If omitted, one is generated and reported in the job's settings."""
    features: Annotated[list[str], Field(min_length=1)] | Panel | None = None
    """The columns that the model may use: a list of names, or `{"job_id": …}` for those that a job selected."""
    transform: Annotated[list[TransformStep], Field(max_length=4)] | TransformStep | Literal["none"] | None = None
    """Preprocessing steps for spectra and skewed measurements, applied in order to each row's numeric features: `log`
    (natural logarithm), `snv` (standard normal variate) and `derivative` (Savitzky–Golay first derivative)."""
    scaler: Scaler | None = None
    """The scaling of numeric features. `standard` gives mean 0 and standard deviation 1; `minmax` maps to [-1, 1]."""
    class_weight: ClassWeight | None = None
    """The class weighting. `balanced` gives every class the same total weight, however few rows it has. An object
    maps labels to weights, 1 by default, which multiply the probabilities when the predicted class is chosen."""
    positive_class: Label | None = None
    """In binary classification, the class that sensitivity and `threshold` refer to. Default: the class that the
    labels mark as positive, such as `case` beside `control`. If they mark none, it is the second class, and a
    `threshold` other than 0.5 or `balanced` requires this field."""
    threshold: Threshold | None = None
    """The decision threshold: the probability at or above which the positive class is predicted. `balanced` uses that
    class's prevalence. `{"sensitivity": …}` or `{"specificity": …}` tunes it to that value on out-of-fold predictions.
    """
    evaluation: Evaluation | None = None
    """How the whole training procedure is scored on held-out rows."""
    refine: bool | None = None
    """Whether a local search follows the swarm: L-BFGS or, in feature selection, stepwise addition and removal of
    single features. Does not apply to k-NN."""

    screening: PositiveCount | Literal[False] | None = None
    """In feature selection and scaling, the number of top-ranked features that enter the search; false for all."""
    seeding: bool | None = None
    """In feature selection and scaling, whether to initialize the search from the top-ranked features."""
    search_rows: Annotated[StrictInt, Field(ge=10, le=10_000_000)] | Literal["all"] | None = None
    """In feature selection and scaling, the maximum size of the stratified sample of rows that the search uses. The
    final model is trained on all rows."""

    min_features: PositiveCount | None = None
    """In feature selection, the minimum number of selected features."""
    max_features: PositiveCount | None = None
    """In feature selection, the maximum number of selected features."""
    keep: ColumnSelection | None = None
    """In feature selection, the columns that are forced into every subset."""
    size_penalty: Annotated[float, Field(ge=0, le=100)] | None = None
    """In feature selection, the sparsity penalty. The fitness increases by this value times the fraction of the
    searched features that are selected."""


class CommonSettings(Schema):
    """The settings that all model families have, with every default resolved."""

    kind: JobKind
    model: str
    preset: Preset
    optimizer: StoredOptimizerSettings
    budget: Budget | None
    """The stopping criteria of each search. Null for an `exhaustive` search that evaluates every subset."""
    seed: int
    features: ColumnSelection | None
    transform: list[TransformStep] = Field(default_factory=list)
    scaler: Scaler
    class_weight: ClassWeight
    positive_class: Label | None = None
    threshold: Threshold | None = None
    evaluation: Evaluation

    @property
    def is_balanced(self) -> bool:
        return self.class_weight == "balanced"

    @property
    def uses_balanced_accuracy(self) -> bool:
        """Whether models are compared by balanced accuracy, since class weights or a threshold lower plain accuracy."""
        return self.class_weight != "none" or self.threshold is not None

    @property
    def forced_features(self) -> list[str]:
        """The columns that every candidate subset contains."""
        return []

    @property
    def allowed_features(self) -> list[str] | None:
        """The columns that the served model may use, or None for all features."""
        return None if self.features is None else get_column_names(self.features)


class SearchSettings(CommonSettings):
    """The settings of a search over feature subsets or feature weights."""

    screening: Literal[False] | int
    seeding: bool
    search_rows: int | Literal["all"]

    def count_searched_features(self, feature_count: int) -> int:
        """Return how many of `feature_count` features enter the search after screening."""
        return min(self.screening or feature_count, feature_count)

    def count_searched_rows(self, row_count: int) -> int:
        return row_count if self.search_rows == "all" else min(self.search_rows, row_count)


class ScalingSettings(SearchSettings):
    """The settings of a search over feature weights."""

    kind: Literal["feature_scaling"]


class SelectionSettings(SearchSettings):
    """The settings of a search over feature subsets."""

    kind: Literal["feature_selection"]
    min_features: int
    max_features: int | None
    keep: ColumnSelection
    size_penalty: float

    @property
    def forced_features(self) -> list[str]:
        return get_column_names(self.keep)

    def count_searched_features(self, feature_count: int) -> int:
        """Return the screened feature count, raised to cover `min_features`, and `keep` plus one free feature."""
        screened_count = super().count_searched_features(feature_count)
        return max(screened_count, self.min_features, len(self.forced_features) + 1)

    def get_subset_sizes(self, feature_count: int) -> range:
        """Return the allowed sizes of a subset of `feature_count` searched features, not counting those in `keep`."""
        forced_count = len(self.forced_features)
        min_size = max(self.min_features - forced_count, 0)
        max_size = min(self.max_features or feature_count, feature_count) - forced_count
        return range(min_size, max_size + 1)
