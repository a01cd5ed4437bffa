import json
from dataclasses import replace

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_array_equal

from swarmfit.errors import InvalidInput, LimitExceeded
from swarmfit.tables import Cells, ReadingOptions, RowReader, TableLimits, read_cells
from tests.tables.helpers import (
    COLUMN_NAMES,
    FEATURE_VALUES,
    ROWS,
    load_table,
    make_csv,
    make_csv_with_column,
    make_parquet,
    make_workbook,
)

ROW = {"mass": 1, "length": 2.5, "shift": -3, "site": "lake"}


@pytest.fixture(scope="module")
def table():
    return load_table(make_csv_with_column("id", [f"b{index}" for index in range(12)]), missing_values=["-999"])


def test_columns_are_matched_by_name_and_ids_are_returned(table):
    rows = table.parse_file("Site;extra;shift;length;mass;id\nlake;x;-3;2,5;1;007\nsea;y;NA;-999;;1.10\n")
    assert_array_equal(rows.values, [[1, 2.5, -3, 1], [np.nan, np.nan, np.nan, -1]])
    assert rows.ids == {"id": ["007", "1.10"], "extra": ["x", "y"]}


def test_only_the_model_features_are_required(table):
    reader = RowReader(table.schema, [table.get_feature("length")])
    assert reader.parse_json([{"length": 2.5}, [1, 3.5, "anything", None]]).tolist() == [[2.5], [3.5]]


@pytest.mark.parametrize(
    ("data", "message"),
    [
        ("mass,site\n1,bay\n", "lacks the columns 'length', 'shift'"),
        ("mass,length,shift,site\nheavy,long,far,bay\n", "'mass' at row 2 holds 'heavy'"),
        ("mass,length,shift,site\n1,2,3,BAY\n", "`letter_case`"),
        ("mass,length,shift,site\n", "no rows"),
        ("1,2,3,bay\n", "no header row"),
    ],
)
def test_file_that_does_not_match_the_schema_is_rejected(table, data, message):
    with pytest.raises(InvalidInput, match=message):
        table.parse_file(data)


def test_blank_cell_in_a_single_column_file_keeps_its_row(table):
    single_feature_table = replace(table, reader=RowReader(table.schema, [table.get_feature("length")]))
    rows = single_feature_table.parse_file('length\n""\n2.5\n\n3.5\n\n')
    assert_array_equal(rows.values.ravel(), [np.nan, 2.5, np.nan, 3.5])


HEADER = ["id", *ROW]
FIRST_ROW = ["b1", 1, 2.5, -3, "lake"]
LAST_ROW = ["b9", 2, 3.5, -4, "bay"]
ROWS_WITH_BLANKS = [HEADER, [None] * 5, FIRST_ROW, [None] * 5, ["b5", *[None] * 4], LAST_ROW, ["b10", *[None] * 4]]
FRAME_WITH_BLANKS = pd.DataFrame(ROWS_WITH_BLANKS[1:], columns=HEADER)
CSV_WITH_BLANKS = FRAME_WITH_BLANKS.to_csv(index=False)


@pytest.mark.parametrize(
    ("data", "options"),
    [
        (CSV_WITH_BLANKS, {}),
        (CSV_WITH_BLANKS.replace("\n,,,,", "\n") + "\n,,,,\n\n", {}),
        (CSV_WITH_BLANKS.replace("\n,,,,", "\n#0,,,,"), {}),
        (CSV_WITH_BLANKS.replace("\n", "\r\r\n"), {}),
        (CSV_WITH_BLANKS + "\nMeasured by J. Smith,,,,\n", {}),
        (CSV_WITH_BLANKS.replace("site\n", '"site\n"\n').replace("lake", '"lake\n"'), {}),
        (FRAME_WITH_BLANKS.T.to_csv(header=False), {"transpose": True}),
        (make_workbook(plate=ROWS_WITH_BLANKS), {}),
        (FRAME_WITH_BLANKS.to_json(orient="records"), {}),
        (make_parquet(pl.DataFrame(ROWS_WITH_BLANKS[1:], HEADER, orient="row")), {}),
    ],
    ids=["commas", "empty", "comments", "CR", "notes", "newlines", "transposed", "xlsx", "json", "parquet"],
)
def test_blank_row_keeps_its_index(table, data, options):
    rows = table.parse_file(data, **options)
    blank = [np.nan] * 4
    assert_array_equal(rows.values, [blank, [1, 2.5, -3, 1], blank, blank, [2, 3.5, -4, 0], blank])
    assert rows.ids == {"id": [None, "b1", None, "b5", "b9", "b10"]}


def test_blank_first_row_keeps_its_index_in_a_regular_file(table):
    data = make_csv([["Plate 7"], [], HEADER, [], FIRST_ROW, LAST_ROW])
    assert table.parse_file(data).ids == {"id": [None, "b1", "b9"]}


