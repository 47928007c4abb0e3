"""The cases in which nothing is left to chance. test_dropout.py has the others."""

import numpy as np

from tests.ops.table import Args, Row, X
from umiak.nn import functional


def dropout(x, p=0.5, training=True, mode="upscale_in_train", **layout):
    return x * (1 - p) if training or mode == "downscale_in_infer" else x


def channel_row(name, shape, data_format):
    samples = [Args(X(*shape), training=False), Args(X(*shape), 1.0, data_format=data_format)]
    return Row(f"functional.{name}", dropout, samples)


ROWS = [
    Row(
        "functional.dropout",
        dropout,
        [
            (X(2, 3), 0.0),
            Args(X(2, 3), 1.0, axis=1),
            Args(X(2, 3), training=False),
            Args(X(2, 3), 0.25, training=False, mode="downscale_in_infer"),
        ],
    ),
    Row(
        "functional.dropout:inplace",
        np.zeros_like,
        [X(4)],
        call=lambda x: functional.dropout(x.clone(), 1.0, inplace=True),
    ),
    Row("functional.alpha_dropout", dropout, [(X(4), 1.0), (X(4), 0.3, False)]),
    channel_row("dropout2d", (2, 2, 1, 3), "NHWC"),
    channel_row("dropout3d", (2, 2, 1, 1, 3), "NDHWC"),
]
