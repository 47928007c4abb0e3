"""What `Tensor.size` is."""

from typing import Any


class Count(int):
    """The number of elements. Called, it gives the shape or one size, as in PyTorch."""

    _shape: list[int]

    def __call__(self, dim: int | None = None) -> Any:
        return self._shape[:] if dim is None else self._shape[dim]

    def __reduce__(self) -> tuple[Any, ...]:
        return int, (int(self),)
