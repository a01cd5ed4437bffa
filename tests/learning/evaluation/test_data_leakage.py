"""Tests that no information leaks from held-out rows into the models that are scored on them."""

from dataclasses import replace
from itertools import count

import numpy as np
import pytest

from swarmfit.learning.data.splits import make_outer_split
from swarmfit.learning.evaluation.aggregation import aggregate_fits
from swarmfit.learning.families.registry import FAMILIES
from swarmfit.learning.fit_context import FitContext
from swarmfit.learning.runner import run_fit
from swarmfit.learning.selection.screening import compute_relieff_scores
from tests.learning.helpers import (
    load_wine_samples,
    make_samples,
    make_settings,
    run_final_fit,
    run_full_job,
)

FAMILY_KINDS = [(name, kind) for name, family in FAMILIES.items() for kind in family.settings_schemas]


def make_replicated_samples(seed):
    """Return 40 subjects with five near-identical rows each, whose labels are independent of the features."""
    rng = np.random.default_rng(seed)
    values = rng.normal(size=(40, 10)).repeat(5, axis=0) + rng.normal(scale=0.05, size=(200, 10))
    subjects = np.arange(40).repeat(5)
    return make_samples(values, subjects % 2, subjects)


def remove_groups(samples):
    return replace(samples, groups=None)


@pytest.mark.parametrize("task", ["classification", "regression"])
@pytest.mark.parametrize(("model", "kind"), FAMILY_KINDS)
@pytest.mark.parametrize("transform", ["none", "log"])
def test_fold_model_is_independent_of_its_test_rows(transform, model, kind, task):
    samples = load_wine_samples().select_rows(np.arange(0, 178, 2))
    if task == "regression":
        samples = make_samples(samples.values[:, 1:], samples.values[:, 0])
    samples.values[::7, 2] = np.nan
    options = {"screening": 6} if kind.startswith("feature") else {}
    settings = make_settings(samples, kind, model=model, transform=transform, budget={"iterations": 2}, **options)
    probe_row, *other_test_rows = make_outer_split(samples.design, settings, 0)[1]
    corrupted = replace(samples, values=samples.values.copy())
    corrupted.values[other_test_rows] *= -50

    expected = run_fit(samples, settings, 1).fold_predictions
    actual = run_fit(corrupted, settings, 1).fold_predictions
    assert actual.rows[0] == probe_row
    assert actual.outputs[0].tolist() == expected.outputs[0].tolist()
    assert actual.comparator_predictions[:, 0].tolist() == expected.comparator_predictions[:, 0].tolist()
    assert actual.outputs[1:].tolist() != expected.outputs[1:].tolist()


def test_search_fitness_on_noise_is_optimistic_but_held_out_accuracy_is_at_chance():
    rng = np.random.default_rng(0)
    results = [
        run_full_job(make_samples(rng.normal(size=(60, 200)), [0, 1] * 30), "feature_selection", k=1).result
        for _ in range(6)
    ]
    assert np.mean([1 - result.search.fitness for result in results]) > 0.8
    assert np.mean([result.held_out.accuracy for result in results]) == pytest.approx(0.5, abs=0.08)
    assert sum(any("majority class" in warning for warning in result.warnings) for result in results) >= 5


def test_outer_folds_are_grouped_by_subject():
    def compute_held_out_scores(samples):
        return run_full_job(samples, "feature_scaling").result.held_out

    grouped_scores = [compute_held_out_scores(make_replicated_samples(seed)) for seed in range(3)]
    assert np.mean([scores.accuracy for scores in grouped_scores]) < 0.65
    assert "groups" in grouped_scores[0].interval_method
    assert compute_held_out_scores(remove_groups(make_replicated_samples(0))).accuracy > 0.95


@pytest.mark.parametrize("validation", ["leave_one_out", "holdout"])
@pytest.mark.parametrize("model_options", [{}, {"k": 1}, {"k": 3}])
def test_inner_validation_excludes_rows_of_the_same_subject(model_options, validation):
    def compute_fitness(samples):
        fit = run_final_fit(
            samples, "feature_scaling", validation=validation, budget={"iterations": 1}, **model_options
        )
        return fit.report.search.fitness

    samples = make_replicated_samples(0)
    grouped_fitness = compute_fitness(samples)
    assert grouped_fitness > 0.15
    assert compute_fitness(remove_groups(samples)) < grouped_fitness - 0.05


def test_relieff_excludes_nearest_hits_of_the_same_subject():
    def compute_mean_margin(samples):
        scores = compute_relieff_scores(samples.values.astype(np.float32), samples, FitContext())
        return scores.mean() / len(samples)

    samples = make_replicated_samples(0)
    assert abs(compute_mean_margin(samples)) < 0.08
    assert compute_mean_margin(remove_groups(samples)) > 0.2


def test_interrupted_final_fit_gets_no_held_out_score():
    samples = load_wine_samples()
    settings = make_settings(samples, "training", budget={"iterations": 2}, weight_decay=1, evaluation={"folds": 2})
    call_counter = count()
    final_fit = run_fit(samples, settings, 0, progress_callback=lambda _: next(call_counter) > 5)
    fold_fits = [run_fit(samples, settings, fit_index) for fit_index in (1, 2)]

    result = aggregate_fits(samples, settings, [final_fit, *fold_fits]).result
    assert (result.search.stopped_by, result.refinement) == ("iterations", None)
    assert (result.cut_short, result.held_out, result.baselines) == (True, None, None)
    assert "cut short" in result.warnings[0]
