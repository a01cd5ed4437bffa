"""Execution of one fit: the whole training procedure, on all rows or inside one fold."""

from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np

from swarmfit.learning.data.samples import Feature, Samples
from swarmfit.learning.data.splits import create_rng, get_label_permutation, make_outer_split
from swarmfit.learning.evaluation.baselines import predict_baselines
from swarmfit.learning.evaluation.nested_selection import NestedSelector, SelectionProvenance
from swarmfit.learning.families.base import TrainingResult
from swarmfit.learning.families.registry import FAMILIES, JobOptions, JobSettings
from swarmfit.learning.fit import ComparatorKey, Fit, FitReport, FoldPredictions
from swarmfit.learning.fit_context import FitContext
from swarmfit.learning.guard_fitting import fit_guards
from swarmfit.learning.model import Model
from swarmfit.learning.model_trainer import ModelTrainer
from swarmfit.learning.presets import resolve_settings
from swarmfit.learning.results import SearchResult
from swarmfit.learning.targets.base import Labels
from swarmfit.learning.targets.classification import ClassificationTarget
from swarmfit.optimizers.loop import Cancelled, ProgressCallback

MAX_PANEL_TRAINING_ROWS = 1000
"""The maximum number of training rows for the comparator of each panel size."""


def run_fit(
    samples: Samples,
    settings: JobSettings,
    index: int,
    progress_callback: ProgressCallback | None = None,
    get_idle_core_count: Callable[[], int] | None = None,
    provenance: SelectionProvenance | None = None,
    skip_diagnostics: bool = False,
) -> Fit | None:
    """Run fit number `index` of a job. Fit 0 trains on all rows; fits 1, 2, … are the folds of the evaluation.

    Return None if the fit was cancelled before it had a usable result. With `provenance`, each fold repeats the earlier
    selections that the job's panels come from. `skip_diagnostics` omits the guards and the comparators of each panel
    size, which only a job's served model and result need.
    """
    context = FitContext(progress_callback, get_idle_core_count)
    rng = create_rng(settings.seed, index)
    try:
        if index == 0:
            return _fit_all_rows(samples, settings, rng, context, skip_diagnostics)
        return _fit_fold(samples, settings, index - 1, rng, context, provenance, skip_diagnostics)
    except Cancelled:
        return None


def warm_up_kernels() -> None:
    """Compile or load the kernels of default jobs and common optimizers, so that no job waits for compilation."""
    row_count = 12
    features = (Feature(name="a"), Feature(name="b"))
    values = create_rng(0).random((row_count, len(features)))
    labels = np.arange(row_count) % 2
    samples = Samples(features, ClassificationTarget(classes=(0, 1)), values, labels)
    for name, family in FAMILIES.items():
        for request in family.warm_up_requests:
            options = JobOptions.model_validate(request | {"model": name, "seed": 0, "budget": {"iterations": 3}})
            run_fit(samples, resolve_settings(options, samples.metadata), index=1)


def _fit_all_rows(
    samples: Samples, settings: JobSettings, rng: np.random.Generator, context: FitContext, skip_diagnostics: bool
) -> Fit:
    """Train the served model. If the search is cancelled, its best model so far is kept and marked `cut_short`."""
    trainer = ModelTrainer(samples.select_features(settings.allowed_features), settings, rng, context)
    result = trainer.train()
    model = result.model if skip_diagnostics else fit_guards(result, trainer)
    return Fit(_build_report(result, comparator_keys=[], cut_short=context.is_cancelled), model=model)


