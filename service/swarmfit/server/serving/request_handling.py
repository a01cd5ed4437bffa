"""Request parsing and response building shared by the prediction routes.

FastAPI's parsing, dependency injection and encoding would take longer than a prediction, so these routes bypass them
and declare their schemas only for OpenAPI. A thread handoff would too, so a small request is served on the event loop.
"""

import codecs
import json
from collections.abc import Callable
from functools import partial
from typing import Any

import orjson
from fastapi import Request, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.exceptions import RequestValidationError
from pydantic import ValidationError
from pydantic_core import from_json

from swarmfit.compiled import Float64Array
from swarmfit.errors import InvalidInput
from swarmfit.prediction.flags import MAX_FLAGS_PER_ROW
from swarmfit.prediction.predictor import Prediction, PredictionOptions, Predictor
from swarmfit.schema import Schema
from swarmfit.server.http.disconnects import monitor_connection
from swarmfit.server.http.downloads import build_csv_response, is_csv_requested
from swarmfit.server.http.memory_budget import MEMORY_PER_COMPRESSED_BYTE, reserve_decompression_memory, reserve_memory
from swarmfit.server.http.streaming import build_json_response, build_lazy_array
from swarmfit.server.models.dependencies import get_predictor
from swarmfit.server.serving.metrics import record_prediction_metrics
from swarmfit.tables import ParsedRows, ReadingOptions

MAX_INLINE_BODY_BYTES = 32_000
"""The size of the largest body that is parsed on the event loop."""
BYTES_PER_PROBABILITY = 32
"""The memory reserved per model output, including the copies made to build a response or compute scores."""
FIELDS_PER_FLAG = 3
WARNINGS_HEADER = "X-Warnings"
MAX_WARNINGS_HEADER_BYTES = 2000
"""The size limit of `WARNINGS_HEADER`. Proxies reject a response whose headers exceed a few thousand bytes."""

ParsedRequest = tuple[Float64Array, PredictionOptions, Callable[[Prediction], Response]]
"""The feature values, the prediction options, and a function that builds the protocol's response."""


async def read_body(request: Request) -> bytes:
    """Return the raw body of a non-multipart request. If it is compressed, reserve memory to decompress it."""
    if request.headers.get("content-type", "").startswith("multipart/"):
        raise InvalidInput("This route does not accept multipart form data. Send a file to /models/{id}/predict.")
    body = await request.body()
    if "content-encoding" in request.headers:
        await reserve_memory(MEMORY_PER_COMPRESSED_BYTE * len(body))
    return body


async def serve_prediction(
    request: Request,
    reference: str,
    predictor: Predictor,
    parse_request: Callable[[], ParsedRequest],
    *,
    parse_inline: bool,
) -> Response:
    """Parse a request, predict its rows, record metrics and return the response.

    `reference` is the model id or alias that the request named. If `parse_inline` is true, `parse_request` runs on the
    event loop, and so does the prediction if it is cheap. Everything else runs in the thread pool, and stops if
    the client disconnects.
    """
    values, options, build_response = parse_request() if parse_inline else await run_in_threadpool(parse_request)

    def predict_and_respond(check_cancelled: Callable[[], None] | None = None) -> Response:
        prediction = predictor.predict(values, options, check_cancelled)
        response = build_response(prediction)
        response.raw_headers.append((b"x-model-id", predictor.id.encode()))
        alias = "" if reference == predictor.id else reference
        record_prediction_metrics(alias, prediction)
        return response

    if parse_inline and len(values) <= predictor.max_inline_rows and not options.explain:
        return predict_and_respond()
    with monitor_connection(request.receive) as check_connection:
        await reserve_prediction_memory(predictor, len(values))
        return await run_in_threadpool(predict_and_respond, check_connection)


async def reserve_prediction_memory(predictor: Predictor, row_count: int) -> None:
    await reserve_memory(BYTES_PER_PROBABILITY * row_count * predictor.model.target.output_count)


async def serve_file_prediction(
    request: Request,
    reference: str,
    content: bytes,
    reading_options: ReadingOptions,
    prediction_options: PredictionOptions,
) -> Response:
    """Predict the rows of the file in `content`. The response is JSON, or CSV with `Accept: text/csv`."""
    predictor = await get_predictor(request, reference)
    limits = request.app.state.settings.limits

    def parse_request() -> ParsedRequest:
        rows = predictor.reader.parse_file(content, reading_options, limits)
        if is_csv_requested(request):
            build_response = partial(_build_csv_prediction_response, rows)
        else:
            build_response = partial(build_prediction_response, predictor, ids=rows.ids, warnings=rows.warnings)
        return rows.values, prediction_options, build_response

    await reserve_decompression_memory(content, len(content))
    return await serve_prediction(request, reference, predictor, parse_request, parse_inline=False)


