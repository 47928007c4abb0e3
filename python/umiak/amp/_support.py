"""Where mixed precision applies."""

import warnings

from umiak._core import as_place, ops


def is_float16_supported(device: str | None = None) -> bool:
    """Returns whether mixed precision applies on a device, by default the current one."""
    return bool(as_place(device or ops.get_device()).is_gpu_place())


is_bfloat16_supported = is_float16_supported


def applies(caller: str, depth: int) -> bool:
    """Warns the caller that many frames up if mixed precision has no effect here."""
    if not (supported := is_float16_supported()):
        warnings.warn(f"{caller}: mixed precision has no effect on the CPU", stacklevel=depth + 2)
    return supported
