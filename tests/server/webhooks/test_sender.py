import time
from datetime import datetime, timedelta
from email.utils import formatdate

import pytest
import sqlalchemy as sa
from standardwebhooks import Webhook

from swarmfit.server.storage.database import get_utc_now
from swarmfit.server.webhooks import outbox, sender
from swarmfit.server.webhooks.records import DeliveryRecord
from tests.servers import CliProcess, ServerProcess, create_in_process_client, get_success_json, wait_until
from tests.webhook_receiver import WebhookReceiver


@pytest.fixture
def receiver():
    with WebhookReceiver() as receiver:
        yield receiver


class SenderHarness:
    """An in-process API without a background sender, with one webhook and one pending delivery."""

    def __init__(self, api, receiver, iris):
        self.api = api
        self.receiver = receiver
        self.database = api.app.state.database
        self.webhook = get_success_json(api.post("/webhooks", json={"url": receiver.url, "events": ["job.cancelled"]}))
        self.dataset = get_success_json(api.post("/datasets", files={"file": iris.to_csv(index=False).encode()}))
        self.create_and_cancel_job()

    def create_and_cancel_job(self):
        job = get_success_json(self.api.post("/jobs", json={"dataset_id": self.dataset["id"], "kind": "training"}))
        get_success_json(self.api.post(f"/jobs/{job['id']}/cancel"))

    def send_deliveries(self, allowed_host=None):
        """Attempt every due delivery to `allowed_host` (by default the receiver), and return the oldest delivery."""
        webhook_sender = sender.WebhookSender(self.database, [allowed_host or self.receiver.host])
        for webhook in webhook_sender.list_due_webhooks():
            webhook_sender.send_due_deliveries(webhook)
        return self.list_deliveries()[-1]

    def list_deliveries(self):
        return get_success_json(self.api.get(f"/webhooks/{self.webhook['id']}/deliveries"))["items"]

    def advance_clock(self, seconds):
        """Simulate the passing of `seconds` by moving every due time back."""
        with self.database.open_write_session() as session:
            session.execute(sa.update(DeliveryRecord).values(due_at=DeliveryRecord.due_at - seconds))


@pytest.fixture
def harness(make_database_url, receiver, iris):
    with create_in_process_client(database_url=make_database_url(), webhook_hosts=receiver.host) as api:
        yield SenderHarness(api, receiver, iris)


def test_delivery_is_signed_and_retried_by_another_process_after_its_sender_is_killed(
    make_database_url, receiver, iris
):
    settings = {"database_url": make_database_url(), "webhook_hosts": receiver.host}
    receiver.status = None  # The response never completes, so the server is stopped during the attempt.
    with ServerProcess(workers=1, **settings) as server:
        webhook = get_success_json(server.api.post("/webhooks", json={"url": receiver.url}))
        job = server.api.run_job(dataset_id=server.api.upload_dataset(iris), kind="feature_selection", preset="paper")
        body, headers = receiver.wait_for_message()
    event = Webhook(webhook["secret"]).verify(body, headers)
    expected_data = {"id": job["id"], "status": "succeeded", "error": None}
    assert event == {"type": "job.succeeded", "timestamp": job["ended_at"], "data": expected_data}

    receiver.status = 200
    with create_in_process_client(**settings) as api, CliProcess("worker", workers=0, **settings):
        with api.app.state.database.open_write_session() as session:
            session.execute(sa.update(DeliveryRecord).values(due_at=DeliveryRecord.due_at - outbox.LEASE_SECONDS))
        body, retry_headers = receiver.wait_for_message()
        assert Webhook(webhook["secret"]).verify(body, retry_headers) == event
        assert retry_headers["webhook-id"] == headers["webhook-id"]
        deliveries_path = f"/webhooks/{webhook['id']}/deliveries"
        wait_until(lambda: get_success_json(api.get(deliveries_path))["items"][0]["status"] == "delivered")


def test_retries_back_off_until_exhausted_and_do_not_follow_redirects(harness, receiver, caplog):
    receiver.status = 307
    for attempt_count, seconds in enumerate(outbox.RETRY_DELAYS_SECONDS, 1):
        delivery = harness.send_deliveries()
        assert (delivery["status"], delivery["attempts"]) == ("pending", attempt_count)
        if seconds > 60:
            harness.advance_clock(seconds * (1 - outbox.MAX_JITTER) - 60)
            assert harness.send_deliveries()["attempts"] == attempt_count
        harness.advance_clock(seconds)
    delivery = harness.send_deliveries()
    assert (delivery["status"], delivery["next_attempt_at"]) == ("failed", None)
    assert delivery["error"] == "The receiver answered 307."
    assert receiver.messages.qsize() == delivery["attempts"] == len(outbox.RETRY_DELAYS_SECONDS) + 1
    assert "answered 307" in caplog.text
    assert "hunter2" not in caplog.text


