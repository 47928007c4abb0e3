"""The transformer's encoder and decoder. Inputs are [batch, positions, width]."""

import math
from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

from umiak._core import Tensor, functional, ops
from umiak._parameters.parameter import AttrLike
from umiak.nn._attention import MultiHeadAttention, StaticCache, additive
from umiak.nn._containers import LayerList
from umiak.nn._dropout import Dropout
from umiak.nn._layer import Layer
from umiak.nn._linear import Linear
from umiak.nn._sample_norm import LayerNorm

Attrs: TypeAlias = AttrLike | list[AttrLike] | tuple[AttrLike, ...]


def for_parts(attrs: Attrs, count: int) -> list[AttrLike]:
    """Returns the attribute of each attention and, last, that of the feed-forward part.

    One serves all parts. Of two, the first serves every attention. An encoder skips the second of
    three.
    """
    given = list(attrs) if isinstance(attrs, list | tuple) else [attrs]
    if not 1 <= len(given) <= 3:
        raise ValueError(f"Transformer: needs 1 to 3 attributes, got {len(given)}")
    return given if len(given) == count else [given[0]] * (count - 1) + [given[-1]]


class _Block(Layer):
    """Attentions and then a feed-forward part, each with a residual connection and a norm."""

    _attentions: tuple[str, ...]

    def __init__(
        self,
        d_model: int,
        nhead: int,
        dim_feedforward: int,
        dropout: float = 0.1,
        activation: str = "relu",
        attn_dropout: float | None = None,
        act_dropout: float | None = None,
        normalize_before: bool = False,
        weight_attr: Attrs = None,
        bias_attr: Attrs = None,
        layer_norm_eps: float = 1e-5,
    ) -> None:
        # A stack makes its other layers from these.
        self._config = {k: v for k, v in locals().items() if k not in ("self", "__class__")}
        super().__init__()
        if activation not in functional.__all__:
            raise ValueError(f"{type(self).__name__}: {activation!r} is not an activation")
        self.activation = getattr(functional, activation)
        self.normalize_before = normalize_before
        parts = len(self._attentions) + 1
        weights, biases = for_parts(weight_attr, parts), for_parts(bias_attr, parts)
        rate = dropout if attn_dropout is None else attn_dropout
        for name, weight, bias in zip(self._attentions, weights, biases, strict=False):
            attention = MultiHeadAttention(d_model, nhead, rate, weight_attr=weight, bias_attr=bias)
            setattr(self, name, attention)
        self.linear1 = Linear(d_model, dim_feedforward, weights[-1], biases[-1])
        self.dropout = Dropout(dropout if act_dropout is None else act_dropout)
        self.linear2 = Linear(dim_feedforward, d_model, weights[-1], biases[-1])
        for number in range(1, parts + 1):
            setattr(self, f"norm{number}", LayerNorm(d_model, layer_norm_eps))
        for number in range(1, parts + 1):
            setattr(self, f"dropout{number}", Dropout(dropout))

    def _around(
        self, part: Callable[[Tensor], Any], x: Tensor, norm: Layer, dropout: Layer
    ) -> tuple[Tensor, Any]:
        """Returns the next `x`, and the cache that `part` gave, if any."""
        result = part(norm(x) if self.normalize_before else x)
        change, cache = result if isinstance(result, tuple) else (result, None)
        x = x + dropout(change)
        return x if self.normalize_before else norm(x), cache

    def _feed_forward(self, x: Tensor) -> Any:
        return self.linear2(self.dropout(self.activation(self.linear1(x))))


class TransformerEncoderLayer(_Block):
    """Self-attention and a feed-forward part. With a cache, it returns the next cache too."""

    _attentions = ("self_attn",)

    def forward(self, src: Tensor, src_mask: Tensor | None = None, cache: Any = None) -> Any:
        x, steps = self._around(
            lambda x: self.self_attn(x, x, x, src_mask, cache), src, self.norm1, self.dropout1
        )
        x, _ = self._around(self._feed_forward, x, self.norm2, self.dropout2)
        return x if cache is None else (x, steps)

    def gen_cache(self, src: Tensor) -> Any:
        """Returns an empty cache for a batch like that of `src`."""
        return self.self_attn.gen_cache(src)


class TransformerDecoderLayer(_Block):
    """Self-attention, attention to `memory` and a feed-forward part. Its cache is a pair."""

    _attentions = ("self_attn", "cross_attn")

    def forward(
        self,
        tgt: Tensor,
        memory: Tensor,
        tgt_mask: Tensor | None = None,
        memory_mask: Tensor | None = None,
        cache: Any = None,
    ) -> Any:
        past, fixed = (None, None) if cache is None else cache
        x, steps = self._around(
            lambda x: self.self_attn(x, x, x, tgt_mask, past), tgt, self.norm1, self.dropout1
        )
        x, _ = self._around(
            lambda x: self.cross_attn(x, memory, memory, memory_mask, fixed),
            x,
            self.norm2,
            self.dropout2,
        )
        x, _ = self._around(self._feed_forward, x, self.norm3, self.dropout3)
        return x if cache is None else (x, (steps, fixed))

    def gen_cache(self, memory: Tensor) -> Any:
        """Returns an empty cache of steps, and the projections of `memory`."""
        fixed = self.cross_attn.gen_cache(memory, memory, StaticCache)
        return self.self_attn.gen_cache(memory), fixed


