"""What a HashEmbedding is asked for: ids, bags of them, and many of either as one lookup."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from umiak import _core
from umiak._core import Tensor, dtype_name, ops


@dataclass(frozen=True, eq=False)
class Bags:
    """Ids whose vectors a `HashEmbedding` pools, without writing them out.

    A bag is the last axis of `ids` or, with `lengths` of any shape, so many of a vector of ids in
    turn. `mode` is "sum" or "mean"; a sum may have `weights`, one for each id. A mean does not
    count the padding id, and an empty bag gives zeros.
    """

    ids: Tensor
    lengths: Tensor | None = None
    weights: Tensor | None = None
    mode: str = "sum"

    def __post_init__(self) -> None:
        require_ids(self.ids)
        if self.mode not in ("sum", "mean"):
            raise ValueError(f"Bags: mode must be 'sum' or 'mean', got {self.mode!r}")
        if self.lengths is not None:
            require_ids(self.lengths, "lengths")
        if self.ids.ndim == 0 or (self.lengths is not None and self.ids.ndim > 1):
            raise ValueError(
                f"Bags: ids need an axis, and with lengths only one, got shape {self.ids.shape}"
            )
        if (weights := self.weights) is None:
            return
        if self.mode == "mean":
            raise ValueError("Bags: weights need mode='sum'")
        if not isinstance(weights, Tensor) or not weights.is_floating_point():
            raise TypeError(f"Bags: weights must be a floating tensor, got {weights!r}")
        if weights.shape != self.ids.shape:
            raise ValueError(f"Bags: weights need shape {self.ids.shape}, got {weights.shape}")


def require_ids(ids: Any, name: str = "ids") -> None:
    """Raises unless it is a tensor of integers."""
    if not isinstance(ids, Tensor) or dtype_name(ids.dtype) not in ("int32", "int64"):
        got = dtype_name(ids.dtype) if isinstance(ids, Tensor) else type(ids).__name__
        raise TypeError(f"HashEmbedding: {name} must be an int32 or int64 tensor, got {got}")


def listed(features: Any) -> list[Any]:
    """Returns the features in a list, tuple or dict, or the one that it is."""
    items = list(features.values()) if isinstance(features, Mapping) else features
    items = list(items) if isinstance(items, list | tuple) and items else [features]
    for item in items:
        if not isinstance(item, Bags):
            require_ids(item)
    return items


def shaped_as(features: Any, results: Sequence[Tensor]) -> Any:
    """Returns the results in the form that the features had."""
    if isinstance(features, Mapping):
        return dict(zip(features, results, strict=True))
    if isinstance(features, tuple):
        return tuple(results)
    return list(results) if isinstance(features, list) else results[0]


def copied(features: Any) -> Any:
    """Returns the features in new memory, so that the caller may fill its tensors again."""

    def copy(x: Any) -> Any:
        if isinstance(x, Bags):
            return Bags(copy(x.ids), copy(x.lengths), copy(x.weights), x.mode)
        return None if x is None else x.clone()

    return shaped_as(features, list(map(copy, listed(features))))


def lengths_of(feature: Tensor | Bags) -> Tensor:
    """Returns the size of each bag, in the shape of the bags. A plain id is a bag of one."""
    if not isinstance(feature, Bags):
        return ops.ones_like(feature, "int64")
    if feature.lengths is not None:
        return feature.lengths.astype("int64")
    if feature.ids._is_symbol():
        return ops.ones_like(feature.ids, "int64").sum(-1)
    *bags, length = feature.ids.shape
    return ops.full(bags, length, "int64", device=feature.ids.place)


def finished(feature: Tensor | Bags, lengths: Tensor, sums: Tensor, padding: int | None) -> Tensor:
    """Returns a feature's result, from a matrix of the sums of its bags."""
    shape: Any = [*lengths.shape, sums.shape[1]]
    if shape.count(-1) > 1:
        shape = [*ops.shape(lengths).unbind(), sums.shape[1]]
    sums = sums.reshape(shape)
    if not isinstance(feature, Bags) or feature.mode == "sum":
        return sums
    if padding is not None:
        is_counted = (feature.ids.astype("int64") != padding).astype("int64").flatten()
        totals = ops.concat([is_counted.new_zeros([1]), is_counted.cumsum(0)])
        ends = lengths.flatten().cumsum(0)
        counts = ops.gather(totals, ends) - ops.gather(totals, ends - lengths.flatten())
        lengths = counts.reshape(shape[:-1])
    return sums / lengths.clip(min=1).astype(sums.dtype).unsqueeze(-1)


