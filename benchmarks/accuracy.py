"""Accuracy of the default model, CatBoost and a random forest: untuned, on one core, by 4-fold cross-validation.

pip install catboost && python -m benchmarks.accuracy classification|regression FILE.csv ...

The last column of each file is the target.
"""

import sys
import time
from dataclasses import replace
from pathlib import Path

import catboost
import numpy as np
import pandas as pd
from sklearn import ensemble
from sklearn.model_selection import KFold, StratifiedKFold

from benchmarks.helpers import format_shape, print_table_header, print_table_row
from swarmfit import SwarmClassifier, SwarmRegressor

FOLD_COUNT = 4
SPLIT_SEED = 2027  # no default was tuned on these splits
MAX_CATBOOST_COLUMNS = 110  # on wider tables, one CatBoost fit can take minutes
CATBOOST_OPTIONS = {"thread_count": 1, "verbose": 0, "allow_writing_files": False}
MODEL_NAMES = ["swarmfit", "CatBoost", "random forest", "without k-NN"]
CATBOOST_INDEX = MODEL_NAMES.index("CatBoost")
ABLATION_INDEX = MODEL_NAMES.index("without k-NN")


def remove_knn_member(estimator):
    """Remove the k-NN member from the fitted blend and renormalize the other weights. The link is not refitted."""
    model = estimator.fitted_.model
    knn_member, *other_members = model.decision_function.members
    members = tuple(replace(member, weight=member.weight / (1 - knn_member.weight)) for member in other_members)
    decision_function = replace(model.decision_function, members=members)
    estimator.fitted_ = replace(estimator.fitted_, model=replace(model, decision_function=decision_function))


def create_estimators(is_classification):
    """Return the unfitted swarmfit, CatBoost and random forest estimators."""
    # The peers predict every row, so swarmfit must not withhold any.
    if is_classification:
        return (
            SwarmClassifier(withhold=False, random_state=0),
            catboost.CatBoostClassifier(**CATBOOST_OPTIONS, random_state=0),
            ensemble.RandomForestClassifier(300, random_state=0),
        )
    return (
        SwarmRegressor(withhold=False, random_state=0),
        catboost.CatBoostRegressor(**CATBOOST_OPTIONS, random_state=0),
        ensemble.RandomForestRegressor(100, random_state=0),
    )


def predict_outputs(estimator, X, is_classification):
    return estimator.predict_proba(X) if is_classification else estimator.predict(X)


def evaluate_models(table, is_classification):
    """Return an array with rows for the score, the loss and the CPU seconds per fit, and a column for each model.

    Score and loss are percent accuracy and the Brier score for classification. For regression they are percent R² and
    the RMSE divided by the target's standard deviation. Both are NaN for a model that was skipped.
    """
    X = table.iloc[:, :-1]
    one_hot_inputs = pd.get_dummies(X, dtype=float)
    y = table.iloc[:, -1].to_numpy()
    if is_classification:
        classes, y = np.unique(y, return_inverse=True)
        expected_outputs = np.eye(len(classes))[y]
        splitter = StratifiedKFold(FOLD_COUNT, shuffle=True, random_state=SPLIT_SEED)
    else:
        expected_outputs = y
        splitter = KFold(FOLD_COUNT, shuffle=True, random_state=SPLIT_SEED)

    outputs = np.full((len(MODEL_NAMES), *expected_outputs.shape), np.nan)
    fit_seconds = np.zeros(len(MODEL_NAMES))
    for train_indices, test_indices in splitter.split(X, y):
        estimators = create_estimators(is_classification)
        for index, (estimator, inputs) in enumerate(zip(estimators, [X, one_hot_inputs, one_hot_inputs], strict=True)):
            if index == CATBOOST_INDEX and inputs.shape[1] > MAX_CATBOOST_COLUMNS:
                continue
            start_time = time.process_time()
            estimator.fit(inputs.iloc[train_indices], y[train_indices])
            fit_seconds[index] += (time.process_time() - start_time) / FOLD_COUNT
            outputs[index, test_indices] = predict_outputs(estimator, inputs.iloc[test_indices], is_classification)
        swarm_estimator = estimators[0]
        remove_knn_member(swarm_estimator)
        outputs[ABLATION_INDEX, test_indices] = predict_outputs(
            swarm_estimator, X.iloc[test_indices], is_classification
        )

    squared_errors = np.square(outputs - expected_outputs).reshape(len(MODEL_NAMES), -1)
    losses = squared_errors.sum(axis=1) / len(y)
    if is_classification:
        accuracies = (outputs.argmax(axis=2) == y).mean(axis=1)
        accuracies[np.isnan(losses)] = np.nan
        return np.array([100 * accuracies, losses, fit_seconds])
    relative_losses = losses / y.var()
    return np.array([100 * (1 - relative_losses), np.sqrt(relative_losses), fit_seconds])


def print_metrics(label, metrics):
    scores, losses, fit_seconds = metrics
    score_cells = [
        "–" if np.isnan(score) else f"{score:.1f} ({loss:.3f})" for score, loss in zip(scores, losses, strict=True)
    ]
    timings = [f"{seconds:.2f}" if seconds else "–" for seconds in fit_seconds[:ABLATION_INDEX]]
    print_table_row(label, *score_cells, " / ".join(timings))


def main(task, *paths):
    SwarmClassifier().fit(np.random.default_rng(0).random((20, 2)), np.arange(20) % 2)  # loads the compiled kernels
    print_table_header("table", *MODEL_NAMES, "seconds")
    complete_metrics = []
    for path in map(Path, paths):
        table = pd.read_csv(path)
        metrics = evaluate_models(table, is_classification=task == "classification")
        print_metrics(f"{path.name.split('.')[0]}, {format_shape(table)}", metrics)
        if np.isfinite(metrics).all():
            complete_metrics.append(metrics)
    print_metrics("mean, where all ran", np.mean(complete_metrics, axis=0))


if __name__ == "__main__":
    main(*sys.argv[1:])
