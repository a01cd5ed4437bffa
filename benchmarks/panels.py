"""Recovery of planted features (F1) and CPU time, for the default feature selection, Boruta and the LASSO.

pip install boruta && python -m benchmarks.panels [TABLES]
"""

import sys
import time

import numpy as np
from boruta import BorutaPy
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LassoCV

from benchmarks.helpers import print_table_header, print_table_row
from swarmfit import SwarmSelector

DESIGN_SHAPES = {"sum": (160, 400), "curves": (320, 160), "shifts": (90, 800)}
BLOCK_SIZE = 8
PLANTED_COUNT = 5
PLANTED_BLOCK_OFFSET = 3


def select_with_swarmfit(X, y):
    return SwarmSelector(random_state=0).fit(X, y).support_


def select_with_boruta(X, y):
    forest = RandomForestClassifier(100, max_depth=5)
    return BorutaPy(forest, n_estimators=100, random_state=0).fit(X, y).support_


def select_with_lasso(X, y):
    return LassoCV(eps=0.02, tol=1e-3).fit(X, y).coef_ != 0


SELECTORS = {"swarmfit": select_with_swarmfit, "Boruta": select_with_boruta, "LASSO": select_with_lasso}


def generate_problem(design, rng):
    """Return features, binary labels and a mask of the planted (informative) features.

    Each block of `BLOCK_SIZE` adjacent columns is correlated through a latent factor. No two planted features are in
    the same block.
    """
    row_count, column_count = DESIGN_SHAPES[design]
    block_count = column_count // BLOCK_SIZE
    noise = rng.normal(size=(row_count, column_count))
    factors = rng.normal(size=(row_count, block_count))
    X = 0.8 * noise + 0.6 * factors.repeat(BLOCK_SIZE, axis=1)
    planted_blocks = rng.permutation(block_count)[:PLANTED_COUNT]
    planted_indices = BLOCK_SIZE * planted_blocks + PLANTED_BLOCK_OFFSET

    if design == "shifts":
        y = np.arange(row_count) % 2
        X[:, planted_indices] += 1.2 * y[:, None]
    else:
        a, b, c, d, e = X[:, planted_indices].T
        response = a + b - c + d - e if design == "sum" else a**2 / 2 + np.tanh(2 * b) + c * d + 0.8 * e
        response += 0.5 * rng.normal(size=row_count)
        y = (response > np.median(response)).astype(int)
    return X, y, np.isin(np.arange(column_count), planted_indices)


def evaluate_selector(select_features, X, y, planted_mask):
    """Return the F1 score of the selected features against `planted_mask`, and the CPU seconds of the selection."""
    start_time = time.process_time()
    selected_mask = select_features(X, y)
    seconds = time.process_time() - start_time
    true_positive_count = (selected_mask & planted_mask).sum()
    f1 = 2 * true_positive_count / (selected_mask.sum() + planted_mask.sum())
    return f1, seconds


def main(table_count=3):
    X, y, _ = generate_problem("sum", np.random.default_rng(0))
    select_with_swarmfit(X, y)  # loads the compiled kernels

    print_table_header("F1 (seconds)", *SELECTORS)
    for design, (row_count, column_count) in DESIGN_SHAPES.items():
        problems = [generate_problem(design, np.random.default_rng([2027, seed])) for seed in range(int(table_count))]
        cells = []
        for select_features in SELECTORS.values():
            f1, seconds = np.mean([evaluate_selector(select_features, *problem) for problem in problems], axis=0)
            cells.append(f"{f1:.2f} ({seconds:.2f})")
        print_table_row(f"{design}, {row_count} × {column_count}", *cells)


if __name__ == "__main__":
    main(*sys.argv[1:])
