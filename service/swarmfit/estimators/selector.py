"""Feature selection as a scikit-learn transformer, for a swarmfit model or for any other estimator."""

from contextlib import suppress
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from sklearn import config_context
from sklearn.base import clone, is_regressor
from sklearn.dummy import DummyRegressor
from sklearn.feature_selection import SelectorMixin
from sklearn.metrics import check_scoring
from sklearn.model_selection import check_cv
from sklearn.utils import _safe_indexing
from sklearn.utils.multiclass import type_of_target
from sklearn.utils.validation import check_is_fitted

from swarmfit.compiled import BoolArray, Float32Array, Float64Array, IndexArray
from swarmfit.estimators.base import SwarmEstimator, convert_to_value_error
from swarmfit.estimators.fitted import Fitted, Report
from swarmfit.estimators.frames import TrainingTable, get_column_names, is_dataframe
from swarmfit.learning.data.splits import create_rng
from swarmfit.learning.data.study_design import Split
from swarmfit.learning.fit_context import FitContext
from swarmfit.learning.selection.screening import screen_features
from swarmfit.learning.selection.search import Scorer, search_features
from swarmfit.learning.settings import SelectionSettings
from swarmfit.tables.options import Task


@dataclass(kw_only=True, eq=False, repr=False)
class SwarmSelector(SelectorMixin, SwarmEstimator):  # type: ignore[misc]
    """A feature selector that runs a `feature_selection` job.

    Its parameters are the job's fields, with `random_state` for `seed`.
    With an `estimator`, a subset's fitness is 1 minus that estimator's mean `scoring` on the inner folds of `cv`. A
    regression loss is divided by that of predicting the mean instead, so that the target's unit has no effect.
    """

    default_kind = "feature_selection"

    estimator: Any = None
    scoring: Any = None
    cv: Any = 5
    """The number of inner folds, a scikit-learn splitter, or an iterable of (train, test) row indices."""
    task: Task | None = None
    """By default regression if `estimator` is a regressor or, without one, if an upload of `y` would be."""

    def fit(self, X: Any, y: Any, groups: Any = None) -> Self:
        """Select features of `X`. Rows with the same value in `groups` stay in the same fold."""
        if self.estimator is None:
            return super().fit(X, y, groups)
        self.__dict__.pop("fitted_", None)  # there is no model to save
        with convert_to_value_error(), self._open_progress_bar() as progress_callback:
            table = self._read_training_data(X, y, groups)
            settings = self._resolve_settings(table, model="knn", objective="error", evaluation={"method": "none"})
            self.settings_ = settings
            if not isinstance(settings, SelectionSettings) or settings.transform:
                raise ValueError("With an `estimator`, kind must be 'feature_selection' and preprocess None.")
            samples = table.samples.select_features(settings.allowed_features)
            rng = create_rng(settings.seed, 0)
            context = FitContext(progress_callback)

            rows = samples.design.subsample(settings.count_searched_rows(len(samples)), rng)
            shortlist = screen_features(samples, rows, settings, rng, context)
            screened_names = {feature.name for feature in shortlist.samples.features}
            columns = np.flatnonzero([name in screened_names for name in table.feature_names])

            # The estimator gets the caller's values, without swarmfit's encoding.
            x = X if is_dataframe(X) else np.asarray(X)
            x = _safe_indexing(x, rows)
            x = _safe_indexing(x, columns, axis=1)
            splits = self._split_rows(X, table, rows, rng)
            scorer = CrossValidationScorer(self.estimator, self.scoring, x, np.asarray(y).ravel()[rows], splits)
            selection = search_features(shortlist, scorer, settings, rng, context)

        selected_columns = columns[selection.weights > 0]
        self.support_ = np.isin(np.arange(len(table.feature_names)), selected_columns)
        self._names = table.feature_names
        self.search_ = selection.search
        self.front_ = selection.pareto_front
        return self

    def evaluate(self, X: Any, y: Any, groups: Any = None) -> Report:
        """Fit, and return a report with held-out scores. A selector that has an `estimator` does not support this."""
        if self.estimator is not None:
            raise ValueError(
                "To score a selector that has an `estimator`, put both in a Pipeline and cross-validate it."
            )
        return super().evaluate(X, y, groups)

    def transform(self, X: Any) -> Any:
        """Return the selected columns of `X`. A data frame must have the training columns, in the same order."""
        selected = super().transform(X)
        # scikit-learn compares only names that are strings.
        if self._names and self._is_matched_by_name(X) and get_column_names(X) != self._names:
            raise ValueError("The column names of X must be those that were passed to fit, in the same order.")
        return selected

    def _split_rows(self, x: Any, table: TrainingTable, rows: IndexArray, rng: np.random.Generator) -> list[Split]:
        """Return the inner folds of `cv`, as indices into `rows`, which are the sorted rows that the search uses."""
        if self.cv is None or isinstance(self.cv, int | np.integer):
            fold_count = check_cv(self.cv).get_n_splits()
            return table.samples.design.select_rows(rows).split(fold_count, rng)

        def locate_rows(indices: IndexArray) -> IndexArray:
            return rows.searchsorted(np.asarray(indices)[np.isin(indices, rows)])

        all_splits = check_cv(self.cv).split(x, table.y, table.samples.groups)
        splits = [(locate_rows(train_rows), locate_rows(test_rows)) for train_rows, test_rows in all_splits]
        splits = [split for split in splits if all(map(len, split))]
        if not splits:
            raise ValueError("`cv` yields no split with both training and test rows among the `search_rows`.")
        return splits

    def _infer_task(self, y: Any) -> Task | None:
        target_type = type_of_target(y, input_name="y", raise_unknown=True)
        if self.task:
            return self.task
        if self.estimator is not None:
            return "regression" if is_regressor(self.estimator) else "classification"
        if target_type == "continuous":
            return "regression"
        may_be_quantity = target_type == "multiclass" and y.dtype.kind in "iuf"
        return None if may_be_quantity else "classification"

    def _set_fitted_state(self, fitted: Fitted, names: list[str]) -> None:
        super()._set_fitted_state(fitted, names)
        self.support_ = np.isin(names, fitted.model.without_pipeline.feature_names)

    def _get_support_mask(self) -> BoolArray:
        check_is_fitted(self, "support_")
        return self.support_


