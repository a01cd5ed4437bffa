"""Conversion of the numbers in Stata, SPSS and SAS variables to the dates and labels that they encode."""

import re
from collections.abc import Mapping
from datetime import datetime
from typing import Any

import polars as pl

from swarmfit.tables.cell_parsing import format_number

SECONDS_PER_DAY = 86_400
SECONDS_PER_YEAR = 365.25 * SECONDS_PER_DAY
MAX_EPOCH_SECONDS = 8000 * SECONDS_PER_YEAR
"""The distance from the epoch beyond which a number is not a date."""
EPOCHS = {"stata": datetime(1960, 1, 1), "spss": datetime(1582, 10, 14), "sas": datetime(1960, 1, 1)}
TEMPORAL_FORMATS: dict[str, list[tuple[str, type[pl.DataType], float]]] = {
    "stata": [
        (r"%-?t[cC]HH:MM(:SS)?", pl.Time, 0.001),
        (r"%-?t[cC].*", pl.Datetime, 0.001),
        (r"%-?t?d.*", pl.Date, SECONDS_PER_DAY),
        (r"%-?tw.*", pl.Date, SECONDS_PER_YEAR / 52),
        (r"%-?tm.*", pl.Date, SECONDS_PER_YEAR / 12),
        (r"%-?tq.*", pl.Date, SECONDS_PER_YEAR / 4),
        (r"%-?th.*", pl.Date, SECONDS_PER_YEAR / 2),
    ],
    "spss": [
        (r"TIME", pl.Time, 1),
        (r"DATETIME|YMDHMS", pl.Datetime, 1),
        (r"[AEJS]?DATE|MOYR|QYR|WKYR", pl.Date, 1),
    ],
    "sas": [
        (r"TIME(AMPM)?|HHMM|TOD|(IS|E|B)8601TM", pl.Time, 1),
        (r"DATETIME|DATEAMPM|MDYAMPM|DTDATE|(IS|E|B)8601D[TN]", pl.Datetime, 1),
        (r"DATE|(WEEK|WORD)DAT[EX]|(MMDDYY|DDMMYY|YYMMDD)[BCDNPS]?|MONYY|(IS|E|B)8601DA", pl.Date, SECONDS_PER_DAY),
    ],
}
"""For each file format: the regex for a display format without its width, its type, and the seconds per unit."""


def convert_temporal(column: pl.Series, display_format: str, file_format: str, *, times_only: bool) -> pl.Series:
    """Return `column` as the dates or times that `display_format` shows. With `times_only`, dates stay numbers."""
    format_name = display_format.rstrip("0123456789.")
    matches = (entry for entry in TEMPORAL_FORMATS[file_format] if re.fullmatch(entry[0], format_name))
    _, dtype, seconds_per_unit = next(matches, ("", None, 0))
    if dtype is None or not column.dtype.is_numeric() or (times_only and dtype != pl.Time):
        return column
    # The middle of a week, month or quarter is inside it, although their lengths vary.
    seconds = (column.cast(pl.Float64) + (0.5 if dtype == pl.Date else 0)) * seconds_per_unit
    if dtype == pl.Time and file_format != "stata" and not seconds.is_between(0, SECONDS_PER_DAY, "left").all():
        return seconds  # durations, since no time of day has such a value
    seconds = seconds.set(~(seconds.abs() < MAX_EPOCH_SECONDS).fill_null(False), None)
    offsets = (seconds * 1e6).round().cast(pl.Int64).cast(pl.Duration("us"))
    return pl.select(pl.lit(EPOCHS[file_format]) + offsets).to_series().cast(dtype).alias(column.name)


def are_labels_categories(column: pl.Series, labels: Mapping[Any, str]) -> bool:
    """Return whether `labels` name the categories of `column`, apart from a few stray codes outside their range.

    So a scale with labels only for its endpoints, or a measurement with a label only for `99`, stays numeric.
    """
    values = column.drop_nulls().unique().to_list()
    stray_codes = [value for value in values if value not in labels]
    if not stray_codes:
        return True
    if 2 * len(stray_codes) > len(values) or len(stray_codes) >= len(labels):
        return False
    codes = [code for code in labels if isinstance(code, str) == (column.dtype == pl.String)]
    return bool(codes) and not any(min(codes) < code < max(codes) for code in stray_codes)


def apply_value_labels(column: pl.Series, labels: Mapping[Any, str]) -> pl.Series:
    """Return `column` as categories: each value's label, or its own text if it has none."""
    values = column.drop_nulls().unique().to_list()
    texts = [labels.get(value, value if isinstance(value, str) else format_number(value)) for value in values]
    return column.replace_strict(values, texts, return_dtype=pl.Categorical)
