"""Moving tokens to their experts' rows and back."""

from __future__ import annotations

from umiak._composed import op
from umiak._core import DataType, Tensor, ops
from umiak.nn._functions.arguments import (
    integers,
    places,
    require_all,
    require_shape,
    where,
    widened,
)

__all__ = ["moe_permute", "moe_unpermute"]


def _rows_or_zeros(x: Tensor, rows: Tensor) -> Tensor:
    """Returns the rows of `x` at those positions, and zeros for -1."""
    return ops.concat([ops.zeros([1, *x.shape[1:]], x.dtype), x])[rows + 1]


def _experts_of(caller: str, routes: Tensor, tokens: int, num_experts: int) -> Tensor:
    require_shape(caller, "expert_routemap_topk", routes, [tokens, -1])
    routes = integers(caller, "expert_routemap_topk", routes)
    require_all(caller, (routes >= -1) & (routes < num_experts), "an expert is out of range")
    return routes


@op
def moe_permute(
    hidden_states: Tensor,
    scale: Tensor | None,
    expert_routemap_topk: Tensor,
    expert_prob_topk: Tensor,
    num_experts: int,
    tokens_per_expert: list[int],
    padding_alignment: int,
    do_gather: bool = True,
    using_ue8m0_scale: bool = False,
    return_expert_indices: bool = False,
    override_buffer_size: int = -1,
    name: str | None = None,
) -> tuple[Tensor, ...]:
    """Gives each expert a run of rows, a multiple of `padding_alignment` long, for its tokens.

    Returns those rows, or none without `do_gather`; each token's row for each expert, or -1; each
    row's probability; its row of `scale`; and on request its expert, or -1. With
    `override_buffer_size` there are that many rows, and the tokens are counted here. The rows of
    `scale` move as they are, whatever `using_ue8m0_scale` says of their encoding.
    """
    caller = "moe_permute"
    require_shape(caller, "hidden_states", hidden_states, [-1, -1])
    routes = _experts_of(caller, expert_routemap_topk, hidden_states.shape[0], num_experts)
    require_shape(caller, "expert_prob_topk", expert_prob_topk, routes.shape)
    if padding_alignment < 1 or num_experts < 1:
        raise ValueError(f"{caller}: num_experts and padding_alignment must be positive")
    experts = ops.arange(num_experts, dtype=DataType.INT64)
    chooses = routes[:, :, None] == experts
    is_routed = chooses.any(1)
    counts = is_routed.astype(DataType.INT64).sum(0)
    if override_buffer_size >= 0:
        room = (counts + (padding_alignment - 1)) // padding_alignment * padding_alignment
        total = override_buffer_size
    elif len(tokens_per_expert) == num_experts:
        padded = [count + -count % padding_alignment for count in tokens_per_expert]
        room, total = ops.to_tensor(padded, DataType.INT64), sum(padded)
    else:
        raise ValueError(f"{caller}: tokens_per_expert must have {num_experts} counts")
    require_all(caller, (counts <= room) & (room.sum() <= total), "the tokens do not fit")
    ranks = is_routed.astype(DataType.INT64).cumsum(0) - 1
    rows = where(is_routed, room.cumsum(0) - room + ranks, -1)

    def by_row(values: Tensor, filler: int) -> Tensor:
        """Takes a value for each token and expert. An extra first row takes those without one."""
        start = ops.full([total + 1], filler, values.dtype)
        return ops.scatter(start, rows.flatten() + 1, values.flatten())[1:]

    tokens = by_row(places(routes, 0)[:, None] + ops.zeros_like(experts), -1)
    results = (
        _rows_or_zeros(hidden_states, tokens if do_gather else tokens[:0]),
        rows.astype(DataType.INT32),
        by_row(where(chooses, expert_prob_topk[:, :, None], 0).sum(1), 0),
        ops.zeros([0], DataType.FLOAT32) if scale is None else _rows_or_zeros(scale, tokens),
    )
    if return_expert_indices:
        return *results, by_row(experts + ops.zeros_like(rows), -1).astype(DataType.INT32)
    return results


@op
def moe_unpermute(
    hidden_states_unzipped: Tensor,
    zipped_expertwise_rowmap: Tensor,
    expert_routemap_topk: Tensor,
    token_prob_unzipped: Tensor,
    total_zipped_tokens: int,
    num_experts: int,
    using_mix_precision: bool = True,
    using_weighted_combine: bool = False,
    name: str | None = None,
) -> tuple[Tensor, Tensor]:
    """Undoes `moe_permute`: returns the sum of each token's rows, and its experts' probabilities.

    `using_weighted_combine` weighs the rows by those. Sums are in at least float32, whatever
    `using_mix_precision` allows.
    """
    caller, states = "moe_unpermute", hidden_states_unzipped
    require_shape(caller, "hidden_states_unzipped", states, [-1, -1])
    require_shape(
        caller, "the row map", zipped_expertwise_rowmap, [total_zipped_tokens, num_experts]
    )
    routes = _experts_of(caller, expert_routemap_topk, total_zipped_tokens, num_experts)
    row_map = integers(caller, "the row map", zipped_expertwise_rowmap)
    rows = where(routes < 0, -1, ops.take_along_axis(row_map, routes.clip(min=0), 1))
    parts = widened(caller, _rows_or_zeros(states, rows))
    probabilities = _rows_or_zeros(token_prob_unzipped.flatten(), rows)
    parts = parts * probabilities[:, :, None] if using_weighted_combine else parts
    return parts.sum(1).astype(states.dtype), probabilities
