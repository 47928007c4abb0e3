"""A transformer's parts, with their parameters as Paddle's fused kernels lay them out."""

from typing import Any

from umiak._core import Tensor, ops
from umiak._parameters.initializer import Constant
from umiak._parameters.parameter import AttrLike
from umiak.incubate.nn._attention import (
    fused_feedforward,
    fused_multi_head_attention,
    require_one_rank,
)
from umiak.incubate.nn._norms import fused_bias_dropout_residual_layer_norm
from umiak.nn._layer import Layer
from umiak.nn._transformer import for_parts


class _Normed(Layer):
    def __init__(self, name: str | None) -> None:
        super().__init__(dtype=ops.get_default_dtype())
        self.name = name

    def _norm(self, width: int, scale: AttrLike, bias: AttrLike, is_used: bool = True) -> Any:
        if not is_used:
            return None, None
        return (
            self.create_parameter([width], scale, default_initializer=Constant(1)),
            self.create_parameter([width], bias, is_bias=True),
        )


class FusedBiasDropoutResidualLayerNorm(_Normed):
    """Computes `layer_norm(dropout(x + bias) + residual)`."""

    def __init__(
        self,
        embed_dim: int,
        dropout_rate: float = 0.5,
        weight_attr: AttrLike = None,
        bias_attr: AttrLike = None,
        epsilon: float = 1e-5,
        name: str | None = None,
    ) -> None:
        super().__init__(name)
        self.embed_dim, self.dropout_rate, self._epsilon = embed_dim, dropout_rate, epsilon
        self.linear_bias = self.create_parameter([embed_dim], bias_attr, is_bias=True)
        self.ln_scale, self.ln_bias = self._norm(embed_dim, weight_attr, bias_attr)

    def forward(self, x: Tensor, residual: Tensor) -> Tensor:
        parameters = self.linear_bias, self.ln_scale, self.ln_bias
        return fused_bias_dropout_residual_layer_norm(
            x, residual, *parameters, self.dropout_rate, self._epsilon, self.training
        )


class FusedMultiHeadAttention(_Normed):
    """Self-attention with its projections, residual and norm."""

    def __init__(
        self,
        embed_dim: int,
        num_heads: int,
        dropout_rate: float = 0.5,
        attn_dropout_rate: float = 0.5,
        kdim: int | None = None,
        vdim: int | None = None,
        normalize_before: bool = False,
        need_weights: bool = False,
        qkv_weight_attr: AttrLike = None,
        qkv_bias_attr: AttrLike = None,
        linear_weight_attr: AttrLike = None,
        linear_bias_attr: AttrLike = None,
        pre_ln_scale_attr: AttrLike = None,
        pre_ln_bias_attr: AttrLike = None,
        ln_scale_attr: AttrLike = None,
        ln_bias_attr: AttrLike = None,
        epsilon: float = 1e-5,
        nranks: int = 1,
        ring_id: int = -1,
        transpose_qkv_wb: bool = False,
        name: str | None = None,
    ) -> None:
        super().__init__(name)
        require_one_rank("FusedMultiHeadAttention", ring_id, nranks)
        if need_weights or {kdim, vdim} - {None, embed_dim}:
            raise NotImplementedError("FusedMultiHeadAttention: has no kdim, vdim or need_weights")
        if num_heads < 1 or embed_dim % num_heads:
            raise ValueError(f"FusedMultiHeadAttention: cannot split {embed_dim} in {num_heads}")
        self.embed_dim, self.num_heads, self.head_dim = embed_dim, num_heads, embed_dim // num_heads
        self.dropout_rate, self.attn_dropout_rate = dropout_rate, attn_dropout_rate
        self.normalize_before, self.transpose_qkv_wb = normalize_before, transpose_qkv_wb
        self._epsilon = epsilon
        outputs = [3 * embed_dim] if transpose_qkv_wb else [3, num_heads, self.head_dim]
        shape = [embed_dim, *outputs] if transpose_qkv_wb else [*outputs, embed_dim]
        self.qkv_weight = self.create_parameter(shape, qkv_weight_attr)
        self.qkv_bias = self.create_parameter(outputs, qkv_bias_attr, is_bias=True)
        self.linear_weight = self.create_parameter([embed_dim, embed_dim], linear_weight_attr)
        self.linear_bias = self.create_parameter([embed_dim], linear_bias_attr, is_bias=True)
        self.pre_ln_scale, self.pre_ln_bias = self._norm(
            embed_dim, pre_ln_scale_attr, pre_ln_bias_attr, normalize_before
        )
        self.ln_scale, self.ln_bias = self._norm(
            embed_dim, ln_scale_attr, ln_bias_attr, not normalize_before
        )

    def forward(
        self,
        query: Tensor,
        key: Tensor | None = None,
        value: Tensor | None = None,
        attn_mask: Tensor | None = None,
        cache: Tensor | None = None,
    ) -> Any:
        if any(x is not None and x is not query for x in (key, value)):
            raise NotImplementedError("FusedMultiHeadAttention: key and value must be the query")
        norms = self.pre_ln_scale, self.pre_ln_bias, self.ln_scale, self.ln_bias, self._epsilon
        return fused_multi_head_attention(
            query,
            self.qkv_weight,
            self.linear_weight,
            self.normalize_before,
            *norms,
            self.qkv_bias,
            self.linear_bias,
            cache,
            attn_mask,
            self.dropout_rate,
            self.attn_dropout_rate,
            self._epsilon,
            self.training,
            num_heads=self.num_heads,
            transpose_qkv_wb=self.transpose_qkv_wb,
        )


