"""NVIDIA GPUs under PyTorch's names."""

from typing import Any

from umiak import _core, _paths
from umiak._core import ops
from umiak.device import (
    Event,
    Stream,
    StreamContext,
    current_stream,
    device,
    device_count,
    empty_cache,
    get_device_capability,
    get_device_name,
    get_device_properties,
    get_rng_state,
    is_available,
    is_bf16_supported,
    is_current_stream_capturing,
    manual_seed,
    max_memory_allocated,
    max_memory_reserved,
    memory_allocated,
    memory_reserved,
    reset_max_memory_allocated,
    reset_max_memory_reserved,
    reset_peak_memory_stats,
    set_rng_state,
    set_stream,
)
from umiak.device import manual_seed as manual_seed_all
from umiak.device import stream_guard as stream
from umiak.device._streams import gpu_place
from umiak.device.cuda import synchronize

__all__ = [
    "Event",
    "Stream",
    "StreamContext",
    "current_device",
    "current_stream",
    "device",
    "device_count",
    "empty_cache",
    "get_device_capability",
    "get_device_name",
    "get_device_properties",
    "get_rng_state",
    "is_available",
    "is_bf16_supported",
    "is_current_stream_capturing",
    "is_initialized",
    "manual_seed",
    "manual_seed_all",
    "max_memory_allocated",
    "max_memory_reserved",
    "memory_allocated",
    "memory_reserved",
    "reset_max_memory_allocated",
    "reset_max_memory_reserved",
    "reset_peak_memory_stats",
    "set_device",
    "set_rng_state",
    "set_stream",
    "stream",
    "synchronize",
]


def is_initialized() -> bool:
    """Returns whether the GPU backend has been loaded, and found a GPU."""
    return _core.gpu_is_loaded() and _core.gpu_count() > 0


def current_device() -> int:
    """Returns the number of the current GPU, or 0 on the CPU."""
    return int(ops.get_device().partition(":")[2] or 0)


def set_device(device: Any) -> None:
    """Makes a GPU the default device."""
    ops.set_device(gpu_place(device))


_paths.serve(globals())
