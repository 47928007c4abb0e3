"""Sizes that are unknown during an export, with the arithmetic of Python's numbers."""

from __future__ import annotations

import operator
from collections.abc import Callable
from typing import Any

import numpy as np

from umiak._core import DataType, Tensor, ops
from umiak._parameter import HALVES

Operator = Callable[[Any, Any], Any]

_COMPARISONS = ("eq", "ne", "lt", "le", "gt", "ge")
_BITWISE = ("and", "or", "xor")
# These give no negative result from operands that are not negative.
_KEEP_SIGN = ("add", "mul", "floordiv", "mod", "pow", "truediv", "lshift", "rshift", *_BITWISE)


class Number(Tensor):
    """A variable where eager code has a bool, an int or a float.

    Among numbers it computes as Python does: in float64, with bools as integers, and with a float
    for a negative power. An op sees a tensor of rank 0, of the default dtype if it is a float.
    """

    def __init__(self, exact: Tensor, may_be_negative: bool = False) -> None:
        is_float = exact.is_floating_point()
        super().__init__(exact.astype(ops.get_default_dtype()) if is_float else exact)
        self._exact, self._may_be_negative = exact, may_be_negative

    def __hash__(self) -> int:
        raise TypeError(
            "jit.save: a size that is not known until the program runs cannot be looked up in a "
            "set, a dict or a cache; give it in the InputSpec, or use static.nn.cond"
        )

    def __neg__(self) -> Number:
        return Number(-_counted(self._exact), may_be_negative=True)

    def __invert__(self) -> Number:
        return Number(~_counted(self._exact), may_be_negative=True)

    def __abs__(self) -> Number:
        return Number(abs(_counted(self._exact)))

    def __floor__(self) -> Number:
        return Number(ops.floor(_counted(self._exact)).astype("int64"), self._may_be_negative)

    def __ceil__(self) -> Number:
        return Number(ops.ceil(_counted(self._exact)).astype("int64"), self._may_be_negative)

    def _beside(self, tensor: Tensor) -> Tensor:
        """Returns it as an operand that, like a Python number, takes on the tensor's width."""
        is_alike = (tensor.is_floating_point() and tensor.dtype not in HALVES) or (
            tensor.is_integer() and self._exact.is_integer() and tensor.ndim == 0
        )
        return self._exact.astype(tensor.dtype) if is_alike else Tensor(self)


def _counted(value: Any) -> Any:
    if isinstance(value, Tensor) and value.dtype == DataType.BOOL:
        return value.astype("int64")
    return int(value) if isinstance(value, bool) else value


def _is_float(value: Any) -> bool:
    return value.is_floating_point() if isinstance(value, Tensor) else isinstance(value, float)


def _may_be_negative(value: Number | float) -> bool:
    return value._may_be_negative if isinstance(value, Number) else value < 0


def _among_numbers(name: str, function: Operator, x: Number | float, y: Number | float) -> Number:
    values: list[Any] = [each._exact if isinstance(each, Number) else each for each in (x, y)]
    if name not in _BITWISE:
        values = [_counted(value) for value in values]
    if name == "truediv" or (name == "pow" and _may_be_negative(y)) or any(map(_is_float, values)):
        values = [each.astype("float64") if isinstance(each, Tensor) else each for each in values]
    keeps_sign = name in _KEEP_SIGN and not _may_be_negative(x) and not _may_be_negative(y)
    return Number(function(*values), not keeps_sign and name not in _COMPARISONS)


def _method(name: str, reflected: bool) -> Callable[[Number, Any], Any]:
    function: Operator = getattr(operator, f"__{name}__")

    def method(self: Number, other: Any) -> Any:
        other = other.item() if isinstance(other, np.generic) else other
        if isinstance(other, Number | int | float):
            x, y = (other, self) if reflected else (self, other)
            return _among_numbers(name, function, x, y)
        own = self._beside(other) if isinstance(other, Tensor) else Tensor(self)
        return function(other, own) if reflected else function(own, other)

    return method


for _name in ("sub", *_KEEP_SIGN, *_COMPARISONS):
    setattr(Number, f"__{_name}__", _method(_name, reflected=False))
    if _name not in _COMPARISONS:
        setattr(Number, f"__r{_name}__", _method(_name, reflected=True))
