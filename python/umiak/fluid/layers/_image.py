"""Layers on batches of images."""

import math
from collections.abc import Sequence
from typing import Any, TypeAlias

from umiak._core import Tensor
from umiak._parameters.parameter import AttrLike
from umiak.fluid.initializer import Normal
from umiak.fluid.layer_helper import LayerHelper
from umiak.fluid.layers._emit import (
    Act,
    Ints,
    Name,
    Sizes,
    apply,
    apply_all,
    constant,
    number,
    sizes,
)
from umiak.utils.layers_utils import convert_to_list

__all__ = [
    "adaptive_pool2d",
    "conv2d",
    "conv2d_transpose",
    "conv3d",
    "im2sequence",
    "image_resize",
    "multiclass_nms",
    "pad2d",
    "pixel_shuffle",
    "pool2d",
    "pool3d",
    "resize_bilinear",
    "resize_nearest",
    "shuffle_channel",
    "temporal_shift",
]


Padding: TypeAlias = str | int | Sequence[int] | Sequence[Sequence[int]]


def _first_axis(layer: str, data_format: str, rank: int) -> int:
    """Returns the first spatial axis."""
    axes = "DHW"[-rank:]
    if data_format not in (f"NC{axes}", f"N{axes}C"):
        raise ValueError(f"{layer}: data_format must be NC{axes} or N{axes}C, got {data_format!r}")
    return 2 if data_format[1] == "C" else 1


def _padding(layer: str, padding: Any, data_format: str, rank: int) -> dict[str, Any]:
    first = _first_axis(layer, data_format, rank)
    algorithm = "EXPLICIT"
    if isinstance(padding, str):
        algorithm, padding = padding.upper(), 0
    elif isinstance(padding, Sequence) and padding and isinstance(padding[0], Sequence):
        if any(map(any, [*padding[:first], *padding[first + rank :]])):
            raise ValueError(f"{layer}: cannot pad the batch or the channels, got {padding}")
        padding = [amount for pair in padding[first : first + rank] for amount in pair]
    is_double = isinstance(padding, Sequence) and len(padding) == 2 * rank
    amounts = convert_to_list(padding, rank * (1 + is_double), "padding")
    return {"paddings": amounts, "padding_algorithm": algorithm, "data_format": data_format}


def _sliding(
    layer: str,
    rank: int,
    stride: Ints,
    padding: Padding,
    dilation: Ints,
    groups: int | None,
    data_format: str,
) -> dict[str, Any]:
    return {
        "strides": convert_to_list(stride, rank, "stride"),
        "dilations": convert_to_list(dilation, rank, "dilation"),
        "groups": groups or 1,
        **_padding(layer, padding, data_format, rank),
    }