def _fit_fold(
    samples: Samples,
    settings: JobSettings,
    fold_index: int,
    rng: np.random.Generator,
    context: FitContext,
    provenance: SelectionProvenance | None,
    skip_diagnostics: bool,
) -> Fit:
    """Train on one fold's training rows, and predict its test rows. A cancelled fold raises Cancelled."""
    permutation = get_label_permutation(samples.design, settings, fold_index)
    if permutation is not None:
        samples = replace(samples, labels=samples.labels[permutation])
    train_rows, test_rows = make_outer_split(samples.design, settings, fold_index)

    if provenance:
        candidate_samples = replace(provenance.candidate_samples, labels=samples.labels)
        fold_provenance = replace(provenance, candidate_samples=candidate_samples.select_rows(train_rows))
        settings = _repeat_selections(settings, samples.features, fold_provenance, rng, context)
        samples = candidate_samples
    samples = samples.select_features(settings.allowed_features)
    test_samples = samples.select_rows(test_rows)

    trainer = ModelTrainer(samples.select_rows(train_rows), settings, rng, context)
    result = trainer.train()
    context.raise_if_cancelled()
    outputs = result.model.compute_sample_outputs(test_samples, context)
    predicted = result.model.target.decode_outputs(outputs)

    comparators: dict[ComparatorKey, Labels] = {}
    if permutation is None:
        comparators = dict(_predict_comparators(trainer, result, test_samples, fold_index, skip_diagnostics))
    context.raise_if_cancelled()  # an interrupted comparator must not be scored
    comparator_matrix = np.array(list(comparators.values()), samples.labels.dtype).reshape(-1, len(test_rows))

    predictions = FoldPredictions(test_rows, test_samples.labels, outputs, predicted, comparator_matrix)
    return Fit(_build_report(result, list(comparators)), fold_predictions=predictions)


def _repeat_selections(
    settings: JobSettings,
    features: tuple[Feature, ...],
    provenance: SelectionProvenance,
    rng: np.random.Generator,
    context: FitContext,
) -> JobSettings:
    """Return `settings` with each panel replaced by the columns that its selection picks from `provenance`'s rows."""

    def fit_selection(candidate_samples: Samples, source_settings: JobSettings) -> Model:
        # Only the selected columns are used, and the decision threshold does not affect them.
        selection_settings = source_settings.model_copy(update={"threshold": None, "positive_class": None})
        trainer = ModelTrainer(candidate_samples, selection_settings, rng, context.with_hidden_progress())
        return trainer.train().model

    selector = NestedSelector(provenance, fit_selection)
    return selector.resolve_panels(settings, [feature.name for feature in features])


def _predict_comparators(
    trainer: ModelTrainer, result: TrainingResult, test_samples: Samples, fold_index: int, skip_diagnostics: bool
) -> Iterator[tuple[ComparatorKey, Labels]]:
    """Yield the predictions for `test_samples` of the baselines, a blend's members and the best panel of each size."""
    settings = trainer.settings
    context = trainer.context

    def predict_labels(model: Model) -> Labels:
        return model.target.decode_outputs(model.compute_sample_outputs(test_samples, context))

    if settings.evaluation.baselines is not False:
        # A separate random stream gives every optimizer in a study the same baselines.
        baseline_rng = create_rng(settings.seed, fold_index, 0)
        for name, labels in predict_baselines(trainer, test_samples, result.chosen, baseline_rng):
            yield ("baseline", name), labels
    for member, model in result.members.items():
        yield ("member", member.name), predict_labels(model)
    if result.panel_summary and not skip_diagnostics:
        train_samples = trainer.samples.subsample(MAX_PANEL_TRAINING_ROWS, trainer.rng)
        for size, feature_names in result.panel_summary.by_size.items():
            panel_samples = train_samples.select_features(feature_names)
            model = trainer.family.fit_without_search(panel_samples, settings, trainer.rng, context)
            yield ("size", size), predict_labels(trainer.finalize_model(model, result.model.target))


def _build_report(result: TrainingResult, comparator_keys: list[ComparatorKey], cut_short: bool = False) -> FitReport:
    panel_summary = result.panel_summary
    return FitReport(
        search=SearchResult.model_validate(result.search, from_attributes=True),
        history=result.search.history,
        chosen=result.chosen,
        refinement=result.refinement,
        training=result.training,
        front=result.pareto_front,
        features=result.model.without_pipeline.feature_names,
        members=list(result.members),
        support=panel_summary.support if panel_summary else None,
        beats_chance=panel_summary.beats_chance if panel_summary else True,
        comparator_keys=comparator_keys,
        cut_short=cut_short,
    )
