"""Aggregation of a job's fits into its model, result and held-out predictions."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import batched
from typing import Any

import numpy as np

from swarmfit.compiled import Float64Array, IndexArray
from swarmfit.learning.data.samples import Samples, get_column_indices
from swarmfit.learning.evaluation import result_warnings
from swarmfit.learning.evaluation.statistics import compute_nogueira_stability
from swarmfit.learning.families.registry import JobSettings
from swarmfit.learning.fit import ComparatorKey, Fit, FitReport
from swarmfit.learning.model import Model
from swarmfit.learning.npz_format import NamedArrays, pack_npz, unpack_npz
from swarmfit.learning.preprocessing.pipeline import Pipeline
from swarmfit.learning.results import FeatureResult, FoldScore, PanelSize, Result
from swarmfit.learning.selection.equivalents import find_equivalent_features
from swarmfit.learning.settings import Evaluation, Panel
from swarmfit.learning.targets.base import LabelledPredictions, Labels, MetricTotals, Target
from swarmfit.learning.upgrades import upgrade_held_out_v1
from swarmfit.optimizers.history import History
from swarmfit.schema import Schema

SKILL_TIE_TOLERANCE = 1e-12
"""The rounding error within which a permutation's skill score ties with the observed one."""


@dataclass(frozen=True, eq=False)
class HeldOutPredictions:
    """The out-of-fold predictions for every scored row, sorted by row index."""

    rows: IndexArray
    folds: IndexArray
    """The number of the fold that held out each row, starting at 1."""
    labels: Labels
    outputs: Float64Array
    predicted: Labels

    def to_labelled_predictions(self, samples: Samples) -> LabelledPredictions:
        """Return the predictions with their subjects. A row that is scored in several repeats is one subject."""
        has_repeated_rows = len(np.unique(self.rows)) < len(self.rows)
        is_grouped = samples.groups is not None or has_repeated_rows
        groups = samples.design.subjects[self.rows] if is_grouped else None
        return LabelledPredictions(self.labels, self.outputs, self.predicted, groups, self.folds)

    def to_bytes(self) -> bytes:
        return pack_npz(Schema(), vars(self))

    @classmethod
    def from_bytes(cls, data: bytes) -> HeldOutPredictions:
        _, arrays = unpack_npz(data, Schema)
        return cls.from_arrays(arrays)

    @classmethod
    def from_arrays(cls, arrays: NamedArrays) -> HeldOutPredictions:
        if "outputs" not in arrays:
            arrays = upgrade_held_out_v1(arrays)
        return cls(**arrays)


@dataclass(frozen=True, eq=False)
class JobOutput:
    """Everything that a finished job produces."""

    model: Model
    result: Result
    history: History
    predictions: HeldOutPredictions | None


def aggregate_fits(
    samples: Samples, settings: JobSettings, fits: Sequence[Fit], permutation_totals: Iterable[MetricTotals] = ()
) -> JobOutput:
    """Combine `fits` into the job's output.

    `fits` begins with the final fit on all rows, followed by the folds. `permutation_totals` has an item for each fold
    of each permutation. Either may be incomplete: held-out scores need every fold, and a p-value every permutation too.
    """
    final_fit, *evaluation_fits = fits
    model = final_fit.model
    report = final_fit.report
    assert model is not None

    fold_count = settings.evaluation.split_count * settings.evaluation.repeats
    # The folds score fully trained models, so their scores do not apply to an interrupted final fit.
    is_evaluated = fold_count > 0 and len(evaluation_fits) >= fold_count and not report.cut_short
    fold_fits = evaluation_fits if is_evaluated else []

    selection_matrix = _build_selection_matrix(samples, fold_fits)
    candidate_columns = get_column_indices(samples.features, settings.allowed_features)
    folds_have_same_candidates = settings.kind == "feature_selection" and not isinstance(settings.features, Panel)
    stability = None
    if is_evaluated and folds_have_same_candidates:
        stability = compute_nogueira_stability(selection_matrix[:, candidate_columns])

    predictions = None
    score_fields: dict[str, Any] = {"held_out": None, "baselines": None, "members": report.members or None}
    if is_evaluated:
        predictions = _concatenate_fold_predictions(fold_fits)
        score_fields = _compute_score_fields(samples, settings, report, predictions, fold_fits, permutation_totals)

    result = Result(
        search=report.search,
        refinement=report.refinement,
        training=report.training,
        chosen=report.chosen,
        front=report.front,
        cut_short=report.cut_short,
        **score_fields,
        features=_build_feature_results(samples, settings, model, report, selection_matrix),
        stability=stability,
        formula=model.format_formula(),
        warnings=[],
    )
    warnings = [
        *_iter_fit_warnings(report, is_evaluation_missing=fold_count > 0 and not is_evaluated),
        *result_warnings.iter_result_warnings(result, samples.target, settings.uses_balanced_accuracy),
        *result_warnings.iter_data_warnings(samples, candidate_columns, settings),
    ]
    return JobOutput(model, result.model_copy(update={"warnings": warnings}), final_fit.history, predictions)