def _filter(
    helper: LayerHelper,
    attr: AttrLike,
    filters: int,
    channels: int,
    size: list[int],
    groups: int,
    dtype: Any,
) -> Any:
    if channels < 0 or channels % groups:
        raise ValueError(f"{helper.layer_type}: cannot make {groups} groups of {channels} channels")
    default = Normal(0.0, math.sqrt(2 / (channels * math.prod(size))))
    return helper.create_parameter(
        attr, [filters, channels // groups, *size], dtype, default_initializer=default
    )


def _finish(helper: LayerHelper, out: Tensor, data_format: str) -> Tensor:
    axis = data_format.index("C")
    return helper.append_activation(helper.append_bias_op(out, axis, axis + 1))


def _convolve(
    type: str, x: Tensor, filters: int, size: list[int], attrs: dict[str, Any], **options: Any
) -> Tensor:
    helper = LayerHelper(type, input=x, **options)
    channels = x.shape[attrs["data_format"].index("C")]
    weight = _filter(
        helper, options["param_attr"], filters, channels, size, attrs["groups"], x.dtype
    )
    return _finish(
        helper, helper._apply(type, Input=x, Filter=weight, **attrs), attrs["data_format"]
    )


def conv2d(
    input: Tensor,
    num_filters: int,
    filter_size: Ints,
    stride: Ints = 1,
    padding: Padding = 0,
    dilation: Ints = 1,
    groups: int | None = None,
    param_attr: AttrLike = None,
    bias_attr: AttrLike = None,
    use_cudnn: bool = True,
    act: Act = None,
    name: Name = None,
    data_format: str = "NCHW",
) -> Tensor:
    """Correlates images with new filters, and adds a bias."""
    attrs = _sliding("conv2d", 2, stride, padding, dilation, groups, data_format)
    # The type gives the parameters their names.
    channels = input.shape[data_format.index("C")]
    is_depthwise = not use_cudnn and channels == groups and num_filters % channels == 0
    return _convolve(
        "depthwise_conv2d" if is_depthwise else "conv2d",
        input,
        num_filters,
        convert_to_list(filter_size, 2, "filter_size"),
        attrs,
        param_attr=param_attr,
        bias_attr=bias_attr,
        act=act,
        name=name,
    )


def conv3d(
    input: Tensor,
    num_filters: int,
    filter_size: Ints,
    stride: Ints = 1,
    padding: Padding = 0,
    dilation: Ints = 1,
    groups: int | None = None,
    param_attr: AttrLike = None,
    bias_attr: AttrLike = None,
    use_cudnn: bool = True,
    act: Act = None,
    name: Name = None,
    data_format: str = "NCDHW",
) -> Tensor:
    """Correlates volumes with new filters, and adds a bias."""
    attrs = _sliding("conv3d", 3, stride, padding, dilation, groups, data_format)
    return _convolve(
        "conv3d",
        input,
        num_filters,
        convert_to_list(filter_size, 3, "filter_size"),
        attrs,
        param_attr=param_attr,
        bias_attr=bias_attr,
        act=act,
        name=name,
    )


def conv2d_transpose(
    input: Tensor,
    num_filters: int,
    output_size: Ints | None = None,
    filter_size: Ints | None = None,
    padding: Padding = 0,
    stride: Ints = 1,
    dilation: Ints = 1,
    groups: int | None = None,
    param_attr: AttrLike = None,
    bias_attr: AttrLike = None,
    use_cudnn: bool = True,
    act: Act = None,
    name: Name = None,
    data_format: str = "NCHW",
) -> Tensor:
    """The adjoint of `conv2d`. Without a `filter_size`, that follows from `output_size`."""
    type = "conv2d_transpose"
    attrs = _sliding(type, 2, stride, padding, dilation, groups, data_format)
    channels, first = input.shape[data_format.index("C")], _first_axis(type, data_format, 2)
    if channels == groups == num_filters and not use_cudnn:
        type = f"depthwise_{type}"
    wanted = [] if output_size is None else convert_to_list(output_size, 2, "output_size")
    if filter_size is None:
        if not wanted:
            raise ValueError(f"{type}: needs a filter_size or an output_size")
        amounts = attrs["paddings"]
        both = (
            [2 * n for n in amounts] if len(amounts) == 2 else [sum(amounts[:2]), sum(amounts[2:])]
        )
        steps = zip(
            wanted, input.shape[first:], attrs["strides"], both, attrs["dilations"], strict=False
        )
        filter_size = [
            (out - (size - 1) * step + pad - 1) // gap + 1 for out, size, step, pad, gap in steps
        ]
    helper = LayerHelper(type, input=input, bias_attr=bias_attr, act=act, name=name)
    shape = [
        channels,
        num_filters // attrs["groups"],
        *convert_to_list(filter_size, 2, "filter_size"),
    ]
    weight = helper.create_parameter(param_attr, shape, input.dtype)
    return _finish(
        helper,
        helper._apply(type, Input=input, Filter=weight, output_size=wanted, **attrs),
        data_format,
    )


def _pool(
    rank: int,
    x: Tensor,
    name: Name,
    size: Ints,
    stride: Ints,
    padding: Padding,
    data_format: str,
    **attrs: Any,
) -> Tensor:
    type = f"pool{rank}d"
    return apply(
        type,
        name,
        X=x,
        ksize=convert_to_list(size, rank, "pool_size"),
        strides=convert_to_list(stride, rank, "pool_stride"),
        **_padding(type, padding, data_format, rank),
        **attrs,
    )


def pool2d(
    input: Tensor,
    pool_size: Ints = -1,
    pool_type: str = "max",
    pool_stride: Ints = 1,
    pool_padding: Padding = 0,
    global_pooling: bool = False,
    use_cudnn: bool = True,
    ceil_mode: bool = False,
    name: Name = None,
    exclusive: bool = True,
    data_format: str = "NCHW",
) -> Tensor:
    """Returns the "max" or the "avg" of each window, or of each whole channel."""
    return _pool(
        2,
        input,
        name,
        pool_size,
        pool_stride,
        pool_padding,
        data_format,
        pooling_type=pool_type,
        global_pooling=global_pooling,
        ceil_mode=ceil_mode,
        exclusive=exclusive,
    )


def pool3d(
    input: Tensor,
    pool_size: Ints = -1,
    pool_type: str = "max",
    pool_stride: Ints = 1,
    pool_padding: Padding = 0,
    global_pooling: bool = False,
    use_cudnn: bool = True,
    ceil_mode: bool = False,
    name: Name = None,
    exclusive: bool = True,
    data_format: str = "NCDHW",
) -> Tensor:
    """`pool2d` for volumes."""
    return _pool(
        3,
        input,
        name,
        pool_size,
        pool_stride,
        pool_padding,
        data_format,
        pooling_type=pool_type,
        global_pooling=global_pooling,
        ceil_mode=ceil_mode,
        exclusive=exclusive,
    )


def adaptive_pool2d(
    input: Tensor,
    pool_size: Ints,
    pool_type: str = "max",
    require_index: bool = False,
    name: Name = None,
) -> Any:
    """Pools `pool_size` even shares of each axis. `require_index` adds the maxima's positions."""
    shares = convert_to_list(pool_size, 2, "pool_size")
    if pool_type == "max":
        found = apply_all("max_pool2d_with_index", name, X=input, ksize=shares, adaptive=True)
        return tuple(found) if require_index else found[0]
    if require_index:
        raise ValueError("adaptive_pool2d: require_index needs the pool_type 'max'")
    return apply("pool2d", name, X=input, ksize=shares, adaptive=True, pooling_type=pool_type)


def pad2d(
    input: Tensor,
    paddings: Tensor | Sequence[int] = (0, 0, 0, 0),
    mode: str = "constant",
    pad_value: float = 0.0,
    data_format: str = "NCHW",
    name: Name = None,
) -> Tensor:
    """Pads the top, bottom, left and right: with a "constant", by "reflect" or with the "edge"."""
    amounts = {"paddings": [], **number(paddings, "paddings", "Paddings")}
    return apply(
        "pad2d",
        name,
        X=input,
        mode=mode,
        pad_value=float(pad_value),
        data_format=data_format,
        **amounts,
    )


def image_resize(
    input: Tensor,
    out_shape: Sizes | None = None,
    scale: float | Tensor | None = None,
    name: Name = None,
    resample: str = "BILINEAR",
    actual_shape: Tensor | None = None,
    align_corners: bool = True,
    align_mode: int = 1,
    data_format: str = "NCHW",
) -> Tensor:
    """Resizes images to a size or by a factor, by "BILINEAR" or "NEAREST" sampling."""
    if resample not in ("BILINEAR", "NEAREST"):
        raise NotImplementedError(
            f"image_resize: resample must be BILINEAR or NEAREST, got {resample!r}"
        )
    if out_shape is not None:
        given = sizes(out_shape, "size", "OutSize", "SizeTensor")
        given["out_h"], given["out_w"] = given.pop("size", (-1, -1))
    elif scale is not None:
        given = number(scale if isinstance(scale, Tensor) else float(scale), "scale", "Scale")
    else:
        raise ValueError("image_resize: needs an out_shape or a scale")
    if actual_shape is not None:
        given["OutSize"] = actual_shape
    return apply(
        f"{resample.lower()}_interp",
        name,
        X=input,
        interp_method=resample.lower(),
        align_corners=align_corners,
        align_mode=align_mode,
        data_layout=data_format,
        **given,
    )


def resize_bilinear(
    input: Tensor,
    out_shape: Sizes | None = None,
    scale: float | Tensor | None = None,
    name: Name = None,
    actual_shape: Tensor | None = None,
    align_corners: bool = True,
    align_mode: int = 1,
    data_format: str = "NCHW",
) -> Tensor:
    """`image_resize` by linear interpolation."""
    return image_resize(
        input,
        out_shape,
        scale,
        name,
        "BILINEAR",
        actual_shape,
        align_corners,
        align_mode,
        data_format,
    )


def resize_nearest(
    input: Tensor,
    out_shape: Sizes | None = None,
    scale: float | Tensor | None = None,
    name: Name = None,
    actual_shape: Tensor | None = None,
    align_corners: bool = True,
    data_format: str = "NCHW",
) -> Tensor:
    """`image_resize` by the nearest pixel."""
    return image_resize(
        input, out_shape, scale, name, "NEAREST", actual_shape, align_corners, 1, data_format
    )


def pixel_shuffle(x: Tensor, upscale_factor: int) -> Tensor:
    """Returns images so many times as high and wide, made of the channels."""
    return apply("pixel_shuffle", X=x, upscale_factor=upscale_factor)


def shuffle_channel(x: Tensor, group: int, name: Name = None) -> Tensor:
    """Interleaves so many equal parts of the channels."""
    return apply("shuffle_channel", name, X=x, group=group)


def temporal_shift(x: Tensor, seg_num: int, shift_ratio: float = 0.25, name: Name = None) -> Tensor:
    """In each run of frames, takes a share of the channels from each neighbouring frame."""
    return apply("temporal_shift", name, X=x, seg_num=seg_num, shift_ratio=shift_ratio)


def im2sequence(
    input: Tensor,
    filter_size: Ints = 1,
    stride: Ints = 1,
    padding: Ints = 0,
    input_image_size: Tensor | None = None,
    out_stride: Ints = 1,
    name: Name = None,
) -> Tensor:
    """Returns each image as a sequence of windows. The padding is top, left, bottom and right."""
    if input_image_size is not None:
        raise NotImplementedError("im2sequence: umiak does not implement input_image_size")
    amounts = list(padding) if isinstance(padding, Sequence) else [padding] * 2
    return apply(
        "im2sequence",
        name,
        X=input,
        kernels=convert_to_list(filter_size, 2, "filter_size"),
        strides=convert_to_list(stride, 2, "stride"),
        paddings=amounts * (2 if len(amounts) == 2 else 1),
    )


def multiclass_nms(
    bboxes: Tensor,
    scores: Tensor,
    score_threshold: float,
    nms_top_k: int,
    keep_top_k: int,
    nms_threshold: float = 0.3,
    normalized: bool = True,
    nms_eta: float = 1.0,
    background_label: int = 0,
    name: Name = None,
) -> Tensor:
    """Returns for each image a sequence of the class, score and box of what is not suppressed."""
    return constant(
        apply(
            "multiclass_nms",
            name,
            BBoxes=bboxes,
            Scores=scores,
            score_threshold=score_threshold,
            nms_top_k=nms_top_k,
            keep_top_k=keep_top_k,
            nms_threshold=nms_threshold,
            normalized=normalized,
            nms_eta=nms_eta,
            background_label=background_label,
        )
    )
