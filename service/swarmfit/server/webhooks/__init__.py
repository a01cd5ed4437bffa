"""Webhooks that notify other services of finished tasks, following the Standard Webhooks specification.

The transaction that finishes a task stores a delivery for each subscribed webhook (`outbox`). Any process whose
allowlist includes the webhook's host then sends it (`sender`), at least once.
"""
