import numpy as np
import pytest

from swarmfit.learning import fit_context
from swarmfit.learning.selection.screening import compute_relieff_scores
from tests.learning.helpers import make_samples
from tests.learning.oracles import compute_reference_relieff_scores


@pytest.mark.parametrize("is_grouped", [False, True])
@pytest.mark.parametrize("class_sizes", [(30, 25), (40, 15, 6, 2, 1)])
def test_relieff_scores_match_the_reference_implementation(monkeypatch, class_sizes, is_grouped):
    monkeypatch.setattr(fit_context, "MULTIPLY_ADDS_PER_CHUNK", 2**20)  # forces several chunks
    rng = np.random.default_rng(0)
    labels = np.arange(len(class_sizes)).repeat(class_sizes)
    class_means = labels[:, None] * [1, 0.3, 0, 0, 0]
    inputs = (rng.normal(size=(len(labels), 5)) + class_means).astype(np.float32)
    groups = np.arange(len(labels)) // 3 if is_grouped else None
    samples = make_samples(inputs, labels, groups)
    scores = compute_relieff_scores(inputs, samples, fit_context.FitContext())
    np.testing.assert_allclose(scores, compute_reference_relieff_scores(inputs, samples), atol=1e-4)
