"""Parts of Paddle that it still calls experimental."""

from umiak.incubate import distributed

__all__ = ["distributed"]
