"""Diagonals, windows, and the rarely used ways to reshape, join, split and index."""

import itertools

import numpy as np

import umiak
from tests.ops.table import DTYPE, Args, Row, Unlike, X, in_place

SOME = ("int64", "float32", "float64")
WIDE = ("float32", "float64")


def with_diagonal(x, y, offset=0, axis1=0, axis2=1):
    result = x.copy()
    view = result.diagonal(offset, axis1, axis2)
    view.flags.writeable = True
    view[...] = y
    return result


def diag_embed(x, offset=0, dim1=-2, dim2=-1):
    side = x.shape[-1] + abs(offset)
    matrices = np.zeros((*x.shape[:-1], side, side), x.dtype)
    return np.moveaxis(with_diagonal(matrices, x, offset, -2, -1), [-2, -1], [dim1, dim2])


def fill_diagonal(x, value, offset=0, wrap=False):
    if offset:
        return with_diagonal(x, value, offset)
    result = x.copy()
    np.fill_diagonal(result, value, wrap)
    return result


def block_diag(blocks):
    blocks = [np.atleast_2d(block) for block in blocks]
    result = np.zeros(np.sum([block.shape for block in blocks], 0), blocks[0].dtype)
    row = column = 0
    for block in blocks:
        result[row : row + len(block), column : column + block.shape[1]] = block
        row, column = row + len(block), column + block.shape[1]
    return result


def triangle(indices):
    def reference(row, col, offset=0, dtype="int64"):
        return np.array(indices(row, offset, col), dtype)

    return reference


def unfold(x, axis, size, step):
    windows = np.lib.stride_tricks.sliding_window_view(x, size, axis)
    return windows.take(range(0, windows.shape[axis % x.ndim], step), axis % x.ndim)


