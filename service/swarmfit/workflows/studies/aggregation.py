"""Aggregation of a study's runs into summary statistics, hypothesis tests and convergence curves."""

import statistics
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations, groupby
from math import comb

import numpy as np

from swarmfit.compiled import Float64Array
from swarmfit.learning.evaluation.statistics import (
    SIGNIFICANCE_LEVEL,
    HypothesisTestResult,
    apply_holm_correction,
    compute_min_pair_count,
    run_friedman_test,
    run_nadeau_bengio_test,
    run_wilcoxon_test,
    subtract_with_tolerance,
)
from swarmfit.learning.settings import SearchSettings
from swarmfit.workflows.fit_summaries import MAX_CURVE_POINTS
from swarmfit.workflows.studies.fit_schedule import FitSchedule
from swarmfit.workflows.studies.runs import EntryRuns, collect_runs
from swarmfit.workflows.studies.schemas import (
    SUMMARY_METRICS,
    Comparison,
    Curve,
    Curves,
    EntrySummary,
    Measure,
    Ranking,
    Run,
    Spread,
    StudyResult,
)


@dataclass(frozen=True)
class StudyOutput:
    """Everything that is computed from a study's fits."""

    result: StudyResult
    curves: Curves
    runs: list[Run]
    """The finished runs, ordered by dataset, then optimizer, then repeat."""


def aggregate_study(schedule: FitSchedule, outputs: Mapping[int, bytes]) -> StudyOutput | None:
    """Aggregate the fits' `outputs`, keyed by fit number. Return None if no run has all of its fits."""
    all_entry_runs = collect_runs(schedule, outputs)
    runs = [run for entry_runs in all_entry_runs for run in entry_runs.runs.values()]
    if not runs:
        return None
    result = _compare_optimizers(all_entry_runs, _list_measures(runs[0]), len(schedule.seeds))
    curves = [_compute_convergence_curve(entry_runs) for entry_runs in all_entry_runs if entry_runs.runs]
    return StudyOutput(result, Curves(items=curves), runs)


def _list_measures(run: Run) -> list[Measure]:
    if not run.fold_scores:
        return ["fitness"]
    return ["fitness", "held_out_r2" if run.fold_r2 else "held_out_accuracy"]


def _compare_optimizers(all_entry_runs: list[EntryRuns], measures: list[Measure], repeat_count: int) -> StudyResult:
    grouped = groupby(all_entry_runs, lambda entry_runs: entry_runs.entry.dataset_id)
    entries_by_dataset = [list(dataset_entries) for _, dataset_entries in grouped]
    comparisons = [
        comparison
        for dataset_entries in entries_by_dataset
        for measure in measures
        for comparison in _compare_pairs(dataset_entries, measure)
    ]
    optimizer_count = len(entries_by_dataset[0])
    design_warnings = _iter_design_warnings(all_entry_runs, comparisons, optimizer_count, repeat_count)
    reduction_warnings = dict.fromkeys(
        warning for entry_runs in all_entry_runs for warning in _iter_reduction_warnings(entry_runs)
    )
    return StudyResult(
        summary=[_summarize_entry(entry_runs) for entry_runs in all_entry_runs],
        comparisons=comparisons,
        rankings=[_rank_optimizers(entries_by_dataset, measure) for measure in measures],
        warnings=[*design_warnings, *reduction_warnings],
    )


