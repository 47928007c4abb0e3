"""Running eager code on variables, so that it leaves a program behind and nothing else."""

import inspect
import itertools
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from umiak import _core
from umiak._core import Tensor
from umiak._graph.mode import mode_guard, program_guard
from umiak._graph.program import Program
from umiak._runtime.grad_mode import enable_grad
from umiak._runtime.nests import leaves
from umiak.jit._arguments import Arguments, declare_inputs
from umiak.jit._escapes import clear_away, evaluate_leftovers, undoing_writes
from umiak.jit._rewriting import Rewriter
from umiak.jit._stateful.carried import Carried, changed_tensors
from umiak.jit._stateful.changes import changes_between
from umiak.jit._stateful.later_calls import Call, LaterCalls
from umiak.jit._tracing import callees, reading, runtime
from umiak.jit._tracing.sequences import Counted
from umiak.jit._tracing.snapshot import Snapshot
from umiak.jit._tracing.trace import Trace, tracing
from umiak.nn._batch_norm import _RunningNorm
from umiak.nn._borrowing import borrowed
from umiak.nn._layer import Layer


@dataclass
class Recording:
    """A program, the names of its inputs and outputs, and the tensors that it may hold."""

    program: Program
    feeds: list[str]
    fetches: list[str]
    # The function's arguments and its result, with the program's variables in them.
    inputs: tuple[Any, ...]
    outputs: Any
    named: list[Tensor]
    # By the constant for each of those that the code changed: the variable that stood for it, and
    # that of its next value.
    variables: dict[str, str]
    updates: dict[str, str]
    # For each that it changed in a way that no model can repeat, what happens to it.
    changed: dict[Tensor, str]
    # Why the program holds only for the first call, if so.
    refusal: Exception | None = None


def record(
    caller: str, function: Callable[..., Any], arguments: Arguments, for_test: bool = True
) -> Recording:
    """Calls a function or layer with a variable for each InputSpec; for testing, in eval mode."""
    layers, loose = _state_of(function)
    parts = [part for layer in layers for part in layer.sublayers(include_self=True)]
    # A sparse tensor's parts enter the program as constants.
    named = {name: x for name, x in (loose | _tensors_of(layers)).items() if not x.is_sparse()}
    if any(tensor._is_symbol() for tensor in named.values()):
        raise ValueError(
            f"{caller}: the layer was made in static mode; use static.save_inference_model"
        )
    recorder = _Recorder(caller, function, arguments, for_test)
    # A batch norm that is training can update only variables.
    for part in () if for_test else parts:
        if isinstance(part, _RunningNorm) and part.training:
            recorder.state += [part._mean, part._variance]
    before, recording = recorder.snapshot(), None
    known = [*named.values(), *(x for x in before.objects.values() if isinstance(x, Tensor))]
    try:
        with borrowed(parts, callees.member, reading.note_lookup):
            for layer in layers if for_test else ():
                layer.eval()
            while (recording := recorder.attempt(known)) is None:
                evaluate_leftovers(recorder.program, [])
    finally:
        clear_away(recorder.program, before, leaves(recording.outputs) if recording else [])
    # The program of a static function starts each run anew.
    nexts = recording.updates if for_test else {}
    states = [recording.variables[constant] for constant in nexts]
    _core.require_eager_writes(
        caller, recording.program._handle, recording.fetches, states, list(nexts.values())
    )
    recording.named = list(dict.fromkeys([*named.values(), *recording.named]))
    return recording


