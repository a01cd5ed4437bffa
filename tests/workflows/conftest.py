import pytest

from swarmfit.workflows.datasets import load_dataset


@pytest.fixture(scope="session")
def iris_dataset(iris):
    return load_dataset(iris.to_csv(index=False).encode())
