"""Browser tests of the forms: resolved defaults, validation errors and the preservation of entered values."""

import pytest
from playwright.sync_api import expect

from tests.server.web.page_actions import (
    activate_control,
    fill_advanced_settings,
    get_displayed_resource,
    locate_field,
    open_page_with_key,
    select_csv_file,
)
from tests.servers import get_success_json
from tests.tables.helpers import make_long_table

pytestmark = pytest.mark.xdist_group("browser")


@pytest.fixture
def mixed_case_table(iris):
    """A table whose categories differ only by case, so its upload is rejected unless `letter_case` is set."""
    return iris.assign(site=["North", "north", "South"] * 50)[["site", *iris.columns]]


def test_rejected_upload_focuses_the_named_option_and_can_be_resubmitted(page, mixed_case_table, console_errors):
    open_page_with_key(page, "/")
    select_csv_file(page, "sites.csv", mixed_case_table)
    expect(page.get_by_role("alert")).to_contain_text("differ only by letter case")
    expect(locate_field(page, "letter_case")).to_be_focused()
    locate_field(page, "letter_case").select_option("merge")
    activate_control(page, "Read the file")
    expect(page.get_by_role("cell", name="2 categories")).to_be_visible()
    assert "422" in console_errors.pop()


def test_long_table_is_pivoted_from_the_upload_form(page, console_errors):
    open_page_with_key(page, "/")
    select_csv_file(page, "long.csv", make_long_table())
    expect(locate_field(page, "pivot_names")).to_be_focused()
    locate_field(page, "pivot_names").fill("Assay")
    locate_field(page, "pivot_values").fill("NPX")
    activate_control(page, "Read the file")
    expect(page.get_by_text("24 rows · 6 features")).to_be_visible()
    assert "422" in console_errors.pop()


def test_options_entered_for_a_previous_file_require_confirmation(
    page, authenticated_api, mixed_case_table, iris, console_errors
):
    open_page_with_key(page, "/")
    select_csv_file(page, "sites.csv", mixed_case_table)
    expect(page.get_by_role("alert")).to_be_visible()
    page.get_by_text("Reading options").click()
    locate_field(page, "missing_values").fill("0.2")
    select_csv_file(page, "next.csv", iris)
    expect(page.locator(".warnings")).to_contain_text("These options were typed for sites.csv")
    locate_field(page, "missing_values").fill("")
    activate_control(page, "Read the file")
    expect(page.get_by_role("heading", name="next.csv")).to_be_visible()
    [stored] = get_success_json(authenticated_api.get("/datasets?name=next.csv"))["items"]
    assert get_success_json(authenticated_api.get(f"/datasets/{stored['id']}"))["roles"]["missing_values"] == []
    assert "422" in console_errors.pop()


def test_selecting_a_file_supersedes_the_upload_in_progress(page, iris):
    blocked_routes = []

    def block_first_request(route):
        if blocked_routes:
            route.continue_()
        else:
            blocked_routes.append(route)

    page.route("**/datasets", block_first_request)
    open_page_with_key(page, "/")
    with page.expect_request("**/datasets"):
        select_csv_file(page, "first.csv", iris)
    select_csv_file(page, "second.csv", iris)
    expect(page.get_by_role("heading", name="second.csv")).to_be_visible()


def test_opening_the_job_form_saves_pending_role_changes(page, authenticated_api, iris, console_errors):
    table = iris.assign(**{f"x{index}": iris.iloc[:, 0] + index for index in range(25)}, score=range(150))
    table["score"] %= 40
    source_id = authenticated_api.upload_dataset(table)
    open_page_with_key(page, f"/datasets/{source_id}")
    page.get_by_label("Role of class").select_option("ignore")
    page.get_by_label("Find a column").fill("score")
    page.get_by_label("Role of score").select_option("target")
    page.get_by_label("Find a column").press("Enter")
    activate_control(page, "Choose the settings")
    expect(page.get_by_role("alert")).to_contain_text("task")
    locate_field(page, "task").select_option("regression")
    activate_control(page, "Choose the settings")
    expect(page.get_by_role("heading", name="Start a job")).to_be_visible()
    derived = get_success_json(authenticated_api.get(page.url.split("#")[1].removesuffix("/job")))
    assert derived["derived_from"] == source_id
    assert derived["target"]["name"] == "score"
    assert derived["roles"]["ignore"] == ["class"]
    assert "422" in console_errors.pop()


