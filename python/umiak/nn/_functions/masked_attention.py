"""Attention under a mask of bools, on which the special forms stand."""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import partial
from typing import Any

from umiak._composed import op
from umiak._composed._sizes import size_of
from umiak._core import DataType, Tensor, exact_softmax, functional, ops
from umiak.nn._functions.arguments import (
    integers,
    places,
    require_all,
    require_shape,
    where,
    widened,
)

__all__ = ["sparse_attention"]


@dataclass
class Attention:
    """Queries, keys and values of [batch, positions, heads, width]; and which keys each query sees,
    as [batch, heads, queries, keys]. One that sees none gives zeros."""

    caller: str
    query: Tensor
    key: Tensor
    value: Tensor
    scale: float | None = None
    softcap: float = 0.0
    seen: Tensor | None = None
    causal: bool = False  # whether query i also sees only the keys up to i

    def __post_init__(self) -> None:
        require_shape(self.caller, "query", self.query, [-1] * 4)
        batch, _, _, width = self.query.shape
        require_shape(self.caller, "key", self.key, [batch, -1, -1, width])
        require_shape(self.caller, "value", self.value, [*self.key.shape[:3], -1])

    def restrict(self, seen: Tensor) -> None:
        """Hides the keys that this mask does, too."""
        self.seen = seen if self.seen is None else self.seen & seen

    def restrict_to_window(self, before: int, after: int, lead: Any) -> None:
        """Query i sees so many keys around key `i + lead`. A negative number is no bound."""
        if before < 0 and after == 0 and isinstance(lead, int) and lead == 0:
            self.causal = True
            return
        keys, middles = places(self.key, 1), places(self.query, 1)[:, None] + lead
        if before >= 0:
            self.restrict(keys >= middles - before)
        if after >= 0:
            self.restrict(keys <= middles + after)

    def for_each_head(self, x: Tensor) -> Tensor:
        """Repeats the heads on axis 1 for the queries that share each."""
        heads, own = self.query.shape[2], x.shape[1]
        if own not in (1, heads) and (own < 1 or heads % own):
            raise ValueError(f"{self.caller}: {heads} heads of queries cannot share {own} evenly")
        return x if own in (1, heads) else x.repeat_interleave(heads // own, 1)

    def _by_head(self, x: Tensor) -> Tensor:
        return self.for_each_head(widened(self.caller, x).transpose([0, 2, 1, 3]))

    def _mask(self) -> tuple[Tensor | None, Tensor]:
        """Returns a mask without empty rows, whose softmax is NaN, and the rows that count."""
        seen = self.seen
        if self.causal:
            earlier = places(self.key, 1) <= places(self.query, 1)[:, None]
            seen = earlier if seen is None else seen & earlier
        if seen is None:
            return None, ops.full([], True)
        sees_any = seen.any(-1, keepdim=True)
        return seen | ~sees_any, sees_any

    def scores(self) -> Tensor:
        """Returns the scaled products, before the mask."""
        scale = self.query.shape[3] ** -0.5 if self.scale is None else self.scale
        scores = ops.matmul(self._by_head(self.query) * scale, self._by_head(self.key), False, True)
        return (scores / self.softcap).tanh() * self.softcap if self.softcap else scores

    def _masked_scores(self) -> tuple[Tensor, Tensor]:
        (mask, counts), scores = self._mask(), self.scores()
        return scores if mask is None else where(mask, scores, -math.inf), counts

    def log_sums(self) -> Tensor:
        """Returns the logarithms of the softmax's denominators, as [batch, heads, queries]."""
        scores, counts = self._masked_scores()
        return where(counts, scores.logsumexp(-1, True), math.inf).squeeze(-1)

    def run(
        self, dropout: float = 0.0, training: bool = True, return_weights: bool = False
    ) -> tuple[Tensor, Tensor | None]:
        """Returns the result, and on request the weights after dropout."""
        query, weights = self.query, None
        if return_weights or self.softcap:
            scores, counts = self._masked_scores()
            weights = where(counts, exact_softmax(scores), 0)
            weights = functional.dropout(weights, dropout, training=training)
            out = weights @ self._by_head(self.value)
            weights = weights.astype(query.dtype) if return_weights else None
        else:
            operands = query, self.key, self.value
            attend = partial(functional.scaled_dot_product_attention, *operands, scale=self.scale)
            if self.seen is None:
                return attend(None, dropout, self.causal, training), None
            mask, counts = self._mask()
            out = attend(mask, dropout, training=training)
            out = where(counts, out.transpose([0, 2, 1, 3]), 0)
        return out.transpose([0, 2, 1, 3]).astype(query.dtype), weights


@op
def sparse_attention(
    query: Tensor,
    key: Tensor,
    value: Tensor,
    sparse_csr_offset: Tensor,
    sparse_csr_columns: Tensor,
    key_padding_mask: Tensor | None = None,
    attn_mask: Tensor | None = None,
    name: str | None = None,
) -> Tensor:
    """Returns attention over [batch, heads, positions, width], in which each head's compressed rows
    list the keys that a query sees. A 0 in either mask hides one. It takes dense scores' memory."""
    caller = "sparse_attention"
    require_shape(caller, "query", query, [-1] * 4)
    q, k, v = (x.transpose([0, 2, 1, 3]) for x in (query, key, value))
    attention = Attention(caller, q, k, v)
    (batch, heads, length, _), keys = query.shape, key.shape[2]
    require_shape(caller, "sparse_csr_offset", sparse_csr_offset, [batch, heads, length + 1])
    require_shape(caller, "sparse_csr_columns", sparse_csr_columns, [batch, heads, -1])
    ends = integers(caller, "offsets", sparse_csr_offset)[:, :, 1:]
    columns = integers(caller, "columns", sparse_csr_columns)
    require_all(caller, (columns >= 0) & (columns < keys), "a column is out of range")
    # An entry's row is the number of rows that end before it. Those past the last go to a spare.
    marks = ops.zeros_like(ops.concat([columns, ends[:, :, :1]], 2))
    rows = ops.put_along_axis(marks, ends, 1, 2, "add").cumsum(2)[:, :, :-1]
    cells = ops.zeros_like(ends[:, :, :1]).expand([-1, -1, (length + 1) * keys])
    cells = ops.put_along_axis(cells, rows * keys + columns, 1, 2)[:, :, : length * keys]
    attention.restrict(
        cells.reshape([size_of(query, 0), heads, length, keys]).astype(DataType.BOOL)
    )
    if key_padding_mask is not None:
        require_shape(caller, "key_padding_mask", key_padding_mask, [batch, keys])
        attention.restrict(key_padding_mask[:, None, None] != 0)
    if attn_mask is not None:
        require_shape(caller, "attn_mask", attn_mask, [length, keys])
        attention.restrict(attn_mask != 0)
    return attention.run()[0].transpose([0, 2, 1, 3])
