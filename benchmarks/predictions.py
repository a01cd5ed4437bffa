"""Prediction latency over HTTP: against a baseline FastAPI service around scikit-learn, and while jobs run.

python -m benchmarks.predictions [--rows 10000] [--training-rows 2000] [--columns 20] [--seconds 0.5]

One client on one connection sends pre-encoded request bodies, and reads the responses without decoding them.
"""

import argparse
import json
import pickle
import socket
import subprocess
import sys
import tempfile
import time
import warnings
from contextlib import closing, contextmanager
from http.client import HTTPConnection
from typing import NamedTuple

import httpx2
import numpy as np
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import make_column_transformer
from sklearn.ensemble import VotingClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.neighbors import KNeighborsClassifier
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from benchmarks.helpers import (
    generate_table,
    get_peak_megabytes,
    measure_seconds,
    print_table_header,
    print_table_row,
    start_warm_server,
)
from tests.servers import find_free_port, get_success_json, wait_until

WORKER_COUNT = 2
JOBS_BY_MODEL = {
    "network": {"kind": "training"},
    "k-NN": {"kind": "feature_scaling", "k": 5},
    "linear": {"kind": "feature_scaling", "model": "linear"},
    "kernel": {"kind": "feature_scaling", "model": "kernel"},
    "blend": {"kind": "auto"},
}
SHORT_JOB_OPTIONS = {"seed": 0, "budget": {"iterations": 10}, "evaluation": {"method": "none"}}
LONG_JOB_OPTIONS = SHORT_JOB_OPTIONS | {"budget": {"seconds": 3600}}
SKLEARN_ACTIVATIONS = {"sigmoid": "logistic", "tanh": "tanh", "relu": "relu"}
MIN_REQUEST_COUNT = 3
MAX_EXPLAINED_ROWS = 100
LARGE_REQUEST_ROWS = 240_000
TAIL_DURATION_FACTOR = 6  # a 99th percentile needs more requests than a mean


class EncodedRequest(NamedTuple):
    """A POST request, in the argument order of `HTTPConnection.request`."""

    path: str
    body: bytes
    headers: dict[str, str]


def create_baseline_estimator(name, model):
    """Return the scikit-learn estimator closest to the model family or blend member `name`."""
    if name == "network":
        hidden_layers = model["layers"][1:-1]
        return MLPClassifier(hidden_layers, SKLEARN_ACTIVATIONS[model["activation"]], max_iter=20)
    if name == "blend":
        members = [(member, create_baseline_estimator(member, model)) for member in model["members"]]
        return VotingClassifier(members, voting="soft")
    if name.startswith(("linear", "ridge")):
        return LogisticRegression()
    if name == "knn":
        return KNeighborsClassifier(5, metric="manhattan")
    return CalibratedClassifierCV(SVC(), ensemble=False)


def fit_baseline_pipeline(model, table):
    """Return the scikit-learn pipeline closest to `model`, fitted on the columns of `table` that `model` reads."""
    feature_names = model["features"]
    used_indices = [feature_names.index(model_input["column"]) for model_input in model["inputs"]]
    scaler = StandardScaler()
    if len(used_indices) < len(feature_names):
        scaler = make_column_transformer((scaler, used_indices))
    pipeline = make_pipeline(scaler, create_baseline_estimator(model["settings"]["model"], model))
    # The MLP warns that it has not converged, which does not affect its prediction time.
    with warnings.catch_warnings(action="ignore"):
        return pipeline.fit(table[feature_names].to_numpy(), table["class"])


@contextmanager
def start_baseline_service(pipeline):
    """Serve `pipeline` from a subprocess, and yield its port."""
    port = find_free_port()

    def is_listening():
        assert process.poll() is None
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", port)) == 0

    with tempfile.NamedTemporaryFile() as file:
        pickle.dump(pipeline, file)
        file.flush()
        with subprocess.Popen([sys.executable, "-m", "benchmarks.baseline_service", file.name, str(port)]) as process:
            try:
                wait_until(is_listening)
                yield port
            finally:
                process.kill()


def encode_request(path, **arguments):
    request = httpx2.Request("POST", path, **arguments)
    return EncodedRequest(path, request.read(), dict(request.headers))


def encode_predict_request(model_id, frame, **options):
    return encode_request("/predict", json={"model_id": model_id, "rows": frame.to_numpy().tolist(), **options})


def encode_request_pairs(model_id, frame):
    """Return, by interface name, the requests for the rows of `frame` to swarmfit and to the baseline.

    The baseline has no tensor interface, so its JSON route is compared with both `/v2` encodings.
    """
    rows = frame.to_numpy()
    baseline_request = encode_request("/predict", json={"rows": rows.tolist()})

    infer_path = f"/v2/models/{model_id}/infer"
    tensor = {"name": "rows", "shape": rows.shape, "datatype": "FP64"}
    json_tensor_request = encode_request(infer_path, json={"inputs": [tensor | {"data": rows.ravel().tolist()}]})

    binary_tensor = tensor | {"parameters": {"binary_data_size": rows.nbytes}}
    json_header = json.dumps({"inputs": [binary_tensor], "parameters": {"binary_data_output": True}}).encode()
    binary_tensor_request = encode_request(
        infer_path,
        content=json_header + rows.tobytes(),
        headers={"Inference-Header-Content-Length": str(len(json_header))},
    )

    files = {"file": ("rows.csv", frame.to_csv(index=False))}

    def encode_file_requests(media_type):
        paths = f"/models/{model_id}/predict", "/file"
        return tuple(encode_request(path, files=files, headers={"Accept": media_type}) for path in paths)

    return {
        "`/predict`": (encode_predict_request(model_id, frame), baseline_request),
        "`/v2`, JSON": (json_tensor_request, baseline_request),
        "`/v2`, binary": (binary_tensor_request, baseline_request),
        "file to JSON": encode_file_requests("application/json"),
        "file to CSV": encode_file_requests("text/csv"),
    }


