"""Detection of the header and the first data row from a file's head, which is its first non-blank rows."""

import math
import re
import statistics
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

from swarmfit.errors import InvalidInput
from swarmfit.tables import cell_parsing
from swarmfit.tables.cell_parsing import NUMERIC_MISSING_TOKENS, is_number_like
from swarmfit.tables.column_names import is_target_name, normalize_name
from swarmfit.tables.options import ReadingOptions

MAX_HEAD_ROWS = 250
MAX_HEAD_ROWS_WITH_COMMENTS = 40 * MAX_HEAD_ROWS
MAX_HEAD_CELLS = 50_000
MIN_HEAD_ROWS = 12
"""The number of rows that the head takes even if they exceed `MAX_HEAD_CELLS`."""
EDGE_COLUMN_COUNT = 30
"""The number of columns sampled from each side of a wide table."""

MAX_SUBHEADER_ROWS = 4
"""The maximum number of rows of units, types, roles or survey questions below the header."""
MIN_ROWS_BELOW_SUBHEADERS = 2
MAX_NAME_OCCURRENCES = 2
"""The count in any one column above which a text is a value, even if it matches a known column name."""
MAX_RARE_TEXT_OCCURRENCES = 3
"""The count in a numeric column above which a text is a marker such as `<LOD`, rather than a possible name."""
MIN_MONOTONIC_AXIS_LENGTH = 12
COMMENT_PATTERN = re.compile(r"\s*(#(?![A-Z/0]+[!?]|N/A)|%|!|//|```)")
"""The start of a comment line. Excel errors such as `#DIV/0!` and `#N/A` are excluded."""


class Row(NamedTuple):
    """One record of a file: the 1-based line on which it starts, and the text of its cells."""

    line_number: int
    cells: Sequence[str]

    @property
    def nonblank_count(self) -> int:
        return sum(map(bool, map(str.strip, self.cells)))

    @property
    def is_comment(self) -> bool:
        return bool(self.cells) and COMMENT_PATTERN.match(self.cells[0]) is not None


@dataclass(frozen=True)
class Layout:
    """The rows of a file's head, partitioned by their function."""

    header: Row | None
    data_rows: list[Row]
    """The rows of the head from the first data row on."""
    skipped_rows: list[Row]
    """The titles, comments and subheaders above the first data row."""


class _CellCounts(NamedTuple):
    """The evidence on whether a row is a header, as counts of its cells."""

    texts: int
    """Rare texts in numeric columns, which suggest a header."""
    numbers: int
    """Numbers in numeric columns, which suggest data."""
    repeats: int
    """Texts that recur in their column, which suggest data."""


def take_head(rows: Iterator[Row]) -> list[Row]:
    """Consume enough of `rows` to detect the layout, and return the non-blank ones."""
    head = []
    non_comment_count = 0
    cell_count = 0
    for row in rows:
        if not any(map(str.strip, row.cells)):
            continue
        head.append(row)
        cell_count += len(row.cells)
        if not row.is_comment:
            non_comment_count += 1
        has_enough_rows = non_comment_count >= MAX_HEAD_ROWS or len(head) > MAX_HEAD_ROWS_WITH_COMMENTS
        has_enough_cells = cell_count > MAX_HEAD_CELLS and non_comment_count >= MIN_HEAD_ROWS
        if has_enough_rows or has_enough_cells:
            break
    return head


def take_edge_columns[Cell](cells: Sequence[Cell]) -> Sequence[Cell]:
    """Return the first and last `EDGE_COLUMN_COUNT` items of `cells`, or all items if there are no others."""
    if len(cells) <= 2 * EDGE_COLUMN_COUNT:
        return cells
    return [*cells[:EDGE_COLUMN_COUNT], *cells[-EDGE_COLUMN_COUNT:]]


