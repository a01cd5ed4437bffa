"""Conversion of a long table to one with a row for each sample and a column for each analyte."""

import re
from collections.abc import Collection
from dataclasses import dataclass

import numpy as np

from swarmfit.errors import InvalidInput, quote_names
from swarmfit.tables.cell_parsing import format_number
from swarmfit.tables.cells import Cells
from swarmfit.tables.column_names import (
    group_duplicate_names,
    is_target_name,
    locate_columns,
    to_lowercase_words,
)
from swarmfit.tables.description import Pivot, TableSchema
from swarmfit.tables.limits import TableLimits
from swarmfit.tables.options import NO_PIVOT, Roles
from swarmfit.tables.pivot.levels import (
    combine_levels,
    factorize_levels,
    find_conflict,
    find_sample_key,
    sort_levels_by_first_row,
)

UNIT_NAME_PATTERN = re.compile(r"\b(units?|uom)$")


@dataclass(frozen=True, eq=False)
class PivotedTable:
    cells: Cells
    """A row for each sample: the columns that are constant within samples, followed by one for each analyte."""
    pivot: Pivot
    dropped_names: list[str]
    """The columns that were left out because they vary within a sample."""


def apply_pivot_fields(cells: Cells, roles: Roles, limits: TableLimits) -> PivotedTable | None:
    """Pivot `cells` on the columns that `roles` names, or return None if it names none."""
    names = cells.metadata.names
    if not (roles.pivot_names or roles.pivot_values) or (roles.pivot_names == NO_PIVOT and NO_PIVOT not in names):
        return None
    columns = []
    for field, name in [("pivot_names", roles.pivot_names or ""), ("pivot_values", roles.pivot_values or "")]:
        if (column := locate_columns([name], names).get(name)) is None or column in columns:
            raise InvalidInput(
                f"`pivot_names` and `pivot_values` must name two different columns, and `{field}` is {name[:100]!r}. "
                f"The columns are {quote_names(names, 30)}.{cells.metadata.layout_hint}"
            )
        columns.append(column)
    if locate_columns([roles.target or ""], [names[column] for column in columns]):
        raise InvalidInput(f"{roles.target!r} cannot be both the `target` and `pivot_names` or `pivot_values`.")
    pivot = Pivot(names=names[columns[0]], values=names[columns[1]], columns=names[: cells.trimmed_column_count])
    targets = [roles.target] if roles.target else [name for name in names if is_target_name(name)]
    required_names = [*targets, roles.group or "", *roles.include, *roles.categorical, *roles.numeric]
    table = apply_pivot(cells, pivot, limits, required_names)

    analytes = factorize_levels(cells, columns[0])
    ignored_columns = locate_columns(roles.ignore, names).values()
    for name, column in locate_columns(table.dropped_names, names).items():
        is_unit = column not in ignored_columns and UNIT_NAME_PATTERN.search(to_lowercase_words(name))
        if is_unit and (conflict := find_conflict(factorize_levels(cells, column), analytes)):
            raise InvalidInput(
                f"One analyte has two units: {_format_conflict(cells, column, conflict)}. Convert its values to one "
                f"unit, or put {name!r} in `ignore` if they are comparable."
            )
    return table


def restore_pivot(cells: Cells, schema: TableSchema) -> Cells:
    """Return the stored `cells` of a dataset in the shape that its `schema` describes."""
    return apply_pivot(cells, schema.pivot, limits=None).cells if schema.pivot else cells


