"""Dense layers, embeddings, norms and dropout."""

import math
from collections.abc import Sequence
from typing import Any

from umiak._core import Tensor
from umiak._graph.mode import default_main_program
from umiak._parameters.parameter import AttrLike, ParamAttr
from umiak.fluid._mode import dygraph, is_recorded
from umiak.fluid._variable import Symbol
from umiak.fluid.initializer import Constant
from umiak.fluid.layer_helper import LayerHelper
from umiak.fluid.layers._emit import Act, Name, apply, number
from umiak.static._sparse_embedding import look_up

__all__ = [
    "affine_channel",
    "batch_norm",
    "dropout",
    "embedding",
    "fc",
    "group_norm",
    "instance_norm",
    "layer_norm",
    "prelu",
]


def _known(layer: str, x: Tensor, sizes: Sequence[int]) -> int:
    if not sizes or -1 in sizes:
        raise ValueError(
            f"{layer}: its parameters need axes of known size in shape {list(x.shape)}"
        )
    return math.prod(sizes)


def fc(
    input: Tensor | Sequence[Tensor],
    size: int,
    num_flatten_dims: int = 1,
    param_attr: AttrLike | Sequence[AttrLike] = None,
    bias_attr: AttrLike = None,
    act: Act = None,
    name: Name = None,
) -> Tensor:
    """Returns `act(input @ weight + bias)`, with the axes from `num_flatten_dims` on made one.

    Each of several inputs has a weight of its own, and their products are added.
    """
    helper = LayerHelper(
        "fc", input=input, param_attr=param_attr, bias_attr=bias_attr, act=act, name=name
    )
    dtype, products = helper.input_dtype(), []
    for x, attr in helper.iter_inputs_and_params():
        kept = x.ndim - 1 if num_flatten_dims == -1 else num_flatten_dims
        weight = helper.create_parameter(attr, [_known("fc", x, x.shape[kept:]), size], dtype)
        products.append(helper._apply("mul", X=x, Y=weight, x_num_col_dims=kept, y_num_col_dims=1))
    total = products[0] if len(products) == 1 else helper._apply("sum", X=products)
    return helper.append_activation(helper.append_bias_op(total, total.ndim - 1))


def _padding_id(padding_idx: int | None, rows: int) -> int:
    return -1 if padding_idx is None else padding_idx + rows * (padding_idx < 0)


def _embed(
    type: str,
    ids: Tensor,
    size: Sequence[int],
    is_sparse: bool,
    is_distributed: bool,
    padding_idx: int | None,
    attr: AttrLike,
    dtype: Any,
) -> Tensor:
    if is_distributed:
        rows = look_up("embedding", ids, type == "lookup_table", size, padding_idx, attr, dtype)
        return Symbol(rows)
    helper = LayerHelper("embedding", input=ids)
    table = helper.create_parameter(attr, size, dtype)
    return helper._apply(
        type,
        W=table,
        Ids=ids,
        is_sparse=bool(is_sparse),
        padding_idx=_padding_id(padding_idx, size[0]),
    )


def embedding(
    input: Tensor,
    size: Sequence[int],
    is_sparse: bool = False,
    is_distributed: bool = False,
    padding_idx: int | None = None,
    param_attr: AttrLike = None,
    dtype: Any = "float32",
) -> Tensor:
    """Returns rows of a new table, on an axis that replaces the ids' last one of size 1."""
    return _embed(
        "lookup_table", input, size, is_sparse, is_distributed, padding_idx, param_attr, dtype
    )


def _affine(
    helper: LayerHelper, size: int, scale: AttrLike, shift: AttrLike, dtype: Any
) -> dict[str, Any]:
    return {
        "Scale": helper.create_parameter(scale, [size], dtype, default_initializer=Constant(1.0)),
        "Bias": helper.create_parameter(shift, [size], dtype, is_bias=True),
    }


def _statistics(
    helper: LayerHelper, size: int, names: Sequence[Name], averaged: bool, dtype: Any
) -> list[Any]:
    return [
        helper.create_parameter(
            ParamAttr(name, Constant(first), trainable=False, do_model_average=averaged),
            [size],
            dtype,
        )
        for name, first in zip(names, (0.0, 1.0), strict=True)
    ]


def _normalize(
    helper: LayerHelper, x: Tensor, mean: Tensor, variance: Tensor, **arguments: Any
) -> Tensor:
    out = helper._apply(
        "batch_norm",
        "SavedMean SavedVariance Y",
        X=x,
        Mean=mean,
        Variance=variance,
        MeanOut=mean,
        VarianceOut=variance,
        **arguments,
    )
    return helper.append_activation(out)


def _channels(layer: str, x: Tensor, layout: str) -> int:
    if layout not in ("NCHW", "NHWC"):
        raise ValueError(f"{layer}: data_layout must be NCHW or NHWC, got {layout!r}")
    return _known(layer, x, x.shape[1:][:1] if layout == "NCHW" else x.shape[1:][-1:])


