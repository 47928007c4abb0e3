"""Cases for creating, reshaping and joining tensors."""

import numpy as np
import paddle as p
import paddle.nn.functional as F

from tests.importing.model_table import OPEN, X, case, ints

case(
    "constants",
    lambda x: [
        x + p.full([3], 0.1),
        p.full([2], 2**40 + 1, "int64"),
        p.full([], -np.inf),
        p.ones([1], "bool"),
        p.assign(np.array([1.5, np.inf], "float32")),
        p.assign(ints(1, -2)),
        p.full_like(x, 2, "int32"),
        p.zeros_like(x),
        p.arange(1, 8, 3),
        p.arange(0, 1, 0.25, "float32"),
        p.linspace(-1, 1, 4),
        p.eye(2, 3),
    ],
    [3],
)
case(
    "computed_constants",
    lambda x: [
        p.full([p.shape(x)[0], 2], 1.5),
        p.ones(p.shape(x)),
        p.arange(p.shape(x)[2]),
        p.full([2], x.reshape([-1])[0]),
    ],
    OPEN,
)
case(
    "random_shapes",
    lambda x: [x, p.rand([2]) < 1, p.shape(p.randn([3, 1])), p.randint(4, 5, [2])],
    [1],
)
case(
    "triangles",
    lambda x: [
        p.tril(x),
        p.triu(x, 1),
        p.diag(x[0], -1),
        p.diag(x[0, 0], 1, 2),
        p.trace(x[0]),
        p.diagonal(x, 1, 2, 1),
        p.diagonal(x, -1),
    ],
    X,
)
case(
    "views",
    lambda x: [
        x.reshape([0, -1]),
        x.reshape([p.shape(x)[2], -1, 3]),
        x.reshape(p.shape(x)[::-1]),
        x.flatten(),
        x.flatten(1, 2),
        x.unsqueeze([0, -1]),
        x[:1, :1].squeeze([0, 1]),
        x[:1, :1, :1].squeeze(),
        x.transpose([2, 0, 1]),
        p.moveaxis(x, 0, 2),
        p.shape(x),
        p.numel(x),
        p.is_empty(x),
    ],
    OPEN,
)
case(
    "joins",
    lambda x: [
        p.concat([x, x * 2], -1),
        p.stack([x, x * 2], 1),
        p.split(x, 3, 1),
        p.split(x, [1, -1], 2),
        p.split(x, [p.shape(x)[0], -1], 2),
        p.unbind(x, 1),
        p.unstack(x, 1),
    ],
    OPEN,
)
case(
    "repeats",
    lambda x, v: [
        x.expand([2, -1, -1, -1]),
        v.expand([p.shape(x)[0], 2]),
        p.expand_as(v, p.ones([3, 2])),
        x.tile([2, 1]),
        v.tile([p.shape(x)[0], 2]),
        p.meshgrid(v, x[0, :, 0]),
        p.broadcast_tensors([v, v.unsqueeze(1)]),
        p.repeat_interleave(x, 2, 1),
        p.repeat_interleave(v, p.assign(ints(1, 3))),
        p.flip(x, [0, 2]),
        p.roll(x, 2),
        p.roll(x, [1, -1], [1, 2]),
    ],
    OPEN,
    [2],
)
case("expand_to_unknown", lambda v, x: p.expand_as(v, x), [3, 1], OPEN, only=3)
case(
    "empty_batch",
    lambda x: [
        x.reshape([-1, 2]),
        p.concat([x, p.ones([1, 4])]),
        F.softmax(x),
        x[:, 0],
    ],
    [(0, 2), 4],
    only=3,
)
case(
    "rank_0",
    lambda x: [
        x + 1,
        x.sum(),
        x.flatten(),
        x.unsqueeze(0),
        x.reshape([1]),
        p.stack([x, x]),
        x.tile([2]),
        x.expand([2]),
        x.max(0),
        F.softmax(x),
        p.shape(x),
    ],
    [],
)
case("unset", lambda x: [p.shape(p.empty([2, p.shape(x)[0]])), p.shape(p.empty_like(x))], [3])
