"""Warnings about a job's data and scores, for the scientist who reads its result."""

from collections import defaultdict
from collections.abc import Iterator

import numpy as np

from swarmfit.compiled import Float64Array, IndexArray
from swarmfit.errors import quote_names
from swarmfit.learning.data.samples import Samples
from swarmfit.learning.data.splits import create_rng
from swarmfit.learning.evaluation.statistics import SIGNIFICANCE_LEVEL
from swarmfit.learning.families.registry import JobSettings
from swarmfit.learning.results import BASELINE_DESCRIPTIONS, Result
from swarmfit.learning.targets.base import Target

MAX_LEAKAGE_CHECK_ROWS = 1000
"""The size of the subsample that is checked for target leakage, which bounds the cost of sorting every column."""
MIN_LEAKAGE_ERRORS = 10
"""The number of errors that the majority-class baseline must make for the leakage check to run."""
LEAKAGE_ERROR_REDUCTION = 0.98
"""The fraction of the majority-class baseline's errors that a single column must remove to be reported as leakage."""
NO_SIGNAL_WARNING = (
    "No feature subset is clearly better than chance, after allowing for the number of subsets tried. "
    "The panel is only the best-scoring subset; do not report it as a finding."
)
INTERRUPTED_FIT_WARNING = (
    "This model's training was cut short. It is the best model found before the job stopped, "
    "and it has no held-out score."
)
MISSING_EVALUATION_WARNING = (
    "The job was stopped after this model was trained but before its evaluation folds finished, "
    "so the model has no held-out score."
)


def iter_data_warnings(samples: Samples, candidate_columns: list[int], settings: JobSettings) -> Iterator[str]:
    """Yield warnings about the labels, target leakage in `candidate_columns`, and features that the user listed."""
    yield from samples.target.iter_label_warnings(samples.labels, samples.groups)

    checked_samples = samples.subsample(MAX_LEAKAGE_CHECK_ROWS, create_rng(0)).select_columns(candidate_columns)
    if leaking_names := _find_leaking_features(checked_samples):
        yield (
            f"One column alone predicts the target almost perfectly: {quote_names(leaking_names)}. If it was recorded "
            "after the outcome or derived from it, this is target leakage: ignore the column and run the job again."
        )

    if isinstance(settings.features, list) and settings.evaluation.method != "none":
        yield (
            "The columns were listed in `features`, and no earlier job selected them. If they were chosen by another "
            "analysis of these same rows, the held-out score is optimistically biased; only new rows can validate them."
        )


def iter_result_warnings(result: Result, target: Target, is_balanced: bool) -> Iterator[str]:
    """Yield warnings about the held-out scores, the permutation test, and baselines that the model does not beat."""
    scores = result.held_out
    if scores:
        yield from target.iter_score_warnings(scores)
        if scores.p_value is not None and scores.p_value > SIGNIFICANCE_LEVEL:
            yield (
                f"The permutation test is not significant (p = {scores.p_value:.2g}): "
                "shuffled labels often score as well as the real ones."
            )

    metric_name = target.get_gain_metric_name(is_balanced)
    descriptions_by_comparison = defaultdict(list)
    for name, baseline in (result.baselines or {}).items():
        lower, upper = baseline.gain_interval
        if lower <= 0:
            comparison = "is worse than" if upper < 0 else "does not clearly beat"
            descriptions_by_comparison[comparison].append(
                f"{BASELINE_DESCRIPTIONS[name]} ({100 * baseline.gain:+z.1f} points of {metric_name}, "
                f"95% interval {100 * lower:+z.1f} to {100 * upper:+z.1f})"
            )
    for comparison, descriptions in descriptions_by_comparison.items():
        yield f"On held-out rows the model {comparison} {' or '.join(descriptions)}."


def _find_leaking_features(samples: Samples) -> list[str]:
    """Return the names of the features that alone predict the strata (classes or quantile bins) almost perfectly."""
    strata = samples.design.strata
    stratum_sizes = np.bincount(strata)
    majority_error_count = len(samples) - stratum_sizes.max()
    if majority_error_count < MIN_LEAKAGE_ERRORS:
        return []
    max_error_count = (1 - LEAKAGE_ERROR_REDUCTION) * majority_error_count
    change_counts = _count_label_changes(samples.values, strata)
    min_change_count = np.count_nonzero(stratum_sizes) - 1
    leaking_names = []
    for column, feature in enumerate(samples.features):
        if feature.categories:
            error_count = _count_category_errors(samples.values[:, column], strata)
        else:
            error_count = (change_counts[column] - min_change_count) / 2  # a misclassified row adds two changes
        if error_count <= max_error_count:
            leaking_names.append(feature.name)
    return leaking_names


def _count_label_changes(values: Float64Array, labels: IndexArray) -> IndexArray:
    """Return, for each column of `values`, how often adjacent labels differ when the rows are sorted by it."""
    # Without the shuffle, tied values in a file that is sorted by label would appear to separate the labels.
    permutation = create_rng(0).permutation(len(labels))
    shuffled_columns = np.ascontiguousarray(values[permutation].T)
    sorted_labels = labels[permutation][shuffled_columns.argsort(axis=1)]
    return np.asarray(np.count_nonzero(np.diff(sorted_labels, axis=1), axis=1))


def _count_category_errors(codes: Float64Array, labels: IndexArray) -> int:
    """Return the number of errors made by predicting each category's majority label.

    A majority of one row counts as an error too, since no other row of its category predicts it.
    """
    _, category_indices = np.unique(codes, return_inverse=True)
    contingency_table = np.zeros((category_indices.max() + 1, labels.max() + 1), np.intp)
    np.add.at(contingency_table, (category_indices, labels), 1)
    majority_counts = contingency_table.max(axis=1)
    correct_count = int(majority_counts[majority_counts > 1].sum())
    return len(labels) - correct_count
