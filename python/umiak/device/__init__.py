"""Choosing a device, and asking which ones this build supports."""

from typing import Any

from umiak._core import XPUPlace, as_place
from umiak._core.ops import get_device, set_device
from umiak.device import cuda

__all__ = [
    "XPUPlace",
    "cuda",
    "get_all_custom_device_type",
    "get_cudnn_version",
    "get_device",
    "is_compiled_with_cinn",
    "is_compiled_with_cuda",
    "is_compiled_with_custom_device",
    "is_compiled_with_rocm",
    "is_compiled_with_xpu",
    "set_device",
    "synchronize",
]


def is_compiled_with_cuda() -> bool:
    """Returns whether this build has a backend for NVIDIA GPUs."""
    return False


def is_compiled_with_rocm() -> bool:
    """Returns whether this build has a backend for AMD GPUs."""
    return False


def is_compiled_with_xpu() -> bool:
    """Returns whether this build has a backend for Kunlun XPUs."""
    return False


def is_compiled_with_cinn() -> bool:
    """Returns whether this build has Paddle's CINN compiler."""
    return False


def is_compiled_with_custom_device(device_type: str) -> bool:
    """Returns whether a plug-in provides devices of that type, such as "npu"."""
    return device_type in get_all_custom_device_type()


def get_all_custom_device_type() -> list[str]:
    """Returns the device types that plug-ins provide."""
    return []


def get_cudnn_version() -> int | None:
    """Returns the version of cuDNN, or None without it."""
    return None


def synchronize(device: Any = None) -> None:
    """Waits for a device's work. On the CPU, an op is complete when it returns."""
    if device is not None:
        as_place(device)
