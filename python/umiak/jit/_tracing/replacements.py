"""Functions that rewritten code calls in place of those that would need a variable's value."""

import functools
import math
import warnings
from collections.abc import Callable
from types import GeneratorType
from typing import Any

import numpy as np

from umiak._core import Tensor, ops
from umiak.jit._number import DTYPES, Number, exactly, kind_of, may_be_int, may_be_negative, size_of
from umiak.jit._text import UnknownText
from umiak.jit._tracing.blocks import branch
from umiak.jit._tracing.expressions import not_, truth
from umiak.jit._tracing.fetching import Array, as_tensors, item
from umiak.jit._tracing.forms import NumberForm
from umiak.jit._tracing.reading import peek
from umiak.jit._tracing.sequences import (
    Counted,
    GrownList,
    as_counted,
    counted_range,
    pack,
)
from umiak.jit._tracing.stand_ins import UNBOUND, Maybe, type_of
from umiak.jit._tracing.statements import (
    BREAK,
    for_,
    for_each,
    if_,
    to_list,
)
from umiak.jit._tracing.trace import Refusal, is_variable, require

Function = Callable[..., Any]

# By the id of the function that each replaces.
REPLACEMENTS: dict[int, Function] = {}


def _is_open(value: Any) -> bool:
    return is_variable(value) or type(value) in (Counted, GrownList)


def _is_uncounted(value: Any) -> bool:
    is_tensor = is_variable(value) and value.shape[:1] == [-1]
    return is_tensor or type(value) in (Counted, GrownList)


def replaces(*originals: Any, when: Callable[[Any], bool] = _is_open) -> Callable[..., Any]:
    """The replacement gets the original first. It is called if `when` holds for an argument."""

    def register(replacement: Function) -> Function:
        def call(original: Function, /, *args: Any, **kwargs: Any) -> Any:
            if any(map(when, (*args, *kwargs.values()))):
                return replacement(original, *args, **kwargs)
            return original(*args, **kwargs)

        REPLACEMENTS.update({id(x): functools.partial(call, x) for x in originals})
        return replacement

    return register


# What a value is


def _eager_kind(value: Any) -> type:
    if type(value) in (Counted, GrownList):
        return value.kind  # type: ignore[no-any-return]
    return kind_of(value) or str


def _is_disguised(value: Any) -> bool:
    return type(value) in (Number, Counted, GrownList, UnknownText)


def _ask(value: Any, question: Callable[[type], Any]) -> Any:
    answer = question(_eager_kind(value))
    if kind_of(value) is float and may_be_int(value) and answer != question(int):
        raise Refusal(
            "a number is an int in some runs and a float in others, and the code asks which; make "
            "it a float on all paths"
        )
    return answer


@replaces(type, when=_is_disguised)
def _type(_: Any, value: Any) -> Any:
    return _ask(value, lambda kind: kind)


@replaces(isinstance, when=_is_disguised)
def _isinstance(_: Any, value: Any, kinds: Any) -> Any:
    return _ask(value, lambda kind: issubclass(kind, kinds))


@replaces(ops.is_tensor, np.isscalar, np.ndim, when=lambda value: type(value) is Number)
def _ask_of_a_number(function: Function, *args: Any, **kwargs: Any) -> Any:
    (number,) = *args, *kwargs.values()
    return function(kind_of(number)())


@replaces(hasattr, when=lambda _: True)
def _hasattr(_: Any, value: Any, name: str) -> Any:
    if _is_disguised(value):
        return hasattr(_eager_kind(value), name)
    found: Any = getattr(value, name, UNBOUND)
    is_open = type(found) is Maybe and found.otherwise is UNBOUND
    return found.asked() if is_open else found is not UNBOUND


@replaces(warnings.warn, when=lambda _: True)
def _warn(_: Any, message: Any, category: Any = None, stacklevel: int = 1, **others: Any) -> None:
    """Python looks a warning up by its text. The two frames of a replacement do not count."""
    message = str.__str__(message) if type(message) is UnknownText else message
    warnings.warn(message, category, stacklevel=max(stacklevel, 1) + 2, **others)


