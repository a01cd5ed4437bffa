"""Snapshot a small SQLite and PostgreSQL database as this version writes them: `python -m tests.upgrade.freeze`.

Run it once per release. Never regenerate a released version's snapshot: every later version must be able to open it.
"""

import json
import re
import sqlite3
import subprocess
import tempfile
from base64 import b64encode
from contextlib import closing
from pathlib import Path

import psycopg

from swarmfit import __version__
from tests.servers import CliProcess, PostgresServer, ServerProcess, get_success_json, load_sklearn_table

FROZEN_DIRECTORY = Path(__file__).with_name("frozen")
SMALL_JOB_SETTINGS = {
    "seed": 0,
    "budget": {"evaluations": 200},
    "evaluation": {"method": "cross_validation", "folds": 2},
}


def populate_database(url):
    """Fill the database at `url`, and return the responses that later versions must reproduce."""
    table = load_sklearn_table("iris").iloc[::4].assign(site=["Zürich", "Oslo"] * 19)
    table.iloc[3, 2] = None
    rows = json.loads(table.iloc[::3].to_json(orient="records"))
    with ServerProcess(database_url=url, workers=0) as server:
        api = server.api
        dataset_id = api.upload_dataset(table)
        with CliProcess("worker", database_url=url, workers=1):
            kinds = ("training", "feature_selection", "feature_scaling")
            jobs = [api.run_job(dataset_id=dataset_id, kind=kind, **SMALL_JOB_SETTINGS) for kind in kinds]
            request = {
                "dataset_ids": [dataset_id],
                "kind": "feature_scaling",
                "optimizers": ["gwo", "pso"],
                "repeats": 2,
                **SMALL_JOB_SETTINGS,
            }
            study = get_success_json(api.post("/studies", json=request, headers={"Prefer": "wait=100"}))
            assert study["status"] == "succeeded"
        get_success_json(api.put("/aliases/iris", json={"model_id": jobs[0]["model_id"]}))
        references = ["iris", *(job["model_id"] for job in jobs)]
        paths = [f"/datasets/{dataset_id}", f"/datasets/{dataset_id}/preview", f"/studies/{study['id']}"]
        paths += [f"/studies/{study['id']}/runs", *(f"/jobs/{job['id']}" for job in jobs)]
        paths += [f"/jobs/{job['id']}/held-out-predictions" for job in jobs]
        predictions = {
            reference: get_success_json(api.post("/predict", json={"model_id": reference, "rows": rows}))
            for reference in references
        }
        responses = {path: get_success_json(api.get(path)) for path in paths}
        # The worker has stopped, so this job stays queued.
        pending_job = api.submit_job(dataset_id=dataset_id, kind="feature_selection", **SMALL_JOB_SETTINGS)
        return {"rows": rows, "predictions": predictions, "replies": responses, "pending_job": pending_job["id"]}


def export_models(url, snapshot):
    """Return each model's export file, with the predictions that later versions must reproduce from it."""
    exports = []
    with ServerProcess(database_url=url, workers=0) as server:
        for reference, response in snapshot["predictions"].items():
            is_alias = reference != response["model_id"]
            if not is_alias:
                content = server.api.get(f"/models/{reference}/export").content
                exports.append({"file": b64encode(content).decode(), "rows": snapshot["rows"], "reply": response})
    return exports


def dump_database(url):
    """Return the database as a SQL script, without the rows of `workers`, which contain the local hostname."""
    if url.startswith("sqlite"):
        with closing(sqlite3.connect(url.removeprefix("sqlite:///"))) as database:
            database.execute("DELETE FROM workers")
            return "\n".join(database.iterdump())
    options = ["--inserts", "--no-owner", "--exclude-table-data=workers"]
    pg_dump = Path(PostgresServer.find_pg_ctl()).resolve().with_name("pg_dump")
    script = subprocess.check_output([pg_dump, *options, url], text=True)
    # Remove comments, blank lines, and meta-commands that only psql can execute.
    return re.sub(r"^(\\(un)?restrict .*|--.*)?\n", "", script, flags=re.MULTILINE)


def restore_database(script, url):
    if url.startswith("sqlite"):
        with closing(sqlite3.connect(url.removeprefix("sqlite:///"))) as database:
            database.executescript(script)
    else:
        with psycopg.connect(url) as database:
            database.execute(script)


def get_frozen_path(version, url, extension):
    backend_suffix = "" if url.startswith("sqlite") else ".postgresql"
    return FROZEN_DIRECTORY / f"{version}{backend_suffix}.{extension}"


def write_snapshot(url):
    """Write this version's snapshot files for the backend of `url`, unless they exist."""
    sql_path = get_frozen_path(__version__, url, "sql")
    if sql_path.exists():
        return
    snapshot = populate_database(url)
    get_frozen_path(__version__, url, "json").write_text(json.dumps(snapshot) + "\n")
    sql_path.write_text(dump_database(url) + "\n", "utf-8")
    if url.startswith("sqlite"):
        exports = export_models(url, snapshot)
        get_frozen_path(__version__, url, "exports.json").write_text(json.dumps(exports) + "\n")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as data_directory, PostgresServer() as postgres:
        write_snapshot(f"sqlite:///{data_directory}/swarmfit.db")
        write_snapshot(postgres.create_database())
