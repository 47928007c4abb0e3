"""What stands after a call wherever something stood before it."""

from collections import deque
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from umiak._core import Tensor
from umiak._parameters.parameter import Parameter
from umiak.jit._number import Number
from umiak.jit._tracing.forms import are_same, head_of
from umiak.jit._tracing.places import Binding, Cell, Elements, Global, Place, places_in
from umiak.jit._tracing.snapshot import Snapshot
from umiak.jit._tracing.stand_ins import UNBOUND


@dataclass
class Change:
    """An old value and the new one. For a container that changed as a whole, `old` is a copy."""

    name: str
    old: Any
    new: Any
    # The place that was there before the call, and leads to it by that key.
    place: Place
    key: Any
    # These reach where the new value is. One that was lost with its container is nowhere.
    get: Callable[[], Any] = lambda: UNBOUND
    put: Callable[[Any], None] = lambda _: None


def is_tensor(value: Any) -> bool:
    return isinstance(value, Tensor) and not isinstance(value, Number) and not value.is_sparse()


def changes_between(before: Snapshot, after: Snapshot) -> list[Change]:
    """Returns all that differs, and each place of a tensor even if it holds the same one.

    A container or an object that was replaced by one of its kind counts as changed in its parts.
    """
    walk = _Walk(before)
    return [
        change
        for place, old in before.values.items()
        if place in after.values and not isinstance(place, Binding)
        for change in walk.contents(Change(before.names[place], old, None, place, None), place)
    ]


class _Walk:
    def __init__(self, before: Snapshot) -> None:
        self._before, self._entered = before, set[tuple[int, int]]()

    def contents(self, whole: Change, place: Place) -> Iterator[Change]:
        """Compares what some place held, which is `whole.old`, with what this one holds."""
        if isinstance(place, Elements) or isinstance(whole.old, set):
            if not place.holds(whole.old):
                yield Change(whole.name, whole.old, place.owner, whole.place, whole.key)
            return
        olds, news = dict(place.parts(whole.old)), dict(place.parts(now := place.get()))
        is_sequence = isinstance(place.owner, list | deque) and isinstance(now, list)
        is_resized = is_sequence and (len(olds) != len(news) or bool(head_of(now)))
        if is_resized and not place.holds(whole.old):
            yield Change(whole.name, whole.old, place.owner, whole.place, whole.key)
        for key in olds if is_resized else olds | news:
            old, new = olds.get(key, UNBOUND), news.get(key, UNBOUND)
            if old is new and not isinstance(old, Tensor | tuple):
                continue
            name, outer = place.path(whole.name, key), key if place is whole.place else whole.key
            part = Change(name, old, new, whole.place, outer, *_part_of(place, key))
            yield from _lost(part) if is_resized and old is not new else self._values(part)

    def _values(self, change: Change) -> Iterator[Change]:
        old, new = change.old, change.new
        is_alike = type(old) is type(new) and not callable(old)
        if isinstance(old, Tensor):
            yield change
        elif is_alike and isinstance(old, tuple) and len(old) == len(new):
            for i, pair in enumerate(zip(old, new, strict=True)):
                name, reach = f"{change.name}[{i}]", _item_of(change, i)
                yield from self._values(Change(name, *pair, change.place, change.key, *reach))
        elif are_same(old, new) or (id(old), id(new)) in self._entered:
            return
        elif is_alike and isinstance(old, np.ndarray):
            if not np.array_equal(old, new):
                yield change
        elif is_alike and (places := places_in(old)):
            self._entered.add((id(old), id(new)))
            for earlier, present in zip(places, places_in(new), strict=True):
                held = self._before.values.get(earlier)
                held = earlier.get() if held is None else held
                yield from self.contents(replace(change, old=held), present)
        else:
            yield change
            yield from _lost(change)


def _lost(change: Change) -> Iterator[Change]:
    """Yields the tensors in the old value, in whose places there now is nothing."""
    inside = Snapshot(**{change.name: change.old}, follows_code=False)
    for place, name in inside.names.items():
        if isinstance(place, Binding) and not isinstance(place.owner, Parameter):
            yield Change(name, place.owner, UNBOUND, change.place, change.key)


def _part_of(place: Place, key: Any) -> tuple[Callable[[], Any], Callable[[Any], None]]:
    if isinstance(place, Cell | Global):
        return place.get, place.set

    def put(value: Any) -> None:
        whole = place.get()
        whole[key] = value
        place.set(whole)

    return lambda: place.get()[key], put


def _item_of(outer: Change, position: int) -> tuple[Callable[[], Any], Callable[[Any], None]]:
    def put(value: Any) -> None:
        items = outer.get()
        outer.put(tuple.__new__(type(items), (*items[:position], value, *items[position + 1 :])))

    return lambda: outer.get()[position], put
