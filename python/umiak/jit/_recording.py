"""Running eager code on variables, so that it leaves a program behind and nothing else."""

import inspect
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from umiak import _core
from umiak._core import Tensor, ops
from umiak._mode import enable_grad
from umiak._nests import leaves
from umiak._program import Program, mode_guard, program_guard
from umiak.jit._escapes import evaluate_leftovers, undoing_writes
from umiak.jit._marks import Arguments
from umiak.nn._borrowing import borrowed
from umiak.nn._layer import Layer
from umiak.static._input_spec import InputSpec

CALLER = "jit.save"


@dataclass
class Recording:
    """A program, the names of its inputs and outputs, and the tensors that it may hold."""

    program: Program
    feeds: list[str]
    fetches: list[str]
    named: list[Tensor]
    # Those to which the code gave new values, by their dotted names.
    changed: dict[str, Tensor]


def record(function: Callable[..., Any], arguments: Arguments) -> Recording:
    """Calls a function or layer in eval mode, with a variable for each InputSpec."""
    program = Program()
    layers, loose = _state_of(function)
    parts = [part for layer in layers for part in layer.sublayers(include_self=True)]
    named = loose | _tensors_of(layers)
    if any(tensor._is_symbol() for tensor in named.values()):
        raise ValueError(
            f"{CALLER}: the layer was made in static mode; use static.save_inference_model"
        )
    try:
        with borrowed(parts), undoing_writes(program) as overwritten, _recording_into(program):
            for layer in layers:
                layer.eval()
            feeds, fetches = _call(program, function, arguments)
            after = loose | _tensors_of(layers)
            changed = {name: x for name, x in named.items() if after.get(name) is not x}
            del after
    finally:
        evaluate_leftovers(program)
    names = {tensor: name for name, tensor in named.items()}
    changed |= {names.get(tensor, tensor.name): tensor for tensor in overwritten}
    _core.require_eager_writes(CALLER, program._handle, fetches)
    return Recording(program, feeds, fetches, [*named.values(), *overwritten], changed)


def _call(
    program: Program, function: Callable[..., Any], arguments: Arguments
) -> tuple[list[str], list[str]]:
    """Returns the names of the inputs and of the outputs."""
    (args, kwargs), feeds = _declare(program, function, arguments)
    results = [x for x in leaves(function(*args, **kwargs)) if isinstance(x, Tensor)]
    if not results:
        raise ValueError(f"{CALLER}: the function returns no tensor")
    return feeds, [_core.resolve_variable(program._handle, x).name for x in results]


@contextmanager
def _recording_into(program: Program) -> Iterator[None]:
    before = _core.set_symbolic_sizes(True)
    try:
        with program_guard(program, Program()), mode_guard(dynamic=False), enable_grad():
            yield
    finally:
        _core.set_symbolic_sizes(before)


def _declare(
    program: Program, function: Callable[..., Any], arguments: Arguments
) -> tuple[Any, list[str]]:
    """Returns the arguments with variables for their specs, and the names of those.

    A spec without a name is called after its parameter.
    """
    signature = inspect.signature(function.forward if isinstance(function, Layer) else function)
    try:
        bound = signature.bind(*arguments[0], **arguments[1])
    except TypeError as error:
        raise ValueError(f"{CALLER}: input_spec does not fit the function: {error}") from None
    feeds: list[str] = []

    def declare(nest: Any, label: str) -> Any:
        if isinstance(nest, dict):
            made = {key: declare(nest[key], f"{label}_{key}") for key in sorted(nest)}
            return {key: made[key] for key in nest}
        if isinstance(nest, list | tuple):
            items = [declare(item, f"{label}_{i}") for i, item in enumerate(nest)]
            return nest._make(items) if hasattr(nest, "_make") else type(nest)(items)
        if not isinstance(nest, InputSpec):
            return nest
        name = nest.name or label
        if name in feeds:
            raise ValueError(f"{CALLER}: two inputs are named {name!r}")
        feeds.append(name)
        dtype = nest.dtype or ops.get_default_dtype()
        variable = _core.declare_variable(program._handle, name, nest.shape, dtype, is_feed=True)
        variable.stop_gradient = nest.stop_gradient
        return variable

    bound.arguments.update({name: declare(nest, name) for name, nest in bound.arguments.items()})
    return (bound.args, bound.kwargs), feeds


def _state_of(function: Callable[..., Any]) -> tuple[list[Layer], dict[str, Tensor]]:
    """Returns the layers and the other tensors that a function belongs to or names."""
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
