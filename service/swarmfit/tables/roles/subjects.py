"""The grouping of rows by the subjects that a column names."""

import re
from dataclasses import dataclass

import numpy as np

from swarmfit.tables.cell_parsing import MissingValueMarkers, normalize_category
from swarmfit.tables.cells import Cells, IndexArray
from swarmfit.tables.description import Group, TokenSlice
from swarmfit.tables.roles.categories import FactorizedColumn

ID_TOKEN_PATTERN = re.compile(r"[^\W\d_]+|\d+")
"""A run of letters or a run of digits."""


@dataclass(frozen=True)
class SubjectColumn:
    """A column, and the grouping of rows that its values define."""

    column: int
    stem: TokenSlice | None
    subjects: IndexArray
    """The subject index of each row, from 0."""
    reason: str | None
    """The evidence for the grouping, or None if the user named the column."""
    is_identifier: bool = True
    """False if the column remains a feature, such as a measurement that is constant within each subject."""

    @property
    def subject_count(self) -> int:
        return int(self.subjects.max()) + 1

    @property
    def has_frequent_repeats(self) -> bool:
        """Whether subjects average at least 1.5 rows, so that the repeats are not data entry errors."""
        return 3 * self.subject_count <= 2 * len(self.subjects)


def describe_group(cells: Cells, subject_column: SubjectColumn | None, subjects: IndexArray) -> Group | None:
    """Describe the grouping, or return None if there is none. In `subjects`, duplicates are already merged."""
    subject_count = int(subjects.max()) + 1
    name = None
    unit = "Rows"
    duplicate_count = len(cells) - subject_count
    findings = []
    if subject_column:
        name = cells.metadata.names[subject_column.column]
        unit = "Subjects"
        duplicate_count = subject_column.subject_count - subject_count
        if subject_column.reason:
            source = "A part of each value in" if subject_column.stem else "The column"
            findings.append(f"{source} {name!r} {subject_column.reason}.")
    elif not duplicate_count:
        return None
    if duplicate_count:
        findings.append(f"{unit} that are copies or near copies of others: {duplicate_count:,}.")
    return Group(name=name, count=subject_count, found=" ".join(findings) or None)


def read_subjects(
    cells: Cells, column: int, stem: TokenSlice | None, missing_markers: MissingValueMarkers
) -> IndexArray:
    """Return each row's subject index, from the `stem` of the ids in `column` or from the whole ids."""
    return encode_subjects(factorize_ids(cells, column, missing_markers), stem)


def factorize_ids(cells: Cells, column: int, missing_markers: MissingValueMarkers) -> FactorizedColumn:
    return FactorizedColumn.from_cells(cells, column, missing_markers.is_always_missing, verbatim=True)


def encode_subjects(ids: FactorizedColumn, stem: TokenSlice | None) -> IndexArray:
    """Return each row's subject index. A row without an id is a separate subject.

    Ids are case-insensitive, because splitting one subject is a worse error than merging two.
    """
    keys = [normalize_category(value) for value in ids.values]
    if stem:
        keys = [" ".join(ID_TOKEN_PATTERN.findall(key)[slice(*stem)]) or key for key in keys]
    _, subjects_by_code = np.unique(np.array(keys, object), return_inverse=True)
    subjects = np.append(subjects_by_code, -1)[ids.codes]
    has_no_id = subjects < 0
    subjects[has_no_id] = subjects.max() + 1 + np.arange(has_no_id.sum())
    return subjects
