"""Prediction targets.

A target owns stratification, the decoding of outputs and scoring, so that other code need not branch on the task.
"""
