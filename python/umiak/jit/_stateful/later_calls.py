"""Whether the code would compute the same again, after a call has changed Python's values.

It is called again from the state that it left, until that state settles. What goes on changing, as
a counter or a log does, is replaced by an unknown, which stands for any number of earlier calls.
"""

from collections import deque
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from umiak import _core
from umiak._core import Tensor
from umiak._graph.program import Program
from umiak._runtime.nests import leaves
from umiak.jit._number import DTYPES, Number, kind_of
from umiak.jit._stateful.carried import Carried, Successors
from umiak.jit._stateful.changes import Change, is_tensor
from umiak.jit._stateful.values import Earlier, Value, Values, are_equal
from umiak.jit._tracing.columns import Column
from umiak.jit._tracing.forms import ListForm, Packed, Same, head_of
from umiak.jit._tracing.places import Binding, LayerAttributes
from umiak.jit._tracing.sequences import pack
from umiak.jit._tracing.snapshot import Snapshot
from umiak.jit._tracing.stand_ins import UNBOUND, Conflict, Maybe, StandIn
from umiak.jit._tracing.trace import Refusal, Trace, tracing

# Most state settles in two calls. Each place to which a value is passed on may need another.
_MOST_CALLS = 8
_MOST_NAMED = 4
_UNKNOWN_ITEM = Conflict("the code reads what an earlier call has left")


@dataclass
class Call:
    """One call of the code on variables."""

    trace: Trace
    start: Snapshot
    changes: list[Change]
    feeds: list[str]
    inputs: tuple[Any, ...]
    outputs: Any

    @property
    def fetches(self) -> list[str]:
        return [x.name for x in leaves(self.outputs) if isinstance(x, Tensor)]


