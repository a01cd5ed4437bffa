import re
import subprocess
import tomllib
from itertools import chain
from pathlib import Path

import pytest
import yaml
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

ROOT = Path(__file__).parents[1]
PYPROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())
COMPOSE_SERVICES = yaml.safe_load((ROOT / "compose.yaml").read_text())["services"]


def test_python_version_is_consistent_across_files():
    version = (ROOT / ".python-version").read_text().strip()
    assert PYPROJECT["project"]["requires-python"] == f">={version}"  # also ruff's target version
    assert PYPROJECT["tool"]["mypy"]["python_version"] == version
    assert set(re.findall(r"FROM python:([\d.]+)", (ROOT / "Dockerfile").read_text())) == {version}
    assert re.findall(r"Python (3\.\d+)", (ROOT / "README.md").read_text()) == [version]


def test_make_reports_a_missing_python_and_keeps_the_virtual_environment(tmp_path):
    (tmp_path / ".python-version").write_text("3.999\n")
    (tmp_path / ".venv").mkdir()
    (tmp_path / ".venv/pyvenv.cfg").touch()
    command = ["make", "--file", ROOT / "Makefile", ".venv/pyvenv.cfg"]
    process = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert process.returncode != 0
    assert "Install Python 3.999" in process.stderr
    assert (tmp_path / ".venv/pyvenv.cfg").exists()


def test_every_lower_bound_is_the_pinned_version():
    constraints = re.findall(r"^(\S+)==(\S+)$", (ROOT / "constraints.txt").read_text(), re.MULTILINE)
    pins = {canonicalize_name(name): version for name, version in constraints}
    project = PYPROJECT["project"]
    for requirement in map(Requirement, chain(project["dependencies"], *project["optional-dependencies"].values())):
        assert requirement.specifier == f">={pins[canonicalize_name(requirement.name)]}", requirement


@pytest.mark.parametrize("name", ["api", "worker"])
def test_compose_services_read_settings_from_an_env_file(name):
    assert COMPOSE_SERVICES[name]["env_file"] == [{"path": ".env", "required": False}]
    variables = COMPOSE_SERVICES[name]["environment"]
    assert not [variable for variable in variables if re.search("WEBHOOK|LIMITS|MAX", variable)]


def test_compose_database_allows_enough_connections_for_thirty_workers():
    command = " ".join(COMPOSE_SERVICES["database"]["command"])
    [max_connections] = re.findall(r"max_connections=\$\{\w+:-(\d+)\}", command)
    assert int(max_connections) >= 16 * (1 + 2 * 30)
