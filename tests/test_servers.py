import sys

import pytest

from tests.servers import CliProcess, wait_until


def test_wait_until_timeout_error_quotes_the_condition():
    responses = []
    with pytest.raises(TimeoutError, match=r"still \[\] after 0 seconds:\n.*lambda: responses"):
        wait_until(lambda: responses, 0)


@pytest.mark.parametrize("category", ["DeprecationWarning", "FutureWarning"])
def test_deprecation_warning_in_a_subprocess_fails_the_test(category):
    cli_process = CliProcess()
    code = f"import warnings; warnings.warn('old call', {category}, stacklevel=2)"
    cli_process.command = [sys.executable, "-c", code]
    with pytest.raises(AssertionError, match="old call"), cli_process:
        cli_process.process.wait()
