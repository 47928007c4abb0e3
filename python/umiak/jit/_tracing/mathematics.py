"""The functions of `math` and NumPy that code applies to sizes, for those that are unknown."""

import functools
import math
import operator
from typing import Any

import numpy as np

from umiak._core import Tensor, ops
from umiak.jit._number import Number, exactly, kind_of, may_be_negative
from umiak.jit._tracing.fetching import item
from umiak.jit._tracing.replacements import REPLACEMENTS, Function, extreme, replaces
from umiak.jit._tracing.stand_ins import type_of
from umiak.jit._tracing.trace import Refusal, is_variable

# Ops of the same names compute these. The first ones give nothing negative.
_POSITIVE = ("sqrt", "exp", "cosh")
_REAL = (
    *_POSITIVE,
    *["log", "log2", "log10", "log1p", "expm1", "sin", "cos", "tan", "sinh", "tanh"],
)
_INVERSES = ("asin", "acos", "atan")


def _number(value: Any) -> Any:
    return item(value) if isinstance(value, Tensor) else value


def _as(kind: type, number: Any) -> Any:
    return REPLACEMENTS[id(kind)](number)


def _real(name: str, value: Any) -> Number:
    return Number(getattr(ops, name)(exactly(_number(value), "float64")), name not in _POSITIVE)


# math, which also takes a tensor of one element


@replaces(math.floor, math.ceil, when=is_variable)
def _whole(function: Function, value: Tensor) -> Any:
    return function(item(value))


@replaces(*(getattr(math, name) for name in (*_REAL, *_INVERSES, "erf")), when=is_variable)
def _unary(function: Function, value: Any, *base: Any) -> Any:
    if not base:
        return _real(function.__name__, value)
    function(2, *(2 for _ in base))  # Raises what it would for these.
    return _real("log", value) / _real("log", *base)


@replaces(math.pow, when=is_variable)
def _pow(_: Any, base: Any, exponent: Any, /) -> Any:
    return _as(float, base) ** _as(float, exponent)


@replaces(math.fabs, when=is_variable)
def _fabs(_: Any, value: Any, /) -> Any:
    return abs(_as(float, value))


@replaces(math.hypot, when=is_variable)
def _hypot(_: Any, *sides: Any) -> Any:
    return _real("sqrt", sum(_as(float, side) ** 2 for side in sides))


# NumPy, on numbers and on flat lists of them


def _has_unknown(value: Any) -> bool:
    items = value if type_of(value) in (list, tuple) else [value]
    return any(type(each) is Number for each in items)


def _fold(function: Function, start: int) -> Function:
    return lambda items: functools.reduce(function, items, start)


_ON_NUMBERS: dict[Any, Function] = {
    **{getattr(np, name): functools.partial(_real, name) for name in _REAL},
    **{getattr(np, f"arc{name[1:]}"): functools.partial(_real, name) for name in _INVERSES},
    np.floor: math.floor,
    np.ceil: math.ceil,
    np.trunc: math.trunc,
    np.rint: round,
    np.round: lambda x, decimals=0: round(x, decimals or None),
    np.around: lambda x, decimals=0: round(x, decimals or None),
    np.abs: abs,
    np.square: lambda x: x * x,
    np.power: operator.pow,
    np.add: operator.add,
    np.subtract: operator.sub,
    np.multiply: operator.mul,
    np.divide: operator.truediv,
    np.floor_divide: operator.floordiv,
    np.mod: operator.mod,
    np.minimum: functools.partial(extreme, min),
    np.maximum: functools.partial(extreme, max),
    np.clip: lambda x, low, high: extreme(min, extreme(max, x, low), high),
    np.int64: math.trunc,
    np.int32: math.trunc,
    np.float64: lambda x: x,
    np.float32: lambda x: Number(exactly(x, "float32").astype("float64"), may_be_negative(x)),
}
_ON_LISTS: dict[Any, Function] = {
    np.prod: _fold(operator.mul, 1),
    np.sum: _fold(operator.add, 0),
    np.mean: lambda items: sum(items) / len(items),
    **dict.fromkeys((np.min, np.amin), functools.partial(extreme, min)),
    **dict.fromkeys((np.max, np.amax), functools.partial(extreme, max)),
}


@replaces(*_ON_NUMBERS, *_ON_LISTS, when=_has_unknown)
def _numpy(function: Function, *args: Any, **kwargs: Any) -> Any:
    """NumPy itself tells whether the result is an integer, from numbers of the same kinds."""
    is_fold = function in _ON_LISTS and len(args) == 1
    numbers = args[0] if is_fold and type_of(args[0]) in (list, tuple) else args
    is_known = is_fold or function in _ON_NUMBERS
    if not is_known or not all(map(kind_of, numbers)) or kwargs.keys() - {"dtype"}:
        raise Refusal(
            f"np.{function.__name__} takes a size that is not known until the program runs only "
            "among single numbers, or in one flat list to reduce; compute with tensors"
        )
    examples = [kind_of(x)(1) if type(x) is Number else x for x in numbers]
    with np.errstate(all="ignore"):
        kind = kind_of(function(*([examples] if is_fold else examples), **kwargs))
    if kwargs.get("dtype") is not None:
        numbers = [_as(kind, x) for x in numbers]
    return _as(kind, _ON_LISTS[function](numbers) if is_fold else _ON_NUMBERS[function](*numbers))
