"""Attention with several heads."""

from typing import Any, NamedTuple

from umiak._core import Tensor, functional, ops
from umiak._graph.mode import in_dynamic_mode
from umiak._parameters.parameter import HALVES, AttrLike
from umiak._runtime.limits import finfo
from umiak.nn._layer import Layer
from umiak.nn._linear import Linear

_LEAST_FUSED_QUERIES = 16
_FEW_KEYS = 512  # for which the CPU gains nothing from its kernels


class Cache(NamedTuple):
    """The keys and values of the steps so far, as [batch, heads, steps, width]. Each call adds."""

    k: Tensor
    v: Tensor


class StaticCache(NamedTuple):
    """Keys and values that are projected once, such as those of an encoder's output."""

    k: Tensor
    v: Tensor


def additive(mask: Tensor | None, dtype: Any) -> Tensor | None:
    """Returns a mask as terms for the scores. Among bools or integers, 0 hides a position."""
    if mask is None:
        return None
    if not mask.is_floating_point():
        return (mask.astype(dtype) - 1) * 1e9
    # A query from which -inf hides every key would give NaN, and pass that on to all positions.
    return mask.astype(dtype).clip(finfo(dtype if dtype in HALVES else "float32").min)


def _has_fused_kernels(q: Tensor, k: Tensor, v: Tensor, mask: Tensor | None) -> bool:
    """A program keeps the products and the softmax, by which Paddle's passes know attention."""
    if not in_dynamic_mode() or q.shape[2] < _LEAST_FUSED_QUERIES:
        return False
    if not (q.dtype in HALVES if q.place.is_gpu_place() else k.shape[2] > _FEW_KEYS):
        return False
    # Those products also broadcast, which the kernels do not.
    scores = [*q.shape[:3], k.shape[2]]
    fits = mask is None or ops.broadcast_shape(mask.shape, scores) == scores
    return fits and q.shape[:2] == k.shape[:2] == v.shape[:2] and q.dtype == k.dtype == v.dtype


class MultiHeadAttention(Layer):
    """Projects queries, keys and values of [batch, positions, width], and attends by head."""

    Cache = Cache
    StaticCache = StaticCache

    def __init__(
        self,
        embed_dim: int,
        num_heads: int,
        dropout: float = 0.0,
        kdim: int | None = None,
        vdim: int | None = None,
        need_weights: bool = False,
        weight_attr: AttrLike = None,
        bias_attr: AttrLike = None,
    ) -> None:
        super().__init__()
        if min(embed_dim, num_heads) <= 0 or embed_dim % num_heads:
            raise ValueError(
                f"MultiHeadAttention: cannot divide a width of {embed_dim} among {num_heads} heads"
            )
        self.embed_dim, self.num_heads, self.head_dim = embed_dim, num_heads, embed_dim // num_heads
        self.kdim = embed_dim if kdim is None else kdim
        self.vdim = embed_dim if vdim is None else vdim
        self.dropout, self.need_weights = dropout, need_weights
        self.q_proj, self.k_proj, self.v_proj, self.out_proj = (
            Linear(width, embed_dim, weight_attr, bias_attr)
            for width in (embed_dim, self.kdim, self.vdim, embed_dim)
        )

    def compute_kv(self, key: Tensor, value: Tensor) -> tuple[Tensor, Tensor]:
        """Returns the projected keys and values, as [batch, heads, positions, width]."""
        return self._by_head(self.k_proj(key)), self._by_head(self.v_proj(value))

    def gen_cache(self, key: Tensor, value: Tensor | None = None, type: Any = Cache) -> Any:
        """Returns a StaticCache of `key` and `value`, or a Cache that starts with them as they are.

        Without a value, a Cache starts empty, for a batch like that of `key`.
        """
        if type is StaticCache:
            return StaticCache(*self.compute_kv(key, key if value is None else value))
        if value is not None:
            return Cache(key, value)
        empty = ops.zeros([ops.shape(key)[0], self.num_heads, 0, self.head_dim], key.dtype)
        return Cache(empty, empty)

    def forward(
        self,
        query: Tensor,
        key: Tensor | None = None,
        value: Tensor | None = None,
        attn_mask: Tensor | None = None,
        cache: Any = None,
    ) -> Any:
        """Returns the output; then the weights if they are needed, and the cache if there is one.

        The key and the value are each the query by default.
        """
        q, k, v, *caches = self._prepare_qkv(
            query, query if key is None else key, query if value is None else value, cache
        )
        mask = additive(attn_mask, q.dtype)
        if not self.need_weights and _has_fused_kernels(q, k, v, mask):
            q, k, v = (x.transpose([0, 2, 1, 3]) for x in (q, k, v))
            heads = functional.scaled_dot_product_attention(
                q, k, v, mask, self.dropout, training=self.training
            )
        else:
            scores = ops.matmul(q * self.head_dim**-0.5, k, transpose_y=True)
            weights = functional.softmax(scores if mask is None else scores + mask)
            if self.dropout:
                weights = functional.dropout(weights, self.dropout, training=self.training)
            heads = ops.matmul(weights, v).transpose([0, 2, 1, 3])
        out = self.out_proj(heads.flatten(2))
        extras = [weights, *caches] if self.need_weights else caches
        return (out, *extras) if extras else out

    # Subclasses written for Paddle call this, under this name and for these results.
    def _prepare_qkv(
        self, query: Tensor, key: Tensor, value: Tensor, cache: Any = None
    ) -> tuple[Any, ...]:
        q = self._by_head(self.q_proj(query))
        if cache is None:
            return q, *self.compute_kv(key, value)
        if isinstance(cache, Cache):
            steps = zip(cache, self.compute_kv(key, value), strict=True)
            cache = Cache(*(ops.concat([past, new], 2) for past, new in steps))
        elif not isinstance(cache, StaticCache):
            got = type(cache).__name__
            raise TypeError(f"MultiHeadAttention: needs a Cache or a StaticCache, got {got}")
        return q, *cache, cache

    def _by_head(self, x: Tensor) -> Tensor:
        if x.ndim != 3:
            raise ValueError(f"MultiHeadAttention: needs inputs of rank 3, got rank {x.ndim}")
        return x.reshape([0, 0, self.num_heads, self.head_dim]).transpose([0, 2, 1, 3])
