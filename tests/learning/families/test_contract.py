"""The contract of every registered family, for every job kind that it supports."""

import tracemalloc
from typing import get_args

import numpy as np
import pytest
from pydantic_core import to_jsonable_python

from swarmfit.learning.families.registry import FAMILIES, describe_model
from swarmfit.learning.presets import estimate_memory_bytes
from swarmfit.learning.runner import run_fit
from swarmfit.learning.serialization import deserialize_model, serialize_model
from swarmfit.tables.options import Task
from tests.learning.helpers import assert_onnx_matches_model, make_samples, make_settings

JOB_CASES = [
    (kind, family_name, task)
    for family_name, family in FAMILIES.items()
    for kind in family.settings_schemas
    for task in get_args(Task)
]


def make_mixed_samples(seed, task):
    """Return samples whose target depends on one numeric and one categorical feature.

    They also have a noise feature, a constant feature, missing values, and two rows per subject.
    """
    rng = np.random.default_rng(seed)
    numeric = rng.normal(50, 10, 120)
    category = rng.integers(3, size=120)
    noise = rng.lognormal(size=120)
    values = np.column_stack([numeric, category, noise, np.ones(120)])
    values[::17, 1] = np.nan
    values[::9, 2] = np.nan
    signal = (numeric - 50) / 10 + np.where(category == 1, 2, 0)
    labels = np.digitize(signal, [0, 1.3]) if task == "classification" else 1000 + 30 * signal
    return make_samples(values, labels, np.arange(120) // 2, {1: ("a", "b", "c")})


@pytest.fixture(scope="module", params=JOB_CASES, ids=" ".join)
def job(request):
    """The samples and the settings of one job."""
    kind, family_name, task = request.param
    samples = make_mixed_samples(0, task)
    return samples, make_settings(samples, kind, model=family_name, budget={"evaluations": 200})


@pytest.fixture(scope="module")
def model(job):
    return run_fit(*job, 0).model


@pytest.fixture(scope="module")
def new_samples(model):
    return make_mixed_samples(1, model.target.task)


def test_model_generalizes_to_new_samples_and_accepts_zero_rows(model, new_samples):
    predictions = model.target.decode_outputs(model.compute_sample_outputs(new_samples))
    totals = new_samples.target.compute_totals(new_samples.labels, predictions)
    primary_score = next(iter(totals.scores.values()))
    assert primary_score > 0.7
    assert model.compute_outputs(np.empty((0, len(model.features)))).shape == (0, model.target.output_count)


def test_same_seed_gives_the_same_model_regardless_of_idle_cores(job, model):
    refitted = run_fit(*job, 0, get_idle_core_count=lambda: 1).model
    assert serialize_model(refitted) == serialize_model(model)


def test_serialization_round_trip_preserves_outputs(job, model, new_samples):
    _, settings = job
    restored = deserialize_model(serialize_model(model))
    assert (restored.compute_sample_outputs(new_samples) == model.compute_sample_outputs(new_samples)).all()
    assert FAMILIES[restored.decision_function.family_name].is_compatible_with(settings, restored)


def test_deserialize_rejects_any_array_with_the_wrong_shape(model):
    header, arrays = model.decision_function.serialize()
    header = to_jsonable_python(header)
    for name, array in arrays.items():
        corrupted_arrays = arrays | {name: np.concatenate([array, array])}
        with pytest.raises(ValueError, match=r"`.+` .*; expected"):
            model.decision_function.deserialize(header, corrupted_arrays, len(model.encoder), model.target)


def test_model_has_a_description_and_a_weight_for_each_feature(model):
    assert describe_model(model).weights
    assert len(model.compute_feature_weights()) == len(model.features)


def test_onnx_export_matches_the_model(model, new_samples):
    assert_onnx_matches_model(model, new_samples)


@pytest.mark.parametrize("cancel_after_reports", [1, 3, 12])
def test_cancelled_fit_returns_a_usable_model_or_none(job, cancel_after_reports):
    samples, settings = job
    progress_reports = []

    def record_progress(progress):
        progress_reports.append(progress)
        return len(progress_reports) >= cancel_after_reports

    fit = run_fit(samples, settings, 0, record_progress)
    if fit:
        assert fit.report.cut_short == (len(progress_reports) >= cancel_after_reports)
        assert np.isfinite(fit.model.compute_sample_outputs(samples)).all()


def test_memory_estimate_is_an_upper_bound(job, model):
    samples, settings = job
    tracemalloc.start()
    try:
        run_fit(samples, settings, 0)
        _, peak_bytes = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert peak_bytes <= estimate_memory_bytes(settings, samples.metadata)
