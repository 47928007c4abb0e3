"""Likelihoods, and losses of overlap and similarity."""

from __future__ import annotations

import math
from typing import Any

from umiak._composed import op
from umiak._core import Tensor, functional, ops
from umiak.nn._functions.arguments import (
    as_tensor,
    fits,
    integers,
    reduced,
    require_all,
    require_shape,
    where,
    widened,
)

__all__ = ["dice_loss", "gaussian_nll_loss", "npair_loss", "poisson_nll_loss"]


@op
def poisson_nll_loss(
    input: Tensor,
    label: Any,
    log_input: bool = True,
    full: bool = False,
    epsilon: float = 1e-8,
    reduction: str = "mean",
    name: str | None = None,
) -> Tensor:
    """Returns `rate - label * log(rate)`, where `input` is the rate or its logarithm.

    `full` adds Stirling's approximation of `log(label!)` for labels above 1.
    """
    caller, label = "poisson_nll_loss", as_tensor(label)
    if epsilon <= 0:
        raise ValueError(f"{caller}: epsilon must be positive, got {epsilon}")
    require_shape(caller, "label", label, input.shape)
    x = widened(caller, input)
    y = label.astype(x.dtype)
    losses = x.exp() - y * x if log_input else x - y * (x + epsilon).log()
    if full:
        logs = y.clip(min=1).log()
        losses = losses + where(y > 1, (y + 0.5) * logs - y + math.log(math.tau) / 2, 0)
    return reduced(caller, losses, reduction, input.dtype)


@op
def gaussian_nll_loss(
    input: Tensor,
    label: Tensor,
    variance: Tensor,
    full: bool = False,
    epsilon: float = 1e-6,
    reduction: str = "mean",
    name: str | None = None,
) -> Tensor:
    """Returns `(log(v) + (input - label)**2 / v) / 2`, with `full` also the constant term.

    v is the variance, raised to `epsilon` without a change to its gradient. The last axis may
    share one.
    """
    caller, shared = "gaussian_nll_loss", input.shape[:-1]
    require_shape(caller, "variance", variance, input.shape, shared, [*shared, 1])
    v = widened(caller, variance if variance.ndim == input.ndim else variance[..., None])
    require_all(caller, ~(v < 0), "a variance is negative")
    v = v + (epsilon - v.detach()).clip(min=0)
    losses = (v.log() + ((widened(caller, input) - label) * v.rsqrt()).square()) / 2
    return reduced(caller, losses + full * math.log(math.tau) / 2, reduction, input.dtype)


@op
def dice_loss(
    input: Tensor, label: Tensor, epsilon: float = 1e-5, name: str | None = None
) -> Tensor:
    """Returns the mean over samples of 1 less the Dice overlap of probabilities and labels.

    The classes lie on the last axis, where `label` has size 1.
    """
    caller = "dice_loss"
    if input.ndim < 2 or not fits(label, [*input.shape[:-1], 1]):
        raise ValueError(f"{caller}: labels of shape {label.shape} do not fit {input.shape}")
    x, label = widened(caller, input), integers(caller, "labels", label)
    require_all(caller, label >= 0, "a label is negative")
    hits = ops.take_along_axis(x, label, -1).flatten(1)
    sizes = x.flatten(1).sum(1) + ops.ones_like(hits).sum(1)
    return reduced(caller, 1 - 2 * hits.sum(1) / (sizes + epsilon), "mean", input.dtype)


@op
def npair_loss(anchor: Tensor, positive: Tensor, labels: Tensor, l2_reg: float = 0.002) -> Tensor:
    """Returns the cross-entropy of each anchor's products with all positives, against those of its
    label, plus `l2_reg / 4` of the two sides' mean squared norms."""
    caller = "npair_loss"
    require_shape(caller, "anchor", anchor, [-1, -1])
    require_shape(caller, "positive", positive, anchor.shape)
    require_shape(caller, "labels", labels, anchor.shape[:1], [anchor.shape[0], 1])
    x, y, labels = widened(caller, anchor), widened(caller, positive), labels.flatten()
    alike = (labels[:, None] == labels).astype(x.dtype)
    logs = functional.log_softmax(ops.matmul(x, y, transpose_y=True))
    losses = (x.square() + y.square()).sum(1) * (l2_reg / 4) - (alike * logs).sum(1) / alike.sum(1)
    return reduced(caller, losses, "mean", anchor.dtype)
