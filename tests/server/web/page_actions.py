"""User actions on the web pages, for Playwright tests."""

from tests.servers import get_success_json

API_KEY = "a-key"


def open_page_with_key(page, path, key=API_KEY):
    page.goto(f"/#{path}")
    page.get_by_role("textbox", name="API key").fill(key)
    page.keyboard.press("Enter")


def activate_control(page, name, role="button"):
    """Press Enter on the control called `name`, after asserting that the page does not overflow horizontally."""
    control = page.get_by_role(role, name=name, exact=True)
    control.wait_for(timeout=60_000)
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
    control.press("Enter")


def locate_field(page, path):
    return page.locator(f"[name='{path}']")


def select_csv_file(page, name, table):
    file = {"name": name, "mimeType": "text/csv", "buffer": table.to_csv(index=False).encode()}
    page.locator("[type=file]").set_input_files(file)


def get_displayed_resource(page, api):
    """Return the API's JSON for the resource that the page's URL fragment names."""
    return get_success_json(api.get(page.url.split("#")[1]))


def fill_advanced_settings(page, fields):
    page.get_by_text("Advanced settings").click()
    for name, value in fields.items():
        locate_field(page, name).fill(value)
