"""Observability of a running service: request logs and Prometheus metrics."""
