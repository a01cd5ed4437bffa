"""Compute processes: their main loop, batch scheduler, heartbeats and supervisor."""
