"""Layers that own their parameters, with Paddle 1.8's arguments."""

import math
from collections.abc import Sequence
from typing import Any

from umiak._core import Tensor
from umiak._parameters.parameter import AttrLike
from umiak._runtime.arguments import as_list
from umiak.fluid import layers
from umiak.fluid._layer import Layer
from umiak.fluid.layer_helper import LayerHelper
from umiak.fluid.layers import _image, _network, _recurrent
from umiak.fluid.layers._emit import Act, Ints, Name, apply
from umiak.utils.layers_utils import convert_to_list

__all__ = [
    "BatchNorm",
    "Conv2D",
    "Conv2DTranspose",
    "Dropout",
    "Embedding",
    "GRUUnit",
    "LayerNorm",
    "Linear",
    "Pool2D",
]


class _Activated(Layer):
    bias: Any
    _act: Act

    def _finish(self, x: Tensor, axis: int) -> Tensor:
        x = x if self.bias is None else layers.elementwise_add(x, self.bias, axis)
        return x if self._act is None else apply(self._act, X=x)


class Linear(_Activated):
    """`act(input @ weight + bias)`."""

    def __init__(
        self,
        input_dim: int,
        output_dim: int,
        param_attr: AttrLike = None,
        bias_attr: AttrLike = None,
        act: Act = None,
        dtype: Any = "float32",
    ) -> None:
        super().__init__(dtype=dtype)
        self.weight, self._act = self.create_parameter([input_dim, output_dim], param_attr), act
        self.bias = self.create_parameter([output_dim], bias_attr, is_bias=True)

    def forward(self, input: Tensor) -> Tensor:
        return self._finish(layers.matmul(input, self.weight), -1)


class Conv2D(_Activated):
    """`layers.conv2d`."""

    def __init__(
        self,
        num_channels: int,
        num_filters: int,
        filter_size: Ints,
        stride: Ints = 1,
        padding: Ints = 0,
        dilation: Ints = 1,
        groups: int | None = None,
        param_attr: AttrLike = None,
        bias_attr: AttrLike = None,
        use_cudnn: bool = True,
        act: Act = None,
        dtype: Any = "float32",
    ) -> None:
        super().__init__(dtype=dtype)
        self._attrs, self._act = (
            _image._sliding("Conv2D", 2, stride, padding, dilation, groups, "NCHW"),
            act,
        )
        size = convert_to_list(filter_size, 2, "filter_size")
        self.weight = _image._filter(
            self._helper_now(), param_attr, num_filters, num_channels, size, groups or 1, dtype
        )
        self.bias = self.create_parameter([num_filters], bias_attr, is_bias=True)

    def forward(self, input: Tensor) -> Tensor:
        return self._finish(apply("conv2d", Input=input, Filter=self.weight, **self._attrs), 1)