def apply_pivot(
    cells: Cells,
    pivot: Pivot,
    limits: TableLimits | None,
    required_names: Collection[str] = (),
    optional_analytes: Collection[str] = (),
) -> PivotedTable:
    """Pivot `cells`, which has the columns `pivot.names` and `pivot.values`.

    Raise `InvalidInput` if a sample has two values for an analyte or for one of `required_names`. Each of
    `optional_analytes` gets a column even if it has no row.
    """
    names = cells.metadata.names
    column_by_name = locate_columns([pivot.names, pivot.values], names)
    name_column, value_column = column_by_name[pivot.names], column_by_name[pivot.values]
    analytes = factorize_levels(cells, name_column)
    if (analytes < 0).any():
        location = cells.format_location(name_column, int(analytes.argmin()))
        raise InvalidInput(f"The `pivot_names` column {location} is blank. Name the analyte, or remove the row.")
    analytes, first_analyte_rows = sort_levels_by_first_row(analytes)
    analyte_names = [" ".join(_get_text(cells, name_column, row).split()) for row in first_analyte_rows]

    other_columns = [column for column in range(cells.trimmed_column_count) if column not in column_by_name.values()]
    levels = {column: factorize_levels(cells, column) for column in other_columns}
    values = factorize_levels(cells, value_column)
    key = list(locate_columns(pivot.key, names).values())
    pairs = combine_levels([*(levels[column] for column in key), analytes], len(cells))
    if not key or find_conflict(values, pairs):
        key = find_sample_key(names, levels, analytes, key)
    key_names = [names[column] for column in key]
    samples, first_sample_rows = sort_levels_by_first_row(
        combine_levels([levels[column] for column in key], len(cells))
    )
    pairs = combine_levels([samples, analytes], len(cells))
    if conflict := find_conflict(values, pairs):
        raise InvalidInput(
            f"One sample has two values for {analyte_names[analytes[conflict[0]]]!r}: "
            f"{_format_conflict(cells, value_column, conflict)}. Samples are identified by "
            f"{quote_names(key_names) or 'no column'}. Keep one value or their mean, add a column that numbers the "
            "samples or replicates, or set `pivot_names` to a column that tells the two apart."
        )

    conflicts = {column: find_conflict(levels[column], samples) for column in other_columns}
    for column in locate_columns(required_names, names).values():
        if conflict := conflicts.get(column):
            raise InvalidInput(
                f"A column that is used must have one value for each {quote_names(key_names) or 'sample'}, but "
                f"{_format_conflict(cells, column, conflict)}. Correct that, or give the column no role."
            )
    kept_columns = [column for column in other_columns if not conflicts[column]]
    dropped_names = [names[column] for column in other_columns if conflicts[column]]
    wide_names = [*(names[column] for column in kept_columns), *analyte_names]
    present_analytes = locate_columns(optional_analytes, wide_names)
    wide_names += [name for name in optional_analytes if name not in present_analytes]
    if limits:
        limits.check_shape(len(first_sample_rows), len(wide_names))
    if duplicate_names := [group[0] for group in group_duplicate_names(wide_names)]:
        raise InvalidInput(f"`pivot_names` would give two columns the name {quote_names(duplicate_names)}. Rename one.")

    numbers = np.full((len(wide_names), len(first_sample_rows)), np.nan)
    codes = np.zeros(numbers.shape, np.uint32)
    for index, column in enumerate([*kept_columns, value_column]):
        rows = np.flatnonzero(levels.get(column, values) >= 0)
        destination = (index + analytes[rows] if column == value_column else index), samples[rows]
        numbers[destination] = cells.numbers[column, rows]
        codes[destination] = cells.codes[column, rows]

    pair_count = int(pairs.max()) + 1
    warnings = list(cells.metadata.warnings)
    if dropped_names:
        warnings.append(f"Columns that vary within a sample were left out of the pivot: {quote_names(dropped_names)}.")
    if repeat_count := len(cells) - pair_count:
        warnings.append(f"Rows that repeat a sample and analyte, with no other value, were merged: {repeat_count:,}.")
    if absent_count := len(first_sample_rows) * len(analyte_names) - pair_count:
        warnings.append(f"Pairs of a sample and an analyte that have no row are missing values: {absent_count:,}.")
    metadata = cells.metadata.model_copy(update={"names": wide_names, "warnings": warnings})
    wide_cells = Cells(metadata, numbers, codes, cells.strings, cells.line_numbers[first_sample_rows])
    return PivotedTable(wide_cells, pivot.model_copy(update={"key": key_names}), dropped_names)


def _get_text(cells: Cells, column: int, row: int) -> str:
    code = cells.codes[column, row]
    return cells.strings[code] if code else format_number(float(cells.numbers[column, row]))


def _format_conflict(cells: Cells, column: int, rows: tuple[int, int]) -> str:
    return " and ".join(
        f"{cells.format_location(column, row)} is {_get_text(cells, column, row)[:100]!r}" for row in rows
    )
