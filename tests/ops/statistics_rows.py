"""Order statistics, searches, histograms, and the rarely used scans and sums."""

import numpy as np

import umiak
from tests.ops.table import Args, Given, Row, X, leaves

WIDE = ("float32", "float64")
SOME = ("int64", *WIDE)
NAN = np.nan
GAPS = Given([[1, NAN, 3, 2], [NAN, 5, NAN, 0], [4, 1, 2.5, 3]], grad=False)
TIES = Given([[3, 1, 3, 1, 0], [2, 2, 5, 4, 5]], grad=False)
EDGES = Given([-2, -1, 1, 1, 2], grad=False)


def running(extreme):
    def reference(x, axis=None, dtype="int64"):
        x, axis = (x.ravel(), 0) if axis is None else (x, axis)
        values = extreme.accumulate(x, axis)
        places = np.indices(x.shape)[axis] * (x == values)
        return values, np.maximum.accumulate(places, axis).astype(dtype)

    return reference


def logcumsumexp(x, axis=None, dtype=None):
    return np.logaddexp.accumulate(x.ravel() if axis is None else x, axis or 0)


def kthvalue(x, k, axis=-1, keepdim=False):
    index = np.argsort(x, axis).take([k - 1], axis)
    found = np.take_along_axis(x, index, axis), index
    return found if keepdim else [each.squeeze(axis) for each in found]


