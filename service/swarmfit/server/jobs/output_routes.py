"""The routes of a job's outputs: convergence curve, methods paragraph, feature table and held-out predictions."""

from typing import Annotated, Any

from fastapi import APIRouter, Depends, Request, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import PlainTextResponse
from orjson import Fragment
from pydantic_core import to_json

from swarmfit.errors import Conflict
from swarmfit.learning.evaluation.aggregation import HeldOutPredictions
from swarmfit.learning.results import FeatureResult, HeldOut
from swarmfit.learning.targets.classification import ClassificationTarget
from swarmfit.learning.targets.regression import RegressionTarget
from swarmfit.optimizers.history import History
from swarmfit.reports.methods_paragraph import build_methods_paragraph
from swarmfit.server.datasets.memory import reserve_dataset_memory
from swarmfit.server.datasets.store import load_row_identifiers
from swarmfit.server.http.dependencies import DatabaseDependency
from swarmfit.server.http.downloads import (
    CSV_RESPONSES,
    build_csv_response,
    build_partitioned_csv_response,
    is_csv_requested,
)
from swarmfit.server.http.memory_budget import reserve_memory
from swarmfit.server.http.problem_details import describe_errors
from swarmfit.server.http.streaming import build_json_response, build_lazy_array
from swarmfit.server.jobs.held_out_reader import MAX_READER_BYTES, HeldOutReader, count_prediction_bytes
from swarmfit.server.jobs.records import JobRecord
from swarmfit.server.jobs.schemas import FeatureTable, HeldOutRow, HeldOutTable
from swarmfit.server.storage.database import get_record
from swarmfit.tables.rows.csv_writer import iter_row_slices

MEMORY_PER_PREDICTION_BYTE = 25
"""The memory needed to serialize one stored byte of predictions, until they exceed one chunk."""

router = APIRouter(tags=["jobs"], responses=describe_errors(404))


@router.get("/jobs/{id}/history")
def get_job_history(id: str, database: DatabaseDependency) -> History:
    """Return the convergence curve of the search for the served model. It is updated while the job runs."""
    with database.open_read_session() as session:
        history = get_record(session, JobRecord, id).history
    return history or History(evaluations=[], best_fitness=[], iterations=[], seconds=[])


@router.get("/jobs/{id}/methods", response_class=PlainTextResponse, responses=describe_errors(409))
def get_job_methods(id: str, database: DatabaseDependency) -> str:
    """Return a paragraph for the methods section of a paper, generated from the job's settings and result."""
    with database.open_read_session() as session:
        job = get_record(session, JobRecord, id)
        return build_methods_paragraph(job.settings, job.require_result(), job.version)


@router.get("/jobs/{id}/features", response_model=FeatureTable, responses=CSV_RESPONSES | describe_errors(409))
def get_job_features(id: str, request: Request, database: DatabaseDependency) -> FeatureTable | Response:
    """List every feature of the dataset, whether selected or not. With `Accept: text/csv`, the response is CSV."""
    with database.open_read_session() as session:
        features = get_record(session, JobRecord, id).require_result().features
    if is_csv_requested(request):
        columns = {name: [getattr(feature, name) for feature in features] for name in FeatureResult.model_fields}
        columns["equivalents"] = ["; ".join(feature.equivalents) for feature in features]
        return build_csv_response(columns.items())
    return FeatureTable(items=features)


def _get_evaluated_job(id: str, database: DatabaseDependency) -> JobRecord:
    with database.open_read_session() as session:
        job = get_record(session, JobRecord, id)
    if job.require_result().held_out is None:
        raise Conflict("This job scored no held-out rows: it stopped early, or its evaluation.method was 'none'.")
    return job


EvaluatedJobDependency = Annotated[JobRecord, Depends(_get_evaluated_job)]


async def _reserve_held_out_memory(job: EvaluatedJobDependency, database: DatabaseDependency) -> None:
    await reserve_dataset_memory(job.dataset_id, database)
    stored_bytes = await run_in_threadpool(count_prediction_bytes, database, job.id)
    await reserve_memory(min(MEMORY_PER_PREDICTION_BYTE * stored_bytes, MAX_READER_BYTES))


@router.get(
    "/jobs/{id}/held-out-predictions",
    response_model=HeldOutTable,
    responses=CSV_RESPONSES | describe_errors(409),
    dependencies=[Depends(_reserve_held_out_memory)],
)
def get_held_out_predictions(job: EvaluatedJobDependency, request: Request, database: DatabaseDependency) -> Response:
    """List each held-out row with its prediction by a model that was not trained on it.

    With `Accept: text/csv`, the response is CSV. The rows' ids are read from the dataset, so the predictions are
    unavailable once the dataset is deleted.
    """
    with database.open_read_session() as session:
        identifiers = load_row_identifiers(session, job.dataset_id)
    reader = HeldOutReader(database, job.id)
    held_out = job.require_result().held_out
    classes = [score.label for score in held_out.classes] if isinstance(held_out, HeldOut) else []
    target = ClassificationTarget(classes=classes) if classes else RegressionTarget()

    def build_columns(predictions: HeldOutPredictions) -> tuple[dict[str, list[Any]], dict[str, list[Any]]]:
        """Return the id columns and the other scalar columns."""
        row_indices = predictions.rows.tolist()
        id_columns = {name: [values[index] for index in row_indices] for name, values in identifiers.ids.items()}
        return id_columns, {
            "row": identifiers.row_numbers[predictions.rows].tolist(),
            "fold": predictions.folds.tolist(),
            "label": target.to_original_labels(predictions.labels),
            "prediction": target.to_original_labels(predictions.predicted),
        }

    def build_csv_columns(row_slice: slice) -> list[tuple[str, Any]]:
        predictions = reader.read_rows(row_slice)
        id_columns, columns = build_columns(predictions)
        return [*id_columns.items(), *columns.items(), *target.build_output_columns(predictions.outputs).items()]

    def serialize_rows(row_slice: slice) -> Fragment:
        predictions = reader.read_rows(row_slice)
        id_columns, columns = build_columns(predictions)
        rows = [
            HeldOutRow(
                ids={name: values[index] for name, values in id_columns.items()},
                probabilities=outputs[: len(classes)].tolist(),
                **{name: values[index] for name, values in columns.items()},
            )
            for index, outputs in enumerate(predictions.outputs)
        ]
        return Fragment(to_json(rows))

    cells_per_row = len(identifiers.ids) + len(HeldOutRow.model_fields) + len(classes)
    if is_csv_requested(request):
        return build_partitioned_csv_response(map(build_csv_columns, iter_row_slices(reader.row_count, cells_per_row)))
    items = build_lazy_array(serialize_rows, reader.row_count, cells_per_row)
    return build_json_response({"classes": Fragment(to_json(classes)), "items": items})
