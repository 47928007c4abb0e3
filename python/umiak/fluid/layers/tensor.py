"""Making tensors, and writing to variables."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from umiak._core import DataType, Tensor, as_dtype, ops
from umiak._graph.mode import default_main_program
from umiak._graph.program import VariableKind
from umiak._parameters.initializer import Initializer
from umiak._parameters.parameter import AttrLike, ParamAttr
from umiak.fluid._mode import beside
from umiak.fluid._variable import constant_attributes
from umiak.fluid.framework import Variable as Variable
from umiak.fluid.layer_helper import LayerHelper
from umiak.fluid.layers._emit import Name, Sizes, apply, constant, sizes
from umiak.utils import unique_name

__all__ = [
    "assign",
    "autoincreased_step_counter",
    "cast",
    "create_global_var",
    "create_parameter",
    "create_tensor",
    "diag",
    "fill_constant",
    "fill_constant_batch_size_like",
    "full_like",
    "gaussian_random",
    "increment",
    "ones",
    "ones_like",
    "range",
    "uniform_random",
    "zeros",
    "zeros_like",
]


def create_tensor(dtype: Any, name: Name = None, persistable: bool = False) -> Tensor:
    """Returns a variable without a value, for a layer to write."""
    helper = LayerHelper("create_tensor", name=name)
    return helper.create_variable(name=helper.name, dtype=dtype, persistable=persistable)


def create_parameter(
    shape: Sequence[int],
    dtype: Any,
    name: Name = None,
    attr: AttrLike = None,
    is_bias: bool = False,
    default_initializer: Initializer | None = None,
) -> Any:
    """Returns a new parameter: by default zeros for a bias, and otherwise Xavier-uniform."""
    helper = LayerHelper("create_parameter", name=name)
    attr = ParamAttr(name) if attr is None else attr
    return helper.create_parameter(attr, shape, dtype, is_bias, default_initializer)


def create_global_var(
    shape: Sequence[int],
    value: float,
    dtype: Any,
    persistable: bool = False,
    force_cpu: bool = False,
    name: Name = None,
) -> Tensor:
    """Returns a variable filled with `value`: at startup if `persistable`, or else in each run."""
    helper = LayerHelper("global_var")
    name = name or unique_name.generate("_generated_var")
    if persistable:
        return helper._persistent(name, shape, dtype, value)
    return fill_constant(shape, dtype, value, out=helper.create_variable(name=name, dtype=dtype))


def assign(input: Any, output: Tensor | None = None) -> Any:
    """Returns a copy of a tensor or a NumPy array, in `output` if that is given."""
    if isinstance(input, Tensor):
        if (
            output is not None
            and not (output._is_symbol() or input._is_symbol())
            and output.persistable
        ):
            return ops.assign(input, output)
        if input._is_symbol() and getattr(input, "type", None) is VariableKind.LOD_TENSOR_ARRAY:
            raise NotImplementedError("assign: umiak does not copy a LoDTensorArray")
        return apply("assign", X=input, Out=output)
    if not isinstance(input, np.ndarray):
        raise TypeError(f"assign: needs a variable or a NumPy array, got {type(input).__name__}")
    dtype = as_dtype(input.dtype)
    fields = {
        DataType.INT32: "int32_values",
        DataType.INT64: "int64_values",
        DataType.BOOL: "bool_values",
    }
    values: dict[str, Any] = {fields.get(dtype, "fp32_values"): input.ravel().tolist()}
    return apply(
        "assign_value", stem="assign", shape=input.shape, dtype=dtype, Out=output, **values
    )


def cast(x: Tensor, dtype: Any) -> Tensor:
    """Returns `x` in another dtype."""
    return apply("cast", X=x, in_dtype=x.dtype, out_dtype=as_dtype(dtype))


def fill_constant(
    shape: Sizes,
    dtype: Any,
    value: float | Tensor,
    force_cpu: bool = False,
    out: Tensor | None = None,
) -> Tensor:
    """Returns a tensor of which every element is `value`, and which stops gradients."""
    filler = {"ValueTensor": value} if isinstance(value, Tensor) else constant_attributes(value)
    with beside(shape, value, out):
        given = sizes(shape, "shape", "ShapeTensor", "ShapeTensorList")
        return constant(apply("fill_constant", dtype=as_dtype(dtype), Out=out, **given, **filler))


def fill_constant_batch_size_like(
    input: Tensor,
    shape: Sequence[int],
    dtype: Any,
    value: float,
    input_dim_idx: int = 0,
    output_dim_idx: int = 0,
    force_cpu: bool = False,
) -> Tensor:
    """`fill_constant`, with one size from `input`: for a ragged one, its number of sequences."""
    return constant(
        apply(
            "fill_constant_batch_size_like",
            Input=input,
            shape=list(shape),
            dtype=as_dtype(dtype),
            input_dim_idx=input_dim_idx,
            output_dim_idx=output_dim_idx,
            **constant_attributes(value),
        )
    )


def zeros(shape: Sizes, dtype: Any, force_cpu: bool = False) -> Tensor:
    """Returns zeros."""
    return fill_constant(shape, dtype, 0)


def ones(shape: Sizes, dtype: Any, force_cpu: bool = False) -> Tensor:
    """Returns ones."""
    return fill_constant(shape, dtype, 1)


def zeros_like(x: Tensor, out: Tensor | None = None) -> Tensor:
    """Returns zeros of x's shape and dtype."""
    return constant(apply("fill_zeros_like", stem="zeros_like", X=x, Out=out))


