"""The gather and scatter kernels at sizes that reach their vector, streaming and threaded paths."""

import numpy as np
import pytest

import umiak

T = umiak.to_tensor
WIDTHS = [1, 2, 3, 5, 9, 16, 17, 33, 64, 100]


@pytest.mark.parametrize("dtype", ["int8", "float32", "complex128"])
@pytest.mark.parametrize("width", WIDTHS)
def test_rows_of_any_width_move_whole(width, dtype, rng):
    table = rng.integers(-99, 99, (20_000, width)).astype(dtype)
    index = rng.integers(-20_000, 20_000, 40_000)
    rows = umiak.gather(T(table), T(index))
    np.testing.assert_array_equal(rows.numpy(), table[index])
    updates = table[index[::-1]]
    out = umiak.scatter(T(table), T(index), T(updates))
    table[index] = updates
    np.testing.assert_array_equal(out.numpy(), table)


def test_an_output_beyond_the_caches_is_complete(rng):
    table, index = rng.random((1000, 256), "float32"), rng.integers(0, 1000, 30_000)
    assert np.array_equal(umiak.gather(T(table), T(index)).numpy(), table[index])


@pytest.mark.parametrize("axis", [0, 1, 2])
def test_every_axis_of_a_view_is_gathered_and_added_to(axis, rng):
    a = rng.integers(0, 9, (70, 60, 50)).astype("float32")
    index = rng.integers(0, 50, 90).astype("int32")
    x = T(a.T.copy()).transpose([2, 1, 0])
    taken = np.take(a, index, axis)
    np.testing.assert_array_equal(umiak.gather(x, T(index), axis).numpy(), taken)
    x.index_add_(T(index), axis, T(taken))
    np.add.at(a, (np.s_[:],) * axis + (index,), taken)
    np.testing.assert_array_equal(x.numpy(), a)


@pytest.mark.cpu_only
@pytest.mark.parametrize("width", [1, 7, 64])
def test_sums_follow_index_order_at_any_thread_count(width, rng, thread_counts):
    index = np.minimum(rng.zipf(1.2, 60_000), 5000) - 1
    updates = rng.standard_normal((60_000, width), "float32")
    expected = np.zeros((5000, width), "float32")
    np.add.at(expected, index, updates)
    for _ in thread_counts:
        out = umiak.scatter_nd(T(index[:, None]), T(updates), [5000, width])
        assert np.array_equal(out.numpy(), expected)


@pytest.mark.parametrize("dtype", ["float16", "bfloat16"])
def test_many_16_bit_updates_are_summed_in_float32(dtype):
    index, updates = umiak.zeros([4096, 1], "int64"), umiak.ones([4096], dtype)
    assert umiak.scatter_nd(index, updates, [1]).tolist() == [4096]


@pytest.mark.cpu_only
def test_the_first_bad_index_is_named_and_nothing_is_written(thread_counts):
    index = np.zeros(200_000, "int64")
    index[[70_000, 190_000]] = 10, np.iinfo("int64").min
    x = umiak.zeros([10, 2])
    for _ in thread_counts:
        with pytest.raises(IndexError, match=r"^index_add: index 10 at position 70000 .* size 10$"):
            x.index_add_(T(index), 0, umiak.ones([200_000, 2]))
    assert not x.numpy().any()


@pytest.mark.parametrize("extreme", [np.iinfo("int64").min, np.iinfo("int64").max])
def test_extreme_indices_are_out_of_range(extreme):
    with pytest.raises(IndexError, match=str(extreme)):
        umiak.gather(umiak.zeros([3]), T([extreme]))


def test_an_empty_axis_has_no_valid_index():
    with pytest.raises(IndexError, match="size 0"):
        umiak.gather(umiak.zeros([0, 2]), T([0]))


def test_accumulating_in_place_reads_updates_as_they_were():
    x = T([1.0, 2.0])
    assert x.scatter_(T([1, 1]), x, overwrite=False).tolist() == [1, 3]


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda x: umiak.gather(x, T([0.0])), ValueError, "int32 or int64"),
        (lambda x: umiak.gather(x, T([[0, 1]])), ValueError, r"\[n, 1\]"),
        (lambda x: umiak.gather(x, T([0]), 2), ValueError, "axis 2"),
        (lambda x: umiak.gather(x, [0]), TypeError, "index must be a Tensor, got list"),
        (lambda x: umiak.gather_nd(x, T([[0, 0, 0]])), ValueError, "at most 2"),
        (lambda x: umiak.index_select(x, T([3])), ValueError, "out of range"),
        (lambda x: umiak.take_along_axis(x, T([0]), 0), ValueError, "rank"),
        (lambda x: x.scatter_(T([0, 1]), x[:1], False), ValueError, "updates have"),
        (lambda x: x.scatter_(T([0]), T([[1, 2]])), ValueError, "must be float32"),
        (lambda x: x.put_along_axis_(T([[0]]), 1, 0, "max"), ValueError, "reduce must be"),
        (lambda x: x.put_along_axis_(T([[0, 0, 0]]), 1, 0), ValueError, "broadcast"),
        (lambda x: umiak.masked_select(x, x), ValueError, "must be bool"),
        (lambda x: umiak.repeat_interleave(x, T([1, -1, 1]), 0), ValueError, "negative"),
        (lambda x: umiak.nn.functional.embedding(T([-1]), x), ValueError, "out of range"),
        (lambda x: umiak.nn.functional.one_hot(T([2]), 2), ValueError, "out of range"),
    ],
)
def test_bad_arguments_are_refused(call, error, message):
    x = umiak.ones([3, 2])
    with pytest.raises(error, match=message):
        call(x)
    assert x.numpy().all()


def test_scatter_in_place_may_take_its_index_from_its_target():
    x = umiak.to_tensor([2, 0, 1])
    x.scatter_(x, umiak.to_tensor([10, 20, 30]), overwrite=False)
    assert x.tolist() == [20, 30, 10]


@pytest.mark.parametrize("p", [0, 0.5, 1, 2, np.inf, -np.inf])
def test_embedding_bounds_its_rows_in_any_norm(p):
    table = np.array([[3.0, -4.0], [8.0, 2.0]])
    rows = umiak.nn.functional.embedding(
        umiak.arange(2), umiak.to_tensor(table), max_norm=1.0, norm_type=p
    )
    np.testing.assert_allclose(rows, table / np.linalg.norm(table, p, axis=1, keepdims=True))
