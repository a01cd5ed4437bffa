"""Upload, drag and drop, and download in Firefox, because browsers implement them differently."""

import os
from unittest import mock

import pandas as pd
import pytest
from marionette_driver.marionette import Marionette

from tests.external_programs import require_program
from tests.server.web.page_actions import API_KEY
from tests.servers import find_free_port, wait_until

pytestmark = pytest.mark.xdist_group("browser")

DROP_FILE_SCRIPT = """
const dataTransfer = new DataTransfer();
dataTransfer.items.add(new File([arguments[0]], "new rows.csv"));
const dropZone = document.querySelector(".drop-zone");
dropZone.dispatchEvent(new DragEvent("drop", { dataTransfer, bubbles: true, cancelable: true }));
"""


@pytest.fixture
def firefox(tmp_path):
    preferences = {"browser.download.folderList": 2, "browser.download.dir": str(tmp_path)}
    executable_path = require_program("firefox-esr", "firefox")
    log_path = str(tmp_path / "firefox.log")
    with mock.patch.dict(os.environ, HOME=str(tmp_path)):
        firefox = Marionette(
            bin=executable_path, port=find_free_port(), headless=True, prefs=preferences, gecko_log=log_path
        )
    firefox.start_session()
    firefox.timeout.implicit = 60
    yield firefox
    firefox.cleanup()


def test_upload_training_file_drop_and_prediction_download(firefox, authenticated_api, iris, tmp_path):
    def click_control(text):
        firefox.find_element("xpath", f"//*[self::a or self::button][starts-with(., '{text}')]").click()

    iris.to_csv(tmp_path / "iris.csv", index=False)
    firefox.navigate(str(authenticated_api.base_url))
    firefox.find_element("css selector", "[type=password]").send_keys(API_KEY)
    click_control("Continue")
    firefox.find_element("css selector", "[type=file]").send_keys(str(tmp_path / "iris.csv"))
    click_control("The most accurate model")
    click_control("Predict")
    firefox.find_element("css selector", ".drop-zone")
    firefox.execute_script(DROP_FILE_SCRIPT, [iris[::50].to_csv(index=False)], sandbox=None)
    click_control("Save 3 predictions")
    [downloaded_file] = wait_until(
        lambda: [file for file in tmp_path.glob("new rows * predictions.csv") if file.stat().st_size]
    )
    assert pd.read_csv(downloaded_file)["prediction"].tolist() == ["setosa", "versicolor", "virginica"]
