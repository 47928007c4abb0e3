"""The range and precision of each dtype."""

from typing import Any

from umiak._core import as_dtype, dtype_name

# The bits of the fraction and of the exponent.
_FORMATS = {"float16": (10, 5), "bfloat16": (7, 8), "float32": (23, 8), "float64": (52, 11)}
_FORMATS |= {"complex64": _FORMATS["float32"], "complex128": _FORMATS["float64"]}


class _Limits:
    def __repr__(self) -> str:
        fields = ", ".join(f"{name}={value}" for name, value in vars(self).items())
        return f"paddle.{type(self).__name__}({fields})"


class finfo(_Limits):
    """The limits of a floating dtype, or of the parts of a complex one."""

    def __init__(self, dtype: Any = None, *, type: Any = None) -> None:
        name = dtype_name(as_dtype(type if dtype is None else dtype))
        if name not in _FORMATS:
            raise ValueError(f"finfo: needs a floating or complex dtype, got {name}")
        fraction, exponent = _FORMATS[name]
        bias = 2 ** (exponent - 1) - 1
        self.eps: float = 2.0**-fraction
        self.max: float = (2 - self.eps) * 2.0**bias
        self.min = -self.max
        self.tiny: float = 2.0 ** (1 - bias)
        self.smallest_normal = self.tiny
        self.resolution: float = 10.0 ** (1 - len(str(2**fraction)))
        self.bits = (1 + exponent + fraction) * (2 if name.startswith("complex") else 1)
        self.dtype = name


class iinfo(_Limits):
    """The limits of an integer dtype."""

    def __init__(self, dtype: Any) -> None:
        name = dtype_name(as_dtype(dtype))
        if "int" not in name:
            raise ValueError(f"iinfo: needs an integer dtype, got {name}")
        self.bits = int(name.partition("int")[2])
        self.min: int = 0 if name.startswith("u") else -(2 ** (self.bits - 1))
        self.max: int = self.min + 2**self.bits - 1
        self.dtype = name
