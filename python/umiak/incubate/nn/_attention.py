"""Rotary embeddings, attention, and the two halves of a transformer's layer as functions."""

import math
from functools import partial
from typing import Any

from umiak._composed._sizes import size_of, sizes_of
from umiak._core import DataType, Tensor, functional, ops
from umiak.incubate.nn._norms import normalized, plus
from umiak.nn._activation import activation_named
from umiak.nn._attention import additive


def _positions(x: Tensor, axis: int) -> Tensor:
    return ops.arange(size_of(x, axis), dtype="int64", device=None if x._is_symbol() else x.place)


def fused_rotary_position_embedding(
    q: Tensor,
    k: Tensor | None = None,
    v: Tensor | None = None,
    sin: Tensor | None = None,
    cos: Tensor | None = None,
    position_ids: Tensor | None = None,
    use_neox_rotary_style: bool = True,
    time_major: bool = False,
    rotary_emb_base: float = 10000.0,
) -> tuple[Tensor | None, ...]:
    """Rotates pairs of features of each [batch, positions, heads, width] by their position's angle.

    With `use_neox_rotary_style` a pair is two neighbours, and otherwise one from each half. `sin`
    and `cos` are [positions, width] or [1 or batch, positions, 1, width].
    """
    if q.ndim != 4 or q.shape[-1] % 2 or (sin is None) != (cos is None):
        raise ValueError(
            "fused_rotary_position_embedding: needs four axes, an even width, and both sin and cos "
            f"or neither; got shape {q.shape}"
        )
    width, steps = q.shape[-1], _positions(q, 0 if time_major else 1)
    ids = steps.unsqueeze(0) if position_ids is None else position_ids
    wide = DataType.FLOAT64 if q.dtype == DataType.FLOAT64 else DataType.FLOAT32
    if sin is None or cos is None:
        features = _positions(q, 3)
        pairs = features // 2 if use_neox_rotary_style else features % (width // 2)
        rates = ops.exp(pairs.astype("float64") * (-2 / width * math.log(rotary_emb_base)))
        angles = ids.astype("float64").unsqueeze([2, 3]) * rates
        tables = [angles.sin(), angles.cos()]
    else:
        tables = [_at_positions(table, ids) for table in (sin, cos)]
    sines, cosines = ((x.transpose([1, 0, 2, 3]) if time_major else x).astype(wide) for x in tables)

    def rotated(x: Tensor) -> Tensor:
        y = x.astype(wide)
        if use_neox_rotary_style:
            turned = ops.stack([-y[..., 1::2], y[..., ::2]], -1).flatten(3)
        else:
            turned = ops.concat([-y[..., width // 2 :], y[..., : width // 2]], -1)
        return (y * cosines + turned * sines).astype(x.dtype)

    return tuple(None if x is None else rotated(x) for x in (q, k, v))


def _at_positions(table: Tensor, ids: Tensor) -> Tensor:
    if table.ndim == 2 or table.shape[0] == 1:
        return functional.embedding(ids, table.reshape([-1, table.shape[-1]])).unsqueeze(2)
    return table[_positions(table, 0).unsqueeze(1), ids]


def variable_length_memory_efficient_attention(
    query: Tensor,
    key: Tensor,
    value: Tensor,
    seq_lens: Tensor,
    kv_seq_lens: Tensor,
    mask: Tensor | None = None,
    scale: float | None = None,
    causal: bool = False,
    pre_cache_length: int = 0,
) -> Tensor:
    """Attends in padded batches of [batch, heads, positions, width]. The padding's result is 0."""
    if causal and pre_cache_length:
        raise NotImplementedError(
            "variable_length_memory_efficient_attention: with a pre-cache, give a mask for causal"
        )
    rows, columns = _positions(query, 2).unsqueeze(1), _positions(key, 2)
    is_query = rows < seq_lens.reshape([-1, 1, 1, 1]).astype("int64")
    is_key = columns < kv_seq_lens.reshape([-1, 1, 1, 1]).astype("int64") + pre_cache_length
    is_seen = is_key & (columns <= rows) if causal else is_key
    if mask is None:
        mask = ops.zeros_like(is_seen, query.dtype)
    else:
        mask = mask[:, :, : size_of(query, 2), : size_of(key, 2)].astype(query.dtype)
    # Padding may hold anything, NaN too.
    is_held = is_key.transpose([0, 1, 3, 2])
    q, k, v = (
        ops.where(is_real, x, 0).transpose([0, 2, 1, 3])
        for x, is_real in ((query, is_query), (key, is_held), (value, is_held))
    )
    terms = ops.where(is_query, ops.where(is_seen, mask, -math.inf), 0)
    out = functional.scaled_dot_product_attention(q, k, v, terms, scale=scale)
    return out.transpose([0, 2, 1, 3]).masked_fill(~is_query, 0)


def require_one_rank(caller: str, ring_id: int, nranks: int = 1) -> None:
    """Raises for the arguments of tensor parallelism."""
    if (ring_id, nranks) != (-1, 1):
        raise NotImplementedError(f"{caller}: is not split over ranks; use fleet's parallel layers")


def fused_multi_head_attention(
    x: Tensor,
    qkv_weight: Tensor,
    linear_weight: Tensor,
    pre_layer_norm: bool = False,
    pre_ln_scale: Tensor | None = None,
    pre_ln_bias: Tensor | None = None,
    ln_scale: Tensor | None = None,
    ln_bias: Tensor | None = None,
    pre_ln_epsilon: float = 1e-5,
    qkv_bias: Tensor | None = None,
    linear_bias: Tensor | None = None,
    cache_kv: Tensor | None = None,
    attn_mask: Tensor | None = None,
    dropout_rate: float = 0.5,
    attn_dropout_rate: float = 0.5,
    ln_epsilon: float = 1e-5,
    training: bool = True,
    mode: str = "upscale_in_train",
    ring_id: int = -1,
    add_residual: bool = True,
    num_heads: int = -1,
    transpose_qkv_wb: bool = False,
    name: str | None = None,
) -> Any:
    """Returns self-attention with its projections, residual and norm; with `cache_kv` of
    [2, batch, heads, positions, width], also the longer cache.

    `qkv_weight` is [3, heads, width, embedding], or with `transpose_qkv_wb` a Linear's.
    """
    require_one_rank("fused_multi_head_attention", ring_id)
    if not transpose_qkv_wb:
        num_heads, width, features = qkv_weight.shape[1:]
        qkv_weight = qkv_weight.reshape([3 * num_heads * width, features]).t()
    if x.ndim != 3 or num_heads < 1:
        raise ValueError(f"fused_multi_head_attention: needs num_heads and 3 axes, got {x.shape}")
    drop = partial(functional.dropout, training=training, mode=mode)
    out = normalized(x, pre_ln_scale, pre_ln_bias, pre_ln_epsilon) if pre_layer_norm else x
    out = functional.linear(out, qkv_weight, None if qkv_bias is None else qkv_bias.flatten())
    width = out.shape[-1] // (3 * num_heads)
    out = out.reshape([*sizes_of(x)[:2], 3, num_heads, width]).transpose([2, 0, 3, 1, 4])
    cache = out[1:] if cache_kv is None else ops.concat([cache_kv, out[1:]], 3)
    scores = ops.matmul(out[0] * width**-0.5, cache[0], transpose_y=True)
    weights = functional.softmax(plus(scores, additive(attn_mask, scores.dtype)))
    out = (drop(weights, attn_dropout_rate) @ cache[1]).transpose([0, 2, 1, 3]).flatten(2)
    out = drop(functional.linear(out, linear_weight, linear_bias), dropout_rate)
    out = out + x if add_residual else out
    out = out if pre_layer_norm else normalized(out, ln_scale, ln_bias, ln_epsilon)
    return out if cache_kv is None else (out, cache)


def fused_feedforward(
    x: Tensor,
    linear1_weight: Tensor,
    linear2_weight: Tensor,
    linear1_bias: Tensor | None = None,
    linear2_bias: Tensor | None = None,
    ln1_scale: Tensor | None = None,
    ln1_bias: Tensor | None = None,
    ln2_scale: Tensor | None = None,
    ln2_bias: Tensor | None = None,
    dropout1_rate: float = 0.5,
    dropout2_rate: float = 0.5,
    activation: str = "relu",
    ln1_epsilon: float = 1e-5,
    ln2_epsilon: float = 1e-5,
    pre_layer_norm: bool = False,
    training: bool = True,
    mode: str = "upscale_in_train",
    ring_id: int = -1,
    add_residual: bool = True,
    name: str | None = None,
) -> Tensor:
    """Returns two linear maps around an activation, with the residual; the first norm comes before
    them if `pre_layer_norm`, or else the second one after."""
    require_one_rank("fused_feedforward", ring_id)
    drop = partial(functional.dropout, training=training, mode=mode)
    activate = activation_named("fused_feedforward", activation)
    out = normalized(x, ln1_scale, ln1_bias, ln1_epsilon) if pre_layer_norm else x
    out = drop(activate(functional.linear(out, linear1_weight, linear1_bias)), dropout1_rate)
    out = drop(functional.linear(out, linear2_weight, linear2_bias), dropout2_rate)
    out = out + x if add_residual else out
    return out if pre_layer_norm else normalized(out, ln2_scale, ln2_bias, ln2_epsilon)