class _Stack(Layer):
    """A layer, others that are built like it but have their own weights, and perhaps a norm."""

    def __init__(self, first: Layer, num_layers: int, norm: Layer | None) -> None:
        super().__init__()
        others = (type(first)(**first._config) for _ in range(num_layers - 1))
        self.layers = LayerList([first, *others][:num_layers])
        self.num_layers, self.norm = num_layers, norm

    def _through(self, x: Tensor, context: Sequence[Tensor | None], caches: Any) -> Any:
        new_caches = []
        for number, layer in enumerate(self.layers):
            if caches is None:
                x = layer(x, *context)
            else:
                x, cache = layer(x, *context, cache=caches[number])
                new_caches.append(cache)
        x = x if self.norm is None else self.norm(x)
        return x if caches is None else (x, new_caches)


class TransformerEncoder(_Stack):
    """Encoder layers in a row. Its cache is a list of theirs."""

    def __init__(self, encoder_layer: Layer, num_layers: int, norm: Layer | None = None) -> None:
        super().__init__(encoder_layer, num_layers, norm)

    def forward(self, src: Tensor, src_mask: Tensor | None = None, cache: Any = None) -> Any:
        return self._through(src, [additive(src_mask, src.dtype)], cache)

    def gen_cache(self, src: Tensor) -> list[Any]:
        """Returns each layer's empty cache."""
        return [layer.gen_cache(src) for layer in self.layers]


class TransformerDecoder(_Stack):
    """Decoder layers in a row. Its cache is a list of theirs."""

    def __init__(self, decoder_layer: Layer, num_layers: int, norm: Layer | None = None) -> None:
        super().__init__(decoder_layer, num_layers, norm)

    def forward(
        self,
        tgt: Tensor,
        memory: Tensor,
        tgt_mask: Tensor | None = None,
        memory_mask: Tensor | None = None,
        cache: Any = None,
    ) -> Any:
        masks = [additive(mask, tgt.dtype) for mask in (tgt_mask, memory_mask)]
        return self._through(tgt, [memory, *masks], cache)

    def gen_cache(self, memory: Tensor, do_zip: bool = False) -> list[Any]:
        """Returns each layer's pair of caches, or with `do_zip` all firsts and all seconds."""
        pairs = [layer.gen_cache(memory) for layer in self.layers]
        return list(zip(*pairs, strict=True)) if do_zip else pairs


class Transformer(Layer):
    """An encoder and a decoder that attends to its output, each ending in a norm."""

    def __init__(
        self,
        d_model: int = 512,
        nhead: int = 8,
        num_encoder_layers: int = 6,
        num_decoder_layers: int = 6,
        dim_feedforward: int = 2048,
        dropout: float = 0.1,
        activation: str = "relu",
        attn_dropout: float | None = None,
        act_dropout: float | None = None,
        normalize_before: bool = False,
        weight_attr: Attrs = None,
        bias_attr: Attrs = None,
        custom_encoder: Layer | None = None,
        custom_decoder: Layer | None = None,
    ) -> None:
        super().__init__()
        self.d_model, self.nhead = d_model, nhead
        sizes = d_model, nhead, dim_feedforward
        options = dropout, activation, attn_dropout, act_dropout, normalize_before
        arguments = *sizes, *options, weight_attr, bias_attr
        if custom_encoder is None:
            first: Layer = TransformerEncoderLayer(*arguments)
            custom_encoder = TransformerEncoder(first, num_encoder_layers, LayerNorm(d_model))
        if custom_decoder is None:
            first = TransformerDecoderLayer(*arguments)
            custom_decoder = TransformerDecoder(first, num_decoder_layers, LayerNorm(d_model))
        self.encoder, self.decoder = custom_encoder, custom_decoder

    def forward(
        self,
        src: Tensor,
        tgt: Tensor,
        src_mask: Tensor | None = None,
        tgt_mask: Tensor | None = None,
        memory_mask: Tensor | None = None,
    ) -> Any:
        memory = self.encoder(src, src_mask=src_mask)
        return self.decoder(tgt, memory, tgt_mask=tgt_mask, memory_mask=memory_mask)

    def generate_square_subsequent_mask(self, length: int | Tensor) -> Tensor:
        """Returns the mask under which a position sees no later one."""
        return ops.triu(ops.full([length, length], -math.inf), 1)
