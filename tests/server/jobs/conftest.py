import pytest


@pytest.fixture(scope="session")
def fast_job_request(api, iris):
    """A request for a job that finishes in milliseconds."""
    return {"dataset_id": api.upload_dataset(iris), "kind": "training", "preset": "paper", "budget": {"iterations": 10}}
