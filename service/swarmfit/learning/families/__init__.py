"""The model families. Each is a subpackage with an entry in `registry`."""
