"""Eager mode, as fluid programs reach it."""

from umiak.base.dygraph import enabled, guard, no_grad, to_variable
from umiak.fluid.dygraph import base
from umiak.nn import Layer

__all__ = ["Layer", "base", "enabled", "guard", "no_grad", "to_variable"]
