import numpy as np

import umiak
from tests.ops.table import (
    ALL,
    FLOATS,
    INEXACT,
    NUMBERS,
    REALS,
    Args,
    Given,
    Row,
    Unlike,
    X,
    in_place,
)

I = np.array  # noqa: E741
NONE = np.zeros(0, "int64")
MASK = I([[True, False, True], [False, False, True]])
s_ = np.s_
OVERWRITTEN = "gradient of updates that a later one overwrote"
SPREAD = "gradient of a value that is broadcast or masked into a tensor"
IN_DOUBLES = "gradient of a float64 `v` in `x[index] = v`"
FROM_THE_END = "gradient at a negative index"


def coordinates(index):
    return tuple(np.moveaxis(index, -1, 0))


def gather(x, index, axis=0):
    return np.take(x, index[:, 0] if index.ndim == 2 else index, axis)


def gather_nd(x, index):
    if index.shape[-1] == 0:
        return np.broadcast_to(x, index.shape[:-1] + x.shape)
    return x[coordinates(index)]


def take_along_axis(x, index, axis, broadcast=True):
    if not broadcast:
        x = x[tuple(s_[:] if i == axis % x.ndim else s_[:n] for i, n in enumerate(index.shape))]
    return np.take_along_axis(x, index, axis)


def put(x, key, value):
    out = x.copy()
    out[key] = value
    return out


def add_at(x, key, value):
    out = x.copy()
    np.add.at(out, key, value)
    return out


def on_axis(index, axis, x):
    return (s_[:],) * (axis % x.ndim) + (index,)


def scatter(x, index, updates, overwrite=True):
    if index.ndim:
        index, updates = index.ravel(), updates[: len(index)]
    return put(x, index, updates) if overwrite else add_at(put(x, index, 0), index, updates)


def scatter_nd_add(x, index, updates):
    if index.shape[-1] == 0:
        return x + updates.sum(0, dtype=x.dtype)
    return add_at(x, coordinates(index), updates)


def put_along_axis(x, index, values, axis, reduce="assign", include_self=True, broadcast=True):
    axis %= x.ndim
    if broadcast:
        index = np.broadcast_to(index, (*x.shape[:axis], index.shape[axis], *x.shape[axis + 1 :]))
        values = np.broadcast_to(values, index.shape)
    terms = {}
    for at in np.ndindex(index.shape):
        target = (*at[:axis], index[at] % x.shape[axis], *at[axis + 1 :])
        terms.setdefault(target, [x[target]] if include_self else []).append(values[at])
    whole = x.dtype.kind in "iu"
    fold = {
        "assign": lambda found: found[-1],
        "add": np.sum,
        "mul": np.prod,
        "mean": lambda found: np.sum(found) // len(found) if whole else np.mean(found),
        "amax": np.max,
        "amin": np.min,
    }[reduce]
    out = x.copy()
    for target, found in terms.items():
        out[target] = np.asarray(fold(found)).astype(x.dtype)
    return out


def index_put(x, indices, value, accumulate=False):
    return (add_at if accumulate else put)(x, tuple(indices), value)


def strided_slice(x, axes, starts, ends, strides=None):
    key = [s_[:]] * x.ndim
    for i, axis in enumerate(axes):
        key[axis] = s_[starts[i] : ends[i] : strides and strides[i]]
    return x[tuple(key)]


def embedding(ids, table, padding_idx=None, max_norm=None, norm_type=2, *gradient_options):
    if max_norm is not None:
        table = table * np.minimum(1, max_norm / np.linalg.norm(table, norm_type, 1, keepdims=True))
    if padding_idx is None:
        return table[ids]
    return table[ids] * (ids != padding_idx % len(table))[..., None]


def in_place_row(row):
    method = row.op + "_"
    name = row.name.replace(row.op, method)
    return Row(name, row.reference, row.samples, row.dtypes, call=in_place(method))


def assigned(x, key, value):
    out = x.clone()
    out[key] = value
    return out


def puts(*reductions):
    index = I([[2, 0, 2, 2], [1, 1, 1, 0]])
    return [
        Args(X(2, 3), index, X(2, 4), 1, reduce, include_self)
        for reduce in reductions
        for include_self in (True, False)
    ]


