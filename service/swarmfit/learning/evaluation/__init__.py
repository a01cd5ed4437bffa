"""Estimation of how well a training procedure performs on held-out rows."""
