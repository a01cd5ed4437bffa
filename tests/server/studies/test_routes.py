import io
import json

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from tests.servers import get_success_json, load_sklearn_table, wait_until

INJECTION_NAME = "=1|<b>\n\0[x](y)"
"""A name with a spreadsheet formula, a table delimiter, HTML, control characters and a Markdown link."""


def run_study(api, **request):
    study = get_success_json(api.post("/studies", json=request, headers={"Prefer": "wait=110"}))
    assert study["status"] == "succeeded", study["error"]
    return study


def list_runs(api, study):
    """Return the runs from all pages."""
    runs = []
    params = {"limit": 20}
    while True:
        page = get_success_json(api.get(f"/studies/{study['id']}/runs", params=params))
        runs += page["items"]
        if not page["next"]:
            return runs
        params["cursor"] = page["next"]


def download_text(api, study, resource, media_type):
    response = api.get(f"/studies/{study['id']}/{resource}", headers={"Accept": media_type})
    return response.raise_for_status().text


def download_csv(api, study, resource):
    return pd.read_csv(io.StringIO(download_text(api, study, resource, "text/csv")))


@pytest.fixture(scope="module")
def dataset_ids(api, iris):
    return [api.upload_dataset(iris, name=INJECTION_NAME), api.upload_dataset(load_sklearn_table("wine"))]


@pytest.fixture(scope="module")
def study(api, dataset_ids):
    return run_study(
        api,
        dataset_ids=dataset_ids,
        kind="feature_scaling",
        optimizers=["cmaes", "random", {"name": "cmaes", "population": 8, "label": INJECTION_NAME}],
        repeats=8,
        seed=0,
        budget={"evaluations": 203},
        evaluation={"folds": 3, "baselines": True},
    )


@pytest.fixture(scope="module")
def runs(api, study):
    return pd.DataFrame(list_runs(api, study))


def select_entry_runs(runs, dataset_id, optimizer):
    return runs[(runs.dataset_id == dataset_id) & (runs.optimizer == optimizer)]


def test_seeds_are_paired_and_budgets_are_equal(runs):
    assert runs.repeat.tolist() == list(range(1, 9)) * 6
    assert runs.seed.tolist() == runs.seed.unique().tolist() * 6
    assert set(runs.evaluations) == {203}


def test_run_equals_the_job_with_its_entry_settings_and_seed(api, study, runs):
    entry = study["entries"][-1]
    assert entry["settings"]["seeding"] is False
    assert entry["settings"]["seed"] == runs.seed[0]

    run = runs.iloc[-1]
    job = api.run_job(**entry["settings"] | {"dataset_id": entry["dataset_id"], "seed": int(run.seed)})
    result = job["result"]
    held_out = result["held_out"]
    assert run.fitness == result["search"]["fitness"]
    assert run.held_out_accuracy == held_out["accuracy"]
    assert run.held_out_balanced_accuracy == held_out["balanced_accuracy"]
    assert run.fold_accuracies == [fold["accuracy"] for fold in held_out["folds"]]
    assert run.held_out_features == np.mean([len(fold["features"]) for fold in held_out["folds"]])
    assert run.selected_features == sum(feature["selected"] for feature in result["features"])
    assert run.baselines == {name: baseline["accuracy"] for name, baseline in result["baselines"].items()}


def test_summary_and_curves_match_the_runs(api, study, runs):
    curves = get_success_json(api.get(f"/studies/{study['id']}/history"))["items"]
    assert len(curves) == 6
    for row, curve in zip(study["result"]["summary"], curves, strict=True):
        entry_runs = select_entry_runs(runs, row["dataset_id"], row["optimizer"])
        assert row["runs"] == 8
        assert row["training_accuracy"] is None
        for metric in ("fitness", "held_out_accuracy"):
            expected_statistics = entry_runs[metric].agg(["mean", "std", "median", "min", "max"]).to_dict()
            assert row[metric] == pytest.approx(expected_statistics)
        final_values = [curve[name][-1] for name in ("evaluations", "lower_quartile", "median", "upper_quartile")]
        assert final_values == pytest.approx([203, *entry_runs.fitness.quantile([0.25, 0.5, 0.75])])
        assert curve["median"][0] > curve["median"][-1]


