"""Parts of Paddle that it still calls experimental."""

from umiak import _paths
from umiak.incubate import distributed, layers, nn

__all__ = ["distributed", "layers", "nn"]

_paths.serve(globals())
