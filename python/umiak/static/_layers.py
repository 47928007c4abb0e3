"""What the layers of `static.nn` share: how they make parameters, and apply an activation."""

from collections.abc import Sequence
from types import SimpleNamespace
from typing import Any, TypeAlias

from umiak._core import Tensor, ops
from umiak._graph.mode import initial_value
from umiak._parameters.initializer import Constant, Initializer
from umiak._parameters.parameter import AttrLike, ParamAttr, amend_first_value, new_parameter
from umiak.nn._activation import activation_named
from umiak.nn.utils._weight_hooks import _WeightNorm
from umiak.regularizer import WeightDecayRegularizer
from umiak.utils import unique_name


class WeightNormParamAttr:
    """Has a layer of `static.nn` train its weight as a direction, and a length for each index
    along `dim`, or by default one length."""

    def __init__(
        self,
        dim: int | None = None,
        name: str | None = None,
        initializer: Initializer | None = None,
        learning_rate: float = 1.0,
        regularizer: WeightDecayRegularizer | None = None,
        trainable: bool = True,
        do_model_average: bool = False,
        need_clip: bool = True,
    ) -> None:
        self.dim, self.name, self.initializer = dim, name, initializer
        self._training = learning_rate, regularizer, trainable, do_model_average, need_clip

    def _weight(self, owner: str, shape: Sequence[int], dtype: Any, default: Any) -> Tensor:
        if self.dim is not None and not -len(shape) <= self.dim < len(shape):
            raise ValueError(f"WeightNormParamAttr: a weight of {shape} has no axis {self.dim}")
        name = self.name or unique_name.generate(f"{owner}.w")
        norm = _WeightNorm("weight", None if self.dim is None else self.dim % len(shape))
        lengths = [size if axis == norm.axis else 1 for axis, size in enumerate(shape)]
        attr = ParamAttr(f"{name}_g", Constant(0), *self._training)
        length = new_parameter(owner, lengths, dtype, attr, False, None)
        attr = ParamAttr(f"{name}_v", self.initializer, *self._training)
        direction = new_parameter(owner, shape, dtype, attr, False, default)
        with initial_value(direction) as first:
            amend_first_value(length, lambda x: ops.assign(norm.norms(first).astype(dtype), x))
        parts: Any = SimpleNamespace(weight_v=direction, weight_g=length)
        return norm.weight(parts)


Attr: TypeAlias = AttrLike | WeightNormParamAttr


def new_weight(
    owner: str, shape: Sequence[int], dtype: Any, attr: Attr, default: Initializer | None = None
) -> Tensor:
    """Returns a new parameter, or what `WeightNormParamAttr` computes from two."""
    if isinstance(attr, WeightNormParamAttr):
        return attr._weight(owner, shape, dtype, default)
    return new_parameter(owner, shape, dtype, attr, False, default)


def new_bias(owner: str, shape: Sequence[int], dtype: Any, attr: AttrLike) -> Tensor | None:
    """Returns a new bias, unless `attr` is False."""
    return None if attr is False else new_parameter(owner, shape, dtype, attr, True, None)


def channels_of(layer: str, x: Tensor, layout: str) -> int:
    """Returns the size of the axis that a layout such as "NCHW" calls C."""
    if x.ndim < 2 or (size := x.shape[-1 if layout.endswith("C") else 1]) < 0:
        raise ValueError(f"{layer}: needs a known number of channels, got shape {x.shape}")
    return size


def activated(layer: str, x: Tensor, act: str | None) -> Tensor:
    """Returns the activation of that name, or else `x`."""
    return x if act is None else activation_named(layer, act)(x)
