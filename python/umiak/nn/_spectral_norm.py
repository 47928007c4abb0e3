"""Dividing a weight by its largest singular value."""

import math
from collections.abc import Callable, Sequence
from typing import Any

from umiak._core import Tensor, functional
from umiak._parameters.initializer import Normal
from umiak._parameters.parameter import ParamAttr
from umiak.nn._layer import Layer


def unit(vector: Tensor, epsilon: float) -> Tensor:
    """Returns the vector with a length of 1."""
    return functional.normalize(vector, axis=0, epsilon=epsilon)


def nearly_unit(vector: Tensor, epsilon: float) -> Tensor:
    """Divides by the length plus `epsilon`, as Paddle's op does, and not its hook."""
    return vector / (vector.norm() + epsilon)


def power_iteration(
    weight: Tensor,
    axis: int,
    u: Tensor,
    v: Tensor,
    iterations: int,
    epsilon: float,
    scaled: Callable[[Tensor, float], Tensor] = nearly_unit,
) -> tuple[Tensor, Tensor, Tensor]:
    """Returns the divided weight, and better estimates of its first singular vectors."""
    matrix = weight.moveaxis(axis, 0).reshape([weight.shape[axis], -1])
    for _ in range(iterations):
        v = scaled(u @ matrix.detach(), epsilon)
        u = scaled(matrix.detach() @ v, epsilon)
    return weight / (u @ (matrix @ v)), u, v


class SpectralNorm(Layer):
    """Divides a weight, as a matrix of axis `dim` by the rest, by its largest singular value.

    Every call estimates that from the same random vectors. `utils.spectral_norm` improves its own.
    """

    def __init__(
        self,
        weight_shape: Sequence[int],
        dim: int = 0,
        power_iters: int = 1,
        eps: float = 1e-12,
        dtype: Any = "float32",
    ) -> None:
        super().__init__(dtype=dtype)
        shape = self._weight_shape = list(weight_shape)
        if not -len(shape) <= dim < len(shape) or min(shape) < 1 or power_iters < 0:
            raise ValueError(
                f"SpectralNorm: cannot iterate {power_iters} times on {dim} of {shape}"
            )
        self._dim, self._power_iters, self._eps = dim, power_iters, eps
        self.weight_u, self.weight_v = (
            self.create_parameter([size], ParamAttr(trainable=False), dtype, False, Normal())
            for size in (shape[dim], math.prod(shape) // shape[dim])
        )

    def forward(self, x: Tensor) -> Tensor:
        vectors = self.weight_u.astype(x.dtype), self.weight_v.astype(x.dtype)
        return power_iteration(x, self._dim, *vectors, self._power_iters, self._eps)[0]
