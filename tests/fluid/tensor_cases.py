"""Arithmetic, shapes, indexing and creation."""

import numpy as np

from tests.fluid.fluid_table import case, given, ids, positive, real, takes
from umiak import fluid

L = fluid.layers
RAGGED = [[2, 1, 3]]

UNARY = """abs acos asin atan ceil cos erf exp floor gelu hard_shrink hard_sigmoid hard_swish
leaky_relu logsigmoid elu relu relu6 round selu sigmoid sign sin soft_relu softplus softshrink
softsign square stanh swish tanh tanh_shrink brelu softmax mean isfinite shape
zeros_like ones_like"""
for name in UNARY.split():
    smooth = name not in ("isfinite", "shape", "zeros_like", "ones_like")
    case(name, getattr(L, name), real(3, lod=RAGGED), gradients=smooth)
for name in ("log", "reciprocal", "rsqrt", "sqrt"):
    case(name, getattr(L, name), positive(3, lod=RAGGED))

for name, arguments in {
    "brelu": (-0.2, 0.4),
    "clip": (-0.3, 0.5),
    "clip_by_norm": (0.7,),
    "cumsum": (0, True, True),
    "elu": (0.3,),
    "gelu": (True,),
    "hard_sigmoid": (1.5, 0.4),
    "l2_normalize": (1,),
    "leaky_relu": (0.3,),
    "pow": (3.0,),
    "relu6": (0.5,),
    "reverse": ([0, 2],),
    "scale": (2.0, 0.5, False, "tanh"),
    "stanh": (0.4, 1.2),
    "thresholded_relu": (0.2,),
    "transpose": ([2, 0, 1],),
    "unsqueeze": ([0, 2],),
    "expand": ([2, 1, 3],),
    "pad": ([0, 1, 2, 0, 1, 1], 0.5),
    "slice": ([0, 2], [1, -3], [100, -1]),
    "strided_slice": ([1, 2], [0, 3], [3, 0], [2, -1]),
    "split": (2,),
    "unstack": (1,),
    "argmax": (1,),
    "argmin": (),
    "cast": ("float64",),
    "crop": ([1, 2, 2], [1, 0, 1]),
}.items():
    case(
        f"{name} with arguments",
        lambda x, name=name, arguments=arguments: getattr(L, name)(x, *arguments),
        real(2, 3, 4, batched=name != "crop"),
        gradients=name not in ("argmax", "argmin", "cast", "clip_by_norm"),
    )
case("topk", lambda x: L.topk(x, 2), real(2, 3, 4), gradients=False)
case("argsort", lambda x: L.argsort(x, 1, True), real(2, 3, 4), gradients=False)
case("a named layer", lambda x: [L.tanh(x, name="mine"), L.scale(x, name="mine")], real(2, 3))
case("cumsum by default", L.cumsum, real(2, 3))
case("clamp", lambda x: L.clamp(x, min=-0.2), real(2, 3))
case("softmax on an axis", lambda x: L.softmax(x, axis=1), real(2, 3, 4))
case("flatten", lambda x: [L.flatten(x, n) for n in (0, 1, 2)], real(2, 3, 4, batched=False))
case("flatten of a batch", L.flatten, real(2, 3, 4))
case(
    "swish with beta",
    lambda x: L.swish(x, 1.7),
    real(2, 3),
    mended=lambda x: x * L.sigmoid(x * 1.7),
)
case(
    "hard_swish with arguments",
    lambda x: L.hard_swish(x, 0.9, 2.0, 0.5),
    real(4, 6),
    mended=lambda x: x * L.clip(x + 0.5, 0.0, 0.9) * 0.5,
)
case("squeeze", lambda x: [L.squeeze(x, [1]), L.squeeze(x, [])], real(2, 1, 3, 1))
case("reshape", lambda x: L.reshape(x, [0, -1, 2], act="tanh"), real(4, lod=RAGGED), shapes=False)
case("reshape in place", lambda x: L.reshape(x * 2, [-1, 2], inplace=True), real(3, 4), names=False)
case("split by sizes", lambda x: L.split(x, [1, -1, 2], 1), real(5, lod=RAGGED))
case("topk of ragged rows", lambda x: L.topk(x, 2), real(4, lod=RAGGED), gradients=False)
case("slice of ragged rows", lambda x: L.slice(x, [1], [1], [3]), real(4, lod=RAGGED))
case("expand of ragged rows", lambda x: L.expand(x, [1, 2]), real(2, lod=RAGGED))
case("cast of ragged rows", lambda x: L.cast(x * 9, "int32"), real(2, lod=RAGGED), gradients=False)

