"""Activation functions as layers."""

from collections.abc import Callable, Sequence
from typing import Any

from umiak._composed.shapes import unflatten
from umiak._core import Tensor, ops
from umiak._parameters.initializer import Constant
from umiak._parameters.parameter import AttrLike
from umiak.nn import functional
from umiak.nn._keywords import also, second_name
from umiak.nn._layer import Layer


def activation_named(owner: str, name: str) -> Callable[[Tensor], Tensor]:
    """Returns the functional of that name, or of that operator's, such as `hard_swish`."""
    function: Callable[[Tensor], Tensor] | None = getattr(
        functional, name, getattr(functional, name.replace("_", ""), None)
    )
    if function is None:
        raise ValueError(f"{owner}: there is no activation named {name!r}")
    return function


class _Activation(Layer):
    """Keeps each setting in a private field of its name, as Paddle does."""

    def __init__(self, name: str | None = None, **settings: Any) -> None:
        super().__init__()
        self._name, self._setting_names = name, tuple(settings)
        for key, value in settings.items():
            setattr(self, f"_{key}", value)

    def extra_repr(self) -> str:
        shown = {key: getattr(self, f"_{key}") for key in (*self._setting_names, "name")}
        return ", ".join(f"{key}={value}" for key, value in shown.items() if value is not None)


class _Plain(_Activation):
    def __init__(self, name: str | None = None) -> None:
        super().__init__(name)


class _AlongAxis(_Activation):
    @also(dim="axis")
    def __init__(self, axis: int = -1, name: str | None = None) -> None:
        super().__init__(name, axis=axis)


