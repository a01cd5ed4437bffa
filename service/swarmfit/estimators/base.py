"""The estimators' base class, whose parameters are a job's fields and whose `fit` runs a job."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import make_dataclass
from os import PathLike
from pathlib import Path
from typing import Any, ClassVar, Self
from warnings import warn

import numpy as np
from joblib import effective_n_jobs
from sklearn.base import BaseEstimator
from sklearn.utils import Tags, check_random_state, get_tags
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_array, check_is_fitted, column_or_1d, validate_data
from tqdm.auto import tqdm

from swarmfit.errors import SwarmfitError
from swarmfit.estimators.fitted import Fitted, Report
from swarmfit.estimators.frames import TrainingTable, get_column_names, is_dataframe, read_training_table
from swarmfit.job_kinds import JobKind
from swarmfit.learning.evaluation.aggregation import JobOutput
from swarmfit.learning.families.registry import JobOptions, JobSettings
from swarmfit.optimizers.loop import ProgressCallback, SearchProgress
from swarmfit.prediction.archive import Manifest
from swarmfit.tables.options import Task
from swarmfit.workflows.executors import InlineExecutor
from swarmfit.workflows.jobs import plan_job, run_job

PARAMETER_BY_RENAMED_FIELD = {
    "seed": "random_state",
    "transform": "preprocess",  # scikit-learn treats any object with a `transform` attribute as a transformer
}
FIELD_BY_PARAMETER = {PARAMETER_BY_RENAMED_FIELD.get(field, field): field for field in JobOptions.model_fields}
"""The job field that each estimator parameter sets."""

JobParameters: Any = make_dataclass(
    "JobParameters",
    [*((name, Any, None) for name in FIELD_BY_PARAMETER), ("n_jobs", int | None, None), ("verbose", bool, False)],
    kw_only=True,
    eq=False,
    repr=False,
)
"""A dataclass with one keyword argument per parameter, since scikit-learn reads them from the `__init__` signature."""


@contextmanager
def convert_to_value_error() -> Iterator[None]:
    """Re-raise a `SwarmfitError` as the `ValueError` that scikit-learn's conventions require."""
    try:
        yield
    except SwarmfitError as error:
        raise ValueError(str(error)) from None


def _to_builtin(value: Any) -> Any:
    """Convert a NumPy or pandas value, such as a scalar from a parameter grid or a column index, to built-in types."""
    return value.tolist() if hasattr(value, "tolist") else value


