"""The sweep's kernels in Paddle's API."""

from typing import Any

import paddle
import paddle.nn.functional as F

from benchmarks.steps.on_paddle import make_optimizer
from benchmarks.steps.workloads import Array, Step
from benchmarks.sweep.points import K, Point


def sparse_step(rule: str, x: Any, ids: Any) -> Step:
    table = paddle.create_parameter(x.shape, x.dtype)
    table.set_value(x)
    optimizer = make_optimizer(rule, [table])

    def step() -> Any:
        F.embedding(ids, table, sparse=True).backward(x)
        optimizer.step()
        optimizer.clear_grad(set_to_zero=False)
        return table

    return step


def prepare(point: Point, array: Array, positions: Array) -> Step:
    x = point.laid_out(array, lambda values: paddle.to_tensor(values).astype(point.dtype))
    ids, axis = paddle.to_tensor(positions), point.axis
    if point.kernel.startswith("sparse"):
        return sparse_step(point.kernel.split()[1], x, ids)
    y, mask, k = x.clone().contiguous(), x > 0.8, min(K, x.shape[axis])
    sources = ids.flip(0) if point.kernel == "send_u_recv" else None
    return {
        "gather": lambda: paddle.gather(x, ids, axis),
        "index_add": lambda: paddle.index_add(x, ids, axis, y),
        "index_fill": lambda: paddle.index_fill(x, ids, axis, 0.5),
        "take_along_axis": lambda: paddle.take_along_axis(x, ids, axis),
        "put_along_axis add": lambda: paddle.put_along_axis(x, ids, y, axis, "add"),
        "scatter": lambda: paddle.scatter(x, ids, y),
        "send_u_recv": lambda: paddle.geometric.send_u_recv(x, sources, ids),
        "sum": lambda: x.sum(axis),
        "max": lambda: x.max(axis),
        "argmax": lambda: x.argmax(axis),
        "cumsum": lambda: x.cumsum(axis),
        "norm": lambda: paddle.linalg.norm(x, 2, axis),
        "softmax": lambda: F.softmax(x, axis),
        "topk": lambda: x.topk(k, axis)[0],
        "sort": lambda: x.sort(axis),
        "masked_fill": lambda: x.masked_fill(mask, 0.5),
        "masked_select": lambda: x.masked_select(mask),
        "nonzero": lambda: mask.nonzero(),
        "dist": lambda: paddle.dist(x, y[0]),
        "unique": lambda: ids.unique(),
        "bincount": lambda: ids.bincount(),
    }[point.kernel]
