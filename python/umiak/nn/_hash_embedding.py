"""An embedding without a vocabulary."""

import os
from collections.abc import Callable, Mapping
from typing import Any

from umiak import _core
from umiak._collective.differentiable import swap_rows
from umiak._collective.group import Group, resolve
from umiak._core import IdTable, Tensor, as_dtype, dtype_name, ops
from umiak._graph.mode import in_dynamic_mode
from umiak._parameters.initializer import Constant
from umiak._parameters.parameter import FLOATS
from umiak.nn import _table_files, _table_state
from umiak.nn._growing_table import GrowingTable
from umiak.nn._layer import Layer


class HashEmbedding(Layer):
    """Gives each 64-bit id a vector of its own, in a table that grows as ids are seen in training.

    A new vector is uniform in `[-init_range, init_range)`, and depends only on the id and `seed`.
    An id gets it once it has been seen `admit_after` times, and until then looks up zeros. One that
    goes unseen for `max_age` optimizer steps is forgotten. With a `group`, each rank holds a share
    of the ids, and all must look up together. See docs/distributed.md.
    """

    _SELF_LOADED = ("weight", "entries", "progress")

    def __init__(
        self,
        embedding_dim: int,
        *,
        seed: int = 0,
        init_range: float = 0.01,
        admit_after: int = 1,
        max_age: int | None = None,
        group: Group | None = None,
        dtype: Any = None,
    ) -> None:
        super().__init__(dtype=dtype_name(as_dtype(dtype or ops.get_default_dtype())))
        if not in_dynamic_mode():
            raise NotImplementedError(
                "HashEmbedding: needs eager mode; a program has lookup_sparse_table"
            )
        if as_dtype(self._dtype) not in FLOATS:
            raise TypeError(f"HashEmbedding: needs a floating dtype, got {self._dtype}")
        counts = {"embedding_dim": embedding_dim, "admit_after": admit_after, "max_age": max_age}
        for name, count in counts.items():
            if (count is not None or name != "max_age") and not (
                isinstance(count, int) and 0 < count < 2**31
            ):
                raise ValueError(
                    f"HashEmbedding: {name} must be an integer in [1, 2^31), got {count!r}"
                )
        self._group = None if group is None else resolve("HashEmbedding", group)
        if self._group is not None and not self._group.is_member():
            raise ValueError(f"HashEmbedding: this rank is not in the group {self._group.ranks}")
        self._channel = None if self._group is None else self._group._channel
        self.weight = self.create_parameter(
            [1, embedding_dim], dtype=self._dtype, default_initializer=Constant(0)
        )
        shard = [0, 1] if self._channel is None else [self._channel.rank, self._channel.size]
        self._table = GrowingTable(
            self.weight, seed, float(init_range), admit_after, max_age, shard
        )
        if self._channel is not None:
            self._channel.agree(f"HashEmbedding({self.extra_repr()})")
            vars(self.weight).update(no_sync=True, _spread_over=group, _differs_among=group)

    @property
    def num_embeddings(self) -> int:
        """How many ids have a vector on this rank."""
        return int(self._table.index.size())

    def forward(self, ids: Tensor) -> Tensor:
        if not isinstance(ids, Tensor) or dtype_name(ids.dtype) not in ("int32", "int64"):
            got = dtype_name(ids.dtype) if isinstance(ids, Tensor) else type(ids).__name__
            raise TypeError(f"HashEmbedding: ids must be an int32 or int64 tensor, got {got}")
        grows = self.training and not self.weight.stop_gradient
        if (channel := self._channel) is None:
            return self._table.rows_of(ids, None, grows)

        # Each distinct id travels once, with its count, to the rank that holds it.
        requests, places, lengths = _core.request_ids(ids, channel.size)
        sent = lengths.tolist()
        channel.agree(f"HashEmbedding lookup{' in training' * grows}")
        received = channel.lengths_from(sent)
        asked = channel.all_to_all(requests, sent, received)
        answers = self._table.rows_of(asked[:, 0], asked[:, 1], grows)
        vectors = swap_rows("HashEmbedding", channel, answers, received, sent)
        return _core.functional.embedding(places.reshape(ids.shape), vectors)

    def save(self, path: str | os.PathLike[str], optimizer: Any = None, extra: Any = None) -> None:
        """Writes the table, `optimizer`'s schedule and its state for the table, and rank 0's
        `extra`, as one change.

        All ranks of its group call it, with a folder that all can reach. Raises FileExistsError if
        that holds another table.
        """
        _table_files.save(os.fspath(path), self._table, self._channel, optimizer, extra)

    def load(self, path: str | os.PathLike[str], optimizer: Any = None) -> Any:
        """Reads what any number of ranks saved, and returns its `extra`."""
        return _table_files.load(os.fspath(path), self._table, self._channel, optimizer)

    def extra_repr(self) -> str:
        table = self._table
        return (
            f"{self.weight.shape[1]}, seed={table.seed}, init_range={table.scale}, "
            f"admit_after={table.admit_after}, max_age={table.max_age}"
        )

    def _extra_state(self) -> dict[str, Tensor]:
        """A copy takes the place of the weight, whose rows will pass to other ids."""
        entries, kept = self._table.packed()
        progress = ops.to_tensor([self._table.steps, *self._table.shard], place="cpu")
        copy = _table_state.rows_of({"weight": self.weight}, kept)
        return {**copy, "entries": entries, "progress": progress}

    def _state_loader(self, state: Mapping[str, Tensor]) -> Callable[[], None]:
        steps, *shard = state["progress"].tolist()
        if shard != self._table.shard:
            raise _table_state.wrong_shard(shard, self._table.shard)
        values = _table_files.checked_rows(state["weight"], self.weight)
        index = IdTable(state["entries"], len(values))
        return lambda: self._table.replace(index, values, steps, {})