def test_blank_rows_count_towards_the_limits(table):
    data = make_csv([HEADER, FIRST_ROW, *[[]] * 50, LAST_ROW]).encode()
    with pytest.raises(LimitExceeded):
        table.reader.parse_file(data, ReadingOptions(), TableLimits(cells=100))


def test_training_rows_are_numbered_as_in_the_file():
    data = make_csv([["Penguins"], COLUMN_NAMES, ROWS[0], [], [*ROWS[1][:4], ""], [""] * 5, *ROWS[2:]])
    table = load_table(data)
    cells = read_cells(data.encode(), ReadingOptions(), TableLimits())
    assert (table.description.rows, table.description.unlabelled_rows) == (11, 1)
    rows = table.reader.parse_cells(Cells.from_bytes(cells.to_bytes()), ["Adélie", "Gentoo"])
    assert rows.row_numbers.tolist() == [1, *range(5, 15)]


def test_extra_id_columns_are_returned_verbatim():
    frame = pd.DataFrame(
        {"tube": ["007", "012", "3"], **ROW, "Sample No": [5, 5, 6], "well": ["A1", "A2", "A3"], "age": [30, 41, 52]}
    ).assign(operator="Kim", species=["Adélie", "Gentoo", "Emperor"])
    ids = load_table(make_csv()).parse_file(frame.to_csv(index=False)).ids
    assert ids == {"tube": ["007", "012", "3"], "Sample No": [5, 5, 6], "well": ["A1", "A2", "A3"]}


def test_duplicate_column_name_is_rejected_only_if_required(table):
    with pytest.raises(InvalidInput, match="More than one column is named 'Mass'"):
        table.parse_file("Mass,length,shift,site,Mass \n1,2,3,bay,4\n")
    assert table.parse_file("x,mass,length,shift,site,x\n0,1,2,3,bay,4\n").values.tolist() == [[1, 2, 3, 0]]
    assert table.reader.parse_json([[0, 1, 2, 3, "bay", 4]], ["x", *ROW, "x"]).tolist() == [[1, 2, 3, 0]]


def test_duplicate_names_are_accepted_in_the_training_column_order():
    header = ["od", "od", "shift", "site", "species"]
    table = load_table(make_csv([header, *ROWS]))
    assert "'od_2'" in table.description.warnings[0]
    assert table.parse_file(make_csv([header, *ROWS])).values.tolist() == FEATURE_VALUES
    assert table.reader.parse_json([row[:4] for row in ROWS], header[:4]).tolist() == FEATURE_VALUES
    single_feature_table = replace(table, reader=RowReader(table.schema, [table.get_feature("od_2")]))
    with pytest.raises(InvalidInput, match="More than one column is named 'od'"):
        single_feature_table.parse_file("shift,od,od\n1,2,3\n")


def test_target_is_not_inferred_from_a_duplicate_name():
    data = make_csv_with_column("species", [row[4] for row in ROWS])
    with pytest.raises(InvalidInput, match="More than one column is named 'species'"):
        load_table(data)
    assert load_table(data, ignore=["species"]).feature_names == COLUMN_NAMES[:4]


def test_json_names_are_normalized_like_a_header():
    header = ["body  mass ", "le\u0301ngth", "\ufeffshift", "site"]
    reader = load_table(make_csv([[*header, "species"], *ROWS])).reader
    assert reader.parse_json([dict(zip(header, row, strict=False)) for row in ROWS]).tolist() == FEATURE_VALUES
    assert reader.parse_json([row[:4] for row in ROWS], ["Body_Mass", *header[1:]]).tolist() == FEATURE_VALUES


def test_numeric_column_names_are_recognized_as_a_header():
    table = load_table(make_csv([["450", "402", "7", "class"], *([*row[:3], row[4]] for row in ROWS)]))
    assert table.parse_file("7,450,402\n3,1,2\n").values.tolist() == [[1, 2, 3]]


def test_category_that_resembles_a_summary_label_keeps_its_row(table):
    data = make_csv([COLUMN_NAMES[:4], *(row[:4] for row in ROWS), [1, 2, 3, "average"]])
    assert len(table.parse_file(data).values) == 13


def test_headerless_file_is_matched_by_position():
    table = load_table(make_csv([[row[4], *row[:4]] for row in ROWS]), target="column_1")
    for rows in ([[row[4], *row[:4]] for row in ROWS], [row[:4] for row in ROWS]):
        assert table.parse_file(make_csv(rows)).values.tolist() == FEATURE_VALUES
        assert table.parse_file(make_csv(rows[:1])).values.tolist() == FEATURE_VALUES[:1]
    with pytest.raises(InvalidInput, match="cannot be identified by position"):
        table.parse_file("1,2,3,bay,\n")


