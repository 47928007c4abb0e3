"""NVIDIA GPUs. A `device` is a number, a place or a name; by default it is the current GPU."""

from typing import Any, NamedTuple

from umiak import _core, _paths
from umiak.device._streams import Event, Stream, current_stream, gpu_place, stream_guard

__all__ = [
    "Event",
    "Stream",
    "current_stream",
    "device_count",
    "empty_cache",
    "get_device_capability",
    "get_device_name",
    "get_device_properties",
    "max_memory_allocated",
    "max_memory_reserved",
    "memory_allocated",
    "memory_reserved",
    "memory_summary",
    "reset_max_memory_allocated",
    "reset_max_memory_reserved",
    "stream_guard",
    "synchronize",
]


class _Properties(NamedTuple):
    """What a GPU reports of itself. Its memory is in bytes."""

    name: str
    major: int
    minor: int
    total_memory: int
    multi_processor_count: int
    uuid: str


def device_count() -> int:
    """Returns the number of GPUs that umiak can use."""
    return _core.gpu_count()


def synchronize(device: Any = None) -> None:
    """Waits for a GPU's work, and raises the first error that its kernels met."""
    _core.gpu_synchronize(gpu_place(device))


def empty_cache() -> None:
    """Returns the GPU memory that no tensor holds to the driver."""
    if _core.gpu_is_loaded():
        _core.gpu_release_cache()


def memory_allocated(device: Any = None) -> int:
    """Returns the bytes that tensors and workspaces hold on a GPU."""
    return int(_core.gpu_memory(gpu_place(device))["allocated"])


def max_memory_allocated(device: Any = None) -> int:
    """Returns the most bytes that tensors and workspaces have held on a GPU."""
    return int(_core.gpu_memory(gpu_place(device))["peak_allocated"])


def memory_reserved(device: Any = None) -> int:
    """Returns the bytes that umiak's allocator holds on a GPU, in use or not."""
    return int(_core.gpu_memory(gpu_place(device))["reserved"])


def max_memory_reserved(device: Any = None) -> int:
    """Returns the most bytes that umiak's allocator has held on a GPU."""
    return int(_core.gpu_memory(gpu_place(device))["peak_reserved"])


def reset_max_memory_allocated(device: Any = None) -> None:
    """Starts `max_memory_allocated` anew."""
    _core.gpu_reset_peak(gpu_place(device), False)


def reset_max_memory_reserved(device: Any = None) -> None:
    """Starts `max_memory_reserved` anew."""
    _core.gpu_reset_peak(gpu_place(device), True)


def get_device_properties(device: Any = None) -> _Properties:
    """Returns a GPU's name, compute capability, memory and number of multiprocessors."""
    return _Properties(**_core.gpu_properties(gpu_place(device)))


def get_device_name(device: Any = None) -> str:
    """Returns a GPU's name."""
    return get_device_properties(device).name


def get_device_capability(device: Any = None) -> tuple[int, int]:
    """Returns a GPU's compute capability."""
    properties = get_device_properties(device)
    return properties.major, properties.minor


def memory_summary(device: Any = None) -> None:
    """Prints the bytes that are allocated and reserved on a GPU, and their peaks."""
    for kind, count in _core.gpu_memory(gpu_place(device)).items():
        print(f"{kind:16}{count:>18,}")


_paths.serve(globals())
