"""The rarely used functions at the values and sizes that their rows do not reach."""

import math

import numpy as np
import pytest

import umiak as paddle
from tests.operands import leaf
from umiak import to_tensor

INF, NAN = math.inf, math.nan


def doubles(*values):
    return to_tensor(values, "float64")


def assert_is(x, expected, tolerance=1e-12):
    np.testing.assert_allclose(x.numpy(), expected, tolerance)


def test_bessel_functions_reach_the_end_of_the_range():
    assert_is(paddle.i0(doubles(INF, -INF, NAN, 0)), [INF, INF, NAN, 1])
    assert_is(paddle.i1(doubles(INF, -INF, 0)), [INF, -INF, 0])
    assert_is(paddle.i0(doubles(712)).log(), [712 - math.log(2 * math.pi * 712) / 2], 1e-6)
    x = leaf([0.0])
    assert [paddle.grad(f(x), x)[0].item() for f in (paddle.i1, paddle.i1e)] == [0.5, 0.5]


@pytest.mark.parametrize("shape", [1500, 2500, 10**6])
@pytest.mark.parametrize("deviations", [-3, 0, 0.01, 4])
def test_the_incomplete_gamma_function_is_a_sum_of_poisson_masses(shape, deviations):
    point = shape + deviations * math.sqrt(shape)
    counts = range(shape - 12 * int(math.sqrt(shape)), shape)
    below = math.fsum(math.exp(k * math.log(point) - point - math.lgamma(k + 1)) for k in counts)
    a = leaf([shape])
    upper = paddle.gammaincc(a, doubles(point))
    assert_is(upper, [below], 1e-7)
    assert_is(paddle.gammainc(a, doubles(point)), [1 - below], 1e-6)
    rise = paddle.gammaincc(doubles(shape - 0.01, shape + 0.01), doubles(point)).diff()
    assert_is(paddle.grad(upper, a)[0], rise.numpy() / 0.02, 1e-4)


def test_the_incomplete_gamma_function_at_its_limits():
    shapes, points = doubles(1, 1, 0, INF, -1, 1), doubles(0, INF, 1, 1, 1, -1)
    assert_is(paddle.gammainc(shapes, points), [0, 1, 1, 0, NAN, NAN])


def test_results_that_fit_do_not_overflow_on_the_way():
    assert_is(
        paddle.hypot(doubles(3e200, 3e-200, 0), doubles(4e200, 4e-200, 0)), [5e200, 5e-200, 0]
    )
    assert_is(paddle.hypot(doubles(INF, NAN), doubles(NAN, 1)), [INF, NAN])
    assert_is(paddle.ldexp(to_tensor([2.0**-100]), to_tensor([200])), [2.0**100])
    assert_is(
        paddle.logaddexp(doubles(INF, -INF, 0), doubles(INF, -INF, -50)),
        [INF, -INF, 1.9287498479639178e-22],
    )
    assert_is(
        paddle.logcumsumexp(doubles(-INF, -INF, 1e4, INF, INF, NAN)),
        [-INF, -INF, 1e4, INF, INF, NAN],
    )
    assert_is(paddle.median(doubles(1e308, 1.5e308)), 1.25e308)
    assert_is(paddle.quantile(doubles(1, INF, INF), [0, 0.25, 0.75]), [1, INF, INF])
    assert paddle.logit(to_tensor([1.0], "float16"), 1e-6).item() == pytest.approx(13.8, 0.01)
    assert paddle.nan_to_num(doubles(INF)).item() == np.finfo("float64").max


def test_logcumsumexp_has_a_gradient_after_masked_elements():
    x = leaf([-INF, -INF, 0, 0])
    assert_is(paddle.grad(paddle.logcumsumexp(x)[2:], x)[0], [0, 0, 1.5, 0.5])


@pytest.mark.parametrize("dtype", ["float16", "float32", "float64"])
def test_frexp_and_nextafter_are_exact(dtype):
    limits = np.finfo(dtype)
    x = np.array([0, 1, -1, limits.max, limits.smallest_subnormal, INF, -INF, NAN], dtype)
    np.testing.assert_array_equal(paddle.frexp(to_tensor(x))[0], np.frexp(x)[0])
    with np.errstate(all="ignore"):
        expected = np.nextafter(x[:, None], x)
    np.testing.assert_array_equal(paddle.nextafter(to_tensor(x[:, None]), to_tensor(x)), expected)


