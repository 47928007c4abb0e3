"""Any number of tensors of one dtype and rank, kept in two, so that a loop can carry them."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

from umiak import _core
from umiak._core import DataType, Tensor, ops
from umiak.jit._number import Number, size_of
from umiak.jit._tracing.trace import require
from umiak.static._control_flow import while_loop

Shape = tuple[int, ...]
Spec = tuple[Shape, DataType]


@dataclass
class Column:
    # The sizes that all the items are known to have, and -1 for the others.
    shape: Shape
    # Those of each item in turn.
    elements: Tensor
    # A row for each item: the number of its elements, and then its sizes.
    sizes: Tensor

    @staticmethod
    def specs(item: Spec) -> list[Spec]:
        """Returns those of `elements` and `sizes`."""
        return [((-1,), item[1]), ((-1, len(item[0]) + 1), DataType.INT64)]

    @staticmethod
    def empty(item: Spec) -> Column:
        shape, dtype = item
        return Column(shape, ops.zeros([0], dtype), ops.zeros([0, len(shape) + 1], "int64"))

    def extended(self, items: list[Tensor]) -> Column:
        if not items:
            return self
        elements = ops.concat([self.elements, *(ops.flatten(item) for item in items)])
        rows = [_row_for(item) for item in items]
        # Eagerly the list holds the items themselves, and would show a later write to one.
        elements = _core.loosen(elements, [-1], [self.elements, *items])
        return Column(self.shape, elements, ops.concat([self.sizes, *rows]))

    def first(self, count: Number) -> Column:
        sizes = self.sizes[:count]
        return Column(self.shape, self.elements[: sizes[:, 0].sum()], sizes)

    def item(self, position: Any) -> Tensor:
        start, row = self.sizes[:position, 0].sum(), self.sizes[position]
        return _shaped(self.elements[start : start + row[0]], self._sizes_in(row))

    def stack(self, axis: int) -> Tensor:
        rank = len(self.shape) + 1
        axis = _checked_axis("stack", axis, rank)
        self._require_alike("stack", None)
        stacked = _shaped(self.elements, [size_of(self.sizes, 0), *self._sizes_in(self.sizes[0])])
        return ops.clone(ops.moveaxis(stacked, 0, axis))

    def concat(self, axis: int) -> Tensor:
        axis = _checked_axis("concat", axis, len(self.shape))
        if axis > 0 and self.shape[axis] >= 0:
            return ops.flatten(self.stack(axis), axis, axis + 1)
        self._require_alike("concat", axis)
        if axis == 0:
            rest = self._sizes_in(self.sizes[0])[1:]
            return ops.clone(_shaped(self.elements, [self.sizes[:, 1].sum(), *rest]))
        joined: Tensor = while_loop(
            lambda position, _: position < size_of(self.sizes, 0),
            lambda position, so_far: (
                position + 1,
                ops.concat([so_far, self.item(position)], axis),
            ),
            [ops.ones([], "int64"), ops.clone(self.item(0))],
        )[1]
        return joined

    def _sizes_in(self, row: Tensor) -> list[Any]:
        return [size if size >= 0 else row[axis + 1] for axis, size in enumerate(self.shape)]

    def _require_alike(self, op: str, but_on: int | None) -> None:
        require(size_of(self.sizes, 0) > 0, f"{op}: the list is empty for these inputs")
        for axis, size in enumerate(self.shape):
            if size < 0 and axis != but_on:
                sizes = self.sizes[:, axis + 1]
                require((sizes == sizes[0]).all(), f"{op}: the tensors differ on axis {axis}")


def _row_for(item: Tensor) -> Tensor:
    count = ops.numel(item).reshape([1])
    return (ops.concat([count, ops.shape(item)]) if item.ndim else count).unsqueeze(0)


def _shaped(elements: Tensor, sizes: list[Any]) -> Tensor:
    is_shaped = len(sizes) == 1 and isinstance(sizes[0], Tensor)
    return elements if is_shaped else ops.reshape(elements, sizes)


def _checked_axis(op: str, axis: int, rank: int) -> int:
    if not -rank <= axis < rank:
        raise ValueError(f"{op}: axis {axis} is out of range for rank {rank}")
    return axis % rank
