"""Random forest and LASSO baselines from scikit-learn. Each is trained and returns its outputs for `queries`."""

import warnings
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import Lasso, LogisticRegression
from sklearn.multiclass import OneVsRestClassifier

from swarmfit.compiled import Float64Array, IndexArray
from swarmfit.learning.data.samples import Samples
from swarmfit.learning.fit_context import FitContext

TREE_COUNT = 300
TREES_PER_CHUNK = 10
LASSO_TUNING_FOLD_COUNT = 5
LASSO_PENALTY_FRACTIONS = np.geomspace(1, 0.003, 10)
"""The penalties to cross-validate, as fractions of the smallest one that sets every coefficient to zero."""

warnings.filterwarnings("ignore", category=ConvergenceWarning, module="sklearn.linear_model")


@dataclass(frozen=True)
class _TaskEstimators:
    """The scikit-learn estimators for one task, and how to get a model's outputs from them."""

    forest_class: Any
    create_lasso: Callable[[float, Samples], Any]
    """A factory that takes the L1 penalty on the mean loss, and the training samples."""
    fit_predict: Callable[[Any, Float64Array, Samples, Float64Array], Float64Array]


def _create_logistic_lasso(penalty: float, samples: Samples) -> Any:
    model = LogisticRegression(alpha=penalty * len(samples), l1_ratio=1, solver="newton-cd", tol=1e-3)
    return model if samples.target.output_count == 2 else OneVsRestClassifier(model)


def _fit_predict_classifier(model: Any, inputs: Float64Array, samples: Samples, queries: Float64Array) -> Float64Array:
    outputs = np.zeros((len(queries), samples.target.output_count))
    classes = np.unique(samples.labels)
    if len(classes) > 1:
        outputs[:, classes] = model.fit(inputs, samples.labels).predict_proba(queries)
    else:
        outputs[:, classes] = 1
    return outputs


def _fit_predict_regressor(model: Any, inputs: Float64Array, samples: Samples, queries: Float64Array) -> Float64Array:
    return model.fit(inputs, samples.encoded_targets[:, 0]).predict(queries)[:, None]


_ESTIMATORS_BY_TASK = {
    "classification": _TaskEstimators(RandomForestClassifier, _create_logistic_lasso, _fit_predict_classifier),
    "regression": _TaskEstimators(
        RandomForestRegressor, lambda penalty, _: Lasso(penalty, tol=1e-3), _fit_predict_regressor
    ),
}


def predict_random_forest(
    inputs: Float64Array, samples: Samples, queries: Float64Array, rng: np.random.Generator, context: FitContext
) -> Float64Array:
    """Return a random forest's outputs. It is grown in chunks, which bounds its memory and lets it be cancelled."""
    estimators = _ESTIMATORS_BY_TASK[samples.target.task]
    output_sum = np.zeros((len(queries), samples.target.output_count))
    for seed in rng.integers(2**31, size=TREE_COUNT // TREES_PER_CHUNK):
        context.raise_if_cancelled()
        forest = estimators.forest_class(TREES_PER_CHUNK, random_state=seed)
        output_sum += estimators.fit_predict(forest, inputs, samples, queries)
    return output_sum * TREES_PER_CHUNK / TREE_COUNT


def predict_lasso(
    inputs: Float64Array, samples: Samples, queries: Float64Array, rng: np.random.Generator, context: FitContext
) -> Float64Array:
    """Return the outputs of an L1-penalized linear model, whose penalty is chosen on inner folds."""
    estimators = _ESTIMATORS_BY_TASK[samples.target.task]
    targets = samples.encoded_targets
    splits = samples.design.split(LASSO_TUNING_FOLD_COUNT, rng)
    cross_products = (targets - targets.mean(axis=0)).T @ inputs
    max_penalty = np.abs(cross_products).max() / len(inputs)
    if max_penalty == 0:
        max_penalty = 1

    def fit_predict(penalty: float, train_rows: IndexArray, test_inputs: Float64Array) -> Float64Array:
        context.raise_if_cancelled()
        train_samples = samples.select_rows(train_rows)
        model = estimators.create_lasso(penalty, train_samples)
        return estimators.fit_predict(model, inputs[train_rows], train_samples, test_inputs)

    def compute_validation_error(penalty: float) -> float:
        return sum(
            np.square(fit_predict(penalty, train_rows, inputs[test_rows]) - targets[test_rows]).sum()
            for train_rows, test_rows in splits
        )

    best_penalty = min(LASSO_PENALTY_FRACTIONS * max_penalty, key=compute_validation_error)
    return fit_predict(best_penalty, np.arange(len(samples)), queries)


SKLEARN_BASELINES = {"random_forest": predict_random_forest, "lasso": predict_lasso}
