"""Comparison of a long table's columns by their levels, and the search for those that identify a sample."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from swarmfit.tables.cells import Cells, IndexArray
from swarmfit.tables.column_names import (
    SUBJECT_NAME_PATTERN,
    is_id_name,
    make_placeholder_name,
    to_lowercase_words,
)


def rank_id_name(name: str) -> int:
    """Return 0 for the name of a sample id, 1 for that of another id, and 2 otherwise."""
    if SUBJECT_NAME_PATTERN.fullmatch(to_lowercase_words(name)):
        return 0
    return 1 if is_id_name(name) or name == make_placeholder_name(0) else 2


def factorize_levels(cells: Cells, column: int) -> IndexArray:
    """Return each row's level: an index that equal cells share, or -1 for a blank cell."""
    return cells.factorize_column(column)[1]


def count_levels(levels: IndexArray) -> int:
    return int(levels.max()) + 1


def combine_levels(columns: Sequence[IndexArray], row_count: int) -> IndexArray:
    """Return an index, counting from 0, that rows share if they have the same level in all `columns`."""
    combined = np.zeros(row_count, np.intp)
    for levels in columns:
        combined = np.unique(combined * (row_count + 1) + levels, return_inverse=True)[1]
    return combined


def sort_levels_by_first_row(levels: IndexArray) -> tuple[IndexArray, IndexArray]:
    """Return `levels` numbered in order of appearance, and each level's first row."""
    first_rows = np.unique(levels, return_index=True)[1]
    return first_rows.argsort().argsort()[levels], np.sort(first_rows)


def find_conflict(levels: IndexArray, groups: IndexArray) -> tuple[int, int] | None:
    """Return two rows of one group whose `levels` differ and are not blank, if there are any."""
    rows = np.flatnonzero(levels >= 0)
    reference_rows = np.zeros(groups.max() + 2, np.intp)  # the last entry is for the blank group, -1
    reference_rows[groups[rows]] = rows
    conflicting_rows = rows[levels[rows] != levels[reference_rows[groups[rows]]]]
    if not len(conflicting_rows):
        return None
    return int(conflicting_rows[0]), int(reference_rows[groups[conflicting_rows[0]]])


class _KeyCounts(NamedTuple):
    pairs: int
    """The number of distinct pairs of a sample and an analyte."""
    samples: int


def find_sample_key(
    names: list[str], levels: dict[int, IndexArray], analytes: IndexArray, known_key: list[int]
) -> list[int]:
    """Return the columns of `levels` that together identify a sample, extending `known_key` while pairs repeat.

    A column such as a visit splits samples into others that have about as many analytes. A well or a quality flag
    would split off single measurements, so it never joins the key.
    """

    def count_key(key: list[int]) -> _KeyCounts:
        samples = combine_levels([levels[column] for column in key], len(analytes))
        return _KeyCounts(count_levels(combine_levels([samples, analytes], len(analytes))), count_levels(samples))

    key = list(known_key)
    counts = count_key(key)
    while counts.pairs < len(analytes):
        # The first column may leave samples sparse, as long as they have more than one analyte on average.
        min_analytes = counts.pairs / counts.samples / 2 if key else min(counts.pairs / 2, 1.25)
        candidates = []
        for column in levels.keys() - key:
            new = count_key([*key, column])
            if new.pairs - counts.pairs > min_analytes * (new.samples - counts.samples):
                candidates.append((0 if key else rank_id_name(names[column]), -new.pairs, new.samples, column))
        if not candidates:
            break
        key.append(min(candidates)[-1])
        counts = count_key(key)
    for column in key[len(known_key) : -1]:  # a later column may have made it redundant
        if count_key(shorter_key := [other for other in key if other != column]).pairs == counts.pairs:
            key = shorter_key
    return key
