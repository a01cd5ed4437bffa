"""Detection of a long table that was uploaded without `pivot_names` and `pivot_values`."""

import re
from itertools import islice

import numpy as np

from swarmfit.errors import InvalidInput
from swarmfit.tables.cells import Cells
from swarmfit.tables.column_names import (
    is_id_name,
    is_target_name,
    locate_columns,
    to_lowercase_words,
)
from swarmfit.tables.options import NO_PIVOT, Roles
from swarmfit.tables.pivot.levels import (
    combine_levels,
    count_levels,
    factorize_levels,
    find_conflict,
    find_sample_key,
    rank_id_name,
)

ANALYTE_NAME_PATTERN = re.compile(
    r"(analyte|assay|attribute|(bio)?marker|component|detector|feature|gene|item|lipid|measure(ment)?|metabolite"
    r"|metric|param(eter)?|peptide|probe|protein|target|taxon|test|variable)( (name|id|code|symbol))?"
)
VALUE_NAME_PATTERN = re.compile(
    r"\b(values?|results?|npx|c[tq]|abundance|intensity|expression|conc(entration)?|area|counts?|level|reading)\b"
)
DESIGN_NAME_PATTERN = re.compile(
    r"\b(visit|time|timepoint|date|day|week|month|year|hour|session|period|phase|stage|cycle|wave|rep|replicate|repeat"
    r"|run|trial|specimen|tissue|site|region|side|dose|dilution|treatment|condition|arm|block|batch|plate|well)s?\d*\b"
)
"""A word in the name of a column that distinguishes repeated measurements of the same quantities."""

MAX_LONG_TABLE_COLUMNS = 60
"""A wider table is never detected as long."""
MAX_VALUE_COLUMNS = 10
"""A table with more measurements in each row already has its analytes in columns."""
MAX_ID_CANDIDATES = 4
PROBED_SAMPLES = 16
PROBED_ROWS_PER_SAMPLE = 200
"""Detection reads only this many rows of `PROBED_SAMPLES` samples, so its cost hardly depends on the table's length."""
MIN_UNNAMED_ANALYTES = 5
"""Fewer levels are those of a design factor, unless a column name says otherwise."""


def reject_long_table(cells: Cells, roles: Roles) -> None:
    """Raise `InvalidInput`, with the likely `pivot_names` and `pivot_values`, if `cells` is a long table."""
    names = cells.metadata.names
    if roles.pivot_names or roles.pivot_values or len(names) > MAX_LONG_TABLE_COLUMNS or not len(cells):
        return
    id_columns = [
        column
        for column, name in enumerate(names)
        if is_id_name(name) or name == roles.group or column == 0 or (column == 1 and cells.has_strings[column])
    ]
    for id_column in sorted(id_columns, key=lambda column: rank_id_name(names[column]))[:MAX_ID_CANDIDATES]:
        if columns := _detect_pivot_columns(_take_probed_rows(cells, id_column), id_column, roles.target):
            analyte_name, value_name = (names[column] for column in columns)
            raise InvalidInput(
                f"The table seems to be long, with a row for each {names[id_column]!r} and {analyte_name!r}. To get a "
                f"row for each sample, set `pivot_names` to {analyte_name!r} and `pivot_values` to {value_name!r}. "
                f"To fit the rows as they stand, set `pivot_names` to {NO_PIVOT!r}."
            )


def _take_probed_rows(cells: Cells, id_column: int) -> Cells:
    """Return the first rows of a few random values of `id_column`."""
    codes, numbers = cells.codes[id_column], cells.numbers[id_column]
    is_probed = np.zeros(len(cells), bool)
    for row in np.random.default_rng(0).integers(len(cells), size=PROBED_SAMPLES):
        has_same_id = codes == codes[row] if codes[row] else numbers == numbers[row]
        is_probed[np.flatnonzero(has_same_id)[:PROBED_ROWS_PER_SAMPLE]] = True
    return cells.take_rows(is_probed)


def _detect_pivot_columns(cells: Cells, id_column: int, target: str | None) -> tuple[int, int] | None:
    """Return the columns with the analytes' names and values, if the samples of `id_column` have a row for each.

    Repeated measures have the same shape, so the column names must agree, or there must be only one measurement.
    """
    ids = factorize_levels(cells, id_column)
    id_count = count_levels(ids)
    if id_count < 3 or len(cells) < 1.5 * id_count:
        return None
    names = cells.metadata.names
    words = list(map(to_lowercase_words, names))
    levels = {column: factorize_levels(cells, column) for column in range(len(names))}
    target_column = locate_columns([target or ""], names).get(target or "")
    varying_columns = [column for column in levels if find_conflict(levels[column], ids)]
    is_numeric = 2 * np.isfinite(cells.numbers).sum(axis=1) > [(levels[column] >= 0).sum() for column in levels]
    is_analyte_name = [bool(ANALYTE_NAME_PATTERN.fullmatch(name)) for name in words]
    is_value_name = [bool(VALUE_NAME_PATTERN.search(name)) for name in words]

    for name_column in sorted(varying_columns, key=lambda column: not is_analyte_name[column]):
        # qPCR exports name their analytes `Target`, but never number them.
        if name_column == target_column or (is_numeric[name_column] and is_target_name(names[name_column])):
            continue
        is_design_factor = is_numeric[name_column] or DESIGN_NAME_PATTERN.search(words[name_column])
        if not is_analyte_name[name_column] and (is_design_factor or rank_id_name(names[name_column]) == 0):
            continue
        analytes = levels[name_column]
        numeric_columns = (
            column
            for column in varying_columns
            if is_numeric[column] and rank_id_name(names[column]) == 2 and find_conflict(levels[column], analytes)
        )
        measurements = list(islice(numeric_columns, None if is_analyte_name[name_column] else 2))
        if not 1 <= len(measurements) <= MAX_VALUE_COLUMNS:
            continue
        value_column = max(measurements, key=lambda column: (is_value_name[column], count_levels(levels[column])))
        other_levels = {column: levels[column] for column in levels if column not in (name_column, value_column)}
        if is_analyte_name[name_column] and is_value_name[value_column]:
            key = find_sample_key(names, other_levels, analytes, [id_column])
        else:
            key = [id_column]
            analyte_count = count_levels(analytes)
            pair_count = count_levels(combine_levels([ids, analytes], len(cells)))
            is_crossed = pair_count > max(0.9 * len(cells), id_count * analyte_count / 2)
            has_name_evidence = is_analyte_name[name_column] or is_value_name[value_column]
            if (
                len(measurements) > 1
                or not is_crossed
                or analyte_count < (3 if has_name_evidence else MIN_UNNAMED_ANALYTES)
            ):
                continue

        # In a long table the target describes the sample. In a designed experiment it is measured in every row.
        samples = combine_levels([levels[column] for column in key], len(cells))
        if target:
            target_columns = [] if target_column is None else [target_column]
        else:
            target_columns = [column for column in other_levels if is_target_name(names[column])] or [
                column for column in other_levels if column != id_column and count_levels(levels[column]) > 1
            ]
        if any(not find_conflict(levels[column], samples) for column in target_columns):
            return name_column, value_column
    return None
