"""Parsing of a single cell's text. The same rules apply to files and JSON rows, at upload and at prediction."""

import math
import re
import unicodedata
from collections.abc import Iterable, Sequence

import numpy as np

from swarmfit.tables.options import DecimalSeparator

ALWAYS_MISSING_TOKENS = frozenset(
    ["", "?", "<null>", "<NA>", "\\N", "#N/A", "#DIV/0!", "#VALUE!", "#NUM!", "#REF!", "#NAME?", "#NULL!", "#SPILL!"]
) | {"#CALC!", "#NV", "#WERT!", "#ZAHL!", "#VALEUR!", "#¡DIV/0!", "#¡VALOR!", "#N/D", "Err:502", "Err:503"}
"""Null markers and spreadsheet error values, which are missing values in a column of any type."""
AMBIGUOUS_MISSING_TOKENS = frozenset(["NA", "N/A", "n/a", "N/a", "N.A.", "n.a.", "NaN", "nan", "NULL", "null", "NaT"])
"""Missing-value tokens that can also be valid categories: `NA` may mean North America."""
NUMERIC_MISSING_TOKENS = frozenset(["na", "none", "missing", "-nan", ".", "-", "--", "---", "–", "—"]) | {
    token.lower() for token in ALWAYS_MISSING_TOKENS | AMBIGUOUS_MISSING_TOKENS
}
"""The lowercase tokens that are missing values in a numeric column."""

INVISIBLE_CHARACTER_PATTERN = re.compile(r"\x1b\[[0-9;]*m|[\x00\x1a\u200b\ufeff]")
PLAIN_NUMBER_PATTERN = re.compile(r"[+-]?(\d+(\.\d*)?|\.\d+)([eE][+-]?\d+)?", re.ASCII)
GROUPED_NUMBER_PATTERNS = {
    ".": re.compile(r"[+-]?[1-9]\d{0,2}([, '’]\d{3})+(\.\d*)?"),
    ",": re.compile(r"[+-]?[1-9]\d{0,2}([. '’]\d{3})+(,\d*)?"),
}
TRAILING_MINUS_PATTERN = re.compile(r"[\d.,]{3,}-")
"""A negative number in accounting notation, such as `12.5-`. Short values are excluded: `2-` may be a grade."""
AMBIGUOUS_SEPARATOR_PATTERN = re.compile(r"[+-]?[1-9]\d{0,2}[.,]\d{3}")
"""A number such as `1,234`, whose separator may be a decimal separator or a thousands separator."""
ZERO_PADDED_PATTERN = re.compile(r"^0\d|[.,]\d*[1-9]0+$")
"""Leading or trailing zeros that conversion to a number would drop, as in `01` and `1.10`."""
VERBATIM_NUMBER_PATTERN = re.compile(rf"{ZERO_PADDED_PATTERN.pattern}|[:P]")
"""The numbers that keep their text as categories: zero-padded ones, and durations."""
DETECTION_LIMIT_PATTERN = re.compile(r"(?:[<>]=?|[≤≥]) *+(.+)")
_MONTH = r"(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
DATE_PATTERN = re.compile(
    rf"(\d{{4}}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.]\d\d?[-/.](\d\d){{1,2}}|\d\d?[- ]{_MONTH}[- ,]+\d{{2,4}}"
    rf"|{_MONTH} \d\d?,? \d{{4}})([T ,]+\d\d?:.*)?|\d\d?:\d\d:\d\d(\.\d+)?",
    re.IGNORECASE,
)


def clean_text(text: str) -> str:
    """Return `text` in Unicode NFC, without invisible characters or surrounding whitespace."""
    if text.isascii() and text.isprintable():
        return text.strip()
    return unicodedata.normalize("NFC", INVISIBLE_CHARACTER_PATTERN.sub("", text)).strip()


def clean_texts(texts: Sequence[str]) -> list[str]:
    """Apply `clean_text` to all `texts`, with a fast path for printable ASCII."""
    joined = "".join(texts)
    clean = str.strip if joined.isascii() and joined.isprintable() else clean_text
    return list(map(clean, texts))


