"""Sharing memory with other libraries."""

from umiak._core.ops import from_dlpack, to_dlpack

__all__ = ["from_dlpack", "to_dlpack"]
