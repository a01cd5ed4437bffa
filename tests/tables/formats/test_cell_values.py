from datetime import timedelta

import numpy as np
import pandas as pd
import polars as pl
import pyreadstat
import pytest

from swarmfit.errors import InvalidInput
from swarmfit.tables import Reading, RowReader
from swarmfit.tables.durations import parse_duration
from swarmfit.tables.formats.text_decoding import convert_to_utf8
from tests.tables.helpers import load_table, make_parquet, make_workbook

ROW_COUNT = 60
INDICES = range(ROW_COUNT)
SECONDS = [200 + index * 37 % 241 for index in INDICES]
MINUTE_TEXTS = [f"{seconds // 60}:{seconds % 60:02}" for seconds in SECONDS]
WORKING_HOURS = [f"{8 + index * 7 % 10}:{index * 13 % 60:02}" for index in INDICES]


@pytest.fixture(autouse=True)
def _disable_subprocess_reader(monkeypatch):
    monkeypatch.setattr(
        "swarmfit.tables.formats.read_in_subprocess", lambda reader, data, request: reader(data, request)
    )


def make_columns(values, name="x"):
    noise = np.random.default_rng(0).normal(size=len(values)).round(4).tolist()
    return {"noise": noise, name: list(values), "class": ["ab"[index % 2] for index in range(len(values))]}


def make_text(values, name="x"):
    return pd.DataFrame(make_columns(values, name)).to_csv(index=False)


@pytest.fixture
def write_file(tmp_path):
    def write_table(file_format, values, **options):
        path = tmp_path / "table"
        getattr(pyreadstat, f"write_{file_format}")(pd.DataFrame(make_columns(values)), path, **options)
        return path.read_bytes()

    return write_table


@pytest.mark.parametrize(
    ("text", "seconds"),
    [
        *{"6:31": 391, "75:02,5": 4502.5, "1:02:03": 3723, "-0:30": -30, "1 day, 0:00:01": 86_401}.items(),
        *{"-1 days +23:59:55": -5, "P2DT3S": 172_803, "-PT6M31.5S": -391.5}.items(),
        *((text, np.nan) for text in ["1:64", "1:2", "1:75:00", "P1", "PT", "PT12", "9:30 AM"]),
    ],
)
def test_duration_is_parsed_as_seconds(text, seconds):
    np.testing.assert_equal(parse_duration(text), seconds)


@pytest.mark.parametrize("variant", ["m:ss", "h:mm:ss", "pandas", "Parquet", "xlsx"])
def test_duration_column_is_numeric_in_training_and_in_new_rows(variant):
    is_typed = variant in ("Parquet", "xlsx")
    seconds = [86_400, *(150 * value for value in SECONDS[1:])] if is_typed else SECONDS
    durations = [timedelta(seconds=value) for value in seconds]
    columns = make_columns(durations)
    data = {
        "m:ss": lambda: make_text(MINUTE_TEXTS),
        "h:mm:ss": lambda: make_text(list(map(str, durations))),
        "pandas": lambda: make_text(durations),
        "Parquet": lambda: make_parquet(pl.DataFrame(columns)),
        "xlsx": lambda: make_workbook(data=[list(columns), *zip(*columns.values(), strict=True)]),
    }[variant]()
    table = load_table(data)
    assert table.values[:, 1].tolist() == table.parse_file(data).values[:, 1].tolist() == seconds
    assert table.parse_file("noise,x\n0.5,12:31\n0.5,45\n").values[:, 1].tolist() == [751, 45]
    assert table.reader.parse_json([[0.5, "12:31"], [0.5, 45]])[:, 1].tolist() == [751, 45]


def test_categorical_durations_keep_their_text():
    data = make_text(MINUTE_TEXTS)
    table = load_table(data, categorical=["x"])
    expected = [table.get_feature("x").categories.index(text) for text in MINUTE_TEXTS]
    assert table.parse_file(data).values[:, 1].tolist() == expected
    assert table.reader.parse_json([[0, text] for text in MINUTE_TEXTS])[:, 1].tolist() == expected


