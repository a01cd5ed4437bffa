"""Lookup of programs that pip cannot install. A test that needs a missing program is skipped, or fails in CI."""

import os
import shutil

import pytest


def require_installed(path, package):
    """Return `path`. If it is None, skip or fail the test with a message that names the Debian `package`."""
    if path:
        return path
    message = f"{package} is not installed (Debian: {package})"
    if os.environ.get("CI"):
        pytest.fail(message)
    pytest.skip(message)


def require_program(name, *alternative_names):
    """Return the path of the first of these programs that is on `PATH`."""
    paths = (shutil.which(candidate) for candidate in (name, *alternative_names))
    first_path = next((path for path in paths if path), None)
    return require_installed(first_path, name)


def require_chromium():
    return require_program("chromium", "chromium-browser", "google-chrome")
