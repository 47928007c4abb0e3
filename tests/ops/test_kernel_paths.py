"""Sizes at which a kernel takes another path than the op table's small samples do."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import umiak
from tests.ops.table import decode, encode
from umiak import to_tensor
from umiak.nn import functional

VIEWS = {
    "contiguous": to_tensor,
    "transposed": lambda array: to_tensor(array.T.copy()).T,
    "stepped": lambda array: to_tensor(array.repeat(2, -1))[..., ::2],
}
views = pytest.mark.parametrize("view", VIEWS.values(), ids=VIEWS)


def whole_numbers(rng, *shape, dtype="float32"):
    return rng.integers(-9, 10, shape).astype(dtype)


@views
@pytest.mark.parametrize("shape", [(40000, 1), (9001, 7), (37, 1100), (5, 300, 6)])
def test_columns_of_many_rows_are_read_and_written(rng, view, shape, thread_counts):
    x, ids = whole_numbers(rng, *shape), rng.integers(-shape[-1], shape[-1], 11)
    updates = whole_numbers(rng, *shape[:-1], 11)
    added, assigned = x.copy(), x.copy()
    np.add.at(added, (..., ids), updates)
    assigned[..., ids] = updates
    for _ in thread_counts:
        assert_array_equal(umiak.index_select(view(x), to_tensor(ids), -1).numpy(), x[..., ids])
        target = view(x)
        assert_array_equal(target.index_add(to_tensor(ids), -1, view(updates)).numpy(), added)
        target[..., to_tensor(ids)] = view(updates)
        assert_array_equal(target.numpy(), assigned)


@views
@pytest.mark.parametrize("axis", [0, 1, 2])
@pytest.mark.parametrize(("index", "lowest"), [("int64", 0), ("int32", 0), ("int64", -5)])
def test_each_element_has_its_own_index(rng, view, axis, index, lowest, thread_counts):
    x, updates = whole_numbers(rng, 2, 50, 9, 130)
    ids = rng.integers(lowest, x.shape[axis], x.shape).astype(index)
    places = list(np.indices(x.shape))
    places[axis] = ids
    added, assigned = x.copy(), x.copy()
    np.add.at(added, tuple(places), updates)
    assigned[tuple(places)] = updates
    for _ in thread_counts:
        assert_array_equal(view(x).take_along_axis(view(ids), axis).numpy(), x[tuple(places)])
        for reduce, expected in (("add", added), ("assign", assigned)):
            out = view(x).put_along_axis(view(ids), view(updates), axis, reduce)
            assert_array_equal(out.numpy(), expected)


@pytest.mark.cpu_only
@pytest.mark.parametrize("index", ["int32", "int64"])
@pytest.mark.parametrize(
    ("shape", "dtype"),
    [((130_001, 17), "float32"), ((50_003, 2, 32), "float64"), ((300, 8192), "float32")],
)
def test_a_large_sum_of_rows_follows_index_order(rng, shape, dtype, index, thread_counts):
    x = rng.random(shape, dtype)
    ids = np.minimum(rng.zipf(1.1, shape[0] // 3), shape[0]).astype(index) - 1
    updates = rng.random((len(ids), *shape[1:]), dtype)
    added, summed = x.copy(), np.zeros_like(x)
    np.add.at(added, ids, updates)
    np.add.at(summed, ids, updates)
    table, ids, updates = to_tensor(x, stop_gradient=False), to_tensor(ids), to_tensor(updates)
    for _ in thread_counts:
        assert np.array_equal(umiak.index_add(table, ids, 0, updates), added)
        assert np.array_equal(umiak.grad(umiak.gather(table, ids), table, updates)[0], summed)
    assert np.array_equal(table, x)
    ids[-1] = shape[0]
    with pytest.raises(IndexError, match=f"index {shape[0]} at position {len(ids) - 1} "):
        umiak.index_add(table, ids, 0, updates)


def test_the_last_index_of_many_is_checked():
    x, ids = umiak.ones([300, 200]), umiak.zeros([300, 200], "int64")
    ids[-1, -1] = 200
    for call in (lambda: x.take_along_axis(ids, 1), lambda: x.put_along_axis(ids, 1.0, 1)):
        with pytest.raises(IndexError, match="index 200"):
            call()


@views
@pytest.mark.parametrize("dtype", ["float32", "float64", "int64"])
def test_short_rows_with_ties_are_ranked_stably(rng, view, dtype):
    for length in (1, 2, 3, 4, 5, 7, 8, 9, 31, 32, 33, 63, 64, 65):
        x = whole_numbers(rng, 20, length, dtype=dtype)
        rising, falling = x.argsort(1, kind="stable"), (-x).argsort(1, kind="stable")
        assert_array_equal(view(x).argsort(1, stable=True).numpy(), rising)
        k = (length + 1) // 2
        values, places = view(x).topk(k)
        assert_array_equal(places.numpy(), falling[:, :k])
        assert_array_equal(values.numpy(), -np.sort(-x)[:, :k])


@pytest.mark.parametrize("period", [1, 64, 512, 100000])
def test_the_best_of_a_long_row_are_found_wherever_they_lie(period):
    x = (np.arange(100000) % period).astype("float32")
    for largest, keys in ((True, -x), (False, x)):
        places = to_tensor(x).topk(10, largest=largest)[1]
        assert_array_equal(places.numpy(), keys.argsort(kind="stable")[:10])


@pytest.mark.parametrize(
    ("low", "high"), [(-50, 50), (0, 15000), (2**63 - 9, 2**63 - 1), (-(2**63), 2**63 - 1)]
)
def test_unique_integers_are_found_however_far_apart(rng, low, high):
    x = rng.integers(low, high, 5000, endpoint=True)
    x[-2:] = low, high
    found = to_tensor(x).unique(True, True, True)
    for own, expected in zip(found, np.unique(x, True, True, True), strict=True):
        assert_array_equal(own.numpy(), expected)


@views
@pytest.mark.parametrize("dtype", ["float16", "bfloat16"])
@pytest.mark.parametrize("shape", [(300, 3), (300, 67), (2, 40001)])
def test_halves_are_reduced_in_float32(rng, view, dtype, shape):
    x = whole_numbers(rng, *shape)
    for axis in (0, 1):
        own = view(encode(x, dtype))
        assert_array_equal(own.sum(axis).numpy(), encode(x.sum(axis), dtype))
        assert_array_equal(decode(own.min(axis).numpy()), x.min(axis))
        assert_array_equal(own.argmax(axis).numpy(), x.argmax(axis))


@views
@pytest.mark.parametrize(
    ("dtype", "size"), [("float16", 1e3), ("bfloat16", 1), ("bfloat16", 1e30), ("bfloat16", 1e-30)]
)
@pytest.mark.parametrize("shape", [(300, 1), (300, 67), (2, 40001)])
def test_norms_of_halves_are_taken_in_float32(rng, view, dtype, size, shape):
    x = encode(whole_numbers(rng, *shape) * size / max(shape) ** 0.5, dtype)
    for axis, p in ((0, 2), (1, 2), (1, 3), (1, 0)):
        expected = np.linalg.norm(decode(x).astype("float64"), p, axis)
        assert_allclose(decode(view(x).norm(p, axis).numpy()), expected, 2**-8)


def test_float16_converts_as_numpy_does(rng):
    every = np.arange(2**16, dtype="uint16").view("float16")
    assert_array_equal(to_tensor(every).astype("float32").numpy(), every.astype("float32"))
    wide = rng.integers(0, 2**32, 100003, "uint32").view("float32")
    with np.errstate(over="ignore", invalid="ignore"):
        assert_array_equal(to_tensor(wide).astype("float16").numpy(), wide.astype("float16"))


@views
@pytest.mark.parametrize("width", [3, 33, 127, 128])
def test_dist_from_one_short_row(rng, view, width):
    x, y = whole_numbers(rng, 1500, width), whole_numbers(rng, width)
    assert umiak.dist(view(x), to_tensor(y), 1).item() == np.abs(x - y).sum()


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_softmax_keeps_a_nan_wherever_it_lies_and_takes_any_range(dtype):
    x = np.where(np.eye(45), np.nan, 1).astype(dtype)
    for function in (functional.softmax, functional.log_softmax):
        for axis in (0, 1):
            assert function(to_tensor(x), axis).isnan().all()
    row = np.array([0, -1, -80, -87.5, -100, -705, -720, -1e30, -np.inf] * 3, dtype)
    expected = np.maximum(row - np.log(np.exp(row.astype("float64")).sum()), -1e15)
    assert_allclose(functional.log_softmax(to_tensor(row)).numpy(), expected, rtol=1e-6)
