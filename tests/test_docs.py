"""Tests that run the `sh` and `python` blocks of the README and the docs, in order, in one directory per page.

`localhost:8000` is replaced by the test server's address, and `https://lims.example` by a webhook receiver's. Variables
persist from block to block, and pages under docs/ start with $DATASET, $JOB and $MODEL. A block that cannot run here
has `<!-- not run: REASON -->` on the line above it. An `output` block directly after a code block is compared with
what that code prints.
"""

import io
import os
import re
import shutil
import subprocess
import sys
from contextlib import redirect_stdout
from pathlib import Path
from unittest import mock

import pytest

from tests.external_programs import require_program
from tests.servers import ServerProcess, get_success_json
from tests.webhook_receiver import WebhookReceiver

ROOT = Path(__file__).parents[1]
EXAMPLE_PATTERN = re.compile(
    r"^(?P<skip_comment><!-- not run: .+ -->\n)?"
    r"```(?P<language>sh|python)\n(?P<code>(?s:.*?))^```$"
    r"(?:\n+```output\n(?P<output>(?s:.*?))^```$)?",
    re.MULTILINE,
)
DECIMAL_PATTERN = re.compile(r"[+-]?\d+\.\d+")
CPU_RELATIVE_TOLERANCE = 0.02
"""The allowance for floating-point differences between CPUs, which can change the path of a search."""
SHELL_TEMPLATE = """
set -a -e -u -o pipefail
curl() {{ command curl --fail-with-body --silent --show-error "$@" || kill $$; }}  # `kill` works inside $(...) too
{code}
env -0 > .variables
"""

pytestmark = pytest.mark.xdist_group("sqlite")


def find_examples(markdown):
    return [example for example in EXAMPLE_PATTERN.finditer(markdown) if not example["skip_comment"]]


def run_shell(code):
    """Run `code` in bash, print its stdout, and copy its variables to `os.environ`."""
    command = ["bash", "-c", SHELL_TEMPLATE.format(code=code)]
    process = subprocess.run(command, stdout=subprocess.PIPE, text=True, errors="replace", timeout=300)
    print(process.stdout, end="")
    process.check_returncode()
    assignments = Path(".variables").read_text().split("\0")
    os.environ.update(assignment.split("=", 1) for assignment in assignments if assignment)


def assert_output_matches(actual, expected):
    """Assert that text and integers are equal, and that decimal numbers are close.

    A decimal may differ by one unit in the last digit that `expected` shows, plus `CPU_RELATIVE_TOLERANCE`.
    """
    message = f"The example printed:\n{actual}\nIts output block shows:\n{expected}"
    assert DECIMAL_PATTERN.sub("#", actual).split() == DECIMAL_PATTERN.sub("#", expected).split(), message
    number_pairs = zip(DECIMAL_PATTERN.findall(actual), DECIMAL_PATTERN.findall(expected), strict=True)
    for actual_number, expected_number in number_pairs:
        decimal_places = len(expected_number.partition(".")[2])
        tolerance = 10**-decimal_places + CPU_RELATIVE_TOLERANCE * abs(float(expected_number))
        assert float(actual_number) == pytest.approx(float(expected_number), abs=tolerance), message


def run_examples(markdown, addresses):
    examples = find_examples(markdown)
    output_count = sum(example["output"] is not None for example in examples)
    assert output_count == markdown.count("```output\n"), "An output block must directly follow a code block that runs."

    namespace = {"__name__": "__main__"}
    for example in examples:
        code = example["code"]
        for documented_address, test_address in addresses.items():
            code = code.replace(documented_address, test_address)
        stdout = io.StringIO()
        try:
            with redirect_stdout(stdout):
                if example["language"] == "python":
                    exec(code, namespace)
                else:
                    run_shell(code)
        finally:
            print(code, stdout.getvalue(), sep="\n")  # for pytest's failure report
        if example["output"] is not None:
            assert_output_matches(stdout.getvalue(), example["output"])


@pytest.fixture(scope="module")
def receiver():
    with WebhookReceiver() as receiver:
        yield receiver


@pytest.fixture(scope="module")
def docs_api(tmp_path_factory, receiver):
    with ServerProcess(data_dir=tmp_path_factory.mktemp("data"), workers=1, webhook_hosts=receiver.host) as server:
        yield server.api


@pytest.fixture(scope="module")
def addresses(docs_api, receiver):
    return {"localhost:8000": docs_api.base_url.netloc.decode(), "https://lims.example": f"http://{receiver.host}"}


@pytest.fixture(scope="module")
def id_variables(docs_api):
    file = ("iris.csv", (ROOT / "examples/iris.csv").read_bytes())
    dataset_id = get_success_json(docs_api.post("/datasets", files={"file": file}))["id"]
    job = docs_api.run_job(dataset_id=dataset_id, kind="feature_selection", seed=0)
    return {"DATASET": dataset_id, "JOB": job["id"], "MODEL": job["model_id"]}


@pytest.fixture(autouse=True)
def _shell_environment(tmp_path, monkeypatch):
    require_program("curl")
    require_program("jq")
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)
    with mock.patch.dict(os.environ, PATH=f"{Path(sys.executable).parent}:{os.environ['PATH']}", no_proxy="*"):
        yield


def test_readme_examples_run(addresses):
    run_examples((ROOT / "README.md").read_text(), addresses)


@pytest.mark.parametrize(
    "path",
    [path for path in sorted(ROOT.glob("docs/*.md")) if find_examples(path.read_text())],
    ids=lambda path: path.stem,
)
def test_page_examples_run_and_print_the_documented_output(path, addresses, id_variables):
    os.environ.update(id_variables)
    run_examples(path.read_text(), addresses)


def test_guide_examples_quote_no_unchecked_results_in_prose():
    guide = (ROOT / "docs/guide.md").read_text()
    example_sections = guide[guide.index("## Example") :]
    prose = re.sub(r"```.*?```|`.*?`", "", example_sections, flags=re.DOTALL)
    assert not re.findall(r".*\d.*", prose), "Print the number in an example, and refer to its output block."


@pytest.mark.parametrize("command", ["curl {} | cat", 'echo "$(curl {})"', "echo $UNSET"])
def test_failing_shell_example_raises(command, addresses):
    with pytest.raises(subprocess.CalledProcessError):
        run_examples(f"```sh\n{command.format('localhost:8000/jobs/none')}\ntrue\n```\n", addresses)


@pytest.mark.parametrize(("language", "template"), [("sh", "echo {}"), ("python", "print('{}')")])
@pytest.mark.parametrize(
    "incorrect_output",
    ["120 rows: 0.88", "121 rows: 0.85", "120 rows: -0.85", "120 columns: 0.85", "120 rows:", ""],
)
def test_incorrect_output_block_fails(language, template, incorrect_output):
    code_block = f"```{language}\n{template.format('120 rows: 0.8458')}\n```\n\n"
    run_examples(f"{code_block}```output\n120 rows: 0.85\n```\n", {})
    with pytest.raises(AssertionError, match="The example printed"):
        run_examples(f"{code_block}```output\n{incorrect_output}\n```\n", {})


def test_output_block_without_a_code_block_fails():
    with pytest.raises(AssertionError, match="must directly follow"):
        run_examples("```sh\necho 1\n```\n\nIt prints:\n\n```output\n2\n```\n", {})