def detect_layout(head: list[Row], options: ReadingOptions, expected_names: Collection[str]) -> Layout:
    """Partition `head` into header, data and skipped rows. `expected_names` are names that the header probably has."""
    detector = _HeaderDetector(head, expected_names)
    if options.header_row:
        header = next((row for row in head if row.line_number == options.header_row), None)
        if header is None or options.header is False:
            raise InvalidInput(
                f"`header_row` must be one of the first {MAX_HEAD_ROWS} rows, not blank, "
                "and `header` must not be false."
            )
    elif options.header is False:
        header = None
    else:
        header = detector.find_header(is_required=bool(options.header), reject_ties=not options.transpose)

    body_rows = [row for row in head if header is None or row.line_number > header.line_number]
    if options.data_row:
        data_rows = [row for row in body_rows if row.line_number >= options.data_row]
    elif header:
        subheader_count = detector.count_subheaders(header, body_rows)
        data_rows = body_rows[subheader_count:]
    else:
        start_index = next((index for index, row in enumerate(body_rows) if detector.is_data_start(row)), 0)
        data_rows = body_rows[start_index:]
    if not data_rows:
        raise InvalidInput("The file has no rows of data. If its only row is data, set `header` to false.")
    skipped_rows = [row for row in head if row.line_number < data_rows[0].line_number and row is not header]
    return Layout(header, data_rows, skipped_rows)


