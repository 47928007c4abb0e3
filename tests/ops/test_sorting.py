import numpy as np
import pytest
from numpy.testing import assert_array_equal

import umiak
from umiak import to_tensor

SPECIAL = [np.nan, -np.nan, np.inf, -np.inf, 0.0, -0.0, 1e-40, -1.0]
PATTERNS = {
    "random": lambda rng, size: rng.normal(0, 1e6, size),
    "rising": lambda rng, size: np.arange(size) - 50.0,
    "falling": lambda rng, size: 50.0 - np.arange(size),
    "constant": lambda rng, size: np.zeros(size),
    "few values": lambda rng, size: rng.integers(-2, 3, size),
    "periodic": lambda rng, size: np.arange(size) % 64,
}


def order(array, descending):
    """Stable, with NaN highest."""
    _, ranks = np.unique(array, return_inverse=True)
    ranks = ranks.reshape(array.shape)
    return np.argsort(-ranks if descending else ranks, kind="stable")


def check_ranking(array):
    x, length = to_tensor(array), array.shape[-1]
    for descending in (False, True):
        expected = order(array, descending)
        assert_array_equal(x.argsort(descending=descending), expected)
        for k in {1, 3, 5, min(100, length), length // 5, length - 1}:
            values, index = x.topk(k, largest=descending)
            assert_array_equal(index, expected[:, :k])
            assert_array_equal(values, np.take_along_axis(array, expected[:, :k], -1))


@pytest.mark.parametrize("dtype", ["float32", "float64", "int32", "int64"])
@pytest.mark.parametrize("pattern", PATTERNS)
@pytest.mark.parametrize("shape", [(50, 37), (20, 3001), (1, 140_003)], ids=str)
def test_sort_and_topk_are_stable(shape, pattern, dtype):
    values = PATTERNS[pattern](np.random.default_rng(0), np.prod(shape))
    check_ranking(values.reshape(shape).astype(dtype))


@pytest.mark.parametrize("dtype", ["float16", "float32", "float64"])
@pytest.mark.parametrize("length", [30, 5000])
def test_nan_is_highest_and_zeros_are_equal(length, dtype):
    check_ranking(np.random.default_rng(0).choice(SPECIAL, (3, length)).astype(dtype))


@pytest.mark.parametrize("dtype", ["int32", "int64"])
def test_the_limits_of_integers_are_ordered(dtype):
    limits = np.array([np.iinfo(dtype).min, np.iinfo(dtype).max, 0], dtype)
    check_ranking(np.random.default_rng(0).choice(limits, (2, 1000)))


@pytest.mark.parametrize("dtype", ["bool", "int8", "float16", "float32", "int64", "complex64"])
@pytest.mark.parametrize("density", [0, 0.001, 0.5, 1])
@pytest.mark.parametrize("shape", [(150_001,), (401, 401), (50_000, 3), (9, 70, 5, 61)], ids=str)
def test_nonzero_at_any_density(shape, density, dtype):
    array = (np.random.default_rng(0).random(shape) < density).astype(dtype)
    assert_array_equal(to_tensor(array).nonzero(), np.argwhere(array))


def test_nonzero_counts_nan_but_not_negative_zero():
    array = np.tile(np.array([-0.0, np.nan, 1e-45], "float32"), 50)
    assert_array_equal(to_tensor(array).nonzero(), np.argwhere(array))


def test_unique_of_many_ids():
    ids = np.random.default_rng(0).zipf(1.3, 50_000)
    found = to_tensor(ids).unique(True, True, True)
    for got, expected in zip(found, np.unique(ids, True, True, True), strict=True):
        assert_array_equal(got, expected)


def test_unique_keeps_each_nan():
    assert_array_equal(to_tensor([np.nan, 1.0, np.nan, 1.0]).unique(), [1, np.nan, np.nan])


def test_rank_zero_is_a_line_of_one_element():
    values, index = to_tensor(3.0).topk(1)
    assert (values.shape, float(values), int(index)) == ([], 3, 0)


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda x: x.topk(0), ValueError, "at least 1"),
        (lambda x: x.topk(4), ValueError, "has only 3 elements"),
        (lambda x: x.sort(1), ValueError, "axis 1 is out of range"),
        (lambda x: x.astype("complex64").sort(), TypeError, "must be real"),
        (lambda x: x.sum().nonzero(), ValueError, "at least one axis"),
        (lambda x: x.unique(dtype="float32"), TypeError, "int32 or int64"),
        (lambda x: (-x).bincount(), ValueError, "must not be negative"),
        (lambda x: x.astype("float32").bincount(), TypeError, "must hold integers"),
        (lambda x: x.bincount(x[:2]), ValueError, "weights must have shape"),
        (lambda x: (x * (2**63 - 1)).bincount(), ValueError, "overflows"),
    ],
)
def test_bad_arguments_are_named(call, error, message):
    with pytest.raises(error, match=message):
        call(umiak.ones([3], "int64"))