def test_decimal_separator_is_inherited_from_a_training_file_with_the_same_delimiter():
    table = load_table(make_csv(delimiter=";").replace(".", ","))
    assert table.parse_file("mass;length;shift;site\n1.234;1,234;3;bay\n").values.tolist() == [[1234, 1.234, 3, 0]]
    assert table.parse_file("mass,length,shift,site\n1.234,2,3,bay\n").values.tolist() == [[1.234, 2, 3, 0]]
    reader = RowReader(table.schema, [table.get_feature("mass")])
    assert reader.parse_json([{"mass": "39,1"}, {"mass": "1.234"}]).tolist() == [[39.1], [1.234]]


def test_labels_and_groups_are_parsed_when_classes_are_requested():
    table = load_table(make_csv_with_column("nest", [index // 2 for index in range(12)]), group="nest")
    nests_and_labels = [(7, "Gentoo"), (8, ""), (9, "Emperor"), (7, "Adélie")]
    data = make_csv([["nest", *COLUMN_NAMES], *([nest, 1, 2, 3, "bay", label] for nest, label in nests_and_labels)])
    rows = table.parse_file(data, ["Adélie", "Gentoo"])
    assert rows.classes == ("Adélie", "Gentoo", "Emperor")
    assert rows.labels.tolist() == [1, 2, 0]
    assert rows.groups.tolist() == [0, 1, 0]
    assert rows.ids == {"nest": [7, 9, 7]}


def test_json_rows_may_be_objects_or_arrays(table):
    reversed_names = list(ROW)[::-1]
    assert table.reader.parse_json([ROW | {"extra": []}]).tolist() == [[1, 2.5, -3, 1]]
    assert table.reader.parse_json([list(ROW.values())]).tolist() == [[1, 2.5, -3, 1]]
    reversed_row = [ROW[name] for name in reversed_names]
    assert table.reader.parse_json([reversed_row], reversed_names).tolist() == [[1, 2.5, -3, 1]]
    assert table.reader.parse_json([]).shape == (0, 4)


def test_numpy_array_applies_missing_markers_and_rejects_infinity(table):
    reader = RowReader(table.schema, table.description.features[1:3])
    assert_array_equal(reader.parse_json(np.array([[1, 2, -999, 4]], np.float32)), [[2, np.nan]])
    with pytest.raises(InvalidInput, match="'shift' at row 1"):
        reader.parse_json(np.array([[1, 2, np.inf, 4]]))


def test_json_rows_and_files_parse_to_the_same_values():
    training_rows = [[index / 3, index % 3 / 2, index % 2 == 0, "ab"[index // 6]] for index in range(12)]
    data = make_csv([["x", "level", "flag", "class"], *training_rows])
    table = load_table(data, categorical=["level"], missing_values=["-999"])
    cells = [
        (1, 1, True),
        ("1.0", 1.0, "TRUE"),
        (" 1 ", "1", "true"),
        (None, "0.50", False),
        ("NA", 7, 1),
        (-999, -999, None),
    ]
    rows = [dict(zip(table.feature_names, row, strict=True)) for row in cells]
    expected = [[1, 2, 1]] * 3 + [[np.nan, 1, 0], [np.nan, -1, -1], [np.nan] * 3]
    assert_array_equal(table.reader.parse_json(rows), expected)
    assert_array_equal(table.parse_file(json.dumps(rows)).values, expected)


@pytest.mark.parametrize(
    ("rows", "columns", "message"),
    [
        ([ROW, ROW | {"mass": "heavy"}], None, "'mass' at row 2 holds 'heavy'"),
        ([ROW | {"mass": "1,234"}], None, "'1,234'"),
        ([ROW | {"mass": True}], None, "'True'"),
        ([ROW | {"mass": [1]}], None, "'mass' at row 1"),
        ([ROW | {"mass": float("inf")}], None, "'inf'"),
        ([ROW | {"mass": 10**400}], None, "not a finite number"),
        ([ROW | {"site": ["bay"]}], None, "'site' at row 1"),
        ([ROW | {"site": "Bay"}], None, "Training had 'bay'"),
        ([ROW, {"mass": 1, "site": "bay"}], None, "Row 2 lacks 'length', 'shift'"),
        ([[1, 2, 3]], None, "array of 4 values"),
        (["1234"], None, "Row 1 must be"),
        ([[1]], ["mass"], "`columns` lacks 'length'"),
        ([[1, 2, 3, "bay", 4]], [*ROW, "mass"], "More than one column is named 'mass'"),
    ],
)
def test_invalid_json_rows_raise_an_error_with_their_location(table, rows, columns, message):
    with pytest.raises(InvalidInput, match=message):
        table.reader.parse_json(rows, columns)
