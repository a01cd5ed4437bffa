import gzip
import json
import re
import subprocess
import sys
from contextlib import suppress

import numpy as np
import pandas as pd
import polars as pl
import pyreadstat
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from swarmfit.errors import InvalidInput, LimitExceeded
from swarmfit.tables import TableLimits
from tests.growth import grows_linearly
from tests.tables.helpers import (
    COLUMN_NAMES,
    FEATURE_VALUES,
    ROWS,
    load_table,
    make_csv,
    make_csv_with_cell,
    make_csv_with_column,
    make_parquet,
    make_workbook,
)

CLEAN_CSV = make_csv()
HEADER, BODY = CLEAN_CSV.split("\n", 1)
RECORDS = [dict(zip(COLUMN_NAMES, row, strict=True)) for row in ROWS]
ARFF_ATTRIBUTES = (
    "@attribute mass integer\n@attribute length real\n@attribute shift real\n@attribute site {bay, lake}\n"
)
ARFF_HEADER = f"% About\n@relation birds\n{ARFF_ATTRIBUTES}@attribute 'species' {{Adélie,Gentoo}}\n@data\n"
TOTALS = [sum(row[column] for row in ROWS) for column in range(3)]


def format_decimal_comma(number):
    return str(number).replace(".", ",")


def format_european(number):
    return f"{number:,}".translate(str.maketrans(",.", ".,"))


def format_sparse_arff_row(row):
    """Return `row` in sparse ARFF, which omits "bay" because it is the first value of its attribute."""
    entries = [f"{index} {cell}" for index, cell in enumerate(row) if cell != "bay"]
    return "{" + ", ".join(entries) + "}\n"


