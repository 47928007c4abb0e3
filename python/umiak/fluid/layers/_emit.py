"""Layers that are one operator, and the arguments that may be variables."""

import warnings
from collections.abc import Sequence
from typing import Any, TypeAlias

from umiak._core import Tensor
from umiak.fluid._variable import _constant
from umiak.fluid.layer_helper import LayerHelper

Name: TypeAlias = str | None
Act: TypeAlias = str | None
Ints: TypeAlias = int | Sequence[int]
Sizes: TypeAlias = Tensor | Sequence[int | Tensor]


def apply(
    type: str, name: Name = None, /, *, act: Act = None, stem: Name = None, **arguments: Any
) -> Tensor:
    """Returns `act` of an operator's main output, named after `name`, `stem` or the type."""
    helper = LayerHelper(stem or type, name=name, act=act, **arguments)
    return helper.append_activation(helper._apply(type, **arguments))


def apply_all(type: str, name: Name = None, order: str = "", /, **arguments: Any) -> list[Tensor]:
    """Returns all of an operator's outputs."""
    return LayerHelper(type, name=name, **arguments)._emit(type, order, **arguments)


def introduce(layer: Any, name: str, protocol: Any) -> None:
    """Names a generated layer. Its docstring stands in its protocol, where an editor finds it."""
    layer.__name__ = layer.__qualname__ = name
    layer.__doc__ = protocol.__call__.__doc__


def constant(x: Tensor) -> Tensor:
    """Returns `x`, made to stop gradients."""
    x.stop_gradient = True
    return x


def warn_if_given(caller: str, is_given: bool, argument: str) -> None:
    """For an argument that Paddle 1.8 took and then ignored."""
    if is_given:
        warnings.warn(
            f"{caller}: umiak honours {argument}, which Paddle 1.8 ignored; "
            "weights that were trained there need the default",
            stacklevel=3,
        )


def sizes(given: Sizes, attribute: str, vector: str, elements: str) -> dict[str, Any]:
    """Returns the arguments by which an operator takes integers that may be variables."""
    if isinstance(given, Tensor):
        return {vector: given} if given._is_symbol() else {attribute: given.tolist()}
    computed = [isinstance(size, Tensor) and size._is_symbol() for size in given]
    pairs: list[tuple[Any, bool]] = list(zip(given, computed, strict=True))
    known = {attribute: [-1 if is_computed else int(size) for size, is_computed in pairs]}
    if not any(computed):
        return known
    return {
        **known,
        elements: [s if is_computed else _constant(int(s), "int32") for s, is_computed in pairs],
    }


def number(given: Any, attribute: str, slot: str) -> dict[str, Any]:
    """Returns the argument by which an operator takes a number that may be a tensor."""
    return {slot: given} if isinstance(given, Tensor) else {attribute: given}
