"""Prometheus counters of predicted and flagged rows per alias, which make data drift visible on a dashboard."""

from collections.abc import Mapping
from functools import lru_cache

from prometheus_client import Counter

from swarmfit.prediction.flags import FLAG_TYPES
from swarmfit.prediction.predictor import Prediction

PREDICTION_COUNTER = Counter("swarmfit_predictions", "Rows sent to this process's models.", ["alias"])
FLAG_COUNTER = Counter(
    "swarmfit_prediction_flags", "Rows that had a flag of this type, or were withheld.", ["alias", "type"]
)


def record_prediction_metrics(alias: str, prediction: Prediction) -> None:
    """Count the rows and flags of `prediction`. `alias` is empty if the request named the model by its id."""
    row_counter, flag_counters = _get_counters(alias)
    row_counter.inc(len(prediction.predicted))
    if len(prediction.flags.flagged_rows):
        for flag_type, row_count in prediction.flags.count_rows_by_type().items():
            flag_counters[flag_type].inc(row_count)
        flag_counters["withheld"].inc(len(prediction.withheld_rows))


@lru_cache(maxsize=1000)
def _get_counters(alias: str) -> tuple[Counter, Mapping[str, Counter]]:
    """Return the row counter of `alias`, and its flag counters by type.

    All the series are created together, at zero, because Prometheus would otherwise miss their first increase.
    """
    row_counter = PREDICTION_COUNTER.labels(alias)
    flag_counters = {flag_type: FLAG_COUNTER.labels(alias, flag_type) for flag_type in (*FLAG_TYPES, "withheld")}
    return row_counter, flag_counters
