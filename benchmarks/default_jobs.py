"""Run time of default jobs over HTTP: against forward selection, by table shape, and by worker count.

python -m benchmarks.default_jobs [FILE.csv ...]      (numeric columns, and the label in one named `class`)
"""

import sys
from functools import partial
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
import psutil
from sklearn.ensemble import RandomForestClassifier
from sklearn.feature_selection import SequentialFeatureSelector
from sklearn.model_selection import permutation_test_score
from sklearn.neighbors import KNeighborsClassifier
from sklearn.preprocessing import scale

from benchmarks.helpers import (
    compute_elapsed_seconds,
    format_shape,
    generate_table,
    get_peak_megabytes,
    measure_seconds,
    print_table_header,
    print_table_row,
    start_warm_server,
)

WORKER_COUNT = 2
SHAPES = [(300, 30), (60, 20_000), (5000, 50), (50_000, 50), (500_000, 50)]
CROSS_VALIDATION_ROW_LIMIT = 100_000
JOB_KINDS = ["auto", "feature_selection", "feature_scaling", "training"]
MAIN_JOB_KINDS = ["auto", "feature_selection"]
"""The job kinds that are also timed on a regression target and with a permutation test."""
PERMUTATION_COUNT = 99
# On a larger table, scikit-learn's forward selection takes hours.
MAX_FORWARD_SELECTION_COLUMNS = 64
MAX_FORWARD_SELECTION_ROWS = 5000


def time_job(api, dataset_id, kind, **options):
    return measure_seconds(partial(api.run_job, dataset_id=dataset_id, kind=kind, seed=0, **options))


def time_forward_selection(table):
    """Return the seconds that scikit-learn's forward selection takes, or None if `table` is too large for it."""
    inputs = table.drop(columns="class")
    if inputs.shape[1] > MAX_FORWARD_SELECTION_COLUMNS or len(inputs) > MAX_FORWARD_SELECTION_ROWS:
        return None
    selector = SequentialFeatureSelector(KNeighborsClassifier(), cv=5)
    return measure_seconds(partial(selector.fit, scale(inputs), table["class"]))


def benchmark_files(paths):
    print_table_header("seconds", "rows × columns", *JOB_KINDS, "SequentialFeatureSelector")
    with start_warm_server(WORKER_COUNT) as server:
        for path in map(Path, paths):
            table = pd.read_csv(path)
            dataset_id = server.api.upload_dataset(table)
            job_cells = [f"{time_job(server.api, dataset_id, kind):.2f}" for kind in JOB_KINDS]
            peer_seconds = time_forward_selection(table)
            peer_cell = "not run" if peer_seconds is None else f"{peer_seconds:.1f}"
            print_table_row(path.name.split(".")[0], format_shape(table), *job_cells, peer_cell)


def benchmark_shapes():
    regression_headers = [f"{kind}, regression" for kind in MAIN_JOB_KINDS]
    print_table_header("seconds", *JOB_KINDS, *regression_headers, "peak memory of a process")
    for row_count, column_count in SHAPES:
        table = generate_table(row_count, column_count).round(3)
        regression_target = table["class"] + np.sin(table["x0"]) + table["x1"] / 2
        regression_table = table.assign(**{"class": regression_target.round(3)})
        has_folds = row_count < CROSS_VALIDATION_ROW_LIMIT
        evaluation = {"method": "auto" if has_folds else "none"}

        with start_warm_server(WORKER_COUNT) as server:
            api = server.api
            classification_id = api.upload_dataset(table)
            regression_id = api.upload_dataset(regression_table)
            timings = [time_job(api, classification_id, kind, evaluation=evaluation) for kind in JOB_KINDS]
            timings += [time_job(api, regression_id, kind, evaluation=evaluation) for kind in MAIN_JOB_KINDS]
            compute_processes = psutil.Process(server.process.pid).children()
            peak_megabytes = max(map(get_peak_megabytes, compute_processes))

        label = format_shape(table) if has_folds else f"{format_shape(table)}, no folds"
        print_table_row(label, *(f"{seconds:.2f}" for seconds in timings), f"{peak_megabytes:,.0f} MB")


def benchmark_permutation_tests():
    table = generate_table(100, 200)
    print_table_header(f"{PERMUTATION_COUNT} permutations, seconds", *MAIN_JOB_KINDS, "scikit-learn, random forest")
    with start_warm_server(WORKER_COUNT) as server:
        dataset_id = server.api.upload_dataset(table)
        evaluation = {"permutations": PERMUTATION_COUNT}
        timings = [time_job(server.api, dataset_id, kind, evaluation=evaluation) for kind in MAIN_JOB_KINDS]
    run_peer_test = partial(
        permutation_test_score,
        RandomForestClassifier(),
        table.drop(columns="class"),
        table["class"],
        n_permutations=PERMUTATION_COUNT,
        n_jobs=WORKER_COUNT,
    )
    timings.append(measure_seconds(run_peer_test))
    print_table_row(format_shape(table), *(f"{seconds:.1f}" for seconds in timings))


def run_jobs(table, cases, worker_count):
    """Return the seconds and the result of a job for each (job kind, evaluation method) in `cases`."""
    outcomes = []
    with start_warm_server(worker_count) as server:
        dataset_id = server.api.upload_dataset(table)
        for kind, method in cases:
            job = server.api.run_job(dataset_id=dataset_id, kind=kind, seed=0, evaluation={"method": method})
            seconds = compute_elapsed_seconds(job["created_at"], job["ended_at"])
            outcomes.append((seconds, server.api.get_reproducible_result(job)))
    return outcomes


def benchmark_parallel_speedup():
    table = generate_table(5000, 40)
    cases = list(product(["auto", "training"], ["auto", "none"]))
    serial_outcomes = run_jobs(table, cases, worker_count=1)
    parallel_outcomes = run_jobs(table, cases, worker_count=2)

    print_table_header(format_shape(table), "evaluation", "1 process", "2 processes", "ratio", "same result")
    for case, serial_outcome, parallel_outcome in zip(cases, serial_outcomes, parallel_outcomes, strict=True):
        serial_seconds, serial_result = serial_outcome
        parallel_seconds, parallel_result = parallel_outcome
        print_table_row(
            *case,
            f"{serial_seconds:.1f} s",
            f"{parallel_seconds:.1f} s",
            f"{serial_seconds / parallel_seconds:.2f}",
            serial_result == parallel_result,
        )


def main(paths):
    if paths:
        benchmark_files(paths)
    else:
        benchmark_parallel_speedup()
        benchmark_permutation_tests()
        benchmark_shapes()


if __name__ == "__main__":
    main(sys.argv[1:])
