"""The base class of models."""

from umiak.fluid._layer import Layer

__all__ = ["Layer"]
