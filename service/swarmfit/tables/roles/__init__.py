"""Inference of column roles: the target, the features, the identifiers and the subjects.

A rule is a pure function from evidence to a `Proposal` or None. `rules.py` lists the rules in order of precedence and
resolves their proposals against the user's explicit roles. `inference.py` builds the schema from the resolved roles.
"""