def _iter_fit_warnings(report: FitReport, is_evaluation_missing: bool) -> Iterator[str]:
    if report.cut_short:
        yield result_warnings.INTERRUPTED_FIT_WARNING
        return
    if is_evaluation_missing:
        yield result_warnings.MISSING_EVALUATION_WARNING
    if not report.beats_chance:
        yield result_warnings.NO_SIGNAL_WARNING


def _build_selection_matrix(samples: Samples, fold_fits: Sequence[Fit]) -> Float64Array:
    """Return a (folds, features) matrix that is 1 where the fold's model uses the feature, and 0 elsewhere."""
    selection_matrix = np.zeros((len(fold_fits), len(samples.features)))
    for fold_index, fit in enumerate(fold_fits):
        selection_matrix[fold_index, get_column_indices(samples.features, fit.report.features)] = 1
    return selection_matrix


def _concatenate_fold_predictions(fold_fits: Sequence[Fit]) -> HeldOutPredictions:
    folds = [fit.fold_predictions for fit in fold_fits if fit.fold_predictions]
    arrays = {
        name: np.concatenate([getattr(fold, name) for fold in folds])
        for name in ("rows", "labels", "outputs", "predicted")
    }
    fold_sizes = [len(fold.rows) for fold in folds]
    arrays["folds"] = np.arange(1, len(folds) + 1).repeat(fold_sizes)
    row_order = arrays["rows"].argsort(kind="stable")
    return HeldOutPredictions(**{name: array[row_order] for name, array in arrays.items()})


def _concatenate_comparator_predictions(fold_fits: Sequence[Fit]) -> dict[ComparatorKey, Labels]:
    """Return the predictions of the comparators that every fold has, in the row order of `HeldOutPredictions`."""
    comparators_by_fold = [
        dict(zip(fit.report.comparator_keys, fit.fold_predictions.comparator_predictions, strict=True))
        for fit in fold_fits
        if fit.fold_predictions
    ]
    rows = np.concatenate([fit.fold_predictions.rows for fit in fold_fits if fit.fold_predictions])
    row_order = rows.argsort(kind="stable")
    common_keys = [key for key in comparators_by_fold[0] if all(key in fold for fold in comparators_by_fold)]
    return {key: np.concatenate([fold[key] for fold in comparators_by_fold])[row_order] for key in common_keys}


