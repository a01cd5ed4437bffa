"""Matching of the columns of new rows to the training columns, and detection of additional id columns."""

from collections.abc import Sequence

import numpy as np

from swarmfit.errors import InvalidInput, quote_names
from swarmfit.tables.cell_parsing import MissingValueMarkers
from swarmfit.tables.cells import Cells
from swarmfit.tables.column_names import (
    deduplicate_names,
    group_duplicate_names,
    is_id_name,
    locate_columns,
    make_placeholder_name,
)
from swarmfit.tables.description import TableSchema


class ColumnMatcher:
    """A matcher from column names in new rows to the columns of a `TableSchema`."""

    def __init__(self, schema: TableSchema) -> None:
        self.schema = schema
        self._training_names = frozenset(schema.columns)
        columns_without_target = [name for name in schema.columns if name != schema.target]
        self.positional_orders = [schema.columns, columns_without_target, schema.features]
        """The column orders in which a column can be identified by its index alone."""
        if schema.pivot:
            long_columns = schema.pivot.columns
            self.positional_orders += [long_columns, [name for name in long_columns if name != schema.target]]

    def match_names(self, requested_names: Sequence[str], names: Sequence[str]) -> dict[str, int]:
        """Return the index in `names` of each requested name. A training column's name only matches exactly."""
        return locate_columns(requested_names, names, self._training_names)

    def match_raw_header(self, requested_names: Sequence[str], header: Sequence[str]) -> dict[str, int]:
        """Match JSON keys or a request's `columns`, after cleaning and deduplicating them like a file's header."""
        names = deduplicate_names(header)
        self.reject_duplicate_names(requested_names, names, group_duplicate_names(header))
        return self.match_names(requested_names, names)

    def reject_duplicate_names(
        self, required_names: Sequence[str], names: list[str], duplicate_groups: Sequence[Sequence[str]]
    ) -> None:
        """Raise `InvalidInput` if a required name is duplicated, unless `names` is one of `positional_orders`."""
        if not duplicate_groups or names in self.positional_orders:
            return
        matched_names = {names[column] for column in self.match_names(required_names, names).values()}
        ambiguous_names = [group[0] for group in duplicate_groups if not matched_names.isdisjoint(group)]
        if ambiguous_names:
            raise InvalidInput(
                f"More than one column is named {quote_names(ambiguous_names)}, and the model cannot tell which it "
                "needs. Rename or remove the others."
            )

    def find_extra_id_columns(self, cells: Cells, missing_markers: MissingValueMarkers) -> dict[str, int]:
        """Return the name and index of each column that looks like an id and had no role in training."""
        if not cells.metadata.reading.header:
            return {}
        names = cells.metadata.names
        names_with_roles = [*self.schema.features, self.schema.target, *self.schema.ids]
        columns_with_roles = set(self.match_names(names_with_roles, names).values())
        return {
            name: column
            for column, name in enumerate(names)
            if column not in columns_with_roles and _is_id_column(cells, column, missing_markers)
        }


def _is_id_column(cells: Cells, column: int, missing_markers: MissingValueMarkers) -> bool:
    """Return whether `column` looks like an id, by its name or because most of its values are distinct.

    Integers qualify by their values only in the first column, whose original text the parser keeps.
    """
    name = cells.metadata.names[column]
    if name == make_placeholder_name(0):
        return not cells.is_blank(column)
    if is_id_name(name):
        return True

    numbers = cells.numbers[column]
    if column == 0:
        has_fractions = (numbers % 1 > 0).any()
        has_id_type = not has_fractions
    else:
        has_id_type = cells.has_strings[column] and bool(np.isnan(numbers).all())
    if not has_id_type:
        return False

    values, _ = cells.factorize_column(column)
    distinct_count = sum(not missing_markers.is_missing_category(value) for value in values)
    return distinct_count > len(cells) / 2
