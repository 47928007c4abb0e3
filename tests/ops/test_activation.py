import numpy as np
import pytest

import umiak
from tests.ops.activation_rows import gelu
from umiak.nn import functional


def slopes(function, points, create_graph=False):
    x = umiak.to_tensor(points, "float32", stop_gradient=False)
    return umiak.grad(function(x).sum(), x, create_graph=create_graph)[0].numpy()


def test_gelu_keeps_its_relative_precision_far_into_the_tail():
    x = np.linspace(-12, 12, 4001, dtype="float32")
    got = functional.gelu(umiak.to_tensor(x)).numpy()
    np.testing.assert_allclose(got, gelu(x.astype("float64")), rtol=6e-6)


@pytest.mark.parametrize("create_graph", [False, True])
@pytest.mark.parametrize(
    ("name", "corners", "expected"),
    [
        ("leaky_relu", [0], [1]),
        ("relu6", [0, 6], [0, 0]),
        ("hardtanh", [-1, 1], [0, 0]),
        ("hardswish", [-3, 3], [0, 1]),
        ("hardshrink", [-0.5, 0.5], [1, 1]),
        ("softshrink", [-0.5, 0.5], [0, 0]),
        ("thresholded_relu", [1], [0]),
    ],
)
def test_a_corner_has_the_slope_that_paddle_gives_it(name, corners, expected, create_graph):
    assert slopes(getattr(functional, name), corners, create_graph).tolist() == expected


@pytest.mark.parametrize("create_graph", [False, True])
@pytest.mark.parametrize("name", ["gelu", "silu", "mish", "elu", "celu", "softplus", "hardswish"])
def test_huge_inputs_overflow_neither_values_nor_slopes(name, create_graph):
    function, points = getattr(functional, name), [-1e30, 1e30]
    np.testing.assert_allclose(function(umiak.to_tensor(points)).numpy(), [0, 1e30], 1e-6, 1)
    assert slopes(function, points, create_graph).tolist() == [0, 1]


@pytest.mark.parametrize("name", ["gelu", "silu", "leaky_relu", "relu6", "hardswish", "softshrink"])
def test_nan_passes_through(name):
    assert getattr(functional, name)(umiak.to_tensor([np.nan])).isnan().item()


def test_hard_gumbel_softmax_draws_from_the_softmax_and_has_the_soft_gradient():
    shares = np.array([[0.1], [0.2], [0.7]], "float32")
    x = umiak.to_tensor(np.log(shares).repeat(20000, 1), stop_gradient=False)
    draws, grads = [], []
    for hard in (False, True):
        umiak.seed(1)
        draws.append(functional.gumbel_softmax(x, 0.5, hard, axis=0))
        grads.append(umiak.grad(draws[-1][0].sum(), x)[0].numpy())
    soft, hard = (draw.numpy() for draw in draws)
    np.testing.assert_array_equal(hard, soft == soft.max(0))
    np.testing.assert_allclose(hard.mean(1, keepdims=True), shares, atol=0.015)
    np.testing.assert_allclose(grads[1][0], soft[0] * (1 - soft[0]) / 0.5, atol=1e-6)
    np.testing.assert_array_equal(*grads)
