"""The classifier and the regressor."""

from dataclasses import dataclass
from typing import Any
from warnings import warn

import numpy as np
from numpy.typing import NDArray
from sklearn.base import ClassifierMixin, RegressorMixin
from sklearn.utils.validation import check_is_fitted, column_or_1d

from swarmfit.compiled import Float64Array
from swarmfit.estimators.base import SwarmEstimator, convert_to_value_error
from swarmfit.estimators.fitted import Fitted
from swarmfit.estimators.frames import TrainingTable, build_cells, extract_columns, get_column_names, is_dataframe
from swarmfit.prediction.feature_attribution import Explanation
from swarmfit.prediction.predictor import Prediction, PredictionOptions
from swarmfit.tables.options import Task


@dataclass(kw_only=True, eq=False, repr=False)
class SwarmPredictor(SwarmEstimator):
    """The base class of estimators that predict, through the same code as the server's `/predict`."""

    default_kind = "auto"

    withhold: bool = False
    """Whether to withhold the prediction for a row with no usable value, or one extremely far outside training data."""

    def flags(self, X: Any) -> list[dict[str, Any]]:
        """Return the reasons why predictions for `X` may be unreliable, in the format of `flags` in `/predict`."""
        return self._predict(X).flags.to_records()

    def explain(self, X: Any) -> list[Explanation | None]:
        """Return the largest feature contributions for each row of `X`, or None for a withheld row."""
        return self._predict(X, explain=True).explanations or []

    def _predict(self, x: Any, **options: Any) -> Prediction:
        check_is_fitted(self, "fitted_")
        predictor = self.fitted_.predictor
        if self._is_matched_by_name(x):
            columns = extract_columns(x)
            column_names = get_column_names(x)
        else:
            x = self._validate_features(x, reset=False)
            columns = extract_columns(x) if is_dataframe(x) else []
            column_names = list(self._names)
        with convert_to_value_error():
            if columns:
                values = predictor.reader.parse_cells(build_cells(columns, column_names)).values
            else:
                values = predictor.reader.parse_json(x, column_names)
            prediction = predictor.predict(values, PredictionOptions(withhold=self.withhold, **options))
        if unusable_count := len(prediction.flags.unusable_rows):
            outcome = "withheld" if self.withhold else "unreliable"
            warn(
                f"Rows with no usable value or an extreme one: {unusable_count}. Their predictions are {outcome}. "
                "See flags(X) and the parameter `withhold`.",
                stacklevel=3,
            )
        return prediction


class SwarmClassifier(ClassifierMixin, SwarmPredictor):  # type: ignore[misc]
    """A classifier that is fitted by running a swarmfit job.

    Its parameters are a job's fields, with `random_state` for `seed` and `preprocess` for `transform`. A parameter that
    is None takes its value from the preset.

    `class_weight` may also be a dict, whose weights multiply the probabilities when the predicted class is chosen.
    `n_jobs` sets the number of cores, which does not affect results, and `verbose` shows a progress bar.
    After a fit, `settings_` holds every effective setting and `result_` is the job's result.
    """

    def predict_proba(self, X: Any) -> Float64Array:
        """Return each row's class probabilities, in the order of `classes_`. They are NaN for a withheld row."""
        return self._predict(X).outputs[:, self._order]

    def predict(self, X: Any) -> NDArray[Any]:
        """Return each row's predicted label, or None for a withheld row."""
        prediction = self._predict(X)
        labels = np.asarray(self._get_classes_in_model_order()[prediction.predicted])
        if len(prediction.withheld_rows):
            labels = labels.astype(object)
            labels[prediction.withheld_rows] = None
        return labels

    def _get_classes_in_model_order(self) -> NDArray[Any]:
        return self.classes_[self._order.argsort()]

    def _infer_task(self, y: Any) -> Task:
        return "classification"

    def _read_training_data(self, x: Any, y: Any, groups: Any) -> TrainingTable:
        table = super()._read_training_data(x, y, groups)
        self.classes_, first_row_indices = np.unique(column_or_1d(y), return_index=True)
        self._order = table.samples.labels[first_row_indices]
        """The model's class index for each of `classes_`."""
        if len(self.classes_) != table.samples.target.output_count:
            raise ValueError("Some labels in y differ only in whitespace or number formatting. Merge or rename them.")
        return table

    def _set_fitted_state(self, fitted: Fitted, feature_names: list[str]) -> None:
        super()._set_fitted_state(fitted, feature_names)
        if not hasattr(self, "classes_"):  # the model comes from `load`
            classes = fitted.predictor.classes
            is_boolean = set(classes) == {"False", "True"}  # a model stores Boolean labels as text
            labels = np.array(classes) == "True" if is_boolean else np.array(classes)
            self.classes_, self._order = np.unique(labels, return_index=True)


class SwarmRegressor(RegressorMixin, SwarmPredictor):  # type: ignore[misc]
    """A regressor that is fitted by running a swarmfit job. See `SwarmClassifier` for its parameters and attributes."""

    def predict(self, X: Any) -> Float64Array:
        """Return each row's predicted value, or NaN for a withheld row."""
        return self._predict(X).predicted

    def predict_interval(self, X: Any, coverage: float = 0.9) -> Float64Array:
        """Return the lower and upper bound of each row's prediction interval at `coverage`."""
        intervals = self._predict(X, coverage=coverage).intervals
        if intervals is None:
            raise ValueError("The model was trained on too few subjects to calibrate prediction intervals.")
        return intervals

    def _infer_task(self, y: Any) -> Task:
        return "regression"
