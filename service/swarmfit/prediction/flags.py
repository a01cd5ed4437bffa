"""Per-row flags for missing values, unseen categories, out-of-range values and multivariate outliers."""

from dataclasses import dataclass
from typing import Any, Literal, get_args

import numpy as np
from numpy.typing import NDArray

from swarmfit.compiled import BoolArray, Float64Array, IndexArray, kernel
from swarmfit.learning.guards.outliers import MAX_Z_SCORE
from swarmfit.learning.model import Model

FlagType = Literal["missing", "unseen_category", "out_of_range", "unfamiliar"]
FlagCodes = NDArray[np.uint8]

FLAG_TYPES: tuple[FlagType, ...] = get_args(FlagType)

# In order of increasing severity.
NO_FLAG_CODE, MISSING_CODE, UNSEEN_CATEGORY_CODE, OUT_OF_RANGE_CODE, OUTLIER_CODE, EXTREME_VALUE_CODE = range(6)
FLAG_TYPE_BY_CODE = ("", *FLAG_TYPES, "out_of_range")
"""The type that is reported for each code. An extreme value is reported as `out_of_range`."""

EMPTY_DETECTOR_ARRAYS: tuple[IndexArray, Float64Array, Float64Array] = (
    np.zeros(0, np.intp),
    np.zeros((2, 0)),
    np.zeros((0, 0)),
)
"""The `columns`, `scaling` and `whitening` of an outlier detector that flags nothing."""

MAX_FLAGS_PER_ROW = 10
"""The number of flags that are reported for one row, most severe first."""


@dataclass(frozen=True, eq=False)
class Flags:
    """The flags of a batch of rows."""

    column_names: list[str | None]
    """The model's feature names, followed by None, which stands for the row as a whole."""
    codes: FlagCodes
    """The flag codes, with a row for each input row and a column for each of `column_names`."""
    flagged_rows: IndexArray
    """The indices of the rows that have any flag."""
    unusable_rows: IndexArray
    """The indices of the rows that have no usable value, or have an extreme one."""

    def get_row_flags(self, row: int) -> list[tuple[str, str | None]]:
        """Return the type and column name of up to `MAX_FLAGS_PER_ROW` flags of `row`, most severe first."""
        codes = self.codes[row]
        columns = np.flatnonzero(codes)
        severity_order = np.invert(codes[columns]).argsort(kind="stable")  # unsigned codes cannot be negated
        columns = columns[severity_order[:MAX_FLAGS_PER_ROW]]
        return [
            (FLAG_TYPE_BY_CODE[code], self.column_names[column])
            for column, code in zip(columns.tolist(), codes[columns].tolist(), strict=True)
        ]

    def to_records(self, chunk: slice = slice(None)) -> list[dict[str, Any]]:
        """Return a record for each flag of the rows `flagged_rows[chunk]`."""
        return [
            {"row": row, "type": flag_type, "column": name}
            for row in self.flagged_rows[chunk].tolist()
            for flag_type, name in self.get_row_flags(row)
        ]

    def to_strings(self) -> list[str]:
        """Return each row's flags as one string, which is empty if the row has none."""
        strings = [""] * len(self.codes)
        for row in self.flagged_rows.tolist():
            strings[row] = "; ".join(
                flag_type if name is None else f"{flag_type}: {name}" for flag_type, name in self.get_row_flags(row)
            )
        return strings

    def count_rows_by_type(self) -> dict[FlagType, int]:
        codes = self.codes[self.flagged_rows]
        codes[codes == EXTREME_VALUE_CODE] = OUT_OF_RANGE_CODE
        return {
            flag_type: int((codes == code).any(axis=1).sum())
            for code, flag_type in enumerate(FLAG_TYPES, start=MISSING_CODE)
        }


class FlagDetector:
    """A callable that flags rows by one model's feature bounds and outlier detector. The model may lack either."""

    def __init__(self, model: Model) -> None:
        self._column_names = [*model.feature_names, None]
        is_categorical: BoolArray = np.array([bool(feature.categories) for feature in model.features])

        bounds = model.guards.bounds
        limits = bounds.limits if bounds else np.tile([-np.inf, -np.inf, np.inf, np.inf], (len(model.features), 1))

        detector = model.guards.outlier_detector
        detector_arrays = EMPTY_DETECTOR_ARRAYS
        if detector:
            detector_arrays = (detector.columns, detector.scaling, detector.whitening)

        self._kernel_arguments = (is_categorical, limits, *detector_arrays)

    def __call__(self, values: Float64Array) -> Flags:
        return Flags(self._column_names, *_compute_flag_codes(np.ascontiguousarray(values), *self._kernel_arguments))


def warm_up_flag_detection() -> None:
    """Compile the kernel, or load it from the cache, so that no request waits for it."""
    _compute_flag_codes(np.ones((1, 1)), np.zeros(1, np.bool_), np.zeros((1, 4)), *EMPTY_DETECTOR_ARRAYS)


@kernel
def _compute_flag_codes(
    values: Float64Array,
    is_categorical: BoolArray,
    limits: Float64Array,
    detector_columns: IndexArray,
    scaling: Float64Array,
    whitening: Float64Array,
) -> tuple[FlagCodes, IndexArray, IndexArray]:
    """Return the `codes`, `flagged_rows` and `unusable_rows` of `Flags`.

    The columns of `limits` are the extreme low, low, high and extreme high limits of `FeatureBounds`. The last three
    parameters are the arrays of a `MahalanobisDetector`, which tests only the rows whose values are all in range.
    """
    row_count, column_count = values.shape
    codes = np.zeros((row_count, column_count + 1), np.uint8)
    is_flagged = np.zeros(row_count, np.bool_)
    is_unusable = np.zeros(row_count, np.bool_)
    whitened = np.empty(len(detector_columns))
    for row in range(row_count):
        max_code = NO_FLAG_CODE
        usable_count = 0
        for column in range(column_count):
            value = values[row, column]
            code = NO_FLAG_CODE
            if np.isnan(value):
                code = MISSING_CODE
            elif is_categorical[column]:
                if value < 0:
                    code = UNSEEN_CATEGORY_CODE
            elif not limits[column, 1] <= value <= limits[column, 2]:
                code = OUT_OF_RANGE_CODE if limits[column, 0] <= value <= limits[column, 3] else EXTREME_VALUE_CODE
            codes[row, column] = code
            max_code = max(max_code, code)
            if code != MISSING_CODE and code != UNSEEN_CATEGORY_CODE:
                usable_count += 1

        is_outlier = False
        if max_code < OUT_OF_RANGE_CODE:
            whitened[:] = 0
            for index in range(len(detector_columns)):
                z_score = (values[row, detector_columns[index]] - scaling[0, index]) / scaling[1, index]
                if z_score < -MAX_Z_SCORE:
                    z_score = -MAX_Z_SCORE
                elif z_score > MAX_Z_SCORE:
                    z_score = MAX_Z_SCORE
                for component in range(len(detector_columns)):
                    whitened[component] += z_score * whitening[index, component]
            squared_norm = 0.0
            for coordinate in whitened:
                squared_norm += coordinate * coordinate
            is_outlier = squared_norm > 1  # false for the NaN that a missing value gives
        if is_outlier:
            codes[row, column_count] = OUTLIER_CODE

        is_flagged[row] = max_code != NO_FLAG_CODE or is_outlier
        is_unusable[row] = max_code == EXTREME_VALUE_CODE or usable_count == 0
    return codes, np.flatnonzero(is_flagged), np.flatnonzero(is_unusable)