class SwarmEstimator(JobParameters, BaseEstimator):  # type: ignore[misc]
    """The base class of estimators that fit by running a job in the calling process."""

    default_kind: ClassVar[JobKind]
    _names: Sequence[str] = ()
    """The dataset's name for each column of the training data. A pickled selector may have none."""

    def fit(self, X: Any, y: Any, groups: Any = None) -> Self:
        """Fit the estimator to `X` and `y`.

        `groups` gives each row's subject. If it is None, subjects are inferred from the values; `"none"` disables that.
        """
        self._fit(X, y, groups, self.evaluation or {"method": "none"})
        return self

    def evaluate(self, X: Any, y: Any, groups: Any = None) -> Report:
        """Fit the estimator, repeat the whole training procedure for each held-out fold, and return the report."""
        output = self._fit(X, y, groups, self.evaluation)
        return Report.from_job_output(self.settings_, output)

    def save(self, path: str | PathLike[str]) -> None:
        """Write the fitted model to `path`, as an archive that `load` and `POST /models/import` accept."""
        check_is_fitted(self, "fitted_")
        Path(path).write_bytes(self.fitted_.to_bytes())

    @classmethod
    def load(cls, path: str | PathLike[str]) -> Self:
        """Load an archive from `save` or `GET /models/{id}/export`, with the model's settings as the parameters."""
        with convert_to_value_error():
            fitted = Fitted.from_bytes(Path(path).read_bytes())
        target = fitted.model.target
        model_type = "classifier" if target.classes else "regressor"
        if get_tags(cls()).estimator_type not in (None, model_type):  # a selector has no type, and accepts both
            raise ValueError(f"The file contains a {target.task} model, which {cls.__name__} cannot load.")

        settings = fitted.manifest.settings.model_dump()
        parameters = {name: settings.get(field) for name, field in FIELD_BY_PARAMETER.items() if field != "evaluation"}
        estimator = cls(**parameters)

        feature_names = fitted.manifest.table_schema.features
        default_names = [f"x{index}" for index in range(len(feature_names))]
        estimator.n_features_in_ = len(feature_names)
        if feature_names != default_names:
            estimator.feature_names_in_ = np.array(feature_names, object)
        estimator._set_fitted_state(fitted, feature_names)
        return estimator

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        tags.target_tags.required = True
        return tags

    def _fit(self, x: Any, y: Any, groups: Any, evaluation: Any) -> JobOutput:
        with convert_to_value_error():
            table = self._read_training_data(x, y, groups)
            options = self._build_job_options(table, evaluation=evaluation)
            with self._open_progress_bar() as progress_callback:
                job = run_job(
                    table.dataset, options, executor=self._create_executor(), progress_callback=progress_callback
                )
        self.result_ = job.output.result
        manifest = Manifest.from_result(None, job.plan.settings, job.output.result, table.dataset.schema)
        self._set_fitted_state(Fitted(manifest, job.output.model), table.feature_names)
        return job.output

    def _set_fitted_state(self, fitted: Fitted, feature_names: list[str]) -> None:
        self.fitted_ = fitted
        self.settings_ = fitted.manifest.settings
        self._names = feature_names

    def _validate_features(self, x: Any, *, reset: bool = True) -> Any:
        """Validate `x`, and convert it to float64 unless it is a data frame, whose columns may be categorical.

        With `reset`, record its feature count and names. Otherwise check them against those of the fit.
        """
        if is_dataframe(x):
            return validate_data(self, x, reset=reset, skip_check_array=True)
        return validate_data(self, x, reset=reset, dtype=np.float64, ensure_all_finite="allow-nan")

    def _is_matched_by_name(self, x: Any) -> bool:
        """Return whether the columns of `x` are identified by name, including numeric names, instead of by position.

        If the training columns were only numbered from 0, that requires `x` to have the same names.
        """
        if not is_dataframe(x):
            return False
        if hasattr(self, "feature_names_in_"):
            return True
        is_numbered = all(name in (str(index), f"x{index}") for index, name in enumerate(self._names))
        return not is_numbered or set(get_column_names(x)) == set(self._names)

    def _read_training_data(self, x: Any, y: Any, groups: Any) -> TrainingTable:
        if y is None:
            raise ValueError(f"{type(self).__name__} requires y to be passed, but the target y is None.")
        x = self._validate_features(x)
        target_name = str(getattr(y, "name", None) or "target")
        y = check_array(column_or_1d(y, warn=True), dtype=None, ensure_2d=False, input_name="y")
        task = self._infer_task(y)
        if task == "classification":
            check_classification_targets(y)
        elif task == "regression":
            if len(y) < 2:
                raise ValueError("A regression needs more than 1 sample.")
            y = y.astype(np.float64)
        table = read_training_table(x, y, target_name, task, groups)
        for message in table.dataset.warnings:
            warn(message, skip_file_prefixes=(str(Path(__file__).parent),))
        return table

    def _infer_task(self, y: Any) -> Task | None:
        """Return the task, or None to infer it as an upload does."""
        raise NotImplementedError

    def _build_job_options(self, table: TrainingTable, **overrides: Any) -> JobOptions:
        """Return the estimator's parameters as the options of a job on `table`, with `overrides` by field name."""
        values = {field: getattr(self, name) for name, field in FIELD_BY_PARAMETER.items()} | overrides
        if self.positive_class is not None:
            values["positive_class"] = table.format_label(self.positive_class)
        if isinstance(self.class_weight, dict):
            weight_by_label = {table.format_label(label): weight for label, weight in self.class_weight.items()}
            values["class_weight"] = weight_by_label or None
        seed = values["seed"]
        if not isinstance(seed, int | np.integer):
            seed = check_random_state(seed).randint(2**31)
        fields = {field: _to_builtin(value) for field, value in values.items() if value is not None}
        return JobOptions.model_validate(fields | {"seed": int(seed), "kind": self.kind or self.default_kind})

    def _resolve_settings(self, table: TrainingTable, **overrides: Any) -> JobSettings:
        return plan_job(self._build_job_options(table, **overrides), table.dataset.metadata).settings

    def _create_executor(self) -> InlineExecutor:
        idle_core_count: int = effective_n_jobs(self.n_jobs) - 1
        return InlineExecutor(lambda: idle_core_count)

    @contextmanager
    def _open_progress_bar(self) -> Iterator[ProgressCallback | None]:
        """Yield a callback that updates a progress bar, or None unless `verbose` is set."""
        if not self.verbose:
            yield None
            return
        with tqdm(total=100, bar_format="{percentage:3.0f}%|{bar}| {elapsed}<{remaining}") as bar:

            def update_bar(progress: SearchProgress) -> bool:
                percentage = int(100 * progress.fraction)
                bar.update(max(percentage - bar.n, 0))
                return False  # never request a stop

            yield update_bar
            bar.update(100 - bar.n)
