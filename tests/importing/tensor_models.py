"""Cases for the functions of tensors."""

import numpy as np
import paddle as p
import paddle.nn.functional as F
from paddle import _C_ops

from model_table import Ids, case, ints, operator, reals

X = [2, 3, 4]
OPEN = [(2, 1), 3, (4, 5)]
SPECIAL = reals(np.nan, np.inf, -np.inf, 0, 1)
SIGNED = ints(7, -7, 7, -7, 6, 2**40 + 1), ints(2, 2, -2, -2, 3, 3)


def each(module, names):
    return lambda *inputs: [getattr(module, name)(*inputs) for name in names.split()]


def first(x):
    return x.reshape([-1])[0]


case(
    "unary",
    each(p, "abs asinh atan ceil cos cosh erf exp expm1 floor sign sin sinh square tanh trunc neg"),
    [5],
)
case(
    "unary_of_fractions",
    each(p, "acos asin atanh log log10 log1p log2 reciprocal rsqrt sqrt tan logit stanh angle"),
    reals(0.1, 0.5, 0.9),
)
case("acosh", p.acosh, reals(1, 2.5))
case("logit_eps", lambda x: p.logit(x, 0.2), reals(0, 0.5, 0.9))
case("round", p.round, reals(0.5, 1.5, 2.5, -0.5, -2.5, 1.2))
case("round_decimals", lambda x: p.round(x, 1), reals(0.26, -1.234), only=3)
case("special", each(p, "isnan isinf isfinite"), SPECIAL)
case(
    "activations",
    lambda x: each(
        F,
        "relu relu6 sigmoid silu swish mish gelu elu selu celu hardswish hardsigmoid hardtanh "
        "hardshrink softshrink tanhshrink softplus softsign log_sigmoid leaky_relu softmax "
        "log_softmax thresholded_relu glu",
    )(x * 4),
    [2, 6],
)
case(
    "activations_with_arguments",
    lambda x: [
        F.gelu(x, True),
        F.elu(x, 0.3),
        F.celu(x, 0.3),
        F.selu(x, 1.5, 0.2),
        F.hardsigmoid(x, 0.4, 0.1),
        F.hardtanh(x, -0.2, 0.6),
        F.hardshrink(x, 0.9),
        F.softshrink(x, 0.2),
        F.softplus(x, 3, 2),
        F.leaky_relu(x, 0.3),
        F.softmax(x, 1),
        F.log_softmax(x, 0),
        F.thresholded_relu(x, 0.1),
        F.maxout(x.reshape([1, 6, 2, 2]), 2),
        F.dropout(x, 0.25, training=False, mode="downscale_in_infer"),
        F.dropout(x, 0.25, training=False),
    ],
    X,
)
case("thresholded_value", lambda x: F.thresholded_relu(x, 0.1, 5.0), [4], only=3)
case("casts", lambda x: [(x * 3).cast(d) for d in ("int32", "bool", "float64", "float16")], [6])
case("scale", lambda x, s: [p.scale(x, 2, 3, False), p.scale(x, s, 1), x**2.5, x**3], [6], [1])
case(
    "scale_integers",
    lambda x: [x + 1, x * 3, p.scale(x, 2.5, 1.5), -x, x**2],
    ints(3, -5, 2**26 + 1),
)
case(
    "clip",
    lambda x, b: [p.clip(x, -0.5, 0.5), p.clip(x, max=0), p.clip(x, b - 1, b)],
    [6],
    reals(0.5),
)
case(
    "clip_integers",
    lambda x: [p.clip(x, 0), p.clip(x, max=2), p.clip(x.cast("int32"), -1)],
    ints(-5, 1, 9),
)
case("increment", lambda x: p.increment(x + 0, 2.0), [1])

case(
    "binary",
    each(p, "add subtract multiply divide maximum minimum fmax fmin remainder"),
    X,
    reals([0.7], [-1.3], [2.1]),
)
case("powers", lambda x, y: [p.pow(x.abs(), y), p.atan2(x, y), p.lerp(x, y, 0.3)], [4], [4])
case("integer_division", each(p, "floor_divide remainder"), *SIGNED)
case("integer_quotient", lambda x, y: [x / y, p.divide(x, y)], ints(7, -7), ints(2, 2))
case("real_floor_division", p.floor_divide, reals(7, -7, 1.5), reals(2, 2, -1), only=3)
case(
    "comparisons",
    each(p, "equal not_equal less_than less_equal greater_than greater_equal equal_all"),
    ints(1, 2, 3),
    ints(3, 2, 1),
)
case(
    "logic",
    lambda x, y: [
        *each(p, "logical_and logical_or logical_xor")(x > 0, y > 0),
        ~(x > 0),
        (x > 0).logical_not(),
    ],
    [8],
    [8],
)
case("bits", lambda x, y: [x & y, x | y, x ^ y, ~x], *SIGNED)
case("close", lambda x: [p.isclose(x, x + 0.1, 0.1, 0.05), p.allclose(x, x + 0.1, atol=0.2)], [8])
case("where", lambda x, y: [p.where(x > 0, x, y), p.masked_fill(x, y > 0, 2.5)], X, [4])
case("add_n", lambda x, y: p.add_n([x, y, x]), [3], [3])
case("promotion", lambda x, y: [x + y.cast("float64"), x * y.cast("float16")], [3], [3], only=3)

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
        first(x).argmax(),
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
        p.full([2], first(x)),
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
    "old_broadcast",
    lambda x, y: operator("elementwise_add", {"X": x, "Y": y}, {"Out": "float32"}, axis=1),
    X,
    [3],
    only=2,
)
case(
    "index_from_the_end",
    lambda x, i: [p.gather(x, i), p.index_select(x, i), p.gather_nd(x, i)],
    [3, 2],
    ints(-1, -2),
    only=3,
)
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
case("float16", lambda x: [x.cast("float16").cast("float32"), p.full([2], 0.1, "float16")], [3])
case("mean_of_integers", lambda x: [x.mean(), x.prod(), x.cumprod(0)], ints(1, 2, 4), only=3)
case(
    "scaled_doubles", lambda x: [x.cast("float64") * 0.1, p.clip(x.cast("float64"), -0.1, 0.1)], [3]
)
case(
    "large_integers",
    lambda x: [x + 16777217, x * 3, p.full_like(x, 16777217), p.clip(x, 0, 16777217)],
    ints(2**30 + 1, 5),
)
case(
    "complex_parts",
    lambda x: [f(x.cast("complex64") * 2) for f in (p.real, p.imag, lambda z: p.conj(z).abs())],
    [3],
    only=3,
)
case("unset", lambda x: [p.shape(p.empty([2, p.shape(x)[0]])), p.shape(p.empty_like(x))], [3])
case(
    "shifts",
    lambda x, y: [
        p.bitwise_left_shift(x, y),
        p.bitwise_right_shift(x, y),
        p.bitwise_right_shift(x, y, False),
    ],
    ints(9, -9),
    ints(1, 2),
    only=3,
)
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
