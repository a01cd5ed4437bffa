"""Idle CPU usage, then a load test with concurrent uploads, jobs, lists and predictions, on SQLite and PostgreSQL.

python -m benchmarks.load [--clients 64] [--seconds 60]
"""

import argparse
import random
import sys
import tempfile
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from http import HTTPStatus

import psutil

from benchmarks.helpers import wait_for_workers
from tests.servers import PostgresServer, ServerProcess, get_success_json, load_sklearn_table

WORKER_COUNT = 2
SETTLING_SECONDS = 5
IDLE_SECONDS = 30
MAX_IDLE_CPU_FRACTION = 0.03


def sum_cpu_seconds(processes):
    cpu_times = [process.cpu_times() for process in processes]
    return sum(times.user + times.system for times in cpu_times)


def measure_idle_cpu_fraction(server):
    """Return the fraction of one core that the API and its compute processes together use while idle."""
    api_process = psutil.Process(server.process.pid)
    processes = [api_process, *api_process.children()]
    initial_cpu_seconds = sum_cpu_seconds(processes)
    time.sleep(IDLE_SECONDS)
    return (sum_cpu_seconds(processes) - initial_cpu_seconds) / IDLE_SECONDS


def create_request_senders(api):
    """Return, by action name, a function that sends one request of that type and returns the response."""
    wine = load_sklearn_table("wine")
    dataset_id = api.upload_dataset(wine)
    job_body = {"dataset_id": dataset_id, "kind": "training", "preset": "paper", "budget": {"iterations": 20}}
    model_id = api.run_job(**job_body)["model_id"]
    prediction_body = {"model_id": model_id, "rows": wine.head(5).to_dict("records")}
    files = {"file": ("wine.csv", wine.to_csv(index=False))}
    return {
        "upload": lambda: api.post("/datasets", files=files),
        "job": lambda: api.post("/jobs", json=job_body, headers={"Prefer": "wait=30"}),
        "list": lambda: api.get("/jobs"),
        "prediction": lambda: api.post("/predict", json=prediction_body),
    }


def run_load_test(database_name, database_url, client_count, duration_seconds):
    """Print the measurements, and return whether idle CPU usage was within its limit and no request or job failed."""
    with ServerProcess(database_url=database_url, workers=WORKER_COUNT) as server:
        senders = create_request_senders(server.api)
        wait_for_workers(server.api, WORKER_COUNT)
        time.sleep(SETTLING_SECONDS)
        idle_cpu_fraction = measure_idle_cpu_fraction(server)
        deadline = time.monotonic() + duration_seconds

        def run_client(seed):
            rng = random.Random(seed)
            counts = Counter()
            while time.monotonic() < deadline:
                action = rng.choice(list(senders))
                response = senders[action]()
                counts[action, response.status_code] += 1
            return counts

        with ThreadPoolExecutor(client_count) as pool:
            response_counts = sum(pool.map(run_client, range(client_count)), Counter())
        failed_jobs = get_success_json(server.api.get("/jobs", params={"status": "failed"}))["items"]

    print(
        f"{database_name}: idle at {idle_cpu_fraction:.1%} of a core; "
        f"{response_counts.total()} requests; {len(failed_jobs)} failed jobs"
    )
    for (action, status_code), count in sorted(response_counts.items()):
        print(f"  {action} {status_code}: {count}")
    has_error_response = any(status_code >= HTTPStatus.BAD_REQUEST for _, status_code in response_counts)
    return idle_cpu_fraction < MAX_IDLE_CPU_FRACTION and not failed_jobs and not has_error_response


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--clients", type=int, default=64)
    parser.add_argument("--seconds", type=int, default=60)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as data_directory, PostgresServer() as postgres:
        database_urls = {"SQLite": f"sqlite:///{data_directory}/swarmfit.db", "PostgreSQL": postgres.create_database()}
        has_passed = [run_load_test(name, url, options.clients, options.seconds) for name, url in database_urls.items()]
    sys.exit(0 if all(has_passed) else 1)


if __name__ == "__main__":
    main()
