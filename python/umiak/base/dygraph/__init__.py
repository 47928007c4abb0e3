"""Eager mode under its older name."""

from umiak.base.dygraph.base import enabled, guard, no_grad, to_variable

__all__ = ["enabled", "guard", "no_grad", "to_variable"]
