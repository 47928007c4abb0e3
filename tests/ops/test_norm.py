import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import umiak
from umiak import linalg, to_tensor

ORDERS = [0, 0.5, 1, 1.3, 1.5, 2, 3, -1, np.inf, -np.inf]


def leaf(*shape):
    array = np.random.default_rng(sum(shape)).normal(size=shape).astype("float32")
    return to_tensor(array, stop_gradient=False)


def norm(array, p, axis=None):
    return np.linalg.vector_norm(array.astype("float64"), ord=p, axis=axis)


def assert_fused_gradients_match_the_graph(result, inputs):
    upstream = leaf(*result.shape).detach()
    fused = umiak.grad(result, inputs, upstream, retain_graph=True)
    composed = umiak.grad(result, inputs, upstream, create_graph=True)
    for got, expected in zip(fused, composed, strict=True):
        scale = np.abs(expected.numpy()).max()
        assert_allclose(got.numpy(), expected.numpy(), rtol=1e-4, atol=1e-5 * scale)


@pytest.mark.parametrize("p", ORDERS)
@pytest.mark.parametrize("other", [(70, 1100), (1100,), (70, 1), (), (2, 1, 1)], ids=str)
def test_dist_of_large_broadcast_inputs(other, p):
    x, y = leaf(1100, 70).transpose([1, 0]) * 2, leaf(*other)
    for first in (x, x.contiguous()):
        result = umiak.dist(first, y, p)
        assert_allclose(result.numpy(), norm(x.numpy() - y.numpy(), p), rtol=1e-5)
        assert_fused_gradients_match_the_graph(result, [first, y])


@pytest.mark.parametrize("p", ORDERS)
@pytest.mark.parametrize("axis", [None, 0, 1, 2, (0, 2)], ids=str)
def test_vector_norm_of_large_inputs(axis, p):
    x = leaf(300, 7, 45)
    result = linalg.vector_norm(x, p, axis)
    assert_allclose(result.numpy(), norm(x.numpy(), p, axis), rtol=1e-5)
    assert_fused_gradients_match_the_graph(result, [x])


@pytest.mark.parametrize("p", [p for p in ORDERS if p >= 0])
def test_cdist_of_many_points(p):
    x, y = leaf(3, 70, 37), leaf(45, 37)
    result = umiak.cdist(x, y, p)
    assert_allclose(result.numpy(), norm(x.numpy()[:, :, None] - y.numpy(), p, -1), rtol=1e-5)
    assert_fused_gradients_match_the_graph(result, [x, y])


def test_cdist_far_from_the_origin_does_not_cancel():
    points = to_tensor([[4096.0, 4096.0], [4099.0, 4100.0]])
    assert_array_equal(umiak.cdist(points, points), [[0, 5], [5, 0]])


@pytest.mark.parametrize("create_graph", [False, True])
@pytest.mark.parametrize("p", ORDERS)
def test_gradient_at_zero_distance_is_zero(p, create_graph):
    x = leaf(2, 3)
    (grad,) = umiak.grad(umiak.dist(x, x.detach(), p), x, create_graph=create_graph)
    assert_array_equal(grad.numpy(), np.zeros((2, 3)))


def test_every_tie_gets_the_whole_gradient_of_the_infinity_norm():
    x = to_tensor([3.0, -3.0, 1.0], stop_gradient=False)
    linalg.norm(x, np.inf).backward()
    assert_array_equal(x.grad, [1, -1, 0])


@pytest.mark.parametrize("p", ORDERS)
def test_the_norm_of_nothing_is_zero(p):
    assert float(umiak.dist(umiak.ones([0, 3]), umiak.ones([3]), p)) == 0
    assert_array_equal(linalg.vector_norm(umiak.ones([0, 2]), p, 0), [0, 0])


@pytest.mark.parametrize("p", [p for p in ORDERS if p != 0])
def test_nan_spreads(p):
    x = to_tensor([1.0, np.nan, 2.0])
    assert np.isnan(float(umiak.dist(x, umiak.zeros([3]), p)))
    assert np.isnan(float(linalg.norm(x, p)))


def test_a_matrix_that_is_not_finite_spoils_only_its_own_norm():
    x = to_tensor([[[np.inf, 0.0], [0.0, 1.0]], [[2.0, 0.0], [0.0, 2.0]]])
    assert_allclose(linalg.matrix_norm(x, "nuc"), [np.nan, 4])


def test_nuclear_norm_has_a_gradient_where_singular_values_repeat():
    x = to_tensor(np.eye(3), stop_gradient=False)
    linalg.norm(x, "nuc").backward()
    assert_allclose(x.grad, np.eye(3), atol=1e-12)


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda x: umiak.dist(x, umiak.ones([2])), ValueError, "do not broadcast"),
        (lambda x: umiak.dist(x, x, np.nan), ValueError, "p must be a number"),
        (lambda x: umiak.dist(x, x.astype("float64")), ValueError, "one dtype"),
        (lambda x: linalg.norm(x.astype("int64")), TypeError, "floating dtype"),
        (lambda x: linalg.norm(x, "max"), ValueError, "'fro' or 'nuc'"),
        (lambda x: linalg.norm(x, 3, [0, 1]), ValueError, "p must be"),
        (lambda x: linalg.norm(x, "nuc", 0), ValueError, "two axes"),
        (lambda x: umiak.cdist(x, x, -1), ValueError, "must not be negative"),
        (lambda x: umiak.cdist(x, x[0]), ValueError, "needs shapes"),
        (lambda x: umiak.cdist(x, x, compute_mode="fast"), ValueError, "no compute_mode"),
    ],
)
def test_bad_arguments_are_named(call, error, message):
    with pytest.raises(error, match=message):
        call(umiak.ones([2, 3]))
