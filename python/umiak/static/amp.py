"""Mixed precision in programs, of which umiak has only the marks that models carry."""

from contextlib import AbstractContextManager, nullcontext

from umiak import _paths

__all__ = ["fp16_guard"]


def fp16_guard() -> AbstractContextManager[None]:
    """Marks a block for Paddle's `static.amp.decorate`. Without that, it changes nothing."""
    return nullcontext()


_paths.serve(globals())
