"""How arguments reach the extension's functions."""

import inspect

import numpy as np
import pytest

import umiak


def test_signatures_and_docs_are_visible():
    assert str(inspect.signature(umiak.gather)) == "(x, index, axis=None, name=None)"
    for module in (umiak._core.ops, umiak._core.functional, umiak._core.linalg, umiak.Tensor):
        for function in vars(module).values():
            if type(function) is type(umiak.gather):
                assert function.__doc__
                assert inspect.signature(function) is not None


def test_keywords_have_other_spellings():
    x = umiak.ones([2, 3])
    assert umiak.sum(input=x, dim=0, name="total").tolist() == [2, 2, 2]


def test_a_shape_may_be_spread():
    assert umiak.zeros(2, 3).reshape(3, -1).transpose(1, 0).shape == [2, 3]
    assert umiak.full([2], 3).tolist() == [3, 3]
    assert umiak.full(2, 3).tolist() == [3, 3]


def test_any_number_of_arguments_may_be_packed():
    operands = [umiak.to_tensor([2.0])] * 24
    assert umiak.einsum(",".join("i" * 24) + "->i", *operands).tolist() == [2**24]


@pytest.mark.parametrize("size", [2, np.int32(2), umiak.to_tensor(2), umiak.to_tensor([2])])
def test_integers_come_in_many_forms(size):
    assert umiak.zeros([size, 1]).shape == [2, 1]


@pytest.mark.parametrize("dtype", ["float64", np.float64, np.dtype("float64"), umiak.float64])
def test_dtypes_come_in_many_forms(dtype):
    assert umiak.zeros([1], dtype).dtype is umiak.float64


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda x: umiak.gather(x), TypeError, "gather: argument 'index' is missing"),
        (lambda x: umiak.exp(x, x=x), TypeError, "exp: argument 'x' is given twice"),
        (lambda x: umiak.exp(x, base=2), TypeError, "exp: has no argument 'base'"),
        (
            lambda x: umiak.exp(x, x),
            TypeError,
            r"exp: name must be a string, got a tensor of float32\[2\]",
        ),
        (lambda x: x.dim(1), TypeError, "dim: takes at most 1 positional arguments, got 2"),
        (lambda x: x.sum(0.5), TypeError, "sum: axis must be an integer, got float"),
        (lambda x: x.astype("text"), TypeError, "astype: 'text' is not a supported dtype"),
        (lambda x: umiak.zeros([2**70]), ValueError, "zeros: shape does not fit in 64 bits"),
        (lambda x: umiak.zeros([1] * 13), ValueError, "shape: a tensor has at most 12 axes"),
        (lambda x: umiak.zeros([2**40, 2**40]), ValueError, ".* overflows 64 bits"),
        (lambda x: umiak.zeros([2**58]), MemoryError, "allocate: cannot allocate .*"),
        (lambda x: umiak.XPUPlace(0), ValueError, "device: no backend for xpu:0 is installed"),
        (lambda x: umiak.set_device("tpu"), ValueError, "set_device: 'tpu' is not .*"),
        (lambda x: umiak.Tensor.__new__(umiak.Tensor) + x, TypeError, ".*__init__ has not run"),
    ],
)
def test_a_bad_call_gives_one_line(call, error, message):
    with pytest.raises(error, match=f"^{message}$"):
        call(umiak.ones([2]))


def test_requires_grad_leaves_the_inputs_own_flag():
    x = umiak.ones([2])
    assert not x.astype("float32", requires_grad=True).stop_gradient
    assert x.stop_gradient
