import numpy as np
import pytest
from scipy.signal import savgol_filter
from scipy.stats import zscore

from swarmfit.errors import InvalidInput
from swarmfit.learning.preprocessing.pipeline import Pipeline
from swarmfit.learning.serialization import deserialize_model, serialize_model
from tests.learning.helpers import (
    assert_onnx_matches_model,
    load_iris_samples,
    make_samples,
    run_final_fit,
    run_full_job,
)


def make_spectra(seed=0):
    """Return spectra whose target is the height of one band, under a gain and an offset that vary far more.

    Columns 0 to 39 are the channels, and column 40 is a categorical site.
    """
    rng = np.random.default_rng(seed)
    channels = np.arange(40)
    concentrations = rng.uniform(size=60)
    analyte_band = np.exp(-(((channels - 25) / 4) ** 2))
    reference_band = np.exp(-(((channels - 10) / 4) ** 2))
    signals = 0.2 * concentrations[:, None] * analyte_band + reference_band
    gains = rng.uniform(0.3, 3, (60, 1))
    offsets = rng.uniform(1, 2, (60, 1))
    noise = rng.normal(0, 1e-3, signals.shape)
    sites = np.arange(60) % 2
    values = np.column_stack([signals * gains + offsets + noise, sites])
    return make_samples(values, concentrations, categories={40: ("a", "b")})


def apply_step(step, samples):
    _, transformed_samples = Pipeline.fit_transform([step], samples)
    return transformed_samples.values


def test_steps_match_reference_implementations_and_skip_categorical_columns():
    values = make_spectra().values
    spectra = values[:, :40]
    transformed = {step: apply_step(step, make_spectra()) for step in ("log", "snv", "derivative")}
    np.testing.assert_allclose(transformed["log"][:, :40], np.log(spectra))
    np.testing.assert_allclose(transformed["snv"][:, :40], zscore(spectra, axis=1))
    expected_derivative = savgol_filter(spectra, 7, 2, deriv=1)
    np.testing.assert_allclose(transformed["derivative"][:, 3:37], expected_derivative[:, 3:37], atol=1e-12)
    for step_values in transformed.values():
        assert (step_values[:, 40] == values[:, 40]).all()


def test_logarithm_shifts_a_column_that_contains_zero():
    transformed = apply_step("log", make_samples([[0], [2], [6]], [0, 1, 1]))
    np.testing.assert_allclose(np.exp(transformed[:, 0]), [1, 3, 7])


@pytest.mark.parametrize(("steps", "required_column_count"), [("log", 2), (["log", "derivative", "snv"], 40)])
def test_pipeline_is_preserved_by_serialization_and_onnx_export(steps, required_column_count):
    options = {"min_features": 2, "max_features": 2, "features": [f"f{column}" for column in range(40)]}
    model = run_final_fit(make_spectra(), "feature_selection", model="linear", transform=steps, **options).model
    assert len(model.feature_names) == required_column_count
    assert len(model.without_pipeline.feature_names) == 2

    queries = make_spectra(seed=1)
    queries.values[0, :3] = np.nan, 0, -5
    restored_model = deserialize_model(serialize_model(model))
    assert (restored_model.compute_sample_outputs(queries) == model.compute_sample_outputs(queries)).all()
    assert_onnx_matches_model(model, queries)


def test_snv_removes_a_gain_for_the_model_and_its_baselines():
    raw_result = run_full_job(make_spectra(), "feature_selection", model="linear", transform="none").result
    snv_result = run_full_job(make_spectra(), "feature_selection", model="linear", transform="snv").result
    assert raw_result.held_out.r2 < 0.9
    assert snv_result.held_out.r2 > 0.99
    assert snv_result.baselines["pls"].r2 > 0.99


def test_snv_rejects_too_few_columns():
    with pytest.raises(InvalidInput, match="for spectra"):
        run_final_fit(load_iris_samples(), "auto", transform="snv")
