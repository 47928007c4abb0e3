"""The forms of attention that Paddle hands to FlashAttention.

Several heads of queries may share one of keys and values. Where there are more keys than queries,
`causal` aligns the last of each, except in `flash_attention` and its packed form.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from umiak._composed import op
from umiak._composed._sizes import size_of
from umiak._core import DataType, Tensor, ops
from umiak._core.functional import scaled_dot_product_attention
from umiak.nn._functions.arguments import (
    integers,
    places,
    require_all,
    require_shape,
    where,
)
from umiak.nn._functions.masked_attention import Attention

__all__ = [
    "calc_reduced_attention_scores",
    "flash_attention",
    "flash_attention_v3_varlen",
    "flash_attn_qkvpacked",
    "flash_attn_unpadded",
    "flash_attn_varlen_func",
    "flash_attn_varlen_qkvpacked",
    "flashmask_attention",
    "scaled_dot_product_attention",
    "sdp_kernel",
]

# The side of a square in `block_mask`.
_BLOCK = 128


@contextmanager
def sdp_kernel(
    enable_math: bool = False, enable_flash: bool = True, enable_mem_efficient: bool = True
) -> Iterator[None]:
    """Chooses among Paddle's kernels, which compute the same. umiak has one."""
    yield


def _require_own_draws(caller: str, drops: bool, seed: object, rng_name: str) -> None:
    if drops and (seed is not None or rng_name):
        raise NotImplementedError(f"{caller}: umiak has no fixed_seed_offset or rng_name")


def _unpacked(caller: str, qkv: Tensor, rank: int) -> tuple[Tensor, Tensor, Tensor]:
    if qkv.ndim != rank or qkv.shape[-3] < 3:
        raise ValueError(f"{caller}: needs [..., queries + 2, heads, width], got {qkv.shape}")
    return qkv[..., :-2, :, :].flatten(-3, -2), qkv[..., -2, :, :], qkv[..., -1, :, :]


@op
def flash_attention(
    query: Tensor,
    key: Tensor,
    value: Tensor,
    dropout: float = 0.0,
    causal: bool = False,
    return_softmax: bool = False,
    *,
    fixed_seed_offset: object = None,
    rng_name: str = "",
    training: bool = True,
    name: str | None = None,
    softmax_scale: float | None = None,
) -> tuple[Tensor, Tensor | None]:
    """Returns attention over [batch, positions, heads, width], and its weights or None."""
    _require_own_draws("flash_attention", training and dropout > 0, fixed_seed_offset, rng_name)
    attention = Attention("flash_attention", query, key, value, softmax_scale)
    if causal:
        attention.restrict_to_window(-1, 0, lead=0)
    return attention.run(dropout, training, return_softmax)


@op
def flash_attn_qkvpacked(
    qkv: Tensor,
    dropout: float = 0.0,
    causal: bool = False,
    return_softmax: bool = False,
    *,
    fixed_seed_offset: object = None,
    rng_name: str = "",
    training: bool = True,
    name: str | None = None,
) -> tuple[Tensor, Tensor | None]:
    """Returns `flash_attention` of [batch, positions, groups of queries + 2, heads, width]."""
    operands = _unpacked("flash_attn_qkvpacked", qkv, 5)
    draws = {"fixed_seed_offset": fixed_seed_offset, "rng_name": rng_name, "training": training}
    return flash_attention(*operands, dropout, causal, return_softmax, **draws)


class _Sequences:
    """Sequences that lie end to end on a first axis, or `longest` apart if they are padded."""

    def __init__(
        self,
        caller: str,
        offsets: Tensor,
        longest: int,
        used: Tensor | None = None,
        is_padded: bool = False,
    ) -> None:
        require_shape(caller, "cu_seqlens", offsets, [-1])
        offsets = integers(caller, "cu_seqlens", offsets)
        lengths = offsets[1:] - offsets[:-1]
        self.lengths = lengths if used is None else integers(caller, "seqused", used)
        in_range = (self.lengths >= 0) & (self.lengths <= lengths.clip(max=longest))
        require_all(caller, in_range, "a sequence's length is negative or above its maximum")
        starts = places(lengths, 0) * longest if is_padded else offsets[:-1]
        steps = ops.arange(longest, dtype=DataType.INT64)
        self.is_used = steps < self.lengths[:, None]
        self.rows = where(self.is_used, starts[:, None] + steps, 0)

    def padded(self, x: Tensor) -> Tensor:
        return where(self.is_used[:, :, None, None], x[self.rows], 0)

    def joined(self, x: Tensor, like: Tensor) -> Tensor:
        """Undoes `padded`, for as many rows as `like` has."""
        rows = where(self.is_used[:, :, None, None], x, 0).flatten(0, 1)
        zeros = ops.zeros([size_of(like, 0), *rows.shape[1:]], rows.dtype)
        return ops.index_add(zeros, self.rows.flatten(), 0, rows)


