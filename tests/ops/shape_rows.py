import numpy as np

import umiak
from tests.ops.table import ALL, Args, Row, Unlike, X, in_place


def unstack(x, axis=0, num=None):
    return list(np.moveaxis(x, axis, 0))


def unsqueeze(x, axes):
    for axis in np.atleast_1d(axes):
        x = np.expand_dims(x, axis)
    return x


def flatten(x, first=0, last=-1):
    return x.reshape(*x.shape[:first], -1, *x.shape[last:][1:])


RESHAPES = [(X(2, 3), [3, 2]), (X(2, 3, 2), [-1, 4]), (X(1), []), (X(0, 3), [3, 0])]
SQUEEZES = [X(1, 3, 1), (X(1, 3, 1), -1), (X(1, 3, 1), (0, 2))]
UNSQUEEZES = [(X(2, 3), 1), (X(2, 3), [2, 0]), (X(), [0, -1])]
FLATTENS = [X(2, 3), (X(2, 3, 2, 2), 1, 2), X()]
EXPANDS = [(X(3), [2, 3]), (X(2, 1), [3, 2, 4]), (X(), [2]), (X(1), [0])]

ROWS = [
    Row("reshape", np.reshape, RESHAPES, ALL),
    Row("reshape:zero", lambda x, _: x.reshape(2, 6), [(X(2, 3, 2), [0, -1])]),
    Row("reshape_", np.reshape, RESHAPES, call=in_place("reshape_")),
    Row("view", np.reshape, RESHAPES, call=in_place("view")),
    Row(
        "view:keyword",
        lambda x, shape_or_dtype: x.reshape(shape_or_dtype),
        [Args(X(2, 3), shape_or_dtype=[6])],
        ["float32"],
        call=in_place("view"),
    ),
    Row("squeeze", np.squeeze, SQUEEZES, ALL),
    Row("squeeze_", np.squeeze, SQUEEZES, call=in_place("squeeze_")),
    Row("unsqueeze", unsqueeze, UNSQUEEZES, ALL),
    Row("unsqueeze_", unsqueeze, UNSQUEEZES, call=in_place("unsqueeze_")),
    Row("flatten", flatten, FLATTENS, ALL),
    Row("flatten_", flatten, FLATTENS, call=in_place("flatten_")),
    Row("transpose", np.transpose, [(X(2, 3, 4), [1, -1, 0]), (X(2, 3), [0, 1]), (X(), [])], ALL),
    Row("transpose:keyword", lambda x, perm: x.transpose(perm), [Args(X(2, 3), perm=[1, 0])]),
    Row("transpose:pair", np.swapaxes, [(X(2, 3), 0, 1), (X(2, 3, 2), 1, 2)]),
    Row("permute", lambda x, *order: x.transpose(*order), [(X(2, 3, 2), 1, 2, 0)]),
    Row(
        "swapaxes:perm",
        lambda x, perm: x.transpose(perm),
        [Args(X(2, 3), perm=[1, 0])],
        ["float32"],
    ),
    Row("swapaxes", np.swapaxes, [(X(2, 3, 4), 0, -1)], ALL),
    Row("moveaxis", np.moveaxis, [(X(2, 3, 4), 0, -1), (X(2, 3, 4), [0, 2], [1, 0])], ALL),
    Row("t", np.transpose, [X(2, 3), Unlike("return a view, where Paddle returns", X(3))], ALL),
    Row("T", np.transpose, [X(2, 3, 4)], call=lambda x: x.T),
    Row("mT", lambda x: x.swapaxes(-1, -2), [X(2, 3, 4)], call=lambda x: x.mT),
    Row("flip", np.flip, [(X(2, 3), 1), (X(2, 3, 2), (0, -1)), (X(0, 2), 0)], ALL),
    Row("expand", np.broadcast_to, EXPANDS, ALL),
    Row("expand:keep", lambda x, _: np.broadcast_to(x, (2, 3)), [(X(2, 1), [-1, 3])]),
    Row("broadcast_to", np.broadcast_to, EXPANDS, ALL),
    Row("expand_as", lambda x, y: np.broadcast_to(x, y.shape), [(X(3), X(2, 3, grad=False))], ALL),
    Row(
        "broadcast_tensors",
        lambda tensors: np.broadcast_arrays(*tensors),
        [Args([X(2, 1), X(3), X()])],
        ALL,
    ),
    Row(
        "tile",
        np.tile,
        [(X(2, 3), [2]), (X(2, 1), [2, 2, 3]), (X(2), [1]), (X(2), [0]), (X(), [3])],
        ALL,
    ),
    Row(
        "concat",
        np.concatenate,
        [Args([X(2, 3), X(1, 3)]), Args([X(2, 1, 2), X(2, 0, 2), X(2, 3, 2)], axis=-2)],
        ALL,
    ),
    Row("stack", np.stack, [Args([X(2, 3), X(2, 3)], axis=-1), Args([X(), X(), X()])], ALL),
    Row("split", np.split, [(X(4, 2), 2), (X(2, 6), 3, -1)], ALL),
    Row("split:sections", lambda x, _: np.split(x, [1, 1, 4]), [(X(6, 2), [1, 0, -1, 2])]),
    Row("split:unused", lambda x: x[2:4], [X(6)], call=lambda x: umiak.split(x, 3)[1]),
    Row("chunk", np.split, [(X(2, 6), 2, 1)], ALL),
    Row("unstack", unstack, [X(3), (X(2, 3, 2), 1, 3)], ALL),
    Row("unbind", unstack, [X(3, 2), (X(2, 3), -1)], ALL),
]