for name in ("add", "sub", "mul", "div", "max", "min", "pow"):
    layer = getattr(L, f"elementwise_{name}")
    case(f"elementwise_{name}", layer, positive(3, lod=RAGGED), positive(6, 3))
    case(
        f"elementwise_{name} on an axis",
        lambda x, y, layer=layer: layer(x, y, axis=1, act="tanh"),
        positive(2, 3, 4),
        positive(3),
    )
case(
    "elementwise with trailing ones",
    lambda x, y: L.elementwise_mul(x, y, 0),
    real(2, 3, 4),
    real(2, 1),
)
case("elementwise with a larger y", L.elementwise_sub, real(3), real(2, 3))
for name in ("mod", "floordiv"):
    layer = getattr(L, f"elementwise_{name}")
    case(
        f"elementwise_{name}", layer, given([7, -7, 9, -8]), given([2, 2, -4, -3]), gradients=False
    )

for name in ("less_than", "less_equal", "greater_than", "greater_equal", "equal", "not_equal"):
    case(name, getattr(L, name), ids(3, 2, lod=RAGGED), ids(3, 6, 2), gradients=False)
TRUTHS = given([0, 0, 1, 1], "bool"), given([0, 1, 0, 1], "bool")
for name in ("logical_and", "logical_or", "logical_xor"):
    case(name, getattr(L, name), *TRUTHS, gradients=False)
case("logical_not", L.logical_not, TRUTHS[0], gradients=False)
case("where", L.where, given([[0, 1], [1, 1]], "bool"), gradients=False)
case("is_empty", L.is_empty, real(2, 3), gradients=False)
case(
    "has_inf",
    lambda x: [L.has_inf(x), L.has_nan(x), L.isfinite(x)],
    given([1, np.inf], "float32"),
    gradients=False,
)

for name in ("sum", "mean", "max", "min", "prod"):
    layer = getattr(L, f"reduce_{name}")
    case(
        f"reduce_{name}",
        lambda x, f=layer: [f(x), f(x, 1), f(x, [0, -1], True)],
        real(3, 2, lod=RAGGED),
    )
    case(
        f"reduce_{name} over every axis",
        lambda x, f=layer: [f(x, keep_dim=True), f(x, [0, 1, 2])],
        real(3, 2, lod=RAGGED),
        mended=lambda x, f=layer: [f(x, keep_dim=True), f(x)],
        gradients=False,
    )
case("reduce_sum of int32", lambda x: L.reduce_sum(x, 0), ids(9, 4, dtype="int32"), gradients=False)
case(
    "reduce_all",
    lambda x: [L.reduce_all(x, 1), L.reduce_any(x)],
    given([[0, 1], [1, 1]], "bool"),
    gradients=False,
)

case("matmul", lambda x, y: L.matmul(x, y, True, True, 0.5), real(2, 4, 3), real(2, 5, 4))
case("matmul of a batch and a matrix", L.matmul, real(2, 4, 3), real(3, 5, batched=False))
case("matmul of vectors", L.matmul, real(3, batched=False), real(3, batched=False))
case("mul", lambda x, y: L.mul(x, y, 2, 1), real(2, 3, lod=RAGGED), real(3, 2, 2, batched=False))
case(
    "sums",
    lambda *x: [L.sums(list(x)), L.sum(list(x)), L.sum(x[0])],
    real(2, lod=RAGGED),
    real(6, 2),
)
case("concat", lambda *x: L.concat(list(x), -1), real(2, lod=RAGGED), real(6, 3))
case(
    "concat of sequences", lambda *x: L.concat(list(x)), real(2, lod=RAGGED), real(2, lod=[[1, 2]])
)
case("stack", lambda *x: L.stack(list(x), 1), real(2, 3), real(2, 3))
case(
    "expand_as",
    L.expand_as,
    real(2, 1, batched=False),
    given(np.zeros((4, 3)), "float32", batched=False),
    gradients=False,
    shapes=False,
)

