"""Rules for a parameter's first value. `umiak.nn.initializer` is their public home."""

import math
from collections.abc import Sequence
from typing import Any

from umiak import _core
from umiak._core import DataType, Tensor, ops
from umiak._graph.mode import default_main_program
from umiak._runtime.arguments import require_count

Shape = Sequence[int]


class _Unfilled(Tensor):
    """A variable that the startup program computes. It has no value in a scope to overwrite."""

    def set_value(self, value: Any) -> None:
        source = value if isinstance(value, Tensor) else ops.to_tensor(value)
        if (source.shape, source.dtype) != (self.shape, self.dtype):
            raise ValueError(
                f"set_value: the tensor is {self.dtype}{self.shape} "
                f"and the value {source.dtype}{source.shape}"
            )
        ops.assign(source, self)


class Initializer:
    """A function from a shape and a dtype to values. Calling it on a tensor fills that tensor.

    A subclass defines a `forward` that fills a tensor. In static mode that is a variable of the
    startup program, and `block` is that program's.
    """

    def _first_value(self, shape: Shape, dtype: DataType) -> Tensor:
        """Returns new values, through a subclass's own `forward` or `__call__` if it has one."""
        kind = type(self)
        if kind.forward is Initializer.forward and kind.__call__ is Initializer.__call__:
            return self._sample(shape, dtype)
        values = ops.zeros(shape, dtype)
        if values._is_symbol():
            self(_Unfilled(values), default_main_program().current_block())
        else:
            self(values)
        return values

    def _shape_for(self, shape: Shape) -> Shape:
        """Returns the shape of a new parameter that was asked to have this one."""
        return shape

    def _sample(self, shape: Shape, dtype: DataType) -> Tensor:
        raise NotImplementedError(f"{type(self).__name__}: an initializer must define forward")

    def forward(self, param: Tensor, block: object = None) -> None:
        """Overwrites `param` with new values."""
        param.set_value(self._sample(param.shape, param.dtype))

    def __call__(self, param: Tensor, block: object = None) -> None:
        self.forward(param, block)


class Constant(Initializer):
    """Every element is `value`."""

    def __init__(self, value: float = 0.0) -> None:
        self._value = value

    def _sample(self, shape: Shape, dtype: DataType) -> Tensor:
        return ops.full(shape, self._value, dtype)


class Assign(Initializer):
    """A copy of `value`: a tensor, an array or a list with as many elements as the parameter.

    As in Paddle, a new eager parameter takes the shape of a value that has another number.
    """

    def __init__(self, value: Any, name: str | None = None) -> None:
        self._value = value

    def _shape_for(self, shape: Shape) -> Shape:
        is_shaped = hasattr(self._value, "shape")
        own = list((self._value if is_shaped else ops.to_tensor(self._value)).shape)
        return shape if math.prod(own) == math.prod(shape) else own

    def _sample(self, shape: Shape, dtype: DataType) -> Tensor:
        return ops.reshape(ops.to_tensor(self._value, dtype), shape)


class Uniform(Initializer):
    """Uniform in [low, high)."""

    def __init__(self, low: float = -1.0, high: float = 1.0, name: str | None = None) -> None:
        if low > high:
            raise ValueError(f"Uniform: low must not exceed high, got {low} and {high}")
        self._low, self._high = low, high

    def _sample(self, shape: Shape, dtype: DataType) -> Tensor:
        return ops.uniform(shape, dtype, self._low, self._high)


class Normal(Initializer):
    """Normally distributed."""

    def __init__(self, mean: float = 0.0, std: float = 1.0, name: str | None = None) -> None:
        self._mean, self._std = mean, std

    def _sample(self, shape: Shape, dtype: DataType) -> Tensor:
        return ops.scale(ops.randn(shape, dtype), self._std, self._mean)


class TruncatedNormal(Initializer):
    """Normally distributed, and confined to the values in [a, b]."""

    def __init__(
        self,
        mean: float = 0.0,
        std: float = 1.0,
        a: float = -2.0,
        b: float = 2.0,
        name: str | None = None,
    ) -> None:
        self._mean, self._std, self._a, self._b = mean, std, a, b

    def _sample(self, shape: Shape, dtype: DataType) -> Tensor:
        return _core.truncated_normal(shape, self._mean, self._std, self._a, self._b, dtype)


def _fans(shape: Shape) -> tuple[int, int]:
    """Returns the fan-in and fan-out. A matrix is [in, out]; a filter is [out, in, ...]."""
    if len(shape) < 2:
        return math.prod(shape), math.prod(shape)
    if len(shape) == 2:
        return shape[0], shape[1]
    field = math.prod(shape[2:])
    return shape[1] * field, shape[0] * field


def _centred_uniform(std: float) -> Uniform:
    return Uniform(-math.sqrt(3) * std, math.sqrt(3) * std)


