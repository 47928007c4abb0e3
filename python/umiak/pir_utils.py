"""Paddle's switch between its two forms of program. umiak has one form."""

from contextlib import AbstractContextManager

from umiak._program import mode_guard

__all__ = ["IrGuard"]


def IrGuard() -> AbstractContextManager[None]:
    """Selects static mode inside the block."""
    return mode_guard(dynamic=False)
