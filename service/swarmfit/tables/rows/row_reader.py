"""Parsing of rows against a stored schema, without any type inference."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from swarmfit.errors import InvalidInput, quote_names
from swarmfit.schema import Label
from swarmfit.tables.cell_parsing import MissingValueMarkers
from swarmfit.tables.cells import Cells, Float64Array, IndexArray
from swarmfit.tables.column_names import locate_columns
from swarmfit.tables.description import Pivot, TableSchema
from swarmfit.tables.durations import replace_durations
from swarmfit.tables.formats import read_cells
from swarmfit.tables.limits import TableLimits
from swarmfit.tables.options import ReadingOptions
from swarmfit.tables.pivot.reshaping import apply_pivot
from swarmfit.tables.roles.categories import UNSEEN_CATEGORY, CategoryMatcher, FactorizedColumn
from swarmfit.tables.roles.column_types import (
    find_text_columns,
    make_non_numeric_error,
    replace_detection_limits,
    replace_missing_with_nan,
)
from swarmfit.tables.roles.duplicates import merge_duplicate_subjects
from swarmfit.tables.roles.numeric_target import assign_quartiles, read_numeric_target
from swarmfit.tables.roles.subjects import read_subjects
from swarmfit.tables.roles.target import coerce_labels
from swarmfit.tables.rows.column_matching import ColumnMatcher
from swarmfit.tables.rows.json_rows import JsonRowReader


class FeatureLike(Protocol):
    """A feature's name and its categories, which are None for a numeric feature."""

    @property
    def name(self) -> str: ...
    @property
    def categories(self) -> Sequence[str] | None: ...


@dataclass(frozen=True, eq=False)
class ParsedRows:
    """The feature values and ids of a file's rows, with their labels and groups if labels were requested."""

    values: Float64Array
    """The matrix of shape (rows, features). A category is its index, or -1 if unseen. A missing value is NaN."""
    ids: dict[str, list[int | str | None]]
    row_numbers: IndexArray
    """Each row's 1-based number among the file's data rows, counting blank and unlabelled rows."""
    classes: tuple[Label, ...] = ()
    """The requested classes, followed by any others in the file."""
    labels: NDArray[Any] | None = None
    """Indices into `classes` or, in regression, the target values."""
    groups: IndexArray | None = None
    """Each row's subject index according to the group column alone."""
    warnings: list[str] = field(default_factory=list)

    def infer_subjects(self) -> IndexArray | None:
        """Return each labelled row's subject index, merging duplicate rows, or None if all rows are independent."""
        assert self.labels is not None
        row_count = len(self.labels)
        class_indices = self.labels if self.classes else assign_quartiles(self.labels)
        groups = np.arange(row_count) if self.groups is None else self.groups
        subjects = merge_duplicate_subjects(list(self.values.T), class_indices, groups)
        if self.groups is None and subjects.max() >= row_count - 1:
            return None
        return subjects


