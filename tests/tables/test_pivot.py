import numpy as np
import pandas as pd
import pytest

from swarmfit.errors import InvalidInput, LimitExceeded
from swarmfit.tables import ReadingOptions, Roles, RowReader, TableLimits
from swarmfit.workflows.datasets import load_dataset, read_candidate_samples
from tests.tables.helpers import ANALYTES, make_long_table, make_wide_table

PIVOT = {"pivot_names": "Assay", "pivot_values": "NPX"}
WIDE = make_wide_table()
LONG = make_long_table()


def load_frame(frame, limits=None, **roles):
    return load_dataset(frame.to_csv(index=False).encode(), Roles(**{"target": "class"} | roles), limits=limits)


def parse_frame(dataset, frame, classes=None, header=True):
    reader = RowReader(dataset.schema, dataset.description.features)
    data = frame.to_csv(index=False, header=header).encode()
    return reader.parse_file(data, ReadingOptions(header=header), TableLimits(), classes)


def make_noise(row_count, seed=0):
    return np.random.default_rng(seed).normal(size=row_count).round(3)


def make_olink_export():
    return LONG.assign(
        OlinkID="OID" + LONG.Assay,
        Unit=np.where(LONG.Assay == "IL6", "pg/mL", "ng/mL"),
        LOD=make_noise(len(LONG)),
        QC=np.where(np.arange(len(LONG)) % 7, "PASS", "WARN"),
    )


def make_visits():
    return pd.concat([LONG.assign(visit="first"), LONG.assign(visit="second", NPX=make_noise(len(LONG)))])


@pytest.mark.parametrize("frame", [LONG, LONG.sort_values("SampleID"), LONG.rename(columns={"SampleID": "Proband"})])
def test_pivoted_table_equals_the_wide_table(frame):
    dataset = load_frame(frame, **PIVOT)
    assert sorted(dataset.schema.features) == sorted(ANALYTES)
    np.testing.assert_array_equal(dataset.samples.values, WIDE[dataset.schema.features])
    np.testing.assert_array_equal(dataset.samples.labels, WIDE["class"] == "control")
    assert dataset.warnings == []


def test_columns_that_vary_within_a_sample_are_reported():
    dataset = load_frame(make_olink_export(), ignore=("LOD",), **PIVOT)
    np.testing.assert_array_equal(dataset.samples.values, WIDE[ANALYTES])
    assert [column.name for column in dataset.description.ignored] == ["SampleID", "OlinkID", "Unit", "LOD", "QC"]
    assert "'OlinkID', 'Unit', 'LOD', 'QC'" in dataset.warnings[0]
    candidates = read_candidate_samples(dataset.cells, dataset.roles, (), dataset.schema, dataset.samples)
    np.testing.assert_array_equal(candidates.values, WIDE[ANALYTES])


def test_absent_pairs_are_missing_and_identical_repeats_are_merged():
    dataset = load_frame(pd.concat([LONG.iloc[:-2], LONG.iloc[:3]]), **PIVOT)
    assert np.argwhere(np.isnan(dataset.samples.values)).tolist() == [[22, 5], [23, 5]]
    assert [warning[-3:] for warning in dataset.warnings] == [" 3.", " 2."]


def test_label_in_one_row_applies_to_the_whole_sample():
    dataset = load_frame(LONG.assign(**{"class": LONG["class"].where(LONG.Assay == "TNF")}), **PIVOT)
    np.testing.assert_array_equal(dataset.samples.labels, WIDE["class"] == "control")


def test_visits_are_rows_of_one_subject():
    dataset = load_frame(make_visits(), **PIVOT)
    assert dataset.schema.pivot.key == ["SampleID", "visit"]
    assert (len(dataset.samples.values), dataset.description.group.count) == (48, 24)


