"""`fleet`'s way to ask for what `amp.decorate` calls `master_grad`."""

from typing import Any

from umiak._parameters.parameter import keep_master_grad
from umiak.distributed.fleet._optimizers import OptimizerWrapper
from umiak.nn._layer import Layer

__all__ = ["MixPrecisionLayer", "MixPrecisionOptimizer", "MixPrecisionScaler"]


class MixPrecisionLayer(Layer):
    """Has the parameters of 16 bits collect gradients in float32, as their `grad`."""

    def __init__(self, layers: Layer, dtype: str = "float16") -> None:
        if dtype not in ("float16", "bfloat16"):
            raise ValueError(f"MixPrecisionLayer: dtype must be float16 or bfloat16, got {dtype!r}")
        super().__init__(f"{layers.full_name()}_mix_precision")
        self._layers = layers
        for param in layers.parameters():
            keep_master_grad(param)

    def forward(self, *inputs: Any, **kwargs: Any) -> Any:
        return self._layers(*inputs, **kwargs)

    def state_dict(self, *args: Any, **kwargs: Any) -> Any:
        """Returns the wrapped layer's state."""
        return self._layers.state_dict(*args, **kwargs)

    def set_state_dict(self, *args: Any, **kwargs: Any) -> Any:
        """Sets the wrapped layer's state."""
        return self._layers.set_state_dict(*args, **kwargs)


class MixPrecisionOptimizer(OptimizerWrapper):
    """The optimizer itself, which takes a gradient of any floating dtype."""


def MixPrecisionScaler(scaler: Any) -> Any:
    """Returns the scaler, which takes a gradient of any floating dtype."""
    return scaler
