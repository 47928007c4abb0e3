"""Layers that are one weight: multiplied by the input, or indexed by it."""

from operator import methodcaller
from typing import Any

from umiak._core import Tensor, dtype_name, functional, ops
from umiak._parameters.parameter import AttrLike, Parameter, amend_first_value
from umiak.nn._functions.products import bilinear
from umiak.nn._keywords import also, second_name
from umiak.nn._layer import Layer


class Linear(Layer):
    """Computes `input @ weight + bias`, with a weight of [in_features, out_features]."""

    def __init__(
        self,
        in_features: int,
        out_features: int,
        weight_attr: AttrLike = None,
        bias_attr: AttrLike = None,
        name: str | None = None,
    ) -> None:
        super().__init__(dtype=ops.get_default_dtype())
        self._weight_attr, self._bias_attr, self.name = weight_attr, bias_attr, name
        self.weight = self.create_parameter([in_features, out_features], weight_attr)
        self.bias = self.create_parameter([out_features], bias_attr, is_bias=True)

    def forward(self, input: Tensor) -> Tensor:
        return functional.linear(input, self.weight, self.bias)

    def extra_repr(self) -> str:
        rows, columns = self.weight.shape
        text = f"in_features={rows}, out_features={columns}, dtype={dtype_name(self.weight.dtype)}"
        return f"{text}, name={self.name}" if self.name else text


class Bilinear(Layer):
    """Applies `functional.bilinear`."""

    def __init__(
        self,
        in1_features: int,
        in2_features: int,
        out_features: int,
        weight_attr: AttrLike = None,
        bias_attr: AttrLike = None,
        name: str | None = None,
    ) -> None:
        super().__init__(dtype=ops.get_default_dtype())
        self._name = name
        self.weight = self.create_parameter([out_features, in1_features, in2_features], weight_attr)
        self.bias = self.create_parameter([1, out_features], bias_attr, is_bias=True)

    def forward(self, x1: Tensor, x2: Tensor) -> Tensor:
        return bilinear(x1, x2, self.weight, self.bias)

    def extra_repr(self) -> str:
        outputs, first, second = self.weight.shape
        sizes = f"in1_features={first}, in2_features={second}, out_features={outputs}"
        return f"{sizes}, dtype={dtype_name(self.weight.dtype)}"


class Embedding(Layer):
    """Looks up rows of a table. With `sparse`, its gradient holds only the rows that were read."""

    padding_idx = second_name("_padding_idx")

    def __init__(
        self,
        num_embeddings: int,
        embedding_dim: int,
        padding_idx: int | None = None,
        max_norm: float | None = None,
        norm_type: float = 2.0,
        *,
        scale_grad_by_freq: bool = False,
        sparse: bool = False,
        _weight: Tensor | None = None,
        _freeze: bool = False,
        device: Any = None,
        dtype: Any = None,
        weight_attr: AttrLike = None,
        name: str | None = None,
    ) -> None:
        super().__init__(dtype=dtype or ops.get_default_dtype())
        shape = [num_embeddings, embedding_dim]
        if min(shape) <= 0:
            raise ValueError(f"Embedding: the table's sizes must be positive, got {shape}")
        if padding_idx is not None and not -num_embeddings <= padding_idx < num_embeddings:
            raise ValueError(
                f"Embedding: padding_idx {padding_idx} is out of range for {num_embeddings} rows"
            )
        self._num_embeddings, self._embedding_dim = shape
        self._padding_idx, self._max_norm, self._norm_type = padding_idx, max_norm, norm_type
        self._sparse, self._scale_grad_by_freq, self._name = sparse, scale_grad_by_freq, name
        if _weight is None:
            self.weight = self.create_parameter(shape, weight_attr, dtype, device=device)
            if padding_idx is not None:
                amend_first_value(self.weight, methodcaller("__setitem__", padding_idx, 0.0))
        elif any(given is not None for given in (device, dtype, weight_attr)):
            raise ValueError("Embedding: _weight takes the place of device, dtype and weight_attr")
        elif _weight._is_symbol() and not isinstance(_weight, Parameter):
            raise TypeError("Embedding: in static mode, _weight must be a parameter")
        elif list(_weight.shape) == shape:
            self.weight = _weight if isinstance(_weight, Parameter) else Parameter(_weight)
        else:
            raise ValueError(f"Embedding: _weight must have shape {shape}, got {_weight.shape}")
        if _freeze:
            self.weight.trainable = False

    @also(input="x")
    def forward(self, x: Tensor) -> Tensor:
        return functional.embedding(
            x,
            self.weight,
            self._padding_idx,
            self._max_norm,
            self._norm_type,
            self._sparse,
            self._scale_grad_by_freq,
        )

    def extra_repr(self) -> str:
        parts = [f"{self._num_embeddings}, {self._embedding_dim}"]
        if self._padding_idx is not None:
            parts.append(f"padding_idx={self._padding_idx}")
        parts.append(f"sparse={self._sparse}, scale_grad_by_freq={self._scale_grad_by_freq}")
        if self._name:
            parts.append(f"name={self._name}")
        return ", ".join(parts)
