"""Tensors on the pages of a file."""

from typing import Any

import numpy as np

from umiak._core import Tensor, ops


class MmapStorage:
    """The first `nbytes` of a file, read as they are needed. Writes do not reach the file."""

    def __init__(self, filename: str, nbytes: int) -> None:
        self._bytes = np.memmap(filename, "uint8", "c", shape=(nbytes,) if nbytes > 0 else None)

    def get_slice(
        self, dtype: Any = "uint8", start: int = 0, stop: int = -1, step: int = 1
    ) -> Tensor:
        """Returns `stop - start` elements from byte `start`; for a negative `stop`, the rest."""
        size = ops.empty([0], dtype).element_size()
        end = len(self._bytes) if stop < 0 else start + (stop - start) * size
        if step != 1 or not 0 <= start <= end <= len(self._bytes):
            raise ValueError(f"get_slice: needs a step of 1, within {len(self._bytes)} bytes")
        part = np.asarray(self._bytes[start:end])
        return ops.from_dlpack(part.copy() if start % size else part).view(dtype)
