"""Builders of a small test table in several file formats, and an in-process equivalent of an upload."""

import io
from dataclasses import dataclass

import numpy as np
import openpyxl
import pandas as pd

from swarmfit.tables import (
    Cells,
    ReadingOptions,
    Roles,
    RowReader,
    TableDescription,
    TableLimits,
    TableSchema,
    infer_schema,
    read_cells,
)

COLUMN_NAMES = ["mass", "length", "shift", "site", "species"]
SITES = ["bay", "lake"]
SPECIES = ["Adélie", "Gentoo"]
ROWS = [
    [
        900 + 377 * (index * 7 % 12),
        30.25 + index * 5 % 12,
        -1500.5 + 311 * index,
        SITES[index % 2],
        SPECIES[index // 6],
    ]
    for index in range(12)
]
FEATURE_VALUES = [[*row[:3], SITES.index(row[3])] for row in ROWS]
"""The expected feature matrix of `ROWS`, with `site` as a category index."""
ANALYTES = ["IL6", "TNF", "CRP", "VEGFA", "CCL2", "MMP9"]


def make_csv(rows=(COLUMN_NAMES, *ROWS), delimiter=",", line_terminator="\n", number_formatter=str):
    cells = [[cell if isinstance(cell, str) else number_formatter(cell) for cell in row] for row in rows]
    return "".join(delimiter.join(row) + line_terminator for row in cells)


def make_csv_with_column(name, values, index=0):
    """Return the test table as CSV, with the column `name` inserted at `index`."""
    cells_and_rows = zip([name, *values], [COLUMN_NAMES, *ROWS], strict=True)
    return make_csv([[*row[:index], cell, *row[index:]] for cell, row in cells_and_rows])


def make_csv_with_cell(column, value, row=0):
    """Return the test table as CSV, with the cell in `column` and `row` replaced by `value`."""
    rows = [list(cells) for cells in ROWS]
    rows[row][COLUMN_NAMES.index(column)] = value
    return make_csv([COLUMN_NAMES, *rows])


def make_wide_table():
    """Return 24 samples of `ANALYTES`, of which the first separates the classes."""
    frame = pd.DataFrame(np.random.default_rng(1).normal(size=(24, len(ANALYTES))), columns=ANALYTES)
    frame["IL6"] += [6, 0] * 12
    return frame.round(3).assign(
        SampleID=[f"S{index:02}" for index in range(24)], **{"class": ["case", "control"] * 12}
    )


def make_long_table():
    """Return the wide table with a row for each sample and analyte."""
    return make_wide_table().melt(["SampleID", "class"], var_name="Assay", value_name="NPX")


def make_workbook(modify_workbook=lambda book: None, **sheets):
    """Return an xlsx file with one sheet of rows per keyword argument."""
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    modify_workbook(book)
    file = io.BytesIO()
    book.save(file)
    return file.getvalue()


def make_parquet(frame):
    file = io.BytesIO()
    frame.write_parquet(file)
    return file.getvalue()


def as_bytes(data):
    return data.encode() if isinstance(data, str) else data


@dataclass
class LoadedTable:
    description: TableDescription
    schema: TableSchema
    reader: RowReader
    values: np.ndarray
    labels: list
    ids: dict
    subjects: np.ndarray | None

    @property
    def feature_names(self):
        return self.schema.features

    @property
    def ignored_reasons(self):
        return {column.name: column.reason for column in self.description.ignored}

    def get_feature(self, name):
        return self.description.features[self.feature_names.index(name)]

    def parse_file(self, data, classes=None, **options):
        return self.reader.parse_file(as_bytes(data), ReadingOptions(**options), TableLimits(), classes)


def load_table(data, limits=None, **fields):
    """Parse `data` as an upload does, including serialization. `fields` belong to `Roles` or `ReadingOptions`."""
    limits = limits or TableLimits()
    roles = Roles(**{name: value for name, value in fields.items() if name in Roles.model_fields})
    options = ReadingOptions(**{name: value for name, value in fields.items() if name not in Roles.model_fields})
    cells = read_cells(
        as_bytes(data), options, limits, expected_names=[roles.target or "class"], verbatim_names=roles.verbatim_columns
    )
    inferred = infer_schema(cells, roles, limits)
    description = inferred.description
    reader = RowReader(inferred.schema, description.features)
    stored_cells = Cells.from_bytes(cells.to_bytes())
    classes = [class_count.label for class_count in description.target.classes]
    rows = reader.parse_cells(stored_cells, classes, drop_unknown_labels=True)
    labels = [rows.classes[class_index] for class_index in rows.labels] if classes else rows.labels.tolist()
    return LoadedTable(description, inferred.schema, reader, rows.values, labels, rows.ids, inferred.subjects)
