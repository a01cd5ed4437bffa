"""Assembly of a study's runs from the summaries of its fits."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from swarmfit.learning.data.splits import count_fits
from swarmfit.learning.targets.base import MetricTotals
from swarmfit.workflows.fit_summaries import FoldFitSummary, FullFitSummary
from swarmfit.workflows.studies.fit_schedule import FitSchedule
from swarmfit.workflows.studies.schemas import Entry, Run


@dataclass(frozen=True)
class EntryRuns:
    """The finished runs of one optimizer on one dataset."""

    entry: Entry
    target_fitness: float
    """The fitness at which runs count as equal, since the amount by which the last batch passes it is random."""
    runs: dict[int, Run] = field(default_factory=dict)
    """The runs by zero-based repeat index."""
    full_fits: list[FullFitSummary] = field(default_factory=list)
    """Each run's fit on all rows, in the order of `runs`."""


def collect_runs(schedule: FitSchedule, outputs: Mapping[int, bytes]) -> list[EntryRuns]:
    """Return the runs of each entry, given the fits' `outputs` by number. A run with a missing fit is omitted."""
    outputs_by_run: dict[tuple[int, int], list[bytes]] = defaultdict(list)
    for number in sorted(outputs):
        index = schedule.get_fit_index(number)
        outputs_by_run[index.repeat, index.entry].append(outputs[number])

    all_entry_runs = [EntryRuns(entry, schedule.target_fitness) for entry in schedule.entries]
    for (repeat, entry_index), run_outputs in sorted(outputs_by_run.items()):
        entry_runs = all_entry_runs[entry_index]
        if len(run_outputs) != count_fits(entry_runs.entry.settings):
            continue
        full_fit = FullFitSummary.model_validate_json(run_outputs[0])
        folds = [FoldFitSummary.model_validate_json(output) for output in run_outputs[1:]]
        entry_runs.runs[repeat] = _build_run(entry_runs.entry, repeat, schedule.seeds[repeat], full_fit, folds)
        entry_runs.full_fits.append(full_fit)
    return all_entry_runs


def _build_run(entry: Entry, repeat: int, seed: int, full_fit: FullFitSummary, folds: list[FoldFitSummary]) -> Run:
    return Run(
        dataset_id=entry.dataset_id,
        optimizer=entry.optimizer,
        repeat=repeat + 1,
        seed=seed,
        **dict(full_fit.search),
        training_accuracy=full_fit.training_accuracy,
        selected_features=full_fit.features,
        **_compute_held_out_fields(folds),
    )


def _compute_held_out_fields(folds: list[FoldFitSummary]) -> dict[str, Any]:
    """Return the fields of a `Run` that derive from its folds."""
    if not folds:
        return {"held_out_features": None, "baselines": {}}
    scores = _compute_pooled_scores([fold.model_totals for fold in folds])
    primary_metric = next(iter(scores))
    fold_scores_field = "fold_accuracies" if primary_metric == "accuracy" else "fold_r2"

    fields: dict[str, Any] = {f"held_out_{metric}": score for metric, score in scores.items()}
    fields["held_out_features"] = np.mean([fold.features for fold in folds])
    fields[fold_scores_field] = [fold.model_totals.scores[primary_metric] for fold in folds]
    fields["baselines"] = {
        name: _compute_pooled_scores([fold.baselines[name] for fold in folds])[primary_metric]
        for name in folds[0].baselines
    }
    return fields


def _compute_pooled_scores(fold_totals: Sequence[MetricTotals]) -> dict[str, float]:
    return fold_totals[0].from_folds(fold_totals).scores
