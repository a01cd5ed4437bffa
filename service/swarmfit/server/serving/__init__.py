"""Predictions over HTTP. Each protocol only parses its request and formats its response."""
