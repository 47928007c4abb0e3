import numpy as np

from tests.ops.table import INEXACT, NUMBERS, Args, Given, Row, X


def matmul(x, y, transpose_x=False, transpose_y=False):
    def read(side, transposed):
        return side.swapaxes(-1, -2) if transposed and side.ndim > 1 else side

    return read(x, transpose_x) @ read(y, transpose_y)


def addmm(term, x, y, beta=1.0, alpha=1.0):
    return beta * term + alpha * (x @ y)


PRODUCTS = [
    (X(3), X(3)),
    (X(3), X(3, 2)),
    (X(2, 3), X(3)),
    (X(2, 3), X(3, 4)),
    (X(3), X(2, 3, 2)),
    (X(2, 2, 3), X(3)),
    (X(2, 2, 3), X(3, 2)),
    (X(2, 3), X(2, 3, 1)),
    (X(2, 1, 2, 3), X(3, 3, 2)),
    (X(2, 0), X(0, 3)),
    (X(0, 2, 3), X(3, 2)),
    (X(3, 2), X(3, 4), True, False),
    (X(2, 2, 3), X(4, 3), False, True),
    (X(2, 3, 2), X(4, 3), True, True),
    (X(2, 3, 2), X(3), True, True),
    (X(3), X(2, 2, 3), True, True),
]


def regular(*shape):
    """Matrices that are far from singular."""
    return Given(np.random.default_rng(0).uniform(-1, 1, shape) + 3 * np.eye(shape[-1]))


def solve(x, y, left=True):
    return np.linalg.solve(x, y) if left else y @ np.linalg.inv(x)


SQUARES = [(regular(3, 3),), (regular(2, 1, 2, 2),), (regular(0, 2, 2),), (regular(1, 1),)]
SYSTEMS = [
    (regular(3, 3), X(3, 2)),
    (regular(2, 3, 3), X(3)),
    (regular(2, 1, 2, 2), X(3, 2, 1)),
    (regular(3, 3), X(2, 3), False),
]

ROWS = [
    Row("inverse", np.linalg.inv, SQUARES, INEXACT),
    Row("linalg.inv", np.linalg.inv, SQUARES[:1], INEXACT),
    Row("linalg.solve", solve, SYSTEMS, INEXACT),
    Row(
        "linalg.solve:vectors",
        lambda x, y: np.linalg.solve(x, y[..., None])[..., 0],
        [(Given([[[2, 1], [0, 1]], [[1, 0], [1, 3]]]), X(2, 2))],
    ),
    Row("matmul", matmul, PRODUCTS, NUMBERS),
    Row("mm", np.matmul, [(X(2, 3), X(3, 4))], NUMBERS),
    Row("bmm", np.matmul, [(X(2, 2, 3), X(2, 3, 4))], NUMBERS),
    Row("mv", np.matmul, [(X(2, 3), X(3))], NUMBERS),
    Row(
        "dot",
        lambda x, y: np.sum(x * y, -1, dtype=x.dtype),
        [(X(4), X(4)), (X(2, 3), X(2, 3))],
        NUMBERS,
    ),
    Row("outer", np.outer, [(X(3), X(2)), (X(2, 2), X())], NUMBERS),
    Row(
        "addmm",
        addmm,
        [
            (X(4), X(2, 3), X(3, 4)),
            Args(X(2, 1), X(2, 3), X(3, 4), beta=0.5, alpha=-2.0),
            Args(X(2, 4), X(2, 3), X(3, 4), beta=0.0),
        ],
        INEXACT,
    ),
    Row(
        "functional.linear",
        lambda x, weight, bias=0: x @ weight + bias,
        [
            (X(2, 3), X(3, 4)),
            (X(2, 3), X(3, 4), X(4)),
            (X(3), X(3, 2), X(2)),
            (X(2, 2, 3), X(3, 1), X(1)),
            (X(2, 0), X(0, 3), X(3)),
        ],
        INEXACT,
    ),
]
