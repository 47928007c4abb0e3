"""The description of an input."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from umiak._core import Tensor, as_dtype
from umiak._graph.program import declared_shape


class InputSpec:
    """The shape, dtype and name of a model's input. A size of None or -1 is unknown."""

    def __init__(
        self,
        shape: Sequence[int | None],
        dtype: Any = "float32",
        name: str | None = None,
        stop_gradient: bool = False,
    ) -> None:
        if not isinstance(shape, list | tuple):
            raise TypeError(f"InputSpec: shape must be a list or tuple, got {shape!r}")
        self.shape = tuple(declared_shape(shape))
        if any(not isinstance(size, int) or size < -1 for size in self.shape):
            raise ValueError(f"InputSpec: a size must be None or a count, got shape {shape}")
        self.dtype = None if dtype is None else as_dtype(dtype)
        self.name, self.stop_gradient = name, stop_gradient

    @classmethod
    def from_tensor(cls, tensor: Tensor, name: str | None = None) -> InputSpec:
        """Returns the description of a tensor."""
        return cls(tensor.shape, tensor.dtype, name or tensor.name)

    @classmethod
    def from_numpy(cls, ndarray: Any, name: str | None = None) -> InputSpec:
        """Returns the description of an array."""
        return cls(ndarray.shape, ndarray.dtype, name)

    def batch(self, batch_size: int | Sequence[int]) -> InputSpec:
        """Adds a first axis, and returns this description."""
        (size,) = batch_size if isinstance(batch_size, Sequence) else [batch_size]
        self.shape = (size, *self.shape)
        return self

    def unbatch(self) -> InputSpec:
        """Removes the first axis, and returns this description."""
        if not self.shape:
            raise ValueError("InputSpec.unbatch: the shape has no axis")
        self.shape = self.shape[1:]
        return self

    def __eq__(self, other: object) -> bool:
        return isinstance(other, InputSpec) and vars(self) == vars(other)

    def __hash__(self) -> int:
        return hash((self.shape, self.dtype))

    def __repr__(self) -> str:
        return f"InputSpec({', '.join(f'{name}={value}' for name, value in vars(self).items())})"
