"""A client for notebooks and scripts. It imports no server module.

Methods return the API's JSON unchanged. The types below declare the most used fields; `/docs` lists them all.
"""

from collections.abc import Mapping, Sequence
from os import PathLike
from pathlib import Path
from typing import Any, Literal, NotRequired, Protocol, Self, TypedDict, cast

import httpx2
import orjson
from tqdm.auto import tqdm

from swarmfit.job_kinds import JobKind

Status = Literal["queued", "running", "succeeded", "failed", "cancelled"]
File = str | PathLike[str]
Rows = Sequence[Mapping[str, Any]] | Sequence[Sequence[Any]]


class DataFrame(Protocol):
    """A pandas or polars data frame."""

    @property
    def columns(self) -> Any: ...


class Dataset(TypedDict):
    id: str
    name: str
    rows: int
    features: list[dict[str, Any]]
    target: dict[str, Any]
    ignored: list[dict[str, str]]
    warnings: list[str]


class Study(TypedDict):
    id: str
    status: Status
    error: str | None
    progress: dict[str, Any]
    result: dict[str, Any]


class Job(Study):
    settings: dict[str, Any]
    model_id: str
    held_out_accuracy: float | None
    held_out_rmse: float | None


class Predictions(TypedDict):
    model_id: str
    classes: list[int | str]
    predictions: list[int | float | str | None]
    """One prediction per input row, or None for a withheld row."""
    probabilities: NotRequired[list[list[float] | None]]
    intervals: NotRequired[list[list[float] | None]]
    flags: list[dict[str, Any]]


class ServiceError(Exception):
    """A rejected request, a connection failure, or a job or study that did not succeed. The message gives the cause."""

    def __init__(self, message: str, status: int | None = None) -> None:
        super().__init__(message)
        self.status = status
        """The HTTP status code of a rejected request, otherwise None."""


class Client:
    """A connection to the service at `url`. `key` is an API key, and `progress` enables progress bars."""

    def __init__(self, url: str = "http://localhost:8000", key: str | None = None, *, progress: bool = True) -> None:
        headers = {"Authorization": f"Bearer {key.strip()}"} if key else {}
        url = url if "://" in url else f"http://{url}"
        self._http = httpx2.Client(base_url=url, headers=headers, timeout=httpx2.Timeout(600, connect=10))
        self._progress = progress

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._http.close()

    def upload(self, table: File | DataFrame, **fields: Any) -> Dataset:
        """Upload `table` as a dataset, and return its description.

        `fields` are those of `POST /datasets`, such as `target="outcome"` or `ignore=["batch"]`.
        """
        return cast(Dataset, self.send("/datasets", table, **fields))

    def run(self, dataset_id: str, kind: JobKind = "auto", **settings: Any) -> Job:
        """Submit a job, and return it once it has succeeded.

        `settings` are those of `POST /jobs`. A `KeyboardInterrupt` cancels the job.
        """
        return cast(Job, self._submit_and_wait("/jobs", {"dataset_id": dataset_id, "kind": kind, **settings}))

    def study(
        self, dataset_ids: Sequence[str], kind: JobKind, optimizers: Sequence[str | Mapping[str, Any]], **settings: Any
    ) -> Study:
        """Submit a study, and return it once it has succeeded.

        `settings` are those of `POST /studies`. A `KeyboardInterrupt` cancels the study.
        """
        body = {"dataset_ids": dataset_ids, "kind": kind, "optimizers": optimizers, **settings}
        return cast(Study, self._submit_and_wait("/studies", body))

    def predict(self, model_id: str, rows: File | DataFrame | Rows, **options: Any) -> Predictions:
        """Return the predictions for `rows` of the model with the id or alias `model_id`.

        Lists and NumPy arrays must be in the dataset's feature order. For a file or a data frame, the response also
        has the rows' `ids`. `options` may be `withhold`, `explain` and `coverage`.
        """
        if isinstance(rows, str | PathLike) or hasattr(rows, "columns"):
            return cast(Predictions, self.send(f"/models/{model_id}/predict", rows, **options))
        return cast(Predictions, self.request("POST", "/predict", {"model_id": model_id, "rows": rows, **options}))

    def evaluate(self, model_id: str, table: File | DataFrame, **fields: Any) -> dict[str, Any]:
        """Return the model's scores on the labelled rows of `table`."""
        return cast(dict[str, Any], self.send(f"/models/{model_id}/evaluate", table, **fields))

    def send(self, path: str, file: File | DataFrame, **fields: Any) -> Any:
        """Post a file, or a data frame as CSV, to any route that accepts an upload."""
        if isinstance(file, str | PathLike):
            with Path(file).expanduser().open("rb") as content:
                files = {"file": (Path(file).name, content)}
                return self.request("POST", path, files=files, data=_drop_none_values(fields))
        layout = {"header": True, "delimiter": ",", "decimal": ".", "encoding": "utf-8"}
        form = _drop_none_values(layout | fields)
        return self.request("POST", path, files={"file": ("table.csv", _to_csv(file))}, data=form)

    def wait(self, path: str) -> Any:
        """Poll `/jobs/ID` or `/studies/ID` until it succeeds, and return it. Use it to resume after a disconnection."""
        bar_format = "{desc} {percentage:3.0f}%|{bar}| {elapsed}<{remaining}"
        with tqdm(total=1.0, bar_format=bar_format, disable=not self._progress) as bar:
            while True:
                task = self.request("GET", path, headers={"Prefer": "wait=1"})
                bar.n = task["progress"]["fraction"]
                bar.set_description_str(task["status"])
                if task["status"] == "succeeded":
                    return task
                if task["status"] not in ("queued", "running"):
                    raise ServiceError(f"{path} finished with status {task['status']}. {task['error'] or ''}".strip())

    def request(self, method: str, path: str, json: object = None, **options: Any) -> Any:
        """Send a request to any route, with httpx2's `options`. Return the parsed JSON body, or else its bytes."""
        if json is not None:
            options["content"] = orjson.dumps(json, default=_to_json_value)
            options["headers"] = {"Content-Type": "application/json", **options.get("headers", {})}
        try:
            response = self._http.request(method, path, **options)
        except httpx2.TransportError as error:
            raise ServiceError(f"No response to {path} from swarmfit at {self._http.base_url}: {error}") from None
        content_type = response.headers.get("content-type")
        if response.is_success:
            return response.json() if content_type == "application/json" else response.content
        if content_type == "application/problem+json":
            message = response.json()["detail"]
        else:
            message = f"{path} returned {response.status_code} {response.reason_phrase}"
        raise ServiceError(message, response.status_code)

    def _submit_and_wait(self, collection: str, body: Mapping[str, Any]) -> Any:
        task = self.request("POST", collection, body)
        path = f"{collection}/{task['id']}"
        try:
            return self.wait(path)
        except KeyboardInterrupt:
            self.request("POST", f"{path}/cancel")
            raise


def _drop_none_values(fields: Mapping[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in fields.items() if value is not None}


def _to_csv(frame: Any) -> bytes:
    """Serialize `frame` as CSV. A pandas index is included only if it is named, as an index of sample ids is."""
    if hasattr(frame, "write_csv"):
        return str(frame.write_csv()).encode()
    return str(frame.to_csv(index=any(frame.index.names))).encode()


def _to_json_value(value: Any) -> object:
    """Convert NumPy arrays and scalars to Python values, and any other value, such as a date, to its text."""
    return value.tolist() if hasattr(value, "tolist") else str(value)
