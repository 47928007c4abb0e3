"""Truth, `and`, `or`, `not`, comparisons and conditional expressions."""

import operator
from collections.abc import Callable
from typing import Any

from umiak._core import DataType, Size, Tensor, ops
from umiak.jit._number import Number, kind_of
from umiak.jit._text import UnknownText
from umiak.jit._tracing.blocks import branch
from umiak.jit._tracing.reading import peek, read
from umiak.jit._tracing.sequences import Counted, GrownList
from umiak.jit._tracing.stand_ins import Maybe, type_of, unviewed
from umiak.jit._tracing.trace import Refusal, is_variable, require, thread

Deferred = Callable[[], Any]


def truth(value: Any) -> Any:
    """Returns `bool(value)`, which is a Number if only a run can tell."""
    if type(value) is Maybe:
        return value.map(truth, takes_none=True)
    if type(value) in (Counted, GrownList) and value.kind in (list, tuple, range):
        return value.length() > 0
    if not is_variable(value):
        return bool(value)
    if isinstance(value, Number):
        return value if kind_of(value) is bool else value != 0
    element = only_element(value)
    return Number(element if element.dtype == DataType.BOOL else element != 0)


def only_element(x: Tensor) -> Tensor:
    if any(size not in (1, -1) for size in x.shape):
        raise ValueError(f"a tensor of shape {x.shape} is not one number; use any() or all()")
    return ops.reshape(x, []) if x.ndim else x


def not_(holds: Any) -> Any:
    return Number(ops.logical_not(holds)) if isinstance(holds, Number) else not holds


def either(first: Any, second: Any) -> Any:
    """Returns `or` of two bools that are both there already."""
    if not isinstance(first, Number):
        return first or second
    return first | second if isinstance(second, Number) else second or first


def both(first: Any, second: Any) -> Any:
    if not isinstance(first, Number):
        return first and second
    return first & second if isinstance(second, Number) else second and first


def and_(first: Any, *later: Deferred) -> Any:
    if not later:
        return first
    return branch(truth(first), lambda: and_(later[0](), *later[1:]), lambda: first)


def or_(first: Any, *later: Deferred) -> Any:
    if not later:
        return first
    return branch(truth(first), lambda: first, lambda: or_(later[0](), *later[1:]))


def assert_(holds: Any, text: str) -> bool:
    """Returns whether the assertion passes for now. If it is unknown, each run checks it."""
    if isinstance(holds, Number):
        require(holds, f"AssertionError: {text}")
    return holds is not False


def compare(left: Any, name: str, right: Any, *later: Any) -> Any:
    """`later` has the name and the deferred operand of each further link of a chain."""
    result = _COMPARISONS[name](left, right)
    if not later:
        return result
    return and_(result, lambda: compare(right, later[0], later[1](), *later[2:]))


def _ordering(function: Callable[[Any, Any], Any]) -> Callable[[Any, Any], Any]:
    is_equality = function in (operator.eq, operator.ne)

    def apply(left: Any, right: Any) -> Any:
        if type(left) is Maybe:
            return left.map(lambda value: apply(value, right), takes_none=is_equality)
        if type(right) is Maybe:
            return right.map(lambda value: apply(left, value), takes_none=is_equality)
        if is_equality and _are_sequences(left, right):
            equal = _equal_sequences(left, right)
            return equal if function is operator.eq else not_(equal)
        return function(left, right)

    return apply


def _are_sequences(left: Any, right: Any) -> bool:
    """Returns whether they are two lists or two tuples, of which a run decides a part."""
    kinds = {type(unviewed(left)), type(unviewed(right))}
    if not kinds <= {list, tuple, Size} or kinds == {list, tuple}:
        return False
    return GrownList in (type(left), type(right)) or bool(_variables_in([left, right]))


def _variables_in(nest: Any) -> list[Tensor]:
    if type_of(nest) in (list, tuple):
        return [variable for item in nest for variable in _variables_in(item)]
    return [nest] if is_variable(nest) else []


def _equal_sequences(left: Any, right: Any) -> Any:
    grown, other = (left, right) if type(left) is GrownList else (right, left)
    if type(grown) is GrownList:
        return grown.refuse() if type(other) is GrownList or other else grown.length() == 0
    equal = len(left) == len(right)
    for x, y in zip(left, right, strict=False):
        equal = equal if equal is False else both(equal, _matches(x, y))
    return equal


def _matches(item: Any, other: Any) -> Any:
    return item is other or truth(compare(peek(item), "Eq", peek(other)))


def _is(left: Any, right: Any) -> Any:
    left, right = unviewed(left), unviewed(right)
    if left is right:
        return True
    for one, other in (left, right), (right, left):
        if type(one) is Maybe and other is None:
            one.is_expected = True
            return not_(one.asked()) if one.otherwise is None else False
        if isinstance(one, Number) and kind_of(one) is bool and type(other) is bool:
            return one == other
        if _may_be(one, other):
            raise Refusal("`is` cannot tell which object came out of a branch or a loop")
    return read(left) is read(right) if Maybe in (type(left), type(right)) else False


def _may_be(merged: Any, other: Any) -> bool:
    if (trace := thread.trace) is None:
        return False
    if id(merged) in trace.merged:
        return isinstance(other, Tensor)
    return any(original is other for original in trace.originals.get(id(merged), ()))


def _in(item: Any, container: Any) -> Any:
    item, container = read(item), read(container)
    if type(item) is UnknownText:
        hash(item)  # Refuses, which the `in` of a str would not.
    if type(container) is range and isinstance(item, Number):
        steps = (item - container.start) / container.step
        return (steps % 1 == 0) & (steps >= 0) & (steps < len(container))
    if type(container) in (set, frozenset, dict):
        is_open = all(map(kind_of, _variables_in(item))) and bool(_variables_in(item))
    else:
        is_open = type_of(container) in (list, tuple) and bool(_variables_in([item, container]))
    if is_open:
        found = False
        for candidate in container:
            found = found if found is True else either(found, _matches(item, candidate))
        return found
    return item in container


_COMPARISONS: dict[str, Callable[[Any, Any], Any]] = {
    "Eq": _ordering(operator.eq),
    "NotEq": _ordering(operator.ne),
    "Lt": _ordering(operator.lt),
    "LtE": _ordering(operator.le),
    "Gt": _ordering(operator.gt),
    "GtE": _ordering(operator.ge),
    "Is": _is,
    "IsNot": lambda left, right: not_(_is(left, right)),
    "In": _in,
    "NotIn": lambda item, container: not_(_in(item, container)),
}
