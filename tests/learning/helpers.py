"""Small datasets, and functions that run fits and jobs without a server."""

from dataclasses import replace

import numpy as np
import onnxruntime
from hypothesis import settings
from sklearn import datasets

from swarmfit.learning.data.samples import Feature, Samples
from swarmfit.learning.families.registry import JobOptions
from swarmfit.learning.presets import resolve_settings
from swarmfit.learning.runner import run_fit
from swarmfit.learning.targets.classification import ClassificationTarget
from swarmfit.learning.targets.regression import RegressionTarget
from swarmfit.prediction.onnx_export import to_onnx
from swarmfit.prediction.predictor import Predictor
from swarmfit.tables import Reading, TableLimits, TableSchema
from swarmfit.workflows.fits import FitData
from swarmfit.workflows.jobs import JobPlan, execute_job

BINARY_TARGET = ClassificationTarget(classes=(0, 1))
SINGLE_MODEL_KINDS = ["training", "feature_selection", "feature_scaling"]
fast_hypothesis_settings = settings(max_examples=40, derandomize=True, deadline=None, database=None)


def make_samples(values, labels, groups=None, categories=None):
    """Return samples with the features f0, f1, …, and a regression target if `labels` are floats.

    `categories` maps the index of each categorical column to its category names.
    """
    values = np.asarray(values, float)
    labels = np.asarray(labels)
    categories = categories or {}
    features = tuple(Feature(name=f"f{index}", categories=categories.get(index)) for index in range(values.shape[1]))
    if labels.dtype.kind == "f":
        return Samples(features, RegressionTarget(), values, labels, groups).with_fitted_target()
    classes, labels = np.unique(labels, return_inverse=True)
    return Samples(features, ClassificationTarget(classes=classes.tolist()), values, labels, groups)


def load_iris_samples():
    return make_samples(*datasets.load_iris(return_X_y=True))


def load_wine_samples():
    return make_samples(*datasets.load_wine(return_X_y=True))


def make_settings(samples, kind, **options):
    return resolve_settings(JobOptions.model_validate({"kind": kind, "seed": 0} | options), samples.metadata)


def run_final_fit(samples, kind, **options):
    return run_fit(samples, make_settings(samples, kind, **options), 0)


def run_full_job(samples, kind, **options):
    return execute_job(JobPlan(make_settings(samples, kind, **options)), FitData(samples))


def predict_probabilities(model, samples):
    return model.compute_sample_outputs(samples)


def make_table_schema(model):
    names = model.feature_names
    return TableSchema(columns=names, features=names, target="y", group=None, ids=[], reading=Reading(format="csv"))


def assert_onnx_matches_model(model, samples):
    """Assert that the ONNX export of `model` gives the same outputs and predictions for `samples`."""
    predictor = Predictor("id", model, make_table_schema(model), TableLimits())
    session = onnxruntime.InferenceSession(to_onnx(predictor, "float64"))
    values = samples.select_features(model.feature_names).values
    input_count = len(model.encoder)
    # The graph imputes and scales by itself, so its inputs are only one-hot encoded.
    one_hot_encoder = replace(
        model.encoder,
        center=np.zeros(input_count),
        scale=np.ones(input_count),
        fill_values=np.full(input_count, np.nan),
    )
    *probabilities, predicted = session.run(None, {"inputs": one_hot_encoder.encode(values)})

    expected_outputs = model.compute_outputs(values)
    expected_predictions = model.target.to_original_labels(model.target.decode_outputs(expected_outputs))
    if probabilities:  # a regression graph has none
        np.testing.assert_allclose(probabilities, [expected_outputs], atol=1e-4)
    np.testing.assert_allclose(predicted, expected_predictions, atol=1e-4 * samples.labels.std())