class _Recorder:
    """A tensor that the code changes must be a variable from the start, and a call shows which."""

    def __init__(
        self, caller: str, function: Callable[..., Any], arguments: Arguments, for_test: bool
    ) -> None:
        self._caller, self._function, self._arguments = caller, function, arguments
        self._for_test, self._rewriter = for_test, Rewriter(runtime)
        self._numbers = itertools.count()
        self.program = Program()
        self.state: list[Tensor] = []

    def snapshot(self) -> Snapshot:
        return Snapshot(self=self._function, arguments=self._arguments)

    def attempt(self, known: list[Tensor]) -> Recording | None:
        """Records into a new program. If that shows more state, it is undone and gives None."""
        program = self.program = Program()
        with undoing_writes(program, known) as overwritten, _recording_into(program):
            carried = Carried(program, self.state)
            first, end = self._call(carried)
            found = [*overwritten(), *changed_tensors(program, first.start, first.changes)]
            if more := [x for x in dict.fromkeys(found) if x not in carried.constants]:
                self.state += more
                first.start.undo()
                return None
            successors = carried.successors(first.start, first.changes, first.fetches)
            refused = {x: successors.refused.get(y.name) for x, y in carried.constants.items()}
            recording = Recording(
                program,
                first.feeds,
                first.fetches,
                first.inputs,
                first.outputs,
                self.state,
                {constant: variable for variable, constant in carried.sources.items()},
                successors.updates,
                {x: ", ".join(cause) for x, cause in refused.items() if cause},
            )
            # The model starts from the present state, and so must the user's code.
            taken = {
                change.place
                for change in first.changes
                if carried.source_of(change.old, first.start)
                in (successors.updates.keys() | successors.refused.keys())
            }
            later = LaterCalls(program, first, carried, successors)
            if self._for_test and later.are_needed():
                recording.program = program.clone()
                try:
                    recording.refusal = later.refusal(lambda call: self._call(carried, call)[0])
                finally:
                    end.undo()
            for place in taken:
                place.set(first.start.values[place])
        return recording

    def _call(self, carried: Carried, number: int = 0) -> tuple[Call, Snapshot]:
        """Returns a call, and the state after it."""
        program, start = self.program, self.snapshot()
        trace = Trace(program._handle, self._rewriter, carried.sources, self._numbers)
        reading.watch_iterators(trace, start.objects.values())
        bound, feeds = declare_inputs(
            self._caller, program, self._function, self._arguments, f"@{number}" if number else ""
        )
        with tracing(trace), _explaining(self._caller):
            result = callees.callee(self._function)(*bound.args, **bound.kwargs)
            outputs = _settled(result, program)
        bound.apply_defaults()
        end = self.snapshot()
        return Call(trace, start, changes_between(start, end), feeds, bound.args, outputs), end


@contextmanager
def _explaining(caller: str) -> Iterator[None]:
    """The advice for a variable without a value is meant for static programs."""
    try:
        yield
    except TypeError as error:
        subject, found, _ = str(error).partition("has no value until its program runs: ")
        if not found:
            raise
        argument, is_named, _ = subject.partition(" cannot be a variable")
        is_argument = is_named and not argument.startswith("__")
        what = f"{argument} cannot be a variable:" if is_argument else "this code needs"
        raise TypeError(
            f"{caller}: {what} a size or a tensor that has no value until the program "
            "runs, as it depends on an input or on state; compute with tensors, decide with `if`, "
            "or give the size in the InputSpec"
        ).with_traceback(error.__traceback__) from None


def _settled(result: Any, program: Program) -> Any:
    """Returns a function's result with a variable of the program for each tensor."""
    result = runtime.read(result)
    if isinstance(result, Counted):
        result.refuse()
    if isinstance(result, dict):
        return {key: _settled(part, program) for key, part in result.items()}
    if isinstance(result, list | tuple):
        parts = [_settled(part, program) for part in result]
        return parts if isinstance(result, list) else tuple(parts)
    return _core.resolve_variable(program._handle, result) if isinstance(result, Tensor) else result


@contextmanager
def _recording_into(program: Program) -> Iterator[None]:
    before = _core.set_symbolic_sizes(True)
    try:
        with program_guard(program, Program()), mode_guard(dynamic=False), enable_grad():
            yield
    finally:
        _core.set_symbolic_sizes(before)


def _state_of(function: Callable[..., Any]) -> tuple[list[Layer], dict[str, Tensor]]:
    """Returns the layers and the other tensors that a function belongs to or names."""
    function = getattr(function, "dygraph_function", function)
    found: dict[str, Any] = {"self": getattr(function, "__self__", function)}
    plain = inspect.unwrap(getattr(function, "__func__", function))
    if inspect.isfunction(plain) and not isinstance(found["self"], Layer):
        scope = inspect.getclosurevars(plain)
        found |= {**scope.globals, **scope.nonlocals}
    return (
        [value for value in found.values() if isinstance(value, Layer)],
        {name: value for name, value in found.items() if isinstance(value, Tensor)},
    )


def _tensors_of(layers: Sequence[Layer]) -> dict[str, Tensor]:
    """Returns the layers' parameters, buffers and listed tensors, by their dotted names."""
    listed = {
        f"{part.full_name()}.{name}[{place}]": item
        for layer in layers
        for part in layer.sublayers(include_self=True)
        for name, value in vars(part).items()
        if type(value) in (list, tuple, dict)
        for place, item in (value.items() if isinstance(value, dict) else enumerate(value))
        if isinstance(item, Tensor)
    }
    return listed | {
        name: tensor
        for layer in layers
        for members_of in (layer.named_parameters, layer.named_buffers)
        for name, tensor in members_of(layer.full_name())
    }