class Conv2DTranspose(_Activated):
    """`layers.conv2d_transpose`."""

    def __init__(
        self,
        num_channels: int,
        num_filters: int,
        filter_size: Ints,
        output_size: Ints | None = None,
        padding: Ints = 0,
        stride: Ints = 1,
        dilation: Ints = 1,
        groups: int | None = None,
        param_attr: AttrLike = None,
        bias_attr: AttrLike = None,
        use_cudnn: bool = True,
        act: Act = None,
        dtype: Any = "float32",
    ) -> None:
        super().__init__(dtype=dtype)
        self._attrs, self._act = (
            _image._sliding("Conv2DTranspose", 2, stride, padding, dilation, groups, "NCHW"),
            act,
        )
        self._attrs["output_size"] = output_size and convert_to_list(output_size, 2, "output_size")
        size = convert_to_list(filter_size, 2, "filter_size")
        self.weight = self.create_parameter(
            [num_channels, num_filters // (groups or 1), *size], param_attr
        )
        self.bias = self.create_parameter([num_filters], bias_attr, is_bias=True)

    def forward(self, input: Tensor) -> Tensor:
        return self._finish(
            apply("conv2d_transpose", Input=input, Filter=self.weight, **self._attrs), 1
        )


class Pool2D(Layer):
    """`layers.pool2d`."""

    def __init__(
        self,
        pool_size: Ints = -1,
        pool_type: str = "max",
        pool_stride: Ints = 1,
        pool_padding: Ints = 0,
        global_pooling: bool = False,
        use_cudnn: bool = True,
        ceil_mode: bool = False,
        exclusive: bool = True,
    ) -> None:
        super().__init__()
        self._settings = (
            pool_size,
            pool_type,
            pool_stride,
            pool_padding,
            global_pooling,
            use_cudnn,
            ceil_mode,
            None,
            exclusive,
        )

    def forward(self, input: Tensor) -> Tensor:
        return layers.pool2d(input, *self._settings)


class Embedding(Layer):
    """`fluid.embedding`."""

    def __init__(
        self,
        size: Sequence[int],
        is_sparse: bool = False,
        is_distributed: bool = False,
        padding_idx: int | None = None,
        param_attr: AttrLike = None,
        dtype: Any = "float32",
    ) -> None:
        if is_distributed:
            raise NotImplementedError("Embedding: is_distributed needs a parameter server")
        super().__init__(dtype=dtype)
        self._is_sparse, self._padding_idx = is_sparse, _network._padding_id(padding_idx, size[0])
        self.weight = self.create_parameter(size, param_attr)

    def forward(self, input: Tensor) -> Tensor:
        return apply(
            "lookup_table_v2",
            W=self.weight,
            Ids=input,
            is_sparse=self._is_sparse,
            padding_idx=self._padding_idx,
        )


class BatchNorm(Layer):
    """`layers.batch_norm`, which after `eval` uses its running statistics."""

    def __init__(
        self,
        num_channels: int,
        act: Act = None,
        is_test: bool = False,
        momentum: float = 0.9,
        epsilon: float = 1e-5,
        param_attr: AttrLike = None,
        bias_attr: AttrLike = None,
        dtype: Any = "float32",
        data_layout: str = "NCHW",
        in_place: bool = False,
        moving_mean_name: Name = None,
        moving_variance_name: Name = None,
        do_model_average_for_mean_and_var: bool = True,
        use_global_stats: bool = False,
        trainable_statistics: bool = False,
    ) -> None:
        if param_attr is False or bias_attr is False:
            raise ValueError("BatchNorm: cannot go without its scale or its bias")
        super().__init__(dtype=dtype)
        helper, names = self._helper_now(), (moving_mean_name, moving_variance_name)
        self.weight, self.bias = _network._affine(
            helper, num_channels, param_attr, bias_attr, dtype
        ).values()
        self._mean, self._variance = _network._statistics(
            helper, num_channels, names, do_model_average_for_mean_and_var, dtype
        )
        self._act, self._is_test = act, is_test
        self._attrs = {
            "momentum": momentum,
            "epsilon": epsilon,
            "data_layout": data_layout,
            "use_global_stats": use_global_stats,
            "trainable_statistics": trainable_statistics,
        }

    def forward(self, input: Tensor) -> Tensor:
        helper = LayerHelper("batch_norm", input=input, act=self._act)
        is_test = self._is_test or not self.training
        return _network._normalize(
            helper,
            input,
            self._mean,
            self._variance,
            Scale=self.weight,
            Bias=self.bias,
            is_test=is_test,
            **self._attrs,
        )


class LayerNorm(Layer):
    """`layers.layer_norm`, over last axes of that shape."""

    def __init__(
        self,
        normalized_shape: Ints,
        scale: bool = True,
        shift: bool = True,
        epsilon: float = 1e-5,
        param_attr: AttrLike = None,
        bias_attr: AttrLike = None,
        act: Act = None,
        dtype: Any = "float32",
    ) -> None:
        super().__init__(dtype=dtype)
        self._shape, self._epsilon, self._act = as_list(normalized_shape), epsilon, act
        attrs = param_attr if scale else False, bias_attr if shift else False
        self.weight, self.bias = _network._affine(
            self._helper_now(), math.prod(self._shape), *attrs, dtype
        ).values()

    def forward(self, input: Tensor) -> Tensor:
        first = input.ndim - len(self._shape)
        if list(input.shape[first:]) != self._shape:
            raise ValueError(f"LayerNorm: shape {list(input.shape)} does not end in {self._shape}")
        return apply(
            "layer_norm",
            act=self._act,
            X=input,
            Scale=self.weight,
            Bias=self.bias,
            epsilon=self._epsilon,
            begin_norm_axis=first,
        )


class GRUUnit(Layer):
    """`layers.gru_unit`."""

    def __init__(
        self,
        size: int,
        param_attr: AttrLike = None,
        bias_attr: AttrLike = None,
        activation: str = "tanh",
        gate_activation: str = "sigmoid",
        origin_mode: bool = False,
        dtype: Any = "float32",
    ) -> None:
        super().__init__(dtype=dtype)
        self.weight, self.bias = _recurrent._gru_parameters(
            self._helper_now(), size // 3, param_attr, bias_attr, dtype
        ).values()
        self._activations, self._origin_mode = (activation, gate_activation), origin_mode

    def forward(self, input: Tensor, hidden: Tensor) -> tuple[Tensor, ...]:
        return _recurrent._gru_step(
            LayerHelper("gru_unit", input=input),
            *self._activations,
            Input=input,
            HiddenPrev=hidden,
            Weight=self.weight,
            Bias=self.bias,
            origin_mode=self._origin_mode,
        )


class Dropout(Layer):
    """`layers.dropout`, which after `eval` drops nothing."""

    def __init__(
        self,
        p: float = 0.5,
        seed: int | None = None,
        dropout_implementation: str = "downgrade_in_infer",
        is_test: bool = False,
    ) -> None:
        super().__init__()
        self._seed, self._is_test = seed, is_test
        self._attrs = {"dropout_prob": float(p), "dropout_implementation": dropout_implementation}

    def forward(self, input: Tensor) -> Tensor:
        return _network._drop(
            input, None, self._seed, is_test=self._is_test or not self.training, **self._attrs
        )
