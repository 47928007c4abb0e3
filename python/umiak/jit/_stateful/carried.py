"""The tensors that a model carries from call to call, such as a running mean or a cache."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any

from umiak import _core
from umiak._core import Tensor, address_of
from umiak._graph.program import Program
from umiak.jit._stateful.changes import Change, is_tensor
from umiak.jit._tracing.places import Binding
from umiak.jit._tracing.snapshot import Snapshot

_PARTED = "but does not leave one new tensor in all its places"
_ALIASED = "and the model also reads a view of it that was made earlier"


@dataclass
class Successors:
    """What a call makes of the state that it reads, by the constants for the first values."""

    # The variable that has the next value.
    updates: dict[str, str] = field(default_factory=dict)
    # Or else what the user calls the tensor, and why no model can carry it on.
    refused: dict[str, tuple[str, str]] = field(default_factory=dict)


class Carried:
    """Makes variables of some tensors, so that the code takes none of their values for constant."""

    def __init__(self, program: Program, tensors: Iterable[Tensor]) -> None:
        self._program = program
        self.constants = {x: _core.resolve_variable(program._handle, x) for x in tensors}
        for x in self.constants:
            if not x._is_symbol():
                x._rebind(x.clone())
        # The constant for each of the variables.
        self.sources = {x.name: constant.name for x, constant in self.constants.items()}

    def renew(self) -> None:
        """Gives them variables for another call. Nothing computes those."""
        for x, constant in self.constants.items():
            variable = _core.declare_result(self._program._handle, "state", constant.shape, x.dtype)
            variable.stop_gradient = constant.stop_gradient
            x._rebind(variable)
        self.sources = {x.name: constant.name for x, constant in self.constants.items()}

    def source_of(self, value: Any, start: Snapshot) -> str | None:
        """Returns the name of the constant, if the value was one of these tensors at the start."""
        was = start.values.get(Binding(value)) if is_tensor(value) else None
        return self.sources.get(was.name) if was is not None and was._is_symbol() else None

    def next_values(self, start: Snapshot, changes: list[Change]) -> dict[str, str | None]:
        """Returns by each constant the variable that now stands in all its tensor's places."""
        found: dict[str, list[Any]] = defaultdict(list)
        for change in changes:
            if source := self.source_of(change.old, start):
                found[source].append(change.new)
        for x, constant in self.constants.items():
            found.setdefault(constant.name, [x])
        return {source: self._one_variable(values) for source, values in found.items()}

    def _one_variable(self, values: list[Any]) -> str | None:
        handle = self._program._handle
        if not all(
            isinstance(x, Tensor) and (not x._is_symbol() or _core.is_variable_of(handle, x))
            for x in values
        ):
            return None
        names = {_core.resolve_variable(handle, x).name for x in values}
        return names.pop() if len(names) == 1 else None

    def successors(self, start: Snapshot, changes: list[Change], fetches: list[str]) -> Successors:
        """Leaves out the tensors that the call only replaces, or does not change after all."""
        made = Successors()
        if not self.sources:
            return made
        nexts, reads, writes = self.next_values(start, changes), Counter(fetches), Counter[str]()
        reads.update(x for source, x in nexts.items() if x and self.sources.get(x) != source)
        for block in range(self._program.num_blocks):
            reads.update(x.name for x in _core.block_results(self._program._handle, block))
        for op in _operations(self._program):
            reads.update(x for names in op["inputs"].values() for x in names)
            writes.update(x for names in op["outputs"].values() for x in names)
        names = {self.source_of(change.old, start): change.name for change in reversed(changes)}
        memories = Counter[Any]()
        for name, count in reads.items():
            memories[_memory_of(_constant(self._program, name))] += count
        for variable, source in self.sources.items():
            value, is_written = nexts[source], writes[variable] > 1
            if variable not in reads or (value == variable and not is_written):
                continue
            name = names.get(source, "a tensor")
            if memories[_memory_of(_constant(self._program, source))] > 1:
                made.refused[source] = name, _ALIASED
            elif value is None:
                made.refused[source] = name, _PARTED
            else:
                made.updates[source] = value
        return made


def changed_tensors(program: Program, start: Snapshot, changes: list[Change]) -> Iterator[Tensor]:
    """Yields those with a value that a call has replaced, or may have written through `detach`."""
    for change in changes:
        old, new = change.old, change.new
        is_replaced = new is not old and is_tensor(old) and not old._is_symbol()
        if is_replaced and (not is_tensor(new) or _memory_of(new) != _memory_of(old)):
            yield old
    targets = {
        _memory_of(_constant(program, op["inputs"]["X"][0]))
        for op in _operations(program)
        if "X" in op["inputs"] and (op["type"] == "set_value" or "combine" in op["attrs"])
    } - {None}
    tensors = {at.owner: was for at, was in start.values.items() if isinstance(at, Binding)}
    # One that was written directly has become a variable.
    targets -= {_memory_of(was) for x, was in tensors.items() if x._is_symbol()}
    yield from (x for x in tensors if targets and _memory_of(x) in targets)


def _operations(program: Program) -> Iterator[dict[str, Any]]:
    for block in range(program.num_blocks):
        yield from _core.block_operations(program._handle, block)


def _constant(program: Program, name: str) -> Tensor | None:
    variable = _core.find_variable(program._handle, name)
    return None if variable is None else _core.constant_of(variable)


def _memory_of(x: Tensor | None) -> Any:
    """Returns what is equal for two tensors just if they have the same elements, or else None."""
    if x is None or x._is_symbol() or not x._is_initialized():
        return None
    return address_of(x), x.dtype, *x.shape, *x.strides
