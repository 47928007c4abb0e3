import math

import numpy as np

from tests.ops.references import sigmoid
from tests.ops.table import Args, Given, Row, X
from umiak.nn import functional

WIDE = X(37, low=-8, high=8)
SELU = 1.0507009873554805, 1.6732632423543772


def gelu(x, approximate=False):
    if approximate in (True, "tanh"):
        return x * (1 + np.tanh(np.sqrt(2 / np.pi) * (x + 0.044715 * x**3))) / 2
    return x * np.vectorize(math.erfc, otypes=[float])(-x / np.sqrt(2)) / 2


def elu(x, alpha=1.0):
    return np.where(x > 0, x, alpha * np.expm1(x))


def prelu(x, weight, data_format="NCHW"):
    slope = weight if data_format[-1] == "C" else weight.reshape(-1, *[1] * (x.ndim - 2))
    return np.where(x > 0, x, x * slope)


def softplus(x, beta=1, threshold=20):
    return np.where(beta * x > threshold, x, np.log1p(np.exp(beta * x)) / beta)


def glu(x, axis=-1):
    values, gates = np.split(x, 2, axis)
    return values * sigmoid(gates)


def row(name, reference, *samples):
    return Row(f"functional.{name}", reference, [WIDE, *samples])


ROWS = [
    row("gelu", gelu, X(), X(0, 2), (WIDE, True), (X(2, 3), "tanh"), (Given([-90.0, 90.0]), True)),
    row("silu", lambda x: x * sigmoid(x)),
    row("swish", lambda x: x * sigmoid(x)),
    row("mish", lambda x: x * np.tanh(softplus(x))),
    row("leaky_relu", lambda x, slope=0.01: np.where(x > 0, x, slope * x), (X(2, 3), 0.3)),
    row("elu", elu, (X(2, 3), 0.4)),
    row("selu", lambda x, s=SELU[0], a=SELU[1]: s * elu(x, a), (X(2, 3), 1.5, 0.4)),
    row("celu", lambda x, alpha=1.0: alpha * elu(x / alpha), (X(2, 3), 0.4)),
    row("hardtanh", lambda x, low=-1, high=1: np.clip(x, low, high), (X(2, 3), -2.0, 0.0)),
    row("relu6", lambda x: np.clip(x, 0, 6)),
    row(
        "hardsigmoid",
        lambda x, slope=0.1666667, offset=0.5: np.clip(slope * x + offset, 0, 1),
        (X(2, 3), 0.3, 0.6),
    ),
    row("hardswish", lambda x: x * np.clip(x + 3, 0, 6) / 6),
    row("softplus", softplus, (X(2, 3), 2.0, 2.0)),
    row("softsign", lambda x: x / (1 + abs(x))),
    row("hardshrink", lambda x, limit=0.5: np.where(abs(x) < limit, 0, x), (X(2, 3), 1.0)),
    row("softshrink", lambda x, limit=0.5: x - np.clip(x, -limit, limit), (X(2, 3), 1.0)),
    row("tanhshrink", lambda x: x - np.tanh(x)),
    row(
        "thresholded_relu",
        lambda x, threshold=1.0, value=0.0: np.where(x > threshold, x, value),
        (X(2, 3), -1.0, 5.0),
    ),
    Row("functional.glu", glu, [X(3, 4), Args(X(4, 3), axis=0)]),
    Row(
        "functional.prelu",
        prelu,
        [(X(2, 3), X(1)), (X(2, 3, 2), X(3)), (X(2, 2, 1, 3), X(3), "NHWC")],
    ),
    Row(
        "functional.silu:inplace",
        lambda x: x * sigmoid(x),
        [X(5)],
        call=lambda x: functional.silu(x.clone(), inplace=True),
    ),
]
