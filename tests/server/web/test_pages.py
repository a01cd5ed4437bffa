"""End-to-end tests of the pages in Chromium, against a server that requires an API key."""

import json
import os
import re
import subprocess

import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import expect

from tests.server.web.page_actions import (
    API_KEY,
    activate_control,
    fill_advanced_settings,
    get_displayed_resource,
    open_page_with_key,
)
from tests.servers import get_success_json

pytestmark = pytest.mark.xdist_group("browser")

# Contains characters that HTML, a shell and curl each need escaped.
SPECIAL_NAME = 'it\'s <img src=x> "$(echo no)" `a`; é\\'


def run_in_shell(command_locator, working_directory):
    environment = os.environ | {"SWARMFIT_KEY": API_KEY, "no_proxy": "*"}
    command = command_locator.text_content()
    return subprocess.check_output(command, shell=True, cwd=working_directory, env=environment, text=True)


def test_upload_job_and_prediction_workflow_preserves_special_characters(page, authenticated_api, iris, tmp_path):
    table = iris.rename(columns={iris.columns[3]: SPECIAL_NAME}).replace("versicolor", SPECIAL_NAME)
    file = tmp_path / f"{SPECIAL_NAME}, 2.csv"
    table.to_csv(file, index=False)
    open_page_with_key(page, "/")
    page.locator("[type=file]").set_input_files(file)
    page.get_by_label(f"Role of {iris.columns[0]}").select_option("ignore")
    activate_control(page, "Save as a new dataset")
    expect(page.get_by_text("150 rows · 3 features")).to_be_visible()

    activate_control(page, "Choose the settings")
    page.locator("[value=feature_selection]").check()
    fill_advanced_settings(page, {"seed": "0", "budget.evaluations": "100"})
    page.get_by_role("group", name="Keep").get_by_label(SPECIAL_NAME).check()
    page.locator("[name=model]").select_option(label="knn")
    page.locator("[name=screening]").fill("false")
    expect(page.locator("[name=hidden]")).to_be_hidden()
    activate_control(page, "Start the job")
    expect(page.locator(".chips")).to_contain_text(SPECIAL_NAME)
    job = get_displayed_resource(page, authenticated_api)
    assert (job["settings"]["seed"], job["result"]["search"]["evaluations"]) == (0, 100)
    assert job["settings"]["screening"] is False
    expect(page.locator(".headline")).to_have_text(f"{job['held_out_accuracy']:.1%}")
    with page.expect_download() as download:
        activate_control(page, "Save the confusion figure as PNG")
    assert download.value.path().read_bytes().startswith(b"\x89PNG")
    assert re.fullmatch(f"Feature selection on it.* {job['id'][-4:]} confusion.png", download.value.suggested_filename)
    expect(page.get_by_role("row", name="kept by request")).to_contain_text(SPECIAL_NAME)

    activate_control(page, "Predict", "link")
    activate_control(page, "Predict")
    expect(page.locator(".headline")).to_have_text(SPECIAL_NAME)  # the prefilled values are typical of versicolor
    assert json.loads(run_in_shell(page.locator(".command"), tmp_path))["predictions"] == [SPECIAL_NAME]

    page.locator("[type=file]").set_input_files(file)
    with page.expect_download() as download:
        activate_control(page, "Save 150 predictions (CSV)")
    assert run_in_shell(page.locator(".command").last, tmp_path) == download.value.path().read_text()


def test_api_key_dialog_stays_open_until_a_full_access_key_is_entered(page, console_errors):
    open_page_with_key(page, "/", key="wrong")
    expect(page.get_by_role("dialog")).to_contain_text("That key is wrong.")
    page.keyboard.type("predicting\n")
    expect(page.get_by_role("dialog")).to_contain_text("may only predict")
    page.keyboard.type(f"{API_KEY}\n")
    expect(page.get_by_role("heading", name="Start with a table")).to_be_visible()
    assert "401" in console_errors.pop(0)
    assert "403" in console_errors.pop(0)


