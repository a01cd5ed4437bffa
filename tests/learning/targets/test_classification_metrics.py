import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import binomtest, ttest_1samp
from sklearn import metrics

from swarmfit.learning.evaluation.statistics import compute_nogueira_stability
from swarmfit.learning.targets.base import LabelledPredictions
from swarmfit.learning.targets.classification import ClassificationTarget
from swarmfit.learning.targets.confidence_intervals import compute_accuracy_interval, compute_gain_interval
from tests.learning.helpers import fast_hypothesis_settings


def compute_scores(classes, labels, probabilities, folds=None):
    target = ClassificationTarget(classes=classes)
    predicted = target.decode_outputs(probabilities)
    return target.score(LabelledPredictions(labels, probabilities, predicted, folds=folds))


def make_correctness(correct_count, row_count):
    return (np.arange(row_count) < correct_count).astype(float)


@fast_hypothesis_settings
@given(st.integers(2, 5), st.integers(0, 999))
def test_scores_match_scikit_learn(class_count, seed):
    rng = np.random.default_rng(seed)
    class_frequencies = rng.dirichlet(np.ones(class_count))
    labels = np.concatenate([np.arange(class_count), rng.choice(class_count, 40, p=class_frequencies)])
    probabilities = rng.multinomial(7, np.ones(class_count) / class_count, len(labels)) / 7
    predicted = probabilities.argmax(axis=1)
    sklearn_scores = probabilities[:, 1] if class_count == 2 else probabilities

    scores = compute_scores(list(range(class_count)), labels, probabilities)
    assert scores.accuracy == pytest.approx(metrics.accuracy_score(labels, predicted))
    assert scores.balanced_accuracy == pytest.approx(metrics.balanced_accuracy_score(labels, predicted))
    assert scores.f1_macro == pytest.approx(metrics.f1_score(labels, predicted, average="macro"))
    assert scores.mcc == pytest.approx(metrics.matthews_corrcoef(labels, predicted))
    assert scores.roc_auc == pytest.approx(metrics.roc_auc_score(labels, sklearn_scores, multi_class="ovr"))
    assert scores.confusion == metrics.confusion_matrix(labels, predicted).tolist()
    recalls = [class_score.recall for class_score in scores.classes]
    assert recalls == pytest.approx(metrics.recall_score(labels, predicted, average=None))


def test_auc_is_averaged_over_folds_not_pooled():
    positive_probabilities = np.array([0.1, 0.2, 0.8, 0.9])
    probabilities = np.column_stack([1 - positive_probabilities, positive_probabilities])
    scores = compute_scores([0, 1], np.array([0, 1, 0, 1]), probabilities, folds=np.array([1, 1, 2, 2]))
    assert scores.roc_auc == 1


def test_undefined_metrics_are_none_and_undefined_mcc_is_zero():
    scores = compute_scores(["a", "b"], np.zeros(3, int), np.array([[1.0, 0]] * 3))
    assert scores.roc_auc is None
    assert scores.classes[1].recall is None
    assert scores.classes[1].precision is None
    assert scores.mcc == 0


@pytest.mark.parametrize("correct_count", [0, 310, 500])
def test_accuracy_interval_of_independent_rows_matches_wilson_interval(correct_count):
    expected = binomtest(correct_count, 500).proportion_ci(method="wilson")
    actual = compute_accuracy_interval(make_correctness(correct_count, 500), groups=None, variance_inflation=1)
    assert actual == pytest.approx(tuple(expected), abs=3e-4)


def test_duplicate_rows_of_a_subject_do_not_narrow_the_interval():
    correctness = make_correctness(21, 30)
    expected = compute_accuracy_interval(correctness, groups=None, variance_inflation=1)
    actual = compute_accuracy_interval(correctness.repeat(8), groups=np.arange(30).repeat(8), variance_inflation=1)
    assert actual == pytest.approx(expected)


def test_gain_interval_matches_t_interval():
    differences = np.random.default_rng(0).integers(-1, 2, 500).astype(float)
    expected = ttest_1samp(differences, 0).confidence_interval()
    actual = compute_gain_interval(differences, groups=None, variance_inflation=1, step=1)
    assert actual == pytest.approx(tuple(expected), abs=2e-4)


def test_gain_interval_has_nonzero_width_without_discordant_pairs():
    interval = compute_gain_interval(np.zeros(50), groups=None, variance_inflation=1, step=1)
    assert interval == pytest.approx((-0.04, 0.04), abs=1e-3)


def test_stability_of_identical_disjoint_random_and_full_selections():
    random_selections = np.random.default_rng(0).integers(2, size=(50, 200)).astype(float)
    assert compute_nogueira_stability(np.array([[1.0, 0, 1, 0]] * 5)) == 1
    assert compute_nogueira_stability(np.array([[1.0, 0], [0, 1]])) == -1
    assert compute_nogueira_stability(random_selections) == pytest.approx(0, abs=0.02)
    assert compute_nogueira_stability(np.ones((5, 3))) is None
