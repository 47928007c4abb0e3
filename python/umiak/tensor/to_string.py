"""Tensors as text, laid out as Paddle lays them out."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from umiak._core import DataType, Tensor, dtype_name
from umiak._graph.mode import mode_guard

__all__ = ["set_printoptions"]

_INDENT = " " * len("Tensor(")


@dataclass(frozen=True)
class _Options:
    precision: int = 8
    threshold: int = 1000
    edgeitems: int = 3
    sci_mode: bool = False
    linewidth: int = 80


_options = _Options()


def set_printoptions(
    precision: int | None = None,
    threshold: int | None = None,
    edgeitems: int | None = None,
    sci_mode: bool | None = None,
    linewidth: int | None = None,
) -> None:
    """Changes how tensors print. Above `threshold` elements, each end shows `edgeitems`."""
    global _options
    changes: dict[str, Any] = {name: value for name, value in locals().items() if value is not None}
    for name, value in changes.items():
        kind = bool if name == "sci_mode" else int
        if not isinstance(value, kind):
            raise TypeError(f"set_printoptions: {name} must be {kind.__name__}, got {value!r}")
        if value < 0:
            raise ValueError(f"set_printoptions: {name} must not be negative, got {value}")
    _options = replace(_options, **changes)


def format_tensor(tensor: Tensor) -> str:
    """Returns the text of `repr(tensor)`."""
    if tensor._is_symbol():
        kind = "persist var" if tensor.persistable else "var"
        return (
            f"{kind} {tensor.name} : shape={list(tensor.shape)}, "
            f"dtype={dtype_name(tensor.dtype)}, stop_gradient={tensor.stop_gradient}"
        )
    head = (
        f"Tensor(shape={list(tensor.shape)}, dtype={dtype_name(tensor.dtype)}, "
        f"place={tensor.place}, stop_gradient={tensor.stop_gradient},"
    )
    return f"{head}\n{_INDENT}{_format_values(tensor, _INDENT)})"


def format_parts(tensor: Tensor, parts: dict[str, Tensor]) -> str:
    """Returns the text of a sparse tensor, which shows its indices and values."""
    lines = [
        f"Tensor(shape={list(tensor.shape)}, dtype={tensor.dtype}, place={tensor.place}, "
        f"stop_gradient={tensor.stop_gradient}"
    ]
    for name, part in parts.items():
        label = f"{_INDENT}{name}="
        lines.append(label + _format_values(part, label))
    return ", \n".join(lines) + ")"


def _format_values(tensor: Tensor, prefix: str) -> str:
    with mode_guard(dynamic=True):
        values = tensor.detach().to_dense()
        if values.dtype == DataType.BFLOAT16:
            values = values.astype("float32")
    return _format_array(values.numpy(), prefix)


def _format_array(array: NDArray[Any], prefix: str) -> str:
    shown: list[str] = []

    def measure(element: Any) -> str:
        shown.append(_format_number(element.item()))
        return shown[-1]

    def lay_out(formatter: Any) -> str:
        return np.array2string(
            array,
            max_line_width=_options.linewidth,
            separator=", ",
            prefix=prefix,
            formatter={"all": formatter},
            threshold=_options.threshold,
            edgeitems=_options.edgeitems,
        )

    # The first pass finds the elements that a summary shows, which alone set the column's width.
    lay_out(measure)
    width = max(map(len, shown), default=0)
    signed = any(text.startswith("-") for text in shown)

    def pad(element: Any) -> str:
        text = _format_number(element.item())
        needs_gap = signed and len(text) < width and not text.startswith("-")
        return (" " * needs_gap + text).ljust(width)

    return lay_out(pad)


def _format_number(number: complex) -> str:
    style = f".{_options.precision}{'e' if _options.sci_mode else 'f'}"
    if isinstance(number, complex):
        return f"({number.real:{style}}{number.imag:+{style}}j)"
    if isinstance(number, float):
        whole = number.is_integer() and not _options.sci_mode
        return f"{number:.0f}." if whole else f"{number:{style}}"
    return str(number)
