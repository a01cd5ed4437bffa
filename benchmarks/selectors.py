"""Wrapper feature selection for an SVM: `SwarmSelector` against sklearn-genetic-opt, with equal evaluation budgets.

pip install sklearn-genetic-opt && python -m benchmarks.selectors
"""

import random
from collections import defaultdict
from functools import partial

import numpy as np
from sklearn.datasets import load_breast_cancer, load_wine
from sklearn.model_selection import StratifiedKFold
from sklearn.preprocessing import scale
from sklearn.svm import SVC
from sklearn_genetic import GAFeatureSelectionCV

from benchmarks.helpers import generate_table, measure_seconds, print_table_header, print_table_row
from swarmfit import SwarmSelector

POPULATION_SIZE = 20
GENERATION_COUNT = 7
MAX_FEATURES = 8
EVALUATION_COUNT = POPULATION_SIZE * (1 + 2 * GENERATION_COUNT)
"""The peer's budget: its (mu + lambda) algorithm evaluates two offspring per member in each generation."""


def create_selectors():
    random.seed(0)  # sklearn-genetic-opt draws from the global generator
    return {
        "swarmfit": SwarmSelector(
            estimator=SVC(),
            cv=3,
            max_features=MAX_FEATURES,
            optimizer={"name": "bpso", "population": POPULATION_SIZE},
            budget={"evaluations": EVALUATION_COUNT},
            random_state=0,
        ),
        "sklearn-genetic-opt": GAFeatureSelectionCV(
            SVC(),
            cv=3,
            max_features=MAX_FEATURES,
            population_size=POPULATION_SIZE,
            generations=GENERATION_COUNT,
            verbose=False,
        ),
    }


def cross_validate_selectors(X, y):
    """Return, by selector name, the held-out accuracy, the feature count and the fit seconds of each outer fold."""
    fold_metrics = defaultdict(list)
    for train_indices, test_indices in StratifiedKFold(3, shuffle=True, random_state=0).split(X, y):
        for name, selector in create_selectors().items():
            seconds = measure_seconds(partial(selector.fit, X[train_indices], y[train_indices]))
            selected_inputs = X[:, selector.support_]
            classifier = SVC().fit(selected_inputs[train_indices], y[train_indices])
            accuracy = classifier.score(selected_inputs[test_indices], y[test_indices])
            fold_metrics[name].append((accuracy, selected_inputs.shape[1], seconds))
    return fold_metrics


def main():
    wide_table = generate_table(300, 200)
    datasets = {
        "wine": load_wine(return_X_y=True),
        "breast cancer": load_breast_cancer(return_X_y=True),
        "generated, 300 × 200": (wide_table.drop(columns="class"), wide_table["class"].to_numpy()),
    }
    create_selectors()["swarmfit"].fit(*datasets["wine"])  # loads the compiled kernels

    print_table_header("table", "selector", "held-out accuracy", "features", "seconds")
    for dataset_name, (X, y) in datasets.items():
        for selector_name, fold_metrics in cross_validate_selectors(scale(X), y).items():
            accuracy, feature_count, seconds = np.mean(fold_metrics, axis=0)
            print_table_row(dataset_name, selector_name, f"{accuracy:.1%}", f"{feature_count:.1f}", f"{seconds:.2f}")


if __name__ == "__main__":
    main()
