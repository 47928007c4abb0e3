"""A table whose rows come and go with their ids, and the optimizer state that goes with them."""

import copy
import weakref
from collections.abc import Callable, Iterator, Mapping
from functools import partial
from typing import Any

import numpy as np

from umiak import _core
from umiak._core import IdTable, Tensor, ops
from umiak._parameters.optimizer_state import ROW_IDS, SHARD, State
from umiak.nn import _table_state

# A table of this size leaves its old memory in the allocator's cache, where nothing can use it.
_WORTH_RETURNING = 16 << 20


class _TableReference(weakref.ref["GrowingTable"]):
    """A weight's way to its table. An ordinary one would lead a copy to the original's."""

    def __deepcopy__(self, memo: dict[int, Any]) -> "_TableReference":
        table = self()
        return self if table is None else _TableReference(copy.deepcopy(table, memo))


class GrowingTable:
    """One process's rows. Row 0 is zero, and stands for every id without a row.

    An optimizer that has the weight among its parameters adds itself to `optimizers`, and calls
    `stepped` after each step. `shard` is this rank and the number of ranks that share the ids.
    """

    def __init__(
        self,
        weight: Any,
        seed: int,
        scale: float,
        admit_after: int,
        max_age: int | None,
        shard: list[int],
    ) -> None:
        self.weight, self.steps, self.shard = weight, 0, shard
        self.index: Any = IdTable()
        self.seed, self.scale, self.admit_after, self.max_age = seed, scale, admit_after, max_age
        self.optimizers: weakref.WeakSet[Any] = weakref.WeakSet()
        # What each was restored from, until its next step: the table may be restored after it.
        self.restored: weakref.WeakKeyDictionary[Any, State] = weakref.WeakKeyDictionary()
        # Counts the times that ids have lost their rows, or got others.
        self._generation = 0
        # The memory behind each tensor of rows. Pages beyond its end are not touched.
        self._reserves: dict[Tensor, Tensor] = {}
        weight._table = _TableReference(self)

    def __deepcopy__(self, memo: dict[int, Any]) -> "GrowingTable":
        """The copy has no optimizers. One that is copied with it adds itself."""
        twin = memo[id(self)] = GrowingTable.__new__(GrowingTable)
        weight = copy.deepcopy(self.weight, memo)
        settings = self.seed, self.scale, self.admit_after, self.max_age, self.shard
        GrowingTable.__init__(twin, weight, *settings)
        twin.index, twin.steps = IdTable(self.index.entries(), self.index.height()), self.steps
        return twin

    def rows_of(self, ids: Tensor, counts: Tensor | None, grows: bool) -> Tensor:
        """Returns the ids' vectors, with a sparse gradient."""
        ids = ids.cpu()
        if grows:
            rows, admitted = self.index.admit(ids, counts, self.admit_after, self.steps)
            if admitted.size:
                self._fill(rows.flatten()[admitted], ids.flatten()[admitted])
        else:
            rows = self.index.find(ids)
        all_have_rows = (grows and self.admit_after == 1) or not rows.size or rows.min()
        padding = None if all_have_rows else 0
        vectors = _core.functional.embedding(rows, self.weight, padding, sparse=True)
        if not vectors.stop_gradient:
            own = ids.clone()  # The caller may fill its tensor again.
            vectors.register_hook(
                partial(_on_gradient, weakref.ref(self), self._generation, grows, own, rows)
            )
        return vectors

    def stepped(self, optimizer: Any) -> None:
        """Counts a step. Eight times in each `max_age`, it evicts the ids that are older."""
        self.steps += 1
        self.restored.pop(optimizer, None)
        if self.max_age is not None and self.steps % max(self.max_age // 8, 1) == 0:
            size = self.index.size()
            self.index.evict(self.steps - self.max_age)
            self._generation += self.index.size() < size

    def packed(self) -> tuple[Tensor, Tensor]:
        """Returns the index's entries, renumbered as if evicted ids had left no gaps, and the
        present number of each row that remains."""
        entries = self.index.entries()
        numbers = entries.numpy()[:, 1]
        is_kept = np.zeros(self.index.height(), bool)
        is_kept[0] = is_kept[numbers.clip(0)] = True
        renumbered = np.where(numbers > 0, np.cumsum(is_kept)[numbers.clip(0)] - 1, numbers)
        entries[:, 1] = ops.to_tensor(renumbered, place="cpu")
        return entries, ops.to_tensor(np.flatnonzero(is_kept), place="cpu")

    def saved_state(self, optimizer: Any) -> State:
        """Returns a copy of the optimizer's state, with the id of each row."""
        if ROW_IDS in (restored := self.restored.get(optimizer, {})):
            return dict(restored)
        if not (state := optimizer._states.get(self.weight)):
            return {}
        entries, kept = self.packed()
        return {
            **_table_state.rows_of(state, kept),
            ROW_IDS: _table_state.row_ids(entries),
            SHARD: ops.to_tensor(self.shard, place="cpu"),
        }

    def fitted_state(self, optimizer: Any, saved: State) -> State:
        """Returns the optimizer's state for the present rows, from what `saved_state` gave."""
        if SHARD in saved and saved[SHARD].tolist() not in (self.shard, [0, 1]):
            raise _table_state.wrong_shard(saved[SHARD].tolist(), self.shard)
        return _table_state.fitted(optimizer, self.weight, saved, self.index, self.weight)

    def _state_rows(self) -> Iterator[tuple[Tensor, float | None]]:
        for optimizer in self.optimizers:
            yield from optimizer._row_state(self.weight)

    def _fill(self, rows: Tensor, ids: Tensor) -> None:
        values = _core.first_rows(ids, self.weight.shape[1], self.seed) * self.scale
        values = values.astype(self.weight.dtype)
        tensors = {self.weight: None, **dict(self._state_rows())}
        self._reserves = {tensor: self._extend(tensor) for tensor in tensors}
        for tensor, start in tensors.items():
            tensor.detach()[rows] = values if start is None else start

    def _extend(self, tensor: Tensor) -> Tensor:
        """Gives a tensor the table's height, and returns the memory behind it."""
        height, reserve = self.index.height(), self._reserves.pop(tensor, None)
        if (
            reserve is not None
            and reserve.data_ptr() == tensor.data_ptr()
            and len(reserve) >= height
        ):
            _core.set_memory(tensor, reserve[:height])
            return reserve
        is_large = tensor.size * tensor.element_size() > _WORTH_RETURNING
        reserve = ops.empty([height * 3 // 2, tensor.shape[1]], tensor.dtype, device=tensor.place)
        reserve[: len(tensor)] = tensor.detach()
        _core.set_memory(tensor, reserve[:height])
        if is_large:
            _core.release_cache()
        return reserve

    def replace(
        self, index: IdTable, values: Tensor, steps: int, states: Mapping[Any, Any]
    ) -> None:
        """Takes other rows. An optimizer gets its entry in `states`, or else keeps each id's."""
        states = dict(states)
        for optimizer in self.optimizers:
            if optimizer in states:
                self.restored.pop(optimizer, None)
                continue
            saved = self.restored.get(optimizer, {})
            if not _table_state.can_fit(saved, len(values)):
                saved = self.saved_state(optimizer)
            states[optimizer] = _table_state.fitted(optimizer, self.weight, saved, index, values)
        self.index, self.steps, self._reserves = index, steps, {}
        self._generation += 1
        _core.set_memory(self.weight, values)
        self.weight.clear_gradient(False)
        for optimizer, state in states.items():
            optimizer._states.pop(self.weight, None)
            if state:
                optimizer._states[self.weight] = state


def _on_gradient(
    reference: Callable[[], GrowingTable | None],
    generation: int,
    was_counted: bool,
    ids: Tensor,
    rows: Tensor,
    grad: Tensor,
) -> Tensor | None:
    """Counts a lookup that is trained as a sighting, and keeps its gradient from other ids."""
    table = reference()
    if table is None or (was_counted and generation == table._generation):
        return None
    present = table.index.touch(ids, table.steps)
    if generation == table._generation:
        return None
    if ((present != rows) & (present > 0) & (rows > 0)).any():
        raise RuntimeError(
            "HashEmbedding: an id was given another row between its lookup and the backward pass"
        )
    is_kept = (present == rows)[..., None].to(grad.place)
    kept: Tensor = ops.where(is_kept, grad, ops.zeros_like(grad))
    return kept