def test_categorical_parquet_durations_keep_their_text():
    data = make_parquet(pl.DataFrame(make_columns([timedelta(days=7), timedelta(hours=1)] * 9)))
    assert load_table(data, categorical=["x"]).get_feature("x").categories == ("P7D", "PT1H")


def test_text_among_durations_is_reported():
    data = make_text([*MINUTE_TEXTS[:9], "DNF", *MINUTE_TEXTS[10:]])
    with pytest.raises(InvalidInput, match="'x' at row 11 holds 'DNF'"):
        load_table(data)
    assert load_table(data, missing_values=["DNF"]).get_feature("x").missing == 1


@pytest.mark.parametrize(
    "template",
    [
        *["{0}/{1}", "{0}/{1} mmHg", "{0} 10^9/L", "{0} x10^9/L", "{0} × 10⁹/L", "{0}.1 ± 0.5", "{0}+/-{1} mg"],
        *["{0} ({1})", "{0} mL/min/1.73m2", "{0} kg/m2", "{0} mm Hg", "{0} Years", "{0}g", "{0} h {1} min"],
    ],
)
def test_compound_measurements_are_rejected(template):
    with pytest.raises(InvalidInput, match=r"'x' at row 2.*`categorical`"):
        load_table(make_text([template.format(100 + index * 7 % 53, 70 + index % 11) for index in INDICES]))


def test_ambiguous_clock_values_are_rejected_unless_the_name_decides():
    with pytest.raises(InvalidInput, match=r"'x'.*duration or a time of day.*`numeric`"):
        load_table(make_text(WORKING_HOURS))
    assert load_table(make_text(WORKING_HOURS), numeric=["x"]).values[0, 1] == 480
    assert load_table(make_text(WORKING_HOURS, "duration")).values[0, 1] == 480


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("collection_time", WORKING_HOURS),
        ("x", [f"{text}:00" for text in WORKING_HOURS]),
        ("titre", ["1:10", "1:20", "1:40"] * 20),
        ("titre", ["1:16", "1:32", "1:64", "1:128"] * 15),
        ("genotype", ["0/0", "0/1", "1/1"] * 20),
        *(("x", [f"{index + 1} {street}" for index in INDICES]) for street in ["Elm St", "MAIN ST", "Broadway"]),
        ("x", [f"{2000 + index}/21" for index in INDICES]),
        ("x", [f"P{index}D" for index in INDICES]),
        ("family", ["136A", *(100 + index * 7 % 30 for index in INDICES[1:])]),
        ("x", ["136A" if index // 3 == 9 else 127 + index // 3 for index in INDICES]),
    ],
)
def test_times_of_day_codes_and_addresses_are_not_measurements(name, values):
    features = load_table(make_text(values, name)).description.features
    assert [feature.name for feature in features if feature.type == "numeric"] == ["noise"]


def test_letter_among_integer_measurements_is_rejected():
    with pytest.raises(InvalidInput, match="'136A'"):
        load_table(make_text([*(120 + index * 7 % 30 for index in INDICES), "136A"], "sodium"))


@pytest.mark.parametrize("answer", ["1,10", "10,12", "2,30", "3,24"])
def test_list_among_integers_is_not_a_decimal_fraction(answer):
    with pytest.raises(InvalidInput, match=f"'{answer}'.*`decimal`"):
        load_table(make_text([answer, *(index * 7 % 25 + 1 for index in INDICES)]))


@pytest.mark.parametrize("marker", ["-99.9", "9.9e37"])
def test_missing_values_match_float32_cells(marker):
    frame = pl.DataFrame(make_columns([float(marker), 0.0, *map(float, SECONDS)])).cast({"x": pl.Float32})
    table = load_table(make_parquet(frame), missing_values=[marker, "1e-60", "1e60"])
    assert np.flatnonzero(np.isnan(table.values[:, 1])).tolist() == [0]


@pytest.mark.parametrize("has_labelled_columns", [True, False])
def test_unlabelled_code_does_not_change_other_rows(write_file, has_labelled_columns):
    options = {"variable_value_labels": {"x": {1: "a", 2: "b", 3: "c"}}}
    table = load_table(write_file("sav", [1.0, 2, 3] * 20, **options))
    if not has_labelled_columns:
        reading = table.schema.reading.model_copy(update={"labelled_columns": None})
        table.reader = RowReader(table.schema.model_copy(update={"reading": reading}), table.description.features)
    assert table.parse_file(write_file("sav", [3.0, 3, 9], **options)).values[:, 1].tolist() == [2, 2, -1]
    training_data = write_file("sav", [*[1.0, 2, 3] * 20, 9], **options)
    assert load_table(training_data).get_feature("x").categories == ("9", "a", "b", "c")


