"""Pieces of NumPy that the references of several families share."""

import numpy as np


def sigmoid(x):
    return 1 / (1 + np.exp(-x))


def log_softmax(x, axis=-1, dtype=None):
    return x - np.log(np.sum(np.exp(x), axis, keepdims=True))


def softmax(x, axis=-1, dtype=None):
    return np.exp(log_softmax(x, axis))


def reduced(losses, reduction, total=None):
    if reduction == "none":
        return losses
    return losses.sum() / (1 if reduction == "sum" else losses.size if total is None else total)


def each(value, rank):
    return list(value) if np.ndim(value) else [value] * rank


def channels_first(function):
    """Lets a reference on [n, c, ...] take a `data_format`."""

    def reference(x, *args, data_format="NC", **kwargs):
        if data_format.startswith("NC"):
            return function(x, *args, **kwargs)
        if np.ndim(padding := kwargs.get("padding", 0)) == 2:
            kwargs["padding"] = [padding[0], padding[-1], *padding[1:-1]]
        result = function(np.moveaxis(x, -1, 1), *args, **kwargs)
        if isinstance(result, tuple):
            return tuple(np.moveaxis(part, 1, -1) for part in result)
        return np.moveaxis(result, 1, -1)

    return reference


def margins(padding, sizes, kernel, stride):
    """Any form of padding as [before, after] for each spatial axis."""
    if str(padding).upper() == "SAME":
        needs = zip(sizes, kernel, stride, strict=True)
        totals = [max((-(-n // s) - 1) * s + k - n, 0) for n, k, s in needs]
        return np.array([(total // 2, total - total // 2) for total in totals])
    if np.ndim(padding) == 2:
        return np.array(padding[2:])
    amounts = each(0 if padding == "VALID" else padding, len(sizes))
    return np.broadcast_to(np.reshape(amounts, (len(sizes), -1)), (len(sizes), 2))
