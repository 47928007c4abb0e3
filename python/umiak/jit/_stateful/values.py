"""How each variable of a program comes about, as a graph in which two values can be compared."""

from __future__ import annotations

import enum
from collections import ChainMap
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

from umiak import _core
from umiak._core import Tensor
from umiak._graph.program import Program

_RANDOM = {
    "uniform",
    "gaussian",
    "truncated_gaussian_random",
    "randint",
    "randperm",
    "bernoulli",
    "multinomial",
    "shuffle_batch",
    "poisson",
    "binomial",
    "standard_gamma",
}
# These read only the sizes of their first operand.
_MEASURES = frozenset({"shape", "numel", "full_like", "empty_like"})
_EQUALITIES = {"equal": True, "equal_all": True, "not_equal": False}


@dataclass(eq=False)
class Value:
    """The result of an op, or with no operands a source. A loop's are their own operands."""

    op: str
    # All else in which two results of one op may differ.
    detail: Any = None
    operands: list[Value] = field(default_factory=list)
    # The call for which alone it holds, as an input or a random number does.
    call: int | None = None
    constant: Tensor | None = None


class Earlier(enum.IntEnum):
    """What an earlier call's inputs may stand for in a comparison."""

    NOTHING = 0
    SIZES = 1
    ANYTHING = 2


class Values:
    """The present value of each variable, as far as the program has been followed."""

    def __init__(self, program: Program) -> None:
        self._handle, self._followed, self._call = program._handle, 0, 0
        self.known = ChainMap[str, Value]()

    def of(self, name: str) -> Value:
        if name not in self.known:
            variable = self._variable(name)
            constant = _core.constant_of(variable)
            op = "unset" if constant is None else "constant"
            self.known.maps[-1][name] = Value(op, _spec(variable), constant=constant)
        return self.known[name]

    def follow(self, call: int) -> None:
        """Takes in the operations that have been appended, as those of a call."""
        self._call = call
        for op in _core.block_operations(self._handle, 0, self._followed):
            self._followed += 1
            self._take(op)

    def _variable(self, name: str) -> Tensor:
        variable = _core.find_variable(self._handle, name)
        assert variable is not None
        return variable

    def _take(self, op: dict[str, Any]) -> None:
        kind, inputs, outputs = op["type"], _names(op["inputs"]), _names(op["outputs"])
        operands = list(map(self.of, inputs))
        if blocks := op["attrs"].get("sub_blocks"):
            take = self._loop if kind == "while" else self._branch
            return self.known.update(take(operands, outputs, blocks))
        if kind in ("assign", "share_data") and len(outputs) == 1:
            return self.known.update({outputs[0]: operands[-1]})
        if kind == "while_result":
            return self.known.update(zip(outputs, operands, strict=False))
        if kind in _MEASURES and -1 not in (measured := self._variable(inputs[0])).shape:
            operands[0] = Value("unset", _spec(measured))
        if kind == "write_to_array":
            operands.append(self.of(outputs[0]))
        attributes, call = repr(op["attrs"]), self._call if kind in _RANDOM else None
        for i, name in enumerate(outputs):
            self.known[name] = Value(kind, (attributes, i), operands, call)

    def _block(self, block: int) -> tuple[list[Value], Mapping[str, Value]]:
        """Returns its results, and what it leaves in the variables from outside."""
        outer, self.known = self.known, self.known.new_child()
        for op in _core.block_operations(self._handle, block):
            self._take(op)
        results = [self.of(x.name) for x in _core.block_results(self._handle, block)]
        written, self.known = self.known.maps[0], outer
        return results, {name: value for name, value in written.items() if name in outer}

    def _branch(self, test: list[Value], outputs: list[str], blocks: Any) -> dict[str, Value]:
        sides = [
            {**written, **dict(zip(outputs, results, strict=False))}
            for results, written in map(self._block, blocks)
        ]
        made = {}
        for name in {name for side in sides for name in side}:
            values = [side.get(name) or self.of(name) for side in sides]
            made[name] = values[0] if len(set(values)) == 1 else Value("cond", None, test + values)
        return made

    def _loop(self, starts: list[Value], outputs: list[str], blocks: Any) -> dict[str, Value]:
        written = {name: self.of(name) for name in self._writes(blocks) if name in self.known}
        written.update(zip(outputs, starts, strict=False))
        depth = len(self.known.maps)
        carried = {name: Value("while", depth, [start]) for name, start in written.items()}
        self.known.update(carried)
        test, by_test = self._block(blocks[0])
        self.known.update(by_test)
        results, by_body = self._block(blocks[-1])
        nexts = {**carried, **by_test, **by_body, **dict(zip(outputs, results, strict=False))}
        for name, value in carried.items():
            value.operands += [nexts[name], *test]
        return {name: Value("while_result", None, [value]) for name, value in carried.items()}

    def _writes(self, blocks: Iterable[int]) -> Iterator[str]:
        for block in blocks:
            for op in _core.block_operations(self._handle, block):
                yield from _names(op["outputs"])
                yield from self._writes(op["attrs"].get("sub_blocks", ()))