def test_backoff_has_jitter(harness, receiver, monkeypatch):
    receiver.status = 503
    monkeypatch.setattr(outbox, "RETRY_DELAYS_SECONDS", (10**7,) * 9)
    delays = set()
    for _ in range(6):
        delay = datetime.fromisoformat(harness.send_deliveries()["next_attempt_at"]) - get_utc_now()
        delays.add(round(delay.total_seconds(), -3))
        harness.advance_clock(10**7)
    assert len(delays) > 1
    assert 8 * 10**6 <= min(delays) <= max(delays) <= 10**7


def test_410_disables_only_the_webhook_that_returned_it(harness, receiver):
    with WebhookReceiver() as other_receiver:
        harness.api.app.state.settings.webhook_hosts.append(other_receiver.host)
        other_webhook = get_success_json(harness.api.post("/webhooks", json={"url": other_receiver.url}))
        harness.create_and_cancel_job()
        receiver.status = 410
        harness.send_deliveries()
        harness.create_and_cancel_job()
        harness.advance_clock(max(outbox.RETRY_DELAYS_SECONDS))
        harness.send_deliveries()
        harness.send_deliveries(other_receiver.host)
        assert (receiver.messages.qsize(), other_receiver.messages.qsize()) == (1, 2)
    deliveries = harness.list_deliveries()
    delivery_states = [(delivery["status"], delivery["next_attempt_at"], delivery["error"]) for delivery in deliveries]
    assert delivery_states == [("failed", None, "The receiver answered 410, so the webhook is disabled.")] * 2
    webhooks = get_success_json(harness.api.get("/webhooks"))["items"]
    webhook_states = [(webhook["disabled"], webhook["events"]) for webhook in webhooks]
    assert webhook_states == [(False, other_webhook["events"]), (True, [])]


def test_retry_after_postpones_every_pending_delivery(harness, receiver):
    harness.create_and_cancel_job()
    receiver.status = 429
    receiver.headers = {"Retry-After": "3600"}
    harness.send_deliveries()
    harness.advance_clock(3000)
    harness.send_deliveries()
    assert receiver.messages.qsize() == 1
    receiver.status = 200
    harness.advance_clock(600)
    harness.send_deliveries()
    assert [delivery["status"] for delivery in harness.list_deliveries()] == ["delivered"] * 2


def test_retry_after_accepts_seconds_or_a_date_and_is_clamped_between_the_backoff_and_one_day(harness, receiver):
    receiver.status = 503
    retry_at = time.time() + 20_000
    cases = [
        (formatdate(retry_at, usegmt=True), 20_000),
        (time.asctime(time.gmtime(retry_at)), 20_000),
        ("9" * 5000, 24 * 3600),
        ("1", outbox.RETRY_DELAYS_SECONDS[3]),
        (formatdate(0, usegmt=True), outbox.RETRY_DELAYS_SECONDS[4]),
        ("not a date", outbox.RETRY_DELAYS_SECONDS[5]),
    ]
    for header, expected_seconds in cases:
        receiver.headers = {"Retry-After": header}
        delivery = harness.send_deliveries()
        assert delivery["error"] == "The receiver answered 503."
        delay = datetime.fromisoformat(delivery["next_attempt_at"]) - get_utc_now()
        is_backoff = expected_seconds in outbox.RETRY_DELAYS_SECONDS[3:6]
        min_seconds = expected_seconds * (1 - outbox.MAX_JITTER) if is_backoff else expected_seconds
        assert min_seconds - 300 <= delay.total_seconds() <= expected_seconds
        harness.advance_clock(expected_seconds + 1)


def test_sender_skips_hosts_outside_its_allowlist_and_ignores_proxy_variables(harness, receiver, monkeypatch):
    with WebhookReceiver() as other_receiver:
        assert harness.send_deliveries(other_receiver.host)["attempts"] == 0
        monkeypatch.setenv("http_proxy", f"http://{other_receiver.host}")
        monkeypatch.setenv("no_proxy", "")
        assert harness.send_deliveries()["status"] == "delivered"
        assert (receiver.messages.qsize(), other_receiver.messages.qsize()) == (1, 0)


def test_slow_response_times_out_and_expired_deliveries_are_deleted(harness, receiver, monkeypatch):
    monkeypatch.setattr(sender, "ATTEMPT_TIMEOUT_SECONDS", 0.3)
    receiver.status = None
    assert "did not answer" in harness.send_deliveries()["error"]
    for age_days, expected_count in [(29, 1), (31, 0)]:
        with harness.database.open_write_session() as session:
            session.execute(sa.update(DeliveryRecord).values(created_at=get_utc_now() - timedelta(days=age_days)))
            outbox.delete_expired_deliveries(session)
            assert session.query(DeliveryRecord).count() == expected_count
