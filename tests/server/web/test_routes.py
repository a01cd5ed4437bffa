import asyncio
import html
import json
import re
import threading

import pytest

from swarmfit.server.web.routes import _run_in_render_pool
from tests.servers import get_success_json

SCRIPT_TAG = "<script>alert(1)</script>"
SMALL_SELECTION_REQUEST = {"kind": "feature_selection", "budget": {"evaluations": 100}}


def extract_json(report, pattern):
    """Parse the HTML-escaped JSON that the first group of `pattern` matches in `report`."""
    escaped_json = re.search(pattern, report, re.DOTALL)[1]
    return json.loads(html.unescape(escaped_json))


def extract_request_body(report):
    return extract_json(report, r"<pre[^>]*>(.*?)</pre>")


def test_job_report_is_self_contained_escaped_and_reproduces_the_job(api, iris):
    table = iris.replace("setosa", SCRIPT_TAG).rename(columns={iris.columns[0]: SCRIPT_TAG})
    dataset_id = api.upload_dataset(table, name=SCRIPT_TAG)
    job = api.run_job(dataset_id=dataset_id, name=f"{SCRIPT_TAG}\0", keep=[SCRIPT_TAG], **SMALL_SELECTION_REQUEST)
    report = api.get(f"/jobs/{job['id']}/report").text

    assert "<script" not in report
    assert "\0" not in report
    assert html.escape(SCRIPT_TAG) in report
    assert {url[:5] for url in re.findall(r'(?:src|href)="([^"]*)', report)} == {"data:"}
    figures = ["features", "sizes", "confusion", "roc", "calibration", "convergence", "front"]
    assert re.findall(r'data-figure="(\w+)', report) == figures
    assert f'"headline">{job["held_out_accuracy"]:.1%}' in report
    assert get_success_json(api.get(f"/datasets/{dataset_id}"))["sha256"] in report
    repeated_job = api.run_job(**extract_request_body(report))
    assert api.get_reproducible_result(repeated_job) == api.get_reproducible_result(job)


@pytest.mark.parametrize("file_format", ["csv", "gzip", "xlsx"])
def test_upload_fields_in_a_report_reproduce_the_dataset(api, iris, tmp_path, file_format):
    path = tmp_path / "table"
    table = iris.assign(batch=[1, 2] * 75)[["batch", *iris.columns]]
    if file_format == "xlsx":
        table.to_excel(path, index=False, startrow=2, engine="openpyxl")
    else:
        table.to_csv(path, index=False, sep=";", decimal=",", compression="gzip" if file_format == "gzip" else None)

    def upload_file(fields):
        return get_success_json(api.post("/datasets", files={"file": path.read_bytes()}, data=fields))

    original = upload_file({"categorical": "batch", "missing_values": ["-1", "?"]})
    job = api.run_job(dataset_id=original["id"], evaluation={"method": "none"}, **SMALL_SELECTION_REQUEST)
    report = api.get(f"/jobs/{job['id']}/report").text
    reuploaded = upload_file(extract_json(report, r"Read with</dt>\s*<dd><code>(.*?)</code>"))
    assert reuploaded["features"] == original["features"]
    assert reuploaded["reading"] == original["reading"]


def test_report_describes_evaluation_search_rows_baselines_and_reproducibility(api, iris):
    request = {"evaluation": {"method": "holdout"}, "search_rows": 60, "class_weight": "balanced"}
    job = api.run_job(dataset_id=api.upload_dataset(iris[:120]), **request | SMALL_SELECTION_REQUEST)
    report = " ".join(api.get(f"/jobs/{job['id']}/report").text.split())
    assert "The whole procedure was run again without them" in report
    assert "The search behind the model, on 60 rows." in report
    assert "To repeat it" in report
    assert f"{job['result']['baselines']['majority_class']['balanced_accuracy']:.1%}" == "33.3%"
    assert 'majority class</th> <td class="number">33.3%' in report

    time_limited_job = api.run_job(
        dataset_id=job["dataset_id"], kind="training", budget={"evaluations": 50, "seconds": 60}
    )
    assert "To repeat it" not in api.get(f"/jobs/{time_limited_job['id']}/report").text