def _compute_convergence_curve(entry_runs: EntryRuns) -> Curve:
    """Return the quartiles of the runs' best fitness, on a grid that starts once every run has a value."""
    first_evaluation = max(full_fit.steps[0][0] for full_fit in entry_runs.full_fits)
    last_evaluation = max(run.evaluations for run in entry_runs.runs.values())
    grid = np.unique(np.linspace(first_evaluation, last_evaluation, MAX_CURVE_POINTS).round().astype(int))
    best_fitness_by_run = []
    for full_fit in entry_runs.full_fits:
        evaluations, fitness = np.transpose(full_fit.steps)
        latest_step_indices = evaluations.searchsorted(grid, "right") - 1
        best_fitness_by_run.append(fitness[latest_step_indices])
    lower_quartile, median, upper_quartile = np.quantile(best_fitness_by_run, [0.25, 0.5, 0.75], axis=0).tolist()
    return Curve(
        dataset_id=entry_runs.entry.dataset_id,
        optimizer=entry_runs.entry.optimizer,
        evaluations=grid.tolist(),
        lower_quartile=lower_quartile,
        median=median,
        upper_quartile=upper_quartile,
    )


def _summarize_entry(entry_runs: EntryRuns) -> EntrySummary:
    runs = list(entry_runs.runs.values())
    baseline_names = list(runs[0].baselines) if runs else []
    return EntrySummary(
        dataset_id=entry_runs.entry.dataset_id,
        optimizer=entry_runs.entry.optimizer,
        runs=len(runs),
        **{metric: _compute_spread([getattr(run, metric) for run in runs]) for metric in SUMMARY_METRICS},
        baselines={name: _compute_spread([run.baselines[name] for run in runs]) for name in baseline_names},
    )


def _compute_spread(values: list[float]) -> Spread | None:
    if not values or None in values:
        return None
    return Spread(
        mean=statistics.mean(values),
        std=statistics.stdev(values) if len(values) > 1 else None,
        median=statistics.median(values),
        min=min(values),
        max=max(values),
    )


def _find_common_repeats(entries: Sequence[EntryRuns]) -> list[int]:
    """Return the indices of the repeats that all of `entries` finished."""
    return sorted(set.intersection(*(set(entry_runs.runs) for entry_runs in entries)))


def _collect_scores(entry_runs: EntryRuns, measure: Measure, repeats: list[int]) -> Float64Array:
    """Return the fitness of each of `repeats`, or for a held-out `measure` the score of each of their folds."""
    runs = [entry_runs.runs[repeat] for repeat in repeats]
    if measure == "fitness":
        return np.array([run.fitness for run in runs]).clip(min=entry_runs.target_fitness)
    return np.array([score for run in runs for score in run.fold_scores])


def _run_paired_test(a: EntryRuns, b: EntryRuns, measure: Measure) -> HypothesisTestResult:
    repeats = _find_common_repeats([a, b])
    differences = subtract_with_tolerance(_collect_scores(a, measure, repeats), _collect_scores(b, measure, repeats))
    if measure == "fitness":
        return run_wilcoxon_test(differences)
    evaluation = a.entry.settings.evaluation
    test_fraction = 1 / evaluation.folds if evaluation.folds else evaluation.test_fraction or 0
    return run_nadeau_bengio_test(differences, test_fraction / (1 - test_fraction))


def _compare_pairs(dataset_entries: list[EntryRuns], measure: Measure) -> Iterator[Comparison]:
    """Yield a test for each pair of optimizers on one dataset, with Holm's correction over the pairs."""
    pairs = list(combinations(dataset_entries, 2))
    test_results = [_run_paired_test(a, b, measure) for a, b in pairs]
    adjusted_p_values = apply_holm_correction([test_result.p_value for test_result in test_results])
    for (a, b), test_result, p_adjusted in zip(pairs, test_results, adjusted_p_values, strict=True):
        better_optimizer = None
        if test_result.effect and p_adjusted is not None and p_adjusted < SIGNIFICANCE_LEVEL:
            higher, lower = (a, b) if test_result.effect > 0 else (b, a)
            better = lower if measure == "fitness" else higher
            better_optimizer = better.entry.optimizer
        yield Comparison(
            dataset_id=a.entry.dataset_id,
            a=a.entry.optimizer,
            b=b.entry.optimizer,
            measure=measure,
            test="wilcoxon" if measure == "fitness" else "nadeau_bengio",
            repeats=len(_find_common_repeats([a, b])),
            p_adjusted=p_adjusted,
            better=better_optimizer,
            **vars(test_result),
        )


