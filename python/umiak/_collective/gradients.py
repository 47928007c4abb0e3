"""Averaging gradients over ranks, where each rank's may be dense, sparse or missing."""

from collections.abc import Sequence
from typing import Any

from umiak import _core
from umiak._collective.channel import Channel
from umiak._core import Tensor, ops
from umiak._parameters.parameter import grad_dtype

# What a rank reports of a gradient that is not sparse; a sparse one reports its rows.
_MISSING, _DENSE = -2, -1


class Flag:
    """True, and False in a copy: it tells of a hook or an optimizer, which a copy lacks."""

    def __reduce__(self) -> tuple[Any, ...]:
        return bool, ()


def average(
    channel: Channel, params: Sequence[Tensor], grads: Sequence[Tensor | None]
) -> list[Tensor | None]:
    """Returns the means, in which a missing gradient is zero. One that all lack stays None, and
    one that is dense on no rank travels as rows. The ranks have agreed on the parameters."""
    merged = [None if grad is None else _core.merge_rows(grad.detach()) for grad in grads]
    reports = list(zip(*channel.objects(list(map(_report, merged))), strict=True))
    means: list[Tensor | None] = [None] * len(params)
    dense: dict[tuple[object, object], list[int]] = {}
    for i, (param, report) in enumerate(zip(params, reports, strict=True)):
        if _DENSE in report:
            dense.setdefault((grad_dtype(param), param.place), []).append(i)
        elif max(report) > _MISSING:
            means[i] = _average_rows(channel, param, merged[i], [max(n, 0) for n in report])
    for members in dense.values():
        kept = [params[i] for i in members]
        total = channel.all_reduce(pack(kept, [merged[i] for i in members], channel.size))
        for i, mean in zip(members, unpack(kept, total), strict=True):
            means[i] = mean
    return means


def pack(params: Sequence[Tensor], grads: Sequence[Tensor | None], ranks: int) -> Tensor:
    """Returns one rank's share of the mean as a vector, and then which gradients it had."""
    pairs = zip(params, grads, strict=True)
    dtype = grad_dtype(params[0])
    parts = [
        (ops.zeros_like(p, dtype) if g is None else g.detach().to_dense()).flatten()
        for p, g in pairs
    ]
    present = [float(ranks * (grad is not None)) for grad in grads]
    return ops.concat([*parts, ops.to_tensor(present, dtype, params[0].place)]) / ranks


def unpack(params: Sequence[Tensor], total: Tensor) -> list[Tensor | None]:
    """Returns the gradients in the sum of all ranks' `pack`."""
    *parts, present = total.split([*(int(param.size) for param in params), len(params)])
    triples = zip(params, parts, present.tolist(), strict=True)
    return [part.reshape(param.shape) if count else None for param, part, count in triples]


def _report(grad: Tensor | None) -> int:
    if grad is None:
        return _MISSING
    return len(_core.split_rows(grad)[0]) if grad.is_selected_rows() else _DENSE


def _average_rows(
    channel: Channel, param: Tensor, grad: Tensor | None, lengths: list[int]
) -> Tensor:
    if grad is None:
        rows = ops.zeros([0], "int64", device=param.place)
        values = param.detach()[:0].astype(grad_dtype(param))
    else:
        rows, values = _core.split_rows(grad)
    parts = (rows, values / channel.size)
    rows, values = (ops.concat(channel.all_gather(part, lengths)) for part in parts)
    return _core.join_rows(rows, values, len(param))


def scaled(grad: Tensor, factor: float | Tensor, param: Any) -> Tensor:
    """Returns a dense or sparse gradient times a factor."""
    if not grad.is_selected_rows():
        return (grad * factor).astype(grad.dtype)
    rows, values = _core.split_rows(grad)
    product: Tensor = _core.join_rows(rows, (values * factor).astype(grad.dtype), len(param))
    return product