WRITES = [
    Row(
        "scatter",
        scatter,
        [
            (X(4, 2), I([3, 0, 1]), X(3, 2)),
            Unlike(OVERWRITTEN, (X(4, 2), I([3, 0, 3]), X(3, 2))),
            (X(4, 2), I([[3], [-4], [3]], "int32"), X(3, 2), False),
            Unlike(OVERWRITTEN, (X(4), I([1]), X(3))),
            (X(4, 2), I(2), X(2)),
            (X(4, 2), NONE, X(0, 2)),
        ],
        NUMBERS,
    ),
    Row(
        "index_add",
        lambda x, index, axis, value, alpha=1: add_at(x, on_axis(index, axis, x), alpha * value),
        [(X(3, 2), I([2, 2, -3]), 0, X(3, 2)), (X(2, 3, 2), I([1, 1], "int32"), -2, X(2, 2, 2), 2)],
        NUMBERS,
    ),
    Row(
        "index_fill",
        lambda x, index, axis, value: put(x, on_axis(index, axis, x), value),
        [
            (X(3, 4), I([3, 0, 3]), 1, 1),
            (X(3, 2), I([1, 0]), 0, X()),
            Unlike(OVERWRITTEN, (X(3, 2), I([1, 1]), 0, X())),
        ],
        ALL,
    ),
    Row(
        "index_put",
        index_put,
        [
            (X(3, 4), (I([0, 2, 0]), I([1, 1, 3])), X(3)),
            Unlike(OVERWRITTEN, (X(3, 4), (I([0, 2, 0]), I([1, 1, 1])), X(3))),
            (X(3, 4), (I([0, 2, 0]),), X(4), True),
            (X(2, 3), (MASK,), X(3), True),
        ],
        NUMBERS,
    ),
    Row(
        "put_along_axis",
        put_along_axis,
        [
            *puts("assign", "add", "mul"),
            Unlike(SPREAD, (X(3, 2), I([[2], [2]]), X(1, 2), 0, "add")),
            Unlike(FROM_THE_END, (X(3), I([2, -1, 0]), X(3), 0, "add")),
            (X(3, 2), I([[1, 0]]), 2, 0),
            Unlike(SPREAD, Args(X(3, 4), I([[1, 1]]), X(2, 3), 1, "add", broadcast=False)),
        ],
        NUMBERS,
    ),
    Row("put_along_axis:ordered", put_along_axis, puts("amax", "amin", "mean"), REALS),
    Row(
        "masked_fill",
        lambda x, mask, value: np.where(mask, np.asarray(value).astype(x.dtype), x),
        [
            (X(2, 3), MASK, 1),
            (X(3), np.int32([0, 2, -1]), 1),
            Unlike(SPREAD, (X(2, 2, 3), MASK, X())),
        ],
        ALL,
    ),
]

