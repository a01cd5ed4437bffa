"""Rules that question features or rows which would give a misleading score. Each proposal is a question."""

import re
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from swarmfit.errors import format_numbered_items, quote_names
from swarmfit.tables.cell_parsing import format_number
from swarmfit.tables.cells import Float64Array, IndexArray
from swarmfit.tables.column_names import to_lowercase_words
from swarmfit.tables.roles.column_evidence import TableStatistics
from swarmfit.tables.roles.column_types import has_fractions
from swarmfit.tables.roles.interpolation import find_interpolated_rows
from swarmfit.tables.roles.proposals import NO_COLUMN, Confidence, Proposal, Role

MIN_EXPECTED_OVERLAP = 3
"""Indicators that never overlap are exclusive only if independent ones would share at least this many rows."""
EVENT_NAME_PATTERN = re.compile(
    r"\b(status|fustat|event|dead|death|died|censor(ed)?|cens|relapse|recurrence|surv\w*)\b"
)
TIME_NAME_PATTERN = re.compile(r"\b(time|days|weeks|months|years|duration)\b")
FOLLOW_UP_NAME_PATTERN = re.compile(r"^(fu)?time$|^(days|months)$|\b(survival|follow ?up|fu|to (death|event))\b")
COUNT_NAME_PATTERN = re.compile(r"freq|frequency|counts?|n|number|weight|cases|total")
MAX_CONTINGENCY_FACTORS = 10
SENTINEL_PATTERN = re.compile(r"-?9[9.]*(e\+\d+)?")
MIN_SENTINEL_MAGNITUDE = 9
MIN_SENTINEL_GAP = 2
"""The distance from a column's other values, in units of their range, beyond which a value of nines is a code."""
MIN_OUTLIER_GAP = 50
"""The same distance for any other repeated value."""
MIN_MEASUREMENT_LEVELS = 4


@dataclass(frozen=True, eq=False)
class TableEvidence:
    """The labelled rows, once every column has a role."""

    table: TableStatistics
    target_column: int
    classes: IndexArray | None
    """Each row's class index, or None in regression."""
    measurements: dict[int, Float64Array]
    """The values of the features and of the ignored columns. A category is its index."""
    features: list[int]
    confirmed_columns: frozenset[int]
    """The columns that the user has declared to be used as they are."""

    @property
    def names(self) -> list[str]:
        return self.table.cells.metadata.names

    @cached_property
    def unconfirmed_features(self) -> list[int]:
        return [column for column in self.features if column not in self.confirmed_columns]

    @cached_property
    def numeric_features(self) -> list[int]:
        """The unconfirmed features that hold only numbers."""
        return [column for column in self.unconfirmed_features if not self.table.has_text[column]]

    @property
    def binary_classes(self) -> IndexArray | None:
        return self.classes if self.classes is not None and self.classes.max() == 1 else None


def propose_target_indicators(evidence: TableEvidence) -> Proposal | None:
    """Ask about the indicators that, with the target, are the one-hot encoding of one variable."""
    if evidence.binary_classes is None:
        return None
    is_target = evidence.binary_classes == 1
    first_target_row = int(is_target.argmax())
    exclusive_columns = {
        column
        for column, values in evidence.measurements.items()
        if not values[first_target_row] and not values[is_target].any() and np.array_equal(values, values == 1)
    }
    target_stem = _get_name_stem(evidence.names[evidence.target_column])
    siblings = {column for column in exclusive_columns if _get_name_stem(evidence.names[column]) == target_stem}
    is_named_alike = bool(target_stem and siblings)
    if not is_named_alike:
        siblings = _find_adjacent_run(evidence.target_column, exclusive_columns)

    indicator_sums = sum((evidence.measurements[column] for column in siblings), start=is_target.astype(np.float64))
    if is_named_alike:  # One level may have been dropped.
        expected_overlap = is_target.mean() * indicator_sums[~is_target].sum()
        is_one_hot = indicator_sums.max() == 1 and expected_overlap >= MIN_EXPECTED_OVERLAP
    else:  # A single complement may just be a perfect predictor.
        is_one_hot = len(siblings) > 1 and (indicator_sums == 1).all()
    columns = sorted(siblings.intersection(evidence.unconfirmed_features))
    if not (is_one_hot and columns):
        return None
    names = quote_names((evidence.names[column] for column in columns), len(columns))
    question = (
        f"The target is never 1 in the same row as {names}, so they seem to encode one variable, and would give the "
        "target away. Put them in `ignore`, or in `include` if they are measured independently."
    )
    return Proposal(columns[0], Role.IGNORED, question, Confidence.AMBIGUOUS)


def _get_name_stem(name: str) -> str:
    """Return the first word of a name that has several, as `subtype` in `subtype_A`, or else an empty string."""
    first_word, separator, _ = to_lowercase_words(name).partition(" ")
    return first_word if separator else ""


def _find_adjacent_run(center: int, columns: set[int]) -> set[int]:
    """Return those of `columns` that form an unbroken run on either side of the column `center`."""
    run = set()
    for step in (-1, 1):
        column = center + step
        while column in columns:
            run.add(column)
            column += step
    return run


