"""Rules for a parameter's first value. A seed of 0 is the startup program's `random_seed`."""

import math
from typing import Any

from umiak import _core
from umiak._core import DataType, Tensor, ops
from umiak._graph.mode import default_main_program, in_dynamic_mode
from umiak._parameters import initializer
from umiak._parameters.initializer import Initializer, Shape

__all__ = [
    "MSRA",
    "Constant",
    "ConstantInitializer",
    "Initializer",
    "MSRAInitializer",
    "Normal",
    "NormalInitializer",
    "NumpyArrayInitializer",
    "TruncatedNormal",
    "TruncatedNormalInitializer",
    "Uniform",
    "UniformInitializer",
    "Xavier",
    "XavierInitializer",
]


def _draw(type: str, shape: Shape, dtype: DataType, seed: int, **attrs: Any) -> Tensor:
    program = default_main_program()
    attrs.update(shape=list(shape), dtype=dtype, seed=seed or program.random_seed)
    out = ops.empty(shape, dtype)
    if in_dynamic_mode():
        _core.apply_operator(type, {}, {"Out": out}, attrs)
    else:
        program.current_block().append_op(type, {}, {"Out": out}, attrs)
    return out


class Constant(initializer.Constant):
    """Every element is `value`. `force_cpu` has no effect on the result."""

    def __init__(self, value: float = 0.0, force_cpu: bool = False) -> None:
        super().__init__(value)


class NumpyArrayInitializer(initializer.Assign):
    """A copy of an array."""


class Uniform(Initializer):
    """Uniform in [low, high). Every `diag_step + 1`th of the first `diag_num` is `diag_val`."""

    def __init__(
        self,
        low: float = -1.0,
        high: float = 1.0,
        seed: int = 0,
        diag_num: int = 0,
        diag_step: int = 0,
        diag_val: float = 1.0,
    ) -> None:
        if low > high:
            raise ValueError(f"Uniform: low must not exceed high, got {low} and {high}")
        self._low, self._high, self._seed = low, high, seed
        self._diagonal, self._diag_val = [i * (diag_step + 1) for i in range(diag_num)], diag_val

    def _sample(self, shape: Shape, dtype: DataType) -> Tensor:
        out = _draw("uniform_random", shape, dtype, self._seed, min=self._low, max=self._high)
        if not self._diagonal:
            return out
        return (
            out.flatten()
            .index_fill(ops.to_tensor(self._diagonal), 0, self._diag_val)
            .reshape(shape)
        )


class Normal(Initializer):
    """Normally distributed."""

    _TYPE = "gaussian_random"

    def __init__(self, loc: float = 0.0, scale: float = 1.0, seed: int = 0) -> None:
        self._mean, self._std_dev, self._seed = loc, scale, seed

    def _sample(self, shape: Shape, dtype: DataType) -> Tensor:
        return _draw(self._TYPE, shape, dtype, self._seed, mean=self._mean, std=self._std_dev)


class TruncatedNormal(Normal):
    """Normally distributed within two deviations of the mean."""

    _TYPE = "truncated_gaussian_random"


class Xavier(Initializer):
    """Of variance `2 / (fan_in + fan_out)`."""

    def __init__(
        self,
        uniform: bool = True,
        fan_in: int | None = None,
        fan_out: int | None = None,
        seed: int = 0,
    ) -> None:
        self._uniform, self._fan_in, self._fan_out, self._seed = uniform, fan_in, fan_out, seed

    def _sample(self, shape: Shape, dtype: DataType) -> Tensor:
        fans = zip((self._fan_in, self._fan_out), initializer._fans(shape), strict=True)
        std = math.sqrt(2 / (sum(own if given is None else given for given, own in fans) or 1))
        if self._uniform:
            return Uniform(-math.sqrt(3) * std, math.sqrt(3) * std, self._seed)._sample(
                shape, dtype
            )
        return Normal(0.0, std, self._seed)._sample(shape, dtype)


class MSRA(Xavier):
    """Of variance `2 / fan_in`."""

    def __init__(self, uniform: bool = True, fan_in: int | None = None, seed: int = 0) -> None:
        super().__init__(uniform, fan_in, 0, seed)


ConstantInitializer = Constant
MSRAInitializer = MSRA
NormalInitializer = Normal
TruncatedNormalInitializer = TruncatedNormal
UniformInitializer = Uniform
XavierInitializer = Xavier
