"""The records and routes of jobs. `swarmfit.workflows.jobs` plans them and aggregates their fits."""
