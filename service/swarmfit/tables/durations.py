"""Parsing of durations as seconds, and detection of the text columns that hold them."""

import math
import re
from collections.abc import Iterable
from dataclasses import replace
from statistics import median

import numpy as np

from swarmfit.tables.cells import Cells
from swarmfit.tables.column_names import to_lowercase_words

_SECONDS = r"(?P<seconds>[0-5]\d(?:[.,]\d{1,9})?)"
CLOCK_PATTERN = re.compile(rf"(?P<sign>-)?(?:(?P<hours>\d{{1,6}}):(?=[0-5]\d:))?(?P<minutes>\d{{1,3}}):{_SECONDS}")
"""`m:ss` or `h:mm:ss`, which may also be a time of day."""
DURATION_PATTERNS = (
    CLOCK_PATTERN,
    # Python and pandas: `1 day, 2:03:04`.
    re.compile(rf"(?P<days>-?\d{{1,9}}) days?,? \+?(?P<hours>\d\d?):(?P<minutes>[0-5]\d):{_SECONDS}"),
    # ISO 8601 and polars: `P1DT2H3M4S`.
    re.compile(
        r"(?P<sign>-)?P(?=T?\d)(?:(?P<days>\d{1,9})D)?(?:T(?:(?P<hours>\d{1,9})H)?(?:(?P<minutes>\d{1,9})M)?"
        r"(?:(?P<seconds>\d{1,12}(?:\.\d{1,9})?)S)?)?"
    ),
)
SECONDS_PER_UNIT = {"days": 86_400, "hours": 3600, "minutes": 60, "seconds": 1}
DURATION_NAME_PATTERN = re.compile(r"\b(duration|elapsed|latency|lap|pace|retention|runtime|time to)\b")
TIME_OF_DAY_NAME_PATTERN = re.compile(
    r"\b(clock|timestamp|time of|start|end\b|collect|sampl|draw|visit|admi|arriv|acqui|inject)|\bat$"
)
MAX_CLOCK_LEVELS = 12
"""Up to this many repeated values such as `1:20` are levels: titres, ratios or scheduled times."""
FIRST_WORKING_HOUR = 7
MIN_MEDIAN_SECONDS = 10
"""Measured seconds spread over 0 to 59, unlike the last field of codes such as the allele `24:02`."""


def parse_duration(text: str) -> float:
    """Return the duration `text` in seconds, or NaN if it is not one. `6:31` is minutes and seconds."""
    for pattern in DURATION_PATTERNS:
        if match := pattern.fullmatch(text):
            fields = match.groupdict(default="0")
            seconds = sum(
                float(fields.get(unit, "0").replace(",", ".")) * factor for unit, factor in SECONDS_PER_UNIT.items()
            )
            return -seconds if fields.get("sign") == "-" else seconds
    return math.nan


def replace_durations(cells: Cells, columns: Iterable[int]) -> Cells:
    """Return `cells` with the seconds of each duration in `columns` as its number. The cells keep their text."""
    text_columns = [column for column in columns if cells.has_strings[column]]
    if not text_columns:
        return cells
    codes = cells.codes[text_columns]
    distinct_codes = np.unique(codes)
    seconds = np.full(len(cells.strings), np.nan)
    seconds[distinct_codes] = [parse_duration(cells.strings[code]) for code in distinct_codes.tolist()]
    if np.isnan(seconds).all():
        return cells
    numbers = cells.numbers.copy()
    numbers[text_columns] = np.where(np.isnan(seconds[codes]), numbers[text_columns], seconds[codes])
    return replace(cells, numbers=numbers)


def has_time_of_day_name(name: str) -> bool:
    return TIME_OF_DAY_NAME_PATTERN.search(to_lowercase_words(name)) is not None


def is_duration_column(cells: Cells, column: int) -> bool:
    """Return whether `column` is mostly durations that cannot be mistaken for times of day, ratios or codes."""
    strings, indices = cells.factorize_strings(column)
    durations = [string for string in strings if not math.isnan(parse_duration(string))]
    number_count = np.count_nonzero(~np.isnan(cells.numbers[column]))
    has_other_colons = any(":" in string for string in set(strings).difference(durations))
    if 2 * len(durations) < len(strings) or number_count >= np.count_nonzero(indices >= 0) or has_other_colons:
        return False

    name = cells.metadata.names[column]
    matches = list(filter(None, map(CLOCK_PATTERN.fullmatch, durations)))
    if len(matches) < len(durations) or DURATION_NAME_PATTERN.search(to_lowercase_words(name)):
        return True
    if not any(match["hours"] for match in matches):
        are_levels = len(matches) <= min(MAX_CLOCK_LEVELS, len(cells) / 2)
        if are_levels or median(int(match["seconds"][:2]) for match in matches) < MIN_MEDIAN_SECONDS:
            return False
    hours_of_day = [int(match["hours"] or match["minutes"]) for match in matches]
    return max(hours_of_day) > 24 or (median(hours_of_day) < FIRST_WORKING_HOUR and not has_time_of_day_name(name))