def test_buttons_select_a_panel_and_then_fit_a_model_to_it(page, authenticated_api):
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.normal(size=(60, 120)).round(3)).add_prefix("band ")
    dataset_id = authenticated_api.upload_dataset(
        table.assign(fat=5 * table["band 7"] + rng.normal(size=60)), target="fat"
    )
    open_page_with_key(page, f"/datasets/{dataset_id}")
    page.get_by_role("button", name="A small panel of features").click()
    expect(page.locator("header")).to_contain_text("Predicts fat")
    expect(page.locator(".next-steps")).to_contain_text(re.compile("It clearly beats .*always predicting the mean"))
    selection_job = get_displayed_resource(page, authenticated_api)
    activate_control(page, "Fit the most accurate model to this panel")
    expect(page.get_by_text("Every fold repeated the earlier selection")).to_be_visible()
    assert get_displayed_resource(page, authenticated_api)["settings"]["features"]["job_id"] == selection_job["id"]

    all_features_job = authenticated_api.run_job(dataset_id=dataset_id, evaluation={"method": "none"})
    page.goto(f"/#/models/{all_features_job['model_id']}")
    expect(page.get_by_text("A row of 120 columns is too long to type")).to_be_visible()


def test_row_prediction_is_cleared_when_an_input_changes(page, authenticated_api, iris):
    file = ("iris.csv", iris.to_csv(index=False, sep=";", decimal=","))
    job = authenticated_api.run_job(
        dataset_id=get_success_json(authenticated_api.post("/datasets", files={"file": file}))["id"],
        evaluation={"method": "none"},
    )
    open_page_with_key(page, f"/models/{job['model_id']}")
    activate_control(page, "Predict")
    expect(page.locator(".headline")).to_have_text("versicolor")
    for column, value in zip(iris.columns[:4], ["5,1", "3,5", "1,4", "0,2"], strict=True):
        page.get_by_label(column).fill(value)
    expect(page.locator(".headline")).to_have_count(0)
    activate_control(page, "Predict")
    expect(page.locator(".headline")).to_have_text("setosa")


def test_datasets_with_the_same_name_can_be_searched_paged_and_deleted(page, authenticated_api, iris):
    ids = [authenticated_api.upload_dataset(iris[::15], name="duplicate") for _ in range(51)]
    unnamed_id = authenticated_api.upload_dataset(iris, name="   ")
    open_page_with_key(page, "/datasets")
    expect(page.get_by_role("link", name=f"Dataset {unnamed_id[-4:]}")).to_be_visible()
    page.get_by_label("Search by name").fill("DUPLICATE")
    expect(page.get_by_role("row").nth(1)).to_contain_text(ids[-1][-4:])
    activate_control(page, "Older", "link")
    expect(page.locator("tbody th")).to_have_text([f"duplicate {ids[0][-4:]}"])
    activate_control(page, "Newer", "link")
    activate_control(page, f"duplicate {ids[-1][-4:]}", "link")

    dialog_messages = []

    def accept_dialog(dialog):
        dialog_messages.append(dialog.message)
        dialog.accept()

    page.on("dialog", accept_dialog)
    activate_control(page, "Delete the dataset")
    expect(page.get_by_role("heading", name="Datasets")).to_be_visible()
    assert f"“duplicate” ({ids[-1][-4:]})" in dialog_messages[0]
    assert authenticated_api.get(f"/datasets/{ids[-1]}").status_code == 404


def test_progress_polling_works_with_many_tabs_and_recovers_from_an_outage(
    page, authenticated_api, iris, console_errors
):
    job = authenticated_api.submit_job(
        dataset_id=authenticated_api.upload_dataset(iris), kind="training", budget={"seconds": 120}
    )
    other_tabs = [page.context.new_page() for _ in range(6)]  # a browser's connection limit per host
    for tab in [*other_tabs, page]:
        open_page_with_key(tab, f"/jobs/{job['id']}")
        expect(tab.get_by_role("button", name="Cancel")).to_be_visible()
    page.route("**/jobs/**", lambda route: route.abort())
    expect(page.get_by_text("The service does not answer. The work is kept")).to_be_visible()
    page.unroute("**/jobs/**")
    expect(page.get_by_alt_text("The best fitness so far")).to_be_visible()
    for tab in other_tabs:
        tab.close()
    activate_control(page, "Cancel")
    expect(page.get_by_text("This job was cancelled.")).to_be_visible()
    expect(page.get_by_role("heading", name="To repeat it")).to_have_count(0)
    activate_control(page, "Predict", "link")
    expect(page.get_by_role("heading", name="Type a row")).to_be_visible()  # the report has warnings too
    expect(page.locator(".warnings")).to_contain_text("cut short")
    activate_control(page, "Jobs", "link")
    expect(page.get_by_role("row").nth(1)).to_contain_text("Cancelled")
    console_errors[:] = [error for error in console_errors if "ERR_FAILED" not in error]
