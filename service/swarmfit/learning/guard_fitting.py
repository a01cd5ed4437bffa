"""Fitting of the served model's guards."""

from contextlib import suppress
from dataclasses import replace

import numpy as np

from swarmfit.compiled import Float64Array
from swarmfit.learning.data.samples import Samples, get_column_indices
from swarmfit.learning.families.base import TrainingResult
from swarmfit.learning.families.least_squares.solvers import solve_ridge
from swarmfit.learning.guards import Guards
from swarmfit.learning.guards.bounds import FeatureBounds
from swarmfit.learning.guards.conformal import MIN_ERROR_SCALE, ConformalCalibrator
from swarmfit.learning.guards.fingerprints import Fingerprints
from swarmfit.learning.guards.outliers import MahalanobisDetector
from swarmfit.learning.model import Model
from swarmfit.learning.model_trainer import ModelTrainer
from swarmfit.optimizers.loop import Cancelled

EXTRA_FINGERPRINT_COLUMN_COUNT = 8
MAX_FINGERPRINT_CANDIDATES = 10 * EXTRA_FINGERPRINT_COLUMN_COUNT
MAX_CARDINALITY_ROWS = 1000
"""The number of rows in which a candidate fingerprint column's distinct values are counted."""

MAX_CONFORMAL_INPUTS = 30
"""The maximum number of inputs in the linear model of the error scale."""
MIN_CALIBRATION_ROWS = 350
"""The number of out-of-fold predictions after which no further inner fold is fitted."""
MIN_CONFORMAL_SUBJECTS = 8
"""A regression model that is trained on fewer subjects has no prediction intervals."""


def fit_guards(training_result: TrainingResult, trainer: ModelTrainer) -> Model:
    """Return the model of `training_result` with guards fitted to the rows of `trainer`."""
    model = training_result.model
    samples = trainer.raw_samples
    subjects = samples.design.subjects
    model_samples = samples.select_features(model.feature_names)
    feature_weights = model.compute_required_feature_weights()

    calibrator = None
    if not samples.target.outputs_are_probabilities and samples.design.subject_count >= MIN_CONFORMAL_SUBJECTS:
        with suppress(Cancelled):  # the model is still usable without intervals
            calibrator = _fit_conformal_calibrator(training_result, trainer, model_samples, feature_weights)

    extra_columns = _select_fingerprint_columns(samples, set(model.feature_names))
    extended_fingerprints = None
    if extra_columns:
        extra_values = samples.values[:, get_column_indices(samples.features, extra_columns)]
        extended_fingerprints = Fingerprints.fit(np.hstack([model_samples.values, extra_values]), subjects)

    guards = Guards(
        bounds=FeatureBounds.fit(model_samples),
        outlier_detector=MahalanobisDetector.fit(model_samples, feature_weights),
        conformal_calibrator=calibrator,
        required_fingerprints=Fingerprints.fit(model_samples.values, subjects),
        extended_fingerprints=extended_fingerprints,
        extra_fingerprint_columns=extra_columns,
    )
    return replace(model, guards=guards)


def _select_fingerprint_columns(samples: Samples, model_feature_names: set[str]) -> tuple[str, ...]:
    """Return the names of the numeric columns outside the model that have the most distinct values.

    They extend the fingerprints, since the columns of a small panel may not identify a row.
    """
    candidates = [
        column
        for column, feature in enumerate(samples.features)
        if feature.name not in model_feature_names and not feature.categories
    ]
    values = samples.values[:MAX_CARDINALITY_ROWS]
    by_cardinality = sorted(
        candidates[:MAX_FINGERPRINT_CANDIDATES], key=lambda column: len(np.unique(values[:, column]))
    )
    selected_columns = sorted(by_cardinality[-EXTRA_FINGERPRINT_COLUMN_COUNT:])
    return tuple(samples.features[column].name for column in selected_columns)


def _fit_conformal_calibrator(
    training_result: TrainingResult, trainer: ModelTrainer, model_samples: Samples, feature_weights: Float64Array
) -> ConformalCalibrator:
    """Fit the error scale to out-of-fold absolute errors by ridge regression, and compute the nonconformity scores."""
    encoder = training_result.model.encoder
    rows, out_of_fold = trainer.predict_out_of_fold(
        training_result, has_enough_rows=lambda labels: len(labels) >= MIN_CALIBRATION_ROWS
    )
    inputs = encoder.encode(model_samples.values[rows])
    absolute_errors = np.abs(out_of_fold.predicted - out_of_fold.labels)

    input_weights = feature_weights[encoder.feature_indices]
    input_indices = np.sort((-input_weights).argsort(kind="stable")[:MAX_CONFORMAL_INPUTS])
    covariates = np.column_stack([inputs[:, input_indices], out_of_fold.predicted])
    deviations = covariates.std(axis=0)
    scaling = np.array([covariates.mean(axis=0), np.where(deviations > 0, deviations, 1)])
    unfitted = ConformalCalibrator(input_indices, scaling, slopes=np.empty(0), errors=np.empty(0))
    design_matrix = unfitted.build_design_matrix(inputs, out_of_fold.predicted)

    relative_errors = absolute_errors / (absolute_errors.mean() or 1)
    centered_errors = (relative_errors - relative_errors.mean())[:, None]
    centered_design_matrix = design_matrix - design_matrix.mean(axis=0)
    exclusion_groups = model_samples.design.select_rows(rows).exclusion_groups
    slopes, leave_one_out_residuals = solve_ridge(centered_design_matrix, centered_errors, exclusion_groups)

    # Leave-one-out estimates, so that no row's error is normalized by a scale that was fitted to it.
    error_scales = np.maximum(relative_errors - leave_one_out_residuals[:, 0], MIN_ERROR_SCALE)
    return replace(unfitted, slopes=slopes[:, 0], errors=np.sort(absolute_errors / error_scales))
