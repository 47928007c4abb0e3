"""The modules that Paddle keeps under this name."""

from umiak.utils import dlpack, unique_name

__all__ = ["dlpack", "unique_name"]
