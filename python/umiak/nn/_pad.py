"""Layers that give their input margins."""

from collections.abc import Sequence
from numbers import Integral
from typing import Any, ClassVar, TypeAlias

from umiak._core import Tensor, functional
from umiak.nn._keywords import also
from umiak.nn._layer import Layer

Padding: TypeAlias = int | Sequence[int] | Tensor


class _Pad(Layer):
    _axes: ClassVar[int]

    def __init__(
        self, padding: Padding, mode: str, value: float, data_format: str, name: str | None
    ) -> None:
        super().__init__()
        self.padding: Any = [padding] * 2 * self._axes if isinstance(padding, Integral) else padding
        self._mode, self.value, self._data_format, self._name = mode, value, data_format, name

    @also(input="x")
    def forward(self, x: Tensor) -> Tensor:
        return functional.pad(x, self.padding, self._mode, self.value, self._data_format)

    def extra_repr(self) -> str:
        return (
            f"padding={self.padding}, mode={self._mode}, value={self.value}, "
            f"data_format={self._data_format}"
        )


class Pad1D(_Pad):
    """Applies `functional.pad` with one amount, or [left, right]."""

    _axes = 1

    def __init__(
        self,
        padding: Padding,
        mode: str = "constant",
        value: float = 0.0,
        data_format: str = "NCL",
        name: str | None = None,
    ) -> None:
        super().__init__(padding, mode, value, data_format, name)


class Pad2D(_Pad):
    """Applies `functional.pad` with one amount, or [left, right, top, bottom]."""

    _axes = 2

    def __init__(
        self,
        padding: Padding,
        mode: str = "constant",
        value: float = 0.0,
        data_format: str = "NCHW",
        name: str | None = None,
    ) -> None:
        super().__init__(padding, mode, value, data_format, name)


class Pad3D(_Pad):
    """Applies `functional.pad` with one amount, or [left, right, top, bottom, front, back]."""

    _axes = 3

    def __init__(
        self,
        padding: Padding,
        mode: str = "constant",
        value: float = 0.0,
        data_format: str = "NCDHW",
        name: str | None = None,
    ) -> None:
        super().__init__(padding, mode, value, data_format, name)


class ZeroPad1D(Pad1D):
    """A `Pad1D` that pads with zeros."""

    def __init__(self, padding: Padding, data_format: str = "NCL", name: str | None = None) -> None:
        super().__init__(padding, "constant", 0.0, data_format, name)


class ZeroPad2D(Pad2D):
    """A `Pad2D` that pads with zeros."""

    def __init__(
        self, padding: Padding, data_format: str = "NCHW", name: str | None = None
    ) -> None:
        super().__init__(padding, "constant", 0.0, data_format, name)


class ZeroPad3D(Pad3D):
    """A `Pad3D` that pads with zeros."""

    def __init__(
        self, padding: Padding, data_format: str = "NCDHW", name: str | None = None
    ) -> None:
        super().__init__(padding, "constant", 0.0, data_format, name)


class ConstantPad1D(Pad1D):
    """A `Pad1D` that pads with `value`."""

    def __init__(
        self, padding: Padding, value: float, data_format: str = "NCL", name: str | None = None
    ) -> None:
        super().__init__(padding, "constant", value, data_format, name)


class ConstantPad2D(Pad2D):
    """A `Pad2D` that pads with `value`."""

    def __init__(
        self, padding: Padding, value: float, data_format: str = "NCHW", name: str | None = None
    ) -> None:
        super().__init__(padding, "constant", value, data_format, name)


class ConstantPad3D(Pad3D):
    """A `Pad3D` that pads with `value`."""

    def __init__(
        self, padding: Padding, value: float, data_format: str = "NCDHW", name: str | None = None
    ) -> None:
        super().__init__(padding, "constant", value, data_format, name)


class ReflectionPad1D(Pad1D):
    """A `Pad1D` that pads with a mirror image."""

    def __init__(self, padding: Padding, data_format: str = "NCL", name: str | None = None) -> None:
        super().__init__(padding, "reflect", 0.0, data_format, name)


class ReflectionPad2D(Pad2D):
    """A `Pad2D` that pads with a mirror image."""

    def __init__(
        self, padding: Padding, data_format: str = "NCHW", name: str | None = None
    ) -> None:
        super().__init__(padding, "reflect", 0.0, data_format, name)


class ReflectionPad3D(Pad3D):
    """A `Pad3D` that pads with a mirror image."""

    def __init__(
        self, padding: Padding, data_format: str = "NCDHW", name: str | None = None
    ) -> None:
        super().__init__(padding, "reflect", 0.0, data_format, name)


class ReplicationPad1D(Pad1D):
    """A `Pad1D` that pads with the edge."""

    def __init__(self, padding: Padding, data_format: str = "NCL", name: str | None = None) -> None:
        super().__init__(padding, "replicate", 0.0, data_format, name)


class ReplicationPad2D(Pad2D):
    """A `Pad2D` that pads with the edge."""

    def __init__(
        self, padding: Padding, data_format: str = "NCHW", name: str | None = None
    ) -> None:
        super().__init__(padding, "replicate", 0.0, data_format, name)


class ReplicationPad3D(Pad3D):
    """A `Pad3D` that pads with the edge."""

    def __init__(
        self, padding: Padding, data_format: str = "NCDHW", name: str | None = None
    ) -> None:
        super().__init__(padding, "replicate", 0.0, data_format, name)


class CircularPad1D(Pad1D):
    """A `Pad1D` that pads with the opposite side."""

    def __init__(self, padding: Padding, data_format: str = "NCL", name: str | None = None) -> None:
        super().__init__(padding, "circular", 0.0, data_format, name)


class CircularPad2D(Pad2D):
    """A `Pad2D` that pads with the opposite side."""

    def __init__(
        self, padding: Padding, data_format: str = "NCHW", name: str | None = None
    ) -> None:
        super().__init__(padding, "circular", 0.0, data_format, name)


class CircularPad3D(Pad3D):
    """A `Pad3D` that pads with the opposite side."""

    def __init__(
        self, padding: Padding, data_format: str = "NCDHW", name: str | None = None
    ) -> None:
        super().__init__(padding, "circular", 0.0, data_format, name)
