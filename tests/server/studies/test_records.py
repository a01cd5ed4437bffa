"""Tests of study aggregation. The fits run in this process, so that each test controls which of them finish."""

import pytest

from swarmfit.server.execution.batch import BatchRunner
from swarmfit.server.studies.records import StudyRecord
from swarmfit.workflows.studies.fit_schedule import generate_seeds
from tests.servers import create_in_process_client, get_success_json

BASE_REQUEST = {
    "kind": "training",
    "preset": "paper",
    "seed": 0,
    "optimizers": ["gwo", "pso", "random"],
    "repeats": 4,
    "budget": {"evaluations": 400},
    "evaluation": {"method": "holdout"},
}
SELECTION_OPTIONS = {"kind": "feature_selection", "preset": "recommended", "evaluation": {"method": "none"}}
FITS_PER_REPEAT = 6
ALL_FIT_NUMBERS = range(BASE_REQUEST["repeats"] * FITS_PER_REPEAT)


@pytest.fixture(scope="module")
def api(make_database_url):
    with create_in_process_client(database_url=make_database_url()) as api:
        yield api


def upload_table(api, table):
    response = api.post("/datasets", files={"file": ("table.csv", table.to_csv(index=False))})
    return get_success_json(response)["id"]


def run_batches_and_cancel(api, dataset_ids, batches, **overrides):
    """Submit a study, run `batches` of fit numbers and cancel it. Return the study and its runs, with zero seconds."""
    request = BASE_REQUEST | {"dataset_ids": dataset_ids} | overrides
    study_id = get_success_json(api.post("/studies", json=request))["id"]
    for fit_numbers in batches:
        BatchRunner(api.app.state.database, study_id, fit_numbers, lambda: 0).run()
    get_success_json(api.post(f"/studies/{study_id}/cancel"))
    BatchRunner(api.app.state.database, study_id, range(1), lambda: 0).run()  # aggregates the stored fits
    study = get_success_json(api.get(f"/studies/{study_id}"))
    runs = get_success_json(api.get(f"/studies/{study_id}/runs"))["items"]
    return study, [run | {"seconds": 0} for run in runs]


def download_report_and_markdown(api, study):
    report = api.get(f"/studies/{study['id']}/report").text
    markdown = api.get(f"/studies/{study['id']}/summary", headers={"Accept": "text/markdown"}).text
    return report, markdown


def test_cancelled_study_keeps_complete_runs_and_pairs_them_by_repeat(api, iris):
    dataset_ids = [upload_table(api, iris)]
    _, all_runs = run_batches_and_cancel(api, dataset_ids, [ALL_FIT_NUMBERS])
    # The batches omit gwo's full fit in repeat 1, and the fold of pso and of random in repeat 4.
    study, runs = run_batches_and_cancel(api, dataset_ids, [range(10, 22), range(1, 12)])
    incomplete_runs = {("gwo", 1), ("pso", 4), ("random", 4)}
    assert runs == [run for run in all_runs if (run["optimizer"], run["repeat"]) not in incomplete_runs]
    assert study["status"] == "cancelled"
    assert "9 of 12 runs" in study["result"]["warnings"][0]

    accuracies = {(run["optimizer"], run["repeat"]): run["held_out_accuracy"] for run in runs}
    differences = [accuracies["gwo", repeat] - accuracies["pso", repeat] for repeat in (2, 3)]
    accuracy_comparisons = study["result"]["comparisons"][3:]
    assert [comparison["repeats"] for comparison in accuracy_comparisons] == [2, 2, 3]
    assert accuracy_comparisons[0]["effect"] == pytest.approx(sum(differences) / 2)


def test_failed_study_keeps_its_finished_runs(api, iris, monkeypatch):
    load_fit_spec = StudyRecord.load_fit_spec

    def fail_at_fit_20(study, database, number):
        if number == 20:
            raise ZeroDivisionError
        return load_fit_spec(study, database, number)

    monkeypatch.setattr(StudyRecord, "load_fit_spec", fail_at_fit_20)
    study, runs = run_batches_and_cancel(api, [upload_table(api, iris)], [ALL_FIT_NUMBERS])
    assert study["status"] == "failed"
    assert len(runs) == 9
    assert "9 of 12 runs" in study["result"]["warnings"][0]


