"""A table whose rows come and go with their ids, and the optimizer state that goes with them."""

import weakref
from collections.abc import Iterator, Mapping
from typing import Any

from umiak import _core
from umiak._core import IdTable, Tensor, ops

# A table of this size leaves its old memory in the allocator's cache, where nothing can use it.
_WORTH_RETURNING = 16 << 20


class GrowingTable:
    """One process's rows. Row 0 is zero, and stands for every id without a row.

    An optimizer that has the weight among its parameters adds itself to `optimizers`, and calls
    `stepped` after each step.
    """

    def __init__(
        self, weight: Any, seed: int, scale: float, admit_after: int, max_age: int | None
    ) -> None:
        self.weight, self.steps = weight, 0
        self.index: Any = IdTable()
        self.seed, self.scale, self.admit_after, self.max_age = seed, scale, admit_after, max_age
        self.optimizers: weakref.WeakSet[Any] = weakref.WeakSet()
        # The memory behind each tensor of rows. Pages beyond its end are not touched.
        self._reserves: dict[Tensor, Tensor] = {}
        weight._table = weakref.ref(self)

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
        return _core.functional.embedding(rows, self.weight, padding, sparse=True)

    def stepped(self) -> None:
        """Counts a step. Eight times in each `max_age`, it evicts the ids that are older."""
        self.steps += 1
        if self.max_age is not None and self.steps % max(self.max_age // 8, 1) == 0:
            self.index.evict(self.steps - self.max_age)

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
        """Takes other rows. An optimizer gets its entry in `states`, or else starts afresh."""
        self.index, self.steps, self._reserves = index, steps, {}
        _core.set_memory(self.weight, values)
        self.weight.clear_gradient(False)
        for optimizer in self.optimizers:
            optimizer._states.pop(self.weight, None)
            if states.get(optimizer):
                optimizer._states[self.weight] = states[optimizer]
