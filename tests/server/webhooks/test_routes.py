"""Webhook routes. The API runs in-process without a sender, so no test connects to a webhook's host."""

import pytest
from pydantic import ValidationError

from swarmfit.server.settings import ServiceSettings
from tests.servers import create_in_process_client, get_success_json


@pytest.fixture(scope="module")
def api_with_allowlist(make_database_url):
    with create_in_process_client(
        database_url=make_database_url(), webhook_hosts="LIMS.invalid, robot.invalid:9000"
    ) as api:
        yield api


def test_no_host_is_allowed_by_default(api):
    response = api.post("/webhooks", json={"url": "https://lims.invalid/hook"})
    assert response.status_code == 422
    assert "SWARMFIT_WEBHOOK_HOSTS" in response.json()["detail"]


@pytest.mark.parametrize(
    ("url", "expected_status"),
    [
        ("https://lims.invalid/hook", 201),
        ("HTTP://Lims.Invalid:80", 201),
        ("https://robot.invalid:9000/é", 201),
        ("https://robot.invalid/hook", 422),
        ("https://lims.invalid:8443/hook", 422),
        ("https://sub.lims.invalid/", 422),
        ("https://lims.invalid@other.invalid/", 422),
        ("https://other.invalid#@lims.invalid/", 422),
        ("https://user:password@lims.invalid/", 422),
        ("ftp://lims.invalid/", 422),
        ("lims.invalid/hook", 422),
        ("https://lims.invalid/\0", 422),
        ("https://lims.invalid:port/", 422),
    ],
)
def test_the_host_and_port_must_match_exactly(api_with_allowlist, url, expected_status):
    assert api_with_allowlist.post("/webhooks", json={"url": url}).status_code == expected_status


def test_webhook_returns_its_secret_once_and_receives_only_subscribed_events(api_with_allowlist, iris):
    def create_webhook(event_type):
        request = {"url": "https://lims.invalid/", "events": [event_type]}
        return get_success_json(api_with_allowlist.post("/webhooks", json=request))

    def count_deliveries(webhook):
        return len(get_success_json(api_with_allowlist.get(f"/webhooks/{webhook['id']}/deliveries"))["items"])

    failure_webhook = create_webhook("job.failed")
    cancellation_webhook = create_webhook("job.cancelled")
    assert failure_webhook.pop("secret") != cancellation_webhook.pop("secret")
    assert get_success_json(api_with_allowlist.get("/webhooks"))["items"][:2] == [cancellation_webhook, failure_webhook]

    dataset = get_success_json(api_with_allowlist.post("/datasets", files={"file": iris.to_csv(index=False).encode()}))
    job = get_success_json(api_with_allowlist.post("/jobs", json={"dataset_id": dataset["id"], "kind": "training"}))
    for _ in range(2):  # A repeated cancellation must not enqueue a second delivery.
        get_success_json(api_with_allowlist.post(f"/jobs/{job['id']}/cancel"))
    assert count_deliveries(failure_webhook) == 0
    assert count_deliveries(cancellation_webhook) == 1

    webhook_path = f"/webhooks/{cancellation_webhook['id']}"
    assert get_success_json(api_with_allowlist.get(webhook_path)) == cancellation_webhook
    assert api_with_allowlist.delete(webhook_path).status_code == 204
    assert api_with_allowlist.get(webhook_path).status_code == 404


def test_cancelled_study_enqueues_a_delivery(api_with_allowlist, iris):
    webhook = get_success_json(api_with_allowlist.post("/webhooks", json={"url": "https://lims.invalid/"}))
    dataset = get_success_json(api_with_allowlist.post("/datasets", files={"file": iris.to_csv(index=False).encode()}))
    request = {"dataset_ids": [dataset["id"]], "kind": "training", "optimizers": ["gwo", "pso"]}
    study = get_success_json(api_with_allowlist.post("/studies", json=request))
    get_success_json(api_with_allowlist.post(f"/studies/{study['id']}/cancel"))
    [delivery] = get_success_json(api_with_allowlist.get(f"/webhooks/{webhook['id']}/deliveries"))["items"]
    assert (delivery["event"]["type"], delivery["event"]["data"]["id"]) == ("study.cancelled", study["id"])


@pytest.mark.parametrize("hosts", ["https://lims.invalid", "*.invalid", "lims.invalid/hook"])
def test_settings_reject_a_malformed_allowlist_entry(hosts):
    with pytest.raises(ValidationError, match="HOST:PORT"):
        ServiceSettings(webhook_hosts=hosts)
