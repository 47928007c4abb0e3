"""Lookups and losses where each rank has a run of the vocabulary."""

from umiak._collective.channel import describe
from umiak._collective.group import Group, resolve
from umiak._core import DataType, Tensor, functional, ops
from umiak._parameters.parameter import HALVES
from umiak._runtime.precision import Precision, use_precision
from umiak.distributed._tensor_parallel.exchanges import copy, exchange, total


def _own(caller: str, ids: Tensor, start: int, count: int, size: int) -> tuple[Tensor, Tensor]:
    """Returns each id's position in this rank's run, or 0, and whether it lies there."""
    if size >= 0 and (strays := (ids < 0) | (ids >= size)).any():
        raise IndexError(f"{caller}: {int(ids[strays][0])} is out of range for {size} classes")
    is_own = (ids >= start) & (ids < start + count)
    return ops.where(is_own, ids - start, ops.zeros_like(ids)), is_own


def _c_lookup_table(
    table: Tensor, index: Tensor, start_index: int = 0, vocab_size: int = -1, name: None = None
) -> Tensor:
    """Returns the rows of a table that begins at id `start_index`, and zeros for other ids."""
    positions, is_own = _own("embedding", index, start_index, len(table), vocab_size)
    rows = functional.embedding(positions, table)
    masked: Tensor = ops.where(is_own[..., None], rows, ops.zeros([], rows.dtype))
    return masked


def cross_entropy(
    logits: Tensor, label: Tensor, group: Group | None, ignore_index: int
) -> tuple[Tensor, Tensor, Tensor]:
    """Returns the losses on a last axis of 1, and the softmax's numerators and denominators."""
    caller = "ParallelCrossEntropy"
    label = label[..., None] if label.ndim == logits.ndim - 1 else label
    if list(label.shape) != [*logits.shape[:-1], 1] or not label.is_integer():
        raise ValueError(f"{caller}: {describe(label)} cannot label {describe(logits)}")
    with use_precision(Precision()):
        wide = logits.astype(DataType.FLOAT32) if logits.dtype in HALVES else logits
        peak, widths, rank = wide.detach().max(-1, keepdim=True), [logits.shape[-1]], 0
        if group is not None and (channel := group._channel) is not None:
            channel.agree(f"{caller} of {describe(peak)}")
            widths, rank = channel.objects(widths[0]), channel.rank
            peak = channel.all_reduce(peak.contiguous(), "MAX")
        counts = label != ignore_index
        label = ops.where(counts, label, ops.zeros_like(label))
        positions, is_own = _own(caller, label, sum(widths[:rank]), widths[rank], sum(widths))
        shifted, zero = wide - peak, ops.zeros([], wide.dtype)
        terms = shifted.exp()
        chosen = ops.where(is_own, shifted.take_along_axis(positions, -1), zero)
        own = ops.concat([terms.sum(-1, keepdim=True), chosen], -1)
        sums, chosen = exchange(own, group, total, copy).split(2, -1)
        return ops.where(counts, sums.log() - chosen, zero).astype(logits.dtype), terms, sums


def _c_softmax_with_cross_entropy(
    logits: Tensor,
    label: Tensor,
    group: Group | None = None,
    return_softmax: bool = False,
    ignore_index: int = -100,
) -> Tensor | tuple[Tensor, Tensor]:
    """Returns the losses, and if asked this rank's part of the softmax, without a history."""
    group = resolve("_c_softmax_with_cross_entropy", group)
    loss, terms, sums = cross_entropy(logits, label, group, ignore_index)
    return (loss, (terms / sums).detach().astype(logits.dtype)) if return_softmax else loss
