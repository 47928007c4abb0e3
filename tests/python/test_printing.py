import pytest

import umiak


def body(tensor):
    return repr(tensor).split("\n", 1)[1][7:-1]


@pytest.fixture(autouse=True)
def restore_options():
    yield
    umiak.set_printoptions(8, 1000, 3, False, 80)


@pytest.mark.cpu_only
def test_the_head_describes_the_tensor():
    assert repr(umiak.to_tensor([[1, 200], [3, -4]])) == (
        "Tensor(shape=[2, 2], dtype=int64, place=Place(cpu), stop_gradient=True,\n"
        "       [[ 1 , 200],\n"
        "        [ 3 , -4 ]])"
    )


@pytest.mark.parametrize(
    ("values", "dtype", "text"),
    [
        ([1, 2.5, -3], "float32", "[ 1.       , 2.50000000, -3.       ]"),
        (3.14159265, "float32", "3.14159274"),
        ([True, False], "bool", "[True , False]"),
        ([1.1, 2], "bfloat16", "[1.10156250, 2.        ]"),
        ([float("nan"), float("inf"), 1], "float64", "[nan, inf, 1. ]"),
        ([3.5 - 1.25j], "complex64", "[(3.50000000-1.25000000j)]"),
        ([], "float32", "[]"),
    ],
)
def test_values_line_up(values, dtype, text):
    assert body(umiak.to_tensor(values, dtype)) == text


def test_long_rows_wrap_and_large_tensors_are_summarised():
    assert [line.count(".") for line in body(umiak.arange(14) / 7).splitlines()] == [6, 6, 2]
    assert body(umiak.arange(1100)) == "[0   , 1   , 2   , ..., 1097, 1098, 1099]"


def test_options_apply():
    umiak.set_printoptions(precision=2, threshold=3, edgeitems=1, sci_mode=True)
    assert body(umiak.to_tensor([1.5, 0, 0, 1000])) == "[1.50e+00, ..., 1.00e+03]"


def test_a_bad_option_changes_nothing():
    with pytest.raises(TypeError, match="linewidth"):
        umiak.set_printoptions(precision=1, linewidth="wide")
    assert body(umiak.to_tensor(0.5)) == "0.50000000"


def test_parameters_and_sparse_gradients_print():
    layer = umiak.nn.Embedding(2, 1, sparse=True)
    layer(umiak.to_tensor([1, 1])).sum().backward()
    assert str(layer.weight).startswith("Parameter containing:\nTensor(shape=[2, 1]")
    assert body(layer.weight.grad) == "[[0.],\n        [2.]]"
