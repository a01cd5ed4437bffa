import numpy as np
import pandas as pd
import pytest

from swarmfit.errors import InvalidInput
from swarmfit.sample_conversion import extract_features, extract_target, read_labelled_rows
from swarmfit.tables import ReadingOptions, Roles, TableLimits, infer_schema, read_cells

RNG = np.random.default_rng(0)
TABLE = pd.DataFrame({"id": [f"S{n}" for n in range(400)], "a": RNG.normal(5, 1, 400), "b": RNG.normal(9, 2, 400)})
DOSE = RNG.lognormal(size=400)


def load_frame(frame, **roles):
    """Return the description of `frame`, uploaded as CSV, and the labels that a job would train on."""
    cells = read_cells(frame.to_csv(index=False).encode(), ReadingOptions(), TableLimits())
    inferred = infer_schema(cells, Roles(**roles), TableLimits())
    description = inferred.description
    rows = read_labelled_rows(cells, inferred.schema, extract_features(description), extract_target(description))
    return description, rows.labels


@pytest.mark.parametrize(
    ("name", "values", "roles", "expected_type"),
    [
        ("dose", DOSE, {"target": "dose"}, "numeric"),
        ("target", DOSE, {}, "numeric"),
        ("count", RNG.integers(1000, size=400), {"target": "count"}, "numeric"),
        ("age", np.arange(400) % 40, {"target": "age", "task": "regression"}, "numeric"),
        ("age", np.arange(400) % 40, {"target": "age", "task": "classification"}, "categorical"),
        ("class", np.arange(400) % 40, {}, "categorical"),
        ("grade", np.arange(400) % 5, {"target": "grade"}, "categorical"),
    ],
)
def test_task_is_inferred_from_the_target(name, values, roles, expected_type):
    description, _ = load_frame(TABLE.assign(**{name: values}), **roles)
    assert description.target.type == expected_type


@pytest.mark.parametrize(
    ("values", "roles", "message"),
    [
        (np.arange(400) % 40, {"target": "y2"}, "Set `task`"),
        (DOSE, {}, "name it in `target`"),
        (np.ones(400), {"target": "y2", "task": "regression"}, "only one value"),
        (["<0.1", *DOSE[1:]], {"target": "y2"}, "limits_as_numbers"),
    ],
)
def test_ambiguous_or_invalid_target_is_rejected(values, roles, message):
    with pytest.raises(InvalidInput, match=message):
        load_frame(TABLE.assign(y2=values), **roles)


def test_missing_values_detection_limits_and_summary_rows_do_not_change_the_labels():
    clean = TABLE.assign(dose=[0.1, *DOSE[1:]])
    summaries = clean.drop(columns="id").agg(["mean", "std", "max"]).round(2).rename_axis("id").reset_index()
    detection_limit_row = clean.head(1).assign(dose="<0.1")
    unlabelled_row = clean.head(1).assign(dose="NA", a=0)
    frame = pd.concat([detection_limit_row, unlabelled_row, clean[1:], summaries])
    description, labels = load_frame(frame, target="dose", limits_as_numbers=True)
    np.testing.assert_allclose(labels, clean["dose"])
    assert description.rows == 400
    assert description.unlabelled_rows == 1
    assert description.target.mean == pytest.approx(clean["dose"].mean())
