"""Giving a tensor other memory: `Tensor.get_tensor`, and `zero_copy`."""

from typing import Any

import numpy as np

from umiak._core import DataType, Place, Tensor, ops


class Memory:
    """A handle through which a tensor gets other memory, or gives up its own."""

    def __init__(self, tensor: Tensor) -> None:
        if tensor._is_symbol():
            raise TypeError("get_tensor: a variable's value lies in a scope; use find_var")
        self._tensor = tensor

    def set(self, array: Any, place: Any) -> None:
        """Gives the tensor a copy of the array, whatever its shape and dtype."""
        self._tensor.data = ops.to_tensor(array, place=place)

    def _share_data_with(self, other: "Memory") -> "Memory":
        self._tensor.data = other._tensor.detach()
        return self

    def _clear(self) -> None:
        self._tensor._clear_data()

    def _is_initialized(self) -> bool:
        return self._tensor._is_initialized()

    def shape(self) -> list[int]:
        """Returns the size of each axis."""
        return list(self._tensor.shape)

    def _dtype(self) -> DataType:
        return self._tensor.dtype

    def _place(self) -> Place:
        return self._tensor.place

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Any:
        return self._tensor.detach().__array__(dtype, copy=copy)


def around(array: np.ndarray) -> Tensor:
    """Returns a CPU tensor on the array's memory, or on a copy if a tensor could not lie there."""
    array = np.require(array, array.dtype.newbyteorder("="), ["C", "A", "W"])
    if array.dtype == np.uint16:
        return ops.from_dlpack(array.view("int16")).view(DataType.BFLOAT16).detach()
    return ops.from_dlpack(array)
