"""NVIDIA GPUs. A `device` is a number, a place or a name; by default it is the current GPU."""

from typing import Any, NamedTuple

from umiak import _core
from umiak._core import Place, ops

__all__ = [
    "device_count",
    "empty_cache",
    "get_device_capability",
    "get_device_name",
    "get_device_properties",
    "max_memory_allocated",
    "max_memory_reserved",
    "memory_allocated",
    "memory_reserved",
    "reset_max_memory_allocated",
    "reset_max_memory_reserved",
    "synchronize",
]


class _Properties(NamedTuple):
    """What a GPU reports of itself. Its memory is in bytes."""

    name: str
    major: int
    minor: int
    total_memory: int
    multi_processor_count: int


def _gpu(device: Any) -> Place:
    if device is None:
        device = ops.get_device().replace("cpu", "gpu")
    place: Place = _core.as_place(f"gpu:{device}" if isinstance(device, int) else device)
    if not place.is_gpu_place():
        raise ValueError(f"device.cuda: needs a GPU, got {device!r}")
    return place


def device_count() -> int:
    """Returns the number of GPUs that umiak can use."""
    return _core.gpu_count()


def synchronize(device: Any = None) -> None:
    """Waits for a GPU's work, and raises the first error that its kernels met."""
    _core.gpu_synchronize(_gpu(device))


def empty_cache() -> None:
    """Returns the GPU memory that no tensor holds to the driver."""
    if _core.gpu_is_loaded():
        _core.gpu_release_cache()


def memory_allocated(device: Any = None) -> int:
    """Returns the bytes that tensors and workspaces hold on a GPU."""
    return int(_core.gpu_memory(_gpu(device))["allocated"])


def max_memory_allocated(device: Any = None) -> int:
    """Returns the most bytes that tensors and workspaces have held on a GPU."""
    return int(_core.gpu_memory(_gpu(device))["peak_allocated"])


def memory_reserved(device: Any = None) -> int:
    """Returns the bytes that umiak's allocator holds on a GPU, in use or not."""
    return int(_core.gpu_memory(_gpu(device))["reserved"])


def max_memory_reserved(device: Any = None) -> int:
    """Returns the most bytes that umiak's allocator has held on a GPU."""
    return int(_core.gpu_memory(_gpu(device))["peak_reserved"])


def reset_max_memory_allocated(device: Any = None) -> None:
    """Starts `max_memory_allocated` anew."""
    _core.gpu_reset_peak(_gpu(device), False)


def reset_max_memory_reserved(device: Any = None) -> None:
    """Starts `max_memory_reserved` anew."""
    _core.gpu_reset_peak(_gpu(device), True)


def get_device_properties(device: Any = None) -> _Properties:
    """Returns a GPU's name, compute capability, memory and number of multiprocessors."""
    return _Properties(**_core.gpu_properties(_gpu(device)))


def get_device_name(device: Any = None) -> str:
    """Returns a GPU's name."""
    return get_device_properties(device).name


def get_device_capability(device: Any = None) -> tuple[int, int]:
    """Returns a GPU's compute capability."""
    properties = get_device_properties(device)
    return properties.major, properties.minor
