"""Cases for slices, gathers and scatters."""

import numpy as np
import paddle as p
import paddle.nn.functional as F

from tests.importing.model_table import OPEN, Ids, X, case, ints, reals

case(
    "slices",
    lambda x: [
        x[0],
        x[-1, 1],
        x[0, 0, 0],
        x[:, 1:],
        x[..., -2:],
        x[None, :, None],
        x[:, 5:],
        x[:, -9:9],
    ],
    OPEN,
)
case(
    "strided_slices",
    lambda x: [x[::-1], x[..., ::2], x[..., 3:0:-2], x[0, ::-1, 1], x[..., -2::-1]],
    X,
)
case(
    "strided_slice_bounds",
    lambda x: [
        p.strided_slice(x, [0], [a], [b], [c])
        for a, b, c in ((3, -1, -1), (4, -9, -2), (-1, 0, -1), (0, -1, 2))
    ],
    [5],
)
for index in (1, -1):
    case(
        f"computed_slices_{index}",
        lambda x, i: [x[i[0]], x[:, i[0] :], x[..., : i[0]]],
        X,
        ints(index),
    )
case("crop", lambda x: p.crop(x, [1, -1, 2], [1, 1, 1]), X)
case(
    "gathers",
    lambda x, i: [
        p.gather(x, i),
        p.gather(x, i, 2),
        p.gather(x, i[0], 1),
        p.gather(x, i.unsqueeze(1)),
        p.gather_nd(x, i),
        p.gather_nd(x, i.unsqueeze(1)),
        p.index_select(x, i, -1),
        p.index_sample(x[0], i.unsqueeze(1)),
        p.take_along_axis(x, i.reshape([1, 1, 3]), 2),
        x[i],
        x[:, i, i],
        F.one_hot(i, 3),
        F.embedding(i, x[0], 0),
        F.sequence_mask(i + 1),
        F.sequence_mask(i, 3, "float32"),
    ],
    X,
    ints(1, 0, 1),
)
case(
    "masks",
    lambda x: [p.masked_select(x, x > 0), p.nonzero(x > 0), x[x[:, 0, 0] > -9], p.nonzero(x > 9)],
    X,
)
case(
    "scatters",
    lambda x, i, u: [
        p.scatter(x, i, u),
        p.scatter(x, i, u, False),
        p.scatter_nd_add(x, i.unsqueeze(1), u),
        p.index_add(x, i, 0, u),
        p.index_put(x, (i, i // 2), u[:, 0], True),
        *(
            p.put_along_axis(x, p.stack([i, i], 1), u, 0, way)
            for way in ("assign", "add", "mul", "amax")
        ),
    ],
    [3, 2],
    ints(2, 0, 2),
    [3, 2],
)
case(
    "set_value",
    lambda x, v, i: [
        p.static.setitem(x + 0, index, value)
        for index, value in (
            (0, np.inf),
            ((slice(None), -1), v),
            ((..., slice(None, None, -2)), v[:2]),
            ((None, 1, slice(1, 9)), v),
            ((slice(None), i[0]), x[:, 0]),
            ((0, 0), reals(1, 2, 3, 4)),
            (x > 0, 3.0),
        )
    ],
    X,
    [4],
    ints(2),
)
case("trace_back", F.gather_tree, Ids([3, 2, 2], 9), Ids([3, 2, 2], 2))
case(
    "index_from_the_end",
    lambda x, i: [p.gather(x, i), p.index_select(x, i), p.gather_nd(x, i)],
    [3, 2],
    ints(-1, -2),
    only=3,
)
