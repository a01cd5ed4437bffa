"""The JSON schemas of the Open Inference Protocol, with Triton's extension for binary tensors."""

from collections.abc import Collection
from typing import Annotated, Any, Literal

from pydantic import ConfigDict, Field, NonNegativeInt, SkipValidation

from swarmfit.errors import InvalidInput, quote_names
from swarmfit.prediction.predictor import PredictionOptions
from swarmfit.schema import Schema

Datatype = Literal[
    "BOOL", "UINT8", "UINT16", "UINT32", "UINT64", "INT8", "INT16", "INT32", "INT64", "FP16", "FP32", "FP64", "BYTES"
]


class ExtensibleSchema(Schema):
    """A schema that ignores unknown fields, because clients add custom fields and parameters."""

    model_config = ConfigDict(extra="ignore")


class TensorParameters(ExtensibleSchema):
    binary_data_size: NonNegativeInt | None = None
    """The size in bytes of the tensor's binary data, which follows the JSON."""


class InputTensor(ExtensibleSchema):
    name: str
    shape: Annotated[list[Annotated[int, Field(ge=0, lt=2**30)]], Field(min_length=1, max_length=2)]
    datatype: Datatype
    parameters: TensorParameters | None = None
    data: Annotated[list[Any] | None, SkipValidation] = None
    """The elements in row-major order, flat or nested. Null is a missing value."""


class OutputParameters(ExtensibleSchema):
    binary_data: bool | None = None
    """Whether to return this output as binary data. Default: the request's `binary_data_output`."""
    classification: Literal[0] = 0
    """Must be 0, because Triton's classification extension is not supported."""


class RequestedOutput(ExtensibleSchema):
    name: str
    parameters: OutputParameters | None = None


class InferenceParameters(PredictionOptions):
    model_config = ExtensibleSchema.model_config

    binary_data_output: bool = False
    """Whether to return outputs as binary data, unless an output's `binary_data` overrides it."""


class InferenceRequest(ExtensibleSchema):
    model_config = ConfigDict(
        json_schema_extra={
            "examples": [{"inputs": [{"name": "rows", "shape": [1, 4], "datatype": "FP64", "data": [5, 3, 1.4, 0.2]}]}]
        }
    )

    id: str | None = None
    """An identifier for the request, which the response echoes."""
    parameters: InferenceParameters | None = None
    inputs: Annotated[list[InputTensor], Field(min_length=1)]
    """One tensor of rows in the order of the dataset's features, or one tensor per column, named after the column."""
    outputs: list[RequestedOutput] | None = None
    """The outputs to return. Default: all of the model's outputs."""

    def resolve_outputs(self, available_names: Collection[str]) -> dict[str, bool]:
        """Map the name of each output to return to whether it is sent as binary data."""
        is_binary_by_default = self.parameters is not None and self.parameters.binary_data_output
        if not self.outputs:
            return dict.fromkeys(available_names, is_binary_by_default)
        unknown_names = [output.name[:100] for output in self.outputs if output.name not in available_names]
        if unknown_names:
            raise InvalidInput(
                f"`outputs` requests {quote_names(unknown_names)}, but the model's outputs are "
                f"{quote_names(available_names)}."
            )
        is_binary_by_name = {}
        for output in self.outputs:
            override = output.parameters.binary_data if output.parameters else None
            is_binary_by_name[output.name] = is_binary_by_default if override is None else override
        return is_binary_by_name


class TensorMetadata(Schema):
    name: str
    datatype: Datatype
    shape: list[int]
    """The size of each dimension. -1 means any number of rows."""


class OutputTensor(TensorMetadata):
    parameters: TensorParameters | None = None
    data: list[int | float | str | None] | None = None
    """The elements in row-major order. A withheld row's numbers are null, and its label is "" or the minimum INT64."""


class InferenceResponse(Schema):
    model_name: str
    model_version: str
    id: str | None = None
    parameters: dict[str, str]
    """Holds `model_id`, the id of the model that made the predictions, even if the request named an alias."""
    outputs: list[OutputTensor]


class ServerMetadata(Schema):
    name: str
    version: str
    extensions: list[str]


class ServerHealth(Schema):
    """The server's health. The specification has `live` in both health responses, and KServe's client reads `ready`."""

    live: bool
    ready: bool


class ModelReadiness(Schema):
    name: str
    ready: bool


class ModelMetadata(Schema):
    name: str
    versions: list[str]
    platform: str
    inputs: list[TensorMetadata]
    outputs: list[TensorMetadata]
