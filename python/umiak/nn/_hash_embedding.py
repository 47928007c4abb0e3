"""An embedding without a vocabulary."""

import os
import weakref
from collections.abc import Callable, Mapping
from functools import cache
from typing import Any

import numpy as np

from umiak import _core
from umiak._collective.group import Group, resolve
from umiak._core import Tensor, as_dtype, dtype_name, ops
from umiak._graph.mode import in_dynamic_mode, mode_guard
from umiak._parameters.parameter import FLOATS, AttrLike, Parameter
from umiak._runtime.grad_mode import no_grad
from umiak.nn import _table_features, _table_files, _table_settings, _table_state
from umiak.nn._growing_table import GrowingTable
from umiak.nn._layer import Layer
from umiak.nn._table_exchange import Answer, Request
from umiak.nn._table_features import Bags, Batch, require_ids


class HashEmbedding(Layer):
    """Gives each 64-bit id a vector of its own, in a table that grows as ids are seen in training.

    A new vector is uniform in `[-init_range, init_range)`, and depends only on the id and `seed`.
    An id gets it once it has been seen `admit_after` times, and until then looks up zeros. One that
    goes unseen for `max_age` optimizer steps is forgotten, and so are the oldest or rarest of a
    table that has reached its `capacity`. With a `directory`, the rows and optimizer state beyond
    `cache_bytes` lie on its disk. With a `group`, each rank holds a share of the ids, and all must
    look up together. See docs/tables.md.
    """

    _SELF_LOADED = ("weight", "entries", "progress")

    def __init__(
        self,
        embedding_dim: int,
        *,
        padding_idx: int | None = None,
        seed: int = 0,
        init_range: float | None = None,
        admit_after: int = 1,
        admit_probability: float = 1.0,
        max_age: int | None = None,
        capacity: int | None = None,
        evict_by: str = "age",
        max_candidates: int | None = None,
        directory: str | os.PathLike[str] | None = None,
        cache_bytes: int | None = None,
        group: Group | None = None,
        dtype: Any = None,
        weight_attr: AttrLike = None,
    ) -> None:
        super().__init__(dtype=dtype_name(as_dtype(dtype or ops.get_default_dtype())))
        if as_dtype(self._dtype) not in FLOATS:
            raise TypeError(f"HashEmbedding: needs a floating dtype, got {self._dtype}")
        attr, first_rows = _table_settings.split_attr(weight_attr, init_range)
        settings = {
            "embedding_dim": embedding_dim,
            "padding_idx": padding_idx,
            "seed": seed,
            **first_rows,
            "admit_after": admit_after,
            "admit_probability": admit_probability,
            "max_age": max_age,
            "capacity": capacity,
            "evict_by": evict_by,
            "max_candidates": capacity if max_candidates is None else max_candidates,
            **_table_settings.storage(directory, cache_bytes),
        }
        _table_settings.check(settings)
        self._group = None if group is None else resolve("HashEmbedding", group)
        if self._group is not None and not self._group.is_member():
            raise ValueError(f"HashEmbedding: this rank is not in the group {self._group.ranks}")
        self._channel = None if self._group is None else self._group._channel
        weight = self.weight = self.create_parameter([1, embedding_dim], attr, self._dtype)
        in_program = weight._is_symbol()
        with mode_guard(dynamic=True):
            if in_program:
                weight = Parameter(ops.zeros(weight.shape, weight.dtype), weight.trainable)
                weight.name = self.weight.name
            weight.initialize()
            self._table = GrowingTable(weight, settings, self._channel)
        if in_program:
            # The variable only carries gradients. Through it, the program keeps the layer.
            self._table.layer = weakref.ref(self)
            self._table.follow(self.weight)
            vars(self.weight).update(_table=weight._table, _layer=self)
        if self._channel is not None:
            self._channel.agree(f"HashEmbedding({self.extra_repr()})")
            vars(weight).update(no_sync=True, _spread_over=group, _differs_among=group)

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        self._table.refresh()

    @property
    def num_embeddings(self) -> int:
        """How many ids have a vector on this rank."""
        return int(self._table.core.size())

    # Looking up

    def forward(self, ids: Any) -> Any:
        """Takes a tensor of ids, `Bags`, or a list, tuple or dict of those as one lookup."""
        if isinstance(ids, Batch):
            return self.start(ids)()
        items = _table_features.listed(ids)
        if not in_dynamic_mode() or any(getattr(x, "ids", x)._is_symbol() for x in items):
            return _table_features.shaped_as(ids, list(map(self._record, items)))
        if isinstance(ids, Tensor) and self._channel is None:
            return self._table.rows_of(ids, self._grows(self._table.weight))
        return self._start(Batch(ids), self._grows(self._table.weight))()

    def prefetch(self, ids: Any) -> Any:
        """Sends a later batch's ids to the ranks that hold them, and returns what to look up in
        their place. It reads no rows, so it changes no result."""
        batch = Batch(_table_features.copied(ids))
        if self._channel is not None:
            batch.request = Request(self._channel, batch.ids)
        return batch

    def start(self, ids: Any) -> Callable[[], Any]:
        """Begins a lookup, and returns a function that waits for its result. The rows travel
        during what is computed in between, and their gradients during its backward pass."""
        batch = ids if isinstance(ids, Batch) else self.prefetch(ids)
        return self._start(batch, self._grows(self._table.weight))

    def _start(self, batch: Batch, grows: bool) -> Callable[[], Any]:
        table, padding = self._table, self._table.settings["padding_idx"]
        if self._channel is not None:
            request = batch.request
            if request is None or request.channel is not self._channel:
                request = Request(self._channel, batch.ids)
            answer = Answer(self._channel, table, request, grows)
            return cache(
                lambda: batch.results(batch.pooled(answer.rows(), request.places), padding)
            )
        if batch.lengths is None:
            vectors = table.rows_of(batch.ids, grows)
        else:
            vectors = table.sums_of(batch.ids, batch.lengths, batch.weights, grows)
        return cache(lambda: batch.results(vectors, padding))

    def _grows(self, weight: Tensor) -> bool:
        return self.training and not weight.stop_gradient

    def _record(self, feature: Tensor | Bags) -> Tensor:
        """A program trains a layer that was made for it, and only reads any other."""
        core, is_own = self._table.core, self._table.layer is not None
        if is_own and self._channel is not None:
            raise NotImplementedError(
                "HashEmbedding: a program cannot look up a table with a group; use eager mode, or "
                "sparse_embedding in fleet's parameter-server mode"
            )
        how = (self._grows(self.weight), self.weight) if is_own else ()
        if not isinstance(feature, Bags):
            vectors: Tensor = _core.table_lookup(core, feature, *how)
            return vectors
        lengths, ids = _table_features.lengths_of(feature), feature.ids.flatten()
        weights = None if feature.weights is None else feature.weights.flatten()
        if is_own and self.training:
            sums = _core.table_bags(core, ids, lengths.flatten(), weights, *how)
        else:  # An exported model has only the plain lookup.
            rows = _core.table_lookup(core, ids, *how)
            sums = _table_features.summed(rows, lengths.flatten(), weights)
        return _table_features.finished(feature, lengths, sums, self._table.settings["padding_idx"])

    # Ids and rows. With a group, all ranks call the last three together, each with any ids.

    def ids(self) -> Tensor:
        """Returns the ids that have a vector on this rank, on the host."""
        with mode_guard(dynamic=True):
            entries: Tensor = self._table.core.entries()
            return entries[:, 0][entries[:, 1] > 0]

    def get_rows(self, ids: Tensor) -> Tensor:
        """Returns the ids' vectors, or zeros, without counting them as seen."""
        require_ids(ids)
        with mode_guard(dynamic=True), no_grad():
            vectors: Tensor = self._start(Batch(ids), grows=False)()
        return vectors

    def set_rows(self, ids: Tensor, values: Tensor) -> None:
        """Gives the ids those vectors, whatever `admit_after` says. Of an id's several, the last
        counts. One that had a vector keeps its optimizer state."""
        require_ids(ids)
        shape = [*ids.shape, self._table.weight.shape[1]]
        if not isinstance(values, Tensor) or not values.is_floating_point():
            raise TypeError(f"set_rows: values must be a floating tensor, got {values!r}")
        if values.shape != shape:
            raise ValueError(f"set_rows: values need shape {shape}, got {values.shape}")
        with mode_guard(dynamic=True):
            values = values.detach().cpu().reshape([int(ids.size), shape[-1]])
            ids, values = self._own("set_rows", ids, values.astype(self._table.weight.dtype))
            _, from_end = np.unique(ids.numpy()[::-1], return_index=True)
            last = ops.to_tensor(np.sort(len(ids) - 1 - from_end), place="cpu")
            self._table.core.insert(ids[last], None, None, values[last], {})
            self._table.refresh()

    def erase(self, ids: Tensor) -> int:
        """Forgets the ids, with their counts, and clears their rows and optimizer state. Returns
        how many had a vector on this rank."""
        require_ids(ids)
        with mode_guard(dynamic=True):
            return self._table.erase(*self._own("erase", ids))

    def _own(self, caller: str, ids: Tensor, *values: Tensor) -> list[Tensor]:
        """Returns those of all ranks' ids that this one holds, and their values."""
        parts = [ids.cpu().flatten().astype("int64"), *values]
        if (channel := self._channel) is None:
            return parts
        shards = _core.shards_of(parts[0], channel.size)
        order = ops.argsort(shards, stable=True)
        sent = np.bincount(shards.numpy(), minlength=channel.size).tolist()
        channel.agree(f"HashEmbedding.{caller}")
        received = channel.lengths_from(sent)
        return [channel.all_to_all(part[order], sent, received) for part in parts]

    # Checkpoints

    def save(
        self,
        path: str | os.PathLike[str],
        optimizer: Any = None,
        extra: Any = None,
        *,
        incremental: bool = False,
    ) -> None:
        """Writes the table, `optimizer`'s schedule and its state for the table, and rank 0's
        `extra`, as one change.

        All ranks of its group call it, with a folder that all can reach. Raises FileExistsError if
        that holds another table. With `incremental` it adds only what has changed since the version
        there, which this table must have saved or loaded.
        """
        with mode_guard(dynamic=True):
            _table_files.save(os.fspath(path), self._table, optimizer, extra, incremental)

    def load(self, path: str | os.PathLike[str], optimizer: Any = None) -> Any:
        """Reads what any number of ranks saved, in any floating dtype, and returns its `extra`."""
        with mode_guard(dynamic=True):
            return _table_files.load(os.fspath(path), self._table, optimizer)

    def extra_repr(self) -> str:
        return _table_settings.describe(self._table.settings)

    def _extra_state(self) -> dict[str, Tensor]:
        """A copy takes the place of the weight, whose rows will pass to other ids."""
        table = self._table
        with mode_guard(dynamic=True):
            entries, kept = table.packed()
            progress = ops.to_tensor([table.steps, *table.shard], place="cpu")
            copy = _table_state.rows_of({"weight": table.all_rows()}, kept)
        return {**copy, "entries": entries, "progress": progress}

    def _state_loader(self, state: Mapping[str, Tensor]) -> Callable[[], None]:
        table, (steps, *shard) = self._table, state["progress"].tolist()
        if shard != table.shard:
            raise _table_state.wrong_shard(shard, table.shard)
        staged = table.blank()
        staged.restore(state["entries"], _table_state.checked_rows(state["weight"], table.weight))
        staged.steps = steps
        return lambda: table.replace(staged, {})
