"""Labelled samples, their encoding as model inputs, and their train-test splits."""
