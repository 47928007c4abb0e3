"""Automatic names."""

from umiak.utils.unique_name import generate, guard, switch

__all__ = ["generate", "guard", "switch"]
