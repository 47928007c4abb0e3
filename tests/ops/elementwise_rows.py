import importlib
import math
import operator

import numpy as np

import umiak
from tests.ops.references import sigmoid
from tests.ops.table import (
    ALL,
    BOOL,
    COMPLEX,
    FLOATS,
    INEXACT,
    INTS,
    NUMBERS,
    REALS,
    SIGNED,
    Args,
    Given,
    Row,
    Unlike,
    X,
    in_place,
)

BITS = BOOL + INTS
MASK = np.array([[True, False, True], [False, False, True]])


def singles(**bounds):
    return [X(2, 3, **bounds), X(**bounds), X(0, 2, **bounds)]


def pairs(first=None, second=None):
    shapes = [((2, 3), (2, 3)), ((2, 1, 3), (2, 1)), ((), (4,)), ((0, 3), (3,))]
    return [(X(*a, **first or {}), X(*b, **second or {})) for a, b in shapes]


def inexact(function):
    """NumPy turns narrow integers into float16, where umiak turns them all into float32."""
    return lambda *args: function(*(np.asarray(x) + np.float64(0) for x in args))


def special(name):
    """SciPy is imported late, since the interpreter that runs these rows on Paddle lacks it."""
    return inexact(lambda *args: getattr(importlib.import_module("scipy.special"), name)(*args))


POSITIVE = {"low": 0.3}
NONZERO = {"nonzero": True}
UNIT = {"low": -0.9, "high": 0.9}

SMOOTH = {
    "sqrt": (np.sqrt, POSITIVE),
    "rsqrt": (lambda x: 1 / np.sqrt(x), POSITIVE),
    "reciprocal": (np.reciprocal, POSITIVE),
    "exp": (np.exp, {}),
    "expm1": (np.expm1, {}),
    "log": (np.log, POSITIVE),
    "log2": (np.log2, POSITIVE),
    "log10": (np.log10, POSITIVE),
    "log1p": (np.log1p, {"low": -0.4, "high": 1}),
    "sin": (np.sin, {}),
    "cos": (np.cos, {}),
    "tan": (np.tan, UNIT),
    "asin": (np.arcsin, UNIT),
    "acos": (np.arccos, UNIT),
    "atan": (np.arctan, {}),
    "sinh": (np.sinh, {}),
    "cosh": (np.cosh, {}),
    "tanh": (np.tanh, UNIT),
    "asinh": (np.arcsinh, {}),
    "acosh": (np.arccosh, {"low": 1.2}),
    "atanh": (np.arctanh, UNIT),
    "sigmoid": (sigmoid, {"low": -2, "high": 2}),
    "functional.sigmoid": (sigmoid, UNIT),
    "functional.tanh": (np.tanh, UNIT),
}


def shift_right(x, y, is_arithmetic=True):
    return (
        x >> y
        if is_arithmetic
        else (x.view(f"u{x.itemsize}") >> y.view(f"u{x.itemsize}")).view(x.dtype)
    )


FACTOR = "gradient of a tensor for `scale`'s factor or `lerp`'s weight"
GAMMAS = singles(**POSITIVE)
SHIFTED = [*pairs({}, {"low": 0}), (X(40), X(40, low=0, high=7), False)]

