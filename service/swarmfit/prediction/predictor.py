"""The single prediction path: every protocol parses its rows with `Predictor.reader` and calls `Predictor.predict`."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Annotated, Any

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from swarmfit.compiled import Float64Array, IndexArray
from swarmfit.errors import LimitExceeded
from swarmfit.learning.model import Model
from swarmfit.learning.targets.base import Labels, Target, build_class_array
from swarmfit.prediction.feature_attribution import MAX_EXPLAINED_ROWS, Explanation, explain_predictions
from swarmfit.prediction.flags import FlagDetector, Flags
from swarmfit.prediction.input_validation import ColumnValidator
from swarmfit.schema import Schema
from swarmfit.tables import RowReader, TableLimits, TableSchema

MAX_INPUTS_PER_BLOCK = 2**20
"""The number of inputs encoded at a time. One-hot encoding widens a table, so a whole file might not fit in memory."""

MAX_INLINE_MULTIPLY_ADDS = 1_000_000
"""The number of multiply-adds that take about as long as dispatching the work to a thread."""

SCHEMA_BYTES_PER_COLUMN = 256
"""An estimate of the memory that a predictor's schema and reader use for each column of the table."""


class PredictionOptions(Schema):
    """The options that every prediction request accepts."""

    withhold: bool = True
    """Whether to return null for a row with no usable value, or with a value very far outside the training range."""
    explain: bool = False
    """Whether to return each prediction's largest feature effects, for up to 1,000 rows."""
    coverage: Annotated[float, Field(gt=0, lt=1)] = 0.9
    """In regression, the fraction of true values that the prediction intervals should contain."""


DEFAULT_PREDICTION_OPTIONS = PredictionOptions()


@dataclass(frozen=True, eq=False)
class Prediction:
    """The predictions for a batch of rows, with their flags and any intervals and explanations."""

    target: Target
    outputs: Float64Array
    """The model's outputs, which are NaN in withheld rows."""
    predicted: Labels
    withheld_rows: IndexArray
    """The indices of the rows that get no prediction, in ascending order."""
    flags: Flags
    intervals: Float64Array | None = None
    explanations: list[Explanation | None] | None = None

    def get_labels(self, rows: slice = slice(None)) -> list[Any]:
        """Return the predictions for `rows` as original labels or numbers, with None for withheld rows."""
        return self.mask_withheld(self.target.to_original_labels(self.predicted[rows]), rows)

    def mask_withheld(self, values: list[Any], rows: slice) -> list[Any]:
        """Set the withheld rows' items to None in `values`, which has an item for each of `rows`, and return it."""
        if len(self.withheld_rows):
            start, stop, _ = rows.indices(len(self.predicted))
            start_index, stop_index = self.withheld_rows.searchsorted([start, stop])
            for row in self.withheld_rows[start_index:stop_index].tolist():
                values[row - start] = None
        return values

    @property
    def numeric_outputs(self) -> dict[str, Float64Array]:
        """The arrays that a response has beside the predictions, by field name."""
        if self.target.outputs_are_probabilities:
            return {"probabilities": self.outputs}
        return {} if self.intervals is None else {"intervals": self.intervals}

    @property
    def text_outputs(self) -> dict[str, list[str]]:
        """The flags and any explanations as one string per row, for tabular and tensor responses."""
        outputs = {"flags": self.flags.to_strings()}
        if self.explanations is not None:
            outputs["explanations"] = [_format_explanation(explanation) for explanation in self.explanations]
        return outputs

    @property
    def columns(self) -> dict[str, Any]:
        """All outputs as the columns of a table, by name."""
        columns: dict[str, Any] = {"prediction": self.get_labels(), **self.target.build_output_columns(self.outputs)}
        if self.intervals is not None:
            columns["interval_low"], columns["interval_high"] = self.intervals.T
        return columns | self.text_outputs


def _format_explanation(explanation: Explanation | None) -> str:
    return "; ".join(f"{record['feature']}: {record['effect']:+.3g}" for record in explanation or [])


