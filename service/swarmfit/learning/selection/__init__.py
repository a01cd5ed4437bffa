"""Swarm search over feature subsets or feature weights, with any scorer of candidates."""