ROWS = [
    *(Row(name, inexact(f), singles(**at), NUMBERS) for name, (f, at) in SMOOTH.items()),
    Row("neg", np.negative, singles(), NUMBERS),
    Row("abs", np.abs, singles(), ALL),
    Row("sign", np.sign, singles(), NUMBERS),
    Row("square", np.square, singles(), NUMBERS),
    Row("erf", np.vectorize(math.erf, otypes=[float]), singles(), REALS),
    Row("erfinv", special("erfinv"), singles(**UNIT), REALS),
    *(Row(name, special("gammaln"), GAMMAS, REALS) for name in ("lgamma", "gammaln")),
    Row("digamma", special("digamma"), GAMMAS, REALS),
    Row(
        "polygamma",
        lambda x, n: special("polygamma")(n, x),
        [(x, order) for order, x in enumerate(GAMMAS[::-1])],
        REALS,
    ),
    Row("heaviside", lambda x, y: np.where(x == 0, y, x > 0).astype(x.dtype), pairs(), REALS),
    Row("heaviside:zero", np.heaviside, [(Given([[0, -1], [2, 0]], grad=False), X(2))]),
    Row("functional.log_sigmoid", inexact(lambda x: -np.logaddexp(0, -x)), singles(), REALS),
    Row("functional.relu", lambda x: np.maximum(x, 0), singles(), REALS),
    Row("floor", lambda x: np.floor(x).astype(x.dtype), singles(), REALS),
    Row("ceil", lambda x: np.ceil(x).astype(x.dtype), singles(), REALS),
    Row("trunc", lambda x: np.trunc(x).astype(x.dtype), singles(), REALS),
    Row("frac", lambda x: np.fmod(x, 1), singles(), REALS),
    Row("round", np.round, singles(), REALS),
    Row("round:decimals", np.round, [(X(6), 1), (X(6, low=-99, high=99), -1)], REALS),
    Row("real", np.real, singles(), INEXACT),
    Row("imag", np.imag, singles(), INEXACT),
    Row("conj", np.conj, singles(), NUMBERS),
    Row("angle", np.angle, singles(), INEXACT),
    Row("complex", lambda x, y: x + 1j * y, pairs(), ("float32", "float64")),
    *(Row(name, getattr(np, name), singles(), ALL) for name in ("isnan", "isinf", "isfinite")),
    Row("logical_not", np.logical_not, singles(), ALL),
    Row("bitwise_not", np.invert, singles(), BITS),
    Row("add", np.add, pairs(), ALL),
    Row("add:alpha", lambda x, y, alpha: x + alpha * y, [Args(X(3), X(3), alpha=2)], NUMBERS),
    Row("subtract", np.subtract, [*pairs(), (X(3), 2), (2, X(3))], NUMBERS),
    Row("subtract:alpha", lambda x, y, alpha: x - alpha * y, [Args(X(3), X(3), alpha=2)], NUMBERS),
    Row("multiply", np.multiply, pairs(), ALL),
    Row("multiply:complex", np.multiply, [(X(3), 1 + 2j), (2j, X(3))], INEXACT),
    Row("divide", np.divide, [*pairs({}, POSITIVE), (X(3), 4), (2, X(3, low=1))], NUMBERS),
    Row(
        "divide:trunc",
        lambda x, y, rounding_mode: np.trunc(x / y).astype(x.dtype),
        [Args(X(8, low=-9, high=9), X(8, nonzero=True), rounding_mode="trunc")],
        (*INTS, "float64"),
    ),
    Row("floor_divide", np.floor_divide, [*pairs({}, NONZERO), (X(5), 2)], REALS),
    *(
        Row(name, np.remainder, [*pairs({}, NONZERO), (X(5), 2), (3, X(5, low=0.4))], REALS)
        for name in ("remainder", "mod", "floor_mod")
    ),
    Row("pow", np.power, pairs(POSITIVE, {"low": 0}), NUMBERS),
    Row("pow:number", np.power, [(X(4), 2), (X(4), 3), (X(4), 0), (2, X(4, low=0))], NUMBERS),
    Row("pow:fraction", np.power, [(X(4, low=0.3), p) for p in (0.5, -1.5)], INEXACT),
    *(
        Row(name, getattr(np, name), [*pairs(), (X(4), 1), (1, X(4))], REALS)
        for name in ("maximum", "minimum", "fmax", "fmin")
    ),
    Row("atan2", np.arctan2, pairs()),
    Row("atan2:integers", inexact(np.arctan2), pairs(), INTS, result="float64"),
    Row("equal", np.equal, pairs(), ALL),
    Row("not_equal", np.not_equal, pairs(), ALL),
    Row("less_than", np.less, [*pairs(), (X(4), 0.5)], BOOL + REALS),
    Row("less_equal", np.less_equal, pairs(), BOOL + REALS),
    Row("greater_than", np.greater, pairs(), BOOL + REALS),
    Row("greater_equal", np.greater_equal, pairs(), BOOL + REALS),
    *(Row(f"logical_{k}", getattr(np, f"logical_{k}"), pairs(), ALL) for k in ("and", "or", "xor")),
    *(
        Row(f"bitwise_{k}", getattr(np, f"bitwise_{k}"), pairs(), BITS)
        for k in ("and", "or", "xor")
    ),
    Row("bitwise_left_shift", lambda x, y, *_: x << y, SHIFTED, INTS),
    Row("bitwise_right_shift", shift_right, SHIFTED, INTS),
    Row("isclose", np.isclose, [*pairs(), (X(9), X(9), 0.5, 1.0)], SIGNED + INEXACT),
    Row("isclose:nan", np.isclose, [Args(*[Given([np.nan, 1])] * 2, equal_nan=True)], order=0),
    Row("scale:act", lambda x, k, act: np.tanh(k * x), [Args(X(4), 0.5, act="tanh")]),
    Row(
        "where",
        np.where,
        [(MASK, X(2, 3), X(3)), (MASK[0], X(2, 1), 2), (MASK, 1, X(2, 2, 3))],
        NUMBERS,
    ),
    Row(
        "clip",
        np.clip,
        [(X(8), 1, 2), (X(8), None, 1), (X(8), 1, None), (X(2, 3), X(3, high=1), X(low=2))],
        REALS,
    ),
    Row(
        "scale",
        lambda x, scale, bias=0, after=True: x * scale + bias if after else (x + bias) * scale,
        [(X(4), 2), (X(4), 2, 1), (X(4), 2, 1, False), Unlike(FACTOR, (X(4), X(1), 1))],
        NUMBERS,
    ),
    Row(
        "lerp",
        lambda x, y, weight: x + weight * (y - x),
        [(X(2, 3), X(3), 0.25), Unlike(FACTOR, (X(3), X(3), X(2, 1, low=0, high=1)))],
        INEXACT,
    ),
    Row("add_n", sum, [Args([X(2, 3), X(2, 3), X(2, 3)]), Args([X(2)])], NUMBERS),
    Row("cast", np.astype, [(X(2, 3), "float64")], BOOL + REALS, result="float64"),
    Row("cast:complex", np.astype, [(X(3), "complex128")], ALL, result="complex128"),
    Row("astype", np.astype, [(X(5), "int32")], REALS, call=umiak.Tensor.astype),
    Row("add_", np.add, [(X(2, 3), X(3)), (X(3), 2)], NUMBERS, call=in_place("add_")),
    Row("subtract_", np.subtract, [(X(2, 3), X(3))], NUMBERS, call=in_place("subtract_")),
    Row(
        "subtract_:alpha",
        lambda x, y, alpha: x - alpha * y,
        [Args(X(3), X(3), alpha=2)],
        call=in_place("subtract_"),
    ),
    Row(
        "divide_:floor",
        lambda x, y, rounding_mode: x // y,
        [Args(X(5), X(5, low=1), rounding_mode="floor")],
        SIGNED,
        call=in_place("divide_"),
    ),
    Row("multiply_", np.multiply, [(X(2, 3), X(3))], NUMBERS, call=in_place("multiply_")),
    Row("divide_", np.divide, [(X(2, 3), X(3, low=1))], INEXACT, call=in_place("divide_")),
    Row("exp_", np.exp, [X(4)], FLOATS, call=in_place("exp_")),
    Row("sin_", np.sin, [X(4)], COMPLEX, call=in_place("sin_")),
    Row("clip_", np.clip, [(X(8), 1, 2)], REALS, call=in_place("clip_")),
    Row("scale_", lambda x, k, b: x * k + b, [(X(4), 2, 1)], REALS, call=in_place("scale_")),
    Row("round_", np.round, [X(4)], call=in_place("round_")),
    Row(
        "lerp_",
        lambda x, y, w: x + w * (y - x),
        [Unlike(FACTOR, (X(3), X(3), X(3)))],
        call=in_place("lerp_"),
    ),
    Row(
        "copy_",
        lambda x, y: y,
        [Unlike("gradient of what `copy_` overwrote", (X(3), X(3, grad=False)))],
        ALL,
        call=in_place("copy_"),
    ),
    *(
        Row(f"__{f.__name__.strip('_')}__", f, samples, dtypes, call=f)
        for functions, samples, dtypes in [
            (
                "add sub mul truediv floordiv mod pow eq ne lt le gt ge",
                [(X(3, low=1), X(2, 1, low=1)), (X(3, low=1), 2), (2, X(3, low=1))],
                ("int32", "float64"),
            ),
            ("and_ or_ xor lshift rshift", [(X(3), X(3, low=0)), (2, X(3, low=0))], ("int32",)),
            ("neg pos abs", [X(3)], ("int32", "float64")),
            ("invert", [X(3)], ("bool", "int32")),
            ("matmul", [(X(2, 3), X(3, 2))], ("float64",)),
        ]
        for f in (getattr(operator, name) for name in functions.split())
    ),
]
