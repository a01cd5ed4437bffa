"""Column roles, feature types and labels as inferred from an upload."""

import numpy as np
import pytest

from swarmfit.errors import InvalidInput
from swarmfit.tables import Cells, ReadingOptions, Roles, TableLimits, infer_schema, read_cells
from tests.tables.helpers import COLUMN_NAMES, ROWS, load_table, make_csv, make_csv_with_cell, make_csv_with_column

NON_CONSECUTIVE_IDS = [
    8510426,
    842302,
    84300903,
    843786,
    844359,
    84458202,
    844981,
    845636,
    846226,
    846381,
    848406,
    849014,
]


def make_csv_with_labels(labels, name="class"):
    return make_csv([["x", name], *([index * 7 % 10 + 0.5, label] for index, label in enumerate(labels))])


def make_csv_with_feature(values, name="x"):
    return make_csv(
        [["y", name, "class"], *([index + 0.5, value, "abc"[index % 7 % 3]] for index, value in enumerate(values))]
    )


@pytest.mark.parametrize(
    ("name", "values", "index"),
    [
        ("", range(12), 0),
        ("", [5, 3, 9, 0, 1, 2, 0, 1, 2, 7, 8, 40], 0),
        ("Unnamed: 0", NON_CONSECUTIVE_IDS, 0),
        ("X", sorted(NON_CONSECUTIVE_IDS), 0),
        ("n", range(1, 13), 2),
        ("n", [index * 5 % 12 for index in range(12)], 0),
        ("PatientID", NON_CONSECUTIVE_IDS, 1),
        ("Sample code number", NON_CONSECUTIVE_IDS, 0),
        ("id", [f"{index:03}" for index in range(12)], 0),
        ("id", [str(10**20 + index) for index in range(12)], 0),
        ("sample_id", [f"1.{index}" for index in range(1, 13)], 0),
        ("id", [*NON_CONSECUTIVE_IDS[1:], "7b"], 0),
        ("bird", [f"bird {index}" for index in range(12)], 0),
        ("seen", [f"2024-01-0{index % 3 + 1}" for index in range(12)], 1),
        ("seen", [f"{index + 10}.01.2024" for index in range(12)], 1),
        ("collected", [45300 + index * 7 % 5 for index in range(12)], 1),
        ("", [f"scan.{index % 4}" for index in range(12)], 0),
        ("date", [45300 + index % 5 for index in range(12)], 1),
    ],
)
def test_ids_and_dates_are_excluded_from_features_and_returned_verbatim(name, values, index):
    data = make_csv_with_column(name, values, index)
    name = name or "column_1"
    table = load_table(data)
    assert (table.feature_names, list(table.ignored_reasons)) == (COLUMN_NAMES[:4], [name])
    assert list(map(str, table.ids[name])) == list(map(str, values))
    assert name in load_table(data, categorical=[name]).feature_names


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("area", NON_CONSECUTIVE_IDS),
        ("ID_1", NON_CONSECUTIVE_IDS),
        ("area", sorted(NON_CONSECUTIVE_IDS)),
        ("patient_age", range(20, 44, 2)),
        ("body mass index", [20 + index * 5 % 12 for index in range(12)]),
        ("index", ["", *(1.25 + index for index in range(11))]),
        ("ID", [0.25 + index for index in range(12)]),
    ],
)
def test_measurements_are_not_ids(name, values):
    assert load_table(make_csv_with_column(name, values)).get_feature(name).type == "numeric"


@pytest.mark.parametrize("cell", ["", " ", "NA", "n/a", "NaN", "null", "None", "?", "-", ".", "#DIV/0!", "#N/A"])
@pytest.mark.parametrize("column", ["mass", "length"])
def test_missing_tokens_in_numeric_columns_are_counted_and_excluded_from_the_mean(cell, column):
    feature = load_table(make_csv_with_cell(column, cell)).get_feature(column)
    assert feature.missing == 1
    assert feature.mean == pytest.approx(np.mean([row[COLUMN_NAMES.index(column)] for row in ROWS[1:]]))


@pytest.mark.parametrize(("cell", "spelling"), [("<0.01", "<0.01"), ("-999.0", "-999"), ("n.d.", "n.d.")])
def test_user_defined_missing_values_are_parsed_as_nan(cell, spelling):
    table = load_table(make_csv_with_cell("length", cell), missing_values=[spelling])
    assert table.get_feature("length").missing == 1
    assert np.isnan(table.values[0, 1])


