"""Layers on ragged batches, whose LoD says which rows make each sequence."""

from umiak._core import Tensor
from umiak._graph.operators import run_operator
from umiak._parameters.parameter import AttrLike
from umiak.static._layers import Attr, activated, new_bias, new_weight
from umiak.utils import unique_name

__all__ = [
    "sequence_conv",
    "sequence_expand",
    "sequence_first_step",
    "sequence_last_step",
    "sequence_pool",
    "sequence_softmax",
]


def sequence_pool(
    input: Tensor, pool_type: str, is_test: bool = False, pad_value: float = 0.0
) -> Tensor:
    """Returns each sequence's sum, average, sqrt, max, first or last row, or else `pad_value`."""
    attrs = {"pooltype": pool_type.upper(), "pad_value": float(pad_value)}
    return run_operator("sequence_pool", {"X": input}, attrs)[0]


def sequence_first_step(input: Tensor) -> Tensor:
    """Returns the first row of each sequence."""
    return sequence_pool(input, "first")


def sequence_last_step(input: Tensor) -> Tensor:
    """Returns the last row of each sequence."""
    return sequence_pool(input, "last")


def sequence_softmax(input: Tensor, use_cudnn: bool = False, name: str | None = None) -> Tensor:
    """Returns the softmax within each sequence of single numbers."""
    return run_operator("sequence_softmax", {"X": input}, {})[0]


def sequence_expand(x: Tensor, y: Tensor, ref_level: int = -1, name: str | None = None) -> Tensor:
    """Repeats each sequence or row of `x` by the lengths on a level of y's LoD."""
    return run_operator("sequence_expand", {"X": x, "Y": y}, {"ref_level": ref_level})[0]


def sequence_conv(
    input: Tensor,
    num_filters: int,
    filter_size: int = 3,
    filter_stride: int = 1,
    padding: bool = True,
    padding_start: int | None = None,
    bias_attr: AttrLike = None,
    param_attr: Attr = None,
    act: str | None = None,
    name: str | None = None,
) -> Tensor:
    """Correlates each sequence with new filters, centred or from `padding_start` rows on."""
    if not padding:
        raise NotImplementedError("sequence_conv: always pads, so that a sequence keeps its length")
    owner = name or unique_name.generate("sequence_conv")
    weight = new_weight(owner, [filter_size * input.shape[1], num_filters], input.dtype, param_attr)
    start = -(filter_size // 2) if padding_start is None else padding_start
    attrs = {"contextStride": filter_stride, "contextStart": start, "contextLength": filter_size}
    out = run_operator("sequence_conv", {"X": input, "Filter": weight}, attrs)[0]
    if (bias := new_bias(owner, [num_filters], input.dtype, bias_attr)) is not None:
        out = run_operator("elementwise_add", {"X": out, "Y": bias}, {})[0]
    return activated("sequence_conv", out, act)
