"""Studies over HTTP: queue overhead, two-process speedup, Bhandare and Kaur's table 3, and a job's queueing delay.

python -m benchmarks.studies
"""

import statistics
import time
from functools import partial
from typing import NamedTuple

from benchmarks.helpers import (
    compute_elapsed_seconds,
    measure_seconds,
    print_table_header,
    print_table_row,
    start_warm_server,
)
from tests.servers import get_success_json, load_sklearn_table, wait_until

PAPER_OPTIONS = {"kind": "training", "preset": "paper", "seed": 0}
TARGET_RUN_SECONDS = 0.05
RUN_COUNT = 100
ROUND_COUNT = 5
CALIBRATION_EVALUATIONS = 60_000
CALIBRATION_RUN_COUNT = 10
BACKGROUND_RUN_COUNT = 1000
DELAYED_JOB_COUNT = 20


class StudyTiming(NamedTuple):
    wall_seconds: float
    """The time from POST to the final response."""
    search_seconds: float
    """The search time, summed over the study's runs."""


def run_study(api, **body):
    """Submit a study, wait for it to succeed, and return it."""
    study = get_success_json(api.post("/studies", json=body))
    while study["status"] in ("queued", "running"):
        study = get_success_json(api.get(f"/studies/{study['id']}", headers={"Prefer": "wait=60"}))
    assert study["status"] == "succeeded", study["error"]
    return study


def build_study_body(dataset_id, evaluation_count, run_count):
    return PAPER_OPTIONS | {
        "dataset_ids": [dataset_id],
        "optimizers": ["gwo"],
        "budget": {"evaluations": evaluation_count},
        "repeats": run_count,
    }


def time_study(api, dataset_id, evaluation_count, run_count):
    body = build_study_body(dataset_id, evaluation_count, run_count)
    start_time = time.perf_counter()
    study = run_study(api, **body)
    wall_seconds = time.perf_counter() - start_time
    mean_search_seconds = study["result"]["summary"][0]["seconds"]["mean"]
    return StudyTiming(wall_seconds, mean_search_seconds * run_count)


def calibrate_evaluation_count(api, dataset_id):
    """Return the evaluation budget at which one run takes about `TARGET_RUN_SECONDS`."""
    timing = time_study(api, dataset_id, CALIBRATION_EVALUATIONS, CALIBRATION_RUN_COUNT)
    evaluations_per_second = CALIBRATION_EVALUATIONS * CALIBRATION_RUN_COUNT / timing.search_seconds
    return round(evaluations_per_second * TARGET_RUN_SECONDS)


def time_paper_table(api, dataset_id):
    """Return the seconds of the study that reproduces Bhandare and Kaur's table 3."""
    body = PAPER_OPTIONS | {"dataset_ids": [dataset_id], "optimizers": ["pso", "firefly", "gwo"]}
    return measure_seconds(partial(run_study, api, **body))


def measure_queueing_delays(api, dataset_id, evaluation_count):
    """Return the seconds from creation to start of each of several jobs, while a study occupies every process."""
    body = build_study_body(dataset_id, evaluation_count, BACKGROUND_RUN_COUNT)
    study = get_success_json(api.post("/studies", json=body))
    study_path = f"/studies/{study['id']}"
    wait_until(lambda: get_success_json(api.get(study_path))["status"] == "running")

    delays = []
    for job_index in range(DELAYED_JOB_COUNT):
        time.sleep(0.02 * job_index)  # varies the point of a batch at which the job arrives
        job = api.run_job(**PAPER_OPTIONS, dataset_id=dataset_id)
        delays.append(compute_elapsed_seconds(job["created_at"], job["started_at"]))

    study = get_success_json(api.post(f"{study_path}/cancel", headers={"Prefer": "wait=60"}))
    assert study["status"] == "cancelled"
    return delays


def main():
    with start_warm_server(1) as serial_server, start_warm_server(2) as parallel_server:
        apis = {1: serial_server.api, 2: parallel_server.api}
        iris = load_sklearn_table("iris")
        dataset_ids = {process_count: api.upload_dataset(iris) for process_count, api in apis.items()}
        evaluation_count = calibrate_evaluation_count(apis[1], dataset_ids[1])

        # The servers alternate, so that drift in the machine's speed affects both equally.
        timings = {process_count: [] for process_count in apis}
        for _ in range(ROUND_COUNT):
            for process_count, api in apis.items():
                timing = time_study(api, dataset_ids[process_count], evaluation_count, RUN_COUNT)
                timings[process_count].append(timing)
        serial_seconds = statistics.median(timing.wall_seconds for timing in timings[1])

        print(f"{RUN_COUNT} runs of about {1000 * TARGET_RUN_SECONDS:.0f} ms; medians of {ROUND_COUNT}.")
        print_table_header("processes", "study", "overhead", "speedup", "Table 3", "queueing delay: median", "maximum")
        for process_count, api in apis.items():
            wall_seconds = statistics.median(timing.wall_seconds for timing in timings[process_count])
            overhead = statistics.median(
                timing.wall_seconds * process_count / timing.search_seconds - 1 for timing in timings[process_count]
            )
            paper_table_seconds = time_paper_table(api, dataset_ids[process_count])
            delays = measure_queueing_delays(api, dataset_ids[process_count], evaluation_count)
            print_table_row(
                process_count,
                f"{wall_seconds:.2f} s",
                f"{overhead:.0%}",
                f"{serial_seconds / wall_seconds:.2f}",
                f"{paper_table_seconds:.2f} s",
                f"{statistics.median(delays):.2f} s",
                f"{max(delays):.2f} s",
            )


if __name__ == "__main__":
    main()
