"""Dependent rows are detected from their values, and independent rows are not grouped."""

import numpy as np
import pandas as pd
import pytest

from swarmfit.errors import InvalidInput
from tests.servers import load_sklearn_table
from tests.tables.helpers import load_table

SUBJECTS, REPLICATES = np.divmod(np.arange(160), 4)
SUBJECT_CODES = np.random.default_rng(0).choice(9000, 40, replace=False)[SUBJECTS] + 1000


def make_frame(subject=SUBJECTS, noise_scale=1.0, labels=None, feature_count=12, **leading_columns):
    """Return one row for each element of `subject`. The default `noise_scale` is too large for near duplicates."""
    rng = np.random.default_rng(1)
    subject_means = rng.normal(size=(subject.max() + 1, feature_count))
    values = subject_means[subject] + noise_scale * rng.normal(size=(len(subject), feature_count))
    features = pd.DataFrame(values.round(3)).add_prefix("p")
    return pd.DataFrame({**leading_columns, **features, "class": subject % 2 if labels is None else labels})


def load_frame(frame, **fields):
    return load_table(frame.to_csv(index=False), **fields)


def format_ids(pattern):
    return [
        pattern.format(code=code, replicate=index + 1) for code, index in zip(SUBJECT_CODES, REPLICATES, strict=True)
    ]


def assert_subjects_detected(table, subject):
    assert pd.factorize(table.subjects)[0].tolist() == pd.factorize(subject)[0].tolist()
    assert table.description.group.count == len(set(subject))
    assert table.description.group.found


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("MouseID", format_ids("{code}_{replicate}")),
        ("Sample", format_ids("P{code}-rep{replicate}")),
        ("name", format_ids("phon_R01_S{code}_{replicate}")),
        ("vial", format_ids("r{replicate} of {code}")),
        ("sample_id", format_ids("{code}.{replicate}")),
        ("patient_id", format_ids("P{code}")),
        ("Tier", SUBJECT_CODES),
        ("Tier", format_ids("T{code}")),
    ],
)
def test_subject_column_becomes_the_group_unless_overridden(name, values):
    noisy_labels = (SUBJECTS % 2) ^ ((SUBJECTS < 6) & (REPLICATES == 3))
    frame = make_frame(labels=noisy_labels, **{name: values})
    table = load_frame(frame)
    assert_subjects_detected(table, SUBJECTS)
    assert (table.description.group.name, list(table.ids), table.ignored_reasons) == (name, [name], {})
    assert name not in table.feature_names
    assert table.parse_file(frame.to_csv(index=False), classes=[0, 1]).groups.tolist() == table.subjects.tolist()
    assert_subjects_detected(load_frame(frame, group=name) if len(set(values)) == len(values) else table, SUBJECTS)
    assert load_frame(frame, group="none").description.group is None
    assert_subjects_detected(load_frame(frame, ignore=[name]), SUBJECTS)
    included = load_frame(frame, include=[name])
    assert_subjects_detected(included, SUBJECTS)
    assert name in included.feature_names
    assert_subjects_detected(load_frame(frame, target="p0"), SUBJECTS)


