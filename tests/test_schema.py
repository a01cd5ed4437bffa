import pytest
from pydantic import ValidationError

from swarmfit.server.datasets.schemas import DatasetRequest
from swarmfit.server.jobs.schemas import JobRequest
from swarmfit.server.serving.inference_schemas import InferenceRequest
from swarmfit.server.serving.mlflow import Invocation
from swarmfit.server.serving.schemas import PredictionRequest
from swarmfit.server.studies.schemas import StudyRequest

INVALID_ITEMS = [None] * 5000
UNKNOWN_FIELDS = dict.fromkeys(map(str, range(5000)))
JOB_REQUEST = {"dataset_id": "x", "kind": "training"}


@pytest.mark.parametrize(
    ("model_class", "body"),
    [
        (PredictionRequest, {"model_id": "x", "rows": [], "columns": INVALID_ITEMS}),
        (PredictionRequest, UNKNOWN_FIELDS | {"model_id": "x", "rows": []}),
        (JobRequest, JOB_REQUEST | {"features": INVALID_ITEMS}),
        (JobRequest, JOB_REQUEST | {"keep": {"given": INVALID_ITEMS}}),
        (JobRequest, JOB_REQUEST | {"optimizer": UNKNOWN_FIELDS | {"name": "gwo"}}),
        (StudyRequest, {"dataset_ids": ["x"], "kind": "training", "optimizers": ["gwo"], "keep": INVALID_ITEMS}),
        (DatasetRequest, {"ignore": INVALID_ITEMS, "missing_values": INVALID_ITEMS}),
        (Invocation, {"dataframe_split": {"data": [], "columns": INVALID_ITEMS}}),
        (InferenceRequest, {"inputs": INVALID_ITEMS, "outputs": INVALID_ITEMS}),
    ],
)
def test_validation_error_count_is_bounded(model_class, body):
    with pytest.raises(ValidationError) as exception_info:
        model_class.model_validate(body)
    assert exception_info.value.error_count() <= 100
    assert "missing" not in {error["type"] for error in exception_info.value.errors()}
