"""Which dtype each function computes in under `auto_cast`."""

import warnings
from collections.abc import Iterable
from functools import lru_cache
from typing import TypeAlias

from umiak import _core
from umiak._core import DataType

# None stands for float32 if an operand is, and otherwise no cast.
Plan: TypeAlias = dict[str, DataType | None]


def _ranks(*patterns: str) -> str:
    return " ".join(pattern.format(rank) for pattern in patterns for rank in (1, 2, 3))


# The functions behind those of Paddle's operators that are not simply named after one.
_FUNCTIONS = {
    "conv2d": "conv1d conv2d",
    "conv2d_transpose": "conv1d_transpose conv2d_transpose",
    "depthwise_conv2d": "conv1d conv2d",
    "elementwise_add": "add __add__ __radd__",
    "elementwise_div": "divide __truediv__ __rtruediv__",
    "elementwise_max": "maximum",
    "elementwise_min": "minimum",
    "elementwise_mul": "multiply __mul__ __rmul__",
    "elementwise_pow": "pow __pow__ __rpow__",
    "elementwise_sub": "subtract __sub__ __rsub__",
    "flash_attn": "scaled_dot_product_attention",
    "flatten_contiguous_range": "flatten",
    "hard_sigmoid": "hardsigmoid",
    "hard_swish": "hardswish",
    "huber_loss": "smooth_l1_loss",
    "linear_v2": "linear",
    "matmul": "matmul mm linear __matmul__ __rmatmul__",
    "matmul_v2": "matmul mm linear __matmul__ __rmatmul__",
    "max_pool2d_with_index": "",
    "mul": "linear",
    "pnorm": "norm vector_norm matrix_norm normalize",
    "pool2d": _ranks("max_pool{}d", "avg_pool{}d", "adaptive_avg_pool{}d"),
    "pow": "pow __pow__ __rpow__",
    "reduce_max": "max",
    "reduce_mean": "mean",
    "reduce_min": "min",
    "reduce_prod": "prod",
    "reduce_sum": "sum",
    "reshape2": "reshape",
    "sigmoid_cross_entropy_with_logits": "binary_cross_entropy_with_logits sigmoid_focal_loss",
    "softmax": "softmax exact_softmax",
    "softmax_with_cross_entropy": "softmax_with_cross_entropy cross_entropy",
    "tanh_shrink": "tanhshrink",
    "transpose2": "transpose",
    **{
        f"{kind}_interp{version}": "interpolate upsample"
        for kind in ("linear", "bilinear", "trilinear", "bicubic", "nearest")
        for version in ("", "_v2")
    },
    "lookup_table": "",
    "lookup_table_v2": "",
}

_LOW = "conv2d einsum flash_attn matmul"
_ALWAYS_FULL = "bilinear_interp scatter"
_FULL = """
    acos asin atanh binary_cross_entropy cosh cosine_similarity cumprod cumsum dist exp expm1
    group_norm huber_loss kl_div l1_loss layer_norm log log10 log2 log_loss log_softmax logsumexp
    mse_loss nll_loss pnorm pow reciprocal reduce_mean reduce_prod reduce_sum rsqrt
    sigmoid_cross_entropy_with_logits sinh softmax softmax_with_cross_entropy softplus square
    square_error_cost std tan tanh_shrink var
"""

# These take mixed dtypes as they are, or are about the very tensor that they are given. A cast of
# an embedding's table would cost by the table.
_UNTOUCHED = """
    assign batch_norm cast clone embedding empty_like full_like grad group_norm instance_norm
    is_complex is_floating_point is_integer layer_norm numel ones_like shape to_dlpack tolist view
    zeros_like
"""


@lru_cache(1)
def _computing() -> frozenset[str]:
    modules = (_core.ops, _core.functional, _core.linalg)
    names = {name for module in modules for name in dir(module) if not name.endswith("_")}
    operators = (name for names in _FUNCTIONS.values() for name in names.split())
    return frozenset({*names, *operators, "rnn", "deform_conv2d"})


def _functions(operators: Iterable[str]) -> set[str]:
    return {name for operator in operators for name in _FUNCTIONS.get(operator, operator).split()}


@lru_cache(64)
def plan_for(
    level: str, dtype: DataType, promotes: bool, white: frozenset[str], black: frozenset[str]
) -> Plan:
    """Returns the casts for a level, with the user's lists of Paddle's operators."""
    if both := white & black:
        raise ValueError(f"auto_cast: {min(both)!r} is in both custom lists")
    if unknown := _functions(white | black) - _computing():
        warnings.warn(f"auto_cast: umiak has no operator {min(unknown)!r}", stacklevel=4)
    others = DataType.FLOAT32 if level == "OD" else None if promotes or level == "O1" else dtype
    full = {"OD": "", "O1": f"{_ALWAYS_FULL} {_FULL}", "O2": _ALWAYS_FULL}[level]
    return {
        **dict.fromkeys(_computing() - set(_UNTOUCHED.split()), others),
        **dict.fromkeys(_functions(_LOW.split()), dtype),
        **dict.fromkeys(_functions(full.split()), DataType.FLOAT32),
        **dict.fromkeys(_functions(white), dtype),
        **dict.fromkeys(_functions(black), DataType.FLOAT32),
    }
