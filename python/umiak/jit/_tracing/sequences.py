"""Sequences whose length only a run will tell."""

from __future__ import annotations

import io
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from typing import Any, NoReturn

from umiak._core import Tensor, ops
from umiak.jit._number import Number, exactly, kind_of, may_be_negative, size_of
from umiak.jit._tracing.blocks import branch
from umiak.jit._tracing.forms import Conflicting, Packed, Sample, TensorForm
from umiak.jit._tracing.joining import Join
from umiak.jit._tracing.stand_ins import ListView, StandIn
from umiak.jit._tracing.trace import Refusal, is_variable, require, user_line


class Counted(StandIn):
    """A range, or the like of `enumerate` and `zip`.

    If `most` is given, the length is at most that, and `item` takes only Python's integers.
    """

    def __init__(
        self,
        kind: type,
        length: Callable[[], Any],
        item: Callable[[Any], Any],
        most: int | None = None,
    ) -> None:
        self.kind, self.length, self.item, self.most = kind, length, item, most

    def parts(self) -> Iterable[Any]:
        return self.length, self.item

    def refuse(self, *_: Any) -> NoReturn:
        raise Refusal(
            f"the length of this {self.kind.__name__} is not known until the program runs; it can "
            "be looped over, indexed, measured, stacked or concatenated"
        )

    __iter__ = __len__ = __eq__ = __ne__ = __setitem__ = __delitem__ = __mul__ = refuse
    __hash__ = refuse

    def __getitem__(self, key: Any) -> Any:
        if self.most is not None:
            self.refuse()
        if isinstance(key, slice):
            return self._slice(key)
        return self.item(_position(key, self.length()))

    def _slice(self, key: slice) -> Counted:
        positions = ops.arange(self.length(), dtype="int64")[key]
        count = size_of(positions, 0)
        return Counted(self.kind, lambda: count, lambda at: self.item(as_integer(positions[at])))


class GrownList(Counted, ListView):
    """What the code gets for a list that has `Packed` at its head. It changes that list."""

    def __init__(self, items: list[Any]) -> None:
        self._items, self.kind, self.most = items, list, None

    parts = ListView.parts

    def length(self) -> Any:
        count, later = self._items[0].count, len(self._items) - 1
        return count + later if later else count

    def item(self, position: Any) -> Any:
        return pack(self._items).item(position)

    def __getitem__(self, key: Any) -> Any:
        if type(key) is int and -len(self._items) < key < 0:
            return self._items[key]
        if not isinstance(key, slice):
            return super().__getitem__(key)
        ends = key.start, -1 if key.stop is None else key.stop
        if key.step is None and all(type(x) is int and -len(self._items) < x < 0 for x in ends):
            return self._items[key]
        return GrownList([pack(self._items).cut(key)])

    def __setitem__(self, key: Any, item: Any) -> None:  # type: ignore[override]
        if isinstance(key, slice):
            self._refuse_change("assignment to a slice")
        if type(key) is int and -len(self._items) < key < 0:
            self._items[key] = item
            return
        count = self.length()
        positions, last = ops.arange(count, dtype="int64"), exactly(count, "int64")
        order = ops.where(positions == _position(key, count), last, positions)
        self._items[:] = [pack([*self._items, item]).take(order, count)]

    def insert(self, position: Any, item: Any) -> None:
        count, position = self.length(), as_integer(position)
        positions, last = ops.arange(count + 1, dtype="int64"), exactly(count, "int64")
        at = ops.minimum(exactly(position + (position < 0) * count, "int64").clip(min=0), last)
        order = ops.where(positions == at, last, positions - (positions > at).astype("int64"))
        self._items[:] = [pack([*self._items, item]).take(order, count + 1)]

    def reverse(self) -> None:
        self._items[:] = [pack(self._items).cut(slice(None, None, -1))]

    def __delitem__(self, key: Any) -> None:  # type: ignore[override]
        if isinstance(key, slice):
            self._refuse_change("deleting a slice")
        self.pop(key)

    def _refuse_change(self, what: str, *_: Any, **__: Any) -> NoReturn:
        raise Refusal(
            f"the length of this list is not known until the program runs, and it does not take "
            f"{what}; stack it, and compute on the tensor"
        )

    def append(self, item: Any) -> None:
        self._items.append(item)

    def extend(self, items: Iterable[Any]) -> None:
        from umiak.jit._tracing.statements import extend  # Loops take these, and so lie above.

        extend(self._items, items)

    def pop(self, position: Any = -1) -> Any:
        if type(position) is not int or position != -1:
            packed = pack(self._items)
            at = _position(position, packed.count)
            positions = ops.arange(packed.count - 1, dtype="int64")
            order = positions + (positions >= at).astype("int64")
            self._items[:] = [packed.take(order, packed.count - 1)]
            return packed.item(at)
        if len(self._items) > 1:
            return self._items.pop()
        last, self._items[0] = self[-1], self._items[0].cut(slice(-1))
        return last

    def clear(self) -> None:
        self._items.clear()

    def copy(self) -> GrownList:
        return GrownList(list(self._items))

    def __iadd__(self, items: Iterable[Any]) -> GrownList:
        self._items += items
        return self

    def __add__(self, items: Iterable[Any]) -> GrownList:
        joined = self.copy()
        joined.extend(items)
        return joined

    def __radd__(self, items: list[Any]) -> list[Any]:
        joined = list(items)
        GrownList(joined).extend(self)
        return joined

    def __getattr__(self, name: str) -> Any:
        is_method = name[0] != "_" and hasattr(list, name)
        return partial(self._refuse_change, f"`{name}`") if is_method else getattr(object(), name)

    def __repr__(self) -> str:
        return repr([self._items[0].count, *self._items[1:]])

    def join(self, op: str, axis: int) -> Tensor:
        """Returns the result of `stack` or `concat`."""
        packed = pack(self._items)
        if not isinstance(packed.form.item, TensorForm):
            raise TypeError(f"{op}: the list must hold tensors")
        return packed.columns[0].join(op, axis)


