"""Upload time, from request to response, against polars reading the same CSV and writing Parquet.

python -m benchmarks.upload [--scale 1] [--repeats 3]

Each upload goes to a new server on SQLite, so that the growth in peak memory is due to that upload alone.
"""

import argparse
import gzip
import io
import statistics
import sys
import tempfile
import threading
import time
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import psutil

from benchmarks.helpers import measure_min_seconds, measure_seconds, print_table_header, print_table_row
from tests.servers import ServerProcess, get_success_json, wait_until

SHAPES = {"short": (50_000, 20), "tall": (500_000, 20), "wide": (100, 20_000)}
MAX_POLARS_RATIO = 3
"""The goal for the upload time of the tall and wide tables, as a multiple of the polars time."""
MAX_GROWTH_FACTOR = 12
"""The goal for the growth of time and memory from the short table to the tall one, which has ten times the rows."""
MEMORY_SAMPLING_SECONDS = 0.005
MAX_IDLE_CPU_PERCENT = 10


def generate_csv(row_count, column_count):
    """Return a CSV file, as bytes, with normally distributed features and random labels in a last column, `class`."""
    rng = np.random.default_rng(0)
    feature_names = [f"x{index}" for index in range(column_count - 1)]
    values = rng.normal(size=(row_count, len(feature_names))).round(5)
    labels = pl.Series("class", rng.choice(["a", "b", "c"], row_count))
    return pl.DataFrame(values, feature_names).with_columns(labels).write_csv().encode()


@contextmanager
def start_api_server():
    """Yield a server without workers, on a new SQLite database."""
    with tempfile.TemporaryDirectory() as data_directory, ServerProcess(data_dir=data_directory, workers=0) as server:
        yield server


def time_polars(csv_bytes):
    with tempfile.TemporaryDirectory() as output_directory:
        output_path = Path(output_directory, "table.parquet")
        return measure_seconds(lambda: pl.read_csv(csv_bytes).write_parquet(output_path))


def measure_upload(csv_bytes):
    """Return the seconds that one upload takes, and the peak growth of the server's resident memory in megabytes."""
    with start_api_server() as server:
        get_success_json(server.api.post("/datasets", files={"file": ("warm-up.csv", generate_csv(20, 3))}))
        process = psutil.Process(server.process.pid)
        # The server loads its compiled kernels in the background.
        wait_until(lambda: process.cpu_percent(0.2) < MAX_IDLE_CPU_PERCENT)
        resident_sizes = [process.memory_info().rss]
        upload_finished = threading.Event()

        def sample_memory():
            while not upload_finished.wait(MEMORY_SAMPLING_SECONDS):
                resident_sizes.append(process.memory_info().rss)

        threading.Thread(target=sample_memory, daemon=True).start()
        start_time = time.perf_counter()
        response = server.api.post("/datasets", files={"file": ("table.csv", csv_bytes)})
        seconds = time.perf_counter() - start_time
        upload_finished.set()
        get_success_json(response)
        return seconds, (max(resident_sizes) - resident_sizes[0]) / 1e6


def convert_to_formats(csv_bytes):
    """Return, by format name, the bytes of a file with the same table as `csv_bytes`."""
    frame = pl.read_csv(csv_bytes)
    parquet_file = io.BytesIO()
    frame.write_parquet(parquet_file)
    excel_file = io.BytesIO()
    pd.read_csv(io.BytesIO(csv_bytes)).to_excel(excel_file, index=False)
    attributes = "".join(f"@attribute {name} numeric\n" for name in frame.columns[:-1])
    arff_header = f"@relation r\n{attributes}@attribute class {{a,b,c}}\n@data\n".encode()
    _, _, data_lines = csv_bytes.partition(b"\n")
    return {
        "CSV": csv_bytes,
        "gzipped CSV": gzip.compress(csv_bytes),
        "space-delimited": csv_bytes.replace(b",", b"  "),
        "ARFF": arff_header + data_lines,
        "JSON records": frame.write_json().encode(),
        "JSON Lines": frame.write_ndjson().encode(),
        "Parquet": parquet_file.getvalue(),
        "xlsx": excel_file.getvalue(),
    }


def benchmark_formats(row_count=20_000, column_count=20):
    files = convert_to_formats(generate_csv(row_count, column_count))
    print_table_header(f"{row_count:,} × {column_count}", *files)
    with start_api_server() as server:

        def upload_file(content):
            dataset = get_success_json(server.api.post("/datasets", files={"file": ("table", content)}))
            assert dataset["rows"] == row_count

        timings = [measure_min_seconds(partial(upload_file, content), repeats=2) for content in files.values()]
        print_table_row("seconds", *(f"{seconds:.2f}" for seconds in timings))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--scale", type=float, default=1, help="multiplies each table's larger dimension")
    parser.add_argument("--repeats", type=int, default=3, help="measurements per table; the median is reported")
    options = parser.parse_args()

    print_table_header("table", "upload, s", "polars, s", "ratio", "memory, MB")
    costs = {}
    polars_ratios = {}
    for name, shape in SHAPES.items():
        row_count, column_count = (round(size * options.scale) if size == max(shape) else size for size in shape)
        csv_bytes = generate_csv(row_count, column_count)
        costs[name] = np.median([measure_upload(csv_bytes) for _ in range(options.repeats)], axis=0)
        seconds, megabytes = costs[name]
        polars_seconds = statistics.median(time_polars(csv_bytes) for _ in range(options.repeats))
        polars_ratios[name] = seconds / polars_seconds
        print_table_row(
            f"{row_count:,} × {column_count:,}",
            f"{seconds:.2f}",
            f"{polars_seconds:.2f}",
            f"{polars_ratios[name]:.1f}",
            f"{megabytes:.0f}",
        )

    time_growth, memory_growth = costs["tall"] / costs["short"]
    print(f"\nTen times the rows costs {time_growth:.1f} times the time and {memory_growth:.1f} times the memory.")
    benchmark_formats()

    worst_polars_ratio = max(polars_ratios["tall"], polars_ratios["wide"])
    worst_growth = max(time_growth, memory_growth)
    if worst_polars_ratio > MAX_POLARS_RATIO or worst_growth > MAX_GROWTH_FACTOR:
        sys.exit(
            f"A goal was missed: the ratio to polars is {worst_polars_ratio:.1f} (at most {MAX_POLARS_RATIO}), "
            f"and the growth factor is {worst_growth:.1f} (at most {MAX_GROWTH_FACTOR})."
        )


if __name__ == "__main__":
    main()
