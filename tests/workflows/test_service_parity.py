"""For the same seed, each workflow gives the same result as the service."""

import pytest

from swarmfit.learning.families.registry import JobOptions
from swarmfit.prediction.predictor import Predictor
from swarmfit.tables import Roles, TableLimits
from swarmfit.workflows.cohort_scoring import evaluate_model
from swarmfit.workflows.datasets import load_dataset
from swarmfit.workflows.jobs import run_job
from swarmfit.workflows.studies.runner import run_study
from swarmfit.workflows.studies.schemas import StudyDefinition
from tests.servers import get_success_json, load_sklearn_table

OPTIONS = {"preset": "paper", "seed": 0, "budget": {"evaluations": 100}, "evaluation": {"folds": 2}}


def encode_csv(table):
    return table.to_csv(index=False).encode()


def remove_timings(value):
    if isinstance(value, dict):
        return {key: remove_timings(item) for key, item in value.items() if key != "seconds"}
    if isinstance(value, list):
        return [remove_timings(item) for item in value]
    return value


def assert_equal_except_timings(schema_instance, expected_json):
    assert remove_timings(schema_instance.model_dump(mode="json")) == remove_timings(expected_json)


@pytest.fixture(scope="module")
def wine():
    """A subset of Wine that no other test uploads, so the shared server has no earlier selection on it."""
    return load_sklearn_table("wine").iloc[1::2]


def test_run_job_and_evaluate_model_equal_the_service(api, iris):
    training_table = iris.iloc[::2]
    options = OPTIONS | {"kind": "training"}
    expected_job = api.run_job(dataset_id=api.upload_dataset(training_table), **options)
    dataset = load_dataset(encode_csv(training_table), Roles(target="class"))
    job = run_job(dataset, JobOptions.model_validate(options))
    assert_equal_except_timings(job.plan.settings, expected_job["settings"])
    assert_equal_except_timings(job.output.result, expected_job["result"])

    model_id = expected_job["model_id"]
    expected_scores = get_success_json(api.post(f"/models/{model_id}/evaluate", files={"file": encode_csv(iris)}))
    predictor = Predictor(model_id, job.output.model, dataset.schema, TableLimits())
    assert evaluate_model(predictor, encode_csv(iris)).scores.model_dump(mode="json") == expected_scores


def test_a_nested_selection_on_ignored_columns_equals_the_service(api, wine):
    selection_options = OPTIONS | {"kind": "feature_selection", "evaluation": {"method": "none"}}
    dataset_id = api.upload_dataset(wine)
    selection_id = api.run_job(dataset_id=dataset_id, **selection_options)["id"]
    dataset = load_dataset(encode_csv(wine), Roles(target="class"))
    selection = run_job(dataset, JobOptions.model_validate(selection_options))

    dropped_names = [feature.name for feature in selection.output.result.features if not feature.selected]
    options = OPTIONS | {"kind": "feature_scaling"}
    derived_id = get_success_json(api.post(f"/datasets/{dataset_id}/derive", json={"ignore": dropped_names}))["id"]
    expected_job = api.run_job(dataset_id=derived_id, **options)
    derived_dataset = load_dataset(dataset.cells, Roles(target="class", ignore=dropped_names))
    job = run_job(derived_dataset, JobOptions.model_validate(options), earlier_jobs={selection_id: selection})
    assert job.plan.settings.features.job_id == selection_id
    assert_equal_except_timings(job.output.result, expected_job["result"])


def test_run_study_equals_the_service(api, iris, iris_dataset):
    options = OPTIONS | {"kind": "training", "optimizers": ["pso", {"name": "de", "label": "DE"}], "repeats": 2}
    dataset_id = api.upload_dataset(iris)
    response = api.post("/studies", json=options | {"dataset_ids": [dataset_id]}, headers={"Prefer": "wait=100"})
    expected_study = get_success_json(response)
    study_path = f"/studies/{expected_study['id']}"

    study = run_study({dataset_id: iris_dataset}, StudyDefinition.model_validate(options))
    assert study.plan.datasets[0].sha256 == expected_study["datasets"][0]["sha256"]
    assert_equal_except_timings(study.plan.settings, expected_study["settings"])
    assert_equal_except_timings(study.output.result, expected_study["result"])
    assert_equal_except_timings(study.output.curves, get_success_json(api.get(f"{study_path}/history")))
    expected_runs = get_success_json(api.get(f"{study_path}/runs"))["items"]
    for run, expected_run in zip(study.output.runs, expected_runs, strict=True):
        assert_equal_except_timings(run, expected_run)
