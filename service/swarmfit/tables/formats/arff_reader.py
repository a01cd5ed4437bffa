"""Reader for dense and sparse ARFF, and for the KEEL dialect.

liac-arff rejects KEEL headers, dates and undeclared values. This module therefore parses the header itself, and passes
only the data rows to liac-arff, with every attribute declared as a string.
"""

import io
import re
from collections.abc import Iterator
from itertools import chain

import arff

from swarmfit.errors import InvalidInput
from swarmfit.tables.cells import Cells, FileMetadata
from swarmfit.tables.column_names import deduplicate_names
from swarmfit.tables.formats.grid_reader import ReadRequest, read_rows
from swarmfit.tables.formats.layout import Row

MAX_PREAMBLE_BYTES = 1_000_000
"""The length of the prefix that is searched for the header.

Published ARFF files open with pages of description, not all of it marked as comments.
"""
ARFF_SIGNATURE_PATTERN = re.compile(
    rb"^[ \t]*@relation\s.*+\s++(%.*+\s++)*+@attribute\s|\A\s*@attribute\s", re.IGNORECASE | re.MULTILINE
)
DATA_SECTION_PATTERN = re.compile(r"^[ \t]*@data\b.*\n?", re.IGNORECASE | re.MULTILINE)
NAME_REGEX = r"""('(?:\\.|[^'\\\n])*'|"(?:\\.|[^"\\\n])*"|[^\s{,}]+)"""
ATTRIBUTE_PATTERN = re.compile(
    rf"^[ \t]*@attribute\s+{NAME_REGEX}[ \t]*(?:(\{{)\s*{NAME_REGEX})?", re.IGNORECASE | re.MULTILINE
)
"""An attribute declaration. The groups are its name and, if it is nominal, the opening brace and the first value."""
KEEL_ROLES_PATTERN = re.compile(r"^[ \t]*@(input|output)s?[ \t]+(.*)", re.IGNORECASE | re.MULTILINE)
COMMENTED_LINE_PATTERN = re.compile(r"""^((?:[^%'"]|'(?:\\.|[^'\\])*+'|"(?:\\.|[^"\\])*+")*?)(?:^|(?<=[\s'"}]))%.*""")
"""A line with a `%` comment outside quotes. The group is the text before the comment."""
ROW_WEIGHT_PATTERN = re.compile(r"(?<=.),\s*\{[\d.]+\}$")
WEIGHTS_IGNORED_WARNING = "The file has row weights. They were ignored, and every row counts once."


def is_arff(data: bytes) -> bool:
    if data.find(b"@", 0, MAX_PREAMBLE_BYTES) < 0:  # fast path that avoids the regex search
        return False
    return ARFF_SIGNATURE_PATTERN.search(data, 0, MAX_PREAMBLE_BYTES) is not None


def read_arff(text: str, request: ReadRequest) -> Cells:
    data_marker = DATA_SECTION_PATTERN.search(text)
    header = text[: data_marker.start()] if data_marker else ""
    attributes = ATTRIBUTE_PATTERN.findall(header)
    if not data_marker or not attributes:
        raise InvalidInput("An ARFF or KEEL file needs @attribute lines and then a @data line.")
    request.limits.check_shape(1, len(attributes))

    raw_names = [_strip_quotes(name) for name, _, _ in attributes]
    names = deduplicate_names(raw_names)
    keel_roles = {role.lower(): _strip_quotes(columns.strip()) for role, columns in KEEL_ROLES_PATTERN.findall(header)}
    output_name = keel_roles.get("output")
    metadata = FileMetadata.from_header(
        raw_names,
        request.copy_reading(format="keel" if keel_roles else "arff", decimal="."),
        declared_target=output_name if output_name in names else None,
        declared_categorical=[name for name, (_, brace, _) in zip(names, attributes, strict=True) if brace],
    )

    # A sparse row omits zeros. For a nominal attribute, zero means its first declared value.
    sparse_defaults = [_strip_quotes(first_value) if brace else "0" for _, brace, first_value in attributes]
    first_line_number = text.count("\n", 0, data_marker.end()) + 1
    # Sparse rows are counted before they are expanded, because each takes far more memory than its text.
    request.limits.check_shape(text.count("\n{", data_marker.end() - 1), len(attributes))
    lines = map(str.strip, io.StringIO(text[data_marker.end() :]))
    rows = _iter_rows(enumerate(lines, first_line_number), sparse_defaults, metadata.warnings)
    return read_rows(metadata, rows, request)


def _strip_quotes(text: str) -> str:
    """Return `text` without its enclosing quotes and backslash escapes. Unquoted text is returned unchanged."""
    if not text.startswith(("'", '"')):
        return text
    return re.sub(r"\\(.)", r"\1", text[1:-1])


def _iter_rows(
    numbered_lines: Iterator[tuple[int, str]], sparse_defaults: list[str], warnings: list[str]
) -> Iterator[Row]:
    """Yield the data section's rows in dense form. If rows have weights, append a warning to `warnings`."""
    attribute_count = len(sparse_defaults)
    header = ["@relation r", *(f"@attribute a{index} string" for index in range(attribute_count)), "@data"]
    # Both decoders are lazy generators that pop their next line from this list, so one file can mix both row forms.
    pending_lines: list[str] = []
    dense_decoder = arff.load(chain(header, iter(pending_lines.pop, None)), return_type=arff.DENSE_GEN)["data"]
    sparse_decoder = arff.load(chain(header, iter(pending_lines.pop, None)), return_type=arff.LOD_GEN)["data"]

    for line_number, line in numbered_lines:
        if "%" in line:
            line = COMMENTED_LINE_PATTERN.sub(r"\1", line).rstrip()
        weight_match = ROW_WEIGHT_PATTERN.search(line) if line.endswith("}") else None
        if weight_match:
            line = line[: weight_match.start()]
            if WEIGHTS_IGNORED_WARNING not in warnings:
                warnings.append(WEIGHTS_IGNORED_WARNING)
        if not line:
            continue
        try:
            if line.startswith("{"):
                pending_lines.append(line)
                values_by_index = next(sparse_decoder)
                values = [values_by_index.get(index, default) for index, default in enumerate(sparse_defaults)]
            elif "'" in line or '"' in line:
                pending_lines.append(line)
                values = next(dense_decoder)
            else:  # KEEL does not quote values that contain spaces, and Weka may separate values by spaces alone
                values = line.split("," if "," in line else None)
        except arff.ArffException, ValueError:
            values = []
        if len(values) != attribute_count:
            raise InvalidInput(
                f"Row {line_number} does not hold one value for each of the {attribute_count} attributes."
            )
        yield Row(line_number, [value or "" for value in values])
