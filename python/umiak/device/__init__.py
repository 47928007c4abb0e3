"""Choosing a device, and asking which ones this build supports."""

import sys
from importlib import import_module
from types import ModuleType
from typing import Any

from umiak import _paths
from umiak._core import Tensor, XPUPlace, as_place, gpu_versions, ops
from umiak._core.ops import set_device
from umiak.device import cpu, cuda
from umiak.device._names import Device
from umiak.device._streams import (
    Event,
    Stream,
    current_stream,
    device_guard,
    set_stream,
    stream_guard,
)
from umiak.device.cpu import get_rng_state, manual_seed, set_rng_state
from umiak.device.cuda import (
    device_count,
    empty_cache,
    get_device_capability,
    get_device_name,
    get_device_properties,
    max_memory_allocated,
    max_memory_reserved,
    memory_allocated,
    memory_reserved,
    reset_max_memory_allocated,
    reset_max_memory_reserved,
)

__all__ = [
    "Device",
    "Event",
    "Stream",
    "StreamContext",
    "XPUPlace",
    "cpu",
    "cuda",
    "current_stream",
    "device",
    "device_count",
    "device_guard",
    "empty_cache",
    "get_all_custom_device_type",
    "get_all_device_type",
    "get_available_custom_device",
    "get_available_device",
    "get_cudnn_version",
    "get_default_device",
    "get_device",
    "get_device_capability",
    "get_device_module",
    "get_device_name",
    "get_device_properties",
    "get_rng_state",
    "is_available",
    "is_bf16_supported",
    "is_compiled_with_cinn",
    "is_compiled_with_cuda",
    "is_compiled_with_custom_device",
    "is_compiled_with_distribute",
    "is_compiled_with_ipu",
    "is_compiled_with_rocm",
    "is_compiled_with_xpu",
    "is_current_stream_capturing",
    "manual_seed",
    "max_memory_allocated",
    "max_memory_reserved",
    "memory_allocated",
    "memory_reserved",
    "reset_max_memory_allocated",
    "reset_max_memory_reserved",
    "reset_peak_memory_stats",
    "set_default_device",
    "set_device",
    "set_rng_state",
    "set_stream",
    "stream_guard",
    "synchronize",
]


def get_device(input: Tensor | None = None) -> Any:
    """Returns the default device's name; or the number of a tensor's GPU, or else -1."""
    return ops.get_device() if input is None else input.get_device()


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


def is_compiled_with_ipu() -> bool:
    """Returns whether this build has a backend for Graphcore's IPUs."""
    return False


def is_compiled_with_distribute() -> bool:
    """Returns whether this build can train in several processes."""
    return True


def get_available_device() -> list[str]:
    """Returns the name of each GPU."""
    return [f"gpu:{number}" for number in range(device_count())]


def get_all_device_type() -> list[str]:
    """Returns the kinds of accelerator that can be used."""
    return ["gpu"] if is_available() else []


def get_available_custom_device() -> list[str]:
    """Returns the devices that plug-ins provide."""
    return []


def get_default_device() -> Device:
    """Returns the default device under PyTorch's name."""
    return Device(as_place(get_device()))


def set_default_device(device: Any = None) -> None:
    """Makes a device the default. A number names a GPU, and None the CPU."""
    set_device(Device("cpu" if device is None else device))


def get_device_module(device: Any = None) -> ModuleType:
    """Returns `cuda` or `device.cpu`, for a device or the default one."""
    is_cpu = Device(get_device() if device is None else device) == "cpu"
    return cpu if is_cpu else import_module("umiak.cuda")


def is_bf16_supported(including_emulation: bool = True) -> bool:
    """Returns whether there is a GPU that computes in bfloat16."""
    return is_available() and (including_emulation or get_device_capability()[0] >= 8)


def is_current_stream_capturing() -> bool:
    """Returns whether a CUDA graph is being captured, which umiak never does."""
    return False


def reset_peak_memory_stats(device: Any = None) -> None:
    """Starts both of a GPU's peaks anew."""
    reset_max_memory_allocated(device)
    reset_max_memory_reserved(device)


class _Callable(ModuleType):
    """`paddle.device("cpu")` names a device, as `torch.device` does."""

    __call__ = staticmethod(Device)


is_available = is_compiled_with_cuda
device, StreamContext = device_guard, stream_guard
sys.modules[__name__].__class__ = _Callable
_paths.serve(globals())
