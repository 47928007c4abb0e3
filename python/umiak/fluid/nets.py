"""Small networks of several layers."""

from collections.abc import Sequence
from typing import Any

from umiak._core import Tensor
from umiak._parameters.parameter import AttrLike
from umiak.fluid import layers
from umiak.fluid.layers._emit import Act, Ints

__all__ = ["glu", "img_conv_group", "sequence_conv_pool", "simple_img_conv_pool"]


def simple_img_conv_pool(
    input: Tensor,
    num_filters: int,
    filter_size: Ints,
    pool_size: Ints,
    pool_stride: Ints,
    pool_padding: Ints = 0,
    pool_type: str = "max",
    global_pooling: bool = False,
    conv_stride: Ints = 1,
    conv_padding: Ints = 0,
    conv_dilation: Ints = 1,
    conv_groups: int = 1,
    param_attr: AttrLike = None,
    bias_attr: AttrLike = None,
    act: Act = None,
    use_cudnn: bool = True,
) -> Tensor:
    """`conv2d`, and then `pool2d`."""
    x = layers.conv2d(
        input,
        num_filters,
        filter_size,
        conv_stride,
        conv_padding,
        conv_dilation,
        conv_groups,
        param_attr,
        bias_attr,
        use_cudnn,
        act,
    )
    return layers.pool2d(x, pool_size, pool_type, pool_stride, pool_padding, global_pooling)


def img_conv_group(
    input: Tensor,
    conv_num_filter: Sequence[int],
    pool_size: Ints,
    conv_padding: Any = 1,
    conv_filter_size: Any = 3,
    conv_act: Act = None,
    param_attr: Any = None,
    conv_with_batchnorm: Any = False,
    conv_batchnorm_drop_rate: Any = 0.0,
    pool_stride: Ints = 1,
    pool_type: str = "max",
    use_cudnn: bool = True,
) -> Tensor:
    """Convolutions, each with batch norm and dropout if asked, and then `pool2d`. A setting is one
    for all, or a list."""
    settings = (
        conv_padding,
        conv_filter_size,
        param_attr,
        conv_with_batchnorm,
        conv_batchnorm_drop_rate,
    )
    lists = [s if isinstance(s, list | tuple) else [s] * len(conv_num_filter) for s in settings]
    x = input
    for filters, padding, size, attr, normalizes, rate in zip(conv_num_filter, *lists, strict=True):
        x = layers.conv2d(
            x,
            filters,
            size,
            padding=padding,
            param_attr=attr,
            act=None if normalizes else conv_act,
            use_cudnn=use_cudnn,
        )
        if normalizes:
            x = layers.batch_norm(x, conv_act)
            x = layers.dropout(x, rate) if rate > 1e-5 else x
    return layers.pool2d(x, pool_size, pool_type, pool_stride)


def sequence_conv_pool(
    input: Tensor,
    num_filters: int,
    filter_size: int,
    param_attr: AttrLike = None,
    act: Act = "sigmoid",
    pool_type: str = "max",
    bias_attr: AttrLike = None,
) -> Tensor:
    """`sequence_conv`, and then `sequence_pool`."""
    x = layers.sequence_conv(
        input, num_filters, filter_size, param_attr=param_attr, bias_attr=bias_attr, act=act
    )
    return layers.sequence_pool(x, pool_type)


def glu(input: Tensor, dim: int = -1) -> Tensor:
    """Returns the first half of an axis times the sigmoid of the second."""
    values, gates = layers.split(input, 2, dim)
    return layers.elementwise_mul(values, layers.sigmoid(gates))
