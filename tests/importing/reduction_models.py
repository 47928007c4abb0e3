"""Cases for products, reductions and sorting."""

import numpy as np
import paddle as p
import paddle.nn.functional as F
from paddle import _C_ops

from tests.importing.model_table import OPEN, X, case, ints, reals

case(
    "products",
    lambda x, m, v: [
        x @ m,
        p.matmul(x, x, transpose_y=True),
        p.matmul(x, x, transpose_x=True),
        v @ v,
        x @ v,
        p.bmm(x, x.transpose([0, 2, 1])),
        p.mv(m, v),
        p.dot(v, v),
        p.dot(m, m),
        p.addmm(m, m, m, 0.5, 2.0),
        p.outer(v, v),
        F.linear(x, m, v),
        p.inverse(m + 4 * p.eye(4)),
        p.linalg.solve(m + 4 * p.eye(4), m),
    ],
    X,
    [4, 4],
    [4],
)
case(
    "einsum",
    lambda x, y: [
        p.einsum("bij,bkj->bik", x, y),
        p.einsum("...j->...", x),
        p.einsum("bij,bij", x, y),
    ],
    X,
    X,
)
for name in ("sum", "mean", "prod", "max", "min", "amax", "amin", "logsumexp", "std", "var"):
    reduction = getattr(p, name)
    case(
        f"reduce_{name}",
        lambda x, f=reduction: [
            f(x),
            f(x, 1),
            f(x, [0, -1], keepdim=True),
            f(x, keepdim=True),
        ],
        OPEN,
    )
case("biased_variance", lambda x: [p.var(x, 1, False), p.std(x, unbiased=False)], X)
case(
    "reduce_flags",
    lambda x: [(x > 0).all(), (x > 0).any(1), (x > -1).all(-1, True), (x > 0).sum()],
    X,
)
case(
    "reduce_integers",
    lambda x: [x.sum(), x.max(), x.cumsum(0), x.sum(dtype="float32")],
    ints(1, 5, dtype="int32"),
)
case(
    "computed_axis",
    lambda x, a: [p.sum(x, a), p.argmax(x, a), p.concat([x, x], a), p.cumsum(x, a)],
    X,
    ints(1),
)
case(
    "extremes",
    lambda x: [
        x.argmax(),
        x.argmin(1),
        x.argmax(-1, True, "int32"),
        x.argmax(keepdim=True),
        x.reshape([-1])[0].argmax(),
    ],
    X,
)
case("running", lambda x: [p.cumsum(x), p.cumsum(x, 1), p.cumprod(x, -1), p.cumsum(x[0, 0, 0])], X)
case(
    "norms",
    lambda x: [
        p.norm(x),
        p.norm(x, 1, 1),
        p.norm(x, 3, -1, True),
        p.norm(x, np.inf, 0),
        p.norm(x, "fro", [1, 2]),
        p.dist(x, x * 2, 3),
        F.normalize(x),
        F.cosine_similarity(x, x + 1),
    ],
    X,
)
case(
    "orders",
    lambda x, k: [
        p.topk(x, 2),
        p.topk(x, 1, 0, False),
        p.topk(x, k),
        p.sort(x, 1),
        p.argsort(x, descending=True),
        p.kthvalue(x, 2, 0),
    ],
    np.random.RandomState(0).permutation(24).reshape(X).astype("float32"),
    ints(3, dtype="int32"),
)
case("tied_orders", lambda x: [p.topk(x, 3)[0], p.argsort(x), x.argmax()], reals(1, 2, 2, 0, 2, 1))
case(
    "unique",
    lambda x: [p.unique(x, True, True, True), p.unique(x, axis=0)],
    ints([3, 1], [0, 3], [3, 1]),
)
case("bincount", lambda x, w: [p.bincount(x), p.bincount(x, w, 6)], ints(3, 1, 3), [3])
case("mean_of_integers", lambda x: [x.mean(), x.prod(), x.cumprod(0)], ints(1, 2, 4), only=3)
case(
    "fused_in_paddle_3",
    lambda x, v: [
        _C_ops.var(x, [1], False, True, 1.0),
        _C_ops.std(x, [], True, False, 0.0),
        _C_ops.rint(x * 32),
        _C_ops.linear_v2(x, x[0, :2].T, v[:2], False),
        _C_ops.linear_v2(x, x[0, :2], v[:2], True),
        _C_ops.swiglu(x, None),
        _C_ops.swiglu(x, x + 1),
        _C_ops.fill(x, 2.0),
        _C_ops.norm(x, 1, 1e-3, False)[0],
        _C_ops.full_batch_size_like(x, [1, 2], p.int32, 3, 0, 0, p.CPUPlace()),
    ],
    X,
    [4],
    only="3.3",
)
