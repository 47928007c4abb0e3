import numpy as np

from tests.ops.table import INEXACT, Args, Given, Row, X
from umiak.incubate.distributed.models.moe.utils import limit_by_capacity
from umiak.incubate.nn.functional import batched_gemm


def keep_earliest(choices, experts, _workers, capacity):
    kept = np.full(choices.size, -1, choices.dtype)
    for expert in range(experts):
        kept[np.flatnonzero(choices == expert)[:capacity]] = expert
    counts = np.bincount(kept[kept >= 0], minlength=experts)
    return counts, counts, kept.reshape(choices.shape)


def multiply_groups(lhs, rhs, batch_sizes, trans_lhs=False, trans_rhs=False):
    cuts = np.cumsum(batch_sizes)[:-1]
    groups = np.split(lhs, cuts)
    if trans_lhs:
        return np.stack([a.T @ b for a, b in zip(groups, np.split(rhs, cuts), strict=True)])
    return np.concatenate([a @ (b.T if trans_rhs else b) for a, b in zip(groups, rhs, strict=True)])


ROWS = [
    Row(
        "batched_gemm",
        multiply_groups,
        [
            (X(5, 3), X(3, 3, 2), [2, 0, 3]),
            Args(X(4, 2), X(2, 3, 2), [1, 3], trans_rhs=True),
            Args(X(5, 3), X(5, 2), [0, 4, 1], trans_lhs=True),
            (X(0, 3), X(1, 3, 2), [0]),
        ],
        INEXACT,
        call=batched_gemm,
    ),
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