@pytest.mark.parametrize(
    "values",
    [
        ["<0.01"] * 20 + [0.5, 0.7, 0.9],
        ["<1"] * 8 + [1, 2, 3, 4] * 4,
        ["about 3", *[1, 2, 3] * 8],
        ["n.d.", "n.d.", 1, 2, 3, 4, 5],
        [f"{index * 3} kg" for index in range(20)],
        [f"{index}.5%" for index in range(20)],
    ],
)
def test_measurements_with_text_are_rejected_unless_declared_categorical(values):
    with pytest.raises(InvalidInput, match=r"'x' at row 2.*`missing_values`.*`categorical`"):
        load_table(make_csv_with_feature(values))
    assert load_table(make_csv_with_feature(values), categorical=["x"]).get_feature("x").type == "categorical"


@pytest.mark.parametrize(
    ("values", "categories", "missing"),
    [
        ([2, 4, "more"], ("2", "4", "more"), 0),
        ([0, 1, 2, "3+"], ("0", "1", "2", "3+"), 0),
        (["1st", "2nd", "3rd"], ("1st", "2nd", "3rd"), 0),
        (["none", "mild", "NA", "?"], ("mild", "none"), 12),
        (["+", "-"], ("+", "-"), 0),
        (["TRUE", "True", "FALSE"], ("false", "true"), 0),
        (["10-19", "20-29", "<10"], ("10-19", "20-29", "<10"), 0),
    ],
)
def test_categories_and_missing_counts_are_inferred(values, categories, missing):
    feature = load_table(make_csv_with_feature(values * 6)).get_feature("x")
    assert (feature.categories, feature.missing) == (categories, missing)


def test_include_makes_na_a_category():
    assert load_table(make_csv_with_feature(["EU", "NA"] * 6), include=["x"]).get_feature("x").categories == (
        "EU",
        "NA",
    )


def test_categories_above_the_limit_are_rejected():
    with pytest.raises(InvalidInput, match=r"4 categories.*`ignore`"):
        load_table(make_csv_with_feature(list("wxyz") * 6), TableLimits(categories=3))


def test_empty_and_margin_columns_are_ignored():
    assert load_table(make_csv_with_column("empty", ["NA"] * 12)).ignored_reasons == {"empty": "It has no values."}
    assert list(load_table(make_csv_with_column("", ["check this", *[""] * 11], 5)).ignored_reasons) == ["column_6"]


@pytest.mark.parametrize("column", ["site", "species"])
def test_case_variants_require_letter_case(column):
    column_index = COLUMN_NAMES.index(column)
    data = make_csv_with_cell(column, ROWS[0][column_index].upper())
    with pytest.raises(InvalidInput, match="`letter_case`"):
        load_table(data)
    merged = load_table(data, letter_case="merge")
    kept = load_table(data, letter_case="keep")
    clean = load_table(make_csv())
    assert (merged.values.tolist(), merged.labels) == (clean.values.tolist(), clean.labels)
    assert len(set(kept.labels)) + len(kept.get_feature("site").categories) == 5


@pytest.mark.parametrize(
    ("file_labels", "expected_labels"),
    [
        (["10", "2", "2.0", "-1"], [-1, 2, 10]),
        (["b", "1", "None"], ["1", "None", "b"]),
        (["1.1", "1.10", "1.2"], ["1.1", "1.10", "1.2"]),
        (["042", "0042", "42"], ["0042", "042", "42"]),
        (["+1", "-1"], [-1, 1]),
        (["0.5", "1"], ["0.5", "1"]),
        (["True", "False"], ["False", "True"]),
        (["2-", "2", "2+"], ["2", "2+", "2-"]),
    ],
)
def test_labels_keep_their_type_and_are_sorted(file_labels, expected_labels):
    classes = load_table(make_csv_with_labels(file_labels * 4)).description.target.classes
    assert [class_count.label for class_count in classes] == expected_labels


@pytest.mark.parametrize("labels", [[0, 1] * 5 + ["NA"] * 4, ["male", "female"] * 9 + ["NA", "", "?", "#N/A"]])
def test_rows_without_a_label_are_dropped_and_counted(labels):
    description = load_table(make_csv_with_labels(labels)).description
    assert (description.rows, description.unlabelled_rows) == (len(labels) - 4, 4)


def test_ambiguous_na_label_requires_include_or_missing_values():
    data = make_csv_with_labels(["EU", "AS"] * 9 + ["NA"] * 2)
    with pytest.raises(InvalidInput, match=r"`include`.*`missing_values`"):
        load_table(data)
    assert set(load_table(data, include=["class"]).labels) == {"AS", "EU", "NA"}
    assert set(load_table(data, missing_values=["NA"]).labels) == {"AS", "EU"}


@pytest.mark.parametrize(
    ("labels", "message"),
    [
        ([index / 7 for index in range(30)], "continuous"),
        ([index**2 % 97 for index in range(60)], "continuous"),
        ("aaa", "one class"),
    ],
)
def test_continuous_or_constant_class_column_is_rejected(labels, message):
    with pytest.raises(InvalidInput, match=message):
        load_table(make_csv_with_labels(labels))


