"""The base class of every JSON model that the service accepts or returns."""

from itertools import islice
from typing import Any

from pydantic import BaseModel, ConfigDict, GetCoreSchemaHandler, model_validator
from pydantic_core import CoreSchema

Label = int | str
"""A class label with the type that it had in the file: an integer or a string."""

MAX_UNKNOWN_FIELDS = 100
"""The maximum number of unknown fields of one object that are reported as validation errors."""


def _enable_fail_fast(node: object) -> None:
    """Make every collection under the core schema `node` stop validating at its first invalid item."""
    if isinstance(node, dict):
        if node.get("type") in ("list", "tuple", "dict"):
            node["fail_fast"] = True
        for child in node.values():
            _enable_fail_fast(child)
    elif isinstance(node, list | tuple):
        for child in node:
            _enable_fail_fast(child)


class Schema(BaseModel):
    """An immutable model that rejects NaN, infinity and unknown fields. Field docstrings are OpenAPI descriptions.

    A validation error takes hundreds of times the memory of the value that caused it, so the number of errors that
    one input can cause is bounded. A field's alias is its key in stored documents.
    """

    model_config = ConfigDict(
        extra="forbid",
        frozen=True,
        allow_inf_nan=False,
        use_attribute_docstrings=True,
        serialize_by_alias=True,
        validate_by_name=True,
    )

    @classmethod
    def __get_pydantic_core_schema__(cls, source: type[BaseModel], handler: GetCoreSchemaHandler) -> CoreSchema:
        schema = handler(source)
        _enable_fail_fast(handler.resolve_ref_schema(schema))
        return schema

    @model_validator(mode="before")
    @classmethod
    def _limit_unknown_fields(cls, data: Any) -> Any:
        """Keep the known fields of `data` and at most `MAX_UNKNOWN_FIELDS` others."""
        if type(data) is not dict or len(data) <= MAX_UNKNOWN_FIELDS:
            return data
        known_fields = {name: data[name] for name in cls.model_fields if name in data}
        first_fields = dict(islice(data.items(), MAX_UNKNOWN_FIELDS))
        return first_fields | known_fields
