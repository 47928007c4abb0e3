import itertools

import numpy as np

from tests.ops.references import log_softmax, reduced
from tests.ops.table import Args, Row, Unlike, X


def ctc_loss(x, labels, input_lengths, label_lengths, blank=0, reduction="mean", **_):
    """Adds up the probability of every path that collapses to the label."""
    losses = []
    for i, (steps, length) in enumerate(zip(input_lengths, label_lengths, strict=True)):
        logs = log_softmax(x[:steps, i], -1)
        paths = [
            logs[range(steps), path].sum()
            for path in itertools.product(range(x.shape[2]), repeat=steps)
            if [k for k, _ in itertools.groupby(path) if k != blank] == list(labels[i, :length])
        ]
        losses.append(-np.logaddexp.reduce(paths) if paths else 0.0)
    losses = np.array(losses)
    return reduced(
        losses / np.maximum(label_lengths, 1) if reduction == "mean" else losses, reduction
    )


LABELS = np.int32([[1, 2, 1], [2, 2, 0], [1, 0, 0]])
STEPS = np.array([4, 4, 2])
LENGTHS = np.array([3, 2, 1])
EMPTY = np.array([0, 2, 0])

ROWS = [
    Row(
        "functional.ctc_loss",
        ctc_loss,
        [
            (X(4, 3, 3), LABELS, STEPS, LENGTHS),
            Args(X(4, 3, 3), LABELS % 2, STEPS, EMPTY, 2, "sum", zero_infinity=True),
            (X(3, 3, 3), LABELS, np.array([3, 2, 1]), LENGTHS, 0, "none"),  # One does not fit.
            Unlike("an empty label", (X(4, 3, 3), LABELS, STEPS, EMPTY)),
        ],
        order=1,
    ),
    Row(
        "functional.ctc_loss:norm_by_times",
        ctc_loss,
        [Args(X(4, 3, 3), LABELS, STEPS, LENGTHS, norm_by_times=True)],
        order=0,
    ),
]
