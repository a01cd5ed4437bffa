"""Rules for which column is the target, and for whether it holds classes or numbers."""

import re
from collections.abc import Container
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from typing import NamedTuple

import numpy as np

from swarmfit.errors import quote_names
from swarmfit.tables.cell_parsing import MissingValueMarkers
from swarmfit.tables.cells import Cells, FileMetadata
from swarmfit.tables.column_names import (
    is_id_name,
    is_target_name,
    make_placeholder_name,
    mask_digits,
    to_lowercase_words,
)
from swarmfit.tables.formats.layout import take_edge_columns
from swarmfit.tables.roles.categories import FactorizedColumn
from swarmfit.tables.roles.column_types import has_fractions, replace_missing_with_nan
from swarmfit.tables.roles.proposals import NO_COLUMN, Confidence, Proposal, Role

MAX_UNAMBIGUOUS_CLASSES = 20
"""More distinct numbers than this are classes only if each has several rows."""
MAX_AMBIGUOUS_CLASSES = 100
"""More distinct integers than this, with few rows each, are not classes."""
MAX_CANDIDATE_SAMPLE_ROWS = 2000
SERIES_LENGTH = 3
"""The number of similar trailing columns that indicates a series of measurements."""
CLASS_NAME_PATTERN = re.compile(r"\b(class|label|category|type|species)\b")
OUTCOME_NAME_PATTERN = re.compile(
    r"\b(class|label|target|outcome|diagnosis|result|response|status|group|condition|species)\b"
)
METADATA_NAME_PATTERN = re.compile(
    r"\b(complete|year|month|day|week|date|time|operator|technician|analyst|user|by|batch|plate|well|run|lot|instrument"
    r"|replicate|rep|visit|version|split|fold|comments?|notes?|remarks?|file|source)\b"
)


@dataclass(frozen=True, eq=False)
class TargetEvidence:
    """The whole table, before unlabelled rows are dropped."""

    cells: Cells
    missing_markers: MissingValueMarkers
    excluded_columns: Container[int]
    """The columns that are not candidates for the target."""

    @cached_property
    def eligible_columns(self) -> list[int]:
        return [column for column in range(len(self.cells.numbers)) if column not in self.excluded_columns]

    @cached_property
    def trailing_columns(self) -> list[int]:
        """The last `SERIES_LENGTH` eligible columns that hold data, last first."""
        filled_columns = (
            column
            for column in reversed(self.eligible_columns)
            if not self.cells.is_blank(column) and not self.cells.is_margin(column)
        )
        return list(islice(filled_columns, SERIES_LENGTH))

    @cached_property
    def default_column(self) -> int | None:
        """The last of the eligible columns that hold data, if its values can be class labels."""
        if self.trailing_columns and _can_hold_labels(self.cells, self.trailing_columns[0], self.missing_markers):
            return self.trailing_columns[0]
        return None

    def find_candidate_names(self) -> list[str]:
        """Return the names of the eligible columns that can hold class labels.

        Only the columns at the table's edges are tested, on a sample of the rows.
        """
        names = self.cells.metadata.names
        row_step = len(self.cells) // MAX_CANDIDATE_SAMPLE_ROWS + 1
        sampled_cells = self.cells.take_rows(slice(None, None, row_step))
        return [
            names[column]
            for column in take_edge_columns(range(len(names)))
            if column not in self.excluded_columns and _can_hold_labels(sampled_cells, column, self.missing_markers)
        ]


def _can_hold_labels(cells: Cells, column: int, missing_markers: MissingValueMarkers) -> bool:
    numbers = cells.numbers[column]
    has_numbers = not np.isnan(numbers).all()
    if has_fractions(numbers) or (has_numbers and is_id_name(cells.metadata.names[column])):
        return False
    labels = FactorizedColumn.from_cells(cells, column, missing_markers.is_missing_category)
    max_class_count = max(labels.non_missing_count / 2, 2)
    if has_numbers:
        max_class_count = min(max_class_count, MAX_UNAMBIGUOUS_CLASSES)
    is_mostly_labelled = 2 * labels.non_missing_count > len(cells)
    return is_mostly_labelled and 2 <= len(labels.values) <= max_class_count


def is_declared_target(metadata: FileMetadata, name: str) -> bool:
    """Return whether the file format or the `name` itself marks a column as the target."""
    return name == metadata.declared_target or is_target_name(name)


def propose_declared_target(evidence: TargetEvidence) -> Proposal | None:
    """Propose the column that the file format declares, or else one named like `class`. Ask if there are several."""
    metadata = evidence.cells.metadata
    names = metadata.names
    columns = [column for column in evidence.eligible_columns if names[column] == metadata.declared_target]
    if not columns:
        columns = [column for column in evidence.eligible_columns if is_target_name(names[column])]
    if not columns:
        return None
    if len(columns) > 1:
        return _ask_for_target(evidence, columns[0], [names[column] for column in columns])
    return _propose_target(evidence, columns[0], "The file marks it as the target.")


