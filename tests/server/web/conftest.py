"""Fixtures for browser tests: Chromium with a phone-sized viewport, and a server that requires an API key."""

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.external_programs import require_chromium, require_program
from tests.server.web.page_actions import API_KEY
from tests.servers import ServerProcess

CHROMIUM_OFFLINE_ARGUMENTS = [
    "--disable-quic",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]


@pytest.fixture(scope="module")
def browser():
    executable_path = require_chromium()
    require_program("curl")  # a test runs the command that the model page shows
    expect.set_options(timeout=60_000)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(
            executable_path=executable_path, args=["--disable-gpu", *CHROMIUM_OFFLINE_ARGUMENTS]
        )


@pytest.fixture(scope="session")
def authenticated_api(tmp_path_factory):
    with ServerProcess(
        data_dir=tmp_path_factory.mktemp("pages"), workers=1, api_keys=API_KEY, predict_keys="predicting"
    ) as server:
        server.api.headers["Authorization"] = f"Bearer {API_KEY}"
        yield server.api


@pytest.fixture
def console_errors():
    """The browser's console messages and uncaught errors. A test must remove those that it expects."""
    console_errors = []
    yield console_errors
    assert console_errors == []


@pytest.fixture
def page(browser, authenticated_api, console_errors):
    with browser.new_context(
        base_url=str(authenticated_api.base_url), viewport={"width": 375, "height": 700}
    ) as context:
        page = context.new_page()
        page.on("console", lambda message: console_errors.append(message.text))
        page.on("pageerror", console_errors.append)
        yield page