@pytest.mark.parametrize("shape", [(1, 3000, 1), (3, 40, 70)])
def test_long_and_wide_scans(shape, rng):
    x = rng.normal(size=shape)
    assert_is(paddle.cummax(to_tensor(x), 1)[0], np.maximum.accumulate(x, 1))
    assert_is(paddle.logcumsumexp(to_tensor(x), 1), np.logaddexp.accumulate(x, 1), 1e-9)


def test_nan_is_highest_in_a_search_and_wins_a_scan():
    assert paddle.searchsorted(doubles(1, INF, NAN), doubles(-INF, INF, NAN)).tolist() == [0, 1, 2]
    assert paddle.searchsorted(to_tensor([2**24 + 1]), to_tensor([2.0**24]), right=True) == 0
    assert paddle.cummin(doubles(1, NAN, 0, NAN))[1].tolist() == [0, 1, 1, 3]
    assert paddle.isin(doubles(NAN, INF), doubles(NAN, INF)).tolist() == [False, True]


def test_the_statistics_of_nothing():
    assert_is(paddle.median(paddle.zeros([0, 2]), 0), [NAN, NAN])
    assert paddle.nanmedian(doubles(NAN, NAN), 0, mode="min")[1] == -1
    assert paddle.histogram(paddle.zeros([0]), 2).tolist() == [0, 0]
    assert paddle.histogram(doubles(0, NAN, 1, 1), 2).tolist() == [1, 2]
    assert [x.shape for x in paddle.unique_consecutive(paddle.zeros([0]), True, True)] == [[0]] * 3


def test_a_diagonal_and_a_window_are_views_that_take_writes():
    x = paddle.zeros([3, 3])
    x.diagonal(1)[:] = 1
    x.unfold(0, 1, 2)[1] += 5
    x.as_strided([1], [1], 4 * 3)[0] = 9
    assert x.tolist() == [[0, 1, 0], [9, 0, 1], [5, 5, 5]]
    assert paddle.zeros([4, 3]).fill_diagonal_(1, -1).sum() == 3


def test_as_strided_reaches_its_base_and_no_further():
    x = leaf(np.arange(6.0))
    row = (x * 1).reshape([2, 3])[1]
    assert row.offset == 24
    view = row.as_strided([2, 2], [1, 1], 8)
    assert view.tolist() == [[1, 2], [2, 3]]
    assert paddle.grad(view, x)[0].tolist() == [0, 1, 2, 1, 0, 0]
    for layout in ([7], [1], 0), ([2], [-1], 0), ([1], [1], 48), ([2], [2**62], 0):
        with pytest.raises(ValueError, match="outside"):
            row.as_strided(*layout)


def test_overlapping_windows_refuse_a_history_that_they_could_not_follow():
    x = leaf([1, 2, 3]) * 1
    windows = x.unfold(0, 2, 1)
    x[0] = 5
    with pytest.raises(ValueError, match="overlaps"):
        windows.sum().backward()


def test_too_few_values_or_positions_are_refused():
    x = paddle.zeros([3])
    with pytest.raises(ValueError, match="needs 3 values, got 2"):
        x.masked_scatter(x == 0, x[:2])
    with pytest.raises(IndexError):
        x.narrow(0, 2, 2)
    with pytest.raises(ValueError, match="out of range"):
        x.take(to_tensor([-4]))


def test_crop_takes_its_sizes_and_offsets_as_tensors():
    assert paddle.crop(paddle.arange(5), to_tensor([2]), to_tensor([1])).tolist() == [1, 2]


def test_twins_that_change_more_than_values():
    x = paddle.arange(6, dtype="int32").reshape([2, 3])
    assert paddle.where_(x > 1, x, -x) is x
    assert x.transpose_([1, 0]).tolist() == [[0, 3], [-1, 4], [2, 5]]
    assert (x.cumsum_().tolist(), x.dtype) == ([0, 3, 2, 6, 8, 13], paddle.int32)
    assert x.cast_("float64").dtype == x.dtype == paddle.float64
    step = to_tensor([1])
    assert paddle.increment(step, 2) is step
    assert step.tolist() == [3]
    assert paddle.broadcast_shapes([2, 1], [3], []) == [2, 3]
