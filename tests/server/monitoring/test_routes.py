from fastapi.testclient import TestClient
from prometheus_client.parser import text_string_to_metric_families

from swarmfit.server.app import create_app
from swarmfit.server.settings import ServiceSettings
from tests.servers import create_in_process_client, get_success_json


def fetch_metrics(api):
    """Scrape `/metrics`, and return a function that sums the samples that match a name and labels."""
    families = text_string_to_metric_families(api.get("/metrics").text)
    samples = [sample for family in families for sample in family.samples]

    def sum_samples(name, **labels):
        return sum(
            sample.value
            for sample in samples
            if sample.name == f"swarmfit_{name}" and labels.items() <= sample.labels.items()
        )

    return sum_samples


def test_requests_are_counted_by_route_template(api):
    before = fetch_metrics(api)
    for path in ("/datasets/a", "/datasets/b", "/no/such/path"):
        api.get(path)
    after = fetch_metrics(api)
    for route, expected_count in [("/datasets/{id}", 2), ("other", 1)]:
        labels = {"method": "GET", "route": route, "status": "404"}
        assert after("request_seconds_count", **labels) - before("request_seconds_count", **labels) == expected_count


def test_job_totals_count_every_fold_and_survive_job_deletion(api, iris):
    settings = {"budget": {"evaluations": 150}, "evaluation": {"method": "cross_validation", "folds": 3}}
    before = fetch_metrics(api)
    job = api.run_job(dataset_id=api.upload_dataset(iris), kind="feature_scaling", **settings)
    assert api.delete(f"/jobs/{job['id']}").status_code == 204
    after = fetch_metrics(api)

    def get_increase(name, **labels):
        labels |= {"type": "job", "status": "succeeded"}
        return after(name, **labels) - before(name, **labels)

    assert get_increase("task_seconds_count") == get_increase("task_seconds_bucket", le="+Inf") == 1
    assert get_increase("evaluations_total") == 4 * 150
    assert get_increase("compute_seconds_total") >= job["result"]["search"]["seconds"]
    assert after("workers") >= 1


def test_every_api_process_reports_the_same_queue(make_database_url, iris):
    url = make_database_url()
    with (
        create_in_process_client(database_url=url) as first_api,
        create_in_process_client(database_url=url) as second_api,
    ):
        dataset = get_success_json(first_api.post("/datasets", files={"file": iris.to_csv(index=False).encode()}))
        request = {"dataset_id": dataset["id"], "kind": "training"}
        jobs = [get_success_json(first_api.post("/jobs", json=request)) for _ in range(3)]
        get_success_json(first_api.post(f"/jobs/{jobs[0]['id']}/cancel"))
        sum_samples = fetch_metrics(second_api)
    assert sum_samples("tasks", type="job", status="queued") == sum_samples("tasks") == 2
    assert sum_samples("task_seconds_count", status="cancelled") == sum_samples("database_up") == 1


def test_database_outage_is_reported_as_a_metric(tmp_path):
    app = create_app(ServiceSettings(data_dir=tmp_path / "absent"))
    text = TestClient(app, base_url="http://localhost").get("/metrics").text
    assert "\nswarmfit_database_up 0.0\n" in text
    assert "swarmfit_tasks" not in text