def bag_numbers(lengths: Tensor) -> Tensor:
    """Returns the bag of each id, from a vector of lengths."""
    return ops.repeat_interleave(ops.ones_like(lengths).cumsum(0) - 1, lengths)


def summed(rows: Tensor, lengths: Tensor, weights: Tensor | None) -> Tensor:
    """Returns the sums of so many of the rows in turn."""
    if weights is not None:
        rows = rows * weights.astype(rows.dtype).unsqueeze(1)
    zeros = ops.zeros_like(lengths, rows.dtype).unsqueeze(1).tile([1, rows.shape[1]])
    return ops.index_add(zeros, bag_numbers(lengths), 0, rows)


def _joined(vectors: Sequence[Tensor]) -> Tensor:
    return vectors[0].flatten() if len(vectors) == 1 else ops.concat([x.flatten() for x in vectors])


class Batch:
    """Eager features as one vector of `ids`. If any are bags, all are, and there are `lengths`."""

    def __init__(self, features: Any) -> None:
        self._features, self._items = features, listed(features)
        ids = [item.ids if isinstance(item, Bags) else item for item in self._items]
        self.ids = _joined([x.astype("int64") for x in ids])
        self.lengths: Tensor | None = None
        self.weights: Tensor | None = None
        # A sharded table's `Request` for the ids.
        self.request: Any = None
        self._layouts = ids
        if not any(isinstance(item, Bags) for item in self._items):
            return
        self._layouts = list(map(lengths_of, self._items))
        self.lengths = _joined(self._layouts)
        if len(ids) > 1:
            self.lengths = self.lengths * self._soundness(ids)
        weights = [getattr(item, "weights", None) for item in self._items]
        if given := [x for x in weights if x is not None]:
            dtype = "float64" if any(x.element_size() == 8 for x in given) else "float32"
            pairs = zip(ids, weights, strict=True)
            self.weights = _joined(
                [ops.ones_like(x, dtype) if w is None else w.astype(dtype) for x, w in pairs]
            )

    def _soundness(self, ids: list[Tensor]) -> Any:
        """Returns 1, or else -1, which has the kernel refuse the lengths: one feature's surplus
        could make up for another's lack."""
        ragged = [getattr(item, "lengths", None) is not None for item in self._items]
        triples = zip(ragged, self._layouts, ids, strict=True)
        fits = [lengths.sum() == len(x) for is_ragged, lengths, x in triples if is_ragged]
        return ops.stack(fits).all().astype("int64") * 2 - 1 if fits else 1

    def pooled(self, rows: Tensor, places: Tensor) -> Tensor:
        """Returns the vector of each id or bag, where each id's is the row at its place."""
        if self.lengths is None:
            return _core.functional.embedding(places, rows)
        if int(self.lengths.sum()) != len(places) or (self.lengths < 0).any():
            raise ValueError(
                "HashEmbedding: the lengths of the bags must not be negative, and must add up to "
                f"the number of ids, {len(places)}"
            )
        if not len(places):
            return rows.sum(0).expand([len(self.lengths), -1]).clone()
        edges, count = (places, bag_numbers(self.lengths)), len(self.lengths)
        wide = rows.astype("float32") if rows.element_size() == 2 else rows
        if self.weights is None:
            sums = _core.geometric.send_u_recv(wide, *edges, "sum", count)
        else:
            weights = self.weights.astype(wide.dtype)
            sums = _core.geometric.send_ue_recv(wide, weights, *edges, "mul", "sum", count)
        return sums.astype(rows.dtype)

    def results(self, vectors: Tensor, padding: int | None) -> Any:
        """Returns the features' results, from a matrix with a row for each id or bag."""
        sizes = [int(x.size) for x in self._layouts]
        parts = [vectors] if len(sizes) == 1 else ops.split(vectors, sizes)
        triples = zip(self._items, self._layouts, parts, strict=True)
        return shaped_as(self._features, [finished(*triple, padding) for triple in triples])
