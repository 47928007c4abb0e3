"""Paddle's switch to its newer form of program. Here it only selects static mode."""

from contextlib import AbstractContextManager

from umiak._graph.mode import mode_guard

__all__ = ["IrGuard"]


def IrGuard() -> AbstractContextManager[None]:
    """Selects static mode inside the block."""
    return mode_guard(dynamic=False)
