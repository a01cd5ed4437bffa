"""Loading of a table as a dataset, and conversion of its rows to samples."""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property

from swarmfit.compiled import IndexArray
from swarmfit.learning.data.samples import DatasetMetadata, Samples
from swarmfit.learning.evaluation.nested_selection import SourceSelection
from swarmfit.sample_conversion import (
    build_samples,
    extract_features,
    extract_metadata,
    extract_target,
    read_labelled_rows,
)
from swarmfit.tables import (
    Cells,
    ReadingOptions,
    Roles,
    TableDescription,
    TableLimits,
    TableSchema,
    infer_schema,
    read_cells,
)
from swarmfit.tables.column_names import locate_columns, normalize_name
from swarmfit.tables.description import Ignored
from swarmfit.tables.options import NO_GROUP
from swarmfit.tables.pivot.detection import reject_long_table
from swarmfit.tables.pivot.reshaping import apply_pivot_fields, restore_pivot
from swarmfit.tables.roles.inference import SchemaInference
from swarmfit.workflows.fits import FitData


@dataclass(frozen=True, eq=False)
class LoadedDataset:
    """A table whose columns have been assigned their roles."""

    cells: Cells
    """Every column and row of the table, including the ignored columns, before any pivot."""
    roles: Roles
    """The roles that were requested. `schema` has the effective ones."""
    description: TableDescription
    schema: TableSchema
    subjects: IndexArray | None
    """Each labelled row's subject index, or None if the rows are independent."""
    file_sha256: str | None
    """The checksum of the file, or None if the dataset was loaded from cells."""

    @property
    def warnings(self) -> list[str]:
        """The reader's warnings about the table."""
        return self.description.warnings

    @property
    def metadata(self) -> DatasetMetadata:
        return extract_metadata(self.description)

    @cached_property
    def samples(self) -> Samples:
        """The labelled rows, parsed on first access because an upload does not need them."""
        features = extract_features(self.description)
        target = extract_target(self.description)
        rows = read_labelled_rows(restore_pivot(self.cells, self.schema), self.schema, features, target)
        return build_samples(rows, self.description, self.subjects)

    def build_fit_data(self, selections: Mapping[str, SourceSelection]) -> FitData:
        """Return the data for fits whose panels stem from `selections`."""
        restored_names = find_restored_columns(self.roles, selections)
        if not restored_names:
            return FitData(self.samples)
        candidate_samples = read_candidate_samples(self.cells, self.roles, restored_names, self.schema, self.samples)
        return FitData(self.samples, candidate_samples)


def load_dataset(
    source: bytes | Cells,
    roles: Roles | None = None,
    reading_options: ReadingOptions | None = None,
    limits: TableLimits | None = None,
    *,
    strict: bool = True,
) -> LoadedDataset:
    """Load a dataset from the content of a file, or from cells that have already been read.

    Whatever `roles` and `reading_options` leave unset is inferred. `reading_options` applies only to a file, and only a
    file is checked for being a long table. `strict` is as in `infer_schema`.
    """
    roles = roles or Roles()
    limits = limits or TableLimits()
    if isinstance(source, Cells):
        cells = source
        file_sha256 = None
    else:
        columns = roles.verbatim_columns
        cells = read_cells(
            source, reading_options or ReadingOptions(), limits, expected_names=columns, verbatim_names=columns
        )
        file_sha256 = hashlib.sha256(source).hexdigest()
        reject_long_table(cells, roles)
    inference = _infer_pivoted_schema(cells, roles, limits, strict)
    return LoadedDataset(cells, roles, inference.description, inference.schema, inference.subjects, file_sha256)


def _infer_pivoted_schema(cells: Cells, roles: Roles, limits: TableLimits, strict: bool) -> SchemaInference:
    """Infer the schema of `cells`, after pivoting them if `roles` asks for it."""
    table = apply_pivot_fields(cells, roles, limits)
    if table is None:
        return infer_schema(cells, roles, limits, strict=strict)
    dropped_names = locate_columns(roles.ignore, table.dropped_names)
    roles = roles.model_copy(update={"ignore": tuple(name for name in roles.ignore if name not in dropped_names)})
    inference = infer_schema(table.cells, roles, limits, strict=strict)
    dropped_columns = [Ignored(name=name, reason="It varies within a sample.") for name in table.dropped_names]
    description = inference.description.model_copy(update={"ignored": inference.description.ignored + dropped_columns})
    schema = inference.schema.model_copy(update={"pivot": table.pivot})
    return replace(inference, description=description, schema=schema)


def find_restored_columns(roles: Roles, selections: Mapping[str, SourceSelection]) -> tuple[str, ...]:
    """Return the columns in `roles.ignore` that `selections` could choose from."""
    candidate_names = {normalize_name(name) for selection in selections.values() for name in selection.features}
    return tuple(name for name in roles.ignore if normalize_name(name) in candidate_names)


def read_candidate_samples(
    cells: Cells, roles: Roles, restored_names: tuple[str, ...], schema: TableSchema, samples: Samples
) -> Samples:
    """Return `samples` with the ignored columns `restored_names` as further features.

    A dataset keeps the cells of its ignored columns, so an earlier selection can be repeated without the dataset that
    it ran on. The labels and subjects remain those of `samples`.
    """
    cells = restore_pivot(cells, schema)
    names = cells.metadata.names
    used_names = [schema.target, *schema.features, *roles.include, *restored_names]
    used_columns = set(locate_columns(used_names, names).values())
    ignored_names = tuple(name for column, name in enumerate(names) if column not in used_columns)
    roles = roles.model_copy(
        update={"target": schema.target, "task": schema.task, "group": NO_GROUP, "ignore": ignored_names}
    )
    inference = infer_schema(cells, roles, TableLimits(categories=len(cells)), strict=False)
    features = extract_features(inference.description)
    rows = read_labelled_rows(cells, inference.schema, features, samples.target)
    return replace(samples, features=features, values=rows.values[: len(samples)])
