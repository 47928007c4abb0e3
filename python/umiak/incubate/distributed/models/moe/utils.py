"""Routing tokens to experts."""

from umiak._core import limit_by_capacity

__all__ = ["limit_by_capacity"]
