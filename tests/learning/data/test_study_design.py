from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from swarmfit.learning.data.splits import create_rng, make_outer_split
from swarmfit.learning.data.study_design import StudyDesign
from swarmfit.learning.runner import run_fit
from tests.learning.helpers import fast_hypothesis_settings, make_samples, make_settings

class_sizes = st.lists(st.integers(2, 60), min_size=2, max_size=5)

ROW_INDICES = np.arange(60)
SUBJECT_CODES = np.random.default_rng(0).permutation(60) // 3 * 7


def make_design(labels, groups=None):
    return make_samples(np.zeros((len(labels), 1)), labels, groups).design


def make_class_design(sizes):
    return make_design(np.arange(len(sizes)).repeat(sizes))


@pytest.fixture(
    params=[
        pytest.param((ROW_INDICES % 3, None), id="independent rows"),
        pytest.param((SUBJECT_CODES % 2, SUBJECT_CODES), id="replicates"),
        pytest.param((ROW_INDICES % 2, SUBJECT_CODES), id="labels that vary within a subject"),
        pytest.param((ROW_INDICES**1.5, SUBJECT_CODES), id="regression"),
    ]
)
def design(request):
    return make_design(*request.param)


def assert_separates_groups(design, train_rows, test_rows):
    assert sorted([*train_rows, *test_rows]) == list(range(len(design)))
    assert min(len(train_rows), len(test_rows)) > 0
    assert not set(design.exclusion_groups[train_rows]) & set(design.exclusion_groups[test_rows])


def test_an_exclusion_group_holds_whole_subjects(design):
    assert len(set(zip(design.subjects, design.exclusion_groups, strict=True))) == design.subject_count


def test_k_fold_splits_test_every_row_once_and_separate_groups(design):
    splits = design.split(4, create_rng(0))
    assert len(splits) == 4
    assert sorted(np.concatenate([test_rows for _, test_rows in splits])) == list(range(len(design)))
    for split in splits:
        assert_separates_groups(design, *split)


@pytest.mark.parametrize("test_fraction", [0.001, 0.4, 0.999])
def test_a_holdout_split_separates_groups(design, test_fraction):
    assert_separates_groups(design, *design.split_holdout(test_fraction, create_rng(0)))


def test_the_seed_decides_the_folds(design):
    first, repeated, other = (design.assign_folds(4, create_rng(seed)).tolist() for seed in (0, 0, 1))
    assert first == repeated != other


def test_a_permutation_moves_the_labels_of_whole_subjects(design):
    source_rows = design.permute(create_rng(0))
    assert sorted(design.labels[source_rows]) == sorted(design.labels)
    assert (design.labels[source_rows] != design.labels).any()
    assert len(set(zip(design.subjects, design.subjects[source_rows], strict=True))) == design.subject_count


def test_a_subsample_is_drawn_from_the_given_rows(design):
    rows = design.subsample(10, create_rng(0), ROW_INDICES[20:])
    assert len(set(rows)) == 10
    assert rows.min() >= 20


@pytest.mark.parametrize("is_balanced", [False, True])
def test_row_weights_average_one(design, is_balanced):
    assert design.select_rows(ROW_INDICES[:25]).compute_row_weights(is_balanced).mean() == pytest.approx(1)


def test_there_are_no_more_splits_than_groups_and_none_for_one_group():
    assert len(make_design(ROW_INDICES % 2, ROW_INDICES % 3).split(5, create_rng(0))) == 3
    assert make_design(ROW_INDICES % 2, np.zeros(60, int)).split(5, create_rng(0)) == []


@fast_hypothesis_settings
@given(class_sizes, st.integers(2, 4))
def test_folds_are_stratified(sizes, fold_count):
    design = make_class_design(sizes)
    splits = design.split(fold_count, create_rng(0))
    counts = np.array([np.bincount(design.labels[test_rows], minlength=len(sizes)) for _, test_rows in splits])
    assert np.ptp(counts, axis=0).max() <= 1
    assert np.ptp(counts.sum(axis=1)) <= 1


@fast_hypothesis_settings
@given(class_sizes, st.floats(0.01, 0.99))
def test_a_holdout_split_is_stratified(sizes, test_fraction):
    design = make_class_design(sizes)
    train_rows, test_rows = design.split_holdout(test_fraction, create_rng(0))
    assert_separates_groups(design, train_rows, test_rows)
    test_counts = np.bincount(design.labels[test_rows], minlength=len(sizes))
    assert np.abs(test_counts - test_fraction * np.array(sizes)).max() < 2


def test_a_subsample_keeps_rare_classes():
    design = make_class_design([5000, 3000, 3])
    assert np.bincount(design.labels[design.subsample(82, create_rng(0))]).tolist() == [50, 30, 2]


@pytest.mark.parametrize(("method", "expected_test_count"), [("auto", 2000), ("cross_validation", 3000)])
def test_only_the_auto_method_limits_the_test_rows(method, expected_test_count):
    samples = make_samples(np.zeros((15_000, 1)), np.arange(2).repeat([9000, 6000]))
    settings = make_settings(samples, "training", evaluation={"method": method})
    train_rows, test_rows = make_outer_split(samples.design, settings, 0)
    assert (len(train_rows), len(test_rows)) == (12_000, expected_test_count)


@pytest.mark.parametrize(
    ("kind", "model"),
    [("auto", "blend"), ("feature_selection", "linear"), ("feature_selection", "kernel"), ("feature_scaling", "knn")],
)
def test_a_familys_leave_one_out_follows_the_exclusion_groups(kind, model, monkeypatch):
    """Rows come in near-identical pairs with random labels, which only the patched exclusion groups reveal."""
    rng = np.random.default_rng(0)
    values = rng.normal(size=(20, 30)).repeat(2, axis=0) + rng.normal(scale=0.001, size=(40, 30))
    samples = make_samples(values, rng.normal(size=20).repeat(2))
    options = {"min_features": 30} if kind == "feature_selection" else {}
    settings = make_settings(samples, kind, model=model, budget={"iterations": 2}, **options)

    def measure_conformal_error():
        calibrator = run_fit(replace(samples), settings, 0).model.guards.conformal_calibrator
        return np.median(calibrator.errors)

    leaked_error = measure_conformal_error()
    pair_indices = property(lambda design: np.unique(design.labels, return_inverse=True)[1])
    monkeypatch.setattr(StudyDesign, "exclusion_groups", pair_indices)
    assert measure_conformal_error() > 3 * leaked_error