@pytest.mark.parametrize(("categorical", "expected"), [([], [1, 5]), (["x"], [0, 4])])
def test_scale_with_labelled_endpoints_keeps_its_codes(write_file, categorical, expected):
    options = {"variable_value_labels": {"x": {1: "never", 5: "always"}}}
    table = load_table(write_file("sav", [1.0, 3, 2, 4, 5] * 12, **options), categorical=categorical)
    assert table.parse_file(write_file("sav", [1.0, 5], **options)).values[:, 1].tolist() == expected


@pytest.mark.parametrize(
    ("file_format", "display_format", "value", "expected"),
    [
        ("dta", "%tdnn/dd/YY", 21_915, "2020-01-01"),
        ("dta", "%tm", 722, "2020-03"),
        ("dta", "%tcCCYY.NN.DD_HH:MM", 21_915 * 86_400_000, "2020-01-01 00:00:00"),
        ("sav", "MOYR8", 13_797_216_000, "2020-01-01"),
        ("sav", "TIME8", 36_900, "10:15:00"),
        ("xport", "DATE9", 21_915, "2020-01-01"),
    ],
)
def test_dates_are_ids_in_any_display_format(write_file, file_format, display_format, value, expected):
    values = [*(float(value + index) for index in INDICES), np.nan]
    table = load_table(write_file(file_format, values, variable_format={"x": display_format}))
    assert table.feature_names == ["noise"]
    assert table.ids["x"][0].startswith(expected)


def test_date_is_a_number_for_a_model_that_reads_it_as_one(write_file):
    table = load_table(write_file("dta", list(map(float, SECONDS))))
    new_data = write_file("dta", [300.0], variable_format={"x": "%tdnn/dd/YY"})
    assert table.parse_file(new_data).values[0, 1] == 300


def test_extreme_spss_times_are_read(write_file):
    values = [1e15, 108_000.0, *map(float, SECONDS)]
    assert load_table(write_file("sav", values, variable_format={"x": "TIME8"})).values[:, 1].tolist() == values
    assert load_table(write_file("sav", values, variable_format={"x": "DATETIME20"})).ids["x"][0] is None


@pytest.mark.parametrize(("encoding", "text"), [("latin_1", "éé"), ("mac_roman", "éé"), ("euc_jp", "男")])
def test_statistical_file_accepts_python_codec_names(write_file, encoding, text):
    data = write_file("sav", ["@@", "zz", "zz"] * 20).replace(b"@@ ", text.encode(encoding) + b" ")
    assert load_table(data, encoding=encoding).get_feature("x").categories == ("zz", text)


@pytest.mark.parametrize(
    ("name", "encoding"),
    [
        *(("Глюкоза", encoding) for encoding in ["cp1251", "utf-8", "utf-8-sig", "utf-16"]),
        *{"Γλυκόζη": "cp1253", "血糖": "gbk", "タンパク質": "cp932"}.items(),
        *((name, "cp1252") for name in ["Größe", "âge", "dose (µg)", "T °C", "area m²"]),
    ],
)
def test_encoding_is_detected(name, encoding):
    assert load_table(make_text(SECONDS, name).encode(encoding)).feature_names == ["noise", name]


def test_encoding_is_detected_after_many_ascii_rows():
    text = "1.5,Smith\n" * 30_000 + "2.5,Müller"
    assert convert_to_utf8(text.encode("cp1252"), None) == (text.encode(), "cp1252")


@pytest.mark.parametrize("encoding", ["cp1252", "utf_8"])
def test_new_rows_are_unicode_or_in_the_training_code_page(encoding):
    training_reading = Reading(format="csv", encoding="cp1252")
    assert convert_to_utf8("x\nÖ\n".encode(encoding), None, training_reading) == ("x\nÖ\n".encode(), encoding)