def pack(items: Sequence[Any]) -> Packed:
    """Returns all the items of a list as one Packed."""
    sample = Sample(items)
    form = Join(user_line()).list_form("the list", [sample])
    if isinstance(form, Conflicting):
        raise Refusal(f"the run chooses among items that have no one form: {form.reason}")
    return form.pack(sample)


def pick(items: Sequence[Any], position: Any) -> Any:
    """Returns the item of a list or tuple at a position that is a variable."""
    if not items:
        raise IndexError(f"{type(items).__name__} index out of range")
    position = _position(position, len(items))

    def among(first: int, stop: int) -> Any:
        if (middle := (first + stop) // 2) == first:
            return items[first]
        return branch(position < middle, lambda: among(first, middle), lambda: among(middle, stop))

    return pack(items).item(position) if all(map(kind_of, items)) else among(0, len(items))


def as_integer(value: Any) -> Any:
    """Returns what `operator.index` would."""
    if kind_of(value) in (int, bool):
        return +value if isinstance(value, Number) else int(value)
    if not is_variable(value):
        return value.__index__() if hasattr(value, "__index__") else range(value)
    if kind_of(value) or not value.is_integer():
        raise TypeError("a float cannot be interpreted as an integer")
    return Number(value.reshape([]).astype("int64"), may_be_negative=True)


def _position(key: Any, length: Any) -> Any:
    key = as_integer(key)
    position = key + (key < 0) * length if may_be_negative(key) else key
    require((position >= 0) & (position < length), "IndexError: list index out of range")
    return position


def counted_range(*bounds: Any) -> Counted:
    numbers = [as_integer(bound) for bound in bounds]
    range(*(x if type(x) is int else 1 for x in numbers))  # Raises what it would for these.
    start, stop, step = (0, numbers[0], 1) if len(numbers) == 1 else (*numbers, 1)[:3]
    require(step != 0, "ValueError: range() arg 3 must not be zero")
    is_simple = type(start) is type(step) is int and (start, step) == (0, 1)
    count = stop if is_simple else -((start - stop) // step)
    if may_be_negative(count):
        count = Number(ops.clip(exactly(count, "int64"), min=0))
    return Counted(range, lambda: count, lambda at: at if is_simple else start + at * step)


def counted(value: Any) -> Counted | None:
    """Returns an iterable as a Counted, if its length is unknown."""
    if is_variable(value) and value.ndim > 0 and value.shape[0] < 0:
        count = size_of(value, 0)
        return Counted(type(value), lambda: count, lambda at: value[at])
    return value if isinstance(value, Counted) else None


def is_iterator(value: Any) -> bool:
    kind = value.kind if type(value) is Counted else type(value)
    return issubclass(kind, Iterator) and not issubclass(kind, io.IOBase)


def as_counted(value: Any) -> Counted:
    """Returns any finite iterable as one."""
    if (found := counted(value)) is not None:
        return found
    if isinstance(value, range):
        return Counted(range, lambda: len(value), lambda at: value.start + at * value.step)
    if not hasattr(value, "__len__") and not isinstance(value, reversed | enumerate | zip):
        raise Refusal(
            f"a {type(value).__name__} cannot be paired with items whose number is not known until "
            "the program runs; make a list of it"
        )
    items = list(value)
    return Counted(list, lambda: len(items), items.__getitem__, len(items))
