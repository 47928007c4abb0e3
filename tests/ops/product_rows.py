import numpy as np

from tests.ops.matmul_rows import addmm
from tests.ops.table import Args, Given, Row, Unlike, X

INEXACT = ("float32", "float64", "complex128")
NUMBERS = ("int64", *INEXACT)


def cross(x, y, axis=9):
    return np.cross(x, y, axis=x.shape.index(3) if axis == 9 else axis)


def contraction(equation, *sample):
    return Row(
        f"tensordot:{equation}", lambda x, y, *_: np.einsum(equation, x, y), [sample], INEXACT[:2]
    )


def pdist(x, p=2.0):
    first, second = np.triu_indices(len(x), 1)
    return np.linalg.norm(x[first] - x[second], p, 1)


ROWS = [
    Row("cross", cross, [(X(3), X(3)), (X(2, 3, 3), X(2, 3, 3)), (X(3, 3), X(3, 3), -1)], NUMBERS),
    Row(
        "kron",
        np.kron,
        [(X(2, 3), X(2, 2)), (X(2), X(2, 1, 3)), (X(), X()), (X(0, 2), X(2))],
        NUMBERS,
    ),
    Row(
        "linalg.multi_dot",
        np.linalg.multi_dot,
        [
            Args([X(2, 3), X(3, 2)]),
            Args([X(3), X(3, 2), X(2)]),
            Args([X(4, 1), X(1, 3), X(3, 2), X(2, 4)]),
        ],
        INEXACT,
        slack=4,
    ),
    Row(
        "vecdot",
        lambda x, y, axis=-1: np.sum(x.conj() * y, axis),
        [(X(2, 3), X(3)), (X(3, 2), X(3, 1), 0)],
        NUMBERS,
    ),
    Row(
        "inner",
        np.inner,
        [
            (X(3), X(3)),
            (X(2, 2, 3), X(4, 3)),
            (X(), X(2, 2)),
            Unlike("`inner` with a tensor of one element", (X(1, 1), X(3, 1))),
        ],
        NUMBERS,
    ),
    Row(
        "tensordot",
        np.tensordot,
        [
            (X(4, 2, 3), X(2, 3)),
            (X(2), X(3), 0),
            (X(2, 3, 4), X(4, 2), [[0, -1], [1, 0]]),
        ],
        INEXACT,
    ),
    contraction("ab,ac->bc", X(2, 3), X(2, 4), [0]),
    contraction("abc,bac->", X(2, 3, 4), X(3, 2, 4), [[0, 1, 2], [1, 0]]),
    contraction("ab,ac->", X(2, 3), X(2, 1), [[0, 1]]),
    Row(
        "baddbmm",
        addmm,
        [(X(2, 2, 4), X(2, 2, 3), X(2, 3, 4)), (X(1, 2, 1), X(2, 2, 3), X(2, 3, 2), 0.5, -2.0)],
        INEXACT,
    ),
    Row(
        "baddbmm:rows",
        lambda term, x, y: term[:, None] + x @ y,
        [(X(2, 2, grad=False), X(2, 2, 1), X(2, 1, 2))],
        INEXACT[:1],
        call=lambda term, x, y: term.baddbmm(x, y),
    ),
    Row("matrix_transpose", lambda x: x.swapaxes(-1, -2), [X(2, 3, 4)], NUMBERS),
    Row("pdist", pdist, [X(4, 2), (X(3, 3), 3.0), X(1, 2)], INEXACT[:2]),
    Row("vander", np.vander, [X(3), (Given([0, 2]), 4, True), (X(2), 0)], NUMBERS),
]
