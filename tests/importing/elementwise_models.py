"""Cases for elementwise functions."""

import numpy as np
import paddle as p
import paddle.nn.functional as F

from tests.importing.model_table import X, case, ints, operator, reals

SPECIAL = reals(np.nan, np.inf, -np.inf, 0, 1)
SIGNED = ints(7, -7, 7, -7, 6, 2**40 + 1), ints(2, 2, -2, -2, 3, 3)


def each(module, names):
    return lambda *inputs: [getattr(module, name)(*inputs) for name in names.split()]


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
    "old_broadcast",
    lambda x, y: operator("elementwise_add", {"X": x, "Y": y}, {"Out": "float32"}, axis=1),
    X,
    [3],
    only=2,
)
case("float16", lambda x: [x.cast("float16").cast("float32"), p.full([2], 0.1, "float16")], [3])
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
