"""Model export and import: ONNX for other runtimes, and an archive for other swarmfit installations."""

from typing import Any, Literal

from fastapi import APIRouter, Depends, Request, Response, UploadFile

from swarmfit.learning.serialization import FORMAT_VERSION
from swarmfit.prediction.archive import Manifest, read_archive, write_archive
from swarmfit.server.http.dependencies import DatabaseDependency
from swarmfit.server.http.downloads import build_download_headers
from swarmfit.server.http.memory_budget import reserve_memory
from swarmfit.server.http.problem_details import describe_errors
from swarmfit.server.models import store
from swarmfit.server.models.dependencies import PredictorCacheDependency, get_predictor
from swarmfit.server.models.schemas import ModelSummary

BINARY_MEDIA_TYPE = "application/octet-stream"
EXPORT_COPY_COUNT = 5
"""The number of in-memory copies of a model to reserve memory for while it is exported."""


async def _reserve_export_memory(id: str, request: Request) -> None:
    predictor = await get_predictor(request, id)
    await reserve_memory(EXPORT_COPY_COUNT * predictor.nbytes)


DOWNLOAD_ROUTE_OPTIONS: dict[str, Any] = {
    "dependencies": [Depends(_reserve_export_memory)],
    "response_class": Response,
    "responses": {
        200: {"content": {BINARY_MEDIA_TYPE: {"schema": {"type": "string", "format": "binary"}}}},
        **describe_errors(404, 409),
    },
}

router = APIRouter(prefix="/models", tags=["models"])


@router.get("/{id}/onnx", **DOWNLOAD_ROUTE_OPTIONS)
def get_onnx(
    id: str,
    predictors: PredictorCacheDependency,
    database: DatabaseDependency,
    input_type: Literal["float32", "float64"] = "float32",
) -> Response:
    """Download the model as an ONNX graph.

    The graph takes one tensor with the raw values of the model's `inputs`. It returns `probabilities` and `label`, or
    `prediction` in regression. The file contains training rows unless the model is a neural network or linear.
    """
    from swarmfit.prediction.onnx_export import to_onnx  # onnx is slow to import

    predictor = predictors.get(id)
    with database.open_read_session() as session:
        warnings = store.find_model(session, predictor.id).warnings
    return Response(
        to_onnx(predictor, input_type, warnings),
        media_type=BINARY_MEDIA_TYPE,
        headers=build_download_headers(id, "onnx"),
    )


@router.get("/{id}/export", **DOWNLOAD_ROUTE_OPTIONS)
def export_model(id: str, database: DatabaseDependency) -> Response:
    """Download the model as an archive for `POST /models/import`.

    The file contains training rows unless the model is a neural network or linear.
    """
    with database.open_read_session() as session:
        record = store.find_model(session, id)
        model = store.read_model(record)
        manifest = Manifest.model_validate(record, from_attributes=True)
    manifest = manifest.model_copy(update={"format_version": FORMAT_VERSION})
    return Response(
        write_archive(manifest, model),
        media_type=BINARY_MEDIA_TYPE,
        headers=build_download_headers(manifest.name or id, "swarmfit"),
    )


@router.post("/import", status_code=201)
def import_model(file: UploadFile, database: DatabaseDependency, response: Response) -> ModelSummary:
    """Import an archive from `GET /models/{id}/export`. The model gets a new id."""
    manifest, model = read_archive(file.file.read())
    with database.open_write_session() as session:
        model_id = store.save_model(session, model, manifest)
        response.headers["Location"] = f"/models/{model_id}"
        record = store.find_model(session, model_id)
        return ModelSummary.model_validate(record, from_attributes=True)
