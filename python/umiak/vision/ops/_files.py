"""Image files as tensors."""

import io
import os

import numpy as np

from umiak._core import DataType, Tensor, ops
from umiak.utils import try_import

_MODES = {"unchanged": None, "gray": "L", "rgb": "RGB"}


def read_file(filename: str | os.PathLike[str], name: str | None = None) -> Tensor:
    """Returns a file's bytes, as a vector of uint8 on the CPU."""
    return ops.to_tensor(np.fromfile(filename, "uint8"), place="cpu")


def decode_jpeg(x: Tensor, mode: str = "unchanged", name: str | None = None) -> Tensor:
    """Returns the picture in a JPEG file's bytes, as uint8 of [channels, height, width]."""
    if mode not in _MODES:
        raise ValueError(f"decode_jpeg: mode must be one of {', '.join(_MODES)}, got {mode!r}")
    if x.dtype != DataType.UINT8 or x.ndim != 1:
        raise TypeError(f"decode_jpeg: needs a vector of uint8, got {x.dtype}{x.shape}")
    try:
        picture = try_import("PIL.Image").open(io.BytesIO(x.numpy().tobytes()), formats=["JPEG"])
        pixels = np.atleast_3d(picture.convert(_MODES[mode]))
    except OSError as error:
        raise ValueError(f"decode_jpeg: the bytes are no whole JPEG file: {error}") from None
    return ops.to_tensor(pixels.transpose(2, 0, 1))
