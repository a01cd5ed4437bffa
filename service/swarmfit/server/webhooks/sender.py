"""Signing and sending of webhook deliveries.

Each webhook with due deliveries gets its own thread, so a slow receiver does not delay the others.
"""

import asyncio
import calendar
import hmac
import logging
import ssl
import threading
import time
from base64 import b64encode
from collections.abc import Iterable
from contextlib import suppress
from email.utils import parsedate_to_datetime

import httpx2

from swarmfit import __version__
from swarmfit.server.storage import notifications
from swarmfit.server.storage.database import OUTAGE_ERRORS, Database
from swarmfit.server.webhooks import outbox
from swarmfit.server.webhooks.allowed_hosts import parse_allowed_addresses
from swarmfit.server.webhooks.outbox import AttemptResult
from swarmfit.server.webhooks.records import DeliveryRecord, WebhookRecord

log = logging.getLogger(__name__)

ATTEMPT_TIMEOUT_SECONDS = 15
POLL_INTERVAL_SECONDS = 2


class WebhookSender:
    """A background sender of the deliveries to `allowed_hosts`. Other deliveries are left to other processes."""

    def __init__(self, database: Database, allowed_hosts: Iterable[str]) -> None:
        self._database = database
        self._allowed_addresses = parse_allowed_addresses(allowed_hosts)
        self._ssl_context = ssl.create_default_context()
        self._delivery_queued = threading.Event()

    def start(self) -> None:
        """Start the dispatcher thread, which runs until the process exits."""
        threading.Thread(target=self._run, name="webhooks", daemon=True).start()

    def list_due_webhooks(self) -> list[WebhookRecord]:
        with self._database.open_read_session() as session:
            return outbox.list_due_webhooks(session, self._allowed_addresses)

    def send_due_deliveries(self, webhook: WebhookRecord) -> None:
        """Make one attempt at each due delivery of `webhook`."""
        with suppress(*OUTAGE_ERRORS):  # The lease expires, and the delivery is retried.
            while delivery := self._claim_delivery(webhook):
                result = asyncio.run(self._send_delivery(webhook, delivery))
                with self._database.open_write_session() as session:
                    outbox.record_attempt(session, webhook.id, delivery.id, result)
                if result.error:
                    # The URL is not logged, because it may contain a token.
                    log_fields = {"webhook_id": webhook.id, "delivery_id": delivery.id}
                    log.warning("Delivery attempt %d failed. %s", delivery.attempts, result.error, extra=log_fields)

    def _run(self) -> None:
        with notifications.listen_on_channel(self._database, "delivery_queued", lambda _: self._delivery_queued.set()):
            self._dispatch_forever()

    def _dispatch_forever(self) -> None:
        """Keep one thread running for each webhook that has a delivery due."""
        threads: dict[str, threading.Thread] = {}
        while True:
            self._delivery_queued.clear()
            with suppress(*OUTAGE_ERRORS):
                due_webhooks = self.list_due_webhooks()
                threads = {webhook_id: thread for webhook_id, thread in threads.items() if thread.is_alive()}
                for webhook in due_webhooks:
                    if webhook.id not in threads:
                        thread = threading.Thread(target=self.send_due_deliveries, args=(webhook,), daemon=True)
                        threads[webhook.id] = thread
                        thread.start()
            self._delivery_queued.wait(POLL_INTERVAL_SECONDS)

    def _claim_delivery(self, webhook: WebhookRecord) -> DeliveryRecord | None:
        with self._database.open_write_session() as session:
            return outbox.claim_delivery(session, webhook.id)

    async def _send_delivery(self, webhook: WebhookRecord, delivery: DeliveryRecord) -> AttemptResult:
        """POST `delivery` to `webhook` once, without reading the response body.

        This is a coroutine so that `asyncio.timeout` can bound the whole request. httpx2's timeouts reset on each byte.
        """
        try:
            async with (
                asyncio.timeout(ATTEMPT_TIMEOUT_SECONDS),
                httpx2.AsyncClient(
                    verify=self._ssl_context, trust_env=False, follow_redirects=False, timeout=None
                ) as client,
            ):
                headers = _build_signed_headers(webhook, delivery)
                async with client.stream("POST", webhook.url, content=delivery.body, headers=headers) as response:
                    return _classify_response(response)
        except TimeoutError:
            return AttemptResult(f"The receiver did not answer within {ATTEMPT_TIMEOUT_SECONDS} seconds.")
        except httpx2.ConnectError as error:
            return AttemptResult(f"The receiver cannot be reached: {error}")
        except Exception as error:
            # Report only the type, because the message could quote data from the receiver.
            return AttemptResult(f"The request failed with {type(error).__name__}.")


def _classify_response(response: httpx2.Response) -> AttemptResult:
    if response.is_success:
        return AttemptResult()
    if response.status_code == httpx2.codes.GONE:
        return AttemptResult("The receiver answered 410, so the webhook is disabled.", is_gone=True)
    delay_seconds = _parse_retry_after(response.headers.get("retry-after", ""))
    return AttemptResult(f"The receiver answered {response.status_code}.", retry_after_seconds=delay_seconds)


def _parse_retry_after(header: str) -> float:
    """Return the delay in seconds that a `Retry-After` header requests, or 0 if it is malformed.

    The header is a number of seconds or an HTTP date. A date without a time zone is in UTC.
    """
    if header.isdecimal():
        return float(header)
    try:
        retry_at = calendar.timegm(parsedate_to_datetime(header).utctimetuple())
    except ValueError, OverflowError:
        return 0
    return retry_at - time.time()


def _build_signed_headers(webhook: WebhookRecord, delivery: DeliveryRecord) -> dict[str, str]:
    """Return the headers of one attempt, with the HMAC-SHA256 signature that Standard Webhooks specifies."""
    timestamp = str(int(time.time()))
    signed_content = f"{delivery.id}.{timestamp}.{delivery.body}".encode()
    signature = hmac.digest(webhook.secret, signed_content, "sha256")
    return {
        "content-type": "application/json",
        "user-agent": f"swarmfit/{__version__}",
        "webhook-id": delivery.id,
        "webhook-timestamp": timestamp,
        "webhook-signature": f"v1,{b64encode(signature).decode()}",
    }
