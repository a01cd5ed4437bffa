"""Shared fixtures. Those that need a database are parametrized over SQLite and PostgreSQL."""

import numpy as np
import pandas as pd
import pytest

from swarmfit.server.hook_registration import register_hooks
from swarmfit.server.settings import ServiceSettings
from swarmfit.server.storage.database import Database
from swarmfit.server.storage.migrate import migrate_database
from tests.external_programs import require_installed
from tests.servers import PostgresServer, ServerProcess, load_sklearn_table

QUICK_JOB_SETTINGS = {"budget": {"iterations": 3}, "evaluation": {"method": "none"}, "seed": 0}


@pytest.fixture(scope="session")
def postgres():
    require_installed(PostgresServer.find_pg_ctl(), "postgresql")
    with PostgresServer() as server:
        yield server


@pytest.fixture(
    scope="session",
    # One xdist worker runs all tests of a backend, so that each shared server starts only once.
    params=[pytest.param(backend, marks=pytest.mark.xdist_group(backend)) for backend in ("sqlite", "postgresql")],
)
def make_database_url(request, tmp_path_factory):
    """A function that returns the URL of a new, empty database."""
    if request.param == "postgresql":
        return request.getfixturevalue("postgres").create_database
    return lambda: f"sqlite:///{tmp_path_factory.mktemp('data')}/swarmfit.db"


@pytest.fixture
def database(make_database_url):
    """An empty, migrated database, for tests that need no server."""
    database = Database(ServiceSettings(database_url=make_database_url()).sqlalchemy_url)
    migrate_database(database)
    register_hooks()
    yield database
    database.close()


@pytest.fixture(scope="session")
def server(make_database_url):
    """A server that all tests share, so a test must not assume anything about its other contents."""
    with ServerProcess(database_url=make_database_url(), workers=2) as server:
        yield server


@pytest.fixture(scope="session")
def api(server):
    return server.api


@pytest.fixture(scope="session")
def iris():
    return load_sklearn_table("iris")


@pytest.fixture(scope="session")
def run_quick_job(api, iris):
    """A function that runs a small job and returns it. Keyword arguments override the default request, on Iris."""
    defaults = {"dataset_id": api.upload_dataset(iris), "kind": "training", **QUICK_JOB_SETTINGS}
    return lambda **fields: api.run_job(**defaults | fields)


@pytest.fixture(scope="session", params=["training", "feature_scaling"])
def model_id(request, run_quick_job):
    return run_quick_job(kind=request.param)["model_id"]


@pytest.fixture(scope="session")
def clinical_table():
    """A table with an id column, a noise column, a categorical column, and integer labels that are not indices."""
    rng = np.random.default_rng(0)
    has_disease = np.arange(60) % 2
    return pd.DataFrame(
        {
            "id": [f"P{number:03}" for number in range(60)],
            "noise": rng.normal(size=60),
            "marker": 10 * has_disease + rng.normal(size=60),
            "site": rng.choice(["north", "south"], 60),
            "class": np.where(has_disease, 40, 7),
        }
    )


@pytest.fixture(scope="session")
def clinical_model_id(api, run_quick_job, clinical_table):
    return run_quick_job(dataset_id=api.upload_dataset(clinical_table), features=["marker", "site"])["model_id"]


@pytest.fixture(scope="session")
def server_database(server):
    """A connection to the shared server's database, as another API process would open it."""
    database = Database(ServiceSettings(database_url=server.environment["SWARMFIT_DATABASE_URL"]).sqlalchemy_url)
    yield database
    database.close()
