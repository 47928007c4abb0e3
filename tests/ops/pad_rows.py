import numpy as np

from tests.ops.table import ALL, Args, Row, X

NUMPY_MODES = {"reflect": "reflect", "replicate": "edge", "circular": "wrap"}


def pad(x, amounts, mode="constant", value=0, data_format="NCHW", pad_from_left_axis=True):
    pairs = np.reshape(amounts, (-1, 2)).tolist()
    if len(pairs) < x.ndim or not pad_from_left_axis:
        pairs = pairs[::-1] + [[0, 0]] * data_format.endswith("C")
    pairs = np.array([[0, 0]] * (x.ndim - len(pairs)) + pairs)
    options = {"mode": NUMPY_MODES[mode]} if mode in NUMPY_MODES else {"constant_values": value}
    padded = np.pad(x, pairs.clip(0), **options)
    return padded[tuple(slice(max(-a, 0), min(b, 0) or None) for a, b in pairs)]


ROWS = [
    Row(
        "functional.pad",
        pad,
        [
            (X(2, 3), [1, 0, 2, 3], "constant", 1),
            (X(2, 3), [1, 2]),
            Args(X(2, 3), [1, 0, 0, 2], pad_from_left_axis=False),
            (X(2, 2, 3), [1, 0, 0, 2]),
            (X(1, 2, 3, 3), [-1, 2, 1, -2]),
            (X(2, 2, 3, 4), [3, 1, 0, 2], "reflect"),
            (X(2, 1, 3), [-1, 2], "reflect"),
            Args(X(2, 3, 2, 2), [1, 3, 2, 0], "replicate", data_format="NHWC"),
            (X(2, 1, 2, 2, 3), [4, 1, 0, 1, 1, 0], "circular"),
        ],
        ALL,
    ),
]
