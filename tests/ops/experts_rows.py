import numpy as np

from table import Given, Row, X
from umiak.incubate.distributed.models.moe.utils import limit_by_capacity


def keep_earliest(choices, experts, _workers, capacity):
    kept = np.full(choices.size, -1, choices.dtype)
    for expert in range(experts):
        kept[np.flatnonzero(choices == expert)[:capacity]] = expert
    counts = np.bincount(kept[kept >= 0], minlength=experts)
    return counts, counts, kept.reshape(choices.shape)


ROWS = [
    Row(
        "limit_by_capacity",
        keep_earliest,
        [
            (X(300, 2, low=0, high=4), 6, 1, 110),
            (Given([2, -1, 2, 0, 2]), 3, 1, 2),
            (X(4, low=0), 4, 1, 0),
            (X(0, 1), 2, 1, 3),
        ],
        ("int32", "int64"),
        call=limit_by_capacity,
        order=0,
    ),
]