def test_entry_without_runs_has_null_statistics_and_is_exported(api, iris):
    study, _ = run_batches_and_cancel(api, [upload_table(api, iris)], [range(4)])
    result = study["result"]
    assert [row["runs"] for row in result["summary"]] == [1, 0, 0]
    assert [row["fitness"] is None for row in result["summary"]] == [False, True, True]
    for test_result in result["comparisons"] + result["rankings"]:
        assert test_result["p_value"] is None
        assert test_result["reason"]
    for media_type in ("text/csv", "text/markdown"):
        assert "random" in api.get(f"/studies/{study['id']}/summary", headers={"Accept": media_type}).text


def test_runs_that_reach_the_target_fitness_are_tied(api, iris):
    budget = {"evaluations": 400, "target_fitness": 2}
    study, runs = run_batches_and_cancel(api, [upload_table(api, iris)], [ALL_FIT_NUMBERS], budget=budget)
    assert len({run["fitness"] for run in runs}) > 4
    assert [comparison["effect"] for comparison in study["result"]["comparisons"][:3]] == [0, 0, 0]


@pytest.mark.parametrize(("repeat_count", "untested_count"), [(1, 6), (6, 3), (7, 0)])
def test_underpowered_comparisons_are_reported_as_untested(api, iris, repeat_count, untested_count):
    fit_numbers = range(repeat_count * FITS_PER_REPEAT)
    study, _ = run_batches_and_cancel(api, [upload_table(api, iris)], [fit_numbers], repeats=20)
    has_warning = f"The study could not test {untested_count} of its 6 comparisons." in study["result"]["warnings"]
    assert has_warning == (untested_count > 0)

    report, markdown = download_report_and_markdown(api, study)
    assert markdown.count("could not be tested") == untested_count
    # The report summarizes the 3 pairs of each measure twice: in the ranking and in the dataset's section.
    assert report.count("3 pairs could not be tested") == 2 * untested_count // 3
    assert report.count("Significant differences") == 2 * (6 - untested_count) // 3


def test_optimizers_that_find_the_same_subset_are_tied(api, iris):
    overrides = SELECTION_OPTIONS | {"optimizers": ["pso", "gwo"], "repeats": 8, "budget": None}
    study, runs = run_batches_and_cancel(api, [upload_table(api, iris)], [range(16)], **overrides)
    assert len({run["fitness"] for run in runs}) > 2
    [comparison] = study["result"]["comparisons"]
    assert comparison["effect"] == 0
    assert comparison["better"] is None
    assert study["result"]["rankings"][0]["mean_ranks"] == {"pso": 1.5, "gwo": 1.5}
    assert study["result"]["warnings"] == []


def test_screening_and_row_sampling_warnings_appear_once(api, iris):
    overrides = SELECTION_OPTIONS | {"screening": 2, "search_rows": 60}
    study, _ = run_batches_and_cancel(api, [upload_table(api, iris)], [range(12)], **overrides)
    for document in download_report_and_markdown(api, study):
        assert document.count("narrowed 4 features to 2") == 1
        assert document.count("60 of 150 rows") == 1


def test_study_with_unequal_fold_counts_is_exported_after_its_datasets_are_deleted(api, iris):
    dataset_ids = [upload_table(api, iris.iloc[[0, 1, 50, 51]]), upload_table(api, iris)]
    overrides = {"optimizers": ["gwo"], "repeats": 1, "evaluation": {"method": "auto"}}
    study, runs = run_batches_and_cancel(api, dataset_ids, [range(11)], **overrides)
    assert study["status"] == "succeeded"
    assert [len(run["fold_accuracies"]) for run in runs] == [4, 5]

    for dataset_id in dataset_ids:
        assert api.delete(f"/datasets/{dataset_id}").status_code == 204
    csv_lines = api.get(f"/studies/{study['id']}/runs", headers={"Accept": "text/csv"}).text.splitlines()
    assert csv_lines[1].endswith(",")  # the first run has no fifth fold
    assert api.delete(f"/studies/{study['id']}").status_code == 204


def test_seeds_for_fewer_repeats_are_a_prefix_of_those_for_more():
    assert generate_seeds(0, 1000)[:20] == generate_seeds(0, 20)
    assert generate_seeds(0, 20) != generate_seeds(1, 20)