def _compute_score_fields(
    samples: Samples,
    settings: JobSettings,
    final_report: FitReport,
    held_out_predictions: HeldOutPredictions,
    fold_fits: Sequence[Fit],
    permutation_totals: Iterable[MetricTotals],
) -> dict[str, Any]:
    """Return the fields of `Result` that are computed from held-out rows."""
    target = samples.target.with_positive_class(settings.positive_class)
    predictions = held_out_predictions.to_labelled_predictions(samples)
    comparators = _concatenate_comparator_predictions(fold_fits)

    def compute_primary_metric(predicted: Labels, rows: IndexArray | slice = slice(None)) -> dict[str, float]:
        return target.compute_totals(predictions.labels[rows], predicted[rows]).primary_metric

    pooled_scores = dict(target.score(predictions))
    pooled_scores["rows"] = len(np.unique(held_out_predictions.rows))  # repeats score the same rows again
    subject_count = None
    if samples.groups is not None:
        subject_count = samples.design.select_rows(held_out_predictions.rows).subject_count
    fold_scores = [
        FoldScore(rows=len(rows), **compute_primary_metric(predictions.predicted, rows), features=fit.report.features)
        for rows, fit in zip(predictions.fold_row_indices, fold_fits, strict=True)
    ]
    held_out = target.held_out_schema(
        **pooled_scores,
        method="holdout" if settings.evaluation.method == "holdout" else "cross_validation",
        subjects=subject_count,
        repeats=settings.evaluation.repeats,
        p_value=_compute_permutation_p_value(target, settings.evaluation, fold_fits, permutation_totals),
        folds=fold_scores,
    )

    baselines = {}
    panel_sizes = []
    for (role, identifier), predicted in comparators.items():
        if role == "baseline":
            baselines[identifier] = target.compare_with_baseline(
                predictions, predicted, settings.uses_balanced_accuracy
            )
        elif role == "size":
            interval = target.score(replace(predictions, predicted=predicted)).interval
            panel_sizes.append(PanelSize(size=identifier, **compute_primary_metric(predicted), interval=interval))

    members = []
    for member in final_report.members:
        member_predicted = comparators.get(("member", member.name))
        member_metric = {} if member_predicted is None else compute_primary_metric(member_predicted)
        members.append(member.model_copy(update=member_metric))

    return {
        "held_out": held_out,
        "baselines": baselines or None,
        "members": members or None,
        "sizes": panel_sizes or None,
    }


def _compute_permutation_p_value(
    target: Target, evaluation: Evaluation, fold_fits: Sequence[Fit], permutation_totals: Iterable[MetricTotals]
) -> float | None:
    """Return the permutation test's p-value, or None if no permutations were requested or one is missing.

    The observed statistic is the skill score of the first repeat alone, since each permutation is one repeat. It
    counts as one of the permutations, so the p-value is (b + 1) / (m + 1) when b of m permutations score at least as
    well (Phipson and Smyth, 2010).
    """
    split_count = evaluation.split_count
    rounds = (totals for totals in batched(permutation_totals, split_count, strict=False) if len(totals) == split_count)
    permuted_scores = [totals[0].from_folds(totals).skill_score for totals in rounds]
    if not evaluation.permutations or len(permuted_scores) < evaluation.permutations:
        return None

    first_repeat = _concatenate_fold_predictions(fold_fits[:split_count])
    observed_score = target.compute_totals(first_repeat.labels, first_repeat.predicted).skill_score
    scores = np.array([observed_score, *permuted_scores])
    return float(np.mean(scores >= observed_score - SKILL_TIE_TOLERANCE))


def _build_feature_results(
    samples: Samples, settings: JobSettings, model: Model, report: FitReport, selection_matrix: Float64Array
) -> list[FeatureResult]:
    selected_names = model.without_pipeline.feature_names
    weights = dict(zip(selected_names, model.compute_feature_weights().tolist(), strict=True))

    equivalents = {}
    if settings.kind == "feature_selection":
        candidate_samples = samples.select_features(settings.allowed_features)
        if settings.transform:
            _, candidate_samples = Pipeline.fit_transform(settings.transform, candidate_samples)
        equivalents = find_equivalent_features(candidate_samples, list(weights))

    names = [feature.name for feature in samples.features]
    frequencies = selection_matrix.mean(axis=0).tolist() if len(selection_matrix) else [None] * len(names)
    return [
        FeatureResult(
            name=name,
            selected=name in weights,
            weight=weights.get(name, 0),
            frequency=frequency,
            support=None if report.support is None else report.support.get(name, 0),
            equivalents=equivalents.get(name, []),
        )
        for name, frequency in zip(names, frequencies, strict=True)
    ]