def ones_like(x: Tensor, out: Tensor | None = None) -> Tensor:
    """Returns ones of x's shape and dtype."""
    return apply("fill_any_like", stem="ones_like", X=x, value=1.0, Out=out)


def full_like(
    input: Tensor,
    fill_value: float,
    out: Tensor | None = None,
    dtype: Any = None,
    device: str | None = None,
    stop_gradient: bool = True,
    name: Name = None,
) -> Tensor:
    """Returns `fill_value` in input's shape, by default as float32, wherever the program runs."""
    out = apply(
        "fill_any_like",
        name,
        stem="full_like",
        X=input,
        value=float(fill_value),
        dtype=as_dtype(dtype or "float32"),
        Out=out,
    )
    out.stop_gradient = stop_gradient
    return out


def range(start: float | Tensor, end: float | Tensor, step: float | Tensor, dtype: Any) -> Tensor:
    """Returns `start`, `start + step` and so on, up to but without `end`."""

    def operand(value: float | Tensor) -> Tensor:
        if not isinstance(value, Tensor):
            return fill_constant([1], dtype, value)
        return value if value.dtype == as_dtype(dtype) else cast(value, dtype)

    with beside(start, end, step):
        return constant(apply("range", Start=operand(start), End=operand(end), Step=operand(step)))


def diag(diagonal: Any) -> Tensor:
    """Returns the square matrix that has a vector as its diagonal."""
    return constant(
        apply("diag", Diagonal=diagonal if isinstance(diagonal, Tensor) else assign(diagonal))
    )


def _random(type: str, shape: Sizes, dtype: Any, seed: int, **attrs: Any) -> Tensor:
    with beside(shape):
        given = sizes(shape, "shape", "ShapeTensor", "ShapeTensorList")
        return apply(type, dtype=as_dtype(dtype), seed=seed, **given, **attrs)


def uniform_random(
    shape: Sizes, dtype: Any = "float32", min: float = -1.0, max: float = 1.0, seed: int = 0
) -> Tensor:
    """Returns draws from [min, max). A seed other than 0 gives the same ones in every run."""
    return _random("uniform_random", shape, dtype, seed, min=float(min), max=float(max))


def gaussian_random(
    shape: Sizes, mean: float = 0.0, std: float = 1.0, seed: int = 0, dtype: Any = "float32"
) -> Tensor:
    """Returns normal draws. A seed other than 0 gives the same ones in every run."""
    return _random("gaussian_random", shape, dtype, seed, mean=float(mean), std=float(std))


def increment(x: Tensor, value: float = 1.0, in_place: bool = True) -> Tensor:
    """Returns `x + value`, by default in `x`."""
    return apply("increment", X=x, step=float(value), Out=x if in_place else None)


def autoincreased_step_counter(counter_name: Name = None, begin: int = 1, step: int = 1) -> Tensor:
    """Returns the counter of that name, which each run advances first, from `begin - 1`."""
    name = counter_name or "@STEP_COUNTER@"
    is_new = not default_main_program().global_block().has_var(name)
    counter = LayerHelper("global_step_counter")._persistent(name, [1], "int64", begin - 1)
    return increment(counter, step) if is_new else counter
