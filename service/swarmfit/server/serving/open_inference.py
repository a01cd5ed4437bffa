"""The Open Inference Protocol (KServe's V2) over HTTP."""

import zlib
from functools import partial
from typing import Any

import numpy as np
import orjson
from fastapi import APIRouter, Request, Response
from sqlalchemy import select

from swarmfit import __version__
from swarmfit.compiled import Float64Array
from swarmfit.errors import InvalidInput, LimitExceeded, NotFound
from swarmfit.prediction.predictor import DEFAULT_PREDICTION_OPTIONS, Prediction, Predictor
from swarmfit.server.http.dependencies import DatabaseDependency
from swarmfit.server.http.problem_details import describe_errors
from swarmfit.server.http.streaming import build_json_response, build_lazy_array
from swarmfit.server.models.dependencies import PredictorCacheDependency, get_predictor
from swarmfit.server.models.records import ModelRecord
from swarmfit.server.serving.inference_schemas import (
    Datatype,
    InferenceRequest,
    InferenceResponse,
    ModelMetadata,
    ModelReadiness,
    ServerHealth,
    ServerMetadata,
    TensorMetadata,
)
from swarmfit.server.serving.request_handling import (
    MAX_INLINE_BODY_BYTES,
    ParsedRequest,
    describe_request_body,
    parse_json_body,
    read_body,
    serve_prediction,
)
from swarmfit.server.serving.tensors import DTYPE_BY_DATATYPE, TensorArray, encode_bytes_tensor, read_tensors
from swarmfit.tables.column_names import normalize_name

MODEL_VERSION = "1"
"""The only version of any model, because models are immutable."""
JSON_LENGTH_HEADER = "Inference-Header-Content-Length"
MAX_JSON_LENGTH_DIGITS = 19
"""The most digits accepted in `JSON_LENGTH_HEADER`. `int` raises on a very long string."""
BINARY_MEDIA_TYPE = "application/octet-stream"
GZIP_OR_ZLIB_WBITS = 32 + zlib.MAX_WBITS
DATATYPE_BY_DTYPE_KIND: dict[str, Datatype] = {"i": "INT64", "f": "FP64", "O": "BYTES"}
MISSING_LABEL_BY_DATATYPE: dict[Datatype, int | str] = {"INT64": np.iinfo(np.int64).min, "BYTES": ""}
"""The sentinel label of a withheld row, since a tensor has no null. No class can have one of these labels."""

router = APIRouter(prefix="/v2", tags=["protocols"])
MODEL_ERROR_RESPONSES = describe_errors(404, 409)
INFERENCE_ROUTE_OPTIONS: dict[str, Any] = {
    "response_model": InferenceResponse,
    "responses": {**MODEL_ERROR_RESPONSES, 200: {"content": {BINARY_MEDIA_TYPE: {}}}},
    "openapi_extra": describe_request_body(InferenceRequest),
}


@router.post("/models/{id}/infer", **INFERENCE_ROUTE_OPTIONS)
async def infer(id: str, request: Request) -> Response:
    """Predict the rows in the input tensors. `id` is a model id or an alias.

    Binary tensors may follow the JSON. The `Inference-Header-Content-Length` header then gives the length of the JSON
    in bytes.
    """
    body = await read_body(request)
    predictor = await get_predictor(request, id)
    parse_inline = len(body) <= MAX_INLINE_BODY_BYTES and "content-encoding" not in request.headers
    parse_request = partial(_parse_inference_request, id, request, body, predictor)
    return await serve_prediction(request, id, predictor, parse_request, parse_inline=parse_inline)


@router.post("/models/{id}/versions/{version}/infer", **INFERENCE_ROUTE_OPTIONS)
async def infer_with_version(id: str, version: str, request: Request) -> Response:
    """Predict the rows in the input tensors, as `POST /v2/models/{id}/infer` does. `version` must be `1`."""
    _check_version(version)
    return await infer(id, request)


@router.get("")
async def get_server_metadata() -> ServerMetadata:
    """Return the server's name, version and supported protocol extensions."""
    return ServerMetadata(name="swarmfit", version=__version__, extensions=["binary_tensor_data"])


@router.get("/health/live")
async def get_server_liveness() -> ServerHealth:
    """Report that the server accepts requests."""
    return ServerHealth(live=True, ready=True)


