import multiprocessing

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import umiak
from umiak import to_tensor
from umiak.nn import functional

SIZES = [
    ((), 130, 70, 90),
    ((), 700, 300, 1),
    ((), 1, 300, 700),
    ((), 300, 1, 300),
    ((), 1, 5000, 1),
    ((), 3, 70, 5),
    *(((), rows, 37, 128) for rows in range(1, 8)),
    ((9,), 64, 200, 192),
    ((500,), 5, 64, 1),
    ((500,), 5, 1, 64),
    ((2, 3), 40, 50, 30),
]


def draw(shape, dtype):
    real, imag = np.random.default_rng(sum(shape)).integers(-4, 5, (2, *shape))
    return (real + 1j * imag if "complex" in dtype else real).astype(dtype)


def layouts(array):
    """Tensors equal to `array`: row-major, column-major, with gaps, and stepping backwards."""
    yield to_tensor(array)
    yield to_tensor(array.swapaxes(-1, -2).copy()).swapaxes(-1, -2)
    yield to_tensor(np.concatenate([array, array], -1))[..., : array.shape[-1]]
    yield to_tensor(array[..., ::-1, ::-1].copy())[..., ::-1, ::-1]


@pytest.mark.parametrize("dtype", ["float32", "float64", "complex64", "complex128", "int32"])
@pytest.mark.parametrize(("batch", "m", "k", "n"), SIZES, ids=str)
def test_products_of_small_integers_are_exact_in_every_layout(batch, m, k, n, dtype):
    a, b, bias = draw((*batch, m, k), dtype), draw((*batch, k, n), dtype), draw((n,), dtype)
    expected = a @ b
    for x in layouts(a):
        for y in layouts(b):
            assert_array_equal(umiak.matmul(x, y), expected)
    weight = b[(0,) * len(batch)]
    for x in layouts(a):
        result = functional.linear(x, to_tensor(weight), to_tensor(bias))
        assert_array_equal(result, a @ weight + bias)


def test_a_broadcast_gradient_reaches_both_sides():
    a, b = draw((90, 80), "float32"), draw((80, 70), "float32")
    x, y = to_tensor(a, stop_gradient=False), to_tensor(b, stop_gradient=False)
    umiak.matmul(x, y).sum().backward()
    assert_allclose(x.grad, np.ones((90, 70)) @ b.T)
    assert_allclose(y.grad, a.T @ np.ones((90, 70)))


def test_addmm_with_beta_zero_does_not_read_its_input():
    ones = umiak.ones([2, 2])
    assert_array_equal(umiak.addmm(ones * np.nan, ones, ones, beta=0), np.full((2, 2), 2))


def large_products():
    for dtype in ("float32", "float64"):
        x = umiak.ones([300, 300], dtype)
        assert float(umiak.matmul(x, x).mean()) == 300


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_a_forked_child_multiplies():
    large_products()
    child = multiprocessing.get_context("fork").Process(target=large_products, daemon=True)
    child.start()
    child.join(60)
    assert child.exitcode == 0


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda x: umiak.matmul(x, x), "3 columns meet 2 rows"),
        (lambda x: umiak.matmul(x, x.sum()), "at least one axis"),
        (lambda x: umiak.matmul(x, x.astype("float64"), transpose_y=True), "one dtype"),
        (lambda x: umiak.bmm(x, x), "needs ranks 3 and 3"),
        (lambda x: umiak.dot(x, x[0]), "of one shape"),
        (lambda x: functional.linear(x, umiak.ones([3, 4]), x[0]), "bias of shape"),
    ],
)
def test_bad_arguments_are_named(call, message):
    with pytest.raises(ValueError, match=message):
        call(umiak.ones([2, 3]))


def test_a_singular_matrix_is_named():
    matrices = umiak.stack([umiak.eye(2), umiak.ones([2, 2])])
    with pytest.raises(ValueError, match="matrix 1 of the batch is singular"):
        umiak.linalg.inv(matrices)