def parse_number(text: str, decimal: DecimalSeparator | None = None) -> float:
    """Return `text` as a float, or NaN if it is not a finite number.

    With `decimal=None`, a value that depends on whether its comma is the decimal separator (`1,234`) is NaN too.
    """
    if not text.isascii():
        text = _normalize_number_characters(text)
    if text.endswith("-") and TRAILING_MINUS_PATTERN.fullmatch(text):
        text = "-" + text[:-1]
    if decimal is None and "," in text and AMBIGUOUS_SEPARATOR_PATTERN.fullmatch(text):
        return math.nan
    if GROUPED_NUMBER_PATTERNS[decimal or "."].fullmatch(text):
        thousands_separators = r"[. '’]" if decimal == "," else r"[, '’]"
        text = re.sub(thousands_separators, "", text)
    if decimal == ",":
        text = text.replace(",", ".")
    number = float(text) if PLAIN_NUMBER_PATTERN.fullmatch(text) else math.nan
    return number if math.isfinite(number) else math.nan


def _normalize_number_characters(text: str) -> str:
    """Convert full-width characters and Unicode minus signs to ASCII. Superscripts are kept, so `10²` is not 102."""
    characters = []
    for character in text:
        is_superscript = character.isdigit() and not character.isdecimal()
        characters.append(character if is_superscript else unicodedata.normalize("NFKC", character))
    return "".join(characters).replace("−", "-").replace("–", "-")


def detect_decimal_separator(text: str) -> DecimalSeparator | None:
    """Return the decimal separator that `text` implies, or None if it is ambiguous or not a number."""
    if "." not in text and "," not in text:
        return None
    if AMBIGUOUS_SEPARATOR_PATTERN.fullmatch(text.replace("−", "-")):
        return None
    if PLAIN_NUMBER_PATTERN.fullmatch(text) or not math.isnan(parse_number(text, ".")):
        return "."
    return None if math.isnan(parse_number(text, ",")) else ","


def is_number_like(text: str) -> bool:
    """Return whether `text` is a number under either decimal separator, or a detection limit such as `<0.01`."""
    if PLAIN_NUMBER_PATTERN.fullmatch(text):
        return math.isfinite(float(text))
    text = text.lstrip("<>≤≥= ")
    return not (math.isnan(parse_number(text, ".")) and math.isnan(parse_number(text, ",")))


def parse_detection_limit(text: str, decimal: DecimalSeparator | None = None) -> float:
    """Return the number in a detection limit such as `<0.01`, or NaN if `text` is not a detection limit."""
    match = DETECTION_LIMIT_PATTERN.fullmatch(text)
    if match is None:
        return math.nan
    limit_text = match[1]
    return parse_number(limit_text, detect_decimal_separator(limit_text) or decimal)


class NativeNumberText(str):
    """The text of a cell that its file stores as a number. The file's decimal separator does not apply to it."""

    __slots__ = ()


def format_number(number: float) -> str:
    """Return the canonical text of `number` as a category or label, so that 1, 1.0 and "1" are equal."""
    return str(int(number)) if number.is_integer() and abs(number) < 1e16 else repr(number)


def normalize_boolean_case(text: str) -> str:
    """Return `text`, lowercased if it is "true" or "false", which programs capitalize in different ways."""
    return text.lower() if text.lower() in ("true", "false") else text


def normalize_category(text: str) -> str:
    """Return a comparison key for `text` that ignores letter case, character width and a trailing period."""
    return unicodedata.normalize("NFKC", text).casefold().removesuffix(".")


class MissingValueMarkers:
    """The user's missing-value markers, combined with the built-in ones. Numeric markers match in any notation."""

    def __init__(self, markers: Iterable[str], decimal: DecimalSeparator | None) -> None:
        tokens = frozenset(clean_text(marker) for marker in markers)
        parsed_numbers = [parse_number(token, decimal) for token in tokens]
        self.numbers = [number for number in parsed_numbers if not math.isnan(number)]
        # A file that stores float32 has -99.9 as -99.90000153. The range test excludes overflow and underflow.
        self.numbers += [float(np.float32(number)) for number in self.numbers if 1e-37 < abs(number) < 3.4028235e38]
        self.tokens = tokens | {format_number(number) for number in self.numbers}

    def is_always_missing(self, text: str) -> bool:
        return text in self.tokens or text in ALWAYS_MISSING_TOKENS

    def is_missing_number(self, text: str) -> bool:
        return text in self.tokens or text.lower() in NUMERIC_MISSING_TOKENS

    def is_missing_category(self, text: str) -> bool:
        return self.is_always_missing(text) or text in AMBIGUOUS_MISSING_TOKENS
