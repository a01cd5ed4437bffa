"""The result of one fit, and its serialization."""

from dataclasses import dataclass
from typing import Annotated, Literal

import numpy as np
from pydantic import Field

from swarmfit.compiled import Float64Array, IndexArray
from swarmfit.learning.model import Model
from swarmfit.learning.npz_format import pack_npz, unpack_npz
from swarmfit.learning.results import Chosen, FrontPoint, Member, Refinement, SearchResult, TrainingScore
from swarmfit.learning.serialization import deserialize_model, serialize_model
from swarmfit.learning.targets.base import Labels
from swarmfit.optimizers.history import History
from swarmfit.schema import Schema

ComparatorKey = tuple[Literal["baseline", "member", "size"], str | int]
"""The role and the name of a model that is scored on the same rows as a fold's model. A panel's name is its size."""
PREDICTION_ARRAY_KEYS = ("rows", "labels", "outputs", "predicted", "rivals")
"""The keys under which the fields of `FoldPredictions` are stored, in field order."""


class FitReport(Schema):
    """The part of a fit that is stored as JSON."""

    search: SearchResult
    history: History
    chosen: Chosen
    refinement: Refinement | None
    training: TrainingScore | None
    front: list[FrontPoint] | None
    features: list[str]
    """The features that the decision function reads."""
    members: list[Member]
    support: dict[str, float] | None
    beats_chance: bool
    comparator_keys: Annotated[list[ComparatorKey], Field(alias="rivals")]
    """The comparators that were scored on the fold's test rows."""
    cut_short: bool = False


@dataclass(frozen=True, eq=False)
class FoldPredictions:
    """The predictions of a fold's model and its comparators for the test rows."""

    rows: IndexArray
    labels: Labels
    """The true labels or, in a permutation test, the permuted ones."""
    outputs: Float64Array
    predicted: Labels
    comparator_predictions: Labels
    """A row of predictions for each comparator in `FitReport.comparator_keys`."""


@dataclass(frozen=True, eq=False)
class Fit:
    """The result of one fit. The fit on all rows has a `model`; a fold's fit has only `fold_predictions`."""

    report: FitReport
    model: Model | None = None
    fold_predictions: FoldPredictions | None = None

    @property
    def history(self) -> History:
        return self.report.history

    def to_bytes(self) -> bytes:
        """Serialize the fit. A fold omits the details of its search, which only the fit on all rows reports."""
        if self.model:
            return pack_npz(self.report, {"model": np.frombuffer(serialize_model(self.model), np.uint8)})
        arrays = dict(zip(PREDICTION_ARRAY_KEYS, vars(self.fold_predictions).values(), strict=True))
        empty_history = History(evaluations=[], best_fitness=[], iterations=[], seconds=[])
        report = self.report.model_copy(update={"history": empty_history, "front": None, "support": None})
        return pack_npz(report, arrays)

    @classmethod
    def from_bytes(cls, data: bytes) -> Fit:
        report, arrays = unpack_npz(data, FitReport)
        if "model" in arrays:
            return cls(report, model=deserialize_model(arrays["model"].tobytes()))
        return cls(report, fold_predictions=FoldPredictions(*(arrays[key] for key in PREDICTION_ARRAY_KEYS)))
