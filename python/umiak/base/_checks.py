"""The checks with which toolkits open their own operators. As in Paddle, only programs are checked:
an eager op checks its own operands."""

from collections.abc import Collection
from typing import Any

from umiak._core import Tensor, as_dtype, dtype_name
from umiak._graph.mode import in_dynamic_mode

__all__ = ["check_dtype", "check_shape", "check_type", "check_variable_and_dtype", "convert_dtype"]


def convert_dtype(dtype: Any) -> str:
    """Returns NumPy's name for a dtype, which for bfloat16 is "uint16"."""
    return dtype_name(as_dtype(dtype)).replace("bfloat16", "uint16")


def check_type(
    input: Any, input_name: str, expected_type: Any, op_name: str, extra_message: str = ""
) -> None:
    """Raises a TypeError unless `input` is of one of the types."""
    if not in_dynamic_mode() and not isinstance(input, expected_type):
        _refuse(op_name, input_name, expected_type, type(input).__name__, extra_message)


def check_dtype(
    input_dtype: Any,
    input_name: str,
    expected_dtype: Collection[str],
    op_name: str,
    extra_message: str = "",
) -> None:
    """Raises a TypeError unless the dtype has one of the names."""
    if not in_dynamic_mode() and (name := convert_dtype(input_dtype)) not in expected_dtype:
        _refuse(op_name, input_name, expected_dtype, name, extra_message)


def check_variable_and_dtype(
    input: Any,
    input_name: str,
    expected_dtype: Collection[str],
    op_name: str,
    extra_message: str = "",
) -> None:
    """Raises a TypeError unless `input` is a tensor whose dtype has one of the names."""
    if not in_dynamic_mode():
        check_type(input, input_name, Tensor, op_name, extra_message)
        check_dtype(input.dtype, input_name, expected_dtype, op_name, extra_message)


def check_shape(
    shape: Any,
    op_name: str,
    expected_shape_type: Any = list | tuple | Tensor,
    expected_element_type: Any = int | Tensor,
    expected_tensor_dtype: Collection[str] = ("int32", "int64"),
) -> None:
    """Raises a TypeError unless `shape` is a tensor of integers, or a list of them."""
    check_type(shape, "shape", expected_shape_type, op_name)
    for size in [shape] if isinstance(shape, Tensor) else shape:
        check_type(size, "each size", expected_element_type, op_name)
        if isinstance(size, Tensor):
            check_dtype(size.dtype, "each size", expected_tensor_dtype, op_name)


def _refuse(op: str, name: str, expected: object, found: str, advice: str) -> None:
    raise TypeError(f"{op}: {name} must be {expected}, got {found}. {advice}".rstrip(". "))
