"""Empirical coverage of the 95% confidence intervals. A large independent sample gives the served model's true score.

python -m benchmarks.coverage classes|numbers [REPEATS]
"""

import sys
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from itertools import product

import numpy as np
from threadpoolctl import threadpool_limits

from benchmarks.helpers import print_table_header, print_table_row
from swarmfit.learning.targets.base import LabelledPredictions
from tests.learning.helpers import make_samples, run_full_job

COLUMN_COUNT = 20
INFORMATIVE_COUNT = 4
POSITIVE_FRACTION = 0.4
REPLICATE_NOISE_SCALE = 0.3
MAX_TEST_ROWS = 4000
DESIGNS = {"60 rows": (60, 1), "200 rows": (200, 1), "40 subjects, 2 to 8 rows each": (40, 8)}
"""The subject count and the maximum number of rows per subject, by design name."""
SIGNALS = {"classes": {"none": 0.0, "weak": 0.7, "strong": 1.5}, "numbers": {"normal": 0.0, "skewed": 0.5}}
METRICS = {"classes": ["accuracy", "roc_auc", "sensitivity", "specificity"], "numbers": ["rmse"]}


def generate_samples(task, subject_count, max_rows_per_subject, signal, rng):
    """Return samples whose first `INFORMATIVE_COUNT` columns are informative.

    For classification, those columns are shifted by `signal` in the positive class. For regression, the target is
    their noisy sum, scaled to unit variance, or `exp(signal * sum)` if `signal` is nonzero.
    """
    subject_means = rng.normal(size=(subject_count, COLUMN_COUNT))
    if task == "classes":
        labels = (rng.random(subject_count) < POSITIVE_FRACTION).astype(int)
        subject_means[:, :INFORMATIVE_COUNT] += signal * labels[:, None]
    else:
        noisy_sums = subject_means[:, :INFORMATIVE_COUNT].sum(axis=1) + rng.normal(size=subject_count)
        labels = noisy_sums / (INFORMATIVE_COUNT + 1) ** 0.5
        if signal:
            labels = np.exp(signal * labels)
    if max_rows_per_subject == 1:
        return make_samples(subject_means, labels)

    row_counts = rng.integers(2, max_rows_per_subject + 1, subject_count)
    groups = np.arange(subject_count).repeat(row_counts)
    noise = rng.normal(scale=REPLICATE_NOISE_SCALE, size=(len(groups), COLUMN_COUNT))
    return make_samples(subject_means[groups] + noise, labels[groups], groups)


def run_trial(task, design, signal, seed):
    """Run one default job, and return for each metric whether its confidence interval contains the true score."""
    rng = np.random.default_rng([2027, seed])
    subject_count, max_rows_per_subject = design
    samples = generate_samples(task, subject_count, max_rows_per_subject, signal, rng)
    test_samples = generate_samples(task, MAX_TEST_ROWS // max_rows_per_subject, max_rows_per_subject, signal, rng)

    job = run_full_job(samples, "auto", seed=seed, evaluation={"baselines": False})
    target = job.model.target
    outputs = job.model.compute_sample_outputs(test_samples)
    true_scores = target.score(LabelledPredictions(test_samples.labels, outputs, target.decode_outputs(outputs)))

    held_out = job.result.held_out
    is_covered = []
    for metric in METRICS[task]:
        # The primary metric's interval is named `interval`, without a prefix.
        lower, upper = getattr(held_out, f"{metric}_interval", held_out.interval)
        is_covered.append(lower <= getattr(true_scores, metric) <= upper)
    return is_covered


def main(task, repeats=200):
    print_table_header("data", "signal", *METRICS[task])
    with ProcessPoolExecutor(initializer=threadpool_limits, initargs=(1,)) as pool:
        for (design_name, design), (signal_name, signal) in product(DESIGNS.items(), SIGNALS[task].items()):
            trials = pool.map(partial(run_trial, task, design, signal), range(int(repeats)), chunksize=10)
            coverages = np.mean(list(trials), axis=0)
            print_table_row(design_name, signal_name, *(f"{coverage:.0%}" for coverage in coverages))


if __name__ == "__main__":
    main(*sys.argv[1:])
