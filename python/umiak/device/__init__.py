"""Choosing a device, and asking which ones this build supports."""

from typing import Any

from umiak import _paths
from umiak._core import XPUPlace, as_place, gpu_versions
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
    """Returns whether an NVIDIA GPU can be used: programs take this for that question."""
    return cuda.device_count() > 0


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
    """Returns the version of cuDNN, or None if no GPU can be used."""
    return int(gpu_versions()[1]) if is_compiled_with_cuda() else None


def synchronize(device: Any = None) -> None:
    """Waits for a device's work. On the CPU, an op is complete when it returns."""
    place = as_place(get_device() if device is None else device)
    if place.is_gpu_place():
        cuda.synchronize(place)


_paths.serve(globals())