def _within_sequences(
    caller: str,
    operands: tuple[Tensor, Tensor, Tensor],
    queries: _Sequences,
    keys: _Sequences,
    scale: float | None,
    window: Sequence[int],
) -> Attention:
    for x in operands:
        require_shape(caller, "each operand", x, [-1] * 3)
    query, key, value = operands
    attention = Attention(
        caller, queries.padded(query), keys.padded(key), keys.padded(value), scale
    )
    attention.restrict(keys.is_used[:, None, None] & queries.is_used[:, None, :, None])
    before, after = window
    attention.restrict_to_window(
        before, after, (keys.lengths - queries.lengths)[:, None, None, None]
    )
    return attention


@op
def flash_attn_unpadded(
    query: Tensor,
    key: Tensor,
    value: Tensor,
    cu_seqlens_q: Tensor,
    cu_seqlens_k: Tensor,
    max_seqlen_q: int,
    max_seqlen_k: int,
    scale: float,
    dropout: float = 0.0,
    causal: bool = False,
    return_softmax: bool = False,
    fixed_seed_offset: object = None,
    rng_name: str = "",
    training: bool = True,
    name: str | None = None,
) -> tuple[Tensor, Tensor | None]:
    """Returns attention within sequences that lie end to end in [tokens, heads, width], and its
    padded weights or None. `cu_seqlens_*` has their bounds."""
    caller = "flash_attn_unpadded"
    _require_own_draws(caller, training and dropout > 0, fixed_seed_offset, rng_name)
    queries = _Sequences(caller, cu_seqlens_q, max_seqlen_q)
    keys, window = _Sequences(caller, cu_seqlens_k, max_seqlen_k), (-1, 0 if causal else -1)
    attention = _within_sequences(caller, (query, key, value), queries, keys, scale, window)
    out, weights = attention.run(dropout, training, return_softmax)
    return queries.joined(out, query), weights


@op
def flash_attn_varlen_qkvpacked(
    qkv: Tensor,
    cu_seqlens_q: Tensor,
    cu_seqlens_k: Tensor,
    max_seqlen_q: int,
    max_seqlen_k: int,
    scale: float,
    dropout: float = 0.0,
    causal: bool = False,
    return_softmax: bool = False,
    fixed_seed_offset: object = None,
    rng_name: str = "",
    varlen_padded: bool = True,
    training: bool = True,
    name: str | None = None,
) -> tuple[Tensor, Tensor | None]:
    """Returns `flash_attn_unpadded` of [tokens, groups of queries + 2, heads, width]. With
    `varlen_padded`, each sequence takes as many rows as the maximum, in the result too."""
    caller = "flash_attn_varlen_qkvpacked"
    _require_own_draws(caller, training and dropout > 0, fixed_seed_offset, rng_name)
    queries = _Sequences(caller, cu_seqlens_q, max_seqlen_q, is_padded=varlen_padded)
    keys = _Sequences(caller, cu_seqlens_k, max_seqlen_k, is_padded=varlen_padded)
    operands, window = _unpacked(caller, qkv, 4), (-1, 0 if causal else -1)
    attention = _within_sequences(caller, operands, queries, keys, scale, window)
    out, weights = attention.run(dropout, training, return_softmax)
    return queries.joined(out, qkv), weights


