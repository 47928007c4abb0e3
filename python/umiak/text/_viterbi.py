"""The best sequence of tags under a linear-chain model."""

from __future__ import annotations

from typing import Any

from umiak import nn
from umiak._composed import op
from umiak._composed._sizes import size_of
from umiak._core import DataType, Tensor, ops
from umiak.nn._functions.arguments import integers, places, require_all, require_shape
from umiak.nn._unroll import unroll


@op
def viterbi_decode(
    potentials: Tensor,
    transition_params: Tensor,
    lengths: Tensor,
    include_bos_eos_tag: bool = True,
    name: str | None = None,
) -> tuple[Tensor, Tensor]:
    """Returns each sequence's best score and its tags, with zeros up to the longest length.

    `potentials` is [batch, steps, tags], and `transition_params[i, j]` scores tag j after tag i.
    With `include_bos_eos_tag`, its last row also scores a first tag, and the row before a last.
    """
    caller = "viterbi_decode"
    require_shape(caller, "potentials", potentials, [-1] * 3)
    require_shape(caller, "transition_params", transition_params, potentials.shape[2:] * 2)
    require_shape(caller, "lengths", lengths, potentials.shape[:1])
    lengths, tags = integers(caller, "lengths", lengths), places(potentials, 2)
    require_all(
        caller, (lengths >= 0) & (lengths <= size_of(potentials, 1)), "a length is too long"
    )
    emissions, moves = potentials.detach(), transition_params.detach()
    first, last = (moves[-1], moves[-2]) if include_bos_eos_tag else [ops.zeros_like(moves[0])] * 2

    def advance(inputs: Any, scores: Tensor) -> tuple[Tensor, Tensor]:
        emission, time = inputs
        ways = scores[:, :, None] + moves
        best = emission + ops.where(time == 0, first, ways.max(1))
        runs = (time < lengths[:, None]) | (time == 0)
        return ops.where(runs, ways.argmax(1), tags), ops.where(runs, best, scores)

    times = places(potentials, 1)
    inputs, start = (emissions.transpose([1, 0, 2]), times), ops.zeros_like(emissions[:, 0])
    parents, scores = unroll(advance, inputs, start, None, False, True, {})
    scores = scores + ops.where(lengths[:, None] > 0, last, 0)
    ways = nn.functional.gather_tree(ops.zeros_like(parents) + tags, parents)
    path = ops.take_along_axis(ways, scores.argmax(1)[None, :, None], 2)[..., 0].transpose([1, 0])
    longest = ops.concat([lengths, ops.zeros([1], DataType.INT64)]).max()
    return scores.max(1), ops.where(times < lengths[:, None], path, 0)[:, :longest]


class ViterbiDecoder(nn.Layer):
    """Applies `viterbi_decode`."""

    def __init__(
        self, transitions: Tensor, include_bos_eos_tag: bool = True, name: str | None = None
    ) -> None:
        super().__init__()
        self.transitions, self.include_bos_eos_tag = transitions, include_bos_eos_tag
        self.name = name

    def forward(self, potentials: Tensor, lengths: Tensor) -> tuple[Tensor, Tensor]:
        return viterbi_decode(potentials, self.transitions, lengths, self.include_bos_eos_tag)
