"""Spectral features of sound."""

from umiak.audio import features, functional

__all__ = ["features", "functional"]
