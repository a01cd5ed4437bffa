import pytest
from typer.testing import CliRunner

from swarmfit.cli import main
from tests.servers import find_free_port


def run_failing_command(*arguments):
    """Run `swarmfit ARGUMENTS`, assert that it exits with status 1, and return its output."""
    result = CliRunner().invoke(main, arguments)
    assert isinstance(result.exception, SystemExit)
    assert result.exit_code == 1
    return result.output


def test_serve_rejects_a_non_loopback_host_without_keys(tmp_path, monkeypatch):
    # The first step of startup is mocked, so no socket is opened even if the check is broken.
    monkeypatch.setattr("swarmfit.cli._create_supervisor", lambda _settings: pytest.fail("The host was accepted."))
    message = run_failing_command("serve", "--host", "192.0.2.1", "--workers", "0", "--data-dir", str(tmp_path))
    assert "SWARMFIT_API_KEYS" in message


@pytest.mark.parametrize(
    ("url", "expected_phrase"),
    [
        ("postgresql://lab:hunter2@127.0.0.1:{port}/lab", "cannot be opened"),
        ("postgresql://lab:my@hunter2@127.0.0.1:{port}/lab", "%40"),
        ("postgresql://lab:hunter2/lab", "USER:PASSWORD@HOST"),
        ("mysql://lab:hunter2@127.0.0.1:{port}/lab", "USER:PASSWORD@HOST"),
        ("lab:hunter2", "USER:PASSWORD@HOST"),
        ("sqlite://", "name a file"),
    ],
)
def test_invalid_database_url_error_omits_the_password(url, expected_phrase):
    message = run_failing_command("migrate", "--database-url", url.format(port=find_free_port()))
    assert expected_phrase in message
    assert "hunter2" not in message


def test_invalid_environment_variable_error_names_the_setting(monkeypatch):
    monkeypatch.setenv("SWARMFIT_LIMITS__ROWS", "many")
    assert "limits.rows" in run_failing_command("migrate")
