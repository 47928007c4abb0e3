"""The tensors that a call leaves changed for the next one, such as a running mean or a cache."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from umiak import _core
from umiak._core import Tensor
from umiak._graph.program import Program
from umiak.jit._tracing.places import Binding, Items, Place
from umiak.jit._tracing.snapshot import Snapshot

_NESTS = (list, tuple, dict)


def _changed_numbers(before: Snapshot) -> Iterator[str]:
    for place, now in before.changes().items():
        present = dict(place.parts(now))
        for key, old in place.parts(before.values[place]):
            new = present.get(key)
            is_number = isinstance(old, int | float) and key != "training"
            if is_number and (type(new), new) != (type(old), old):
                yield place.path(before.names[place], key)


class Successors:
    """What stands after a recorded call wherever a tensor stood before it."""

    def __init__(self, before: Snapshot) -> None:
        self._before = before
        self._found: dict[Tensor, list[tuple[Place, Any]]] = defaultdict(list)
        self._entered: set[tuple[int, int]] = set()
        # A number that the call changed, which a model holds as a constant.
        self.counter = next(_changed_numbers(before), None)
        for place in before.values:
            if not isinstance(place, Items | Binding):
                self._follow(place)
        # A list that was replaced is as it was, so it counts only if nothing led to it.
        entered = {old for old, _ in self._entered}
        for place in before.values:
            if isinstance(place, Items) and id(place.owner) not in entered:
                self._follow(place)

    def _follow(self, place: Place) -> None:
        present = dict(place.parts(place.get()))
        for key, old in place.parts(self._before.values[place]):
            self._pair(place, old, present.get(key))

    def _pair(self, place: Place, old: Any, new: Any) -> None:
        if isinstance(old, Tensor):
            self._found[old].append((place, new))
        elif isinstance(old, _NESTS) and (id(old), id(new)) not in self._entered:
            self._entered.add((id(old), id(new)))
            items = Items(old)
            earlier = dict(items.parts(self._before.values.get(items, old)))
            present = dict(items.parts(new)) if isinstance(new, _NESTS) else {}
            is_alike = (
                new is old and len(present) <= len(earlier)
            ) or present.keys() == earlier.keys()
            for key, part in earlier.items():
                self._pair(
                    items if new is old and items in self._before.values else place,
                    part,
                    present.get(key) if is_alike else None,
                )

    def updates(self, program: Program) -> dict[Tensor, str]:
        """Returns the variable that has the next value of each changed tensor, if one does."""
        updates = {}
        for old, found in self._found.items():
            values = [new for _, new in found]
            is_changed = old._is_symbol() or any(new is not old for new in values)
            if is_changed and self.counter is None and all(isinstance(x, Tensor) for x in values):
                if any(
                    x._is_symbol() and not _core.is_variable_of(program._handle, x) for x in values
                ):
                    continue
                names = {_core.resolve_variable(program._handle, x).name for x in values}
                if len(names) == 1:
                    updates[old] = names.pop()
        return updates

    def put_back(self, program: Program, outputs: list[Any]) -> None:
        """Returns each tensor that the program reads to the places from which the call took it."""
        taken = [
            (old, place)
            for old, found in self._found.items()
            for place, new in found
            if new is not old and not old._is_symbol()
        ]
        if not taken:
            return
        read = {name for block in program.blocks for op in block.ops for name in op.input_arg_names}
        read |= {x.name for x in outputs if isinstance(x, Tensor)}
        for old, place in taken:
            if _core.resolve_variable(program._handle, old).name in read:
                place.set(self._before.values[place])