case("gather", L.gather, real(4, 3), given([3, 0, 1]))
case("gather with repeats", lambda x, i: L.gather(x, i, False), real(4, 3), given([[3], [0], [3]]))
case("gather_nd", L.gather_nd, real(3, 4, 2), given([[0, 1], [2, 3], [0, 1]]))
case("scatter", L.scatter, real(4, 2), given([3, 1]), real(2, 2), gradients=False)
case(
    "scatter with sums",
    lambda *x: L.scatter(*x, overwrite=False),
    real(4, 2),
    given([3, 1, 3]),
    real(3, 2),
    gradients=False,
)
case("scatter_nd_add", L.scatter_nd_add, real(4, 2), given([[3], [1], [3]]), real(3, 2))
case("index_sample", L.index_sample, real(2, 4), given([[3, 1], [0, 2]]))
case(
    "one_hot",
    lambda x: [L.one_hot(x, 4), fluid.one_hot(x, 4)],
    ids(4, 1, lod=RAGGED),
    gradients=False,
)
case(
    "one_hot out of range",
    lambda x: L.one_hot(x, 2, True),
    given([[1], [5], [-1]]),
    gradients=False,
)
case("unique_with_counts", L.unique_with_counts, given([2, 3, 3, 1, 5, 3]), gradients=False)
case("unique", lambda x: L.unique(x, "int64"), given([7, 3, 7, 1], "int32"), gradients=False)
case("diag", L.diag, real(3, batched=False), gradients=False)
case("gather_tree", L.gather_tree, ids(9, 4, 2, 3), ids(3, 4, 2, 3), gradients=False)


@takes(real(2, 3), gradients=False)
def creation(x):
    return [
        L.fill_constant([2, 1], "int64", 2**40 + 1),
        L.fill_constant([2], "bool", True),
        L.zeros([2], "int32"),
        L.ones([1, 2], "float64"),
        L.fill_constant_batch_size_like(x, [4, -1], "float32", 2.5, 0, 1),
        L.full_like(x, 3, dtype="float32"),
        L.range(1, 8, 3, "int32"),
        L.assign(np.array([[1.5, 2]], "float32")),
        L.assign(np.array([7, 8], "int32")),
        L.increment(L.reduce_sum(x), 2.0, in_place=False),
    ]


@takes(real(4, 6), given([2], "int32", batched=False), names=False, eager=False)
def sizes_from_variables(x, two):
    batch = L.shape(x)[0]
    return [
        L.reshape(x, [batch, two, 3]),
        L.reshape(x, L.concat([two, batch * 3])),
        L.slice(x, [0, 1], [two, 1], [batch, 4]),
        L.expand(x, [two, 1]),
        L.fill_constant([batch, 6], "float32", 2) * x,
    ]


case(
    "topk of a variable's count",
    L.topk,
    real(4, 6),
    given([2], "int32", batched=False),
    gradients=False,
    shapes=False,
)


@takes(positive(3, 4), positive(3, 4), names=False)
def python_operators(x, y):
    return [x + y, x - 2, 2 - x, x * y, 3 * x, x / y, x / 2, 2 / x, x**2, x**y, -x]


@takes(real(3, 3, 1), real(3, 3), real(3), real(3, batched=False), names=False, eager=False)
def python_operators_on_other_ranks(cube, matrix, batch, row):
    return [cube * matrix, matrix - batch, matrix - row]


@takes(real(3, 4, batched=False), real(3, 4), names=False)
def python_indices(x, y):
    return [x[1], x[:, 1:3], x[-1], y[1:]]


@takes(real(3, 4), real(3, 4), names=False, gradients=False)
def python_comparisons(x, y):
    return [(x < y).astype("float32") * x, x >= y, x > 0]


@takes(real(2, 3), eager=False)
def writes_to_variables(x):
    total, flag = L.create_tensor("float32"), L.create_tensor("bool")
    L.assign(L.tanh(x), total)
    count = L.fill_constant([1], "int64", 3)
    L.increment(count, 2)
    L.less_than(count, L.fill_constant([1], "int64", 6), cond=flag)
    return [total, count, flag]