class FusedFeedForward(_Normed):
    """Two linear maps around an activation, with a residual and a norm."""

    def __init__(
        self,
        d_model: int,
        dim_feedforward: int,
        dropout_rate: float = 0.1,
        epsilon: float = 1e-5,
        activation: str = "relu",
        act_dropout_rate: float | None = None,
        normalize_before: bool = False,
        linear1_weight_attr: AttrLike = None,
        linear1_bias_attr: AttrLike = None,
        linear2_weight_attr: AttrLike = None,
        linear2_bias_attr: AttrLike = None,
        ln1_scale_attr: AttrLike = None,
        ln1_bias_attr: AttrLike = None,
        ln2_scale_attr: AttrLike = None,
        ln2_bias_attr: AttrLike = None,
        nranks: int = 1,
        ring_id: int = -1,
        name: str | None = None,
    ) -> None:
        super().__init__(name)
        require_one_rank("FusedFeedForward", ring_id, nranks)
        self._dropout_rate, self._epsilon, self._act_method = dropout_rate, epsilon, activation
        self._act_dropout_rate = dropout_rate if act_dropout_rate is None else act_dropout_rate
        self._normalize_before, make = normalize_before, self.create_parameter
        self._linear1_weight = make([d_model, dim_feedforward], linear1_weight_attr)
        self._linear1_bias = make([dim_feedforward], linear1_bias_attr, is_bias=True)
        self._linear2_weight = make([dim_feedforward, d_model], linear2_weight_attr)
        self._linear2_bias = make([d_model], linear2_bias_attr, is_bias=True)
        self._ln1_scale, self._ln1_bias = self._norm(
            d_model, ln1_scale_attr, ln1_bias_attr, normalize_before
        )
        self._ln2_scale, self._ln2_bias = self._norm(
            d_model, ln2_scale_attr, ln2_bias_attr, not normalize_before
        )

    def forward(self, src: Tensor, cache: Any = None) -> Tensor:
        maps = self._linear1_weight, self._linear2_weight, self._linear1_bias, self._linear2_bias
        norms = self._ln1_scale, self._ln1_bias, self._ln2_scale, self._ln2_bias
        return fused_feedforward(
            src,
            *maps,
            *norms,
            self._act_dropout_rate,
            self._dropout_rate,
            self._act_method,
            self._epsilon,
            self._epsilon,
            self._normalize_before,
            self.training,
        )


class FusedTransformerEncoderLayer(Layer):
    """`FusedMultiHeadAttention`, then `FusedFeedForward`."""

    def __init__(
        self,
        d_model: int,
        nhead: int,
        dim_feedforward: int,
        dropout_rate: float = 0.1,
        activation: str = "relu",
        attn_dropout_rate: float | None = None,
        act_dropout_rate: float | None = None,
        normalize_before: bool = False,
        weight_attr: Any = None,
        bias_attr: Any = None,
    ) -> None:
        super().__init__()
        first, second = zip(for_parts(weight_attr, 2), for_parts(bias_attr, 2), strict=True)
        rates = dropout_rate, dropout_rate if attn_dropout_rate is None else attn_dropout_rate
        self.normalize_before = normalize_before
        # As in Paddle, the attention's attributes also serve its norm.
        attrs: Any = first * 4
        self.fused_attn = FusedMultiHeadAttention(
            d_model, nhead, *rates, None, None, normalize_before, False, *attrs
        )
        self.ffn = FusedFeedForward(
            d_model,
            dim_feedforward,
            dropout_rate,
            1e-5,
            activation,
            act_dropout_rate,
            normalize_before,
            *second,
            *second,
        )

    def forward(
        self, src: Tensor, src_mask: Tensor | None = None, cache: Tensor | None = None
    ) -> Any:
        out = self.fused_attn(src, attn_mask=src_mask, cache=cache)
        return self.ffn(out) if cache is None else (self.ffn(out[0]), out[1])
