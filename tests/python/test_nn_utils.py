import copy
import math

import numpy as np
import pytest

import umiak
from umiak import nn, static
from umiak.nn import utils
from umiak.pir_utils import IrGuard

X = np.float32([[1, 2, 3]])


@pytest.mark.parametrize("reshape", [utils.weight_norm, utils.spectral_norm])
def test_a_layer_with_a_computed_weight_can_be_copied_cast_and_put_in_a_program(reshape):
    layer = reshape(nn.Linear(3, 2)).eval()
    want = layer(umiak.to_tensor(X)).numpy()
    twin = copy.deepcopy(layer).to(dtype="float64")
    np.testing.assert_allclose(twin(umiak.to_tensor(X, "float64")), want, rtol=1e-4)
    with IrGuard(), static.program_guard(static.Program()):
        output = layer(static.data("x", [None, 3]))
        np.testing.assert_array_equal(static.Executor().run(None, {"x": X}, [output])[0], want)
    np.testing.assert_array_equal(layer(umiak.to_tensor(X)), want)


def test_spectral_norm_brings_the_largest_singular_value_to_one():
    umiak.seed(0)
    layer = utils.spectral_norm(nn.Linear(3, 5), n_power_iterations=50)
    layer(umiak.to_tensor(X))
    assert np.linalg.norm(layer.weight.numpy(), 2) == pytest.approx(1, rel=1e-4)


def test_a_refused_layer_keeps_its_weight():
    layer = nn.Linear(3, 2)
    with pytest.raises(ValueError, match=r"dim 2 is out of range for shape \[3, 2\]"):
        utils.weight_norm(layer, dim=2)
    with pytest.raises(ValueError, match="Linear has no weight_norm of 'weight'"):
        utils.remove_weight_norm(layer)
    assert list(layer.state_dict()) == ["weight", "bias"]
    with pytest.raises(RuntimeError, match="Linear has no plain parameter 'weight'"):
        utils.weight_norm(utils.weight_norm(layer))


def with_gradient(values, dtype="float32"):
    parameter = umiak.create_parameter([len(values)], dtype)
    parameter.grad = umiak.to_tensor(values, dtype)
    return parameter


def test_a_half_gradients_norm_does_not_overflow():
    parameter = with_gradient([60000] * 4, "float16")
    assert float(utils.clip_grad_norm_(parameter, 2)) == 120000
    assert parameter.grad.tolist() == [1] * 4


def test_clipping_one_gradient_spares_another_that_came_from_the_same_sum():
    first, second = with_gradient([0]), with_gradient([0])
    first.clear_gradient(False), second.clear_gradient(False)
    ((first + second) * 4).sum().backward()
    utils.clip_grad_value_(first, 1)
    assert (first.grad.item(), second.grad.item()) == (1, 4)


def test_a_refused_clip_changes_no_gradient():
    dense, table = with_gradient([5, math.inf]), nn.Embedding(3, 2, sparse=True)
    table(umiak.to_tensor([1])).sum().backward()
    with pytest.raises(RuntimeError, match="the gradients' norm is inf"):
        utils.clip_grad_norm_(dense, 1, error_if_nonfinite=True)
    with pytest.raises(TypeError, match="for a sparse gradient"):
        utils.clip_grad_value_([dense, table.weight], 1)
    assert dense.grad.tolist() == [5, math.inf]


def test_a_short_vector_changes_no_parameter():
    layer = nn.Linear(3, 2)
    before = utils.parameters_to_vector(layer.parameters()).tolist()
    with pytest.raises(ValueError, match=r"needs 8 values, got shape \[7\]"):
        utils.vector_to_parameters(umiak.ones([7]), layer.parameters())
    assert utils.parameters_to_vector(layer.parameters()).tolist() == before