def test_p_values_and_ranks_match_a_reference_computation(study, runs):
    comparisons = study["result"]["comparisons"]
    assert len(comparisons) == 12
    for comparison in comparisons:
        a = select_entry_runs(runs, comparison["dataset_id"], comparison["a"])
        b = select_entry_runs(runs, comparison["dataset_id"], comparison["b"])
        if comparison["measure"] == "fitness":
            expected_p_value = stats.wilcoxon(a.fitness.to_numpy(), b.fitness.to_numpy()).pvalue
        else:
            # Nadeau and Bengio's corrected t-test, for 24 folds with a test-to-training ratio of 1/2.
            differences = np.concatenate(a.fold_accuracies.tolist()) - np.concatenate(b.fold_accuracies.tolist())
            standard_error = differences.std(ddof=1) * (1 / 24 + 1 / 2) ** 0.5
            expected_p_value = 2 * stats.t.sf(abs(differences.mean()) / standard_error, df=23)
        assert comparison["p_value"] == pytest.approx(expected_p_value)
        assert comparison["p_value"] <= comparison["p_adjusted"] <= 3 * comparison["p_value"]
    assert {comparison["better"] for comparison in comparisons} <= {None, "cmaes", INJECTION_NAME}
    assert any(comparison["better"] for comparison in comparisons)

    for ranking, ascending in zip(study["result"]["rankings"], (True, False), strict=True):
        means = runs.pivot_table(ranking["measure"], "dataset_id", "optimizer").round(12)
        assert ranking["mean_ranks"] == means.rank(axis=1, ascending=ascending).mean().to_dict()


def test_exports_include_all_runs_and_escape_names(api, study, runs):
    table = download_csv(api, study, "runs")
    assert table.fitness.tolist() == pytest.approx(runs.fitness.tolist())
    assert table.fold_3_accuracy.tolist() == pytest.approx([folds[2] for folds in runs.fold_accuracies])
    assert table.dataset[0].startswith("'=1")

    summary = download_csv(api, study, "summary")
    expected_max = study["result"]["summary"][5]["baselines"]["all_features"]["max"]
    assert summary.all_features_accuracy_max[5] == pytest.approx(expected_max)
    assert json.loads(download_text(api, study, "summary", "*/*"))["items"] == study["result"]["summary"]

    markdown = download_text(api, study, "summary", "text/markdown")
    assert "\n## =1\\|\\<b\\> \\[x\\](y)\n" in markdown
    assert "\n| =1\\|\\<b\\> \\[x\\](y) | 8 | " in markdown
    assert "<b>" not in markdown


def test_paper_preset_keeps_its_budgets_and_the_settings_reproduce_the_study(api, dataset_ids):
    first = run_study(
        api, dataset_ids=dataset_ids[:1], kind="training", preset="paper", optimizers=["gwo", "pso"], repeats=2
    )
    repeated = run_study(api, dataset_ids=first["dataset_ids"], **first["settings"])
    assert [row["evaluations"]["mean"] for row in first["result"]["summary"]] == [15_000, 4000]
    assert any("4,000 to 15,000 evaluations" in warning for warning in first["result"]["warnings"])
    assert repeated["entries"] == first["entries"]
    assert [run["fitness"] for run in list_runs(api, repeated)] == [run["fitness"] for run in list_runs(api, first)]


