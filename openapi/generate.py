"""Regenerate the committed OpenAPI document from the routes: `python openapi/generate.py`."""

import json
from pathlib import Path

from swarmfit.server.app import create_app
from swarmfit.server.settings import ServiceSettings

DOCUMENT = Path(__file__).with_name("openapi.json")


def render_document():
    """Return the OpenAPI document of the current routes as JSON text."""
    return json.dumps(create_app(ServiceSettings()).openapi(), indent=2) + "\n"


if __name__ == "__main__":
    DOCUMENT.write_text(render_document())