class CrossValidationScorer(Scorer):
    """A scorer whose fitness for a feature subset is 1 minus the mean `scoring` of `estimator` over `splits`.

    If `scoring` is a negated regression loss, the fitness is that loss relative to the loss of predicting the mean.
    """

    def __init__(self, estimator: Any, scoring: Any, x: Any, y: Any, splits: list[Split]) -> None:
        self.estimator = estimator
        self.score = check_scoring(estimator, scoring)
        self.folds = [
            (_safe_indexing(x, train_rows), y[train_rows], _safe_indexing(x, test_rows), y[test_rows])
            for train_rows, test_rows in splits
        ]
        self.has_validated_parameters = False
        self.baseline_loss = self._compute_baseline_loss(x, y) if is_regressor(estimator) else 0

    def __call__(self, weights: Float32Array, hyperparameters: Float32Array) -> Float64Array:
        scores = np.array([self._compute_mean_score(np.flatnonzero(subset)) for subset in weights])
        return -scores / self.baseline_loss if self.baseline_loss > 0 else 1 - scores

    def _compute_baseline_loss(self, x: Any, y: Any) -> float:
        """Return the loss of predicting the mean of `y`, or 0 unless exact predictions score 0, as under a loss."""
        baseline = DummyRegressor().fit(x, y)
        with suppress(AttributeError):  # a callable `scoring` may read attributes that only `estimator` has
            if self.score(baseline, x, baseline.predict(x)) == 0:
                return -float(self.score(baseline, x, y))
        return 0

    def _compute_mean_score(self, columns: IndexArray) -> float:
        scores = []
        # Parameters are validated for the first subset only: on a small table, that takes much of a fit's time.
        with config_context(skip_parameter_validation=self.has_validated_parameters):
            for x_train, y_train, x_test, y_test in self.folds:
                model = clone(self.estimator).fit(_safe_indexing(x_train, columns, axis=1), y_train)
                scores.append(self.score(model, _safe_indexing(x_test, columns, axis=1), y_test))
        self.has_validated_parameters = True
        return float(np.mean(scores))
