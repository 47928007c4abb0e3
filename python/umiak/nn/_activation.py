"""Activation functions as layers."""

from typing import Any

from umiak._core import Tensor, functional, ops
from umiak.nn._layer import Layer


class _Activation(Layer):
    def __init__(self, name: str | None = None) -> None:
        super().__init__()
        self._name = name

    def _settings(self) -> dict[str, Any]:
        return {}

    def extra_repr(self) -> str:
        settings = {**self._settings(), "name": self._name}
        return ", ".join(f"{key}={value}" for key, value in settings.items() if value is not None)


class _AlongAxis(_Activation):
    def __init__(self, axis: int = -1, name: str | None = None) -> None:
        super().__init__(name)
        self._axis = axis

    def _settings(self) -> dict[str, Any]:
        return {"axis": self._axis}


class Identity(Layer):
    """Returns its input. It takes any arguments, so that it can stand in for another layer."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__()

    def forward(self, input: Any) -> Any:
        return input


class ReLU(_Activation):
    """Applies `functional.relu`."""

    def forward(self, x: Tensor) -> Tensor:
        return functional.relu(x)


class Tanh(_Activation):
    """Applies `tanh`."""

    def forward(self, x: Tensor) -> Tensor:
        return ops.tanh(x)


class Sigmoid(_Activation):
    """Applies `functional.sigmoid`."""

    def forward(self, x: Tensor) -> Tensor:
        return functional.sigmoid(x)


class LogSigmoid(_Activation):
    """Applies `functional.log_sigmoid`."""

    def forward(self, x: Tensor) -> Tensor:
        return functional.log_sigmoid(x)


class Softmax(_AlongAxis):
    """Applies `functional.softmax`."""

    def forward(self, x: Tensor) -> Tensor:
        return functional.softmax(x, self._axis)


class LogSoftmax(_AlongAxis):
    """Applies `functional.log_softmax`."""

    def forward(self, x: Tensor) -> Tensor:
        return functional.log_softmax(x, self._axis)
