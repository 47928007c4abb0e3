import numpy as np

import umiak
from tests.ops.table import ALL, DTYPE, FLOATS, NUMBERS, REALS, Args, Row, X

SHAPES = [([2, 3], DTYPE), ([], DTYPE), ([0, 2], DTYPE)]
MODELS = [X(2, 3, grad=False), X(grad=False)]
RETYPED = Args(X(0, 2, grad=False), dtype=DTYPE)
MATRICES = [X(3, 4), (X(2, 4, 3), 1), (X(3, 3), -1), (X(2, 2), 9), X(0, 3)]


def diag(x, offset=0, padding=0):
    if x.ndim == 2:
        return np.diag(x, offset)
    return np.where(np.diag(np.ones(x.size, bool), offset), np.diag(x, offset), padding)


ROWS = [
    Row("zeros", np.zeros, SHAPES, ALL),
    Row("ones", np.ones, SHAPES, ALL),
    Row("empty", np.empty, [([0, 2], DTYPE)], ALL),
    Row("full", np.full, [([2, 3], 7, DTYPE), ([2, 3], X(1), DTYPE)], ALL),
    Row("zeros_like", np.zeros_like, [*MODELS, RETYPED], ALL),
    Row("ones_like", np.ones_like, [*MODELS, RETYPED], ALL),
    Row("empty_like", np.empty_like, [X(0, 2, grad=False), RETYPED], ALL),
    Row("full_like", np.full_like, [(model, 7) for model in MODELS], ALL),
    Row("full_like:dtype", np.full_like, [(np.arange(3), 7, DTYPE)], ALL),
    Row("arange", np.arange, [(1, 9, 3, DTYPE), (9, 1, -2, DTYPE), (3, 1, 1, DTYPE)], REALS),
    Row("arange:fractions", np.arange, [(0.5, 2, 0.25, DTYPE)], FLOATS),
    Row(
        "linspace",
        np.linspace,
        [Args(0, 5, count, dtype=DTYPE) for count in (0, 1, 3, 8)],
        REALS,
    ),
    Row("eye", np.eye, [Args(3, dtype=DTYPE), Args(2, 4, dtype=DTYPE), Args(0, dtype=DTYPE)], ALL),
    Row("tril", np.tril, MATRICES, ALL),
    Row("triu", np.triu, MATRICES, ALL),
    Row("diag", diag, [X(3), (X(2), -1, 5), X(3, 4), (X(3, 4), 2), (X(3, 2), -7)], NUMBERS),
    Row(
        "meshgrid",
        lambda *vectors, indexing="ij": np.meshgrid(*vectors, indexing=indexing),
        [(X(2), X(3)), (X(2), X(), X(3)), Args(X(2), X(3), X(4), indexing="xy")],
        ALL,
    ),
    Row("hstack", np.hstack, [Args([X(), X(2)]), Args([X(2, 1), X(2, 3)])], ALL),
    Row("vstack", np.vstack, [Args([X(), X(1)]), Args([X(3), X(2, 3)])], ALL),
    Row("clone", np.copy, [X(2, 3), X()], ALL),
    Row("assign", np.copy, [X(2, 3)], ALL),
    Row(
        "assign:output",
        np.copy,
        [X(2, 3)],
        ALL,
        call=lambda x: umiak.assign(x, umiak.zeros_like(x)),
        order=0,
    ),
    Row("contiguous", np.copy, [X(2, 3)], ALL, call=umiak.Tensor.contiguous),
    Row("numel", np.size, [X(2, 3), X(), X(0)]),
    Row("shape", lambda x: np.array(x.shape, "int64"), [X(2, 3), X()]),
]
