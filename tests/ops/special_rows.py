import math

import numpy as np

from tests.ops.table import FLOATS, Given, Row, Unlike, X

WIDE = ("float32", "float64")
SOME = ("float16", *WIDE)
WHOLE = ("int32", "int64")
INF, NAN = np.inf, np.nan
LIMITS = Given([0, -0.0, 1.5, -2, INF, -INF, NAN], grad=False)
lgamma = np.vectorize(math.lgamma, otypes=[float])


def bessel(order, scaled):
    """By its integral over a period, for which the trapezoidal rule converges at once."""
    angles = np.linspace(0, 2 * np.pi, 64, endpoint=False)

    def reference(x):
        values = (np.exp(np.multiply.outer(x, np.cos(angles))) * np.cos(order * angles)).mean(-1)
        return values * np.exp(-np.abs(x)) if scaled else values

    return reference


def gammainc(a, x):
    return sum(np.exp((a + k) * np.log(x) - x - lgamma(a + k + 1)) for k in range(60))


def logit(x, eps=None):
    x = x if eps is None else np.clip(x, eps, 1 - eps)
    return np.log(x / (1 - x))


def frexp(x):
    fraction, exponent = np.frexp(x)
    return fraction, exponent.astype("float64")


def multigammaln(x, p):
    return sum(lgamma(x - j / 2) for j in range(p)) + p * (p - 1) / 4 * np.log(np.pi)


def stanh(x, scale_a=0.67, scale_b=1.7159):
    return scale_b * np.tanh(scale_a * x)


PAIRS = [(X(2, 3), X(3)), (X(0), X())]
GAMMAS = [(X(2, 3, low=0.5, grad=False), X(2, 3, low=0.5))]

ROWS = [
    Row("i0", bessel(0, False), [X(2, 3), X(0)], SOME),
    Row("i0e", bessel(0, True), [X(4)], WIDE),
    Row("i1", bessel(1, False), [X(4)], WIDE),
    Row("i1e", bessel(1, True), [X(4)], WIDE),
    Row("gammainc", gammainc, GAMMAS, WIDE),
    Row("gammaincc", lambda a, x: 1 - gammainc(a, x), GAMMAS, WIDE),
    Row(
        "gammainc:shape",
        gammainc,
        [Unlike("gradient of the shape in `gammainc`", (X(4, low=0.5), X(4, low=0.5)))],
        ["float64"],
        order=1,
    ),
    Row("logit", logit, [X(4, low=0.1, high=0.9), (X(6, low=0, high=1), 0.25)], SOME),
    Row("ldexp", lambda x, y: x * 2.0**y, [(X(2, 3), np.array([3, -2, 0])), (X(3), X(3))], WIDE),
    Row("frexp", frexp, [X(2, 3), Given([0, 8, -0.125], grad=False)], WIDE, order=1),
    Row("nextafter", np.nextafter, PAIRS[:1], WIDE, order=0),
    Row("copysign", np.copysign, [*PAIRS, (X(3), -0.0)], SOME),
    Row("copysign:integers", lambda x, y: np.where(y < 0, -abs(x), abs(x)), PAIRS, WHOLE),
    Row("gcd", np.gcd, [(X(2, 3, low=-60, high=60), Given([0, -12, 34]))], WHOLE),
    Row("lcm", np.lcm, [(X(2, 3, low=-60, high=60), Given([0, -12, 34]))], WHOLE),
    Row("hypot", np.hypot, PAIRS, SOME),
    Row("logaddexp", np.logaddexp, [*PAIRS, (Given([1.5]), Given([1.5]))], SOME),
    Row("multigammaln", multigammaln, [(X(2, 3, low=1.5), 3)], WIDE),
    Row("sinc", np.sinc, [X(4), Given([0, 1e-3, -0.01])], WIDE),
    Row("stanh", stanh, [X(4), (X(3), 0.5, 2.0)], WIDE),
    Row("deg2rad", np.deg2rad, [X(3)], ("int64", *WIDE)),
    Row("rad2deg", np.rad2deg, [X(3)], ("int64", *WIDE)),
    Row("positive", np.positive, [X(3)], ["float32"]),
    Row("polar", lambda size, angle: size * np.exp(1j * angle), PAIRS[:1], WIDE),
    Row(
        "nan_to_num",
        lambda x, *numbers: np.nan_to_num(x, True, *numbers),
        [X(3), (LIMITS, 1.0, 2.0, -3.0)],
        FLOATS,
    ),
    Row("signbit", np.signbit, [Given([0, -0.0, 2, -3])], ("int32", *SOME), order=0),
    Row("isposinf", np.isposinf, [LIMITS], SOME, order=0),
    Row("isneginf", np.isneginf, [LIMITS], SOME, order=0),
    Row("isreal", np.isreal, [X(3), Given([1, 0])], ("float32", "complex64"), order=0),
]
