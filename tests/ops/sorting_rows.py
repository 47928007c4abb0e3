import numpy as np

from tests.ops.table import ALL, BOOL, FLOATS, INTS, REALS, Args, Given, Row, X


def argsort(x, axis=-1, descending=False, stable=True):
    return np.argsort(-x.astype("float64") if descending else x, axis, kind="stable")


def sort(x, axis=-1, descending=False, stable=True):
    return np.take_along_axis(x, argsort(x, axis, descending), axis)


def topk(x, k, axis=-1, largest=True, sorted=True):
    index = np.take(argsort(x, axis, largest), np.arange(k), axis)
    return np.take_along_axis(x, index, axis), index


def unique(x, *wanted, axis=None, dtype="int64", sorted=True):
    values, *places = np.unique(x, *wanted, axis=axis)
    return values, *(each.ravel().astype(dtype) for each in places)


LINES = [
    X(7),
    Args(X(9), stable=True),
    Args(X(3, 4), axis=0),
    Args(X(2, 3, 4), axis=1, descending=True),
    X(0, 3),
]
SPARSE = Given([[0, 2, 0], [1, 0, 3]])
BINS = np.array([3, 0, 3, 1])
ROWS_TWICE = Given([[2, 1], [0, 3], [2, 1], [0, 1]])

ROWS = [
    Row("sort", sort, LINES, BOOL + REALS),
    Row("argsort", argsort, LINES, BOOL + REALS, order=0),
    Row(
        "topk",
        topk,
        [
            (X(7), 3),
            (X(3, 4), 4),
            Args(X(4, 3), 2, axis=0, largest=False),
            (X(0, 3), 1),
            Args(X(5), 1, sorted=False),
        ],
        REALS,
    ),
    Row("nonzero", np.argwhere, [X(5), SPARSE, X(2, 2, 3), X(2, 1, 2, 2), X(0, 2)], ALL, order=0),
    Row("nonzero:tuple", lambda x, _: np.nonzero(x), [(SPARSE, True)], ALL, order=0),
    Row("unique", np.unique, [X(), X(2, 3), X(0)], REALS),
    Row(
        "unique:options",
        unique,
        [Args(ROWS_TWICE, True, True, True, axis=axis) for axis in (None, 0, 1)]
        + [Args(ROWS_TWICE, True, True, True, dtype="int32", sorted=False)],
        REALS,
        order=0,
    ),
    Row("bincount", np.bincount, [X(9, low=0), Args(X(3, low=0), minlength=6)], INTS),
    Row("bincount:weights", np.bincount, [(BINS, X(4))], FLOATS),
]