def propose_follow_up_time(evidence: TableEvidence) -> Proposal | None:
    """Ask about a survival time beside an event status, which is only known once the outcome is."""
    target_name = evidence.names[evidence.target_column]
    target_words = to_lowercase_words(target_name)
    if evidence.classes is None or not EVENT_NAME_PATTERN.search(target_words):
        return None
    for column in evidence.numeric_features:
        name = evidence.names[column]
        words = to_lowercase_words(name)
        is_time_of_target = TIME_NAME_PATTERN.search(words) and set(words.split()) & set(target_words.split())
        if is_time_of_target or FOLLOW_UP_NAME_PATTERN.search(words):
            question = (
                f"The column {name!r} seems to be the follow-up time of {target_name!r}, which is unknown for a new "
                "sample. Put it in `ignore`, or in `include` if it is measured before the outcome."
            )
            return Proposal(column, Role.IGNORED, question, Confidence.AMBIGUOUS)
    return None


def propose_row_counts(evidence: TableEvidence) -> Proposal | None:
    """Ask about the counts of a contingency table, which has one row for each combination of factors and class."""
    if evidence.classes is None or len(evidence.features) > MAX_CONTINGENCY_FACTORS + 1:
        return None
    for column in evidence.numeric_features:
        counts = evidence.measurements[column]
        if not (counts >= 0).all() or has_fractions(counts):
            continue
        factors = [evidence.measurements[other] for other in evidence.features if other != column]
        factors.append(evidence.classes.astype(np.float64))
        combination_count = np.prod([len(np.unique(factor)) for factor in factors], dtype=np.float64)
        name = evidence.names[column]
        # A table of counts may omit its empty cells, but then only the name distinguishes it from ordinary rows.
        max_combination_count = len(counts) * (4 if COUNT_NAME_PATTERN.fullmatch(to_lowercase_words(name)) else 1)
        if not len(counts) <= combination_count <= max_combination_count or len(factors) < 2:
            continue
        _, pattern_counts = np.unique(factors[:-1], axis=1, return_counts=True)
        is_crossed_with_class = np.median(pattern_counts) > 1
        if is_crossed_with_class and np.unique(factors, axis=1).shape[1] == len(counts):
            question = (
                f"Each combination of the other columns occurs once, so {name!r} seems to count the samples of a "
                "contingency table. Repeat each row that many times and remove the column, or put it in `include` "
                "if it is a measurement."
            )
            return Proposal(column, Role.IGNORED, question, Confidence.AMBIGUOUS)
    return None


def propose_missing_value_code(evidence: TableEvidence) -> Proposal | None:
    """Ask about a repeated value, such as -999, that is far from all the other values of its column."""
    numbers = evidence.table.feature_numbers
    is_candidate = np.zeros(len(numbers), bool)
    is_candidate[evidence.numeric_features] = True
    is_candidate[evidence.target_column] = (
        evidence.classes is None and evidence.target_column not in evidence.confirmed_columns
    )
    for extremes in (np.fmin.reduce(numbers, axis=1), np.fmax.reduce(numbers, axis=1)):
        is_extreme = numbers == extremes[:, None]
        is_repeated = np.count_nonzero(is_extreme, axis=1) > 1
        columns = np.flatnonzero(is_candidate & is_repeated & (np.abs(extremes) >= MIN_SENTINEL_MAGNITUDE))
        others = np.where(is_extreme[columns], np.nan, numbers[columns])
        lows, highs = np.fmin.reduce(others, axis=1), np.fmax.reduce(others, axis=1)
        with np.errstate(all="ignore"):
            gaps = np.maximum(lows - extremes[columns], extremes[columns] - highs) / (highs - lows)
        for index in np.flatnonzero(gaps > MIN_SENTINEL_GAP):
            column = int(columns[index])
            value = format_number(float(extremes[column]))
            is_code = gaps[index] > MIN_OUTLIER_GAP or SENTINEL_PATTERN.fullmatch(value)
            if is_code and len(np.unique(others[index])) > MIN_MEASUREMENT_LEVELS:  # NaN is one of them.
                question = (
                    f"The column {evidence.names[column]!r} has {value} in {is_extreme[column].sum():,} rows, and its "
                    f"other values are between {lows[index]:g} and {highs[index]:g}. Put {value} in `missing_values` "
                    "if it marks a missing value, or the column in `include` if it is a measurement."
                )
                return Proposal(column, Role.IGNORED, question, Confidence.AMBIGUOUS)
    return None


def propose_interpolated_rows(evidence: TableEvidence) -> Proposal | None:
    """Ask about synthetic rows, each of which would leak two real rows into the folds that it is in."""
    if evidence.classes is None:
        return None
    rows = find_interpolated_rows([evidence.measurements[column] for column in evidence.features], evidence.classes)
    if not len(rows):
        return None
    examples = format_numbered_items("row", evidence.table.cells.line_numbers[rows].tolist())
    question = (
        f"Many rows are interpolated between two others of their class, as SMOTE does, such as {examples}. They are "
        "not samples, and would inflate every score. Upload the table from before oversampling, and set the job's "
        "`class_weight` to balanced. If the rows are real and independent, set `group` to none."
    )
    return Proposal(NO_COLUMN, Role.IGNORED, question, Confidence.AMBIGUOUS)
