import itertools
from functools import partial

import numpy as np

from tests.ops.references import channels_first, each, margins
from tests.ops.table import Args, Row, X


def taps(kernel, counts, stride, dilation):
    """Yields each element of a window, and the slices of a padded image that it visits."""
    for tap in itertools.product(*map(range, kernel)):
        axes = zip(tap, counts, stride, dilation, strict=True)
        yield tap, (..., *(slice(t * d, t * d + (n - 1) * s + 1, s) for t, n, s, d in axes))


def patches(x, kernel, stride, pads, dilation):
    """[n, c, the window's elements, its positions...]"""
    x = np.pad(x, [(0, 0), (0, 0), *pads])
    counts = (x.shape[2:] - (np.array(kernel) - 1) * dilation - 1) // stride + 1
    return np.stack([x[where] for _, where in taps(kernel, counts, stride, dilation)], 2)


def contract(columns, weight, bias, groups):
    pairs = zip(np.split(columns, groups, 1), np.split(weight, groups), strict=True)
    parts = [np.einsum("nck...,ock->no...", c, w.reshape(*w.shape[:2], -1)) for c, w in pairs]
    y = np.concatenate(parts, 1)
    return y if bias is None else y + bias.reshape(-1, *[1] * (y.ndim - 2))


@channels_first
def conv(x, weight, bias=None, stride=1, padding=0, dilation=1, groups=1):
    rank, kernel = x.ndim - 2, weight.shape[2:]
    stride, dilation = each(stride, rank), each(1 if padding == "SAME" else dilation, rank)
    pads = margins(padding, x.shape[2:], kernel, stride)
    return contract(patches(x, kernel, stride, pads, dilation), weight, bias, groups)


@channels_first
def conv_transpose(
    x,
    weight,
    bias=None,
    stride=1,
    padding=0,
    output_padding=0,
    dilation=1,
    groups=1,
    output_size=None,
):
    rank, kernel, counts = x.ndim - 2, weight.shape[2:], np.array(x.shape[2:])
    stride, dilation = each(stride, rank), each(dilation, rank)
    pads = margins(padding, counts, kernel, stride)
    whole = (counts - 1) * stride + (np.array(kernel) - 1) * dilation + 1
    sizes = each(output_size or whole - pads.sum(1) + output_padding, rank)
    y = np.zeros([len(x), weight.shape[1] * groups, *(whole + stride)])
    for tap, where in taps(kernel, counts, stride, dilation):
        pairs = zip(np.split(x, groups, 1), np.split(weight[(..., *tap)], groups), strict=True)
        y[where] += np.concatenate([np.einsum("nc...,co->no...", *pair) for pair in pairs], 1)
    y = y[(..., *(slice(p, p + n) for p, n in zip(pads[:, 0], sizes, strict=True)))]
    return y if bias is None else y + bias.reshape(-1, *[1] * rank)


def unfold(x, kernel_sizes, strides=1, paddings=0, dilations=1):
    pads = np.resize(paddings, (2, 2)).T
    columns = patches(x, each(kernel_sizes, 2), each(strides, 2), pads, each(dilations, 2))
    return columns.reshape(len(x), columns.shape[1] * columns.shape[2], -1)


def fold(x, output_sizes, kernel_sizes, **windows):
    sizes = each(output_sizes, 2)
    basis = np.eye(np.prod(sizes)).reshape(-1, 1, *sizes)
    sources = unfold(basis, kernel_sizes, **windows)
    columns = x.reshape(len(x), -1, *sources.shape[1:])
    return np.einsum("nckl,pkl->ncp", columns, sources).reshape(len(x), -1, *sizes)


def deform_conv2d(
    x,
    offset,
    weight,
    bias=None,
    stride=1,
    padding=0,
    dilation=1,
    deformable_groups=1,
    groups=1,
    mask=None,
):
    kernel, counts = weight.shape[2:], offset.shape[2:]
    moves = offset.reshape(len(x), deformable_groups, -1, 2, *counts)
    shares = []
    for axis in range(2):
        element = np.indices(kernel)[axis].reshape(-1, 1, 1) * each(dilation, 2)[axis]
        start = np.indices(counts)[axis] * each(stride, 2)[axis] - each(padding, 2)[axis]
        place = start + element + moves[:, :, :, axis]
        shares.append(np.maximum(1 - abs(place[..., None] - np.arange(x.shape[axis + 2])), 0))
    parts = x.reshape(len(x), deformable_groups, -1, *x.shape[2:])
    columns = np.einsum("ngchw,ngkyxh,ngkyxw->ngckyx", parts, *shares)
    if mask is not None:
        columns = columns * mask.reshape(len(x), deformable_groups, 1, -1, *counts)
    return contract(columns.reshape(*x.shape[:2], -1, *counts), weight, bias, groups)


W = partial(X, low=-1, high=1)