class RowReader:
    """A parser for `features`, which are some or all of the schema's. Create one per model and reuse it."""

    def __init__(self, schema: TableSchema, features: Sequence[FeatureLike]) -> None:
        self.schema = schema
        self.features = features
        self.feature_names = [feature.name for feature in features]
        self.missing_markers = MissingValueMarkers(schema.missing_values, schema.reading.decimal)
        self.category_matchers = {
            feature_index: CategoryMatcher(
                feature.name, feature.categories, self.missing_markers.is_missing_category, schema.letter_case
            )
            for feature_index, feature in enumerate(features)
            if feature.categories is not None
        }
        self._column_matcher = ColumnMatcher(schema)
        self._json_reader = JsonRowReader(
            self._column_matcher, self.feature_names, self.category_matchers, self.missing_markers
        )

    def parse_json(self, rows: Sequence[Any] | NDArray[Any], columns: Sequence[str] | None = None) -> Float64Array:
        """Return the feature matrix of `rows`, which are objects or arrays.

        Arrays are in the order of `columns`, which defaults to all the schema's features.
        """
        return self._json_reader.read(rows, columns)

    def parse_file(
        self, data: bytes, options: ReadingOptions, limits: TableLimits, classes: Sequence[Label] | None = None
    ) -> ParsedRows:
        """Parse the file in `data`, adding the cell-parsing `options` to those of the schema.

        If `classes` is not None (it is empty in regression), the file must have the target column, and unlabelled rows
        are dropped. Otherwise every row keeps its index, and a blank row consists of missing values.
        """
        schema = self.schema
        categorical_names = [matcher.column_name for matcher in self.category_matchers.values()]
        pivot = schema.pivot
        cells = read_cells(
            data,
            options,
            limits,
            expected_names=[*schema.columns, *pivot.columns] if pivot else schema.columns,
            verbatim_names=[
                *schema.ids,
                schema.target,
                *categorical_names,
                *([pivot.names, *pivot.key] if pivot else []),
            ],
            training_reading=schema.reading,
        )
        if not cells.metadata.reading.header:
            cells = self._assign_positional_names(cells, is_declared_headerless=options.header is False)
        if schema.annotations and options.transpose:
            cells = self._drop_annotation_rows(cells)
        if pivot:
            cells = self._apply_training_pivot(cells, pivot, limits, classes)
        names = cells.metadata.names[: cells.trimmed_column_count]
        self._column_matcher.reject_duplicate_names(self._get_required_names(classes), names, cells.metadata.namesakes)

        merged_options = {
            "missing_values": [*schema.missing_values, *options.missing_values],
            "letter_case": options.letter_case or schema.letter_case,
            "limits_as_numbers": options.limits_as_numbers or schema.limits_as_numbers,
        }
        reader = RowReader(schema.model_copy(update=merged_options), self.features)
        rows = reader.parse_cells(cells, classes)
        if classes is not None:
            return rows
        extra_id_columns = self._column_matcher.find_extra_id_columns(cells, self.missing_markers)
        extra_ids = {name: cells.get_verbatim_values(column) for name, column in extra_id_columns.items()}
        return _insert_blank_rows(replace(rows, ids=rows.ids | extra_ids), limits)

    def parse_cells(
        self, cells: Cells, classes: Sequence[Label] | None = None, *, drop_unknown_labels: bool = False
    ) -> ParsedRows:
        """Parse `cells`, including the labels and groups if `classes` is not None.

        With `drop_unknown_labels`, rows whose label is not in `classes` are dropped. Parsing a stored dataset needs
        this, to exclude the rows that the upload skipped.
        """
        schema = self.schema
        row_numbers = cells.compute_row_numbers()
        column_by_name = self._locate_columns(cells, classes)
        labels: NDArray[Any] | None = None
        groups = None
        if classes is not None:
            target_column = column_by_name[schema.target]
            if schema.task == "regression":
                labels = read_numeric_target(cells, target_column, self.missing_markers, schema.limits_as_numbers)[0]
                is_labelled = ~np.isnan(labels)
            else:
                all_classes, labels = self._encode_labels(cells, target_column, classes)
                if not drop_unknown_labels:
                    classes = all_classes
                is_labelled = (labels >= 0) & (labels < len(classes))
            if unlabelled_count := np.count_nonzero(~is_labelled):
                cells = cells.take_rows(is_labelled)
                cells = cells.with_warning(f"Rows without a label were dropped: {unlabelled_count:,}.")
                row_numbers = row_numbers[is_labelled]
                labels = labels[is_labelled]
            if schema.group in column_by_name:
                groups = read_subjects(cells, column_by_name[schema.group], schema.group_stem, self.missing_markers)
        values = self._parse_features(cells, [column_by_name[name] for name in self.feature_names])
        ids = {name: cells.get_verbatim_values(column_by_name[name]) for name in schema.ids if name in column_by_name}
        return ParsedRows(values, ids, row_numbers, tuple(classes or ()), labels, groups, cells.metadata.warnings)

    def _get_required_names(self, classes: Sequence[Label] | None) -> list[str]:
        return self.feature_names if classes is None else [*self.feature_names, self.schema.target]

    def _locate_columns(self, cells: Cells, classes: Sequence[Label] | None) -> dict[str, int]:
        """Return the indices of the required columns, and of the id and group columns that are present."""
        metadata = cells.metadata
        required_names = self._get_required_names(classes)
        requested_names = [*required_names, *self.schema.ids, self.schema.group or ""]
        column_by_name = self._column_matcher.match_names(requested_names, metadata.names)
        if absent_names := [name for name in required_names if name not in column_by_name]:
            raise InvalidInput(
                f"The file lacks the columns {quote_names(absent_names)}. "
                f"It has {quote_names(metadata.names)}.{metadata.layout_hint}"
            )
        return column_by_name

    def _apply_training_pivot(
        self, cells: Cells, pivot: Pivot, limits: TableLimits, classes: Sequence[Label] | None
    ) -> Cells:
        """Pivot `cells` as the training file was, unless it already has a row for each sample."""
        names = cells.metadata.names
        pivot_names = [pivot.names, pivot.values]
        if len(locate_columns(pivot_names, names)) < len(pivot_names):
            return cells
        self._column_matcher.reject_duplicate_names(pivot_names, names, cells.metadata.namesakes)
        sparse_analytes = set(self.schema.sparse).intersection(self.feature_names).difference(pivot.columns)
        return apply_pivot(cells, pivot, limits, self._get_required_names(classes), sorted(sparse_analytes)).cells

    def _drop_annotation_rows(self, cells: Cells) -> Cells:
        """Drop the rows of a transposed table that are annotations, unless that would leave no rows."""
        id_name = self.schema.ids[0]
        id_column = self._column_matcher.match_names([id_name], cells.metadata.names).get(id_name, 0)
        ids, indices = cells.factorize_column(id_column, verbatim=True)
        is_sample_id = [row_id not in self.schema.annotations for row_id in ids]
        is_sample = np.array([*is_sample_id, True])[indices]  # a blank id has index -1
        return cells.take_rows(is_sample) if is_sample.any() else cells

    def _assign_positional_names(self, cells: Cells, *, is_declared_headerless: bool) -> Cells:
        """Name the columns of a headerless table after the training column order that has the same length."""
        if self.schema.reading.header and not is_declared_headerless:
            raise InvalidInput(
                f"The file has no header row, and the model needs {quote_names(self.feature_names)}. Add the column "
                "names, or set `header` to false if the columns are in the order of the training file."
            )
        # A blank last column is either a trailing delimiter or missing values, so several orders may have a valid
        # length. That is ambiguous only if they put the features at different indices.
        column_count = len(cells.metadata.names)
        candidate_orders = [
            names
            for names in self._column_matcher.positional_orders
            if cells.trimmed_column_count <= len(names) <= column_count
        ]
        feature_layouts = {tuple(locate_columns(self.feature_names, names).values()) for names in candidate_orders}
        if len(feature_layouts) != 1:
            raise InvalidInput(
                f"The file has no header row, and its {column_count} columns cannot be identified by position. Add "
                f"the column names, or send the training file's {len(self.schema.columns)} columns, all but its "
                "target, or its features alone."
            )
        return replace(cells, metadata=cells.metadata.model_copy(update={"names": candidate_orders[0]}))

    def _parse_features(self, cells: Cells, columns: list[int]) -> Float64Array:
        """Return the feature matrix. `columns` holds each feature's column index in `cells`."""
        numeric_columns = [column for index, column in enumerate(columns) if index not in self.category_matchers]
        if self.schema.limits_as_numbers:
            cells = replace_detection_limits(cells, numeric_columns, self.missing_markers)
        cells = replace_durations(cells, numeric_columns)
        has_text = find_text_columns(cells, self.missing_markers)
        if invalid_columns := [column for column in numeric_columns if has_text[column]]:
            raise make_non_numeric_error(cells, invalid_columns, self.missing_markers)
        values = replace_missing_with_nan(cells.numbers[columns].T.copy(), self.missing_markers)
        for feature_index, matcher in self.category_matchers.items():
            texts, indices = cells.factorize_column(columns[feature_index])
            category_codes = np.array([*map(matcher, texts), np.nan])  # a blank cell has index -1
            values[:, feature_index] = category_codes[indices]
        return values

    def _encode_labels(self, cells: Cells, column: int, classes: Sequence[Label]) -> tuple[list[Label], IndexArray]:
        """Return `classes` extended by the file's unseen labels, and each row's index into it (-1 if unlabelled)."""
        known_labels = [str(label) for label in classes]
        are_numbers = all(label.lstrip("-").replace(".", "", 1).isdecimal() for label in known_labels)
        is_missing = self.missing_markers.is_missing_number if are_numbers else self.missing_markers.is_missing_category
        matcher = CategoryMatcher(self.schema.target, known_labels, is_missing, self.schema.letter_case)
        target = FactorizedColumn.from_cells(cells, column, lambda value: bool(np.isnan(matcher(value))))
        if not target.values:
            raise InvalidInput(f"No row has a label in {self.schema.target!r}.")

        unseen_labels = [value for value in target.values if matcher(value) == UNSEEN_CATEGORY]
        unseen_indices = {value: index for index, value in enumerate(unseen_labels, len(known_labels))}
        class_indices = [unseen_indices.get(value, matcher(value)) for value in target.values]
        labels = np.array([*class_indices, -1], np.intp)[target.codes]
        unseen_classes = coerce_labels(unseen_labels) if are_numbers else unseen_labels
        return [*classes, *unseen_classes], labels


def _insert_blank_rows(rows: ParsedRows, limits: TableLimits) -> ParsedRows:
    """Insert a row of missing values for each blank row of the file, so that output rows align with input rows."""
    row_count = int(rows.row_numbers[-1])
    if row_count == len(rows.row_numbers):
        return rows
    feature_count = rows.values.shape[1]
    limits.check_shape(row_count, feature_count + len(rows.ids))

    row_indices = rows.row_numbers - 1
    values = np.full((row_count, feature_count), np.nan)
    values[row_indices] = rows.values
    ids = {}
    for name, id_values in rows.ids.items():
        id_column = np.full(row_count, None)
        id_column[row_indices] = np.array(id_values, object)
        ids[name] = id_column.tolist()
    return replace(rows, values=values, ids=ids, row_numbers=np.arange(row_count) + 1)
