import psycopg

from swarmfit import __version__
from tests.servers import create_in_process_client, get_success_json, wait_until


def test_health_reports_the_version(api):
    assert get_success_json(api.get("/health")) == {"status": "ok", "version": __version__}


def test_shutdown_closes_every_database_connection(postgres):
    url = postgres.create_database()
    with psycopg.connect(url, autocommit=True) as observer:

        def list_other_queries():
            sql = "SELECT query FROM pg_stat_activity WHERE datname = current_database() AND pid <> pg_backend_pid()"
            return [query for (query,) in observer.execute(sql)]

        with create_in_process_client(database_url=url) as api:
            get_success_json(api.get("/jobs"))
            wait_until(lambda: "LISTEN task_ended" in list_other_queries())
        wait_until(lambda: not list_other_queries())