def median(middle):
    def reference(x, axis=None, keepdim=False, mode="avg"):
        if mode == "min":
            return kthvalue(x, (x.shape[axis] + 1) // 2, axis, keepdim)
        return middle(x, tuple(axis) if isinstance(axis, list) else axis, keepdims=keepdim)

    return reference


def quantile(find):
    def reference(x, q, axis=None, keepdim=False, interpolation="linear"):
        return find(x, q, axis, keepdims=keepdim, method=interpolation)

    return reference


def mode(x, axis=-1, keepdim=False):
    def last_of_commonest(line):
        values, counts = np.unique(line, return_counts=True)
        return np.flatnonzero(line == values[counts.argmax()])[-1:]

    index = np.apply_along_axis(last_of_commonest, axis, x)
    found = np.take_along_axis(x, index, axis), index
    return found if keepdim else [each.squeeze(axis) for each in found]


def searchsorted(sequence, values, out_int32=False, right=False, side="left", sorter=None):
    def search(line, sought):
        return np.searchsorted(line, sought, "right" if right else side, sorter)

    found = search(sequence, values) if sequence.ndim == 1 else list(map(search, sequence, values))
    return np.array(found, "int32" if out_int32 else "int64")


def unique_consecutive(x, return_inverse=False, return_counts=False, axis=None, dtype="int64"):
    slices = x.ravel() if axis is None else np.moveaxis(x, axis, 0)
    is_new = np.array([i == 0 or np.any(slices[i] != slices[i - 1]) for i in range(len(slices))])
    values, runs = np.moveaxis(slices[is_new], 0, axis or 0), np.cumsum(is_new) - 1
    return (
        (values, runs.astype(dtype), np.bincount(runs).astype(dtype)) if return_counts else values
    )


def histogram(x, bins=100, min=0, max=0, weight=None, density=False):
    return np.histogram(x, bins, (min, max) if min < max else None, density, weight)[0]


def histogramdd(x, bins=10, ranges=None, density=False, weights=None):
    bounds = ranges and np.reshape(ranges, (-1, 2))
    return leaves(np.histogramdd(x, bins, bounds, density, weights))


def renorm(x, p, axis, max_norm):
    others = tuple(np.delete(range(x.ndim), axis))
    return x * np.minimum(max_norm / (abs(x) ** p).sum(others, keepdims=True) ** (1 / p), 1)


def reduce_as(x, target):
    total = x.sum(tuple(range(x.ndim - target.ndim)))
    return total.sum(tuple(np.flatnonzero(np.equal(target.shape, 1))), keepdims=True)


SCANS = [X(2, 3), (X(4, 2), 0), (TIES, -1, "int32"), (X(2, 0), 1)]
MEDIANS = [X(2, 3), (X(3, 4), 0, True), (X(2, 4), -1, False, "min"), (GAPS, 1)]
QUANTILES = [(X(2, 3), 0.3), (X(4, 3), [0.2, 0.9], 0, True), (GAPS, 0.4, 1)]
METHODS = [Args(X(6), 0.35, interpolation=m) for m in ("lower", "higher", "nearest", "midpoint")]

ROWS = [
    Row("cummax", running(np.maximum), SCANS, SOME),
    Row("cummin", running(np.minimum), SCANS, SOME),
    Row("logcumsumexp", logcumsumexp, [X(2, 3), (X(5, 2), 0), (X(2, 0), 1)], ("float16", *WIDE)),
    Row("logcumsumexp:dtype", logcumsumexp, [(X(3), 0, "float64")], ["float32"], result="float64"),
    Row("kthvalue", kthvalue, [(X(2, 5), 2), (X(4, 2), 3, 0, True)], SOME),
    Row("median", median(np.median), MEDIANS, WIDE),
    Row("median:integers", median(np.median), [X(6)], ["int64"]),
    Row("nanmedian", median(np.nanmedian), [*MEDIANS, (X(2, 3, 2), [0, 2], True)], WIDE),
    Row("quantile", quantile(np.quantile), [*QUANTILES, *METHODS], WIDE),
    Row("nanquantile", quantile(np.nanquantile), [*QUANTILES[1:], METHODS[0]], WIDE),
    Row("mode", mode, [TIES, (X(3, 2), 0, True)], SOME),
    Row("msort", lambda x: np.sort(x, 0), [X(3, 2)], ["float64"], order=1),
    Row(
        "searchsorted",
        searchsorted,
        [
            (EDGES, X(2, 3)),
            (EDGES, EDGES, True, True),
            (Given([[0, 1, 2], [-3, -2, 2]]), X(2, 4)),
            Args(Given([3, 1, 2]), EDGES, side="right", sorter=np.array([1, 2, 0])),
        ],
        ("float16", *SOME),
        order=0,
    ),
    Row(
        "bucketize",
        lambda x, edges, *options: searchsorted(edges, x, *options),
        [(X(2, 3), EDGES), (EDGES, EDGES, True, True)],
        ["float32"],
        order=0,
    ),
    Row(
        "isin",
        np.isin,
        [(TIES, EDGES), (Given([1, 7]), Given([7, 2]), True, True), (X(2), X(0))],
        SOME,
        order=0,
    ),
    Row(
        "unique_consecutive",
        unique_consecutive,
        [TIES, (EDGES, True, True), (Given([[1, 1, 2], [3, 3, 3]]), True, True, 1, "int32")],
        ("int64", "float32"),
        order=0,
    ),
    Row("histogram", histogram, [(X(3, 4), 5), (TIES, 4, 1, 5)], SOME, order=0),
    Row(
        "histogram:weights",
        histogram,
        [(X(9), 3, -2, 2, X(9)), Args(X(9), 3, density=True)],
        WIDE,
        result="float32",
        order=0,
    ),
    Row(
        "histogram_bin_edges",
        lambda x, bins, *bounds: np.histogram_bin_edges(x, bins, bounds or None),
        [(X(2, 3), 4), (X(3), 2, -1, 5), (Given([2, 2]), 2)],
        ["float32"],
        order=0,
    ),
    Row(
        "histogramdd",
        histogramdd,
        [
            (X(9, 2), 3),
            (X(9, 2), [2, 3], [-2.0, 2.0, -3.0, 3.0], True, X(9, low=1)),
            (X(9, 2), (Given([-3, 0, 1]), Given([-1, 3]))),
        ],
        WIDE,
        call=lambda *arguments: leaves(umiak.histogramdd(*arguments)),
        order=0,
    ),
    Row(
        "nansum",
        lambda x, axis=None, dtype=None, keepdim=False: np.nansum(x, axis, keepdims=keepdim),
        [X(2, 3), (GAPS, 1, None, True)],
        WIDE,
    ),
    Row("nansum:dtype", np.nansum, [(GAPS, 0, "float64")], ["float32"], result="float64"),
    Row(
        "nanmean",
        lambda x, axis=None, keepdim=False: np.nanmean(x, axis, keepdims=keepdim),
        [X(2, 3), (GAPS, 1, True)],
        WIDE,
    ),
    Row(
        "diff",
        np.diff,
        [X(4), (X(4, 2), 2, 0), (X(2, 3), 1, -1, X(2, 1), X(2, 2))],
        ("bool", *WIDE),
    ),
    Row("renorm", renorm, [(X(3, 2, 2), 2.0, 0, 3.0), (X(2, 4), 1.0, -1, 2.5)], WIDE),
    Row(
        "reduce_as",
        reduce_as,
        [(X(2, 3, 2), X(3, 1, grad=False)), (X(2, 3), X(2, 3, grad=False))],
        WIDE,
    ),
]
