import subprocess

import pytest
import sqlalchemy as sa
from typer.testing import CliRunner

from swarmfit.cli import main
from swarmfit.server.execution.batch import BatchRunner
from swarmfit.server.storage.backup import write_backup
from tests.servers import create_in_process_client, get_success_json


def run_backup_command(path, database_url):
    return CliRunner().invoke(main, ["backup", str(path), "--database-url", database_url])


def restore_backup(path, database_url):
    """Restore the backup at `path` into the empty database at `database_url`, as the manual describes."""
    if database_url.startswith("sqlite"):
        path.copy(sa.make_url(database_url).database)
    else:
        subprocess.run(["pg_restore", "--exit-on-error", "--dbname", database_url, path], check=True)


def run_job(api, job_id):
    BatchRunner(api.app.state.database, job_id, range(1), lambda: 0).run()
    return get_success_json(api.get(f"/jobs/{job_id}"))


def get_probabilities(api, job, rows):
    return get_success_json(api.post("/predict", json={"model_id": job["model_id"], "rows": rows}))["probabilities"]


def test_restored_backup_has_the_committed_data_and_finishes_its_queued_job(make_database_url, tmp_path, iris):
    source_url, restored_url = make_database_url(), make_database_url()
    backup_path = tmp_path / "backup"
    rows = iris.iloc[::50, :4].to_dict("records")
    with create_in_process_client(database_url=source_url) as api:
        dataset = get_success_json(api.post("/datasets", files={"file": ("iris.csv", iris.to_csv(index=False))}))
        request = {
            "dataset_id": dataset["id"],
            "kind": "training",
            "preset": "paper",
            "seed": 0,
            "budget": {"iterations": 3},
            "evaluation": {"method": "none"},
        }
        finished_id, queued_id = (get_success_json(api.post("/jobs", json=request))["id"] for _ in range(2))
        finished_job = run_job(api, finished_id)
        expected_probabilities = get_probabilities(api, finished_job, rows)
        with api.app.state.database.open_write_session() as session:
            session.execute(sa.text("UPDATE tasks SET status = 'failed'"))
            assert run_backup_command(backup_path, source_url).exit_code == 0
    assert list(tmp_path.iterdir()) == [backup_path]
    assert backup_path.stat().st_mode & 0o777 == 0o600

    restore_backup(backup_path, restored_url)
    with create_in_process_client(database_url=restored_url) as api:
        assert get_success_json(api.get(f"/jobs/{finished_id}")) == finished_job
        assert api.get(f"/models/{finished_job['model_id']}/export").is_success
        assert get_probabilities(api, run_job(api, queued_id), rows) == expected_probabilities


@pytest.mark.parametrize(
    ("backup_name", "database_name", "expected_phrase"),
    [
        ("corrupt.db", "corrupt.db", "already exists"),
        ("backup", "missing.db", "There is no database"),
        ("backup", "corrupt.db", "not a database"),
        ("missing/backup", "corrupt.db", "No such file"),
    ],
)
def test_failed_backup_gives_the_reason_and_changes_no_file(tmp_path, backup_name, database_name, expected_phrase):
    (tmp_path / "corrupt.db").write_text("corrupt")
    result = run_backup_command(tmp_path / backup_name, f"sqlite:///{tmp_path / database_name}")
    assert result.exit_code == 1
    assert expected_phrase in result.output
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {"corrupt.db": "corrupt"}


@pytest.mark.parametrize("url", ["lab:hunter2@127.0.0.1/lab", "lab@127.0.0.1/lab?password=hunter2"])
def test_pg_dump_gets_the_password_only_from_its_environment(tmp_path, monkeypatch, url):
    def fail_to_dump(command, env, **_):
        assert "hunter2" not in " ".join(command)
        assert env["PGPASSWORD"] == "hunter2"
        return subprocess.CompletedProcess(command, returncode=1)

    monkeypatch.setattr(subprocess, "run", fail_to_dump)
    with pytest.raises(OSError, match="status 1"):
        write_backup(sa.make_url(f"postgresql://{url}"), tmp_path / "backup")
    assert list(tmp_path.iterdir()) == []
