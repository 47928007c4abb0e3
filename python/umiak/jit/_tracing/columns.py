"""Any number of tensors of one dtype and rank, as one small table that a loop can carry.

Tensors of rank 0 are its elements. Others go to the end of a tensor array, and the table has a row
with the position and the sizes of each. Such an array only grows, so lists can be copied, cut and
chosen among as tensors are, and no item is copied again in later turns.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

from umiak import _core
from umiak._core import DataType, Tensor, ops
from umiak._graph.control_flow import cond, while_loop
from umiak.jit._number import size_of
from umiak.jit._tracing.trace import current, inside, require

Shape = tuple[int, ...]
Spec = tuple[Shape, DataType]


@dataclass
class Column:
    # The items' dtype, with the sizes that all are known to have and -1 for the others.
    spec: Spec
    table: Tensor

    @staticmethod
    def table_spec(item: Spec) -> Spec:
        shape, dtype = item
        return ((-1, 1 + len(shape)), DataType.INT64) if shape else ((-1,), dtype)

    @staticmethod
    def empty(item: Spec) -> Column:
        shape, dtype = Column.table_spec(item)
        return Column(item, ops.zeros([0, *shape[1:]], dtype))

    def extended(self, items: list[Tensor]) -> Column:
        if not items:
            return self
        rows = [ops.concat([self._store(x), ops.shape(x)]) if x.ndim else x for x in items]
        table = ops.concat([self.table, ops.stack(rows)])
        # Eagerly the list holds the items themselves, and would show a later write to one.
        table = _core.loosen(table, Column.table_spec(self.spec)[0], [self.table, *items])
        return Column(self.spec, table)

    def cut(self, key: slice) -> Column:
        return Column(self.spec, self.table[key])

    def take(self, order: Tensor) -> Column:
        """Returns the items at these positions."""
        table = ops.gather(self.table, order)
        return Column(self.spec, _core.loosen(table, self.table_spec(self.spec)[0], [self.table]))

    def item(self, position: Any) -> Tensor:
        row, (shape, dtype) = self.table[position], self.spec
        if not shape:
            return row

        def read() -> Tensor:
            return _apply("read_from_array", self.spec, X=self._array(), I=row[:1])

        def nothing() -> Tensor:
            return ops.zeros([x if x >= 0 else row[1 + i] for i, x in enumerate(shape)], dtype)

        # Paddle cannot read an item that has no elements.
        item = read() if min(shape) > 0 else cond(row[1:].min() > 0, read, nothing)
        return _core.loosen(item, shape, [self.table])

    def join(self, op: str, axis: int) -> Tensor:
        """Returns the result of `stack` or `concat`."""
        (shape, dtype), stacks = self.spec, op == "stack"
        rank, count = len(shape) + stacks, size_of(self.table, 0)
        if not -rank <= axis < rank:
            raise ValueError(f"{op}: axis {axis} is out of range for rank {rank}")
        require(count > 0, f"{op}: the list is empty for these inputs")
        if not shape:
            return ops.clone(self.table)
        axis %= rank
        if not stacks and shape[axis] < 0:
            return self._concat_one_by_one(axis, count)
        joined = (*shape[:axis], -1, *shape[axis + (not stacks) :]), dtype
        attributes = {"axis": axis, "use_stack": stacks}
        return _apply("tensor_array_to_tensor", joined, attributes, X=self._gathered(count))

    def _gathered(self, count: Tensor) -> Tensor:
        """Returns a tensor array of just its items."""
        items = _new_array(self.spec)
        _core.append_operator(current().program, "assign_array", {}, {"Out": [items]}, {})

        def gather(position: Tensor) -> Tensor:
            _write(items, self.item(position), position.reshape([1]))
            return position + 1

        (last,) = while_loop(lambda position: position < count, gather, [ops.zeros([], "int64")])
        # Paddle's predictor would drop a loop whose result nothing reads.
        require(last == count, "the list has lost an item")
        return items

    def _concat_one_by_one(self, axis: int, count: Tensor) -> Tensor:
        """Paddle joins an array only if its items have one shape."""

        def add(position: Tensor, so_far: Tensor) -> tuple[Tensor, Tensor]:
            return position + 1, ops.concat([so_far, self.item(position)], axis)

        start = [ops.ones([], "int64"), ops.clone(self.item(0))]
        joined: Tensor = while_loop(lambda position, _: position < count, add, start)[1]
        return joined

    def _array(self) -> Tensor:
        (shape, dtype), arrays = self.spec, current().arrays
        spec = (-1,) * len(shape), dtype
        if spec not in arrays:
            with inside(0):
                arrays[spec] = _new_array(spec)
                _touch(arrays[spec])
        return arrays[spec]

    def _store(self, item: Tensor) -> Tensor:
        """Returns the item's position in the array, as a vector of one."""
        trace, array = current(), self._array()
        # Paddle orders a block after and before others by the writes that stand directly in it, and
        # misses those of the blocks inside.
        parents = _core.block_parents(trace.program)
        block = _core.current_block(trace.program)
        while (block := parents[block]) > 0 and (block, array.name) not in trace.touched:
            trace.touched.add((block, array.name))
            with inside(block):
                _touch(array)
        position = _apply("lod_array_length", ((1,), DataType.INT64), X=array)
        _write(array, item, position)
        return position


def _new_array(item: Spec) -> Tensor:
    trace = current()
    return _core.declare_variable(trace.program, f"list_{next(trace.numbers)}", *item, kind="list")


def _apply(
    op: str, out: Spec, attributes: dict[str, Any] | None = None, **inputs: Tensor
) -> Tensor:
    program = current().program
    result = _core.declare_result(program, op, *out)
    slots = {slot: [x] for slot, x in inputs.items()}
    _core.append_operator(program, op, slots, {"Out": [result]}, attributes or {})
    return result


def _write(array: Tensor, item: Tensor, position: Tensor) -> None:
    inputs = {"X": [item], "I": [position]}
    _core.append_operator(current().program, "write_to_array", inputs, {"Out": [array]}, {})


def _touch(array: Tensor) -> None:
    """Writes to the first position, which no item has."""
    _write(array, ops.zeros([1] * array.ndim, array.dtype), ops.zeros([1], "int64"))
