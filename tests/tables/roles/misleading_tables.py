"""Tables that would give a misleading score, with the expected question and its answers."""

from itertools import product
from typing import NamedTuple

import numpy as np
import pandas as pd

RNG = np.random.default_rng(0)


class MisleadingTable(NamedTuple):
    frame: pd.DataFrame
    """The target is the last column."""
    question_pattern: str
    answers: list[dict]


def make_noise(row_count=120, column_count=4, **columns):
    return pd.DataFrame(RNG.normal(5, 1, (row_count, column_count)).round(3)).add_prefix("m").assign(**columns)


def make_one_hot_table(names, dropped_count=0):
    indicators = np.eye(len(names) + dropped_count, dtype=int)[RNG.integers(len(names) + dropped_count, size=120)]
    return make_noise(**dict(zip(names, indicators.T, strict=False)))


def make_contingency_table(count_name, row_count=16):
    frame = pd.DataFrame(product("ny", "fm", "AB", ["ill", "well"]), columns=["exposed", "sex", "clinic", "outcome"])
    frame.insert(3, count_name, RNG.integers(1, 90, len(frame)))
    return frame[:row_count]


def make_oversampled_table():
    real = make_noise(100, 6, label=["a"] * 80 + ["b"] * 20)
    minority = real.iloc[80:, :6].to_numpy()
    starts = RNG.integers(20, size=60)
    neighbours = np.linalg.norm(minority[:, None] - minority, axis=2).argsort()[starts, RNG.integers(1, 6, 60)]
    synthetic = minority[starts] + RNG.random((60, 1)) * (minority[neighbours] - minority[starts])
    return pd.concat([real, pd.DataFrame(synthetic.round(3)).add_prefix("m").assign(label="b")])


def make_coded_table(code):
    return make_noise(marker=np.where(np.arange(120) % 15, RNG.normal(140, 30, 120).round(), code), label=[0, 1] * 60)


def list_answers(*names):
    return [{"ignore": list(names)}, {"include": list(names)}]


EVENTS = RNG.integers(2, size=120)
MISLEADING_TABLES = {
    "indicators": MisleadingTable(
        make_one_hot_table(["basal", "luminal", "normal"]), "'basal', 'luminal'", list_answers("basal", "luminal")
    ),
    "indicators without the first": MisleadingTable(
        make_one_hot_table(["type_B", "type_C"], dropped_count=1), "'type_B'", list_answers("type_B")
    ),
    "follow-up months": MisleadingTable(
        make_noise(rfs_months=RNG.uniform(1, 90, 120), rfs_status=EVENTS), "follow-up", list_answers("rfs_months")
    ),
    "follow-up time": MisleadingTable(
        make_noise(time=RNG.uniform(1, 90, 120), DEATH_EVENT=EVENTS), "follow-up", list_answers("time")
    ),
    "counts": MisleadingTable(make_contingency_table("Anzahl"), "'Anzahl' seems to count", list_answers("Anzahl")),
    "counts without empty cells": MisleadingTable(make_contingency_table("Freq", 13), "count", list_answers("Freq")),
    "oversampled": MisleadingTable(make_oversampled_table(), r"interpolated.* rows 1\d\d", [{"group": "none"}]),
    **{
        f"code {code}": MisleadingTable(
            make_coded_table(code), "in 8 rows", [{"missing_values": [str(code)]}, *list_answers("marker")]
        )
        for code in (-999, 999, 9.9e37, 77777)
    },
}
