"""The REST API of MLflow's scoring server, rooted at each model's URL."""

from functools import partial
from typing import Annotated, Any

from fastapi import APIRouter, Request, Response
from fastapi.responses import PlainTextResponse
from pydantic import ConfigDict, SkipValidation

from swarmfit import __version__
from swarmfit.errors import InvalidInput
from swarmfit.prediction.predictor import DEFAULT_PREDICTION_OPTIONS, PredictionOptions, Predictor
from swarmfit.schema import Schema
from swarmfit.server.http.downloads import CSV_RESPONSES
from swarmfit.server.http.problem_details import describe_errors
from swarmfit.server.models.dependencies import PredictorCacheDependency, get_predictor
from swarmfit.server.serving import request_handling
from swarmfit.server.serving.schemas import Cell, FilePredictions, Predictions, Rows
from swarmfit.tables import ReadingOptions

INPUT_FIELDS = ("dataframe_split", "dataframe_records", "instances", "inputs")

router = APIRouter(tags=["protocols"], responses=describe_errors(404, 409, 422))

Tensor = list[Cell] | list[list[Cell]]
RowsOrColumns = Annotated[
    Rows | list[dict[str, list[Cell]]] | dict[str, Tensor] | dict[str, Cell] | None, SkipValidation
]


class SplitFrame(Schema):
    """A data frame as pandas serializes it with `orient="split"`. Its index is ignored."""

    model_config = ConfigDict(extra="ignore")

    columns: list[str | int] | None = None
    data: Annotated[list[list[Cell]], SkipValidation]

    @property
    def column_names(self) -> list[str] | None:
        """The column names, or None if they are absent or are pandas' default labels 0, 1, 2, …"""
        if self.columns is None or self.columns == list(range(len(self.columns))):
            return None
        return [str(name) for name in self.columns]


class Params(PredictionOptions):
    """Prediction options. Unknown parameters are ignored, as MLflow ignores those that a model does not declare."""

    model_config = ConfigDict(extra="ignore")


class Invocation(Schema):
    """An MLflow scoring request.

    Set exactly one of `dataframe_split`, `dataframe_records`, `instances` and `inputs`. Unknown keys are ignored.
    """

    model_config = ConfigDict(extra="allow", json_schema_extra={"examples": [{"inputs": [[5.1, 3.5, 1.4, 0.2]]}]})

    dataframe_split: SplitFrame | None = None
    dataframe_records: RowsOrColumns = None
    instances: RowsOrColumns = None
    inputs: RowsOrColumns = None
    """Rows as `/predict` accepts them, or an object with either one tensor per column or one tensor of rows."""
    params: Params | None = None


@router.post(
    "/models/{id}/invocations",
    response_model=Predictions | FilePredictions,
    responses=CSV_RESPONSES,
    openapi_extra=request_handling.describe_request_body(Invocation, "text/csv"),
)
async def invoke_model(id: str, request: Request) -> Response:
    """Predict the rows of an MLflow scoring request, sent as JSON or CSV. `id` is a model id or an alias."""
    body = await request_handling.read_body(request)
    content_type = request.headers.get("content-type", "").lower()
    if content_type.startswith(("text/csv", "application/csv")):
        return await request_handling.serve_file_prediction(
            request, id, body, ReadingOptions(), DEFAULT_PREDICTION_OPTIONS
        )
    predictor = await get_predictor(request, id)
    parse_request = partial(_parse_invocation, body, predictor)
    parse_inline = len(body) <= request_handling.MAX_INLINE_BODY_BYTES
    return await request_handling.serve_prediction(request, id, predictor, parse_request, parse_inline=parse_inline)


@router.get("/models/{id}/ping", response_class=PlainTextResponse)
def ping_model(id: str, predictors: PredictorCacheDependency) -> str:
    """Report that the model is ready, after loading it if it is not in memory."""
    predictors.get(id)
    return "\n"


@router.get("/models/{id}/version", response_class=PlainTextResponse)
def get_scoring_version(id: str, predictors: PredictorCacheDependency) -> str:
    """Return the swarmfit version. MLflow's scoring server returns the MLflow version from this route."""
    predictors.get(id)
    return __version__


def _parse_invocation(body: bytes, predictor: Predictor) -> request_handling.ParsedRequest:
    invocation = request_handling.parse_json_body(body, Invocation, allow_nan=True)
    field_values = (getattr(invocation, field) for field in INPUT_FIELDS)
    inputs = [value for value in field_values if value is not None]
    if len(inputs) != 1:
        raise InvalidInput(f"The body must have exactly one of {', '.join(INPUT_FIELDS)}.")
    if "columns" in invocation.model_fields_set:  # ignoring it would silently read the values in the wrong order
        raise InvalidInput("`columns` belongs inside `dataframe_split`, beside `data`.")
    rows, column_names = _convert_input_to_rows(inputs[0], len(predictor.schema.features))
    values = predictor.reader.parse_json(rows, column_names)
    options = invocation.params or DEFAULT_PREDICTION_OPTIONS
    return values, options, partial(request_handling.build_prediction_response, predictor)


def _convert_input_to_rows(data: object, feature_count: int) -> tuple[list[Any], list[str] | None]:
    """Convert any of MLflow's input formats to the `rows` and `columns` of a `/predict` request."""
    match data:
        case SplitFrame(data=list()):
            return data.data, data.column_names
        case list([first_row, *_]) if _is_tensor_dict(first_row):
            if not all(isinstance(row, dict) and row.keys() == first_row.keys() for row in data):
                raise InvalidInput("Every row must be an object with the same tensors as the first.")
            tensors = {name: [row[name] for row in data] for name in first_row}
            return _convert_tensors_to_rows(tensors, feature_count)
        case list():
            return data, None
        case dict() if _is_tensor_dict(data):
            return _convert_tensors_to_rows(data, feature_count)
        case dict():
            return [data], None
    raise InvalidInput("Send an array of rows, or an object with an array for each column.")


def _is_tensor_dict(data: object) -> bool:
    return isinstance(data, dict) and bool(data) and all(isinstance(tensor, list) for tensor in data.values())


def _convert_tensors_to_rows(tensors: dict[str, list[Any]], feature_count: int) -> tuple[list[Any], list[str] | None]:
    """Convert named tensors to rows and column names.

    `tensors` holds either one tensor of rows under any name, or one tensor of shape [rows] or [rows, 1] per column.
    """
    match list(tensors.values()):
        case [[list(first_row), *_] as rows] if len(first_row) > 1 or feature_count == 1:
            return list(rows), None
    column_lengths = set(map(len, tensors.values()))
    if len(column_lengths) > 1:
        raise InvalidInput("The columns differ in length. Send null for a missing value.")
    columns = map(_flatten_column, tensors.values())
    return list(zip(*columns, strict=True)), list(tensors)


def _flatten_column(column: list[Any]) -> list[Any]:
    """Flatten a column of shape [rows, 1]. Cells of any other shape are left for the row reader to reject."""
    if column and isinstance(column[0], list):
        return [cell[0] if isinstance(cell, list) and len(cell) == 1 else cell for cell in column]
    return column