def test_exhaustive_search_ignores_the_budget_and_shares_the_objective(api, dataset_ids):
    request = {"kind": "feature_selection", "budget": {"evaluations": 5}, "evaluation": {"method": "none"}}
    study = run_study(api, dataset_ids=dataset_ids[:1], optimizers=["exhaustive", "pso"], repeats=1, **request)
    exhaustive, pso = list_runs(api, study)
    assert [entry["settings"]["objective"] for entry in study["entries"]] == ["error", "error"]
    assert (exhaustive["evaluations"], pso["evaluations"]) == (15, 5)
    assert exhaustive["fitness"] <= pso["fitness"]
    assert "at least two" in study["result"]["comparisons"][0]["reason"]


def test_study_lifecycle_from_submission_to_deletion(api, iris):
    dataset_id = api.upload_dataset(iris)
    request = {
        "dataset_ids": [dataset_id],
        "kind": "training",
        "optimizers": ["gwo"],
        "repeats": 1,
        "budget": {"seconds": 600},
        "evaluation": {"method": "none"},
    }
    headers = {"Idempotency-Key": dataset_id}
    response = api.post("/studies", json=request, headers=headers)
    retry_response = api.post("/studies", json=request, headers=headers)
    study_path = response.headers["location"]
    assert response.status_code == 202
    assert retry_response.headers["location"] == study_path
    assert response.json()["entries"][0]["settings"]["refine"] is False

    wait_until(lambda: get_success_json(api.get(study_path))["progress"]["fraction"])
    filters = {"dataset_id": dataset_id, "kind": "training", "status": "running"}
    page = get_success_json(api.get("/studies", params=filters))
    assert [f"/studies/{item['id']}" for item in page["items"]] == [study_path]
    assert api.delete(study_path).status_code == 409
    assert api.delete(f"/datasets/{dataset_id}").status_code == 409
    assert api.get(f"{study_path}/runs").status_code == 409

    cancelled_study = get_success_json(api.post(f"{study_path}/cancel", headers={"Prefer": "wait=60"}))
    assert cancelled_study["status"] == "cancelled"
    assert cancelled_study["result"] is None  # an interrupted search does not count as a run
    assert '"cancelled"' in api.get(f"{study_path}/events").text
    assert api.delete(study_path).status_code == 204
    assert api.get(study_path).status_code == 404


def test_job_is_scheduled_before_the_queued_runs_of_a_study(api, dataset_ids):
    shared_options = {"kind": "training", "preset": "paper"}
    request = {"dataset_ids": dataset_ids[:1], "optimizers": ["gwo"], "repeats": 100, "budget": {"seconds": 0.5}}
    study = get_success_json(api.post("/studies", json=shared_options | request))
    api.run_job(**shared_options, dataset_id=dataset_ids[0])
    study = get_success_json(api.post(f"/studies/{study['id']}/cancel", headers={"Prefer": "wait=60"}))
    assert study["status"] == "cancelled"


@pytest.mark.parametrize(
    ("overrides", "expected_message"),
    [
        ({"optimizers": ["gwo", {"name": "pso", "label": "gwo"}]}, "'gwo' more than once"),
        ({"optimizers": [{"name": "gwo", "inertia": 1}]}, "inertia"),
        ({"optimizers": ["gwo", "exhaustive"]}, "'exhaustive' cannot run"),
        ({"optimizer": "gwo"}, "named optimizers"),
        ({"budget": {"iterations": 10}}, "budget.evaluations"),
        ({"budget": {"seconds": 1}}, "budget.evaluations"),
        ({"budget": {"evaluations": 100, "patience": 3}}, "budget.evaluations"),
        ({"repeats": 1000}, "12,000 fits"),
        ({"dataset_ids": ["a", "a"]}, "twice"),
        ({"seeding": True}, "no use for 'seeding'"),
    ],
)
def test_invalid_study_is_rejected_with_the_cause(api, dataset_ids, overrides, expected_message):
    request = {"dataset_ids": dataset_ids[:1], "kind": "training", "optimizers": ["gwo", "pso"]}
    response = api.post("/studies", json=request | overrides)
    assert response.status_code == 422
    assert expected_message in response.json()["detail"]
