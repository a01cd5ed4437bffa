"""Real swarmfit and PostgreSQL processes on loopback, for the tests and the benchmarks."""

import contextlib
import inspect
import os
import re
import secrets
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import httpx2
import psycopg
from fastapi.testclient import TestClient
from sklearn import datasets

from swarmfit.server.app import create_app
from swarmfit.server.settings import ServiceSettings
from swarmfit.server.storage.migrate import migrate_database


def find_free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def wait_until(condition, timeout_seconds=180):
    """Poll `condition()` and return its first truthy value. The timeout only stops a hung test; it asserts no speed."""
    deadline = time.monotonic() + timeout_seconds
    while not (value := condition()):
        if time.monotonic() >= deadline:
            source = inspect.getsource(getattr(condition, "func", condition)).strip()
            raise TimeoutError(f"This condition was still {value!r} after {timeout_seconds} seconds:\n{source}")
        time.sleep(0.05)
    return value


def get_success_json(response):
    assert response.is_success, f"{response.status_code} {response.text}"
    return response.json()


def load_sklearn_table(name):
    """Return scikit-learn's `iris`, `wine` or `breast_cancer`, with text labels in a last column named `class`."""
    bunch = getattr(datasets, f"load_{name}")(as_frame=True)
    return bunch.data.assign(**{"class": bunch.target_names[bunch.target]})


class ApiClient(httpx2.Client):
    """An HTTP client with shortcuts for common requests, which assert that the request succeeds."""

    def upload_dataset(self, frame, **fields):
        """Upload `frame` as CSV and return the new dataset's id."""
        file = ("table.csv", frame.to_csv(index=False))
        return get_success_json(self.post("/datasets", files={"file": file}, data={"target": "class", **fields}))["id"]

    def submit_job(self, **body):
        return get_success_json(self.post("/jobs", json=body))

    def wait_for_job(self, job):
        """Return the job once it has finished, whatever its status."""

        def fetch_finished_job():
            latest_job = get_success_json(self.get(f"/jobs/{job['id']}", headers={"Prefer": "wait=10"}))
            return None if latest_job["status"] in ("queued", "running") else latest_job

        return wait_until(fetch_finished_job)

    def get_job(self, job):
        return get_success_json(self.get(f"/jobs/{job['id']}"))

    def get_reproducible_result(self, job):
        """Return what the same settings must reproduce: the job's result without timings, and its model's weights."""
        result = dict(job["result"])
        for section_name, section in job["result"].items():
            if isinstance(section, dict):
                result[section_name] = {name: value for name, value in section.items() if name != "seconds"}
        model = get_success_json(self.get(f"/models/{job['model_id']}"))
        return result, model["weights"]

    def run_job(self, **body):
        """Submit a job, assert that it succeeds, and return it."""
        job = self.wait_for_job(self.submit_job(**body))
        assert job["status"] == "succeeded", job["error"]
        return job


def create_in_process_client(**settings):
    """Return a client for an in-process API without workers. Use it as a context manager."""
    app = create_app(ServiceSettings(**settings))
    migrate_database(app.state.database)
    return TestClient(app, base_url="http://127.0.0.1:8000")


class CliProcess:
    """A `swarmfit ARGUMENTS` subprocess in a separate process group.

    Keyword arguments become `SWARMFIT_*` environment variables. A deprecation warning in its log fails the test.
    """

    def __init__(self, *arguments, **settings):
        inherited = {name: value for name, value in os.environ.items() if not name.startswith("SWARMFIT_")}
        self.environment = inherited | {f"SWARMFIT_{name.upper()}": str(value) for name, value in settings.items()}
        self.environment["PYTHONWARNINGS"] = "default::DeprecationWarning,default::PendingDeprecationWarning"
        self.command = [sys.executable, "-m", "swarmfit", *arguments]

    def __enter__(self):
        self._log = tempfile.NamedTemporaryFile("a")
        try:
            self.start()
        except BaseException:
            self.kill()
            raise
        return self

    def __exit__(self, *_):
        self.kill()
        log = self.log
        self._log.close()
        print(log, end="", file=sys.stderr)
        deprecations = re.findall(r"(?:Deprecat\w*|Future)Warning.*", log)
        assert not deprecations, deprecations[0]

    @property
    def log(self):
        return Path(self._log.name).read_text()

    def start(self):
        self.process = subprocess.Popen(
            self.command, env=self.environment, stdout=self._log, stderr=self._log, process_group=0
        )

    def kill(self):
        with contextlib.suppress(ProcessLookupError):
            os.killpg(self.process.pid, signal.SIGKILL)
        self.process.wait()


class ServerProcess(CliProcess):
    """A `swarmfit serve` subprocess, with a client in `api`. It keeps its port across restarts."""

    def __init__(self, **settings):
        port = find_free_port()
        super().__init__("serve", port=port, **settings)
        self.api = ApiClient(base_url=f"http://127.0.0.1:{port}", timeout=120, trust_env=False)

    def __exit__(self, *_):
        self.api.close()
        super().__exit__()

    def start(self):
        super().start()
        wait_until(self._is_healthy)

    def _is_healthy(self):
        assert self.process.poll() is None, self.log
        with contextlib.suppress(httpx2.TransportError):
            return self.api.get("/health").is_success


class PostgresServer:
    """A temporary PostgreSQL server that runs from the locally installed binaries."""

    @staticmethod
    def find_pg_ctl():
        path = shutil.which("pg_ctl") or max(Path("/usr/lib/postgresql").glob("*/bin/pg_ctl"), default=None)
        return None if path is None else str(path)

    def __enter__(self):
        self.directory = tempfile.mkdtemp()
        self.port = find_free_port()
        self.user = "nobody" if os.geteuid() == 0 else None  # PostgreSQL refuses to run as root
        if self.user:
            shutil.chown(self.directory, self.user)
        self._run_pg_ctl("initdb", "-o", "--username=swarmfit --auth=trust --encoding=UTF8 --locale=C --no-sync")
        self.start()
        return self

    def __exit__(self, *_):
        self.stop()
        shutil.rmtree(self.directory)

    def start(self):
        server_options = f"-h 127.0.0.1 -p {self.port} -k {self.directory} -F"  # -F turns fsync off
        self._run_pg_ctl("start", "-l", f"{self.directory}/log", "-o", server_options)

    def stop(self):
        """Stop the server without a clean shutdown, as in a crash."""
        self._run_pg_ctl("stop", "--mode=immediate")

    def create_database(self, options=""):
        """Create an empty database with these `CREATE DATABASE` options, and return its URL."""
        server_url = f"postgresql://swarmfit@127.0.0.1:{self.port}"
        name = f"test_{secrets.token_hex(4)}"
        with psycopg.connect(f"{server_url}/postgres", autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {name} {options}")
        return f"{server_url}/{name}"

    def _run_pg_ctl(self, *arguments):
        command = [self.find_pg_ctl(), *arguments, "-D", f"{self.directory}/data"]
        subprocess.run(command, user=self.user, cwd=self.directory, check=True, stdout=subprocess.DEVNULL)