# Numbers


@replaces(bool)
def _bool(_: Any, value: Any) -> Any:
    return truth(value)


@replaces(int, math.trunc, when=is_variable)
def _int(_: Any, value: Tensor) -> Number:
    return math.trunc(item(value))


@replaces(float, when=is_variable)
def _float(_: Any, value: Tensor) -> Number:
    number = item(value)
    return Number(exactly(number, "float64"), may_be_negative(number))


def may_hold_variable(value: Any) -> bool:
    if type_of(value) in (list, tuple):
        return any(map(is_variable, value))
    return _is_open(value) or type(value) in (GeneratorType, map)


@replaces(min, max, when=may_hold_variable)
def extreme(function: Function, *args: Any, key: Function | None = None, **others: Any) -> Any:
    items: Any = args[0] if len(args) == 1 else args
    key = key or (lambda value: value)
    if not _is_uncounted(items):
        if not (items := list(items)):
            return function(items, **others)
        best, rest = items[0], items[1:]
    elif others:
        pick = functools.partial(extreme, function, items, key=key)
        return branch(as_counted(items).length() > 0, pick, lambda: others["default"])
    else:
        best, rest = as_counted(items)[0], items

    def consider(value: Any) -> None:
        nonlocal best
        is_better = truth(key(value) < key(best) if function is min else key(value) > key(best))
        best = select(is_better, value, best)

    for_each(rest, consider)
    return best


@replaces(sorted, when=may_hold_variable)
def _sorted(_: Any, iterable: Any, /, key: Function | None = None, reverse: bool = False) -> Any:
    """Sorts by insertion, which is stable, if the items are numbers of which some are unknown."""
    items = list(iterable)
    if key is not None or not all(map(kind_of, items)) or not any(map(is_variable, items)):
        return sorted(items, key=key, reverse=reverse)
    for last in range(1, len(items)):
        for i in range(last, 0, -1):
            x, y = items[i - 1 : i + 1]
            swaps = truth(x < y if reverse else y < x)
            items[i - 1 : i + 1] = select(swaps, y, x), select(swaps, x, y)
    return items


def select(holds: Any, first: Any, second: Any) -> Any:
    """Two numbers need no branch."""
    if not (isinstance(holds, Number) and kind_of(first) and kind_of(first) is kind_of(second)):
        return branch(holds, lambda: first, lambda: second)
    x, y = (exactly(each, DTYPES[kind_of(first)]) for each in (first, second))
    return Number(ops.where(holds, x, y), may_be_negative(first) or may_be_negative(second))


# Sequences


@replaces(len, when=_is_uncounted)
def _len(_: Any, value: Any) -> Any:
    return as_counted(value).length()


@replaces(range, when=is_variable)
def _range(_: Any, *bounds: Any) -> Counted:
    return counted_range(*bounds)


@replaces(enumerate)
def _enumerate(_: Any, iterable: Any, start: Any = 0) -> Counted:
    items = as_counted(iterable) if _is_uncounted(iterable) or is_variable(start) else None
    if items is None:
        return enumerate(iterable, start)  # type: ignore[return-value]
    return Counted(enumerate, items.length, lambda at: (at + start, items.item(at)), items.most)


@replaces(zip, when=_is_uncounted)
def _zip(_: Any, *iterables: Any, strict: bool = False) -> Counted:
    parts = [as_counted(iterable) for iterable in iterables]
    for part in parts[1:] if strict else ():
        require(part.length() == parts[0].length(), "ValueError: zip() got different lengths")
    return Counted(
        zip,
        lambda: extreme(min, [part.length() for part in parts]),
        lambda at: tuple(part.item(at) for part in parts),
        min((part.most for part in parts if part.most is not None), default=None),
    )


@replaces(reversed, when=_is_uncounted)
def _reversed(_: Any, iterable: Any) -> Counted:
    items = as_counted(iterable)
    count = items.refuse() if items.most is not None else items.length()
    return Counted(reversed, lambda: count, lambda at: items.item(count - 1 - at))