@router.get("/health/ready")
def get_server_readiness(database: DatabaseDependency) -> ServerHealth:
    """Return 503 unless models can be loaded from the database. Unlike `/ready`, this needs no compute process."""
    with database.open_read_session() as session:
        session.scalar(select(ModelRecord.id).limit(1))
    return ServerHealth(live=True, ready=True)


@router.get("/models/{id}", responses=MODEL_ERROR_RESPONSES)
def get_model_metadata(id: str, predictors: PredictorCacheDependency) -> ModelMetadata:
    """Describe the model's input and output tensors.

    `inputs` is one tensor of rows or, if the model uses a categorical column, one tensor for each column that it uses.
    """
    predictor = predictors.get(id)
    features = predictor.model.features
    if any(feature.categories for feature in features):
        inputs = [
            TensorMetadata(name=feature.name, datatype="BYTES" if feature.categories else "FP64", shape=[-1])
            for feature in features
        ]
    else:
        inputs = [TensorMetadata(name="rows", datatype="FP64", shape=[-1, len(predictor.schema.features)])]
    empty_prediction = predictor.predict(np.empty((0, len(features))))
    outputs = [
        TensorMetadata(name=name, datatype=DATATYPE_BY_DTYPE_KIND[array.dtype.kind], shape=[-1, *array.shape[1:]])
        for name, array in _build_output_arrays(predictor, empty_prediction).items()
    ]
    return ModelMetadata(name=id, versions=[MODEL_VERSION], platform="swarmfit", inputs=inputs, outputs=outputs)


@router.get("/models/{id}/versions/{version}", responses=MODEL_ERROR_RESPONSES)
def get_version_metadata(id: str, version: str, predictors: PredictorCacheDependency) -> ModelMetadata:
    """Describe the model's input and output tensors. `version` must be `1`."""
    _check_version(version)
    return get_model_metadata(id, predictors)


@router.get("/models/{id}/ready", responses=MODEL_ERROR_RESPONSES)
def get_model_readiness(id: str, predictors: PredictorCacheDependency) -> ModelReadiness:
    """Report that the model is ready, after loading it if it is not in memory."""
    predictors.get(id)
    return ModelReadiness(name=id, ready=True)


@router.get("/models/{id}/versions/{version}/ready", responses=MODEL_ERROR_RESPONSES)
def get_version_readiness(id: str, version: str, predictors: PredictorCacheDependency) -> ModelReadiness:
    """Report that the model is ready, after loading it if it is not in memory. `version` must be `1`."""
    _check_version(version)
    return get_model_readiness(id, predictors)


def _check_version(version: str) -> None:
    if version != MODEL_VERSION:
        raise NotFound(
            f"There is no version {version[:100]!r}. Models are immutable, so the only version is {MODEL_VERSION}."
        )


def _parse_inference_request(reference: str, request: Request, body: bytes, predictor: Predictor) -> ParsedRequest:
    if request.headers.get("content-encoding", "identity") != "identity":
        body = _decompress_body(body, request.app.state.settings.max_body_bytes)
    json_length = _parse_json_length(request, len(body))
    payload = parse_json_body(body[:json_length], InferenceRequest, allow_nan=True)
    arrays = list(read_tensors(payload.inputs, memoryview(body)[json_length:]))
    tensor_names = [tensor.name for tensor in payload.inputs]
    values = _read_feature_values(predictor, tensor_names, arrays)
    options = payload.parameters or DEFAULT_PREDICTION_OPTIONS
    return values, options, partial(_build_inference_response, reference, payload, predictor)


def _decompress_body(body: bytes, max_bytes: int) -> bytes:
    decompressor = zlib.decompressobj(GZIP_OR_ZLIB_WBITS)
    try:
        decompressed = decompressor.decompress(body, max_bytes + 1)
    except zlib.error as error:
        raise InvalidInput("The body has a Content-Encoding, but is neither gzip nor deflate data.") from error
    if len(decompressed) > max_bytes:
        raise LimitExceeded(
            f"The decompressed body exceeds {max_bytes:,} bytes. Send fewer rows, or raise SWARMFIT_MAX_BODY_BYTES."
        )
    if not decompressor.eof or decompressor.unused_data:
        raise InvalidInput("The compressed body is truncated or has trailing data. Send it again.")
    return decompressed


