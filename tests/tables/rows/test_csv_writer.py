import csv
import io

import numpy as np
import pytest

from swarmfit.tables import write_csv


def parse_csv(chunks, delimiter=","):
    return list(csv.reader(io.StringIO(b"".join(chunks).decode(), newline=""), delimiter=delimiter))


@pytest.mark.parametrize("text", ["=1+1", "+A1", "-2+3", "@SUM(A1)", "\t=1", " =1", "＝1", "x;=1+1", "x\n=1"])
@pytest.mark.parametrize("delimiter", [",", ";", "\t"])
def test_formulas_are_escaped_under_any_delimiter(text, delimiter):
    cells = [cell for row in parse_csv(write_csv([("a", ["b"]), (text, [text])]), delimiter) for cell in row]
    assert not [cell for cell in cells if cell.lstrip().startswith(tuple("=+-@＝"))]


def test_numbers_and_plain_text_are_unchanged():
    columns = {"label": [-1, "-0.5", 'a,"é"'], "p": np.array([-0.25, np.nan, 1e-9]), "id": [None, 7, "x-1"]}
    expected = [["label", "p", "id"], ["-1", "-0.25", ""], ["-0.5", "", "7"], ['a,"é"', "1e-9", "x-1"]]
    assert parse_csv(write_csv(columns.items())) == expected


def test_floats_round_trip_exactly():
    values = np.random.default_rng(0).normal(size=(50, 2)) * np.geomspace(1e-300, 1e300, 50)[:, None]
    _, *rows = parse_csv(write_csv([("a", values[:, 0]), ("b", values[:, 1])]))
    assert np.array(rows, float).tolist() == values.tolist()


def test_control_characters_are_escaped_and_tabs_are_quoted():
    output = b"".join(write_csv([("a\0", ["\x1b[2J", "\x9b", "\x0b=1", "a\tb"])]))
    assert output.split() == [rb"a\u0000", rb"\u001b[2J", rb"\u009b", rb"\u000b=1", b'"a', b'b"']


@pytest.mark.parametrize(("row_count", "chunk_count"), [(0, 1), (2, 1), (5, 3)])
def test_chunks_concatenate_to_one_table(monkeypatch, row_count, chunk_count):
    monkeypatch.setattr("swarmfit.tables.rows.csv_writer.CELLS_PER_CHUNK", 4)
    chunks = list(write_csv([("a", np.arange(row_count)), ("b", ["x"] * row_count)]))
    assert len(chunks) == chunk_count
    assert parse_csv(chunks) == [["a", "b"], *([str(row), "x"] for row in range(row_count))]


def test_text_with_special_characters_round_trips():
    texts = ["a,b", 'say "x"', "two\nlines", "cr\rhere", " spaced ", "", "é"]
    assert parse_csv(write_csv([("a,", texts), ("b", texts)])) == [["a,", "b"], *([text, text] for text in texts)]
