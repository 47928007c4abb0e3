"""Lending layers to one thread, which may change them at will, while others go on using them."""

import copy
import inspect
import itertools
import operator
import threading
from collections import OrderedDict, defaultdict, deque
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import contextmanager
from types import SimpleNamespace
from typing import Any

from umiak._core import Tensor
from umiak._runtime.user_code import holds_user_state
from umiak.nn._registry import Hook, Members

_CONTAINERS = (dict, OrderedDict, defaultdict, list, set, deque)

# Takes the name of an attribute and its value, and returns what the borrower gets.
Adapter = Callable[[str, Any], Any]
# Takes a layer and the name of an attribute that the borrower is about to look up.
Observer = Callable[[Any, str], None]


class Lendable:
    """The base of Layer. It has members only during a loan, so that it costs nothing otherwise."""


class _Loan:
    """Doubles of some layers' attributes, for all threads but the borrower."""

    def __init__(self, layers: Iterable[Lendable]) -> None:
        self._borrower = threading.get_ident()
        self._doubles: dict[int, Any] = {}
        self._pairs: list[tuple[Any, Any]] = []
        self._attributes = {id(layer): self._double(vars(layer)) for layer in layers}
        for original, double in self._pairs:  # It grows meanwhile.
            _fill(double, original, self._double)

    def attributes_of(self, layer: Lendable) -> dict[str, Any] | None:
        """Returns what stands for the layer's `__dict__` in this thread, if anything does."""
        is_borrower = threading.get_ident() == self._borrower
        return None if is_borrower else self._attributes.get(id(layer))

    def _double(self, value: Any) -> Any:
        """Copies containers and records. A tensor gets a new handle to memory and history."""
        if id(value) in self._doubles:
            return self._doubles[id(value)]
        double: Any
        if type(value) is tuple:
            double = tuple(map(self._double, value))
            if _are_same(double, value):
                return value
        elif isinstance(value, Tensor):
            double = Tensor.__new__(type(value))
            Tensor.__init__(double, value)
            double._rebind(value)
            double.__dict__ = vars(value)
        elif isinstance(value, Members):
            double = Members(value._layer())
        elif type(value) in _CONTAINERS:
            double = copy.copy(value)
        elif _is_record(value):
            double = value.__new__(type(value))
        else:
            return value
        self._doubles[id(value)] = double
        self._pairs.append((value, double))
        return double

    def settle(self) -> None:
        """Makes the layers what their doubles have become."""
        originals = {id(double): original for original, double in self._pairs}

        def original_of(value: Any) -> Any:
            return originals.get(id(value), value)

        for original, double in self._pairs:
            if isinstance(original, Tensor):
                original._rebind(double)
            _fill(original, double, original_of)


def _is_record(value: Any) -> bool:
    """Returns whether it is an object of the user's that is all in its `__dict__`, and is data.

    One that has a layer is no part of it, but runs it, as a trainer does. One that is not made for
    data and has no tensor may be known by its identity.
    """
    kind: Any = type(value)
    return (
        holds_user_state(kind)
        and kind.__new__ in (object.__new__, SimpleNamespace.__new__)
        and not any("__del__" in vars(base) or vars(base).get("__slots__") for base in kind.__mro__)
        and hasattr(value, "__dict__")
        and not any(isinstance(part, Lendable) for part in (value, *vars(value).values()))
        and (
            kind is SimpleNamespace
            or (hasattr(kind, "__dataclass_params__") and not kind.__dataclass_params__.frozen)
            or any(isinstance(part, Tensor) for part in vars(value).values())
        )
    )


def _fill(target: Any, source: Any, convert: Callable[[Any], Any]) -> None:
    """Leaves a container alone if it is right as it is, since a thread may be iterating over it."""
    if isinstance(source, Members):
        target, source = target.data, source.data
    elif not isinstance(source, (*_CONTAINERS, tuple, Tensor)):
        target, source = vars(target), vars(source)
    if isinstance(source, dict):
        entries = {key: convert(value) for key, value in list(source.items())}
        if not _are_same([*target, *target.values()], [*entries, *entries.values()]):
            target.clear()
            target.update(entries)
    elif isinstance(source, set):  # Its tensors are known by their identity, and so stay.
        target.symmetric_difference_update(target ^ source)
    elif isinstance(source, list | deque):
        items = [convert(item) for item in list(source)]
        if not _are_same(target, items):
            target.clear()
            target.extend(items)


def _are_same(first: Collection[Any], second: Collection[Any]) -> bool:
    return len(first) == len(second) and all(map(operator.is_, first, second))


def _inherited(layer: Lendable, name: str) -> Any:
    """Returns what the layer's class has for it, whatever its own `__dict__` holds."""
    for kind in type(layer).__mro__:
        if name in vars(kind):
            member = vars(kind)[name]
            is_bound = hasattr(type(member), "__get__")
            return member.__get__(layer, type(layer)) if is_bound else member
    raise AttributeError(f"{type(layer).__name__!r} object has no attribute {name!r}")


def _redirections(loan: _Loan, adapt: Adapter, observe: Observer) -> dict[str, Any]:
    def doubled(layer: Lendable, name: str) -> dict[str, Any] | None:
        attributes = loan.attributes_of(layer)
        if attributes is None or name == "__class__":
            return None
        return None if inspect.isdatadescriptor(getattr(type(layer), name, None)) else attributes

    def get(layer: Lendable, name: str) -> Any:
        if (attributes := doubled(layer, name)) is None:
            observe(layer, name)
            return adapt(name, object.__getattribute__(layer, name))
        if name == "__dict__":
            return attributes
        return attributes[name] if name in attributes else _inherited(layer, name)

    def assign(layer: Lendable, name: str, value: Any) -> None:
        if (attributes := doubled(layer, name)) is None:
            object.__setattr__(layer, name, value)
        else:
            attributes[name] = value

    def delete(layer: Lendable, name: str) -> None:
        if (attributes := doubled(layer, name)) is None:
            object.__delattr__(layer, name)
        elif attributes.pop(name, loan) is loan:
            raise AttributeError(name)

    return {"__getattribute__": get, "__setattr__": assign, "__delattr__": delete}


_one_at_a_time = threading.Lock()


@contextmanager
def borrowed(layers: Iterable[Lendable], adapt: Adapter, observe: Observer) -> Iterator[None]:
    """Undoes what this thread does to the layers inside the block. No other thread sees any of it.

    That covers their attributes, the plain containers and records among those, and which memory and
    history their tensors have. What other threads do to them meanwhile stays. Whatever the borrower
    reads from any layer or hook goes through `adapt`, and `observe` is told first.
    """
    with _one_at_a_time:
        loan = _Loan(layers)
        methods = _redirections(loan, adapt, observe)
        redirections = [*itertools.product((Lendable, Hook), methods.items())]
        for kind, (name, method) in redirections:
            setattr(kind, name, method)
        try:
            yield
        finally:
            loan.settle()
            for kind, (name, _) in redirections:
                delattr(kind, name)
