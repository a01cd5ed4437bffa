"""Predictions for rows sent as JSON or as a file, and scores on a labelled file."""

from functools import partial
from typing import Annotated

from fastapi import APIRouter, Depends, Form, Request, Response, UploadFile
from fastapi.concurrency import run_in_threadpool

from swarmfit.errors import InvalidInput
from swarmfit.prediction.predictor import PredictionOptions
from swarmfit.server.http.dependencies import SettingsDependency
from swarmfit.server.http.downloads import CSV_RESPONSES
from swarmfit.server.http.memory_budget import reserve_decompression_memory
from swarmfit.server.http.problem_details import describe_errors
from swarmfit.server.models.dependencies import get_predictor
from swarmfit.server.serving.request_handling import (
    MAX_INLINE_BODY_BYTES,
    ParsedRequest,
    build_prediction_response,
    describe_request_body,
    parse_json_body,
    read_body,
    reserve_prediction_memory,
    serve_file_prediction,
    serve_prediction,
)
from swarmfit.server.serving.schemas import FilePredictions, PredictionRequest, Predictions
from swarmfit.tables import ReadingOptions
from swarmfit.workflows import cohort_scoring
from swarmfit.workflows.cohort_scoring import CohortScores, NumberCohortScores, ScoredCohort

MIN_LABELLED_ROW_BYTES = len("1,a\n")

router = APIRouter(tags=["predictions"], responses=describe_errors(404, 409, 422))


class TableUpload(ReadingOptions):
    """A table file, and the options for reading it."""

    file: UploadFile
    """The table, in any format that is supported for datasets."""


TableUploadForm = Annotated[TableUpload, Form(media_type="multipart/form-data")]


class RowsUpload(PredictionOptions, TableUpload):
    """A file of rows to predict, with reading and prediction options."""


@router.post("/predict", response_model=Predictions, openapi_extra=describe_request_body(PredictionRequest))
async def predict(request: Request) -> Response:
    """Predict rows sent as JSON.

    Rows with named columns need only the columns that the model uses. Other columns are ignored.
    """
    body = await read_body(request)
    parse_inline = len(body) <= MAX_INLINE_BODY_BYTES
    if parse_inline:
        payload = parse_json_body(body, PredictionRequest)
    else:
        payload = await run_in_threadpool(parse_json_body, body, PredictionRequest)
    if not isinstance(payload.rows, list):
        raise InvalidInput("The body must be an object with model_id and rows, and rows must be an array of rows.")

    predictor = await get_predictor(request, payload.model_id)

    def parse_request() -> ParsedRequest:
        values = predictor.reader.parse_json(payload.rows, payload.columns)
        return values, payload, partial(build_prediction_response, predictor)

    return await serve_prediction(request, payload.model_id, predictor, parse_request, parse_inline=parse_inline)


@router.post("/models/{id}/predict", response_model=FilePredictions, responses=CSV_RESPONSES)
async def predict_file(
    id: str, upload: Annotated[RowsUpload, Form(media_type="multipart/form-data")], request: Request
) -> Response:
    """Predict each row of a file, and return the predictions with the file's id columns.

    `id` is a model id or an alias. The response is JSON, or CSV with `Accept: text/csv`.
    """
    content = await upload.file.read()
    return await serve_file_prediction(request, id, content, reading_options=upload, prediction_options=upload)


async def _score_uploaded_cohort(
    id: str, upload: TableUploadForm, request: Request, response: Response, settings: SettingsDependency
) -> ScoredCohort:
    predictor = await get_predictor(request, id)
    content = await upload.file.read()
    response.headers["X-Model-Id"] = predictor.id
    await reserve_decompression_memory(content, len(content))
    estimated_row_count = len(content) // MIN_LABELLED_ROW_BYTES
    await reserve_prediction_memory(predictor, estimated_row_count)
    return await run_in_threadpool(cohort_scoring.evaluate_model, predictor, content, upload, settings.limits)


ScoredCohortDependency = Annotated[ScoredCohort, Depends(_score_uploaded_cohort)]


@router.post("/models/{id}/evaluate")
async def evaluate_model(cohort: ScoredCohortDependency) -> CohortScores | NumberCohortScores:
    """Score the model on a labelled file, such as an external validation cohort. Nothing is stored."""
    return cohort.scores
