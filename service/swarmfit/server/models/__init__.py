"""Stored models, their aliases, and the predictor cache that every serving protocol uses."""