@pytest.mark.parametrize(
    ("frame", "roles", "expected_message"),
    [
        (pd.concat([LONG.assign(QC="PASS"), LONG[:1].assign(QC="FAIL", NPX=9)]), {}, "two values for 'IL6'.*row 146"),
        (make_visits().drop(columns="visit").assign(Well=[f"A{i}" for i in range(288)]), {}, "two values for"),
        (LONG.drop(columns="SampleID"), {}, "two values for"),
        (LONG.assign(**{"class": ["control", *LONG["class"][1:]]}), {}, "'class' at row 2 is 'control'"),
        (LONG.assign(Units=["mg", *["g"] * 143]), {}, "two units.*`ignore`"),
        (LONG.assign(Assay=["", *LONG.Assay[1:]]), {}, "'Assay' at row 2 is blank"),
        (LONG.assign(IL6=1), {}, "two columns the name 'IL6'"),
        (make_olink_export(), {"numeric": ("LOD",)}, "one value for each 'SampleID'"),
        (LONG, {"pivot_values": None}, "`pivot_values` is ''"),
        (LONG, {"pivot_values": "Assay"}, "two different columns"),
        (LONG, {"target": "NPX"}, "both the `target`"),
    ],
)
def test_ambiguous_pivot_is_rejected(frame, roles, expected_message):
    with pytest.raises(InvalidInput, match=expected_message):
        load_frame(frame, **PIVOT | roles)


def test_pivoted_shape_counts_against_the_limits():
    with pytest.raises(LimitExceeded, match="8 columns"):
        load_frame(LONG, TableLimits(columns=7), **PIVOT)


def test_new_rows_may_be_long_or_wide():
    dataset = load_frame(LONG, **PIVOT)
    for frame in (WIDE, LONG, make_olink_export().drop(columns="class"), LONG.rename(columns={"SampleID": "tube"})):
        rows = parse_frame(dataset, frame)
        np.testing.assert_array_equal(rows.values, WIDE[ANALYTES])
        assert list(rows.ids.values()) == [WIDE.SampleID.tolist()]
    np.testing.assert_array_equal(parse_frame(dataset, LONG, header=False).values, WIDE[ANALYTES])
    np.testing.assert_array_equal(parse_frame(dataset, LONG, ["case", "control"]).labels, WIDE["class"] == "control")
    assert len(parse_frame(dataset, make_visits()).values) == 48
    one_sample = make_olink_export().query("SampleID == 'S00'")[["Assay", "NPX", "QC"]]
    np.testing.assert_array_equal(parse_frame(dataset, one_sample).values, WIDE[ANALYTES][:1])


def test_new_rows_may_lack_only_a_sparse_analyte():
    dataset = load_frame(LONG.iloc[:-14], **PIVOT)
    assert np.isnan(parse_frame(dataset, LONG[LONG.Assay != ANALYTES[-1]]).values[:, -1]).all()
    with pytest.raises(InvalidInput, match="lacks the columns 'IL6'"):
        parse_frame(dataset, LONG[LONG.Assay != "IL6"])


@pytest.mark.parametrize("target", ["class", None])
@pytest.mark.parametrize(
    ("frame", "names", "values"),
    [
        (LONG, "Assay", "NPX"),
        (LONG.sample(frac=0.6, random_state=0), "Assay", "NPX"),
        (make_olink_export(), "Assay", "NPX"),
        (make_visits(), "Assay", "NPX"),
        (LONG.set_axis(["id", "class", "name", "value"], axis=1), "name", "value"),
        (LONG.set_axis(["Proband", "class", "Zytokin", "pg_ml"], axis=1), "Zytokin", "pg_ml"),
        (make_visits().set_axis(["Sample Name", "class", "Target", "Cq", "rep"], axis=1), "Target", "Cq"),
    ],
)
def test_long_table_without_pivot_fields_is_rejected(frame, names, values, target):
    with pytest.raises(InvalidInput, match=f"`pivot_names` to '{names}' and `pivot_values` to '{values}'.*'none'"):
        load_frame(frame, target=target)
    assert load_frame(frame, pivot_names="none", group="none").description.rows == len(frame)


@pytest.mark.parametrize(
    ("frame", "target"),
    [
        *((LONG.rename(columns={"Assay": name}), "class") for name in ("visit", "Time", "replicate", "specimen")),
        (LONG.set_axis(["patient", "class", "test", "speed"], axis=1).assign(force=make_noise(144)), "class"),
        (LONG.rename(columns={"Assay": "age"}).assign(age=np.repeat([1, 2, 4, 8, 16, 32], 24)), "class"),
        (LONG.set_axis(["plot", "soil", "variety", "yield"], axis=1), "yield"),
        (LONG.assign(**{"class": np.where(make_noise(144) > 0, "pass", "fail")}), "class"),
        (LONG, "NPX"),
        (LONG.set_axis(["size", "site", "target", "area"], axis=1), "target"),
    ],
)
def test_repeated_measures_and_designed_experiments_are_not_long(frame, target):
    assert load_frame(frame, target=target).description.rows == len(frame)