ROWS = [
    *WRITES,
    *map(in_place_row, WRITES),
    Row(
        "gather",
        gather,
        [
            (X(4, 2), I([3, 0, -1])),
            (X(2, 4, 3), I([[1], [1]], "int32"), 1),
            (X(2, 5), I([4, 4, 0]), -1),
            (X(3, 2), I(1)),
            (X(3, 2), NONE),
            (X(3, 0), I([2])),
        ],
        ALL,
    ),
    Row(
        "index_select",
        gather,
        [
            (X(4, 2), I([3, 0, 3])),
            Unlike(FROM_THE_END, (X(4, 2), I([3, -4, 3]))),
            (X(2, 3), I([2], "int32"), 1),
        ],
        ALL,
    ),
    Row(
        "gather_nd",
        gather_nd,
        [
            (X(2, 3), I([[1, 2], [0, -1], [1, 2]])),
            (X(2, 3, 2), I([[[1, 0]], [[0, 2]]], "int32")),
            (X(3, 2), I([2])),
            (X(3), np.zeros((2, 0), "int64")),
        ],
        ALL,
    ),
    Row(
        "take_along_axis",
        take_along_axis,
        [
            (X(2, 3), I([[2, 2], [0, -1]]), 1),
            (X(2, 3), I([[1], [0], [1]], "int32"), 0),
            (X(1, 3), I([[1], [2]]), -1),
            (X(3, 3), I([[1, 1]]), 1, False),
        ],
        ALL,
    ),
    Row("index_sample", lambda x, i: np.take_along_axis(x, i, 1), [(X(2, 3), I([[2, 2], [0, 1]]))]),
    Row(
        "masked_select",
        lambda x, mask: (lambda x, mask: x[mask])(*np.broadcast_arrays(x, mask)),
        [(X(2, 3), MASK), (X(3), MASK), (X(2, 2, 3), MASK), (X(2), I([False, False]))],
        ALL,
    ),
    Row(
        "repeat_interleave",
        lambda *args, output_size=None: np.repeat(*args),
        [Args(X(2), I([1, 2]), output_size=3), (X(2, 2), 2), (X(2, 3), I([2, 0, 1]), 1), (X(2), 0)],
        ALL,
    ),
    Row("roll", np.roll, [(X(2, 3), 2), (X(2, 3), [-1, 7], [0, 1]), (X(0, 2), 1, 0)], ALL),
    Row("slice", strided_slice, [(X(3, 4), [1, 0], [1, -2], [99, -1]), (X(3), [0], [2], [1])], ALL),
    Row("strided_slice", strided_slice, [(X(3, 5), [0, 1], [2, 0], [-9, 5], [-1, 2])], ALL),
    Row(
        "scatter_nd_add",
        scatter_nd_add,
        [
            (X(2, 3), I([[1, 2], [0, -1], [1, 2]]), X(3)),
            (X(3, 2), I([[[2], [2]]], "int32"), X(1, 2, 2)),
            Unlike(
                "`scatter_nd_add` with no coordinates", (X(3), np.zeros((2, 0), "int64"), X(2, 3))
            ),
        ],
        NUMBERS,
    ),
    Row(
        "scatter_nd",
        lambda index, values, shape: scatter_nd_add(np.zeros(shape, values.dtype), index, values),
        [(I([[1], [1], [0]]), X(3, 2), [3, 2])],
        NUMBERS,
    ),
    Row(
        "put_along_axis:zero factors",
        put_along_axis,
        [
            Unlike(
                "gradient of a product at a zero",
                (X(3), I([0, 0, 1, 1, 1]), Given([0.0, 2, 0, 0, 3]), 0, "mul"),
            )
        ],
        FLOATS,
        order=1,
    ),
    Row(
        "getitem",
        lambda x, key: x[key],
        [
            (X(3, 4), s_[1, ::-2]),
            (X(2, 3, 2), (..., None, 0)),
            (X(3, 4), (I([2, 2]), s_[1:3])),
            (X(2, 3, 2), (I([[1], [0]]), s_[:], I([0, 0]))),
            (X(2, 2, 3), (s_[:], MASK)),
            Unlike("a mask of several axes beside an index tensor", (X(2, 3, 2), (MASK, I([1])))),
        ],
        ALL,
        call=lambda x, key: x[key],
    ),
    Row(
        "setitem",
        put,
        [
            (X(3, 4), s_[1, ::-2], X(2)),
            (X(3, 4), s_[1:], X(1, 1, 4)),
            Unlike(IN_DOUBLES, (X(3, 4), I([2, 0]), X(2, 4))),
            Unlike(IN_DOUBLES, (X(3, 4), (I([2, 0]), s_[1:3]), X(2, 2))),
            Unlike(OVERWRITTEN, (X(3, 4), (I([2, 0, 2]), s_[1:3]), X(3, 2))),
            Unlike(SPREAD, (X(3, 4), (s_[:], I([1, 1])), X(3, 1))),
            Unlike(SPREAD, (X(2, 3), MASK, X(3))),
            Unlike(SPREAD, (X(2, 3, 2), MASK, X())),
        ],
        ALL,
        call=assigned,
    ),
    Row(
        "functional.embedding",
        embedding,
        [(I([[3, 0], [3, 1]]), X(4, 2)), (I([3, 0, 3], "int32"), X(4, 2), -1), (NONE, X(4, 2))],
        INEXACT,
    ),
    # The gradients are sparse or rescaled, and test_sparse.py holds them.
    Row(
        "functional.embedding:options",
        embedding,
        [
            (I([3, 0, 3]), X(4, 2), None, None, 2.0, *options)
            for options in [(True,), (False, True)]
        ],
        order=0,
    ),
    Row(
        "functional.embedding:max_norm",
        embedding,
        [(I([3, 0, 3]), X(4, 2), None, 1.5, 1.0)],
        call=lambda ids, table, *rest: umiak.nn.functional.embedding(ids, table.clone(), *rest),
        order=0,
    ),
    Row(
        "functional.one_hot",
        lambda x, classes=-1: np.eye(x.max() + 1 if classes < 0 else classes)[x],
        [(I([[2, 0]]), 4), (I([1, 0], "int32"),), (I(1), 2)],
        ["float32"],
    ),
]
