"""Parsing of uploaded files into typed tables.

Parsing has two stages. `read_cells` detects the format and the layout, and returns every cell as a number or a string.
For an upload, `infer_schema` then infers each column's type and role; new rows are instead parsed by a `RowReader`,
which applies the stored schema and infers nothing. If a file is ambiguous, either stage raises an error that names the
option that resolves the ambiguity. A long table is pivoted between the two stages.
"""

from swarmfit.tables.cells import Cells
from swarmfit.tables.description import TableDescription, TableSchema
from swarmfit.tables.formats import read_cells
from swarmfit.tables.limits import TableLimits
from swarmfit.tables.options import Reading, ReadingOptions, Roles
from swarmfit.tables.roles.inference import infer_schema
from swarmfit.tables.rows.csv_writer import write_csv
from swarmfit.tables.rows.row_reader import ParsedRows, RowReader

__all__ = [
    "Cells",
    "ParsedRows",
    "Reading",
    "ReadingOptions",
    "Roles",
    "RowReader",
    "TableDescription",
    "TableLimits",
    "TableSchema",
    "infer_schema",
    "read_cells",
    "write_csv",
]
