"""Questions about NVIDIA GPUs. This build has no CUDA backend, and answers accordingly."""

from typing import Any, NoReturn


def device_count() -> int:
    """Returns the number of GPUs that umiak can use."""
    return 0


def empty_cache() -> None:
    """Returns the memory that is cached on each of those GPUs."""


def _needs_gpu(caller: str) -> NoReturn:
    raise ValueError(f"device.cuda.{caller}: this build of umiak has no CUDA backend")


def synchronize(device: Any = None) -> None:
    """Waits for a GPU's work."""
    _needs_gpu("synchronize")


def max_memory_allocated(device: Any = None) -> int:
    """Returns the most bytes that tensors have held on a GPU."""
    _needs_gpu("max_memory_allocated")


def max_memory_reserved(device: Any = None) -> int:
    """Returns the most bytes that umiak has held on a GPU."""
    _needs_gpu("max_memory_reserved")
