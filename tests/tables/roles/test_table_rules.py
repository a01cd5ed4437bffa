"""Tables that would give a misleading score are questioned, and similar ordinary tables are not."""

from itertools import product

import numpy as np
import pandas as pd
import pytest

from swarmfit.errors import InvalidInput
from swarmfit.tables import ReadingOptions, Roles, TableLimits, infer_schema, read_cells
from tests.tables.roles.misleading_tables import EVENTS, MISLEADING_TABLES, make_noise

RNG = np.random.default_rng(1)


def describe_frame(frame, strict=True, **fields):
    cells = read_cells(frame.to_csv(index=False).encode(), ReadingOptions(), TableLimits())
    return infer_schema(cells, Roles(target=frame.columns[-1], **fields), TableLimits(), strict=strict).description


@pytest.mark.parametrize("name", MISLEADING_TABLES)
def test_misleading_table_is_questioned_until_answered(name):
    frame, question_pattern, answers = MISLEADING_TABLES[name]
    with pytest.raises(InvalidInput, match=question_pattern) as question:
        describe_frame(frame)
    assert str(question.value) in describe_frame(frame, strict=False).warnings
    for fields in answers:
        assert describe_frame(frame, **fields).rows == len(frame)


def make_ordinary_tables():
    dilutions = np.outer(RNG.uniform(1, 9, 120), [1, 2, 3, 4]).round(4)
    factors = pd.DataFrame(product([20, 30, 40], [1, 2, 3, 4], [5, 7]), columns=["temperature", "hours", "ph"])
    return {
        "perfect binary predictor": make_noise(wild_type=1 - EVENTS, resistant=EVENTS),
        "rare exclusive mutation": make_noise(mut_a=(np.arange(120) == EVENTS.argmin()) * 1, mut_b=EVENTS),
        "age beside a status": make_noise(age_years=RNG.integers(20, 80, 120), status=EVENTS),
        "time beside a diagnosis": make_noise(time=RNG.uniform(1, 90, 120), diagnosis=EVENTS),
        "factorial design": factors.assign(n=RNG.integers(50, size=24), result=EVENTS[:24]),
        "dilution series": pd.DataFrame(dilutions).add_prefix("m").assign(label=EVENTS),
        "one class near a line": pd.DataFrame(
            dilutions + RNG.normal(size=(120, 4)) * np.where(EVENTS, 0.002, 1)[:, None]
        )
        .round(6)
        .add_prefix("m")
        .assign(label=EVENTS),
        "zero-inflated measurement": make_noise(volume=EVENTS[::-1] * RNG.normal(100, 0.1, 120), label=EVENTS),
        "capped score": make_noise(score=RNG.normal(90, 9, 120).round().clip(0, 99), label=EVENTS),
        "counts in the range of dates": make_noise(platelets=RNG.integers(37_000, 50_000, 120), label=EVENTS),
        "class codes with gaps": make_noise(glass=RNG.choice([1, 2, 3, 5, 6, 7], 120)),
    }


@pytest.mark.parametrize(
    ("name", "frame"), make_ordinary_tables().items(), ids=lambda value: value if isinstance(value, str) else ""
)
def test_ordinary_table_keeps_its_rows_and_features(name, frame):
    description = describe_frame(frame)
    assert (description.rows, len(description.features)) == (len(frame), frame.shape[1] - 1)


@pytest.mark.parametrize("center_point_count", [1, 6])
def test_center_points_are_not_summary_rows(center_point_count):
    points = np.array([*product([-1, 1], repeat=4), *np.zeros((center_point_count, 4))]) * 5 + 20
    frame = pd.DataFrame(points, columns=list("abcd")).assign(output=points @ [4, 2, -3, 0.7])
    assert describe_frame(frame, task="regression").rows == len(frame)


def test_standards_and_possible_dates_are_questions():
    with pytest.raises(InvalidInput, match="`task`"):
        describe_frame(make_noise(concentration=[0, 10, 25, 50, 75, 100] * 20))
    with pytest.raises(InvalidInput, match=r"'seen' .* may be spreadsheet dates"):
        describe_frame(make_noise(seen=RNG.integers(45_000, 45_400, 120), label=EVENTS))
