import numpy as np

from tests.ops.table import DTYPE, FLOATS, INEXACT, Args, Row, Unlike, X

ORDERS = [0, 0.5, 1, 1.3, 1.5, 2, 3, -1, np.inf, -np.inf]
MATRIX_ORDERS = ["fro", "nuc", 1, -1, 2, -2, np.inf, -np.inf]


def vector_norm(x, p=2, axis=None, keepdim=False, dtype=None):
    axes = tuple(axis) if isinstance(axis, list) else axis
    return np.linalg.vector_norm(x, ord=p, axis=axes, keepdims=keepdim)


def matrix_norm(x, p="fro", axis=(-2, -1), keepdim=False):
    return np.linalg.norm(x, p, tuple(axis), keepdim)


def norm(x, p=None, axis=None, keepdim=False, dtype=None):
    if p == "nuc" or np.size(axis) == 2:
        return matrix_norm(x, p, axis or (0, 1), keepdim)
    return vector_norm(x, 2 if p in (None, "fro") else p, axis, keepdim)


def normalize(x, p=2, axis=1, epsilon=1e-12):
    return x / np.maximum(vector_norm(x, p, axis, True), epsilon)


def cdist(x, y, p=2, compute_mode=None):
    return vector_norm(x[..., :, None, :] - y[..., None, :, :], p, -1)


def apart(*shape):
    """Values well below those of `X(..., low=1)`, so that no difference is near its kink."""
    return X(*shape, low=-1, high=0.5)


ROWS = [
    Row(
        "linalg.vector_norm",
        vector_norm,
        [
            X(),
            Args(X(3), dtype=DTYPE),
            Args(X(2, 3, 2), axis=[0, 2], keepdim=True),
            Args(X(3, 2), 1, 0),
        ]
        + [(X(2, 4), p, 1) for p in ORDERS],
        INEXACT,
    ),
    Row(
        "linalg.matrix_norm",
        matrix_norm,
        [(X(2, 3, 2), p) for p in MATRIX_ORDERS]
        + [(X(3, 2, 2), p, [2, 0], True) for p in MATRIX_ORDERS],
    ),
    Row(
        "linalg.norm",
        norm,
        [
            X(2, 3, 2),
            (X(2, 3), 1),
            (X(2, 3), "fro", 1),
            (X(2, 3), "nuc"),
            (X(2, 3), 1, [0, 1]),
            Unlike("`linalg.norm(x, axis=[0, 1])`", (X(2, 3), None, [0, 1])),
            Args(X(3), dtype=DTYPE),
            Args(X(2, 3), np.inf, keepdim=True),
        ],
    ),
    Row(
        "functional.normalize",
        normalize,
        [X(2, 3), (X(3, 2), 1, 0), Args(X(2, 3), epsilon=50.0)],
    ),
    Row(
        "dist",
        lambda x, y, p=2: vector_norm(x - y, p),
        [(X(), X()), (X(3), X(2, 3)), (X(2, 1), X(3))]
        + [(X(2, 3, low=1), apart(3), p) for p in ORDERS],
        INEXACT,
    ),
    Row(
        "cdist",
        cdist,
        [
            (X(2, 1, 2, 3), X(2, 4, 3)),
            (X(0, 3), X(2, 3)),
            (X(2, 3), X(3, 3), 2, "use_mm_for_euclid_dist"),
        ]
        + [(X(3, 2, low=1), apart(2, 2), p) for p in ORDERS if p >= 0],
        FLOATS,
    ),
]
