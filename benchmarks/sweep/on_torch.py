"""The sweep's kernels in eager PyTorch."""

from typing import Any

import torch
import torch.nn.functional as F

from benchmarks.steps.on_torch import make_optimizer
from benchmarks.steps.workloads import Array, Step
from benchmarks.sweep.points import K, Point

NEED_INT64 = ("index_fill", "scatter")


def sparse_step(rule: str, x: Any, ids: Any) -> Step:
    table = x.clone().requires_grad_()
    optimizer = make_optimizer(rule, [table])

    def step() -> Any:
        F.embedding(ids, table, sparse=True).backward(x)
        optimizer.step()
        optimizer.zero_grad()
        return table

    return step


def prepare(point: Point, array: Array, positions: Array) -> Step:
    x = point.laid_out(array, lambda values: torch.tensor(values).to(getattr(torch, point.dtype)))
    ids, axis = torch.tensor(positions), point.axis
    if point.kernel.startswith("sparse"):
        return sparse_step(point.kernel.split()[1], x, ids)
    y, mask, k = x.clone().contiguous(), x > 0.8, min(K, x.shape[axis])
    sources = ids.flip(0) if point.kernel == "send_u_recv" else None
    ids = ids.long() if point.kernel in NEED_INT64 else ids
    return {
        "gather": lambda: x.index_select(axis, ids),
        "index_add": lambda: x.index_add(axis, ids, y),
        "index_fill": lambda: x.index_fill(axis, ids, 0.5),
        "take_along_axis": lambda: x.gather(axis, ids),
        "put_along_axis add": lambda: x.scatter_add(axis, ids, y),
        "scatter": lambda: x.index_copy(0, ids, y),
        "send_u_recv": lambda: torch.zeros_like(y).index_add_(0, ids, x.index_select(0, sources)),
        "sum": lambda: x.sum(axis),
        "max": lambda: x.amax(axis),
        "argmax": lambda: x.argmax(axis),
        "cumsum": lambda: x.cumsum(axis),
        "norm": lambda: torch.linalg.vector_norm(x, 2, axis),
        "softmax": lambda: F.softmax(x, axis),
        "topk": lambda: x.topk(k, axis)[0],
        "sort": lambda: x.sort(axis)[0],
        "masked_fill": lambda: x.masked_fill(mask, 0.5),
        "masked_select": lambda: x.masked_select(mask),
        "nonzero": lambda: mask.nonzero(),
        "dist": lambda: torch.dist(x, y[0]),
        "unique": lambda: ids.unique(),
        "bincount": lambda: ids.bincount(),
    }[point.kernel]
