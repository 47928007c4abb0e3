"""The checks with which toolkits open their own operators. As in Paddle, only programs are checked:
an eager op checks its own operands."""

from collections.abc import Collection
from typing import Any

from umiak._core import Tensor, as_dtype, dtype_name
from umiak._graph.mode import in_dynamic_mode

__all__ = ["check_dtype", "check_type", "check_variable_and_dtype", "convert_dtype"]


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


def _refuse(op: str, name: str, expected: object, found: str, advice: str) -> None:
    raise TypeError(f"{op}: {name} must be {expected}, got {found}. {advice}".rstrip(". "))