def _names(slots: dict[str, list[str]]) -> list[str]:
    return [name for names in slots.values() for name in names]


def _spec(x: Tensor) -> tuple[Any, ...]:
    return x.dtype, *x.shape


def are_equal(
    pairs: Iterable[tuple[Value, Value]],
    call: int,
    earlier: Earlier = Earlier.NOTHING,
    updates: Mapping[str, tuple[Value, Value]] | None = None,
) -> bool:
    """Returns whether a call computes each pair's first value as an earlier one did the second.

    If that takes the model's state, its pair of next values in `updates` is compared too.
    """
    waiting, seen = [(*pair, earlier) for pair in pairs], set()
    while waiting:
        value, model, allowed = entry = waiting.pop()
        if entry in seen:
            continue
        seen.add(entry)
        if value.op == "cond" and model.op != "cond":
            # A cache may give what it made earlier, where it has found that the sizes are the same.
            for side, outcome in zip(value.operands[1:], (True, False), strict=True):
                is_kept = _shows_equality(value.operands[0], outcome, call)
                waiting.append((side, model, max(allowed, Earlier.SIZES) if is_kept else allowed))
            continue
        is_stale = value.call not in (None, call) and allowed is not Earlier.ANYTHING
        if is_stale or not _are_alike(value, model):
            return False
        if value.op == "state" and updates and value.detail in updates:
            waiting.append((*updates[value.detail], Earlier.NOTHING))
        for i, (first, second) in enumerate(zip(value.operands, model.operands, strict=True)):
            is_measured = allowed is Earlier.SIZES and value.op in _MEASURES and i == 0
            waiting.append((first, second, Earlier.ANYTHING if is_measured else allowed))
    return True


def _are_alike(first: Value, second: Value) -> bool:
    if any(getattr(first, name) != getattr(second, name) for name in ("op", "detail")):
        return False
    if first is second or first.constant is None or second.constant is None:
        return len(first.operands) == len(second.operands)
    return bool(first.constant.numpy().tobytes() == second.constant.numpy().tobytes())


def _shows_equality(test: Value, outcome: bool, call: int) -> bool:
    """Returns whether this outcome shows that something is as it was in an earlier call."""
    if test.op in _EQUALITIES and outcome is _EQUALITIES[test.op]:
        calls = list(map(_calls_in, test.operands))
        return {call} in calls and any(each - {call} for each in calls)
    if test.op == "cond":
        first, *sides = test.operands
        return all(
            _shows_equality(side, outcome, call) or _shows_equality(first, is_taken, call)
            for side, is_taken in zip(sides, (True, False), strict=True)
        )
    if test.op == "logical_not":
        return _shows_equality(test.operands[0], not outcome, call)
    decided = (
        ("logical_and", "bitwise_and", "all") if outcome else ("logical_or", "bitwise_or", "any")
    )
    passes_on = test.op in ("reshape", *decided)
    return passes_on and any(_shows_equality(x, outcome, call) for x in test.operands)


def _calls_in(value: Value) -> set[int]:
    waiting, seen = [value], {value}
    while waiting:
        fresh = set(waiting.pop().operands) - seen
        waiting += fresh
        seen |= fresh
    return {each.call for each in seen if each.call is not None}
