"""`to_static`, which runs code as it is, with its ops fused, and can record it as a program."""

from __future__ import annotations

import copy
import functools
import inspect
import types
import weakref
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

from umiak._core import Tensor, compute_heavy_values, enable_fusion, exchange_fusing, is_recording
from umiak._graph.program import Program
from umiak._parameters.parameter import Parameter
from umiak._runtime.nests import leaves
from umiak.jit._arguments import Arguments, as_spec
from umiak.jit._recording import Recording, record
from umiak.jit._rewriting import rewritten_source
from umiak.jit._tracing.callees import callee
from umiak.nn._layer import Layer
from umiak.static._input_spec import InputSpec


@dataclass
class ConcreteProgram:
    """A static function's program, and what the function took and gave while it was recorded."""

    function: Callable[..., Any]
    inputs: tuple[Any, ...]
    outputs: list[Any]
    parameters: list[Tensor]
    main_program: Program
    startup_program: Program


@dataclass
class _Use:
    """What is known of a function on one layer, or on none."""

    last_call: Arguments | None = None
    # The program is kept for as long as the inputs and the layer's mode stay.
    recorded_for: str = ""
    recording: Recording | None = None


@dataclass
class _Uses:
    plain: _Use = field(default_factory=_Use)
    by_layer: weakref.WeakKeyDictionary[Layer, _Use] = field(
        default_factory=weakref.WeakKeyDictionary
    )

    def of(self, owner: object) -> _Use:
        if not isinstance(owner, Layer):
            return self.plain
        return self.by_layer.get(owner) or self.by_layer.setdefault(owner, _Use())


class StaticFunction:
    """A function or method that went through `to_static`."""

    __wrapped__: Callable[..., Any]

    def __init__(
        self,
        function: Callable[..., Any],
        input_spec: Sequence[Any] | None,
        uses: _Uses | None = None,
    ) -> None:
        functools.update_wrapper(self, function, updated=())
        self._input_spec, self._uses = input_spec, uses or _Uses()

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        if is_recording():
            return callee(self.__wrapped__)(*args, **kwargs)
        if self._input_spec is None:
            is_unbound = self.class_instance is None and args and isinstance(args[0], Layer)
            owner, inputs = (args[0], args[1:]) if is_unbound else (self.class_instance, args)
            self._uses.of(owner).last_call = as_spec((inputs, kwargs))
        was_fusing = exchange_fusing(True)
        try:
            results = self.__wrapped__(*args, **kwargs)
        finally:
            exchange_fusing(was_fusing)
        if not was_fusing:
            compute_heavy_values()
        return results

    def __get__(self, instance: object, owner: type | None = None) -> StaticFunction:
        if instance is None or not inspect.isfunction(self.__wrapped__):
            return self
        method = types.MethodType(self.__wrapped__, instance)
        return StaticFunction(method, self._input_spec, self._uses)

    def __deepcopy__(self, memo: dict[int, Any]) -> StaticFunction:
        return StaticFunction(copy.deepcopy(self.__wrapped__, memo), self._input_spec, self._uses)

    def __reduce__(self) -> str | tuple[Any, ...]:
        if self.class_instance is None:
            return self.__wrapped__.__qualname__
        return to_static, (self.__wrapped__, self._input_spec)

    @property
    def dygraph_function(self) -> Callable[..., Any]:
        """The function as it was."""
        return self.__wrapped__

    @property
    def class_instance(self) -> Any:
        """The object whose method it is, or None."""
        return getattr(self.__wrapped__, "__self__", None)

    @property
    def concrete_program(self) -> ConcreteProgram:
        """What it computes for its `input_spec`, or else for inputs like those of its last call."""
        if (arguments := self._arguments()) is None:
            raise ValueError(
                "to_static: there is no program yet; give an input_spec, or call the function once"
            )
        return self._program_for(arguments)

    def get_concrete_program(
        self, /, *args: Any, **kwargs: Any
    ) -> tuple[ConcreteProgram, StaticFunction]:
        """Returns what it computes for inputs like these, or for its `input_spec`; and itself."""
        if not (args or kwargs):
            return self.concrete_program, self
        return self._program_for(as_spec((args, kwargs))), self

    @property
    def code(self) -> str:
        """Its source, with the control flow as it is rewritten for a program."""
        function: Any = getattr(self.__wrapped__, "__func__", self.__wrapped__)
        return rewritten_source(function)

    def _program_for(self, arguments: Arguments) -> ConcreteProgram:
        owner = self.class_instance
        use, key = self._uses.of(owner), repr((arguments, getattr(owner, "training", None)))
        if use.recording is None or use.recorded_for != key:
            use.recording = record(
                "to_static", self.__wrapped__, as_spec(arguments), for_test=False
            )
            use.recorded_for = key
        made = use.recording
        return ConcreteProgram(
            self.__wrapped__,
            made.inputs if owner is None else (owner, *made.inputs),
            list(made.outputs) if isinstance(made.outputs, list | tuple) else [made.outputs],
            [tensor for tensor in made.named if isinstance(tensor, Parameter)],
            made.program,
            Program(),
        )

    @property
    def main_program(self) -> Program:
        """The program of `concrete_program`."""
        return self.concrete_program.main_program

    @property
    def inputs(self) -> list[Tensor]:
        """The program's variables for the function's inputs."""
        return [x for x in leaves(self.concrete_program.inputs) if isinstance(x, Tensor)]

    @property
    def outputs(self) -> list[Tensor]:
        """The program's variables for the function's results."""
        return [x for x in leaves(self.concrete_program.outputs) if isinstance(x, Tensor)]

    def rollback(self) -> Callable[..., Any]:
        """Returns the function as it was. A layer gets that back, and its sublayers theirs."""
        if isinstance(layer := self.class_instance, Layer):
            name = next(
                (name for name, value in vars(layer).items() if value is self),
                self.__wrapped__.__name__,
            )
            vars(layer)[name] = self.__wrapped__
            for part in layer.sublayers():
                if isinstance(part.forward, StaticFunction):
                    vars(part)["forward"] = part.forward.dygraph_function
        return self.__wrapped__

    def _arguments(self) -> Arguments | None:
        """Returns the stated inputs, or else those of the last call."""
        if self._input_spec is not None:
            return self._input_spec, {}
        return self._uses.of(self.class_instance).last_call


def to_static(
    function: Callable[..., Any] | None = None,
    input_spec: Sequence[InputSpec | Any] | None = None,
    build_strategy: Any = None,
    backend: str | None = None,
    full_graph: bool | None = None,
) -> Any:
    """Returns the function or layer, whose Python runs as before, and whose ops fuse.

    `jit.save` then needs no `input_spec` if one is given here or the function has been called. The
    other arguments steer Paddle's conversion, and have no effect on the result.
    """
    if not isinstance(input_spec, list | tuple | None):
        raise TypeError(f"to_static: input_spec must be a list, got {type(input_spec).__name__}")
    if function is None:
        return functools.partial(to_static, input_spec=input_spec)
    if isinstance(function, Layer):
        vars(function)["forward"] = to_static(function.forward, input_spec)
        return function
    if isinstance(function, StaticFunction):
        stated = function._input_spec if input_spec is None else input_spec
        return StaticFunction(function.dygraph_function, stated)
    return StaticFunction(function, input_spec)


def enable_to_static(enable_to_static_bool: bool) -> None:
    """Turns fusion on or off, in static functions, programs and predictors."""
    if not isinstance(enable_to_static_bool, bool):
        kind = type(enable_to_static_bool).__name__
        raise TypeError(f"enable_to_static: needs a bool, got {kind}")
    enable_fusion(enable_to_static_bool)
