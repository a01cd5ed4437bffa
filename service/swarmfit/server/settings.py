"""Service configuration, read from `SWARMFIT_*` environment variables."""

import ipaddress
import re
from pathlib import Path
from typing import Annotated

from joblib import cpu_count
from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
    SecretStr,
    field_validator,
)
from pydantic_settings import BaseSettings, NoDecode, SettingsConfigDict
from sqlalchemy import URL, make_url
from sqlalchemy.exc import ArgumentError

from swarmfit.tables import TableLimits

DATABASE_DRIVERS = {"sqlite": "sqlite", "postgres": "postgresql+psycopg", "postgresql": "postgresql+psycopg"}


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def _split_on_commas(value: object) -> object:
    if not isinstance(value, str):
        return value
    return [part.strip() for part in value.split(",") if part.strip()]


def _parse_database_url(text: str) -> URL:
    """Parse a database URL and select its driver. Errors never quote `text`, which may contain a password."""
    try:
        url = make_url(text)
        url = url.set(drivername=DATABASE_DRIVERS[url.get_backend_name()])
    except ArgumentError, KeyError, ValueError:
        raise ValueError("expected postgresql://USER:PASSWORD@HOST/NAME or sqlite:///PATH") from None
    if "@" in (url.host or ""):
        raise ValueError("encode each @ in the password as %40")
    if url.drivername == "sqlite" and url.database in (None, "", ":memory:"):
        raise ValueError("name a file, as in sqlite:///PATH; processes cannot share an in-memory database")
    return url


def _validate_host(text: str) -> str:
    if not re.fullmatch(r"([\w.-]+|\[[0-9a-fA-F:]+\])(:[0-9]{1,5})?", text):
        raise ValueError("expected HOST or HOST:PORT, with no scheme, path or wildcard")
    return text


HostList = Annotated[list[Annotated[str, AfterValidator(_validate_host)]], NoDecode, BeforeValidator(_split_on_commas)]
ApiKeyList = Annotated[list[SecretStr], NoDecode, BeforeValidator(_split_on_commas)]


class ServiceSettings(BaseSettings):
    """The settings of an API or worker process. Each field has a `SWARMFIT_*` environment variable."""

    model_config = SettingsConfigDict(
        env_prefix="SWARMFIT_", env_nested_delimiter="__", env_ignore_empty=True, hide_input_in_errors=True, frozen=True
    )

    host: str = "127.0.0.1"
    port: int = Field(8000, ge=1, le=65535)
    workers: NonNegativeInt = Field(default_factory=lambda: cpu_count())  # joblib respects a container's CPU quota.
    """The number of compute processes."""
    data_dir: Path = Path("data")
    database_url: SecretStr | None = None
    """The database URL. None selects an SQLite file in `data_dir`."""
    api_keys: ApiKeyList = []
    predict_keys: ApiKeyList = []
    webhook_hosts: HostList = []
    """The allowlist of webhook destinations, as HOST or HOST:PORT."""

    limits: TableLimits = TableLimits()
    max_body_bytes: PositiveInt = 50_000_000
    """The size limit of a request body. File uploads are limited by `limits.upload_bytes` instead."""
    max_request_memory_bytes: PositiveInt = 500_000_000
    """The limit on the total estimated memory of concurrent large requests, excluding the largest one."""
    max_queued: PositiveInt = 1_000
    """The maximum number of accepted tasks that have not finished."""
    max_fit_memory_bytes: PositiveInt = 4_000_000_000
    max_job_seconds: PositiveFloat | None = None
    """The limit on a job's compute time, summed over its fits."""

    @field_validator("database_url")
    @classmethod
    def _validate_database_url(cls, url: SecretStr | None) -> SecretStr | None:
        if url is not None:
            _parse_database_url(url.get_secret_value())
        return url

    @property
    def sqlalchemy_url(self) -> URL:
        if self.database_url is None:
            return URL.create("sqlite", database=str(self.data_dir.absolute() / "swarmfit.db"))
        return _parse_database_url(self.database_url.get_secret_value())

    @property
    def has_keys(self) -> bool:
        return bool(self.api_keys or self.predict_keys)