EQUIVALENT_FILES = {
    "semicolons": make_csv(delimiter=";"),
    "tabs": make_csv(delimiter="\t"),
    "pipes": make_csv(delimiter="|"),
    "runs of spaces": make_csv(delimiter="   "),
    "uneven tabs": make_csv(delimiter="\t").replace("\tbay", "\t\tbay"),
    "space after the delimiter": make_csv(delimiter=", "),
    "spaces around cells": make_csv(delimiter=" ; "),
    "quotes after spaces": make_csv(delimiter=", ").replace("lake", '"lake"'),
    "all quoted": "".join(f'"{line}"\n' for line in make_csv(delimiter='","').splitlines()),
    "CRLF": make_csv(line_terminator="\r\n"),
    "bare CR": make_csv(line_terminator="\r"),
    "doubled CR": make_csv(line_terminator="\r\r\n"),
    "no final newline": CLEAN_CSV.rstrip(),
    "BOM": CLEAN_CSV.encode("utf-8-sig"),
    "UTF-16": make_csv(delimiter="\t").encode("utf-16"),
    "Windows-1252": CLEAN_CSV.encode("cp1252"),
    "NFD accents": CLEAN_CSV.replace("é", "e\u0301", 2),
    "NUL and colour codes": CLEAN_CSV.replace("bay", "\x1b[31mbay\x1b[0m", 1).replace("lake", "lake\0", 1),
    "typographic minus": CLEAN_CSV.replace("-", "−"),
    "trailing minus": make_csv(number_formatter=lambda number: f"{-number}-" if number < 0 else str(number)),
    "full-width digits": CLEAN_CSV.replace("30.25", "３０.２５"),
    "exponents": make_csv(number_formatter="{:e}".format),
    "decimal commas": make_csv(delimiter=";", number_formatter=format_decimal_comma),
    "quoted decimal commas": make_csv(number_formatter=lambda number: f'"{format_decimal_comma(number)}"'),
    "thousands commas": make_csv(number_formatter='"{:,}"'.format),
    "thousands points": make_csv(delimiter=";", number_formatter=format_european),
    "thousands spaces": make_csv(
        delimiter=";", number_formatter=lambda number: format_european(number).replace(".", "\xa0")
    ),
    "trailing delimiters": make_csv(line_terminator=",\n"),
    "trailing delimiter in the header": f"{HEADER},\n{BODY}",
    "trailing delimiter in the rows": f"{HEADER}\n{make_csv(ROWS, line_terminator=',\n')}",
    "blank first column": make_csv([["", *row] for row in [COLUMN_NAMES, *ROWS]]),
    "blank rows": CLEAN_CSV.replace("\n", "\n\n", 3) + ",,,,\n  \n\n",
    "title": f"Birds of the bay 2024\n\n{CLEAN_CSV}",
    "title above tabs": f"Birds of the bay 2024\n{make_csv(delimiter='\t')}",
    "padded title": f"Birds,,,,\nExported,2024-01-03,,,\n,,,,\n{CLEAN_CSV}",
    "comments": f"# one, two, three, four, five\n# more\n{CLEAN_CSV}# the end\n",
    "commented header": f"# {CLEAN_CSV}",
    "commented header above spaces": f"# made by savetxt in NumPy\n# {make_csv(delimiter=' ')}",
    "group names": f"Size,,,Where,\n{CLEAN_CSV}",
    "name in the upper row": f"Size,,,Where,species\nmass,length,shift,site,\n{BODY}",
    "units": f"{HEADER}\ng,mm,deg C,,\n{BODY}",
    "units in brackets": f"{HEADER}\n[g],[mm],[%],[-],[-]\n{BODY}",
    "totals": CLEAN_CSV + make_csv([[*TOTALS, "", "Total"]]),
    "footnote": f"{CLEAN_CSV}\nWeighed in spring.\n",
    "means in another language": CLEAN_CSV + "2973.5,35.75,210,,Mittelwert\n4,5,6,,Streuung\n",
    "footer of two cells": f"{CLEAN_CSV}\nEnd time:,2024-03-01 10:22,,,\n",
    "short footer": f"{CLEAN_CSV}Operator,Kim\n",
    "title as wide as the table": f"Operator:,Kim,Date:,03.02.2026,final\n{CLEAN_CSV}",
    "wide title above a blank row": f"Birds,of,the,north,bay\n\n{CLEAN_CSV}",
    "Orange's types and roles": make_csv([COLUMN_NAMES, "cccdd", [*[""] * 4, "class"], *ROWS], "\t"),
    "concatenated files": make_csv([COLUMN_NAMES, *ROWS[:5], ["\ufeffmass", *COLUMN_NAMES[1:]], *ROWS[5:]]),
    "ARFF with comments and weights": ARFF_HEADER
    + BODY.replace("\n", " % it's checked\n", 2).replace("o\n", "o,{2}\n"),
    "Excel sep directive": f"sep=;\n{make_csv(delimiter=';')}",
    "code fence": f"```csv\n{CLEAN_CSV}```\n",
    "gzip": gzip.compress(CLEAN_CSV.encode()),
    "JSON": json.dumps(RECORDS),
    "JSON Lines": "\n".join(map(json.dumps, RECORDS)),
    "wrapped JSON": json.dumps({"count": 12, "data": RECORDS}, indent=1),
    "JSON arrays": json.dumps([COLUMN_NAMES, *ROWS]),
    "ARFF": ARFF_HEADER + BODY.replace("lake", "'lake'") + "%\n",
    "ARFF below uncommented text": f"not marked as a comment\n{ARFF_HEADER}{BODY}",
    "sparse ARFF": ARFF_HEADER + "".join(map(format_sparse_arff_row, ROWS)),
    "Parquet": make_parquet(pl.DataFrame(RECORDS)),
    "xlsx": make_workbook(data=[COLUMN_NAMES, *ROWS]),
    "xlsx after notes": make_workbook(notes=[["Weighed in", 2024]], data=[COLUMN_NAMES, *ROWS]),
    "xlsx offset": make_workbook(data=[["Birds"], [], *([None, *row] for row in [COLUMN_NAMES, *ROWS])]),
    "xlsx numbers as text": make_workbook(
        data=[COLUMN_NAMES, *([*map(format_decimal_comma, row[:3]), *row[3:]] for row in ROWS)]
    ),
    "xlsx merged labels": make_workbook(lambda book: book["data"].merge_cells("E2:E7"), data=[COLUMN_NAMES, *ROWS]),
}