def parse_json_body[Payload: Schema](body: bytes, schema_class: type[Payload], *, allow_nan: bool = False) -> Payload:
    """Parse `body` as JSON and validate it against `schema_class`.

    `allow_nan` accepts the nonstandard literal `NaN`. Python's JSON encoders write it for a missing number, and the
    clients of other serving protocols rely on it.
    """
    body = body.removeprefix(codecs.BOM_UTF8)
    try:
        fields = from_json(body) if allow_nan and b"NaN" in body else orjson.loads(body)
    except ValueError as error:
        hint = "" if allow_nan else " A missing value is null, not NaN."
        raise InvalidInput(f"The body is not valid JSON: {error}.{hint}") from error
    if not isinstance(fields, dict):
        raise InvalidInput(f"The body must be an object. Its fields are {', '.join(schema_class.model_fields)}.")
    try:
        return schema_class.model_validate(fields)
    except ValidationError as validation_error:
        errors = [{**error, "loc": ("body", *error["loc"])} for error in validation_error.errors()]
        raise RequestValidationError(errors) from validation_error


def build_prediction_response(predictor: Predictor, prediction: Prediction, **extra_fields: object) -> Response:
    """Serialize `prediction` in the `Predictions` schema, followed by `extra_fields`. Large arrays are streamed."""

    def get_output_rows(array: Float64Array, rows: slice) -> object:
        if len(prediction.withheld_rows):
            return prediction.mask_withheld(array[rows].tolist(), rows)
        return array[rows]

    row_count, output_count = prediction.outputs.shape
    fields: dict[str, object] = {"model_id": predictor.id, "classes": predictor.classes}
    fields["predictions"] = build_lazy_array(prediction.get_labels, row_count, output_count)
    for name, array in prediction.numeric_outputs.items():
        fields[name] = build_lazy_array(partial(get_output_rows, array), row_count, output_count)
    flags = prediction.flags
    fields["flags"] = build_lazy_array(flags.to_records, len(flags.flagged_rows), FIELDS_PER_FLAG * MAX_FLAGS_PER_ROW)
    if prediction.explanations is not None:
        fields["explanations"] = prediction.explanations
    return build_json_response(fields | extra_fields)


def _build_csv_prediction_response(rows: ParsedRows, prediction: Prediction) -> Response:
    """Return the file's id columns and the output columns as CSV, with the reader's warnings in a header."""
    output_columns = prediction.columns
    id_columns = [
        (f"{name} (in the file)" if name in output_columns else name, values) for name, values in rows.ids.items()
    ]
    response = build_csv_response([*id_columns, *output_columns.items()])
    if rows.warnings:
        response.headers[WARNINGS_HEADER] = _format_warnings_header(rows.warnings)
    return response


def _format_warnings_header(warnings: list[str], max_warning_length: int = MAX_WARNINGS_HEADER_BYTES) -> str:
    """Return `warnings` as a JSON array in printable ASCII, truncating the longest until it fits in the header."""
    truncated_warnings = [
        warning if len(warning) <= max_warning_length else f"{warning[:max_warning_length]}…" for warning in warnings
    ]
    header = json.dumps(truncated_warnings)
    if len(header) <= MAX_WARNINGS_HEADER_BYTES:
        return header
    return _format_warnings_header(warnings, max_warning_length // 2)


def describe_request_body(schema_class: type[Schema], *other_media_types: str) -> dict[str, Any]:
    """Return the `openapi_extra` that documents the body of a route that parses it without FastAPI."""
    schema = schema_class.model_json_schema()
    definitions = schema.pop("$defs", {})
    content = {"application/json": {"schema": _expand_references(schema, definitions)}}
    content |= {media_type: {"schema": {"type": "string"}} for media_type in other_media_types}
    return {"requestBody": {"required": True, "content": content}}


def _expand_references(node: Any, definitions: dict[str, Any]) -> Any:
    """Replace each `$ref` in the JSON Schema `node` with its definition.

    References to a schema's `$defs` would not resolve once the schema is embedded in the OpenAPI document.
    """
    if isinstance(node, list):
        return [_expand_references(item, definitions) for item in node]
    if not isinstance(node, dict):
        return node
    if "$ref" in node:
        definition_name = node["$ref"].rpartition("/")[2]
        return _expand_references(definitions[definition_name], definitions)
    return {key: _expand_references(value, definitions) for key, value in node.items()}
