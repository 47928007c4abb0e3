"""Layers that standardize each sample by itself, alike in training and inference."""

import math
from collections.abc import Sequence
from typing import Any, ClassVar

from umiak._core import Tensor, functional, ops
from umiak._parameters.initializer import Constant
from umiak._parameters.parameter import AttrLike
from umiak.nn._functions.products import local_response_norm
from umiak.nn._keywords import also
from umiak.nn._layer import Layer


class _SampleNorm(Layer):
    def __init__(
        self, epsilon: float, weight_attr: AttrLike, bias_attr: AttrLike, dtype: Any = None
    ) -> None:
        super().__init__(dtype=dtype or ops.get_default_dtype())
        self._epsilon, self._weight_attr, self._bias_attr = epsilon, weight_attr, bias_attr

    def _create_terms(self, size: int, device: Any = None) -> tuple[Any, Any]:
        """Returns a weight of ones and a bias of zeros, or None for one that is not wanted."""
        dtype = self._dtype
        return (
            self.create_parameter([size], self._weight_attr, dtype, False, Constant(1), device),
            self.create_parameter([size], self._bias_attr, dtype, True, device=device),
        )


class LayerNorm(_SampleNorm):
    """Applies `functional.layer_norm`. Its weight and bias are flat."""

    @also(eps="epsilon")
    def __init__(
        self,
        normalized_shape: int | Sequence[int],
        epsilon: float = 1e-5,
        *,
        elementwise_affine: bool = True,
        bias: bool = True,
        device: Any = None,
        dtype: Any = None,
        weight_attr: AttrLike = None,
        bias_attr: AttrLike = None,
        name: str | None = None,
    ) -> None:
        weight_attr = weight_attr if elementwise_affine else False
        bias_attr = bias_attr if elementwise_affine and bias else False
        super().__init__(epsilon, weight_attr, bias_attr, dtype)
        sizes: Any = normalized_shape
        is_list = isinstance(sizes, Sequence) or getattr(sizes, "ndim", 0) > 0
        self._normalized_shape = [
            int(n) if hasattr(n, "ndim") else n for n in (sizes if is_list else [sizes])
        ]
        self.weight, self.bias = self._create_terms(math.prod(self._normalized_shape), device)

    def forward(self, input: Tensor) -> Tensor:
        shape = self._normalized_shape
        return functional.layer_norm(input, shape, self.weight, self.bias, self._epsilon)

    def extra_repr(self) -> str:
        return f"normalized_shape={self._normalized_shape}, epsilon={self._epsilon}"


class GroupNorm(_SampleNorm):
    """Applies `functional.group_norm`. A parameter with a learning rate of 0 is not trained."""

    @also(eps="epsilon")
    def __init__(
        self,
        num_groups: int,
        num_channels: int,
        epsilon: float = 1e-5,
        *,
        affine: bool = True,
        device: Any = None,
        dtype: Any = None,
        weight_attr: AttrLike = None,
        bias_attr: AttrLike = None,
        data_format: str = "NCHW",
        name: str | None = None,
    ) -> None:
        attrs = (weight_attr, bias_attr) if affine else (False, False)
        super().__init__(epsilon, *attrs, dtype)
        self._num_groups, self._num_channels = num_groups, num_channels
        self._data_format = data_format
        self.weight, self.bias = self._create_terms(num_channels, device)
        for parameter in self.parameters():
            if parameter.optimize_attr["learning_rate"] == 0:
                parameter.trainable = False

    def forward(self, input: Tensor) -> Tensor:
        return functional.group_norm(
            input, self._num_groups, self._epsilon, self.weight, self.bias, self._data_format
        )

    def extra_repr(self) -> str:
        return (
            f"num_groups={self._num_groups}, num_channels={self._num_channels}, "
            f"epsilon={self._epsilon}"
        )


class _InstanceNormBase(_SampleNorm):
    """Its weight is called `scale`. It has no running statistics for `momentum` to act on."""

    _rank: ClassVar[int]

    def __init__(
        self,
        num_features: int,
        epsilon: float = 1e-5,
        momentum: float = 0.9,
        weight_attr: AttrLike = None,
        bias_attr: AttrLike = None,
        data_format: str = "NCHW",
        name: str | None = None,
    ) -> None:
        attrs: list[Any] = [False if attr == 0 else attr for attr in (weight_attr, bias_attr)]
        super().__init__(epsilon, *attrs)
        self._num_features, self._momentum, self._data_format = num_features, momentum, data_format
        self.scale, self.bias = self._create_terms(num_features)

    def forward(self, input: Tensor) -> Tensor:
        if input.ndim != self._rank:
            owner = type(self).__name__
            raise ValueError(f"{owner}: needs rank {self._rank}, got shape {input.shape}")
        return functional.instance_norm(
            input,
            weight=self.scale,
            bias=self.bias,
            eps=self._epsilon,
            data_format=self._data_format,
        )

    def extra_repr(self) -> str:
        return f"num_features={self._num_features}, epsilon={self._epsilon}"


class InstanceNorm1D(_InstanceNormBase):
    """Applies `functional.instance_norm` to a batch of sequences."""

    _rank = 3

    def __init__(
        self,
        num_features: int,
        epsilon: float = 1e-5,
        momentum: float = 0.9,
        weight_attr: AttrLike = None,
        bias_attr: AttrLike = None,
        data_format: str = "NCL",
        name: str | None = None,
    ) -> None:
        super().__init__(num_features, epsilon, momentum, weight_attr, bias_attr, data_format, name)


class InstanceNorm2D(_InstanceNormBase):
    """Applies `functional.instance_norm` to a batch of images."""

    _rank = 4


class InstanceNorm3D(_InstanceNormBase):
    """Applies `functional.instance_norm` to a batch of volumes."""

    _rank = 5

    def __init__(
        self,
        num_features: int,
        epsilon: float = 1e-5,
        momentum: float = 0.9,
        weight_attr: AttrLike = None,
        bias_attr: AttrLike = None,
        data_format: str = "NCDHW",
        name: str | None = None,
    ) -> None:
        super().__init__(num_features, epsilon, momentum, weight_attr, bias_attr, data_format, name)


class LocalResponseNorm(Layer):
    """Applies `functional.local_response_norm`."""

    def __init__(
        self,
        size: int,
        alpha: float = 1e-4,
        beta: float = 0.75,
        k: float = 1.0,
        data_format: str = "NCHW",
        name: str | None = None,
    ) -> None:
        super().__init__()
        self.size, self.alpha, self.beta, self.k = size, alpha, beta, k
        self.data_format, self.name = data_format, name

    def forward(self, input: Tensor) -> Tensor:
        return local_response_norm(
            input, self.size, self.alpha, self.beta, self.k, self.data_format
        )

    def extra_repr(self) -> str:
        return f"size={self.size}, alpha={self.alpha}, beta={self.beta}, k={self.k}"