class _Xavier(Initializer):
    def __init__(
        self,
        fan_in: float | None = None,
        fan_out: float | None = None,
        gain: float = 1.0,
        name: str | None = None,
    ) -> None:
        self._fan_in, self._fan_out, self._gain = fan_in, fan_out, gain

    def _std(self, shape: Shape) -> float:
        fan_in, fan_out = _fans(shape)
        total = (self._fan_in or fan_in) + (self._fan_out or fan_out)
        return self._gain * math.sqrt(2 / (total or 1))


class XavierUniform(_Xavier):
    """Uniform, with variance `2 * gain**2 / (fan_in + fan_out)`."""

    def _sample(self, shape: Shape, dtype: DataType) -> Tensor:
        return _centred_uniform(self._std(shape))._sample(shape, dtype)


class XavierNormal(_Xavier):
    """Normal, with variance `2 * gain**2 / (fan_in + fan_out)`."""

    def _sample(self, shape: Shape, dtype: DataType) -> Tensor:
        return Normal(0.0, self._std(shape))._sample(shape, dtype)


class _Kaiming(Initializer):
    def __init__(
        self,
        fan_in: float | None = None,
        negative_slope: float = 0.0,
        nonlinearity: str = "relu",
        mode: str = "fan_in",
    ) -> None:
        if mode not in ("fan_in", "fan_out"):
            raise ValueError(f"{type(self).__name__}: mode must be fan_in or fan_out, got {mode!r}")
        if mode == "fan_out" and fan_in is not None:
            raise ValueError(f"{type(self).__name__}: fan_in cannot be given in mode fan_out")
        self._fan_in, self._mode = fan_in, mode
        self._gain = calculate_gain(nonlinearity, negative_slope)

    def _std(self, shape: Shape) -> float:
        fan_in, fan_out = _fans(shape)
        fan = fan_out if self._mode == "fan_out" else self._fan_in or fan_in
        return self._gain / math.sqrt(fan or 1)


class KaimingUniform(_Kaiming):
    """Uniform, with variance `gain**2 / fan` for the gain of the nonlinearity."""

    def _sample(self, shape: Shape, dtype: DataType) -> Tensor:
        return _centred_uniform(self._std(shape))._sample(shape, dtype)


class KaimingNormal(_Kaiming):
    """Normal, with variance `gain**2 / fan` for the gain of the nonlinearity."""

    def _sample(self, shape: Shape, dtype: DataType) -> Tensor:
        return Normal(0.0, self._std(shape))._sample(shape, dtype)


class Orthogonal(Initializer):
    """A random matrix of the first axis by the others, with orthogonal vectors of length `gain`."""

    def __init__(self, gain: float = 1.0, name: str | None = None) -> None:
        self._gain = gain

    def _sample(self, shape: Shape, dtype: DataType) -> Tensor:
        if len(shape) < 2:
            raise ValueError(f"Orthogonal: needs at least two axes, got shape {list(shape)}")
        left, _, right = _core.linalg.svd(ops.randn([shape[0], math.prod(shape[1:])], dtype))
        return ops.reshape(ops.scale(left @ right, self._gain), shape)


class Dirac(Initializer):
    """Filters of [out, in, ...] with which a convolution in `groups` passes its channels on."""

    def __init__(self, groups: int = 1, name: str | None = None) -> None:
        self._groups = require_count("Dirac", "groups", groups)

    def _sample(self, shape: Shape, dtype: DataType) -> Tensor:
        if not 3 <= len(shape) <= 5 or shape[0] % self._groups:
            raise AssertionError(
                f"Dirac: shape {list(shape)} is no filter in {self._groups} groups"
            )
        values = ops.eye(shape[0] // self._groups, shape[1], dtype).tile([self._groups, 1])
        for size in shape[2:]:
            values = values[..., None] * (ops.arange(size) == size // 2).astype(dtype)
        return values


class Bilinear(Initializer):
    """Square filters with which a transposed convolution interpolates linearly.

    To enlarge f times, they have the size `2 * f - f % 2`.
    """

    def _sample(self, shape: Shape, dtype: DataType) -> Tensor:
        if len(shape) != 4 or shape[2] != shape[3]:
            raise ValueError(f"Bilinear: needs square filters of rank 4, got shape {list(shape)}")
        factor = math.ceil(shape[3] / 2)
        centre = factor - (1 + factor % 2) / 2
        ramp = ops.to_tensor([1 - abs(i - centre) / factor for i in range(shape[3])], "float64")
        return ops.outer(ramp, ramp).astype(dtype).expand(shape)


_GAINS = {
    "linear": 1.0,
    "sigmoid": 1.0,
    "tanh": 5 / 3,
    "relu": math.sqrt(2),
    "selu": 0.75,
    **{f"conv{rank}d{suffix}": 1.0 for rank in "123" for suffix in ("", "_transpose")},
}


def calculate_gain(nonlinearity: str, param: float | None = None) -> float:
    """Returns the factor that keeps variance through a nonlinearity; `param` is a leaky slope."""
    if nonlinearity == "leaky_relu":
        return math.sqrt(2 / (1 + (0.01 if param is None else param) ** 2))
    if nonlinearity not in _GAINS:
        raise ValueError(f"calculate_gain: unknown nonlinearity {nonlinearity!r}")
    return _GAINS[nonlinearity]