ROWS = [
    Row(
        "functional.conv1d",
        conv,
        [
            (W(2, 3, 7), W(4, 3, 3)),
            Args(W(2, 4, 9), W(6, 2, 2), W(6), stride=2, padding=[1, 2], dilation=2, groups=2),
            Args(W(2, 6, 3), W(2, 3, 4), W(2), padding="same", data_format="NLC"),
        ],
    ),
    Row(
        "functional.conv2d",
        conv,
        [
            (W(2, 3, 5, 4), W(4, 3, 3, 2), W(4)),
            (W(0, 2, 3, 3), W(2, 2, 2, 2), W(2)),
            Args(
                W(2, 4, 6, 7),
                W(6, 2, 3, 2),
                stride=(2, 3),
                padding=(1, 2),
                dilation=(1, 2),
                groups=2,
            ),
            Args(W(1, 3, 5, 5), W(6, 1, 3, 3), W(6), padding=1, groups=3),
            Args(W(1, 2, 3, 3), W(2, 2, 1, 1), stride=2, padding=[0, 1, 2, 3]),
            Args(W(2, 2, 6, 5), W(3, 2, 3, 4), stride=2, padding="SAME", dilation=2),
            Args(W(1, 2, 5, 5), W(3, 2, 2, 2), padding="VALID", dilation=2),
            Args(
                W(2, 4, 5, 3),
                W(2, 3, 2, 2),
                W(2),
                padding=[[0, 0], [1, 0], [2, 1], [0, 0]],
                data_format="NHWC",
            ),
        ],
    ),
    Row(
        "functional.conv3d",
        conv,
        [
            Args(
                W(2, 2, 4, 3, 5),
                W(4, 1, 2, 3, 2),
                W(4),
                stride=(1, 1, 2),
                padding=1,
                dilation=(2, 1, 1),
                groups=2,
            ),
            Args(W(1, 3, 4, 3, 2), W(3, 2, 2, 2, 2), padding="SAME", data_format="NDHWC"),
        ],
    ),
    Row(
        "functional.conv1d_transpose",
        conv_transpose,
        [
            Args(
                W(2, 4, 5),
                W(4, 3, 3),
                W(6),
                stride=3,
                padding=1,
                output_padding=2,
                groups=2,
                dilation=2,
            ),
            Args(W(2, 4, 3), W(3, 2, 2), stride=2, output_size=9, data_format="NLC"),
        ],
    ),
    Row(
        "functional.conv2d_transpose",
        conv_transpose,
        [
            (W(2, 3, 3, 4), W(3, 2, 2, 3), W(2)),
            Args(
                W(2, 4, 3, 3),
                W(4, 2, 3, 2),
                stride=(2, 3),
                padding=(1, 0),
                output_padding=(1, 2),
                dilation=(1, 2),
                groups=2,
            ),
            Args(W(1, 3, 3, 3), W(3, 1, 4, 4), stride=2, padding=[1, 2, 0, 1], groups=3),
            Args(W(1, 2, 4, 5), W(2, 2, 3, 3), stride=2, padding="SAME"),
            Args(
                W(2, 2, 3, 2), W(2, 3, 3, 3), W(3), stride=2, output_size=[6, 7], data_format="NHWC"
            ),
        ],
    ),
    Row(
        "functional.conv3d_transpose",
        conv_transpose,
        [
            Args(
                W(2, 2, 2, 3, 2),
                W(2, 2, 2, 2, 3),
                W(4),
                stride=2,
                padding=1,
                output_padding=1,
                groups=2,
                dilation=(2, 1, 1),
            ),
            Args(
                W(1, 2, 2, 2, 3),
                W(3, 2, 2, 2, 2),
                stride=2,
                output_size=[4, 5, 4],
                data_format="NDHWC",
            ),
        ],
    ),
    Row(
        "functional.unfold",
        unfold,
        [
            (X(2, 2, 4, 3), 2),
            Args(X(2, 2, 5, 6), [2, 3], strides=[2, 1], paddings=[1, 2], dilations=[1, 2]),
            Args(X(1, 2, 3, 3), 2, paddings=[1, 0, 2, 3]),
        ],
    ),
    Row(
        "functional.fold",
        fold,
        [
            (X(2, 8, 6), [4, 3], 2),
            Args(X(2, 12, 18), [5, 6], [2, 3], strides=[2, 1], paddings=[1, 2], dilations=[1, 2]),
        ],
    ),
    Row(
        "vision.ops.deform_conv2d",
        deform_conv2d,
        [
            (W(2, 2, 4, 4), X(2, 12, 3, 2), W(3, 2, 2, 3)),
            Args(
                W(2, 4, 4, 5),
                W(2, 16, 3, 3),
                W(4, 2, 2, 2),
                W(4),
                stride=(2, 1),
                padding=(1, 0),
                dilation=(1, 2),
                deformable_groups=2,
                groups=2,
                mask=W(2, 8, 3, 3),
            ),
        ],
    ),
]
