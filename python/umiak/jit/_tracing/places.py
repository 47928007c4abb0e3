"""The places in which Python keeps state that a path may change."""

from __future__ import annotations

import operator
from collections import deque
from collections.abc import Collection, Iterable
from contextlib import suppress
from types import MemberDescriptorType
from typing import Any

import numpy as np

from umiak._core import Tensor
from umiak._runtime.user_code import holds_user_state
from umiak.jit._number import Number
from umiak.jit._tracing.stand_ins import UNBOUND, UNUSED, Conflict
from umiak.nn._layer import Layer

CONTAINERS = (list, dict, set, deque)

_REGISTRIES = ("_parameters", "_sub_layers", "_buffers")
_BOOKKEEPING = (*_REGISTRIES, "_non_persistable_buffer_names_set")
# A larger array is a data set, which a model only reads.
_MOST_ARRAY_BYTES = 1 << 24


class Place:
    """`get` returns a value that later changes leave alone, and `set` takes such a value."""

    def __init__(self, owner: Any, name: str = "") -> None:
        self.owner, self.name = owner, name
        self._key = type(self), id(owner), name

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Place) and self._key == other._key

    def __hash__(self) -> int:
        return hash(self._key)

    def get(self) -> Any:
        raise NotImplementedError

    def set(self, value: Any) -> None:
        raise NotImplementedError

    def holds(self, value: Any) -> bool:
        return self.get() is value

    def parts(self, value: Any) -> Iterable[tuple[Any, Any]]:
        """Returns the objects in a value of `get`, each after its key."""
        return [(None, value)]

    def path(self, name: str, key: Any) -> str:
        """Returns what the user would call the part with that key."""
        return name


class Cell(Place):
    """A function's variable."""

    def get(self) -> Any:
        try:
            return self.owner.cell_contents
        except ValueError:
            return UNBOUND

    def set(self, value: Any) -> None:
        self.owner.cell_contents = value
        if value is UNBOUND:
            del self.owner.cell_contents


class Global(Place):
    """A module's variable."""

    def get(self) -> Any:
        return self.owner.get(self.name, UNBOUND)

    def set(self, value: Any) -> None:
        self.owner[self.name] = value
        if value is UNBOUND:
            del self.owner[self.name]


class Items(Place):
    """What a container holds."""

    def get(self) -> Any:
        if isinstance(self.owner, dict):
            return dict(self.owner.items())
        return (set if isinstance(self.owner, set) else list)(self.owner)

    def set(self, value: Any) -> None:
        self.owner.clear()
        if isinstance(self.owner, dict):
            entries = {value: None} if isinstance(value, Conflict) else value
            # A subclass's `update` may refuse, and `dict`'s would miss an OrderedDict's order.
            for key, item in entries.items():
                self.owner[key] = item
        else:
            fill = self.owner.update if isinstance(self.owner, set) else self.owner.extend
            fill([value] if isinstance(value, Conflict) else value)

    def holds(self, value: Any) -> bool:
        if isinstance(value, set):
            return bool(self.owner == value)
        return _are_same(self.owner, value) and (
            not isinstance(value, dict) or _are_same(self.owner.values(), value.values())
        )

    def parts(self, value: Any) -> Iterable[tuple[Any, Any]]:
        return value.items() if isinstance(value, dict) else enumerate(value)

    def path(self, name: str, key: Any) -> str:
        return f"{name}[{key!r}]"


class Namespace(dict[str, Any]):
    """The attributes of an object. Unlike a dict's key, one may be missing on some paths."""


