"""Experimental parts of `nn`."""

from umiak.incubate.nn import functional

__all__ = ["functional"]
