"""Layers on ragged batches, whose LoD says which rows make each sequence."""

from collections.abc import Sequence
from typing import Any

from umiak._core import Tensor, as_dtype
from umiak._parameters.parameter import AttrLike
from umiak.fluid.layer_helper import LayerHelper
from umiak.fluid.layers._emit import Act, Name, apply, apply_all, constant, number

__all__ = [
    "crf_decoding",
    "linear_chain_crf",
    "lod_append",
    "lod_reset",
    "sequence_concat",
    "sequence_conv",
    "sequence_enumerate",
    "sequence_expand",
    "sequence_expand_as",
    "sequence_first_step",
    "sequence_last_step",
    "sequence_mask",
    "sequence_pad",
    "sequence_pool",
    "sequence_reshape",
    "sequence_reverse",
    "sequence_scatter",
    "sequence_slice",
    "sequence_softmax",
    "sequence_unpad",
]


def sequence_pool(
    input: Tensor, pool_type: str, is_test: bool = False, pad_value: float = 0.0
) -> Tensor:
    """Returns each sequence's sum, average, sqrt, max, first or last row, or else `pad_value`."""
    return apply("sequence_pool", X=input, pooltype=pool_type.upper(), pad_value=float(pad_value))


def sequence_first_step(input: Tensor) -> Tensor:
    """Returns the first row of each sequence."""
    return sequence_pool(input, "first")


def sequence_last_step(input: Tensor) -> Tensor:
    """Returns the last row of each sequence."""
    return sequence_pool(input, "last")


def sequence_softmax(input: Tensor, use_cudnn: bool = False, name: Name = None) -> Tensor:
    """Returns the softmax within each sequence of single numbers."""
    return apply("sequence_softmax", name, X=input)


def sequence_conv(
    input: Tensor,
    num_filters: int,
    filter_size: int = 3,
    filter_stride: int = 1,
    padding: bool = True,
    padding_start: int | None = None,
    bias_attr: AttrLike = None,
    param_attr: AttrLike = None,
    act: Act = None,
    name: Name = None,
) -> Tensor:
    """Correlates each sequence with new filters, centred or from `padding_start` rows on."""
    if not padding:
        raise NotImplementedError("sequence_conv: always pads, so that a sequence keeps its length")
    helper = LayerHelper("sequence_conv", input=input, bias_attr=bias_attr, act=act, name=name)
    weight = helper.create_parameter(
        param_attr, [filter_size * input.shape[1], num_filters], input.dtype
    )
    start = -(filter_size // 2) if padding_start is None else padding_start
    out = helper._apply(
        "sequence_conv",
        X=input,
        Filter=weight,
        contextStride=filter_stride,
        contextStart=start,
        contextLength=filter_size,
    )
    return helper.append_activation(helper.append_bias_op(out))


def sequence_reverse(x: Tensor, name: Name = None) -> Tensor:
    """Reverses each sequence."""
    return apply("sequence_reverse", name, X=x)


def sequence_reshape(input: Tensor, new_dim: int) -> Tensor:
    """Returns each sequence's elements in rows of another width."""
    return apply("sequence_reshape", X=input, new_dim=new_dim)


def sequence_expand(x: Tensor, y: Tensor, ref_level: int = -1, name: Name = None) -> Tensor:
    """Repeats each sequence or row of `x` by the lengths on a level of y's LoD."""
    return apply("sequence_expand", name, X=x, Y=y, ref_level=ref_level)


def sequence_expand_as(x: Tensor, y: Tensor, name: Name = None) -> Tensor:
    """Repeats each row of `x` to make a sequence as long as y's."""
    return apply("sequence_expand_as", name, X=x, Y=y)


def sequence_concat(input: Sequence[Tensor], name: Name = None) -> Tensor:
    """Joins the first sequences of all inputs, then the second ones, and so on."""
    return apply("sequence_concat", name, X=list(input))


def sequence_slice(input: Tensor, offset: Tensor, length: Tensor, name: Name = None) -> Tensor:
    """Returns a run of rows from each sequence."""
    return apply("sequence_slice", name, X=input, Offset=offset, Length=length)


def sequence_enumerate(
    input: Tensor, win_size: int, pad_value: int = 0, name: Name = None
) -> Tensor:
    """Returns each id with the ones that follow it in its sequence."""
    return constant(
        apply("sequence_enumerate", name, X=input, win_size=win_size, pad_value=pad_value)
    )


def sequence_scatter(input: Tensor, index: Tensor, updates: Tensor, name: Name = None) -> Tensor:
    """Adds each sequence of updates to its own row of `input`, at the columns in `index`."""
    return apply("sequence_scatter", name, X=input, Ids=index, Updates=updates)


def sequence_mask(
    x: Tensor, maxlen: int | Tensor | None = None, dtype: Any = "int64", name: Name = None
) -> Tensor:
    """Returns, on a new last axis, 1 at the positions below each length."""
    return constant(
        apply(
            "sequence_mask",
            name,
            X=x,
            out_dtype=as_dtype(dtype),
            **number(maxlen, "maxlen", "MaxLenTensor"),
        )
    )


def sequence_pad(
    x: Tensor, pad_value: Tensor, maxlen: int | None = None, name: Name = None
) -> tuple[Tensor, Tensor]:
    """Returns the sequences padded to one length, by default the longest, and their lengths."""
    out, lengths = apply_all("sequence_pad", name, X=x, PadValue=pad_value, padded_length=maxlen)
    return out, constant(lengths)


def sequence_unpad(x: Tensor, length: Tensor, name: Name = None) -> Tensor:
    """Returns a padded batch as a ragged one."""
    return apply("sequence_unpad", name, X=x, Length=length)


def lod_reset(
    x: Tensor, y: Tensor | None = None, target_lod: Sequence[int] | None = None
) -> Tensor:
    """Returns `x` with y's LoD, or with one level of offsets: y's values or `target_lod`."""
    if y is None and target_lod is None:
        raise ValueError("lod_reset: needs y or target_lod")
    return apply("lod_reset", X=x, Y=y, target_lod=target_lod)


def lod_append(x: Tensor, level: Tensor | Sequence[int]) -> Tensor:
    """Returns `x` with one more level of offsets at the end of its LoD."""
    return apply(
        "lod_reset", stem="lod_append", X=x, append=True, **number(level, "target_lod", "Y")
    )


def linear_chain_crf(
    input: Tensor, label: Tensor, param_attr: AttrLike = None, length: Tensor | None = None
) -> Tensor:
    """Returns minus each sequence's log-likelihood. With `length`, the batch is padded."""
    helper = LayerHelper("linear_chain_crf", input=input)
    moves = helper.create_parameter(param_attr, [input.shape[-1] + 2, input.shape[-1]], input.dtype)
    order = "Alpha EmissionExps TransitionExps LogLikelihood"
    return helper._apply(
        "linear_chain_crf", order, Emission=input, Transition=moves, Label=label, Length=length
    )


def crf_decoding(
    input: Tensor, param_attr: Any, label: Tensor | None = None, length: Tensor | None = None
) -> Tensor:
    """Returns the likeliest labels under the named parameter; or where they match `label`."""
    helper = LayerHelper("crf_decoding", input=input, param_attr=param_attr)
    moves = helper.get_parameter(helper.param_attr.name)
    return helper._apply(
        "crf_decoding", Emission=input, Transition=moves, Label=label, Length=length
    )