def propose_metadata_like_target(evidence: TargetEvidence) -> Proposal | None:
    """Ask if the last column holds years, or has a name such as `operator` or `batch`."""
    column = evidence.default_column
    if column is None:
        return None
    name = evidence.cells.metadata.names[column]
    numbers = evidence.cells.numbers[column]
    are_years = ((numbers > 1900) & (numbers < 2100)).all()
    if _is_outcome_name(name) or not (are_years or METADATA_NAME_PATTERN.search(to_lowercase_words(name))):
        return None
    explanation = f"The last column, {name!r}, looks like metadata. "
    return _ask_for_target(evidence, column, evidence.find_candidate_names(), explanation)


def propose_series_like_target(evidence: TargetEvidence) -> Proposal | None:
    """Ask if the last column resembles the preceding ones in its values or its name."""
    column = evidence.default_column
    if column is None or len(evidence.trailing_columns) < SERIES_LENGTH:
        return None
    metadata = evidence.cells.metadata
    name = metadata.names[column]
    if _is_outcome_name(name):
        return None

    value_sets = [set(evidence.cells.factorize_column(other)[0]) for other in evidence.trailing_columns]
    last_values = value_sets[0]
    has_similar_values = len(last_values) > 2 and all(
        2 * len(values & last_values) >= len(values | last_values) for values in value_sets
    )
    is_named = name != make_placeholder_name(column) and not name.isdecimal()
    has_similar_name = is_named and all(
        mask_digits(metadata.names[other]) == mask_digits(name) for other in evidence.trailing_columns
    )
    if not (has_similar_values or has_similar_name):
        return None

    explanation = f"The last column, {name!r}, looks like those before it. "
    if metadata.reading.data_row is not None:
        explanation += "If samples are in columns, set `transpose`. "
    return _ask_for_target(evidence, column, evidence.find_candidate_names(), explanation)


def propose_last_column_target(evidence: TargetEvidence) -> Proposal | None:
    if evidence.default_column is None:
        return None
    return _propose_target(evidence, evidence.default_column, "It is the last column, and can hold class labels.")


def propose_unknown_target(evidence: TargetEvidence) -> Proposal:
    """Ask for the target, as the fallback."""
    return _ask_for_target(evidence, NO_COLUMN, evidence.find_candidate_names())


def _is_outcome_name(name: str) -> bool:
    words = to_lowercase_words(name)
    return OUTCOME_NAME_PATTERN.search(words) is not None and not words.endswith("complete")


def _propose_target(evidence: TargetEvidence, column: int, reason: str) -> Proposal:
    """Propose `column` as the target, or ask if another eligible column has the same name in the file."""
    metadata = evidence.cells.metadata
    for duplicate_names in metadata.namesakes:
        if metadata.names[column] not in duplicate_names:
            continue
        eligible_names = {metadata.names[other] for other in evidence.eligible_columns}
        if len(eligible_names.intersection(duplicate_names)) > 1:
            question = (
                f"More than one column is named {duplicate_names[0]!r}, and they were read as "
                f"{quote_names(duplicate_names)}. "
                "Name the column to predict in `target`, and put any copy of it in `ignore`."
            )
            return Proposal(column, Role.TARGET, question, Confidence.AMBIGUOUS)
    return Proposal(column, Role.TARGET, reason)


def _ask_for_target(
    evidence: TargetEvidence, column: int, candidate_names: list[str], explanation: str = ""
) -> Proposal:
    metadata = evidence.cells.metadata
    if candidate_names:
        question = f"{explanation}Name the column to predict in `target`. It could be {quote_names(candidate_names)}."
    else:
        question = (
            "No column has two or more classes, with several rows of each. To predict a number, name it in `target`. "
            f"The columns read are {quote_names(metadata.names)}.{metadata.layout_hint}"
        )
    return Proposal(column, Role.TARGET, question, Confidence.AMBIGUOUS)


class _TargetStatistics(NamedTuple):
    distinct_count: int
    labelled_row_count: int
    is_mostly_numeric: bool
    """Whether most distinct values are numbers."""
    is_fractional: bool
    span: float
    """The difference between the largest and the smallest number."""
    has_rare_values: bool
    """Whether values average fewer than 5 rows, or more than a tenth of them are numbers that occur once."""


