"""Database operations on models and aliases. The caller commits the session."""

import re
from collections.abc import Collection

from sqlalchemy import select
from sqlalchemy.orm import Session
from sqlalchemy.orm.exc import ObjectDeletedError

from swarmfit.errors import Conflict, InvalidInput, NotFound, PreconditionFailed, quote_names
from swarmfit.learning.model import Model
from swarmfit.learning.results import get_primary_metric_fields
from swarmfit.learning.serialization import FORMAT_VERSION, deserialize_model, serialize_model
from swarmfit.prediction.archive import Manifest, describe_unsupported_format
from swarmfit.prediction.compatibility import find_breaking_changes
from swarmfit.server.models.records import AliasRecord, ModelRecord
from swarmfit.server.storage.database import acquire_advisory_lock, get_record, get_utc_now, is_valid_id

ALIAS_PATTERN = "^[A-Za-z0-9][A-Za-z0-9._-]{0,99}$"


def save_model(
    session: Session, model: Model, manifest: Manifest, *, job_id: str | None = None, dataset_id: str | None = None
) -> str:
    """Store `model` in the current format, and return its new id."""
    manifest_fields = dict(manifest) | {"format_version": FORMAT_VERSION}
    record = ModelRecord(
        **manifest_fields,
        kind=manifest.settings.kind,
        job_id=job_id,
        dataset_id=dataset_id,
        **get_primary_metric_fields(manifest.held_out),
        content=serialize_model(model),
    )
    session.add(record)
    session.flush()
    return record.id


def find_model(session: Session, reference: str) -> ModelRecord:
    """Return the record for `reference`, which is a model id or an alias, or raise `NotFound`."""
    if is_valid_id(reference):
        return get_record(session, ModelRecord, reference)
    if alias := _find_alias_or_none(session, reference):
        return get_record(session, ModelRecord, alias.model_id)
    raise NotFound(f"There is no model with the id or alias {reference[:100]!r}. GET /models lists them.")


def resolve_references(session: Session, references: Collection[str]) -> dict[str, str]:
    """Map each of `references` to its current model id, omitting those that do not exist."""
    model_ids = session.scalars(select(ModelRecord.id).where(ModelRecord.id.in_(references)))
    aliases = session.execute(select(AliasRecord.name, AliasRecord.model_id).where(AliasRecord.name.in_(references)))
    return {model_id: model_id for model_id in model_ids} | dict(aliases.all())


def read_model(record: ModelRecord) -> Model:
    """Deserialize the model in `record`.

    This checks `format_version` and loads all deferred columns, so call it before reading any of them.
    """
    if record.format_version > FORMAT_VERSION:
        raise Conflict(describe_unsupported_format(record.format_version))
    try:
        return deserialize_model(record.content)
    except ObjectDeletedError as error:
        raise NotFound("The model has just been deleted.") from error


def delete_model(session: Session, reference: str) -> None:
    acquire_advisory_lock(session, "aliases")
    record = find_model(session, reference)
    if alias_names := list_alias_names(session, record.id):
        raise Conflict(f"The model is in use as {quote_names(alias_names)}. Move or delete its aliases first.")
    session.delete(record)


def list_alias_names(session: Session, model_id: str) -> list[str]:
    return sorted(session.scalars(select(AliasRecord.name).where(AliasRecord.model_id == model_id)))


def find_alias(session: Session, name: str) -> AliasRecord:
    if alias := _find_alias_or_none(session, name):
        return alias
    raise NotFound(f"There is no alias {name[:100]!r}. GET /aliases lists them.")


def set_alias(
    session: Session,
    name: str,
    reference: str,
    *,
    force: bool = False,
    expected_model_ids: Collection[str] | None = None,
) -> AliasRecord:
    """Create the alias `name`, or move it, so that it points to the model that `reference` currently resolves to.

    A move that would break the alias's clients raises `Conflict` unless `force` is true. If `expected_model_ids` is not
    None, the alias must already point to one of those models; `*` matches any model.
    """
    if is_valid_id(name):
        raise InvalidInput("An alias may not look like an id, which is 24 hexadecimal digits. Choose another name.")
    acquire_advisory_lock(session, "aliases")
    record = find_model(session, reference)
    alias = _find_alias_or_none(session, name)
    if expected_model_ids is not None:
        _check_precondition(alias, expected_model_ids)
    if alias is None:
        alias = AliasRecord(name=name, model_id=record.id, updated_at=get_utc_now(), earlier=[])
    elif alias.model_id != record.id:
        if not force:
            _check_compatibility(find_model(session, alias.model_id), record)
        alias.earlier = alias.history  # first, because `history` reads the two fields below
        alias.model_id = record.id
        alias.updated_at = get_utc_now()
    session.add(alias)
    session.flush()
    return alias


def _check_precondition(alias: AliasRecord | None, expected_model_ids: Collection[str]) -> None:
    if alias is None:
        raise PreconditionFailed("If-Match requires an existing alias. Omit the header to create one.")
    if "*" not in expected_model_ids and alias.model_id not in expected_model_ids:
        raise PreconditionFailed(f"The alias points to the model {alias.model_id}, which If-Match does not list.")


def _check_compatibility(old_record: ModelRecord, new_record: ModelRecord) -> None:
    """Raise `Conflict` if replacing the old model with the new one would break an alias's clients."""
    old_model = read_model(old_record)
    new_model = read_model(new_record)
    changes = list(find_breaking_changes(old_model, old_record.table_schema, new_model, new_record.table_schema))
    if changes:
        raise Conflict(f"The new model {'; '.join(changes)}. Update the alias's callers, then send force: true.")


def delete_alias(session: Session, name: str) -> None:
    acquire_advisory_lock(session, "aliases")
    session.delete(find_alias(session, name))


def _find_alias_or_none(session: Session, name: str) -> AliasRecord | None:
    if not re.fullmatch(ALIAS_PATTERN, name):  # PostgreSQL rejects a query parameter that contains NUL
        return None
    return session.scalar(select(AliasRecord).where(AliasRecord.name == name))
