"""The records, storage and routes of datasets. A dataset is an uploaded table, and is immutable."""