def measure_latencies(port, request, duration_seconds):
    """Return the latencies, in milliseconds, of repeating `request` for `duration_seconds`.

    At least `MIN_REQUEST_COUNT` requests are timed, after one untimed warm-up request.
    """
    with closing(HTTPConnection("127.0.0.1", port)) as connection:

        def send_request():
            connection.request("POST", *request)
            response = connection.getresponse()
            body = response.read()
            assert response.status == 200, body

        send_request()
        latencies = []
        deadline = time.monotonic() + duration_seconds
        while len(latencies) < MIN_REQUEST_COUNT or time.monotonic() < deadline:
            latencies.append(1000 * measure_seconds(send_request))
    return np.array(latencies)


def format_latency(latency, baseline_latency):
    """Return `latency` followed by its speedup over `baseline_latency`."""
    decimal_count = 2 if latency < 100 else 0
    return f"{latency:,.{decimal_count}f} ({baseline_latency / latency:.1f}×)"


def benchmark_against_baseline(api, models, training_table, queries, duration_seconds):
    port = api.base_url.port
    interface_names = list(encode_request_pairs("", queries.head(1)))
    print_table_header("model", "rows", *interface_names, "`explain`")
    for name, model in models.items():
        with start_baseline_service(fit_baseline_pipeline(model, training_table)) as baseline_port:
            for frame in queries.head(1), queries:
                explained_rows = frame.head(MAX_EXPLAINED_ROWS)
                explain_request = encode_predict_request(model["id"], explained_rows, explain=True)
                explain_latency = measure_latencies(port, explain_request, duration_seconds).mean()
                explain_cell = f"{explain_latency / len(explained_rows):.2f} per row"

                cells = []
                for request, baseline_request in encode_request_pairs(model["id"], frame).values():
                    latency = measure_latencies(port, request, duration_seconds).mean()
                    baseline_latency = measure_latencies(baseline_port, baseline_request, duration_seconds).mean()
                    cells.append(format_latency(latency, baseline_latency))
                print_table_row(name, f"{len(frame):,}", *cells, explain_cell)


def benchmark_large_request(server, model, queries):
    frame = queries.sample(LARGE_REQUEST_ROWS, replace=True, random_state=0)
    request = encode_predict_request(model["id"], frame)
    initial_megabytes = get_peak_megabytes(server.process)
    latency = measure_latencies(server.api.base_url.port, request, duration_seconds=0).mean()
    growth_megabytes = get_peak_megabytes(server.process) - initial_megabytes
    print_table_header("request body to `/predict`", "ms", "growth of peak memory")
    print_table_row(f"{len(request.body) / 1e6:.0f} MB", f"{latency:,.0f}", f"{growth_megabytes:,.0f} MB")


def benchmark_during_jobs(api, models, dataset_id, query, duration_seconds):
    """Compare each model's median latency on an idle server with its tail latency while every worker runs a job."""
    requests = {name: encode_predict_request(model["id"], query) for name, model in models.items()}

    def measure_model_latencies():
        port = api.base_url.port
        return {name: measure_latencies(port, request, duration_seconds) for name, request in requests.items()}

    def are_jobs_running():
        return all(api.get_job(job)["status"] == "running" for job in jobs)

    idle_latencies = measure_model_latencies()
    job_bodies = list(JOBS_BY_MODEL.values())[:WORKER_COUNT]
    jobs = [api.submit_job(dataset_id=dataset_id, **body, **LONG_JOB_OPTIONS) for body in job_bodies]
    wait_until(are_jobs_running)
    busy_latencies = measure_model_latencies()
    assert are_jobs_running()

    tail_header = f"99th percentile during {WORKER_COUNT} jobs, ms"
    print_table_header("one row to `/predict`", "idle median, ms", tail_header, "ratio")
    for name in models:
        idle_median = np.median(idle_latencies[name])
        busy_tail = np.percentile(busy_latencies[name], 99)
        print_table_row(name, f"{idle_median:.2f}", f"{busy_tail:.2f}", f"{busy_tail / idle_median:.1f}")


def train_models(api, dataset_id):
    """Run each job of `JOBS_BY_MODEL`, and return the API's description of each model, by name."""
    jobs = {
        name: api.run_job(dataset_id=dataset_id, **body, **SHORT_JOB_OPTIONS) for name, body in JOBS_BY_MODEL.items()
    }
    return {name: get_success_json(api.get(f"/models/{job['model_id']}")) for name, job in jobs.items()}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=10_000)
    parser.add_argument("--training-rows", type=int, default=2000)
    parser.add_argument("--columns", type=int, default=20)
    parser.add_argument("--seconds", type=float, default=0.5, help="duration of each measurement")
    options = parser.parse_args()

    table = generate_table(options.training_rows + options.rows, options.columns, class_count=3)
    training_table = table.head(options.training_rows)
    queries = table.tail(options.rows).drop(columns="class")
    with start_warm_server(WORKER_COUNT) as server:
        api = server.api
        dataset_id = api.upload_dataset(training_table)
        models = train_models(api, dataset_id)
        benchmark_large_request(server, models["network"], queries)
        benchmark_against_baseline(api, models, training_table, queries, options.seconds)
        benchmark_during_jobs(api, models, dataset_id, queries.head(1), TAIL_DURATION_FACTOR * options.seconds)


if __name__ == "__main__":
    main()
