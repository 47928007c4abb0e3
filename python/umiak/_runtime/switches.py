"""Switches for Paddle's internals, which programs set and which have nothing to switch here."""

from contextlib import AbstractContextManager, nullcontext


def set_prim_enabled(enabled: bool) -> None:
    """Has no effect. Paddle needs it for gradients of high order, which umiak always has."""


def unchecked_views() -> AbstractContextManager[None]:
    """Returns a context without effect: an export's check of writes through views stays on."""
    return nullcontext()
