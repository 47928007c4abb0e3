"""Losses that want a score or a distance to clear a margin."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from umiak._composed import op
from umiak._composed._sizes import size_of
from umiak._core import DataType, Tensor, functional, ops
from umiak.nn._functions.arguments import (
    as_tensor,
    class_labels,
    integers,
    places,
    reduced,
    require_all,
    require_shape,
    where,
    widened,
)
from umiak.nn._functions.products import pairwise_distance

__all__ = [
    "cosine_embedding_loss",
    "hinge_embedding_loss",
    "multi_label_margin_loss",
    "multi_label_soft_margin_loss",
    "multi_margin_loss",
    "soft_margin_loss",
    "triplet_margin_loss",
    "triplet_margin_with_distance_loss",
]


@op
def soft_margin_loss(
    input: Any, label: Tensor, reduction: str = "mean", name: str | None = None
) -> Tensor:
    """Returns `log(1 + exp(-label * input))`, for labels of 1 and -1."""
    caller, input = "soft_margin_loss", as_tensor(input)
    require_shape(caller, "label", label, input.shape)
    x = widened(caller, input)
    losses = -functional.log_sigmoid(x * label.astype(x.dtype))
    return reduced(caller, losses, reduction, input.dtype)


@op
def multi_label_soft_margin_loss(
    input: Tensor,
    label: Any,
    weight: Any = None,
    reduction: str = "mean",
    name: str | None = None,
) -> Tensor:
    """Returns the mean over the last axis of the weighted cross-entropy of `sigmoid(input)`."""
    caller, label = "multi_label_soft_margin_loss", as_tensor(label)
    require_shape(caller, "label", label, input.shape)
    x = widened(caller, input)
    y = label.astype(x.dtype)
    losses = -(y * functional.log_sigmoid(x) + (1 - y) * functional.log_sigmoid(-x))
    losses = losses if weight is None else losses * as_tensor(weight)
    return reduced(caller, losses.mean(-1), reduction, input.dtype)


def _by_sign(label: Tensor, if_alike: Tensor, if_unlike: Tensor) -> Tensor:
    return where(label == 1, if_alike, where(label == -1, functional.relu(if_unlike), 0))


@op
def hinge_embedding_loss(
    input: Tensor,
    label: Tensor,
    margin: float = 1.0,
    reduction: str = "mean",
    name: str | None = None,
) -> Tensor:
    """Returns a distance where its label is 1, and its shortfall from `margin` where that is -1."""
    caller = "hinge_embedding_loss"
    x = widened(caller, input)
    return reduced(caller, _by_sign(label, x, margin - x), reduction, input.dtype)


@op
def cosine_embedding_loss(
    input1: Tensor,
    input2: Tensor,
    label: Tensor,
    margin: float = 0,
    reduction: str = "mean",
    name: str | None = None,
) -> Tensor:
    """Returns `1 - cosine` of rows whose label is 1, and its excess over `margin` for -1."""
    caller = "cosine_embedding_loss"
    require_shape(caller, "input1", input1, [-1], [-1, -1])
    require_shape(caller, "input2", input2, input1.shape)
    require_shape(caller, "label", label, [-1])
    x1, x2 = widened(caller, input1), widened(caller, input2)
    cosine = functional.cosine_similarity(x1, x2, -1, 1e-11)
    return reduced(caller, _by_sign(label, 1 - cosine, cosine - margin), reduction, input1.dtype)


@op
def multi_margin_loss(
    input: Tensor,
    label: Tensor,
    p: float = 1,
    margin: float = 1.0,
    weight: Tensor | None = None,
    reduction: str = "mean",
    name: str | None = None,
) -> Tensor:
    """Returns the sum over the other classes of `max(0, margin - input[label] + input)**p`, times
    `weight[label]`, over the number of classes."""
    caller = "multi_margin_loss"
    require_shape(caller, "input", input, [-1, -1])
    require_shape(caller, "label", label, input.shape[:1], [input.shape[0], 1])
    x, label = widened(caller, input), class_labels(caller, label, size_of(input, 1))
    excess = functional.relu(x - ops.take_along_axis(x, label[:, None], 1) + margin)
    losses = where(places(x, 1) == label[:, None], 0, excess**p).mean(1)
    if weight is not None:
        require_shape(caller, "weight", weight, input.shape[1:], [input.shape[1], 1])
        losses = losses * ops.gather(weight.flatten(), label)
    return reduced(caller, losses, reduction, input.dtype)


@op
def multi_label_margin_loss(
    input: Tensor, label: Tensor, reduction: str = "mean", name: str | None = None
) -> Tensor:
    """Returns the sum of `max(0, 1 - input[j] + input[i])` over a sample's classes j and the other
    classes i, over the number of classes. A row of `label` lists its classes up to a -1."""
    caller = "multi_label_margin_loss"
    require_shape(caller, "input", input, [-1, -1])
    require_shape(caller, "label", label, input.shape)
    x, label, count = widened(caller, input), integers(caller, "labels", label), size_of(input, 1)
    require_all(caller, (label >= -1) & (label < count), "a label is out of range")
    is_listed = (label < 0).astype(DataType.INT64).cumsum(1) == 0
    wanted = ops.put_along_axis(
        ops.zeros_like(x), label.clip(min=0), is_listed.astype(x.dtype), 1, "add"
    )
    # In falling order, each gap between neighbours counts once for every pair that spans it. That
    # takes no tensor of all pairs.
    scores = where(wanted > 0, x - 1, x)
    order = scores.argsort(1, descending=True)
    scores, wanted = (ops.take_along_axis(each, order, 1) for each in (scores, wanted))
    others_above = (wanted == 0).astype(x.dtype).cumsum(1)
    pairs = (others_above * (wanted.sum(1, keepdim=True) - wanted.cumsum(1)))[:, :-1]
    gaps = scores[:, :-1] - scores[:, 1:]
    # A NaN is kept, but for that between two masked classes.
    counts = (pairs > 0) | scores[:, :-1].isnan() | scores[:, 1:].isnan()
    losses = (where(counts, gaps, 0) * pairs).sum(1) / count
    return reduced(caller, losses, reduction, input.dtype)


def _triplet_loss(
    caller: str,
    triplet: tuple[Tensor, Tensor, Tensor],
    distance: Callable[[Tensor, Tensor], Tensor],
    margin: float,
    swap: bool,
    reduction: str,
) -> Tensor:
    anchor, positive, negative = triplet
    if margin < 0:
        raise ValueError(f"{caller}: margin must not be negative, got {margin}")
    require_shape(caller, "positive", positive, anchor.shape)
    require_shape(caller, "negative", negative, anchor.shape)
    near, far = distance(anchor, positive), distance(anchor, negative)
    far = ops.minimum(far, distance(positive, negative)) if swap else far
    losses = functional.relu(widened(caller, near) - far + margin)
    return reduced(caller, losses, reduction, anchor.dtype)


@op
def triplet_margin_loss(
    input: Tensor,
    positive: Tensor,
    negative: Tensor,
    margin: float = 1.0,
    p: float = 2,
    epsilon: float = 1e-6,
    swap: bool = False,
    reduction: str = "mean",
    name: str | None = None,
) -> Tensor:
    """Returns `max(0, d(input, positive) - d(input, negative) + margin)` for `pairwise_distance`.

    With `swap`, the negative's distance is that from the nearer of the other two.
    """

    def distance(x: Tensor, y: Tensor) -> Tensor:
        return pairwise_distance(x, y, p, epsilon)

    triplet = input, positive, negative
    return _triplet_loss("triplet_margin_loss", triplet, distance, margin, swap, reduction)


@op
def triplet_margin_with_distance_loss(
    input: Tensor,
    positive: Tensor,
    negative: Tensor,
    distance_function: Callable[[Tensor, Tensor], Tensor] | None = None,
    margin: float = 1.0,
    swap: bool = False,
    reduction: str = "mean",
    name: str | None = None,
) -> Tensor:
    """Returns `triplet_margin_loss` for any distance."""
    caller, triplet = "triplet_margin_with_distance_loss", (input, positive, negative)
    distance = pairwise_distance if distance_function is None else distance_function
    return _triplet_loss(caller, triplet, distance, margin, swap, reduction)
