"""Column types that store Pydantic-validated values as JSON text."""

from collections.abc import Callable
from typing import Any

import sqlalchemy as sa
from pydantic import TypeAdapter
from pydantic_core import from_json

from swarmfit.errors import Conflict


class JsonDocument(sa.TypeDecorator[Any]):
    """A column that stores any type that Pydantic supports as JSON text.

    Use `JsonDocument(str)` for user-supplied text, because PostgreSQL rejects an unescaped NUL character.
    """

    impl = sa.Text
    cache_ok = True

    def __init__(self, value_type: Any) -> None:
        super().__init__()
        self.adapter: TypeAdapter[Any] = TypeAdapter(value_type)

    def process_bind_param(self, value: Any, dialect: sa.Dialect) -> str | None:
        return None if value is None else self.adapter.dump_json(value).decode()

    def process_result_value(self, value: str | None, dialect: sa.Dialect) -> Any:
        return None if value is None else self.adapter.validate_json(value)


class VersionedJsonDocument(JsonDocument):
    """A column whose schema can evolve, stored in an envelope: `{"type": tag, "version": ..., "value": ...}`.

    A document without an envelope is read as version 1. For each incompatible schema change, append a function to
    `upgrades` that converts the parsed JSON of one version to the next.
    """

    cache_ok = True

    def __init__(self, tag: str, value_type: Any, *upgrades: Callable[[Any], Any]) -> None:
        super().__init__(value_type)
        self.tag = tag
        self.upgrades = upgrades
        self._current_version = len(upgrades) + 1
        self._envelope_prefix = f'{{"type":"{tag}","version":{self._current_version},"value":'

    def process_bind_param(self, value: Any, dialect: sa.Dialect) -> str | None:
        if value is None:
            return None
        value_json = super().process_bind_param(value, dialect)
        return f"{self._envelope_prefix}{value_json}}}"

    def process_result_value(self, value: str | None, dialect: sa.Dialect) -> Any:
        if value is None:
            return None
        if value.startswith(self._envelope_prefix):
            # The current version is validated directly from the text, with no intermediate Python objects.
            return self.adapter.validate_json(value[len(self._envelope_prefix) : -1])
        document = from_json(value)
        version = 1
        has_envelope = value.startswith(f'{{"type":"{self.tag}","version":')
        if has_envelope:
            version = document["version"]
            document = document["value"]
        if version > self._current_version:
            raise Conflict(f"A newer swarmfit stored this document ({self.tag}, version {version}). Upgrade swarmfit.")
        for upgrade in self.upgrades[version - 1 :]:
            document = upgrade(document)
        return self.adapter.validate_python(document)
