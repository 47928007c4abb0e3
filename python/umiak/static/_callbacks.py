"""Python functions that a program calls as it runs."""

import itertools
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from umiak import _core
from umiak._core import LoDTensor, Tensor, ops
from umiak._graph.mode import default_main_program, in_dynamic_mode
from umiak._graph.operators import new_variable
from umiak._runtime.arguments import as_list
from umiak.autograd import PyLayer
from umiak.utils.layers_utils import flatten, map_structure

__all__ = ["Print", "py_func", "static_pylayer"]


def _call(function: Callable[..., Any], tensors: Sequence[Tensor]) -> list[Any]:
    results = function(*map(_core.as_lod_tensor, tensors))
    return [
        None
        if x is None
        else _core.from_lod_tensor(x)
        if isinstance(x, LoDTensor)
        else ops.to_tensor(np.asarray(x))
        for x in as_list(results)
    ]


class _Function(PyLayer):
    @staticmethod
    def forward(ctx: Any, functions: Any, shown: list[bool], *inputs: Tensor) -> Any:
        outputs = _call(functions[0], inputs)
        ctx.function = functions[1]
        ctx.values = [x.detach() for x in itertools.compress([*inputs, *outputs], shown)]
        return tuple(outputs)

    @staticmethod
    def backward(ctx: Any, *grads: Tensor) -> Any:
        return tuple(_call(ctx.function, [*ctx.values, *grads]))


def py_func(
    func: Callable[..., Any],
    x: Any,
    out: Any,
    backward_func: Callable[..., Any] | None = None,
    skip_vars_in_backward_input: Any = None,
) -> Any:
    """Has each run write `func(*x)` to the variables `out`, and returns those.

    `backward_func` takes `x` and `out` but for those skipped, and the gradients of `out`. It gives
    those of `x`. Without it, no gradient passes.
    """
    inputs, outputs = as_list(x), as_list(out)
    skipped = {variable.name for variable in as_list(skip_vars_in_backward_input)}
    shown = [variable.name not in skipped for variable in inputs + outputs]

    def run(values: list[Tensor]) -> list[Tensor]:
        if backward_func is None:
            results = _call(func, values)
            return results if outputs else []
        return as_list(_Function.apply((func, backward_func), shown, *values))

    _core.append_callback(default_main_program()._handle, "py_func", run, inputs, outputs)
    return out


class _OwnGradient(PyLayer):
    @staticmethod
    def forward(ctx: Any, backward: Any, inputs: list[Tensor], results: list[Tensor]) -> Any:
        ctx.function = backward
        return tuple(x.clone() for x in results)

    @staticmethod
    def backward(ctx: Any, *grads: Tensor) -> Any:
        return as_list(ctx.function(*grads)), None


def static_pylayer(
    forward_fn: Callable[..., Any],
    inputs: Sequence[Tensor],
    backward_fn: Callable[..., Any] | None = None,
    name: str | None = None,
) -> Any:
    """Returns `forward_fn(*inputs)`, whose gradient is `backward_fn` of the results' gradients.

    Each run calls that on tensors, so it cannot use the program's variables.
    """
    if in_dynamic_mode():
        raise RuntimeError("static_pylayer: needs static mode; use PyLayer")
    made = map_structure(Tensor.detach, forward_fn(*inputs))
    if backward_fn is None:
        return made
    count = len(inputs)

    def run(values: list[Tensor]) -> list[Tensor]:
        return list(_OwnGradient.apply(backward_fn, values[:count], values[count:]))

    outs = map_structure(lambda x: new_variable("static_pylayer", x.shape, x.dtype), made)
    handle = default_main_program()._handle
    _core.append_callback(handle, "pylayer", run, [*inputs, *flatten(made)], flatten(outs))
    return outs


def Print(
    input: Tensor,
    first_n: int = -1,
    message: str | None = None,
    summarize: int = 20,
    print_tensor_name: bool = True,
    print_tensor_type: bool = True,
    print_tensor_shape: bool = True,
    print_tensor_layout: bool = True,
    print_tensor_lod: bool = True,
    print_phase: str = "both",
) -> Tensor:
    """Returns `input`, and prints `summarize` elements of it or its gradient, `first_n` times."""
    if print_phase.lower() not in ("forward", "backward", "both"):
        raise ValueError(
            f"Print: print_phase must be forward, backward or both, got {print_phase!r}"
        )
    counts = {"forward": itertools.count(), "backward": itertools.count()}
    name = input.name

    def show(phase: str, x: Tensor) -> None:
        if print_phase.lower() not in (phase, "both") or 0 < first_n <= next(counts[phase]):
            return
        facts = {
            name + "@GRAD" * (phase == "backward"): print_tensor_name,
            f"shape {x.shape}": print_tensor_shape,
            _core.dtype_name(x.dtype): print_tensor_type,
            "NCHW": print_tensor_layout,
            f"LoD {_core.as_lod_tensor(x.to_dense()).lod()}": print_tensor_lod,
        }
        values = x.to_dense().numpy().ravel()[: None if summarize < 0 else summarize]
        print(*filter(None, [message]), *(fact for fact, wanted in facts.items() if wanted), values)

    def run(values: list[Tensor]) -> list[Tensor]:
        show("forward", values[0])
        out = values[0].clone()
        if not out.stop_gradient:
            out.register_hook(lambda grad: show("backward", grad))
        return [out]

    if in_dynamic_mode():
        return run([input])[0]
    out = new_variable("print", input.shape, input.dtype, lod_level=input.lod_level)
    _core.append_callback(default_main_program()._handle, "print", run, [input], [out])
    return out
