from itertools import count

import numpy as np
import pytest

import umiak as paddle


@pytest.mark.parametrize(
    ("make", "dtype"),
    [
        (lambda: paddle.zeros(2, 3), "float32"),
        (lambda: paddle.full([1], 1), "float32"),
        (lambda: paddle.full([1], True), "bool"),
        (lambda: paddle.arange(3), "int64"),
        (lambda: paddle.arange(0, 1, 0.5), "float32"),
        (lambda: paddle.assign([1.5]), "float64"),
        (lambda: paddle.ones_like(paddle.arange(2), "int8"), "int8"),
    ],
    ids=count(),
)
def test_dtypes_by_default(make, dtype):
    assert make().dtype == getattr(paddle, dtype)


def test_arange_is_exact_for_large_integers():
    start = 2**62
    assert paddle.arange(start, start + 3).tolist() == [start, start + 1, start + 2]
    assert paddle.arange(-(2**63), 2**63 - 1, 2**62).tolist() == [-(2**63), -start, 0, start]


def test_long_progressions():
    np.testing.assert_array_equal(paddle.arange(5, 300_000, 3), np.arange(5, 300_000, 3))
    expected = np.linspace(0.1, 0.7, 100_001)
    np.testing.assert_array_equal(paddle.linspace(0.1, 0.7, 100_001, "float64"), expected)


def test_assign_writes_to_its_output():
    output = paddle.zeros([2])
    view = output[:]
    paddle.assign(paddle.ones([2]), output)
    assert view.tolist() == [1, 1]
    paddle.assign(3, output)
    assert output.tolist() == [3]


def test_meshgrid_takes_a_list():
    rows, columns = paddle.meshgrid([paddle.arange(2), paddle.arange(1)])
    assert (rows.tolist(), columns.tolist()) == ([[0], [1]], [[0], [0]])


@pytest.mark.parametrize(
    ("make", "error", "words"),
    [
        (lambda: paddle.zeros([2, -1]), ValueError, "negative size"),
        (lambda: paddle.zeros([2**40, 2**40]), ValueError, "overflows"),
        (lambda: paddle.empty([2**55]), MemoryError, "allocate"),
        (lambda: paddle.full([2], paddle.ones([2])), ValueError, "one value"),
        (lambda: paddle.arange(0, 1, 0), ValueError, "step is 0"),
        (lambda: paddle.arange(0, float("inf")), ValueError, "cannot count"),
        (lambda: paddle.arange(0, float("nan")), ValueError, "cannot count"),
        (lambda: paddle.linspace(0, 1, -1), ValueError, "negative size"),
        (lambda: paddle.eye(-1), ValueError, "negative size"),
        (lambda: paddle.tril(paddle.ones([2])), ValueError, "two axes"),
        (lambda: paddle.diag(paddle.ones([2]), -(2**63)), ValueError, "too large"),
        (lambda: paddle.meshgrid(paddle.ones([2, 2])), ValueError, "vectors"),
    ],
)
def test_bad_arguments_raise(make, error, words):
    with pytest.raises(error, match=words):
        make()


@pytest.mark.parametrize(
    "text, dtype, value",
    [
        ("-inf", None, -np.inf),
        (" 2.5e1 ", "float64", 25),
        ("3.7", "int32", 3),
        ("9007199254740993", "int64", 2**53 + 1),
        ("False", "bool", False),
    ],
)
def test_a_fill_value_may_be_written_as_text(text, dtype, value):
    assert paddle.full([2], text, dtype).tolist() == [value, value]
    assert paddle.full_like(paddle.ones([1]), text, dtype).tolist() == [value]


def test_text_that_is_no_number_fills_nothing():
    with pytest.raises(ValueError, match="full: fill_value 'ten' is not a number"):
        paddle.full([2], "ten")
