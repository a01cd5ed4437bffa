"""Fault injection: jobs on PostgreSQL under random `kill -9`s and a database crash, compared with a fault-free run.

python -m benchmarks.faults [--jobs 500] [--kills 20]
"""

import argparse
import contextlib
import random
import sys
import time
from collections import Counter

import psutil

from tests.servers import CliProcess, PostgresServer, ServerProcess, get_success_json, load_sklearn_table, wait_until

JOB_KINDS = ["training", "feature_selection", "feature_scaling"]
PAGE_SIZE = 500
DATABASE_OUTAGE_SECONDS = 3
MAX_FAULT_DELAY_SECONDS = 0.5
FAULT_WINDOW_FRACTION = 0.8
"""The leading fraction of the jobs over which the faults are evenly spaced."""


@contextlib.contextmanager
def start_cluster(postgres, job_count):
    """Yield an API server and a list of two workers, on a new database whose queue admits `job_count` jobs."""
    settings = {"database_url": postgres.create_database(), "max_queued": job_count}
    with (
        ServerProcess(workers=0, **settings) as server,
        CliProcess("worker", workers=1, **settings) as first_worker,
        CliProcess("worker", workers=1, **settings) as second_worker,
    ):
        yield server, [first_worker, second_worker]


def submit_jobs(api, job_count):
    body = {
        "dataset_id": api.upload_dataset(load_sklearn_table("wine")),
        "preset": "paper",
        "budget": {"iterations": 60},
        "evaluation": {"folds": 3, "baselines": False},
    }
    return [api.submit_job(**body, kind=JOB_KINDS[seed % len(JOB_KINDS)], seed=seed) for seed in range(job_count)]


def iter_items(api, path):
    """Yield the items of every page of the list at `path`."""
    params = {"limit": PAGE_SIZE}
    while True:
        page = get_success_json(api.get(path, params=params))
        yield from page["items"]
        if not page["next"]:
            return
        params["cursor"] = page["next"]


def has_running_job(api):
    return bool(get_success_json(api.get("/jobs", params={"status": "running"}))["items"])


def kill_component(component, server, worker, postgres):
    """Kill `component` and restart it. A compute process is restarted by its worker's supervisor."""
    if component == "database":
        postgres.stop()
        time.sleep(DATABASE_OUTAGE_SECONDS)
        postgres.start()
    elif component == "compute process":
        compute_processes = wait_until(psutil.Process(worker.process.pid).children)
        compute_processes[0].kill()
    else:
        process = server if component == "API" else worker
        process.kill()
        process.start()


def collect_outcomes(api, jobs):
    """Wait for `jobs`, and return a (result, weights) tuple for each that succeeded and the error for each other."""
    finished_jobs = [api.wait_for_job(job) for job in jobs]
    return [api.get_reproducible_result(job) if job["status"] == "succeeded" else job["error"] for job in finished_jobs]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--jobs", type=int, default=500)
    parser.add_argument("--kills", type=int, default=20)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    rng = random.Random(options.seed)
    components = [*rng.choices(["API", "worker", "compute process"], k=options.kills), "database"]
    rng.shuffle(components)

    with PostgresServer() as postgres:
        with start_cluster(postgres, options.jobs) as (server, _):
            jobs = submit_jobs(server.api, options.jobs)
            expected_outcomes = collect_outcomes(server.api, jobs)
        with start_cluster(postgres, options.jobs) as (server, workers):
            jobs = submit_jobs(server.api, options.jobs)
            mid_job_fault_count = 0
            for fault_index, component in enumerate(components):
                job_index = int(FAULT_WINDOW_FRACTION * len(jobs) * fault_index / len(components))
                server.api.wait_for_job(jobs[job_index])
                time.sleep(rng.uniform(0, MAX_FAULT_DELAY_SECONDS))
                if has_running_job(server.api):
                    mid_job_fault_count += 1
                kill_component(component, server, rng.choice(workers), postgres)
            outcomes = collect_outcomes(server.api, jobs)
            model_counts = Counter(model["job_id"] for model in iter_items(server.api, "/models"))

    succeeded_count = sum(isinstance(outcome, tuple) for outcome in outcomes)
    identical_count = sum(actual == expected for actual, expected in zip(outcomes, expected_outcomes, strict=True))
    single_model_count = sum(model_counts[job["id"]] == 1 for job in jobs)
    print(f"Faults: {dict(Counter(components))}; {mid_job_fault_count} of them occurred while a job was running.")
    print(
        f"Of {len(jobs)} jobs, {succeeded_count} succeeded, {single_model_count} have exactly one model, "
        f"and {identical_count} match the fault-free run."
    )
    has_passed = succeeded_count == identical_count == single_model_count == len(jobs)
    sys.exit(0 if has_passed else 1)


if __name__ == "__main__":
    main()