def batch_norm(
    input: Tensor,
    act: Act = None,
    is_test: bool = False,
    momentum: float | Tensor = 0.9,
    epsilon: float = 1e-5,
    param_attr: AttrLike = None,
    bias_attr: AttrLike = None,
    data_layout: str = "NCHW",
    in_place: bool = False,
    name: Name = None,
    moving_mean_name: Name = None,
    moving_variance_name: Name = None,
    do_model_average_for_mean_and_var: bool = True,
    use_global_stats: bool = False,
) -> Tensor:
    """Standardizes each channel: by the batch in training, and otherwise by running statistics.

    `in_place` saves memory in Paddle; here the input stays as it is.
    """
    if param_attr is False or bias_attr is False:
        raise ValueError("batch_norm: cannot go without its scale or its bias")
    helper = LayerHelper("batch_norm", input=input, act=act, name=name)
    size = _channels("batch_norm", input, data_layout)
    affine = _affine(helper, size, param_attr, bias_attr, input.dtype)
    names = moving_mean_name, moving_variance_name
    mean, variance = _statistics(
        helper, size, names, do_model_average_for_mean_and_var, input.dtype
    )
    return _normalize(
        helper,
        input,
        mean,
        variance,
        is_test=bool(is_test),
        epsilon=epsilon,
        data_layout=data_layout,
        use_global_stats=bool(use_global_stats),
        **affine,
        **number(momentum, "momentum", "MomentumTensor"),
    )


def layer_norm(
    input: Tensor,
    scale: bool = True,
    shift: bool = True,
    begin_norm_axis: int = 1,
    epsilon: float = 1e-5,
    param_attr: AttrLike = None,
    bias_attr: AttrLike = None,
    act: Act = None,
    name: Name = None,
) -> Tensor:
    """Standardizes over the axes from `begin_norm_axis` on."""
    helper = LayerHelper("layer_norm", input=input, act=act, name=name)
    size = _known("layer_norm", input, input.shape[begin_norm_axis:]) if scale or shift else 0
    affine = _affine(
        helper, size, param_attr if scale else False, bias_attr if shift else False, input.dtype
    )
    out = helper._apply(
        "layer_norm",
        "Mean Variance Y",
        X=input,
        epsilon=epsilon,
        begin_norm_axis=begin_norm_axis,
        **affine,
    )
    return helper.append_activation(out)


def group_norm(
    input: Tensor,
    groups: int,
    epsilon: float = 1e-5,
    param_attr: AttrLike = None,
    bias_attr: AttrLike = None,
    act: Act = None,
    data_layout: str = "NCHW",
    name: Name = None,
) -> Tensor:
    """Standardizes each run of channels in each sample. It has a scale or a bias only if that
    attribute is given."""
    helper = LayerHelper("group_norm", input=input, act=act, name=name)
    size = _channels("group_norm", input, data_layout)
    affine = _affine(helper, size, param_attr or False, bias_attr or False, input.dtype)
    outs = {slot: helper.create_variable() for slot in ("Mean", "Variance", "Y")}
    out = helper._apply(
        "group_norm",
        X=input,
        epsilon=epsilon,
        groups=groups,
        data_layout=data_layout,
        **affine,
        **outs,
    )
    return helper.append_activation(out)


def instance_norm(
    input: Tensor,
    epsilon: float = 1e-5,
    param_attr: AttrLike = None,
    bias_attr: AttrLike = None,
    name: Name = None,
) -> Tensor:
    """Standardizes each channel of each sample."""
    helper = LayerHelper("instance_norm", input=input, name=name)
    affine = _affine(
        helper, _channels("instance_norm", input, "NCHW"), param_attr, bias_attr, input.dtype
    )
    return helper._apply(
        "instance_norm", "SavedMean SavedVariance Y", X=input, epsilon=epsilon, **affine
    )


def affine_channel(
    x: Tensor,
    scale: Tensor,
    bias: Tensor,
    data_layout: str = "NCHW",
    name: Name = None,
    act: Act = None,
) -> Tensor:
    """Returns `x * scale + bias`, with a number of each for each channel."""
    return apply(
        "affine_channel", name, act=act, X=x, Scale=scale, Bias=bias, data_layout=data_layout
    )


def prelu(x: Tensor, mode: str, param_attr: AttrLike = None, name: Name = None) -> Tensor:
    """Scales negative elements by a learnt slope: one for "all", or each "channel" or "element"."""
    helper = LayerHelper("prelu", x=x, name=name)
    shape = {"channel": [1, *x.shape[1:2], 1, 1], "element": [1, *x.shape[1:]]}.get(mode, [1])
    slope = helper.create_parameter(param_attr, shape, x.dtype, default_initializer=Constant(0.25))
    return helper._apply("prelu", X=x, Alpha=slope, mode=mode)


def _drop(x: Tensor, name: Name, seed: int | None, **attrs: Any) -> Tensor:
    seed = seed or default_main_program().random_seed or seed
    return apply("dropout", name, X=x, fix_seed=seed is not None, seed=seed or 0, **attrs)


def dropout(
    x: Tensor,
    dropout_prob: float,
    is_test: bool = False,
    seed: int | None = None,
    name: Name = None,
    dropout_implementation: str = "downgrade_in_infer",
) -> Tensor:
    """Drops random elements in training; with a seed, the same ones in every run. By default, it
    scales down in testing."""
    is_test = bool(is_test) or (dygraph.is_testing and not is_recorded([x]))
    return _drop(
        x,
        name,
        seed,
        dropout_prob=float(dropout_prob),
        is_test=is_test,
        dropout_implementation=dropout_implementation,
    )