class LaterCalls:
    """Appends them to the program of the first."""

    def __init__(
        self, program: Program, first: Call, carried: Carried, successors: Successors
    ) -> None:
        self._program, self._first, self._carried = program, first, carried
        self._updates = successors.updates
        self._values = Values(program)
        # The values of the variables when the last call began.
        self._earlier: dict[str, Value] = {}
        self._names = dict.fromkeys(first.trace.advanced)

    def are_needed(self) -> bool:
        """Returns whether the first call has changed anything that the next might come upon."""
        return bool(self._names) or any(self._matters(self._first, x) for x in self._first.changes)

    def refusal(self, call_again: Callable[[int], Call]) -> Refusal | None:
        """Returns why the first call's program is wrong for later ones, if it is."""
        last, call = self._first, 0
        outputs, updates = self._take(last, call)
        while self._prepare(last, call) or call == 0:
            if (call := call + 1) == _MOST_CALLS:
                return self._refuse("and goes on doing so in a way that cannot be followed")
            self._carried.renew()
            try:
                last = call_again(call)
            except Exception as error:
                refusal = self._refuse(f"and a later call cannot be recorded ({error})")
                refusal.__cause__ = error
                return refusal
            later, nexts = self._take(last, call)
            pairs = {source: (nexts[source], value) for source, value in updates.items()}
            if len(later) != len(outputs) or not are_equal(
                zip(later, outputs, strict=True), call, updates=pairs
            ):
                return self._refuse("and a later call computes something else")
        return None

    def _refuse(self, reason: str) -> Refusal:
        names = [*self._names][:_MOST_NAMED] + ["more"] * (len(self._names) > _MOST_NAMED)
        return Refusal(
            f"a call changes {' and '.join(names)}, {reason}; a model carries on only tensors "
            "that are there before the first call, so keep the state in buffers, or pass it in and "
            "return it"
        )

    def _take(self, made: Call, call: int) -> tuple[list[Value], dict[str, Value]]:
        """Returns the values of a call's outputs, and the next ones of the model's state."""
        values = self._values
        self._earlier = dict(values.known)
        for i, name in enumerate(made.feeds):
            values.known[name] = Value("input", i, call=call)
        for variable, source in self._carried.sources.items():
            values.known[variable if call else source] = Value("state", source, call=call)
        values.follow(call)
        nexts = self._carried.next_values(made.start, made.changes)
        updates = {
            source: Value("unknown") if name is None else values.of(name)
            for source, name in nexts.items()
            if name is not None or source in self._updates
        }
        if call == 0:
            updates = {source: updates[source] for source in self._updates}
        return [values.of(name) for name in made.fetches], updates

    def _matters(self, made: Call, change: Change) -> bool:
        """Returns whether it could tell the next call from this one."""
        old, new = change.old, change.new
        if self._carried.source_of(old, made.start):
            was = made.start.values[Binding(old)]
            return not is_tensor(new) or (new.shape, new.dtype) != (was.shape, was.dtype)
        if made is self._first and is_tensor(old) and is_tensor(new):
            return False  # It is the same memory, or it would be carried.
        return not _is_only_written(made, change) and (old is not new or _is_variable(old))

    def _prepare(self, made: Call, call: int) -> bool:
        """Readies the state for another call, and returns whether that could be a different one."""
        is_unsettled = False
        with tracing(made.trace):
            for change in made.changes:
                source, matters = self._carried.source_of(change.old, made.start), False
                if _is_only_written(made, change):
                    # With a value from the start, it would give a branch or a loop another form.
                    if type(change.new) is Maybe or (made.trace.has_peeled and change.old is None):
                        change.put(change.old)
                    else:
                        matters = call > 0
                elif source and not self._matters(made, change):
                    if source in self._updates:
                        change.put(change.old)
                    elif change.new is not change.old:
                        matters = call > 0
                elif self._matters(made, change):
                    matters = call == 0 or bool(source) or self._widen(made, change, call)
                if matters:
                    self._names[change.name], is_unsettled = None, True
        self._values.follow(call)
        return is_unsettled

    def _widen(self, made: Call, change: Change, call: int) -> bool:
        """Puts an unknown for a value that has changed again. Returns False if it has settled."""
        old, new = change.old, change.new
        if old is _UNKNOWN_ITEM or (isinstance(old, StandIn) and type(old) is type(new)):
            return False
        if isinstance(old, Tensor) and isinstance(new, Tensor) and kind_of(old) is kind_of(new):
            return self._widen_tensor(made, change, call)
        if isinstance(old, list) and isinstance(new, list | deque):
            return self._widen_sequence(old, new)
        if kind_of(old) and kind_of(new):
            change.put(Number(self._unknown([], DTYPES[kind_of(new)]), may_be_negative=True))
            return not isinstance(old, Number) or kind_of(old) is not kind_of(new)
        if old is not UNBOUND and type(old) is type(new):
            change.put(_UNKNOWN_ITEM)
        # A tensor that was lost with its list is a part of that list's change.
        return new is not UNBOUND or not isinstance(old, Tensor)

    def _widen_tensor(self, made: Call, change: Change, call: int) -> bool:
        old, new = change.old, change.new
        was = old._exact if isinstance(old, Number) else made.start.values.get(Binding(old), old)
        now = new._exact if isinstance(new, Number) else new
        if (was.ndim, was.dtype) != (now.ndim, now.dtype):
            return True
        shape = [x if x == y else -1 for x, y in zip(was.shape, now.shape, strict=True)]
        names = [_core.resolve_variable(self._program._handle, x).name for x in (was, now)]
        before = self._earlier.get(names[0]) or self._values.of(names[0])
        after = self._values.of(names[1])
        if before is after or (
            shape == was.shape
            and (before.op == "unknown" or are_equal([(after, before)], call, Earlier.ANYTHING))
        ):
            return False
        unknown = self._unknown(shape, now.dtype)
        if isinstance(new, Number):
            change.put(Number(unknown, may_be_negative=True))
        elif old is new:
            new._rebind(unknown)
        else:
            change.put(unknown)
        return True

    def _widen_sequence(self, old: list[Any], new: list[Any] | deque[Any]) -> bool:
        if head_of(old):
            return False
        if isinstance(new, deque):
            new.extend([_UNKNOWN_ITEM] * (new.maxlen or 0))
        elif len(new) > len(old):
            form = ListForm(Same(_UNKNOWN_ITEM), [], "the list", [])
            with suppress(Refusal):
                form = pack(new).form
            tables = [(x, self._unknown(*Column.table_spec(x))) for x in form.item.specs()]
            count = Number(self._unknown([], "int64"))
            new[:] = [Packed(form, count, [Column(*each) for each in tables])]
        return True

    def _unknown(self, shape: Any, dtype: Any) -> Tensor:
        variable = _core.declare_result(self._program._handle, "unknown", shape, dtype)
        self._values.known[variable.name] = Value("unknown", variable.name)
        return variable


def _is_variable(value: Any) -> bool:
    return isinstance(value, Tensor) and value._is_symbol()


def _is_only_written(made: Call, change: Change) -> bool:
    """Returns whether it is a layer's attribute that had no value, and was not looked at then."""
    place = change.place
    return (
        isinstance(place, LayerAttributes)
        and change.old is made.start.values[place].get(change.key, UNBOUND)
        and (change.old is None or change.old is UNBOUND)
        and not made.trace.has_consulted(place.owner, change.key)
    )
