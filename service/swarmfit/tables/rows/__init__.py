"""Parsing of rows against a stored schema, and writing of rows as CSV."""
