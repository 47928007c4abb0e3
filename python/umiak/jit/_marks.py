"""Paddle's marks for code that it would turn into a program. Here they only inform `jit.save`."""

import functools
import inspect
import types
import weakref
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, TypeAlias

from umiak._core import Tensor, is_recording
from umiak._nests import map_nests
from umiak.nn._layer import Layer
from umiak.static._input_spec import InputSpec

Arguments: TypeAlias = tuple[Sequence[Any], dict[str, Any]]


def as_spec(value: Any) -> Any:
    """Returns a nest with an InputSpec in place of each tensor."""

    def describe(leaf: Any) -> Any:
        if not isinstance(leaf, Tensor):
            return leaf
        return InputSpec(leaf.shape, leaf.dtype, stop_gradient=leaf.stop_gradient)

    return map_nests(describe, value)


@dataclass
class Mark:
    """What `to_static` knows of a function's inputs."""

    input_spec: Sequence[Any] | None
    _last_call: Arguments | None = None
    _last_calls: weakref.WeakKeyDictionary[Layer, Arguments] = field(
        default_factory=weakref.WeakKeyDictionary
    )

    def note_call(self, args: Sequence[Any], kwargs: dict[str, Any]) -> None:
        if args and isinstance(args[0], Layer):
            self._last_calls[args[0]] = as_spec((args[1:], kwargs))
        else:
            self._last_call = as_spec((args, kwargs))

    def arguments(self, owner: object) -> Arguments | None:
        """Returns the stated inputs, or else those of the last call, on `owner` if it has one."""
        if self.input_spec is not None:
            return self.input_spec, {}
        if isinstance(owner, Layer):
            return self._last_calls.get(owner)
        if owner is not None and self._last_call is not None:
            return self._last_call[0][1:], self._last_call[1]
        return self._last_call


def mark_of(function: object) -> Mark | None:
    """Returns the mark of a function or method that went through `to_static`."""
    return getattr(function, "_static_mark", None)


def to_static(
    function: Callable[..., Any] | None = None,
    input_spec: Sequence[Any] | None = None,
    build_strategy: Any = None,
    backend: str | None = None,
    full_graph: bool | None = None,
) -> Any:
    """Returns the function or layer, which goes on running eagerly, with the same results.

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
    if inspect.ismethod(function):
        # A copy of a layer rebinds its methods, but would not look into a closure.
        return types.MethodType(to_static(function.__func__, input_spec), function.__self__)

    earlier = mark_of(function)
    mark = Mark(earlier.input_spec if earlier and input_spec is None else input_spec)

    @functools.wraps(function)
    def marked(*args: Any, **kwargs: Any) -> Any:
        if mark.input_spec is None and not is_recording():
            mark.note_call(args, kwargs)
        return function(*args, **kwargs)

    vars(marked)["_static_mark"] = mark
    return marked


def not_to_static(func: Callable[..., Any] | None = None) -> Any:
    """Returns the function."""
    return not_to_static if func is None else func
