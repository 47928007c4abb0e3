"""Parts of Paddle that it still calls experimental."""

from umiak.incubate import distributed, layers, nn

__all__ = ["distributed", "layers", "nn"]
