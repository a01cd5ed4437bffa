"""Encoding of a column's values as categories or classes, and matching of new values against them."""

import math
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from swarmfit.errors import CategoryMismatch, InvalidInput, quote_names
from swarmfit.tables.cell_parsing import (
    detect_decimal_separator,
    normalize_boolean_case,
    normalize_category,
    parse_number,
)
from swarmfit.tables.cells import Cells, IndexArray
from swarmfit.tables.options import LetterCase

UNSEEN_CATEGORY = -1
"""The index of a category that did not occur in training."""


@dataclass(frozen=True, eq=False)
class FactorizedColumn:
    """A column as its distinct values and one code per row."""

    values: list[str]
    codes: IndexArray
    """Each row's index into `values`, or -1 for a missing value."""

    @staticmethod
    def from_cells(
        cells: Cells, column: int, is_missing: Callable[[str], bool], *, verbatim: bool = False
    ) -> FactorizedColumn:
        values, codes = cells.factorize_column(column, verbatim=verbatim)
        return FactorizedColumn(values, codes).drop_values(is_missing)

    @cached_property
    def counts(self) -> IndexArray:
        """The row count of each of `values`."""
        return np.bincount(self.codes + 1, minlength=len(self.values) + 1)[1:]

    @property
    def non_missing_count(self) -> int:
        return int(self.counts.sum())

    def drop_values(self, is_missing: Callable[[str], bool]) -> FactorizedColumn:
        """Return the column with the values that satisfy `is_missing` encoded as missing."""
        retained_codes = [code for code, value in enumerate(self.values) if not is_missing(value)]
        new_codes = np.full(len(self.values) + 1, -1)  # The extra element maps -1 to -1.
        new_codes[retained_codes] = np.arange(len(retained_codes))
        return FactorizedColumn([self.values[code] for code in retained_codes], new_codes[self.codes])

    def normalize_categories(self, name: str, letter_case: LetterCase | None) -> FactorizedColumn:
        """Return the column with sorted values, and equivalent spellings merged into the most frequent one.

        If `letter_case` is None, raise `InvalidInput` for values that differ only by case, width or a final period.
        """
        normalize = normalize_category if letter_case == "merge" else normalize_boolean_case
        canonical_spellings: dict[str, str] = {}
        for _, value in sorted(zip((-self.counts).tolist(), self.values, strict=True)):
            canonical_spellings.setdefault(normalize(value), value)
        values = sorted(canonical_spellings.values(), key=_make_sort_key)
        if letter_case is None:
            _reject_spelling_variants(name, values)
        codes_by_key = {normalize(value): code for code, value in enumerate(values)}
        new_codes = np.array([*(codes_by_key[normalize(value)] for value in self.values), -1])
        return FactorizedColumn(values, new_codes[self.codes])


def _make_sort_key(value: str) -> tuple[float, str]:
    """Return a key that sorts numbers by value, followed by text."""
    number = parse_number(value)
    return math.inf if math.isnan(number) else number, value


def _reject_spelling_variants(name: str, values: list[str]) -> None:
    spellings_by_key = defaultdict(list)
    for value in values:
        spellings_by_key[normalize_category(value)].append(value)
    for spellings in spellings_by_key.values():
        if len(spellings) > 1:
            raise InvalidInput(
                f"The column {name!r} has {quote_names(spellings)}, which differ only by letter case, width or a final "
                "period. Set `letter_case` to merge if they are one value, or to keep if they are not."
            )


class CategoryMatcher:
    """A lookup of new values among the categories or classes of the training data."""

    def __init__(
        self,
        column_name: str,
        categories: Sequence[str],
        is_missing: Callable[[str], bool],
        letter_case: LetterCase | None,
    ) -> None:
        self.column_name = column_name
        self.categories = categories
        self.is_missing = is_missing
        self.letter_case = letter_case
        self._exact_indices = {normalize_boolean_case(value): index for index, value in enumerate(categories)}

    @cached_property
    def _case_insensitive_indices(self) -> dict[str, int]:
        return {normalize_category(value): index for index, value in enumerate(self.categories)}

    @cached_property
    def _unformatted_indices(self) -> dict[str | float, int]:
        """The index of each category that is still unique without its zero padding and quotes.

        Other programs add or remove both when they write a file.
        """
        keys = [_strip_formatting(value) for value in self.categories]
        key_counts = Counter(keys)
        return {key: index for index, key in enumerate(keys) if key_counts[key] == 1}

    def __call__(self, value: str) -> float:
        """Return the index of `value` in `categories`, `UNSEEN_CATEGORY`, or NaN for a missing value."""
        index = self._exact_indices.get(normalize_boolean_case(value))
        if index is not None:
            return index
        if self.is_missing(value):
            return math.nan
        index = self._unformatted_indices.get(_strip_formatting(value))
        if index is not None:
            return index
        if self.letter_case == "keep":
            return UNSEEN_CATEGORY
        index = self._case_insensitive_indices.get(normalize_category(value), UNSEEN_CATEGORY)
        if index != UNSEEN_CATEGORY and self.letter_case is None:
            raise CategoryMismatch(
                f"The column {self.column_name!r} has {value!r}, which was spelled differently in training. "
                "Spell it the same way, or set `letter_case` to merge or keep when you upload a file.",
                hint=f"Training had {self.categories[index]!r}.",
            )
        return index


def _strip_formatting(value: str) -> str | float:
    """Return `value` as a number if it is one, and otherwise without enclosing single quotes."""
    number = parse_number(value, detect_decimal_separator(value))
    return value.strip("'") if math.isnan(number) else number
