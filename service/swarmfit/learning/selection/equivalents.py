"""Detection of equivalent features: those outside a panel that could replace one of its features."""

import numpy as np

from swarmfit.compiled import Float64Array
from swarmfit.learning.data.encoding import Encoder
from swarmfit.learning.data.samples import Samples, get_column_indices
from swarmfit.learning.data.splits import create_rng

MAX_ROWS = 2000
MAX_PANEL_SIZE = 100
MAX_EQUIVALENTS = 10
MIN_EQUIVALENT_CORRELATION = 0.9
"""The absolute correlation from which two features are equivalent, regardless of the model."""
MAX_LOG_LIKELIHOOD_LOSS = 3.0
"""The log-likelihood, in nats, that a linear model on the panel may lose when an equivalent replaces a feature."""


def find_equivalent_features(samples: Samples, panel: list[str]) -> dict[str, list[str]]:
    """Return the equivalents of each numeric feature of `panel`, in descending order of absolute correlation.

    An equivalent is either highly correlated with the feature, or adds nearly as much log-likelihood, and at least
    half as much, to a linear model on the rest of the panel. A panel larger than `MAX_PANEL_SIZE` gets no entries.
    """
    if len(panel) > MAX_PANEL_SIZE:
        return {}
    subject_count = samples.design.subject_count
    samples = samples.subsample(MAX_ROWS, create_rng(0))
    effective_row_count = min(subject_count, len(samples))
    encoder = Encoder.fit(samples, "standard")
    inputs = encoder.encode(samples.values)
    targets = samples.encoded_targets - samples.encoded_targets.mean(axis=0)

    is_in_panel = np.isin(encoder.feature_indices, get_column_indices(samples.features, panel))
    is_candidate = ~is_in_panel & ~encoder.is_category
    input_count = len(is_in_panel)
    chance_gain = max(np.log(input_count), MAX_LOG_LIKELIHOOD_LOSS)

    equivalents = {}
    for input_index in np.flatnonzero(is_in_panel & ~encoder.is_category):
        is_other_panel_input = is_in_panel & (np.arange(input_count) != input_index)
        gains = _compute_log_likelihood_gains(inputs, targets, inputs[:, is_other_panel_input], effective_row_count)
        min_gain = max(gains[input_index] - MAX_LOG_LIKELIHOOD_LOSS, gains[input_index] / 2, chance_gain)
        correlations = np.abs(inputs[:, input_index] @ inputs) / len(inputs)
        is_equivalent = (gains >= min_gain) | (correlations >= MIN_EQUIVALENT_CORRELATION)

        equivalent_inputs = np.flatnonzero(is_equivalent & is_candidate)
        correlation_order = (-correlations[equivalent_inputs]).argsort(kind="stable")
        equivalent_columns = encoder.feature_indices[equivalent_inputs[correlation_order[:MAX_EQUIVALENTS]]]
        feature = samples.features[encoder.feature_indices[input_index]]
        equivalents[feature.name] = [samples.features[column].name for column in equivalent_columns]
    return equivalents


def _compute_log_likelihood_gains(
    inputs: Float64Array, targets: Float64Array, base_inputs: Float64Array, effective_row_count: int
) -> Float64Array:
    """Return the log-likelihood that each column of `inputs` adds to a regression of `targets` on `base_inputs`."""
    basis = np.linalg.qr(base_inputs).Q
    residuals = targets - basis @ (basis.T @ targets)
    # The squared norm of each input's component that is orthogonal to `base_inputs`.
    squared_norms = np.einsum("ij,ij->j", inputs, inputs) - np.square(basis.T @ inputs).sum(axis=0)
    explained_sums = np.square(residuals.T @ inputs).sum(axis=0) / squared_norms.clip(min=1e-6)
    explained_fractions = explained_sums / (np.square(residuals).sum() + 1e-12)
    independent_output_count = max(targets.shape[1] - 1, 1)
    log_unexplained_fractions = np.log1p(-explained_fractions.clip(max=1 - 1e-12))
    return np.asarray(-effective_row_count / 2 * independent_output_count * log_unexplained_fractions)