def test_target_is_inferred_by_name_or_last_position_unless_explicit():
    assert load_table(make_csv_with_column("Label", "ab" * 6)).description.target.name == "Label"
    assert load_table(make_csv(line_terminator=",\n")).description.target.name == "species"
    assert load_table(make_csv(), target="Site").description.target.name == "site"
    with pytest.raises(InvalidInput, match=r"`target`.*'species', 'site'"):
        load_table(make_csv([row[::-1] for row in [COLUMN_NAMES, *ROWS]]))


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"target": "kind"}, "`target` names 'kind', but the columns are 'mass'"),
        ({"target": "site", "ignore": ["site"]}, "both `target` and `ignore`"),
        ({"ignore": COLUMN_NAMES[:4]}, "No feature"),
        ({"numeric": ["site"]}, "'site' at row 2"),
        ({"encoding": "klingon"}, "`encoding`"),
    ],
)
def test_invalid_fields_are_named_in_the_error(fields, message):
    with pytest.raises(InvalidInput, match=message):
        load_table(make_csv(), **fields)


@pytest.mark.parametrize("codes", [["1.1", "1.10", "1.2"], ["042", "0042", "42"]])
def test_codes_remain_distinct_when_roles_are_assigned_after_serialization(codes):
    cells = read_cells(make_csv_with_column("code", codes * 4).encode(), ReadingOptions(), TableLimits())
    cells = Cells.from_bytes(cells.to_bytes())
    assert infer_schema(cells, Roles(group="code"), TableLimits()).description.group.count == 3
    description = infer_schema(cells, Roles(categorical=["code"]), TableLimits()).description
    assert set(description.features[0].categories) == set(codes)


def test_code_without_zero_padding_matches_only_if_unambiguous():
    table = load_table(make_csv_with_column("code", ["007", "1.1", "1.10"] * 4), categorical=["code"])
    rows = [[code, 1, 2, 3, "bay"] for code in (7, "1.10", 1.1, "1.100")]
    assert table.reader.parse_json(rows)[:, 0].tolist() == [2, 1, 0, -1]


def test_detection_limits_are_listed_in_one_error_and_can_be_parsed_as_numbers():
    data = make_csv_with_cell("length", "<0.01").replace("-1189.5", ">100").replace("-878.5", "≤ 0.05")
    with pytest.raises(InvalidInput, match=r"'<0.01'.*'>100', '≤ 0.05'.*`limits_as_numbers`"):
        load_table(data)
    table = load_table(data, limits_as_numbers=True)
    assert (table.values[0, 1], table.values[1, 2], table.values[2, 2]) == (0.01, 100, 0.05)
    assert table.parse_file(data).values.tolist() == table.values.tolist()
    assert table.reader.parse_json([[1, "<2", 3, "bay"]]).tolist() == [[1, 2, 3, 0]]


@pytest.mark.parametrize("name", ["#CLASS", "cD#status"])
def test_column_with_a_class_prefix_is_the_target(name):
    assert load_table(make_csv_with_column(name, "ab" * 6, index=1)).description.target.name == name


@pytest.mark.parametrize(
    ("name", "values"), [("labs_complete", [0, 2] * 6), ("operator", ["Kim", "Lee"] * 6), ("when", [2023, 2024] * 6)]
)
def test_metadata_column_is_not_inferred_as_the_target(name, values):
    with pytest.raises(InvalidInput, match=r"metadata.*`target`.*'species'"):
        load_table(make_csv_with_column(name, values, index=5))


def test_last_column_of_a_series_is_not_inferred_as_the_target():
    rows = np.random.default_rng(0).integers(4, size=(30, 4)).tolist()
    with pytest.raises(InvalidInput, match=r"like those before it.*`transpose`"):
        load_table(make_csv([["liver", "lung", "skin", "gut"], *rows]))


def test_inferred_target_is_flagged_with_its_alternatives():
    inferred = load_table(make_csv()).description
    explicit = load_table(make_csv(), target="species").description
    assert (inferred.target.guessed, inferred.target.alternatives, explicit.target.guessed) == (True, ["site"], False)
    assert "'site'" in inferred.warnings[0]


@pytest.mark.parametrize("labels", [["rare", *"ab" * 6], [*"ab" * 6, "rare"], [*"ab" * 6, "rare", "Mean"]])
def test_class_with_one_row_at_the_edge_is_kept(labels):
    classes = load_table(make_csv_with_labels(labels)).description.target.classes
    assert {target_class.label: target_class.count for target_class in classes} == {"a": 6, "b": 6, "rare": 1}


def test_trailing_summary_labels_are_skipped_unless_the_target_is_included():
    data = make_csv_with_labels([*"ab" * 6, "Mean", "SD"])
    description = load_table(data).description
    assert (description.rows, description.unlabelled_rows) == (12, 0)
    assert "rows 14, 15" in description.warnings[0]
    assert load_table(data, include=["class"]).description.rows == 14
