"""Tests that a panel selected from noise scores at chance level, however a later request refers to it."""

from typing import NamedTuple

import numpy as np
import pandas as pd
import pytest

from tests.servers import get_success_json

FAST_OPTIONS = {"seed": 0, "budget": {"evaluations": 320}, "evaluation": {"baselines": False}}
MAX_CHANCE_ACCURACY = 0.68


class Selection(NamedTuple):
    dataset_id: str
    job_id: str
    panel: list[str]


def make_noise_table(seed):
    values = np.random.default_rng(seed).normal(size=(60, 250)).round(3)
    return pd.DataFrame(values).add_prefix("g").assign(**{"class": ["a", "b"] * 30})


def list_selected_features(job):
    return [feature["name"] for feature in job["result"]["features"] if feature["selected"]]


def run_selection(api, dataset_id, **options):
    job = api.run_job(dataset_id=dataset_id, kind="feature_selection", seed=0, evaluation={"method": "none"}, **options)
    return Selection(dataset_id, job["id"], list_selected_features(job))


def derive_dataset(api, dataset_id, ignored_columns):
    return get_success_json(api.post(f"/datasets/{dataset_id}/derive", json={"ignore": ignored_columns}))["id"]


def derive_panel_dataset(api, selection):
    """Return the id of a derived dataset that ignores every feature outside the panel."""
    ignored_columns = [name for name in make_noise_table(0) if name not in (*selection.panel, "class")]
    return derive_dataset(api, selection.dataset_id, ignored_columns)


@pytest.fixture(scope="module")
def selection(api):
    dataset_id = api.upload_dataset(make_noise_table(0))
    return run_selection(api, dataset_id, min_features=8, max_features=8)


@pytest.mark.parametrize("reference", ["job_id", "features", "keep", "derive"])
def test_every_fold_repeats_the_selection(api, selection, reference):
    request = {"dataset_id": selection.dataset_id, "kind": "feature_scaling", **FAST_OPTIONS}
    match reference:
        case "job_id":
            request["features"] = {"job_id": selection.job_id}
        case "features":
            request["features"] = selection.panel
        case "keep":
            request |= {"kind": "feature_selection", "keep": selection.panel, "max_features": 8}
        case "derive":
            request["dataset_id"] = derive_panel_dataset(api, selection)
    job = api.run_job(**request)

    resolved_panel = job["settings"]["keep" if reference == "keep" else "features"]
    assert resolved_panel == {"job_id": selection.job_id, "chosen": selection.panel, "given": []}
    assert job["held_out_accuracy"] < MAX_CHANCE_ACCURACY
    assert set(list_selected_features(job)) <= set(selection.panel)
    repeated_job = api.run_job(dataset_id=job["dataset_id"], **job["settings"])
    assert api.get_reproducible_result(repeated_job) == api.get_reproducible_result(job)
    assert "repeated the earlier selection" in api.get(f"/jobs/{job['id']}/report").text


def test_columns_declared_as_given_are_not_reselected(api, selection):
    job = api.run_job(
        dataset_id=selection.dataset_id, kind="feature_scaling", features={"given": selection.panel}, **FAST_OPTIONS
    )
    assert job["held_out_accuracy"] > 0.75


def test_columns_outside_the_panel_are_kept_in_every_fold(api, selection):
    dataset_id, job_id, panel = selection
    extra_columns = [name for name in ("g0", "g1", "g2", "g3") if name not in panel][:2]
    request = {"dataset_id": dataset_id, "kind": "training", "weight_decay": 1, **FAST_OPTIONS}
    assert api.run_job(**request, features=extra_columns)["settings"]["features"] == extra_columns

    job = api.run_job(**request, features=[*panel[:3], *extra_columns])
    assert job["settings"]["features"] == {"job_id": job_id, "chosen": panel[:3], "given": extra_columns}
    for fold in job["result"]["held_out"]["folds"]:
        assert len(fold["features"]) == 5
        assert set(extra_columns) <= set(fold["features"])
        assert set(panel[3:]).isdisjoint(fold["features"])


def test_study_repeats_the_selection(api, selection):
    request = {
        "dataset_ids": [selection.dataset_id],
        "kind": "feature_scaling",
        "optimizers": ["pso"],
        "repeats": 1,
        "features": selection.panel,
        **FAST_OPTIONS,
    }
    study = get_success_json(api.post("/studies", json=request, headers={"Prefer": "wait=100"}))
    assert study["result"]["summary"][0]["held_out_accuracy"]["mean"] < MAX_CHANCE_ACCURACY


def test_chained_selection_is_repeated_after_the_first_job_and_dataset_are_deleted(api):
    dataset_id = api.upload_dataset(make_noise_table(1))
    first = run_selection(api, dataset_id, min_features=12, max_features=12)
    derived_id = derive_panel_dataset(api, first)
    second = run_selection(api, derived_id, min_features=6, max_features=6)
    for path in (f"/jobs/{first.job_id}", f"/datasets/{dataset_id}"):
        assert api.delete(path).is_success

    job = api.run_job(dataset_id=derived_id, kind="feature_scaling", features={"job_id": second.job_id}, **FAST_OPTIONS)
    assert job["held_out_accuracy"] < MAX_CHANCE_ACCURACY
    assert any(set(fold["features"]) - set(first.panel) for fold in job["result"]["held_out"]["folds"])


def test_ignoring_a_column_that_leaks_the_label_is_not_treated_as_a_selection(api):
    table = make_noise_table(2).iloc[:, -21:].assign(leak=[0.5, 1.5] * 30)
    dataset_id = api.upload_dataset(table)
    assert "leak" in run_selection(api, dataset_id).panel

    derived_id = derive_dataset(api, dataset_id, ["leak"])
    job = api.submit_job(dataset_id=derived_id, kind="feature_scaling", **FAST_OPTIONS)
    assert job["settings"]["features"] is None


def test_panel_reference_without_a_selection_job_is_rejected(api, selection):
    options = FAST_OPTIONS | {"evaluation": {"method": "none"}}
    scaling_job = api.run_job(dataset_id=selection.dataset_id, kind="feature_scaling", **options)
    request = {"dataset_id": selection.dataset_id, "kind": "training"}
    for features, expected_message in [({"job_id": scaling_job["id"]}, "feature_selection"), ({}, "no column")]:
        response = api.post("/jobs", json=request | {"features": features})
        assert response.status_code == 422
        assert expected_message in response.text
