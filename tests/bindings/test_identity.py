"""Which results are their argument, share its memory or are copies, and what a leaf survives."""

import copy

import numpy as np
import pytest

import umiak
from umiak import nn
from umiak.nn import functional as F

T = umiak.to_tensor


def ones(dtype="float32"):
    return umiak.ones([2, 2], dtype)


def reaches(function, x):
    """Whether a write to the result shows in the argument."""
    function(x).zero_()
    return not x.astype("bool").all().item()


@pytest.mark.parametrize(
    "function",
    [
        lambda x: umiak.cast(x, x.dtype),
        lambda x: x.cast("float32"),
        lambda x: x.to("float32"),
        lambda x: x.to(x.place, dtype="float32"),
        lambda x: x.to(x, copy=True),
        lambda x: x.conj(),
        lambda x: x[0, 0].flatten(),
        lambda x: x[0, 0].reshape([1]),
        lambda x: x.unstack()[0],
        copy.copy,
        copy.deepcopy,
    ],
)
def test_a_copy_is_made_although_there_is_nothing_to_do(function):
    assert not reaches(function, ones())


@pytest.mark.parametrize(
    "function",
    [
        lambda x: x.astype("float32"),
        lambda x: x.to(x.dtype),
        lambda x: x.to(x.place),
        lambda x: x.contiguous(),
        lambda x: F.alpha_dropout(x, training=False),
    ],
)
def test_the_argument_itself_is_returned(function):
    x = ones()
    assert function(x) is x


@pytest.mark.parametrize(
    ("function", "dtype"),
    [
        (lambda x: x.unbind(1)[1], "float32"),
        (umiak.as_complex, "float32"),
        (umiak.as_real, "complex64"),
        (umiak.real, "complex64"),
    ],
)
def test_a_write_to_a_view_reaches_its_base(function, dtype):
    assert reaches(function, ones(dtype))


def test_the_imaginary_part_is_a_view():
    z = T([1 + 2j, 3 + 4j])
    z.imag()[1] = 9.0
    assert z.tolist() == [1 + 2j, 3 + 9j]


def test_a_write_to_a_part_enters_the_history_of_the_other_views():
    x, value = T([1 + 2j, 3 + 4j], stop_gradient=False), T(5.0, stop_gradient=False)
    z = x * 1
    pairs = z.as_real()
    z.imag()[0] = value
    (pairs * T([[1.0, 2], [3, 4]])).backward()
    assert (x.grad.tolist(), value.grad.item()) == ([1, 3 + 4j], 2)


@pytest.mark.parametrize("duplicate", [copy.copy, copy.deepcopy])
@pytest.mark.parametrize("kind", [umiak.Tensor, umiak.base.framework.Parameter])
def test_a_copy_keeps_its_class_device_and_attributes(duplicate, kind):
    x = kind(T([1.0], place="cpu"))
    x.stop_gradient, x.notes = False, [1]
    twin = duplicate(x)
    assert (type(twin), twin.place, twin.notes, twin.is_leaf) == (kind, x.place, [1], True)
    assert (twin.notes is x.notes, twin.stop_gradient) == (duplicate is copy.copy, False)


def quietly(change):
    return umiak.no_grad()(change)


@pytest.mark.parametrize(
    "change",
    [
        lambda layer: layer.to(layer.weight.place),
        lambda layer: layer.to("cpu"),
        lambda layer: layer.to(dtype="float32"),
        lambda layer: layer.astype("float64"),
        lambda layer: setattr(layer.weight, "data", umiak.ones([2, 2], "float16")),
        quietly(lambda layer: layer.weight.reshape_([4])),
        quietly(lambda layer: layer.weight.unsqueeze_(0)),
        quietly(lambda layer: umiak.assign(umiak.ones([2, 2], "float64"), layer.weight)),
    ],
)
def test_a_parameter_keeps_its_hooks_gradient_and_graphs(change):
    layer, seen = nn.Linear(2, 2, bias_attr=False), []
    w = layer.weight
    handle = w.register_hook(lambda grad: seen.append((grad.dtype, grad.shape, grad.place)))
    w.sum().backward()
    earlier = (w[:1] * 2).sum() + (w[1:] * 2).sum()
    change(layer)
    (earlier + (w * 4).sum()).backward()
    assert seen[1:] == [(w.dtype, w.shape, w.place)] == [(w.grad.dtype, w.grad.shape, w.grad.place)]
    assert (layer.weight is w, w.grad.flatten().tolist(), handle.remove()) == (True, [7] * 4, True)


def test_a_sparse_gradient_stays_sparse_through_a_cast():
    table = nn.Embedding(3, 1, sparse=True)
    table(T([1])).backward()
    earlier = table(T([2]))
    table.astype("float64")
    earlier.backward()
    grad = table.weight.grad
    assert (grad.rows(), grad.dtype) == ([1, 2], umiak.float64)


def test_a_gradient_for_a_shape_that_is_gone_is_an_error():
    x = T([1.0], stop_gradient=False)
    earlier = x * 2
    x.data = umiak.ones([3])
    with pytest.raises(ValueError, match=r"has been given shape \[3\]"):
        earlier.backward()


def test_numpy_takes_a_tensor_with_an_axis_for_an_array():
    array = np.arange(6).reshape(3, 2)
    assert array[T([1])].tolist() == [[2, 3]]
    assert array[:, T([[1]])].shape == (3, 1, 1)
    assert array[T(1)].tolist() == [2, 3]
    array[T([0])] = [[8, 9]]
    assert array[: T([1])].tolist() == [[8, 9]]


def test_python_takes_a_tensor_of_one_element_for_an_integer():
    assert (["a", "b"][T([1])], range(T([2]))) == ("b", range(2))
    assert np.vectorize(lambda _: len(range(T([2]))))([0]).tolist() == [2]