@pytest.fixture(autouse=True, scope="module")
def _disable_subprocess_reader():
    """Read binary files in-process, which is much faster. test_subprocess_reader.py covers the subprocess."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("swarmfit.tables.formats.read_in_subprocess", lambda reader, data, request: reader(data, request))
        yield


def assert_matches_reference(table, names=COLUMN_NAMES):
    assert [*table.feature_names, table.description.target.name] == names
    assert table.values.tolist() == FEATURE_VALUES
    assert table.labels == [row[-1] for row in ROWS]


@pytest.mark.parametrize("variant", EQUIVALENT_FILES)
def test_file_variants_parse_to_the_reference_table(variant):
    table = load_table(EQUIVALENT_FILES[variant])
    assert_matches_reference(table)
    assert not table.ignored_reasons
    values = table.parse_file(EQUIVALENT_FILES[variant]).values
    # Prediction input keeps one output row for each of these rows, although they are not samples.
    non_sample_rows = {"blank rows": [0, 2, 4], "concatenated files": [5], "means in another language": [12, 13]}
    assert np.delete(values, non_sample_rows.get(variant, []), axis=0).tolist() == FEATURE_VALUES


@pytest.mark.parametrize(
    "data",
    [
        BODY,
        f"# Birds\nweighed in spring\n{BODY}",
        *(make_csv(ROWS, delimiter, number_formatter=format_decimal_comma) for delimiter in "; \t"),
    ],
)
def test_headerless_file_keeps_its_first_row(data):
    assert_matches_reference(load_table(data), [f"column_{number}" for number in range(1, 6)])


@pytest.mark.parametrize("names", [["0", "1", "2", "3", "4"], ["400", "410", "420", "site", "species"]])
def test_numeric_header_is_detected(names):
    assert_matches_reference(load_table(make_csv([names, *ROWS])), names)


def test_ambiguous_first_row_requires_the_header_option():
    names = ["7157", "672", "1956", "site", "species"]
    with pytest.raises(InvalidInput, match="`header`"):
        load_table(make_csv([names, *ROWS]))
    assert_matches_reference(load_table(make_csv([names, *ROWS]), header=True), names)
    assert_matches_reference(load_table(make_csv([names, *ROWS]), target="species"), names)


def test_rare_category_does_not_make_the_first_row_a_header():
    sites = ["cove", "reef", "pier", *["bay"] * 21]
    rows = [[site, index * 7 % 10, index // 12] for index, site in enumerate(sites)]
    assert load_table(make_csv(rows)).description.rows == 24


def test_text_only_table_is_read_with_or_without_a_header():
    rows = [[f"{row[3]}", "yes" if row[0] > 3000 else "no", row[4]] for row in ROWS]
    assert load_table(make_csv([["site", "heavy", "species"], *rows])).feature_names == ["site", "heavy"]
    assert load_table(make_csv(rows)).description.rows == 12


@pytest.mark.parametrize("names", [["", "bay", "species"], ["", "16.5", "17"], ["week", "bay", "species"]])
def test_header_that_resembles_data_is_detected(names):
    table = load_table(make_csv([names, *([index + 1, *row[3:]] for index, row in enumerate(ROWS))]))
    assert (table.feature_names, table.description.rows) == ([names[1]], 12)


def test_options_override_layout_detection():
    data = f"a:b:c:d:e\n{make_csv(delimiter=':')}".replace("species\n", "species\n0:0:0:bay:Gentoo\n").encode("cp850")
    table = load_table(data, delimiter=":", header_row=2, data_row=4, encoding="cp850")
    assert_matches_reference(table)
    assert (table.description.reading.header_row, table.description.reading.data_row) == (2, 4)
    workbook = make_workbook(first=[COLUMN_NAMES, *ROWS[2:]], second=[COLUMN_NAMES, *ROWS])
    assert_matches_reference(load_table(workbook, sheet="2"))


def test_transpose_reads_samples_from_columns():
    columns = [["sample", *range(101, 113)], *zip(COLUMN_NAMES, *ROWS, strict=True)]
    assert_matches_reference(load_table("A title\n" + make_csv(columns, "\t"), transpose=True))
    assert_matches_reference(load_table(make_workbook(data=columns), transpose=True))


def test_unnamed_row_name_column_does_not_shift_the_header():
    table = load_table(make_csv([COLUMN_NAMES, *([f'"r{index}"', *row] for index, row in enumerate(ROWS))], " "))
    assert_matches_reference(table)
    assert table.ids["column_1"][:2] == ["r0", "r1"]


def test_column_names_are_deduplicated_and_not_treated_as_patterns():
    table = load_table(make_csv([["x", "x", "x_2", "^.*$", "*"], *ROWS]))
    assert_matches_reference(table, ["x", "x_3", "x_2", "^.*$", "*"])
    frame = pl.DataFrame(ROWS, schema=["a", "b", "^.*$", "*", "c"], orient="row")
    assert_matches_reference(load_table(make_parquet(frame)), frame.columns)


def test_keel_outputs_declaration_sets_the_target():
    rows = make_csv([[row[4], *row[:4]] for row in ROWS], ", ")
    header = "@relation birds\n@attribute species{Adélie, Gentoo}\n" + ARFF_ATTRIBUTES.replace(
        "real", "real [0.0, 9.5]"
    )
    table = load_table(f"{header}@inputs mass, length, shift, site\n@outputs species\n@data\n{rows}")
    assert_matches_reference(table)
    assert table.description.reading.format == "keel"


def test_utf8_is_not_detected_as_windows_1252():
    data = make_csv([COLUMN_NAMES, *ROWS]).replace("Adélie", "A−").replace("-", "−")
    assert load_table(data).labels[0] == "A−"


def test_workbook_keeps_small_numbers_and_reads_error_cells_as_missing():
    table = load_table(make_workbook(data=[COLUMN_NAMES, [1.2e-12, "#DIV/0!", *ROWS[0][2:]], *ROWS[1:]]))
    np.testing.assert_array_equal(table.values[0, :2], [1.2e-12, np.nan])


def test_tied_header_candidates_require_the_header_row_option():
    data = make_csv([["Birds", "of", "the", "north", "bay"], COLUMN_NAMES, *ROWS]).replace(",bay\n", ",shore\n")
    with pytest.raises(InvalidInput, match=r"Rows 1 and 2.*`header_row`"):
        load_table(data)
    assert_matches_reference(load_table(data, target="species"))


def test_survey_subheaders_are_skipped():
    answers = [[row[3], "yes" if row[0] > 3000 else "no", row[4]] for row in ROWS * 2]
    answers = [[f"R_{index}", *row] for index, row in enumerate(answers)]
    data = make_csv(
        [["id", "Q1", "Q2", "Q3"], ["Who", "Where?", "Heavy?", "Which?"], ["{0}", "{1}", "{2}", "{3}"], *answers]
    )
    table = load_table(data, target="Q3")
    assert table.description.rows == 24
    assert table.description.reading.data_row == 4
    assert len(table.parse_file(data).values) == 24


def test_duplicate_names_are_prefixed_with_their_group_name():
    rows = [["before", "", "after", "", "species"], ["mean", "sd", "mean", "sd", ""]]
    rows += [[*row[:3], row[0] / 7, row[4]] for row in ROWS]
    assert load_table(make_csv(rows)).feature_names == ["before mean", "before sd", "after mean", "after sd"]


def test_block_of_short_rows_is_padded():
    rows = [[row[4], *row[: 4 if index < 8 else 3]] for index, row in enumerate(ROWS)]
    assert load_table(make_csv([["class", *COLUMN_NAMES[:4]], *rows])).get_feature("site").missing == 4


def test_weka_single_quotes_are_stripped():
    weka_csv = CLEAN_CSV.replace("mass", "'body mass'").replace("bay", "'bay, north'").replace("lake", r"'Kim\'s lake'")
    table = load_table(weka_csv)
    assert (table.feature_names[0], table.get_feature("site").categories) == ("body mass", ("Kim's lake", "bay, north"))


@pytest.mark.parametrize("file_format", ["dta", "sav", "xport"])
def test_statistical_file_is_read_and_rejected_when_truncated(file_format, tmp_path):
    frame = pd.DataFrame(RECORDS)
    write_options = {}
    if file_format != "xport":
        frame["species"] = [index // 6 + 1 for index in range(12)]
        write_options = {"variable_value_labels": {"species": {1: "Adélie", 2: "Gentoo"}, "mass": {900: "least"}}}
    path = tmp_path / "birds"
    write_file = getattr(pyreadstat, f"write_{file_format}")
    write_file(frame, path, **write_options)
    data = path.read_bytes()
    assert_matches_reference(load_table(data))
    with pytest.raises(InvalidInput, match="damaged"):
        load_table(data[:300])


@pytest.mark.parametrize("version", [5, 8])
def test_truncated_sas_transport_file_is_rejected(version, tmp_path):
    frame = pd.DataFrame({"x": np.arange(60) * 0.37 % 1, "class": ["a", "b"] * 30})
    pyreadstat.write_xport(frame, tmp_path / "table", file_format_version=version)
    data = (tmp_path / "table").read_bytes()
    assert load_table(data).description.rows == 60
    for missing_byte_count in (1, 29, 80, 160):  # inside the padding, at the end of a row, and at the end of a record
        with pytest.raises(InvalidInput, match="truncated"):
            load_table(data[:-missing_byte_count])


@pytest.mark.parametrize(
    "data",
    [
        make_parquet(pl.DataFrame({"note": ["x" * 1000] * 200})),
        make_parquet(pl.DataFrame({"note": ["x" * 1000] * 200}).cast(pl.Categorical)),
        make_workbook(
            lambda book: book["data"].merge_cells("A2:A200"), data=[["a", "b"], ["x" * 1000, 1], *[[None, 1]] * 200]
        ),
        f"@relation r\n@attribute a {{{'x' * 1000},y}}\n@data\n" + "{}\n" * 200,
    ],
    ids=["Parquet", "categorical Parquet", "xlsx", "ARFF"],
)
def test_text_that_is_stored_once_counts_for_each_cell(data):
    assert len(data) < 100_000
    with pytest.raises(LimitExceeded, match=r"100,000 bytes.*unpacked"):
        load_table(data, TableLimits(upload_bytes=100_000))


def test_sparse_rows_are_counted_before_they_are_expanded():
    with pytest.raises(LimitExceeded, match="5,000,000 cells"):
        load_table(ARFF_HEADER + "{}\n" * 1_000_000, TableLimits(cells=1000))


@pytest.mark.parametrize(
    "data",
    [CLEAN_CSV + '"', CLEAN_CSV + '"\n', CLEAN_CSV + BODY * 30 + '1,2,3,bay ",Gentoo\n' + BODY, "x^" + CLEAN_CSV],
    ids=range(4),
)
def test_text_that_polars_mishandles_is_read_silently(data, capfd, recwarn):
    assert load_table(data).description.rows >= 12
    assert (capfd.readouterr().err, recwarn.list) == ("", [])


def test_quadratic_codec_is_rejected():
    with pytest.raises(InvalidInput, match="`encoding`"):
        load_table(CLEAN_CSV.encode("punycode"), encoding="punycode")


def make_gene_counts(labelled=True, notes=()):
    """Return a gene count matrix with samples in columns, preceded by two annotation columns."""
    names = ["Chr", "Length", *(f"S{index}.bam" for index in range(12))]
    genes = [[f"g{gene}", "1;1", 150 + gene, *(row[0] * (gene + 3) % 997 for row in ROWS)] for gene in range(20)]
    labels = [["#CLASS", "", "", *(row[4] for row in ROWS)]] if labelled else []
    return make_csv([["Geneid", *names], *notes, *labels, *genes], "\t")


def test_transpose_excludes_annotations_and_notes_from_features():
    source_row = ["!Sample_source", "", "", *(row[4] + " blood" for row in ROWS)]
    table = load_table(make_gene_counts(notes=[source_row]), transpose=True)
    assert (table.description.target.name, table.feature_names) == ("#CLASS", [f"g{gene}" for gene in range(20)])
    new_rows = table.parse_file(make_gene_counts(labelled=False), transpose=True)
    assert (new_rows.values.tolist(), new_rows.ids["Geneid"][0]) == (table.values.tolist(), "S0.bam")
    with pytest.raises(InvalidInput, match="`transpose`"):
        load_table(make_gene_counts())


def test_target_on_another_sheet_suggests_the_sheet_option():
    workbook = make_workbook(plate=[["x", "y"], *(row[1:3] for row in ROWS)], data=[COLUMN_NAMES, *ROWS])
    with pytest.raises(InvalidInput, match="`sheet`"):
        load_table(workbook, target="species")


NUMBER_FORMATTERS = {
    "points": lambda number: f"{number:.3f}",
    "trimmed": str,
    "commas": lambda number: f"{number:.3f}".replace(".", ","),
    "integers": lambda number: str(round(number * 1000)),
}


def has_ambiguous_separator(cells):
    """Return whether `cells` contain separators, and every one of them could also be a thousands separator."""
    separated_cells = [cell for cell in cells if not cell.isdecimal()]
    return bool(separated_cells) and all(re.fullmatch(r"[1-9]\d?[.,]\d{3}", cell) for cell in separated_cells)


@settings(derandomize=True, max_examples=200, deadline=None)
@given(
    thousandths=st.lists(st.integers(1, 99_999), min_size=12, max_size=12),
    style=st.sampled_from(sorted(NUMBER_FORMATTERS)),
    other_cells=st.lists(
        st.sampled_from(["1,2", "45,5", "2", "0.5", "1.234", "1,234", "1.234,5", "7,25"]), min_size=1, max_size=4
    ),
    variant=st.sampled_from([",", ";", "\t", "xlsx"]),
)
def test_column_is_parsed_exactly_regardless_of_other_columns_unless_ambiguous(
    thousandths, style, other_cells, variant
):
    numbers = [count / 1000 for count in thousandths]
    is_text = variant != "xlsx"
    cells = list(map(NUMBER_FORMATTERS[style], numbers)) if is_text else numbers
    expected = thousandths if is_text and style == "integers" else numbers
    rows = [["x", "other", "class"]]
    rows += [[cell, other_cells[index % len(other_cells)], "ab"[index % 2]] for index, cell in enumerate(cells)]
    data = pd.DataFrame(rows).to_csv(sep=variant, header=False, index=False) if is_text else make_workbook(data=rows)
    roles = {"categorical": ["other"], "include": ["x"]}

    try:
        table = load_table(data, **roles)
    except InvalidInput as error:
        # Only an ambiguous text column may be rejected, and the option that the error names must resolve it.
        if not (is_text and has_ambiguous_separator(cells) and "`decimal`" in str(error)):
            raise
        table = load_table(data, decimal="," if style == "commas" else ".", **roles)
    assert table.values[:, 0].tolist() == expected


def test_multi_select_answers_require_a_role_and_keep_their_text():
    data = make_csv_with_column("symptoms", ['"1,3"', 2, '"1,2"', 3] * 3)
    with pytest.raises(InvalidInput, match=r"'1,3'.*`decimal`.*`categorical`"):
        load_table(data)
    table = load_table(data, categorical=["symptoms"])
    assert set(table.get_feature("symptoms").categories) == {"1,2", "1,3", "2", "3"}
    assert table.parse_file(data).values.tolist() == table.values.tolist()


LONG_CSV = HEADER + "\n" + BODY * 30
"""A file that is longer than the head from which the layout is detected."""


@pytest.mark.parametrize("valid_csv", [CLEAN_CSV, LONG_CSV], ids=["short", "long"])
@pytest.mark.parametrize(
    ("last_rows", "message"),
    [
        ("1,2,bay,Gentoo\n", "has 4 cells"),
        ("1,2,3,bay\n", "has 4 cells"),
        ("1,2,5,3,bay,Gentoo\n", "has 6 cells"),
        ("1,2,5,3,bay,Gentoo\n1,2,3,bay\n", "has 6 cells"),
        ('1,2,3,bay,"Gentoo\n1,2,3,bay,Gentoo\n', "opens a quote"),
        ('1,2,3,bay,"Gentoo\n1,2,3,bay,"Gentoo\n', "opens a quote"),
        ("1,<0.01,3,bay,Gentoo\n", "'length' at row .* '<0.01'.*`missing_values`"),
        ("1,inf,3,bay,Gentoo\n", "'inf'"),
        ("1,1e999,3,bay,Gentoo\n", "'1e999'"),
        ('1,"2,5",3,bay,Gentoo\n', "`decimal`"),
        ("1,(2.5),3,bay,Gentoo\n", r"'\(2.5\)'"),
    ],
)
def test_error_reports_the_line_number_of_a_malformed_row(valid_csv, last_rows, message):
    with pytest.raises(InvalidInput, match=message) as error_info:
        load_table(valid_csv + last_rows)
    line_number = valid_csv.count("\n") + 1
    assert f"ow {line_number} " in str(error_info.value)


def test_irregular_rows_after_the_head_are_read():
    table = load_table(LONG_CSV + '1,NA,3 ,"bay, north",Gentoo\n1,2,3,"two\nlines",Gentoo\n1,2,3,5" deep,\n')
    assert table.get_feature("site").categories == ("bay", "bay, north", "lake", "two\nlines")
    np.testing.assert_array_equal(table.values[-2], [1, np.nan, 3, 1])
    assert table.description.unlabelled_rows == 1


@pytest.mark.parametrize(("cell", "delimiter"), [("1,234", "\t"), ("1,234", ";"), ("1.234", ";")])
def test_ambiguous_separator_requires_the_decimal_option(cell, delimiter):
    data = make_csv([["x", "class"], [cell, "a"], ["20", "b"], ["30", "a"]], delimiter)
    with pytest.raises(InvalidInput, match="`decimal`"):
        load_table(data)
    assert {load_table(data, decimal=separator).values[0, 0] for separator in ".,"} == {1.234, 1234}


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (b"", "empty"),
        (" \n,,\n", "empty"),
        (HEADER, "no rows"),
        (b"\x89PNG\r\n\x1a\n" + bytes(range(256)), "`encoding`"),
        (CLEAN_CSV.replace("é", "e").encode("utf-16-le"), "`encoding`"),
        (gzip.compress(CLEAN_CSV.encode(), mtime=0)[:-9], "gzip"),
        (EQUIVALENT_FILES["xlsx"][:-99], "workbook"),
        (EQUIVALENT_FILES["Parquet"][:-9], "Parquet"),
        (json.dumps(RECORDS)[:-1] + ",]", "line 1"),
        ("[]", "no rows|empty"),
        ("[{}]", "no rows"),
        ('[{"a": [1], "b": 2}]', "array or object"),
        ('[{"a": 1, "a": 2}]', "twice"),
        ('[{"a": "\\ud800"}]', "surrogate"),
        ("[" * 100_000, "nested"),
        (ARFF_HEADER + "1,2\n", "Row 9"),
        (ARFF_HEADER + "{9 1}\n", "Row 9"),
        (make_csv_with_cell("site", "x" * 200_000), "too long"),
    ],
    # A zip file has a timestamp from byte 10 on, and all test processes must generate the same ids.
    ids=lambda value: repr(value[:10]),
)
def test_invalid_file_is_rejected_with_the_cause(data, message):
    with pytest.raises(InvalidInput, match=message):
        load_table(data)


@pytest.mark.parametrize("variant", ["tabs", "runs of spaces", "JSON", "ARFF", "Parquet", "xlsx"])
@pytest.mark.parametrize(("limit", "size"), [("rows", 12), ("columns", 5), ("cells", 60)])
def test_limits_are_exact_in_every_format(variant, limit, size):
    assert load_table(EQUIVALENT_FILES[variant], TableLimits(**{limit: size})).description.rows == 12
    with pytest.raises(LimitExceeded, match=limit):
        load_table(EQUIVALENT_FILES[variant], TableLimits(**{limit: size - 1}))


def test_limits_apply_to_the_decompressed_size():
    with pytest.raises(LimitExceeded, match="unpacked"):
        load_table(gzip.compress(bytes(1_000_000)), TableLimits(upload_bytes=10_000))
    with pytest.raises(LimitExceeded, match=r"unpacked.*CSV"):
        load_table(make_workbook(data=[["x" * 30_000]]), TableLimits(upload_bytes=20_000))
    with pytest.raises(LimitExceeded, match="cells"):
        load_table(make_workbook(lambda book: book["data"].cell(1_000_000, 16_000, 1), data=[COLUMN_NAMES, *ROWS]))


@settings(derandomize=True, max_examples=300, deadline=None)
@given(
    variant=st.sampled_from(sorted(EQUIVALENT_FILES.keys() - {"Parquet"})),
    offset=st.integers(0, 10_000),
    deleted_length=st.integers(0, 40),
    inserted_text=st.text('\n\t ,;"#{.0a', max_size=4),
)
@example(variant="semicolons", offset=0, deleted_length=0, inserted_text="")
def test_corrupted_file_is_read_or_rejected_without_crashing(variant, offset, deleted_length, inserted_text):
    original = EQUIVALENT_FILES[variant]
    offset %= len(original)
    insertion = inserted_text if isinstance(original, str) else inserted_text.encode()
    corrupted = original[:offset] + insertion + original[offset + deleted_length :]
    try:
        table = load_table(corrupted)
    except InvalidInput, LimitExceeded:
        if corrupted == original:
            raise
        return
    assert table.values.shape == (table.description.rows, len(table.feature_names))


@settings(derandomize=True, max_examples=30, deadline=None)
@given(
    variant=st.sampled_from(["title", "all quoted", "runs of spaces", "code fence", "JSON Lines", "sparse ARFF"]),
    offset=st.integers(0, 700),
    repeated_text=st.text("\n ,'\"\\#%{.0a", min_size=1, max_size=3),
)
def test_parsing_time_is_linear_in_repeated_text(variant, offset, repeated_text):
    original = EQUIVALENT_FILES[variant]

    def parse_file(repeat_count):
        with suppress(InvalidInput, LimitExceeded):
            load_table(original[:offset] + repeated_text * repeat_count + original[offset:], TableLimits(columns=100))

    assert grows_linearly(parse_file, 3200)


def test_importing_tables_does_not_import_numba():
    subprocess.run([sys.executable, "-c", "import sys, swarmfit.tables; sys.exit('numba' in sys.modules)"], check=True)
