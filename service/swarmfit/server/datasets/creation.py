"""Creation of a dataset's record from a file or from another dataset. It needs no database transaction."""

from swarmfit.server.datasets.records import SUBJECT_DTYPE, DatasetRecord
from swarmfit.server.datasets.schemas import Dataset, DatasetRequest, DatasetSummary
from swarmfit.tables import Cells, ReadingOptions, Roles, TableLimits
from swarmfit.tables.roles.inference import CONFLICTING_ROLES
from swarmfit.workflows.datasets import LoadedDataset, load_dataset

NewDataset = tuple[DatasetRecord, Cells]
"""An unsaved dataset: its record and its cells."""


def create_dataset_from_file(
    data: bytes, name: str, roles: Roles, options: ReadingOptions, limits: TableLimits
) -> NewDataset:
    dataset = load_dataset(data, roles, options, limits)
    record = _build_record(dataset, name=name, sha256=dataset.file_sha256, derived_from=None)
    return record, dataset.cells


def create_derived_dataset(source: Dataset, cells: Cells, request: DatasetRequest, limits: TableLimits) -> NewDataset:
    roles = _merge_roles(source, request)
    dataset = load_dataset(cells, roles, limits=limits)
    record = _build_record(dataset, name=request.name or source.name, sha256=source.sha256, derived_from=source.id)
    return record, dataset.cells


def _merge_roles(source: Dataset, request: DatasetRequest) -> Roles:
    """Return the roles of `source`, overridden by the fields that `request` sets.

    A column that is assigned a new role loses any inherited role that conflicts with it.
    """
    overrides = request.model_dump(exclude={"name"}, exclude_unset=True)
    inherited = source.roles.model_dump() | {"target": source.target.name}
    if overrides.get("target", source.target.name) != source.target.name:
        inherited["task"] = None
    for role, conflicting_role in [*CONFLICTING_ROLES, *map(reversed, CONFLICTING_ROLES)]:
        override = overrides.get(role) or []
        reassigned_names = {override} if isinstance(override, str) else set(override)
        inherited_value = inherited[conflicting_role]
        if isinstance(inherited_value, tuple):
            inherited[conflicting_role] = tuple(name for name in inherited_value if name not in reassigned_names)
        elif inherited_value in reassigned_names:
            inherited[conflicting_role] = None
    return Roles(**inherited | overrides)


def _build_record(dataset: LoadedDataset, *, name: str, sha256: str | None, derived_from: str | None) -> DatasetRecord:
    description = dataset.description
    summary = DatasetSummary(
        rows=description.rows,
        feature_count=len(description.features),
        class_count=len(description.target.classes),
        target_name=description.target.name,
        group=description.group,
    )
    return DatasetRecord(
        name=name,
        sha256=sha256,
        derived_from=derived_from,
        summary=summary,
        roles=dataset.roles,
        description=description,
        table_schema=dataset.schema,
        subjects=b"" if dataset.subjects is None else dataset.subjects.astype(SUBJECT_DTYPE).tobytes(),
    )
