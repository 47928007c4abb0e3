"""Running eager code on variables, so that it leaves a program behind and nothing else."""

import inspect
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
from umiak.jit._escapes import clear_away, replaced_tensors, undoing_writes
from umiak.jit._rewriting import Rewriter
from umiak.jit._state import Successors
from umiak.jit._tracing import callees, runtime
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
    # Those that the code changed in a way that no model can repeat, by their dotted names.
    changed: dict[str, Tensor]
    # For each other that it changed, its variable and that of its next value.
    updates: dict[str, str]
    # A number that the code changed too, which no model could carry on.
    counter: str | None


def record(
    caller: str, function: Callable[..., Any], arguments: Arguments, for_test: bool = True
) -> Recording:
    """Calls a function or layer with a variable for each InputSpec; for testing, in eval mode."""
    program = Program()
    layers, loose = _state_of(function)
    parts = [part for layer in layers for part in layer.sublayers(include_self=True)]
    named = loose | _tensors_of(layers)
    if any(tensor._is_symbol() for tensor in named.values()):
        raise ValueError(
            f"{caller}: the layer was made in static mode; use static.save_inference_model"
        )
    before = Snapshot(self=function, arguments=arguments)
    kept: list[Any] = []
    try:
        with (
            borrowed(parts, callees.member),
            undoing_writes(program) as overwritten,
            _recording_into(program),
        ):
            for layer in layers if for_test else ():
                layer.eval()
            for part in () if for_test else parts:
                # Batch norm updates only variables.
                for x in (part._mean, part._variance) if isinstance(part, _RunningNorm) else ():
                    x._rebind(x.clone())
            bound, feeds = declare_inputs(caller, program, function, arguments)
            outputs = _settled(callees.callee(function)(*bound.args, **bound.kwargs), program)
            changed, kept = replaced_tensors(before), leaves(outputs)
            successors = Successors(before)
            nexts = successors.updates(program)
        successors.put_back(program, kept)
    finally:
        clear_away(program, before, kept)
    fetches = [x.name for x in leaves(outputs) if isinstance(x, Tensor)]
    _core.require_eager_writes(caller, program._handle, [*fetches, *nexts.values()])
    names = {tensor: name for name, tensor in named.items()}
    changed = {names.get(tensor, name): tensor for name, tensor in changed.items()}
    changed |= {names.get(tensor, tensor.name): tensor for tensor in overwritten}
    bound.apply_defaults()
    held = list(dict.fromkeys([*named.values(), *changed.values(), *nexts]))
    updates = {_core.resolve_variable(program._handle, x).name: new for x, new in nexts.items()}
    changed = {name: tensor for name, tensor in changed.items() if tensor not in nexts}
    return Recording(
        program, feeds, fetches, bound.args, outputs, held, changed, updates, successors.counter
    )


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
        with (
            program_guard(program, Program()),
            mode_guard(dynamic=False),
            enable_grad(),
            tracing(Trace(program._handle, Rewriter(runtime))),
        ):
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
