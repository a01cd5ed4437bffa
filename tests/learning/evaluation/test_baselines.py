import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import scale

from swarmfit.learning.evaluation.baselines import fit_logistic_regression
from swarmfit.learning.fit_context import FitContext
from tests.learning.helpers import make_samples


@pytest.mark.parametrize("is_balanced", [False, True])
@pytest.mark.parametrize(("class_count", "column_count"), [(2, 5), (4, 5), (3, 200)])
def test_logistic_regression_matches_scikit_learn(class_count, column_count, is_balanced):
    rng = np.random.default_rng(0)
    class_frequencies = np.arange(1, class_count + 1)
    labels = rng.choice(class_count, 90, p=class_frequencies / class_frequencies.sum())
    values = rng.normal(size=(90, column_count)) * 7 + labels[:, None]
    reference = LogisticRegression(class_weight="balanced" if is_balanced else None, tol=1e-8)
    expected = reference.fit(scale(values), labels).predict_proba(scale(values))

    model = fit_logistic_regression(make_samples(values, labels), is_balanced, FitContext())
    np.testing.assert_allclose(model.compute_outputs(values), expected, atol=2e-3)