class Attributes(Place):
    """Those of an object or a class. They are set behind its back, as it has had its say."""

    def get(self) -> Namespace:
        found = Namespace(getattr(self.owner, "__dict__", ()))
        for name, slot in _slots(type(self.owner)).items():
            with suppress(AttributeError):
                found[name] = slot.__get__(self.owner)
        return found

    def set(self, value: Namespace) -> None:
        present = self.get()
        for name in {**present, **value}:
            if present.get(name, UNBOUND) is not (new := value.get(name, UNBOUND)):
                self._assign(name, new)

    def _assign(self, name: str, value: Any) -> None:
        if isinstance(self.owner, type) or name in _slots(type(self.owner)):
            base: Any = type if isinstance(self.owner, type) else object
            base.__setattr__(self.owner, name, value)
            if value is UNBOUND:
                base.__delattr__(self.owner, name)
        else:
            Global(vars(self.owner), name).set(value)

    def holds(self, value: Namespace) -> bool:
        present = self.get()
        return len(present) == len(value) and all(
            present.get(name, UNUSED) is item for name, item in value.items()
        )

    def parts(self, value: Namespace) -> Iterable[tuple[Any, Any]]:
        return value.items()

    def path(self, name: str, key: Any) -> str:
        return f"{name}.{key}"


class LayerAttributes(Attributes):
    """A layer's attributes, whether it has registered them or not."""

    def get(self) -> Namespace:
        own, found = vars(self.owner), Namespace()
        for registry in _REGISTRIES:
            found.update(own[registry].data if registry in own else ())
        found.update(own)
        for name in _BOOKKEEPING:
            found.pop(name, None)
        return found

    def _assign(self, name: str, value: Any) -> None:
        for registry in _REGISTRIES:
            members = vars(self.owner)[registry].data
            if name in members:
                Global(members, name).set(value if isinstance(value, Tensor | Layer) else UNBOUND)
        super()._assign(name, value)


class Binding(Place):
    """The variable that a tensor stands for, which a write in place may replace."""

    def get(self) -> Tensor:
        # Made from a variable, it would be the same handle, and follow each later change.
        handle = Tensor(np.empty(0, bool) if self.owner._is_symbol() else self.owner)
        handle._rebind(self.owner)
        return handle

    def set(self, value: Any) -> None:
        self.owner._rebind(value.refuse() if isinstance(value, Conflict) else value)

    def holds(self, value: Tensor) -> bool:
        if not self.owner._is_symbol() or not value._is_symbol():
            return bool(self.owner._is_symbol() == value._is_symbol())
        return bool(self.owner.name == value.name)

    def parts(self, value: Any) -> Iterable[tuple[Any, Any]]:
        return ()


class Elements(Place):
    """Those of a NumPy array, which can be put back but cannot differ from run to run."""

    def get(self) -> Any:
        return self.owner.copy()

    def set(self, value: Any) -> None:
        self.owner[...] = value.refuse() if isinstance(value, Conflict) else value

    def holds(self, value: Any) -> bool:
        return bool(self.owner.tobytes() == value.tobytes())

    def parts(self, value: Any) -> Iterable[tuple[Any, Any]]:
        return ()


def places_in(value: Any) -> list[Place]:
    """Returns the places that an object itself has."""
    if isinstance(value, Tensor):
        return [] if isinstance(value, Number) or value.is_sparse() else [Binding(value)]
    if isinstance(value, Layer):
        return [LayerAttributes(value)]
    if isinstance(value, np.ndarray):
        is_state = value.flags.writeable and value.nbytes <= _MOST_ARRAY_BYTES
        return [Elements(value)] if is_state else []
    places: list[Place] = [Items(value)] if isinstance(value, CONTAINERS) else []
    if holds_user_state(value if isinstance(value, type) else type(value)):
        places.append(Attributes(value))
    return places


def _slots(kind: type) -> dict[str, Any]:
    return {
        name: member
        for base in kind.__mro__
        if "__slots__" in vars(base)
        for name, member in vars(base).items()
        if isinstance(member, MemberDescriptorType)
    }


def _are_same(first: Collection[Any], second: Collection[Any]) -> bool:
    return len(first) == len(second) and all(map(operator.is_, first, second))
