"""The evidence that a column names subjects: its name, the shape of its values, and the pattern of their repeats."""

import math
import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from swarmfit.errors import InvalidInput
from swarmfit.tables.cells import Float64Array, IndexArray
from swarmfit.tables.column_names import mask_digits
from swarmfit.tables.description import TokenSlice
from swarmfit.tables.formats.layout import take_edge_columns
from swarmfit.tables.roles.column_evidence import ColumnEvidence, TableStatistics
from swarmfit.tables.roles.column_types import has_fractions
from swarmfit.tables.roles.duplicates import compute_scaled_coordinates, find_first_occurrences, sample_columns
from swarmfit.tables.roles.repeats import Repeats
from swarmfit.tables.roles.subjects import SubjectColumn, encode_subjects, factorize_ids, read_subjects

CANDIDATE_STEMS: list[TokenSlice] = [*((0, end) for end in (1, 2, 3, 4, 5, 6, -1, -2, -3)), (1, None), (2, None)]
"""The slices of an id's tokens that are tested as its stem: the part that names the subject."""
MIN_SUBJECT_COUNT = 10
"""Without a name that says otherwise, fewer distinct values than this are categories rather than subjects."""
MAX_COMPARED_COLUMNS = 64
MAX_LABEL_COLUMNS = 8
MIN_CODE_LABEL_ROUGHNESS = 0.5
MIN_CODE_FEATURE_ROUGHNESS = 0.25
"""Lower than the limit for labels, because subjects are often numbered class by class."""
REPLICATE_NAME_PATTERN = re.compile(r"sample|specimen|case|record")
"""The subject names that are also used for a replicate number or a sample type."""
SAME_LABEL_REASON = "repeats, mostly with one label"
SIMILAR_ROWS_REASON = "repeats in rows that are alike"


class RepeatedFeature(NamedTuple):
    """A column with frequent repeats that would otherwise be a feature."""

    column: ColumnEvidence
    grouping: SubjectColumn
    has_code_shape: bool
    shares_labels: bool
    """Whether equal values imply equal labels, in a way that the order of the values does not explain."""
    has_similar_rows: bool
    """Whether equal values imply similar rows, in a way that the order of the values does not explain."""
    is_subject_counter: bool
    """Whether it is a first column such as 1, 1, 2, 2, 3, in which equal values imply equal labels."""

    @property
    def has_small_groups(self) -> bool:
        """Whether there are more values than rows per value, which is typical of subjects and not of categories."""
        return self.grouping.subject_count**2 >= len(self.grouping.subjects)


