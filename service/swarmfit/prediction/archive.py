"""The file format for export and import: an uncompressed zip of a JSON manifest and numeric arrays."""

import io
import math
from collections.abc import Sequence
from tokenize import TokenError
from typing import Annotated, Self
from zipfile import ZIP_STORED, BadZipFile, ZipFile, ZipInfo

import numpy as np
from pydantic import BaseModel, Field, ValidationError
from pydantic_core import from_json

from swarmfit.errors import InvalidInput
from swarmfit.learning.families.registry import FAMILIES, JobSettings
from swarmfit.learning.model import Model
from swarmfit.learning.results import AnyHeldOut, Result
from swarmfit.learning.serialization import FORMAT_VERSION, deserialize_model, serialize_model
from swarmfit.learning.upgrades import upgrade_settings_document_v1
from swarmfit.schema import Schema
from swarmfit.tables import TableSchema

MANIFEST_FILENAME = "manifest.json"
ARRAYS_FILENAME = "model.npz"

MAX_CAUSE_LENGTH = 200
"""The length to which an error message truncates any text that may come from the archive."""
PROBABILITY_SUM_TOLERANCE = 1e-6


class Manifest(Schema):
    """A model's metadata: everything in an archive except the arrays."""

    format_version: Annotated[int, Field(ge=1)] = FORMAT_VERSION
    name: Annotated[str, Field(max_length=500)] | None
    settings: JobSettings
    held_out: AnyHeldOut | None
    cut_short: bool = False
    warnings: list[str] = Field(default_factory=list)
    table_schema: TableSchema

    @classmethod
    def from_result(cls, name: str | None, settings: JobSettings, result: Result, schema: TableSchema) -> Self:
        return cls(
            name=name,
            settings=settings,
            held_out=result.held_out,
            cut_short=result.cut_short,
            warnings=result.warnings,
            table_schema=schema,
        )


class _VersionHeader(BaseModel):
    """The only field that the manifest of every format version, including a future one, is guaranteed to have."""

    format_version: int


def write_archive(manifest: Manifest, model: Model) -> bytes:
    file = io.BytesIO()
    with ZipFile(file, "w") as archive:
        archive.writestr(ZipInfo(MANIFEST_FILENAME), manifest.model_dump_json(indent=1))
        archive.writestr(ZipInfo(ARRAYS_FILENAME), serialize_model(model))
    return file.getvalue()


def read_archive(data: bytes) -> tuple[Manifest, Model]:
    """Return the manifest and the model in `data`, which is untrusted.

    Raise `InvalidInput` if the archive is corrupt, compressed, inconsistent or of a newer format version.
    """
    try:
        members = _read_zip_members(data)
        manifest = _parse_manifest(members[MANIFEST_FILENAME])
        npz_bytes = members[ARRAYS_FILENAME]
        for npy_bytes in _read_zip_members(npz_bytes).values():
            _validate_npy_header(npy_bytes)
        with np.errstate(all="ignore"):
            model = deserialize_model(npz_bytes)
            # The stored copy must load too, and a value may overflow the precision in which the model keeps it.
            model = deserialize_model(serialize_model(model))
            _validate_table_schema(manifest.table_schema, model)
            _validate_provenance(manifest, model)
            _validate_outputs(model)
    except ValidationError as error:
        first_error = error.errors()[0]
        location = ".".join(map(str, (MANIFEST_FILENAME, *first_error["loc"])))
        cause = f"{location[:MAX_CAUSE_LENGTH]}: {first_error['msg'][:MAX_CAUSE_LENGTH]}"
        raise _build_archive_error(cause) from error
    except KeyError as error:
        raise _build_archive_error(f"{error.args[0]} is missing") from error
    except (ValueError, TypeError, EOFError, RuntimeError, BadZipFile, TokenError) as error:
        raise _build_archive_error(str(error)[:MAX_CAUSE_LENGTH]) from error
    return manifest, model


def describe_unsupported_format(version: int) -> str:
    return f"This model has format {version}, and this swarmfit reads up to format {FORMAT_VERSION}. Upgrade swarmfit."


