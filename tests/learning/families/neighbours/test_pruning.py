import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from swarmfit.compiled.distances import PointSet
from swarmfit.learning.families.neighbours import pruning
from swarmfit.learning.families.neighbours.bounding_box_tree import BoundingBoxTree
from swarmfit.learning.families.neighbours.pruning import PairPruner
from swarmfit.learning.fit_context import FitContext
from tests.learning.helpers import fast_hypothesis_settings

VALUE_TRANSFORMS = {
    "identity": lambda values, rng: values,
    "rounded": lambda values, rng: values.round(),
    "duplicate_rows": lambda values, rng: values[rng.integers(len(values) // 4 + 1, size=len(values))],
    "heavy_tails": lambda values, rng: np.exp(4 * values),
    "mixed_scales": lambda values, rng: values * 10.0 ** rng.integers(-6, 7, values.shape[1]),
    "near_underflow": lambda values, rng: values * 1e-21,
}


def select_nearest_by_class_side(distances, is_same_class, rank_count):
    """Return the smallest `distances` as `[class side, row, rank]`, padded with infinity."""
    side_distances = np.where([is_same_class, ~is_same_class], distances, np.inf)
    padded_distances = np.pad(side_distances, [(0, 0), (0, 0), (0, rank_count)], constant_values=np.inf)
    return np.sort(padded_distances)[..., :rank_count]


@fast_hypothesis_settings
@pytest.mark.parametrize("algorithm", ["tree", "pruner"])
@given(
    row_count=st.integers(2, 400),
    column_count=st.sampled_from([1, 3, 17, 150]),
    transform_name=st.sampled_from([*VALUE_TRANSFORMS]),
    seed=st.integers(0, 999),
)
def test_nearest_distances_match_the_oracle_within_the_bound(algorithm, row_count, column_count, transform_name, seed):
    rng = np.random.default_rng(seed)
    rank_count = 1 + seed % 3
    squared = seed % 2 == 0
    is_holdout = seed < 300
    voter_count = row_count // 2 if is_holdout else row_count
    scored_indices = np.arange(voter_count if is_holdout else 0, row_count)
    values = VALUE_TRANSFORMS[transform_name](rng.normal(size=(row_count, column_count)), rng).astype(np.float32)
    labels = rng.integers(3, size=row_count)
    subjects = rng.integers(row_count, size=row_count)
    is_same_class = labels[scored_indices, None] == labels[:voter_count]

    tree = BoundingBoxTree(values, labels, subjects, voter_count, scored_indices)
    tree.pairs_per_row = np.inf  # disables the fallback to the pruner
    pruner = PairPruner(values, labels, subjects, voter_count, squared)
    voters = PointSet(values[:voter_count], squared, subjects[:voter_count])
    for candidate_count in (37, 3):  # the second batch reuses the seed pairs of the first
        coefficients = rng.random((candidate_count, column_count), np.float32)
        coefficients[rng.random(coefficients.shape) >= 0.7] = 0
        if algorithm == "tree":
            nearest = tree.find_nearest_distances(coefficients, squared, rank_count, FitContext())
        else:
            nearest = pruner.find_nearest_distances(coefficients, rank_count, FitContext())
        for candidate, actual in zip(coefficients, np.moveaxis(nearest, -1, 0), strict=True):
            distances = voters.compute_distances(values[scored_indices], candidate, subjects[scored_indices])
            expected = select_nearest_by_class_side(distances, is_same_class, rank_count)
            is_within_bound = expected <= expected[..., -1:].min(axis=0)
            assert np.array_equal(actual[is_within_bound], expected[is_within_bound])
            assert (actual >= expected).all()


def test_pruner_computes_exact_distances_for_under_5_percent_of_pairs(monkeypatch):
    pair_counts = []
    insert_pair_distances = pruning._insert_pair_distances

    def count_and_insert_pairs(values, labels, pairs, *arguments):
        pair_counts.append(len(pairs))
        insert_pair_distances(values, labels, pairs, *arguments)

    monkeypatch.setattr(pruning, "_insert_pair_distances", count_and_insert_pairs)
    rng = np.random.default_rng(0)
    row_count = 500
    subjects = np.arange(row_count)
    labels = subjects % 2
    low_rank_values = (rng.normal(size=(row_count, 6)) @ rng.normal(size=(6, 80))).astype(np.float32)
    pruner = PairPruner(low_rank_values, labels, subjects, row_count, squared=True)
    pruner.find_nearest_distances(rng.random((64, 80), np.float32), rank_count=1, context=FitContext())
    assert sum(pair_counts) < 0.05 * row_count**2 / 2


def test_tree_returns_none_when_the_pruner_would_be_faster():
    def search_tree(column_count):
        rng = np.random.default_rng(0)
        row_count = 2000
        row_indices = np.arange(row_count)
        values = rng.random((row_count, column_count), np.float32)
        tree = BoundingBoxTree(
            values, labels=row_indices % 2, subjects=row_indices, voter_count=row_count, scored_indices=row_indices
        )
        coefficients = rng.random((5, column_count), np.float32)
        return tree.find_nearest_distances(coefficients, squared=True, rank_count=1, context=FitContext())

    assert search_tree(column_count=2) is not None
    assert search_tree(column_count=30) is None
