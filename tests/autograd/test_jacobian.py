import numpy as np
import pytest

import umiak
from umiak.autograd import hessian, jacobian
from umiak.incubate.autograd import jvp, vjp


def variable(values):
    return umiak.to_tensor(values, "float64", stop_gradient=False)


@pytest.mark.parametrize(
    "index",
    [..., 1, (0, -1), (..., 1), np.s_[:, ::-1], np.s_[:, 1, 1:], np.s_[:, 2:2], np.s_[:, [2, 0]]],
    ids=str,
)
def test_an_index_reads_what_it_would_from_the_matrix(index, rng):
    x, weights = variable(rng.normal(size=(2, 4))), rng.normal(size=(4, 3))
    found = jacobian((x * x) @ umiak.to_tensor(weights), x, batch_axis=0)[index]
    wanted = (2 * x.numpy()[:, None] * weights.T)[index]
    assert tuple(found.shape) == wanted.shape
    np.testing.assert_allclose(found, wanted)


def test_a_row_is_computed_once_and_only_when_it_is_read():
    x, passes = variable([1, 2, 3]), []
    inner = x * 2
    inner.register_hook(lambda grad: passes.append(grad.tolist()))
    matrix = jacobian(inner + 1, x)
    assert passes == []
    with umiak.no_grad():
        assert (matrix[1].tolist(), float(matrix[1, 1])) == ([0, 2, 0], 2)
    assert passes == [[0, 1, 0]]


def test_axes_that_the_tensors_lack_are_left_out():
    x, batch = variable(2), variable([[1, 2], [3, 4]])
    assert (float(jacobian(x**3, x)[...]), float(hessian(x**3, x)[...])) == (12, 12)
    assert jacobian(batch.square().sum(1), batch, 0)[:].tolist() == [[2, 4], [6, 8]]


def test_bad_arguments_are_named():
    x = variable([[1, 2], [3, 4]])
    for call, error, words in [
        (lambda: jacobian(x * x, x), ValueError, "must have rank 0 or 1"),
        (lambda: jacobian(x * x, x, 1), ValueError, "batch_axis must be None or 0"),
        (lambda: jacobian(x[:1], x, 0), ValueError, "1 outputs for 2 inputs"),
        (lambda: jacobian(x, x.detach(), 0), ValueError, "stop_gradient=False"),
        (lambda: jacobian(x * x, x, 0)[:, 2], IndexError, "row 2 is out of range"),
        (lambda: hessian(x * x, x, 0), ValueError, "one output for each sample"),
        (lambda: vjp(umiak.sin, x, x[0]), ValueError, "v must have the shapes"),
    ]:
        with pytest.raises(error, match=words):
            call()


def test_forward_derivatives_nest_and_train():
    x, weight = umiak.to_tensor([1, 2], "float64"), variable(2)
    _, second = jvp(lambda p: jvp(lambda q: weight * q**4, p)[1], (x,))
    second.sum().backward()
    assert (second.tolist(), float(weight.grad), x.stop_gradient) == ([24, 96], 60, True)


@pytest.mark.parametrize("product", [jvp, vjp])
def test_a_product_is_right_where_gradients_are_off(product):
    with umiak.no_grad():
        _, rate = product(umiak.square, variable([1, 2]))
    assert (rate.tolist(), rate.stop_gradient) == ([2, 4], True)


def test_a_result_that_ignores_the_arguments_does_not_change():
    _, rates = jvp(lambda x: (umiak.ones([1]), x.argmax(), 3 * x), variable([1, 2]))
    assert [rate.tolist() for rate in rates] == [[0], 0, [3, 3]]