@replaces(list, when=_is_uncounted)
def _list(_: Any, iterable: Any) -> Any:
    return iterable.copy() if type(iterable) is GrownList else to_list(iterable)


@replaces(tuple, when=_is_uncounted)
def _tuple(_: Any, iterable: Any) -> Counted:
    items = as_counted(_list(list, iterable))
    return Counted(tuple, items.length, items.item)


@replaces(map, when=_is_uncounted)
def _map(_: Any, function: Function, *iterables: Any) -> Counted:
    rows = _zip(zip, *iterables)
    return Counted(map, rows.length, lambda at: function(*rows.item(at)), rows.most)


@replaces(sum, when=_is_uncounted)
def _sum(_: Any, iterable: Any, start: Any = 0) -> Any:
    total = start

    def add(value: Any) -> None:
        nonlocal total
        total = peek(total) + value

    for_each(iterable, add)
    return total


@replaces(any, all, when=lambda _: True)
def _search(function: Function, iterable: Any, /) -> Any:
    is_found = False

    def stop() -> Any:
        nonlocal is_found
        is_found = True
        return BREAK

    def look(value: Any) -> Any:
        holds = truth(peek(value))
        return if_(holds if function is any else not_(holds), stop, None)

    for_(iterable, look, None)
    return is_found if function is any else not_(is_found)


# Ops on a list that has grown


def _is_grown(value: Any) -> bool:
    return type(value) in (Counted, GrownList) and value.kind in (list, tuple)


def _grown(items: Counted) -> GrownList:
    return items if isinstance(items, GrownList) else GrownList([pack(to_list(items))])


@replaces(ops.stack, ops.concat, when=_is_grown)
def _join(function: Function, *args: Any, **kwargs: Any) -> Tensor:
    def join(x: Counted, axis: Any = 0, name: str | None = None) -> Tensor:
        return _grown(x).join(function.__name__, int(axis))

    aliases = {"tensors": "x", "dim": "axis"}
    return join(*args, **{aliases.get(key, key): value for key, value in kwargs.items()})


@replaces(ops.split, when=_is_grown)
def _split(_: Any, *args: Any, **kwargs: Any) -> Any:
    def split(x: Tensor, num_or_sections: Counted, axis: Any = 0, name: str | None = None) -> Any:
        sizes = _to_tensor(ops.to_tensor, num_or_sections, "int64").flatten()
        axis = range(x.ndim)[int(axis)]
        whole, is_rest = exactly(size_of(x, axis), "int64"), sizes == -1
        sizes = ops.where(is_rest, whole - sizes.clip(min=0).sum(), sizes)
        fits = (sizes.sum() == whole) & (sizes >= 0).all() & (is_rest.astype("int64").sum() < 2)
        require(fits, "ValueError: split: the sections do not add up to the size of the axis")
        ends = sizes.cumsum(0)

        def section(at: Any) -> Tensor:
            return x[(slice(None),) * axis + (slice(ends[at] - sizes[at], ends[at]),)]

        return to_list(Counted(list, num_or_sections.length, section))

    aliases = {"tensor": "x", "split_size_or_sections": "num_or_sections", "dim": "axis"}
    return split(*args, **{aliases.get(key, key): value for key, value in kwargs.items()})


@replaces(ops.add_n, when=_is_grown)
def _add_n(_: Any, inputs: Counted, name: str | None = None) -> Tensor:
    stacked = _grown(inputs).join("stack", 0)
    return stacked.sum(0, dtype=stacked.dtype)


@replaces(ops.to_tensor, when=lambda value: _is_grown(value) or type(value) is Array)
def _to_tensor(function: Function, data: Any, dtype: Any = None, **others: Any) -> Any:
    if type(data) is Array:
        return function(as_tensors(data), dtype, **others)
    data = _grown(data)
    packed = pack(data._items)
    if not isinstance(packed.form.item, NumberForm):
        return function(data.join("stack", 0), dtype, **others)
    is_float = packed.form.item.kind is float
    dtype = ops.get_default_dtype() if dtype is None and is_float else dtype
    return function(packed.columns[0].table, dtype, **others)
