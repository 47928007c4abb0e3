"""Saving and loading."""

from umiak._pickles.serialization import load, save
from umiak.base.framework import EagerParamBase

__all__ = ["EagerParamBase", "load", "save"]