@op
def flash_attention_v3_varlen(
    query: Tensor,
    key: Tensor,
    value: Tensor,
    cu_seqlens_q: Tensor,
    cu_seqlens_k: Tensor,
    max_seqlen_q: int,
    max_seqlen_k: int,
    seqused_q: Tensor | None = None,
    seqused_k: Tensor | None = None,
    softmax_scale: float | None = None,
    causal: bool = False,
    qv: Tensor | None = None,
    q_descale: Tensor | None = None,
    k_descale: Tensor | None = None,
    v_descale: Tensor | None = None,
    window_size: list[int] = (-1, -1),  # type: ignore[assignment]
    softcap: float = 0.0,
    num_splits: int = 1,
    pack_gqa: bool | None = None,
    sm_margin: int = 0,
) -> tuple[Tensor, Tensor]:
    """Returns `flash_attn_unpadded`, and the logarithms of its denominators as [heads, tokens].

    Only the first `seqused_*` tokens of a sequence count. A query sees `window_size` keys before
    and after it, and `softcap` bounds the scores by a tanh. The last three arguments tune a kernel.
    """
    caller = "flash_attention_v3_varlen"
    if any(x is not None for x in (qv, q_descale, k_descale, v_descale)):
        raise NotImplementedError(f"{caller}: umiak has no qv, and no 8-bit floats to descale")
    queries = _Sequences(caller, cu_seqlens_q, max_seqlen_q, seqused_q)
    keys = _Sequences(caller, cu_seqlens_k, max_seqlen_k, seqused_k)
    before, after = window_size
    window = before, 0 if causal else after
    attention = _within_sequences(caller, (query, key, value), queries, keys, softmax_scale, window)
    attention.softcap = softcap
    log_sums = queries.joined(attention.log_sums().transpose([0, 2, 1])[..., None], query)
    return queries.joined(attention.run()[0], query), log_sums[..., 0].transpose([1, 0])


flash_attn_varlen_func = flash_attention_v3_varlen


def _hidden_rows(attention: Attention, bounds: Tensor, causal: bool) -> Tensor:
    """Returns the queries from which each key is hidden, by the bounds of one or two runs."""
    caller, (batch, keys, _, _) = attention.caller, attention.key.shape
    counts = (1, 2) if causal else (2, 4)
    require_shape(caller, "startend_row_indices", bounds, *([batch, -1, keys, n] for n in counts))
    bounds = attention.for_each_head(integers(caller, "startend_row_indices", bounds))
    rows = places(attention.query, 1)[:, None]
    below = [rows >= bound[:, :, None] for bound in bounds.unbind(-1)]
    match below:
        case [start]:
            return start
        case [start, end]:
            return start & ~end if causal else start | ~end
    return (below[0] & ~below[1]) | (below[2] & ~below[3])


@op
def flashmask_attention(
    query: Tensor,
    key: Tensor,
    value: Tensor,
    startend_row_indices: Tensor | None = None,
    *,
    dropout: float = 0.0,
    causal: bool = False,
    window_size: list[int] | None = None,
    return_softmax_lse: bool = False,
    return_seed_offset: bool = False,
    fixed_seed_offset: object = None,
    rng_name: str = "",
    training: bool = True,
    name: str | None = None,
    softmax_scale: float | None = None,
    block_mask: Tensor | None = None,
) -> Any:
    """Returns attention in which each key is hidden from runs of queries, and on request the
    logarithms of its denominators.

    `startend_row_indices` is [batch, heads, keys, bounds]. With `causal`, those are a run's start
    and perhaps its end. Otherwise they are the start of a last run and the end of a first, or the
    starts and ends of two. A 0 in `block_mask` hides a square of 128 queries and keys.
    """
    caller = "flashmask_attention"
    _require_own_draws(caller, training and dropout > 0, fixed_seed_offset, rng_name)
    if return_seed_offset:
        raise NotImplementedError(f"{caller}: umiak has no return_seed_offset")
    attention = Attention(caller, query, key, value, softmax_scale)
    window = window_size or [-1]
    lead = size_of(key, 1) - size_of(query, 1)
    attention.restrict_to_window(window[0], 0 if causal else window[-1], lead)
    if startend_row_indices is not None:
        attention.restrict(~_hidden_rows(attention, startend_row_indices, causal))
    if block_mask is not None:
        require_shape(caller, "block_mask", block_mask, [query.shape[0], -1, -1, -1])
        rows, columns = places(query, 1)[:, None] // _BLOCK, places(key, 1) // _BLOCK
        attention.restrict(attention.for_each_head(block_mask)[:, :, rows, columns] != 0)
    out, _ = attention.run(dropout, training)
    return [out, attention.log_sums()] if return_softmax_lse else out


@op
def calc_reduced_attention_scores(query: Tensor, key: Tensor, softmax_lse: Tensor) -> Tensor:
    """Returns each key's total weight over the queries, as [batch, heads, 1, keys], from the
    logarithms of the softmax's denominators."""
    scores = Attention("calc_reduced_attention_scores", query, key, key).scores()
    return (scores - softmax_lse[:, :, : size_of(query, 1), None]).exp().sum(2, keepdim=True)