class LimitedRowReader(RowReader):
    """A row reader that enforces the row and cell limits before it parses any row."""

    def __init__(self, schema: TableSchema, model: Model, limits: TableLimits) -> None:
        super().__init__(schema, model.features)
        self._max_rows = min(limits.rows, limits.cells // model.target.output_count)

    def parse_json(self, rows: Sequence[Any] | NDArray[Any], columns: Sequence[str] | None = None) -> Float64Array:
        self.check_row_count(len(rows))
        return super().parse_json(rows, columns)

    def check_row_count(self, row_count: int) -> None:
        if row_count > self._max_rows:
            raise LimitExceeded(
                f"This model predicts at most {self._max_rows:,} rows at a time, and the request has {row_count:,}. "
                "Send them in smaller batches."
            )


class Predictor:
    """A model that is ready to serve. It is immutable, and therefore thread-safe."""

    def __init__(self, id: str, model: Model, schema: TableSchema, limits: TableLimits) -> None:
        self.id = id
        self.model = model
        self.schema = schema
        self.reader = LimitedRowReader(schema, model, limits)
        self.nbytes = model.nbytes + SCHEMA_BYTES_PER_COLUMN * len(schema.columns)
        self.max_inline_rows = MAX_INLINE_MULTIPLY_ADDS // model.decision_function.multiply_adds_per_row
        """The largest number of rows that may be predicted on the event loop."""
        self._rows_per_block = max(1, MAX_INPUTS_PER_BLOCK // len(model.encoder))
        self._detect_flags = FlagDetector(model)
        self._column_validator = ColumnValidator(model.encoder, set(schema.sparse))
        self.classes = model.target.classes
        self.typed_classes = build_class_array(self.classes)
        """The classes in the single dtype that a tensor needs: 64-bit integers, or else strings."""

    def predict(
        self,
        values: Float64Array,
        options: PredictionOptions = DEFAULT_PREDICTION_OPTIONS,
        check_cancelled: Callable[[], None] | None = None,
    ) -> Prediction:
        """Return the predictions for `values`, which has a column for each of the model's features.

        `check_cancelled` is called before each block of rows and each explanation, and may raise to stop the work.
        """
        self.reader.check_row_count(len(values))
        if options.explain and len(values) > MAX_EXPLAINED_ROWS:
            raise LimitExceeded(
                f"`explain` accepts at most {MAX_EXPLAINED_ROWS:,} rows at a time, and the request has "
                f"{len(values):,}. Send them in smaller batches."
            )
        self._column_validator.validate(values)
        flags = self._detect_flags(values)

        model = self.model
        outputs = np.empty((len(values), model.target.output_count))
        for block in self._iter_blocks(values):
            if check_cancelled:
                check_cancelled()
            outputs[block] = model.compute_outputs(values[block])
        withheld_rows = flags.unusable_rows if options.withhold else flags.unusable_rows[:0]
        if len(withheld_rows):
            outputs[withheld_rows] = np.nan

        predicted = model.target.decode_outputs(outputs)
        intervals = self._compute_intervals(values, predicted, options)
        prediction = Prediction(model.target, outputs, predicted, withheld_rows, flags, intervals)
        if not options.explain:
            return prediction
        explanations = explain_predictions(model, values, check_cancelled)
        return replace(prediction, explanations=prediction.mask_withheld(explanations, slice(None)))

    def _iter_blocks(self, values: Float64Array) -> Iterator[slice]:
        return (slice(start, start + self._rows_per_block) for start in range(0, len(values), self._rows_per_block))

    def _compute_intervals(
        self, values: Float64Array, predicted: Float64Array, options: PredictionOptions
    ) -> Float64Array | None:
        """Return each row's conformal prediction interval, or None for a classifier or an uncalibrated model."""
        calibrator = self.model.guards.conformal_calibrator
        target = self.model.target
        if calibrator is None or target.outputs_are_probabilities:
            return None
        half_widths = np.empty(len(values))
        for block in self._iter_blocks(values):
            inputs = self.model.encoder.encode(values[block])
            half_widths[block] = calibrator.compute_half_widths(inputs, predicted[block], options.coverage)
        return target.clip_predictions(np.column_stack([predicted - half_widths, predicted + half_widths]))