def test_report_names_the_positive_class_and_class_weights(api, iris):
    table = iris[30:100].assign(**{iris.columns[-1]: ["control"] * 20 + ["case"] * 50})
    job = api.run_job(dataset_id=api.upload_dataset(table), class_weight={"case": 3}, **SMALL_SELECTION_REQUEST)
    report = html.unescape(api.get(f"/jobs/{job['id']}/report").text)
    assert "<dt>Sensitivity for case</dt>" in report
    assert "refer to 'case' as the positive class" in report
    assert "its weight: 3 for 'case'" in report


def test_report_and_figures_handle_no_evaluation_and_a_deleted_dataset(api, iris):
    dataset_id = api.upload_dataset(iris)
    job = api.run_job(
        dataset_id=dataset_id, evaluation={"method": "none"}, **SMALL_SELECTION_REQUEST | {"kind": "training"}
    )
    checksum = get_success_json(api.get(f"/datasets/{dataset_id}"))["sha256"]
    api.delete(f"/datasets/{dataset_id}").raise_for_status()
    report = api.get(f"/jobs/{job['id']}/report").text
    assert "Not measured" in report
    assert checksum in report
    assert api.get(f"/jobs/{job['id']}/figures/convergence.png").content.startswith(b"\x89PNG")
    for figure, requirement in [("confusion", "evaluation.method"), ("front", "feature_selection")]:
        response = api.get(f"/jobs/{job['id']}/figures/{figure}.svg")
        assert response.status_code == 409
        assert requirement in response.json()["detail"]


def test_study_report_and_figures_escape_optimizer_labels(api, iris):
    body = {
        "dataset_ids": [api.upload_dataset(iris)],
        "optimizers": [{"name": "gwo", "label": "_$a$"}, {"name": "pso", "label": SCRIPT_TAG}],
        "repeats": 1,
        "evaluation": {"method": "none"},
    }
    study = get_success_json(api.post("/studies", json=body | SMALL_SELECTION_REQUEST, headers={"Prefer": "wait=100"}))
    report = api.get(f"/studies/{study['id']}/report").text
    assert "<script" not in report
    repeated_study = get_success_json(
        api.post("/studies", json=extract_request_body(report), headers={"Prefer": "wait=100"})
    )
    resolved_request = get_success_json(api.post("/studies/settings", json=extract_request_body(report)))
    assert repeated_study["entries"] == study["entries"]
    assert resolved_request["entries"] == study["entries"]
    for figure in ["boxplot", "convergence"]:
        svg = api.get(f"/studies/{study['id']}/figures/{figure}.svg").text
        assert ">_$a$</text>" in svg
        assert html.escape(SCRIPT_TAG) in svg


def test_equal_optimizers_are_shown_as_tied(api, iris):
    identical_optimizers = [{"name": "pso", "label": label} for label in "ab"]
    body = {
        "dataset_ids": [api.upload_dataset(iris)],
        "optimizers": identical_optimizers,
        "repeats": 1,
        "evaluation": {"method": "none"},
    }
    study = get_success_json(api.post("/studies", json=body | SMALL_SELECTION_REQUEST, headers={"Prefer": "wait=100"}))
    report = api.get(f"/studies/{study['id']}/report").text
    assert report.count("tied 1") == 2
    assert "This order may be chance" in report


@pytest.mark.parametrize("name", ["absent.js", "%2E%2E", "%00"])
def test_unknown_static_file_names_return_404(api, name):
    assert api.get(f"/static/{name}").status_code == 404


def test_queued_renders_of_one_task_do_not_block_another_task():
    small_task_rendered = threading.Event()

    async def run_renders():
        large_task_renders = asyncio.gather(
            *(_run_in_render_pool("large", lambda: small_task_rendered.wait(60)) for _ in range(10))
        )
        await asyncio.sleep(0)
        await _run_in_render_pool("small", small_task_rendered.set)
        return await large_task_renders

    assert all(asyncio.run(run_renders()))
