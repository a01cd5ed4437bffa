from dataclasses import replace

import numpy as np
import pytest

from swarmfit.errors import InvalidInput
from swarmfit.learning.targets.positive_class import infer_positive_class
from swarmfit.prediction.compatibility import find_breaking_changes
from swarmfit.workflows.datasets import load_dataset
from tests.learning.helpers import make_samples, make_settings, run_final_fit


def make_binary_samples(labels, row_counts):
    return make_samples(np.random.default_rng(0).normal(size=(sum(row_counts), 2)), np.repeat(labels, row_counts))


@pytest.mark.parametrize(
    "labels",
    [
        *("1/0", "1/-1", "Y/N", "yes/no", "True/False", "POS/neg", "+/-", "ER+/ER-", "+ve/-ve", "case/other"),
        *("ill/well", "fail/pass", "malignant/benign", "Tumour/Adjacent normal", "asthma/Control", "dead/alive"),
        *("responder/non-responder", "responder/nonresponder", "disease/no disease", "Disease/NoDisease"),
        *("spam/not spam", "relapse/disease-free", "not healthy/healthy", "non-survivor/survivor", "abnormal/normal"),
        *("affected/unaffected", "positive control/negative control", "cancer/non-cancer control"),
    ],
)
def test_labels_decide_the_positive_class_in_either_order(labels):
    positive, negative = labels.split("/")
    assert infer_positive_class([positive, negative]) == infer_positive_class([negative, positive]) == positive


@pytest.mark.parametrize(
    "labels",
    ["A/B", "1/2", "F/M", "benign/normal", "tumour/metastasis", "triple negative/luminal", "free range/caged", "?/!"],
)
def test_other_labels_do_not_decide(labels):
    assert infer_positive_class(labels.split("/")) is None


@pytest.mark.parametrize("row_counts", [(20, 30), (30, 20)])
@pytest.mark.parametrize(
    ("labels", "threshold", "expected"),
    [(["case", "control"], 0.2, "case"), ([0, 1], 0.2, 1), (["A", "B"], None, "B"), (["A", "B"], "balanced", "B")],
)
def test_default_does_not_depend_on_row_counts(labels, threshold, expected, row_counts):
    samples = make_binary_samples(labels, row_counts)
    assert make_settings(samples, "auto", threshold=threshold).positive_class == expected


@pytest.mark.parametrize("threshold", [0.2, {"sensitivity": 0.95}, {"specificity": 0.95}])
def test_threshold_requires_positive_class_if_labels_do_not_decide(threshold):
    samples = make_binary_samples(["A", "B"], (20, 30))
    with pytest.raises(InvalidInput, match="`positive_class`"):
        make_settings(samples, "auto", threshold=threshold)
    assert make_settings(samples, "auto", threshold=threshold, positive_class="A").positive_class == "A"


@pytest.mark.parametrize(
    ("threshold", "expected"), [(0.5, []), (0.2, ["has a threshold for the positive class 'B', not 'A'"])]
)
def test_threshold_for_the_other_class_is_a_breaking_change(threshold, expected):
    dataset = load_dataset(b"x,class\n" + b"".join(b"%d.5,%c\n" % (row, b"AB"[row % 2]) for row in range(20)))
    old = run_final_fit(dataset.samples, "training", positive_class="A", threshold=threshold, budget={"iterations": 1})
    new_model = replace(old.model, target=old.model.target.with_positive_class("B").with_threshold(threshold))
    assert list(find_breaking_changes(old.model, dataset.schema, new_model, dataset.schema)) == expected