def _rank_optimizers(entries_by_dataset: list[list[EntryRuns]], measure: Measure) -> Ranking:
    """Rank the optimizers by their mean on each dataset where they have a repeat in common."""
    means_by_dataset = []
    for dataset_entries in entries_by_dataset:
        repeats = _find_common_repeats(dataset_entries)
        if repeats:
            means = [_collect_scores(entry_runs, measure, repeats).mean() for entry_runs in dataset_entries]
            means_by_dataset.append(means)
    if not means_by_dataset:
        reason = "No repeat was finished by every optimizer."
        return Ranking(measure=measure, datasets=0, mean_ranks={}, p_value=None, reason=reason)

    losses = np.array(means_by_dataset) if measure == "fitness" else -np.array(means_by_dataset)
    ranks, test_result = run_friedman_test(losses)
    labels = [entry_runs.entry.optimizer for entry_runs in entries_by_dataset[0]]
    return Ranking(
        measure=measure,
        datasets=len(means_by_dataset),
        mean_ranks={labels[index]: ranks[index] for index in ranks.argsort(kind="stable")},
        p_value=test_result.p_value,
        reason=test_result.reason,
    )


def _iter_design_warnings(
    all_entry_runs: list[EntryRuns], comparisons: list[Comparison], optimizer_count: int, repeat_count: int
) -> Iterator[str]:
    """Yield warnings about missing runs, underpowered tests and unequal budgets."""
    finished_count = sum(len(entry_runs.runs) for entry_runs in all_entry_runs)
    planned_count = len(all_entry_runs) * repeat_count
    if finished_count < planned_count:
        yield (
            f"Only {finished_count:,} of {planned_count:,} runs finished. "
            "Each test uses the repeats that both sides finished."
        )

    pair_count = comb(optimizer_count, 2)
    untested = [comparison for comparison in comparisons if comparison.is_untested(pair_count)]
    if untested:
        yield f"The study could not test {len(untested):,} of its {len(comparisons):,} comparisons."
    if any(comparison.measure == "fitness" for comparison in untested):
        yield (
            f"With {optimizer_count} optimizers, a difference in fitness takes {compute_min_pair_count(pair_count)} "
            "repeats to be significant."
        )

    budgeted_entries = [entry_runs for entry_runs in all_entry_runs if entry_runs.entry.settings.budget]
    evaluation_counts = {run.evaluations for entry_runs in budgeted_entries for run in entry_runs.runs.values()}
    if pair_count and len(evaluation_counts) > 1:
        yield (
            f"The runs were not equally long: they took from {min(evaluation_counts):,} to {max(evaluation_counts):,} "
            "evaluations. For equal budgets, give budget.evaluations and no other limit."
        )


def _iter_reduction_warnings(entry_runs: EntryRuns) -> Iterator[str]:
    """Yield warnings if the entry's searches used only a subset of the dataset's features or rows."""
    settings = entry_runs.entry.settings
    if not entry_runs.full_fits or not isinstance(settings, SearchSettings):
        return
    full_fit = entry_runs.full_fits[0]

    candidate_count = len(settings.allowed_features) if settings.allowed_features else full_fit.dataset_features
    searched_feature_count = settings.count_searched_features(candidate_count)
    if searched_feature_count < candidate_count and full_fit.searched_features == searched_feature_count:
        yield (
            f"Screening narrowed {candidate_count:,} features to {searched_feature_count:,} before each search, so the "
            "optimizers were compared on those alone. To search them all, set screening to false."
        )

    searched_row_count = settings.count_searched_rows(full_fit.dataset_rows)
    if searched_row_count < full_fit.dataset_rows:
        yield (
            f"Each search saw a sample of {searched_row_count:,} of {full_fit.dataset_rows:,} rows, and its fitness is "
            "of those alone. To search on them all, set search_rows to 'all'."
        )