def as_strided(x, shape, stride, offset=0):
    return x.ravel()[offset // x.itemsize + np.tensordot(stride, np.indices(shape), 1)]


def narrow(x, dim, start, length):
    return x.take(np.arange(length) + start, dim)


def crop(x, shape, offsets=(0, 0)):
    pairs = zip(offsets, shape, strict=True)
    return x[tuple(slice(start, None if size < 0 else start + size) for start, size in pairs)]


def unflatten(x, axis, shape):
    return x.reshape(*x.shape[:axis], *shape, *x.shape[axis % x.ndim + 1 :])


def written(x, key, values):
    result = x.copy()
    result[key] = values
    return result


def masked_scatter(x, mask, value):
    mask = np.broadcast_to(mask, x.shape)
    return written(x, mask, value.ravel()[: mask.sum()])


def scatter_reduce(x, dim, index, src, reduce="sum", include_self=True):
    groups = {}
    for at in np.ndindex(index.shape):
        place = (*at[:dim], index[at], *at[dim + 1 :])
        groups.setdefault(place, [x[place]] if include_self else []).append(src[at])
    result = x.copy()
    for place, values in groups.items():
        result[place] = getattr(np, reduce)(values)
    return result


def combinations(x, r=2, with_replacement=False):
    choose = itertools.combinations_with_replacement if with_replacement else itertools.combinations
    return np.array(list(choose(x, r)), x.dtype).reshape(-1, r)


def shard_index(ids, index_num, nshards, shard_id, ignore_value=-1):
    size = -(-index_num // nshards)
    return np.where(ids // size == shard_id, ids % size, ignore_value)


def counted(start, end=None, step=1, dtype="float32"):
    start, end = (0, start) if end is None else (start, end)
    return np.arange(start, end + step / 100, step).astype(dtype)


PLANES = [X(3, 4), (X(3, 2), -1), (X(2, 3, 4), 1, 2, 0), (X(2, 2), 5)]
WRITES = [
    Unlike("gradient of the values in `diagonal_scatter`", sample)
    for sample in [(X(3, 4), X(3)), (X(2, 3, 4), X(3, 1), 3, 0, 2), (X(2, 3, 2), X(3, 2), 0, 2, 0)]
]
RANKS = [X(), X(3), (X(2, 3), X(1, 2, 1, 2))]
TRIANGLES = [(3, 3), (2, 4, 1, "int32"), (4, 2, -1)]
PLACES = np.array([[2, 0], [1, 1]])
PARTS = [Args([X(3), X(3)]), Args([X(3, 2), X(3, 2)])]

ROWS = [
    Row("diagonal", np.diagonal, PLANES, SOME),
    Row("trace", np.trace, PLANES, SOME),
    Row("diagonal_scatter", with_diagonal, WRITES, SOME),
    Row(
        "fill_diagonal_tensor",
        with_diagonal,
        WRITES[1:],
        WIDE,
        call=in_place("fill_diagonal_tensor_"),
    ),
    Row(
        "fill_diagonal_",
        fill_diagonal,
        [(X(3, 4), 7), (X(3, 4), 7, 1), (X(5, 2), 7, 0, True), (X(2, 2, 2), 7)],
        WIDE,
        call=in_place("fill_diagonal_"),
    ),
    Row("diag_embed", diag_embed, [X(3), (X(2, 3), -1), (X(3, 2), 1, 2, 0), X(2, 0)], SOME),
    Row("diagflat", np.diagflat, [X(2, 2), (X(3), -1)], WIDE),
    Row("block_diag", block_diag, [Args([X(2, 3), X(2), X()])], WIDE),
    Row("tril_indices", triangle(np.tril_indices), TRIANGLES, ["int64"]),
    Row("triu_indices", triangle(np.triu_indices), TRIANGLES, ["int64"]),
    Row(
        "unfold",
        unfold,
        [(X(5, 2), 0, 2, 3), Unlike("gradient of overlapping", (X(2, 5), -1, 3, 1))],
        SOME,
    ),
    Row(
        "as_strided",
        as_strided,
        [(X(2, 4), [2, 2], [1, 2], 16), Unlike("gradient of overlapping", (X(4), [3, 2], [1, 1]))],
        ["float64"],
        call=lambda x, *layout: umiak.as_strided(x.flatten().clone(), *layout),
    ),
    Row("atleast_1d", np.atleast_1d, RANKS, ["float64"], order=1),
    Row("atleast_2d", np.atleast_2d, RANKS, ["float64"], order=1),
    Row("atleast_3d", np.atleast_3d, RANKS, ["float64"], order=1),
    Row("column_stack", np.column_stack, PARTS, ["float64"], order=1),
    Row("dstack", np.dstack, PARTS, ["float64"], order=1),
    Row(
        "tensor_split",
        np.array_split,
        [(X(7), 3), (X(2), 3), (X(2, 6), [4, 2, -1], 1)],
        ["float64"],
        order=1,
    ),
    Row("vsplit", np.vsplit, [(X(4, 2), 2)], ["float32"], order=0),
    Row("hsplit", np.hsplit, [(X(2, 4), [1]), (X(4), 2)], ["float32"], order=0),
    Row("dsplit", np.dsplit, [(X(2, 1, 4), 2)], ["float32"], order=0),
    Row("narrow", narrow, [(X(4, 2), 0, -3, 2), (X(2, 4), 1, 1, 3)], ["float64"], order=1),
    Row("crop", crop, [(X(3, 4), [2, 2]), (X(3, 4), [2, -1], [1, 1])], ["float64"], order=1),
    Row("unflatten", unflatten, [(X(2, 6), -1, [-1, 2]), (X(4, 2), 0, [2, -1])], ["float64"]),
    Row(
        "view_as",
        lambda x, other: x.reshape(other.shape),
        [(X(2, 3), X(3, 2, grad=False))],
        ["float64"],
        call=lambda x, other: umiak.view_as(x.clone(), other),
    ),
    Row("rot90", np.rot90, [X(2, 3), (X(2, 3), 2), (X(2, 3, 2), -1, [2, 1])], ["float64"], order=1),
    Row("rank", lambda x: np.int32(x.ndim), [X(2, 3)], ["float32"], order=0),
    Row("is_empty", lambda x: x.size == 0, [X(2, 3), X(2, 0)], ["float32"], order=0),
    Row(
        "take",
        lambda x, index, mode="raise": x.take(index, mode=mode),
        [(X(2, 3), PLACES - 1), (X(2, 3), PLACES * 7 - 8, "wrap"), (X(3), PLACES * 3 - 1, "clip")],
        WIDE,
    ),
    Row(
        "multiplex",
        lambda inputs, index: np.stack(inputs)[index.ravel(), range(len(index))],
        [([X(3, 2), X(3, 2)], np.array([[1], [0], [1]], "int32"))],
        WIDE,
    ),
    Row(
        "shard_index",
        shard_index,
        [(np.array([[16], [1], [7]]), 20, 3, 1), (np.array([[16], [1]]), 20, 2, 0, -5)],
        ["int64"],
    ),
    Row("masked_scatter", masked_scatter, [(X(2, 3), np.array([True, False, True]), X(5))], WIDE),
    Row(
        "select_scatter",
        lambda x, values, axis, index: written(x, (slice(None), index), values),
        [(X(2, 3), X(2), 1, -1)],
        WIDE,
    ),
    Row(
        "slice_scatter",
        lambda x, value, *_: written(x, (slice(None), slice(0, 4, 2)), value),
        [(X(2, 5), X(2, 2), [1], [0], [4], [2])],
        WIDE,
    ),
    Row("scatter_add", scatter_reduce, [(X(2, 3), 1, PLACES, X(2, 2))], WIDE),
    Row(
        "scatter_reduce",
        scatter_reduce,
        [(X(2, 3), 1, PLACES, X(2, 2), "sum", False), (X(3, 2), 0, PLACES, X(2, 2), "amax")],
        WIDE,
    ),
    Row(
        "cartesian_prod",
        lambda x: np.array(list(itertools.product(*x))) if len(x) > 1 else x[0],
        [Args([X(2), X(3)]), Args([X(2)])],
        WIDE,
    ),
    Row("combinations", combinations, [X(4), (X(3), 3, True), (X(2), 3)], WIDE),
    Row(
        "logspace",
        lambda start, stop, num, base, dtype: np.logspace(start, stop, num, True, base, dtype),
        [(0, 3, 4, 10.0, DTYPE), (1, 3, 3, 2.0, DTYPE)],
        SOME,
    ),
    Row("range", counted, [(3,), (0, 1, 0.25), (3, 0, -1, "int64")], ["float32"]),
]
