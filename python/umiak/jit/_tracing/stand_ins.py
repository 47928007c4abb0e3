"""What a variable holds after paths that left different kinds of value in it."""

from __future__ import annotations

import enum
import operator
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any, NoReturn

from umiak import _core
from umiak._core import Size, Tensor, ops
from umiak.jit._number import DTYPES, exactly, kind_of
from umiak.jit._tracing.trace import Refusal, current, require

_ARITHMETIC = "add sub mul truediv floordiv mod pow matmul and or xor"


class Missing(enum.Enum):
    # The variable has no value.
    UNBOUND = enum.auto()
    # Nothing on this path will read it, so any value will do.
    UNUSED = enum.auto()


UNBOUND, UNUSED = Missing.UNBOUND, Missing.UNUSED


class StandIn:
    """The base of what only makes sense during a recording."""

    def parts(self) -> Iterable[Any]:
        """Returns the user's objects that can be reached through it."""
        return ()


class ListView(StandIn):
    """The base of what the code gets in place of a real list."""

    _items: list[Any]

    def parts(self) -> Iterable[Any]:
        return (self._items,)


def type_of(value: Any) -> type:
    """Returns its exact type, for which a shape counts as a list."""
    return list if type(value) is Size else type(value)


def unviewed(value: Any) -> Any:
    return value._items if isinstance(value, ListView) else value


@dataclass(eq=False)
class Conflict(StandIn):
    """Values that no program can choose between."""

    reason: str

    def refuse(self, *_: Any) -> NoReturn:
        raise Refusal(self.reason)

    __bool__ = __call__ = __iter__ = __getitem__ = refuse


@dataclass(eq=False)
class Maybe(StandIn):
    """`value` in the runs in which `present` holds. In others it is unbound, None or a number."""

    name: str
    where: str
    value: Any
    present: Any
    otherwise: Any
    # Whether there is reason to think that the code reads it only when it is present.
    is_expected: bool

    def parts(self) -> Iterable[Any]:
        return (self.value,)

    def asked(self) -> Any:
        """Returns `present`, for code that goes on whether or not it holds."""
        current().asks_presence |= self.otherwise is None or self.otherwise is UNBOUND
        return self.present

    def get(self) -> Any:
        """Returns the value, and has the model refuse the runs in which there is none.

        A number takes the place of a tensor of rank 0, as it does for any op.
        """
        if self.otherwise is None and not self.is_expected:
            raise Refusal(
                f"{self.name} is None on only some paths through {self.where}; give it a tensor on "
                "all of them, or use it under `is not None`"
            )
        if _can_hold(self.value, self.otherwise):
            either = ops.where(self.present, self.value, exactly(self.otherwise, self.value.dtype))
            either = _core.loosen(either, [], [self.value])
            current().disguised[id(either)] = self, either
            return either
        state = "None" if self.otherwise is None else "a plain number"
        state = "not assigned" if self.otherwise is UNBOUND else state
        require(self.present, f"{self.name} is {state} for these inputs")
        return self.value

    def map(self, function: Callable[[Any], Any], takes_none: bool = False) -> Any:
        """Returns the function's result for whichever it is."""
        from umiak.jit._tracing.blocks import branch  # It makes these, and so lies above.

        if self.otherwise is UNBOUND or (self.otherwise is None and not takes_none):
            return function(self.get())
        self.is_expected = True
        return branch(self.asked(), lambda: function(self.value), lambda: function(self.otherwise))

    def __bool__(self) -> NoReturn:
        raise Refusal(f"{self.name} differs among the paths through {self.where}")


def _can_hold(tensor: Any, number: Any) -> bool:
    if not kind_of(number) or not isinstance(tensor, Tensor) or tensor.ndim > 0:
        return False
    widest = float if tensor.is_floating_point() else int if tensor.is_integer() else bool
    return list(DTYPES).index(kind_of(number)) <= list(DTYPES).index(widest)


def _arithmetic(name: str, reflected: bool) -> Callable[[Maybe, Any], Any]:
    function = getattr(operator, f"__{name}__")

    def method(self: Maybe, other: Any) -> Any:
        def apply(value: Any) -> Any:
            return function(other, value) if reflected else function(value, other)

        return self.map(apply)

    return method


for _name in _ARITHMETIC.split():
    for _method, _reflected in (f"__{_name}__", False), (f"__r{_name}__", True):
        setattr(Maybe, _method, _arithmetic(_name, _reflected))
        setattr(Conflict, _method, Conflict.refuse)
