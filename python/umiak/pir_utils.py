"""Paddle's switches between its two forms of program. Here they only select static mode."""

from contextlib import AbstractContextManager

from umiak._graph.mode import mode_guard

__all__ = ["IrGuard", "OldIrGuard"]


def IrGuard() -> AbstractContextManager[None]:
    """Selects static mode inside the block."""
    return mode_guard(dynamic=False)


OldIrGuard = IrGuard
