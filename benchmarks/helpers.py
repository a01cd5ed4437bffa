"""Shared benchmark utilities: server start-up, timing, synthetic data and Markdown output."""

import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.datasets import make_classification

from tests.servers import ServerProcess, get_success_json, load_sklearn_table, wait_until

MAX_INFORMATIVE_COLUMNS = 10


@contextmanager
def start_warm_server(worker_count):
    """Yield a server on a new SQLite database, after its workers have registered and one warm-up job has run."""
    with (
        tempfile.TemporaryDirectory() as data_directory,
        ServerProcess(data_dir=data_directory, workers=worker_count) as server,
    ):
        wait_for_workers(server.api, worker_count)
        dataset_id = server.api.upload_dataset(load_sklearn_table("iris"))
        server.api.run_job(dataset_id=dataset_id, kind="feature_selection")
        yield server


def wait_for_workers(api, worker_count):
    wait_until(lambda: len(get_success_json(api.get("/workers"))["items"]) == worker_count)


def measure_min_seconds(function, repeats=3):
    """Return the shortest wall-clock time of `repeats` calls to `function`, after one untimed warm-up call."""
    function()
    return min(measure_seconds(function) for _ in range(repeats))


def measure_seconds(function):
    """Return the wall-clock time of one call to `function`."""
    start_time = time.perf_counter()
    function()
    return time.perf_counter() - start_time


def compute_elapsed_seconds(start_timestamp, end_timestamp):
    """Return the seconds between two ISO 8601 timestamps of an API response."""
    return (pd.Timestamp(end_timestamp) - pd.Timestamp(start_timestamp)).total_seconds()


def generate_table(row_count, column_count, class_count=2):
    """Return a seeded classification table with features `x0`, `x1`, ... and the label in a last column, `class`."""
    values, labels = make_classification(
        row_count,
        column_count,
        n_informative=min(column_count, MAX_INFORMATIVE_COLUMNS),
        n_redundant=0,
        n_classes=class_count,
        n_clusters_per_class=1,
        random_state=0,
    )
    features = pd.DataFrame(np.round(values, 5)).add_prefix("x")
    return features.assign(**{"class": labels})


def get_peak_megabytes(process):
    """Return the peak resident set size of `process`. Linux only."""
    status = Path(f"/proc/{process.pid}/status").read_text()
    kilobytes = int(status.split("VmHWM:")[1].split()[0])
    return kilobytes / 1024


def format_shape(table):
    """Format the row count and the feature count of a `table` that includes its target column."""
    return f"{len(table):,} × {table.shape[1] - 1:,}"


def print_table_header(*column_names):
    print()
    print_table_row(*column_names)
    print("|" + "---|" * len(column_names))


def print_table_row(*cells):
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)
