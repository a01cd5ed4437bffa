"""Inference of the decimal separator, `.` or `,`.

A column's own cells take precedence over the rest of the file. Cells that remain ambiguous are left unparsed, so that
the user is asked to set `decimal`.
"""

import math
import re
from collections.abc import Collection, Iterable
from dataclasses import dataclass

from swarmfit.tables.cell_parsing import AMBIGUOUS_SEPARATOR_PATTERN, detect_decimal_separator, parse_number
from swarmfit.tables.options import DecimalSeparator

MULTI_SELECT_PATTERN = re.compile(r"[1-9]\d?(,[1-9]\d?)+")
"""An answer to a multi-select survey question, such as `1,3`."""
MAX_TYPICAL_OPTION = 20
"""Larger option numbers need more evidence, because `72,5` is usually a decimal fraction."""
TWO_OR_THREE_DIGIT_PATTERN = re.compile(r"[+-]?[1-9]\d\d?")
MIN_DECIMAL_COMMAS = 5
"""The minimum number of unambiguous decimal commas for the comma to be the whole file's separator."""
COMMA_TO_POINT_RATIO = 10
"""The factor by which those decimal commas must also outnumber decimal points."""


@dataclass(frozen=True)
class DecimalParser:
    """A number parser that infers each column's decimal separator, with the file's separator as a prior."""

    file_separator: DecimalSeparator | None = None
    """The decimal separator of the file as a whole, or None if it is unknown."""
    is_confirmed: bool = False
    """Whether the `decimal` option or the training file agrees with `file_separator`."""
    delimiter: str | None = None

    @property
    def expects_decimal_commas(self) -> bool:
        """Whether the file uses decimal commas, or is semicolon-delimited with no evidence to the contrary."""
        return self.file_separator == "," or (self.file_separator is None and self.delimiter == ";")

    @staticmethod
    def infer_file_separator(columns: Iterable[Collection[str]]) -> DecimalSeparator | None:
        """Return the decimal separator that prevails in `columns`, or None if neither does."""
        columns = list(columns)
        if not any("," in "".join(column) for column in columns):
            has_decimal_point = any(any(map(detect_decimal_separator, column)) for column in columns)
            return "." if has_decimal_point else None

        columns = [column for column in columns if not _is_multi_select(column)]
        separators = [detect_decimal_separator(text) for column in columns for text in column]
        comma_count = separators.count(",")
        point_count = separators.count(".")
        commas_prevail = comma_count >= MIN_DECIMAL_COMMAS and comma_count > COMMA_TO_POINT_RATIO * point_count
        if commas_prevail and not any(_uses_thousands_separator(column, ",") for column in columns):
            return ","
        return "." if point_count > comma_count else None

    def infer_column_separator(self, texts: Collection[str]) -> DecimalSeparator | None:
        """Return the decimal separator of the column with the cells `texts`, or None if it is ambiguous."""
        separators = set(map(detect_decimal_separator, texts))
        if "." in separators and "," in separators:
            return self.file_separator or "."
        if "." in separators:
            return "."
        if "," in separators:
            return None if self._is_possible_multi_select(texts) else ","

        # No cell is conclusive, so fall back on the file's separator where that is safe.
        if self.file_separator == "," and not any("." in text for text in texts):
            return ","
        if self.is_confirmed:
            return self.file_separator
        thousands_separator = "." if self.file_separator == "," else ","
        if self.file_separator and _uses_thousands_separator(texts, thousands_separator):
            return self.file_separator
        return None

    def parse_column(self, texts: Collection[str]) -> list[float]:
        """Return the value of each of a column's distinct `texts`, or NaN if it is not a number or is ambiguous."""
        separator = self.infer_column_separator(texts)
        has_mixed_separators = separator == "," and "." in map(detect_decimal_separator, texts)
        are_points_ambiguous = has_mixed_separators or (separator is None and self.expects_decimal_commas)
        return [
            math.nan
            if are_points_ambiguous and "." in text and AMBIGUOUS_SEPARATOR_PATTERN.fullmatch(text)
            else parse_number(text, separator)
            for text in texts
        ]

    def _is_possible_multi_select(self, texts: Collection[str]) -> bool:
        """Return whether the commas in `texts` may separate multi-select options, given the rest of the file."""
        if self.is_confirmed and self.file_separator == ",":
            return False
        expects_decimal_points = self.delimiter == "," or (self.file_separator == "." and self.delimiter != ";")
        return expects_decimal_points and _is_multi_select(texts)


def _is_multi_select(texts: Collection[str]) -> bool:
    """Return whether `texts` has cells with commas, and all of those are lists of distinct option numbers."""
    answers = [list(map(int, text.split(","))) for text in texts if MULTI_SELECT_PATTERN.fullmatch(text)]
    if not answers or len(answers) != sum("," in text for text in texts):
        return False
    # A format that writes 3 without decimals would not write 1.1 as `1,10`.
    if any(map(str.isdecimal, texts)) and any(options[-1] % 10 == 0 for options in answers):
        return True
    if all(len(set(options)) == len(options) and max(options) <= MAX_TYPICAL_OPTION for options in answers):
        return True
    return all(options == sorted(set(options)) and str(options[-1]) in texts for options in answers)


def _uses_thousands_separator(texts: Collection[str], separator: str) -> bool:
    """Return whether `separator` groups thousands: three digits always follow it, and there are integers like `900`.

    Decimals would either vary in length or, at a fixed precision, appear in every cell.
    """
    separated_texts = [text for text in texts if separator in text]
    if not separated_texts or not all(map(AMBIGUOUS_SEPARATOR_PATTERN.fullmatch, separated_texts)):
        return False
    return any(map(TWO_OR_THREE_DIGIT_PATTERN.fullmatch, texts))
