import numpy as np

import umiak
from tests.ops.table import Args, Row, Unlike, X
from umiak.nn import functional

MEAN, VARIANCE = X(3, grad=False), X(3, low=0.5, grad=False)


def standardized(x, axes, epsilon):
    return (x - x.mean(axes, keepdims=True)) / np.sqrt(x.var(axes, keepdims=True) + epsilon)


def affine(x, weight, bias):
    return x * (1 if weight is None else weight) + (0 if bias is None else bias)


def layer_norm(x, shape, weight=None, bias=None, epsilon=1e-5):
    rows = x.reshape(-1, np.prod(shape))
    return affine(standardized(rows, 1, epsilon), weight, bias).reshape(x.shape)


def channel_axis(data_format):
    return -1 if data_format[-1] == "C" else 1


def group_norm(x, groups, epsilon=1e-5, weight=None, bias=None, data_format="NCHW"):
    axis = channel_axis(data_format)
    x = np.moveaxis(x, axis, -1)
    grouped = x.reshape(len(x), -1, groups, x.shape[-1] // groups)
    values = standardized(grouped, (1, 3), epsilon).reshape(x.shape)
    return np.moveaxis(affine(values, weight, bias), -1, axis)


def instance_norm(x, *running, weight=None, bias=None, eps=1e-5, data_format="NCHW", **more):
    if not more.get("use_input_stats", True):
        return batch_norm(x, *running, weight, bias, epsilon=eps, data_format=data_format)
    return group_norm(x, x.shape[channel_axis(data_format)], eps, weight, bias, data_format)


def batch_norm(
    x,
    mean,
    variance,
    weight=None,
    bias=None,
    training=False,
    momentum=0.9,
    epsilon=1e-5,
    data_format="NCHW",
    use_global_stats=None,
):
    axis = channel_axis(data_format)
    x = np.moveaxis(x, axis, -1)
    rows = x.reshape(-1, x.shape[-1])
    if len(rows) > 1 and (training if use_global_stats is None else not use_global_stats):
        mean, variance = rows.mean(0), rows.var(0)
    return np.moveaxis(affine((x - mean) / np.sqrt(variance + epsilon), weight, bias), -1, axis)


def batch_norm_on_copies(x, mean, variance, *args, **kwargs):
    """Training writes to the statistics, and a row must leave its inputs alone."""
    return functional.batch_norm(x, umiak.assign(mean), umiak.assign(variance), *args, **kwargs)


ROWS = [
    Row(
        "functional.layer_norm",
        layer_norm,
        [(X(2, 5), 5), (X(3, 19), [19], X(19), X(19), 1e-3), (X(2, 2, 3), [2, 3], None, X(6))],
    ),
    Row(
        "functional.group_norm",
        group_norm,
        [
            Unlike("`group_norm` without a weight", (X(2, 4, 3, 2), 2)),
            (X(2, 2, 3, 4), 2, 0.1, X(4), X(4), "NHWC"),
        ],
    ),
    Row(
        "functional.instance_norm",
        instance_norm,
        [
            Args(X(2, 3, 5), weight=X(3), bias=X(3), eps=0.1),
            Unlike(
                "running statistics of `instance_norm`",
                Args(X(2, 3, 2, 2), MEAN, VARIANCE, use_input_stats=False, momentum=0.5),
            ),
            Unlike("`instance_norm` with channels last", Args(X(2, 4, 3), data_format="NLC")),
        ],
    ),
    Row(
        "functional.batch_norm",
        batch_norm,
        [
            (X(2, 3, 2), MEAN, VARIANCE),
            (X(4, 3), MEAN, VARIANCE, X(3), X(3)),
            (X(2, 3, 3, 6), MEAN, VARIANCE, X(3), X(3), True, 0.5, 0.1),
            (X(2, 3, 3), MEAN, VARIANCE, X(3), X(3), True, 0.9, 1e-5, "NLC"),
            Unlike("one value a channel", (X(1, 3), MEAN, VARIANCE, X(3), X(3), True)),
            Unlike(
                "the batch's statistics in inference",
                Args(X(4, 3), MEAN, VARIANCE, X(3), X(3), use_global_stats=False),
            ),
        ],
        call=batch_norm_on_copies,
        slack=2,
    ),
]
