"""A function's arguments: described by InputSpecs, and then declared as a program's inputs."""

import inspect
from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

from umiak import _core
from umiak._core import Tensor, ops
from umiak._graph.program import Program
from umiak._runtime.nests import map_nests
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


def declare_inputs(
    caller: str, program: Program, function: Callable[..., Any], arguments: Arguments, suffix: str
) -> tuple[inspect.BoundArguments, list[str]]:
    """Returns the arguments with variables for their specs, and the names of those.

    A spec without a name is called after its parameter. Each name gets the suffix.
    """
    signature = inspect.signature(function.forward if isinstance(function, Layer) else function)
    try:
        bound = signature.bind(*arguments[0], **arguments[1])
    except TypeError as error:
        raise ValueError(f"{caller}: input_spec does not fit the function: {error}") from None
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
        name = (nest.name or label) + suffix
        if name in feeds:
            raise ValueError(f"{caller}: two inputs are named {name!r}")
        feeds.append(name)
        dtype = nest.dtype or ops.get_default_dtype()
        variable = _core.declare_variable(program._handle, name, nest.shape, dtype, is_feed=True)
        variable.stop_gradient = nest.stop_gradient
        return variable

    bound.arguments.update({name: declare(nest, name) for name, nest in bound.arguments.items()})
    return bound, feeds