def test_job_form_shows_defaults_retries_idempotently_and_restores_values(
    page, authenticated_api, iris, console_errors
):
    dataset_id = authenticated_api.upload_dataset(iris)
    open_page_with_key(page, f"/datasets/{dataset_id}/job?kind=training&preset=paper&optimizer=pso")
    fill_advanced_settings(page, {"budget.evaluations": "1,000", "weight_decay": "Auto", "seed": "one"})
    expect(locate_field(page, "weight_decay")).to_have_value("Auto")
    locate_field(page, "seed").blur()
    expect(page.get_by_role("alert")).to_have_text("Seed is “one”, but must be a whole number.")
    locate_field(page, "seed").fill("1")
    locate_field(page, "refine").select_option("true")
    expect(locate_field(page, "evaluation.method").locator(":checked")).to_have_text("default: none")
    expect(locate_field(page, "pso.population")).to_have_attribute("placeholder", "default: 40")
    locate_field(page, "evaluation.method").select_option("auto")

    def drop_response(route):
        route.fetch()
        route.abort()

    page.route("**/jobs", drop_response, times=1)
    activate_control(page, "Start the job")
    expect(page.get_by_role("alert")).to_have_text("The service did not answer. Try again.")
    activate_control(page, "Start the job")
    expect(page.locator(".headline")).to_be_visible()
    settings = get_displayed_resource(page, authenticated_api)["settings"]
    assert (settings["budget"]["evaluations"], settings["weight_decay"]) == (1000, "auto")
    assert (settings["evaluation"]["method"], settings["optimizer"]["population"]) == ("auto", 40)
    assert len(get_success_json(authenticated_api.get(f"/jobs?dataset_id={dataset_id}"))["items"]) == 1

    page.go_back()
    expect(locate_field(page, "budget.evaluations")).to_have_value("1,000")
    expect(locate_field(page, "evaluation.method")).to_have_value("auto")
    console_errors[:] = [error for error in console_errors if "ERR_FAILED" not in error and "422" not in error]


def test_study_form_submits_its_values_and_shows_the_ranking(page, authenticated_api, iris):
    oldest_id, *_, newest_id = [
        authenticated_api.upload_dataset(iris[::3], name=f"batch {index}") for index in range(13)
    ]
    open_page_with_key(page, f"/datasets/{newest_id}")
    activate_control(page, "Compare optimizers")
    fill_advanced_settings(page, {"repeats": "2", "budget.evaluations": "100", "gwo.population": "7"})
    page.get_by_label("Datasets: search").fill("batch 0")
    page.get_by_label("batch 0").check()
    expect(locate_field(page, "evaluation.baselines")).to_have_attribute("placeholder", "default: false")
    locate_field(page, "evaluation.baselines").fill("True")
    activate_control(page, "Start the study")
    ranking = page.locator(".rankings > div").first
    expect(ranking).to_contain_text("lower is better")
    expect(ranking).to_contain_text("too few for any order to be significant")
    study = get_displayed_resource(page, authenticated_api)
    assert study["dataset_ids"] == [newest_id, oldest_id]
    assert (study["settings"]["optimizers"][0]["population"], study["settings"]["evaluation"]["baselines"]) == (7, True)
    expect(ranking.locator("tbody th")).to_have_text(list(study["result"]["rankings"][0]["mean_ranks"]))
    activate_control(page, "Studies", "link")
    expect(page.get_by_role("row").nth(1)).to_contain_text("gwo, pso, random")
