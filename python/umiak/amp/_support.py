"""Where mixed precision applies."""

import warnings

from umiak._core import DataType, as_place, cpu_has_bfloat16, ops


def is_float16_supported(device: str | None = None) -> bool:
    """Returns whether mixed float16 precision applies on a device, by default the current one."""
    return bool(as_place(device or ops.get_device()).is_gpu_place())


def is_bfloat16_supported(device: str | None = None) -> bool:
    """Returns the same for bfloat16, which also applies on a CPU that has instructions for it."""
    return is_float16_supported(device) or cpu_has_bfloat16()


def applies(caller: str, dtype: DataType, depth: int) -> bool:
    """Warns the caller that many frames up if mixed precision has no effect here."""
    supported = is_bfloat16_supported() if dtype == DataType.BFLOAT16 else is_float16_supported()
    if not supported:
        but = ", but for auto_cast and decorate in bfloat16" if cpu_has_bfloat16() else ""
        message = f"{caller}: mixed precision has no effect on the CPU{but}"
        warnings.warn(message, stacklevel=depth + 2)
    return supported
