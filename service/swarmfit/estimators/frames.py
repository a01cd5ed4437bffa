"""Conversion of arrays and data frames to the cells of a table."""

import sys
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from swarmfit.errors import InvalidInput
from swarmfit.learning.data.samples import Samples
from swarmfit.tables import Cells, Reading, ReadingOptions, Roles, TableLimits
from swarmfit.tables.column_names import deduplicate_names
from swarmfit.tables.formats.dataframe_reader import read_dataframe
from swarmfit.tables.formats.grid_reader import ReadRequest
from swarmfit.tables.options import NO_GROUP, Task
from swarmfit.workflows.datasets import LoadedDataset, load_dataset

NO_LIMITS = TableLimits(rows=sys.maxsize, columns=sys.maxsize, cells=sys.maxsize)
"""Limits that accept any table, since the library runs in the caller's process."""


@dataclass(frozen=True, eq=False)
class TrainingTable:
    """The arguments of an estimator's `fit`, as a dataset."""

    dataset: LoadedDataset
    feature_names: list[str]
    """The dataset's name for each column of `X`."""
    y: NDArray[Any]

    @property
    def samples(self) -> Samples:
        return self.dataset.samples

    def format_label(self, label: Any) -> str:
        """Return the dataset's spelling of `label`, such as `1` for 1.0. A label that `y` lacks keeps its own."""
        classes = self.samples.target.classes
        rows = np.flatnonzero(self.y == label)
        return str(classes[self.samples.labels[rows[0]]] if classes and len(rows) else label)


def is_dataframe(x: Any) -> bool:
    return hasattr(x, "columns")


def get_column_names(frame: Any) -> list[str]:
    """Return the names that a dataset gives to the columns of the data frame `frame`."""
    return deduplicate_names([str(name) for name in frame.columns])


def extract_columns(x: Any) -> list[pl.Series]:
    """Return the columns of a data frame or an array. An array's columns are named x0, x1, …"""
    if isinstance(x, pl.DataFrame):
        return x.get_columns()
    if is_dataframe(x):
        return [to_series(str(name), column) for name, column in x.items()]
    return [pl.Series(f"x{index}", column, nan_to_null=True) for index, column in enumerate(x.T)]


def to_series(name: str, values: Any) -> pl.Series:
    """Convert a pandas series or a NumPy array to a polars series. The conversion in polars would require pyarrow."""
    if values.dtype.kind in "iuf":
        return pl.Series(name, np.asarray(values, np.float64), nan_to_null=True)
    # Only NaN differs from itself.
    missing_mask = values.isna() if hasattr(values, "isna") else [value is None or value != value for value in values]
    texts = [
        None if is_missing else str(value) for value, is_missing in zip(values.tolist(), missing_mask, strict=True)
    ]
    dtype = pl.Categorical if values.dtype.name == "category" else pl.String
    return pl.Series(name, texts, dtype)


def build_cells(columns: list[pl.Series], names: list[str]) -> Cells:
    """Read `columns` as a table with the column names `names`, as if they came from a Parquet file."""
    request = ReadRequest(
        ReadingOptions(),
        NO_LIMITS,
        Reading(format="parquet"),
        expected_names=(),
        verbatim_names=(),
        training_reading=None,
    )
    frame = pl.DataFrame(dict(zip(names, columns, strict=True)))
    return read_dataframe(frame, request, "parquet")


def read_training_table(x: Any, y: Any, target_name: str, task: Task | None, groups: Any) -> TrainingTable:
    """Load `x`, `y` and `groups` as a dataset.

    As in an upload, a data frame's id columns are excluded and its subjects are inferred. Every column of an array is
    a feature. If `task` is None, it is inferred from `y`.
    """
    feature_columns = extract_columns(x)
    columns = [*feature_columns, to_series(target_name, y)]
    has_group_column = groups is not None and not isinstance(groups, str)
    if has_group_column:
        columns.append(to_series("group", np.asarray(groups)))
    has_unequal_lengths = len({len(column) for column in columns}) > 1
    if has_unequal_lengths or (isinstance(groups, str) and groups != NO_GROUP):
        raise InvalidInput(f"y and groups need an entry for each row of X. groups may also be {NO_GROUP!r}.")

    column_names = deduplicate_names([column.name for column in columns])
    feature_names = column_names[: len(feature_columns)]
    target_name = column_names[len(feature_columns)]
    included_target = (target_name,) if task else ()  # without a `task`, `include` would declare its values classes
    roles = Roles(
        target=target_name,
        task=task,
        group=column_names[-1] if has_group_column else groups,
        include=included_target if is_dataframe(x) else (*included_target, *feature_names),
        letter_case="keep",
    )
    dataset = load_dataset(build_cells(columns, column_names), roles, limits=NO_LIMITS, strict=False)
    if dataset.description.rows < len(y):
        if task is None:  # with the inferred task, every label is read as a class
            return read_training_table(x, y, target_name, dataset.schema.task, groups)
        raise InvalidInput(
            " ".join(["Some rows cannot be used as samples. Remove them from X and y.", *dataset.warnings])
        )
    return TrainingTable(dataset, feature_names, y)
