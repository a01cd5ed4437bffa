"""The folds of a job's evaluation. Each follows from the seed alone, so every process finds the same one."""

import numpy as np

from swarmfit.compiled import IndexArray
from swarmfit.errors import InvalidInput
from swarmfit.learning.data.study_design import Split, StudyDesign, split_by_mask
from swarmfit.learning.settings import CommonSettings

MAX_SCORED_ROWS = 2000
"""The row limit for scoring one fold. More rows would narrow an interval little, and cost time in proportion."""


def create_rng(seed: int, *stream_key: int) -> np.random.Generator:
    """Return a generator for `seed`. Each `stream_key` gives an independent stream."""
    return np.random.Generator(np.random.SFC64([seed, len(stream_key), *stream_key]))


def count_fits(settings: CommonSettings) -> int:
    """Return a job's fit count: one on all rows, then one for each fold of each repeat and of each permutation."""
    evaluation = settings.evaluation
    return 1 + evaluation.split_count * (evaluation.repeats + evaluation.permutations)


def is_permutation_fit(settings: CommonSettings, fit_index: int) -> bool:
    return fit_index > settings.evaluation.split_count * settings.evaluation.repeats


def make_outer_split(design: StudyDesign, settings: CommonSettings, fold_index: int) -> Split:
    """Return one split of the evaluation. `fold_index` counts from 0 through all repeats and permutations."""
    evaluation = settings.evaluation
    if design.subject_count < (evaluation.folds or 2):
        raise InvalidInput(
            f"The rows are copies of only {design.subject_count} different ones. Ask for fewer evaluation.folds."
        )
    round_index, fold_in_round = divmod(fold_index, evaluation.split_count)
    rng = create_rng(settings.seed, round_index, 0, 0) if round_index else create_rng(settings.seed)
    if evaluation.folds is None:
        return design.split_holdout(evaluation.test_fraction or 0, rng)
    train_rows, test_rows = split_by_mask(design.assign_folds(evaluation.folds, rng) == fold_in_round)
    if evaluation.method == "auto":
        test_rows = design.subsample(MAX_SCORED_ROWS, rng, test_rows)
    return train_rows, test_rows


def get_label_permutation(design: StudyDesign, settings: CommonSettings, fold_index: int) -> IndexArray | None:
    """Return the row from which each row takes its label in this fold, or None if the fold has the real labels."""
    round_index = fold_index // settings.evaluation.split_count
    if round_index < settings.evaluation.repeats:
        return None
    return design.permute(create_rng(settings.seed, round_index, 0, 1))
