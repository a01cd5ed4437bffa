"""Behaviour of the workflows that the service does not expose."""

from dataclasses import replace

import pytest

from swarmfit.errors import InvalidInput, NotFound
from swarmfit.learning.families.registry import JobOptions
from swarmfit.optimizers.loop import Cancelled
from swarmfit.workflows.datasets import load_dataset
from swarmfit.workflows.jobs import run_job
from swarmfit.workflows.studies.runner import run_study
from swarmfit.workflows.studies.schemas import StudyDefinition

OPTIONS = {"kind": "training", "preset": "paper", "seed": 0, "budget": {"evaluations": 200}}
OPTIONS |= {"evaluation": {"method": "none"}}
STUDY = StudyDefinition.model_validate(OPTIONS | {"optimizers": ["pso"], "repeats": 4})


def test_load_dataset_has_the_readers_warnings_and_builds_samples_lazily(iris):
    table = iris.copy()
    table.loc[0, "class"] = None
    dataset = load_dataset(table.to_csv(index=False).encode())
    assert dataset.warnings
    assert "samples" not in vars(dataset)
    assert len(dataset.samples) == len(iris) - 1
    assert dataset.samples.metadata == dataset.metadata


def test_a_panel_must_name_an_earlier_selection_job(iris_dataset):
    options = JobOptions.model_validate(OPTIONS | {"features": {"job_id": "earlier"}})
    with pytest.raises(NotFound, match="earlier_jobs"):
        run_job(iris_dataset, options, earlier_jobs={})
    training_job = run_job(iris_dataset, JobOptions.model_validate(OPTIONS))
    with pytest.raises(InvalidInput, match="earlier is a training job"):
        run_job(iris_dataset, options, earlier_jobs={"earlier": training_job})


def test_a_cancelled_job_returns_its_best_model(iris_dataset):
    options = JobOptions.model_validate(OPTIONS | {"evaluation": {"folds": 2}})
    job = run_job(iris_dataset, options, progress_callback=lambda progress: progress.evaluations > 0)
    assert job.output.result.cut_short
    assert job.output.result.held_out is None


def test_a_cancelled_study_keeps_its_finished_runs(iris_dataset):
    datasets = {"iris": load_dataset(iris_dataset.cells)}
    study = run_study(datasets, STUDY, progress_callback=lambda progress: progress.fraction > 0.5)
    assert [run.repeat for run in study.output.runs] == [1, 2]
    with pytest.raises(Cancelled):
        run_study(datasets, STUDY, progress_callback=lambda _: True)


def test_a_study_requires_a_dataset():
    with pytest.raises(InvalidInput, match="datasets is empty"):
        run_study({}, STUDY)


def test_stored_description_that_excludes_trailing_rows_determines_the_samples():
    rows = [f"{index % 7},{index * 1.37:.2f}" for index in range(30)]
    dataset = load_dataset("\n".join(["x,target", *rows]).encode())
    stored_dataset = replace(dataset, description=dataset.description.model_copy(update={"rows": 28}))
    assert stored_dataset.samples.labels.tolist() == dataset.samples.labels[:28].tolist()
    assert stored_dataset.samples.values.shape == (28, 1)
