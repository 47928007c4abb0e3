"""Sound: its files, its spectral features and published recordings."""

from umiak.audio import backends, datasets, features, functional
from umiak.audio._wave import info, load, save

__all__ = ["backends", "datasets", "features", "functional", "info", "load", "save"]
