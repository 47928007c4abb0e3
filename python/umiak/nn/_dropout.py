"""Layers that drop random parts of their input in training."""

from collections.abc import Sequence

from umiak._core import Tensor, functional
from umiak.nn._layer import Layer


class _Dropout(Layer):
    _shown: tuple[str, ...] = ("p",)

    def __init__(self, p: float, name: str | None) -> None:
        super().__init__()
        self.p, self.name = p, name

    def extra_repr(self) -> str:
        keys = (*self._shown, "name") if self.name else self._shown
        return ", ".join(f"{key}={getattr(self, key)}" for key in keys)


class Dropout(_Dropout):
    """Applies `functional.dropout`."""

    _shown = ("p", "axis", "mode", "inplace")

    def __init__(
        self,
        p: float = 0.5,
        inplace: bool = False,
        axis: int | Sequence[int] | None = None,
        mode: str = "upscale_in_train",
        name: str | None = None,
    ) -> None:
        super().__init__(p, name)
        self.inplace, self.axis, self.mode = inplace, axis, mode

    def forward(self, input: Tensor) -> Tensor:
        return functional.dropout(input, self.p, self.axis, self.training, self.inplace, self.mode)


class Dropout2D(_Dropout):
    """Applies `functional.dropout2d`."""

    _shown = ("p", "data_format")

    def __init__(self, p: float = 0.5, data_format: str = "NCHW", name: str | None = None) -> None:
        super().__init__(p, name)
        self.data_format = data_format

    def forward(self, input: Tensor) -> Tensor:
        return functional.dropout2d(input, self.p, self.training, self.data_format)


class Dropout3D(_Dropout):
    """Applies `functional.dropout3d`."""

    _shown = ("p", "data_format")

    def __init__(self, p: float = 0.5, data_format: str = "NCDHW", name: str | None = None) -> None:
        super().__init__(p, name)
        self.data_format = data_format

    def forward(self, input: Tensor) -> Tensor:
        return functional.dropout3d(input, self.p, self.training, self.data_format)


class AlphaDropout(_Dropout):
    """Applies `functional.alpha_dropout`."""

    def __init__(self, p: float = 0.5, name: str | None = None) -> None:
        super().__init__(p, name)

    def forward(self, input: Tensor) -> Tensor:
        return functional.alpha_dropout(input, self.p, self.training)


class FeatureAlphaDropout(_Dropout):
    """Applies `functional.feature_alpha_dropout`."""

    def __init__(self, p: float = 0.5, name: str | None = None) -> None:
        super().__init__(p, name)

    def forward(self, input: Tensor) -> Tensor:
        return functional.feature_alpha_dropout(input, self.p, self.training)
