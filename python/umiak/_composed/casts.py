"""The methods that are named after a dtype."""

from __future__ import annotations

from collections.abc import Callable

from umiak._core import Tensor


def _cast_to(name: str, dtype: str) -> Callable[[Tensor], Tensor]:
    def cast(self: Tensor) -> Tensor:
        return self.astype(dtype)

    cast.__name__ = cast.__qualname__ = name
    cast.__doc__ = f"Returns itself if it is {dtype}, and otherwise a copy that is."
    return cast


def type_as(self: Tensor, other: Tensor) -> Tensor:
    """Returns itself if it has the dtype of `other`, and otherwise a copy that has."""
    return self.astype(other.dtype)


bfloat16 = _cast_to("bfloat16", "bfloat16")
bool = _cast_to("bool", "bool")
byte = _cast_to("byte", "uint8")
cdouble = _cast_to("cdouble", "complex128")
cfloat = _cast_to("cfloat", "complex64")
char = _cast_to("char", "int8")
complex64 = _cast_to("complex64", "complex64")
complex128 = _cast_to("complex128", "complex128")
double = _cast_to("double", "float64")
float = _cast_to("float", "float32")
float16 = _cast_to("float16", "float16")
float32 = _cast_to("float32", "float32")
float64 = _cast_to("float64", "float64")
half = _cast_to("half", "float16")
int = _cast_to("int", "int32")
int8 = _cast_to("int8", "int8")
int16 = _cast_to("int16", "int16")
int32 = _cast_to("int32", "int32")
int64 = _cast_to("int64", "int64")
long = _cast_to("long", "int64")
short = _cast_to("short", "int16")
uint8 = _cast_to("uint8", "uint8")
