"""Experimental parts of `nn`."""

from umiak import _paths
from umiak.incubate.nn import functional

__all__ = ["functional"]

_paths.serve(globals())
