import itertools

import numpy as np

from tests.ops.references import channels_first, each, margins
from tests.ops.table import Args, Row, Unlike, X

LOWEST = float(np.finfo("float32").min)


def sliding(x, kernel_size, stride=None, padding=0, ceil_mode=False):
    """For each axis, the windows' ranges, which may reach outside, and the padding before."""
    kernel, stride = each(kernel_size, x.ndim - 2), each(stride or kernel_size, x.ndim - 2)
    pads = margins(padding, x.shape[2:], kernel, stride)
    axes = []
    for size, k, s, (before, after) in zip(x.shape[2:], kernel, stride, pads, strict=True):
        count = int((size + before + after - k + (s - 1) * ceil_mode) / s) + 1
        axes.append([range(i * s - before, i * s - before + k) for i in range(count)])
    return axes, pads[:, 0]


def shares(x, output_size):
    counts = each(output_size, x.ndim - 2)
    return [
        [range(i * n // (m or n), -(-(i + 1) * n // (m or n))) for i in range(m or n)]
        for n, m in zip(x.shape[2:], counts, strict=True)
    ]


def over_windows(x, axes, reduce):
    """Calls `reduce(values, positions, window)` with the elements inside each window."""
    flat, sizes = x.reshape(*x.shape[:2], -1), x.shape[2:]
    numbers, results = np.arange(np.prod(sizes)).reshape(sizes), []
    for window in itertools.product(*axes):
        positions = numbers[tuple(slice(max(r.start, 0), max(r.stop, 0)) for r in window)].ravel()
        results.append(reduce(flat[..., positions], positions, window))
    return np.stack(results, -1).reshape(*x.shape[:2], *map(len, axes))


def maxima(x, axes, return_mask):
    def largest(values, positions, _):
        return values.max(-1, initial=LOWEST)

    def where(values, positions, _):
        return positions[values.argmax(-1)] if len(positions) else np.full(x.shape[:2], -1)

    found = over_windows(x, axes, largest), over_windows(x, axes, where).astype("int32")
    return found if return_mask else found[0]


@channels_first
def max_pool(x, *args, return_mask=False, **windows):
    return maxima(x, sliding(x, *args, **windows)[0], return_mask)


@channels_first
def avg_pool(x, *args, exclusive=True, divisor_override=None, **windows):
    axes, before = sliding(x, *args, **windows)

    def average(values, positions, window):
        padded = zip(window, x.shape[2:], before, strict=True)
        count = np.prod([min(r.stop, n + p) - r.start for r, n, p in padded])
        return values.sum(-1) / (divisor_override or max(len(positions) if exclusive else count, 1))

    return over_windows(x, axes, average)


@channels_first
def adaptive_avg_pool(x, output_size):
    return over_windows(x, shares(x, output_size), lambda values, *_: values.mean(-1))


def adaptive_max_pool(x, output_size, return_mask=False):
    return maxima(x, shares(x, output_size), return_mask)


def max_unpool(x, indices, kernel_size, stride=None, padding=0, data_format="NC", output_size=None):
    if not data_format.startswith("NC"):
        firsts = np.moveaxis(x, -1, 1), np.moveaxis(indices, -1, 1)
        return np.moveaxis(max_unpool(*firsts, kernel_size, stride, padding), 1, -1)
    sizes = (np.array(x.shape[2:]) - 1) * (stride or kernel_size) + kernel_size - 2 * padding
    sizes = output_size[2 - x.ndim :] if output_size else sizes
    y = np.zeros([*x.shape[:2], np.prod(sizes)])
    np.put_along_axis(y, indices.reshape(*x.shape[:2], -1), x.reshape(*x.shape[:2], -1), -1)
    return y.reshape(*x.shape[:2], *sizes)


def places(*shape):
    return np.arange(np.prod(shape), dtype="int32").reshape(shape) * 3 % 8


ROWS = [
    Row(
        "functional.max_pool1d",
        max_pool,
        [
            (X(2, 3, 7), 2),
            Args(X(2, 2, 8), 3, stride=2, padding=1, return_mask=True, ceil_mode=True),
        ],
    ),
    Row(
        "functional.max_pool2d",
        max_pool,
        [
            (X(2, 2, 5, 4), 2),
            (X(1, 2, 2, 2), 3, 2),
            Args(X(2, 2, 5, 6), (3, 2), stride=(2, 1), padding=(1, 0), return_mask=True),
            Args(X(1, 2, 6, 5), 3, stride=2, padding=[0, 1, 1, 0], ceil_mode=True),
            Args(X(2, 5, 4, 2), 3, stride=2, padding="SAME", data_format="NHWC"),
            Unlike(
                "`return_mask` with padding",
                Args(X(1, 2, 4, 4), 3, stride=2, padding="SAME", return_mask=True),
            ),
        ],
    ),
    # The last windows hold padding alone, and the lowest float32 swamps a central difference.
    Row(
        "functional.max_pool2d:empty",
        max_pool,
        [
            Args(X(2, 1, 3, 5), 2, padding=1, ceil_mode=True, return_mask=True),
        ],
        ("float32", "float64"),
        order=0,
    ),
    Row(
        "functional.max_pool3d",
        max_pool,
        [
            Args(
                X(2, 1, 4, 3, 4),
                (3, 2, 2),
                stride=2,
                padding=(1, 0, 0),
                return_mask=True,
                ceil_mode=True,
            ),
            Args(X(1, 4, 3, 4, 2), 2, data_format="NDHWC"),
        ],
    ),
    Row(
        "functional.avg_pool1d",
        avg_pool,
        [
            (X(2, 3, 7), 2),
            Args(X(2, 2, 6), 3, stride=2, padding=1, exclusive=False, ceil_mode=True),
            Args(X(1, 2, 7), 4, stride=1, padding="SAME", exclusive=False),
            Unlike("holds only padding", Args(X(1, 2, 5), 2, padding=1, ceil_mode=True)),
        ],
    ),
    Row(
        "functional.avg_pool2d",
        avg_pool,
        [
            (X(2, 2, 5, 4), 2),
            Args(X(2, 2, 5, 6), (3, 2), stride=(2, 1), padding=(1, 0)),
            Args(X(1, 2, 6, 5), 3, stride=2, padding=1, ceil_mode=True, exclusive=False),
            Args(X(1, 2, 4, 4), 3, stride=2, padding=1, divisor_override=4, exclusive=False),
            Unlike(
                "`divisor_override` at an edge",
                Args(X(1, 2, 4, 4), 3, stride=2, padding=1, ceil_mode=True, divisor_override=4),
            ),
            Args(X(2, 5, 4, 2), 3, stride=2, padding="SAME", data_format="NHWC"),
        ],
    ),
    Row(
        "functional.avg_pool3d",
        avg_pool,
        [
            Args(
                X(2, 1, 4, 3, 4),
                (3, 2, 2),
                stride=2,
                padding=(1, 0, 0),
                ceil_mode=True,
                exclusive=False,
            ),
            Args(X(1, 4, 3, 4, 2), 2, divisor_override=3, data_format="NDHWC"),
        ],
    ),
    Row("functional.adaptive_avg_pool1d", adaptive_avg_pool, [(X(2, 2, 7), 3), (X(2, 2, 3), 1)]),
    Row(
        "functional.adaptive_avg_pool2d",
        adaptive_avg_pool,
        [
            (X(2, 2, 5, 4), 1),
            (X(2, 2, 5, 3), [3, 5]),
            Args(X(2, 4, 5, 2), (None, 2), data_format="NHWC"),
            Args(X(2, 2, 3, 2), (1, 1), data_format="NHWC"),
        ],
    ),
    Row(
        "functional.adaptive_avg_pool3d",
        adaptive_avg_pool,
        [
            (X(2, 1, 3, 4, 5), 2),
            Args(X(1, 3, 2, 5, 2), (2, None, 3), data_format="NDHWC"),
        ],
    ),
    Row("functional.adaptive_max_pool1d", adaptive_max_pool, [(X(2, 2, 7), 3, True)]),
    Row(
        "functional.adaptive_max_pool2d",
        adaptive_max_pool,
        [(X(2, 2, 5, 4), 1), (X(2, 2, 5, 3), [3, None], True)],
    ),
    Row("functional.adaptive_max_pool3d", adaptive_max_pool, [(X(2, 1, 3, 4, 5), (2, 3, 2), True)]),
    Row(
        "functional.max_unpool1d",
        max_unpool,
        [
            (X(2, 2, 4), places(2, 2, 4), 2),
            Args(X(2, 2, 4), places(2, 2, 4), 3, stride=3, padding=1, output_size=[2, 2, 11]),
            Args(X(2, 4, 1), places(2, 4, 1), 2, data_format="NLC"),
        ],
    ),
    Row(
        "functional.max_unpool2d",
        max_unpool,
        [
            (X(2, 2, 2, 2), places(2, 2, 2, 2), 2),
            Args(X(2, 1, 2, 2), places(2, 1, 2, 2), 3, stride=2, padding=1, output_size=[4, 3]),
            Args(X(2, 2, 2, 1), places(2, 2, 2, 1), 2, data_format="NHWC"),
        ],
    ),
    Row(
        "functional.max_unpool3d",
        max_unpool,
        [
            Args(
                X(2, 1, 2, 2, 2),
                places(2, 1, 2, 2, 2),
                3,
                stride=2,
                padding=1,
                output_size=[3, 4, 3],
            ),
            Args(X(2, 1, 2, 2, 1), places(2, 1, 2, 2, 1), 2, data_format="NDHWC"),
        ],
    ),
]
