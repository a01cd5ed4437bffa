"""The condensed output of the fits of a study or a permutation test, which need scores but no model or predictions."""

from typing import Annotated

import numpy as np
from pydantic import Field

from swarmfit.learning.data.samples import Samples
from swarmfit.learning.fit import Fit, FitReport, FoldPredictions
from swarmfit.learning.results import BaselineName, SearchResult
from swarmfit.learning.targets.classification_metrics import ClassificationTotals
from swarmfit.learning.targets.regression import RegressionTotals
from swarmfit.optimizers.history import History
from swarmfit.schema import Schema

MAX_CURVE_POINTS = 100
"""The length limit of a convergence curve, which trades its resolution against the size of a study's output."""

FitnessImprovements = list[tuple[int, float]]
"""Pairs of an evaluation count at which the best fitness decreased, and the new best fitness."""


class FullFitSummary(Schema):
    """The summary of a fit on all rows."""

    search: SearchResult
    training_accuracy: float | None
    features: int
    """The number of features that the model uses."""
    steps: FitnessImprovements
    dataset_rows: int = 0
    dataset_features: int = 0
    searched_features: int | None = None


class FoldFitSummary(Schema):
    """The summary of one fold."""

    features: int
    """The number of features that the fold's model uses."""
    model_totals: Annotated[ClassificationTotals | RegressionTotals, Field(alias="own")]
    """The metric totals of the fold's model on the held-out rows."""
    baselines: dict[BaselineName, ClassificationTotals | RegressionTotals]


def summarize_fit(fit: Fit, samples: Samples) -> FullFitSummary | FoldFitSummary:
    if fit.fold_predictions is None:
        return _summarize_full_fit(fit.report, samples)
    return _summarize_fold_fit(fit.report, fit.fold_predictions, samples)


def _summarize_full_fit(report: FitReport, samples: Samples) -> FullFitSummary:
    return FullFitSummary(
        search=report.search,
        training_accuracy=report.training.accuracy if report.training else None,
        features=len(report.features),
        steps=_extract_improvements(report.history),
        dataset_rows=len(samples),
        dataset_features=len(samples.features),
        searched_features=report.chosen.screened_features,
    )


def _summarize_fold_fit(report: FitReport, predictions: FoldPredictions, samples: Samples) -> FoldFitSummary:
    baseline_totals = {
        name: samples.target.compute_totals(predictions.labels, predicted)
        for (role, name), predicted in zip(report.comparator_keys, predictions.comparator_predictions, strict=True)
        if role == "baseline"
    }
    model_totals = samples.target.compute_totals(predictions.labels, predictions.predicted)
    return FoldFitSummary(features=len(report.features), model_totals=model_totals, baselines=baseline_totals)


def _extract_improvements(history: History) -> FitnessImprovements:
    """Return the improvements in `history`, evenly subsampled to at most `MAX_CURVE_POINTS`."""
    improvement_indices = np.flatnonzero(np.diff(history.best_fitness, prepend=np.inf))
    point_count = min(len(improvement_indices), MAX_CURVE_POINTS)
    positions = np.linspace(0, len(improvement_indices) - 1, point_count).round().astype(int)
    return [(history.evaluations[index], history.best_fitness[index]) for index in improvement_indices[positions]]
