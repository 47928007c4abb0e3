"""Activation checkpointing: running a function again, to spare the memory that its gradient needs.

The function's graph stays, emptied of its values. A node after its results runs it again and moves
the values in, so hooks, `grad`, higher orders and `DataParallel` see an ordinary graph.
"""

import copy
import dataclasses
import random
import warnings
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from typing import Any

import numpy as np

from umiak import _core
from umiak._core import Tensor, ops
from umiak._graph.mode import in_dynamic_mode
from umiak._parameters.parameter import table_of
from umiak._runtime.grad_mode import enable_grad
from umiak._runtime.precision import present_precision, use_precision
from umiak.autograd import PyLayer
from umiak.distributed._random import get_rng_state_tracker
from umiak.nn._layer import Layer, watching_calls

__all__ = [
    "check_recompute_necessary",
    "recompute",
    "recompute_sequential",
    "switch_rng_state_tracker",
]


def recompute(
    function: Callable[..., Any],
    /,
    *args: Any,
    preserve_rng_state: bool = True,
    use_reentrant: bool = True,
    offload_indices: Sequence[int] = (),
    **kwargs: Any,
) -> Any:
    """Returns `function(*args, **kwargs)`, which the backward pass calls again.

    The arguments at `offload_indices` wait on the host. `use_reentrant` chooses between two of
    Paddle's methods; this one gives the gradients of both.
    """
    if not in_dynamic_mode() or not ops.is_grad_enabled():
        return function(*args, **kwargs)
    if strays := [i for i in offload_indices if not 0 <= i < len(args)]:
        raise ValueError(f"recompute: cannot offload argument {strays[0]} of {len(args)}")
    offloaded = _tensors_in([args[i] for i in offload_indices])
    replay = _Replay(function, (args, kwargs), offloaded, preserve_rng_state)
    with watching_calls(replay.note):
        results = function(*args, **kwargs)
    replay.find_writes((args, kwargs))
    if not (outputs := _differentiable(results)):
        return results
    replay.segment.release(outputs)
    gated = dict(zip(outputs, _Gate.apply(replay, *outputs), strict=True))
    return _replace(results, lambda tensor: gated.get(tensor, tensor))


def recompute_sequential(
    ctx: Mapping[str, Any], functions: Iterable[Callable[..., Any]], *args: Any, **kwargs: Any
) -> Any:
    """Calls the functions in turn, in `ctx["segments"]` runs. All but the last are recomputed."""
    steps = list(functions.children() if isinstance(functions, Layer) else functions)
    segments = ctx.get("segments", 1)
    if not 1 <= segments <= len(steps):
        raise ValueError(f"recompute_sequential: cannot cut {len(steps)} functions in {segments}")
    length = len(steps) // segments
    last = length * (segments - 1)

    def run(start: int, end: int, values: tuple[Any, ...]) -> Any:
        for position in range(start, end):
            result = steps[position](*values, **(kwargs if position == 0 else {}))
            values = result if isinstance(result, tuple) else (result,)
        return result

    options = {key: kwargs.pop(key) for key in ("use_reentrant",) if key in kwargs}
    options["preserve_rng_state"] = ctx.get("preserve_rng_state", True)
    for start in range(0, last, length):
        result = recompute(run, start, start + length, args, **options)
        args = result if isinstance(result, tuple) else (result,)
    return run(last, len(steps), args)


def check_recompute_necessary(inputs: Iterable[Any]) -> None:
    """Warns if none of the tensors needs a gradient."""
    if not _differentiable(list(inputs)):
        warnings.warn("recompute: none of the inputs needs a gradient", stacklevel=2)


def _random_states() -> tuple[Any, ...]:
    tracked = get_rng_state_tracker().get_states_tracker()
    return ops.get_rng_state(), tracked, np.random.get_state(), random.getstate()


def _set_random_states(own: Any, tracked: Any, of_numpy: Any, of_python: Any) -> None:
    ops.set_rng_state(own)
    get_rng_state_tracker().set_states_tracker(tracked)
    if of_numpy is not None:
        np.random.set_state(of_numpy)
    if of_python is not None:
        random.setstate(of_python)


@contextmanager
def switch_rng_state_tracker(
    rng_state: Any, tracker: Any, numpy_state: Any = None, random_state: Any = None
) -> Iterator[None]:
    """Has the block draw from those states, and then returns each generator to where it was."""
    outer = _random_states()
    _set_random_states(rng_state, tracker, numpy_state, random_state)
    try:
        yield
    finally:
        _set_random_states(*outer)


