"""Classification among very many classes."""

from __future__ import annotations

import math
from collections.abc import Sequence
from itertools import pairwise
from typing import Any

from umiak._collective.group import get_world_size
from umiak._composed import op
from umiak._composed._sizes import size_of
from umiak._core import DataType, Tensor, functional, ops
from umiak.nn._functions.arguments import (
    class_labels,
    integers,
    places,
    reduced,
    require_shape,
    where,
    widened,
)

__all__ = [
    "adaptive_log_softmax_with_loss",
    "class_center_sample",
    "hsigmoid_loss",
    "margin_cross_entropy",
]


@op
def hsigmoid_loss(
    input: Tensor,
    label: Tensor,
    num_classes: int,
    weight: Tensor,
    bias: Tensor | None = None,
    path_table: Tensor | None = None,
    path_code: Tensor | None = None,
    is_sparse: bool = False,
    name: str | None = None,
) -> Tensor:
    """Returns a column of the cross-entropies of the turns from a binary tree's root to each label.

    Each inner node has a row of `weight`. The tree is complete, unless `path_table` lists each
    sample's nodes up to a -1, and `path_code` its turns. `is_sparse` is as for `embedding`.
    """
    caller = "hsigmoid_loss"
    require_shape(caller, "input", input, [-1, -1])
    require_shape(caller, "weight", weight, [-1, input.shape[1]])
    if path_table is not None and path_code is not None:
        require_shape(caller, "path_table", path_table, [input.shape[0], -1])
        require_shape(caller, "path_code", path_code, path_table.shape)
        nodes, turns = integers(caller, "path_table", path_table), path_code != 0
    elif path_table is not None or path_code is not None or num_classes < 2:
        raise ValueError(f"{caller}: needs path_table and path_code, or at least two classes")
    else:
        require_shape(caller, "label", label, input.shape[:1], [input.shape[0], 1])
        # As in a heap, the root is 1, and node n has the children 2n and 2n + 1.
        leaves = class_labels(caller, label, num_classes)[:, None] + num_classes
        ancestors = leaves // ops.to_tensor([2**up for up in range((num_classes - 1).bit_length())])
        nodes, turns = ancestors // 2 - 1, ancestors % 2 == 1
    is_on_path = (nodes < 0).astype(DataType.INT64).cumsum(1) == 0
    nodes = where(is_on_path, nodes, 0)
    rows = widened(caller, functional.embedding(nodes, weight, sparse=is_sparse))
    logits = (rows * widened(caller, input)[:, None]).sum(-1)
    if bias is not None:
        require_shape(caller, "bias", bias, weight.shape[:1], [weight.shape[0], 1])
        logits = logits + bias.flatten()[nodes]
    losses = -functional.log_sigmoid(where(turns, logits, -logits))
    return where(is_on_path, losses, 0).sum(1, keepdim=True).astype(input.dtype)


def cluster_logs(x: Tensor, weights: Sequence[Tensor]) -> Tensor:
    """Returns the log-probabilities within a cluster, from its projection and its classifier."""
    projection, classifier = weights
    return functional.log_softmax(x @ projection @ classifier)