def _build_archive_error(cause: str) -> InvalidInput:
    return InvalidInput(f"The file is not an intact swarmfit model ({cause}). Send one from GET /models/{{id}}/export.")


def _read_zip_members(data: bytes) -> dict[str, bytes]:
    """Return the members of an uncompressed zip by name. Their total size never exceeds that of `data`."""
    with ZipFile(io.BytesIO(data)) as archive:
        entries = archive.infolist()
        is_compressed = any(entry.compress_type != ZIP_STORED for entry in entries)
        declared_size = sum(max(entry.file_size, entry.compress_size) for entry in entries)
        if is_compressed or declared_size > len(data):
            raise ValueError("it has been compressed or repacked")
        return {entry.filename: archive.read(entry) for entry in entries}


def _parse_manifest(json_bytes: bytes) -> Manifest:
    version = _VersionHeader.model_validate_json(json_bytes).format_version
    if version > FORMAT_VERSION:
        raise InvalidInput(describe_unsupported_format(version))
    document = from_json(json_bytes)
    if version == 1:
        document = upgrade_settings_document_v1(document)
    return Manifest.model_validate(document)


def _validate_npy_header(npy_bytes: bytes) -> None:
    """Check that an array's header matches its data, since NumPy allocates memory for whatever shape is declared."""
    file = io.BytesIO(npy_bytes)
    if np.lib.format.read_magic(file) != (1, 0):
        raise ValueError("an array is not in version 1.0 of the NPY format")
    shape, _, dtype = np.lib.format.read_array_header_1_0(file)
    if dtype.kind not in "iuf":
        raise ValueError("an array's dtype is neither integer nor floating-point")
    if min(shape, default=0) < 1:
        raise ValueError("an array's declared shape is empty")
    data_size = len(npy_bytes) - file.tell()
    if math.prod(shape) * dtype.itemsize != data_size:
        raise ValueError("an array's declared shape does not match the size of its data")


def _validate_table_schema(schema: TableSchema, model: Model) -> None:
    """Check that `schema` is consistent, and has every feature that `model` reads."""
    if _has_duplicates(schema.columns) or _has_duplicates([*schema.features, schema.target]):
        raise ValueError("`table_schema` has a duplicate column name")
    if not set(schema.columns).issuperset([*schema.features, *schema.ids, schema.target]):
        raise ValueError("`table_schema.columns` lacks a feature, id or target column")
    required_columns = {*model.feature_names, *model.guards.extra_fingerprint_columns}
    if _has_duplicates(model.feature_names) or not required_columns.issubset(schema.features):
        raise ValueError("the model's features do not match `table_schema.features`")
    for feature in model.features:
        categories = feature.categories
        if categories is not None and (not categories or _has_duplicates(categories)):
            raise ValueError("a feature's list of categories is empty or has duplicates")


def _validate_provenance(manifest: Manifest, model: Model) -> None:
    """Check that the settings and scores in `manifest` could belong to `model`."""
    if not _are_settings_compatible(manifest.settings, model):
        raise ValueError("`settings` does not match the model")
    if manifest.held_out and not model.target.is_compatible_with(manifest.held_out):
        raise ValueError("`held_out` does not match the model's target")


def _validate_outputs(model: Model) -> None:
    """Check that `model` gives valid outputs for a row of ones."""
    outputs = model.compute_outputs(np.ones((1, len(model.feature_names))))
    if not np.isfinite(outputs).all():
        raise ValueError("the model's outputs overflow")
    if model.target.outputs_are_probabilities and abs(outputs.sum() - 1) > PROBABILITY_SUM_TOLERANCE:
        raise ValueError("the model's probabilities do not sum to 1")


def _has_duplicates(names: Sequence[str]) -> bool:
    return len(set(names)) != len(names)


def _are_settings_compatible(settings: JobSettings, model: Model) -> bool:
    if settings.allowed_features and not set(model.feature_names).issubset(settings.allowed_features):
        return False
    if settings.model != model.decision_function.family_name:
        return False
    return FAMILIES[settings.model].is_compatible_with(settings, model.without_pipeline)
