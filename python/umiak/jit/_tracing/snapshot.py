"""All the state that some code can reach, as it was before the code ran."""

from __future__ import annotations

import functools
import weakref
from collections import deque
from collections.abc import Iterator
from types import BuiltinMethodType, CodeType, FunctionType, MethodType, ModuleType
from typing import Any

from umiak._runtime.user_code import holds_user_state, is_bystander, is_library
from umiak.jit._tracing.places import Cell, Global, Place, places_in
from umiak.jit._tracing.stand_ins import StandIn

ATOMS = frozenset({type(None), bool, int, float, complex, str, bytes, range, frozenset})
# A proxy raises at any question once its object is gone.
_OPAQUE = ATOMS.union(weakref.ProxyTypes)

# New values, by the places that got them.
Changes = dict[Place, Any]


class Snapshot:
    """Follows closures, the globals that code names, attributes and containers, from some roots.

    It stops at the objects of libraries, whose state is their own business. Without
    `follows_code` it also stops at functions, classes and layers.
    """

    def __init__(self, /, follows_code: bool = True, **roots: Any) -> None:
        # What was reached, by its id. Whatever is not here, the code has made itself.
        self.objects: dict[int, Any] = {}
        self.values: dict[Place, Any] = {}
        # What the user would call each place.
        self.names: dict[Place, str] = {}
        self._waiting = deque(roots.items())
        while self._waiting:
            name, value = self._waiting.popleft()
            is_new = type(value) not in _OPAQUE and id(value) not in self.objects
            if is_new and (follows_code or not callable(value)):
                self.objects[id(value)] = value
                self._visit(name, value)

    def add(self, place: Place, name: str) -> None:
        if place not in self.values:
            value = self.values[place] = place.get()
            self.names[place] = name
            self._waiting += (
                (place.path(name, key), part)
                for key, part in place.parts(value)
                if type(part) not in ATOMS
            )

    def changes(self) -> Changes:
        return {place: place.get() for place, old in self.values.items() if not place.holds(old)}

    def undo(self) -> Changes:
        """Puts everything back, and returns what had changed."""
        changes = self.changes()
        for place in changes:
            place.set(self.values[place])
        return changes

    def _visit(self, name: str, value: Any) -> None:
        if isinstance(value, FunctionType):
            self._visit_function(value)
        elif not isinstance(value, ModuleType):
            for place in places_in(value):
                self.add(place, name)
        self._waiting += _fixed_parts(name, value)

    def _visit_function(self, function: FunctionType) -> None:
        code = function.__code__
        for name, cell in zip(code.co_freevars, function.__closure__ or (), strict=True):
            self.add(Cell(cell), name)
        if is_bystander(function.__globals__.get("__name__")):
            return
        # The code's names include those of attributes, so they also lead into the modules it uses.
        namespaces, names = [function.__globals__], _names_in(code)
        for namespace in namespaces:
            for name in [x for x in names if x in namespace or namespace is namespaces[0]]:
                self.add(Global(namespace, name), name)
                module = namespace.get(name)
                is_users = isinstance(module, ModuleType) and not is_bystander(module.__name__)
                if is_users and not any(vars(module) is known for known in namespaces):
                    namespaces.append(vars(module))


def _fixed_parts(name: str, value: Any) -> Iterator[tuple[str, Any]]:
    """Yields what the object refers to for as long as it lives."""
    parts: Any = ()
    if isinstance(value, tuple):
        yield from ((f"{name}[{i}]", part) for i, part in enumerate(value))
    elif isinstance(value, MethodType):
        yield from (("self", value.__self__), (name, value.__func__))
    elif isinstance(value, FunctionType):
        parts = value.__defaults__, value.__kwdefaults__
    elif isinstance(value, functools.partial):
        parts = value.func, value.args, value.keywords
    elif isinstance(value, property):
        parts = value.fget, value.fset
    elif isinstance(value, BuiltinMethodType):
        parts = (value.__self__,)
    elif isinstance(value, StandIn):
        parts = value.parts()
    elif isinstance(value, type):
        yield from ((base.__name__, base) for base in value.__bases__ if holds_user_state(base))
    elif callable(value) or isinstance(value, classmethod):
        parts = (getattr(value, "__wrapped__", None),) if is_library(type(value).__module__) else ()
    yield from ((name, part) for part in parts)
    if holds_user_state(type(value)):
        yield type(value).__name__, type(value)


@functools.lru_cache(maxsize=4096)
def _names_in(code: CodeType) -> dict[str, None]:
    """In the order of the code, so that an export is the same each time."""
    names = dict.fromkeys(code.co_names)
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            names |= _names_in(constant)
    return names
