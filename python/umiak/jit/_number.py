"""Sizes that are unknown during an export, with the arithmetic of Python's numbers."""

from __future__ import annotations

import operator
import sys
from collections.abc import Callable
from typing import Any

import numpy as np

from umiak import _core
from umiak._core import DataType, Tensor, ops
from umiak._parameters.parameter import HALVES
from umiak.jit._text import UNKNOWN, UnknownText

Operator = Callable[[Any, Any], Any]

DTYPES: dict[type, str] = {bool: "bool", int: "int64", float: "float64"}

_COMPARISONS = ("eq", "ne", "lt", "le", "gt", "ge")
_BITWISE = ("and", "or", "xor")
# These give no negative result from operands that are not negative.
_KEEP_SIGN = ("add", "mul", "floordiv", "mod", "pow", "truediv", "lshift", "rshift", *_BITWISE)


class Number(Tensor):
    """A variable where eager code has a bool, an int or a float.

    Among numbers it computes as Python does: in float64, with bools as integers, and with a float
    for a negative power. An op sees a tensor of rank 0, of the default dtype if it is a float.
    """

    def __init__(
        self, exact: Tensor, may_be_negative: bool = False, may_be_int: bool = False
    ) -> None:
        is_float = exact.is_floating_point()
        super().__init__(exact.astype(ops.get_default_dtype()) if is_float else exact)
        self._exact, self._may_be_negative = exact, may_be_negative
        # Whether it is a float that some runs would have as an int.
        self._may_be_int = is_float and may_be_int

    @property  # type: ignore[misc]
    def __class__(self) -> type:
        """`isinstance` asks for this too. Only umiak's own code is written for variables."""
        is_own = sys._getframe(1).f_globals.get("__name__", "").startswith("umiak.")
        return Number if is_own else kind_of(self)

    def __hash__(self) -> int:
        raise TypeError(
            "jit.save: a size that is not known until the program runs cannot be looked up in a "
            "set, a dict or a cache; give it in the InputSpec, or compare it with each key"
        )

    def __repr__(self) -> str:
        return UnknownText(UNKNOWN)

    def __format__(self, spec: Any) -> str:
        return UnknownText(UNKNOWN)

    def __pos__(self) -> Number:
        return Number(_counted(self._exact), self._may_be_negative, self._may_be_int)

    def __neg__(self) -> Number:
        return Number(-_counted(self._exact), True, self._may_be_int)

    def __invert__(self) -> Number:
        return Number(~_counted(self._exact), may_be_negative=True)

    def __abs__(self) -> Number:
        return Number(abs(_counted(self._exact)), may_be_int=self._may_be_int)

    def __floor__(self) -> Number:
        return self._whole(ops.floor)

    def __ceil__(self) -> Number:
        return self._whole(ops.ceil)

    def __trunc__(self) -> Number:
        return self._whole(lambda exact: exact)

    def __round__(self, digits: int | None = None) -> Number:
        if digits is not None and (kind_of(self) is float or digits < 0):
            raise NotImplementedError(
                "jit.save: a number that is not known until the program runs cannot be rounded to "
                "decimal digits; scale it, and round it to an integer"
            )
        return self._whole(_round_half_to_even)

    def __divmod__(self, other: Any) -> tuple[Any, Any]:
        return self // other, self % other

    def __rdivmod__(self, other: Any) -> tuple[Any, Any]:
        return other // self, other % self

    def _whole(self, rounding: Callable[[Tensor], Tensor]) -> Number:
        if kind_of(self) is not float:
            return +self
        _require_int64(self._exact)
        return Number(rounding(self._exact).astype("int64"), self._may_be_negative)

    def _beside(self, tensor: Tensor) -> Tensor:
        """Returns it as an operand that, like a Python number, takes on the tensor's width."""
        is_alike = (tensor.is_floating_point() and tensor.dtype not in HALVES) or (
            tensor.is_integer() and self._exact.is_integer() and tensor.ndim == 0
        )
        return self._exact.astype(tensor.dtype) if is_alike else Tensor(self)


def kind_of(value: object) -> Any:
    """Returns which of bool, int and float a number is, known or not, or else None."""
    if isinstance(value, Number):
        exact = value._exact
        return float if exact.is_floating_point() else int if exact.is_integer() else bool
    kind = type(value.item() if isinstance(value, np.number | np.bool_) else value)
    return kind if kind in DTYPES else None