class Identity(Layer):
    """Returns its input. It takes any arguments, so that it can stand in for another layer."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__()

    def forward(self, input: Any) -> Any:
        return input


class Flatten(Layer):
    """Applies `flatten`, by default to all axes but the first."""

    def __init__(self, start_axis: int = 1, stop_axis: int = -1) -> None:
        super().__init__()
        self.start_axis, self.stop_axis = start_axis, stop_axis

    def forward(self, input: Tensor) -> Tensor:
        return ops.flatten(input, self.start_axis, self.stop_axis)


class Unflatten(Layer):
    """Divides an axis into several of the given sizes."""

    def __init__(self, axis: int, shape: Sequence[Any] | Tensor, name: str | None = None) -> None:
        super().__init__()
        self.axis, self.shape, self.name = axis, shape, name

    def forward(self, input: Tensor) -> Tensor:
        return unflatten(input, self.axis, self.shape)

    def extra_repr(self) -> str:
        return f"axis={self.axis}, shape={self.shape}"


class ReLU(_Plain):
    """Applies `functional.relu`."""

    def forward(self, x: Tensor) -> Tensor:
        return functional.relu(x)


class Tanh(_Plain):
    """Applies `tanh`."""

    def forward(self, x: Tensor) -> Tensor:
        return ops.tanh(x)


class Sigmoid(_Plain):
    """Applies `functional.sigmoid`."""

    def forward(self, x: Tensor) -> Tensor:
        return functional.sigmoid(x)


class LogSigmoid(_Plain):
    """Applies `functional.log_sigmoid`."""

    def forward(self, x: Tensor) -> Tensor:
        return functional.log_sigmoid(x)


class Softmax(_AlongAxis):
    """Applies `functional.softmax`."""

    def forward(self, x: Tensor) -> Tensor:
        return functional.softmax(x, self._axis)


class Softmax2D(_Plain):
    """Applies `functional.softmax` to the channels of an image, or of a batch of them."""

    def forward(self, x: Tensor) -> Tensor:
        if x.ndim not in (3, 4):
            raise AssertionError(f"Softmax2D: needs an input of rank 3 or 4, got shape {x.shape}")
        return functional.softmax(x, -3)


class LogSoftmax(_AlongAxis):
    """Applies `functional.log_softmax`."""

    def forward(self, x: Tensor) -> Tensor:
        return functional.log_softmax(x, self._axis)


class GLU(_AlongAxis):
    """Applies `functional.glu`."""

    dim = second_name("_axis")

    @also(input="x")
    def forward(self, x: Tensor) -> Tensor:
        return functional.glu(x, self._axis)


class ReLU6(_Plain):
    """Applies `functional.relu6`."""

    def forward(self, x: Tensor) -> Tensor:
        return functional.relu6(x)


class Swish(_Plain):
    """Applies `functional.swish`."""

    def forward(self, x: Tensor) -> Tensor:
        return functional.swish(x)


class Mish(_Plain):
    """Applies `functional.mish`."""

    def forward(self, x: Tensor) -> Tensor:
        return functional.mish(x)


class Hardsigmoid(_Plain):
    """Applies `functional.hardsigmoid`."""

    def forward(self, x: Tensor) -> Tensor:
        return functional.hardsigmoid(x)


class Hardswish(_Plain):
    """Applies `functional.hardswish`."""

    def forward(self, x: Tensor) -> Tensor:
        return functional.hardswish(x)


class Softsign(_Plain):
    """Applies `functional.softsign`."""

    def forward(self, x: Tensor) -> Tensor:
        return functional.softsign(x)


class Tanhshrink(_Plain):
    """Applies `functional.tanhshrink`."""

    def forward(self, x: Tensor) -> Tensor:
        return functional.tanhshrink(x)


class GELU(_Activation):
    """Applies `functional.gelu`."""

    def __init__(self, approximate: bool | str = False, name: str | None = None) -> None:
        super().__init__(name, approximate=approximate)

    def forward(self, x: Tensor) -> Tensor:
        return functional.gelu(x, self._approximate)


class Silu(_Activation):
    """Applies `functional.silu`."""

    def __init__(self, inplace: bool = False, name: str | None = None) -> None:
        super().__init__(name, inplace=inplace)

    def forward(self, x: Tensor) -> Tensor:
        return functional.silu(x, self._inplace)


class LeakyReLU(_Activation):
    """Applies `functional.leaky_relu`."""

    def __init__(self, negative_slope: float = 0.01, name: str | None = None) -> None:
        super().__init__(name, negative_slope=negative_slope)

    def forward(self, x: Tensor) -> Tensor:
        return functional.leaky_relu(x, self._negative_slope)


class ELU(_Activation):
    """Applies `functional.elu`."""

    def __init__(self, alpha: float = 1.0, name: str | None = None) -> None:
        super().__init__(name, alpha=alpha)

    def forward(self, x: Tensor) -> Tensor:
        return functional.elu(x, self._alpha)


class CELU(_Activation):
    """Applies `functional.celu`."""

    def __init__(self, alpha: float = 1.0, name: str | None = None) -> None:
        super().__init__(name, alpha=alpha)

    def forward(self, x: Tensor) -> Tensor:
        return functional.celu(x, self._alpha)


class SELU(_Activation):
    """Applies `functional.selu`."""

    def __init__(
        self,
        scale: float = 1.0507009873554805,
        alpha: float = 1.6732632423543772,
        name: str | None = None,
    ) -> None:
        super().__init__(name, scale=scale, alpha=alpha)

    def forward(self, x: Tensor) -> Tensor:
        return functional.selu(x, self._scale, self._alpha)


class Hardtanh(_Activation):
    """Applies `functional.hardtanh`."""

    def __init__(self, min: float = -1.0, max: float = 1.0, name: str | None = None) -> None:
        super().__init__(name, min=min, max=max)

    def forward(self, x: Tensor) -> Tensor:
        return functional.hardtanh(x, self._min, self._max)


class Softplus(_Activation):
    """Applies `functional.softplus`."""

    def __init__(self, beta: float = 1, threshold: float = 20, name: str | None = None) -> None:
        super().__init__(name, beta=beta, threshold=threshold)

    def forward(self, x: Tensor) -> Tensor:
        return functional.softplus(x, self._beta, self._threshold)


class Hardshrink(_Activation):
    """Applies `functional.hardshrink`."""

    lambd = second_name("_threshold")

    @also(lambd="threshold")
    def __init__(self, threshold: float = 0.5, name: str | None = None) -> None:
        super().__init__(name, threshold=threshold)

    @also(input="x")
    def forward(self, x: Tensor) -> Tensor:
        return functional.hardshrink(x, self._threshold)


class Softshrink(_Activation):
    """Applies `functional.softshrink`."""

    lambd = second_name("_threshold")

    @also(lambd="threshold")
    def __init__(self, threshold: float = 0.5, name: str | None = None) -> None:
        super().__init__(name, threshold=threshold)

    @also(input="x")
    def forward(self, x: Tensor) -> Tensor:
        return functional.softshrink(x, self._threshold)


class ThresholdedReLU(_Activation):
    """Applies `functional.thresholded_relu`."""

    def __init__(self, threshold: float = 1.0, value: float = 0.0, name: str | None = None) -> None:
        super().__init__(name, threshold=threshold, value=value)

    def forward(self, x: Tensor) -> Tensor:
        return functional.thresholded_relu(x, self._threshold, self._value)


class PReLU(_Activation):
    """Applies `functional.prelu` with one learned slope, or one for each channel."""

    def __init__(
        self,
        num_parameters: int = 1,
        init: float = 0.25,
        weight_attr: AttrLike = None,
        data_format: str = "NCHW",
        name: str | None = None,
    ) -> None:
        super().__init__(name, num_parameters=num_parameters, data_format=data_format, init=init)
        self._dtype, self._weight_attr = ops.get_default_dtype(), weight_attr
        self._weight = self.create_parameter(
            [num_parameters], weight_attr, default_initializer=Constant(init)
        )

    def forward(self, x: Tensor) -> Tensor:
        return functional.prelu(x, self._weight, self._data_format)


class Maxout(_Activation):
    """Applies `functional.maxout`."""

    def __init__(self, groups: int, axis: int = 1, name: str | None = None) -> None:
        super().__init__(name, groups=groups, axis=axis)

    def forward(self, x: Tensor) -> Tensor:
        return functional.maxout(x, self._groups, self._axis)


class RReLU(_Activation):
    """Applies `functional.rrelu`."""

    def __init__(self, lower: float = 1 / 8, upper: float = 1 / 3, name: str | None = None) -> None:
        super().__init__(name, lower=lower, upper=upper)

    def forward(self, x: Tensor) -> Tensor:
        return functional.rrelu(x, self._lower, self._upper, self.training)