@dataclass(frozen=True, eq=False)
class SubjectEvidence:
    """The candidates for the subject column, and the columns that they are tested against.

    The tests use the whole table, so that the choice of the target or of ignored columns rarely affects them. They run
    on a random sample of the rows, just large enough to contain a few hundred same-subject pairs.
    """

    table: TableStatistics
    labels: IndexArray
    """Each row's class index, or its quartile for a numeric target."""
    id_columns: list[int]
    measurements: dict[int, Float64Array]
    """The values of the other columns except the target, even if they are ignored. A category is its index."""
    ignored_columns: frozenset[int]

    @cached_property
    def best_id_column(self) -> SubjectColumn | None:
        return self._find_in_id_columns(self.id_columns)

    @cached_property
    def repeated_features(self) -> list[RepeatedFeature]:
        """The features at the table's edges whose repeats are related to other columns, most distinct values first."""
        if len(self.measurements) < 2:
            return []
        features = filter(None, map(self._test_feature, take_edge_columns(sorted(self.measurements))))
        return sorted(features, key=lambda feature: -feature.grouping.subject_count)

    def read_group_column(self, column: int) -> SubjectColumn:
        """Read the column that the user named in `group`. Stems are tested only if none of its values repeats."""
        cells = self.table.cells
        ids = factorize_ids(cells, column, self.table.missing_markers)
        if ids.non_missing_count < len(cells):
            location = cells.format_location(column, int(ids.codes.argmin()))
            raise InvalidInput(f"The `group` {location} has no value. Give every row its subject.")
        grouping = SubjectColumn(column, None, encode_subjects(ids, None), reason=None)
        if grouping.subject_count < 2:
            name = cells.metadata.names[column]
            raise InvalidInput(f"The `group` {name!r} has one value, so no subject could be held out. Leave it out.")
        if grouping.subject_count < len(cells):
            return grouping
        return self._find_in_id_columns([column]) or grouping

    def _find_in_id_columns(self, columns: list[int]) -> SubjectColumn | None:
        """Return the coarsest grouping by one of `columns` that does not split the likeliest subjects."""
        evidence = {column: ColumnEvidence(self.table, column) for column in take_edge_columns(columns)}
        groupings = [grouping for column in evidence.values() for grouping in self._iter_groupings(column)]
        if not groupings:
            return None
        groupings.sort(key=lambda grouping: -grouping.subject_count)
        best = max(
            groupings, key=lambda grouping: (grouping.has_frequent_repeats, evidence[grouping.column].has_subject_name)
        )
        for grouping in groupings:
            is_eligible = grouping.column not in self.ignored_columns or evidence[grouping.column].has_subject_name
            if is_eligible and _is_nested(best, grouping):
                best = grouping
        return best

    def _iter_groupings(self, column: ColumnEvidence) -> Iterator[SubjectColumn]:
        """Yield each grouping by the ids in `column`, whole or by stem, that shows evidence of subjects."""
        cells = self.table.cells
        markers = self.table.missing_markers
        ids = factorize_ids(cells.extract_column(column.index, self._sampled_rows), 0, markers)
        has_tokens = cells.has_strings[column.index] or has_fractions(column.numbers)
        tested_counts = {len(self._sampled_rows)}
        for stem in [None, *CANDIDATE_STEMS] if has_tokens else [None]:
            repeats = Repeats(encode_subjects(ids, stem), np.arange(len(self._sampled_rows)))
            if repeats.level_count in tested_counts:
                continue
            tested_counts.add(repeats.level_count)
            if reason := self._explain_id_repeats(column, stem, repeats):
                yield SubjectColumn(column.index, stem, read_subjects(cells, column.index, stem, markers), reason)

    def _explain_id_repeats(self, column: ColumnEvidence, stem: TokenSlice | None, repeats: Repeats) -> str | None:
        """Return the evidence that `repeats` are subjects. It may be weak, because no feature is at stake."""
        has_many_subjects = self._has_many_subjects(repeats)
        if not (
            has_many_subjects or (stem is None and column.has_id_name and self._has_more_values_than_classes(repeats))
        ):
            return None
        if column.has_subject_name:
            is_whole_or_prefix = stem is None or (stem[0] == 0 and np.median(repeats.level_sizes) > 1)
            may_number_replicates = REPLICATE_NAME_PATTERN.fullmatch(column.normalized_name) and not has_many_subjects
            if is_whole_or_prefix and not may_number_replicates:
                return "is named for subjects, and repeats" if stem is None else "repeats"
        if any(repeats.has_consistent_labels(labels, significance=1e-3) for labels in self._label_columns):
            return SAME_LABEL_REASON
        return SIMILAR_ROWS_REASON if repeats.has_similar_rows(self._get_other_coordinates(column.index)) else None

    def _test_feature(self, index: int) -> RepeatedFeature | None:
        values = self.measurements[index][self._sampled_rows]
        rows = self._distinct_rows[~np.isnan(values[self._distinct_rows])]
        repeats = Repeats(values[rows], rows)
        if repeats.level_count == len(rows):
            return None
        column = ColumnEvidence(self.table, index)
        if not (
            self._has_many_subjects(repeats) or (column.has_id_name and self._has_more_values_than_classes(repeats))
        ):
            return None

        labels = self.labels[self._sampled_rows]
        shares_labels = repeats.has_consistent_labels(labels, significance=1e-3 if column.has_id_name else 1e-6)
        has_code_shape = column.has_id_name or _has_code_shape(column)
        has_similar_rows = has_code_shape and repeats.has_similar_rows(self._get_other_coordinates(index))
        is_subject_counter = False
        if column.is_numeric and not column.has_id_name:
            is_subject_counter = shares_labels and index == self.table.first_column and _is_counter(column.numbers)
            shares_labels = shares_labels and repeats.compute_roughness(labels[None]) > MIN_CODE_LABEL_ROUGHNESS
            if has_similar_rows:
                roughness = repeats.compute_roughness(self._get_other_coordinates(index))
                has_similar_rows = roughness > MIN_CODE_FEATURE_ROUGHNESS
        if not (shares_labels or has_similar_rows or is_subject_counter):
            return None

        subjects = read_subjects(self.table.cells, index, None, self.table.missing_markers)
        grouping = SubjectColumn(index, None, subjects, SIMILAR_ROWS_REASON if has_similar_rows else SAME_LABEL_REASON)
        if not grouping.has_frequent_repeats:
            return None
        return RepeatedFeature(column, grouping, has_code_shape, shares_labels, has_similar_rows, is_subject_counter)

    def _has_more_values_than_classes(self, repeats: Repeats) -> bool:
        return repeats.level_count > max(self._class_count, 2)

    def _has_many_subjects(self, repeats: Repeats) -> bool:
        """Return whether the values of `repeats` are too numerous to be classes, and none of them dominates."""
        if repeats.level_count < max(MIN_SUBJECT_COUNT, 3 * self._class_count):
            return False
        return 4 * int(repeats.level_sizes.max()) <= len(repeats.rows)

    @cached_property
    def _class_count(self) -> int:
        return len(np.unique(self.labels[self._sampled_rows]))

    @cached_property
    def _sampled_rows(self) -> IndexArray:
        """The rows that are tested. The other private arrays are indexed like this one."""
        row_count = len(self.labels)
        sample_size = min(row_count, 20 * math.isqrt(row_count) + 20)
        return np.random.default_rng(0).choice(row_count, sample_size, replace=False)

    @cached_property
    def _distinct_rows(self) -> IndexArray:
        """The rows that do not duplicate an earlier one. Among duplicates, every column repeats."""
        columns = sample_columns(list(self.measurements.values()), MAX_COMPARED_COLUMNS)
        sampled_columns = [values[self._sampled_rows] for values in columns]
        return np.unique(find_first_occurrences(sampled_columns, np.arange(len(self._sampled_rows))))

    @cached_property
    def _label_columns(self) -> list[IndexArray]:
        """The target's labels, and those of other columns that could be the target."""
        label_columns = [self.labels[self._sampled_rows]]
        for index in take_edge_columns(sorted(self.measurements)):
            levels, labels = np.unique(self.measurements[index][self._sampled_rows], return_inverse=True)
            if 2 <= len(levels) < MIN_SUBJECT_COUNT and len(label_columns) < MAX_LABEL_COLUMNS:
                label_columns.append(labels)
        return label_columns

    @cached_property
    def _coordinates(self) -> tuple[IndexArray, Float64Array]:
        """The indices of the columns in which rows are compared, and their scaled values."""
        columns = sorted(self.measurements)[:MAX_COMPARED_COLUMNS]
        if not columns:
            return np.zeros(0, np.intp), np.zeros((0, len(self._sampled_rows)))
        values = [self.measurements[column] for column in columns]
        return np.array(columns), compute_scaled_coordinates(values, self._sampled_rows)

    def _get_other_coordinates(self, column: int) -> Float64Array:
        columns, coordinates = self._coordinates
        return coordinates[columns != column]


def _is_nested(inner: SubjectColumn, outer: SubjectColumn) -> bool:
    """Return whether `outer` has fewer subjects than `inner`, and splits at most a tenth of those."""
    if outer.subject_count >= inner.subject_count:
        return False
    pair_count = len(np.unique(inner.subjects * outer.subject_count + outer.subjects))
    return pair_count <= 1.1 * inner.subject_count


def _has_code_shape(column: ColumnEvidence) -> bool:
    """Return whether the values are mostly consecutive integers, long ones of one width, or text with a number."""
    if not column.is_numeric:
        patterns = [mask_digits(value) for value in column.factorized.values]
        return all("0" in pattern for pattern in patterns)
    levels = np.unique(column.numbers[~np.isnan(column.numbers)])
    if has_fractions(levels) or levels[0] < 0:
        return False
    has_fixed_width = levels[0] >= 1000 and len(f"{levels[0]:.0f}") == len(f"{levels[-1]:.0f}")
    return bool(has_fixed_width or np.mean(np.diff(levels) == 1) >= 0.8)


def _is_counter(numbers: Float64Array) -> bool:
    return numbers[0] in (0, 1) and bool(np.isin(np.diff(numbers), (0, 1)).all())