def exactly(number: Any, dtype: Any) -> Tensor:
    """Returns a number, known or not, as a plain tensor of rank 0."""
    if not isinstance(number, Number):
        return ops.full([], kind_of(number)(number), dtype)
    exact = number._exact
    return exact if exact.dtype == _core.as_dtype(dtype) else exact.astype(dtype)


def may_be_negative(value: Number | float) -> bool:
    return value._may_be_negative if isinstance(value, Number) else bool(value < 0)


def may_be_int(value: Number | float) -> bool:
    return kind_of(value) is not float or (isinstance(value, Number) and value._may_be_int)


def size_of(x: Tensor, axis: int) -> Any:
    """Returns the size of an axis as the user's code reads it."""
    return x.shape[axis] if x.shape[axis] >= 0 else Number(ops.shape(x)[axis])


def _round_half_to_even(exact: Tensor) -> Tensor:
    below = ops.floor(exact)
    is_odd = ops.floor(below / 2) * 2 != below
    return below + ((exact - below > 0.5) | ((exact - below == 0.5) & is_odd)).astype(exact.dtype)


def _require_int64(real: Tensor) -> None:
    _core.append_assert(abs(real) < 2.0**63, "an integer of the model needs more than 64 bits")


def _may_overflow(name: str, x: Number | float, y: Number | float) -> bool:
    """Sums and products of a few sizes fit, and a loop may repeat them without bound."""
    if name not in ("add", "sub", "mul"):
        return name in ("pow", "lshift")
    known = [each for each in (x, y) if not isinstance(each, Number)]
    variable: Any = x if isinstance(x, Number) else y
    if _core.current_block(_core.program_of(variable)) != 0 and (name == "mul" or not known):
        return True
    return any(abs(each) >= 2**31 for each in known)


def _counted(value: Any) -> Any:
    if isinstance(value, Tensor) and value.dtype == DataType.BOOL:
        return value.astype("int64")
    return int(value) if isinstance(value, bool) else value


def _is_float(value: Any) -> bool:
    return value.is_floating_point() if isinstance(value, Tensor) else isinstance(value, float)


def _reals(values: list[Any]) -> list[Any]:
    return [each.astype("float64") if isinstance(each, Tensor) else float(each) for each in values]


def _among_numbers(name: str, function: Operator, x: Number | float, y: Number | float) -> Number:
    values: list[Any] = [each._exact if isinstance(each, Number) else each for each in (x, y)]
    if name not in _BITWISE:
        values = [_counted(value) for value in values]
    if name == "truediv" or (name == "pow" and may_be_negative(y)) or any(map(_is_float, values)):
        values = _reals(values)
    elif _may_overflow(name, x, y):
        first, second = _reals(values)
        _require_int64(first * 2.0**second if name == "lshift" else function(first, second))
    keeps_sign = name in _KEEP_SIGN and not may_be_negative(x) and not may_be_negative(y)
    is_mixed = name != "truediv" and float in map(kind_of, (x, y))
    stays_int = is_mixed and may_be_int(x) and may_be_int(y)
    return Number(function(*values), not keeps_sign and name not in _COMPARISONS, stays_int)


def _method(name: str, reflected: bool) -> Callable[[Number, Any], Any]:
    function: Operator = getattr(operator, f"__{name}__")

    def method(self: Number, other: Any) -> Any:
        other = other.item() if isinstance(other, np.generic) else other
        if isinstance(other, Number | int | float):
            x, y = (other, self) if reflected else (self, other)
            return _among_numbers(name, function, x, y)
        if not isinstance(other, Tensor | np.ndarray | complex):
            return NotImplemented
        is_promoted = isinstance(other, Tensor) and not other.is_floating_point()
        if self._may_be_int and is_promoted and name not in ("truediv", *_COMPARISONS):
            raise NotImplementedError(
                "jit.save: a number is an int in some runs and a float in others, and so would be "
                "its result with a tensor of integers; make it a float on all paths"
            )
        own = self._beside(other) if isinstance(other, Tensor) else Tensor(self)
        return function(other, own) if reflected else function(own, other)

    return method


for _name in ("sub", *_KEEP_SIGN, *_COMPARISONS):
    setattr(Number, f"__{_name}__", _method(_name, reflected=False))
    if _name not in _COMPARISONS:
        setattr(Number, f"__r{_name}__", _method(_name, reflected=True))
