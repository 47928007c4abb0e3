"""Which entries a window brings to which, for convolution and pooling."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from umiak import _core
from umiak._core import Tensor
from umiak._runtime.arguments import per_axis
from umiak.sparse._pattern import Pattern, constant, distinct


class Window(NamedTuple):
    """How a kernel moves along one axis."""

    kernel: int
    stride: int
    dilation: int
    before: int
    outputs: int


class Rulebook(NamedTuple):
    """Pairs of an input entry and an output entry, grouped by the kernel's element between them."""

    sources: Tensor
    targets: Tensor
    counts: list[int]
    # None if the outputs are the inputs' own entries.
    pattern: Pattern | None


def _margins(function: str, padding: Any, rank: int) -> list[list[int]]:
    margins = np.array(0 if str(padding).upper() == "VALID" else padding)
    if margins.shape == (rank + 2, 2) and not margins[[0, -1]].any():
        margins = margins[1:-1]
    if (
        margins.size not in (1, rank, 2 * rank)
        or margins.dtype.kind not in "iu"
        or margins.min() < 0
    ):
        raise ValueError(f"{function}: cannot pad {rank} axes by {padding!r}")
    pairs = np.broadcast_to(margins.reshape(min(margins.size, rank), -1), (rank, 2))
    return [[int(before), int(after)] for before, after in pairs]


def sliding(
    function: str,
    sizes: Sequence[int],
    kernel: Sequence[int],
    stride: Any,
    padding: Any,
    dilation: Any = 1,
    ceil_mode: bool = False,
) -> list[Window]:
    """Returns the windows of a dense convolution or pooling with these arguments."""
    rank, is_same = len(sizes), str(padding).upper() == "SAME"
    strides = per_axis(function, "stride", stride, rank)
    dilations = per_axis(function, "dilation", dilation, rank)
    margins = _margins(function, 0 if is_same else padding, rank)
    windows = []
    for size, taps, step, gap, (before, after) in zip(
        sizes, kernel, strides, dilations, margins, strict=True
    ):
        span = gap * (taps - 1) + 1
        spare = size + before + after - span
        if is_same:
            outputs = -(-size // step)
            before = max((outputs - 1) * step + span - size, 0) // 2
        elif spare < 0:
            raise ValueError(f"{function}: a window of {span} does not fit an axis of {size}")
        else:
            outputs = (spare + ceil_mode * (step - 1)) // step + 1
        windows.append(Window(taps, step, gap, before, outputs))
    return windows


def centered(
    function: str, sizes: Sequence[int], kernel: Sequence[int], dilation: Any
) -> list[Window]:
    """Returns the windows of a submanifold convolution: one around each place."""
    dilations = per_axis(function, "dilation", dilation, len(sizes))
    return [
        Window(taps, 1, gap, taps // 2 * gap, size)
        for size, taps, gap in zip(sizes, kernel, dilations, strict=True)
    ]


def rulebook(pattern: Pattern, windows: Sequence[Window], submanifold: bool = False) -> Rulebook:
    """Returns the rulebook of a pattern without repeats, which keeps it."""
    return pattern.kept((*windows, submanifold), lambda: _make(pattern, windows, submanifold))


def _make(pattern: Pattern, windows: Sequence[Window], submanifold: bool) -> Rulebook:
    order, place = pattern.order, pattern.place
    batch, *indices = pattern.coordinates if pattern.is_coalesced else pattern.coordinates[:, order]
    sizes = [pattern.shape[0], *(window.outputs for window in windows)]
    shares = [batch[None] * math.prod(sizes[1:])]
    for axis, (index, window) in enumerate(zip(indices, windows, strict=True), 2):
        moved = index + (window.before - window.dilation * np.arange(window.kernel))[:, None]
        outputs = moved // window.stride
        inside = (outputs * window.stride == moved) & (outputs >= 0) & (outputs < window.outputs)
        shares.append(np.where(inside, outputs * math.prod(sizes[axis:]), -1))
    sites = constant(pattern.keys[order], "cpu") if submanifold else None
    found = _core.rulebook([constant(share, "cpu") for share in shares], sites)
    sources, targets, counts = (part.numpy() for part in found)
    if submanifold:
        targets, outcome = order[targets], None
    else:
        keys, targets = distinct(targets)
        outcome = Pattern.of_keys(keys, sizes, place)
    groups = counts.tolist() or [0] * math.prod(window.kernel for window in windows)
    return Rulebook(constant(order[sources], place), constant(targets, place), groups, outcome)
