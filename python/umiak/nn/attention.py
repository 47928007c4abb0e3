"""The choice among Paddle's kernels for attention. They compute the same, and umiak has one."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from enum import IntEnum

from umiak._runtime.arguments import as_list

__all__ = ["SDPBackend", "sdpa_kernel"]


class SDPBackend(IntEnum):
    """The names of the kernels."""

    ERROR = -1
    MATH = 0
    FLASH_ATTENTION = 1
    EFFICIENT_ATTENTION = 2


@contextmanager
def sdpa_kernel(
    backends: SDPBackend | Sequence[SDPBackend], set_priority: bool = False
) -> Iterator[None]:
    """Checks the choice, which has no effect on results."""
    chosen = as_list(backends)
    if not chosen or not all(isinstance(backend, SDPBackend) for backend in chosen):
        raise ValueError(f"sdpa_kernel: needs one SDPBackend or several, got {backends!r}")
    yield