class _HeaderDetector:
    """A classifier of rows, which compares each row's cells with the contents of their columns in the head."""

    def __init__(self, head: list[Row], expected_names: Collection[str]) -> None:
        self.head = head
        self.expected_names = {normalize_name(name) for name in expected_names}
        non_comment_rows = [row for row in head if not row.is_comment] or head
        lower_half = non_comment_rows[len(non_comment_rows) // 2 :]  # assumed to be data
        self.median_nonblank_count = statistics.median_high(row.nonblank_count for row in lower_half)
        self.column_count = statistics.mode(len(row.cells) for row in lower_half)
        self.edge_indices = take_edge_columns(range(self.column_count))
        self.line_numbers = {row.line_number for row in head}
        distinct_rows = {tuple(self._sample_cells(row)) for row in head}  # concatenated files repeat their header
        self.value_counts = [Counter(column) for column in zip(*distinct_rows, strict=True)]
        lower_columns = zip(*map(self._sample_cells, lower_half), strict=True)
        self.numeric_mask = [_is_mostly_numeric(column) for column in lower_columns]

    def find_header(self, *, is_required: bool, reject_ties: bool) -> Row | None:
        """Return the best header candidate above the data. The other candidates are export metadata, groups or units.

        Without a candidate, return the first table row if `is_required`, and None otherwise. Raise `InvalidInput` if
        that row may be either a header or data, or if `reject_ties` is set and two candidates rank equally.
        """
        table_rows = [
            row
            for row in self.head
            if self._is_table_width(row) or (row.nonblank_count > 1 and self._count_known_names(row))
        ]
        candidates = self._find_candidates(table_rows)
        if len(candidates) == 1:
            return candidates[0]
        if candidates:
            best, second_best, *_ = sorted(candidates, key=self._rank_candidate, reverse=True)
            is_tie = self._rank_candidate(best) == self._rank_candidate(second_best) and best.cells != second_best.cells
            if reject_ties and is_tie:
                raise InvalidInput(
                    f"Rows {best.line_number} and {second_best.line_number} could both be the header. "
                    "Set `header_row`, and `data_row` if further header rows follow."
                )
            return best

        first_row = next((row for row in table_rows if not row.is_comment), self.head[0])
        if is_required:
            return first_row
        counts = self._classify_cells(first_row)
        has_unique_text = counts.texts or self._count_singletons(first_row)
        if has_unique_text and not counts.repeats:
            raise InvalidInput(
                f"Row {first_row.line_number} has numbers, but also text that no other row has, so it may be a header "
                "or data. Set `header` to true or false."
            )
        return None

    def count_subheaders(self, header: Row, body_rows: list[Row]) -> int:
        """Return the number of leading `body_rows` that continue `header`, with units for example."""
        max_count = min(MAX_SUBHEADER_ROWS, len(body_rows) - MIN_ROWS_BELOW_SUBHEADERS)
        count = 0
        while count < max_count and self._is_subheader(header, body_rows[count]):
            count += 1
        return count

    def is_data_start(self, row: Row) -> bool:
        """Return whether `row` can be the first data row of a file without a header."""
        texts, numbers, repeats = self._classify_cells(row)
        if row.is_comment and numbers <= texts + 1:
            return False
        has_data_values = repeats > 0 or numbers == row.nonblank_count
        is_sparse_data = not texts and len(row.cells) >= self.column_count and has_data_values
        return self._is_table_width(row) or is_sparse_data

    def _find_candidates(self, table_rows: list[Row]) -> list[Row]:
        """Return the header-like rows that precede the first data row in `table_rows`."""
        candidates = []
        for row in table_rows:
            if self._is_header_like(row):
                candidates.append(row)
            elif not row.is_comment and self._is_table_width(row):
                break
            is_full = _count_filled_cells(row) >= self.median_nonblank_count and not row.is_comment
            if candidates and is_full and not any(self.numeric_mask):
                break  # without numeric columns, every row of distinct texts would look like a header
        return candidates

    def _rank_candidate(self, row: Row) -> tuple[int, ...]:
        """Return a sort key that is highest for the most likely header.

        Units are often in brackets. Export metadata comes in key-value pairs, often followed by a blank row.
        """
        cells = [cell for cell in self._sample_cells(row) if cell.lower() not in NUMERIC_MISSING_TOKENS]
        names = {cell for cell in cells if not cell.endswith(":") and not cell_parsing.DATE_PATTERN.fullmatch(cell)}
        is_bracketed = all(name[0] in "([{" for name in names)
        has_adjacent_row = row.line_number + 1 in self.line_numbers
        comment_line_number = row.line_number if row.is_comment else 0  # of two comments, prefer the later
        return (
            not is_bracketed,
            len(names),
            self._count_known_names(row),
            len(cells),
            has_adjacent_row,
            not row.is_comment,
            comment_line_number,
        )

    def _is_header_like(self, row: Row) -> bool:
        texts, numbers, repeats = self._classify_cells(row)
        if texts > numbers + repeats or self._is_header_above_row_index(row):
            return True
        nonblank_cells = filter(None, self._sample_cells(row))
        if self.expected_names.issuperset(map(normalize_name, nonblank_cells)):
            return True
        is_data_like = repeats > 0 and numbers > texts
        if self._count_known_names(row) and not is_data_like:
            return True
        if not any(self.numeric_mask):
            return 3 * repeats < row.nonblank_count
        if repeats:
            return texts > 0 and numbers == 0 and texts + self._count_singletons(row) > repeats
        if texts >= max(numbers, 1):
            return True
        # An axis marks a header only if the data rows do not look like axes too.
        return _is_numeric_axis(row) and not any(map(_is_numeric_axis, self.head[-2:]))

    def _is_header_above_row_index(self, row: Row) -> bool:
        """Return whether only the first cell of `row` is blank, above row names or numbers, as in R and pandas."""
        if row.cells[0].strip() or row.nonblank_count != self.column_count - 1:
            return False
        row_labels = [other.cells[0].strip() for other in self.head if other.line_number > row.line_number]
        if row_labels[:3] in (["0", "1", "2"], ["1", "2", "3"]):
            return True
        are_distinct = len(set(row_labels)) == len(row_labels)
        return not self.numeric_mask[0] and len(row_labels) > 2 and all(row_labels) and are_distinct

    def _is_subheader(self, header: Row, row: Row) -> bool:
        """Return whether `row`, below `header`, is not a sample: its cells resemble no others in their columns."""
        has_heading_text = False
        cells = self._sample_cells(row)
        names = self._sample_cells(header)
        for cell, name, is_numeric, counts in zip(cells, names, self.numeric_mask, self.value_counts, strict=True):
            if cell == name or cell.lower() in NUMERIC_MISSING_TOKENS:
                continue
            if counts[cell] > 1 or is_number_like(cell):
                return False
            if is_numeric or is_target_name(cell):
                has_heading_text = True
        return has_heading_text or self._count_singletons(row, MAX_SUBHEADER_ROWS) >= min(row.nonblank_count, 2)

    def _is_table_width(self, row: Row) -> bool:
        """Return whether `row` fills about as many cells as a data row. Titles and notes fill fewer."""
        filled_count = _count_filled_cells(row)
        cell_count = len(row.cells)
        if row.is_comment:
            has_marker_cell = row.cells[0] == "#" and cell_count == self.column_count + 1
            has_table_length = cell_count == self.column_count or has_marker_cell
            return has_table_length and filled_count >= self.median_nonblank_count > 1
        if 3 * filled_count > 2 * self.median_nonblank_count:
            return True
        # A header may omit the cell above the row names.
        return cell_count > 1 and filled_count == cell_count == self.column_count - 1

    def _classify_cells(self, row: Row) -> _CellCounts:
        texts = numbers = repeats = 0
        for cell, is_numeric, counts in zip(self._sample_cells(row), self.numeric_mask, self.value_counts, strict=True):
            if cell.lower() in NUMERIC_MISSING_TOKENS:
                continue
            if not is_numeric:
                if counts[cell] > 1:
                    repeats += 1
            elif is_number_like(cell):
                numbers += 1
            elif counts[cell] > MAX_RARE_TEXT_OCCURRENCES:
                repeats += 1
            else:
                texts += 1
        return _CellCounts(texts, numbers, repeats)

    def _count_known_names(self, row: Row) -> int:
        """Return the number of cells in `row` that are expected names or conventional target names."""
        texts = [cell for cell in self._sample_cells(row) if cell and not is_number_like(cell)]
        names = [
            normalize_name(text)
            for text in texts
            if not any(counts[text] > MAX_NAME_OCCURRENCES for counts in self.value_counts)
        ]
        return sum(name in self.expected_names or is_target_name(name) for name in names)

    def _count_singletons(self, row: Row, max_singletons_per_column: int = 2) -> int:
        """Return the number of texts that occur only in `row`, in columns where nearly every other value recurs."""
        singleton_count = 0
        for cell, is_numeric, counts in zip(self._sample_cells(row), self.numeric_mask, self.value_counts, strict=True):
            if is_numeric or is_number_like(cell) or cell.lower() in NUMERIC_MISSING_TOKENS or counts[cell] != 1:
                continue
            has_low_cardinality = 3 * len(counts) < len(self.head)
            if has_low_cardinality and list(counts.values()).count(1) <= max_singletons_per_column:
                singleton_count += 1
        return singleton_count

    def _sample_cells(self, row: Row) -> list[str]:
        """Return the cleaned edge cells of `row`, after padding or truncating it to the table's width."""
        cell_count = len(row.cells)
        cells = [row.cells[index] if index < cell_count else "" for index in self.edge_indices]
        return cell_parsing.clean_texts(cells)


def _count_filled_cells(row: Row) -> int:
    """Return the number of non-blank cells. The first cell always counts, because a header may leave it blank."""
    if row.cells[0].strip():
        return row.nonblank_count
    return row.nonblank_count + 1


def _is_mostly_numeric(column: Sequence[str]) -> bool:
    if all(map(cell_parsing.PLAIN_NUMBER_PATTERN.fullmatch, column)):
        return True
    present_cells = [cell for cell in column if cell.lower() not in NUMERIC_MISSING_TOKENS]
    return 2 * sum(map(is_number_like, present_cells)) > len(present_cells)


def _is_numeric_axis(row: Row) -> bool:
    """Return whether the numbers in `row` look like column names: wavelengths, years, or pandas' default 0, 1, 2."""
    values = (cell_parsing.parse_number(cell.strip().replace(",", ".")) for cell in take_edge_columns(row.cells))
    numbers = [value for value in values if not math.isnan(value)]
    steps = [following - previous for previous, following in pairwise(numbers)]
    if len(numbers) >= MIN_MONOTONIC_AXIS_LENGTH and (min(steps) > 0 or max(steps) < 0):
        return True
    is_evenly_increasing = len(numbers) >= 3 and len(set(steps)) == 1 and steps[0] > 0
    # A short run of small numbers, such as 1, 2, 3, may be data.
    return is_evenly_increasing and (numbers[0] == 0 or len(numbers) > 4 or numbers[0] >= 100)
