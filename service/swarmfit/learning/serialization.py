"""The stored format of a model."""

from typing import Annotated, Any
from zipfile import BadZipFile

import numpy as np
from pydantic import Field, model_validator

from swarmfit.compiled import Float64Array
from swarmfit.errors import InvalidInput
from swarmfit.learning.data.encoding import MAX_INPUT_MAGNITUDE, Encoder
from swarmfit.learning.data.samples import Feature
from swarmfit.learning.families.registry import FAMILIES
from swarmfit.learning.guards import Guards
from swarmfit.learning.model import Model
from swarmfit.learning.npz_format import NamedArrays, pack_npz, require_shape, require_valid, unpack_npz
from swarmfit.learning.preprocessing.pipeline import Pipeline, plan_steps
from swarmfit.learning.preprocessing.steps import Logarithm, MedianImputation
from swarmfit.learning.settings import TransformStep
from swarmfit.learning.targets.classification import ClassificationTarget
from swarmfit.learning.targets.regression import RegressionTarget
from swarmfit.learning.upgrades import upgrade_model_header_v1
from swarmfit.schema import Schema

FORMAT_VERSION = 2


class _Header(Schema):
    """The JSON part of a stored model. Its field names are fixed by the format."""

    format_version: int
    target: Annotated[ClassificationTarget | RegressionTarget, Field(discriminator="task")]
    features: tuple[Feature, ...]
    family: str
    rule: Any
    """The decision function's own header."""
    steps: list[TransformStep] = Field(default_factory=list)
    chosen: tuple[Feature, ...] = ()
    """If there are `steps`, the features that the decision function reads."""
    witnesses: tuple[str, ...] = ()
    """`Guards.extra_fingerprint_columns`."""

    @model_validator(mode="before")
    @classmethod
    def _upgrade_format(cls, header: Any) -> Any:
        if isinstance(header, dict) and header.get("format_version") == 1:
            return upgrade_model_header_v1(header)
        return header


def serialize_model(model: Model) -> bytes:
    function_header, arrays = model.decision_function.serialize()
    arrays |= {"encoding": _serialize_encoder(model.encoder), **model.guards.to_arrays()}
    pipeline = model.pipeline
    if pipeline:
        arrays |= _serialize_pipeline(pipeline)
    header = _Header(
        format_version=FORMAT_VERSION,
        target=model.target,
        features=model.features,
        family=model.decision_function.family_name,
        rule=function_header,
        steps=pipeline.transform_names if pipeline else [],
        chosen=pipeline.model_encoder.features if pipeline else (),
        witnesses=model.guards.extra_fingerprint_columns,
    )
    return pack_npz(header, arrays)


def deserialize_model(data: bytes) -> Model:
    """Return the model in `data`. All of it is validated: it may come from anywhere, and kernels check no bounds."""
    try:
        header, arrays = unpack_npz(data, _Header)
        require_valid(header.format_version == FORMAT_VERSION, f"`format_version` {header.format_version} is unknown")
        require_valid(all(np.isfinite(array).all() for array in arrays.values()), "a number is not finite")
        encoder = _deserialize_encoder(header.features, arrays["encoding"])
        pipeline = _deserialize_pipeline(header, encoder, arrays) if header.steps else None
        input_count = len(pipeline.model_encoder if pipeline else encoder)
        function_class = FAMILIES[header.family].decision_function_class
        decision_function = function_class.deserialize(header.rule, arrays, input_count, header.target)
        guards = Guards.from_arrays(arrays, header.witnesses, encoder)
        return Model(header.target, encoder, decision_function, pipeline, guards)
    except (ValueError, TypeError, LookupError, EOFError, BadZipFile) as error:
        raise InvalidInput(f"This is not a swarmfit model: {error}") from error


def _serialize_encoder(encoder: Encoder) -> Float64Array:
    return np.stack([encoder.center, encoder.scale, encoder.fill_values])


def _deserialize_encoder(features: tuple[Feature, ...], encoding: Float64Array) -> Encoder:
    encoder = Encoder(features, *encoding.astype(np.float64))
    require_valid(len(encoder), "it has no features")
    require_shape("encoding", encoding, (3, len(encoder)))
    require_valid(encoder.scale.min() > 0, "a scale is not positive")
    return encoder


def _serialize_pipeline(pipeline: Pipeline) -> NamedArrays:
    """Return the pipeline's arrays.

    `logarithms` has a shift and a floor for every input, which are 0 and 1 where no logarithm applies. The imputed
    medians need no array, since they are the fill values in `encoding`.
    """
    input_count = len(pipeline.raw_encoder)
    logarithms = np.stack([np.zeros(input_count), np.ones(input_count)])
    for step in pipeline.steps:
        if isinstance(step, Logarithm):
            logarithms[:, step.columns] = step.parameters
    return {"chosen": _serialize_encoder(pipeline.model_encoder), "logarithms": logarithms}


def _deserialize_pipeline(header: _Header, raw_encoder: Encoder, arrays: NamedArrays) -> Pipeline:
    logarithms = arrays["logarithms"].astype(np.float64)
    require_shape("logarithms", logarithms, (2, len(raw_encoder)))
    require_valid(logarithms[1].min() > 0, "a floor in `logarithms` is not positive")
    medians = raw_encoder.fill_values.clip(-MAX_INPUT_MAGNITUDE, MAX_INPUT_MAGNITUDE)
    stored_parameters = {MedianImputation.name: medians[None], Logarithm.name: logarithms}

    columns = raw_encoder.numeric_indices
    steps = []
    for step_class in plan_steps(header.steps):
        require_valid(len(columns) >= step_class.min_columns, f"{step_class.name!r} has only {len(columns)} columns")
        parameters = stored_parameters.get(step_class.name, np.empty((0, len(raw_encoder))))
        steps.append(step_class(columns, parameters[:, columns]))

    model_encoder = _deserialize_encoder(header.chosen, arrays["chosen"])
    pipeline = Pipeline(raw_encoder, tuple(steps), model_encoder)
    require_valid(len(pipeline.selected_indices) == len(model_encoder), "`chosen` is not a subset of `features`")
    return pipeline