@dataclass(frozen=True, eq=False)
class TaskEvidence:
    """The target column, before unlabelled rows are dropped."""

    cells: Cells
    missing_markers: MissingValueMarkers
    column: int
    is_inferred: bool
    """Whether a rule selected the column, rather than the user."""

    @property
    def name(self) -> str:
        return self.cells.metadata.names[self.column]

    @property
    def has_class_name(self) -> bool:
        return CLASS_NAME_PATTERN.search(to_lowercase_words(self.name)) is not None

    @cached_property
    def statistics(self) -> _TargetStatistics:
        numbers = replace_missing_with_nan(self.cells.numbers[self.column], self.missing_markers)
        distinct_numbers, number_counts = np.unique(numbers[~np.isnan(numbers)], return_counts=True)
        text_cells = self.cells.take_rows(np.isnan(self.cells.numbers[self.column]))
        texts = FactorizedColumn.from_cells(text_cells, self.column, self.missing_markers.is_missing_number)
        distinct_count = len(distinct_numbers) + len(texts.values)
        row_count = int(number_counts.sum()) + texts.non_missing_count
        singleton_count = int(np.sum(number_counts == 1))
        return _TargetStatistics(
            distinct_count=distinct_count,
            labelled_row_count=row_count,
            is_mostly_numeric=2 * len(distinct_numbers) > distinct_count,
            is_fractional=has_fractions(distinct_numbers),
            span=float(distinct_numbers[-1]) - float(distinct_numbers[0]) if len(distinct_numbers) else 0,
            has_rare_values=row_count < 5 * distinct_count or 10 * singleton_count > distinct_count,
        )

    @property
    def is_continuous(self) -> bool:
        """Whether the column has too many distinct numbers for them to be classes."""
        statistics = self.statistics
        distinct_count = statistics.distinct_count
        if not statistics.is_mostly_numeric:
            return False
        if not statistics.is_fractional:
            return distinct_count > MAX_AMBIGUOUS_CLASSES and statistics.has_rare_values
        has_few_repeats = distinct_count > 2 and 3 * distinct_count > statistics.labelled_row_count
        return distinct_count > MAX_UNAMBIGUOUS_CLASSES / 2 or has_few_repeats


def propose_declared_classes(evidence: TaskEvidence) -> Proposal | None:
    if evidence.name in evidence.cells.metadata.declared_categorical:
        return Proposal(evidence.column, Role.CLASS_TARGET, "The file declares it categorical.")
    return None


def propose_continuous_target(evidence: TaskEvidence) -> Proposal | None:
    """Propose regression for continuous values. Ask instead if the column was inferred and is not named `target`."""
    if not evidence.is_continuous:
        return None
    if evidence.is_inferred and to_lowercase_words(evidence.name) != "target":
        return _ask_for_task(evidence)
    return Proposal(evidence.column, Role.NUMERIC_TARGET, "Its values are continuous.")


def propose_possibly_continuous_target(evidence: TaskEvidence) -> Proposal | None:
    """Ask about many distinct numbers, unless they are named and repeated like classes, or nearly unique values."""
    statistics = evidence.statistics
    distinct_count = statistics.distinct_count
    has_many_numbers = statistics.is_mostly_numeric and distinct_count > MAX_UNAMBIGUOUS_CLASSES
    if has_many_numbers and (statistics.has_rare_values or not evidence.has_class_name):
        return _ask_for_task(evidence)
    if distinct_count > MAX_UNAMBIGUOUS_CLASSES / 2 and distinct_count > 0.9 * statistics.labelled_row_count:
        return _ask_for_task(evidence)
    return None


def propose_possible_quantity_target(evidence: TaskEvidence) -> Proposal | None:
    """Ask about a few numbers that are spaced like amounts (0, 10, 25, 50) instead of like class codes (1, 2, 3)."""
    statistics = evidence.statistics
    if not statistics.is_mostly_numeric or statistics.distinct_count < 3 or evidence.has_class_name:
        return None
    if statistics.is_fractional or statistics.span >= 2 * statistics.distinct_count:
        return _ask_for_task(evidence)
    return None


def propose_class_target(evidence: TaskEvidence) -> Proposal:
    """Propose classification, as the fallback."""
    return Proposal(evidence.column, Role.CLASS_TARGET, "Its values repeat, as class labels do.")


def _ask_for_task(evidence: TaskEvidence) -> Proposal:
    statistics = evidence.statistics
    tasks = "`regression` or `classification`" if statistics.is_mostly_numeric else "`classification`"
    question = (
        f"The target {evidence.name!r} has {statistics.distinct_count:,} different values in "
        f"{statistics.labelled_row_count:,} rows, so it may be continuous. "
        f"Set `task` to {tasks}, or name another column in `target`."
    )
    return Proposal(evidence.column, Role.NUMERIC_TARGET, question, Confidence.AMBIGUOUS)
