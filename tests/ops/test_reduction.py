import itertools

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import umiak
from umiak import to_tensor

SHAPES = [
    (70001,),
    (3000, 13),
    (3, 40000),
    (70, 4100),
    (300, 26, 16),
    (5, 600, 1, 7),
    (9, 4, 5, 33),
]


def normal(*shape, dtype="float32"):
    return np.random.default_rng(0).normal(0, 50, shape).astype(dtype)


def views(array):
    """Pairs of an array and a tensor: as they are, transposed, and stepping backwards."""
    x = to_tensor(array)
    yield array, x
    yield array.T, x.transpose(list(range(array.ndim))[::-1])
    yield array[::-2], x[::-2]
    yield array[..., 1:], x[..., 1:]


@pytest.mark.parametrize("dtype", ["float32", "float64", "int32"])
@pytest.mark.parametrize("shape", SHAPES, ids=str)
def test_every_choice_of_axes_on_large_views(shape, dtype):
    for array, x in views(normal(*shape, dtype=dtype)):
        for count in range(1, len(shape) + 1):
            for axes in itertools.combinations(range(len(shape)), count):
                scale = np.abs(array).sum(axes).max()
                assert_allclose(x.sum(axes), array.sum(axes, "float64"), atol=1e-6 * scale)
                assert_array_equal(x.max(axes), array.max(axes))
                assert_array_equal(x.min(axes), array.min(axes))
        for axis in [None, *range(len(shape))]:
            assert_array_equal(x.argmax(axis), array.argmax(axis))
            assert_array_equal(x.argmin(axis), array.argmin(axis))
            assert_allclose(x.cumsum(axis), array.cumsum(axis, "float64"), rtol=1e-6, atol=1e-6)


def test_long_float32_sums_do_not_drift():
    x = umiak.full([2_000_000, 2], 0.1)
    assert float(x.sum()) == pytest.approx(400_000, rel=2e-6)
    assert_allclose(x.mean(0), [0.1, 0.1], rtol=2e-6)
    assert float(x.cumsum()[-1]) == pytest.approx(400_000, rel=2e-6)


@pytest.mark.parametrize("position", [0, 17, 16384, 40002])
def test_nan_spreads_from_any_position(position):
    array = normal(40003, 2)
    array[position, 0] = np.nan
    for x, axis in [(to_tensor(array), 0), (to_tensor(array.T.copy()), 1)]:
        assert_array_equal(x.max(axis), array.max(0))
        assert_array_equal(x.min(axis), array.min(0))
        assert_array_equal(x.argmax(axis), array.argmax(0))
        assert_array_equal(x.argmin(axis), array.argmin(0))


def test_ties_share_the_gradient_of_max():
    x = to_tensor([[1.0, 3.0, 3.0], [np.nan, 2.0, 0.0]], stop_gradient=False)
    x.max(1).sum().backward()
    assert_array_equal(x.grad, [[0, 0.5, 0.5], [1, 0, 0]])


def test_gradient_of_a_long_float16_mean_does_not_vanish():
    x = to_tensor(np.ones(70000, "float16"), stop_gradient=False)
    (x.mean() * 1000).backward()
    assert_allclose(x.grad, 1 / 70, rtol=5e-3)


def test_logsumexp_of_extreme_values():
    x = to_tensor([[1000.0, 1000.0], [-np.inf, -np.inf], [np.inf, 0.0]])
    assert_allclose(x.logsumexp(1), [1000 + np.log(2), -np.inf, np.inf])
    assert float(umiak.zeros([0]).logsumexp()) == -np.inf


def test_variance_far_from_zero_does_not_cancel():
    assert float(to_tensor([10001.0, 10002.0, 10003.0]).var()) == 1


def test_rank_zero_answers_to_its_one_axis():
    x = to_tensor(2.0)
    assert [x.sum(0).shape, x.argmax(-1).shape, x.cumsum(0).shape] == [[], [], []]


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda x: x.sum(2), ValueError, "sum: axis 2 is out of range"),
        (lambda x: x.mean([1, -1]), ValueError, "named twice"),
        (lambda x: x[:0].max(), ValueError, "no element to choose"),
        (lambda x: x[:0].argmin(0), ValueError, "argmin: axes"),
        (lambda x: x.argmax(dtype="float32"), ValueError, "int32 or int64"),
        (lambda x: x.astype("complex64").min(), TypeError, "must be real"),
        (lambda x: x.astype("bool").mean(), TypeError, "cast it first"),
        (lambda x: x.var(unbiased=True, correction=2), ValueError, "not both"),
    ],
)
def test_bad_arguments_are_named(call, error, message):
    with pytest.raises(error, match=message):
        call(umiak.ones([2, 3]))
