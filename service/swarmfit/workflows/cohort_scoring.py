"""Evaluation of a trained model on a labelled file, such as an external cohort."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from swarmfit.compiled import BoolArray, Float64Array, IndexArray
from swarmfit.errors import InvalidInput, quote_names
from swarmfit.learning.data.samples import Feature
from swarmfit.learning.results import ClassificationScores, RegressionScores
from swarmfit.learning.targets.base import LabelledPredictions
from swarmfit.learning.targets.classification import ClassificationTarget
from swarmfit.prediction.predictor import Predictor
from swarmfit.schema import Schema
from swarmfit.tables import ParsedRows, ReadingOptions, RowReader, TableLimits


class CohortMetadata(Schema):
    model_id: str
    training_rows: int | None
    """The number of training rows in the file, which `rows` and the scores exclude. Null if they are undetectable."""
    warnings: list[str]


class CohortScores(CohortMetadata, ClassificationScores): ...


class NumberCohortScores(CohortMetadata, RegressionScores): ...


class ScoredCohort(NamedTuple):
    """A cohort's scores, and the predictions that they were computed from."""

    scores: CohortScores | NumberCohortScores
    predictions: LabelledPredictions


def evaluate_model(
    predictor: Predictor, data: bytes, reading_options: ReadingOptions | None = None, limits: TableLimits | None = None
) -> ScoredCohort:
    """Score the model of `predictor` on the labelled file `data`, excluding training rows and withheld predictions.

    Rows of a class that is unknown to the model count as errors, since excluding them would bias the scores upwards.
    """
    limits = limits or TableLimits()
    rows, is_training_row = _read_cohort(predictor, data, reading_options or ReadingOptions(), limits)
    assert rows.labels is not None
    warnings = list(rows.warnings)
    unknown_class_count = len(rows.classes) - len(predictor.classes)
    if unknown_class_count:
        warnings.append(_check_unknown_classes(predictor, rows, limits))

    test_indices = np.arange(len(rows.labels)) if is_training_row is None else np.flatnonzero(~is_training_row)
    if not len(test_indices):
        raise InvalidInput("The model was trained on every row of this file, so they cannot test it. Send new rows.")
    groups = None if predictor.schema.independent else rows.infer_subjects()
    test_values = rows.values[test_indices]
    test_subjects = test_indices if groups is None else groups[test_indices]
    prediction = predictor.predict(test_values)
    shift_warning = _describe_mean_shift(predictor, test_values, test_subjects)
    answered_indices = np.delete(np.arange(len(test_indices)), prediction.withheld_rows)
    if not len(answered_indices):
        if shift_warning:
            raise InvalidInput(f"No row could be answered. {shift_warning}")
        feature_names = quote_names(predictor.reader.feature_names)
        raise InvalidInput(f"No labelled row has a usable value in {feature_names}, which the model needs.")

    if shift_warning:
        warnings.append(shift_warning)
    training_row_count = None if is_training_row is None else int(is_training_row.sum())
    warnings.extend(_iter_exclusion_warnings(training_row_count, len(prediction.withheld_rows)))

    scored_indices = test_indices[answered_indices]
    outputs = np.pad(prediction.outputs[answered_indices], ((0, 0), (0, unknown_class_count)))
    predictions = LabelledPredictions(
        rows.labels[scored_indices],
        outputs,
        prediction.predicted[answered_indices],
        None if groups is None else groups[scored_indices],
    )
    target = ClassificationTarget(classes=rows.classes) if unknown_class_count else prediction.target
    scores_class = CohortScores if predictor.classes else NumberCohortScores
    scores = scores_class(
        **dict(target.score(predictions)), model_id=predictor.id, training_rows=training_row_count, warnings=warnings
    )
    return ScoredCohort(scores, predictions)


def _read_cohort(
    predictor: Predictor, data: bytes, options: ReadingOptions, limits: TableLimits
) -> tuple[ParsedRows, BoolArray | None]:
    """Return the labelled rows, and a mask of the model's training rows if it has fingerprints to match them by."""
    guards = predictor.model.guards
    features = predictor.model.features
    if guards.extended_fingerprints:
        extra_features = [Feature(name=name) for name in guards.extra_fingerprint_columns]
        with suppress(InvalidInput):  # the extra fingerprint columns are optional
            reader = RowReader(predictor.schema, [*features, *extra_features])
            rows = reader.parse_file(data, options, limits, predictor.classes)
            is_training_row = guards.extended_fingerprints.match_rows(rows.values)
            return replace(rows, values=rows.values[:, : len(features)]), is_training_row
    rows = predictor.reader.parse_file(data, options, limits, predictor.classes)
    if guards.required_fingerprints:
        return rows, guards.required_fingerprints.match_rows(rows.values)
    return rows, None


def _check_unknown_classes(predictor: Predictor, rows: ParsedRows, limits: TableLimits) -> str:
    """Return the warning about the classes in `rows` that the model lacks, or raise if they preclude scoring."""
    assert rows.labels is not None
    known_classes = predictor.classes
    unknown_classes = rows.classes[len(known_classes) :]
    mismatch = (
        f"The file has the labels {quote_names(unknown_classes)}, "
        f"and the model's classes are {quote_names(known_classes)}."
    )
    max_class_count = min(limits.categories, limits.cells // len(rows.labels))
    has_known_label = rows.labels.min() < len(known_classes)
    if len(rows.classes) > max_class_count or not has_known_label:
        raise InvalidInput(f"{mismatch} Spell the labels as the training file did.")
    return f"{mismatch} Rows with those labels count as errors."


def _describe_mean_shift(predictor: Predictor, values: Float64Array, subjects: IndexArray) -> str | None:
    """Return a warning that names the columns whose mean differs from the training mean, if there are any."""
    bounds = predictor.model.guards.bounds
    if bounds is None:
        return None
    shifted_columns = np.flatnonzero(bounds.detect_mean_shift(values, subjects))
    if not len(shifted_columns):
        return None
    feature_names = predictor.model.feature_names
    shifted_names = quote_names(feature_names[column] for column in shifted_columns)
    return f"These columns have shifted from the training rows: {shifted_names}. Check their units and calibration."


def _iter_exclusion_warnings(training_row_count: int | None, withheld_row_count: int) -> Iterator[str]:
    if training_row_count is None:
        yield "This model cannot detect its training rows. Any that are in the file bias these scores optimistically."
    elif training_row_count:
        yield f"Rows that the model was trained on were not scored: {training_row_count:,}."
    if withheld_row_count:
        yield (
            "Rows with no usable value, or with a value far outside the training range, were not scored: "
            f"{withheld_row_count:,}."
        )
