import numpy as np

from tests.ops.table import (
    ALL,
    BOOL,
    FLOATS,
    INEXACT,
    INTS,
    NUMBERS,
    REALS,
    Args,
    Given,
    Row,
    Unlike,
    X,
)


def along(function):
    """A NumPy reduction under Paddle's keywords."""

    def reference(x, axis=None, keepdim=False, **options):
        axes = tuple(axis) or None if isinstance(axis, list) else axis
        return function(x, axis=axes, keepdims=keepdim, **options)

    return reference


def layouts(**limits):
    return [
        X(**limits),
        X(5, **limits),
        Args(X(3, 4, **limits), axis=0),
        Args(X(3, 4, **limits), axis=-1, keepdim=True),
        Args(X(2, 3, 2, **limits), axis=1),
        Args(X(2, 3, 2, **limits), axis=[2, 0]),
        Args(X(2, 3, **limits), axis=[], keepdim=True),
        Args(X(0, 3, **limits), axis=1),
    ]


def same(dtype):
    return dtype


def summed(dtype):
    return "int64" if dtype in ("bool", "int32") else dtype


def logsumexp(x, **options):
    return np.log(np.sum(np.exp(x), **options))


def variance(x, unbiased=True, correction=1, **options):
    return np.var(x, ddof=correction if unbiased else 0, **options)


EMPTY = [Args(X(0, 3), axis=0)]
POSITIONS = [X(), X(3, 4), Args(X(3, 4), axis=0), Args(X(2, 3, 4), axis=-1, keepdim=True)]
SPREADS = [X(5), Args(X(3, 4), axis=0, keepdim=True), Args(X(2, 3, 2), [0, 2], unbiased=False)]
SCANS = [X(), X(2, 3), (X(5), 0), (X(2, 3, 2), 1), (X(2, 3), -1), (X(0, 2), 0)]

ROWS = [
    Row("sum", along(np.sum), layouts() + EMPTY, ALL, result=summed),
    *(
        Row(
            f"{name}:dtype",
            getattr(np, name),
            [Args(X(2, 3), 1, dtype="float64")],
            REALS,
            result="float64",
        )
        for name in ("sum", "mean", "prod", "cumsum", "cumprod")
    ),
    *(
        Row(
            f"{name}:dtype",
            lambda x, dtype, name=name: getattr(np, name)(x).astype(dtype),
            [Args(X(5), dtype="int32")],
            order=0,
        )
        for name in ("argmax", "argmin")
    ),
    Row("mean", along(np.mean), layouts(), INEXACT),
    Row("mean:integers", np.mean, [Unlike("`mean` of integers", X(7))], INTS),
    Row("prod", along(np.prod), layouts(low=-1.5, high=1.5) + EMPTY, NUMBERS, result=same),
    Row(
        "prod:zeros",
        np.prod,
        [
            Unlike("gradient of a product at a zero", Given(x))
            for x in ([0, 2, 3], [[0, 2], [0, 3]])
        ],
    ),
    Row("max", along(np.max), layouts(), BOOL + REALS),
    Row("min", along(np.min), layouts(), BOOL + REALS),
    Row("amax", along(np.max), [Args(X(3, 4), axis=1), (X(3, 2), 0, True)], REALS),
    Row("amin", along(np.min), [Args(X(3, 4), axis=1), (X(3, 2), 0, True)], REALS),
    Row("argmax", along(np.argmax), POSITIONS, BOOL + REALS, order=0),
    Row("argmin", along(np.argmin), POSITIONS, BOOL + REALS, order=0),
    Row("all", along(np.all), layouts() + EMPTY, ALL, order=0),
    Row("any", along(np.any), layouts() + EMPTY, ALL, order=0),
    Row("count_nonzero", along(np.count_nonzero), layouts() + EMPTY, ALL, order=0),
    Row("logsumexp", along(logsumexp), layouts()),
    Row("var", along(variance), [*SPREADS, Args(X(6), correction=2)]),
    Row("std", along(lambda x, **options: np.sqrt(variance(x, **options))), SPREADS),
    Row(
        "allclose",
        np.allclose,
        [
            (X(3), X(3)),
            (Given([1, 2]), Given([1, 2])),
            (Given([1, np.nan]), Given([2, np.nan]), 0.3, 0.5, True),
        ],
        FLOATS,
        order=0,
    ),
    Row(
        "equal_all",
        np.array_equal,
        [(X(3), X(3)), (X(2), X(2, 1)), (Given([1, 0]), Given([1, 0]))],
        ALL,
        order=0,
    ),
    Row("cumsum", np.cumsum, SCANS, ALL, result=lambda d: d if d in INEXACT else "int64"),
    Row("cumprod", np.cumprod, [*SCANS, Given([2, 0, 3, 0, 1])], NUMBERS, result=same),
]