@op
def adaptive_log_softmax_with_loss(
    input: Tensor,
    label: Tensor,
    head_weight: Tensor,
    tail_weights: Sequence[Sequence[Tensor]],
    cutoffs: list[int],
    head_bias: Tensor | None = None,
    name: str | None = None,
) -> tuple[Tensor, Tensor]:
    """Returns each label's log-probability under an adaptive softmax, and minus their mean.

    The head chooses among the classes below the first cutoff and the clusters between the others.
    Only the samples that are in a cluster pass through its two matrices in `tail_weights`.
    """
    caller = "adaptive_log_softmax_with_loss"
    require_shape(caller, "label", label, [], [-1])
    require_shape(caller, "input", input, [*label.shape, -1])
    if not 0 < len(cutoffs) <= len(tail_weights) + 1 or any(
        a >= b for a, b in pairwise([0, *cutoffs])
    ):
        raise ValueError(f"{caller}: needs rising cutoffs, and weights for each but the first")
    require_shape(caller, "head_weight", head_weight, [-1, cutoffs[0] + len(tail_weights)])
    x = input if label.ndim else input[None]
    classes = in_head = class_labels(caller, label, cutoffs[-1])
    head = functional.log_softmax(functional.linear(x, head_weight, head_bias))
    logs = ops.zeros_like(classes, head.dtype)
    for cluster, (low, high) in enumerate(pairwise(cutoffs)):
        is_member = (classes >= low) & (classes < high)
        in_head = where(is_member, cutoffs[0] + cluster, in_head)
        rows = ops.nonzero(is_member).flatten()
        within = cluster_logs(x[rows], tail_weights[cluster])
        require_shape(caller, "a cluster's scores", within, [-1, high - low])
        chosen = ops.take_along_axis(within, classes[rows, None] - low, 1)
        logs = ops.index_add(logs, rows, 0, chosen.flatten().astype(logs.dtype))
    logs = logs + ops.take_along_axis(head, in_head[:, None], 1).flatten()
    return logs if label.ndim else logs[0], -logs.mean()


def _require_all_classes(caller: str, group: Any) -> None:
    ranks = 1 if group is False else get_world_size() if group is None else _ranks_of(caller, group)
    if ranks > 1:
        raise NotImplementedError(
            f"{caller}: umiak cannot divide the classes among ranks; give each all, and group=False"
        )


def _ranks_of(caller: str, group: Any) -> int:
    if not hasattr(group, "nranks"):
        raise ValueError(f"{caller}: group must be a group, None or False")
    return int(group.nranks)


@op
def margin_cross_entropy(
    logits: Tensor,
    label: Tensor,
    margin1: float = 1.0,
    margin2: float = 0.5,
    margin3: float = 0.0,
    scale: float = 64.0,
    group: object = None,
    return_softmax: bool = False,
    reduction: str | None = "mean",
) -> Any:
    """Returns ArcFace's loss, and on request the softmax, for `logits` that are cosines.

    The label's becomes `cos(margin1 * angle + margin2) - margin3`, and all are then scaled.
    """
    caller = "margin_cross_entropy"
    _require_all_classes(caller, group)
    require_shape(caller, "logits", logits, [-1, -1])
    require_shape(caller, "label", label, logits.shape[:1], [logits.shape[0], 1])
    x, label = widened(caller, logits), class_labels(caller, label, size_of(logits, 1))[:, None]
    own = ops.take_along_axis(x, label, 1)
    if (margin1, margin2) != (1, 0):
        # Rounding takes a cosine to 1 and beyond, where its angle has no gradient or no value.
        is_extreme = own.abs() >= 1
        ends = (own < 0).astype(x.dtype) * math.pi
        angle = where(is_extreme, ends, where(is_extreme, 0, own).acos())
        own = (angle * margin1 + margin2).cos()
    logs = functional.log_softmax(where(places(x, 1) == label, own - margin3, x) * scale)
    loss = reduced(caller, -ops.take_along_axis(logs, label, 1), reduction or "none", logits.dtype)
    return (loss, logs.exp().astype(logits.dtype)) if return_softmax else loss


@op
def class_center_sample(
    label: Tensor, num_classes: int, num_samples: int, group: object = None
) -> tuple[Tensor, Tensor]:
    """Returns the labels as positions in a sample of the classes, and that sample.

    It has the labels' own classes in order, and then random others until it has `num_samples`.
    """
    caller = "class_center_sample"
    _require_all_classes(caller, group)
    require_shape(caller, "label", label, [-1])
    if not 0 < num_samples <= num_classes:
        raise ValueError(f"{caller}: cannot sample {num_samples} of {num_classes} classes")
    classes = class_labels(caller, label, num_classes)
    is_used = ops.index_fill(ops.zeros([num_classes], DataType.INT64), classes, 0, 1)
    order = where(is_used == 1, -1, ops.rand([num_classes])).argsort(stable=True)
    sample = order[: is_used.sum().clip(min=num_samples)]
    return (is_used.cumsum(0) - 1)[classes].astype(label.dtype), sample.astype(label.dtype)
