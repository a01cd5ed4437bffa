"""The contract that every executor fulfils."""

import pytest

from swarmfit.learning.families.registry import JobOptions
from swarmfit.learning.fit import Fit, FitReport
from swarmfit.learning.npz_format import unpack_npz
from swarmfit.workflows.executors import InlineExecutor, collect_outputs, limit_blas_threads
from swarmfit.workflows.fit_summaries import FullFitSummary
from swarmfit.workflows.fits import FitData, FitSpec, compute_fit
from swarmfit.workflows.jobs import plan_job, run_job
from swarmfit.workflows.process_executor import ProcessExecutor

OPTIONS = {"kind": "training", "preset": "paper", "seed": 0, "budget": {"iterations": 5}}
OPTIONS |= {"evaluation": {"folds": 2, "baselines": False}}
UNBOUNDED_BUDGET = {"seconds": 3600}


@pytest.fixture(params=[InlineExecutor(), ProcessExecutor(2)], ids=["inline", "process"])
def executor(request):
    return request.param


@pytest.fixture(scope="module")
def data_by_key(iris_dataset):
    return {"iris": FitData(iris_dataset.samples)}


@pytest.fixture(scope="module")
def make_spec(iris_dataset):
    def make_spec(fit_index, is_condensed=False, **overrides):
        plan = plan_job(JobOptions.model_validate(OPTIONS | overrides), iris_dataset.metadata)
        return plan.build_fit_spec("iris", fit_index, is_condensed)

    return make_spec


def parse_without_timings(spec, output):
    if spec.is_condensed:
        return FullFitSummary.model_validate_json(output).model_dump(exclude={"search": {"seconds"}})
    report, arrays = unpack_npz(output, FitReport)
    report_fields = report.model_dump(exclude={"search": {"seconds"}, "history": {"seconds"}})
    return report_fields, {name: array.tobytes() for name, array in arrays.items()}


def test_outputs_equal_those_of_compute_fit_and_every_fit_reports_progress(executor, make_spec, data_by_key):
    specs = [make_spec(0), make_spec(1), make_spec(2), make_spec(0, is_condensed=True)]
    reported_indices = set()

    def record_progress(index, progress):
        assert 0 <= progress.fraction <= 1
        reported_indices.add(index)
        return False

    with limit_blas_threads():
        outputs = dict(executor.run_fits(specs, data_by_key, record_progress))
        expected_outputs = [compute_fit(spec, data_by_key["iris"]) for spec in specs]
    assert set(outputs) == reported_indices == {0, 1, 2, 3}
    for index, spec in enumerate(specs):
        assert parse_without_timings(spec, outputs[index]) == parse_without_timings(spec, expected_outputs[index])


def test_cancellation_keeps_the_best_model_and_starts_no_further_fit(executor, make_spec, data_by_key):
    specs = [
        make_spec(0, budget=UNBOUNDED_BUDGET),
        make_spec(0, is_condensed=True, budget=UNBOUNDED_BUDGET),
        make_spec(1),
    ]
    reported_indices = set()

    def cancel_during_first_search(index, progress):
        reported_indices.add(index)
        return index == 0 and progress.evaluations > 0

    outputs = dict(executor.run_fits(specs, data_by_key, cancel_during_first_search))
    assert list(outputs) == [0]
    assert Fit.from_bytes(outputs[0]).report.cut_short
    assert 2 not in reported_indices


def test_an_exception_in_a_fit_propagates_and_stops_the_other_fits(executor, make_spec, data_by_key):
    specs = [make_spec(0).model_copy(update={"dataset_key": "unknown"}), make_spec(0, budget=UNBOUNDED_BUDGET)]
    with pytest.raises(KeyError, match="unknown"):
        collect_outputs(specs, data_by_key, executor)


def test_no_specs_give_no_outputs(executor):
    assert collect_outputs([], {}, executor) == {}


def test_overall_progress_increases_across_fits(make_spec, data_by_key):
    fractions = []

    def record_progress(progress):
        fractions.append(progress.fraction)
        return False

    collect_outputs([make_spec(1), make_spec(2)], data_by_key, progress_callback=record_progress)
    assert fractions == sorted(fractions)
    assert 0 <= fractions[0] < 0.5 < fractions[-1] <= 1


def test_a_spec_with_source_selections_round_trips_through_json(iris_dataset):
    selection_options = OPTIONS | {"kind": "feature_selection", "evaluation": {"method": "none"}}
    selection = run_job(iris_dataset, JobOptions.model_validate(selection_options))
    options = JobOptions.model_validate(OPTIONS | {"features": {"job_id": "panel"}})
    job = run_job(iris_dataset, options, earlier_jobs={"panel": selection})
    spec = job.plan.build_fit_spec("iris", 1)
    assert list(spec.selections) == ["panel"]
    assert FitSpec.model_validate_json(spec.model_dump_json()) == spec