@pytest.mark.parametrize("code", [SUBJECTS + 1, 1000 * (SUBJECTS // 20 + 1) + SUBJECTS])
def test_subject_codes_ordered_by_class_are_not_a_feature(code):
    table = load_frame(make_frame(noise_scale=0.8, labels=SUBJECTS // 20, Tier=code))
    assert_subjects_detected(table, SUBJECTS)
    assert "Tier" not in table.feature_names


@pytest.mark.parametrize(
    "id_columns",
    [
        {"mouse": format_ids("M{code}"), "sample": REPLICATES + 1},
        {"patient_id": format_ids("P{code}"), "specimen": np.array(["serum", "urine", "saliva", "hair"])[REPLICATES]},
        {"host_subject_id": format_ids("H{code}")},
        {"sample": format_ids("{code}.{replicate}")},
        {
            "sample_id": [
                f"S{subject}_{'TN'[index // 2]}_{index % 2}"
                for subject, index in zip(SUBJECTS, REPLICATES, strict=True)
            ]
        },
        {"patient_id": format_ids("P{code}"), "sample_id": [f"S{row // 2}" for row in range(160)]},
    ],
    ids=lambda id_columns: " and ".join(id_columns),
)
def test_name_identifies_subjects_whose_rows_differ_in_label_and_features(id_columns):
    table = load_frame(make_frame(noise_scale=5, labels=REPLICATES // 2, **id_columns))
    assert_subjects_detected(table, SUBJECTS)
    assert ("specimen" in table.feature_names) == ("specimen" in id_columns)


def test_replicate_numbers_are_not_subjects():
    assert_subjects_detected(load_frame(make_frame(noise_scale=0.03, sample=REPLICATES + 1)), SUBJECTS)


def test_subjects_are_detected_from_ignored_columns():
    frame = make_frame(noise_scale=0.03)
    assert_subjects_detected(load_frame(frame, ignore=list(frame)[1:-1]), SUBJECTS)


def test_subjects_on_one_schedule_are_not_copies():
    frame = pd.DataFrame({"mouse": SUBJECTS, "week": REPLICATES * 2, "target": np.linspace(20, 30, 160) % 7})
    assert load_frame(frame).description.group.count == 40


@pytest.mark.parametrize("pattern", ["ST-{}", "{}"])
def test_predictive_codes_are_a_question_that_three_fields_answer(pattern):
    serotypes = np.random.default_rng(0).integers(14, size=300)
    frame = make_frame(np.arange(300), labels=serotypes % 2, serotype=list(map(pattern.format, serotypes)))
    with pytest.raises(InvalidInput, match=r"'serotype' has 14 values.*`group`.*`include`"):
        load_frame(frame)
    included = load_frame(frame, include=["serotype"])
    assert ("serotype" in included.feature_names, included.subjects) == (True, None)
    assert load_frame(frame, group="serotype").description.group.count == 14
    assert load_frame(frame, ignore=["serotype"]).description.group.count == 14


def test_paired_samples_with_different_labels_are_grouped_by_similarity():
    assert_subjects_detected(
        load_frame(make_frame(noise_scale=0.6, labels=REPLICATES % 2, vial=format_ids("{code}-{replicate}"))), SUBJECTS
    )


def test_subject_level_measurement_groups_the_rows_and_remains_a_feature():
    table = load_frame(make_frame(height=SUBJECT_CODES / 50 + 0.001))
    assert_subjects_detected(table, SUBJECTS)
    assert "height" in table.feature_names


@pytest.mark.parametrize(
    ("noise_scale", "subject"),
    [(0, SUBJECTS), (0.03, SUBJECTS), (0.03, np.arange(80) // 2), (0.1, np.arange(300) // 15)],
)
def test_duplicates_are_grouped_without_a_subject_column(noise_scale, subject):
    subject = np.random.default_rng(0).permutation(subject)
    frame = make_frame(subject, noise_scale)
    assert_subjects_detected(load_frame(frame), subject)
    assert load_frame(frame).description.group.name is None
    assert load_frame(frame, group="none").subjects is None


def test_replicates_are_detected_across_multiple_leaves():
    subject = np.random.default_rng(0).permutation(np.arange(4500) // 3)
    detected = pd.Series(load_frame(make_frame(subject, 0.03)).subjects)
    assert (detected.groupby(subject).nunique() == 1).mean() > 0.98
    assert detected.nunique() > 1400


def test_duplicate_subjects_are_merged():
    frame = make_frame(patient=SUBJECTS)
    frame = pd.concat([frame, frame[:8].assign(patient=SUBJECTS[:8] + 100)])
    assert_subjects_detected(load_frame(frame, group="patient"), np.r_[SUBJECTS, SUBJECTS[:8]])


def test_duplicate_rows_do_not_turn_an_integer_feature_into_the_group():
    wine = load_sklearn_table("wine")
    table = load_frame(pd.concat([wine] * 3))
    assert_subjects_detected(table, np.tile(np.arange(len(wine)), 3))
    assert table.feature_names == list(wine)[:-1]


def make_independent_frames():
    rng = np.random.default_rng(0)
    answers = rng.integers(2, size=(400, 3))
    party = rng.integers(2, size=(400, 1))
    classes = np.arange(60) // 6
    age = rng.integers(20, 80, 400)
    dose = np.repeat([1, 2, 5, 10, 20, 50, 100, 200, 500, 1000, 2000, 5000], 12)
    day = np.arange(2, 32).repeat(6)
    serotypes = rng.integers(14, size=300)
    return {
        "wine": load_sklearn_table("wine"),
        "breast cancer": load_sklearn_table("breast_cancer"),
        "three binary features": pd.DataFrame(answers).assign(label=answers.sum(axis=1) % 2),
        "one-hot answers": pd.DataFrame(np.c_[answers, 1 - answers]).assign(label=answers.sum(axis=1) % 2),
        "correlated binary features": pd.DataFrame(party ^ (rng.random((400, 16)) < 0.12)).assign(label=party),
        "ten low-variance classes": make_frame(classes, 0.05, labels=classes),
        "age that determines the label": make_frame(np.arange(400), labels=age > 50, age=age),
        "dose that determines the label": make_frame(np.arange(144), labels=dose > 70, dose=dose),
        "day that shifts every feature": make_frame(np.arange(180), labels=day > 15)
        .add(day * 0.5, axis=0)
        .assign(day=day, **{"class": day > 15}),
        "category that determines the label": make_frame(
            np.arange(300), labels=serotypes % 2, serotype=[f"ST-{'abcdefghijklmn'[code]}" for code in serotypes]
        ),
        "ids prefixed with the class": make_frame(
            np.arange(160), tube=[f"{'ab'[row % 2]}_{row}" for row in range(160)]
        ),
    }


@pytest.mark.parametrize("name", make_independent_frames())
def test_independent_rows_are_not_grouped(name):
    frame = make_independent_frames()[name]
    table = load_frame(frame.rename(columns=lambda column: f"q{column}" if column in range(16) else column))
    assert (table.description.group, table.subjects) == (None, None)


def test_missing_subject_ids_are_rejected_only_in_an_explicit_group():
    frame = make_frame(patient=[None, *format_ids("P{code}")[1:]])
    assert load_frame(frame).description.group.count == 41
    with pytest.raises(InvalidInput, match="'patient' at row 2"):
        load_frame(frame, group="patient")
