"""Experimental parts of `nn`."""

from umiak import _paths
from umiak.incubate.nn import functional
from umiak.incubate.nn._fused import FusedLinear

__all__ = ["FusedLinear", "functional"]

_paths.serve(globals())