def _parse_json_length(request: Request, body_length: int) -> int:
    """Return the length in bytes of the JSON at the start of the body, which by default is the whole body."""
    header = request.headers.get(JSON_LENGTH_HEADER, str(body_length))
    is_integer = header.isdecimal() and len(header) <= MAX_JSON_LENGTH_DIGITS
    if not is_integer or int(header) > body_length:
        raise InvalidInput(f"{JSON_LENGTH_HEADER} must be the length in bytes of the JSON at the start of the body.")
    return int(header)


def _read_feature_values(predictor: Predictor, tensor_names: list[str], arrays: list[TensorArray]) -> Float64Array:
    """Convert one tensor of rows, or one named tensor per column, to the values that `predictor` takes."""
    feature_names = predictor.schema.features
    row_count = len(arrays[0])
    is_single_tensor = len(arrays) == 1
    if is_single_tensor and arrays[0].shape == (row_count, len(feature_names)):
        return predictor.reader.parse_json(arrays[0])

    # A single tensor that is not named after a feature is a tensor of rows with the wrong shape.
    is_malformed_matrix = is_single_tensor and normalize_name(tensor_names[0]) not in map(normalize_name, feature_names)
    column_shapes = ((row_count,), (row_count, 1))
    if is_malformed_matrix or any(array.shape not in column_shapes for array in arrays):
        raise InvalidInput(
            f"Send one tensor of shape [rows, {len(feature_names)}], in the order of the dataset's features, or a "
            "tensor of shape [rows] for each column, under the column's name."
        )
    records = np.rec.fromarrays([array.ravel() for array in arrays])
    return predictor.reader.parse_json(records, tensor_names)


def _build_output_arrays(predictor: Predictor, prediction: Prediction) -> dict[str, TensorArray]:
    """Return every output of `prediction` by tensor name, starting with `label` or, in regression, `prediction`."""
    text_arrays = {name: np.array(texts, object) for name, texts in prediction.text_outputs.items()}
    other_arrays = prediction.numeric_outputs | text_arrays
    if not predictor.classes:
        return {"prediction": prediction.predicted, **other_arrays}
    labels = predictor.typed_classes[prediction.predicted]
    datatype = DATATYPE_BY_DTYPE_KIND[labels.dtype.kind]
    labels[prediction.withheld_rows] = MISSING_LABEL_BY_DATATYPE[datatype]
    return {"label": labels, **other_arrays}


def _get_json_elements(array: TensorArray, chunk: slice) -> object:
    """Return `array[chunk]` in a form that orjson serializes. It does not support object arrays."""
    return array[chunk].tolist() if array.dtype == object else array[chunk]


def _encode_binary_tensor(array: TensorArray, datatype: Datatype) -> bytes:
    if datatype == "BYTES":
        return encode_bytes_tensor(array.tolist())
    return array.astype(DTYPE_BY_DATATYPE[datatype], copy=False).tobytes()


def _build_inference_response(
    reference: str, payload: InferenceRequest, predictor: Predictor, prediction: Prediction
) -> Response:
    arrays = _build_output_arrays(predictor, prediction)
    is_binary_by_name = payload.resolve_outputs(arrays)
    has_binary_output = any(is_binary_by_name.values())

    outputs = []
    binary_tensors = []
    for name, is_binary in is_binary_by_name.items():
        array = arrays[name]
        datatype = DATATYPE_BY_DTYPE_KIND[array.dtype.kind]
        tensor: dict[str, object] = {"name": name, "datatype": datatype, "shape": array.shape}
        if is_binary:
            encoded = _encode_binary_tensor(array, datatype)
            binary_tensors.append(encoded)
            tensor["parameters"] = {"binary_data_size": len(encoded)}
        elif has_binary_output:
            # A header must give the length of the JSON, so it cannot be streamed.
            tensor["data"] = _get_json_elements(array.ravel(), slice(None))
        else:
            tensor["data"] = build_lazy_array(partial(_get_json_elements, array.ravel()), array.size)
        outputs.append(tensor)

    document = {
        "model_name": reference,
        "model_version": MODEL_VERSION,
        "parameters": {"model_id": predictor.id},
        "outputs": outputs,
    }
    if payload.id is not None:
        document["id"] = payload.id
    if not has_binary_output:
        return build_json_response(document)
    json_bytes = orjson.dumps(document, option=orjson.OPT_SERIALIZE_NUMPY)
    body = b"".join([json_bytes, *binary_tensors])
    return Response(body, media_type=BINARY_MEDIA_TYPE, headers={JSON_LENGTH_HEADER: str(len(json_bytes))})
