"""The contract of every registered preprocessing step."""

from typing import get_args

import numpy as np
import onnx
import onnxruntime
import pytest

from swarmfit.learning.preprocessing.steps import STEPS
from swarmfit.learning.settings import TransformStep

COLUMNS = np.array([0, 2, 3, 4, 5, 6, 7, 8, 10])
OTHER_COLUMNS = [1, 9]


@pytest.fixture(params=STEPS)
def step(request):
    return STEPS[request.param].fit(make_inputs(request.param, seed=0), COLUMNS)


@pytest.fixture
def inputs(step):
    return make_inputs(step.name, seed=1)


def make_inputs(step_name, seed):
    inputs = np.random.default_rng(seed).normal(size=(30, 11))
    if step_name == "impute":
        inputs[::4] = np.nan
    return inputs


def apply_step(step, inputs):
    outputs = inputs.copy()
    step.apply(outputs)
    return outputs


def test_a_job_can_name_every_step_but_the_implicit_imputation():
    assert set(get_args(TransformStep)) == set(STEPS) - {"impute"}


def test_a_step_changes_its_own_columns_only(step, inputs):
    outputs = apply_step(step, inputs)
    assert np.isfinite(outputs[:, COLUMNS]).all()
    assert (outputs != inputs)[:, COLUMNS].any(axis=0).all()
    np.testing.assert_array_equal(outputs[:, OTHER_COLUMNS], inputs[:, OTHER_COLUMNS])


def test_a_row_does_not_depend_on_the_other_rows(step, inputs):
    np.testing.assert_allclose(apply_step(step, inputs[:1]), apply_step(step, inputs)[:1], atol=1e-12)


def test_is_row_wise_says_whether_columns_depend_on_each_other(step, inputs):
    changed_inputs = inputs.copy()
    changed_inputs[:, COLUMNS[0]] = 5
    is_changed = apply_step(step, changed_inputs) != apply_step(step, inputs)
    assert is_changed[:, COLUMNS[1:]].any() == step.is_row_wise


def test_selecting_inputs_keeps_their_outputs(step, inputs):
    is_selected = ~np.isin(np.arange(11), [1] if step.is_row_wise else [1, 2, 7])
    actual = apply_step(step.select_inputs(is_selected), inputs[:, is_selected])
    np.testing.assert_allclose(actual, apply_step(step, inputs)[:, is_selected], atol=1e-12)


def test_the_onnx_graph_equals_the_step(step, inputs):
    nodes, arrays = step.build_onnx_graph()
    model = onnx.parser.parse_model(
        f'<ir_version: 8, opset_import: ["": 17]> step (double[N, M] signal_0) => (double[N, M] outputs) {{{nodes}}}'
    )
    model.graph.initializer.extend(onnx.numpy_helper.from_array(array, name) for name, array in arrays.items())
    [actual] = onnxruntime.InferenceSession(model.SerializeToString()).run(None, {"signal_0": inputs[:, COLUMNS]})
    np.testing.assert_allclose(actual, apply_step(step, inputs)[:, COLUMNS], atol=1e-12)


def test_a_step_describes_itself(step):
    assert step.description[0].islower()
    assert "glucose" in step.format_term("glucose")
