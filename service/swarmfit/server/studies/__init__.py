"""The records and routes of studies. `swarmfit.workflows.studies` plans them and aggregates their fits."""