class _Argument:
    """A tensor as the function first got it."""

    def __init__(self, tensor: Tensor, offloads: bool) -> None:
        self._value: Any = _core.Snapshot(tensor.detach().cpu() if offloads else tensor)
        self._place, self._stops = tensor.place, tensor.stop_gradient
        self.version, self.is_written = tensor.inplace_version, False

    def restored(self) -> Tensor:
        tensor: Tensor = self._value.read().to(self._place)
        tensor.stop_gradient = self._stops
        return tensor.clone() if self.is_written else tensor


class _Replay:
    """All that a call depended on: arguments, random states, precision, and its layers' state."""

    def __init__(
        self, function: Callable[..., Any], arguments: Any, offloaded: list[Tensor], draws: bool
    ) -> None:
        self._function, self._precision = function, present_precision()
        self._random = _random_states() if draws else None
        # A parameter is known by its identity and attributes, so it is passed again itself.
        on_host, tensors = set(offloaded), _tensors_in(arguments)
        given = {x: _Argument(x, x in on_host) for x in tensors if not x.persistable}
        self._arguments = _replace(arguments, lambda tensor: given.get(tensor, tensor))
        self._given = [given.get(tensor) for tensor in tensors]
        self._modes: dict[Layer, bool] = {}
        self._state: dict[Tensor, tuple[int, Any]] = {}
        self._keep(tensor for tensor in tensors if tensor.persistable)
        if isinstance(owner := getattr(function, "__self__", None), Layer):
            self.note(owner)
        self.segment = _core.Segment()

    def note(self, layer: Layer) -> None:
        """Hears of a layer before it runs."""
        self._modes.setdefault(layer, layer.training)
        self._keep([*layer._parameters.values(), *layer._buffers.values()])

    def _keep(self, tensors: Iterable[Tensor | None]) -> None:
        for x in tensors:
            if x is not None and table_of(x):
                raise NotImplementedError(
                    "recompute: a HashEmbedding would count its ids twice; look them up outside"
                )
            if x is not None and x not in self._state and x._is_initialized():
                self._state[x] = x.inplace_version, _core.Snapshot(x)

    def find_writes(self, arguments: Any) -> None:
        """Notes which arguments the first call wrote to."""
        for argument, tensor in zip(self._given, _tensors_in(arguments), strict=False):
            if argument is not None:
                argument.is_written = tensor.inplace_version != argument.version

    def __call__(self) -> None:
        with enable_grad(), use_precision(self._precision), ExitStack() as undo:
            if self._random is not None:
                undo.enter_context(switch_rng_state_tracker(*self._random))
            for layer, training in self._modes.items():
                if layer.training != training:
                    undo.callback(setattr, layer, "training", layer.training)
                    layer.training = training
            # So a batch norm counts the batch once, and a step in between changes no gradient.
            for tensor, (version, value) in self._state.items():
                if tensor.inplace_version != version:
                    undo.callback(tensor.set_value, tensor.detach().clone())
                    tensor.set_value(value.read())
            restored = {x: x.restored() for x in self._given if x is not None}
            args, kwargs = _replace(self._arguments, restored.get, _Argument)
            again = _core.Segment()
            self.segment.refill(again, _differentiable(self._function(*args, **kwargs)))


class _Gate(PyLayer):
    @staticmethod
    def forward(ctx: Any, replay: _Replay, *outputs: Tensor) -> tuple[Tensor, ...]:
        ctx.replay = replay
        ctx.set_materialize_grads(False)
        return outputs

    @staticmethod
    def backward(ctx: Any, *grads: Tensor | None) -> tuple[Tensor | None, ...]:
        ctx.replay()
        return grads


def _replace(value: Any, change: Callable[[Any], Any], kind: type = Tensor) -> Any:
    """Returns a copy of lists, tuples, dicts and dataclasses, with each tensor in them changed."""
    if isinstance(value, kind):
        return change(value)
    if isinstance(value, list | tuple):
        items = [_replace(item, change, kind) for item in value]
        return value._make(items) if hasattr(value, "_make") else type(value)(items)
    if isinstance(value, dict):
        twin = copy.copy(value)
        for key, item in value.items():
            twin[key] = _replace(item, change, kind)
        return twin
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        record = copy.copy(value)
        for field in dataclasses.fields(value):
            if hasattr(value, field.name):
                item = _replace(getattr(value, field.name), change, kind)
                object.__setattr__(record, field.name, item)
        return record
    return value


def _tensors_in(value: Any) -> list[Tensor]:
    found: dict[Tensor, None] = {}
    _replace(value, lambda tensor: found.setdefault(tensor) or tensor)
    return list(found)


def _differentiable(value: Any) -> list[Tensor]:
    inexact = (x for x in _tensors_in(value) if x.is_floating_point() or x.is_complex())
    return [tensor for tensor in inexact if not tensor.stop_gradient]
